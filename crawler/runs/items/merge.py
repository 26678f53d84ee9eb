"""Merges what pages gave into stored items."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from crawler.items import Change, Item, StoredItem, Values, digest, is_empty
from crawler.runs.plan import Plan
from crawler.runs.queue.results import TaskResult, files_in
from crawler.runs.records import Run
from crawler.store import Store
from crawler.tasks import Task

_REMEMBERED_TRACKS = 8


def differs(old: Any, new: Any) -> bool:
    return bool(old != new) or (type(old) is bool) != (type(new) is bool)


def change(run: Run, item: StoredItem, name: str, value: Any, now: int, changes: list[Change]) -> None:
    """Gives a field another value, with history unless this is its first sighting."""
    if item.create_time < run.start_time:
        if name in item.values:
            old = item.values[name]
            changes.append(
                Change(digest(run.id, item.key, name, old, value), item.key, item.page, item.url, now, name, old, value)
            )
        item.change_time = now
    item.values[name] = value


def fate(item: StoredItem, run: Run) -> str:
    """What a run that found the item counts it as."""
    return (
        "new"
        if item.create_time >= run.start_time
        else "changed"
        if item.change_time >= run.start_time
        else "unchanged"
    )


def found_by(store: Store, run: Run) -> Iterator[list[StoredItem]]:
    for items in store.scan_items(run.site, touched_since=run.start_time):
        yield [item for item in items if item.seen.get(run.scope_id) == run.id]


def shed_oversize(store: Store, parts: Sequence[Values | None]) -> Iterator[str]:
    """Drops and names the largest values until the rest fit the store, so that one never costs its neighbours."""
    while store.size_of(parts) > store.max_item_bytes:
        candidates = [(part, name) for part in parts if part for name in part if part[name] is not None]
        part, name = max(candidates, key=lambda candidate: store.size_of(candidate[0][candidate[1]]))
        part[name] = None
        yield name


class ItemMerge:
    """One batch. Nothing is written until `write`."""

    def __init__(self, store: Store, plan: Plan, run: Run, now: int, visits: Sequence[TaskResult]) -> None:
        self._store, self._plan, self._run, self._now = store, plan, run, now
        keys = {item.key for visit in visits for item in visit.items}.union(*(visit.unchanged for visit in visits))
        self._stored = store.get_items(run.site, keys) if keys else {}
        self._written: dict[str, StoredItem] = {}
        self._changes: list[Change] = []
        self._watch = plan.site.incremental.watch if plan.site.incremental else ()
        self.counts: Counter[str] = Counter()
        self.samples: dict[str, str] = {}

    def add(self, visit: TaskResult) -> list[bool]:
        """For each item, whether it was known before this run with the same watched values."""
        for key in visit.unchanged:
            if (stored := self._stored.get(key)) and self._see(stored, visit.task):
                self.counts["unchanged"] += 1
        on_page: set[str] = set()
        known = []
        for item in visit.items:
            known.append(self._add(item, visit.task, is_repeat=item.key in on_page))
            on_page.add(item.key)
        return known

    def write(self) -> None:
        for item in self._written.values():
            for name in shed_oversize(self._store, [item.values, item.pending]):
                self.counts[f"oversize/{name}"] += 1
                self.samples[f"oversize/{name}"] = item.url
        if self._written:
            self._store.put_items(self._run.site, list(self._written.values()), self._changes)

    def _add(self, item: Item, task: Task, is_repeat: bool) -> bool:
        now, stored = self._now, self._stored.get(item.key)
        if stored is None:
            stored = self._stored[item.key] = StoredItem(
                item.key, item.page, item.url, dict(item.values), now, now, now
            )
            if self._plan.file_fields:
                self._update(stored, item)
            self._see(stored, task)
            self.counts["new"] += 1
            return False
        is_known = stored.create_time < self._run.start_time and not any(
            differs(stored.values.get(name), item.values[name]) for name in self._watch if name in item.values
        )
        if stored.seen.get(self._run.scope_id) == self._run.id and (is_repeat or stored.task != task.id):
            self._note_collision(stored, item)
            return is_known
        is_first_sight = self._see(stored, task)
        stored.page, stored.url = item.page, item.url
        self._update(stored, item)
        if is_first_sight:
            self.counts[fate(stored, self._run)] += 1
        return is_known

    def _update(self, stored: StoredItem, item: Item) -> None:
        old = stored.values
        pending = {name: value for name, value in (stored.pending or {}).items() if name not in item.values}
        for name, value in item.values.items():
            if name in self._plan.file_fields and any(files_in(value)):
                pending[name] = value
            elif name in old and not differs(old[name], value):
                continue
            elif (is_empty(value) or name in item.defaulted) and not is_empty(old.get(name)):
                pending[name] = value  # whether it went away or its selector broke is known when the run ends
            elif name in self._plan.volatile_fields or is_empty(value):
                old[name] = value
            else:
                change(self._run, stored, name, value, self._now, self._changes)
        stored.pending = pending or None

    def _note_collision(self, stored: StoredItem, item: Item) -> None:
        """The first row with a key keeps it for the run."""
        first = stored.values | (stored.pending or {})
        volatile = self._plan.volatile_fields
        if any(differs(first.get(name), value) for name, value in item.values.items() if name not in volatile):
            self.counts["lost"] += 1
            self.samples.setdefault("lost", item.url)

    def _see(self, stored: StoredItem, task: Task) -> bool:
        """Marks it as found by this run, and says whether that is news."""
        run = self._run
        is_first_sight = stored.seen.pop(run.scope_id, None) != run.id
        stored.seen[run.scope_id] = run.id
        if len(stored.seen) > _REMEMBERED_TRACKS:
            del stored.seen[next(iter(stored.seen))]
        stored.update_time, stored.gone_time, stored.task, stored.start = self._now, None, task.id, task.root
        self._written[stored.key] = stored
        return is_first_sight

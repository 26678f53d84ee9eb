"""Merges what pages gave into stored items. A new item is stored at once; a change waits for the run's verdict."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from crawler.changes.compare import age_of, differs, is_news
from crawler.changes.inheritance import taken_over
from crawler.changes.page_facts import facts_of
from crawler.changes.pending import drop_pending
from crawler.changes.rekey import Aliases
from crawler.changes.unread_lists import list_of, window_of
from crawler.changes.writes import ItemWrites, move_items
from crawler.health.item_checks import doubt_of
from crawler.health.layout import PageSample
from crawler.health.samples import add_samples
from crawler.items import Item, StoredItem, Tracking, Values, digest, is_empty
from crawler.queue.results import TaskResult, files_in
from crawler.runs.plan import Plan
from crawler.runs.records import Run
from crawler.snapshots.keeping import carry_rows
from crawler.store import Store
from crawler.tasks import Sighting, Task
from crawler.values.relative_time import is_same

_REMEMBERED_SCOPES = 8
_DAY = 86_400


class ItemMerge:
    """One batch. Nothing is written until `write`."""

    def __init__(self, store: Store, plan: Plan, run: Run, now: int, results: Sequence[TaskResult]) -> None:
        self._store, self._plan, self._run, self._now = store, plan, run, run.time(now)
        keys = {item.key for result in results for item in result.items}.union(*(each.unchanged for each in results))
        keys.update(_key_of_row(result.task) for result in results if result.task.row)
        self._stored = store.get_items(run.site, keys) if keys else {}
        if run.has_aliases:
            unknown = [item for result in results for item in result.items if item.key not in self._stored]
            self._stored |= Aliases(store, plan, run).claim(unknown)
        self._writes = ItemWrites(store, run.site, run.id, self._now)
        self._page_samples: list[PageSample] = []
        self._rows_alone: dict[str, Task] = {}
        """By the kept page that each would have been carried to."""
        self._watch = plan.site.incremental.watch if plan.site.incremental else ()
        self.counts: Counter[str] = Counter()
        self.samples: dict[str, str] = {}

    def doubt(self, result: TaskResult) -> str:
        """Why a page that is one item is a stand-in, or nothing."""
        signs, task = result.signs, result.task
        if signs is None or not signs.is_one_item or len(result.items) != 1:
            return ""
        item, facts = result.items[0], facts_of(self._plan, task.page)
        stored = self._stored.get(item.key)
        # Where the key is made of its values, or is that of the page that it was sent to, a stand-in has another.
        is_moved = signs.detour and result.moved_to
        if earlier := task.id if is_moved else signs.last_read and signs.last_read.earlier_key:
            stored = self._store.get_items(self._run.site, [earlier]).get(earlier)
        reason = doubt_of(self._store, self._run, facts, result, stored, self._now)
        if reason and signs.is_rebuilt:
            self.counts["rebuilt_pages"] += 1
        return self._plan.secrets.hide(reason)

    def add(self, result: TaskResult) -> list[Sighting]:
        """For each item, what it is to an incremental run."""
        task = result.task
        window = window_of(self._plan, task)
        self._note_signs(result)
        for key in result.unchanged:
            if (stored := self._stored.get(key)) and not stored.is_held:
                self._see(stored, task, window)
        on_page: set[str] = set()
        sightings = []
        for item in result.items:
            sightings.append(self._add(item, result, window, is_repeat=item.key in on_page))
            on_page.add(item.key)
        return sightings

    def write(self) -> None:
        self._writes.write()
        for name, count in self._writes.oversize.items():
            self.counts[f"oversize/{name}"] += count
            self.samples[f"oversize/{name}"] = self._writes.oversize_urls[name]
        if self._page_samples:
            add_samples(self._store, self._run, self._page_samples)
        if self._rows_alone:
            carry_rows(self._store, self._run.site, self._rows_alone, self._now)

    def _note_signs(self, result: TaskResult) -> None:
        """The counts tell the verdict which of its searches can find anything."""
        if (signs := result.signs) is None:
            return
        if signs.sample:
            self._page_samples.append(signs.sample)
        if signs.last_read and signs.last_read.lookalike:
            self.counts["lookalikes"] += 1
        if signs.has_lost_next:
            self.counts[name := f"next_lost/{result.task.page}"] += 1
            self.samples.setdefault(name, result.task.url)

    def _add(self, item: Item, result: TaskResult, window: str, is_repeat: bool) -> Sighting:
        run, task, stored = self._run, result.task, self._stored.get(item.key) or self._claim_row(item, result)
        if stored is None or (stored.is_held and stored.seen.get(run.scope_id) != run.id):
            self._create(item, result, window)
            return Sighting.NEW
        if is_row_alone := item.page != stored.page and task.row and stored.page == task.page:
            item = self._beside_its_page(item, stored)
        sighting = self._sighting(stored, item)
        if stored.seen.get(run.scope_id) == run.id and (is_repeat or stored.task != task.id):
            if not task.is_reread and self._differs_from_first(stored, item):
                return self._add_rival(item, result, window) or sighting
            return sighting
        self._see(stored, task, window)
        # A row that is as it was says nothing against its page's values that are held.
        if not (is_row_alone and item.values.items() <= stored.values.items()):
            self._propose(stored, item, result)
        elif not item.values.keys().isdisjoint(stored.pending or ()):
            drop_pending(stored, item.values)
            self._writes.put(stored)
        if is_row_alone:
            self._rows_alone[stored.tracking.proposed_page or stored.kept_page] = task
        return sighting

    def _claim_row(self, item: Item, result: TaskResult) -> StoredItem | None:
        """A row that was stored without its page takes the key that the page now gives it."""
        task, run = result.task, self._run
        row = self._stored.get(_key_of_row(task)) if task.row and len(result.items) == 1 else None
        if not row or row.task != task.id or row.page == task.page or row.seen.get(run.scope_id) == run.id:
            return None
        move_items(self._store, run.site, run.id, {self._stored.pop(row.key).key: item.key})
        self._stored |= self._store.get_items(run.site, [item.key])
        return self._stored[item.key]

    def _beside_its_page(self, row: Item, stored: StoredItem) -> Item:
        """A row whose detail page gives nothing today leaves alone what that page once gave."""
        of_page = self._plan.fields[stored.page]
        values = {name: value for name, value in row.values.items() if name not in of_page}
        return row.replace(page=stored.page, url=stored.url, values=values)

    def _create(self, item: Item, result: TaskResult, window: str) -> None:
        now = self._now
        stored = StoredItem(item.key, item.page, item.url, dict(item.values), now, now, now)
        stored.tracking, stored.kept_page = Tracking(self._run.id), result.kept.id if result.kept else ""
        self._stored[item.key] = stored
        self._writes.put(stored)
        if self._plan.file_fields or item.precision:
            self._propose(stored, item, result)
        stored.tracking.is_from_unusual_page = bool(result.signs and result.signs.is_unusual)
        self._see(stored, result.task, window)

    def _sighting(self, stored: StoredItem, item: Item) -> Sighting:
        if stored.tracking.created_in == self._run.id:
            return Sighting.NEW
        watched = (name for name in self._watch if name in item.values)
        is_changed = any(self._is_change(stored, item, name) for name in watched)
        return Sighting.CHANGED if is_changed else Sighting.KNOWN

    def _propose(self, stored: StoredItem, item: Item, result: TaskResult) -> None:
        """Notes the values that differ. It replaces what any earlier reading proposed for the same fields."""
        old, new, tracking = stored.values, item.values, stored.tracking
        is_new = tracking.created_in == self._run.id
        if not self._plan.has_fixed_fields:
            new = dict.fromkeys(old) | new
        is_own = tracking.proposed_in == self._run.id
        earlier = stored.pending or {}
        pending: Values = {
            name: value for name, value in earlier.items() if name not in new and (is_own or any(files_in(value)))
        }
        for name, value in new.items():
            if name in self._plan.file_fields and any(files_in(value)):
                pending[name] = value
            elif name in old and not differs(old[name], value):
                continue
            elif item.unreadable and item.unreadable.get(name) and not is_empty(old.get(name)):
                continue  # a garbled value does not erase the stored one
            elif name in self._plan.volatile_fields:
                self._writes.refresh_value(stored, name, value)
            elif is_empty(value) and is_empty(old.get(name)):
                self._writes.change_quietly(stored, name, value)
            elif self._is_same_time(stored, item, name):
                continue
            elif (is_new and not is_empty(value)) or not is_news(old.get(name), value):
                self._writes.change_quietly(stored, name, value)  # a fresh signature is no news, but it works
            else:
                pending[name] = value
        if item.precision:
            tracking.ages = {
                name: age for name in item.precision if (age := age_of(new.get(name), self._now)) is not None
            }
        kept_page = result.kept.id if result.kept else ""
        if kept_page not in ("", stored.kept_page):
            self._writes.refresh(stored)
        if pending or stored.pending is not None or (item.page, item.url) != (stored.page, stored.url):
            self._writes.put(stored)
        stored.page = item.page
        if pending:
            stored.pending, tracking.proposed_in, tracking.is_judged = pending, self._run.id, False
            tracking.proposed_url, tracking.proposed_page = item.url if item.url != stored.url else "", kept_page
            tracking.is_from_unusual_page = bool(result.signs and result.signs.is_unusual)
            tracking.unreadable = list(item.unreadable) if item.unreadable else None
            return
        if stored.pending is not None or tracking.is_from_unusual_page:
            drop_pending(stored)
        stored.url, stored.kept_page = item.url, kept_page or stored.kept_page

    def _is_change(self, stored: StoredItem, item: Item, name: str) -> bool:
        return is_news(stored.values.get(name), item.values[name]) and not self._is_same_time(stored, item, name)

    def _is_same_time(self, stored: StoredItem, item: Item, name: str) -> bool:
        """Whether "3 days ago" is the moment that is stored, or else the very words that the page had last time."""
        if not item.precision or (precision := item.precision.get(name)) is None:
            return False
        value: Any = item.values[name]
        if is_same(value, stored.values.get(name), precision):
            return True
        age, last_age = age_of(value, self._now), (stored.tracking.ages or {}).get(name)
        # A page that says "today" or "2 hours ago" every day has news every day.
        return age is not None and last_age is not None and abs(age - last_age) < precision <= age - _DAY

    def _differs_from_first(self, stored: StoredItem, item: Item) -> bool:
        first, ignored = stored.values | (stored.pending or {}), self._plan.volatile_fields.union(item.precision or ())
        return any(is_news(first.get(name), value) for name, value in item.values.items() if name not in ignored)

    def _add_rival(self, item: Item, result: TaskResult, window: str) -> Sighting | None:
        """The first row with a declared key keeps it for the run. Under a default key, the second gets its own."""
        page = self._plan.site.pages.get(item.page)
        if page is None or page.key or not page.rows:
            self.counts["lost"] += 1
            self.samples.setdefault("lost", item.url)
            return None
        ignored = self._plan.volatile_fields.union(item.precision or ())
        key = digest(item.key, {name: value for name, value in item.values.items() if name not in ignored})
        if key not in self._stored:
            self._stored |= self._store.get_items(self._run.site, [key])
        return self._add(item.replace(key=key), result, window, is_repeat=False)

    def _see(self, stored: StoredItem, task: Task, window: str) -> None:
        """Marks it as found by this run. It counts as changed only once the verdict has applied a change."""
        run, tracking = self._run, stored.tracking
        if stored.seen and run.scope_id not in stored.seen and stored.start != task.root:
            self.counts[taken_over(stored.start)] += 1
        if stored.seen.pop(run.scope_id, None) != run.id:
            is_new = tracking.created_in == run.id
            self.counts["new" if is_new else "unchanged"] += 1
            self.counts[f"{'new' if is_new else 'known'}/{stored.page}"] += 1
        stored.seen[run.scope_id] = run.id
        if len(stored.seen) > _REMEMBERED_SCOPES:
            del stored.seen[next(iter(stored.seen))]
        if stored.gone_time is not None:
            stored.gone_time = None
            self.counts["back"] += 1
            self._writes.put(stored)
        stored.update_time, stored.task, stored.start, tracking.window = self._now, task.id, task.root, window
        tracking.listed_on = list_of(self._plan, task)
        self._writes.touch(stored)


def _key_of_row(task: Task) -> str:
    return (task.row and task.row.key) or task.id

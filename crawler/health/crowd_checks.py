"""Checks that tell stand-ins by what many of a run's pages have in common. Each gives reasons by task id."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from crawler.changes.page_facts import facts_of
from crawler.changes.pending import drop_pending
from crawler.changes.writes import ItemWrites
from crawler.health.baseline import Baseline
from crawler.health.item_checks import fingerprint
from crawler.items import StoredItem, digest
from crawler.queue import paging
from crawler.queue.results import doubted
from crawler.runs.plan import Plan
from crawler.runs.records import Run
from crawler.store import Store
from crawler.tasks import Kind, LastRead, Status, Task

MANY = 3
_LEAST_SHARE = 0.1


class _Twin(NamedTuple):
    task: str
    old: str
    """A digest of the texts that it had, if they were other ones."""
    is_unusual: bool


class SameValues:
    """Many URLs give one set of values, where they used to differ or their pages are unusual."""

    def __init__(self, plan: Plan, run: Run, baseline: Baseline) -> None:
        self._plan, self._run, self._baseline = plan, run, baseline
        self._groups: dict[tuple[str, str], list[_Twin]] = defaultdict(list)
        self._like_doubted: list[str] = []

    def add(self, item: StoredItem) -> None:
        facts, norm = facts_of(self._plan, item.page), self._baseline.pages.get(item.page)
        if facts.has_rows:
            return
        read, url = item.values | (item.pending or {}), item.tracking.proposed_url or item.url
        names = facts.content_of(read if norm is None or norm.varied is None else norm.varied)
        values = {name: value for name in names if str(value := read.get(name)) not in url}
        texts = [name for name, value in values.items() if isinstance(value, str)]
        if texts and not (norm and any(norm.is_edited(facts, name) for name in texts)):
            old = [item.values.get(name) for name in texts if name in (item.pending or ())]
            twin = _Twin(item.task, digest(old) if old else "", item.tracking.is_from_unusual_page)
            self._groups[item.page, digest(values)].append(twin)
            if self._run.stand_ins and fingerprint(values.values(), url) in self._run.stand_ins:
                self._like_doubted.append(item.task)

    def doubts(self) -> Iterator[tuple[str, str]]:
        yield from ((task, "it gives the same values as a page that is doubted") for task in self._like_doubted)
        for (page, _), twins in self._groups.items():
            if len(twins) < MANY:
                continue
            differed = {twin.old: twin.task for twin in twins if twin.old}
            unusual = {twin.task for twin in twins if twin.is_unusual}
            is_many = len(differed) >= _LEAST_SHARE * self._run.counts.get(f"known/{page}", 0)
            tasks = {twin.task for twin in twins} if is_many and len(set(differed.values())) >= MANY else unusual
            if len(tasks) >= MANY:
                yield from ((task, f"it is one of {len(tasks):,} pages that give the same values") for task in tasks)


def same_redirect(tasks: Sequence[Task]) -> Iterator[tuple[str, str]]:
    """Many URLs that had pages of their own have begun to redirect to one address."""
    groups: dict[str, list[Task]] = defaultdict(list)
    for task in tasks:
        if task.last_read and task.last_read.is_newly_redirected:
            groups[task.last_read.redirect].append(task)
    for target, group in groups.items():
        if (count := len({task.url for task in group})) >= MANY:
            yield from ((task.id, f"it is one of {count:,} pages that now redirect to {target}") for task in group)


def same_item(tasks: Sequence[Task]) -> Iterator[tuple[str, str]]:
    """`SameValues` for items whose key is made of their values: many pages that gave an item each now give one."""
    groups: dict[str, dict[str, Task]] = defaultdict(dict)
    for task in tasks:
        if task.last_read and task.last_read.earlier_key:
            groups[task.last_read.item_key][task.last_read.earlier_key] = task
    for group in groups.values():
        if len(group) >= MANY:
            yield from (
                (task.id, f"it is one of {len(group):,} pages that now give one item") for task in group.values()
            )


def unlike_lists(tasks: Sequence[Task], run: Run) -> Iterator[tuple[str, str]]:
    """A few later pages of lists have another layout and caption than the rest. If most have, it is a redesign."""
    counts = Counter(run.counts)
    for task in tasks:
        is_unlike = task.kind == Kind.NEXT and task.last_read and task.last_read.is_newly_unlike
        if is_unlike and 2 * counts[f"unlike_pages/{task.page}"] <= counts[f"pages/{task.page}"]:
            yield task.id, "it is unlike the other pages of its type"


def doubt_tasks(store: Store, reasons: Mapping[str, str], run: Run) -> None:
    tasks = {key: task for key, task in store.get_tasks(run.queue, reasons).items() if task.status == Status.DONE}
    heads = store.get_tasks(run.queue, {paging.head_of(task) for task in tasks.values()})
    written = {key: head.replace(completed_walk=None) for key, head in heads.items()}
    for key in tasks:
        written[key] = doubted(written.get(key) or tasks[key], reasons[key]).task
        last = tasks[key].last_read or LastRead()
        written[key].last_read = LastRead(has_content=True, item_key=last.earlier_key or last.item_key)
    store.put_tasks(run.queue, list(written.values()))
    run.add_count("late_doubts", len(tasks))


def retract(store: Store, keys: Collection[str], run: Run) -> None:
    """Takes back what doubted pages did to these items."""
    writes = ItemWrites(store, run.site, run.id, run.time(store.now()))
    for item in store.get_items(run.site, keys).values():
        tracking = item.tracking
        if tracking.created_in == run.id:
            writes.delete(item)
            run.add_count("new", -1)
            continue
        drop_pending(item)
        if tracking.returned_in == run.id and tracking.absences:
            item.gone_time = tracking.absences.pop()[0]
            tracking.returned_in = ""
        if item.seen.get(run.scope_id) == run.id:
            item.seen[run.scope_id] = ""  # it stays an item of this scope
            run.add_count("unchanged", -1)
            run.add_count(f"known/{item.page}", -1)
        writes.put(item)
    writes.write()

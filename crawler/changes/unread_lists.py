"""The lists that a run did not read to their end, and the items that may still be on them."""

from collections.abc import Collection, Iterator
from itertools import chain

from crawler.changes.page_facts import facts_of
from crawler.config.references import each_names
from crawler.items import StoredItem, digest
from crawler.queue.paging import head_of
from crawler.runs.plan import Plan
from crawler.runs.records import Run
from crawler.store import Store
from crawler.tasks import Kind, Note, Status, Task

MOST_UNREAD = 1000
"""Their ids are part of the run's record. A run with more marks nothing gone."""
ANY_LIST = "*"
"""As `Tracking.listed_on`, for an item that may have moved beyond the cap of another list."""


def window_of(plan: Plan, task: Task) -> str:
    """A digest of the `each` values that led to a task."""
    values = {name: task.data[name] for name in each_names(plan.site) if name in task.data} if task.data else None
    return digest(values) if values else ""


def list_of(plan: Plan, task: Task) -> str:
    """The first page of the list that a task's items are on: its own, or the one that led to it."""
    return head_of(task) if facts_of(plan, task.page).has_rows else task.found_on or task.id


def unfinished_types(run: Run) -> Iterator[tuple[str, str | None]]:
    """The page types with a list that says it has more, unless the site file asks for the other pages itself."""
    for key in run.counts:
        kind, _, page = key.partition("/")
        if kind == "unfinished" and (f"paged_by_hand/{page}" not in run.counts or f"field_error/{page}" in run.counts):
            yield page, run.samples.get(key)


def unfinished_lists(store: Store, run: Run) -> dict[str, int]:
    """By first page, how many rows each says that it has beyond those that were read."""
    pages = dict(unfinished_types(run))
    tasks = chain.from_iterable(store.scan_tasks(run.queue, run=run.id)) if pages else ()
    return {head_of(task): task.unread_rows for task in tasks if task.is_unfinished and task.page in pages}


class UnreadLists:
    def __init__(self, store: Store, plan: Plan, run: Run, heads: Collection[str]) -> None:
        self._store = store
        self._plan = plan
        self._run = run
        self._heads = {*heads, ANY_LIST} if heads else set()
        tasks = chain.from_iterable(store.scan_tasks(run.queue, run=run.id)) if heads else ()
        self._roots = {task.root for task in tasks if task.kind in (Kind.START, Kind.SITEMAP)}
        unread = store.get_tasks(run.queue, heads).values() if heads else ()
        self._sources = {(task.root, window_of(plan, task)) for task in unread}

    def without_theirs(self, items: list[StoredItem], tasks: dict[str, Task]) -> list[StoredItem]:
        """The items that are neither of an unread list, nor of one that the run may have missed behind it."""
        if not self._heads:
            return items
        lists = {item.key: self._list_of(item, tasks.get(item.task)) for item in items}
        read = self._was_read(set(lists.values()))
        others = [one for one in items if self._heads.isdisjoint([one.task, lists[one.key], one.tracking.listed_on])]
        return [item for item in others if lists[item.key] in read or self._is_from_whole_start(item)]

    def _list_of(self, item: StoredItem, task: Task | None) -> str:
        """The task of a page that an incremental run skips knows better than its item."""
        return list_of(self._plan, task) if task else item.tracking.listed_on

    def _was_read(self, ids: set[str]) -> set[str]:
        tasks = self._store.get_tasks(self._run.queue, ids).values()
        done = (task for task in tasks if task.run == self._run.id and task.status == Status.DONE)
        return {task.id for task in done if task.note == Note.NONE}

    def _is_from_whole_start(self, item: StoredItem) -> bool:
        return item.start in self._roots and (item.start, item.tracking.window) not in self._sources

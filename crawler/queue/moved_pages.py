"""Asks what became of pages that nothing leads to any more. One that redirects to its new URL stays one item."""

from collections.abc import Iterator, Sequence
from functools import partial

from crawler.changes.gone import unseen_items
from crawler.changes.page_facts import facts_of
from crawler.changes.rekey import move_all
from crawler.changes.unread_lists import MOST_UNREAD, UnreadLists, unfinished_lists
from crawler.items import StoredItem
from crawler.queue.frontier import Frontier
from crawler.queue.incremental import is_in_run
from crawler.runs.plan import Plan
from crawler.runs.records import Run, Step, heartbeat
from crawler.store import Store
from crawler.tasks import Kind


def ask_old_urls(store: Store, plan: Plan, run: Run, frontier: Frontier) -> Iterator[Step]:
    """Only those of missing items that a new item resembles, since each costs a request."""
    missing: dict[int, str] = {}
    for items in unseen_items(store, run) if run.counts.get("new") else ():
        missing |= {_main_text(item): item.task for item in items if item.key == item.task}
        yield heartbeat
    for items in store.scan_items(run.site, since=run.start_time) if missing else ():
        texts = {_main_text(item) for item in items if item.tracking.created_in == run.id}
        yield partial(_ask, store, frontier, [missing[text] for text in texts & missing.keys()])


def ask_unlisted_pages(store: Store, plan: Plan, run: Run, frontier: Frontier, failed: set[str]) -> Iterator[Step]:
    """A page that has left its list may be on another that was not read whole. Its own 404 settles that."""
    heads = failed.union(unfinished_lists(store, run))
    if not 0 < len(heads) <= MOST_UNREAD:
        return
    unread = UnreadLists(store, plan, run, heads)
    for items in unseen_items(store, run):
        tasks = store.get_tasks(run.queue, {item.task for item in items})
        left = [tasks[item.task] for item in unread.without_theirs(items, tasks) if item.task in tasks]
        pages = [task for task in left if task.kind in (Kind.DETAIL, Kind.FOLLOW) and task.page in plan.site.pages]
        yield partial(_ask, store, frontier, [task.id for task in pages if not facts_of(plan, task.page).has_rows])


def _ask(store: Store, frontier: Frontier, ids: Sequence[str], run: Run) -> None:
    tasks = [task for task in store.get_tasks(run.queue, ids).values() if not is_in_run(task, run)]
    for task in tasks:
        task.requeued = True
        task.is_move_check = True
        task.page_limit_key = ""
        task.fetched = None
        task.http_status = 0
    frontier.reopen(run, [task for task in tasks if task.body is None])


def join_items(store: Store, run: Run) -> Iterator[Step]:
    for items in unseen_items(store, run) if run.counts.get("new") and not run.verdict else ():
        tasks = store.get_tasks(run.queue, [item.key for item in items if item.key == item.task]).values()
        alike = store.get_items(run.site, [task.moved_to for task in tasks if task.moved_to and task.run == run.id])
        by_key = {item.key: item for item in items}
        # A withdrawn page may redirect to its successor, which is another item.
        moves = [(task.id, task.moved_to) for task in tasks if _is_same(by_key[task.id], alike.get(task.moved_to))]
        yield partial(move_all, store, moves)


def _is_same(old: StoredItem, new: StoredItem | None) -> bool:
    """Whether most of its texts are as they were. Two products may share a brand."""
    if new is None:
        return False
    texts = {name: value for name, value in old.values.items() if _is_text(value)}
    return not texts or 2 * sum(new.values.get(name) == text for name, text in texts.items()) > len(texts)


def _is_text(value: object) -> bool:
    return isinstance(value, str) and bool(value) and "://" not in value[:8]


def _main_text(item: StoredItem) -> int:
    """A hash of its first text, which is usually its title."""
    return hash((item.page, next(filter(_is_text, item.values.values()), "")))

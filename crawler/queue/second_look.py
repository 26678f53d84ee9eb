"""Reads again the lists from which items seem to have left: a row can slip past a walk when those before it go."""

from collections.abc import Callable, Collection, Iterator
from functools import partial

from crawler.changes.gone import unseen_items
from crawler.queue import paging
from crawler.queue.batch import TaskBatch
from crawler.queue.frontier import over_limit_run
from crawler.queue.incremental import is_in_run
from crawler.runs.plan import Plan
from crawler.runs.records import Run
from crawler.store import Store
from crawler.tasks import Kind, Note, Status, Task

_MOST_LEVELS = 10


def may_mark_gone(store: Store, run: Run) -> bool:
    is_cut_short = run.counts.get("stopped_early") or store.find_tasks(run.queue, 1, run=over_limit_run(run))
    return bool(run.counts.get("starts_read")) and not is_cut_short


def look_again(store: Store, plan: Plan, run: Run, failed: set[str]) -> Iterator[Callable[[Run], object]]:
    """`failed` are the first pages of the lists that could not be read, whose items stay anyway."""
    is_source_unknown = False
    for items in unseen_items(store, run):
        heads, is_known = _lists_that_gave(store, plan, run, {item.task for item in items})
        is_source_unknown |= not is_known
        yield partial(_read_again, store, plan, heads - failed)
    for tasks in store.scan_tasks(run.queue, run=run.id, status=Status.DONE) if is_source_unknown else ():
        heads = {task.position.first_task for task in tasks if task.position}
        yield partial(_read_again, store, plan, heads - failed)


def _lists_that_gave(store: Store, plan: Plan, run: Run, ids: set[str]) -> tuple[set[str], bool]:
    """The first pages of the lists that this run read and that once led to these tasks, and whether all are known."""
    heads = set[str]()
    is_known = True
    for level in range(_MOST_LEVELS):
        tasks = store.get_tasks(run.queue, ids) if ids else {}
        is_known &= len(tasks) == len(ids)
        ids = set()
        for task in tasks.values():
            if task.position or not is_in_run(task, run):
                ids.add(paging.head_of(task) if task.position else task.found_on)
            elif level or _has_rows(plan, task):
                heads.add(task.id)
    return heads, is_known


def _has_rows(plan: Plan, task: Task) -> bool:
    page = plan.site.pages.get(task.page)
    return bool(page and (page.rows or page.next))


def _read_again(store: Store, plan: Plan, ids: Collection[str], run: Run) -> None:
    batch = TaskBatch(store, plan, run)
    batch.load(ids)
    for head in filter(None, map(batch.get, ids)):
        is_read = head.run == run.id and head.status == Status.DONE and head.note == Note.NONE
        if is_read and head.kind != Kind.SITEMAP and not head.pass_number:
            batch.read_again(head)
    batch.write()

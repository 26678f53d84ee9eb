"""Marks as gone the items that a full run should have found and did not."""

from collections.abc import Iterator, Sequence
from functools import partial

from crawler.changes.writes import ItemWrites
from crawler.config.references import each_names
from crawler.items import StoredItem, digest
from crawler.queue.incremental import skipped_run
from crawler.runs.plan import Plan
from crawler.runs.records import Outcome, Run, Step
from crawler.store import Store
from crawler.tasks import Note, Status, Task


def unseen_items(store: Store, run: Run) -> Iterator[list[StoredItem]]:
    """The live items that earlier runs with the same `start` and `scope` found, and this one has not."""
    return store.scan_items(run.site, unseen_by=(run.scope_id, run.id))


def window_of(plan: Plan, task: Task) -> str:
    """A digest of the `each` values that led to a task."""
    values = {name: task.data[name] for name in each_names(plan.site) if name in task.data} if task.data else None
    return digest(values) if values else ""


def mark_gone(store: Store, plan: Plan, run: Run) -> Iterator[Step]:
    if not run.is_full or run.verdict != Outcome.OK:
        return
    windows = {""}
    if each_names(plan.site):
        for tasks in store.scan_tasks(run.queue, run=(run.id, skipped_run(run))):
            windows.update(window_of(plan, task) for task in tasks)
    for items in unseen_items(store, run):
        # An item from an `each` value that is no longer asked for was not looked for.
        yield partial(_mark, store, [item.key for item in items if item.tracking.window in windows])


def _mark(store: Store, keys: Sequence[str], run: Run) -> None:
    writes = ItemWrites(store, run.site, run.id, run.time(store.now()))
    items = [item for item in store.get_items(run.site, keys).values() if item.gone_time is None]
    tasks = store.get_tasks(run.queue, {item.task for item in items})
    for item in items:
        # A run with another `start` may have found it meanwhile.
        is_found = item.seen.get(run.scope_id) == run.id or (
            next(reversed(item.seen)) != run.scope_id and item.update_time >= run.start_time
        )
        if not is_found and not _may_still_be_there(tasks.get(item.task), run):
            item.gone_time, item.tracking.gone_in = writes.now, run.id
            writes.put(item)
    writes.write()
    run.add_count("gone", len(writes.items))


def _may_still_be_there(task: Task | None, run: Run) -> bool:
    """A page that was skipped, or could not be read, does not say that its item has gone."""
    if task is None or task.run != run.id:
        return task is not None and task.run == skipped_run(run)
    return task.status > Status.DONE and task.note != Note.NOT_FOUND

"""What a run's end does to its items: files take their place, lost values are cleared, and lost items marked."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import asdict
from functools import partial
from typing import Any

from crawler.items import Change, StoredItem, Values
from crawler.runs.items.merge import change, differs
from crawler.runs.plan import Plan
from crawler.runs.queue.results import files_in
from crawler.runs.records import Outcome, Run
from crawler.store import Store
from crawler.tasks import Note, Status, Task


def finalize_items(store: Store, plan: Plan, run: Run) -> Iterator[Callable[[Run], None]]:
    for items in store.scan_items(run.site, pending=True):
        yield partial(_apply_pending, store, plan, [item.key for item in items])
    if run.is_full and run.verdict == Outcome.OK:
        for items in store.scan_items(run.site, unseen_since=run.start_time):
            yield partial(_mark_gone, store, [item.key for item in items if run.scope_id in item.seen])


def _apply_pending(store: Store, plan: Plan, keys: Sequence[str], run: Run) -> None:
    now, items = store.now(), list(store.get_items(run.site, keys).values())
    file_ids = {plan.file_task_id(file["url"]) for item in items for file in files_in(item.pending)}
    downloads = store.get_tasks(run.queue, file_ids) if file_ids else {}
    collapsed = {name.partition("/")[2] for name in run.collapsed}
    changes: list[Change] = []
    for item in items:
        was_unchanged = item.change_time < run.start_time
        is_ours = item.seen.get(run.scope_id) == run.id
        waiting: Values = {}
        for name, value in (item.pending or {}).items():
            if name in plan.file_fields and any(files_in(value)):
                settled, is_final = _with_files(plan, value, item.values.get(name), downloads, is_ours)
                waiting |= {} if is_final else {name: value}
            elif not is_ours:  # it is for the run that saw it go to judge
                waiting[name] = value
                continue
            elif name in collapsed:
                continue
            else:
                settled = value
            if any(files_in(item.values.get(name))):
                item.values[name] = settled
            elif differs(item.values.get(name), settled) and not any(files_in(settled)):
                change(run, item, name, settled, now, changes)
        item.pending = waiting or None
        if was_unchanged and item.change_time >= run.start_time:
            run.counts["changed"] = run.counts.get("changed", 0) + 1
            run.counts["unchanged"] = run.counts.get("unchanged", 0) - is_ours
    store.put_items(run.site, items, changes)


def _with_files(plan: Plan, value: Any, old: Any, downloads: Mapping[str, Task], is_ours: bool) -> tuple[Any, bool]:
    """The value with what became of its files, and whether they are all there."""
    value, had, is_final = deepcopy(value), {file["url"]: file for file in files_in(old, "done")}, True
    for file in list(files_in(value)):
        task = downloads.get(plan.file_task_id(file["url"]))
        if task and task.status == Status.DONE and task.note != Note.LEFT_OUT and task.fetched and task.fetched.file:
            file.update(asdict(task.fetched.file), status="done")
            continue
        is_final = False
        if file["url"] in had:  # today's failure does not take yesterday's file away
            file.update(had[file["url"]])
        elif is_ours or (task and task.status > Status.RUNNING):
            file["status"] = "failed"
    return value, is_final


def _mark_gone(store: Store, keys: Sequence[str], run: Run) -> None:
    items = [item for item in store.get_items(run.site, keys).values() if item.update_time < run.start_time]
    tasks = store.get_tasks(run.queue, {item.task for item in items})
    gone = [item for item in items if item.gone_time is None and not _is_in_doubt(item, tasks, run)]
    for item in gone:
        item.gone_time = store.now()
    store.put_items(run.site, gone)
    run.counts["gone"] = run.counts.get("gone", 0) + len(gone)


def _is_in_doubt(item: StoredItem, tasks: Mapping[str, Task], run: Run) -> bool:
    """A page that could not be read does not say that its item has gone."""
    task = tasks.get(item.task)
    return task is not None and task.run == run.id and task.status > Status.DONE and task.note != Note.NOT_FOUND

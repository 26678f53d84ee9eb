"""Keeps task queues and run records from growing without bound. Items and their history are never dropped."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from crawler.changes.page_facts import facts_of
from crawler.items import DAY
from crawler.queue.frontier import over_limit_run
from crawler.queue.incremental import Freshness, distrust, skipped_run
from crawler.runs.plan import Plan
from crawler.runs.records import RUN, TRACK, Outcome, Run, runs_of, save_run
from crawler.store import Store
from crawler.tasks import Kind, Note, Status, Task

KEPT_RUNS = 100
IDLE_QUEUE_DAYS = 40
IDLE_BASELINE_DAYS = 400
NOT_FOUND_DAYS = 30


def prune(store: Store, plan: Plan, run: Run) -> Iterator[Callable[[Run], None]]:
    if run.verdict != Outcome.FAILED:
        others = tuple(
            name for (name,) in store.count_tasks(run.queue, ["run"]) if name not in (run.id, skipped_run(run))
        )
        for tasks in store.scan_tasks(run.queue, run=others) if others else ():
            yield partial(_delete, store, _unneeded(store, plan, run, tasks))
    if plan.site.incremental:
        for tasks in store.scan_tasks(run.queue, run=run.id, status=Status.FAILED, note=Note.NOT_FOUND):
            old = [
                task.id for task in tasks if task.requeued and task.create_time < run.start_time - NOT_FOUND_DAYS * DAY
            ]
            yield partial(_delete, store, old)
    is_to_be_read_again = _sources_of_held_values(store, plan, run)
    for tasks in store.scan_tasks(run.queue, run=run.id, status=Status.DONE) if run.suspects else ():
        yield partial(_distrust, store, [task for task in tasks if is_to_be_read_again(task)])
    yield from _forget_old_queues(store, run)
    yield partial(_forget_old_runs, store)


def _sources_of_held_values(store: Store, plan: Plan, run: Run) -> Callable[[Task], bool]:
    """All pages of a suspect field. Of a lone value, its page and the lists that it may have been carried from."""
    pages = {suspect.page for suspect in run.suspects if not suspect.keys}
    lists = {suspect.page for suspect in run.suspects if facts_of(plan, suspect.page).has_rows}
    keys = {key for suspect in run.suspects for key in suspect.keys}
    ids = {item.task for item in store.get_items(run.site, keys).values()} if keys else set()
    return lambda task: task.id in ids or task.page in lists or bool(pages & {task.page, task.row and task.row.page})


def _unneeded(store: Store, plan: Plan, run: Run, tasks: Sequence[Task]) -> list[str]:
    kept = [task for task in tasks if _is_worth_keeping(task, plan, run)]
    if run.verdict == Outcome.OK:  # a page that has left its list is new if it returns
        kept = Freshness(plan, run).without_unlisted(store, kept)
    needed = {task.id for task in kept}
    return [task.id for task in tasks if task.id not in needed and not task.sharers]


def _is_worth_keeping(task: Task, plan: Plan, run: Run) -> bool:
    """Of the tasks that this run did not do. An incremental site needs those that a later run may skip or owe."""
    is_recent = task.update_time > run.start_time - IDLE_QUEUE_DAYS * DAY
    if run.verdict == Outcome.DEGRADED and task.last_read and task.run != over_limit_run(run) and is_recent:
        return True  # a bad day may have hidden it, and what it showed before tells a stand-in on the next
    is_reached_by_link = task.kind in (Kind.DETAIL, Kind.FOLLOW, Kind.FILE)
    is_reached_by_link = is_reached_by_link or (task.run == over_limit_run(run) and task.kind == Kind.NEXT)
    return (
        bool(plan.site.incremental)
        and is_reached_by_link
        and task.page in plan.versions
        and not task.run.endswith(("/undecided", "/waiting"))
    )


def _delete(store: Store, ids: Sequence[str], run: Run) -> None:
    if ids:
        store.delete_tasks(run.queue, ids)


def _distrust(store: Store, tasks: Sequence[Task], run: Run) -> None:
    store.put_tasks(run.queue, list(map(distrust, tasks)))


def _queues_in_use(runs: Sequence[Run], current: Run) -> set[str]:
    return {current.queue} | {
        run.queue for run in runs if current.update_time - run.update_time < IDLE_QUEUE_DAYS * DAY
    }


def _forget_old_queues(store: Store, current: Run) -> Iterator[Callable[[Run], None]]:
    def delete_some(run: Run) -> None:
        if idle[-1] in _queues_in_use(runs_of(store, run.site), run) or not store.delete_some_tasks(idle[-1]):
            idle.pop()

    runs = runs_of(store, current.site)
    idle = sorted({run.queue for run in runs} - _queues_in_use(runs, current) - {""})
    while idle:
        yield lambda run: delete_some(run) if idle else None


def _forget_old_runs(store: Store, current: Run) -> None:
    runs = [run for run in runs_of(store, current.site) if run.id != current.id]
    now = current.update_time
    in_use = _queues_in_use(runs, current)
    last_of_queue = {run.queue: run.id for run in runs} | {current.queue: current.id}
    for index, run in enumerate(runs):
        if run.queue and run.queue not in in_use:
            run.queue = ""
            run.end_time = run.end_time or run.update_time
            save_run(store, run)
        is_needed = run.queue and (run.end_time is None or last_of_queue[run.queue] == run.id)
        if index <= len(runs) - KEPT_RUNS and not is_needed:
            store.delete_record(RUN, run.site, run.id)
    for track in store.records(TRACK, current.site):
        if now - track["time"] > IDLE_BASELINE_DAYS * DAY:
            store.delete_record(TRACK, current.site, track["track"])

"""Which run a command belongs to: a live one, one to resume, or a new one."""

import secrets

from crawler.queue import csrf
from crawler.runs.plan import Plan
from crawler.runs.records import Outcome, Run, runs_of, save_run
from crawler.store import Store, presence

RESUMABLE_FOR = 12 * 3_600_000
SILENCE = 30_000
"""Milliseconds after which a worker that has not been heard of is taken for dead."""
CLOCK_SLACK = 10 * 60_000
"""A time that is further ahead was noted under a wrong clock."""


def is_alive(worker: str, last_heard: int, now: int) -> bool:
    return now - last_heard < SILENCE and not presence.is_dead(worker.partition("/")[0])


def is_live(run: Run, now: int) -> bool:
    return run.end_time is None and any(
        is_alive(worker, heard, now) for worker, heard in run.coordination.workers.items()
    )


def find_run(store: Store, plan: Plan, fresh: bool | None) -> Run:
    now = store.now()
    runs = runs_of(store, plan.site.name)
    for run in runs:
        if run.update_time > now + CLOCK_SLACK:  # it would pass for the site's last run until that time had come
            run.update_time = now - 1
            _abandon(store, run)
        if run.end_time is not None:
            continue
        is_recent = now - run.update_time < RESUMABLE_FOR
        if run.config_id == plan.config_id:
            # What was read before an edit to the time zone, say, must not stand beside what is read after it.
            reads_alike = run.coordination.reading_id in ("", plan.reading_id)
            if is_live(run, now):
                if reads_alike:
                    return run
                continue
            is_wanted = is_recent if fresh is None else not fresh
            if reads_alike and is_wanted and not csrf.needs_its_cookies(store, run):
                return run
            _abandon(store, run)
        elif run.scope_id == plan.scope_id and not is_recent:
            _abandon(store, run)

    # A queue is an incremental run's memory, so a new run takes over its scope's, unless another still needs it.
    in_use = {run.queue for run in runs if run.end_time is None}
    free = [run.queue for run in runs if run.scope_id == plan.scope_id and run.queue and run.queue not in in_use]
    run_id = secrets.token_hex(6)
    start = max([now, *(max(run.start_time, run.update_time) + 1 for run in runs)])
    run = Run(
        run_id,
        plan.site.name,
        plan.config_id,
        plan.scope_id,
        free[-1] if free else f"{plan.site.name}/{run_id}",
        start,
        now,
    )
    run.fields = plan.fields
    run.history = plan.history_id
    run.coordination.reading_id = plan.reading_id
    if not free:
        run.coordination.inherits = next((other.queue for other in reversed(runs) if other.queue), "")
    return run


def _abandon(store: Store, run: Run) -> None:
    run.end_time = run.update_time
    run.coordination.workers = {}
    run.outcome = Outcome.INTERRUPTED if run.outcome == Outcome.RUNNING else run.outcome
    save_run(store, run)

"""Has an incremental run read again the known pages whose `lastmod` in the site's sitemaps has moved.

The sitemaps only date pages. They add none to the crawl, and a run is none the worse where they are missing.
"""

from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from functools import partial

from crawler.items import DAY
from crawler.queue.frontier import Frontier
from crawler.queue.incremental import Freshness, has_newer_lastmod, is_in_run, lastmod_time
from crawler.runs.plan import Plan
from crawler.runs.records import Run, Step, heartbeat, pause
from crawler.store import Store
from crawler.tasks import Kind, Note, Status, Task

_ZONES = DAY // 2
"""How far a site's day may lag behind UTC's."""


def reopen_changed(store: Store, plan: Plan, run: Run, frontier: Frontier) -> Iterator[Step]:
    if plan.read_lastmods is None or any(start.sitemap for start in plan.site.start):
        return
    known: set[str] = set()
    for tasks in store.scan_tasks(run.queue):
        known.update(task.url for task in tasks if _may_be_dated(plan, task))
        yield heartbeat
    if not known:
        return
    reading = plan.read_lastmods(known)
    while not reading.done():
        yield pause
    lastmods = {} if reading.cancelled() else reading.result()
    for tasks in store.scan_tasks(run.queue) if lastmods else ():
        moved = [task.id for task in tasks if lastmods.get(task.url, task.lastmod) != task.lastmod]
        yield partial(_take_lastmods, store, plan, frontier, moved, lastmods) if moved else heartbeat


def _may_be_dated(plan: Plan, task: Task) -> bool:
    is_read = task.status == Status.DONE and task.note != Note.LEFT_OUT
    is_page = task.kind != Kind.FILE and task.body is None and not task.secrets
    return is_read and is_page and plan.is_skippable(task)


def _take_lastmods(
    store: Store, plan: Plan, frontier: Frontier, ids: Sequence[str], lastmods: Mapping[str, str], run: Run
) -> None:
    tasks = [task for task in store.get_tasks(run.queue, ids).values() if _may_be_dated(plan, task)]
    unmet = [task for task in tasks if not is_in_run(task, run)]
    listed = [task for task in tasks if is_in_run(task, run)] + Freshness(plan, run).without_unlisted(store, unmet)
    changed: list[Task] = []
    unchanged: list[Task] = []
    for task in listed:
        lastmod = lastmods[task.url]
        if _is_stamped_after(lastmod, run):
            continue
        is_changed = task.run != run.id and has_newer_lastmod(lastmod, task)
        # The page may change again on the same day, so a date that is not over must differ from tomorrow's reading.
        task.lastmod = f"{lastmod}?" if _is_current_day(lastmod, run) else lastmod
        (changed if is_changed else unchanged).append(task)
    for task in changed:
        task.requeued = not is_in_run(task, run)
        if not task.requeued:
            run.counts["skipped"] = run.counts.get("skipped", 1) - 1
    store.put_tasks(run.queue, unchanged)
    frontier.reopen(run, changed)
    run.counts["opened"] = run.counts.get("opened", 0) + len(changed)


def _is_stamped_after(lastmod: str, run: Run) -> bool:
    """Many sitemaps give each page the time of the request. A real change during this run is left to the next."""
    moment = lastmod_time(lastmod)
    return moment is not None and not _is_day(lastmod) and run.start_time <= moment <= run.update_time + 60_000


def _is_current_day(lastmod: str, run: Run) -> bool:
    begins = lastmod_time(lastmod) if _is_day(lastmod) else None
    return begins is not None and begins - DAY < run.start_time < begins + DAY + _ZONES


def _is_day(lastmod: str) -> bool:
    return len(lastmod) == len(date.min.isoformat())

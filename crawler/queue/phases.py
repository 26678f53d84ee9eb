"""The phases of a run. All workers crawl; between crawls one of them, the leader, works for all.

Its work reads outside any transaction and yields steps, each of which is run inside one. A step may run twice.
"""

import logging
from collections.abc import Callable, Iterator, Sequence
from enum import StrEnum
from functools import partial
from itertools import islice

from crawler.changes import journal
from crawler.changes.inheritance import inherit_from_replaced_starts, inherit_items
from crawler.changes.rekey import rekey_items
from crawler.config.load import LoadedSite
from crawler.health.bad_pages import BadPages
from crawler.health.conclusion import conclude, finish_abandoned
from crawler.queue import lastmods, lost_pagers, moved_pages, paging, retention, second_look
from crawler.queue.batch import TaskBatch
from crawler.queue.frontier import Frontier, over_limit_run
from crawler.queue.incremental import Freshness, is_in_run
from crawler.queue.starts import start_links
from crawler.runs.findings import Code
from crawler.runs.plan import Plan
from crawler.runs.records import Run, Step, heartbeat
from crawler.snapshots import pruning
from crawler.store import Store
from crawler.tasks import Note, Status, Task, Walk

PhaseWork = Callable[[Store, LoadedSite, Plan, Run, Frontier], Iterator[Step]]
_SEEDS_A_STEP = 2000
_BAD_LINES_SHOWN = 10

logger = logging.getLogger(__name__)


class Phase(StrEnum):
    """In their order. The values are stored."""

    SEEDING = "seeding"
    CRAWLING = "crawling"
    REQUEUEING = "sweeping"
    CRAWLING_REQUEUED = "crawling what was swept"
    LOOKING_AGAIN = "looking again"
    CRAWLING_AGAIN = "crawling again"
    FINISHING = "finishing"


def after(phase: str, plan: Plan) -> Phase:
    if phase == Phase.CRAWLING and not plan.site.incremental:
        return Phase.LOOKING_AGAIN
    order = list(Phase)
    return order[order.index(Phase(phase)) + 1]


def seed(store: Store, loaded: LoadedSite, plan: Plan, run: Run, frontier: Frontier) -> Iterator[Step]:
    def add(tasks: Sequence[Task], run: Run) -> None:
        batch = TaskBatch(store, plan, run)
        batch.add_all(tasks)
        frontier.expect(batch.hosts)

    def inherit(tasks: Sequence[Task], run: Run) -> None:
        present = store.get_tasks(run.queue, [task.id for task in tasks])
        store.put_tasks(run.queue, [task.replace(run="") for task in tasks if task.id not in present])

    def on_bad_line(message: str) -> None:
        logger.warning("%s", message)
        bad_lines.append(message if len(bad_lines) < _BAD_LINES_SHOWN else "")

    def note_end(run: Run) -> None:
        more = len(bad_lines) - _BAD_LINES_SHOWN
        rest = [f"and {more:,} more bad lines, listed in the log"] if more > 0 else []
        for message in (*bad_lines[:_BAD_LINES_SHOWN], *rest):
            if all(finding.message != message for finding in run.findings):
                run.add_finding(Code.START_INVALID.finding(run.site, message, alarm=False))
        run.coordination.inherits = ""

    yield from finish_abandoned(store, plan, run)
    yield from rekey_items(store, plan, run)
    if run.coordination.inherits and plan.site.incremental:
        # What the site's last run did under another `start` or `scope` need not be done again, if a page leads to it.
        for done in store.scan_tasks(run.coordination.inherits):
            yield partial(inherit, [task for task in done if task.status == Status.DONE and plan.is_skippable(task)])
    bad_lines: list[str] = []
    starts = map(plan.start_task, start_links(loaded, on_bad_line))
    while tasks := list(islice(starts, _SEEDS_A_STEP)):
        yield partial(add, tasks)
    yield from inherit_items(store, plan, run)
    yield note_end


def requeue(store: Store, loaded: LoadedSite, plan: Plan, run: Run, frontier: Frontier) -> Iterator[Step]:
    """Takes from the queue what is owed and no page has led to. It comes last, since a page gives a newer row."""
    freshness = Freshness(plan, run)

    def take_up(ids: Sequence[str], run: Run) -> None:
        tasks = [task for task in store.get_tasks(run.queue, ids).values() if not is_in_run(task, run)]
        for task in tasks:
            task.requeued = True
            task.pass_number = 0
            task.is_reread = False
            task.is_move_check = False
            if paging.is_where_a_walk_was_cut(task):
                paging.go_on_to_the_end(task)
            if task.status != Status.DONE or task.note == Note.LEFT_OUT or task.version != plan.versions[task.page]:
                task.completed_walk = task.fetched = None
        frontier.reopen(run, tasks)
        run.counts["opened"] = run.counts.get("opened", 0) + len(tasks)

    for tasks in store.scan_tasks(run.queue):
        due = [task for task in tasks if not is_in_run(task, run) and freshness.is_owed(task)]
        owed = [task.id for task in freshness.without_unlisted(store, due)]
        yield partial(take_up, owed) if owed else heartbeat
    yield from lastmods.reopen_changed(store, plan, run, frontier)


def look_again(store: Store, loaded: LoadedSite, plan: Plan, run: Run, frontier: Frontier) -> Iterator[Step]:
    yield from inherit_from_replaced_starts(store, run)
    if second_look.may_mark_gone(store, run):
        failed = BadPages(store, plan, run).unread_lists()
        yield from lost_pagers.ask_second_pages(store, plan, run, frontier)
        yield from second_look.look_again(store, plan, run, failed)
        yield from moved_pages.ask_old_urls(store, plan, run, frontier)
        yield from moved_pages.ask_unlisted_pages(store, plan, run, frontier, failed)


def finish(store: Store, loaded: LoadedSite, plan: Plan, run: Run, frontier: Frontier) -> Iterator[Step]:
    yield from moved_pages.join_items(store, run)
    judged = yield from conclude(store, loaded, plan, run)
    if plan.site.incremental:
        for tasks in store.scan_tasks(run.queue, run=over_limit_run(run)):
            yield partial(_note_cut_walks, store, plan, [task for task in tasks if task.position])
    yield from retention.prune(store, plan, judged)
    yield from pruning.prune(store, plan.site, judged)
    yield from journal.close(store, judged)


def _note_cut_walks(store: Store, plan: Plan, tasks: Sequence[Task], run: Run) -> None:
    """The next run goes on from these pages, so it need not spend its `max_pages` on walking up to them again."""
    heads = store.get_tasks(run.queue, {paging.head_of(task) for task in tasks}).values()
    for head in heads:
        head.completed_walk = Walk(plan.versions[head.page], run.start_time, is_cut=True)
    store.put_tasks(
        run.queue,
        [*(task.replace(position=task.position.replace(is_cut=True)) for task in tasks if task.position), *heads],
    )


WORK: dict[str, PhaseWork] = {
    Phase.SEEDING: seed,
    Phase.REQUEUEING: requeue,
    Phase.LOOKING_AGAIN: look_again,
    Phase.FINISHING: finish,
}

"""What a run's leader does for all: seeding, sweeping and finishing.

A chore reads outside any transaction and yields steps, each of which is run inside one. A step may run twice.
"""

import logging
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice

from crawler.config.load import LoadedSite
from crawler.runs.health import verdict
from crawler.runs.items import finalize
from crawler.runs.items.merge import fate, found_by
from crawler.runs.plan import Plan
from crawler.runs.queue import paging, retention
from crawler.runs.queue.commit import Commit
from crawler.runs.queue.frontier import Frontier, over_limit_run
from crawler.runs.queue.incremental import Freshness
from crawler.runs.queue.starts import start_links
from crawler.runs.records import Run
from crawler.store import Store
from crawler.tasks import Note, Status, Task

Step = Callable[[Run], object]
Chore = Callable[[Store, LoadedSite, Plan, Run, Frontier], Iterator[Step]]
_SEEDS_A_STEP = 2000
_BAD_LINES_SHOWN = 10

logger = logging.getLogger(__name__)


def seed(store: Store, loaded: LoadedSite, plan: Plan, run: Run, frontier: Frontier) -> Iterator[Step]:
    def add(tasks: Sequence[Task], run: Run) -> None:
        commit = Commit(store, plan, run)
        commit.add_tasks(tasks)
        frontier.expect(commit.hosts)

    def inherit(tasks: Sequence[Task], run: Run) -> None:
        present = store.get_tasks(run.queue, [task.id for task in tasks])
        store.put_tasks(run.queue, [replace(task, run="") for task in tasks if task.id not in present])

    def on_bad_line(message: str) -> None:
        logger.warning("%s", message)
        bad_lines.append(message if len(bad_lines) < _BAD_LINES_SHOWN else "")

    def note_end(run: Run) -> None:
        more = len(bad_lines) - _BAD_LINES_SHOWN
        run.problems = bad_lines[:_BAD_LINES_SHOWN] + (
            [f"and {more:,} more bad lines, listed in the log"] if more > 0 else []
        )
        run.coordination.inherits = ""

    if run.coordination.inherits and plan.site.incremental:
        # What the site's last run did under another `start` or `scope` need not be done again, if a page leads to it.
        for done in store.scan_tasks(run.coordination.inherits):
            yield partial(inherit, [task for task in done if task.status == Status.DONE and plan.is_skippable(task)])
    bad_lines: list[str] = []
    starts = map(plan.start_task, start_links(loaded, on_bad_line))
    while tasks := list(islice(starts, _SEEDS_A_STEP)):
        yield partial(add, tasks)
    yield note_end


def sweep(store: Store, loaded: LoadedSite, plan: Plan, run: Run, frontier: Frontier) -> Iterator[Step]:
    """Takes from the ledger what is owed and no page has led to. It comes last, since a page gives a newer row."""
    freshness = Freshness(plan, run.start_time)

    def take_up(ids: Sequence[str], run: Run) -> None:
        tasks = [task for task in store.get_tasks(run.queue, ids).values() if not task.run.startswith(run.id)]
        for task in tasks:
            task.requeued = True
            if paging.is_where_a_walk_was_cut(task):
                paging.go_on_to_the_end(task)
            if task.status != Status.DONE or task.note == Note.LEFT_OUT or task.version != plan.versions[task.page]:
                task.completed_walk = task.fetched = None
        frontier.reopen(run, tasks)
        run.counts["opened"] = run.counts.get("opened", 0) + len(tasks)

    for tasks in store.scan_tasks(run.queue):
        owed = [task.id for task in tasks if not task.run.startswith(run.id) and freshness.is_owed(task)]
        yield partial(take_up, owed) if owed else _nothing


def finish(store: Store, loaded: LoadedSite, plan: Plan, run: Run, frontier: Frontier) -> Iterator[Step]:
    judged, recount = run, Counter[str]()

    def judge(run: Run) -> None:
        nonlocal judged
        if not run.verdict:
            run.counts |= {name: recount[name] for name in ("new", "changed", "unchanged") if recount}
            verdict.judge(store, plan, run)
        judged = run

    for items in found_by(store, run) if run.coordination.has_crashed else ():
        recount.update(fate(item, run) for item in items)
        yield _nothing
    yield judge
    yield from finalize.finalize_items(store, plan, judged)
    if plan.site.incremental:
        for tasks in store.scan_tasks(run.queue, run=over_limit_run(run)):
            yield partial(_note_cut_walks, store, plan, [task for task in tasks if task.position])
    yield from retention.prune(store, plan, judged)


def _note_cut_walks(store: Store, plan: Plan, tasks: Sequence[Task], run: Run) -> None:
    """The next run goes on from these pages, so it need not spend its `max_pages` on walking up to them again."""
    heads = store.get_tasks(run.queue, {paging.head_of(task) for task in tasks}).values()
    for head in heads:
        head.completed_walk = replace(Freshness(plan, run.start_time).whole_walk(head.page), is_cut=True)
    store.put_tasks(
        run.queue,
        [*(replace(task, position=replace(task.position, is_cut=True)) for task in tasks if task.position), *heads],
    )


def _nothing(run: Run) -> None:
    """A step that is only a heartbeat."""

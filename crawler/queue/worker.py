"""One process's part in a run. Every method blocks, so the scheduler calls them off the event loop.

All that a worker writes, it writes while it has the site to itself (`Store.atomically`), so the policy can read,
decide and write as if it were alone.
"""

import secrets
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TypeVar

from crawler.config.load import LoadedSite
from crawler.errors import InputError, StoreError
from crawler.health.task_totals import note_tasks
from crawler.housekeeping import marks
from crawler.queue import joining, phases, searches
from crawler.queue.backlog import Backlog
from crawler.queue.batch import TaskBatch
from crawler.queue.commit import commit
from crawler.queue.frontier import OPEN, Frontier
from crawler.queue.phases import Phase
from crawler.queue.results import TaskResult
from crawler.queue.shared_details import decide_rows
from crawler.runs.findings import Code
from crawler.runs.plan import Plan
from crawler.runs.records import Outcome, Run, heartbeat, load_run, pause, save_run
from crawler.snapshots.keeping import PageKeeper
from crawler.store import Store, presence
from crawler.tasks import Status, Task

T = TypeVar("T")
HEARTBEAT_SECONDS = 1.0
"""How often an idle worker looks whether others have joined."""
_IDLE_WRITE_SECONDS = joining.SILENCE / 1000 / 4
_PHASE_WORK_SECONDS = 0.25
_LEAVING_SECONDS = 1.0
_SHORT_STOP = 60_000
_TURN_NOTICE = 50
"""Milliseconds that a worker is given to learn of its turn."""


@dataclass(frozen=True)
class TurnRequest:
    """Asks for the next moment at which any worker may send to a host."""

    host: str
    delay: float
    pause: float = 0
    """Seconds for which the host has asked to be left alone."""


@dataclass
class Lease:
    tasks: list[Task] = field(default_factory=list)
    turns: list[float] = field(default_factory=list)
    """For each request, its moment by `time.monotonic`."""
    has_more: bool = False
    """Whether there is more to do at once."""


class Worker:
    def __init__(self, store: Store, loaded: LoadedSite, plan: Plan | None = None) -> None:
        self.store = store
        self.loaded = loaded
        self.plan = plan or Plan(loaded.site)
        self.name = f"{presence.own_name()}/{secrets.token_hex(2)}"
        self.frontier = Frontier(store, self.plan, self.name)
        self.run: Run
        """As it was when last read."""
        self.is_resumed = False
        self._backlog = Backlog()
        self._keeper = PageKeeper(store, loaded.site.name)
        self._steps: Iterator[phases.Step] | None = None
        self._is_paused = False
        self._began = time.monotonic()
        self._looked_around = float("-inf")
        self._last_write = float("-inf")

    @property
    def is_over(self) -> bool:
        return self.run.outcome != Outcome.RUNNING

    @property
    def has_other_workers(self) -> bool:
        return len(self.run.coordination.workers) > 1

    @property
    def silent_seconds(self) -> float:
        """Since it last wrote to its run, or began."""
        return time.monotonic() - max(self._last_write, self._began)

    @property
    def has_phase_work(self) -> bool:
        return (self._steps is not None and not self._is_paused) or bool(self._backlog.tasks)

    def join(self, fresh: bool | None = None, run_id: str | None = None) -> None:
        """Joins the run of this command or, for a worker that another started, the one named."""

        def enter() -> Run:
            site = self.plan.site.name
            now = self.store.now()
            marks.check_free(self.store, site)
            run = load_run(self.store, site, run_id) if run_id else joining.find_run(self.store, self.plan, fresh)
            if run is None:
                raise InputError(f"{site} has no run {run_id}")
            if run_id and run.outcome != Outcome.RUNNING:
                return run
            shared = run.coordination
            self.is_resumed = bool(shared.workers) or run.outcome != Outcome.RUNNING
            self._release_dead_workers(run, now)
            if not shared.workers and shared.phase != Phase.FINISHING:
                # Seeding again adds nothing twice, and takes in a URL list that has grown.
                shared.phase = Phase.SEEDING
                shared.leader = self.name
                run.findings = []
                run.resume_time = now if now - run.update_time > _SHORT_STOP else run.resume_time
            run.outcome = Outcome.RUNNING
            run.update_time = now
            shared.workers[self.name] = now
            save_run(self.store, run)
            return run

        self.run = self.store.atomically(self.plan.site.name, enter)

    def commit_and_lease(
        self, results: Sequence[TaskResult], held: Mapping[str, int], turns: Sequence[TurnRequest] = ()
    ) -> Lease:
        """Commits results and leases more tasks. `held` counts, by host, the tasks whose results are still to come."""
        self._backlog.extend(results)
        self._do_phase_work()
        if not (self._backlog.tasks or turns) and self._is_idle(held):
            return Lease()
        attempts = 0
        due = self._backlog.peek()
        is_behind = self._backlog.tasks > sum(not result.is_part for result in due)

        def swap(run: Run) -> Lease:
            nonlocal attempts
            attempts += 1
            run.coordination.has_crashed |= attempts > 1
            self._commit(run, due)
            if run.outcome != Outcome.RUNNING:
                return Lease()
            is_alone = len(run.coordination.workers) == 1
            if not is_alone or attempts > 1:
                self.frontier.forget_spending()
            if time.monotonic() - self._looked_around > HEARTBEAT_SECONDS and not (is_alone and held):
                self._look_around(run)
            tasks = [] if is_behind else self.frontier.lease(run, held)  # which is what bounds the backlog
            has_more = is_behind or self.frontier.is_setting_aside or (not (tasks or held) and self._move_on(run))
            return Lease(tasks, [self._take_turn(run, turn) for turn in turns], has_more)

        lease = self._update(swap) or Lease()
        self._backlog.drop()
        shared = self.run.coordination
        if not self.is_over and shared.leader == self.name and self._steps is None:
            self._steps = phases.WORK[shared.phase](self.store, self.loaded, self.plan, self.run, self.frontier)
        return lease

    def leave(
        self, results: Sequence[TaskResult] = (), failure: str | None = None, code: Code = Code.RUN_FAILED
    ) -> None:
        """Hands back what is unfinished. A failure ends the run for all, and like a stop leaves it resumable."""

        def go(run: Run) -> None:
            shared = run.coordination
            self.frontier.release(run, self.name)
            del shared.workers[self.name]
            shared.has_crashed |= bool(self._backlog.tasks)
            self._release_dead_workers(run, self.store.now())
            if run.outcome == Outcome.RUNNING and failure:
                run.fail(code, failure)
            elif run.outcome == Outcome.RUNNING and not shared.workers:
                run.outcome = Outcome.INTERRUPTED
            note_tasks(self.store, run)

        self._backlog.extend(results)
        stop = time.monotonic() + _LEAVING_SECONDS  # the pages that are left over are read again
        while self._backlog.tasks and self.run.end_time is None and time.monotonic() < stop:
            self._update(partial(self._commit, results=self._backlog.peek()))
            self._backlog.drop()
        if self.run.end_time is None:
            self._update(go)

    def drop_results(self) -> None:
        """After an error in writing them. Their pages are read again."""
        self._backlog = Backlog()

    def _is_idle(self, held: Mapping[str, int]) -> bool:
        """Whether to leave the site's lock alone: the worker is waiting for its requests, and wants no more."""
        now = time.monotonic()
        if not held or self.frontier.can_lease(held) or now - self._last_write > _IDLE_WRITE_SECONDS:
            return False
        if now - max(self._last_write, self._looked_around) > HEARTBEAT_SECONDS:
            self._looked_around = now
            self.run = self._load_run()
            if self.has_other_workers:
                self.frontier.look_again(self.run)
        return True

    def _load_run(self) -> Run:
        if run := load_run(self.store, self.run.site, self.run.id):
            return run
        raise StoreError(f"the run's record has gone from the store at {self.store.address}")

    def _update(self, work: Callable[[Run], T]) -> T | None:
        """Changes the run's record, unless it has ended, which is also this worker's heartbeat."""

        def update() -> tuple[Run, T | None]:
            run = self._load_run()
            if run.end_time is not None:
                return run, None
            run.update_time = run.coordination.workers[self.name] = self.store.now()
            result = work(run)
            save_run(self.store, run)
            return run, result

        self.run, result = self.store.atomically(self.run.site, update)
        self._last_write = time.monotonic()
        return result

    def _commit(self, run: Run, results: Sequence[TaskResult]) -> None:
        if results:
            batch = TaskBatch(self.store, self.plan, run, self.name)
            commit(batch, results, self._keeper)
            self.frontier.expect(batch.hosts)
            self.frontier.finished(result.task for result in results if not result.is_part)

    def _look_around(self, run: Run) -> None:
        self._release_dead_workers(run, self.store.now())
        self.frontier.look_again(run)
        self._looked_around = time.monotonic()

    def _release_dead_workers(self, run: Run, now: int) -> None:
        shared = run.coordination
        for worker, heard in list(shared.workers.items()):
            if worker != self.name and not joining.is_alive(worker, heard, now):
                self.frontier.release(run, worker)
                shared.has_crashed = True
                del shared.workers[worker]
        shared.leader = shared.leader if shared.leader in shared.workers else ""

    def _take_turn(self, run: Run, request: TurnRequest) -> float:
        now = self.store.now()
        shared = run.coordination
        shared.turns = {host: free for host, free in shared.turns.items() if free > now}
        turn = max(now + _TURN_NOTICE + int(request.pause * 1000), shared.turns.get(request.host, 0))
        shared.turns[request.host] = turn + int(request.delay * 1000)
        return time.monotonic() + (turn - now) / 1000

    def _move_on(self, run: Run) -> bool:
        """With nothing to do: finds something, or begins the next phase. Says whether there are tasks to lease."""
        shared = run.coordination
        if shared.phase not in phases.WORK:
            # A lease whose answer was lost in an outage, or whose worker was taken for dead, is no one's.
            for (owner,) in self.store.count_tasks(run.queue, ["owner"], run=run.id, status=Status.RUNNING):
                if owner == self.name or owner not in shared.workers:
                    self.frontier.release(run, owner)
            if any(self.store.find_tasks(run.queue, 1, run=run.id, status=status) for status in OPEN):
                self.frontier.look_again(run)
                return len(shared.workers) == 1
            batch = TaskBatch(self.store, self.plan, run)
            if searches.go_on(batch) or decide_rows(batch):
                self.frontier.expect(batch.hosts)
                return True
            if self.frontier.use_spare_room(run):
                return True
            shared.phase = phases.after(shared.phase, self.plan)
        shared.leader = shared.leader or self.name
        return False

    def _do_phase_work(self) -> None:
        """Goes on with the leader's work for a moment. Each step is a short transaction, so none holds others up."""
        stop = time.monotonic() + _PHASE_WORK_SECONDS
        while self._steps is not None and time.monotonic() < stop:
            step = next(self._steps, None)
            self._is_paused = step is pause
            if self._is_paused:
                return
            if step is heartbeat and time.monotonic() - self._last_write < HEARTBEAT_SECONDS:
                continue
            still_leads = self._update(partial(self._take_step, step=step))
            if step is None or not still_leads:
                self._steps = None

    def _take_step(self, run: Run, step: phases.Step | None) -> bool:
        shared = run.coordination
        if shared.leader != self.name or run.outcome != Outcome.RUNNING:
            return False
        if step is not None:
            step(run)
        elif shared.phase == Phase.FINISHING:
            run.outcome = run.verdict
            run.end_time = self.store.now()
            shared.workers = {}
            shared.turns = {}
        else:
            shared.phase = phases.after(shared.phase, self.plan)
            shared.leader = ""
        return True

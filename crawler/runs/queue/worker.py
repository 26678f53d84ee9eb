"""One process's part in a run. Every method blocks, so the scheduler calls them off the event loop.

All that a worker writes, it writes while it has the site to itself (`Store.atomically`), so the policy can read,
decide and write as if it were alone.
"""

import secrets
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import TypeVar

from crawler.config.load import LoadedSite
from crawler.errors import InputError, StoreError
from crawler.runs.plan import Plan
from crawler.runs.queue import joining, phases
from crawler.runs.queue.commit import Commit
from crawler.runs.queue.frontier import OPEN, Frontier
from crawler.runs.queue.results import TaskResult
from crawler.runs.records import Outcome, Run, load_run, save_run
from crawler.runs.status import note_tasks
from crawler.store import Store, presence
from crawler.tasks import Status, Task

T = TypeVar("T")
HEARTBEAT_SECONDS = 0.5
_CHORE_SECONDS = 0.25
_SHORT_STOP = 60_000
_TURN_NOTICE = 50
"""Milliseconds that a worker is given to learn of its turn."""


class Phase(StrEnum):
    """One worker, the leader, does the chores that a stage begins with. All of them crawl."""

    SEEDING = "seeding"
    CRAWLING = "crawling"
    SWEEPING = "sweeping"
    CRAWLING_SWEPT = "crawling what was swept"
    FINISHING = "finishing"


@dataclass(frozen=True)
class TurnRequest:
    """Asks for the next moment at which any worker may send to a host."""

    host: str
    delay: float
    pause: float = 0
    """Seconds for which the host has asked to be left alone."""


@dataclass
class Exchange:
    tasks: list[Task] = field(default_factory=list)
    turns: list[float] = field(default_factory=list)
    """For each request, its moment by `time.monotonic`."""
    has_more: bool = False
    """Whether another exchange at once would lease tasks, though this one did not."""


class Worker:
    def __init__(self, store: Store, loaded: LoadedSite) -> None:
        self.store, self.loaded, self.plan = store, loaded, Plan(loaded.site)
        self.name = f"{presence.own_name()}/{secrets.token_hex(2)}"
        self.frontier = Frontier(store, self.plan, self.name)
        self.run: Run
        """As it was at the last exchange."""
        self.is_resumed = False
        self.sends_alert = False
        """Whether this worker gave the run its outcome, and so is the one to send its alert."""
        self._chore: Iterator[phases.Step] | None = None
        self._looked_around = float("-inf")

    @property
    def is_over(self) -> bool:
        return self.run.outcome != Outcome.RUNNING

    @property
    def has_other_workers(self) -> bool:
        return len(self.run.coordination.workers) > 1

    @property
    def has_phase_work(self) -> bool:
        return self._chore is not None

    def join(self, fresh: bool | None = None, run_id: str | None = None) -> None:
        """Joins the run of this command or, for a worker that another started, the one named."""

        def enter() -> Run:
            site, now = self.plan.site.name, self.store.now()
            run = load_run(self.store, site, run_id) if run_id else joining.find_run(self.store, self.plan, fresh)
            if run is None:
                raise InputError(f"{site} has no run {run_id}")
            if run_id and run.outcome != Outcome.RUNNING:
                return run
            self.is_resumed = bool(run.coordination.workers) or run.outcome != Outcome.RUNNING
            self._release_dead_workers(run, now)
            if not run.coordination.workers and run.coordination.phase != Phase.FINISHING:
                # Seeding again adds nothing twice, and takes in a URL list that has grown.
                run.coordination.phase, run.coordination.leader, run.problems = Phase.SEEDING, self.name, []
                run.resume_time = now if now - run.update_time > _SHORT_STOP else run.resume_time
            run.outcome, run.update_time, run.coordination.workers[self.name] = Outcome.RUNNING, now, now
            save_run(self.store, run)
            return run

        self.run = self.store.atomically(self.plan.site.name, enter)

    def commit_and_lease(
        self, visits: Sequence[TaskResult], held: Mapping[str, int], turns: Sequence[TurnRequest] = ()
    ) -> Exchange:
        """Commits visits and leases more tasks. `held` counts, by host, the tasks whose visits are still to come."""
        self._do_chore()
        attempts = 0

        def swap(run: Run) -> Exchange:
            nonlocal attempts
            attempts += 1
            run.coordination.has_crashed |= attempts > 1
            self._commit(run, visits)
            if run.outcome != Outcome.RUNNING:
                return Exchange()
            if len(run.coordination.workers) > 1 or attempts > 1:
                self.frontier.forget_spending()
            if time.monotonic() - self._looked_around > HEARTBEAT_SECONDS and (
                len(run.coordination.workers) > 1 or not held
            ):
                self._look_around(run)
            tasks = self.frontier.lease(run, held)
            has_more = not tasks and not held and self._move_on(run)
            return Exchange(tasks, [self._take_turn(run, turn) for turn in turns], has_more)

        done = self._update(swap) or Exchange()
        if not self.is_over and self.run.coordination.leader == self.name and self._chore is None:
            self._chore = _CHORES[self.run.coordination.phase](
                self.store, self.loaded, self.plan, self.run, self.frontier
            )
        return done

    def leave(self, visits: Sequence[TaskResult] = (), failure: str | None = None) -> None:
        """Hands back what is unfinished. A failure ends the run for all, and like a stop leaves it resumable."""

        def go(run: Run) -> None:
            self._commit(run, visits)
            self.frontier.release(run, self.name)
            del run.coordination.workers[self.name]
            run.coordination.leader = "" if run.coordination.leader == self.name else run.coordination.leader
            self._release_dead_workers(run, self.store.now())
            if run.outcome == Outcome.RUNNING and (failure or not run.coordination.workers):
                run.outcome = Outcome.FAILED if failure else Outcome.INTERRUPTED
                run.problems = [failure] if failure else run.problems
                self.sends_alert = bool(failure)
            note_tasks(self.store, run)

        if self.run.end_time is None:
            self._update(go)

    def _update(self, work: Callable[[Run], T]) -> T | None:
        """Changes the run's record, unless it has ended, which is also this worker's heartbeat."""

        def update() -> tuple[Run, T | None]:
            run = load_run(self.store, self.run.site, self.run.id)
            if run is None:
                raise StoreError(f"the run's record has gone from the store at {self.store.address}")
            if run.end_time is not None:
                return run, None
            run.update_time = run.coordination.workers[self.name] = self.store.now()
            result = work(run)
            save_run(self.store, run)
            return run, result

        self.run, result = self.store.atomically(self.run.site, update)
        return result

    def _commit(self, run: Run, visits: Sequence[TaskResult]) -> None:
        if visits:
            commit = Commit(self.store, self.plan, run)
            commit.add_visits(visits)
            self.frontier.expect(commit.hosts)
            self.frontier.finished(visit.task for visit in visits)

    def _look_around(self, run: Run) -> None:
        self._release_dead_workers(run, self.store.now())
        self.frontier.look_again(run)
        self._looked_around = time.monotonic()

    def _release_dead_workers(self, run: Run, now: int) -> None:
        for worker, heard in list(run.coordination.workers.items()):
            if worker != self.name and not joining.is_alive(worker, heard, now):
                self.frontier.release(run, worker)
                run.coordination.has_crashed = True
                del run.coordination.workers[worker]
        run.coordination.leader = run.coordination.leader if run.coordination.leader in run.coordination.workers else ""

    def _take_turn(self, run: Run, request: TurnRequest) -> float:
        now = self.store.now()
        run.coordination.turns = {host: free for host, free in run.coordination.turns.items() if free > now}
        turn = max(now + _TURN_NOTICE + int(request.pause * 1000), run.coordination.turns.get(request.host, 0))
        run.coordination.turns[request.host] = turn + int(request.delay * 1000)
        return time.monotonic() + (turn - now) / 1000

    def _move_on(self, run: Run) -> bool:
        """With nothing to do: finds something, or begins the next stage. Says whether there are tasks to lease."""
        if run.coordination.phase not in _CHORES:
            # A lease whose answer was lost in an outage, or that outlived its worker's burial, is no one's.
            owners = self.store.count_tasks(run.queue, ["owner"], run=run.id, status=Status.RUNNING)
            for (owner,) in owners:
                if owner == self.name or owner not in run.coordination.workers:
                    self.frontier.release(run, owner)
            if any(self.store.find_tasks(run.queue, 1, run=run.id, status=status) for status in OPEN):
                self.frontier.look_again(run)
                return len(run.coordination.workers) == 1
            if self.frontier.unpark(run):
                return True
            sweeps = run.coordination.phase == Phase.CRAWLING and self.plan.site.incremental
            run.coordination.phase = Phase.SWEEPING if sweeps else Phase.FINISHING
        run.coordination.leader = run.coordination.leader or self.name
        return False

    def _do_chore(self) -> None:
        """Goes on with the leader's chore for a moment. Each step is a short transaction, so none holds others up."""
        stop = time.monotonic() + _CHORE_SECONDS
        while self._chore is not None and time.monotonic() < stop:
            step = next(self._chore, None)
            still_leads = self._update(lambda run, step=step: self._take_step(run, step))  # type: ignore[misc]
            if step is None or not still_leads:
                self._chore = None
                self.sends_alert = bool(still_leads) and self.is_over

    def _take_step(self, run: Run, step: phases.Step | None) -> bool:
        if run.coordination.leader != self.name or run.outcome != Outcome.RUNNING:
            return False
        if step is not None:
            step(run)
        elif run.coordination.phase == Phase.FINISHING:
            run.outcome, run.end_time, run.coordination.workers, run.coordination.turns = (
                run.verdict,
                self.store.now(),
                {},
                {},
            )
        else:
            run.coordination.phase, run.coordination.leader = (
                Phase.CRAWLING if run.coordination.phase == Phase.SEEDING else Phase.CRAWLING_SWEPT,
                "",
            )
        return True


_CHORES: dict[str, phases.Chore] = {
    Phase.SEEDING: phases.seed,
    Phase.SWEEPING: phases.sweep,
    Phase.FINISHING: phases.finish,
}

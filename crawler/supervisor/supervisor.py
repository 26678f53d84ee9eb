"""Runs crawls in other processes, and sees that no site can stop another. It imports none of the user's code.

Site files mostly wait, so many share a process, and a further one is started only while those that there are keep
their cores busy. A site with the user's code, a browser or workers has a process to itself. So has each site of a
shared process that dies.
"""

import itertools
import os
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from multiprocessing.connection import wait
from pathlib import Path
from shutil import rmtree
from tempfile import mkdtemp
from threading import RLock
from time import monotonic
from typing import Any, Self

from scrapy.settings import Settings

from crawler.config.limits import STALL
from crawler.runs.records import EXIT_CODES, Outcome
from crawler.supervisor.ending import excuse_run, fail_run, stall_reason
from crawler.supervisor.processes import STOP_SIGNALS, Child, Start, describe_end
from crawler.supervisor.protocol import Command, Load, Order, Report
from crawler.supervisor.user_code import names_user_code, without_user_code

_FAILED = EXIT_CODES[Outcome.FAILED]
_INTERRUPTED = EXIT_CODES[Outcome.INTERRUPTED]
_STOPPED = (_INTERRUPTED, *(-number for number in STOP_SIGNALS))
_SILENCE_MARGIN = 10
"""Seconds beyond its stall limit for which a process may be silent. Its own watchdog comes first."""
_SECONDS_TO_TAKE_AN_ORDER = 5
_LEAST_FREE_BYTES = 256 * 1024**2


@dataclass(eq=False)
class Job:
    """One crawl of one site."""

    order: Order
    is_alone: bool
    name: str = ""
    """The site's stored name, once it has joined a run."""
    run_id: str = ""
    progress: str = ""
    is_stopping: bool = False
    exit_code: int | None = None
    """As that of `crawl`. None until it has ended."""
    error: str = ""
    """Why the crawl could not begin, or how its process ended."""


@dataclass(eq=False)
class _Process:
    child: Child
    is_shared: bool
    jobs: dict[int, Job] = field(default_factory=dict)
    load: Load = Load.STARTING
    last_order: float = 0
    stall: float = STALL
    """The least `limits.stall` of its sites."""
    silence: float = 0
    is_hung: bool = False

    @property
    def is_taking_an_order(self) -> bool:
        return self.load == Load.STARTING and monotonic() - self.last_order < _SECONDS_TO_TAKE_AN_ORDER


class Supervisor:
    """Any thread may use it, and one must keep calling `wait`. Its sites share each host's delay."""

    def __init__(
        self,
        settings: Settings,
        start: Start = Start.FRESH,
        on_output: Callable[[str, str], None] | None = None,
        folder: Path | None = None,
    ) -> None:
        """`on_output` gets a site and a line of its log. `folder` is the working folder of fresh processes."""
        self.pace_folder = mkdtemp(prefix="sitewright_pace_")
        self._settings = settings.copy()
        self._settings.set("CRAWLER_PACE_FOLDER", self.pace_folder, priority="cmdline")
        self._start = start
        self._on_output = on_output
        self._folder = folder
        self._may_share = not names_user_code(settings)
        self._processes: list[_Process] = []
        self._to_start_alone = deque[Job]()
        self._ended: list[Job] = []
        self._numbers = itertools.count(1)
        self._last_look = monotonic()
        self._lock = RLock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        for job in self.jobs:
            if not job.is_stopping:
                self.stop(job)
        while self.jobs:
            self.wait()
        self.retire_idle()
        while self._processes:
            self.wait(0.01)
        self.close()

    def close(self) -> None:
        """Leaves the crawls that are under way to finish by themselves."""
        with self._lock:
            for process in self._processes:
                process.child.connection.close()
            if not self.jobs:
                rmtree(self.pace_folder, ignore_errors=True)

    @property
    def jobs(self) -> list[Job]:
        """Those that have not ended."""
        with self._lock:
            return [*(job for process in self._processes for job in process.jobs.values()), *self._to_start_alone]

    @property
    def has_room(self) -> bool:
        """Whether to start another site now. Sites that take turns on a core need more CPU than one after the other."""
        with self._lock:
            # In a moment it will be ready, or else it will have shown that another process is worth its memory.
            shared = self._shared()
            is_undecided = bool(shared) and all(process.is_taking_an_order for process in shared)
            return not self._to_start_alone and not is_undecided and self._has_a_free_core()

    def start(self, order: Order, *, alone: bool = False) -> Job:
        """Starts it at once. A spider of the user's must be `alone`; a site file is moved if it needs to be."""
        job = Job(order, is_alone=alone or not self._may_share)
        with self._lock:
            self._place(job)
        return job

    def leave_out(self, parts: Sequence[str]) -> None:
        """The user's code that processes are not to import from now on, as it hangs or crashes."""
        with self._lock:
            self._settings = without_user_code(self._settings, parts)

    def stop(self, job: Job) -> None:
        """Its run can be resumed. Asked again, it does not wait for a crawl that has a process to itself."""
        with self._lock:
            was_stopping = job.is_stopping
            job.is_stopping = True
            for process in self._processes:
                for number in [number for number, each in process.jobs.items() if each is job]:
                    if was_stopping and not process.is_shared:
                        process.child.kill()
                    _send(process, Command.STOP, number)

    def kill(self) -> None:
        """Ends every crawl now. What they have not yet written is read again when they are resumed."""
        with self._lock:
            for job in self.jobs:
                job.is_stopping = True
            for process in self._processes:
                process.child.kill()

    def wait(self, seconds: float = 0.25) -> list[Job]:
        """Waits at most that long for news, and gives the jobs that have ended."""
        with self._lock:
            pipes = [each.child.connection for each in self._processes if not each.child.connection.closed]
            is_ending = len(pipes) < len(self._processes)
        if not self._ended:
            wait(pipes, min(seconds, 0.02) if is_ending else seconds)
        with self._lock:
            self._count_silence()
            for process in list(self._processes):
                self._hear(process)
            while self._to_start_alone and (self._has_a_free_core() or self._to_start_alone[0].is_stopping):
                self._place(self._to_start_alone.popleft())
            ended = self._ended
            self._ended = []
        return ended

    def retire_idle(self) -> None:
        """Ends the shared processes that have no site, which gives their memory back. Call it where `wait` is."""
        with self._lock:
            for process in self._processes:
                if not process.jobs:
                    process.child.connection.close()

    def _shared(self) -> list[_Process]:
        return [each for each in self._processes if each.is_shared and not each.child.connection.closed]

    def _has_a_free_core(self) -> bool:
        working = sum(bool(each.jobs) and each.load != Load.READY for each in self._processes)
        is_crowded = len(self._processes) > _cores() and _free_memory() < _LEAST_FREE_BYTES
        return working < _cores() and not is_crowded

    def _place(self, job: Job) -> None:
        if job.is_stopping:
            self._end(job, _INTERRUPTED)
            return
        try:
            process = self._new_process(job) if job.is_alone else self._shared_process(job)
        except OSError as error:
            self._end(job, _FAILED, f"its process could not be started: {error}")
            return
        number = next(self._numbers)
        process.jobs[number] = job
        process.load = Load.STARTING
        process.last_order = monotonic()
        process.silence = 0
        _send(process, Command.CRAWL, number, job.order)

    def _shared_process(self, job: Job) -> _Process:
        shared = self._shared()
        if ready := next((each for each in shared if each.load == Load.READY), None):
            return ready
        if len(shared) < _cores():
            return self._new_process(job)
        return min(shared, key=lambda process: len(process.jobs))

    def _new_process(self, job: Job) -> _Process:
        settings = self._settings if job.is_alone else without_user_code(self._settings)
        child = Child(self._start, _serve, settings, not job.is_alone, folder=self._folder, log=job.order.log)
        self._processes.append(_Process(child, is_shared=not job.is_alone))
        return self._processes[-1]

    def _count_silence(self) -> None:
        """A hook that hangs in native code keeps even the process's watchdog from running."""
        now = monotonic()
        elapsed = min(now - self._last_look, 1)  # more is time for which all were suspended
        self._last_look = now
        for process in self._processes:
            process.silence += elapsed
            if process.silence > _SILENCE_MARGIN + (process.stall if process.jobs else 0):
                process.is_hung = True
                process.child.kill()

    def _hear(self, process: _Process) -> None:
        has_exited = process.child.exit_code is not None
        connection = process.child.connection
        try:
            while not connection.closed and connection.poll():
                process.silence = 0
                self._note(process, *connection.recv())
        except (EOFError, OSError):
            connection.close()
        if has_exited:
            self._bury(process)

    def _note(self, process: _Process, report: Report, number: int, value: Any) -> None:
        if report == Report.ALIVE:
            process.stall = value
        elif report == Report.LOAD:
            process.load = value
        elif (job := process.jobs.get(number)) is None:
            return
        elif report == Report.OUTPUT:
            self._log(job.order, value)
        elif report == Report.PROGRESS:
            job.progress = value
        elif report == Report.JOINED:
            job.name, job.run_id = value
        elif report == Report.NEEDS_OWN_PROCESS:
            self._move(process.jobs.pop(number))
        elif report == Report.ENDED:
            self._end(process.jobs.pop(number), *value)

    def _bury(self, process: _Process) -> None:
        self._processes.remove(process)
        code = process.child.join()
        for job in process.jobs.values():
            if job.run_id and (process.is_shared or job.is_stopping):
                excuse_run(self._settings, job.name, job.run_id)
            if job.is_stopping or code in _STOPPED:
                self._end(job, _INTERRUPTED)
            elif process.is_shared:
                self._log(job.order, f"{describe_end(code)}; it goes on in one of its own")
                self._move(job)
            elif process.is_hung:
                fail_run(self._settings, job.name, job.run_id, stall_reason(process.stall))
                self._end(job, _FAILED, "" if job.run_id else stall_reason(process.stall))
            else:
                self._end(job, _FAILED, describe_end(code))

    def _log(self, order: Order, line: str) -> None:
        if order.log:
            with suppress(OSError), order.log.open("a", encoding="utf-8") as log:
                print(line, file=log)
        elif self._on_output:
            self._on_output(order.reference, line)

    def _move(self, job: Job) -> None:
        if job.run_id:
            job.order = replace(job.order, arguments={**job.order.arguments, "fresh": "false"})
        job.is_alone = True
        self._to_start_alone.append(job)

    def _end(self, job: Job, exit_code: int, error: str = "") -> None:
        job.exit_code = exit_code
        job.error = error
        self._ended.append(job)


def run_site(
    settings: Settings,
    reference: str,
    arguments: Mapping[str, str] | None = None,
    *,
    folder: Path | None = None,
    on_output: Callable[[str, str], None] | None = None,
) -> Job:
    """Crawls one site in a fresh process, and waits for its end. Any thread may call it, any number of times."""
    with Supervisor(settings, Start.FRESH, on_output, folder) as supervisor:
        job = supervisor.start(Order(reference, dict(arguments or {})), alone=True)
        while job.exit_code is None:
            supervisor.wait()
    return job


def _serve(*args: Any) -> None:
    from crawler.supervisor.child import main  # the whole crawler, which the supervisor itself does not need

    main(*args)


def _send(process: _Process, command: Command, number: int, value: object = None) -> None:
    with suppress(OSError):  # it has died, as `wait` will find
        process.child.connection.send((command, number, value))


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _free_memory() -> int:
    import psutil

    return int(psutil.virtual_memory().available)

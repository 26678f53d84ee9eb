"""Runs sites in processes that take one at a time, so that a site's crash or memory touches no other."""

import multiprocessing
import os
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from tempfile import TemporaryDirectory
from typing import Self

from scrapy.settings import Settings

from crawler.runs.records import EXIT_CODES, Outcome
from crawler.supervisor.child import Order, Report, crawl_and_report
from crawler.supervisor.warm_up import warm_up


@dataclass
class Job:
    site: str
    """Its name or path, as `crawl` takes it."""
    process: BaseProcess
    reports: Connection
    progress: str = ""
    exit_code: int | None = None
    """As that of `crawl`. None while it runs."""
    error: str = ""
    """Why the crawl could not begin, or how it crashed."""
    is_stopping: bool = False
    needs_a_core: bool = True
    """Until it has settled into its crawl."""


class Launcher:
    """Sites that one launcher runs share each host's delay.

    With `fork`, the code is imported once. The caller must then have no store open and no thread at work whenever
    it calls `start`: neither survives a fork.
    """

    def __init__(self, settings: Settings, on_output: Callable[[str, str], None], *, fork: bool = False) -> None:
        """`on_output` gets a site and a line of its log."""
        self.running: list[Job] = []
        self._idle: list[tuple[BaseProcess, Connection]] = []
        """Processes that wait for another site. A new one costs as much CPU as a hundred pages."""
        self._on_output = on_output
        self._forks = fork and sys.platform == "linux"  # macOS has fork, but its system libraries do not bear it
        self._pace_folder = TemporaryDirectory(prefix="sitewright_pace_")
        self._settings = settings.copy()
        self._settings.set("CRAWLER_PACE_FOLDER", self._pace_folder.name, priority="cmdline")
        if self._forks:
            warm_up(self._settings)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()
        while self.running:
            self.wait()
        for _, reports in self._idle:
            reports.close()
        for process, _ in self._idle:
            process.join()
        self._pace_folder.cleanup()

    @property
    def has_a_free_core(self) -> bool:
        """Small crawls that take turns on a core need half as much CPU again as they do one after the other."""
        return sum(job.needs_a_core for job in self.running) < (os.cpu_count() or 1)

    def start(self, site: str, arguments: Mapping[str, str] | None = None, *, is_own_spider: bool = False) -> Job:
        """A spider of the user's gets a new process, as its settings may concern the reactor."""
        order = site, dict(arguments or {})
        process, reports = (not is_own_spider and self._hand_to_idle(order)) or self._new_process(order)
        self.running.append(Job(site, process, reports))
        return self.running[-1]

    def _hand_to_idle(self, order: Order) -> tuple[BaseProcess, Connection] | None:
        while self._idle:
            process, reports = self._idle.pop()
            with suppress(OSError):  # it has been killed
                reports.send(order)
                return process, reports
        return None

    def _new_process(self, order: Order) -> tuple[BaseProcess, Connection]:
        reports, sender = multiprocessing.Pipe()
        others = [*(job.reports for job in self.running), *(pipe for _, pipe in self._idle)]
        inherited = [reports, *others] if self._forks else []
        make = multiprocessing.get_context("fork" if self._forks else "spawn").Process  # type: ignore[attr-defined]
        process = make(target=crawl_and_report, args=(self._settings, order, sender, inherited))
        process.start()
        sender.close()
        return process, reports

    def wait(self, seconds: float = 0.25) -> list[Job]:
        """Waits at most that long for news of the running jobs, and gives those that have ended."""
        pipes = [job.reports for job in self.running if not job.reports.closed]
        ready = wait([*pipes, *(job.process.sentinel for job in self.running)], seconds)
        for job in self.running:
            has_exited = job.process.sentinel in ready or not job.process.is_alive()
            reported_code = self._read_reports(job) if has_exited or job.reports in ready else None
            if has_exited or reported_code is not None:
                self._end(job, reported_code)
        ended = [job for job in self.running if job.exit_code is not None]
        self.running = [job for job in self.running if job.exit_code is None]
        return ended

    def stop(self, job: Job | None = None) -> None:
        """Asks one job, or all, to stop. Their runs can be resumed."""
        for each in [job] if job else self.running:
            each.is_stopping = True
            if each.exit_code is None:
                each.process.terminate()

    def _read_reports(self, job: Job) -> int | None:
        """Gives the exit code of a job whose process waits for another."""
        try:
            while not job.reports.closed and job.reports.poll():
                kind, text = job.reports.recv()
                if kind == Report.PROGRESS:
                    job.progress = text
                elif kind == Report.SETTLED:
                    job.needs_a_core = False
                elif kind == Report.DONE:
                    return int(text)
                elif kind == Report.ERROR:
                    job.error = text
                elif kind == Report.OUTPUT:
                    self._on_output(job.site, text)
        except (EOFError, OSError):
            job.reports.close()
        return None

    def _end(self, job: Job, reported_code: int | None) -> None:
        if reported_code is not None:
            job.exit_code = reported_code
            self._idle.append((job.process, job.reports))
            return
        job.process.join()
        job.exit_code = code = job.process.exitcode or 0
        if code < 0 and job.is_stopping:
            job.exit_code = EXIT_CODES[Outcome.INTERRUPTED]
        elif code < 0:
            job.exit_code, job.error = EXIT_CODES[Outcome.FAILED], f"its process was killed by signal {-code}"
        job.reports.close()
        job.process.close()

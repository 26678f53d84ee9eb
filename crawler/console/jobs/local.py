"""Jobs on this machine. Their processes have sessions of their own and log to files, so they outlive the console."""

import os
import threading
from collections.abc import Mapping
from contextlib import suppress
from time import monotonic

from filelock import FileLock, Timeout
from scrapy.settings import Settings

from crawler.console.jobs.records import LOG_BYTES, Job, JobFolder, now
from crawler.runs.known_sites import KnownSite
from crawler.supervisor import supervisor
from crawler.supervisor.protocol import Order, lock_of

_TIME_TO_LOCK = 15_000
_IDLE_SECONDS = 2


class LocalJobs:
    def __init__(self, settings: Settings, folder: JobFolder) -> None:
        self._settings = settings
        settings = settings.copy()
        settings.setdict({"LOG_FILE": None, "LOG_ENABLED": True}, priority="cmdline")
        self.supervisor = supervisor.Supervisor(settings)
        self._folder = folder
        self._own: dict[str, supervisor.Job] = {}
        """Those that this console started, by id."""
        self._last_start = 0.0
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._supervise, daemon=True)
        self._thread.start()

    def start(self, job: Job, site: KnownSite, arguments: Mapping[str, str]) -> None:
        log = self._folder.file(job, "log")
        log.touch()
        self._last_start = monotonic()
        order = Order(site.reference, arguments, waits_for_digest=job.is_scheduled, log=log)
        self.supervisor.leave_out(self._settings.getlist("CRAWLER_NOT_IMPORTED"))
        self._own[job.id] = self.supervisor.start(order, alone=site.is_spider)

    def is_alive(self, job: Job) -> bool:
        if own := self._own.get(job.id):
            return own.exit_code is None
        lock = lock_of(self._folder.file(job, "log"))
        is_starting = now() + job.clock_offset < job.start_time + _TIME_TO_LOCK and not self.log(job)
        try:
            with FileLock(lock, blocking=False):
                return is_starting
        except Timeout:
            return True

    def stop(self, job: Job) -> bool:
        """False for a job of an earlier console, to which there is no pipe."""
        if own := self._own.get(job.id):
            self.supervisor.stop(own)
        return own is not None

    def forget(self, job: Job) -> None:
        """Once it has ended. A process that died could not say so in its log."""
        own = self._own.pop(job.id, None)
        if own and own.error and own.error.encode() not in self.log(job):
            with self._folder.file(job, "log").open("a", encoding="utf-8") as log:
                print(own.error, file=log)

    def log(self, job: Job) -> bytes:
        with suppress(FileNotFoundError), self._folder.file(job, "log").open("rb") as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - LOG_BYTES))
            return file.read(LOG_BYTES)
        return b""

    def close(self) -> None:
        self._closing.set()
        self._thread.join()
        self.supervisor.close()

    def _supervise(self) -> None:
        while not self._closing.is_set():
            self.supervisor.wait()
            if monotonic() - self._last_start > _IDLE_SECONDS:
                self.supervisor.retire_idle()

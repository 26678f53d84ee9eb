"""Jobs on this machine. Each has a session of its own and logs to a file, so it outlives the console."""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress

from filelock import FileLock, Timeout
from scrapy.settings import SETTINGS_PRIORITIES, Settings

from crawler.console.jobs.records import LOG_BYTES, Job, JobFolder, now

_TIME_TO_LOCK = 5000


class LocalJobs:
    def __init__(self, settings: Settings, folder: JobFolder) -> None:
        self._folder = folder
        self._children: dict[str, subprocess.Popen[bytes]] = {}
        self.pace_folder = tempfile.mkdtemp(prefix="sitewright_pace_")
        self._given = {
            name: value if isinstance(value, str) else json.dumps(value, default=dict)
            for name, value in settings.items()
            if settings.getpriority(name) == SETTINGS_PRIORITIES["cmdline"] and name not in ("LOG_FILE", "LOG_ENABLED")
        }

    def start(self, job: Job, reference: str) -> None:
        given = self._given | {"CRAWLER_PACE_FOLDER": self.pace_folder, "CRAWLER_DIGEST": str(job.is_scheduled)}
        command = [sys.executable, "-m", "crawler.console.jobs.main", str(self._folder.file(job, "lock"))]
        command += ["crawl", reference, *(part for name in given for part in ("-s", f"{name}={given[name]}"))]
        with self._folder.file(job, "log").open("ab") as log:
            child = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env=os.environ | {"PYTHONIOENCODING": "utf-8"},
                start_new_session=True,
                creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
            )
        self._children[job.id], job.pid = child, child.pid

    def is_alive(self, job: Job) -> bool:
        if child := self._children.get(job.id):
            if child.poll() is not None:
                self._children.pop(job.id, None)
            return child.returncode is None
        return self._holds_lock(job) or (job.pid > 0 and now() + job.clock_offset < job.start_time + _TIME_TO_LOCK)

    def stop(self, job: Job) -> None:
        if child := self._children.get(job.id):
            child.terminate()
        elif job.pid and self._holds_lock(job):
            with suppress(ProcessLookupError):
                os.kill(job.pid, signal.SIGTERM)

    def log(self, job: Job) -> bytes:
        with suppress(FileNotFoundError), self._folder.file(job, "log").open("rb") as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - LOG_BYTES))
            return file.read(LOG_BYTES)
        return b""

    def close(self) -> None:
        if all(child.poll() is not None for child in self._children.values()):
            shutil.rmtree(self.pace_folder, ignore_errors=True)

    def _holds_lock(self, job: Job) -> bool:
        try:
            with FileLock(self._folder.file(job, "lock"), blocking=False):
                return False
        except Timeout:
            return True

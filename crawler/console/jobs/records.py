"""What is kept on disk of each job, so that a console that is started again finds it."""

import json
import re
import secrets
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

import msgspec

from crawler.export.job import file_names
from crawler.export.whole_files import WholeFiles
from crawler.items import digest
from crawler.runs.records import Run

KEPT_JOBS = 50
"""Of each site."""
LOG_BYTES = 256 * 1024
"""How much of a log's end is shown."""


def now() -> int:
    return time.time_ns() // 1_000_000


@dataclass
class Job:
    id: str
    site: str
    start_time: int
    """By the store's clock, as a run's times are."""
    clock_offset: int = 0
    """What the store's clock is ahead of this machine's."""
    end_time: int | None = None
    is_scheduled: bool = False
    is_stopping: bool = False
    outcome: str = ""
    """Once it has ended: that of its run, or else `failed` or `interrupted`."""
    run: str = ""
    """The id of that run."""
    target: str = ""
    """The Scrapyd target that has it, by its name in scrapy.cfg."""
    spider: str = ""
    """As Scrapyd calls it."""

    @classmethod
    def new(cls, site: str, store_time: int, is_scheduled: bool) -> "Job":
        job_id = f"{store_time:013}-{secrets.token_hex(3)}"
        return cls(job_id, site, store_time, store_time - now(), is_scheduled=is_scheduled)

    def worked_on(self, run: Run) -> bool:
        return not self.began_after(run) and (self.end_time is None or run.start_time <= self.end_time)

    def began_after(self, run: Run | None) -> bool:
        """After the last that was heard of it."""
        return run is None or self.start_time > max(run.update_time, run.end_time or 0)


class JobFolder:
    def __init__(self, path: Path) -> None:
        self._path = path

    def file(self, job: Job, ending: str) -> Path:
        return self._folder(job.site) / f"{job.id}.{ending}"

    def save(self, job: Job) -> None:
        with WholeFiles() as files, files.open(self.file(job, "json")) as file:
            file.write(json.dumps(asdict(job)).encode())

    def of_site(self, site: str, most: int | None = None) -> list[Job]:
        """Newest first."""
        return list(_read(sorted(self._folder(site).glob("*.json"), reverse=True)[:most]))

    def find(self, job_id: str) -> Job | None:
        paths = self._path.glob(f"*/{job_id}.json") if re.fullmatch(r"[\w-]+", job_id) else ()
        return next(_read(list(paths)), None)

    def unfinished(self) -> list[Job]:
        newest = (max(folder.glob("*.json"), default=None) for folder in self._path.glob("*/"))
        return [job for job in _read(list(filter(None, newest))) if job.end_time is None]

    def prune(self, site: str) -> None:
        for job in self.of_site(site)[KEPT_JOBS:]:
            self.delete(job)

    def delete(self, job: Job) -> None:
        for ending in ("log", "lock", "json"):
            self.file(job, ending).unlink(missing_ok=True)

    def _folder(self, site: str) -> Path:
        return self._path / f"{file_names([site])[site]}-{digest(site)[:6]}"


def _read(paths: list[Path]) -> Iterator[Job]:
    for path in paths:
        with suppress(OSError, msgspec.DecodeError):  # pruned meanwhile, or not ours
            yield msgspec.json.decode(path.read_bytes(), type=Job)

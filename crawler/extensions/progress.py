"""How a crawl is going."""

import asyncio
import logging
import shutil
import sys
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from time import monotonic

from scrapy.crawler import Crawler

from crawler import signals
from crawler.downloader.bodies import describe_size
from crawler.downloader.files import Download
from crawler.extensions.run import run_of
from crawler.queue.worker import Worker
from crawler.runs.records import Run

LIVE_SECONDS = 0.25
_PLAIN_SECONDS = 10
_CLEAR_LINE = "\r\x1b[K"

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class ShowLine:
    show: Callable[[str], None]
    """It gets an empty line at the end."""
    seconds: float
    """Between two lines."""


class Progress:
    def __init__(self, crawler: Crawler, line: ShowLine) -> None:
        self._crawler = crawler
        self._line = line
        self._showing: asyncio.Task[None] | None = None
        crawler.signals.connect(self._start, signals.run_started)
        crawler.signals.connect(self._stop, signals.run_finished)

    def _start(self, run: Run) -> None:
        worker = run_of(self._crawler).worker
        assert worker
        if worker.is_resumed:
            logger.info("%s the run of %s", "Joining" if worker.has_other_workers else "Resuming", run.site)
        self._showing = asyncio.create_task(self._keep_showing(worker))

    def _stop(self) -> None:
        if self._showing:
            self._showing.cancel()
            self._line.show("")

    async def _keep_showing(self, worker: Worker) -> None:
        began = monotonic()
        visited_before = worker.run.counts.get("visited", 0)
        downloads = getattr(self._crawler.spider, "downloads_in_progress", {})
        while True:
            await asyncio.sleep(self._line.seconds)
            rate = (worker.run.counts.get("visited", 0) - visited_before) / (monotonic() - began)
            self._line.show(progress_line(worker.run, downloads, rate))


def progress_line(run: Run, downloads: Mapping[str, Download], pages_a_second: float) -> str:
    counts = Counter(run.counts)
    pages = f"{counts['visited']:,} of {max(counts['opened'], counts['visited']):,} pages ({pages_a_second:,.1f}/s)"
    line = f"{run.site}: {pages}, {run.items:,} items"
    if file := max(downloads.values(), key=lambda download: download.size, default=None):
        total = f" of {describe_size(file.total)}" if file.total else ""
        line += f", {file.name}: {describe_size(file.size)}{total}" if file.size else ""
    return line


def log_line() -> ShowLine:
    return ShowLine(lambda line: logger.info("%s", line) if line else None, _PLAIN_SECONDS)


def terminal_line() -> ShowLine:
    """One line that rewrites itself, and makes way for the log."""

    def show(line: str) -> None:
        for handler in logging.root.handlers:
            handler.addFilter(_clear_line)
        print(_CLEAR_LINE + line[: shutil.get_terminal_size().columns - 1], end="", file=sys.stderr, flush=True)

    return ShowLine(show, LIVE_SECONDS)


def _clear_line(record: logging.LogRecord) -> bool:
    print(_CLEAR_LINE, end="", file=sys.stderr, flush=True)
    return True

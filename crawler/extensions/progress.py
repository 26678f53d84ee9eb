"""How a crawl is going."""

import asyncio
import logging
import shutil
import sys
from collections import Counter
from collections.abc import Mapping
from time import monotonic

from crawler.downloader.bodies import describe_size
from crawler.downloader.files import Download
from crawler.runs.queue.worker import Worker
from crawler.runs.records import Run

_LIVE_SECONDS = 0.25
_PLAIN_SECONDS = 10
_CLEAR_LINE = "\r\x1b[K"

logger = logging.getLogger(__name__)


def progress_line(run: Run, downloads: Mapping[str, Download], pages_a_second: float) -> str:
    counts = Counter(run.counts)
    pages = f"{counts['visited']:,} of {max(counts['opened'], counts['visited']):,} pages ({pages_a_second:,.1f}/s)"
    line = f"{run.site}: {pages}, {run.items:,} items"
    if file := max(downloads.values(), key=lambda download: download.size, default=None):
        total = f" of {describe_size(file.total)}" if file.total else ""
        line += f", {file.name}: {describe_size(file.size)}{total}" if file.size else ""
    return line


async def show_progress(worker: Worker, downloads: Mapping[str, Download], is_live: bool) -> None:
    """One line that rewrites itself on a terminal, and else a line in the log now and then. Runs until cancelled."""
    began, visited_before = monotonic(), worker.run.counts.get("visited", 0)
    if is_live:
        for handler in logging.root.handlers:
            handler.addFilter(_clear_line)
    try:
        while True:
            await asyncio.sleep(_LIVE_SECONDS if is_live else _PLAIN_SECONDS)
            rate = (worker.run.counts.get("visited", 0) - visited_before) / (monotonic() - began)
            line = progress_line(worker.run, downloads, rate)
            if is_live:
                print(_CLEAR_LINE + line[: shutil.get_terminal_size().columns - 1], end="", file=sys.stderr, flush=True)
            else:
                logger.info("%s", line)
    finally:
        if is_live:
            _clear_line()


def _clear_line(record: logging.LogRecord | None = None) -> bool:
    print(_CLEAR_LINE, end="", file=sys.stderr, flush=True)
    return True

"""Gives each crawl of a process its own log. A context variable says whose a line is."""

import io
import logging
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from multiprocessing.connection import Connection
from typing import Any, TextIO

from filelock import FileLock
from scrapy import Spider
from scrapy.extensions.logcount import LogCount
from scrapy.settings import Settings

from crawler.logs import printable
from crawler.supervisor.protocol import Command, Order, Report, lock_of


class Pipe:
    """A process's end of the pipe to its supervisor, for any thread. It does without a supervisor that was killed."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._lock = threading.RLock()

    def send(self, report: Report, number: int = 0, value: object = None) -> None:
        with self._lock, suppress(OSError):
            self._connection.send((report, number, value))

    def commands(self) -> Iterator[tuple[Command, int, Any]]:
        with suppress(EOFError, OSError):
            while True:
                yield self._connection.recv()


@dataclass
class _Output:
    site: str
    write_line: Callable[[str], object]
    unfinished: str = ""


_output = ContextVar[_Output | None]("output", default=None)


class _Router(io.TextIOBase):
    """As the standard error, it passes on whole lines, so that those of several sites do not mix."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        if (output := _output.get()) is None:
            return self._stream.write(text)
        *lines, output.unfinished = (output.unfinished + text).split("\n")
        for line in lines:
            output.write_line(printable(line))
        return len(text)


class OwnLogCount(LogCount):
    """Scrapy's would count the lines of every crawl in the process."""

    def spider_opened(self, spider: Spider) -> None:
        super().spider_opened(spider)
        own = _output.get()
        assert self.handler
        self.handler.addFilter(lambda record: _output.get() is own)


def capture_output(settings: Settings) -> None:
    """Call it before Scrapy sets up its log."""
    sys.stderr = _Router(sys.stderr)
    counters = {"scrapy.extensions.logcount.LogCount": None, f"{__name__}.OwnLogCount": 0}
    settings["EXTENSIONS_BASE"].update(counters)
    if settings["LOG_FILE"]:  # which all the sites share
        settings.set("LOG_FORMAT", f"%(site)s: {settings['LOG_FORMAT']}", priority="cmdline")
        settings.set("LOG_FILE_APPEND", True, priority="cmdline")
        _add_site_to_records()


@contextmanager
def own_output(order: Order, send: Callable[[str], None]) -> Iterator[Callable[[str], None]]:
    """Has what this context prints go to the order's log, or else to `send`.

    It gives a function for an error that the supervisor is told of anyway, and so only a log file needs.
    """
    with ExitStack() as stack:
        if order.log is None:
            _output.set(_Output(order.reference, send))
            yield lambda error: None
            return
        stack.enter_context(FileLock(lock_of(order.log), thread_local=False))
        file = stack.enter_context(order.log.open("a", buffering=1, encoding="utf-8", errors="replace"))

        def write_line(line: str) -> None:
            if line and not file.closed:
                print(line, file=file)

        _output.set(_Output(order.reference, write_line))
        yield write_line


def _add_site_to_records() -> None:
    make_plain = logging.getLogRecordFactory()

    def make(*args: Any, **options: Any) -> logging.LogRecord:
        record = make_plain(*args, **options)
        output = _output.get()
        record.site = output.site if output else "-"
        return record

    logging.setLogRecordFactory(make)

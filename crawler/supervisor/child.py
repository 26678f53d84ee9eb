"""What runs in the supervisor's processes: one site alone, or many on one event loop."""

import asyncio
import gc
import os
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import Context
from functools import partial
from multiprocessing.connection import Connection
from time import monotonic, process_time, sleep
from typing import Any

from scrapy.settings import Settings

from crawler.config.catalog import NotImportedError
from crawler.errors import InputError, StoreError
from crawler.extensions.progress import ShowLine, log_line
from crawler.logs import printable, quieten
from crawler.runs.records import EXIT_CODES, Outcome, Run
from crawler.supervisor.one_site import crawl_alone
from crawler.supervisor.output import Pipe, capture_output, own_output
from crawler.supervisor.process import CrawlProcess, exit_within
from crawler.supervisor.protocol import Command, End, Load, Order, Report
from crawler.supervisor.site_crawl import SiteCrawl
from crawler.supervisor.watchdog import TICK_SECONDS, Watchdog

_INTERRUPTED = EXIT_CODES[Outcome.INTERRUPTED]
_PROGRESS_SECONDS = 1
_LOOK_SECONDS = 0.03
_WHOLE_CORE = 0.8
_BUSY_CPU_SECONDS = 0.2
_HEAD_START_SECONDS = 2
_FEWEST_TO_COLLECT = 8
_SECONDS_TO_EXIT = 10
_SECONDS_FOR_A_HOOK = 20
"""How long a crawl that was stopped waits for code that blocks its event loop."""


class Host:
    """Takes the supervisor's commands, and reports on each crawl. Without a supervisor, the crawls finish."""

    def __init__(self, connection: Connection, settings: Settings, *, is_shared: bool) -> None:
        self._settings = settings
        self._pipe = Pipe(connection)
        self._crawls: dict[int, SiteCrawl] = {}
        self._watchdog = Watchdog(is_shared=is_shared, on_tick=self._beat, on_giving_up=self._give_up)
        quieten(settings)
        capture_output(settings)

    def _make_crawl(self, number: int, order: Order) -> SiteCrawl:
        progress = ShowLine(lambda line: self._pipe.send(Report.PROGRESS, number, printable(line)), _PROGRESS_SECONDS)
        crawl = SiteCrawl(self._settings, order.reference, order.arguments, log_line() if order.log else progress)
        crawl.waits_for_digest = order.waits_for_digest
        crawl.on_join = partial(self._report_join, number)
        self._crawls[number] = crawl
        return crawl

    @contextmanager
    def _reporting_end(self, number: int, order: Order) -> Iterator[None]:
        crawl = self._crawls[number]
        with own_output(order, partial(self._pipe.send, Report.OUTPUT, number)) as tell:
            try:
                yield
                end = End(crawl.exit_code())
                if order.log:
                    crawl.print_summary()
            except _Unshareable:
                end = None
            except (Exception, KeyboardInterrupt) as error:
                end = _explain(error)
                tell(end.error)
        del self._crawls[number]
        self._pipe.send(Report.ENDED if end else Report.NEEDS_OWN_PROCESS, number, end)

    def _report_join(self, number: int, run: Run) -> None:
        self._pipe.send(Report.JOINED, number, (run.site, run.id))
        self._beat()  # a hook may hang before the next tick, and the supervisor must know the limit by then

    def _beat(self) -> None:
        self._pipe.send(Report.ALIVE, 0, self._watchdog.least_stall)

    def _give_up(self, crawl: SiteCrawl, reason: str) -> None:
        number = next(number for number, each in list(self._crawls.items()) if each is crawl)
        self._pipe.send(Report.ENDED, number, End(EXIT_CODES[Outcome.FAILED], "" if crawl.worker else reason))

    def _report_when_ready(self) -> None:
        """Once the process has time to spare, or has had a core for so long that its crawl is no small one."""
        began = monotonic()
        cpu_at_first = process_time()
        is_busy = False
        while monotonic() - began < _HEAD_START_SECONDS:
            cpu_before = process_time()
            sleep(_LOOK_SECONDS)
            if process_time() - cpu_before < _LOOK_SECONDS * _WHOLE_CORE:
                break
            if not is_busy and process_time() - cpu_at_first > _BUSY_CPU_SECONDS:
                is_busy = True
                self._pipe.send(Report.LOAD, 0, Load.BUSY)
        self._pipe.send(Report.LOAD, 0, Load.READY)

    def _listen(self, obey: Callable[[tuple[Command, int, Any] | None], object]) -> None:
        """`obey` gets each command in a thread, and None when there will be no more."""

        def listen() -> None:
            for command in self._pipe.commands():
                obey(command)
            obey(None)

        _in_thread(listen)


class LoneHost(Host):
    def serve(self) -> None:
        _, number, order = next(self._pipe.commands())
        crawl = self._make_crawl(number, order)
        self._listen(lambda command: self._stop(crawl) if command else None)
        _in_thread(self._report_when_ready)
        with self._watchdog, self._reporting_end(number, order):
            crawl_alone(crawl, self._watchdog)

    def _stop(self, crawl: SiteCrawl) -> None:
        if crawl.crawler is None:  # it is still loading, which a hook may draw out, and has written nothing
            os._exit(_INTERRUPTED)
        self._watchdog.call(crawl, crawl.stop)
        while self._watchdog.blocked_seconds < _SECONDS_FOR_A_HOOK or not self._watchdog.crawls:
            sleep(TICK_SECONDS)
        os._exit(_INTERRUPTED)


class SharedHost(Host):
    _uncollected = 0

    def serve(self) -> None:
        # One of these for each site would wake ten times a second.
        self._settings.set("EVENT_LOOP_LAG_THRESHOLD", 0, priority="cmdline")
        self._process = CrawlProcess(self._settings, self._watchdog, for_site_files=True)
        with self._watchdog:
            self._process.run(self._serve())

    async def _serve(self) -> None:
        commands = asyncio.Queue[tuple[Command, int, Any] | None]()
        self._listen(lambda command: self._process.loop.call_soon_threadsafe(commands.put_nowait, command))
        async with asyncio.TaskGroup() as tasks:
            while command := await commands.get():
                kind, number, order = command
                if kind == Command.CRAWL:
                    self._make_crawl(number, order)
                    tasks.create_task(self._crawl(number, order), context=Context())
                    await asyncio.sleep(0)  # so that it is watched before the next command is read
                elif crawl := self._crawls.get(number):
                    self._watchdog.call(crawl, crawl.stop)

    async def _crawl(self, number: int, order: Order) -> None:
        crawl = self._crawls[number]
        crawl.is_stopping = self._process.stop_signal is not None
        with self._reporting_end(number, order):
            self._watchdog.add(crawl)
            try:
                self._prepare(crawl)
                await crawl.run()
            except InputError as error:
                await asyncio.to_thread(crawl.report_failed_start, error)
                raise
            finally:
                self._watchdog.remove(crawl)
        self._collect_now_and_then()

    def _collect_now_and_then(self) -> None:
        """A finished crawler is a megabyte of old cycles. A collection costs in proportion to those that go on."""
        self._uncollected += 1
        if self._uncollected >= max(_FEWEST_TO_COLLECT, len(self._crawls) // 2):
            self._uncollected = 0
            gc.collect()

    def _prepare(self, crawl: SiteCrawl) -> None:
        try:
            crawl.prepare(self._process.runner)
        except NotImportedError:
            raise _Unshareable from None
        finally:
            self._process.loop.call_soon(_in_thread, self._report_when_ready)
        if crawl.needs_own_process:
            raise _Unshareable


class _Unshareable(Exception):
    """The site has the user's code, a browser or workers."""


def main(connection: Connection, settings: Settings, is_shared: bool) -> None:
    (SharedHost if is_shared else LoneHost)(connection, settings, is_shared=is_shared).serve()
    exit_within(_SECONDS_TO_EXIT, 1)  # a thread of the user's may never end, and the supervisor may be gone


def _in_thread(work: Callable[[], None]) -> None:
    threading.Thread(target=work, daemon=True).start()


def _explain(error: BaseException) -> End:
    if isinstance(error, KeyboardInterrupt):
        return End(_INTERRUPTED)
    if isinstance(error, InputError | StoreError):
        return End(2 if isinstance(error, InputError) else 1, printable(str(error)))
    traceback.print_exception(error)
    return End(1, printable(f"{type(error).__name__}: {error}"))

"""A process that crawls: Scrapy's reactor, its signals, and the watchdog over its crawls."""

import asyncio
import gc
import os
import signal
import sys
import threading
import traceback
from collections.abc import Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

from scrapy.crawler import AsyncCrawlerProcess
from scrapy.settings import Settings
from scrapy.utils.reactor import is_reactor_installed

from crawler.config.pages import Field, PageType
from crawler.logs import printable, quieten
from crawler.runs.findings import Code
from crawler.runs.records import EXIT_CODES, Outcome
from crawler.supervisor.processes import STOP_SIGNALS
from crawler.supervisor.site_crawl import SiteCrawl
from crawler.supervisor.user_code import place_in_user_code
from crawler.supervisor.watchdog import TICK_SECONDS, Watchdog

T = TypeVar("T")
_INTERRUPTED = EXIT_CODES[Outcome.INTERRUPTED]
_LAST_SECONDS = 2
"""What a second signal leaves the crawls."""


class CrawlProcess:
    """There can be one in a process, as a reactor cannot be started twice."""

    def __init__(self, settings: Settings, watchdog: Watchdog, *, for_site_files: bool) -> None:
        if for_site_files:
            _set_up_for_site_files(settings)
        self.runner = AsyncCrawlerProcess(settings)
        self.loop = asyncio.get_event_loop()
        self.stop_signal: int | None = None
        self._watchdog = watchdog
        watchdog.loop = self.loop

    def run(self, main: Coroutine[Any, Any, T]) -> T:
        """Runs the event loop until `main` returns."""
        for number in STOP_SIGNALS:
            signal.signal(number, self._on_signal)
        task = self.loop.create_task(self._run(main))
        try:
            if is_reactor_installed():
                task.add_done_callback(_stop_reactor)
                self.runner.start(stop_after_crawl=False, install_signal_handlers=False)
            else:
                self.loop.run_until_complete(asyncio.wait([task]))
        except SystemExit as error:  # asyncio lets it through, which ends the loop
            self._watchdog.abandon(partial(_describe_exit, error), Code.RUN_FAILED)
        if not task.done():
            raise KeyboardInterrupt
        return task.result()

    async def _run(self, main: Coroutine[Any, Any, T]) -> T:
        _tune()
        looking = asyncio.create_task(self._keep_looking())
        try:
            return await main
        finally:
            looking.cancel()

    async def _keep_looking(self) -> None:
        while True:
            await asyncio.sleep(TICK_SECONDS)
            self._watchdog.blocked_seconds = 0
            for crawl in list(self._watchdog.crawls):
                crawl.look()

    def stop_crawl(self, crawl: SiteCrawl, *, fast: bool = False) -> None:
        """From any thread."""
        self._watchdog.call(crawl, lambda: crawl.stop(fast=fast))

    def _on_signal(self, number: int, frame: object) -> None:
        """The first stops every crawl resumably. The second ends any wait, even for a hook or the store."""
        is_second = self.stop_signal is not None
        self.stop_signal = number
        for crawl in list(self._watchdog.crawls):
            self.stop_crawl(crawl, fast=is_second)
        if is_second:
            exit_within(_LAST_SECONDS, _INTERRUPTED)


def _describe_exit(error: SystemExit, crawl: SiteCrawl) -> str:
    place = place_in_user_code(crawl.settings, traceback.extract_tb(error.__traceback__))
    return printable(f"{place or 'your code'} called sys.exit({error.code!r})")


def exit_within(seconds: float, exit_code: int) -> None:
    """Ends this process then, whatever it is waiting for."""
    timer = threading.Timer(seconds, os._exit, [exit_code])
    timer.daemon = True
    timer.start()


def _set_up_for_site_files(settings: Settings) -> None:
    quieten(settings)
    for model in (Field, PageType):  # they are needed alone too, and pydantic reuses only what was built first
        model.model_rebuild()
    if sys.platform != "win32" and not (settings["ASYNCIO_EVENT_LOOP"] or is_reactor_installed()):
        settings.set("ASYNCIO_EVENT_LOOP", "crawler.supervisor.event_loop.Loop", priority="command")


def _stop_reactor(_: object) -> None:
    from twisted.internet import reactor

    with suppress(RuntimeError):  # a spider has stopped it already
        reactor.stop()  # type: ignore[misc]


def _tune() -> None:
    gc.freeze()  # start-up makes much that stays
    gc.set_threshold(20_000, 20, 20)
    gc.enable()
    # Scrapy makes a dozen async generators a page, which the loop lists for a shutdown that never comes.
    sys.set_asyncgen_hooks(firstiter=None)
    # Look-ups of host names run in these threads, and dead domains must not hold up the rest.
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(128))
    with suppress(ImportError, ValueError, OSError):  # each of a thousand hosts may keep a connection open
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, 65_536) if hard > 0 else 10_240), hard))

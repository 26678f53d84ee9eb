"""Scrapy's process, set up for long crawls and for one crawl after another."""

import asyncio
import gc
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from scrapy.crawler import AsyncCrawlerProcess, Crawler
from scrapy.settings import Settings
from scrapy.signals import engine_started
from scrapy.utils.reactor import is_reactor_installed


class CrawlProcess:
    """A reactor cannot be started twice, so between crawls its event loop is only paused. Close it at the end."""

    def __init__(self) -> None:
        self._process: AsyncCrawlerProcess | None = None
        self._paused_loop: asyncio.AbstractEventLoop | None = None
        self.last_crawler: Crawler | None = None

    @property
    def can_go_on(self) -> bool:
        return self._paused_loop is not None and bool(_reactor().running)

    def open(self, settings: Settings) -> AsyncCrawlerProcess:
        """The first call also sets up the log and installs the reactor."""
        self._process = self._process or AsyncCrawlerProcess(settings)
        self._process.settings = settings
        return self._process

    def run(self, crawler: Crawler, /, *args: Any, **arguments: Any) -> None:
        """Returns when the crawl has ended, and raises what kept it from beginning."""
        assert self._process
        self.last_crawler = crawler
        crawling = self._process.crawl(crawler, *args, **arguments)
        loop = crawling.get_loop()
        if is_reactor_installed():
            crawling.add_done_callback(lambda _: loop.stop())
            # Scrapy makes a dozen async generators a page, which the loop lists for a shutdown that never comes.
            loop.call_soon(lambda: sys.set_asyncgen_hooks(firstiter=None))
        if self._paused_loop:
            loop.run_forever()
        else:
            crawler.signals.connect(_tune, engine_started)
            self._process.start(stop_after_crawl=not is_reactor_installed())
            self._paused_loop = None if loop.is_closed() else loop
        if not crawling.done() or crawling.cancelled():
            raise KeyboardInterrupt
        crawling.result()

    def close(self) -> None:
        while self._paused_loop and _reactor().running:
            with suppress(RuntimeError):  # a signal has stopped it already
                _reactor().stop()
            self._paused_loop.run_forever()


def _reactor() -> Any:
    from twisted.internet import reactor

    return reactor


def _tune() -> None:
    gc.freeze()
    gc.set_threshold(20_000, 20, 20)
    gc.enable()
    # Look-ups of host names run in these threads, and dead domains must not hold up the rest.
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(128))
    with suppress(ImportError, ValueError, OSError):  # each of a thousand hosts may keep a connection open
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, 65_536) if hard > 0 else 10_240), hard))

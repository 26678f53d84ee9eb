"""Has a site's run use its stored mend, and look for one first where a redesign degraded the last run."""

import asyncio
import logging
from concurrent import futures
from contextlib import suppress
from typing import Self

from scrapy.core.engine import EngineState
from scrapy.crawler import Crawler

from crawler import signals
from crawler.config.load import LoadedSite
from crawler.documents.page import Page
from crawler.downloader.errors import Halted
from crawler.extensions.run import run_of
from crawler.runs import mends
from crawler.runs.records import Run
from crawler.spiders.site import SiteSpider
from crawler.store import Store, open_store
from crawler.tasks import Link

logger = logging.getLogger(__name__)


class Healing:
    """An extension, so that it works however the crawl was started, and fetches at the crawl's own pace."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._store: Store
        crawler.signals.connect(self._store_opened, signals.store_opened)
        crawler.signals.connect(self._run_started, signals.run_started)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    async def _store_opened(self, store: Store, spider: SiteSpider) -> None:
        in_thread = run_of(self._crawler).in_thread
        self._store = store
        written = spider.loaded
        await in_thread(mends.drop_lapsed, store, written)
        await self._use_mend(spider, written)
        if await in_thread(mends.is_due, store, spider.plan):
            logger.info("Looking for a mend, since the last run met a redesign")
            if await asyncio.to_thread(self._look_for_mend, spider, written, asyncio.get_running_loop()):
                await self._use_mend(spider, written)

    async def _use_mend(self, spider: SiteSpider, written: LoadedSite) -> None:
        mended = await run_of(self._crawler).in_thread(mends.with_mend, self._store, written)
        if mended is not written:
            spider.read_with(mended)

    def _look_for_mend(self, spider: SiteSpider, written: LoadedSite, loop: asyncio.AbstractEventLoop) -> bool:
        """Has a thread and a connection of its own, since other sites may share the loop and the writer."""
        from crawler.authoring.repair.healing import heal
        from crawler.spiders.probe import fetch_page

        async def fetch(link: Link) -> Page:
            fetching = asyncio.run_coroutine_threadsafe(fetch_page(spider, link), loop)
            # After a forced stop no answer comes, and the process would wait for this thread for ever.
            while not futures.wait([fetching], timeout=1).done and loop.is_running():
                pass
            if not fetching.done() or self._crawler.engine.state is EngineState.SPIDER_CLOSING:
                raise Halted
            return fetching.result()

        with suppress(Halted), open_store(self._crawler.settings["CRAWLER_STORE"]) as store:
            return asyncio.run(heal(written, store, fetch)) is not None
        return False

    async def _run_started(self, run: Run) -> None:
        await run_of(self._crawler).in_thread(mends.note_run, self._store, run)

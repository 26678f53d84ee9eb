"""Follows a spider's crawl from the outside, and makes a run of it."""

import asyncio
from collections.abc import AsyncIterator
from functools import partial
from itertools import count
from typing import Any, Self

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import CloseSpider, DontCloseSpider, IgnoreRequest
from scrapy.http import Response
from scrapy.http.request import NO_CALLBACK

from crawler.downloader.engine import idle_handlers
from crawler.extensions.run import CLOSE_REASONS, run_of
from crawler.pipelines import is_item
from crawler.queue.worker import Worker
from crawler.runs.records import Outcome
from crawler.spiders.fetching import HttpStatusError
from crawler.spiders.own.arguments import arguments_of
from crawler.spiders.own.credentials import CredentialWatcher
from crawler.spiders.own.plan import SpiderPlan, site_of_spider
from crawler.spiders.own.results import SpiderPage, SpiderResults
from crawler.spiders.wiring import user_checks

_ITEMS_A_PART = 1000
_RUN_FAILED = CLOSE_REASONS[Outcome.FAILED]
_FAILURES = ("memusage_exceeded", "closespider_errorcount")
_STILL_CRAWLING = {"": 1}
"""A task that is held keeps the run from being judged."""


class RecorderMiddleware:
    """The outermost spider middleware. It begins the run when Scrapy asks for the start requests."""

    def __init__(self, crawler: Crawler) -> None:
        assert crawler.spider
        self._crawler = crawler
        self._run = run_of(crawler)
        self._plan = SpiderPlan(site_of_spider(crawler.spider), arguments_of(crawler.spider))
        self._plan.checks = user_checks(crawler.settings)
        self._credentials = CredentialWatcher(crawler, self._plan.secrets)
        self._results: SpiderResults | None = None
        self._has_joined = asyncio.Event()
        self._parts = count(1)
        self._close_reason: str | None = None
        self._has_start_failed = False
        self._leaving: asyncio.Task[None] | None = None
        crawler.signals.connect(self._name_close_reason, signals.spider_idle)
        crawler.signals.connect(self._spider_closed, signals.spider_closed)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    async def process_start(self, start: AsyncIterator[Any]) -> AsyncIterator[Any]:
        # `fetch`, `parse` and `check` put a `start` of their own in the spider's place.
        if not self._crawler.spidercls.start.__module__.startswith("scrapy.commands."):
            await self._begin()
        try:
            async for output in start:
                if self._results and is_item(output):
                    await self._let_the_store_catch_up()
                    page = SpiderPage(self._results, self._results.task_of(None, next(self._parts)))
                    page.expect(output)
                    page.settle()
                yield output
        except Exception as error:
            if self._results and not isinstance(error, CloseSpider):
                self._has_start_failed = True
                self._results.failed(None, f"start() raised {type(error).__name__}: {error}")
            raise

    async def process_spider_output(self, response: Response | None, result: AsyncIterator[Any]) -> AsyncIterator[Any]:
        if (results := self._results) is None:
            async for output in result:
                yield output
            return
        request = response.request if response else None
        items = 0
        page = SpiderPage(results, results.task_of(request, 0 if request else next(self._parts)), response)
        try:
            async for output in result:
                page.has_output = True
                if is_item(output):
                    if (items := items + 1) % _ITEMS_A_PART == 0:
                        page.settle()
                        page = SpiderPage(results, results.task_of(request, next(self._parts)))
                    await self._let_the_store_catch_up()
                    page.expect(output)
                yield output
        except Exception as error:
            page.settle(error=None if isinstance(error, CloseSpider) else error)
            raise
        if response and response.status >= 400 and not items:
            results.failed(request, str(HttpStatusError(response)), response.status)
        elif response or items:
            page.settle()

    def process_spider_exception(self, response: Response | None, exception: Exception) -> None:
        """For a callback that is no generator, and so fails before it has any output."""
        if self._results and response and not isinstance(exception, CloseSpider):
            self._results.failed(response.request, f"{type(exception).__name__}: {exception}")

    def note_download_error(self, request: Request, error: Exception) -> None:
        if self._results and isinstance(error, IgnoreRequest):
            self._results.left_out(request, str(error) or "a middleware ignored it")
        elif self._results:
            self._results.failed(request, f"{type(error).__name__}: {error}")

    async def _let_the_store_catch_up(self) -> None:
        while self._run.is_behind:
            await asyncio.sleep(0.01)

    async def _begin(self) -> None:
        is_foreign = not self._crawler.settings["SPIDER_LOADER_CLASS"].startswith("crawler.")
        working = self._run.begin(self._plan.site, partial(self._plan.join, is_foreign=is_foreign), self._keep_writing)
        working.add_done_callback(self._stop_the_spider)
        await self._has_joined.wait()

    def _stop_the_spider(self, working: asyncio.Task[None]) -> None:
        """What it finds could no longer be stored."""
        if self._close_reason is None:
            self._closing = asyncio.create_task(self._crawler.engine.close_spider_async(reason=_RUN_FAILED, error=True))

    async def _keep_writing(self, worker: Worker) -> None:
        self._results = await self._run.in_thread(SpiderResults, worker, self._plan, self._run.add)
        self._has_joined.set()
        while self._close_reason is None:
            await self._run.wait_until_due()
            await self._run.commit_and_lease(_STILL_CRAWLING)
        while worker.has_phase_work:  # nothing would read these pages again
            await self._run.commit_and_lease(_STILL_CRAWLING)
        while not (worker.is_over or self._run.failure or self._close_reason == "shutdown"):
            await self._run.commit_and_lease({})

    def _name_close_reason(self) -> None:
        if self._results and not self._results.has_read_a_page:
            raise CloseSpider(_RUN_FAILED, error=True)
        if self._results and not (self._has_start_failed or self._may_go_on()):
            if self._leaving is None:
                self._leave("finished", error=False)
                self._closing = asyncio.create_task(self._close_as_judged())
            raise DontCloseSpider

    def _may_go_on(self) -> bool:
        """Another handler of `spider_idle` may keep the spider open, and Scrapy tells none what the others did."""
        handlers = idle_handlers(self._crawler)
        return any(not handler.__module__.startswith(("scrapy.", __name__)) for handler in handlers)

    async def _close_as_judged(self) -> None:
        assert self._leaving
        await asyncio.wait([self._leaving])
        reason = self._run.close_reason or "finished"
        await self._crawler.engine.close_spider_async(reason=reason, error=reason == _RUN_FAILED)

    def _fail_if_fruitless(self) -> None:
        """A pipeline may rightly drop every item, as one that lets only news through does."""
        stats = self._crawler.stats
        has_items = any(stats.get_value(f"item_{fate}_count") for fate in ("scraped", "dropped"))
        if self._results and self._results.has_read_a_page and self._plan.always_gave_items and not has_items:
            advice = f"if that can be right: scrapy status {self._plan.site.name} --accept"
            self._results.failed(None, f"the spider gave no items, though every ok run did; {advice}")

    async def _spider_closed(self, reason: str, error: bool) -> None:
        await (self._leaving or self._leave(reason, error))
        if reason == "finished" and self._run.close_reason:
            self._crawler.stats.set_value("finish_reason", self._run.close_reason)

    def _leave(self, reason: str, error: bool) -> asyncio.Task[None]:
        """Has the run judged, unless it was stopped."""
        is_whole = reason == "finished" and not self._crawler.settings["JOBDIR"]
        self._plan.is_complete = is_whole and getattr(self._crawler.spider, "complete", False) is True
        if is_whole and not self._plan.is_complete:  # a complete one is held to its usual number of items
            self._fail_if_fruitless()
        if reason in _FAILURES or (error and reason != _RUN_FAILED):
            self._run.fail(f"the spider was closed: {reason}")
        self._close_reason = reason
        self._run.write_soon()
        self._leaving = asyncio.create_task(self._run.leave())
        return self._leaving


class DownloadErrorMiddleware:
    """The outermost downloader middleware, which hears of the errors that no retry has mended."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def process_exception(self, request: Request, exception: Exception) -> None:
        recorder = self._crawler.get_spider_middleware(RecorderMiddleware)
        if recorder and request.callback is not NO_CALLBACK:  # which is robots.txt, or a pipeline's file
            recorder.note_download_error(request, exception)

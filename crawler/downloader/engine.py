"""The downloader, which keeps each host's pace. It is the one file that leans on Scrapy's private parts.

Requests go through Scrapy's own middleware manager and handlers. In place of the stock queue for each slot they wait
on a HostPace, which also knows of Crawl-delay, Retry-After and other workers.
"""

import asyncio
from collections.abc import Callable, Iterator
from functools import partial
from time import monotonic
from typing import Any

from pydispatch.dispatcher import getAllReceivers, liveReceivers
from scrapy import Request, signals
from scrapy.core.downloader import Downloader
from scrapy.crawler import Crawler
from scrapy.exceptions import DownloadTimeoutError
from scrapy.http import Response
from twisted.internet.defer import Deferred

from crawler import urls
from crawler.config.site import Site
from crawler.downloader.errors import Halted, as_page_error
from crawler.downloader.headers import retry_after
from crawler.downloader.memory import MemoryGate
from crawler.downloader.pace import HostPace, SharedTurn
from crawler.downloader.shared_fetches import SharedFetches
from crawler.downloader.shared_pace import PaceFolder
from crawler.downloader.transfer import transfer
from crawler.downloader.waves import Waves, in_step
from crawler.meta import DOWNLOAD_SLOT, IS_PART_OF_PAGE, NOT_BEFORE, SHARED_AS, TASK
from crawler.tasks import Kind

_FEW_FETCHES = 8
"""With fewer under way, a response does not wait for a wave: its links may be all the work that there is."""
_STRAINED = frozenset({429, 502, 503, 504})


def site_of(crawler: Crawler) -> Site:
    site: Site = crawler.spider.site  # type: ignore[union-attr]
    return site


def downloader_of(crawler: Crawler) -> "SiteDownloader":
    assert isinstance(crawler.engine.downloader, SiteDownloader)
    return crawler.engine.downloader


def has_nothing_in_progress(crawler: Crawler) -> bool:
    return crawler.engine._slot is not None and not crawler.engine._slot.inprogress


def wake_engine(crawler: Crawler) -> None:
    """An idle engine would look at its scheduler again only after five seconds."""
    if slot := crawler.engine._slot:
        slot.nextcall.schedule()


def idle_handlers(crawler: Crawler) -> Iterator[Callable[..., Any]]:
    """All that is connected to `spider_idle`."""
    yield from liveReceivers(getAllReceivers(crawler, signals.spider_idle))


def has_downloads(crawler: Crawler) -> bool:
    return bool(crawler.engine.downloader.active)


def is_waiting_to_send(crawler: Crawler) -> bool:
    """Whether a request waits for a retry or for its turn at a host, in our downloader or in Scrapy's."""
    downloader = crawler.engine.downloader
    if any(request.meta.get(NOT_BEFORE, 0) > monotonic() for request in downloader.active):
        return True
    return any(
        slot.is_waiting if isinstance(slot, HostPace) else slot.queue and not slot.transferring
        for slot in downloader.slots.values()
    )


def _is_scraper_idle(crawler: Crawler) -> bool:
    slot = crawler.engine.scraper.slot
    return slot is None or slot.is_idle()


class SiteDownloader(Downloader):
    slots: dict[str, Any]

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self.shared_turn: SharedTurn = lambda request: None
        self.not_before = 0.0
        self._http = site_of(crawler).http
        self._transfers = asyncio.Semaphore(self.total_concurrency or 2**30)
        self._memory = MemoryGate(crawler, partial(_is_scraper_idle, crawler))
        self._pace_folder = PaceFolder(path) if (path := self.settings["CRAWLER_PACE_FOLDER"]) else None
        self._fetches: set[asyncio.Task[Any]] = set()
        self._waves = Waves(2 * self._http.concurrency)
        self._shared = SharedFetches()
        self._is_halted = False

    def pace(self, host: str) -> HostPace:
        if (pace := self.slots.get(host)) is None:
            own = self.per_slot_settings.get(host, {})
            concurrency = own.get("concurrency", self._http.concurrency)
            delay = own.get("delay", self._http.delay)
            jitter = own.get("jitter", self._jitter)
            pace = self.slots[host] = HostPace(host, concurrency or 2**30, delay, jitter, self._pace_folder)
            pace.is_delay_asked_for = "delay" in own or "delay" in self._http.model_fields_set
            pace.delay = self._delay if self.settings.getbool("AUTOTHROTTLE_ENABLED") else 0
        return pace

    def needs_backout(self) -> bool:
        return False  # the scheduler leases only so much, and requests wait here for their host and for memory

    def fetch(self, request: Request, spider: object = None) -> Deferred[Response | Request]:
        self.active.add(request)
        outcome: Deferred[Response | Request] = Deferred()
        task = asyncio.get_running_loop().create_task(self._fetch(request))
        self._fetches.add(task)
        task.add_done_callback(partial(self._finish, request, outcome))
        return outcome

    def halt(self) -> None:
        """Drops every request now. Their tasks are still in the queue."""
        self._is_halted = True
        for task in self._fetches:
            task.cancel()

    async def stop(self) -> int:
        self.halt()
        return len(self._fetches)

    def close(self) -> None:
        self.halt()
        self.slots.clear()
        super().close()

    def _finish(self, request: Request, outcome: Deferred[Any], task: asyncio.Task[Any]) -> None:
        self._fetches.remove(task)
        result = Halted() if task.cancelled() else task.exception() or task.result()
        deliver = partial(self._deliver, request, outcome, result)
        # Others may be waiting for a request without a task, and the rest of a list waits for each of its pages.
        if isinstance(result, Response) and TASK in request.meta and request.meta[TASK].kind != Kind.NEXT:
            self._waves.add(deliver, len(result.body))
        else:
            deliver()
        if len(self._fetches) < _FEW_FETCHES:
            self._waves.release()

    def _deliver(self, request: Request, outcome: Deferred[Any], result: Response | Request | BaseException) -> None:
        self.active.discard(request)
        if isinstance(result, BaseException):
            outcome.errback(as_page_error(result) if isinstance(result, Exception) else result)
        else:
            outcome.callback(result)

    async def _fetch(self, request: Request) -> Response | Request:
        if self._is_halted:
            raise Halted
        if (wait := max(request.meta.get(NOT_BEFORE, 0), self.not_before) - monotonic()) > 0:
            await asyncio.sleep(wait)
        if SHARED_AS in request.meta:
            return await self._shared.fetch(request, self._in_its_place)
        return await self._in_its_place(request)

    async def _in_its_place(self, request: Request) -> Response | Request:
        # A request without a task, for robots.txt or a login, is made on behalf of one that holds a place already.
        if TASK not in request.meta:
            return await self.middleware.download_async(self._send, request)
        async with self.pace(urls.host(request.url)).places:
            return await self.middleware.download_async(self._send, request)

    async def _send(self, request: Request) -> Response:
        pace = self.pace(urls.host(request.url))
        stats = self.crawler.stats
        spider = self.crawler.spider
        request.meta[DOWNLOAD_SLOT] = pace.host
        self.signals.send_catch_log(signals.request_reached_downloader, request=request, spider=spider)
        try:
            await in_step()
            response = await self._in_its_turn(request, pace)
            self.signals.send_catch_log(signals.response_downloaded, response=response, request=request, spider=spider)
        finally:
            self.signals.send_catch_log(signals.request_left_downloader, request=request, spider=spider)
        (pace.note_trouble if response.status in _STRAINED else pace.note_success)()
        if seconds := retry_after(response):
            pace.pause(seconds)
        stats.inc_value("downloader/response_count")
        stats.inc_value(f"downloader/response_status_count/{response.status}")
        stats.inc_value("downloader/response_bytes", len(response.body))
        return response

    async def _in_its_turn(self, request: Request, pace: HostPace) -> Response:
        if pace.is_free():
            await self._transfers.acquire()
        elif request.meta.get(IS_PART_OF_PAGE):
            await pace.join_page(self.shared_turn, self._transfers)
        else:
            await pace.take_turn(self.shared_turn, self._transfers)
        pace.transferring.add(request)
        self.crawler.stats.inc_value("downloader/request_count")
        try:
            return await transfer(request, self.handlers, self._http, self._memory)
        except Exception as error:
            self.crawler.stats.inc_value("downloader/exception_count")
            self.crawler.stats.inc_value(f"downloader/exception_type_count/{type(error).__name__}")
            if isinstance(error, DownloadTimeoutError):
                pace.note_trouble()
            raise
        finally:
            self._transfers.release()
            pace.transferring.remove(request)

"""A leaner Scrapy downloader, and the one file that leans on the engine's private parts.

It runs the same downloader middlewares and handlers, and sends the same signals. What it leaves out is the stock
one's queue of Deferreds for each slot, and its bookkeeping for each middleware call, which cost more than a page.
"""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from inspect import Parameter, isawaitable, signature
from time import monotonic
from typing import Any

from pydispatch.dispatcher import getAllReceivers
from scrapy import Request, signals
from scrapy.core.downloader import Downloader
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.utils.defer import maybe_deferred_to_future
from twisted.internet.defer import Deferred

from crawler import urls
from crawler.config.site import Site
from crawler.downloader.errors import Halted, TransientError
from crawler.downloader.pace import HostPace, SharedTurn
from crawler.downloader.shared_pages import SharedPages

_STRAINED = frozenset({429, 502, 503, 504})


def site_of(crawler: Crawler) -> Site:
    site: Site = crawler.spider.site  # type: ignore[union-attr]
    return site


def downloader_of(crawler: Crawler) -> "SiteDownloader":
    assert isinstance(crawler.engine.downloader, SiteDownloader)
    return crawler.engine.downloader


def has_listeners(crawler: Crawler, signal: object) -> bool:
    """Sending a signal costs much, even to no one."""
    return any(getAllReceivers(crawler, signal))


def has_nothing_in_progress(crawler: Crawler) -> bool:
    return crawler.engine._slot is not None and not crawler.engine._slot.inprogress


def wake_engine(crawler: Crawler) -> None:
    """An idle engine would look at its scheduler again only after five seconds."""
    if slot := crawler.engine._slot:
        slot.nextcall.schedule()


def call_directly(crawler: Crawler, callback: Callable[[Response], object]) -> None:
    """For a callback that gives nothing back. Scrapy's way to it and back is a task, a queue and five generators."""
    enqueue = crawler.engine.scraper.enqueue_scrape

    def scrape(result: Any, request: Request) -> object:
        is_for_it = isinstance(result, Response) and result.request and result.request.callback == callback
        return callback(result) if is_for_it else enqueue(result, request)

    crawler.engine.scraper.enqueue_scrape = scrape  # type: ignore[method-assign, assignment]


class SiteDownloader(Downloader):
    slots: dict[str, Any]

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self.shared_turn: SharedTurn = lambda request: None
        self.not_before = 0.0
        self._http = site_of(crawler).http
        self._transfers = asyncio.Semaphore(self.total_concurrency or 2**30)
        self._fetches: set[asyncio.Task[Any]] = set()
        self._shared_pages = SharedPages()
        self._is_halted = False
        self._heard: set[object] = set()
        middlewares = self.middleware.middlewares
        self._on_request = [hook for each in middlewares if (hook := self._hook(each, "process_request"))]
        self._on_answer = [
            hooks
            for each in reversed(middlewares)
            if any(hooks := (self._hook(each, "process_response"), self._hook(each, "process_exception")))
        ]
        crawler.signals.connect(self._note_listeners, signals.engine_started)

    def _hook(self, middleware: object, name: str) -> Callable[..., Any] | None:
        method = getattr(middleware, name, None)
        spider = signature(method).parameters.get("spider") if method else None
        return (
            partial(method, spider=self.crawler.spider)
            if method and spider and spider.default is Parameter.empty
            else method
        )

    def _note_listeners(self) -> None:
        ours = (signals.request_reached_downloader, signals.response_downloaded, signals.request_left_downloader)
        self._heard = {signal for signal in ours if has_listeners(self.crawler, signal)}

    def pace(self, host: str) -> HostPace:
        if (pace := self.slots.get(host)) is None:
            pace = self.slots[host] = HostPace(host, self._http.concurrency, self._http.delay)
            pace.delay = self._delay if self.settings.getbool("AUTOTHROTTLE_ENABLED") else 0
        return pace

    def needs_backout(self) -> bool:
        return False  # the scheduler leases only so much, and requests wait here for their host

    def fetch(self, request: Request, spider: object = None) -> Deferred[Response | Request]:
        self.active.add(request)
        outcome: Deferred[Response | Request] = Deferred()
        task = asyncio.get_running_loop().create_task(self._fetch(request))
        self._fetches.add(task)
        task.add_done_callback(partial(self._deliver, request, outcome))
        return outcome

    def _deliver(self, request: Request, outcome: Deferred[Any], task: asyncio.Task[Any]) -> None:
        self._fetches.remove(task)
        self.active.discard(request)
        if error := Halted() if task.cancelled() else task.exception():
            outcome.errback(error)
        else:
            outcome.callback(task.result())

    def halt(self) -> None:
        """Drops every request now. Their tasks are still in the ledger."""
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

    async def _fetch(self, request: Request) -> Response | Request:
        if self._is_halted:
            raise Halted
        meta = request.meta
        if (wait := max(meta.get("not_before", 0), self.not_before) - monotonic()) > 0:
            await asyncio.sleep(wait)
        # A request without a task, for robots.txt or a login, is made on behalf of one that holds a place already.
        if "task" not in meta:
            return await self._through_middlewares(request)
        if "shared_as" in meta:
            return await self._shared_pages.fetch(request, self._in_its_place)
        return await self._in_its_place(request)

    async def _in_its_place(self, request: Request) -> Response | Request:
        async with self.pace(urls.host(request.url)).places:
            return await self._through_middlewares(request)

    async def _through_middlewares(self, request: Request) -> Response | Request:
        answer: Any = None
        try:
            for on_request in self._on_request:
                if (answer := on_request(request)) is not None and (answer := await _settled(answer)) is not None:
                    break
            else:
                answer = await self._send(request)
        except Exception as error:
            answer = error
        for on_response, on_exception in self._on_answer:
            try:
                if isinstance(answer, Response):
                    if on_response and (result := on_response(request, answer)) is not answer:
                        answer = result if isinstance(result, Response) else await _settled(result)
                elif isinstance(answer, Request):
                    break
                elif on_exception:
                    answer = await _settled(on_exception(request, answer)) or answer
            except Exception as error:
                answer = error
        if isinstance(answer, Exception):
            raise answer
        return answer

    async def _send(self, request: Request) -> Response:
        meta = request.meta
        pace = self.pace(urls.host(request.url))
        meta["download_slot"] = pace.host
        self._signal(signals.request_reached_downloader, request)
        await (self._transfers.acquire() if pace.is_free() else pace.take_turn(self.shared_turn, self._transfers))
        pace.transferring.add(request)
        try:
            response = await self._download_request(request)
        except Exception as error:
            self._stats.inc_value("downloader/exception_count")
            if isinstance(error, TransientError) and error.strains_host:
                pace.note_trouble()
            raise
        finally:
            self._transfers.release()
            pace.transferring.remove(request)
            self._stats.inc_value("downloader/request_count")
            self._signal(signals.request_left_downloader, request)
        (pace.note_trouble if response.status in _STRAINED else pace.note_success)()
        self._stats.inc_value("response_received_count")
        self._stats.inc_value(f"downloader/response_status_count/{response.status}")
        self._stats.inc_value("downloader/response_bytes", len(response.body))
        self._signal(signals.response_downloaded, request, response=response)
        return response

    def _download_request(self, request: Request) -> Awaitable[Response]:
        """Scrapy's own way to the handler parses the URL once more."""
        if "download_handler" in request.meta or "body_file" in request.meta:
            return self.handlers.download_request_async(request)
        handler = self.handlers._handlers.get(request.url.partition(":")[0])
        return handler.download_request(request) if handler else self.handlers.download_request_async(request)

    def _signal(self, signal: object, request: Request, **more: object) -> None:
        if signal in self._heard:
            self.signals.send_catch_log(signal=signal, request=request, spider=self.crawler.spider, **more)


async def _settled(result: Any) -> Any:
    if isinstance(result, Deferred):
        return await maybe_deferred_to_future(result)
    return await result if isawaitable(result) and not isinstance(result, Request) else result

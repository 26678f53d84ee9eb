"""Answers a tab's requests through the crawl's downloader, so that every rule for requests holds for them too."""

import asyncio
import json
import logging
from collections import defaultdict
from collections.abc import Coroutine
from contextlib import suppress
from time import monotonic
from typing import Any

import regex
from playwright.async_api import Error, Page, Route, WebSocketRoute
from playwright.async_api import Request as TabRequest
from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response, TextResponse

from crawler import urls
from crawler.browser.cache import DataCache
from crawler.browser.cookies import TabCookies
from crawler.browser.sockets import relay_messages
from crawler.downloader.bodies import decompress
from crawler.downloader.engine import downloader_of, site_of
from crawler.downloader.errors import Halted, TransientError
from crawler.errors import PageError
from crawler.meta import (
    AGENT,
    DONT_CACHE,
    HEADERS,
    IS_FOR_TAB,
    IS_PART_OF_PAGE,
    KEEPS_PROXY,
    PROXY_LABEL,
    REFERER,
    RENDER,
    RETRY_TIMES,
    SHARED_AS,
    SOCKET,
)
from crawler.middlewares import header, is_html, side_request
from crawler.middlewares.cookies import CookiesMiddleware
from crawler.middlewares.headers import is_same_domain
from crawler.middlewares.redirects import check_scope
from crawler.queue.scope import ScopeRules

MOST_REQUESTS = 500
_ASSETS = ("script", "stylesheet")
_WANTED = ("document", "xhr", "fetch", *_ASSETS)
_NO_MEDIA = "img-src data: blob:; font-src data:; media-src 'none'"
"""Chromium then refuses these by itself, which costs less than asking us."""
_OURS_TO_SET = ("cookie", "user-agent", "referer", "host", "content-length", "accept-encoding", "accept-language")
_NOT_FOR_THE_TAB = (b"Set-Cookie", b"Content-Encoding", b"Content-Length", b"Transfer-Encoding", b"Refresh")

logger = logging.getLogger(__name__)


class Traffic:
    def __init__(self, crawler: Crawler, page: Page, request: Request, document: Response, cache: DataCache) -> None:
        self._cache = cache
        self._crawler, self._site = crawler, site_of(crawler)
        self._page, self._request = page, request
        self.document = document
        """The answer that the tab shows, which a script may have moved on to."""
        self.cookies = TabCookies(page.context, crawler.get_downloader_middleware(CookiesMiddleware))
        self.faults: list[str] = []
        """What the page asked for and did not get."""
        self.own_faults: list[str] = []
        """Of those, the data that its own site failed to give."""
        self.outages: dict[object, str] = {}
        """What the document still lacks because its own site is down or overloaded."""
        self.fatal: Exception | None = None
        self.queued_until = 0.0
        """Until when its requests may still be waiting for their host's delay."""
        self._last_active = monotonic()
        self._pending = 0
        self._asked: set[object] = set()
        self._count = 0
        self._is_closed = False
        self._fetched = {document.url.partition("#")[0]: document}
        self._places: dict[str, asyncio.Semaphore] = defaultdict(lambda: asyncio.Semaphore(self._site.http.concurrency))
        self._jobs: set[asyncio.Task[None]] = set()
        self._own_jobs: dict[asyncio.Task[None], str] = {}
        """Those that fetch from the page's own site, with their URLs."""

    def close(self) -> None:
        self._is_closed = True
        for job in self._jobs:
            job.cancel()

    def note_activity(self) -> None:
        self._last_active = monotonic()
        if not self._pending:
            self.queued_until = min(self.queued_until, self._last_active)

    def note_action(self) -> None:
        """A visitor's action starts afresh: what it makes the page ask for again is no polling."""
        self._asked.clear()
        self._count = 0
        self.note_activity()

    @property
    def quiet_seconds(self) -> float:
        return 0 if self._pending else monotonic() - self._last_active

    async def wait_for_retries(self) -> bool:
        """Waits for the requests to its own site that are being tried again. False if there are none."""
        retried = {request.url for request in downloader_of(self._crawler).active if request.meta.get(RETRY_TIMES)}
        jobs = [job for job, url in self._own_jobs.items() if url in retried]
        if jobs:
            await asyncio.wait(jobs)
        return bool(jobs)

    async def on_route(self, route: Route) -> None:
        job = self._spawn(self._answer(route))
        if self._is_own(route.request.url):
            self._own_jobs[job] = route.request.url
        await asyncio.wait([job])
        if job.cancelled() or job.exception():
            with suppress(Error):  # Playwright would wait for its answer for ever
                await route.abort()

    def on_socket(self, socket: WebSocketRoute) -> None:
        self._spawn(self._connect(socket))

    def _spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        self._jobs.add(job := asyncio.create_task(work))
        job.add_done_callback(self._end)
        if self._is_closed:
            job.cancel()
        return job

    def _end(self, job: asyncio.Task[None]) -> None:
        self._jobs.discard(job)
        self._own_jobs.pop(job, None)
        error = None if job.cancelled() else job.exception()
        if isinstance(error, Exception) and not isinstance(error, Error):  # Playwright's say that the tab has moved on
            self.fatal = self.fatal or error

    async def _answer(self, route: Route) -> None:
        asked = route.request
        if not self._is_wanted(asked):
            return await route.abort()
        self._count += 1
        if self._count > MOST_REQUESTS:
            raise PageError(f"its scripts make more than {MOST_REQUESTS} requests")
        # A page that asks the same again and again is polling, and will never be quiet.
        identity = _identity(asked)
        is_news = asked.is_navigation_request() or identity not in self._asked
        self._asked.add(identity)
        self._pending += is_news
        if is_news:
            gap = downloader_of(self._crawler).pace(urls.host(asked.url)).gap
            self.queued_until = max(self.queued_until, monotonic()) + gap * self._site.http.concurrency
        try:
            await (self._navigate(route) if asked.is_navigation_request() else self._load(route, is_news))
        except (PageError, IgnoreRequest) as error:
            if isinstance(error, Halted) or self._is_main_navigation(asked):
                raise
            self._note_fault(asked.url, error, is_failure=not isinstance(error, IgnoreRequest))
            await route.abort()
        finally:
            self._pending -= is_news
            if is_news:
                self.note_activity()
        return None

    def _is_wanted(self, asked: TabRequest) -> bool:
        if asked.resource_type not in _WANTED or not asked.url.startswith("http") or not self._is_from_our_tab(asked):
            return False
        block = self._request.meta[RENDER].block
        return not block or self._is_main_navigation(asked) or not regex.search(block, asked.url)

    def _is_own(self, url: str) -> bool:
        return url.startswith("http") and is_same_domain(url, self._request.url)

    def _is_from_our_tab(self, asked: TabRequest) -> bool:
        try:
            return asked.frame.page is self._page
        except Error:  # a pop-up has no frame yet
            return False

    def _is_main_navigation(self, asked: TabRequest) -> bool:
        return asked.is_navigation_request() and asked.frame.parent_frame is None

    async def _navigate(self, route: Route) -> None:
        asked, is_main = route.request, self._is_main_navigation(route.request)
        if (response := self._fetched.pop(asked.url.partition("#")[0], None)) is None:
            if is_main:
                check_scope(ScopeRules(self._site.scope), self._request, asked.url)
            response = await self._fetch(asked)
            if response.url != asked.url:
                # Chromium would follow a redirect by itself, past this route. So a script takes it to the target.
                if is_main:
                    check_scope(ScopeRules(self._site.scope), self._request, response.url)
                self._fetched[response.url] = response
                script = f"<script>location.replace({json.dumps(response.url).replace('<', '%3C')})</script>"
                return await route.fulfill(content_type="text/html", body=script)
        if is_main:
            self.document = response
            self.outages.clear()
        return await self._fulfil(route, response)

    async def _load(self, route: Route, is_first_time: bool) -> None:
        asked = route.request
        # A poll that fails has been answered before, and no value depends on a style sheet.
        is_needed = is_first_time and asked.resource_type != "stylesheet" and self._is_own(asked.url)
        try:
            if asked.resource_type in _ASSETS and asked.method == "GET":
                response = await asyncio.shield(self._fetch_for_all(asked))
            else:
                response = await self._fetch_data(asked, is_first_time)
        except TransientError as error:
            if is_needed:
                self.outages[_identity(asked)] = f"{asked.url[:200]} ({error})"
            raise
        if response.status < 500 and response.status not in (408, 429):
            if not is_first_time:  # the page has tried again by itself
                self.outages.pop(_identity(asked), None)
        elif is_needed:
            self.outages[_identity(asked)] = f"{asked.url[:200]} (HTTP {response.status})"
        if response.status >= 400:
            self._note_fault(asked.url, f"HTTP {response.status}", is_failure=response.status not in (400, 404, 410))
        await self._fulfil(route, response)

    async def _fetch_data(self, asked: TabRequest, is_first_time: bool) -> Response:
        """A page that asks again may be bypassing its cache, which does not show here."""
        if asked.method != "GET":
            self._cache.drop(asked.url)
            return await self._fetch(asked)
        headers = _own_headers(asked)
        if is_first_time and (response := self._cache.get(asked.url, headers)):
            return response
        response = await self._fetch(asked)
        self._cache.put(asked.url, headers, response)
        return response

    def _fetch_for_all(self, asked: TabRequest) -> asyncio.Task[Response]:
        """Once for all pages, since each request costs the host's delay. It goes on when this tab closes."""
        job = asyncio.create_task(self._fetch(asked, is_shared=True))
        job.add_done_callback(lambda done: done.cancelled() or done.exception())
        return job

    async def _fetch(self, asked: TabRequest, *, is_shared: bool = False) -> Response:
        meta = {
            HEADERS: _own_headers(asked),
            REFERER: asked.headers.get("referer") or None,
            IS_PART_OF_PAGE: not self._is_main_navigation(asked),
        }
        meta |= {SHARED_AS: asked.url} if is_shared else {}
        return await self._send(asked.url, meta, method=asked.method, body=asked.post_data_buffer)

    async def _send(self, url: str, meta: dict[str, Any], **options: Any) -> Response:
        cause = self._request
        meta |= {IS_FOR_TAB: True, AGENT: cause.headers.get(b"User-Agent")}
        if label := cause.meta.get(PROXY_LABEL):
            meta |= {PROXY_LABEL: label, KEEPS_PROXY: True}
        async with self._places[urls.host(url)]:
            with suppress(Error):  # other tabs may be waiting for this script when ours closes
                await self.cookies.to_jar()
            return await self._crawler.engine.download_async(side_request(url, cause, meta=meta, **options))

    async def _fulfil(self, route: Route, response: Response) -> None:
        await self.cookies.from_jar(side_request(response.url, self._request))
        names = [name for name in response.headers if name not in _NOT_FOR_THE_TAB]
        headers = {name.decode(errors="replace").lower(): header(response.headers, name) for name in names}
        # Without this header Playwright would let any origin read the answer.
        headers.setdefault("access-control-allow-origin", urls.origin(response.url))
        body = response.body
        if not isinstance(response, TextResponse):
            body = decompress(body, header(response.headers, b"Content-Encoding"), self._site.http.max_size)
            headers.pop("location", None)
        elif route.request.is_navigation_request():
            kind = "text/html" if is_html(response) else "text/plain"
            headers["content-type"] = f"{kind}; charset={response.encoding}"
            headers.pop("content-disposition", None)
            policies = filter(None, (headers.get("content-security-policy"), _NO_MEDIA))
            headers["content-security-policy"] = ", ".join(policies)
        await route.fulfill(status=response.status, headers=headers, body=body)

    async def _connect(self, socket: WebSocketRoute) -> None:
        from_tab: asyncio.Queue[str | bytes | None] = asyncio.Queue()
        socket.on_message(from_tab.put_nowait)
        socket.on_close(lambda code, reason: from_tab.put_nowait(None))
        url, opened = socket.url.replace("ws", "http", 1), list[Any]()
        headers = {"Origin": urls.origin(self.document.url)}
        meta = {HEADERS: headers, SOCKET: (socket.protocols, opened.append), DONT_CACHE: True, IS_PART_OF_PAGE: True}
        self._pending += 1
        try:
            response = await self._send(url, meta)
            if not opened:
                raise PageError(f"HTTP {response.status}")
        except (PageError, IgnoreRequest) as error:
            self._note_fault(socket.url, error)
            return await socket.close(code=1011)
        finally:
            self._pending -= 1
            self.note_activity()
        return await relay_messages(socket, from_tab, opened[-1])

    def _note_fault(self, url: str, cause: object, *, is_failure: bool = False) -> None:
        logger.debug("%s did not get %s: %s", self._request.url, url, cause)
        self.faults.append(f"{url[:200]} ({cause})")
        # The first on the site's own domain is told, as it may be why pages come out empty.
        if is_same_domain(url, self._request.url):
            self.own_faults += self.faults[-1:] if is_failure else []
            stats = self._crawler.stats
            stats.inc_value("render/own_requests_failed")
            if stats.get_value("render/own_requests_failed") == 1:
                logger.warning("%s did not get %s; -L DEBUG lists any more", self._request.url, self.faults[-1])


def _identity(asked: TabRequest) -> object:
    return asked.method, asked.url, asked.post_data_buffer


def _own_headers(asked: TabRequest) -> dict[str, str]:
    """Those that the page decides."""
    return {
        name.title(): value
        for name, value in asked.headers.items()
        if name not in _OURS_TO_SET and not name.startswith(("sec-ch-", ":"))
    }

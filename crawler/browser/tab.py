"""One page in Chromium: opened, waited for, scrolled and read."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from time import monotonic

from playwright.async_api import Browser, Error
from playwright.async_api import Page as BrowserPage
from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import HtmlResponse, Response, TextResponse

from crawler.browser.assets import Assets
from crawler.browser.traffic import Traffic
from crawler.config.pages import Selector
from crawler.config.render import Render
from crawler.config.site import Site
from crawler.documents.encoding import query_codec
from crawler.documents.page import Page
from crawler.downloader.bodies import too_large
from crawler.downloader.engine import site_of
from crawler.downloader.errors import TransientError
from crawler.errors import PageError
from crawler.loaders.queries import Scope
from crawler.loaders.selection import Finder
from crawler.middlewares import header, is_html
from crawler.runs.queue import paging

QUIET_SECONDS = 0.5
"""A page that has asked for nothing new for so long is taken as drawn."""
_SECONDS_AFTER_WAIT_FOR = 3
_LOOK_EVERY = 0.1
_SCROLL = """() => {
    for (const box of [document.scrollingElement, ...document.querySelectorAll("body, body *")])
        if (box && box.scrollHeight > box.clientHeight + 50) box.scrollTo({top: box.scrollHeight, behavior: "instant"});
}"""


async def render(
    crawler: Crawler, browser: Browser, assets: Assets, request: Request, response: TextResponse
) -> Response:
    site = site_of(crawler)
    try:
        context = await browser.new_context(
            user_agent=header(request.headers, b"User-Agent") or None,
            locale=site.locale.replace("_", "-") if site.locale else None,
            timezone_id=site.timezone,  # scripts write times in the browser's zone, and they are read in the site's
            service_workers="block",
            accept_downloads=False,
        )
        try:
            page = await context.new_page()
            return await _Tab(site, page, Traffic(crawler, page, assets, request, response), request).read()
        finally:
            with suppress(Error):
                await context.close()
    except Error as error:
        raise TransientError(f"Chromium could not draw it ({error.message.splitlines()[0]})") from None


class _Tab:
    def __init__(self, site: Site, page: BrowserPage, traffic: Traffic, request: Request) -> None:
        self._site, self._page, self._traffic, self._request = site, page, traffic, request
        self._options: Render = request.meta["render"]
        self._timeout = site.http.timeout

    async def read(self) -> Response:
        traffic = self._traffic
        try:
            await traffic.attach()
            await self._page.goto(traffic.document.url, wait_until="commit")
            await self._wait_until_drawn()
            await self._scroll()
            html = await self._content()
            await traffic.cookies.to_jar()
            return self._as_response(html)
        except Error as error:
            raise traffic.fatal or error from None
        except TimeoutError:
            raise PageError(f"timeout: its scripts kept Chromium busy for {self._timeout:g} s") from None
        finally:
            traffic.close()

    async def _wait_until_drawn(self) -> None:
        if (css := self._options.wait_for) is None:
            await self._until(self._is_quiet, self._timeout)
            return
        task, traffic = self._request.meta["task"], self._traffic
        wanted = Selector.model_validate({"css": css})
        if await self._until(self._test_for(wanted, *self._site.pages[task.page].empty), self._timeout):
            await self._until(self._is_quiet, _SECONDS_AFTER_WAIT_FOR, is_patient=False)
            return
        login = self._site.login
        is_logged_out = login and login.check and not await self._test_for(*login.check)()
        is_past_list_end = paging.is_counted(task) and not traffic.faults and await self._is_quiet()
        if not (is_logged_out or is_past_list_end):  # those are for the login middleware and the list to see
            lacking = f"; it did not get {', '.join(traffic.faults[:3])}" if traffic.faults else ""
            raise PageError(f"render.wait_for '{css}' did not appear in {self._timeout:g} s{lacking}")

    def _test_for(self, *selectors: Selector) -> Callable[[], Awaitable[bool]]:
        """By our own selectors, so that they mean here what they mean in fields."""
        finders = [Finder(selector, "presence", self._site) for selector in selectors]

        async def is_there() -> bool:
            document = self._traffic.document
            scope = Scope(Page(document.url, (await self._content()).encode(errors="replace"), encoding="utf-8"))
            has_moved_to_no_page = document.status >= 300 or not is_html(document)
            return has_moved_to_no_page or any(finder.matches(scope, {}) for finder in finders)

        return is_there

    async def _scroll(self) -> None:
        unchanged = 0
        for _ in range(self._options.scroll):
            before = await self._content()
            await asyncio.wait_for(self._page.evaluate(_SCROLL), self._timeout)
            self._traffic.note_activity()
            await self._until(self._is_quiet, self._timeout)
            unchanged = unchanged + 1 if await self._content() == before else 0
            if unchanged == 3:
                break

    async def _until(self, holds: Callable[[], Awaitable[bool]], seconds: float, *, is_patient: bool = True) -> bool:
        """Whether it came to hold in time. A host's delay does not count, for later requests only if `is_patient`."""
        traffic = self._traffic
        began = max(monotonic(), traffic.queued_until)
        while True:
            does_hold = await holds()
            if traffic.fatal:
                raise traffic.fatal
            if does_hold:
                return True
            if monotonic() > (max(began, traffic.queued_until) if is_patient else began) + seconds:
                return False
            await asyncio.sleep(_LOOK_EVERY)

    async def _is_quiet(self) -> bool:
        if self._traffic.quiet_seconds < QUIET_SECONDS:
            return False
        state = await self._ask(lambda: self._page.evaluate("document.readyState"))
        return state == "complete" and self._traffic.quiet_seconds >= QUIET_SECONDS

    async def _content(self) -> str:
        html = await self._ask(self._page.content)
        if len(html) > self._site.http.max_size:
            raise too_large(self._site.http.max_size)
        return html

    async def _ask(self, question: Callable[[], Awaitable[str]]) -> str:
        """A tab cannot answer while it moves to another page, and never does while a script loops."""
        began = monotonic()
        async with asyncio.timeout(self._timeout + max(0, self._traffic.queued_until - began)):
            while True:
                try:
                    return await question()
                except Error as error:
                    if "navigat" not in error.message:
                        raise
                if self._traffic.fatal:
                    raise self._traffic.fatal
                await asyncio.sleep(_LOOK_EVERY)

    def _as_response(self, html: str) -> Response:
        document, meta = self._traffic.document, self._request.meta
        if document.url != self._request.url:
            meta["redirect_urls"] = [*meta.get("redirect_urls", ()), self._request.url]
        if not (isinstance(document, TextResponse) and is_html(document)):
            return document.replace(request=None)
        # In the page's own encoding, which its links' queries and its forms are sent in.
        codec = query_codec(document.encoding)
        encoding = "utf-8" if codec == "utf-8" else document.encoding
        url = self._page.url if self._page.url.startswith("http") else document.url
        body = html.encode(codec, "xmlcharrefreplace")
        return HtmlResponse(url, document.status, document.headers, body, flags=["rendered"], encoding=encoding)

"""One page in Chromium: opened, waited for, scrolled and read."""

from collections.abc import Awaitable, Callable

from parsel.csstranslator import css2xpath
from playwright.async_api import Browser, Error
from playwright.async_api import Page as BrowserPage
from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import HtmlResponse, Response, TextResponse

from crawler import urls
from crawler.browser.actions import Actions, MissingElementError
from crawler.browser.cache import DataCache
from crawler.browser.tabs import Tabs
from crawler.browser.traffic import Traffic
from crawler.browser.view import View
from crawler.config.pages import Selector
from crawler.config.render import Render
from crawler.config.site import Site
from crawler.documents.encoding import query_codec
from crawler.documents.page import Page
from crawler.downloader.engine import downloader_of, site_of
from crawler.downloader.errors import TransientError
from crawler.errors import PageError
from crawler.loaders.queries import Scope
from crawler.loaders.selection import Finder
from crawler.meta import IS_LOGIN, REDIRECT_URLS, RENDER, TASK
from crawler.middlewares import header, is_html
from crawler.queue import paging

_MOST_SECONDS_FOR_TAB = 1
_SECONDS_BEFORE_LOOKING = 1
_SECONDS_BETWEEN_LOOKS = 0.3
_SECONDS_AFTER_WAIT_FOR = 3


class Renderer:
    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._site = site_of(crawler)
        self._tabs = Tabs(self._site)
        self._cache = DataCache(crawler.settings)

    async def render(self, browser: Browser, request: Request, response: TextResponse) -> Response:
        user_agent = header(request.headers, b"User-Agent")
        for_login = bool(request.meta.get(IS_LOGIN))
        # While the host's delay sets the pace, waiting for a tab slows nothing until pages begin to queue.
        gap = downloader_of(self._crawler).pace(urls.host(request.url)).gap
        patience = min(gap * (self._site.http.concurrency - 1), _MOST_SECONDS_FOR_TAB)
        try:
            async with self._tabs.borrow(browser, user_agent, patience, for_login=for_login) as tab:
                tab.network = traffic = Traffic(self._crawler, tab.page, request, response, self._cache)
                return await _Drawing(self._site, tab.page, traffic, request).read()
        except Error as error:
            raise TransientError(f"Chromium could not draw it ({error.message.splitlines()[0]})") from None


class _Drawing:
    def __init__(self, site: Site, page: BrowserPage, traffic: Traffic, request: Request) -> None:
        self._site, self._page, self._traffic, self._request = site, page, traffic, request
        self._options: Render = request.meta[RENDER]
        self._task = request.meta.get(TASK)
        """None for a login."""
        self._page_type = site.pages[self._task.page] if self._task else None
        self._view = View(page, traffic, site.http, self._row_selectors())
        self._actions = Actions(self._view)
        self._script_error = ""
        """The first that no script caught."""

    def _row_selectors(self) -> list[dict[str, str | None]]:
        """What a page must not lose when it recycles its elements: its rows, or else its links."""
        rows = [row for row in (self._page_type.rows if self._page_type else ()) if row.css or row.xpath]
        found = [{"css": row.css, "xpath": row.xpath or css2xpath(row.css or "")} for row in rows]
        return found or [{"css": "a[href]"}]

    async def read(self) -> Response:
        traffic, options = self._traffic, self._options
        self._page.on("pageerror", self._note_script_error)
        try:
            await self._page.goto(traffic.document.url, wait_until="commit")
            if await self._wait_until_drawn():
                await self._actions.scroll(options.scroll)
                if options.more:
                    await self._actions.press_for_more(options.more, scrolls=bool(options.scroll))
                await self._refuse_if_unfinished()
            html = await self._view.html()
            await traffic.cookies.to_jar()
            return self._as_response(html)
        except Error as error:
            raise traffic.fatal or error from None
        except TimeoutError:
            raise PageError(f"timeout: its scripts kept Chromium busy for {self._view.timeout:g} s") from None
        finally:
            traffic.close()
            self._page.remove_listener("pageerror", self._note_script_error)

    def _note_script_error(self, error: Error) -> None:
        self._script_error = self._script_error or f"{error.name or 'Error'}: {error.message}".splitlines()[0][:200]

    async def _refuse_if_unfinished(self) -> None:
        """A page that lacks some of its data shows defaults, such as "Out of stock", which would pass for values."""
        view, traffic = self._view, self._traffic
        if self._task is None or traffic.document.status >= 300:
            return
        while not traffic.outages and await traffic.wait_for_retries():
            await view.until(view.is_quiet, _SECONDS_AFTER_WAIT_FOR)
        if lacking := next(iter(traffic.outages.values()), None):
            raise PageError(f"it did not get {lacking}; if it can do without, name that in render.block")
        if self._script_error and not paging.is_counted(self._task) and await view.call("isBlank"):
            raise PageError(f"it stayed blank after a script failed ({self._script_error})")

    async def _wait_until_drawn(self) -> bool:
        """False for a page that is rightly not as awaited, which the login middleware or the list is to see."""
        options, view, traffic = self._options, self._view, self._traffic
        if options.steps or not options.wait_for:
            await view.settle()
        try:
            for step in options.steps:
                await (self._wait_for(step.wait_for, "steps") if step.wait_for else self._actions.take(step))
            if options.wait_for:
                await self._wait_for(options.wait_for, "wait_for", *(self._page_type.empty if self._page_type else ()))
        except MissingElementError as error:
            login, task = self._site.login, self._task
            is_logged_out = task and login and login.check and not await self._test_for(*login.check)()
            is_past_list_end = task and paging.is_counted(task) and not traffic.faults and await view.is_quiet()
            if not (is_logged_out or is_past_list_end):
                lacking = f"; it did not get {', '.join(traffic.faults[:3])}" if traffic.faults else ""
                failure = f"; a script failed ({self._script_error})" if self._script_error else ""
                raise PageError(f"{error}{lacking}{failure}") from None
            return False
        return True

    async def _wait_for(self, css: str, key: str, *others: Selector) -> None:
        view = self._view
        is_there = self._test_for(Selector.model_validate({"css": css}), *others)
        await view.until(view.is_quiet, _SECONDS_BEFORE_LOOKING, is_patient=False)  # a look reads the whole page
        if not await view.until(is_there, view.timeout, every=_SECONDS_BETWEEN_LOOKS):
            raise MissingElementError(f"render.{key} '{css}' did not appear in {view.timeout:g} s")
        await view.until(view.is_quiet, _SECONDS_AFTER_WAIT_FOR, is_patient=False)

    def _test_for(self, *selectors: Selector) -> Callable[[], Awaitable[bool]]:
        """By our own selectors, so that they mean here what they mean in fields."""
        finders = [Finder(selector, "presence", self._site) for selector in selectors]

        async def is_there() -> bool:
            document = self._traffic.document
            scope = Scope(Page(document.url, (await self._view.html()).encode(errors="replace"), encoding="utf-8"))
            has_moved_to_no_page = document.status >= 300 or not is_html(document)
            return has_moved_to_no_page or any(finder.matches(scope, {}) for finder in finders)

        return is_there

    def _as_response(self, html: str) -> Response:
        document, meta = self._traffic.document, self._request.meta
        if document.url != self._request.url:
            meta[REDIRECT_URLS] = [*meta.get(REDIRECT_URLS, ()), self._request.url]
        if not (isinstance(document, TextResponse) and is_html(document)):
            return document.replace(request=None)
        # In the page's own encoding, which its links' queries and its forms are sent in.
        codec = query_codec(document.encoding)
        encoding = "utf-8" if codec == "utf-8" else document.encoding
        url = self._page.url if self._page.url.startswith("http") else document.url
        body = html.encode(codec, "xmlcharrefreplace")
        return HtmlResponse(url, document.status, document.headers, body, flags=["rendered"], encoding=encoding)

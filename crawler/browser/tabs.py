"""Tabs that draw one page after another, wiped in between. A new one costs about as much as the page."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any, Protocol

from playwright.async_api import Browser, CDPSession, Error, Frame, Page, Route, WebSocketRoute

from crawler import urls
from crawler.browser.view import add_helper
from crawler.config.site import Site

MOST_PAGES = 100
"""That a tab draws before it is closed, which gives back whatever memory they left in it."""
_WIPING_SECONDS = 5
_BLANK_PATH = "/.well-known/blank"
_WIPE = """kept => {
    sessionStorage.clear();
    window.name = "";
    for (const {name, value} of kept) localStorage.setItem(name, value);
}"""


class Network(Protocol):
    async def on_route(self, route: Route) -> None: ...

    def on_socket(self, socket: WebSocketRoute) -> None: ...


class Tab:
    """A page in a browser context of its own."""

    def __init__(self, page: Page, devtools: CDPSession, user_agent: str, storage: list[Any]) -> None:
        self.page = page
        self.user_agent = user_agent
        self.storage = storage
        """The local storage that each of its pages begins with."""
        self.network: Network | None = None
        """What answers the requests of the page that is being drawn."""
        self._devtools = devtools
        self._origins: set[str] = set()
        self._pages_drawn = 0

    async def attach(self) -> None:
        self.page.on("framenavigated", self._note_origin)
        await self.page.context.route("**/*", self._on_route)
        await self.page.context.route_web_socket("**/*", self._on_socket)
        await add_helper(self.page)

    async def wipe(self) -> bool:
        """Leaves it as a new one would be. False where that cannot be made sure of."""
        self._pages_drawn += 1
        # A frame of another origin has storage that no origin's name reaches.
        if len(self._origins) != 1 or len(self.page.context.pages) != 1 or self._pages_drawn >= MOST_PAGES:
            return False
        (origin,) = self._origins
        kept = [entry for one in self.storage if one["origin"] == origin for entry in one["localStorage"]]
        with suppress(Error, TimeoutError):
            async with asyncio.timeout(_WIPING_SECONDS):
                # The page must be gone first, or its scripts could write again. In its own origin, its process stays.
                await self.page.goto(origin + _BLANK_PATH, wait_until="commit")
                await self._devtools.send("Storage.clearDataForOrigin", {"origin": origin, "storageTypes": "all"})
                await self._devtools.send("Page.resetNavigationHistory")
                await self.page.context.clear_cookies()
                await self.page.evaluate(_WIPE, kept)
                self._origins.clear()
                return True
        return False

    async def close(self) -> None:
        with suppress(Error):
            await self.page.context.close()

    def _note_origin(self, frame: Frame) -> None:
        if frame.url.startswith("http"):
            self._origins.add(urls.origin(frame.url))

    async def _on_route(self, route: Route) -> None:
        if self.network:
            return await self.network.on_route(route)
        is_blank = route.request.url.endswith(_BLANK_PATH)
        with suppress(Error):
            await (route.fulfill(content_type="text/html", body="") if is_blank else route.abort())
        return None

    def _on_socket(self, socket: WebSocketRoute) -> None:
        if self.network:
            self.network.on_socket(socket)


class Tabs:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._idle: asyncio.LifoQueue[Tab] = asyncio.LifoQueue()
        self._busy = 0
        self._storage: list[Any] = []
        """The local storage that the login left, in which an application may keep its token."""

    @asynccontextmanager
    async def borrow(
        self, browser: Browser, user_agent: str, patience: float, *, for_login: bool
    ) -> AsyncIterator[Tab]:
        """Waits `patience` seconds for a busy tab, and then opens one. A tab in which anything went wrong is closed."""
        tab = None if for_login else await self._take_idle(user_agent, patience)
        is_clean = False
        self._busy += 1
        try:
            tab = tab or await self._open(browser, user_agent, [] if for_login else self._storage)
            yield tab
            tab.network = None
            if for_login:
                self._storage = (await tab.page.context.storage_state())["origins"]
            else:
                is_clean = await tab.wipe()
        finally:
            self._busy -= 1
            if tab and is_clean:
                self._idle.put_nowait(tab)
            elif tab:
                await tab.close()

    async def _take_idle(self, user_agent: str, patience: float) -> Tab | None:
        while self._busy or not self._idle.empty():
            try:
                async with asyncio.timeout(patience):
                    tab = await self._idle.get()
            except TimeoutError:
                break
            if tab.user_agent == user_agent and tab.storage is self._storage and not tab.page.is_closed():
                return tab
            await tab.close()
        return None

    async def _open(self, browser: Browser, user_agent: str, storage: list[Any]) -> Tab:
        site = self._site
        context = await browser.new_context(
            user_agent=user_agent or None,
            locale=site.locale.replace("_", "-") if site.locale else None,
            timezone_id=site.timezone,  # scripts write times in the browser's zone, and they are read in the site's
            service_workers="block",
            accept_downloads=False,
            storage_state={"cookies": [], "origins": storage} if storage else None,
        )
        try:
            page = await context.new_page()
            tab = Tab(page, await context.new_cdp_session(page), user_agent, storage)
            await tab.attach()
        except BaseException:
            with suppress(Error):
                await context.close()
            raise
        return tab

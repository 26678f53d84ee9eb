"""What a tab shows, asked of it patiently: a tab cannot answer while it moves, and never does while a script loops."""

import asyncio
import json
from collections.abc import Awaitable, Callable
from functools import cache
from importlib.resources import files
from time import monotonic
from typing import Any

from playwright.async_api import Error, Page

from crawler.browser.traffic import Traffic
from crawler.config.http import Http
from crawler.downloader.bodies import too_large

QUIET_SECONDS = 0.5
"""A page that has asked for nothing new for so long is taken as drawn."""
_IDLE_SECONDS = 0.25
"""Its scripts must also have rested so long: on a busy machine, drawing an answer outlasts the quiet."""
_MOST_BUSY_SECONDS = 5
"""After which a page that never rests, such as an animation, is read as it is."""
_LOOK_EVERY = 0.1
_HELPER = "Symbol.for('page.js')"


@cache
def _script() -> str:
    return files(__package__).joinpath("page.js").read_text("utf-8")


async def add_helper(page: Page) -> None:
    """Before a page's own scripts run, since they may give names such as `Map` another meaning."""
    await page.add_init_script(f"window[{_HELPER}] = ({_script()})()")


class View:
    def __init__(self, page: Page, traffic: Traffic, http: Http, row_selectors: list[dict[str, str | None]]) -> None:
        self.page = page
        self.traffic = traffic
        self.timeout = http.timeout
        self._max_size = http.max_size
        self._helper = f"window[{_HELPER}]({json.dumps(row_selectors)})"

    async def call(self, method: str, argument: Any = None) -> Any:
        """A method of `page.js`."""
        return await self.ask(lambda: self.page.evaluate(f"value => {self._helper}.{method}(value)", argument))

    async def html(self) -> str:
        html: str = await self.call("html")
        if len(html) > self._max_size:
            raise too_large(self._max_size)
        return html

    async def ask(self, question: Callable[[], Awaitable[Any]]) -> Any:
        async with asyncio.timeout(self.timeout + max(0, self.traffic.queued_until - monotonic())):
            while True:
                try:
                    return await question()
                except Error as error:
                    if "navigat" not in error.message:
                        raise
                if self.traffic.fatal:
                    raise self.traffic.fatal
                await asyncio.sleep(_LOOK_EVERY)

    async def until(
        self,
        holds: Callable[[], Awaitable[bool]],
        seconds: float,
        *,
        is_patient: bool = True,
        every: float = _LOOK_EVERY,
    ) -> bool:
        """Whether it came to hold in time. A host's delay does not count, for later requests only if `is_patient`."""
        traffic = self.traffic
        began = max(monotonic(), traffic.queued_until)
        while True:
            does_hold = await holds()
            if traffic.fatal:
                raise traffic.fatal
            if does_hold:
                return True
            if monotonic() > (max(began, traffic.queued_until) if is_patient else began) + seconds:
                return False
            await asyncio.sleep(every)

    async def is_quiet(self) -> bool:
        if self.traffic.quiet_seconds < QUIET_SECONDS:
            return False
        idle_seconds = await self.call("idleSeconds")
        if idle_seconds is None:
            return False
        needed = QUIET_SECONDS if idle_seconds >= _IDLE_SECONDS else _MOST_BUSY_SECONDS
        return self.traffic.quiet_seconds >= needed

    async def settle(self) -> None:
        await self.until(self.is_quiet, self.timeout)

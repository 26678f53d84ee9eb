"""Keeps a tab's cookies, which its scripts read and write, in step with the crawl's jar, which is what gets sent."""

import asyncio
from email.utils import formatdate
from typing import Any

from playwright.async_api import BrowserContext, Error
from scrapy import Request

from crawler import urls
from crawler.middlewares.cookies import CookiesMiddleware

Place = tuple[str, str, str]
"""A cookie's domain, path and name."""


class TabCookies:
    def __init__(self, context: BrowserContext, jar: CookiesMiddleware | None) -> None:
        self._context, self._jar = context, jar
        self._in_tab: dict[Place, Any] = {}
        self._given: dict[Place, str] = {}
        self._busy = asyncio.Lock()

    async def to_jar(self) -> None:
        """Takes what scripts have set or deleted since the last call."""
        async with self._busy:
            await self._to_jar()

    async def from_jar(self, request: Request) -> None:
        """Gives the tab what is new among the cookies of this request's site."""
        async with self._busy:
            wanted = {_place(cookie): cookie for cookie in self._readable(request)}
            new = {place: cookie for place, cookie in wanted.items() if self._given.get(place) != cookie["value"]}
            if new:
                await self._to_jar()
            for place, cookie in new.items():
                self._given[place] = cookie["value"]
                try:
                    await self._context.add_cookies([cookie])
                except Error:  # one that no browser would take
                    continue
                self._in_tab[place] = cookie

    async def _to_jar(self) -> None:
        before, self._in_tab = self._in_tab, {_place(cookie): cookie for cookie in await self._context.cookies()}
        for place, cookie in self._in_tab.items():
            if place not in before or before[place]["value"] != cookie["value"]:
                self._keep(cookie)
        for place in before.keys() - self._in_tab.keys():
            self._keep(before[place] | {"expires": 1})

    def _readable(self, request: Request) -> list[Any]:
        if self._jar is None:
            return []
        host = urls.host(request.url)
        own = self._jar.own_cookies(request).items()
        return [{"name": name, "value": value, "domain": host, "path": "/"} for name, value in own] + [
            {
                "name": cookie.name,
                "value": cookie.value,
                "domain": cookie.domain,
                "path": cookie.path,
                "secure": cookie.secure,
            }
            for cookie in self._jar.kept_cookies(host)
            if not cookie.http_only
        ]

    def _keep(self, cookie: Any) -> None:
        parts = [f"{cookie['name']}={cookie['value']}", f"Path={cookie['path']}"]
        parts += [f"Domain={cookie['domain']}"] if cookie["domain"].startswith(".") else []
        parts += [f"Expires={formatdate(cookie['expires'], usegmt=True)}"] if cookie.get("expires", -1) > 0 else []
        parts += ["Secure"] if cookie.get("secure") else []
        if self._jar:
            self._jar.set_cookie(f"https://{cookie['domain'].lstrip('.')}/", "; ".join(parts))


def _place(cookie: Any) -> Place:
    return cookie["domain"], cookie["path"], cookie["name"]

"""Fetches a page's styles, images and fonts by the site's downloader: its delay, proxies, robots.txt, address rule."""

import asyncio
import mimetypes
import re
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from scrapy import Request
from scrapy.settings import Settings

from crawler.config.load import LoadedSite
from crawler.console.sandbox.markup import inert_document
from crawler.console.sandbox.styles import Asset, Assets, Need
from crawler.documents.page import Page
from crawler.downloader.engine import downloader_of
from crawler.downloader.headers import media_type
from crawler.meta import DOWNLOAD_MAXSIZE, REFERER, START_URL, VERBATIM_URL
from crawler.spiders.probe import ProbeSpider, run_probe

MOST_ASSETS = 120
MOST_BYTES_EACH = 3 * 1024**2
_AT_ONCE = 6
_SHOWN_TYPE = re.compile(r"text/css|(?:image|font)/[\w.+-]+|application/(?:x-)?font-[\w-]+")


@dataclass(frozen=True)
class Fetching:
    """Each is done when those assets are there, or have failed."""

    styles: asyncio.Task[None]
    everything: asyncio.Task[None]


def fetch_assets(
    settings: Settings,
    loaded: LoadedSite,
    page: Page,
    root: str,
    assets: Assets,
    watch: Callable[[Fetching], Awaitable[None]],
) -> None:
    """Fills `assets` for as long as `watch` runs. `root` is the start URL that led to the page."""

    class AssetSpider(ProbeSpider):
        async def start(self) -> AsyncIterator[Any]:
            styles = asyncio.create_task(self._fetch_up_to(Need.SHEET))
            everything = asyncio.create_task(self._fetch_up_to(Need.ORNAMENT, after=styles))
            await watch(Fetching(styles, everything))
            everything.cancel()
            downloader_of(self.crawler).halt()
            self.error = None
            return
            yield

        async def _fetch_up_to(self, need: Need, after: Awaitable[None] | None = None) -> None:
            if after:
                await after
            places = asyncio.Semaphore(_AT_ONCE)
            while wanted := _next_round(assets, need):
                await asyncio.gather(*(self._fetch_asset(url, places) for url in wanted))
                inert_document(page, assets)  # a style sheet wants more

        async def _fetch_asset(self, url: str, places: asyncio.Semaphore) -> None:
            meta = {START_URL: root, REFERER: page.url, VERBATIM_URL: True, DOWNLOAD_MAXSIZE: MOST_BYTES_EACH}
            assets.fetched[url] = None
            async with places:
                with suppress(Exception):
                    response = await self.crawler.engine.download_async(Request(url, meta=meta, dont_filter=True))
                    stated = media_type(response.headers)
                    kind = stated if stated.startswith("text/html") else _media_type(stated, url)
                    if response.status == 200 and _SHOWN_TYPE.fullmatch(kind):
                        assets.fetched[url] = Asset(response.url, kind, response.body)

    async def nothing(fetch: object) -> None: ...

    run_probe(settings, loaded, nothing, AssetSpider)


def _next_round(assets: Assets, least_needed: Need) -> list[str]:
    wanted = [url for url, need in assets.wanted.items() if need <= least_needed and url not in assets.fetched]
    return sorted(wanted, key=assets.wanted.__getitem__)[: MOST_ASSETS - len(assets.fetched)]


def _media_type(stated: str, url: str) -> str:
    return stated if _SHOWN_TYPE.fullmatch(stated) else mimetypes.guess_type(url.partition("?")[0])[0] or ""

"""Fetches a page's styles, images and fonts through the site's downloader: its proxies, robots.txt and address rule."""

import asyncio
import mimetypes
import re
from collections.abc import AsyncIterator
from contextlib import suppress
from time import monotonic
from typing import Any

from scrapy import Request
from scrapy.settings import Settings

from crawler.config.load import LoadedSite
from crawler.console.sandbox.markup import inert_document
from crawler.console.sandbox.styles import Asset, Assets
from crawler.documents.page import Page
from crawler.meta import DOWNLOAD_MAXSIZE, REFERER, START_URL, VERBATIM_URL
from crawler.middlewares import header
from crawler.spiders.probe import ProbeSpider, run_probe

MOST_ASSETS = 120
MOST_BYTES_EACH = 3 * 1024**2
SECONDS = 10.0
_AT_ONCE = 6
_SHOWN_TYPE = re.compile(r"text/css|(?:image|font)/[\w.+-]+|application/(?:x-)?font-[\w-]+")


def fetch_assets(settings: Settings, loaded: LoadedSite, page: Page, root: str) -> Assets:
    """`root` is the start URL that led to the page. What fails or comes late is done without."""
    assets = Assets()
    inert_document(page, assets)

    class AssetSpider(ProbeSpider):
        async def start(self) -> AsyncIterator[Any]:
            self.error, end = None, monotonic() + SECONDS
            places = asyncio.Semaphore(_AT_ONCE)
            while wanted := _next_round(assets):
                fetches = [asyncio.create_task(self._fetch_asset(url, places)) for url in wanted]
                if late := (await asyncio.wait(fetches, timeout=max(end - monotonic(), 0)))[1]:
                    for fetch in late:
                        fetch.cancel()
                    self.crawler.engine.downloader.halt()  # type: ignore[attr-defined]
                    break
                inert_document(page, assets)  # a style sheet wants more
            return
            yield

        async def _fetch_asset(self, url: str, places: asyncio.Semaphore) -> None:
            meta = {START_URL: root, REFERER: page.url, VERBATIM_URL: True, DOWNLOAD_MAXSIZE: MOST_BYTES_EACH}
            assets.fetched[url] = None
            async with places:
                with suppress(Exception):
                    response = await self.crawler.engine.download_async(Request(url, meta=meta, dont_filter=True))
                    stated = header(response.headers, b"Content-Type").partition(";")[0].strip().lower()
                    kind = stated if stated.startswith("text/html") else _media_type(stated, url)
                    if response.status == 200 and _SHOWN_TYPE.fullmatch(kind):
                        assets.fetched[url] = Asset(response.url, kind, response.body)

    async def nothing(fetch: object) -> None: ...

    if assets.wanted:
        run_probe(settings, loaded, nothing, AssetSpider)
    return assets


def _next_round(assets: Assets) -> list[str]:
    """Style sheets come before all else."""
    wanted = {url: is_sheet for url, is_sheet in assets.wanted.items() if url not in assets.fetched}
    return ([url for url in wanted if wanted[url]] or list(wanted))[: MOST_ASSETS - len(assets.fetched)]


def _media_type(stated: str, url: str) -> str:
    return stated if _SHOWN_TYPE.fullmatch(stated) else mimetypes.guess_type(url.partition("?")[0])[0] or ""

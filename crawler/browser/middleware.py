"""`render`: a page is fetched like any other, and then its scripts run in Chromium."""

import asyncio
from functools import cached_property
from typing import TYPE_CHECKING

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.http import Response, TextResponse

from crawler.browser.chromium import Chromium, rendering_key
from crawler.meta import RENDER
from crawler.middlewares import SiteMiddleware, is_html
from crawler.middlewares.redirects import refresh_target

if TYPE_CHECKING:
    from crawler.browser.drawing import Renderer

MOST_TABS = 8


class RenderMiddleware(SiteMiddleware):
    """Farther from the server than decoding, and nearer than `ban` and `login`, which judge the page as drawn."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        if rendering_key(self.site) is None:
            raise NotConfigured
        self._chromium = Chromium(crawler.settings)
        self._tabs = asyncio.Semaphore(MOST_TABS)
        crawler.signals.connect(self._chromium.close, signals.spider_closed)

    async def process_response(self, request: Request, response: Response) -> Response:
        if RENDER not in request.meta or not isinstance(response, TextResponse):
            return response
        if not is_html(response) or refresh_target(response):
            return response
        async with self._tabs:
            return await self._renderer.render(await self._chromium.running(), request, response)

    @cached_property
    def _renderer(self) -> "Renderer":
        from crawler.browser.drawing import Renderer  # which imports Playwright

        return Renderer(self.crawler)

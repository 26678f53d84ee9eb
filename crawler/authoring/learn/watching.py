"""A probe that also draws pages, and notes what their scripts ask for."""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any, Self, TypeVar

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.settings import Settings

from crawler.authoring.learn.draft import DRAWN_PAGE
from crawler.authoring.learn.live import Draw
from crawler.authoring.learn.traffic import Exchange, may_hold_data
from crawler.config.load import LoadedSite
from crawler.documents.page import Page
from crawler.meta import HEADERS, IS_FOR_TAB
from crawler.middlewares import header
from crawler.spiders.probe import Fetch, ProbeSpider, run_probe
from crawler.tasks import Link

T = TypeVar("T")


def run_watching(settings: Settings, loaded: LoadedSite, job: Callable[[Fetch, Draw | None], Awaitable[T]]) -> T:
    """As `run_probe`. The job can draw if the site has the page type for that."""
    exchanges: list[Exchange] = []

    class WatchingSpider(ProbeSpider):
        @classmethod
        def from_crawler(cls, crawler: Crawler, *args: Any, **kwargs: Any) -> Self:
            crawler.signals.connect(note, signals.response_received)
            return super().from_crawler(crawler, *args, **kwargs)

    def note(response: Response, request: Request) -> None:
        headers = {name.decode(errors="replace").lower(): header(response.headers, name) for name in response.headers}
        if request.meta.get(IS_FOR_TAB) and may_hold_data(
            request.method, response.status, headers.get("content-type", "")
        ):
            sent = {name.lower(): value for name, value in request.meta.get(HEADERS, {}).items()}
            body = request.body.decode(errors="replace") or None
            exchanges.append(Exchange(request.url, body, sent, Page(response.url, response.body, headers)))

    async def with_drawing(fetch: Fetch) -> T:
        async def draw(link: Link) -> tuple[Page, list[Exchange]]:
            exchanges.clear()
            return await fetch(replace(link, page=DRAWN_PAGE)), list(exchanges)

        return await job(fetch, draw if DRAWN_PAGE in loaded.site.pages else None)

    return run_probe(settings, loaded, with_drawing, WatchingSpider)

"""One concern a module. The hooks that every request passes are coroutines, which Scrapy calls at less cost."""

from typing import Any, Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response

from crawler.documents import formats
from crawler.downloader.engine import site_of
from crawler.downloader.headers import header as header
from crawler.meta import DONT_CACHE, START_URL, VERBATIM_URL


class SiteMiddleware:
    def __init__(self, crawler: Crawler) -> None:
        self.crawler = crawler
        self.site = site_of(crawler)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)


def again(request: Request, meta: dict[str, Any] | None = None) -> Request:
    """The same request, whose headers the middlewares will work out afresh, and which no cache is to answer."""
    return request.replace(headers=None, meta=request.meta | (meta or {}) | {DONT_CACHE: True}, dont_filter=True)


def side_request(url: str, cause: Request, **options: Any) -> Request:
    """A request that another needs first, such as for robots.txt or a login."""
    meta = {VERBATIM_URL: True, START_URL: cause.meta.get(START_URL, cause.url), **options.pop("meta", {})}
    return Request(url, meta=meta, dont_filter=True, **options)


def is_html(response: Response) -> bool:
    return formats.is_html(response.body, header(response.headers, b"Content-Type"))

"""The Referer header."""

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured

from crawler import urls
from crawler.meta import REFERER
from crawler.middlewares import SiteMiddleware, stock
from crawler.middlewares.headers import is_same_domain


def referer_for(url: str, page: str) -> str:
    """The page that held the link, without its user name and fragment.

    As from a browser, another site or a plain connection learns only the origin: the rest may be private.
    """
    origin = urls.origin(page)
    is_downgrade = page.startswith("https:") and url.startswith("http:")
    if is_downgrade or not is_same_domain(url, page):
        return origin + "/"
    return origin + page[page.index("/", 8) :].partition("#")[0]


class RefererMiddleware(SiteMiddleware):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._referer = self.site.http.referer
        if self._referer == "none" or not stock.is_enabled(crawler.settings, "REFERER_ENABLED"):
            raise NotConfigured

    async def process_request(self, request: Request) -> None:
        if self._referer != "auto":
            request.headers.setdefault(b"Referer", self._referer)
        elif page := request.meta.get(REFERER):
            request.headers.setdefault(b"Referer", referer_for(request.url, page))

"""Keeps a crawl that starts on a public host away from private addresses, whichever handler sends its requests."""

from scrapy import Request
from scrapy.crawler import Crawler

from crawler import urls
from crawler.downloader.addresses import AddressRule
from crawler.meta import PUBLIC_ONLY, START_URL
from crawler.middlewares import SiteMiddleware


class AddressMiddleware(SiteMiddleware):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._rule = AddressRule(self.site.scope.hosts)

    async def process_request(self, request: Request) -> None:
        meta = request.meta
        start = meta.setdefault(START_URL, request.url)
        meta[PUBLIC_ONLY] = await self._rule.must_be_public(urls.host(request.url), urls.host(start))

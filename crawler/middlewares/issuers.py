"""Fetches the intermediate certificates that a server leaves out, from where its certificate says, as browsers do."""

import asyncio

from scrapy import Request
from scrapy.crawler import Crawler

from crawler import urls
from crawler.downloader.handlers.tls import LARGEST_CERTIFICATE, UntrustedError
from crawler.meta import DONT_CACHE, DONT_OBEY_ROBOTSTXT, DOWNLOAD_MAXSIZE, IS_FOR_ISSUER, ISSUERS
from crawler.middlewares import SiteMiddleware, again, side_request


class IssuerMiddleware(SiteMiddleware):
    """They are asked for like a page, so through the site's proxies and under the address rule."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._by_origin: dict[str, asyncio.Task[str]] = {}

    async def process_request(self, request: Request) -> None:
        if self._by_origin:
            search = self._by_origin.get(urls.origin(request.url))
            request.meta[ISSUERS] = search.result() if search and search.done() else None

    async def process_exception(self, request: Request, exception: Exception) -> Request | None:
        if not isinstance(exception, UntrustedError) or not exception.certificate or IS_FOR_ISSUER in request.meta:
            return None
        origin = urls.origin(request.url)
        if origin not in self._by_origin:
            self._by_origin[origin] = asyncio.create_task(self._find(exception.certificate, request))
        return again(request) if await asyncio.shield(self._by_origin[origin]) else None

    async def _find(self, certificate: bytes, cause: Request) -> str:
        from crawler.downloader.handlers.chains import missing_issuers

        return await missing_issuers(urls.host(cause.url), certificate, lambda url: self._fetch(url, cause))

    async def _fetch(self, url: str, cause: Request) -> bytes:
        meta = {IS_FOR_ISSUER: True, DONT_OBEY_ROBOTSTXT: True, DONT_CACHE: True, DOWNLOAD_MAXSIZE: LARGEST_CERTIFICATE}
        return (await self.crawler.engine.download_async(side_request(url, cause, meta=meta))).body

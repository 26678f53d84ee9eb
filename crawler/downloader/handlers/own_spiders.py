"""Scrapy's own handler for HTTPS, which also reaches servers that leave out their intermediate certificates."""

import asyncio
from functools import cached_property, partial

from OpenSSL import SSL
from scrapy import Request
from scrapy.core.downloader.handlers.http11 import HTTP11DownloadHandler
from scrapy.crawler import Crawler
from scrapy.exceptions import DownloadFailedError
from scrapy.http import Response
from scrapy.responsetypes import responsetypes

from crawler import urls
from crawler.config.http import Http
from crawler.downloader.addresses import AddressRule
from crawler.downloader.handlers.http import HttpHandler
from crawler.downloader.handlers.tls import LARGEST_CERTIFICATE
from crawler.downloader.transfer import PROXY_AUTHORIZATION
from crawler.meta import DOWNLOAD_MAXSIZE, ISSUERS, PROXY, PUBLIC_ONLY

_CERTIFICATE_VERIFY_FAILED = "certificate verify failed"
"""pyOpenSSL gives OpenSSL's reasons only as text."""


class ChainCompletingHandler(HTTP11DownloadHandler):
    """Twisted cannot be given further certificates, so such a server's requests go to the handler of site files."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._searches: dict[str, asyncio.Task[str]] = {}
        """For the missing certificates, by origin."""

    @cached_property
    def _fallback(self) -> HttpHandler:
        return HttpHandler(self.crawler, Http(max_size=self.crawler.settings.getint("DOWNLOAD_MAXSIZE") or 2**40))

    async def download_request(self, request: Request) -> Response:
        origin = urls.origin(request.url)
        if not await self._issuers(origin):
            try:
                return await super().download_request(request)
            except DownloadFailedError as error:
                if not _is_unverified(error):
                    raise
                if origin not in self._searches:
                    self._searches[origin] = asyncio.create_task(self._search(request))
                if not await self._issuers(origin):
                    raise
        sent = request.replace(meta=request.meta | {ISSUERS: await self._issuers(origin)})
        response = await self._fallback.download_request(sent)
        request.meta.update({key: value for key, value in sent.meta.items() if key != ISSUERS})
        return response.replace(cls=responsetypes.from_args(response.headers, response.url, body=response.body))

    async def close(self) -> None:
        await super().close()
        if self._searches:
            await self._fallback.close()

    async def _issuers(self, origin: str) -> str:
        return await asyncio.shield(self._searches[origin]) if origin in self._searches else ""

    async def _search(self, cause: Request) -> str:
        from crawler.downloader.handlers.chains import missing_issuers

        certificate = await self._fallback.certificate_for(cause)
        return await missing_issuers(urls.host(cause.url), certificate, partial(self._fetch, cause))

    async def _fetch(self, cause: Request, url: str) -> bytes:
        """Through the proxy of `cause`, under the address rule, and past the middlewares that add credentials."""
        headers = {name: values for name, values in cause.headers.items() if name == PROXY_AUTHORIZATION}
        meta = {PROXY: cause.meta.get(PROXY), DOWNLOAD_MAXSIZE: LARGEST_CERTIFICATE}
        meta[PUBLIC_ONLY] = await AddressRule(()).must_be_public(urls.host(url), urls.host(cause.url))
        return (await self._fallback.download_request(Request(url, headers=headers, meta=meta))).body


def _is_unverified(error: DownloadFailedError) -> bool:
    causes = [failure.value for failure in getattr(error.__cause__, "reasons", ())]
    return any(isinstance(cause, SSL.Error) and _CERTIFICATE_VERIFY_FAILED in str(cause) for cause in causes)

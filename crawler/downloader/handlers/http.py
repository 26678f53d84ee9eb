"""The download handler for HTTP and HTTPS. Timeouts, signals and the proxy's headers are here, for both clients."""

import asyncio
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from time import monotonic
from typing import Self

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import StopDownload
from scrapy.http import Headers, Response
from twisted.python.failure import Failure
from yarl import URL

from crawler import meta, urls
from crawler.config.http import Http
from crawler.downloader.engine import site_of
from crawler.downloader.errors import ProxyDownError, TimedOutError, TransientError
from crawler.downloader.handlers.aiohttp_transport import AiohttpTransport
from crawler.downloader.handlers.tls import UntrustedError
from crawler.downloader.handlers.transport import Call, Proxy, Transport
from crawler.downloader.headers import announced_size
from crawler.downloader.receivers import Receiver
from crawler.downloader.transfer import PROXY_AUTHORIZATION
from crawler.downloader.waves import in_step

_PROXY_PROBE_SECONDS = 5


class HttpHandler:
    """Sends with aiohttp, or with wreq where the request is to look like a browser's.

    Besides Scrapy's own keys it reads RECEIVER, PUBLIC_ONLY, AS_BROWSER, ISSUERS and SOCKET of `crawler.meta`.
    """

    lazy = False

    def __init__(self, crawler: Crawler, http: Http) -> None:
        self._crawler = crawler
        self._http = http
        address = crawler.settings["DOWNLOAD_BIND_ADDRESS"]
        self._local_address: str | None = address if not address or isinstance(address, str) else address[0]
        self._plain = AiohttpTransport(self._http.verify_tls, self._local_address)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler, site_of(crawler).http)

    @cached_property
    def _browser(self) -> Transport:
        from crawler.downloader.handlers.wreq_transport import WreqTransport

        return WreqTransport(self._http.verify_tls, self._local_address)

    async def close(self) -> None:
        await self._plain.close()
        if "_browser" in vars(self):
            await self._browser.close()

    async def download_request(self, request: Request) -> Response:
        call = _call_for(request)
        limit = request.meta.get(meta.DOWNLOAD_MAXSIZE) or self._http.max_size
        receiver = request.meta.get(meta.RECEIVER) or Receiver(request, limit)
        seconds = request.meta.get(meta.DOWNLOAD_TIMEOUT, self._http.timeout)
        try:
            async with asyncio.timeout(seconds) as timeout:
                answer = _Answer(self._crawler, request, receiver, timeout, seconds)
                if meta.SOCKET in request.meta:
                    return Response(request.url, await self._plain.open_socket(call, *request.meta[meta.SOCKET]))
                await self._transport_for(request, call).send(call, answer)
        except TimeoutError:
            if call.proxy and not receiver.has_begun and not await _takes_connections(call.proxy, seconds):
                raise ProxyDownError("no connection to the proxy (timeout)") from None
            receiver.cut(TimedOutError(f"timeout: no whole answer in {seconds:g} s"))
        except UntrustedError as error:
            if request.meta.get(meta.ISSUERS) is None:
                error.certificate = await self.certificate_for(request)
            raise
        except TransientError as error:
            if answer.is_busy:
                raise
            receiver.cut(error)
        await in_step()
        return await answer.response()

    async def certificate_for(self, request: Request) -> bytes:
        """That of its server, as DER and unverified. Empty where it cannot be had."""
        seconds = request.meta.get(meta.DOWNLOAD_TIMEOUT, self._http.timeout)
        with suppress(TimeoutError):
            return await asyncio.wait_for(self._plain.certificate_of(_call_for(request)), seconds)
        return b""

    def _transport_for(self, request: Request, call: Call) -> Transport:
        # wreq can send headers only as UTF-8, and a cookie must go back as it came.
        if request.meta.get(meta.AS_BROWSER) and all(value.isascii() for _, value in call.headers):
            return self._browser
        return self._plain


class _Answer:
    """Passes what a transport reads on to Scrapy's signals and to the receiver."""

    def __init__(
        self, crawler: Crawler, request: Request, receiver: Receiver, timeout: asyncio.Timeout, seconds: float
    ) -> None:
        self._crawler = crawler
        self._request = request
        self._receiver = receiver
        self._timeout = timeout
        self._seconds = seconds
        self._sent = monotonic()
        self._stop: StopDownload | None = None
        self.is_busy = False
        """Stays True where the receiver raised, which tells its errors from the network's."""

    def begin(self, status: int, headers: Iterable[tuple[bytes, bytes]], protocol: str) -> bool:
        self._request.meta[meta.DOWNLOAD_LATENCY] = monotonic() - self._sent
        self._status = status
        self._headers = Headers(headers)
        self._protocol = protocol
        self.is_busy = True
        self._receiver.begin(status, self._headers)
        return self._goes_on(signals.headers_received, headers=self._headers, body_length=announced_size(self._headers))

    def write(self, chunk: bytes) -> bool:
        self.is_busy = True
        wants_more = self._receiver.write(chunk)
        return self._goes_on(signals.bytes_received, data=chunk) and wants_more

    def _goes_on(self, signal: object, **values: object) -> bool:
        self.is_busy = False
        if self._receiver.is_patient:
            self._timeout.reschedule(asyncio.get_running_loop().time() + self._seconds)
        crawler = self._crawler
        for _, result in crawler.signals.send_catch_log(signal, request=self._request, spider=crawler.spider, **values):
            if isinstance(result, Failure) and isinstance(result.value, StopDownload):
                self._stop = result.value
        return self._stop is None

    async def response(self) -> Response:
        response = Response(self._request.url, self._status, body=await self._receiver.body(), protocol=self._protocol)
        response.headers = self._headers
        if self._stop:
            response.flags.append("download_stopped")
            if self._stop.fail:
                self._stop.response = response
                raise self._stop
        return response


def _call_for(request: Request) -> Call:
    headers = request.headers
    for_site = [
        (name, one) for name, values in headers.items() if name.title() != PROXY_AUTHORIZATION for one in values
    ]
    proxy = None
    if address := request.meta.get(meta.PROXY):
        scheme, _, address = address.rpartition("://")
        for_proxy = [("Proxy-Authorization", value.decode()) for value in headers.getlist(PROXY_AUTHORIZATION)]
        for_proxy += Headers(request.meta.get(meta.PROXY_HEADERS)).to_tuple_list()
        proxy = Proxy(scheme.lower() or "http", address.rstrip("/"), tuple(for_proxy))
    public_only = proxy is None and request.meta.get(meta.PUBLIC_ONLY, False)
    issuers = request.meta.get(meta.ISSUERS) or ""
    host = urls.host(request.url)
    return Call(request.method, request.url, host, for_site, request.body, proxy, public_only, issuers)


async def _takes_connections(proxy: Proxy, seconds: float) -> bool:
    """Tells a proxy that is gone, whose packets vanish, from a site that is slow."""
    url = URL(f"{proxy.scheme}://{proxy.address}")
    try:
        async with asyncio.timeout(min(seconds, _PROXY_PROBE_SECONDS)):
            _, writer = await asyncio.open_connection(url.host, url.port or 1080)
    except OSError:
        return False
    writer.close()
    return True

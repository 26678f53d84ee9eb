"""HTTP and HTTPS on aiohttp, for pages and for files."""

import asyncio
import os
import socket
import ssl
from contextlib import suppress
from time import monotonic
from typing import Self

import aiohttp
from aiohttp import ClientResponse, ClientSession, ClientTimeout
from aiohttp.http import HttpProcessingError
from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Headers, Response
from yarl import URL

from crawler import urls
from crawler.downloader import bodies
from crawler.downloader.addresses import AddressRule, PublicOnlyResolver
from crawler.downloader.engine import site_of
from crawler.downloader.errors import LeftOut, ProxyDownError, TransientError
from crawler.downloader.files import Download
from crawler.downloader.handlers.lenient_parser import ForgivingConnector
from crawler.errors import PageError
from crawler.items import Values

_HEAD_BYTES = 1024
_PACKED_HEAD_BYTES = 192 * 1024
"""Zstandard gives nothing until a whole block is there."""
_MOST_ERROR_BYTES = 256 * 1024
_LONGEST_HEADER = 128 * 1024
_MOST_HEADERS = 1000
_PROXY_PROBE_SECONDS = 5
_NETWORK_ERRORS = (aiohttp.ClientError, HttpProcessingError, OSError)


class HttpHandler:
    """Besides Scrapy's `proxy`, it reads these keys of a request's meta.

    start_url   the start URL that led here, for the address rule
    download    a Download that takes the body
    wants       `html` or `page`: anything else is left out, unread
    first_bytes how much of the body is enough
    socket      makes it a web socket: its protocols, and a function that is given the open connection
    """

    lazy = False

    def __init__(self, crawler: Crawler) -> None:
        site = site_of(crawler)
        self._http = site.http
        self._rule = AddressRule(site.scope.hosts, self._look_up)
        self._sessions: dict[tuple[bool, bool], ClientSession] = {}
        self._sloppy_hosts: set[str] = set()
        self._page_timeout = ClientTimeout(total=self._http.timeout)
        self._file_timeout = ClientTimeout(total=None, connect=self._http.timeout, sock_read=self._http.timeout)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    async def close(self) -> None:
        for session in self._sessions.values():
            await session.close()

    async def download_request(self, request: Request) -> Response:
        meta, host = request.meta, urls.host(request.url)
        proxy, download = meta.get("proxy"), meta.get("download")
        is_checked = await self._rule.must_be_public(host, urls.host(meta.get("start_url", request.url)))
        headers = [
            (name.decode(), value.decode(errors="replace"))
            for name, values in dict.items(request.headers)
            for value in values
        ]
        if is_checked and proxy:
            await self._rule.refuse_private_name(host)
        is_forgiving = host in self._sloppy_hosts
        session = self._session(is_checked and not proxy, is_forgiving)
        if download:
            await download.claim()
        began = monotonic()
        try:
            if "socket" in meta:
                return await self._open_socket(session, request, headers)
            async with session.request(
                request.method,
                _verbatim(request.url),
                headers=[*headers, *download.range_headers().items()] if download else headers,
                data=request.body or None,
                allow_redirects=False,
                proxy=proxy,
                timeout=self._file_timeout if download else self._page_timeout,
            ) as answer:
                meta["download_latency"] = monotonic() - began
                body = await self._read(answer, meta)
        except (*_NETWORK_ERRORS, ValueError) as error:
            if proxy and isinstance(error, TimeoutError) and not await self._takes_connections(URL(proxy)):
                raise ProxyDownError("no connection to the proxy (timeout)") from None
            if not is_forgiving and type(error) is aiohttp.ClientResponseError:
                self._sloppy_hosts.add(host)
                raise TransientError("the answer is not quite HTTP", made_progress=True) from None
            raise self._explain(error, host) from None
        finally:
            if download:
                download.release_unless_whole()
        response = Response(request.url, 200 if answer.status == 206 else answer.status, body=body)
        response.headers = _scrapy_headers(answer)
        return response

    async def _open_socket(self, session: ClientSession, request: Request, headers: list[tuple[str, str]]) -> Response:
        protocols, take = request.meta["socket"]
        url, proxy = _verbatim(request.url), request.meta.get("proxy")
        try:
            async with asyncio.timeout(self._http.timeout):
                take(await session.ws_connect(url, protocols=protocols, headers=headers, proxy=proxy))
        except aiohttp.WSServerHandshakeError as error:
            return Response(request.url, error.status)
        return Response(request.url, 101)

    async def _takes_connections(self, proxy: URL) -> bool:
        """Tells a proxy that is gone, whose packets vanish, from a site that is slow."""
        try:
            async with asyncio.timeout(min(self._http.timeout, _PROXY_PROBE_SECONDS)):
                _, writer = await asyncio.open_connection(proxy.host, proxy.port)
        except OSError:
            return False
        writer.close()
        return True

    def _session(self, public_only: bool, is_forgiving: bool) -> ClientSession:
        if (public_only, is_forgiving) not in self._sessions:
            resolver = aiohttp.ThreadedResolver()
            connector = (ForgivingConnector if is_forgiving else aiohttp.TCPConnector)(
                limit=0,
                ssl=self._http.verify_tls,
                ttl_dns_cache=300,
                resolver=PublicOnlyResolver(resolver) if public_only else resolver,
            )
            self._sessions[public_only, is_forgiving] = ClientSession(
                connector=connector,
                cookie_jar=aiohttp.DummyCookieJar(),
                auto_decompress=False,
                max_line_size=_LONGEST_HEADER,
                max_field_size=_LONGEST_HEADER,
                max_headers=_MOST_HEADERS,
            )
        return self._sessions[public_only, is_forgiving]

    async def _look_up(self, host: str) -> list[str]:
        found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
        return [str(address[0]) for *_, address in found]

    async def _read(self, answer: ClientResponse, meta: Values) -> bytes:
        download: Download | None = meta.get("download")
        if not 200 <= answer.status < 300:
            if download and answer.status == 416:
                download.discard()
                raise TransientError("HTTP 416: the part on disk does not fit the file")
            with suppress(*_NETWORK_ERRORS):  # its status and headers hold even if its body is broken
                return await _read_up_to(answer, _MOST_ERROR_BYTES)
            return b""
        if download:
            return await download.receive(answer)
        http, wants, first_bytes = self._http, meta.get("wants"), meta.get("first_bytes")
        body = await _read_up_to(answer, min(_HEAD_BYTES, first_bytes or _HEAD_BYTES))
        if wants and not _is_surely_page(body, answer):
            if _may_be_packed(body, answer):
                body = await _read_up_to(answer, first_bytes or _PACKED_HEAD_BYTES, body)
            _refuse_unless_page(body, answer, wants)
        if first_bytes:
            return (await _read_up_to(answer, min(first_bytes, http.max_size), body))[:first_bytes]
        if not answer.content.at_eof() and (answer.content_length or 0) <= http.max_size:
            body = await _read_up_to(answer, http.max_size + 1, body)
        if len(body) > http.max_size or not answer.content.at_eof():
            raise bodies.too_large(http.max_size)
        return body

    def _explain(self, error: Exception, host: str) -> PageError:
        """Never with the error's own text where that may hold a proxy's password."""
        if isinstance(error, aiohttp.ClientConnectorCertificateError):
            cause = getattr(error.certificate_error, "verify_message", error.certificate_error)
            return PageError(f"the certificate of {host} is not trusted ({cause}); http.verify_tls: false accepts it")
        if isinstance(error, aiohttp.ClientHttpProxyError):
            kind = ProxyDownError if error.status in (401, 407) else TransientError
            return kind(f"the proxy answered HTTP {error.status}")
        if isinstance(error, aiohttp.ClientConnectorError):
            cause = error.os_error
            why = (
                cause.reason
                if isinstance(cause, ssl.SSLError)
                else os.strerror(cause.errno)
                if cause.errno and cause.errno > 0
                else cause.strerror or cause
            )
            if isinstance(error, aiohttp.ClientProxyConnectionError) or error.host != host.strip("[]"):
                return ProxyDownError(f"no connection to the proxy ({why})")
            return TransientError(f"no connection to {host} ({why})")
        if isinstance(error, TimeoutError):
            return TransientError(f"timeout: no whole answer in {self._http.timeout:g} s", strains_host=True)
        if isinstance(error, aiohttp.ClientPayloadError):
            return TransientError("the connection was cut before the end of the page")
        if isinstance(error, aiohttp.ClientResponseError | HttpProcessingError):
            return TransientError(f"the answer is not valid HTTP ({' '.join(error.message.split())[:100]})")
        if isinstance(error, ValueError):
            return PageError(f"the request cannot be sent ({error})")
        return TransientError(f"the connection was lost ({type(error).__name__})")


def _verbatim(url: str) -> URL:
    parsed = URL(url, encoded=True)
    if not parsed.raw_query_string and "?" in url.partition("#")[0]:  # yarl would drop the mark of an empty query
        return parsed.with_path(parsed.raw_path + "?", encoded=True)
    return parsed


async def _read_up_to(answer: ClientResponse, enough: int, start: bytes = b"") -> bytes:
    chunks, size = [start] if start else [], len(start)
    while size < enough and (chunk := await answer.content.readany()):
        chunks.append(chunk)
        size += len(chunk)
    return b"".join(chunks)


def _is_surely_page(head: bytes, answer: ClientResponse) -> bool:
    says_html = "html" in answer.headers.get("Content-Type", "")
    return says_html and (head.startswith((b"<", b"\x1f\x8b")) or "Content-Encoding" in answer.headers)


def _says_text(answer: ClientResponse) -> bool:
    return answer.content_type.startswith("text/") or answer.content_type.endswith(("json", "xml"))


def _may_be_packed(head: bytes, answer: ClientResponse) -> bool:
    return (_says_text(answer) or "Content-Encoding" in answer.headers) and bodies.looks_binary(head[:_HEAD_BYTES])


def _refuse_unless_page(body: bytes, answer: ClientResponse, wants: str) -> None:
    content_type, coding = answer.headers.get("Content-Type", "").lower(), answer.headers.get("Content-Encoding", "")
    start = body[: 2 * _PACKED_HEAD_BYTES]
    head = bodies.decompress(start, coding, _PACKED_HEAD_BYTES, is_partial=True)
    if head is start and coding and _says_text(answer) and bodies.looks_binary(head):
        return  # it is damaged, which decoding will say
    says_html = "html" in content_type
    if bodies.looks_binary(head) or (wants == "html" and not says_html and not bodies.looks_like_html(head)):
        raise LeftOut(f"it is not a page ({content_type.partition(';')[0] or 'no Content-Type'})")


def _scrapy_headers(answer: ClientResponse) -> Headers:
    grouped: dict[bytes, list[bytes]] = {}
    for name, value in answer.raw_headers:
        grouped.setdefault(name.title(), []).append(value)
    headers = Headers()
    dict.update(headers, grouped)  # they are in Scrapy's form already
    return headers

"""HTTP/1.1 and web sockets on aiohttp: the default client."""

import os
import socket
import ssl
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import aiohttp
from aiohttp import ClientSession
from aiohttp.abc import AbstractResolver, ResolveResult
from aiohttp.http import HttpProcessingError
from yarl import URL

from crawler.downloader.addresses import is_public, refusal
from crawler.downloader.errors import (
    CutShortError,
    NoConnectionError,
    ProxyDownError,
    TransientError,
    UnknownHostError,
)
from crawler.downloader.handlers.aiohttp_leniency import RawHeadersRequest, disguised, forgiving
from crawler.downloader.handlers.tls import UntrustedError, peeking_context, tls_context
from crawler.downloader.handlers.transport import MOST_HEADERS, Call, Proxy, Sink
from crawler.errors import PageError

_LONGEST_HEADER = 128 * 1024
_READ_BUFFER = 64 * 1024
_ERRORS = (aiohttp.ClientError, HttpProcessingError, OSError, ValueError, EOFError)


class _Route(NamedTuple):
    """What needs a session of its own."""

    public_only: bool
    socks: Proxy | None
    is_forgiving: bool
    has_raw_headers: bool


class PublicOnlyResolver(AbstractResolver):
    """Checks the very addresses that will be connected to, so that a second look-up cannot answer otherwise."""

    def __init__(self, inner: AbstractResolver) -> None:
        self._inner = inner

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_INET
    ) -> list[ResolveResult]:
        found = [result for result in await self._inner.resolve(host, port, family) if is_public(result["host"])]
        if not found:
            raise refusal(host)
        return found

    async def close(self) -> None:
        await self._inner.close()


class AiohttpTransport:
    def __init__(self, verifies_tls: bool, local_address: str | None = None) -> None:
        self._verifies_tls = verifies_tls
        self._local_address = local_address
        self._sessions: dict[_Route, ClientSession] = {}
        self._sloppy_hosts: set[str] = set()
        self._errors: tuple[type[Exception], ...] = _ERRORS

    async def close(self) -> None:
        for session in self._sessions.values():
            await session.close()

    async def send(self, call: Call, sink: Sink) -> None:
        was_sloppy = call.host in self._sloppy_hosts
        try:
            session, options = self._prepare(call)
            async with session.request(
                call.method, _verbatim(call.url), data=call.body or None, allow_redirects=False, **options
            ) as answer:
                # Nothing is awaited before the body: after a cut, aiohttp drops what has arrived and not been read.
                protocol = "HTTP/1.0" if answer.version == aiohttp.HttpVersion10 else "HTTP/1.1"
                wants_more = sink.begin(answer.status, answer.raw_headers, protocol)
                while wants_more and (chunk := await answer.content.readany()):
                    wants_more = sink.write(chunk)
        except self._errors as error:
            if type(error) is aiohttp.ClientResponseError and not was_sloppy:
                self._sloppy_hosts.add(call.host)
                raise TransientError("the answer is not quite HTTP", made_progress=True) from None
            raise _explained(error, call) from None

    async def open_socket(self, call: Call, protocols: Sequence[str], take: Callable[[Any], object]) -> int:
        """Gives the open connection to `take`, and the status of the handshake to the caller."""
        try:
            session, options = self._prepare(call)
            take(await session.ws_connect(_verbatim(call.url), protocols=protocols, **options))
        except aiohttp.WSServerHandshakeError as error:
            return error.status
        except self._errors as error:
            raise _explained(error, call) from None
        return 101

    async def certificate_of(self, call: Call) -> bytes:
        """The server's own, unverified, by the way that the call takes. No request is sent."""
        seen: list[bytes] = []
        session, options = self._prepare(call)
        options["ssl"] = peeking_context(call.host, seen)
        with suppress(*self._errors):
            await session.head(_verbatim(call.url), **options)
        return seen[0] if seen else b""

    def _prepare(self, call: Call) -> tuple[ClientSession, dict[str, Any]]:
        try:
            headers = [(name.decode(), value.decode()) for name, value in call.headers]
            is_raw = False
        except UnicodeDecodeError:
            headers = [(disguised(name), disguised(value)) for name, value in call.headers]
            is_raw = True
        options: dict[str, Any] = {"headers": headers}
        proxy = call.proxy
        is_tls = call.url.startswith("https:")
        if is_tls or (proxy and proxy.scheme == "https"):
            options["ssl"] = tls_context(self._verifies_tls, call.issuers)
        if proxy and not proxy.is_socks:
            options["proxy"] = f"{proxy.scheme}://{proxy.address}"
            if is_tls:  # in the CONNECT alone
                options["proxy_headers"] = dict(proxy.headers)
            else:
                headers += proxy.headers
        socks = proxy if proxy and proxy.is_socks else None
        route = _Route(call.public_only, socks, call.host in self._sloppy_hosts, is_raw)
        if route not in self._sessions:
            self._sessions[route] = self._new_session(route)
        return self._sessions[route], options

    def _new_session(self, route: _Route) -> ClientSession:
        connector = self._connector(route)
        return ClientSession(
            connector=forgiving(connector) if route.is_forgiving else connector,
            request_class=RawHeadersRequest if route.has_raw_headers else aiohttp.ClientRequest,
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(),
            auto_decompress=False,
            read_bufsize=_READ_BUFFER,
            max_line_size=_LONGEST_HEADER,
            max_field_size=_LONGEST_HEADER,
            max_headers=MOST_HEADERS,
        )

    def _connector(self, route: _Route) -> aiohttp.TCPConnector:
        options: dict[str, Any] = {"limit": 0, "force_close": route.is_forgiving, "ttl_dns_cache": 300}
        if route.socks:
            import aiohttp_socks as socks

            self._errors = (*_ERRORS, socks.ProxyError, socks.ProxyConnectionError, socks.ProxyTimeoutError)
            url = URL(f"//{route.socks.address}")
            user, password = route.socks.credentials or (None, None)
            return socks.ProxyConnector(
                url.host or "", url.port or 1080, username=user, password=password, rdns=True, **options
            )
        resolver = aiohttp.ThreadedResolver()
        return aiohttp.TCPConnector(
            resolver=PublicOnlyResolver(resolver) if route.public_only else resolver,
            local_addr=(self._local_address, 0) if self._local_address else None,
            **options,
        )


def _verbatim(url: str) -> URL:
    parsed = URL(url, encoded=True)
    if not parsed.raw_query_string and "?" in url.partition("#")[0]:  # yarl would drop the mark of an empty query
        return parsed.with_path(parsed.raw_path + "?", encoded=True)
    return parsed


def _tls_error(error: BaseException | None) -> ssl.SSLError | None:
    """The innermost one, which has OpenSSL's reason."""
    if error is None:
        return None
    return _tls_error(error.__cause__) or (error if isinstance(error, ssl.SSLError) else None)


def _explained(error: Exception, call: Call) -> PageError:
    """Never with the error's own text where that may hold a proxy's password."""
    if isinstance(tls := _tls_error(error), ssl.SSLCertVerificationError):
        return UntrustedError(call.host, tls.verify_message)
    if type(error).__module__.startswith("aiohttp_socks"):  # it has a code where the proxy speaks of the site
        return (TransientError if getattr(error, "error_code", None) else ProxyDownError)(f"SOCKS proxy: {error}")
    if isinstance(error, aiohttp.ClientHttpProxyError):
        kind = ProxyDownError if error.status in (401, 407) else TransientError
        return kind(f"the proxy answered HTTP {error.status}")
    if isinstance(error, aiohttp.ClientConnectorError):
        cause = error.os_error
        has_code = cause.errno and cause.errno > 0
        why = tls.reason if tls else os.strerror(cause.errno or 0) if has_code else cause.strerror or str(cause)
        why = why or "it hung up before TLS was set up, so it may not speak https"  # asyncio gives that no text
        if isinstance(error, aiohttp.ClientProxyConnectionError) or (
            call.proxy and error.host != call.host.strip("[]")
        ):
            return ProxyDownError(f"no connection to the proxy ({why})")
        is_unknown = isinstance(error, aiohttp.ClientConnectorDNSError)
        return (UnknownHostError if is_unknown else NoConnectionError)(f"no connection to {call.host} ({why})")
    if isinstance(error, aiohttp.ClientPayloadError):
        return CutShortError()
    if isinstance(error, aiohttp.ClientResponseError | HttpProcessingError):
        return TransientError(f"the answer is not valid HTTP ({' '.join(error.message.split())[:100]})")
    if isinstance(error, ValueError):
        return PageError(f"the request cannot be sent ({error})")
    return TransientError(f"the connection was lost ({type(error).__name__})")

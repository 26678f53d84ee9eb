"""Chrome's TLS handshake, HTTP/2 and headers, on wreq."""

import re
import ssl
from inspect import getmembers, isclass
from ipaddress import ip_address
from pathlib import Path
from time import monotonic
from typing import Any

import wreq
from wreq import exceptions
from wreq.dns import DnsOptions
from wreq.http1 import Http1Options

from crawler.downloader.addresses import is_public, literal_address, look_up, refusal
from crawler.downloader.errors import (
    CutShortError,
    NoConnectionError,
    ProxyDownError,
    TransientError,
    UnknownHostError,
)
from crawler.downloader.handlers.tls import UntrustedError
from crawler.downloader.handlers.transport import MOST_HEADERS, Call, Proxy, Sink
from crawler.errors import PageError

CHROME_VERSION = max(int(name[6:]) for name in dir(wreq.Profile) if re.fullmatch(r"Chrome\d+", name))
_HEADER_ORDER = """Host Connection Content-Length Cache-Control sec-ch-ua sec-ch-ua-mobile sec-ch-ua-platform Origin
    Content-Type Upgrade-Insecure-Requests User-Agent Accept Sec-Fetch-Site Sec-Fetch-Mode Sec-Fetch-User Sec-Fetch-Dest
    Referer Accept-Encoding Accept-Language Cookie Range If-Range If-None-Match If-Modified-Since Priority"""
_ERRORS: tuple[Any, ...] = (RuntimeError, *(kind for _, kind in getmembers(exceptions, isclass)))
_UNTRUSTED = "expired, for another host, or its intermediate certificate or authority is not in SSL_CERT_FILE"
"""wreq does not say which."""
_MOST_CLIENTS = 512
_ADDRESSES_KEPT_SECONDS = 300


class WreqTransport:
    def __init__(self, verifies_tls: bool, local_address: str | None = None) -> None:
        self._options: dict[str, Any] = {
            "emulation": wreq.Emulation(
                profile=getattr(wreq.Profile, f"Chrome{CHROME_VERSION}"), platform=wreq.Platform.Windows
            ),
            "orig_headers": _HEADER_ORDER.split(),
            "redirect": wreq.redirect.Policy.none(),
            "no_proxy": True,  # the environment's proxies are a middleware's to choose
            "tls_verify": verifies_tls and _authorities(),
            "http1_options": Http1Options(
                max_headers=MOST_HEADERS,
                ignore_invalid_headers_in_responses=True,
                allow_spaces_after_header_name_in_responses=True,
                allow_obsolete_multiline_headers_in_responses=True,
            ),
        } | dict.fromkeys(("cookie_store", "referer", "gzip", "brotli", "deflate", "zstd"), False)
        if local_address:
            self._options["local_address"] = ip_address(local_address)
        self._client = wreq.Client(dns_options=DnsOptions(system_dns=True), **self._options)
        self._pinned: dict[tuple[str, bool, str], tuple[wreq.Client, float]] = {}

    async def close(self) -> None:
        for client in (self._client, *(client for client, _ in self._pinned.values())):
            client.close()

    async def send(self, call: Call, sink: Sink) -> None:
        client = await self._own_client(call) if call.public_only or call.issuers else self._client
        if (method := getattr(wreq.Method, call.method, None)) is None:
            raise PageError(f"the request cannot be sent (the method {call.method})")
        options: dict[str, Any] = {"body": call.body} if call.body or call.method == "POST" else {}
        try:
            headers = wreq.HeaderMap()
            for name, value in call.headers:
                headers.append(name.decode(), value.decode())
            if call.proxy:
                options["proxy"] = _proxy(call.proxy)
            async with client.request(method, call.url, headers=headers, **options) as answer:
                pairs = [(bytes(name).title(), bytes(value)) for name, value in answer.headers]
                protocol = "HTTP/2" if answer.version == wreq.Version.HTTP_2 else "HTTP/1.1"
                if not sink.begin(answer.status.as_int(), pairs, protocol):
                    return
                async with answer.stream() as chunks:
                    async for chunk in chunks:
                        if isinstance(chunk, memoryview) and not sink.write(bytes(chunk)):  # else it is a trailer
                            return
        except _ERRORS as error:
            raise _explained(error, call) from None

    async def _own_client(self, call: Call) -> wreq.Client:
        """One for just this host's public addresses, or its certificates. wreq takes them only when one is built."""
        key = (call.host, call.public_only, call.issuers)
        if self._pinned.get(key, (None, 0))[1] < monotonic():
            dns = DnsOptions(system_dns=True)
            if call.public_only:
                dns.add_resolve(call.host, await _public_addresses(call.host))
            options = self._options | ({"tls_verify": _authorities(call.issuers)} if call.issuers else {})
            if len(self._pinned) >= _MOST_CLIENTS:
                del self._pinned[next(iter(self._pinned))]
            self._pinned[key] = wreq.Client(dns_options=dns, **options), monotonic() + _ADDRESSES_KEPT_SECONDS
        return self._pinned[key][0]


async def _public_addresses(host: str) -> list[Any]:
    try:
        found = [literal] if (literal := literal_address(host)) else await look_up(host)
    except (OSError, UnicodeError) as error:
        raise UnknownHostError(f"no connection to {host} ({error})") from None
    if not (public := [ip_address(address) for address in found if is_public(address)]):
        raise refusal(host)
    return public


def _authorities(issuers: str = "") -> Any:
    """The same that aiohttp trusts. wreq would take its own list, and ignore SSL_CERT_FILE."""
    bundle = ssl.get_default_verify_paths().cafile
    return wreq.tls.CertStore.from_pem_stack(Path(bundle).read_bytes() + b"\n" + issuers.encode()) if bundle else True


def _proxy(proxy: Proxy) -> wreq.Proxy:
    if proxy.is_socks:  # the proxy looks the host up, as it does for Chrome
        user, password = proxy.credentials or (None, None)
        login: dict[str, Any] = {"username": user, "password": password} if user else {}
        return wreq.Proxy.all(f"socks5h://{proxy.address}", **login)
    return wreq.Proxy.all(f"{proxy.scheme}://{proxy.address}", custom_http_headers=dict(proxy.headers))


def _explained(error: Exception, call: Call) -> PageError:
    """wreq's own text holds the whole URL, so only the cause is taken from it."""
    text = str(error).replace(call.url, "")
    found = re.search(r'(?:message|reason): (?:Some\()?"([^"]+)"', text)
    why = found[1] if found else type(error).__name__
    if "CERTIFICATE_VERIFY_FAILED" in text:
        return UntrustedError(call.host, _UNTRUSTED)
    if isinstance(error, exceptions.ProxyConnectionError):
        if re.search("TunnelUnsuccessful|HostUnreachable|NetworkUnreachable|ConnectionRefused\\)|TtlExpired", text):
            return TransientError("the proxy did not reach the site")
        return ProxyDownError(f"no connection to the proxy ({why if found else 'it refuses us or our password'})")
    if isinstance(error, exceptions.ConnectionError | exceptions.TlsError):
        return (UnknownHostError if "dns error" in text else NoConnectionError)(f"no connection to {call.host} ({why})")
    if isinstance(error, exceptions.DecodingError | exceptions.BodyError):
        return CutShortError()
    if isinstance(error, exceptions.BuilderError | RuntimeError):
        return PageError("the request cannot be sent (its URL or a header is malformed)")
    if "Parse(" in text:
        return TransientError("the answer is not valid HTTP")
    return TransientError(f"the connection was lost ({why})")

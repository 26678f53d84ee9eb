"""A crawl that starts on a public host is never led to a loopback, private or link-local address."""

import asyncio
import socket
from collections.abc import Awaitable, Callable, Collection
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from aiohttp.abc import AbstractResolver, ResolveResult

from crawler.downloader.errors import LeftOut

Resolve = Callable[[str], Awaitable[list[str]]]
_NAT64 = ip_network("64:ff9b::/96")


def is_public(address: str) -> bool:
    ip = ip_address(address.partition("%")[0])
    if isinstance(ip, IPv6Address):
        ip = ip.ipv4_mapped or ip.sixtofour or (IPv4Address(int(ip) & 0xFFFFFFFF) if ip in _NAT64 else ip)
    return ip.is_global and not ip.is_multicast


def literal_address(host: str) -> str | None:
    """The address that a host stands for without a look-up."""
    if host.rstrip(".") == "localhost" or host.rstrip(".").endswith(".localhost"):
        return "127.0.0.1"
    try:
        return str(ip_address(host.strip("[]")))
    except ValueError:
        return None


def refusal(host: str) -> LeftOut:
    return LeftOut(f"{host} is a private address; name it in scope.hosts to allow it")


class AddressRule:
    def __init__(self, named_hosts: Collection[str], resolve: Resolve) -> None:
        self._named, self._resolve = named_hosts, resolve
        self._looked_up: dict[str, asyncio.Future[bool]] = {}

    async def must_be_public(self, host: str, start_host: str) -> bool:
        """Whether the addresses of `host` are to be checked as they are looked up. Raises LeftOut for a literal one."""
        if host in self._named:
            return False
        start = self._verdict(start_host)
        if not (start.result() if start.done() else await asyncio.shield(start)):
            return False
        if (literal := literal_address(host)) and not is_public(literal):
            raise refusal(host)
        return True

    async def refuse_private_name(self, host: str) -> None:
        """For a request through a proxy, whose own look-up we cannot see. A name that is unknown here passes."""
        if not await asyncio.shield(self._verdict(host)):
            raise refusal(host)

    def _verdict(self, host: str) -> asyncio.Future[bool]:
        if host not in self._looked_up:
            self._looked_up[host] = asyncio.ensure_future(self._is_public_host(host))
        return self._looked_up[host]

    async def _is_public_host(self, host: str) -> bool:
        try:
            addresses = [literal] if (literal := literal_address(host)) else await self._resolve(host)
        except (OSError, UnicodeError):
            return True
        return not addresses or any(map(is_public, addresses))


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

"""A crawl that starts on a public host is never led to a loopback, private or link-local address."""

import asyncio
import socket
from collections.abc import Awaitable, Callable, Collection
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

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


async def look_up(host: str) -> list[str]:
    found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
    return [str(address[0]) for *_, address in found]


class AddressRule:
    def __init__(self, named_hosts: Collection[str], resolve: Resolve = look_up) -> None:
        self._named = named_hosts
        self._resolve = resolve
        self._looked_up: dict[str, asyncio.Future[bool]] = {}

    async def must_be_public(self, host: str, start_host: str) -> bool:
        """Whether only public addresses of `host` may be connected to. Raises LeftOut where it has none.

        A name that is unknown here passes, since a proxy may know it.
        """
        if host in self._named or not await self._is_public(start_host):
            return False
        if host != start_host and not await self._is_public(host):
            raise refusal(host)
        return True

    async def _is_public(self, host: str) -> bool:
        if (verdict := self._looked_up.get(host)) is None:
            verdict = self._looked_up[host] = asyncio.ensure_future(self._has_public_address(host))
        return verdict.result() if verdict.done() else await asyncio.shield(verdict)

    async def _has_public_address(self, host: str) -> bool:
        try:
            addresses = [literal] if (literal := literal_address(host)) else await self._resolve(host)
        except (OSError, UnicodeError):
            return True
        return not addresses or any(map(is_public, addresses))

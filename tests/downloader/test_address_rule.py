"""The rule as a function of a stub resolver. Nothing here opens a socket."""

import asyncio

import pytest

from crawler import urls
from crawler.downloader.addresses import AddressRule
from crawler.downloader.errors import LeftOut
from crawler.downloader.handlers.aiohttp_transport import PublicOnlyResolver

PUBLIC = "93.184.215.14"
NAMES = {
    "shop.example": [PUBLIC],
    "cdn.example": [PUBLIC],
    "intranet.example": ["10.0.0.5"],
    "mixed.example": ["192.168.0.1", PUBLIC],
}


async def look_up(host):
    if host not in NAMES:
        raise OSError("no such name")
    return NAMES[host]


class StubResolver:
    async def resolve(self, host, port, family):
        return [{"host": address} for address in await look_up(host)]


def is_checked(host, start="shop.example", named=()):
    return asyncio.run(AddressRule(named, look_up).must_be_public(urls.host(urls.from_user(host)), start))


@pytest.mark.parametrize(
    "host",
    "127.0.0.1 127.1 0x7f.1 2130706433 0.0.0.0 localhost LOCALHOST. a.localhost 10.1.2.3 172.16.0.1 192.168.1.1 "  # noqa: SIM905
    "169.254.1.1 100.64.0.1 224.0.0.1 [::1] [::] [fe80::1] [fd00::1] [::ffff:10.0.0.1] [64:ff9b::a00:1] "
    "[2002:a00:1::]".split(),
)
def test_a_public_start_is_not_led_to_a_private_address(host):
    with pytest.raises(LeftOut, match=r"scope\.hosts"):
        is_checked(host)


def test_who_is_checked():
    assert is_checked("cdn.example") and is_checked(PUBLIC) and is_checked("shop.example")
    assert is_checked("cdn.example", start="unknown.example")
    assert not is_checked("10.1.2.3", named=["10.1.2.3"])
    assert not is_checked("10.1.2.3", start="intranet.example")
    assert not is_checked("10.1.2.3", start="127.0.0.1")


def test_only_public_addresses_of_a_name_are_connected_to():
    resolver = PublicOnlyResolver(StubResolver())
    assert asyncio.run(resolver.resolve("mixed.example")) == [{"host": PUBLIC}]
    with pytest.raises(LeftOut):
        asyncio.run(resolver.resolve("intranet.example"))


def test_a_private_name_is_not_handed_to_any_handler_or_proxy():
    async def refused(host):
        try:
            await AddressRule((), look_up).must_be_public(host, "shop.example")
        except LeftOut:
            return True
        return False

    assert [host for host in [*NAMES, "unknown.example"] if asyncio.run(refused(host))] == ["intranet.example"]

"""What the handler and an HTTP client agree on."""

from base64 import b64decode
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Protocol

from crawler.errors import PageError

PROXY_SCHEMES = ("http", "https", "socks5", "socks5h")
MOST_HEADERS = 1000


@dataclass(frozen=True, slots=True)
class Proxy:
    scheme: str
    address: str
    """Host and port."""
    headers: tuple[tuple[str, str], ...] = ()
    """For the proxy alone, with its Proxy-Authorization."""

    def __post_init__(self) -> None:
        if self.scheme not in PROXY_SCHEMES:  # a client might pass such a proxy by
            raise PageError(f"'{self.scheme}' is not a kind of proxy; use {', '.join(PROXY_SCHEMES)}")

    @property
    def is_socks(self) -> bool:
        return self.scheme.startswith("socks")

    @property
    def credentials(self) -> tuple[str, str] | None:
        token = dict(self.headers).get("Proxy-Authorization", "").partition(" ")[2]
        user, _, password = b64decode(token).decode(errors="replace").partition(":")
        return (user, password) if user else None


@dataclass(slots=True)
class Call:
    """A request as it goes on the wire."""

    method: str
    url: str
    host: str
    headers: list[tuple[bytes, bytes]]
    body: bytes
    proxy: Proxy | None
    public_only: bool
    """Whether the addresses connected to must be public."""
    issuers: str = ""
    """The intermediate certificates, as PEM, that the server leaves out."""


class Sink(Protocol):
    """Takes an answer. Each method says whether more of it is wanted."""

    def begin(self, status: int, headers: Iterable[tuple[bytes, bytes]], protocol: str) -> bool: ...
    def write(self, chunk: bytes) -> bool: ...


class Transport(Protocol):
    async def send(self, call: Call, sink: Sink) -> None:
        """Follows no redirect, keeps no cookie, undoes no compression, and has no timeout of its own.

        Raises:
            TransientError: for a fault of the network, in words that hold no URL or password.
            PageError: where trying again is of no use.
        """

    async def close(self) -> None: ...

"""The kept pages of a store. A page's body is kept apart, under its hash, so that the same bytes are kept once."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

import msgspec
from xxhash import xxh3_128_hexdigest

from crawler.items import Record
from crawler.tasks import Task


def body_hash(body: bytes) -> str:
    return xxh3_128_hexdigest(body)


@dataclass(slots=True)
class FetchedPage:
    """A page on its way to the store. Secrets in it are hidden."""

    id: str
    """The same for the same task and body."""
    url: str
    """After redirects."""
    status: int
    headers: dict[str, str]
    encoding: str
    body: bytes = field(repr=False)
    body_hash: str
    fetch_time: int
    secrets: Collection[str] = ()
    """The marks that stand for secrets in its body, URL and headers."""


class KeptPage(Record):
    """One version of a page, with all that is needed to read it again but its body."""

    id: str
    task: Task
    url: str
    body_hash: str = msgspec.field(name="body")
    first_time: int
    time: int
    """When this version was first and last stored."""
    fetch_time: int = 0
    """By the clock that its relative dates were read with."""
    status: int = 200
    headers: dict[str, str] = msgspec.field(default_factory=dict)
    encoding: str = "utf-8"
    is_doubted: bool = msgspec.field(name="doubted", default=False)
    secrets: list[str] = msgspec.field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Body:
    hash: str
    dictionary: str
    """The hash of the body that it was compressed against, if any. That one has no dictionary itself."""
    data: bytes = field(repr=False)


class PageStore(ABC):
    @abstractmethod
    def put_pages(self, site: str, pages: Sequence[KeptPage]) -> None:
        """Inserts or replaces them. A page keeps its `first_time`."""

    @abstractmethod
    def get_pages(self, site: str, ids: Collection[str]) -> dict[str, KeptPage]: ...

    @abstractmethod
    def scan_pages(self, site: str, page: str | None = None) -> Iterator[list[KeptPage]]:
        """In the order in which they were first kept, in batches. `page` is a page type."""

    @abstractmethod
    def scan_page_ids(self, site: str, before: int) -> Iterator[list[str]]:
        """Of the pages that were last fetched before that time."""

    @abstractmethod
    def pages_in_use(self, site: str, ids: Collection[str], undo_limit: int) -> set[str]:
        """Those that are the `kept_page` of an item, or of one that an event after `undo_limit` replaced."""

    @abstractmethod
    def delete_pages(self, site: str, ids: Collection[str], before: int) -> None:
        """Spares those that have been fetched again since `before`. Their bodies stay."""

    @abstractmethod
    def put_bodies(self, site: str, bodies: Sequence[Body]) -> None:
        """In order, and only those that are not there yet."""

    @abstractmethod
    def get_body(self, site: str, hash: str) -> Body | None: ...

    @abstractmethod
    def known_bodies(self, site: str, hashes: Collection[str]) -> set[str]: ...

    @abstractmethod
    def scan_body_hashes(self, site: str) -> Iterator[list[str]]: ...

    @abstractmethod
    def delete_unused_bodies(self, site: str, hashes: Collection[str]) -> int:
        """Deletes those of them that are neither a page's body nor another body's dictionary, and counts them."""

"""The items of a store, and their history."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypedDict, Unpack

from crawler.items import Change, StoredItem
from crawler.store.base import T

UNUSUAL = '"unusual":true'
"""How `Tracking.is_from_unusual_page` is stored."""


class ItemFilter(TypedDict, total=False):
    """None is as good as left out."""

    page: str | None
    since: int | None
    """New, changed, gone or back since then."""
    gone: bool | None
    search: str | None
    """In any letter case: in the URL, in a text or number, or in one that is a member of a list."""
    seen_by: tuple[str, str] | None
    """A scope's id and a run's: that run found them."""
    unseen_by: tuple[str, str] | None
    """Not gone, and last found in that scope by another run."""
    pending: bool
    """Only those with values that wait for a verdict."""
    unusual: bool
    """Only those from a page that is unlike the others of its type."""
    held: bool
    """Only held items. Otherwise they are left out."""


class ChangeFilter(TypedDict, total=False):
    page: str | None
    since: int | None
    key: str | None
    run: str | None


@dataclass(frozen=True)
class ItemTotal:
    """The items of one page type."""

    site: str
    page: str
    stored: int
    gone: int
    """How many of the stored ones are."""


def mentions(values: Iterable[Any], search: str) -> bool:
    """What `ItemFilter.search` means. Anything mentions an empty one."""
    members = (one for value in values for one in (value if type(value) is list else [value]))
    return not search or any(type(one) in (str, int, float) and search.lower() in str(one).lower() for one in members)


class ItemStore(ABC):
    @abstractmethod
    def get_items(self, site: str, keys: Collection[str]) -> dict[str, StoredItem]: ...

    def items_in_order(self, site: str, keys: Sequence[str]) -> list[StoredItem]:
        found = self.get_items(site, keys)
        return [found[key] for key in keys if key in found]

    @abstractmethod
    def put_items(self, site: str, items: Sequence[StoredItem], changes: Sequence[Change] = ()) -> None:
        """Inserts or replaces items. Their changes are written first, each at most once."""

    @abstractmethod
    def put_sightings(self, site: str, items: Sequence[StoredItem]) -> None:
        """Of items that are stored, writes only `update_time`, `task`, `seen`, `start` and `tracking`."""

    @abstractmethod
    def delete_items(self, site: str, keys: Collection[str]) -> None:
        """Their history stays."""

    @abstractmethod
    def rekey_items(self, site: str, new_keys: Mapping[str, str]) -> None:
        """Each item takes its new key, with its place and history, and replaces any item that had that key.

        History moves even where its item is no longer there. No key may be both old and new.
        """

    @abstractmethod
    def scan_items(self, site: str, **wanted: Unpack[ItemFilter]) -> Iterator[list[StoredItem]]:
        """Items in the order in which they were first stored, in batches."""

    @abstractmethod
    def find_items(
        self,
        site: str,
        offset: int = 0,
        limit: int = 50,
        sort: str | None = None,
        descending: bool = False,
        **wanted: Unpack[ItemFilter],
    ) -> list[StoredItem]:
        """One page of a listing. `sort` is a field or one of the four times.

        Empty values are least, a list counts as its first member, and A to Z as a to z. Ties stay in stored order.
        """

    @abstractmethod
    def read_sorted_keys(
        self, site: str, sort: str | None, read: Callable[[Iterator[str]], T], **wanted: Unpack[ItemFilter]
    ) -> T:
        """Hands `read` the keys of a whole listing, in `find_items`' order, and again after an outage.

        It keeps no writer waiting.
        """

    @abstractmethod
    def items_version(self, site: str) -> object:
        """Cheap, and another once a run, replay, accept or undo has changed the site's items.

        None where that cannot be told just now.
        """

    def count_items(self, site: str, **wanted: Unpack[ItemFilter]) -> int:
        page, gone = wanted.get("page"), wanted.get("gone")
        if any(value not in (None, False) for name, value in wanted.items() if name not in ("page", "gone")):
            return self._count_items(site, wanted)
        totals = [total for total in self.item_totals(site) if page in (None, total.page)]
        return sum(t.stored if gone is None else t.gone if gone else t.stored - t.gone for t in totals)

    @abstractmethod
    def item_totals(self, site: str | None = None) -> list[ItemTotal]:
        """Of one site or all, without held items. The store keeps these figures, so asking is cheap."""

    @abstractmethod
    def scan_changes(self, site: str, **wanted: Unpack[ChangeFilter]) -> Iterator[list[Change]]:
        """Oldest first, in batches."""

    @abstractmethod
    def latest_changes(self, limit: int, site: str | None = None) -> list[tuple[str, Change]]:
        """Each with its site, newest first. Where they are large, fewer than `limit`."""

    @abstractmethod
    def delete_changes(self, site: str, ids: Collection[str]) -> None: ...

    @abstractmethod
    def _count_items(self, site: str, wanted: ItemFilter) -> int: ...

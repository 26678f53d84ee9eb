"""The items of a store."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import TypedDict, Unpack

from crawler.items import StoredItem


class ItemFilter(TypedDict, total=False):
    """None is as good as left out."""

    page: str | None
    since: int | None
    """With an event since then that is not minor."""
    gone: bool | None
    seen_by: tuple[str, str] | None
    """A scope's id and a run's: that run found them."""
    unseen_by: tuple[str, str] | None
    """Not gone, and last found in that scope by another run."""
    pending: bool
    """Only those with values that wait for a verdict."""
    held: bool
    """Only held items. Otherwise they are left out."""


@dataclass(frozen=True)
class ItemTotal:
    """The items of one page type."""

    site: str
    page: str
    stored: int
    gone: int
    """How many of the stored ones are."""


class ItemStore(ABC):
    @abstractmethod
    def get_items(self, site: str, keys: Collection[str]) -> dict[str, StoredItem]: ...

    def items_in_order(self, site: str, keys: Sequence[str]) -> list[StoredItem]:
        found = self.get_items(site, keys)
        return [found[key] for key in keys if key in found]

    @abstractmethod
    def put_items(self, site: str, items: Sequence[StoredItem]) -> None:
        """Inserts or replaces items, with no event. What changes an export must use `add_to_log`."""

    @abstractmethod
    def put_sightings(self, site: str, items: Sequence[StoredItem]) -> None:
        """Of items that are stored, writes only `update_time`, `task`, `seen`, `start` and `tracking`."""

    @abstractmethod
    def scan_items(self, site: str, **wanted: Unpack[ItemFilter]) -> Iterator[list[StoredItem]]:
        """Items in the order in which they were first stored, in batches."""

    @abstractmethod
    def find_items(
        self, site: str, offset: int = 0, limit: int = 50, descending: bool = False, **wanted: Unpack[ItemFilter]
    ) -> list[StoredItem]:
        """A stretch of the order in which items were first stored."""

    def count_items(self, site: str, **wanted: Unpack[ItemFilter]) -> int:
        page = wanted.get("page")
        gone = wanted.get("gone")
        if any(value not in (None, False) for name, value in wanted.items() if name not in ("page", "gone")):
            return self._count_items(site, wanted)
        totals = [total for total in self.item_totals(site) if page in (None, total.page)]
        return sum(t.stored if gone is None else t.gone if gone else t.stored - t.gone for t in totals)

    @abstractmethod
    def item_totals(self, site: str | None = None) -> list[ItemTotal]:
        """Of one site or all, without held items. The store keeps these figures, so asking is cheap."""

    @abstractmethod
    def _count_items(self, site: str, wanted: ItemFilter) -> int: ...

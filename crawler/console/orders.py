"""The order of each recent listing, so that a large site is sorted or searched once, and not for every page."""

import tempfile
import weakref
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice
from operator import itemgetter
from threading import Lock

import orjson

from crawler.console.rendering import Recent
from crawler.export.search import sort_key
from crawler.export.selection import Selection, selected_items
from crawler.export.whole_files import explaining_write_errors
from crawler.housekeeping.marks import MARK
from crawler.items import TIME_FIELDS, StoredItem
from crawler.runs.records import RUN
from crawler.store import Store

_KEYS_A_BLOCK = 500
_BYTES_IN_MEMORY = 256 * 1024


class Order:
    """Item keys by position. Many of them go to a temporary file."""

    def __init__(self, keys: Iterator[str]) -> None:
        self._file = tempfile.SpooledTemporaryFile(_BYTES_IN_MEMORY)  # noqa: SIM115
        self._lock = Lock()
        weakref.finalize(self, self._file.close)
        self._offsets = []
        self.total = 0
        while block := list(islice(keys, _KEYS_A_BLOCK)):
            self._offsets.append(self._file.tell())
            self._file.write(orjson.dumps(block) + b"\n")
            self.total += len(block)

    def keys(self, start: int, end: int) -> list[str]:
        first, skipped = divmod(start, _KEYS_A_BLOCK)
        keys: list[str] = []
        with self._lock:
            for offset in self._offsets[first : -(-end // _KEYS_A_BLOCK)]:
                self._file.seek(offset)
                keys += orjson.loads(self._file.readline())
        return keys[skipped : skipped + end - start]


_ORDERS = Recent[tuple[object, Order]](16)


@dataclass(frozen=True)
class Listing:
    """The items of a selection, by position. Without an `order`, they are in the store's."""

    store: Store
    selection: Selection
    total: int
    order: Order | None = None

    def items(self, start: int, end: int) -> list[StoredItem]:
        site = self.selection.site
        end = min(end, self.total)
        if start >= end:
            return []
        if self.order:
            return self.store.items_in_order(site, self.order.keys(start, end))
        wanted = self.selection.item_filter
        if self.total - end < start:  # from the nearer end, since a store has to walk past all that it skips
            return self.store.find_items(site, self.total - end, end - start, True, **wanted)[::-1]
        return self.store.find_items(site, start, end - start, **wanted)


def listing_of(store: Store, selection: Selection, sort: str = "", is_descending: bool = False) -> Listing:
    """As the store is now. `sort` is a field or one of the four times."""
    if selection.is_for_store and not sort:
        return Listing(store, selection, store.count_items(selection.site, **selection.item_filter))
    name = (selection, sort, is_descending)
    version = _version(store, selection.site)
    if version and (kept := _ORDERS.get(name)) and kept[0] == version:
        order = kept[1]
    else:
        items = chain.from_iterable(selected_items(store, selection))
        with explaining_write_errors(tempfile.gettempdir()):
            order = Order(_sorted_keys(items, sort, is_descending) if sort else (item.key for item in items))
    if version and _version(store, selection.site) == version:
        _ORDERS.put(name, (version, order))
    return Listing(store, selection, order.total, order)


def _sorted_keys(items: Iterator[StoredItem], sort: str, is_descending: bool) -> Iterator[str]:
    """Empty values come last, either way."""
    filled = []
    empty = []
    for item in items:
        if rank := sort_key(getattr(item, sort) if sort in TIME_FIELDS else item.values.get(sort)):
            filled.append((rank, item.key))
        else:
            empty.append(item.key)
    filled.sort(key=itemgetter(0), reverse=is_descending)
    return chain(map(itemgetter(1), filled), empty)


def _version(store: Store, site: str) -> object:
    """Being seen again is no event, and shows in the last run's record."""
    if store.records(MARK, site, MARK):
        return None
    return store.last_seq(site), store.records(RUN, site, newest=1), store.item_totals(site)

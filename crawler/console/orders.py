"""The order of each recent listing, so that a large site is sorted or searched once, and not for every page."""

import tempfile
import weakref
from collections.abc import Iterator
from itertools import islice
from threading import Lock

import orjson

from crawler.console.rendering import Recent
from crawler.export.whole_files import explaining_write_errors
from crawler.housekeeping.marks import MARK
from crawler.runs.records import RUN
from crawler.store import Store
from crawler.store.items import ItemFilter

_KEYS_A_BLOCK = 500
_BYTES_IN_MEMORY = 256 * 1024


class Order:
    """Item keys by position. Many of them go to a temporary file."""

    def __init__(self, keys: Iterator[str]) -> None:
        self._file, self._lock = tempfile.SpooledTemporaryFile(_BYTES_IN_MEMORY), Lock()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._offsets, self.total = [], 0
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


def order_of(store: Store, site: str, sort: str | None, wanted: ItemFilter) -> Order:
    """Ascending, and as the store is now."""
    name = (site, sort, *wanted.items())
    version = _version(store, site)
    if version and (kept := _ORDERS.get(name)) and kept[0] == version:
        return _ORDERS.put(name, kept)[1]
    with explaining_write_errors(tempfile.gettempdir()):
        order = store.read_sorted_keys(site, sort, Order, **wanted)
    if version and _version(store, site) == version:
        _ORDERS.put(name, (version, order))
    return order


def _version(store: Store, site: str) -> object:
    """Being seen again is no event, and shows in the last run's record."""
    if store.records(MARK, site, MARK):
        return None
    return store.last_seq(site), store.records(RUN, site, newest=1), store.item_totals(site)

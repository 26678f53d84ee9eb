"""The items that one step of a run, an accept or a replay changes, with their history."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from crawler.changes import journal
from crawler.items import Change, StoredItem, Values, digest
from crawler.store import Store


class ItemWrites:
    """Nothing is written until `write`, which goes through the journal that `undo` reads."""

    def __init__(self, store: Store, site: str, action: str, now: int) -> None:
        self._store, self._site, self._action, self.now = store, site, action, now
        self.items: dict[str, StoredItem] = {}
        self.changes: list[Change] = []
        self.oversize: Counter[str] = Counter()
        """By field, the values that were dropped since the store cannot hold them."""
        self.oversize_urls: dict[str, str] = {}
        self._touched: dict[str, StoredItem] = {}
        self._refreshed: dict[str, StoredItem] = {}
        self._deleted: list[str] = []

    def put(self, item: StoredItem) -> None:
        self.items[item.key] = item

    def touch(self, item: StoredItem) -> None:
        """For an item that was merely seen again, as most are. See `Store.put_sightings`."""
        self._touched[item.key] = item

    def refresh(self, item: StoredItem) -> None:
        """For one that differs in nothing that `undo` needs a copy of, such as a volatile value or its kept page."""
        self._refreshed[item.key] = item

    def delete(self, item: StoredItem) -> None:
        self._deleted.append(item.key)

    def change(self, item: StoredItem, name: str, value: Any) -> None:
        """Gives a field another value, with history unless the item did not have that field."""
        if name in item.values:
            old = item.values[name]
            change_id = digest(self._action, item.key, name, old, value)
            self.changes.append(Change(change_id, item.key, item.page, item.url, self.now, name, old, value))
        else:
            item.tracking.added = (item.tracking.added or {}) | {name: self.now}
        item.values[name], item.change_time, item.tracking.changed_in = value, self.now, self._action
        self.put(item)

    def write(self) -> None:
        for item in self.items.values():
            for name in shed_oversize(self._store, [item.values, item.pending]):
                self.oversize[name] += 1
                self.oversize_urls[name] = item.url
        if self.items:
            journal.write_items(self._store, self._site, self._action, list(self.items.values()), self.changes)
        if refreshed := [item for key, item in self._refreshed.items() if key not in self.items]:
            self._store.put_items(self._site, refreshed)
        if touched := [
            item for key, item in self._touched.items() if not (key in self.items or key in self._refreshed)
        ]:
            self._store.put_sightings(self._site, touched)
        if self._deleted:
            journal.delete_items(self._store, self._site, self._action, self._deleted)


def shed_oversize(store: Store, parts: Sequence[Values | None]) -> Iterator[str]:
    """Drops and names the largest values until the rest fit the store, so that one never costs its neighbours."""
    while store.size_of(parts) > store.max_item_bytes:
        candidates = [(part, name) for part in parts if part for name in part if part[name] is not None]
        part, name = max(candidates, key=lambda candidate: store.size_of(candidate[0][candidate[1]]))
        part[name] = None
        yield name

"""Every write that changes an item passes through here, and becomes an event in the site's log."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from crawler.changes.compare import differs
from crawler.items import StoredItem, Values, digest
from crawler.store import Store
from crawler.store.events import Event, EventKind, Undo


class ItemWrites:
    """The items that one step of a run, replay, accept or undo changes. Nothing is written until `write`."""

    def __init__(self, store: Store, site: str, action: str, now: int, undo: Undo = Undo.POSSIBLE) -> None:
        self._store = store
        self._site = site
        self._action = action
        self._undo = undo
        self.now = now
        self.items: dict[str, StoredItem] = {}
        self.oversize: Counter[str] = Counter()
        """By field, the values that were dropped since the store cannot hold them."""
        self.oversize_urls: dict[str, str] = {}
        self.history: dict[str, set[str]] = defaultdict(set)
        """By key, the fields whose change belongs in the item's history."""
        self.moved_from: dict[str, list[str]] = defaultdict(list)
        """By key, the keys that the item leaves. Those must be deleted too."""
        self._minor: dict[str, set[str]] = defaultdict(set)
        self._volatile: set[str] = set()
        self._touched: dict[str, StoredItem] = {}
        self._refreshed: dict[str, StoredItem] = {}
        self._deleted: dict[str, None] = {}

    def put(self, item: StoredItem) -> None:
        self.items[item.key] = item

    def touch(self, item: StoredItem) -> None:
        """For an item that was merely seen again, as most are. See `Store.put_sightings`."""
        self._touched[item.key] = item

    def refresh(self, item: StoredItem) -> None:
        """For one that differs in nothing that an export shows or `undo` restores, such as its kept page."""
        self._refreshed[item.key] = item

    def refresh_value(self, item: StoredItem, name: str, value: Any) -> None:
        """For a volatile field. Like `update_time` it only says that the item was seen again, which is no event."""
        if name not in item.values:
            self.change_quietly(item, name, value)
        item.values[name] = value
        self._volatile.add(name)
        self.refresh(item)

    def delete(self, item: StoredItem) -> None:
        self._deleted[item.key] = None

    def change(self, item: StoredItem, name: str, value: Any) -> None:
        """Gives a field another value, with history unless the item did not have that field."""
        item.values[name] = value
        item.change_time = self.now
        item.tracking.changed_in = self._action
        self.history[item.key].add(name)
        self.put(item)

    def change_quietly(self, item: StoredItem, name: str, value: Any) -> None:
        """Gives a field a value that is no news, such as a link with a fresh signature."""
        item.values[name] = value
        self._minor[item.key].add(name)
        self.put(item)

    def write(self) -> None:
        for item in self.items.values():
            for name in shed_oversize(self._store, [item.values, item.pending]):
                self.oversize[name] += 1
                self.oversize_urls[name] = item.url
        written: dict[str, StoredItem | None] = self._deleted | self.items | self._deleted
        stored = self._store.get_items(self._site, written) if written else {}
        events = [event for key, item in written.items() if (event := self._event(key, stored.get(key), item))]
        if events:
            self._store.add_to_log(self._site, events)
        logged = {event.key for event in events}
        rewritten = self._refreshed | self.items
        if refreshed := [item for key, item in rewritten.items() if key not in logged and key not in self._deleted]:
            self._store.put_items(self._site, refreshed)
        if touched := [item for key, item in self._touched.items() if key not in rewritten]:
            self._store.put_sightings(self._site, touched)

    def _event(self, key: str, before: StoredItem | None, after: StoredItem | None) -> Event | None:
        """None where only bookkeeping differs."""
        event = Event(self.now, self._action, key=key, item=after, before=before, undo=self._undo)
        if key in self.moved_from:
            event.moved_from = self.moved_from[key]
        if before and after:
            self._describe_change(event, before, after)
        event.kind = _kind(event, before, after)
        if event.kind != EventKind.NOTE and after:
            self._weigh(event, before, after)
        is_same = not (event.old or event.added or event.moved_from) and _state(before) == _state(after)
        return None if is_same else event

    def _describe_change(self, event: Event, before: StoredItem, after: StoredItem) -> None:
        for name, old in before.values.items():
            if name not in after.values or (name not in self._volatile and differs(old, after.values[name])):
                event.old[name] = old
        event.added = [name for name in after.values if name not in before.values]
        event.before = before.replace(values={})
        after.event_time = before.event_time

    def _weigh(self, event: Event, before: StoredItem | None, after: StoredItem) -> None:
        """Notes whether the event is history, news or neither."""
        for name in event.old:
            if name in self.history.get(event.key, ()):
                event.history[name] = digest(self._action, event.key, name, event.old[name], after.values.get(name))
        if event.kind == EventKind.CHANGED and before:
            is_in_place = (before.page, before.gone_time) == (after.page, after.gone_time)
            event.is_minor = is_in_place and self._minor[event.key].issuperset([*event.old, *event.added])
        if not event.is_minor:
            after.event_time = self.now


def _kind(event: Event, before: StoredItem | None, after: StoredItem | None) -> EventKind:
    """What an export shows of it."""
    if before is None or before.is_held:
        return EventKind.NOTE if after is None or after.is_held else EventKind.NEW
    if after is None or after.is_held:
        return EventKind.REMOVED
    if (before.gone_time is None) != (after.gone_time is None):
        return EventKind.BACK if after.gone_time is None else EventKind.GONE
    is_changed = event.old or event.added or _exported_facts(before) != _exported_facts(after)
    return EventKind.CHANGED if is_changed else EventKind.NOTE


def _exported_facts(item: StoredItem) -> tuple[object, ...]:
    return item.page, item.url, item.create_time, item.change_time, item.gone_time


def _state(item: StoredItem | None) -> object:
    return item and (_exported_facts(item), item.pending, item.is_held)


def move_items(store: Store, site: str, action: str, new_keys: Mapping[str, str]) -> None:
    """Each item takes its new key, with its place and history, and replaces any item that had that key.

    Of several with one new key, the last is kept. No key may be both old and new.
    """
    new_keys = {old: new for old, new in new_keys.items() if old != new}
    if not new_keys:
        return
    writes = ItemWrites(store, site, action, store.now())
    for item in store.items_in_order(site, list(new_keys)):
        writes.delete(item)
        writes.put(item.replace(key=new_keys[item.key]))
        writes.moved_from[new_keys[item.key]].append(item.key)
    writes.write()


def shed_oversize(store: Store, parts: Sequence[Values | None]) -> Iterator[str]:
    """Drops and names the largest values until the rest fit the store, so that one never costs its neighbours."""
    while store.size_of(parts) > store.max_item_bytes:
        candidates = [(part, name) for part in parts if part for name in part if part[name] is not None]
        part, name = max(candidates, key=lambda candidate: store.size_of(candidate[0][candidate[1]]))
        part[name] = None
        yield name

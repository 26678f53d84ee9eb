"""A site's log: one entry for each write to an item. History, undo, announcements and deliveries all read it."""

from abc import abstractmethod
from collections.abc import Collection, Iterator, Sequence
from enum import IntEnum, StrEnum
from typing import TypedDict, Unpack

import msgspec

from crawler.items import Change, Record, StoredItem, Values, iso_time
from crawler.store.items import ItemStore


class EventKind(StrEnum):
    NEW = "new"
    CHANGED = "changed"
    GONE = "gone"
    BACK = "back"
    REMOVED = "removed"
    NOTE = "note"
    """Changes no export, and is kept for `undo`: a held value, or a record."""
    END = "end"
    """Of a run or a replay."""


PUBLIC = tuple(kind for kind in EventKind if kind not in (EventKind.NOTE, EventKind.END))
ALL_KINDS = tuple(EventKind)


class Undo(IntEnum):
    NEVER = 0
    POSSIBLE = 1
    DONE = 2
    """It was taken back, or it took another back. Either way it is no part of the item's history."""


class Event(Record):
    """What one write did to one item."""

    time: int
    action: str
    """The id of the run, replay, accept or undo that made it."""
    kind: str = EventKind.NOTE
    key: str = ""
    """The item that was written, if one was."""
    item: StoredItem | None = None
    """As the write left it. None if it was deleted."""
    old: Values = msgspec.field(default_factory=dict)
    """The earlier values of the fields that it changed."""
    added: list[str] = msgspec.field(default_factory=list)
    """The fields that the item did not have."""
    history: dict[str, str] = msgspec.field(default_factory=dict)
    """For the changed fields that belong in the item's history, the id of each change."""
    is_minor: bool = msgspec.field(name="minor", default=False)
    """Whether all that changed is no news, such as a link's signature or the page of a list that a row is on."""
    moved_from: list[str] = msgspec.field(default_factory=list)
    """The keys whose history the item takes over. The last was its own."""
    before: StoredItem | None = None
    """The item that was replaced. Beside an `item` it has no values: see `replaced`."""
    record: tuple[str, str, Values | None] | None = None
    """The kind, key and content of a record that was about to be overwritten."""
    undo: int = Undo.NEVER
    item_key: str = ""
    """The key that the item has today. `key` never changes."""
    seq: int = 0
    """Its place in the site's log. Numbers only rise, and some are skipped."""

    def exported(self, site: str) -> Values:
        is_removed = self.item is None or self.kind == EventKind.REMOVED
        has_old = self.kind not in (EventKind.NEW, EventKind.REMOVED)
        return {
            "seq": self.seq,
            "time": iso_time(self.time),
            "site": site,
            "key": self.key,
            "event": str(self.kind),
            "item": self.item.exported(site) if self.item and not is_removed else None,
            "old": self.old | dict.fromkeys(self.added) if has_old else {},
        }

    def replaced(self) -> StoredItem | None:
        """The item as it was before the write."""
        if self.before is None or self.item is None:
            return self.before
        values = {name: value for name, value in self.item.values.items() if name not in self.added}
        return self.before.replace(values=values | self.old)

    @property
    def is_history(self) -> bool:
        return bool(self.history) and self.undo != Undo.DONE

    def changes(self) -> Iterator[Change]:
        if item := self.item:
            for name, change_id in self.history.items():
                values = self.old[name], item.values.get(name)
                yield Change(change_id, self.item_key, item.page, item.url, self.time, name, *values, self.action)


class EventFilter(TypedDict, total=False):
    """None is as good as left out."""

    after: int | None
    before: int | None
    """Bounds on `seq`, which they exclude."""
    since: int | None
    key: str | None
    """The item's key of today."""
    action: str | None
    kinds: Collection[str]
    """`PUBLIC`, if it is left out."""
    undo: Undo | None
    history: bool
    """Only those that are part of an item's history."""


class EventStore(ItemStore):
    @abstractmethod
    def add_to_log(self, site: str, events: Sequence[Event]) -> None:
        """Numbers the events, appends them, and writes their items. Even a crash never leaves one without the other.

        A key may be written once, and may not be both left and taken by moves.
        """

    @abstractmethod
    def put_events(self, site: str, events: Sequence[Event]) -> None:
        """Inserts or replaces events under the numbers that they have, and touches no item."""

    @abstractmethod
    def delete_events(self, site: str, seqs: Collection[int]) -> None: ...

    @abstractmethod
    def last_seq(self, site: str) -> int:
        """No event will ever be added at or below it."""

    @abstractmethod
    def scan_events(self, site: str, *, backward: bool = False, **wanted: Unpack[EventFilter]) -> Iterator[list[Event]]:
        """Oldest first, in batches. The store may be written to between them."""

    @abstractmethod
    def count_events(self, site: str, **wanted: Unpack[EventFilter]) -> int: ...

    @abstractmethod
    def latest_history(self, limit: int, site: str | None) -> list[tuple[str, Event]]:
        """Each with its site, newest first. Where they are large, fewer than `limit`."""

    def scan_changes(
        self, site: str, page: str | None = None, since: int | None = None, key: str | None = None
    ) -> Iterator[list[Change]]:
        """The history, oldest first, in batches."""
        for events in self.scan_events(site, kinds=ALL_KINDS, history=True, since=since, key=key):
            yield [change for event in events for change in event.changes() if page in (None, change.page)]

    def latest_changes(self, limit: int, site: str | None = None) -> list[tuple[str, Change]]:
        """Of one site or all, newest first."""
        events = self.latest_history(limit, site)
        return [(name, change) for name, event in events for change in event.changes()][:limit]


def number(events: Sequence[Event], last_seq: int) -> None:
    """Gives new events their places after `last_seq`."""
    for seq, event in enumerate(events, last_seq + 1):
        event.seq = seq
        event.item_key = event.item_key or event.key


def moves_in(events: Sequence[Event]) -> dict[str, str]:
    """New keys, by old."""
    return {old: event.key for event in events for old in event.moved_from}

"""Each destination's place in a site's events, as the store keeps it and `status` shows it."""

from dataclasses import dataclass

import msgspec

from crawler.items import Record, Values, iso_time
from crawler.store import Store
from crawler.store.codec import from_values

CURSOR = "cursor"


class Cursor(Record):
    site: str
    id: str
    """A digest of the destination's address without its credentials."""
    label: str
    """As much of the address as may be shown."""
    seq: int = 0
    """It has taken all events up to this one."""
    state: Values = msgspec.field(default_factory=dict)
    """What its kind of destination remembers."""
    delivery_time: int | None = None
    """When it last took something."""
    error: str = ""
    error_time: int | None = None
    """When it began to fail."""
    is_listed: bool = True
    """Whether the last crawl had this destination. One that is named again goes on where it was."""
    holder: str = ""
    """Who is delivering to it, last heard of at `lease_time`. Two at once would mix up the order."""
    lease_time: int = 0


@dataclass(frozen=True)
class DeliveryStatus:
    cursor: Cursor
    waiting: int
    """The events that it has not taken."""

    @property
    def is_owed(self) -> bool:
        return bool(self.waiting or self.cursor.error)

    @property
    def standing(self) -> str:
        if not self.waiting:
            return "up to date"
        return "1 event waits" if self.waiting == 1 else f"{self.waiting:,} events wait"

    @property
    def problem(self) -> str:
        waiting = f" ({self.standing})" if self.waiting else ""
        return f"delivery to {self.cursor.label}: {self.cursor.error}{waiting}" if self.cursor.error else ""

    def as_json(self) -> Values:
        cursor = self.cursor
        return {
            "to": cursor.label,
            "seq": cursor.seq,
            "waiting": self.waiting,
            "delivery_time": iso_time(cursor.delivery_time),
            "error": cursor.error or None,
            "failing_since": iso_time(cursor.error_time),
        }


def cursors_of(store: Store, site: str | None = None, id: str | None = None) -> list[Cursor]:
    return [from_values(record, Cursor) for record in store.records(CURSOR, site, id)]


def save_cursor(store: Store, cursor: Cursor) -> None:
    store.put_record(CURSOR, cursor.site, cursor.id, cursor)


def delivery_status(store: Store, cursor: Cursor) -> DeliveryStatus:
    return DeliveryStatus(cursor, store.count_events(cursor.site, after=cursor.seq))


def delivery_statuses(store: Store, site: str | None = None) -> list[DeliveryStatus]:
    """Of one site's destinations, or those of all."""
    listed = [cursor for cursor in cursors_of(store, site) if cursor.is_listed]
    return [delivery_status(store, cursor) for cursor in sorted(listed, key=lambda cursor: cursor.label)]

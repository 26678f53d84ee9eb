"""The log of events in SQLite."""

from collections.abc import Collection, Iterator, Sequence
from functools import partial
from typing import Any, Unpack

from crawler.store.base import BATCH
from crawler.store.codec import from_json, to_json
from crawler.store.events import PUBLIC, Event, EventFilter, EventStore, moves_in, number
from crawler.store.sqlite.connection import ANY_OF, JSON, Row, listed, upsert, where
from crawler.store.sqlite.items import SqliteItems

_COLUMNS = ("time", "action", "kind", "undo", "history", "kept_page", "item_key", "event")
_INSERT = f"events (site, seq, {', '.join(_COLUMNS)})", upsert("site, seq", _COLUMNS)
_READ = "item_key, CAST(event AS BLOB)"
_MOVE = (
    "DELETE FROM items WHERE site = ?1 AND key = ?3",
    "UPDATE items SET key = ?3 WHERE site = ?1 AND key = ?2",
    "UPDATE events SET item_key = ?3 WHERE site = ?1 AND item_key = ?2",
)


class SqliteEvents(SqliteItems, EventStore):
    def add_to_log(self, site: str, events: Sequence[Event]) -> None:
        if not self._db.in_transaction:
            return self.atomically(site, partial(self.add_to_log, site, events))
        number(events, self.last_seq(site))
        self.put_events(site, events)
        for old, new in moves_in(events).items():
            for sql in _MOVE:
                self._execute(sql, [site, old, new])
        if deleted := [event.key for event in events if event.key and not event.item]:
            self._execute(f"DELETE FROM items WHERE site = ? AND key {ANY_OF}", [site, listed(deleted)])
        return self.put_items(site, [event.item for event in events if event.key and event.item])

    def put_events(self, site: str, events: Sequence[Event]) -> None:
        if events:
            self._insert(*_INSERT, [_row(site, event) for event in events], last=JSON)
            self._raise_last_seq(site, max(event.seq for event in events))

    def _raise_last_seq(self, site: str, seq: int) -> None:
        """It is kept apart from the events, so that deleting them never frees a number."""
        sql = "INSERT INTO last_events VALUES (?, ?) ON CONFLICT (site) DO UPDATE SET seq = max(seq, excluded.seq)"
        self._execute(sql, [site, seq])

    def delete_events(self, site: str, seqs: Collection[int]) -> None:
        self._execute(f"DELETE FROM events WHERE site = ? AND seq {ANY_OF}", [site, listed(seqs)])

    def last_seq(self, site: str) -> int:
        return next((seq for (seq,) in self._query("SELECT seq FROM last_events WHERE site = ?", [site])), 0)

    def scan_events(self, site: str, *, backward: bool = False, **wanted: Unpack[EventFilter]) -> Iterator[list[Event]]:
        order = "seq DESC" if backward else "seq"
        while True:
            matching, values = _matching(site, wanted)
            rows = self._first_batch(f"SELECT {_READ} FROM {matching} ORDER BY {order} LIMIT {BATCH}", values)
            if not rows:
                return
            events = list(map(_event, rows))
            wanted["before" if backward else "after"] = events[-1].seq
            yield events

    def count_events(self, site: str, **wanted: Unpack[EventFilter]) -> int:
        matching, values = _matching(site, wanted)
        return int(self._query(f"SELECT count(*) FROM {matching}", values)[0][0])

    def latest_history(self, limit: int, site: str | None) -> list[tuple[str, Event]]:
        matching, values = where({"history": [], "site = ?": [site]})
        index, order = ("history", "seq DESC") if site else ("history_by_time", "time DESC, rowid DESC")
        sql = f"SELECT site, {_READ} FROM events INDEXED BY events_{index} WHERE {matching} ORDER BY {order} LIMIT ?"
        return [(row[0], _event(row[1:])) for row in self._first_batch(sql, [*values, limit])]


def _matching(site: str, wanted: EventFilter) -> tuple[str, list[Any]]:
    matching, values = where(
        {
            "site = ?": [site],
            "seq > ?": [wanted.get("after")],
            "seq < ?": [wanted.get("before")],
            "time >= ?": [wanted.get("since")],
            "item_key = ?": [wanted.get("key")],
            "action = ?": [wanted.get("action")],
            f"kind {ANY_OF}": [listed(wanted.get("kinds", PUBLIC))],
            "undo = ?": [wanted.get("undo")],
            "history AND ?": [wanted.get("history") or None],
        }
    )
    return f"events INDEXED BY events_{_index(wanted)} WHERE {matching}", values


def _index(wanted: EventFilter) -> str:
    if wanted.get("key") is not None:
        return "by_key"
    if wanted.get("action") is not None:
        return "by_action"
    return "history" if wanted.get("history") else "in_order"


def _row(site: str, event: Event) -> Row:
    kept_page = event.before.kept_page if event.before else ""
    marks = str(event.kind), int(event.undo), event.is_history, kept_page or None
    return site, event.seq, event.time, event.action, *marks, event.item_key, to_json(event)


def _event(row: Row) -> Event:
    item_key, stored = row
    event = from_json(stored, Event)
    event.item_key = item_key
    return event

"""Items as they were at an earlier time, made by reading the site's log up to then."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from itertools import chain

from crawler.items import StoredItem
from crawler.store import Store
from crawler.store.base import in_batches
from crawler.store.codec import from_json, to_json
from crawler.store.events import Event, EventKind

_TABLE = "CREATE TABLE items (key TEXT PRIMARY KEY, place INTEGER, is_there INTEGER, key_today TEXT, item BLOB)"
_UPSERT = """
INSERT INTO items VALUES (?, ifnull((SELECT place FROM items WHERE key = ?), ?), ?, ?, ?) ON CONFLICT (key)
DO UPDATE SET is_there = excluded.is_there, key_today = excluded.key_today, item = excluded.item"""


def items_as_of(store: Store, site: str, page: str | None, time: int) -> Iterator[list[StoredItem]]:
    # The log is in order of time and is needed by item, so it is folded in a temporary file.
    with closing(sqlite3.connect("")) as past:
        past.execute(_TABLE)
        events = chain.from_iterable(store.scan_events(site))
        past.executemany(_UPSERT, (_row(event) for event in events if event.time <= time))
        rows = past.execute("SELECT key_today, item FROM items WHERE is_there ORDER BY place")
        for batch in in_batches(rows, lambda row: len(row[1])):
            today = store.get_items(site, [key for key, _ in batch])
            items = (_completed(from_json(item, StoredItem), today.get(key), time) for key, item in batch)
            yield [item for item in items if page in (None, item.page)]


def _row(event: Event) -> tuple[object, ...]:
    earlier_key = event.moved_from[-1] if event.moved_from else event.key
    item = event.item if event.kind != EventKind.REMOVED else None
    return event.key, earlier_key, event.seq, item is not None, event.item_key, item and to_json(item)


def _completed(item: StoredItem, today: StoredItem | None, time: int) -> StoredItem:
    """Being seen again is no event, so when it was last seen is judged from today's item. Later fields are empty."""
    if today:
        item.values = dict.fromkeys(today.values) | item.values
        item.update_time = min(today.update_time, item.gone_time or time)
    return item

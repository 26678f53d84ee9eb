"""Items as they were at an earlier time, made by taking their history back."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing

import orjson

from crawler.items import StoredItem
from crawler.store import Store

_TABLES = """
CREATE TABLE earlier (key TEXT, field TEXT, value BLOB, PRIMARY KEY (key, field));
CREATE TABLE changed (key TEXT PRIMARY KEY, time INTEGER);
"""
_BYTES_AT_ONCE = 8 * 1024**2


def items_as_of(store: Store, site: str, page: str | None, time: int) -> Iterator[list[StoredItem]]:
    # History is stored in order of time and is needed by item, so it is sorted in a temporary file.
    with closing(sqlite3.connect("")) as history:
        history.executescript(_TABLES)
        for changes in store.scan_changes(site, page=page):
            later = ((each.key, each.field, orjson.dumps(each.old)) for each in changes if each.time > time)
            history.executemany("INSERT OR IGNORE INTO earlier VALUES (?, ?, ?)", later)
            before = ((each.key, each.time) for each in changes if each.time <= time)
            history.executemany("INSERT OR REPLACE INTO changed VALUES (?, ?)", before)
        for items in store.scan_items(site, page=page):
            batch, size = [], 0
            for item in items:
                if item.create_time <= time:
                    batch.append(item)
                    size += _take_back(item, history, time)
                if size > _BYTES_AT_ONCE:
                    yield batch
                    batch, size = [], 0
            yield batch


def _take_back(item: StoredItem, history: sqlite3.Connection, time: int) -> int:
    """Gives the size of the values that it brought back."""
    absences, size = item.tracking.absences or (), 0
    if item.change_time > time:
        for name, value in history.execute("SELECT field, value FROM earlier WHERE key = ?", [item.key]):
            item.values[name], size = orjson.loads(value), size + len(value)
        added = item.tracking.added or {}
        item.values |= {name: None for name in item.values if added.get(name, time) > time}
        changed = history.execute("SELECT time FROM changed WHERE key = ?", [item.key]).fetchone() or ()
        times = (item.create_time, *changed, *added.values(), *(back for _, back in absences))
        item.change_time = max(each for each in times if each <= time)
    if item.gone_time is None or item.gone_time > time:
        item.gone_time = next((gone for gone, back in absences if gone <= time < back), None)
    item.update_time = min(item.update_time, item.gone_time or time)
    return size

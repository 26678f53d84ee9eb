"""Items in SQLite."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any, Unpack

import orjson

from crawler.items import StoredItem, Tracking
from crawler.store.codec import from_json, to_json
from crawler.store.items import ItemFilter, ItemStore, ItemTotal
from crawler.store.sqlite.connection import ANY_OF, JSON, Connection, Row, as_json, listed, upsert, where

_COLUMNS = (
    "key, page, url, create_time, update_time, change_time, gone_time, event_time, held, kept_page, task, seen, "
    "start, tracking, pending, data"
)
_INSERT = f"items (site, {_COLUMNS})", upsert("site, key", _COLUMNS.split(", ")[1:])
_READ = _COLUMNS.removesuffix("data") + "CAST(data AS BLOB)"
_FIELD = "(SELECT value FROM json_each({}) WHERE key = ?)"
"""A JSON path cannot spell every name."""


class SqliteItems(Connection, ItemStore):
    def get_items(self, site: str, keys: Collection[str]) -> dict[str, StoredItem]:
        rows = self._query(f"SELECT seq, {_READ} FROM items WHERE site = ? AND key {ANY_OF}", [site, listed(keys)])
        return {item.key: item for item in map(_item, rows)}

    def put_items(self, site: str, items: Sequence[StoredItem]) -> None:
        self._insert(*_INSERT, [_row(site, item) for item in items], last=JSON)

    def put_sightings(self, site: str, items: Sequence[StoredItem]) -> None:
        self._execute_for(
            [(site, i.key, i.update_time, i.task, as_json(i.seen), i.start, to_json(i.tracking)) for i in items],
            "UPDATE items SET update_time = column3, task = column4, seen = column5, start = column6, "
            "tracking = column7 FROM (VALUES {}) WHERE site = column1 AND key = column2",
            last=JSON,
        )

    def scan_items(self, site: str, **wanted: Unpack[ItemFilter]) -> Iterator[list[StoredItem]]:
        return (list(map(_item, rows)) for rows in self._scan(_READ, _table(wanted), _conditions(site, wanted)))

    def find_items(
        self, site: str, offset: int = 0, limit: int = 50, descending: bool = False, **wanted: Unpack[ItemFilter]
    ) -> list[StoredItem]:
        matching, values = where(_conditions(site, wanted))
        order = "seq DESC" if descending else "seq"
        sql = f"SELECT seq, {_READ} FROM {_table(wanted)} WHERE {matching} ORDER BY {order} LIMIT ? OFFSET ?"
        return list(map(_item, self._query(sql, [*values, limit, offset])))

    def _count_items(self, site: str, wanted: ItemFilter) -> int:
        matching, values = where(_conditions(site, wanted))
        return int(self._query(f"SELECT count(*) FROM {_table(wanted)} WHERE {matching}", values)[0][0])

    def item_totals(self, site: str | None = None) -> list[ItemTotal]:
        matching, values = where({"site = ?": [site], "stored > 0": []})
        rows = self._query(f"SELECT site, page, stored, gone FROM item_totals WHERE {matching}", values)
        return [ItemTotal(*row) for row in rows]


def _table(wanted: ItemFilter) -> str:
    index = "pending" if wanted.get("pending") else "in_order"
    return f"items INDEXED BY items_{index}"


def _conditions(site: str, wanted: ItemFilter) -> dict[str, Sequence[Any]]:
    last_run = _FIELD.format("seen")
    return {
        "site = ? AND held = ?": [site, bool(wanted.get("held"))],
        "page = ?": [wanted.get("page")],
        "max(change_time, ifnull(gone_time, 0), ifnull(event_time, 0)) >= ?": [wanted.get("since")],
        "(gone_time IS NOT NULL) = ?": [wanted.get("gone")],
        f"{last_run} = ?": wanted.get("seen_by") or [None],
        f"gone_time IS NULL AND {last_run} != ?": wanted.get("unseen_by") or [None],
        "pending IS NOT NULL AND ?": [wanted.get("pending") or None],
    }


def _row(site: str, item: StoredItem) -> Row:
    times = item.create_time, item.update_time, item.change_time, item.gone_time, item.event_time
    origin = item.kept_page or None, item.task, as_json(item.seen), item.start
    tracking = to_json(item.tracking).decode()
    pending = None if item.pending is None else as_json(item.pending)
    return (
        site,
        item.key,
        item.page,
        item.url,
        *times,
        item.is_held,
        *origin,
        tracking,
        pending,
        orjson.dumps(item.values),
    )


def _item(row: Row) -> StoredItem:
    _, key, page, url, created, updated, changed, gone, back, held, kept, task, seen, start, tracking, pending, data = (
        row
    )
    return StoredItem(
        key,
        page,
        url,
        orjson.loads(data),
        created,
        updated,
        changed,
        gone,
        task=task,
        seen=orjson.loads(seen),
        pending=pending and orjson.loads(pending),
        start=start,
        tracking=from_json(tracking or "{}", Tracking),
        is_held=bool(held),
        event_time=back,
        kept_page=kept or "",
    )

"""Records in SQLite."""

import orjson

from crawler.items import Record, Values
from crawler.store.codec import to_json
from crawler.store.records import KeyedRecord, RecordStore, time_of
from crawler.store.sqlite.connection import JSON, Connection, upsert, where


class SqliteRecords(Connection, RecordStore):
    def records(
        self, kind: str, site: str | None = None, key: str | None = None, *, newest: int | None = None
    ) -> list[Values]:
        matching, values = where({"kind = ?": [kind], "site = ?": [site], "key = ?": [key]})
        order = "" if newest is None else f"ORDER BY time DESC LIMIT {newest:d}"
        rows = self._query(f"SELECT record FROM records WHERE {matching} {order}", values)
        return [orjson.loads(record) for (record,) in rows]

    def latest_records(self, kind: str, site: str | None = None) -> dict[str, Values]:
        matching, values = where({"kind = ?": [kind], "site = ?": [site]})
        latest = f"SELECT rowid AS row, max(time) FROM records WHERE {matching} GROUP BY site"
        rows = self._query(f"SELECT site, record FROM ({latest}) JOIN records ON records.rowid = row", values)
        return {name: orjson.loads(record) for name, record in rows}

    def records_of(self, site: str) -> list[KeyedRecord]:
        rows = self._query("SELECT kind, key, record FROM records WHERE site = ? ORDER BY kind, key", [site])
        return [KeyedRecord(kind, key, orjson.loads(record)) for kind, key, record in rows]

    def put_record(self, kind: str, site: str, key: str, record: Record | Values) -> None:
        row = kind, site, key, time_of(record), to_json(record)
        self._insert(
            "records (kind, site, key, time, record)", upsert("kind, site, key", ("time", "record")), [row], last=JSON
        )

    def delete_record(self, kind: str, site: str, key: str) -> None:
        self._execute("DELETE FROM records WHERE kind = ? AND site = ? AND key = ?", [kind, site, key])

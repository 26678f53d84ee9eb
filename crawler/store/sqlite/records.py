"""Records and the journal in SQLite."""

from collections.abc import Iterator
from typing import Any

import orjson

from crawler.items import Record, Values
from crawler.store.codec import to_json
from crawler.store.records import JournalEntry, KeyedRecord, RecordStore, time_of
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

    def add_to_journal(self, site: str, action: str, time: int, data: bytes) -> None:
        self._execute("INSERT INTO journal (site, action, time, data) VALUES (?, ?, ?, ?)", [site, action, time, data])

    def journal_actions(self, site: str) -> list[str]:
        rows = self._query("SELECT action FROM journal WHERE site = ? GROUP BY action ORDER BY max(seq)", [site])
        return [action for (action,) in rows]

    def scan_journal(self, site: str, action: str | None = None, *, backward: bool = False) -> Iterator[JournalEntry]:
        last = None
        while True:
            beyond, order = ("seq < ?", "seq DESC") if backward else ("seq > ?", "seq")
            matching, values = where({"site = ?": [site], "action = ?": [action], beyond: [last]})
            sql = f"SELECT seq, action, time, data FROM journal WHERE {matching} ORDER BY {order} LIMIT 1"
            if not (rows := self._query(sql, values)):
                return
            last = rows[0][0]
            yield JournalEntry(*rows[0])

    def delete_from_journal(self, site: str, entry_id: Any) -> None:
        self._execute("DELETE FROM journal WHERE site = ? AND seq = ?", [site, entry_id])

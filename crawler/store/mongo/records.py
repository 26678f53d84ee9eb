"""Records and the journal in MongoDB."""

from collections.abc import Iterator
from typing import Any

import orjson

from crawler.items import Record, Values
from crawler.store.codec import to_json
from crawler.store.mongo.connection import Connection, given, order
from crawler.store.records import JournalEntry, KeyedRecord, RecordStore, time_of


class MongoRecords(Connection, RecordStore):
    def records(
        self, kind: str, site: str | None = None, key: str | None = None, *, newest: int | None = None
    ) -> list[Values]:
        query = given({"kind": kind, "site": site}) if key is None else {"_id": f"{kind}/{site}/{key}"}
        options = {} if newest is None else {"sort": [("time", -1)], "limit": newest}
        return [orjson.loads(found["record"]) for found in self._find("records", query, **options)]

    def latest_records(self, kind: str, site: str | None = None) -> dict[str, Values]:
        stages: list[Values] = [
            {"$match": given({"kind": kind, "site": site})},
            {"$sort": {"site": 1, "time": -1}},
            {"$group": {"_id": "$site", "record": {"$first": "$record"}}},
        ]
        return {found["_id"]: orjson.loads(found["record"]) for found in self._aggregate("records", stages)}

    def records_of(self, site: str) -> list[KeyedRecord]:
        return [
            KeyedRecord(
                found["kind"], found["_id"].removeprefix(f"{found['kind']}/{site}/"), orjson.loads(found["record"])
            )
            for found in self._find("records", {"site": site}, sort=[("_id", 1)])
        ]

    def put_record(self, kind: str, site: str, key: str, record: Record | Values) -> None:
        fields = {"kind": kind, "site": site, "time": time_of(record), "record": to_json(record).decode()}
        self._bulk_write("records", [self._upsert(site, f"{kind}/{site}/{key}", fields)], durable=True)

    def delete_record(self, kind: str, site: str, key: str) -> None:
        self._delete("records", [f"{kind}/{site}/{key}"])

    def add_to_journal(self, site: str, action: str, time: int, data: bytes) -> None:
        # Under the lock, its number orders the entries whatever the clock does.
        place = order(self._lock.fence if self._lock else self.now())
        entry = {"site": site, "action": action, "time": time, "data": data, "_order": place}
        self._write(lambda: self._db.journal.replace_one({"_id": place}, entry, upsert=True))

    def journal_actions(self, site: str) -> list[str]:
        group = {"_id": "$action", "last": {"$max": "$_order"}}
        groups = self._aggregate("journal", [{"$match": {"site": site}}, {"$group": group}, {"$sort": {"last": 1}}])
        return [found["_id"] for found in groups]

    def scan_journal(self, site: str, action: str | None = None, *, backward: bool = False) -> Iterator[JournalEntry]:
        query = given({"site": site, "action": action})
        while found := self._first_batch("journal", query, [("_order", -1 if backward else 1)], 1):
            (entry,) = found
            query["_order"] = {"$lt" if backward else "$gt": entry["_order"]}
            yield JournalEntry(entry["_id"], entry["action"], entry["time"], entry["data"])

    def delete_from_journal(self, site: str, entry_id: Any) -> None:
        self._delete("journal", [entry_id])

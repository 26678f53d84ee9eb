"""Records in MongoDB."""

import orjson

from crawler.items import Record, Values
from crawler.store.codec import to_json
from crawler.store.mongo.connection import Connection, given
from crawler.store.records import KeyedRecord, RecordStore, time_of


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

"""Migrates a MongoDB database. Every step can be taken twice, and by two processes at once."""

from contextlib import suppress
from functools import partial

import orjson

from crawler.items import TIME_FIELDS, Change, Values, from_datetime
from crawler.store import Store, presence, versions
from crawler.store.migration import migrate_site
from crawler.store.migration.log import OldAccounts
from crawler.store.mongo import schema
from crawler.store.mongo.documents import plain
from crawler.store.mongo.driver import Database, UpdateOne, errors
from crawler.store.records import time_of

_FORMAT_1_INDEXES = {"tasks": "ledger_1_run_1_budget_1_status_1", "records": "kind_1_site_1"}
_FOR_EVER = 2**62
_SHUT_OUT = {"owner": "format 3", "until": _FOR_EVER, "holder": "format 3", "expires": _FOR_EVER}
"""To a worker of format 1 or 2, a lock that is never let go. Format 3 keeps its locks elsewhere."""
_IS_A_FIELD = {"$and": [{"$ne": [{"$substrCP": ["$$this", 0, 1]}, "_"]}, {"$not": {"$in": ["$$this", TIME_FIELDS]}}]}
_NAMES = {"$map": {"input": {"$objectToArray": "$$ROOT"}, "in": "$$this.k"}}
_ITEM_UPDATE: list[Values] = [
    {"$set": {"_fields": {"$filter": {"input": _NAMES, "cond": _IS_A_FIELD}}, "_event_time": "$_return_time"}},
    {"$unset": "_return_time"},
]


def migrate(store: Store, db: Database[Values]) -> None:
    older = {"_id": "format", "version": {"$lt": versions.FORMAT_VERSION}}
    if db.records.find_one(older):
        _check_no_older_worker(store, db)
        db.records.update_one(older, {"$set": {"version": versions.FORMAT_VERSION, "is_unfinished": True}})
    sites = store.sites()
    # A worker that was only held up, and is taken for dead, must not write again.
    for site in sites:
        db.locks.update_one({"_id": site}, {"$set": _SHUT_OUT}, upsert=True)
    schema.create_indexes(db)
    _give_records_times(db)
    for site in sites:
        store.atomically(site, partial(_migrate_site, store, db, site))
    for collection, index in _FORMAT_1_INDEXES.items():
        with suppress(errors.OperationFailure):  # it is gone already, or we may not; it only costs space
            db[collection].drop_index(index)
    for collection in ("changes", "journal"):
        with suppress(errors.OperationFailure):
            db.drop_collection(collection)
    db.records.update_one({"_id": "format"}, {"$unset": {"is_unfinished": "", "is_migrating": ""}})


def _check_no_older_worker(store: Store, db: Database[Values]) -> None:
    now = store.now()
    versions.check_no_older_worker(store.address, (run["record"] for run in db.records.find({"kind": "run"})), now)
    for holder, end in (("owner", "until"), ("holder", "expires")):
        locks = db.locks.find({holder: {"$ne": None}, end: {"$gte": now, "$lt": _FOR_EVER}})
        if busy := [lock["_id"] for lock in locks if not presence.is_dead(lock[holder].partition("/")[0])]:
            raise versions.older_worker_error(store.address, busy)


def _give_records_times(db: Database[Values]) -> None:
    untimed = {"kind": {"$exists": True}, "time": {"$exists": False}}
    times = [
        UpdateOne({"_id": found["_id"], **untimed}, {"$set": {"time": time_of(orjson.loads(found["record"]))}})
        for found in db.records.find(untimed)
    ]
    if times:
        db.records.bulk_write(times)


def _migrate_site(store: Store, db: Database[Values], site: str) -> None:
    if db.sites.find_one({"_id": site, "is_migrated": True}):
        return
    db.items.update_many({"_site": site, "_fields": {"$exists": False}}, _ITEM_UPDATE)
    tracked = db.items.find({"_site": site, "_tracking": {"$exists": True}}, ["_key", "_tracking"])
    old = OldAccounts(
        map(_change, db.changes.find({"_site": site}).sort("_order")),
        ((item["_key"], item["_tracking"]) for item in tracked),
        ((entry["action"], entry["time"], entry["data"]) for entry in db.journal.find({"site": site}).sort("_order")),
    )
    migrate_site(store, site, old)
    db.sites.update_one({"_id": site}, {"$set": {"is_migrated": True}})


def _change(document: Values) -> Change:
    item = document["_key"], document["_page"], document["_url"]
    values = document["field"], plain(document["old"]), plain(document["new"])
    return Change(document["_id"], *item, from_datetime(document["time"]), *values, document.get("_run", ""))

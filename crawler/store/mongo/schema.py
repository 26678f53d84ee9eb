"""The indexes of format 2, and the way there from format 1."""

from collections.abc import Callable
from contextlib import suppress

import orjson

from crawler.items import Values
from crawler.store import presence, versions
from crawler.store.mongo.driver import Database, IndexModel, UpdateOne, errors
from crawler.store.records import time_of

_INDEXES = {
    "tasks": [
        IndexModel(["ledger", "run", "status", "host", "depth"]),
        IndexModel(["ledger", "run", "zone", "status", "depth"], partialFilterExpression={"zone": {"$exists": True}}),
        IndexModel(
            ["ledger", "run", "budget", "status", "depth"], partialFilterExpression={"budget": {"$exists": True}}
        ),
    ],
    "items": [
        IndexModel(["_site", "_order"]),
        IndexModel(["_site", "_waits", "_order"], partialFilterExpression={"_waits": True}),
        IndexModel(["_site", "_held", "_order"], partialFilterExpression={"_held": True}),
        IndexModel(["_site", "_kept_page"], partialFilterExpression={"_kept_page": {"$exists": True}}),
    ],
    "changes": [
        IndexModel(["_site", "_order"]),
        IndexModel(["_site", "_key", "_order"]),
        IndexModel(["_site", "_run", "_order"]),
        IndexModel(["_order"]),
    ],
    "records": [IndexModel([("kind", 1), ("site", 1), ("time", -1)]), IndexModel(["site"])],
    "pages": [IndexModel(["site", "_order"]), IndexModel(["site", "body"])],
    "bodies": [IndexModel(["site", "dictionary"])],
    "journal": [IndexModel(["site", "_order", "action"])],
}
_FORMAT_1_INDEXES = {"tasks": "ledger_1_run_1_budget_1_status_1", "records": "kind_1_site_1"}
_SHUT_OUT = {"owner": "format 2", "until": 2**62}
"""To a worker of format 1, a lock that is held for ever."""


def prepare(db: Database[Values], address: str, now: Callable[[], int], create: bool) -> None:
    found = db.records.find_one({"_id": "format"})
    if found is None and create:
        _create_indexes(db)
        db.records.update_one({"_id": "format"}, {"$setOnInsert": {"version": versions.FORMAT_VERSION}}, upsert=True)
    elif found and (found["version"] == 1 or found.get("is_migrating")):
        _migrate(db, address, now)
    elif found:
        versions.check_format(address, found["version"])


def _create_indexes(db: Database[Values]) -> None:
    for collection, indexes in _INDEXES.items():
        db[collection].create_indexes(indexes)


def _migrate(db: Database[Values], address: str, now: Callable[[], int]) -> None:
    """Every step can be taken twice, and by two processes at once. The first shuts older programs out."""
    if db.records.find_one({"_id": "format", "version": 1}):
        runs = (orjson.loads(found["record"]) for found in db.records.find({"kind": "run"}))
        versions.check_no_older_worker(address, runs, now())
        locks = db.locks.find({"until": {"$gte": now(), "$lt": _SHUT_OUT["until"]}})
        if busy := [lock["_id"] for lock in locks if not presence.is_dead(lock["owner"].partition("/")[0])]:
            raise versions.older_worker_error(address, busy)
        db.records.update_one({"_id": "format", "version": 1}, {"$set": {"version": 2, "is_migrating": True}})
    # A worker that was only held up, and is taken for dead, must not write again.
    if sites := db.records.distinct("site", {"kind": "run"}):
        db.locks.bulk_write([UpdateOne({"_id": site}, {"$set": _SHUT_OUT}, upsert=True) for site in sites])
    _create_indexes(db)
    untimed = {"kind": {"$exists": True}, "time": {"$exists": False}}
    times = [
        UpdateOne({"_id": found["_id"], **untimed}, {"$set": {"time": time_of(orjson.loads(found["record"]))}})
        for found in db.records.find(untimed)
    ]
    if times:
        db.records.bulk_write(times)
    for collection, index in _FORMAT_1_INDEXES.items():
        with suppress(errors.OperationFailure):  # it is gone already, or we may not; it only costs space
            db[collection].drop_index(index)
    db.records.update_one({"_id": "format"}, {"$unset": {"is_migrating": ""}})

"""The store in a MongoDB database."""

import random
import re
import time
import warnings
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from itertools import count, islice
from typing import Any

import orjson

from crawler.errors import InputError
from crawler.items import TIME_FIELDS, Change, StoredItem, Values, from_datetime, storable, to_datetime
from crawler.secrets import SECRETS
from crawler.store import presence
from crawler.store.base import BATCH, FORMAT_VERSION, TASK_COLUMNS, Store, T
from crawler.store.task_codec import TASK
from crawler.tasks import Task

with warnings.catch_warnings(action="ignore"):  # pymongo imports parts of cryptography that announce their end
    from bson import DBRef, ObjectId, encode
    from pymongo import IndexModel, MongoClient, ReplaceOne, UpdateOne, WriteConcern, errors

LOCK_SECONDS = 30
_CLOCK_SECONDS = 60
_INDEXES = {
    "tasks": [
        IndexModel(["ledger", "run", "status", "host", "depth"]),
        IndexModel(["ledger", "run", "zone", "status", "depth"], partialFilterExpression={"zone": {"$exists": True}}),
        IndexModel(["ledger", "run", "budget", "status"], partialFilterExpression={"budget": {"$exists": True}}),
    ],
    "items": [
        IndexModel(["_site", "_order"]),
        IndexModel(["_site", "_waits", "_order"], partialFilterExpression={"_waits": True}),
    ],
    "changes": [IndexModel(["_site", "_order"])],
    "records": [IndexModel(["kind", "site"])],
}
_UNFIT_IN_NAME = re.compile(r"\.|^\$|^$|%(?=2E|24|25|00)")
_ESCAPE_IN_NAME = re.compile(r"%(2E|24|25|00)")
_SEQUENCE = count(random.getrandbits(16) << 32)
_SHUTTING_DOWN = (91, 189, 11600, 11602)


class _LockLostError(Exception):
    pass


class MongoStore(Store):
    max_item_bytes = 15 * 1024**2

    def __init__(self, url: str, create: bool, patience: float) -> None:
        super().__init__(patience)
        self.address = re.sub(r"//[^/]*@", "//", url.partition("?")[0])
        try:
            timeouts: Values = {"serverSelectionTimeoutMS": min(patience, 3) * 1000, "socketTimeoutMS": 60_000}
            self._client: MongoClient[Values] = MongoClient(url, tz_aware=True, **timeouts)
            self._db = self._client.get_default_database("sitewright")
        except (errors.PyMongoError, ValueError) as error:
            raise InputError(f"CRAWLER_STORE: {SECRETS.hide(str(error))}") from None
        self._durable_records = self._db.get_collection("records", write_concern=WriteConcern("majority", j=True))
        self._clock = (float("-inf"), 0)
        self._lock: tuple[str, float] | None = None
        self._patiently(lambda: self._prepare(create))

    def _prepare(self, create: bool) -> None:
        found = self._db.records.find_one({"_id": "format"})
        if found:
            self._check_format(found["version"])
        elif create:
            for collection, indexes in _INDEXES.items():
                self._db[collection].create_indexes(indexes)
            self._db.records.update_one({"_id": "format"}, {"$setOnInsert": {"version": FORMAT_VERSION}}, upsert=True)

    def now(self) -> int:
        if time.monotonic() - self._clock[0] > _CLOCK_SECONDS:
            reply = self._patiently(lambda: self._db.command("hello", codec_options=self._db.codec_options))
            self._clock = (time.monotonic(), from_datetime(reply["localTime"]))
        asked, then = self._clock
        return then + int((time.monotonic() - asked) * 1000)

    def size_of(self, value: Any) -> int:
        size = super().size_of(value)  # BSON can take ten times as much, for a list of small numbers
        return size if size < self.max_item_bytes // 16 else max(size, len(encode({"": value})))

    def close(self) -> None:
        self._client.close()

    def _diagnose(self, error: Exception) -> bool | None:
        if isinstance(error, errors.ConnectionFailure | errors.CursorNotFound | _LockLostError):
            return True
        return getattr(error, "code", None) in _SHUTTING_DOWN if isinstance(error, errors.PyMongoError) else None

    def _exclusively(self, site: str, work: Callable[[], T]) -> T:
        give_up = time.monotonic() + self._patience
        while not self._take_lock(site):
            if time.monotonic() > give_up:
                raise _LockLostError("another process keeps it locked")
            holder = self._db.locks.find_one({"_id": site})
            if holder and presence.is_dead(holder["owner"].partition("/")[0]):
                self._db.locks.delete_one(holder)
            else:
                time.sleep(random.uniform(0.002, 0.02))
        try:
            return work()
        finally:
            self._lock = None
            with suppress(errors.ConnectionFailure):  # it expires
                self._db.locks.delete_one({"_id": site, "owner": self._owner})

    @property
    def _owner(self) -> str:
        return f"{presence.own_name()}/{id(self)}"

    def _take_lock(self, site: str, *, renew: bool = False) -> bool:
        began, now = time.monotonic(), self.now()
        free = [{"owner": self._owner}] + ([] if renew else [{"until": {"$lt": now}}])
        lease = {"$set": {"owner": self._owner, "until": now + LOCK_SECONDS * 1000}}
        try:
            result = self._db.locks.update_one({"_id": site, "$or": free}, lease, upsert=not renew)
        except errors.DuplicateKeyError:
            return False
        self._lock = (site, began)
        return not renew or bool(result.matched_count)

    def _write(self, write: Callable[[], object]) -> None:
        """A process that was held up for long must not write over those that went on without it."""
        if (
            self._lock
            and time.monotonic() - self._lock[1] > LOCK_SECONDS / 3
            and not self._take_lock(self._lock[0], renew=True)
        ):
            raise _LockLostError("its lock was lost")
        self._patiently(write)

    def _find(self, collection: str, query: Values, **options: Any) -> list[Values]:
        return self._patiently(lambda: list(self._db[collection].find(query, batch_size=10_000, **options)))

    def _scan(self, collection: str, query: Values) -> Iterator[list[Values]]:
        query = {name: value for name, value in query.items() if value is not None}
        last = ObjectId(bytes(12))
        while batch := self._find(collection, {**query, "_order": {"$gt": last}}, sort=[("_order", 1)], limit=BATCH):
            last = batch[-1]["_order"]
            yield batch

    def get_tasks(self, ledger: str, ids: Collection[str]) -> dict[str, Task]:
        query = {"_id": {"$in": [f"{ledger}/{task_id}" for task_id in ids]}}
        return {task.id: task for task in self._tasks(query)} if ids else {}

    def _tasks(self, query: Values, **options: Any) -> list[Task]:
        return [
            TASK.decode(orjson.loads(found["task"]))
            for found in self._find("tasks", query, projection=["task"], **options)
        ]

    def put_tasks(self, ledger: str, tasks: Sequence[Task]) -> None:
        if writes := [
            ReplaceOne({"_id": f"{ledger}/{task.id}"}, _task_document(ledger, task), upsert=True) for task in tasks
        ]:
            self._write(lambda: self._db.tasks.bulk_write(writes))

    def find_tasks(self, ledger: str, limit: int, **equal: Any) -> list[Task]:
        return self._tasks(_task_filter(ledger, equal), sort=[("depth", 1)], limit=limit)

    def scan_tasks(self, ledger: str, **equal: Any) -> Iterator[list[Task]]:
        # Ids first: a task that is rewritten during the scan moves in the indexes.
        query = _task_filter(ledger, equal)
        ids = iter(self._patiently(lambda: [found["_id"] for found in self._db.tasks.find(query, ["_id"])]))
        while batch := list(islice(ids, BATCH)):
            yield self._tasks({"_id": {"$in": batch}})

    def count_tasks(self, ledger: str, by: Sequence[str] = (), **equal: Any) -> Counter[tuple[Any, ...]]:
        group = {"_id": [f"${TASK_COLUMNS[column]}" for column in by] or None, "count": {"$sum": 1}}
        stages: list[Values] = [{"$match": _task_filter(ledger, equal)}, {"$group": group}]
        groups = self._patiently(lambda: list(self._db.tasks.aggregate(stages)))
        return Counter({tuple(found["_id"] or ()): found["count"] for found in groups})

    def hosts(self, ledger: str, run: str, status: int) -> list[str]:
        return self._patiently(
            lambda: self._db.tasks.distinct("host", {"ledger": ledger, "run": run, "status": status})
        )

    def delete_tasks(self, ledger: str, ids: Collection[str] | None = None) -> None:
        query: Values = {"ledger": ledger} if ids is None else {"_id": {"$in": [f"{ledger}/{one}" for one in ids]}}
        self._write(lambda: self._db.tasks.delete_many(query))

    def get_items(self, site: str, keys: Collection[str]) -> dict[str, StoredItem]:
        found = self._find("items", {"_id": {"$in": [f"{site}/{key}" for key in keys]}}) if keys else []
        return {document["_key"]: _item(document) for document in found}

    def put_items(self, site: str, items: Sequence[StoredItem], changes: Sequence[Change] = ()) -> None:
        history = [
            UpdateOne({"_id": c.id}, {"$setOnInsert": self._change_document(site, c)}, upsert=True) for c in changes
        ]
        if history:
            self._write(lambda: self._db.changes.bulk_write(history))
        if writes := [
            UpdateOne({"_id": f"{site}/{item.key}"}, _item_update(site, item), upsert=True) for item in items
        ]:
            self._write(lambda: self._db.items.bulk_write(writes))

    def _change_document(self, site: str, change: Change) -> Values:
        fits = self.size_of([change.old, change.new]) <= self.max_item_bytes
        head = {
            "_site": site,
            "_page": change.page,
            "_key": change.key,
            "_url": change.url,
            "_order": _order(change.time),
        }
        values = {"field": change.field, "old": change.old, "new": change.new if fits else None}  # the item has it
        return {**head, "time": to_datetime(change.time), **values}

    def scan_items(
        self,
        site: str,
        *,
        page: str | None = None,
        since: int | None = None,
        touched_since: int | None = None,
        unseen_since: int | None = None,
        pending: bool = False,
    ) -> Iterator[list[StoredItem]]:
        query: Values = {"_site": site, "_page": page, "_waits": pending or None}
        if since is not None:
            query["$or"] = [{name: {"$gte": to_datetime(since)}} for name in ("change_time", "gone_time")]
        if touched_since is not None:
            query["update_time"] = {"$gte": to_datetime(touched_since)}
        if unseen_since is not None:
            query["$and"] = [{"update_time": {"$lt": to_datetime(unseen_since)}}, {"gone_time": None}]
        return (list(map(_item, batch)) for batch in self._scan("items", query))

    def count_items(self, site: str) -> int:
        return self._patiently(lambda: self._db.items.count_documents({"_site": site}))

    def scan_changes(self, site: str, *, page: str | None = None, since: int | None = None) -> Iterator[list[Change]]:
        query = {"_site": site, "_page": page, "time": None if since is None else {"$gte": to_datetime(since)}}
        for batch in self._scan("changes", query):
            yield [
                Change(
                    c["_id"],
                    c["_key"],
                    c["_page"],
                    c["_url"],
                    from_datetime(c["time"]),
                    c["field"],
                    _plain(c["old"]),
                    _plain(c["new"]),
                )
                for c in batch
            ]

    def records(self, kind: str, site: str | None = None, key: str | None = None) -> list[Values]:
        query = (
            {"_id": f"{kind}/{site}/{key}"} if key is not None else {"kind": kind} | ({"site": site} if site else {})
        )
        return [orjson.loads(found["record"]) for found in self._find("records", query)]

    def put_record(self, kind: str, site: str, key: str, record: Any) -> None:
        document = {"kind": kind, "site": site, "record": orjson.dumps(record).decode()}
        self._write(lambda: self._durable_records.replace_one({"_id": f"{kind}/{site}/{key}"}, document, upsert=True))

    def delete_record(self, kind: str, site: str, key: str) -> None:
        self._write(lambda: self._db.records.delete_one({"_id": f"{kind}/{site}/{key}"}))


def _task_filter(ledger: str, equal: Values) -> Values:
    return {"ledger": ledger} | {
        TASK_COLUMNS[name]: {"$in": want} if isinstance(want, tuple) else want for name, want in equal.items()
    }


def _task_document(ledger: str, task: Task) -> Values:
    columns = {
        column: value
        for name, column in TASK_COLUMNS.items()
        if (value := getattr(task, name)) or column not in ("zone", "budget")
    }
    times = {"create_time": to_datetime(task.create_time), "update_time": to_datetime(task.update_time)}
    readable = {"site": ledger.rpartition("/")[0], "url": task.url, "page": task.page, "reason": task.reason}
    return {"ledger": ledger, **readable, **columns, **times, "task": orjson.dumps(TASK.encode(task)).decode()}


def _order(moment: int) -> ObjectId:
    """Sorts by time, and then by when it was asked for."""
    return ObjectId(moment.to_bytes(6) + next(_SEQUENCE).to_bytes(6))


def _item_update(site: str, item: StoredItem) -> Values:
    # In $set a dot would nest and a dollar would be an operator.
    values = {
        name
        if name.isidentifier()
        else _UNFIT_IN_NAME.sub(lambda found: f"%{ord(found[0] or chr(0)):02X}", name): value
        for name, value in item.values.items()
    }
    times = {name: (moment := getattr(item, name)) and to_datetime(moment) for name in TIME_FIELDS[1:]}
    book = {
        "_start": item.start,
        "_task": item.task,
        "_seen": item.seen,
        "_waits": bool(item.pending),
        "_pending": orjson.dumps(item.pending).decode(),
    }
    first = {
        "_site": site,
        "_key": item.key,
        "create_time": to_datetime(item.create_time),
        "_order": _order(item.create_time),
    }
    return {"$set": {**values, "_page": item.page, "_url": item.url, **times, **book}, "$setOnInsert": first}


def _item(document: Values) -> StoredItem:
    values = {
        name
        if "%" not in name
        else _ESCAPE_IN_NAME.sub(lambda found: chr(int(found[1], 16)).strip("\0"), name): _plain(value)
        for name, value in document.items()
        if name[0] != "_" and name not in TIME_FIELDS
    }
    created, updated, changed, gone = (document[name] and from_datetime(document[name]) for name in TIME_FIELDS)
    book = document["_task"], document["_seen"], orjson.loads(document["_pending"]), document["_start"]
    return StoredItem(
        document["_key"], document["_page"], document["_url"], values, created, updated, changed, gone, *book
    )


def _plain(value: Any) -> Any:
    """Undoes pymongo's reading of `{"$ref": ..., "$id": ...}` as a reference."""
    if isinstance(value, DBRef):
        value = dict(value.as_doc())
    if isinstance(value, dict):
        return {name: _plain(inner) for name, inner in value.items()}
    return [_plain(inner) for inner in value] if isinstance(value, list) else storable(value)

"""The MongoDB database: connecting, the fenced lock, and commands that stay within the server's limits."""

import random
import re
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import count, islice
from typing import Any, cast

from crawler.errors import InputError
from crawler.items import Values, from_datetime
from crawler.secrets import SECRETS
from crawler.store import presence
from crawler.store.base import BATCH, Database, T
from crawler.store.mongo.driver import (
    CodecOptions,
    MongoClient,
    ObjectId,
    ReadConcern,
    ReadPreference,
    UpdateOne,
    WriteConcern,
    decode_all,
    encode,
    errors,
)

Sort = list[tuple[str, int]]
LOCK_SECONDS = 30
FENCE = "_fence"
"""In a document, the number of the lock under which it was last written. A site's numbers only rise."""
DUPLICATE_KEY = 11000
_CLOCK_SECONDS = 60
_IDS_A_COMMAND = 10_000
_SEQUENCE = count(random.getrandbits(16) << 32)
_CODEC: CodecOptions[Values] = CodecOptions(tz_aware=True)
_PASSING_CODES = {6, 7, 50, 64, 89, 91, 133, 134, 175, 189, 262, 9001, 10107, 11600, 11602, 13435, 13436}
"""What an election, a restart or a time limit looks like."""


class LockLostError(Exception):
    pass


@dataclass
class _Lock:
    site: str
    fence: int
    renewed: float
    site_document: Values
    """As it was when the lock was taken."""


class Connection(Database):
    max_item_bytes = 15 * 1024**2

    def __init__(self, url: str, patience: float) -> None:
        super().__init__(patience)
        self.address = re.sub(r"//[^/]*@", "//", url.partition("?")[0])
        timeouts: Values = {"serverSelectionTimeoutMS": min(patience, 3) * 1000, "socketTimeoutMS": 60_000}
        timeouts = {name: ms for name, ms in timeouts.items() if f"{name}=".lower() not in url.lower()}
        try:
            self._client: MongoClient[Values] = MongoClient(url, **timeouts)
            # Whatever the URL says, we must read our own writes, and know that they were made.
            self._db = self._client.get_default_database(
                "sitewright", _CODEC, ReadPreference.PRIMARY, WriteConcern("majority"), ReadConcern("local")
            )
        except (errors.PyMongoError, ValueError) as error:
            raise InputError(f"the store's URL: {SECRETS.hide(str(error))}") from None
        self._durable = self._db.with_options(write_concern=WriteConcern("majority", j=True))
        self._clock = (float("-inf"), 0)
        self._lock: _Lock | None = None

    def _connect(self) -> None:
        hello = self._hello()
        if "setName" not in hello and hello.get("msg") != "isdbgrid":
            # A lone server rolls nothing back, and its majority would wait for the disk at every write.
            self._db = self._db.with_options(write_concern=WriteConcern(1))

    def _hello(self) -> Values:
        reply = self._db.command("hello", codec_options=_CODEC)
        self._clock = (time.monotonic(), from_datetime(reply["localTime"]))
        return reply

    def now(self) -> int:
        if time.monotonic() - self._clock[0] > _CLOCK_SECONDS:
            self._patiently(self._hello)
        asked, then = self._clock
        return then + int((time.monotonic() - asked) * 1000)

    def size_of(self, value: Any) -> int:
        size = super().size_of(value)  # BSON can take ten times as much, for a list of small numbers
        return size if size < self.max_item_bytes // 16 else max(size, len(encode({"": value})))

    def close(self) -> None:
        self._client.close()

    def _diagnose(self, error: Exception) -> bool | None:
        if isinstance(error, errors.ConnectionFailure | errors.CursorNotFound | LockLostError):
            return True
        if isinstance(error, errors.BulkWriteError):
            faults = error.details["writeErrors"] + error.details["writeConcernErrors"]
            return all(fault["code"] in _PASSING_CODES for fault in faults)
        if isinstance(error, errors.PyMongoError):
            return error.timeout or getattr(error, "code", None) in _PASSING_CODES
        return False if isinstance(error, errors.DocumentTooLarge) else None

    def _exclusively(self, site: str, work: Callable[[], T]) -> T:
        give_up = time.monotonic() + self._patience
        while not self._take_lock(site):
            if time.monotonic() > give_up:
                raise LockLostError("another process keeps it locked")
            lock = self._db.sites.find_one({"_id": site})
            if lock and lock.get("holder") and presence.is_dead(lock["holder"].partition("/")[0]):
                self._release(site, lock["holder"])
            else:
                time.sleep(random.uniform(0.002, 0.02))
        try:
            return work()
        finally:
            self._lock = None
            with suppress(errors.PyMongoError):  # it expires
                self._release(site, self._holder)

    @property
    def _holder(self) -> str:
        return f"{presence.own_name()}/{id(self)}"

    def _take_lock(self, site: str) -> bool:
        began = time.monotonic()
        now = self.now()
        free = [{"holder": {"$in": [None, self._holder]}}, {"expires": {"$lt": now}}]
        # The clock keeps the numbers above those that the locks of older formats left in documents.
        fence = {"$max": [{"$add": ["$fence", 1]}, now]}
        taken = {"holder": self._holder, "expires": now + LOCK_SECONDS * 1000, "fence": fence, "totals": "$$REMOVE"}
        try:
            lock = self._db.sites.find_one_and_update(
                {"_id": site, "$or": free}, [{"$set": taken}], upsert=True, return_document=True
            )
        except errors.DuplicateKeyError:
            return False
        assert lock is not None
        self._lock = _Lock(site, lock["fence"], began, lock)
        return True

    def _release(self, site: str, holder: str) -> None:
        self._db.sites.update_one({"_id": site, "holder": holder}, {"$set": {"holder": None}})

    def _renew_lock(self) -> None:
        if (lock := self._lock) and time.monotonic() - lock.renewed > LOCK_SECONDS / 3:
            lock.renewed = time.monotonic()
            held = {"_id": lock.site, "fence": lock.fence, "holder": self._holder}
            longer = {"$set": {"expires": self.now() + LOCK_SECONDS * 1000}}
            if not self._db.sites.update_one(held, longer).matched_count:
                raise LockLostError("its lock was lost")

    def _fenced(self, query: Values) -> Values:
        """Spares what a later holder of the lock has written. An upsert then fails, as a duplicate of it."""
        return query | {FENCE: {"$not": {"$gt": self._lock.fence}}} if self._lock else query

    def _stamp(self, site: str) -> Values:
        return {FENCE: self._lock.fence} if self._lock and self._lock.site == site else {}

    def _upsert(self, site: str, document_id: str, fields: Values, first: Values | None = None) -> UpdateOne:
        """A fenced write. `first` is set only in a new document."""
        update = {"$set": fields | self._stamp(site)} | ({"$setOnInsert": first} if first else {})
        return UpdateOne(self._fenced({"_id": document_id}), update, upsert=True)

    def _write(self, write: Callable[[], T]) -> T:
        self._renew_lock()
        try:
            return self._patiently(write)
        except errors.BulkWriteError as error:
            if any(fault.get("keyPattern") == {"_id": 1} for fault in error.details["writeErrors"]):
                raise LockLostError("its lock was lost") from None
            raise

    def _bulk_write(self, collection: str, writes: Sequence[Any], *, durable: bool = False) -> None:
        """In order. pymongo splits them into commands that fit."""
        if writes:
            self._write(lambda: (self._durable if durable else self._db)[collection].bulk_write(writes))

    def _delete(self, collection: str, ids: Iterable[Any], **conditions: Any) -> None:
        for some in _in_commands(ids):
            query = self._fenced({"_id": {"$in": some}, **conditions})
            self._write(lambda query=query: self._db[collection].delete_many(query))  # type: ignore[misc]

    def _some_ids(self, collection: str, query: Values, limit: int) -> list[Any]:
        return [found["_id"] for found in self._find(collection, query, projection=["_id"], limit=limit)]

    def _delete_batch(self, collection: str, query: Values) -> bool:
        ids = self._some_ids(collection, query, BATCH)
        self._delete(collection, ids)
        return bool(ids)

    def _update_batch(self, collection: str, query: Values, fields: Values, limit: int = BATCH) -> int:
        if ids := self._some_ids(collection, query, limit):
            self._write(lambda: self._db[collection].update_many(self._fenced({"_id": {"$in": ids}}), {"$set": fields}))
        return len(ids)

    def _find(self, collection: str, query: Values, **options: Any) -> list[Values]:
        return self._patiently(lambda: list(self._db[collection].find(query, batch_size=10_000, **options)))

    def _get(self, collection: str, prefix: str, names: Collection[str], **options: Any) -> Iterator[Values]:
        """The documents whose ids are `prefix/name`."""
        for ids in _in_commands(f"{prefix}/{name}" for name in names):
            yield from self._find(collection, {"_id": {"$in": ids}}, **options)

    def _aggregate(self, collection: str, stages: list[Values], **options: Any) -> list[Values]:
        return self._patiently(lambda: list(self._db[collection].aggregate(stages, allowDiskUse=True, **options)))

    def _distinct(self, collection: str, field: str, query: Values) -> list[Any]:
        """By a cursor, since the answer to `distinct` must fit in one document."""
        groups = self._aggregate(collection, [{"$match": query}, {"$group": {"_id": f"${field}"}}])
        return [group["_id"] for group in groups if group["_id"] is not None]

    def _first_batch(self, collection: str, query: Values, sort: Sort, limit: int, **options: Any) -> list[Values]:
        """The first matches, as far as they fit in one answer of the server, which is 16 MB."""

        def read() -> list[Values]:
            find = self._db[collection].find_raw_batches
            with find(query, sort=sort, limit=limit, batch_size=limit, **options) as answers:
                return decode_all(cast(bytes, next(answers, b"")), _CODEC)

        self._renew_lock()
        return self._patiently(read) if limit > 0 else []

    def _scan(self, collection: str, query: Values, **options: Any) -> Iterator[list[Values]]:
        last = ObjectId(bytes(12))
        while batch := self._first_batch(
            collection, query | {"_order": {"$gt": last}}, [("_order", 1)], BATCH, **options
        ):
            last = batch[-1]["_order"]
            yield batch


def _in_commands(ids: Iterable[T]) -> Iterator[list[T]]:
    rest = iter(ids)
    while some := list(islice(rest, _IDS_A_COMMAND)):
        yield some


def order(moment: int) -> ObjectId:
    """Sorts by time, and then by when it was asked for."""
    return ObjectId(moment.to_bytes(6) + next(_SEQUENCE).to_bytes(6))


def given(query: Values) -> Values:
    return {name: value for name, value in query.items() if value is not None}

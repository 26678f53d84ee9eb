"""The log of events in MongoDB, which may keep any first part of a commit.

So events are written ahead. A site's document has `seq`, up to which readers may go, and `next_seq` while the items
of later events are being written. Whoever takes the lock and finds `next_seq` finishes that work. Events beyond it
were never committed, and are overwritten.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain
from typing import Unpack

from crawler.errors import StoreError
from crawler.items import Values, to_datetime
from crawler.store import presence
from crawler.store.base import BATCH, T
from crawler.store.codec import from_json, to_json
from crawler.store.events import ALL_KINDS, PUBLIC, Event, EventFilter, EventStore, moves_in, number
from crawler.store.mongo.connection import LockLostError, given
from crawler.store.mongo.driver import ReplaceOne, UpdateMany
from crawler.store.mongo.items import MongoItems


class MongoEvents(MongoItems, EventStore):
    def add_to_log(self, site: str, events: Sequence[Event]) -> None:
        if not self._stamp(site):
            return self.atomically(site, partial(self.add_to_log, site, events))
        if events:
            number(events, last_seq := self.last_seq(site))
            self._write_events(site, events)
            self._update_site(site, {"$set": {"seq": last_seq, "next_seq": events[-1].seq}})
            self._apply(site, events)
        return None

    def _apply(self, site: str, events: Sequence[Event]) -> None:
        """Doing it twice does no harm."""
        moves = moves_in(events)
        self._move_items(site, moves)
        history = [
            UpdateMany({"site": site, "item_key": old}, {"$set": {"item_key": new}}) for old, new in moves.items()
        ]
        self._bulk_write("events", history)
        self._delete("items", (f"{site}/{event.key}" for event in events if event.key and not event.item))
        self.put_items(site, [event.item for event in events if event.key and event.item])
        self._update_site(site, {"$set": {"seq": events[-1].seq}, "$unset": {"next_seq": ""}})

    def _update_site(self, site: str, update: Values) -> None:
        assert self._lock is not None
        held = {"_id": site, "fence": self._lock.fence}
        if not self._write(lambda: self._db.sites.update_one(held, update)).matched_count:
            raise LockLostError("its lock was lost")

    def _exclusively(self, site: str, work: Callable[[], T]) -> T:
        def finish_and_work() -> T:
            assert self._lock is not None
            if "next_seq" in (found := self._lock.site_document):
                query = _query(site, {"after": found["seq"], "kinds": ALL_KINDS}, found["next_seq"])
                self._apply(site, list(chain.from_iterable(self._scan_events(query, backward=False))))
            return work()

        return super()._exclusively(site, finish_and_work)

    def _finish_commits(self) -> None:
        """Of writers that were killed, so that exports and events agree before the site's next run."""
        for found in self._find("sites", {"next_seq": {"$exists": True}}):
            holder = found.get("holder")
            if not holder or found["expires"] < self.now() or presence.is_dead(holder.partition("/")[0]):
                with suppress(StoreError):  # a user may be allowed only to read
                    self.atomically(found["_id"], lambda: None)

    def put_events(self, site: str, events: Sequence[Event]) -> None:
        if events:
            self._write_events(site, events)
            self._raise_last_seq(site, max(event.seq for event in events))

    def _raise_last_seq(self, site: str, seq: int) -> None:
        self._write(lambda: self._db.sites.update_one({"_id": site}, {"$max": {"seq": seq}}, upsert=True))

    def _write_events(self, site: str, events: Sequence[Event]) -> None:
        documents = (document for event in events for document in _documents(site, event, self.max_item_bytes))
        stamp = self._stamp(site)
        writes = [ReplaceOne(self._fenced({"_id": each["_id"]}), each | stamp, upsert=True) for each in documents]
        self._bulk_write("events", writes)

    def delete_events(self, site: str, seqs: Collection[int]) -> None:
        self._delete("events", (f"{site}/{seq}" for seq in seqs))
        self._write(lambda: self._db.events.delete_many({"site": site, "part_of": {"$in": list(seqs)}}))

    def last_seq(self, site: str) -> int:
        for found in self._find("sites", {"_id": site, "seq": {"$exists": True}}):
            return int(found["seq"])
        return 0

    def scan_events(self, site: str, *, backward: bool = False, **wanted: Unpack[EventFilter]) -> Iterator[list[Event]]:
        return self._scan_events(_query(site, wanted, self.last_seq(site)), backward)

    def _scan_events(self, query: Values, backward: bool) -> Iterator[list[Event]]:
        order = [("seq", -1 if backward else 1)]
        while batch := self._first_batch("events", query, order, BATCH, hint=_index(query)):
            # An event in parts is far larger than its document, so it ends the batch.
            end = next((at + 1 for at, document in enumerate(batch) if "parts" in document), len(batch))
            query["seq"]["$lt" if backward else "$gt"] = batch[end - 1]["seq"]
            yield list(map(self._event, batch[:end]))

    def count_events(self, site: str, **wanted: Unpack[EventFilter]) -> int:
        query = _query(site, wanted, self.last_seq(site))
        return self._patiently(lambda: self._db.events.count_documents(query, hint=_index(query)))

    def latest_history(self, limit: int, site: str | None) -> list[tuple[str, Event]]:
        order = [("seq", -1)] if site else [("time", -1), ("seq", -1)]
        found = self._first_batch("events", given({"site": site, "history": True}), order, limit)
        return [(document["site"], self._event(document)) for document in found]

    def _event(self, document: Values) -> Event:
        ids = (f"{document['_id']}+{part}" for part in range(document.get("parts", 0)))
        stored = document.get("event") or b"".join(self._find("events", {"_id": each})[0]["data"] for each in ids)
        event = from_json(stored, Event)
        event.item_key = document["item_key"]
        return event


def _documents(site: str, event: Event, most_bytes: int) -> Iterator[Values]:
    """An event has both an item and its old values, and so may need several documents. Its own comes last."""
    name = f"{site}/{event.seq}"
    stored = to_json(event)
    content: Values = {"event": stored.decode()} if len(stored) <= most_bytes else {}
    for part, start in enumerate(() if content else range(0, len(stored), most_bytes)):
        yield {"_id": f"{name}+{part}", "site": site, "part_of": event.seq, "data": stored[start : start + most_bytes]}
        content["parts"] = part + 1
    head = {"_id": name, "site": site, "seq": event.seq, "time": to_datetime(event.time), "action": event.action}
    marks = {
        "kind": str(event.kind),
        "item_key": event.item_key,
        "undo": int(event.undo),
        "history": event.is_history or None,
        "kept_page": (event.before and event.before.kept_page) or None,
    }
    yield head | given(marks) | content


def _query(site: str, wanted: EventFilter, last_seq: int) -> Values:
    since = wanted.get("since")
    return given(
        {
            "site": site,
            "seq": given({"$gt": wanted.get("after"), "$lt": wanted.get("before"), "$lte": last_seq}),
            "time": None if since is None else {"$gte": to_datetime(since)},
            "item_key": wanted.get("key"),
            "action": wanted.get("action"),
            "kind": {"$in": list(wanted.get("kinds", PUBLIC))},
            "undo": wanted.get("undo"),
            "history": wanted.get("history") or None,
        }
    )


def _index(query: Values) -> list[tuple[str, int]]:
    narrower = [name for name in ("item_key", "action", "history") if name in query]
    return [(name, 1) for name in ("site", *narrower[:1], "seq")]

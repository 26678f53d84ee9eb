"""Items in MongoDB."""

import logging
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Unpack

from crawler.errors import StoreError
from crawler.items import StoredItem, Values, to_datetime
from crawler.store.items import ItemFilter, ItemStore, ItemTotal
from crawler.store.mongo.connection import DUPLICATE_KEY, Connection, Sort, given
from crawler.store.mongo.documents import (
    OPTIONAL,
    item_document,
    item_of,
    sighting_fields,
    with_values_as_text,
)
from crawler.store.mongo.driver import ReplaceOne, UpdateOne, errors

_REFUSED_BY_AN_INDEX = {171, 13026, 13027, 13068, 16755, 16766, 16804, 17261, 17262}
"""Parallel arrays, no place on earth, a list in a hashed index, and a `language` that a text index does not know."""

logger = logging.getLogger(__name__)


class MongoItems(Connection, ItemStore):
    _has_warned_of_index = False

    def get_items(self, site: str, keys: Collection[str]) -> dict[str, StoredItem]:
        return {item.key: item for item in map(item_of, self._get("items", site, keys))}

    def put_items(self, site: str, items: Sequence[StoredItem]) -> None:
        self._patiently(lambda: self._replace_items(site, items))
        self._forget_totals(site)

    def _replace_items(self, site: str, items: Sequence[StoredItem]) -> None:
        """An index of the user's may refuse a value. That must cost neither the item nor the run."""
        documents = [item_document(site, item) for item in items]
        writes = [self._replacement(site, document) for document in documents]
        done = 0
        last_refused = -1
        while True:
            try:
                return self._bulk_write("items", writes[done:])
            except errors.BulkWriteError as error:
                fault: Values = next(iter(error.details["writeErrors"]), {})
                if fault.get("code") == DUPLICATE_KEY:
                    fields = ", ".join(fault.get("keyPattern", ()))
                    raise StoreError(
                        f"a unique index of your own on `items` ({fields}) refuses an item of {site}; "
                        "drop it, and the same command resumes the run"
                    ) from None
                if fault.get("code") not in _REFUSED_BY_AN_INDEX or done + fault["index"] == last_refused:
                    raise
                done = last_refused = done + fault["index"]
                writes[done] = self._replacement(site, with_values_as_text(documents[done], items[done]))
                if not self._has_warned_of_index:
                    self._has_warned_of_index = True
                    logger.warning(
                        "An index of your own on `items` refuses %s (MongoDB error %d). Such items are stored "
                        "with their fields as JSON in `_values`, where your queries do not see them.",
                        items[done].url,
                        fault["code"],
                    )

    def _replacement(self, site: str, document: Values) -> UpdateOne:
        """Replaces all of a document but its place in the order, and the fields that the user has added to it."""
        document = document | self._stamp(site)
        written = {"$literal": [*document.keys() - {"_order"}, *OPTIONAL]}
        is_ours = {"$in": ["$$this.k", {"$concatArrays": [written, {"$ifNull": ["$_fields", []]}]}]}
        kept = {"$filter": {"input": {"$objectToArray": "$$ROOT"}, "cond": {"$not": is_ours}}}
        merged = {"$mergeObjects": [{"$literal": document}, {"$arrayToObject": kept}]}
        return UpdateOne(self._fenced({"_id": document["_id"]}), [{"$replaceWith": merged}], upsert=True)

    def put_sightings(self, site: str, items: Sequence[StoredItem]) -> None:
        writes = [
            UpdateOne(self._fenced({"_id": f"{site}/{item.key}"}), {"$set": sighting_fields(item) | self._stamp(site)})
            for item in items
        ]
        self._bulk_write("items", writes)

    def _move_items(self, site: str, new_keys: Mapping[str, str]) -> None:
        """Copies documents to their new keys, so that they keep their place."""
        documents = {document["_key"]: document for document in self._get("items", site, new_keys)}
        writes = []
        for old, new in new_keys.items():
            if old in documents:
                moved = documents[old] | {"_id": f"{site}/{new}", "_key": new} | self._stamp(site)
                writes.append(ReplaceOne(self._fenced({"_id": moved["_id"]}), moved, upsert=True))
        self._bulk_write("items", writes)

    def scan_items(self, site: str, **wanted: Unpack[ItemFilter]) -> Iterator[list[StoredItem]]:
        return (list(map(item_of, batch)) for batch in self._scan("items", _query(site, wanted), hint=_index(wanted)))

    def find_items(
        self, site: str, offset: int = 0, limit: int = 50, descending: bool = False, **wanted: Unpack[ItemFilter]
    ) -> list[StoredItem]:
        if limit < 1:
            return []
        order = [("_order", -1 if descending else 1)]
        return list(map(item_of, self._find("items", _query(site, wanted), sort=order, skip=offset, limit=limit)))

    def _count_items(self, site: str, wanted: ItemFilter) -> int:
        return self._patiently(lambda: self._db.items.count_documents(_query(site, wanted)))

    def item_totals(self, site: str | None = None) -> list[ItemTotal]:
        """A site's totals are kept in its lock, and dropped by whoever takes that."""
        locks = {lock["_id"]: lock for lock in self._find("sites", given({"_id": site}))}
        totals = []
        for name in [site] if site is not None else self._distinct("items", "_site", {}):
            lock = locks.get(name, {})
            rows = lock["totals"] if "totals" in lock else self._count_totals(name, lock)
            totals += [ItemTotal(name, *row) for row in rows]
        return totals

    def _count_totals(self, site: str, lock: Values) -> list[list[str | int]]:
        group = {"_id": "$_page", "stored": {"$sum": 1}, "gone": {"$sum": {"$cond": ["$gone_time", 1, 0]}}}
        groups = self._aggregate("items", [{"$match": _query(site, {})}, {"$group": group}, {"$sort": {"_id": 1}}])
        rows = [[found["_id"], found["stored"], found["gone"]] for found in groups]
        if lock and lock.get("holder") is None:
            with suppress(errors.PyMongoError):  # a user may be allowed only to read
                self._db.sites.update_one({"_id": site, "fence": lock.get("fence")}, {"$set": {"totals": rows}})
        return rows

    def _forget_totals(self, site: str) -> None:
        if not self._stamp(site):
            self._write(lambda: self._db.sites.update_one({"_id": site}, {"$unset": {"totals": ""}}))


def _index(wanted: ItemFilter) -> Sort:
    """Named, since the planner might prefer an index of the user's, and then sort the whole site for each batch."""
    narrower = {"_held": wanted.get("held"), "_waits": wanted.get("pending")}
    return [("_site", 1), *[(name, 1) for name, is_asked in narrower.items() if is_asked][:1], ("_order", 1)]


def _from(moment: int | None) -> Values | None:
    return None if moment is None else {"$gte": to_datetime(moment)}


def _query(site: str, wanted: ItemFilter) -> Values:
    query = {"_site": site, "_held": wanted.get("held") or {"$exists": False}, "_page": wanted.get("page")}
    query |= {"_waits": wanted.get("pending") or None}
    conditions: list[Values] = []
    if since := _from(wanted.get("since")):
        conditions.append({"$or": [{name: since} for name in ("change_time", "gone_time", "_event_time")]})
    if (gone := wanted.get("gone")) is not None:
        conditions.append({"gone_time": {"$ne" if gone else "$eq": None}})
    if by := wanted.get("seen_by"):
        conditions.append({f"_seen.{by[0]}": by[1]})
    if by := wanted.get("unseen_by"):
        conditions.append({f"_seen.{by[0]}": {"$nin": [None, by[1]]}, "gone_time": None})
    return given(query | {"$and": conditions or None})

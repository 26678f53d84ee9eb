"""Items as MongoDB documents: flat and with real dates, for people to query."""

import re
from typing import Any

import orjson

from crawler.items import TIME_FIELDS, StoredItem, Tracking, Values, from_datetime, storable, to_datetime
from crawler.store.codec import from_json, to_json
from crawler.store.mongo.connection import given, order
from crawler.store.mongo.driver import DBRef

OPTIONAL = ("_held", "_kept_page", "_event_time", "_values")
"""The bookkeeping that not every document has."""
_UNFIT_IN_NAME = re.compile(r"\.|^\$|^$|%(?=2E|24|25|00)")
_ESCAPE_IN_NAME = re.compile(r"%(2E|24|25|00)")


def stored_name(name: str) -> str:
    """In a query a dot would nest, and a dollar would be an operator."""
    return name if name.isidentifier() else _UNFIT_IN_NAME.sub(lambda found: f"%{ord(found[0] or chr(0)):02X}", name)


def _field_name(stored: str) -> str:
    return _ESCAPE_IN_NAME.sub(lambda found: chr(int(found[1], 16)).strip("\0"), stored) if "%" in stored else stored


def item_document(site: str, item: StoredItem) -> Values:
    values = {stored_name(name): value for name, value in item.values.items()}
    times = {name: None if (moment := getattr(item, name)) is None else to_datetime(moment) for name in TIME_FIELDS}
    bookkeeping = {
        "_fields": list(values),
        "_waits": item.pending is not None,
        "_pending": orjson.dumps(item.pending).decode(),
        "_held": item.is_held or None,
        "_kept_page": item.kept_page or None,
        "_event_time": item.event_time and to_datetime(item.event_time),
    }
    head = {"_id": f"{site}/{item.key}", "_site": site, "_page": item.page, "_key": item.key, "_url": item.url}
    return {**values, **head, **times, **sighting_fields(item), **given(bookkeeping), "_order": order(item.create_time)}


def sighting_fields(item: StoredItem) -> Values:
    """The part of its document that each run rewrites."""
    origin = {"_start": item.start, "_task": item.task, "_seen": item.seen}
    return {"update_time": to_datetime(item.update_time), **origin, "_tracking": to_json(item.tracking).decode()}


def with_values_as_text(document: Values, item: StoredItem) -> Values:
    """An item's document with its fields as JSON, which no index can refuse."""
    bookkeeping = {name: value for name, value in document.items() if name[0] == "_" or name in TIME_FIELDS}
    return bookkeeping | {"_fields": [], "_values": orjson.dumps(item.values).decode()}


def item_of(document: Values) -> StoredItem:
    values = {_field_name(name): plain(document[name]) for name in document["_fields"] if name in document}
    created, updated, changed = (from_datetime(document[name]) for name in TIME_FIELDS[:3])
    gone, back = ((moment := document.get(name)) and from_datetime(moment) for name in ("gone_time", "_event_time"))
    return StoredItem(
        document["_key"],
        document["_page"],
        document["_url"],
        orjson.loads(document["_values"]) if "_values" in document else values,
        created,
        updated,
        changed,
        gone,
        task=document["_task"],
        seen=document["_seen"],
        pending=orjson.loads(document["_pending"]),
        start=document["_start"],
        tracking=from_json(document.get("_tracking", "{}"), Tracking),
        is_held="_held" in document,
        event_time=back,
        kept_page=document.get("_kept_page", ""),
    )


def plain(value: Any) -> Any:
    """Undoes pymongo's reading of `{"$ref": ..., "$id": ...}` as a reference."""
    if isinstance(value, DBRef):
        value = dict(value.as_doc())
    if isinstance(value, dict):
        return {name: plain(inner) for name, inner in value.items()}
    return [plain(inner) for inner in value] if isinstance(value, list) else storable(value)

"""Items, as read and as stored. Times are milliseconds since 1970, by the store's clock."""

import json
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from hashlib import blake2b
from typing import Any

import orjson

Values = dict[str, Any]
TIME_FIELDS = ("create_time", "update_time", "change_time", "gone_time")
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MILLISECOND = timedelta(milliseconds=1)


def digest(*parts: Any) -> str:
    """A stable identity for JSON values. Stored keys are made with it, so it must never change."""
    return blake2b(orjson.dumps(parts, option=orjson.OPT_SORT_KEYS), digest_size=12).hexdigest()


def to_datetime(time: int) -> datetime:
    return _EPOCH + time * _MILLISECOND


def from_datetime(moment: datetime) -> int:
    return (moment - _EPOCH) // _MILLISECOND


@lru_cache(maxsize=64)  # a batch of items shares its times
def iso_time(time: int | None) -> str | None:
    return None if time is None else to_datetime(time).isoformat(timespec="milliseconds")


def is_empty(value: Any) -> bool:
    """Whether a field found nothing. Zero and false are values."""
    return not value and (value is None or isinstance(value, str | list))


@dataclass(slots=True)
class Item:
    """One row or page, as read."""

    page: str
    key: str
    url: str
    values: Values
    defaulted: tuple[str, ...] = ()
    """Fields whose value is only their `default`."""


@dataclass(slots=True)
class StoredItem:
    """An item as the store keeps it."""

    key: str
    page: str
    url: str
    values: Values
    create_time: int
    update_time: int
    change_time: int
    gone_time: int | None = None
    task: str = ""
    """The task that last gave it."""
    seen: dict[str, str] = field(default_factory=dict)
    """For each track (a `start` and `scope`), the last run that found it."""
    pending: Values | None = None
    """Values that take effect when the run ends: emptied fields, and files."""
    start: str = ""
    """The start URL that led to it."""

    def exported(self, site: str) -> Values:
        times = {name: iso_time(getattr(self, name)) for name in TIME_FIELDS}
        return {**self.values, "_site": site, "_page": self.page, "_key": self.key, "_url": self.url, **times}


@dataclass(slots=True)
class Change:
    """One field of one item took another value."""

    id: str
    """The same when a crash makes it happen twice."""
    key: str
    page: str
    url: str
    time: int
    field: str
    old: Any
    new: Any

    def exported(self) -> Values:
        head = {"_key": self.key, "_url": self.url, "time": iso_time(self.time)}
        return {**head, "field": self.field, "old": self.old, "new": self.new}


MAX_VALUE_DEPTH = 50


def storable(value: Any, depth: int = 0) -> Any:
    """The value in the JSON subset that every store and export holds. What does not fit becomes text."""
    kind = type(value)
    if kind is str:
        return value if value.isascii() else _whole_characters(value)
    if value is None or kind is bool or (kind is list and set(map(type, value)) == {str} and "".join(value).isascii()):
        return value
    if isinstance(value, int):
        return int(value) if -(2**63) <= value < 2**63 else str(value)
    if isinstance(value, float):
        return float(value) if value - value == 0 else str(value)
    if isinstance(value, dict | list | tuple | set) and depth >= MAX_VALUE_DEPTH:
        return json.dumps(value, default=str)
    if isinstance(value, dict):
        return {_storable_key(key): storable(inner, depth + 1) for key, inner in value.items()}
    if isinstance(value, list | tuple | set):
        return [storable(inner, depth + 1) for inner in (sorted(value, key=str) if kind is set else value)]
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return _whole_characters(value.isoformat() if hasattr(value, "isoformat") else str(value))


def _storable_key(key: Any) -> str:
    if type(key) is str and key.isidentifier():
        return key
    return _whole_characters(str(key)).replace("\0", "\ufffd")


def _whole_characters(text: str) -> str:
    try:
        text.encode()
    except UnicodeEncodeError:
        return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return text

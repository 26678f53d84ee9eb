"""Items, as read and as stored. Times are milliseconds since 1970, by the store's clock."""

import json
import math
from collections.abc import Collection, Iterator, Mapping
from datetime import UTC, datetime, timedelta
from enum import Enum
from functools import lru_cache
from hashlib import blake2b
from typing import Any, Self

import msgspec
import orjson

Values = dict[str, Any]
TIME_FIELDS = ("create_time", "update_time", "change_time", "gone_time")
MINUTE = 60_000
HOUR = 60 * MINUTE
DAY = 24 * HOUR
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


def utc_minute(time: int) -> str:
    """Such as `2026-03-01 06:30`."""
    return f"{to_datetime(time):%Y-%m-%d %H:%M}"


def is_empty(value: Any) -> bool:
    """Whether a field found nothing. Zero and false are values."""
    return not value and (value is None or isinstance(value, str | list))


class Record(msgspec.Struct, omit_defaults=True, gc=False):
    """What the store keeps as JSON. An attribute's name is its stored name unless its field gives another."""

    def replace(self, **changes: Any) -> Self:
        return msgspec.structs.replace(self, **changes)


class Item(Record):
    """One row or page, as read."""

    page: str
    key: str
    url: str
    values: Values
    defaulted: tuple[str, ...] = ()
    """Fields whose value is only their `default`."""
    precision: dict[str, int] | None = None
    """For each field that was read from a time such as "3 days ago", the seconds by which it may be off."""
    unreadable: dict[str, bool] | None = None
    """For each field whose text would not convert, whether that had digits, and so is a garbled value."""


class Tracking(Record):
    """What runs remember of an item beside its values. Runs are named by id, since clocks can be wrong."""

    created_in: str = msgspec.field(name="new", default="")
    changed_in: str = msgspec.field(name="changed", default="")
    proposed_in: str = msgspec.field(name="by", default="")
    """The run that read the item's `pending` values."""
    is_judged: bool = msgspec.field(name="judged", default=False)
    """Whether that run's verdict held them back."""
    proposed_url: str = msgspec.field(name="url", default="")
    """Where they were read, if that is not the item's URL."""
    proposed_page: str = msgspec.field(name="kept", default="")
    """The kept page that they were read from."""
    is_from_unusual_page: bool = msgspec.field(name="unusual", default=False)
    """Whether they, or a new item's values, come from a page that is unlike the others of its type."""
    unreadable: list[str] | None = None
    """The pending fields that are empty because their text would not convert."""
    window: str = ""
    """A digest of the `each` values that led to it."""
    listed_on: str = ""
    """The first page of the list that it was last found on, as a task's id."""
    ages: dict[str, int] | None = None
    """For each field that was read from a time such as "3 days ago", how many seconds ago that was."""
    missing_since: int = 0
    """When it began to wait to be marked gone. It counts only if the item has not been seen since."""


class StoredItem(Record):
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
    seen: dict[str, str] = msgspec.field(default_factory=dict)
    """For each `Run.scope_id`, the last run that found it."""
    pending: Values | None = None
    """Changed values and files, which wait for their run's verdict or were held back by it."""
    start: str = ""
    """The start URL that led to it."""
    tracking: Tracking = msgspec.field(default_factory=Tracking)
    is_held: bool = msgspec.field(name="held", default=False)
    """A new item whose key, or all it has, is suspect. It is not counted or exported until it is accepted."""
    event_time: int | None = None
    """That of its last event, minor ones aside."""
    kept_page: str = ""
    """The kept page that its values were read from."""

    def exported(self, site: str) -> Values:
        times = {name: iso_time(getattr(self, name)) for name in TIME_FIELDS}
        return {**self.values, "_site": site, "_page": self.page, "_key": self.key, "_url": self.url, **times}


class Change(Record):
    """One field of one item took another value."""

    id: str
    key: str
    page: str
    url: str
    time: int
    field: str
    old: Any
    new: Any
    run: str = ""
    """The run, replay or accept that made it."""

    def exported(self) -> Values:
        head = {"_key": self.key, "_url": self.url, "time": iso_time(self.time)}
        return {**head, "field": self.field, "old": self.old, "new": self.new}


MAX_VALUE_DEPTH = 50


def storable(value: Any, depth: int = 0) -> Any:
    """The value in the JSON subset that every store and export holds. What does not fit becomes text."""
    kind = type(value)
    if kind is str:
        return value if value.isascii() else _whole_characters(value)
    if value is None or kind is bool or (kind is float and math.isfinite(value)):
        return value
    if kind is list and set(map(type, value)) == {str} and "".join(value).isascii():
        return value
    if isinstance(value, dict) and depth < MAX_VALUE_DEPTH:
        return {
            key if type(key) is str and key.isidentifier() else _storable_key(key): storable(inner, depth + 1)
            for key, inner in value.items()
        }
    if isinstance(value, Enum):
        return storable(value.value, depth)
    if isinstance(value, int):
        return int(value) if -(2**63) <= value < 2**63 else str(value)
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else str(value)
    if isinstance(value, dict | list | tuple | set) and depth >= MAX_VALUE_DEPTH:
        return json.dumps(value, default=str)
    if isinstance(value, list | tuple | set):
        return [storable(inner, depth + 1) for inner in (sorted(value, key=str) if kind is set else value)]
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if hasattr(value, "isoformat"):
        return _whole_characters(value.isoformat())
    contents = _contents_of(value)
    return _whole_characters(str(value)) if contents is None else storable(contents, depth)


def _contents_of(value: Any) -> dict[Any, Any] | list[Any] | set[Any] | None:
    """Of a nested item or a rarer container, whose text would be Python's `repr`."""
    from itemadapter import ItemAdapter, is_item  # which imports pydantic and attrs

    if isinstance(value, Mapping):
        return dict(value)
    if is_item(value):
        return dict(ItemAdapter(value))
    if isinstance(value, frozenset):
        return set(value)
    return list(value) if isinstance(value, Collection | Iterator) and not isinstance(value, str | bytearray) else None


def _storable_key(key: Any) -> str:
    return _whole_characters(str(key)).replace("\0", "\ufffd")


def _whole_characters(text: str) -> str:
    try:
        orjson.dumps(text)  # which leaves its UTF-8 with it, for the store
    except orjson.JSONEncodeError:
        return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return text

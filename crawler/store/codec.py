"""Records as JSON. A stored name that a record does not know is passed over."""

from typing import TypeVar

import msgspec

from crawler.items import Record, Values, storable

R = TypeVar("R", bound=Record)
_encode = msgspec.json.Encoder(enc_hook=storable).encode


def to_json(record: Record | Values) -> bytes:
    return _encode(record)


def from_json(stored: str | bytes, record: type[R]) -> R:
    return msgspec.json.decode(stored, type=record)


def from_values(stored: Values, record: type[R]) -> R:
    """For what `Store.records` gives."""
    return msgspec.convert(stored, record)

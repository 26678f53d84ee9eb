"""Records as JSON. The names that a store holds are written down here, so that code can be renamed freely."""

from collections.abc import Callable, Mapping
from dataclasses import MISSING, fields
from itertools import compress
from operator import attrgetter, ne
from typing import Any, Generic, TypeVar

import msgspec

from crawler.items import Record, Values, storable

R = TypeVar("R")
S = TypeVar("S", bound=Record)
Conversion = tuple[Callable[[Any], Any], Callable[[Any], Any]]
"""How a value is encoded, and how it is decoded."""


_encode = msgspec.json.Encoder(enc_hook=storable).encode


def to_json(record: Record) -> str:
    return _encode(record).decode()


def from_json(stored: str | bytes, record: type[S]) -> S:
    """Passes over stored names that it does not know."""
    return msgspec.json.decode(stored, type=record)


class Codec(Generic[R]):
    """Leaves out what has its default, and passes over stored names that it does not know.

    `stored_names` lists every attribute in its stored spelling: `zone:group` keeps `group` under the name `zone`.
    """

    def __init__(self, record: type[R], stored_names: str, nested: Mapping[str, Conversion] | None = None) -> None:
        self._record, self._nested = record, list((nested or {}).items())
        pairs = (name.partition(":") for name in stored_names.split())
        self._attributes = {stored: attribute or stored for stored, _, attribute in pairs}
        defaults = {
            field.name: field.default if field.default_factory is MISSING else field.default_factory()
            for field in fields(record)  # type: ignore[arg-type]
        }
        if unlisted := defaults.keys() ^ self._attributes.values():
            raise TypeError(f"{record.__name__} and its codec differ in: {', '.join(sorted(unlisted))}")
        self._defaults = [defaults[attribute] for attribute in self._attributes.values()]
        self._values_of = attrgetter(*self._attributes.values())

    @property
    def conversion(self) -> Conversion:
        return self.encode, self.decode

    def encode(self, record: R) -> Values:
        values = self._values_of(record)
        stored = dict(compress(zip(self._attributes, values, strict=True), map(ne, values, self._defaults)))
        for name, (encode, _) in self._nested:
            if name in stored:
                stored[name] = encode(stored[name])
        return stored

    def decode(self, stored: Values) -> R:
        attributes = self._attributes
        values = {attributes[name]: value for name, value in stored.items() if name in attributes}
        for name, (_, decode) in self._nested:
            if stored.get(name) is not None:
                values[attributes[name]] = decode(stored[name])
        return self._record(**values)

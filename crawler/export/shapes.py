"""The type of each column, for the formats that have types: as declared, or else the one that holds all its values."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterable
from datetime import date, datetime
from enum import Enum, auto
from typing import Any, Self

import orjson

from crawler.export.columns import UNTYPED, Columns, Declared
from crawler.items import Values

_MAX_OBJECT_KEYS = 100
"""An object with more is a lookup table, not a record."""
_MAX_DEPTH = 8
_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d{3})?\+00:00")


class Type(Enum):
    TEXT = auto()
    BOOL = auto()
    INT = auto()
    BIG_INT = auto()
    """One that a float would round."""
    FLOAT = auto()
    DATE = auto()
    TIME = auto()
    LIST = auto()
    OBJECT = auto()


_TYPES = {bool: Type.BOOL, float: Type.FLOAT, list: Type.LIST, dict: Type.OBJECT}


class Shape:
    """What is known of one column, or of one place inside its lists and objects."""

    def __init__(self, declared: Declared | None = None, depth: int = 0) -> None:
        self._depth = depth
        self._types: set[Type] = set()
        self.is_named = declared is not None
        """Whether the site file has it."""
        self.is_typed = declared not in (None, UNTYPED)
        """Whether the site file gives its type, which no value then changes."""
        self.element: Shape | None = None
        self.members: dict[str, Shape] = {}
        if isinstance(declared, list):
            self._types.add(Type.LIST)
            self.element = Shape(declared[0], depth + 1)
        elif isinstance(declared, dict):
            self._types.add(Type.OBJECT)
            self.members = {key: Shape(member, depth + 1) for key, member in declared.items()}
        elif declared:
            self._types.add(Type[declared.upper()])

    @property
    def type(self) -> Type:
        """Text where the values have no other type in common, or there are none."""
        types = self._types
        if types == {Type.INT, Type.FLOAT}:
            return Type.FLOAT
        if types and types <= {Type.INT, Type.BIG_INT}:
            return Type.INT
        if len(types) != 1 or (Type.OBJECT in types and not self.members):
            return Type.TEXT
        return next(iter(types))

    @property
    def is_empty(self) -> bool:
        return not self._types

    @property
    def is_settled(self) -> bool:
        """Whether no value can change it."""
        return Type.TEXT in self._types or (self.is_typed and self.type not in (Type.LIST, Type.OBJECT))

    def see(self, values: list[Any]) -> Self:
        if self.is_settled:
            return self
        for kind in set(map(type, values)) - {type(None)}:
            if not self.is_typed or _TYPES.get(kind) is self.type:
                self._see_alike(kind, [value for value in values if type(value) is kind])
        return self

    def _see_alike(self, kind: Any, values: list[Any]) -> None:
        if kind is str:
            self._types.add(Type.TEXT if self.is_named else _type_of_texts(set(values)))
        elif kind is int:
            self._types.add(Type.INT if max(max(values), -min(values)) <= 2**53 else Type.BIG_INT)
        elif kind in (list, dict) and self._depth >= _MAX_DEPTH:
            self._types.add(Type.TEXT)
        else:
            self._types.add(_TYPES[kind])
            if kind is list:
                self._see_elements(values)
            elif kind is dict:
                self._see_members(values)

    def _see_elements(self, lists: list[list[Any]]) -> None:
        self.element = (self.element or self._inner()).see([value for values in lists for value in values])

    def _see_members(self, values: list[Values]) -> None:
        for key in {key: None for value in values for key in value}:
            if len(self.members) >= _MAX_OBJECT_KEYS and key not in self.members:
                self._types.add(Type.TEXT)
                return
            self.members.setdefault(key, self._inner()).see([value.get(key) for value in values])

    def _inner(self) -> "Shape":
        return Shape(UNTYPED if self.is_named else None, self._depth + 1)


def _type_of_texts(texts: set[str]) -> Type:
    """The store keeps dates and times as ISO text, in just these two forms."""
    for kind, form, parse in ((Type.DATE, _DATE, date.fromisoformat), (Type.TIME, _TIME, datetime.fromisoformat)):
        try:
            if all(form.fullmatch(text) and parse(text) for text in texts):
                return kind
        except ValueError:
            break
    return Type.TEXT


class Shapes:
    """The shapes of a table's columns."""

    def __init__(self, declared: Columns | None = None) -> None:
        self.declared = declared or {}
        self._shapes: dict[str, Shape] = {}

    def __getitem__(self, name: str) -> Shape:
        if name not in self._shapes:
            self._shapes[name] = Shape(self.declared.get(name))
        return self._shapes[name]

    def see(self, batches: Iterable[list[Values]]) -> Self:
        for rows in batches:
            names: Values = {}
            for row in rows:
                names.update(row)
            for name in names:
                if not self[name].is_settled:
                    self[name].see([row.get(name) for row in rows])
        return self

    def names(self) -> list[str]:
        """In the order in which they were first seen, and then those that are only declared."""
        return list(self._shapes | self.declared)


def as_text(value: Any) -> str:
    """A value for a place that holds only text. Lists and objects are JSON, so that they can be read back."""
    return value if type(value) is str else orjson.dumps(value).decode()


def as_number(value: Any) -> int | float:
    """Text counts only where it is a number as JSON writes one, so that `007` keeps its zeros."""
    number = orjson.loads(value) if type(value) is str else value
    if type(number) not in (int, float) or not math.isfinite(number):
        raise ValueError(value)
    return number


def as_integer(value: Any, bits: int = 64) -> int:
    number = as_number(value)
    if number != int(number) or not -(2 ** (bits - 1)) <= number < 2 ** (bits - 1):
        raise ValueError(value)
    return int(number)


def _as_float(value: Any) -> float:
    number = as_number(value)
    if float(number) != number:
        raise ValueError(value)
    return float(number)


def _as_time(value: Any) -> datetime:
    moment = datetime.fromisoformat(value)
    if moment.tzinfo is None:
        raise ValueError(value)
    return moment


def of_kind(kind: type, value: Any) -> Any:
    if type(value) is not kind:
        raise ValueError(value)
    return value


Converter = Callable[[Any], Any]
"""Gives a value that is not null as its column holds it. Raises ValueError or TypeError where that would change it."""
CONVERTERS: dict[Type, Converter] = {
    Type.TEXT: as_text,
    Type.BOOL: lambda value: of_kind(bool, value),
    Type.INT: as_integer,
    Type.FLOAT: _as_float,
    Type.DATE: date.fromisoformat,
    Type.TIME: _as_time,
}


class Misfits:
    """Converts columns, and keeps count of the values that their types cannot hold."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._examples: Values = {}

    def cell(self, column: str, value: Any, convert: Converter) -> Any:
        """Null for a value that does not fit."""
        try:
            return None if value is None else convert(value)
        except (ValueError, TypeError):
            self._counts[column] += 1
            self._examples.setdefault(column, value)
            return None

    def notices(self, type_of: Callable[[str], object]) -> list[str]:
        return [
            LeftOut(
                f"the column {column} is {type_of(column)}, so {count:,} of its values, such as "
                f"{orjson.dumps(self._examples[column]).decode()[:60]}, did not fit and were left empty"
            )
            for column, count in self._counts.items()
        ]


class LeftOut(str):
    """A notice that says that the output lacks something."""

"""Finds the one type that holds all of a column's values, for the formats that have types."""

import re
from datetime import date, datetime
from enum import Enum, auto
from typing import Any, Self

from crawler.export.table import Table
from crawler.items import TIME_FIELDS, Values, iso_time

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
    """What has been seen in one column, or at one place inside its lists and objects."""

    def __init__(self, depth: int = 0) -> None:
        self._depth = depth
        self._types: set[Type] = set()
        self.element: Shape | None = None
        self.members: dict[str, Shape] = {}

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

    def see(self, values: list[Any]) -> Self:
        if Type.TEXT in self._types:
            return self
        for kind in set(map(type, values)) - {type(None)}:
            some: list[Any] = [value for value in values if type(value) is kind]
            if kind is str:
                self._types.add(_type_of_texts(set(some)))
            elif kind is int:
                self._types.add(Type.INT if max(max(some), -min(some)) <= 2**53 else Type.BIG_INT)
            elif kind in (list, dict) and self._depth >= _MAX_DEPTH:
                self._types.add(Type.TEXT)
            else:
                self._types.add(_TYPES[kind])
                if kind is list:
                    self._see_elements(some)
                elif kind is dict:
                    self._see_members(some)
        return self

    def _see_elements(self, lists: list[list[Any]]) -> None:
        self.element = (self.element or Shape(self._depth + 1)).see([value for values in lists for value in values])

    def _see_members(self, values: list[Values]) -> None:
        for key in {key: None for value in values for key in value}:
            if len(self.members) >= _MAX_OBJECT_KEYS and key not in self.members:
                self._types.add(Type.TEXT)
                return
            self.members.setdefault(key, Shape(self._depth + 1)).see([value.get(key) for value in values])


def _type_of_texts(texts: set[str]) -> Type:
    """The store keeps dates and times as ISO text, in just these two forms."""
    for kind, form, parse in ((Type.DATE, _DATE, date.fromisoformat), (Type.TIME, _TIME, datetime.fromisoformat)):
        try:
            if all(form.fullmatch(text) and parse(text) for text in texts):
                return kind
        except ValueError:
            break
    return Type.TEXT


def shapes_of(table: Table) -> dict[str, Shape]:
    shapes = {name: Shape() for name in table.columns}
    for name in shapes.keys() & set(TIME_FIELDS):
        shapes[name].see([iso_time(0)])  # a time even where no item has one yet
    for rows in table.batches():
        for name, shape in shapes.items():
            shape.see([row.get(name) for row in rows])
    return shapes

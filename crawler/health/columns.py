"""What each field usually holds, as a sample of the stored items shows it."""

import re
from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Sequence
from enum import Enum, auto
from functools import cached_property
from os.path import commonprefix
from statistics import median
from typing import Any

import orjson

from crawler.items import is_empty

ENOUGH = 10
"""Fewer values say too little of what a field holds."""
_SHOWN = 80
_FORMS = re.compile(r"(?P<DATE>\d{4}-\d\d-\d\d(?:T|$))|(?P<LINK>https?://\S+$)")
_DIGIT = re.compile(r"\d")
_LETTER = re.compile(r"[^\W\d_]")


class Kind(Enum):
    NUMBER = auto()
    DATE = auto()
    LINK = auto()
    FIGURES = auto()
    """Text with digits and no letters, such as a price that is not converted."""
    CODE = auto()
    """Such as "No. 12". A column may drift between these and text or figures."""
    TEXT = auto()
    OTHER = auto()


def kind_of(value: Any) -> Kind:
    if type(value) in (int, float):
        return Kind.NUMBER
    if isinstance(value, list) and value:
        value = value[0]
    if not isinstance(value, str):
        return Kind.OTHER
    text = value[:_SHOWN]
    if (form := _FORMS.match(text)) and form.lastgroup:
        return Kind[form.lastgroup]
    digits = len(_DIGIT.findall(text))
    if not digits:
        return Kind.TEXT
    letters = len(_LETTER.findall(text))
    if letters > 3 * digits:
        return Kind.TEXT
    return Kind.CODE if letters else Kind.FIGURES


def identity(value: Any) -> Hashable:
    """Equal for equal values, lists and objects included."""
    return orjson.dumps(value) if isinstance(value, list | dict) else value


def shared_words(one: Any, other: Any) -> float:
    """The share of two texts' words that both have."""
    words = Counter(str(one).split())
    other_words = Counter(str(other).split())
    return 2 * (words & other_words).total() / max(1, (words + other_words).total())


def shown(value: Any) -> Any:
    """A value in short, for a message."""
    if is_empty(value):
        return None
    if isinstance(value, int | float):
        return value
    parts = value[:_SHOWN] if isinstance(value, list) else [value]
    text = ", ".join(part if isinstance(part, str) else orjson.dumps(part).decode() for part in parts)
    return text if len(text) <= _SHOWN else f"{text[: _SHOWN - 1]}…"


def shown_pair(old: Any, new: Any) -> tuple[Any, Any]:
    """Two values in short. Long texts are shown from just before their first difference."""
    if isinstance(old, str) and isinstance(new, str):
        same = len(commonprefix([old, new]))  # noqa: RUF071  (they are no paths)
        if same > _SHOWN // 2:
            start = same - _SHOWN // 3
            return shown(f"…{old[start:]}"), shown(f"…{new[start:]}")
    return shown(old), shown(new)


class Column:
    """One field's values in the sample."""

    def __init__(self, values: Sequence[Any], site_names: Collection[str] = ()) -> None:
        self.values = [value for value in values if not is_empty(value)]
        self.filled_share = len(self.values) / max(1, len(values))
        self.site_names = site_names
        self.counts = Counter(map(identity, self.values))
        self.neighbours: list[Column] = []
        """The other fields of the same items."""

    def __contains__(self, value: Any) -> bool:
        return identity(value) in self.counts

    def share(self, values: Iterable[Any]) -> float:
        return sum(self.counts[value] for value in values) / max(1, len(self.values))

    @cached_property
    def is_varied(self) -> bool:
        """Whether most items have a value of their own."""
        return len(self.values) >= 3 and len(self.counts) >= 0.7 * len(self.values)

    @cached_property
    def repeated_share(self) -> float:
        return self.share(value for value, count in self.counts.items() if count > 1)

    @cached_property
    def has_set_words(self) -> bool:
        return len(self.values) >= ENOUGH and self.repeated_share >= 0.9 and self.kinds == {Kind.TEXT}

    @cached_property
    def kinds(self) -> set[Kind]:
        return set(map(kind_of, self.values))

    @cached_property
    def amounts(self) -> list[float]:
        """In order, if all of enough values are positive decimal numbers, such as prices."""
        are_amounts = all(type(value) is float and value > 0 for value in self.values)
        return sorted(self.values) if are_amounts and len(self.values) >= ENOUGH else []

    @cached_property
    def middle(self) -> float:
        return median(self.amounts)

    @cached_property
    def has_decimals(self) -> bool:
        return sum(bool(amount % 1) for amount in self.amounts) >= 0.9 * len(self.values)

    @cached_property
    def foreign_words(self) -> set[Hashable]:
        """The texts of the other fields that have no value in common with this one."""
        apart = [other for other in self.neighbours if other.counts.keys().isdisjoint(self.counts)]
        return {value for other in apart for value in other.counts if kind_of(value) in (Kind.TEXT, Kind.CODE)}

"""The traits that a new value may have. One is unusual when more values have it than the field's history explains.

To check something new, add a function to `TRAITS`.
"""

import re
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from enum import Enum, auto
from math import log10
from typing import Any, NamedTuple

from crawler.health.columns import ENOUGH, Column, Kind, identity, kind_of
from crawler.health.surprise import Rarity
from crawler.health.updates import Update
from crawler.items import is_empty
from crawler.runs.findings import Code

_ANOTHER_SCALE = 8
_LONG_TEXT = 500
_IS_AN_AGE = re.compile(r".{0,20}\b(?:ago|yesterday|today)\b.{0,10}", re.I).fullmatch


class Value(NamedTuple):
    """A value that is new to its item."""

    old: Any
    new: Any
    kind: Kind
    usual: Column
    update: Update
    field: str


class Counting(Enum):
    """Which of the values with a trait count. The last two group them by what the trait's function gives."""

    ALL = auto()
    ALIKE = auto()
    """Those that have it in the commonest way, if they used to differ."""
    DISTINCT = auto()
    """One for each way."""


@dataclass(frozen=True, eq=False)
class Trait:
    test: Callable[[Value], Hashable]
    rarity: Rarity
    reason: str
    """To follow the field's name in a sentence."""
    counting: Counting = Counting.ALL
    usual_share: Callable[[Column], float] = lambda usual: 0
    """The share of the stored values that have it."""
    code: Code = Code.UNUSUAL_VALUES
    is_loss: bool = False
    """Whether it is what a selector gives when it finds nothing."""
    outlasts_edit: bool = False
    """Whether it is suspect even in a field that the user has just edited."""

    @property
    def name(self) -> str:
        return self.test.__name__


def empty(value: Value) -> bool:
    return is_empty(value.new) and not is_empty(value.old) and value.field not in value.update.unreadable


def vanished(value: Value) -> bool:
    """Another change in the item, as to "Sold out", is a cause for a value to go."""
    return value.usual.filled_share >= 0.8 and empty(value) and all(map(is_empty, value.update.new.values()))


def false(value: Value) -> bool:
    return value.old is True and value.new is False


def unreadable(value: Value) -> bool:
    return value.field in value.update.unreadable and not is_empty(value.old)


def zero(value: Value) -> bool:
    """A new item may well have nothing to count yet."""
    return value.kind is Kind.NUMBER and value.new == 0 and bool(value.old) and not value.usual.amounts


def zero_amount(value: Value) -> bool:
    return value.kind is Kind.NUMBER and value.new == 0 and bool(value.usual.amounts)


def moved_point(value: Value) -> bool:
    """The amount is off by a power of ten, or has lost its decimals and is far too high."""
    old = value.old
    new = value.new
    usual = value.usual
    if type(new) is not float or new <= 0 or not usual.amounts:
        return False
    has_lost_decimals = usual.has_decimals and not new % 1
    if type(old) is not float or old <= 0:
        return has_lost_decimals and new > max(usual.amounts[-1], 5 * usual.amounts[0])
    if has_lost_decimals and new > max(10, 9.9 * old):  # a sale may begin on the same day
        return True
    powers = abs(log10(new / old))
    is_further_out = abs(log10(new / usual.middle)) > abs(log10(old / usual.middle))  # a wrong value may be put right
    return is_further_out and round(powers) >= 1 and abs(powers - round(powers)) < 0.001


def larger(value: Value) -> bool:
    return _growth(value) >= _ANOTHER_SCALE


def smaller(value: Value) -> bool:
    return _growth(value) <= 1 / _ANOTHER_SCALE


def _growth(value: Value) -> float:
    """Of a number or the length of a text: over its old one, or else over the nearest of the field's amounts."""
    old = value.old
    new = value.new
    if is_empty(old) and type(new) is float and (amounts := value.usual.amounts):
        old = min(max(new, amounts[0]), amounts[-1])
    if isinstance(old, str) and isinstance(new, str) and old and new:
        return len(new) / len(old)
    if value.kind is not Kind.NUMBER or kind_of(old) is not Kind.NUMBER or not (old and new):
        return 1
    is_small_count = type(new) is int and min(abs(old), abs(new)) < 10  # as a month that goes from 12 to 1
    return 1 if is_small_count else abs(new / old)


def lost_text(value: Value) -> bool:
    return isinstance(value.old, str) and len(value.old) >= _LONG_TEXT and smaller(value)


def cut_short(value: Value) -> bool:
    if not _are_texts(value):
        return False
    kept = value.new.rstrip(".… ")
    return len(kept) < len(value.old) and bool(value.old.startswith(kept))


def affix(value: Value) -> Hashable:
    if not _are_texts(value):
        return None
    before, found, after = value.new.partition(value.old)
    return (before, after) if found else None


def _are_texts(value: Value) -> bool:
    return all(isinstance(text, str) and text for text in (value.old, value.new))


def date_or_link(value: Value) -> bool:
    usual = value.usual
    return value.kind in (Kind.DATE, Kind.LINK) and usual.kinds == {Kind.TEXT} and len(usual.values) >= ENOUGH


def other_kind(value: Value) -> bool:
    kinds = value.usual.kinds
    if is_empty(value.new) or not kinds or value.kind in kinds:
        return False
    loose = {Kind.TEXT, Kind.CODE, Kind.FIGURES}
    drifts = value.kind in loose and bool(kinds & loose) and Kind.CODE in {value.kind, *kinds}
    return not drifts


def merged(value: Value) -> Hashable:
    """Texts of their own have become one."""
    return _merged(value) if value.usual.repeated_share <= 0.1 and value.kind is not Kind.NUMBER else None


def merged_amounts(value: Value) -> Hashable:
    return _merged(value) if value.kind is Kind.NUMBER else None


def merged_words(value: Value) -> Hashable:
    """All stock coming back in is no such case: that value was there before."""
    return _merged(value) if value.usual.repeated_share > 0.1 and value.kind is not Kind.NUMBER else None


def _merged(value: Value) -> Hashable:
    return None if is_empty(value.old) else _own_value(value)


def alike(value: Value) -> Hashable:
    return _own_value(value) if value.usual.is_varied and is_empty(value.old) else None


def _own_value(value: Value) -> Hashable:
    """One that the field never held. Dates, ages and counts are left out, since many may rightly become one."""
    new = value.new
    if value.kind not in (Kind.TEXT, Kind.LINK) and type(new) is not float:
        return None
    if not new or new in value.usual or (isinstance(new, str) and _IS_AN_AGE(new)):
        return None
    return hash(identity(new))


def site_name(value: Value) -> bool:
    """A new theme's first heading is often that."""
    usual = value.usual
    return isinstance(value.new, str) and value.new in usual.site_names and usual.is_varied and value.new not in usual


def new_word(value: Value) -> Hashable:
    return _merged(value) if value.usual.has_set_words else None


def foreign_word(value: Value) -> bool:
    return isinstance(value.new, str) and value.new in value.usual.foreign_words


def moved(value: Value) -> bool:
    """Only the value's page can tell. See `health.places`."""
    return False


def hollow(value: Value) -> bool:
    return value.update.is_hollow and not is_empty(value.new)


_SAME = "is now the same in items where it used to differ"
EMPTY = Trait(empty, Rarity.SOMETIMES, "is now empty", is_loss=True, outlasts_edit=True)
"""It is counted over all the rows that were read, so that a field's `default` does not hide it."""
HOLLOW = Trait(hollow, Rarity.NEVER, "is from a new page that is unlike the others and lacks most of their fields")
MERGED = Trait(merged, Rarity.SELDOM, _SAME, Counting.ALIKE)
MOVED = Trait(moved, Rarity.NEVER, "is now read from another place")
TRAITS = (
    EMPTY,
    HOLLOW,
    Trait(unreadable, Rarity.NEVER, "would not convert", code=Code.UNREADABLE_VALUES),
    Trait(vanished, Rarity.SELDOM, "is now empty where nothing else has changed", is_loss=True),
    Trait(false, Rarity.OFTEN, "has turned false", is_loss=True),
    Trait(foreign_word, Rarity.NEVER, "holds what another field used to hold"),
    Trait(site_name, Rarity.NEVER, "is now the site's name", outlasts_edit=True),
    Trait(zero_amount, Rarity.NEVER, "is 0, unlike all its other values"),
    Trait(zero, Rarity.SOMETIMES, "is now 0", usual_share=lambda usual: usual.share([0])),
    Trait(moved_point, Rarity.NEVER, "seems to have a misplaced decimal point"),
    Trait(date_or_link, Rarity.NEVER, "holds a date or a link, where it always held text"),
    Trait(other_kind, Rarity.SOMETIMES, "holds another kind of value"),
    Trait(affix, Rarity.OFTEN, "has gained a label or a suffix", Counting.ALIKE),
    Trait(lost_text, Rarity.NEVER, "has lost most of its text"),
    Trait(cut_short, Rarity.OFTEN, "is cut short"),
    MERGED,
    Trait(merged_amounts, Rarity.SOMETIMES, _SAME, Counting.ALIKE),
    Trait(merged_words, Rarity.OFTEN, _SAME, Counting.ALIKE),
    Trait(alike, Rarity.SOMETIMES, _SAME, Counting.ALIKE, lambda usual: usual.repeated_share),
    Trait(new_word, Rarity.SOMETIMES, "had a few set words, and now has others", Counting.DISTINCT),
    Trait(larger, Rarity.OFTEN, "is many times larger"),
    Trait(smaller, Rarity.OFTEN, "is many times smaller"),
)
"""Where a field has several unusual ones, its finding names the first."""

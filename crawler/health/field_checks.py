"""Checks that make a field suspect. Each gives what it found, or None.

A break may reach only some pages, so a change that good days never bring counts from a tenth of the items. One that
they do bring counts only where it hits most.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import log10
from statistics import median

from crawler.health.survey import IS_AN_AGE, FieldSample, Pair, Value, ValueKind

_SEVERAL = 3
_FEW, _SOME, _MANY, _MOST, _NEARLY_ALL = 0.03, 0.1, 0.25, 0.5, 0.8
_ANOTHER_SCALE = 8
_ANOTHER_SCALE_OF_NEW_ITEMS = 30
_DIGITS = re.compile(r"\d+")
_WORDED = (ValueKind.TEXT, ValueKind.CODE, ValueKind.LINK)
_TIMES = (ValueKind.DATE, ValueKind.MOMENT)


@dataclass(frozen=True)
class Suspicion:
    reason: str
    pairs: Sequence[Pair]


def emptied(field: FieldSample) -> Suspicion | None:
    """On a part of the site. The fill rate of the whole is the baseline's to judge."""
    if field.fill_rate < _NEARLY_ALL:
        return None
    lost = [pair for pair in field.changes if not pair.new]
    unusual = [pair for pair in lost if pair.row.is_unusual]
    if len(unusual) >= _SEVERAL and _share(field, unusual) >= _SOME:
        return Suspicion(f"is now empty on {len(unusual):,} pages that are built otherwise than before", unusual)
    unexplained = [pair for pair in lost if has_vanished(field, pair)]
    if len(unexplained) > _SEVERAL and _share(field, unexplained) > _SOME + (1 - field.fill_rate) / 2:
        return Suspicion(f"is now empty in {_part(field, lost)}", lost)
    return None


def has_vanished(field: FieldSample, pair: Pair) -> bool:
    """Another change in the item, as to "Sold out", is a cause for a value to go."""
    return field.fill_rate >= _NEARLY_ALL and bool(pair.old) and not any(pair.row.new.values())


def site_name(field: FieldSample) -> Suspicion | None:
    """A new theme's first heading is often that. It shows on a single page, so quiet days need no more."""
    pairs = [*field.changes, *(() if field.is_open_ended else field.fresh)] if field.is_varied else []
    named = [pair for pair in pairs if pair.new and pair.new.shown in field.site_names]
    if named and named[0].new not in field.usual_counts:
        return Suspicion(f"is now the site's name in {_items(named)}", named)
    return None


def collapsed(field: FieldSample) -> Suspicion | None:
    """Values that differed have become one. All stock coming back in is no such case: that value was there before."""
    groups: dict[Value, list[Pair]] = defaultdict(list)
    for pair in (*field.changes, *field.fresh):
        if pair.new:
            groups[pair.new].append(pair)
    for value, pairs in groups.items():
        if len(pairs) >= 2 and (_have_merged(field, value, pairs) or _are_all_alike(field, value, pairs)):
            return Suspicion(f"is now the same in {len(pairs):,} items, where it used to differ", pairs)
    return None


def collapsed_whole(field: FieldSample) -> Suspicion | None:
    """A selector that was mended may well find a few set words where the wrong one found many."""
    return collapsed(field) if len(field.new_values) == 1 else None


def _have_merged(field: FieldSample, value: Value, pairs: Sequence[Pair]) -> bool:
    changes = [pair for pair in pairs if pair.old]
    distinct, share = len({pair.old for pair in changes}), _share(field, changes)
    if IS_AN_AGE(str(value.shown)):
        return False
    is_common = field.usual_counts[value] >= 2
    if value.kind == ValueKind.MOMENT or (value.kind == ValueKind.DATE and all(len(p.row.new) > 1 for p in changes)):
        return False  # a bulk edit gives every item one time of last change
    if type(value.shown) is float and not value.size and not is_common:
        return distinct >= 2 and share >= _FEW  # prices do not fall to nothing in a sale
    if field.is_varied and distinct >= _SEVERAL and not is_common:
        is_named = value.kind in _WORDED and 2 * sum(old.kind in _WORDED for old in field.usual) > len(field.usual)
        return share >= (_SOME if is_named else _MOST) or sum(pair.row.is_unusual for pair in changes) >= _SEVERAL
    if value in field.usual_counts or len(changes) < 5:
        return False
    if value.kind in _WORDED and distinct >= 5:
        return share >= _MANY
    return share >= _NEARLY_ALL and distinct >= (2 if value.kind in _WORDED else 5)


def _are_all_alike(field: FieldSample, value: Value, pairs: Sequence[Pair]) -> bool:
    """Of new items, in a field where each stored one has a value of its own."""
    fresh = [pair for pair in pairs if not pair.old]
    if type(value.shown) is float and not value.size and len(field.usual) >= 10 and value not in field.usual_counts:
        return len(pairs) >= _MANY * len(field.fresh) and len(fresh) >= 2
    if (
        value.kind in _TIMES
        or IS_AN_AGE(str(value.shown))
        or len(field.usual) < 5
        or len(field.usual_counts) < 0.9 * len(field.usual)
    ):
        return False
    if value.kind not in _WORDED:
        return len(fresh) >= 5 and len(fresh) > _MOST * len(field.fresh)
    is_on_unusual_pages = sum(pair.row.is_unusual for pair in fresh) >= 2
    return is_on_unusual_pages or (len(fresh) >= _SEVERAL and len(fresh) >= _NEARLY_ALL * len(field.fresh))


def scattered(field: FieldSample) -> Suspicion | None:
    """The reverse of a collapse: a field of a few set words now holds many that it never had."""
    pairs, words = unheard_of(field)
    if len(words) > 2 * len(field.usual_counts) + 1 and _share(field, pairs) >= _MANY:
        return Suspicion(f"had a few set values, and now has {len(words):,} others", pairs)
    return None


def unheard_of(field: FieldSample) -> tuple[list[Pair], set[str]]:
    """The changes to values that a field of text never had, and their words without digits."""
    if len(field.usual) < 10 or any(value.kind != ValueKind.TEXT for value in field.usual_counts):
        return [], set()
    pairs = [pair for pair in field.changes if pair.new and pair.new not in field.usual_counts]
    return pairs, {_DIGITS.sub("", str(pair.new.shown)) for pair in pairs if pair.new}


def swapped(field: FieldSample) -> Suspicion | None:
    """It holds what another field held, as when a table's columns move."""
    for other in field.others:
        is_apart = field.new_values.isdisjoint(other.usual_counts) and other.new_values.isdisjoint(field.usual_counts)
        if other is field or other.is_edited or is_apart:
            continue
        taken = [pair for pair in field.changes if pair.new and pair.new == pair.row.old.get(other.name)]
        # A price that becomes the "was" price, or a close that becomes the "previous close", is no swap.
        mutual = [pair for pair in taken if pair.old and pair.old == pair.row.new.get(other.name)]
        if len(mutual) >= 2 and _share(field, mutual) >= (_NEARLY_ALL if _share_values(field, other) else _FEW):
            return Suspicion(f"has changed places with '{other.name}' in {_part(field, mutual)}", mutual)
        if (pairs := _crossed(field, other) or _crossed(other, field)) and len(pairs) >= _SOME * len(field.fresh):
            return Suspicion(f"has changed places with '{other.name}' in {_items(pairs)}", pairs)
        if pairs := _moved(other, field):
            return Suspicion(f"now holds the values of '{other.name}' in {len(pairs):,} items", pairs)
        if pairs := _moved(field, other):
            rows = {pair.row.key for pair in pairs}
            own = [pair for pair in (*field.changes, *field.fresh) if pair.row.key in rows]
            if 2 * len(own) > len(pairs):
                return Suspicion(f"has lost its values to '{other.name}' in {len(own):,} items", own)
    return None


def _crossed(field: FieldSample, other: FieldSample) -> list[Pair]:
    """New items in which the field has a word that is common in the other, and the other has none of its own."""
    if len(field.usual) < 10 or other.is_varied or _share_values(field, other):
        return []
    return [
        pair
        for pair in field.fresh
        if pair.new and pair.new.kind == ValueKind.TEXT and other.usual_counts[pair.new] >= _SEVERAL
        if (theirs := pair.row.new.get(other.name)) and theirs not in other.usual_counts
    ]


def _moved(source: FieldSample, target: FieldSample) -> list[Pair]:
    """The target's new values, if most are words that only the source used to have."""
    if len(target.usual) < _SEVERAL or _share_values(source, target):
        return []

    def is_moved(pair: Pair) -> bool:
        if pair.new is None or pair.new.kind not in _WORDED:
            return False
        return pair.new in source.usual_counts

    changes = [pair for pair in target.changes if is_moved(pair)]
    if len(changes) >= _SEVERAL and _share(target, changes) >= _SOME:
        return changes
    fresh = list(filter(is_moved, target.fresh))
    return fresh if len(fresh) >= _SEVERAL and len(fresh) > _MOST * len(target.fresh) else []


def _share_values(one: FieldSample, other: FieldSample) -> bool:
    return not one.usual_counts.keys().isdisjoint(other.usual_counts)


def changed_in_kind(field: FieldSample) -> Suspicion | None:
    kinds = Counter(value.kind for value in field.usual)
    fitting = set(kinds)
    if kinds[ValueKind.TEXT] or kinds[ValueKind.FIGURES]:
        fitting.add(ValueKind.CODE)
    if kinds[ValueKind.CODE] > _SOME * len(field.usual):
        fitting |= {ValueKind.TEXT, ValueKind.FIGURES}

    def is_strange(pair: Pair) -> bool:
        return pair.new is not None and pair.new.kind not in fitting and len(field.usual) >= _SEVERAL

    changes = [pair for pair in field.changes if is_strange(pair)]
    fresh = list(filter(is_strange, field.fresh))
    # Prices that turn into "Sold out" are all one value. What a wrong selector finds is not.
    is_diverse = len({pair.new for pair in changes}) >= _SEVERAL
    if len(changes) >= _SEVERAL and _share(field, changes) > (_SOME if is_diverse else _MOST):
        pairs = changes
    elif len(fresh) >= _SEVERAL and len(fresh) > _MOST * len(field.fresh) and len(field.usual) >= 10:
        pairs = fresh
    else:
        return None
    now = Counter(pair.new.kind for pair in pairs if pair.new).most_common(1)[0][0]
    return Suspicion(f"held {kinds.most_common(1)[0][0]}, and now holds {now} in {len(pairs):,} items", pairs)


def changed_in_scale(field: FieldSample) -> Suspicion | None:
    """A sale or a day's rates move values by a fraction. A lost decimal point moves them by a power of ten."""
    ratios = [
        (pair.new.size / pair.old.size, pair)
        for pair in field.changes
        if pair.old and pair.new and pair.old.size and pair.new.size and pair.old.kind == pair.new.kind
    ]
    for word, sign in (("larger", 1), ("smaller", -1)):
        far = [(ratio**sign, pair) for ratio, pair in ratios if ratio**sign >= _ANOTHER_SCALE]
        exact = [pair for ratio, pair in far if is_a_power_of_ten(ratio) and is_an_amount(pair)]
        whole = [pair for _, pair in far if sign > 0 and _has_lost_its_decimals(pair)]
        if len(whole) >= max(_SEVERAL, _NEARLY_ALL * len(far)):
            exact = whole  # a sale may begin on the same day, so that the ratio is no power of ten
        times = median(ratio for ratio, _ in far) if far else 1
        # Counts of views or votes grow that fast too, but not all by one factor.
        pairs = [pair for ratio, pair in far if not _is_a_count(pair) or 0.8 < ratio / times < 1.25]
        is_most = len(pairs) >= _SEVERAL and _share(field, pairs) > _MOST
        if is_most or (exact and _share(field, exact) >= (_FEW if len(exact) >= 2 else _NEARLY_ALL)):
            pairs = pairs if is_most else exact
            return Suspicion(f"is about {times:,.0f} times {word} in {_part(field, pairs)}", pairs)
    return _new_items_in_another_scale(field)


def _new_items_in_another_scale(field: FieldSample) -> Suspicion | None:
    """Only for amounts with decimals: a new post has far fewer views than an old one."""
    usual = [value.size for value in field.usual if type(value.shown) is float and value.size]
    fresh = [pair for pair in field.fresh if pair.new and type(pair.new.shown) is float and pair.new.size]
    if len(usual) < 10 or len(fresh) < _SEVERAL:
        return None
    ratio = median(pair.new.size for pair in fresh if pair.new) / median(usual)
    low, high = min(usual), max(usual)
    beyond = [pair for pair in fresh if pair.new and not low <= pair.new.size <= high]
    if max(ratio, 1 / ratio) < _ANOTHER_SCALE_OF_NEW_ITEMS or len(beyond) < _NEARLY_ALL * len(fresh):
        return None
    word = "larger" if ratio > 1 else "smaller"
    return Suspicion(f"is about {max(ratio, 1 / ratio):,.0f} times {word} in {len(beyond):,} new items", beyond)


def is_a_power_of_ten(ratio: float) -> bool:
    return abs(log10(ratio) - round(log10(ratio))) < 0.001


def _has_lost_its_decimals(pair: Pair) -> bool:
    return bool(pair.old and pair.new and pair.old.size % 1 and not pair.new.size % 1) and is_an_amount(pair)


def _is_a_count(pair: Pair) -> bool:
    return pair.new is not None and type(pair.new.shown) is int


def is_an_amount(pair: Pair) -> bool:
    """A count may well go from 1 to 10."""
    return all(value and value.kind == ValueKind.NUMBER and (value.size > 10 or value.size % 1) for value in pair[:2])


def _share(field: FieldSample, pairs: Sequence[Pair]) -> float:
    return len(pairs) / max(1, field.known)


def _items(pairs: Sequence[Pair]) -> str:
    return "an item" if len(pairs) == 1 else f"{len(pairs):,} items"


def _part(field: FieldSample, pairs: Sequence[Pair]) -> str:
    return f"{min(1, _share(field, pairs)):.0%} of the items"


Check = Callable[[FieldSample], Suspicion | None]
_CHECKS_OF_ANY_FIELD: tuple[Check, ...] = (emptied, collapsed_whole, site_name)
_CHECKS: tuple[Check, ...] = (emptied, swapped, collapsed, site_name, scattered, changed_in_kind, changed_in_scale)


def suspicion_of(field: FieldSample) -> Suspicion | None:
    """Of a field that the user has edited, another kind of value is what was asked for."""
    checks = _CHECKS_OF_ANY_FIELD if field.is_edited else _CHECKS
    return next(filter(None, (check(field) for check in checks)), None)

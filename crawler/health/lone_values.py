"""Single values that their field has never held the like of, where too few items have one to make it suspect.

Such a value may be right, so it raises no alarm. It waits, and is believed once the site has stood by it.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from statistics import median

from crawler.health.baseline import Baseline
from crawler.health.displacement import Displacement
from crawler.health.field_checks import has_vanished, is_a_power_of_ten, is_an_amount, unheard_of
from crawler.health.oddity import Oddity
from crawler.health.survey import LEAST_USUAL, FieldSample, Pair, Row, Value, ValueKind
from crawler.runs.records import Run, Suspect

MOST_LONE = 1000
"""Of one kind in one field, since their keys are part of the run's record. That many make the field suspect."""
_HOLLOW = Oddity(
    "is from a new page that is built unlike the others and lacks most of their fields", is_of_whole_page=True
)
_NEARLY_ALL = 0.9


def said_by(row: Row) -> tuple[Value, ...]:
    """A new page's values without its links. Any page has its own URL, which a spider often makes a field."""
    return tuple(value for value in row.new.values() if value and value.kind != ValueKind.LINK)


class _Habits:
    """What a field's stored values have in common."""

    def __init__(self, field: FieldSample, held_before: Collection[str]) -> None:
        self._field, self._held_before = field, held_before
        self._kinds = {value.kind for value in field.usual}
        amounts: list[float] = [value.shown for value in field.usual if type(value.shown) is float]
        self._are_amounts = len(amounts) == len(field.usual) and min(amounts) > 0
        self._middle: float = median(amounts) if self._are_amounts else 0
        self._too_high: float = max(*amounts, 5 * min(amounts)) if amounts else 0
        """For a whole amount. A top rating is the highest too, but no lost decimal point makes so little of any."""
        self._have_decimals = sum(bool(amount % 1) for amount in amounts) >= _NEARLY_ALL * len(field.usual)
        # One value may go or be rewritten on any day. Two in the same way at once are a sign.
        self._are_vanishing = sum(has_vanished(field, pair) for pair in field.changes) >= 2
        groups = (rows for other in field.others if other is not field for rows in other.merged.values())
        alike = (
            rows for rows in groups if len({row.new.get(field.name, row.old.get(field.name)) for row in rows}) == 1
        )
        self._twins = {row.key for rows in alike for row in rows}
        """Items that have become the same in this field and in a text of their own: one page stands in for them."""
        has_set_words = len(field.usual_counts) <= len(field.usual) / 5
        self._is_scattering = has_set_words and len(unheard_of(field)[1]) > max(2, len(field.usual_counts))
        most = max((len(other.usual) for other in field.others), default=0)
        self._always_filled = {other.name for other in field.others if len(other.usual) >= _NEARLY_ALL * most}

    def oddity(self, pair: Pair) -> Oddity | None:
        if pair.new in self._field.merged or pair.row.key in self._twins:
            return Oddity("is now the same in items where it used to differ")
        if (new := pair.new) is None:
            is_odd = (self._are_vanishing or pair.row.key in self._held_before) and has_vanished(self._field, pair)
            return Oddity("is now empty where nothing else has changed") if is_odd else None
        if self._field.is_open_ended and self._is_hollow(pair.row):
            return _HOLLOW
        if self._is_scattering and new not in self._field.usual_counts:
            return Oddity("had a few set values, and now has others")
        if self._are_amounts and type(new.shown) is float:
            if not new.size:
                return Oddity("is 0, unlike all its other values")
            if self._has_moved_its_point(new.size, pair):
                return Oddity("seems to have a misplaced decimal point")
        if self._kinds == {ValueKind.TEXT} and new.kind in (ValueKind.DATE, ValueKind.MOMENT, ValueKind.LINK):
            return Oddity("holds a date or a link, where it always held text")
        return next((Oddity(f"has changed places with '{name}'") for name in self._partners(pair)), None)

    def _is_hollow(self, row: Row) -> bool:
        """A new page may be of any kind. But this one lacks most of what nearly all have, and adds nothing."""
        if row.old or not row.is_unusual:
            return False
        filled = {field.name for field in self._field.others if row.new.get(field.name)}
        return filled <= self._always_filled and len(self._always_filled - filled) > max(1, len(said_by(row)))

    def _has_moved_its_point(self, size: float, pair: Pair) -> bool:
        has_lost_decimals = self._have_decimals and not size % 1
        if not (pair.old and (old := pair.old.size)):
            return has_lost_decimals and size > self._too_high
        ratio = max(size / old, old / size)
        if has_lost_decimals and size > max(10, 9.9 * old):  # a sale may begin on the same day
            return True
        is_further_out = self._distance(size) > self._distance(old)  # a wrong value may be put right
        return ratio >= 9.9 and is_further_out and is_a_power_of_ten(ratio) and is_an_amount(pair)

    def _distance(self, size: float) -> float:
        return max(size / self._middle, self._middle / size)

    def _partners(self, pair: Pair) -> Iterator[str]:
        """Numbers, such as a price and its "was", may well change places."""
        if pair.old and pair.new and pair.new.kind == ValueKind.TEXT and pair.new not in self._field.usual_counts:
            row = pair.row
            yield from (name for name, value in row.new.items() if (row.old.get(name), value) == (pair.new, pair.old))


class LoneValues:
    def __init__(self, displacement: Displacement, last_suspects: Iterable[Suspect]) -> None:
        self._displacement = displacement
        self._held_before: dict[tuple[str, str], set[str]] = defaultdict(set)
        for suspect in last_suspects:
            self._held_before[suspect.page, suspect.field].update(suspect.keys)
        self._habits: dict[int, _Habits] = {}
        self._found: dict[tuple[str, str, Oddity], list[Pair]] = defaultdict(list)

    def add(self, field: FieldSample, pair: Pair) -> None:
        if not field.is_edited and (oddity := self._oddity(field, pair) or self._displacement.oddity(field, pair)):
            pairs = self._found[field.page, field.name, oddity]
            pairs += [pair] if len(pairs) < MOST_LONE else []

    def _oddity(self, field: FieldSample, pair: Pair) -> Oddity | None:
        if len(field.usual) < LEAST_USUAL:
            return None
        if id(field) not in self._habits:
            self._habits[id(field)] = _Habits(field, self._held_before[field.page, field.name])
        return self._habits[id(field)].oddity(pair)

    def unconfirmed(self, run: Run, baseline: Baseline) -> Iterator[tuple[tuple[str, str, Oddity], list[Pair]]]:
        """By page type, field and oddity. The baseline notes how long each has been seen."""
        found = {f"{page}/{field}/{oddity.reason}": (page, field, oddity) for page, field, oddity in self._found}
        aging = {name for name, (*_, oddity) in found.items() if oddity.is_believed_in_time or baseline.believes(name)}
        baseline.note_oddities(aging, run.start_time)
        return ((key, self._found[key]) for name, key in found.items() if not baseline.believes(name))

"""Where the line of an item's number goes over time. The template draws it."""

from collections.abc import Sequence
from dataclasses import dataclass

from crawler.items import Change, StoredItem


@dataclass(frozen=True)
class Point:
    """`x` and `y` are shares of the plot, from its top left."""

    time: int
    value: float
    x: float
    y: float


@dataclass(frozen=True)
class ValueChart:
    field: str
    least: float
    most: float
    points: list[Point]
    """A value holds until the next. The last is when the item was last seen."""


def value_charts(item: StoredItem, changes: Sequence[Change], *, is_whole: bool = True) -> list[ValueChart]:
    """One for each field that has had more than one number. `changes` are oldest first."""
    charts = []
    for field, current in item.values.items():
        if not (own := [change for change in changes if change.field == field]):
            continue
        history = [(item.create_time, own[0].old)] * is_whole + [(change.time, change.new) for change in own]
        history.append((max(item.update_time, own[-1].time), current))
        numbers = [(time, value) for time, value in history if type(value) in (int, float)]
        if len(values := {value for _, value in numbers}) > 1:
            least, most, first = min(values), max(values), numbers[0][0]
            span = max(numbers[-1][0] - first, 1)
            points = [Point(at, value, (at - first) / span, (most - value) / (most - least)) for at, value in numbers]
            charts.append(ValueChart(field, least, most, points))
    return charts

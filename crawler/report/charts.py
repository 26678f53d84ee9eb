"""Where the report's bars and lines go. The template draws them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from crawler.runs.findings import Code
from crawler.runs.records import Run

BAR_PARTS = ("unchanged", "changed", "new")
"""From the bottom up."""
_FEWEST_SLOTS = 8
"""Keeps the bars of a young site from filling the chart."""


@dataclass(frozen=True)
class Bar:
    """Lengths are shares of the plot, from its top left."""

    run: Run
    middle: float
    width: float
    parts: list[tuple[str, float, float]]
    """Name, top and height."""


@dataclass(frozen=True)
class BarChart:
    top: int
    bars: list[Bar]


def standing(run: Run, count: str) -> int:
    """One of a run's counts of items. Nothing stands of a run that was undone."""
    return 0 if run.is_undone else run.counts.get(count, 0)


def items_chart(runs: Sequence[Run]) -> BarChart:
    top = _round_top(max((run.items for run in runs), default=0))
    slot = 1 / max(len(runs), _FEWEST_SLOTS)
    bars = []
    for index, run in enumerate(runs):
        parts = []
        level = 1.0
        for name in BAR_PARTS:
            if height := standing(run, name) / top:
                level -= height
                parts.append((name, level, height))
        bars.append(Bar(run, (index + 0.5) * slot, slot * 0.7, parts))
    return BarChart(top, bars)


def _round_top(value: int) -> int:
    """The least round number that is not under the value and has a whole half."""
    power = 10 ** int(math.log10(max(value, 1)))
    tops = (power * tenths // 10 for tenths in (10, 12, 16, 20, 30, 40, 50, 60, 80, 100))
    return next(top for top in tops if top >= value and top % 2 == 0)


@dataclass(frozen=True)
class FillLine:
    page: str
    field: str
    filled: int
    rows: int
    is_collapsed: bool
    points: list[tuple[float, float]]
    """Place and fill rate, both from 0 to 1, for each run that had rows of this page type."""
    as_of: int | None
    """The start of the run that gave `filled` and `rows`, unless that is the last."""


def _has_emptied(run: Run, page: str, name: str) -> bool:
    return any((one.code, one.page, one.field) == (Code.FIELD_EMPTIED, page, name) for one in run.findings)


def fill_lines(runs: Sequence[Run]) -> list[FillLine]:
    """One for each field that the site has now, collapsed ones first."""
    fills = [run.fills() for run in runs]
    current = next((run.fields for run in reversed(runs) if run.fields), {})
    lines = []
    for page, names in current.items():
        for name in names:
            key = f"{page}/{name}"
            known = [(index, *fill[key]) for index, fill in enumerate(fills) if key in fill]
            if known:
                last, filled, rows = known[-1]
                points = [(1 - (len(runs) - 1 - at) / max(len(runs) - 1, 1), had / of) for at, had, of in known]
                as_of = runs[last].start_time if last < len(runs) - 1 else None
                lines.append(FillLine(page, name, filled, rows, _has_emptied(runs[last], page, name), points, as_of))
    return sorted(lines, key=lambda line: not line.is_collapsed)

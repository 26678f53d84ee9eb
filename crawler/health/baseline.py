"""What is normal for a site, learnt from its ok runs with the same `start` and `scope`."""

from collections.abc import Collection
from math import exp, lgamma, log
from statistics import median

import msgspec

from crawler.changes.page_facts import PageFacts
from crawler.health.layout import Layout
from crawler.items import Record
from crawler.runs.records import TRACK, Run
from crawler.store import Store
from crawler.store.codec import from_values

_REMEMBERED_ROWS = 200
_REMEMBERED_COUNTS = 7
_CHANCE = 0.01
"""A fall is an alarm only if chance alone would bring it less often than this."""
_CHANCE_IF_OPTIONAL = 0.0005
"""A field that is often empty meets its bad luck on many more days."""
_HIGHEST_RATE = 0.8
"""Even a field that was always filled is allowed an unlucky row or two."""
_LEAST_FALL_IN_ITEMS = 4
_ALWAYS = 0.98
_LOWS_LAST = 90 * 86_400_000
_ROWS_FOR_A_LOW = 10
DAYS_TO_BELIEVE = 3
"""What breaks on a Friday is often not mended before Monday."""
TIME_TO_BELIEVE = (DAYS_TO_BELIEVE * 24 - 1) * 3_600_000
"""An hour short, for a daily run that starts early."""


class PageNorm(Record):
    """What is normal for one page type."""

    layout: Layout = msgspec.field(default_factory=Layout)
    varied: list[str] | None = None
    """The fields whose values tell its pages apart. None while it has too few items to say."""
    varied_together: list[str] = msgspec.field(default_factory=list)
    """Other fields, which do so only together, as a town and a date may."""
    keys: list[str] = msgspec.field(default_factory=list)
    """Some recent items, whose values show what each field usually holds."""
    site_names: list[str] = msgspec.field(default_factory=list)
    """What the titles of its pages share."""
    definitions: dict[str, str] = msgspec.field(default_factory=dict)
    """See `PageFacts.definitions`."""

    def is_edited(self, facts: PageFacts, name: str) -> bool:
        """Whether the user has changed what the field reads, so that other values are to be expected."""
        return bool(self.definitions) and self.definitions.get(name) != facts.definitions.get(name)


class Baseline(Record):
    site: str
    scope_id: str = msgspec.field(name="track")
    time: int = 0
    fills: dict[str, list[float]] = msgspec.field(default_factory=dict)
    """For each `PAGE/FIELD`, rows that had it and all rows, with older runs weighing less."""
    doubts: dict[str, list[float]] = msgspec.field(default_factory=dict)
    """Low fills of runs that were too small to judge alone. They add up until they can be."""
    item_counts: list[int] = msgspec.field(default_factory=list)
    tolerated: int = 0
    """Pages that fail in every incremental run, on a site that otherwise works."""
    lows: dict[str, list[float]] = msgspec.field(default_factory=dict)
    """For each `PAGE/FIELD`, its lowest recent fill rate and when that was. A sale price comes and goes."""
    pages: dict[str, PageNorm] = msgspec.field(default_factory=dict)
    dead_links: int = 0
    """Rows whose detail page was not found in the last ok run."""
    oddities: dict[str, list[int]] = msgspec.field(default_factory=dict)
    """For each `PAGE/FIELD/REASON` of a lone value, when ok runs began to find such values and when one last did."""

    @classmethod
    def load(cls, store: Store, run: Run) -> "Baseline":
        return next(
            (from_values(record, cls) for record in store.records(TRACK, run.site, run.scope_id)),
            cls(run.site, run.scope_id),
        )

    def save(self, store: Store) -> None:
        self.time = store.now()
        store.put_record(TRACK, self.site, self.scope_id, self)

    def rate(self, name: str) -> float | None:
        filled, rows = self.fills.get(name, (0, 0))
        return filled / rows if rows else None

    def fields_of(self, page: str) -> list[str]:
        return [name.removeprefix(f"{page}/") for name in self.fills if name.startswith(f"{page}/")]

    def least_rate(self, name: str) -> float:
        return min(self.rate(name) or 0, self.lows.get(name, [1])[0])

    def is_always_filled(self, name: str) -> bool:
        return self.least_rate(name) >= _ALWAYS

    def has_collapsed(self, name: str, filled: int, rows: int, is_full: bool) -> bool:
        usual = self.least_rate(name)
        if not usual or filled / rows >= usual / 2:
            return False
        if is_full and not filled and usual == 1:  # no sample, but the whole site
            return True
        all_filled, all_rows = self._with_doubts(name, filled, rows, is_full)
        chance = _chance_of_at_most(int(all_filled), int(all_rows), min(usual, _HIGHEST_RATE))
        return chance < (_CHANCE if usual >= 0.9 else _CHANCE_IF_OPTIONAL)

    def believes(self, oddity: str) -> bool:
        first, last = self.oddities.get(oddity, (0, 0))
        return last - first >= TIME_TO_BELIEVE

    def note_oddities(self, found: Collection[str], time: int) -> None:
        self.oddities = {
            name: times
            for name, times in self.oddities.items()
            if name in found or (self.believes(name) and time - times[1] <= _LOWS_LAST)
        }
        self.oddities |= {name: [self.oddities.get(name, [time])[0], time] for name in found}

    def usual_items(self) -> float:
        return median(self.item_counts) if self.item_counts else 0

    def has_shrunk(self, items: int) -> bool:
        return items < self.usual_items() / 2 and self.usual_items() - items >= _LEAST_FALL_IN_ITEMS

    def learn(self, run: Run) -> None:
        for name, (filled, rows) in run.fills().items():
            usual = self.rate(name)
            if usual and filled / rows < usual / 2 and not run.read_everything:
                self.doubts[name] = self._with_doubts(name, filled, rows, is_full=False)
                continue
            low, since = self.lows.get(name, (1, 0))
            if rows >= _ROWS_FOR_A_LOW and (filled / rows <= low or run.start_time - since > _LOWS_LAST):
                self.lows[name] = [filled / rows, run.start_time]
            had, of = self.fills.get(name, (0, 0))
            weight = min(1, max(_REMEMBERED_ROWS, 3 * rows) / of) if of else 0
            doubted, among = self.doubts.pop(name, (0, 0))
            self.fills[name] = [had * weight + doubted + filled, of * weight + among + rows]
        self.dead_links = run.counts.get("dead_links", 0)
        if run.is_full and run.listed_items:
            self.item_counts = [*self.item_counts, run.listed_items][-_REMEMBERED_COUNTS:]

    def accept(self, run: Run) -> None:
        """Makes a run the new normal."""
        self.fills |= {name: [filled, rows] for name, (filled, rows) in run.fills().items()}
        self.doubts, self.lows, self.tolerated = {}, {}, run.counts.get("bad_pages", 0)
        self.dead_links = run.counts.get("dead_links", 0)
        self.oddities |= {f"{one.page}/{one.field}/{one.reason}": [0, run.start_time] for one in run.suspects}
        if run.is_full:
            self.item_counts = [run.listed_items]

    def _with_doubts(self, name: str, filled: int, rows: int, is_full: bool) -> list[float]:
        doubted, among = (0, 0) if is_full else self.doubts.get(name, (0, 0))
        return [doubted + filled, among + rows]


def _chance_of_at_most(hits: int, tries: int, rate: float) -> float:
    def chance_of(count: int) -> float:
        ways = lgamma(tries + 1) - lgamma(count + 1) - lgamma(tries - count + 1)
        return exp(ways + count * log(rate) + (tries - count) * log(1 - rate))

    return sum(map(chance_of, range(max(0, hits - 1000), hits + 1)))

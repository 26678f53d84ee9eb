"""Crawls one site day after day, and compares the store with the truth after each."""

import random
import tempfile
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from support.simulation import HOUR, Simulation

from benchmarks.year.bad_days import FAULTS, STAND_INS
from benchmarks.year.sites import Build, Web
from benchmarks.year.stock import Stock, Thing
from benchmarks.year.themes import Theme, made_up
from crawler.items import StoredItem
from crawler.runs.records import Outcome
from crawler.store import open_store

BAD_SPELLS = 0.08
"""The chance that one begins on a good day."""
_REDESIGNS = 0.01
_ITEMS = 30


@dataclass
class Score:
    counts: Counter[str] = field(default_factory=Counter)
    misses: list[str] = field(default_factory=list)

    def miss(self, name: str, detail: str, count: int = 1) -> None:
        self.counts[name] += count
        self.misses.append(f"{name}: {detail}")


@dataclass
class Spell:
    """Some bad days in a row, of one kind."""

    kind: str
    share: float
    """Of the pages."""
    days: int
    seed: float

    def strike(self, build: Build, theme: Theme, things: Sequence[Thing]) -> tuple[Web, set[str]]:
        """The day's pages, and the paths of those that are not as they should be."""
        build.serve(good := Web(theme), things)
        among = sorted(good.with_things if self.kind in FAULTS else good.pages)
        hit = [path for path in among if random.Random(f"{self.seed}{path}").random() < self.share]
        if self.share == 1 and random.Random(self.seed).random() < 0.5:  # the start page is served from a cache
            hit = [path for path in hit if path in good.with_things and f"URL{path}" != build.start] or hit
        build.serve(web := Web(theme, dict.fromkeys(hit, FAULTS[self.kind]) if self.kind in FAULTS else {}), things)
        for path in hit if self.kind in STAND_INS else ():
            web.pages[path] = STAND_INS[self.kind](web, path, random.Random(self.seed))
        return web, {path for path in hit if web.pages[path] != good.pages[path]}


class Auditor:
    """A stored value is right if it was true of its item on some day, and is today's after a good day."""

    def __init__(self, build: Build, score: Score) -> None:
        self._score, self._is_keyless = score, "key:" not in build.pages and "x-stock" in build.pages
        self._ever: dict[tuple[str, str], set[Any]] = defaultdict(set)
        self._before: dict[str, StoredItem] = {}
        self._behind: set[str] = set()

    def audit(self, items: Sequence[StoredItem], things: Sequence[Thing], is_good: bool, day: str) -> None:
        truth = {thing.code: asdict(thing) for thing in things}
        for code, values in truth.items():
            for name, value in values.items():
                self._ever[code, name].add(value)
        wrong, falsely_gone, right = [], [], set()
        for item in items:
            code, before = _code(item), self._before.get(item.key)
            is_current = code in truth and all(truth[code][name] == value for name, value in item.values.items())
            for name, value in item.values.items():
                is_written = before is None or before.values.get(name) != value
                is_true = value == truth[code][name] if code in truth else value in self._ever[code, name]
                if is_written and not is_true and not (before is None and value is None and code in truth):
                    wrong.append(f"{code} {name}={value!r}")
            is_there = is_current if self._is_keyless else code in truth
            if item.gone_time and is_there and not (before and before.gone_time):
                falsely_gone.append(code)
            if not item.gone_time and is_current:
                right.add(code)
        self._before = {item.key: item for item in items}
        for name, found in (("wrong values", wrong), ("false gone", falsely_gone)):
            if found:
                self._score.miss(name, f"{day}: {', '.join(found[:3])}", len(found))
        if is_good and (behind := truth.keys() - right - self._behind):
            self._behind |= behind
            self._score.miss("items behind after a good day", f"{day}: {', '.join(sorted(behind)[:3])}", len(behind))


def _code(item: StoredItem) -> str:
    return str(item.values["code"]) if "code" in item.values else item.url.rpartition("/")[2]


def run_site(build: Build, seed: int, days: int, real: Sequence[Theme] = (), bad_spells: float = BAD_SPELLS) -> Score:
    dice, score = random.Random(f"{seed} {build.name}"), Score()
    stock, auditor = Stock(random.Random(dice.random()), _ITEMS, build.pace), Auditor(build, score)
    theme, spell = None, None
    with tempfile.TemporaryDirectory() as folder, open_store(f"sqlite:///{folder}/year.db") as store:
        simulation = Simulation(store, seed, most_at_once=30)
        for day in range(days):
            if theme is None or (spell is None and dice.random() < _REDESIGNS):
                theme = dice.choice(real) if build.is_real else made_up(dice)
            if spell is None and day and dice.random() < bad_spells:
                share = dice.choice((1, 1, 1, 0.5, 0.3, 0.15))
                spell = Spell(dice.choice([*STAND_INS, *FAULTS]), share, dice.choice((1, 1, 2, 3)), dice.random())
            web, hit = (spell or Spell("blank", 0, 0, 0)).strike(build, theme, stock.things)
            simulation.pages = web.pages
            run = simulation.run(build.site_file)
            is_bad = bool(hit.intersection(simulation.asked)) and spell is not None and _shows(spell, build)
            label = f"{build.name}, day {day}" + (f", {spell.kind} on {spell.share:.0%}" if spell and is_bad else "")
            score.counts["bad days" if is_bad else "good days"] += 1
            if is_bad and run.outcome != Outcome.OK:
                score.counts["alarms"] += 1
            elif is_bad and (run.counts["doubted"] or run.failures or run.suspects):
                score.counts["listed only"] += 1
            elif is_bad:
                score.miss("unnoticed", label)
            elif run.outcome != Outcome.OK:
                score.miss("false alarms", f"{label}: {run.problems[0]}")
            auditor.audit(simulation.items(), stock.things, not is_bad, label)
            if spell:
                spell.days -= 1
                spell = spell if spell.days else None
            stock.next_day()
            simulation.wait(24 * HOUR)
    return score


def _shows(spell: Spell, build: Build) -> bool:
    """A fault in a field that the site file does not read is no bad day."""
    texts = {"name": "a", "price": "£1.50", "town": "b", "state": "c", "posted": "d"}
    shown = FAULTS[spell.kind](texts) if spell.kind in FAULTS else {}
    return any(f"{name}: {{" in build.pages for name in texts if shown.get(name) != texts[name])

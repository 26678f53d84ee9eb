"""Decides which new values are held. Statistics say what is unusual, and its place says whether time can end that."""

from collections.abc import Iterator
from dataclasses import dataclass

import orjson

from crawler.changes.page_facts import facts_of
from crawler.health import surprise
from crawler.health.columns import Kind, kind_of, shared_words, shown_pair
from crawler.health.places import Move
from crawler.health.profile import Hold
from crawler.health.sources import Sources
from crawler.health.surprise import Rarity
from crawler.health.survey import LOOKED_AT, FieldSurvey
from crawler.health.traits import EMPTY, HOLLOW, MERGED, MOVED, TRAITS, Counting, Trait, Value
from crawler.health.updates import MOST_LISTED, suspect_of
from crawler.items import is_empty
from crawler.runs.findings import Code, Finding, Meanwhile
from crawler.runs.plan import Plan
from crawler.runs.records import Run, Suspect

_SEVERAL = 3
_LARGE_SHARE = 0.1
_REMEMBERED_KEYS = 50


@dataclass
class Anomaly:
    """Some values of one field that are unusual in one way."""

    trait: Trait
    count: int
    among: int
    values: list[Value]
    is_large: bool
    """Whether it degrades the run, and holds all of the field's changes."""
    has_moved: bool = False


class FieldJudge:
    """Judges one field of a run, and teaches its history what was sound."""

    def __init__(self, plan: Plan, run: Run, field: FieldSurvey, sources: Sources) -> None:
        self._plan = plan
        self._run = run
        self._now = run.start_time
        self._field = field
        self._history = field.history
        self._sources = sources

    def verdict(self, is_page_broken: bool) -> Iterator[tuple[Suspect | None, Finding]]:
        """Time vouches for nothing on pages where another field has lost its place."""
        history = self._history
        anomalies = [*self._moved(), *self._emptied(), *self._unusual()]
        history.holds = {one.trait.name: self._hold(one) for one in anomalies}
        ends = [hold.until for hold in history.holds.values()]
        until = None if is_page_broken or None in ends else max(filter(None, ends), default=None)
        for name, hold in list(history.holds.items()):
            if until and hold.is_over(self._now):
                history.believe(name, self._now)
        anomalies.sort(key=lambda one: not one.is_large)
        if held := [one for one in anomalies if one.trait.name in history.holds]:
            holds_any = held[0].is_large or any(one.values for one in held)
            yield self._suspect(held) if holds_any else None, self._finding(held).ending_at(until, self._run.site)
        elif anomalies and anomalies[0].is_large:
            fate = "the site has stood by it for three days, so it is now stored"
            yield None, self._describe(Code.BELIEVED, anomalies[0], fate).replace(alarm=False)

    def _hold(self, anomaly: Anomaly) -> Hold:
        hold = self._history.holds.get(anomaly.trait.name) or Hold(self._now, sound_page=self._field.sound_page)
        hold.share = anomaly.count / max(1, anomaly.among)
        hold.keys = [value.update.key for value in anomaly.values[:_REMEMBERED_KEYS]]
        hold.needs_user |= anomaly.has_moved
        return hold

    def _moved(self) -> Iterator[Anomaly]:
        """After a redesign every value stands elsewhere. That is suspect if most are also unlike their old ones."""
        field = self._field
        displaced = [value for move, value in field.moves.values() if move is Move.DISPLACED]
        strange = [value for move, value in field.moves.values() if move is Move.ELSEWHERE and _is_far(value)]
        values = [*displaced, *strange] if 2 * len(strange) > min(field.known, MOST_LISTED) else displaced
        is_in_all_new = len(displaced) >= max(_SEVERAL, min(LOOKED_AT, field.new_items)) and field.new_items > 0
        if is_in_all_new or any(value.update.old for value in values):
            is_large = is_in_all_new or self._is_large(MOVED, len(values))
            count = max(len(values), field.new_items if is_in_all_new else 0)  # only some new items are looked at
            yield Anomaly(MOVED, count, field.read, values, is_large, has_moved=True)

    def _emptied(self) -> Iterator[Anomaly]:
        run = self._run
        history = self._history
        subject = f"{self._field.page}/{self._field.name}"
        rows = run.counts.get(f"rows/{self._field.page}", 0)
        empty = max(0, run.counts.get(f"unfilled/{subject}", 0) - run.counts.get(f"unreadable/{subject}", 0))
        usual_share = history.empty_share(self._now)
        streak = history.empty_streak if run.is_sample and empty == rows else 0
        is_lost = 0 < rows == empty and not (usual_share or run.is_sample) and self._has_lost_its_place([], 1)
        rarity = Rarity.NEVER if is_lost else EMPTY.rarity
        chance = surprise.chance(empty + streak, rows + streak, rarity, usual_share, history.rows)
        if chance < surprise.UNUSUAL:
            values = self._field.counted(EMPTY, is_first=False)[1]
            is_large = is_lost or (chance < surprise.ALARMING and empty >= _LARGE_SHARE * rows)
            has_moved = is_large and self._has_lost_its_place(values, empty / rows)
            yield Anomaly(EMPTY, empty, rows, values, is_large, has_moved)
        elif run.is_sample and empty == rows and usual_share < _LARGE_SHARE:
            history.empty_streak += empty
        elif rows:
            history.note_rows(empty, rows)
            history.note_peak(EMPTY.name, empty / rows if empty >= _SEVERAL else 0, self._now)

    def _unusual(self) -> Iterator[Anomaly]:
        """Changed values and first ones are counted apart, or a few new items would be lost among the known."""
        for trait in TRAITS:
            found = [] if trait is EMPTY else [*self._weigh(trait, is_first=False), *self._weigh(trait, is_first=True)]
            if found:
                worst = max(found, key=lambda one: (one.is_large, one.count / one.among))
                worst.values = [value for one in found for value in one.values]
                worst.has_moved = self._has_moved(worst)
                yield worst

    def _weigh(self, trait: Trait, is_first: bool) -> Iterator[Anomaly]:
        field = self._field
        history = self._history
        count, values = field.counted(trait, is_first)
        among = max(count, 1, field.first_values if is_first else field.known)
        series = f"{trait.name}/first" if is_first else trait.name
        peak = max(history.peak(trait.name, self._now), history.peak(series, self._now))
        usual_share = max(peak, trait.usual_share(field.usual))
        chance = surprise.chance(count, among, trait.rarity, usual_share, max(history.rows, len(field.usual.values)))
        hold = history.holds.get(trait.name)
        if chance < surprise.UNUSUAL or (hold and any(value.update.key in hold.keys for value in values)):
            yield Anomaly(trait, count, among, values, chance < surprise.ALARMING and self._is_large(trait, count))
        elif count >= trait.rarity.fewest:
            history.note_peak(series, count / among, self._now)

    def _is_large(self, trait: Trait, count: int) -> bool:
        """One event may give many items one value, so those count only where they are half."""
        if trait is HOLLOW:  # a new section of the site
            return False
        read = self._field.read
        share = 0.5 if trait.counting is Counting.ALIKE else _LARGE_SHARE
        is_most_of_the_site = 2 * count > read and not self._run.is_sample
        return count >= MOST_LISTED or count >= max(_SEVERAL, share * read) or is_most_of_the_site

    def _has_moved(self, anomaly: Anomaly) -> bool:
        if anomaly.trait.is_loss:
            return anomaly.is_large and self._has_lost_its_place(anomaly.values, anomaly.count / anomaly.among)
        if anomaly.is_large and self._has_new_keys(anomaly) and 2 * anomaly.count > anomaly.among:
            return True  # the items would lose their history
        moves = [self._field.moves.get(value.update.key) for value in anomaly.values if value.update.old]
        moved = [value for move, value in filter(None, moves) if move]
        return 2 * len(moved) > len(anomaly.values)

    def _has_new_keys(self, anomaly: Anomaly) -> bool:
        replacing = (value.update for value in anomaly.values if value.update.replaces)
        return any(self._field.name in facts_of(self._plan, update.page).key for update in replacing)

    def _has_lost_its_place(self, values: list[Value], share: float) -> bool:
        """A site may leave out what it has no value for. But not everywhere, nor while it still shows the value."""
        page = self._field.page
        some = values[:LOOKED_AT] or self._field.examples
        if share >= 1 - _LARGE_SHARE:
            return bool(some) and not any(self._sources.has_place(page, value) for value in some)
        return 2 * sum(self._sources.shows_old_value(page, value) for value in some) > len(some)

    def _suspect(self, held: list[Anomaly]) -> Suspect:
        first = held[0]
        updates = [value.update for anomaly in held for value in anomaly.values]
        suspect = suspect_of(self._field.page, self._field.name, first.trait.reason, updates, holds_all=first.is_large)
        # Pages that have become the same in one value may all be one other page.
        has_rows = facts_of(self._plan, self._field.page).has_rows
        suspect.is_of_whole_item = first.trait is MERGED and not (first.is_large or has_rows)
        suspect.is_of_whole_page = first.trait is HOLLOW
        holds_every_key = (self._field.is_key or suspect.is_of_whole_item) and not suspect.keys
        suspect.makes_keys_unsound = suspect.is_of_whole_page or holds_every_key
        return suspect

    def _finding(self, held: list[Anomaly]) -> Finding:
        first = held[0]
        code = first.trait.code
        if self._has_new_keys(first):
            code = Code.KEYS_CHANGED
        elif any(self._history.holds[anomaly.trait.name].needs_user for anomaly in held):
            code = Code.FIELD_EMPTIED if first.trait.is_loss else Code.FIELD_MOVED
        fate = Meanwhile.NOTHING_GONE if first.trait is HOLLOW else Meanwhile.VALUES_KEPT
        return self._describe(code, first, fate)

    def _describe(self, code: Code, anomaly: Anomaly, fate: str) -> Finding:
        field = self._field
        text = f"field '{field.name}' of '{field.page}' {anomaly.trait.reason}"
        if anomaly.count > 1:
            text += f" ({anomaly.count:,} of {anomaly.among:,} items)"
        if value := next(iter(anomaly.values), None):
            old, new = (orjson.dumps(one).decode() for one in shown_pair(value.old, value.new))
            was = "" if is_empty(value.old) else f"{old} became "
            text += f": {was}{new} at {value.update.url}"
        elif url := self._run.samples.get(f"unfilled/{field.page}/{field.name}"):
            text += f", as at {url}"
        return code.finding(
            self._run.site, f"{text}; {fate}", alarm=anomaly.is_large, page=field.page, field=field.name
        )


def _is_far(value: Value) -> bool:
    """Whether it is more than an edit of the old one: by a quarter of a number, or a tenth of a text's words."""
    if value.kind is Kind.NUMBER and kind_of(value.old) is Kind.NUMBER:
        return bool(abs(value.new - value.old) > abs(value.old) / 4)
    return not is_empty(value.old) and shared_words(value.old, value.new) < 0.9

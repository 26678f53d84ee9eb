"""Decides which new values are held. Statistics say what is unusual, and its place says whether time can end that."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import orjson

from crawler.changes.page_facts import facts_of
from crawler.health import surprise
from crawler.health.columns import Kind, kind_of, shared_words, shown
from crawler.health.places import Move
from crawler.health.profile import FieldProfile, Hold, Profile
from crawler.health.sources import Sources
from crawler.health.surprise import Rarity
from crawler.health.survey import MOST_LISTED, FieldSurvey, Survey
from crawler.health.traits import EMPTY, HOLLOW, MERGED, TRAITS, UNREADABLE, Counting, Trait, Value
from crawler.items import is_empty
from crawler.runs.findings import Code, Finding
from crawler.runs.plan import Plan
from crawler.runs.records import Run, Sample, Suspect

MOVED = "moved"
"""The name of a hold for a changed place, which is no trait."""
_SEVERAL = 3
_LARGE_SHARE = 0.1
_SHOWN_SAMPLES = 5
_LOOKED_AT = 10
"""How many of a field's new items, or of its emptied ones, have their pages opened."""
_REMEMBERED_KEYS = 50


@dataclass
class Anomaly:
    """Some values of one field that are unusual in one way."""

    name: str
    reason: str
    count: int
    among: int
    values: Sequence[Value]
    is_large: bool
    """Whether it degrades the run, and holds all of the field's changes."""
    has_moved: bool = False
    trait: Trait | None = None


class FieldJudge:
    """Give it each new value with `place`, and then ask for the `verdicts`. It teaches the profile what is sound."""

    def __init__(self, plan: Plan, run: Run, profile: Profile, survey: Survey, sources: Sources) -> None:
        self._plan = plan
        self._run = run
        self._now = run.start_time
        self._profile = profile
        self._survey = survey
        self._sources = sources
        self._moves: dict[tuple[str, str], dict[str, tuple[Move | None, Value]]] = defaultdict(dict)
        """By field and item, where a value's place has changed or is not known."""
        self._new_places: dict[tuple[str, str], set[str]] = defaultdict(set)
        self._first_values: Counter[tuple[str, str]] = Counter()

    def place(self, field: FieldSurvey, value: Value) -> None:
        """Looks up where a value stands. Of new items, a few are compared with an earlier item's page."""
        subject = field.page, field.name
        if field.is_edited or is_empty(value.new) or len(self._moves[subject]) >= MOST_LISTED:
            return
        history = self._profile.field(*subject)
        hold = history.holds.get(MOVED)
        other_page = ""
        if not value.update.old:
            self._first_values[subject] += 1
            if self._first_values[subject] > _LOOKED_AT:
                return
            other_page = hold.sound_page if hold else self._survey.usual_page(value.update.page)
        move, place = self._sources.move_of(field.page, value, hold.since if hold else self._now, other_page)
        if place in history.accepted_places:
            return
        if move is None and hold and value.update.key in hold.keys:  # its old page has been pruned since
            move = Move.DISPLACED
        if move is not Move.NONE:
            self._moves[subject][value.update.key] = move, value
            self._new_places[subject].add(place)

    def verdicts(self) -> Iterator[tuple[Suspect | None, Finding]]:
        for page, names in self._run.fields.items():
            for name in names if self._run.counts.get(f"rows/{page}") else ():
                self._survey.declare(page, name)
        for field in list(self._survey.fields.values()):
            yield from self._judge(field)

    def _judge(self, field: FieldSurvey) -> Iterator[tuple[Suspect | None, Finding]]:
        history = self._profile.field(field.page, field.name)
        anomalies = [*self._moved(field), *self._emptied(field, history), *self._unusual(field, history)]
        history.holds = {one.name: self._hold(one, history.holds.get(one.name)) for one in anomalies}
        if moved := history.holds.get(MOVED):
            moved.places = sorted(self._new_places[field.page, field.name] - {""})[:_REMEMBERED_KEYS]
            moved.sound_page = moved.sound_page or self._survey.usual_page(min(field.item_pages))
        needs_user = any(hold.needs_user for hold in history.holds.values())
        believed = [one for one in anomalies if history.holds[one.name].is_over(self._now) and not needs_user]
        for anomaly in believed:
            history.believe(anomaly.name, self._now)
        if held := [one for one in anomalies if one.name in history.holds]:
            yield self._suspect(field, held), self._finding(field, held, history)
        elif large := [one for one in believed if one.is_large]:
            message = f"{_describe(field, large[0])}; the site has stood by it for three days, so it is now stored"
            yield None, Code.BELIEVED.finding(self._run.site, message, alarm=False, page=field.page, field=field.name)

    def _hold(self, anomaly: Anomaly, earlier: Hold | None) -> Hold:
        hold = earlier or Hold(self._now)
        hold.share = anomaly.count / max(1, anomaly.among)
        hold.keys = [value.update.key for value in anomaly.values[:_REMEMBERED_KEYS]]
        hold.needs_user |= anomaly.has_moved
        return hold

    def _moved(self, field: FieldSurvey) -> Iterator[Anomaly]:
        """After a redesign every value stands elsewhere. That is suspect if most are also unlike their old ones."""
        moves = self._moves[field.page, field.name].values()
        known = self._survey.known_items(field)
        displaced = [value for move, value in moves if move is Move.DISPLACED and value.update.old]
        strange = [value for move, value in moves if move is Move.ELSEWHERE and _is_far(value.old, value.new)]
        values = [*displaced, *strange] if 2 * len(strange) > min(known, MOST_LISTED) else displaced
        fresh = [value for move, value in moves if move is Move.DISPLACED and not value.update.old]
        is_all_fresh = len(fresh) >= max(_SEVERAL, min(_LOOKED_AT, self._first_values[field.page, field.name]))
        if values or is_all_fresh:
            values += fresh
            is_large = is_all_fresh or self._is_large(field, len(values))
            among = known + field.first_values
            yield Anomaly(MOVED, "is now read from another place", len(values), among, values, is_large, has_moved=True)

    def _emptied(self, field: FieldSurvey, history: FieldProfile) -> Iterator[Anomaly]:
        counts = self._run.counts
        rows = counts.get(f"rows/{field.page}", 0)
        subject = f"{field.page}/{field.name}"
        empty = max(0, counts.get(f"unfilled/{subject}", 0) - counts.get(f"unreadable/{subject}", 0))
        usual_share = history.empty_share(self._now)
        streak = history.empty_streak if self._run.is_sample and empty == rows else 0
        values = field.tallies[EMPTY, False].counted(EMPTY.counting)[1]
        is_nowhere = 0 < rows == empty and not usual_share and not self._run.is_sample
        is_lost = is_nowhere and not self._has_place(field, values)
        rarity = Rarity.NEVER if is_lost else EMPTY.rarity
        chance = surprise.chance(empty + streak, rows + streak, rarity, usual_share, history.rows)
        if chance < surprise.UNUSUAL:
            is_large = is_lost or (chance < surprise.ALARMING and empty >= _LARGE_SHARE * rows)
            reason = f"was found in {rows - empty:,} of {rows:,} rows, against {1 - usual_share:.0%} or more before"
            has_moved = is_large and self._has_lost_its_place(field, values, empty / rows)
            yield Anomaly(EMPTY.name, reason, empty, rows, values, is_large, has_moved, EMPTY)
        elif self._run.is_sample and empty == rows and usual_share < _LARGE_SHARE:
            history.empty_streak += empty
        elif rows:
            history.empty_streak = 0
            history.note_rows(empty, rows)
            history.note_peak(EMPTY.name, empty / rows if empty >= _SEVERAL else 0, self._now)

    def _unusual(self, field: FieldSurvey, history: FieldProfile) -> Iterator[Anomaly]:
        """Changed values and first ones are counted apart, or a few new items would be lost among the known."""
        for trait in TRAITS:
            found = [self._weigh(field, history, trait, is_first) for is_first in (False, True)]
            if anomalies := [anomaly for anomaly in found if anomaly]:
                worst = max(anomalies, key=lambda one: (one.is_large, one.count / one.among))
                worst.values = [value for one in anomalies for value in one.values]
                worst.has_moved = self._has_moved(field, worst)
                yield worst

    def _weigh(self, field: FieldSurvey, history: FieldProfile, trait: Trait, is_first: bool) -> Anomaly | None:
        if trait is EMPTY or (trait, is_first) not in field.tallies:
            return None
        count, values = field.tallies[trait, is_first].counted(trait.counting)
        among = max(count, 1, field.first_values if is_first else self._survey.known_items(field))
        series = f"{trait.name}/first" if is_first else trait.name
        peak = max(history.peak(trait.name, self._now), history.peak(series, self._now))
        usual_share = max(peak, trait.usual_share(field.usual))
        evidence = max(history.rows, len(field.usual.values))
        chance = surprise.chance(count, among, trait.rarity, usual_share, evidence)
        hold = history.holds.get(trait.name)
        is_still_held = hold and any(value.update.key in hold.keys for value in values)
        if chance >= surprise.UNUSUAL and not is_still_held:
            history.note_peak(series, count / among if count >= trait.rarity.fewest else 0, self._now)
            return None
        is_large = chance < surprise.ALARMING and trait is not HOLLOW and self._is_large(field, count, trait)
        return Anomaly(trait.name, trait.reason, count, among, values, is_large, trait=trait)

    def _is_large(self, field: FieldSurvey, count: int, trait: Trait | None = None) -> bool:
        """One event may give many items one value, so those count only where they are half."""
        read = max(self._survey.items_read(field), 1)
        share = 0.5 if trait and trait.counting is Counting.ALIKE else _LARGE_SHARE
        is_most_of_the_site = 2 * count > read and not self._run.is_sample
        return count >= MOST_LISTED or count >= max(_SEVERAL, share * read) or is_most_of_the_site

    def _has_moved(self, field: FieldSurvey, anomaly: Anomaly) -> bool:
        """Where no page is kept, values from pages that are built otherwise than before count as moved."""
        if anomaly.trait and anomaly.trait.is_loss:
            share = anomaly.count / anomaly.among
            return anomaly.is_large and self._has_lost_its_place(field, anomaly.values, share)
        moves = self._moves[field.page, field.name]
        found = [moves[key] for value in anomaly.values if value.update.old and (key := value.update.key) in moves]
        moved = [value for move, value in found if move or value.update.is_from_unusual_page]
        return 2 * len(moved) > len(anomaly.values)

    def _has_place(self, field: FieldSurvey, values: Sequence[Value]) -> bool:
        return any(self._sources.has_place(field.page, value) for value in values[:_LOOKED_AT])

    def _has_lost_its_place(self, field: FieldSurvey, values: Sequence[Value], share: float) -> bool:
        """A site may leave out what it has no value for. But not everywhere, nor while it still shows the value."""
        if share >= 1 - _LARGE_SHARE:
            return not self._has_place(field, values)
        if facts_of(self._plan, field.page).reads_data:
            return False
        some = values[:_LOOKED_AT]
        return 2 * sum(self._sources.shows_old_value(field.page, value) for value in some) > len(some)

    def _suspect(self, field: FieldSurvey, held: Sequence[Anomaly]) -> Suspect:
        first = _first(held)
        samples = [
            Sample(value.update.url, shown(value.old), shown(value.new)) for value in first.values[:_SHOWN_SAMPLES]
        ]
        suspect = Suspect(field.page, field.name, first.reason, samples=samples)
        updates = {value.update.key: value.update for anomaly in held for value in anomaly.values}
        if not first.is_large and updates:
            suspect.keys = list(updates)
            suspect.replaces = [update.replaces for update in updates.values() if update.replaces]
            # Pages that have become the same in one value may all be one other page.
            suspect.is_of_whole_item = first.trait is MERGED and not facts_of(self._plan, field.page).has_rows
        suspect.is_of_whole_page = first.trait is HOLLOW
        return suspect

    def _finding(self, field: FieldSurvey, held: Sequence[Anomaly], history: FieldProfile) -> Finding:
        first = _first(held)
        has_moved = any(anomaly.has_moved for anomaly in held)
        is_loss = bool(first.trait and first.trait.is_loss)
        if first.trait is UNREADABLE:
            code = Code.UNREADABLE_VALUES
        elif field.name in facts_of(self._plan, field.page).key and any(one.update.replaces for one in first.values):
            code = Code.KEYS_CHANGED
        elif has_moved:
            code = Code.FIELD_EMPTIED if is_loss else Code.FIELD_MOVED
        else:
            code = Code.UNUSUAL_VALUES
        message = _describe(field, first)
        if not first.values and (url := self._run.samples.get(f"unfilled/{field.page}/{field.name}")):
            message += f", as at {url}"
        message += "; nothing is marked gone meanwhile" if first.trait is HOLLOW else "; stored values are kept"
        finding = code.finding(self._run.site, message, alarm=first.is_large, page=field.page, field=field.name)
        ends = [hold.until for hold in history.holds.values()]
        return finding.ending_at(None if None in ends else max(filter(None, ends)), self._run.site)


def _first(anomalies: Sequence[Anomaly]) -> Anomaly:
    return max(anomalies, key=lambda anomaly: anomaly.is_large)


def _describe(field: FieldSurvey, anomaly: Anomaly) -> str:
    text = f"field '{field.name}' of '{field.page}' {anomaly.reason}"
    if anomaly.trait is not EMPTY and anomaly.count > 1:
        text += f" ({anomaly.count:,} items)"
    if not anomaly.values:
        return text
    value = anomaly.values[0]
    was = "" if is_empty(value.old) else f"{_quoted(value.old)} became "
    return f"{text}: {was}{_quoted(value.new)} at {value.update.url}"


def _quoted(value: Any) -> str:
    return orjson.dumps(shown(value)).decode()


def _is_far(old: Any, new: Any) -> bool:
    """Whether a value is more than an edit of its old one: by a quarter of a number, or a tenth of a text's words."""
    if is_empty(old):
        return False
    if kind_of(old) is Kind.NUMBER and kind_of(new) is Kind.NUMBER:
        return bool(abs(new - old) > abs(old) / 4)
    return shared_words(old, new) < 0.9

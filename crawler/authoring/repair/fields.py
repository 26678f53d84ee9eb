"""Mends one field or link, given rows or pages and the values that it had there."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from lxml import etree

from crawler.authoring import names
from crawler.authoring.candidates import Hit, hits
from crawler.authoring.drafts import field_spec, short_form
from crawler.authoring.embedded import Spec
from crawler.authoring.goals import NUMBER_TYPES, Case, Goal, comparable
from crawler.authoring.learner import Learned, learn_field
from crawler.authoring.repair.working_copy import NARROW_KEYS, SELECT_KEYS, long_form, without
from crawler.authoring.spots import Spot, is_struck_out, row_element, spots_of, survey
from crawler.documents.markup import Element
from crawler.items import is_empty
from crawler.loaders.processors import Setting
from crawler.loaders.queries import ElementScope

_NOT_FROM_MARKUP = frozenset({"header", "builtin", "value", "from"})
_FORMER_VALUE = frozenset({"old", "was", "list", "regular", "original", "before", "previous", "msrp", "rrp"})
_DROPPING_A_STAGE = 1.5


@dataclass(frozen=True)
class Tally:
    """How a field's values compare with the stored ones."""

    known: int
    met: int
    empty: int
    invented: int
    """Values where none is stored."""

    @property
    def is_sound(self) -> bool:
        return self.met >= 0.8 * self.known


def tally(values: Sequence[Any], cases: Sequence[Case]) -> Tally:
    known = [(value, case.wanted) for value, case in zip(values, cases, strict=True) if not is_empty(case.wanted)]
    met = sum(comparable(value) == comparable(wanted) for value, wanted in known)
    empty = sum(is_empty(value) for value, _ in known)
    return Tally(len(known), met, empty, sum(not is_empty(value) for value in values) - len(known) + empty)


def selects_markup(spec: Spec) -> bool:
    return _NOT_FROM_MARKUP.isdisjoint(spec)


def goal_of(name: str, spec: Spec, setting: Setting) -> Goal:
    return Goal(name, without(spec, SELECT_KEYS | {"required", "default"}), setting)


def values_of(name: str, entries: Sequence[Spec], cases: Sequence[Case], setting: Setting) -> list[Any]:
    """What these alternatives find in each case; a `default` is not found."""
    runs = [run for entry in entries if (run := Goal(name, {}, setting).compile(entry))]
    nothing = False if entries[0].get("type") == "bool" and not entries[0].get("many") else None
    found = ([run(case.scope, case.names)[0] for run in runs] for case in cases)
    return [next((value for value in values if not is_empty(value)), nothing) for values in found]


def mend_field(name: str, entries: list[Spec], cases: Sequence[Case], setting: Setting) -> list[Spec] | None:
    """The field's new alternatives, if they give back enough stored values to be trusted."""
    old = next(filter(selects_markup, entries), None)
    if old is None or (new := _relearn(name, old, cases, setting)) is None:
        return None
    before = tally(values_of(name, entries, cases, setting), cases)
    mended = [new, *entries] if len(entries) > 1 else [new]
    values = values_of(name, mended, cases, setting)
    # A site may have two layouts at once.
    left = [case for case, value in zip(cases, values, strict=True) if is_empty(value) and not is_empty(case.wanted)]
    if left:
        for second in filter(None, (old, _relearn(name, old, left, setting) if len(left) > 1 else None)):
            both = values_of(name, [*mended, second], cases, setting)
            gained, had = tally(both, cases), tally(values, cases)
            if gained.met == had.met + len(left) and gained.invented == had.invented:
                mended, values = [*mended, second], both
                break
    return mended if _is_convincing(goal_of(name, old, setting), before, values, cases) else None


def _relearn(name: str, old: Spec, cases: Sequence[Case], setting: Setting) -> Spec | None:
    if "fields" in old:
        return _relearn_nested(name, old, cases, setting)
    found: list[tuple[float, Spec]] = []
    for dropped, kept in enumerate(_later_stages(old)):
        goal = goal_of(name, kept, setting)
        learned = _learn_flag(goal, cases) if goal.type == "bool" else None
        if learned := learned or learn_field(goal, cases):
            found.append((learned.cost + dropped * _DROPPING_A_STAGE, field_spec(learned.selector, kept)))
    return min(found, key=lambda entry: entry[0])[1] if found else None


def _later_stages(old: Spec) -> Iterator[Spec]:
    """The field without its selector, and then without more and more of what was fitted to the old page."""
    spec = without(old, SELECT_KEYS)
    yield spec
    for keys in (NARROW_KEYS, frozenset({"process", "format", "date_format"})):
        if not keys.isdisjoint(spec):
            yield (spec := without(spec, keys))


def _learn_flag(goal: Goal, cases: Sequence[Case]) -> Learned | None:
    """A flag is an element that only the rows have for which it was true."""

    def elements(case: Case) -> dict[tuple[str, str], Element]:
        row = row_element(case.scope)
        top = case.scope.page.tree if row is None else row
        return {(part.tag, part.get("class", "")): part for part in top.iter(etree.Element)}

    ordered = sorted(cases, key=lambda case: case.wanted is not True)
    if goal.reworks or ordered[0].wanted is not True:
        return None
    elsewhere = {kind for case in cases if case.wanted is False for kind in elements(case)}
    own = [Hit(Spot("element", "", part), 0) for kind, part in elements(ordered[0]).items() if kind not in elsewhere]
    return learn_field(goal, ordered, known=own[:30])


def _relearn_nested(name: str, old: Spec, cases: Sequence[Case], setting: Setting) -> Spec | None:
    """Finds the element that holds each object, a selector for those, and then the fields inside them."""
    inner_cases, outer_cases = [], []
    for case in cases:
        records = case.wanted if isinstance(case.wanted, list) else [case.wanted] if case.wanted else []
        holders = [(holder, record) for record in records if (holder := _holder(record, case)) is not None]
        inner_cases += [Case(ElementScope(case.scope.page, holder), record) for holder, record in holders]
        texts = [survey(case.scope.page).text(holder) for holder, _ in holders]
        outer_cases.append(Case(case.scope, texts if old.get("many") else next(iter(texts), None)))
    outer = learn_field(Goal(name, {"many": True} if old.get("many") else {}, setting), outer_cases)
    if outer is None or outer.selector.keys() - {"css", "xpath"}:
        return None
    fields = {}
    for inner, written in old["fields"].items():
        entries = [long_form(entry) for entry in (written if isinstance(written, list) else [written])]
        own = [replace(case, wanted=case.wanted.get(inner)) for case in inner_cases]
        is_sound = tally(values_of(inner, entries, own, setting), own).is_sound
        mended = None if is_sound else mend_field(inner, entries, own, setting)
        fields[inner] = written if not mended else short_form(mended[0]) if len(mended) == 1 else mended
    return field_spec(outer.selector, without(old, SELECT_KEYS | NARROW_KEYS) | {"fields": fields})


def _holder(record: dict[str, Any], case: Case) -> Element | None:
    """The smallest element that shows the most of an object's texts, and more than one of them alone."""
    texts = [comparable(value) for value in record.values() if isinstance(value, str)]
    spots = [spot for spot in spots_of(case.scope) if spot.kind == "element"]
    ranked = [
        (-sum(text in spot.normal for text in texts), spot.normal in texts and len(record) > 1, len(spot.text))
        for spot in spots
    ]
    best = min(range(len(spots)), key=ranked.__getitem__, default=None)
    return spots[best].element if best is not None and ranked[best][0] else None


def _is_convincing(goal: Goal, before: Tally, values: Sequence[Any], cases: Sequence[Case]) -> bool:
    after = tally(values, cases)
    met = [case for case, value in zip(cases, values, strict=True) if comparable(value) == comparable(case.wanted)]
    met = [case for case in met if not is_empty(case.wanted)]
    distinct = {comparable(case.wanted) for case in met}
    if after.met <= before.met:
        return False
    if goal.type == "bool":
        return len(distinct) == 2 and after.met >= 0.9 * after.known
    if len(distinct) == 1 and len(str(*distinct)) < 3:  # a lone 1 or 5 is on any page
        return False
    first = [] if "fields" in goal.rest else hits(goal, met[0])
    is_past = first and all(hit.spot.element is not None and is_struck_out(hit.spot.element) for hit in first)
    if is_past and _FORMER_VALUE.isdisjoint(names.words(goal.name)):
        return False
    # Prices and counts move by themselves. A selector that still finds something is replaced only on strong evidence.
    may_move = goal.type in NUMBER_TYPES and len(distinct) > 2
    needed = 0.9 if before.empty + before.met < before.known / 2 else 0.5 if may_move else 0.7
    return after.met >= needed * after.known

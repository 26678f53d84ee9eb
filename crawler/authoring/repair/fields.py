"""Mends one field or link, given rows or pages and the values that it had there."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from crawler.authoring.inference import names
from crawler.authoring.inference.candidates import Match, find_value
from crawler.authoring.inference.dom import Element, attribute
from crawler.authoring.inference.layout import is_struck_out, layout_of
from crawler.authoring.inference.locations import Location, locations_in, row_element
from crawler.authoring.inference.search import Learned, learn_field
from crawler.authoring.inference.specs import Spec, field_spec, short_form
from crawler.authoring.inference.target import NUMBER_TYPES, Sample, Target, comparable
from crawler.authoring.repair.working_copy import NARROW_KEYS, SELECT_KEYS, long_form, without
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
    garbles_lists: bool
    """Whether it fails on most of the items that have several values, however few those are."""

    @property
    def is_sound(self) -> bool:
        return self.met >= 0.8 * self.known and not self.garbles_lists


def tally(values: Sequence[Any], samples: Sequence[Sample]) -> Tally:
    known = [
        (value, sample.wanted) for value, sample in zip(values, samples, strict=True) if not is_empty(sample.wanted)
    ]
    met = sum(comparable(value) == comparable(wanted) for value, wanted in known)
    empty = sum(is_empty(value) for value, _ in known)
    invented = sum(not is_empty(value) for value in values) - len(known) + empty
    lists = [isinstance(value, list) and len(value) > 1 for value, old in known if isinstance(old, list) and old[1:]]
    return Tally(len(known), met, empty, invented, sum(lists) < len(lists) / 2)


def selects_markup(spec: Spec) -> bool:
    return _NOT_FROM_MARKUP.isdisjoint(spec)


def target_of(name: str, spec: Spec, setting: Setting) -> Target:
    return Target(name, without(spec, SELECT_KEYS | {"required", "default"}), setting)


def values_of(name: str, entries: Sequence[Spec], samples: Sequence[Sample], setting: Setting) -> list[Any]:
    """What these alternatives find in each sample; a `default` is not found."""
    runs = [run for entry in entries if (run := Target(name, {}, setting).compile(entry))]
    nothing = False if entries[0].get("type") == "bool" and not entries[0].get("many") else None
    found = ([run(sample.scope, sample.names).value for run in runs] for sample in samples)
    return [next((value for value in values if not is_empty(value)), nothing) for values in found]


def mend_field(name: str, entries: list[Spec], samples: Sequence[Sample], setting: Setting) -> list[Spec] | None:
    """The field's new alternatives, if they give back enough stored values to be trusted."""
    old = next(filter(selects_markup, entries), None)
    if old is None or (new := _relearn(name, old, samples, setting)) is None:
        return None
    before = tally(values_of(name, entries, samples, setting), samples)
    mended = [new, *entries] if len(entries) > 1 else [new]
    values = values_of(name, mended, samples, setting)
    # A site may have two layouts at once.
    left = [
        sample for sample, value in zip(samples, values, strict=True) if is_empty(value) and not is_empty(sample.wanted)
    ]
    if left:
        for second in filter(None, (old, _relearn(name, old, left, setting) if len(left) > 1 else None)):
            both = values_of(name, [*mended, second], samples, setting)
            gained, had = tally(both, samples), tally(values, samples)
            if gained.met == had.met + len(left) and gained.invented == had.invented:
                mended, values = [*mended, second], both
                break
    return mended if _is_convincing(target_of(name, old, setting), before, values, samples) else None


def _relearn(name: str, old: Spec, samples: Sequence[Sample], setting: Setting) -> Spec | None:
    if "fields" in old:
        return _relearn_nested(name, old, samples, setting)
    found: list[tuple[float, Spec]] = []
    for dropped, kept in enumerate(_later_stages(old)):
        target = target_of(name, kept, setting)
        learned = _learn_flag(target, samples) if target.type == "bool" else None
        if learned := learned or learn_field(target, samples):
            found.append((learned.cost + dropped * _DROPPING_A_STAGE, field_spec(learned.selector, kept)))
    return min(found, key=lambda entry: entry[0])[1] if found else None


def _later_stages(old: Spec) -> Iterator[Spec]:
    """The field without its selector, and then without more and more of what was fitted to the old page."""
    spec = without(old, SELECT_KEYS)
    yield spec
    for keys in (NARROW_KEYS, frozenset({"process", "format", "date_format"})):
        if not keys.isdisjoint(spec):
            yield (spec := without(spec, keys))


def _learn_flag(target: Target, samples: Sequence[Sample]) -> Learned | None:
    """A flag is an element that only the rows have for which it was true."""

    def elements(sample: Sample) -> dict[tuple[str, str], Element]:
        row = row_element(sample.scope)
        top = sample.scope.page.tree if row is None else row
        return {(part.tag, attribute(part, "class")): part for part in top.iter_elements(include_self=True)}

    ordered = sorted(samples, key=lambda sample: sample.wanted is not True)
    if target.reworks or ordered[0].wanted is not True:
        return None
    elsewhere = {kind for sample in samples if sample.wanted is False for kind in elements(sample)}
    own = [
        Match(Location("element", "", part), 0) for kind, part in elements(ordered[0]).items() if kind not in elsewhere
    ]
    return learn_field(target, ordered, known=own[:30])


def _relearn_nested(name: str, old: Spec, samples: Sequence[Sample], setting: Setting) -> Spec | None:
    """Finds the element that holds each object, a selector for those, and then the fields inside them."""
    inner_cases, outer_cases = [], []
    for sample in samples:
        records = sample.wanted if isinstance(sample.wanted, list) else [sample.wanted] if sample.wanted else []
        holders = [(holder, record) for record in records if (holder := _holder(record, sample)) is not None]
        inner_cases += [Sample(ElementScope(sample.scope.page, holder), record) for holder, record in holders]
        texts = [layout_of(sample.scope.page).text(holder) for holder, _ in holders]
        outer_cases.append(Sample(sample.scope, texts if old.get("many") else next(iter(texts), None)))
    outer = learn_field(Target(name, {"many": True} if old.get("many") else {}, setting), outer_cases)
    if outer is None or outer.selector.keys() - {"css", "xpath"}:
        return None
    fields = {}
    for inner, written in old["fields"].items():
        entries = [long_form(entry) for entry in (written if isinstance(written, list) else [written])]
        own = [replace(sample, wanted=sample.wanted.get(inner)) for sample in inner_cases]
        is_sound = tally(values_of(inner, entries, own, setting), own).is_sound
        mended = None if is_sound else mend_field(inner, entries, own, setting)
        fields[inner] = written if not mended else short_form(mended[0]) if len(mended) == 1 else mended
    return field_spec(outer.selector, without(old, SELECT_KEYS | NARROW_KEYS) | {"fields": fields})


def _holder(record: dict[str, Any], sample: Sample) -> Element | None:
    """The smallest element that shows the most of an object's texts, and more than one of them alone."""
    texts = [comparable(value) for value in record.values() if isinstance(value, str)]
    locations = [location for location in locations_in(sample.scope) if location.kind == "element"]
    ranked = [
        (
            -sum(text in location.normal for text in texts),
            location.normal in texts and len(record) > 1,
            len(location.text),
        )
        for location in locations
    ]
    best = min(range(len(locations)), key=ranked.__getitem__, default=None)
    return locations[best].element if best is not None and ranked[best][0] else None


def _is_convincing(target: Target, before: Tally, values: Sequence[Any], samples: Sequence[Sample]) -> bool:
    after = tally(values, samples)
    met = [
        sample for sample, value in zip(samples, values, strict=True) if comparable(value) == comparable(sample.wanted)
    ]
    met = [sample for sample in met if not is_empty(sample.wanted)]
    distinct = {comparable(sample.wanted) for sample in met}
    if after.met <= before.met or after.garbles_lists:
        return False
    if target.type == "bool":
        return len(distinct) == 2 and after.met >= 0.9 * after.known
    if len(distinct) == 1 and len(str(*distinct)) < 3:  # a lone 1 or 5 is on any page
        return False
    first = [] if "fields" in target.rest else find_value(target, met[0])
    is_past = first and all(
        match.location.element is not None and is_struck_out(match.location.element) for match in first
    )
    if is_past and _FORMER_VALUE.isdisjoint(names.words(target.name)):
        return False
    # Prices and counts move by themselves. A selector that still finds something is replaced only on strong evidence.
    may_move = target.type in NUMBER_TYPES and len(distinct) > 2
    needed = 0.9 if before.empty + before.met < before.known / 2 else 0.5 if may_move else 0.7
    return after.met >= needed * after.known

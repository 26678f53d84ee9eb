"""Finds new selectors for one field or link, given rows or pages and the values that it had there."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any

from crawler.authoring.inference import names
from crawler.authoring.inference.candidates import Match
from crawler.authoring.inference.dom import Element, attribute, classes
from crawler.authoring.inference.layout import is_struck_out, layout_of
from crawler.authoring.inference.locations import Location, locations_in, row_element
from crawler.authoring.inference.search import Learned, learn_field
from crawler.authoring.inference.specs import Spec, field_spec
from crawler.authoring.inference.target import Sample, Target, comparable
from crawler.authoring.repair.nearness import (
    comes_back,
    is_cut_short,
    is_figure,
    is_long_text,
    most_are_reworded,
    nearness,
    same_words,
    shared_words,
)
from crawler.authoring.repair.working_copy import NARROW_KEYS, SELECT_KEYS, long_forms, without, written_like
from crawler.items import is_empty
from crawler.loaders.processors import Setting
from crawler.loaders.queries import ElementScope, Scope

_NOT_FROM_MARKUP = frozenset({"header", "builtin", "value", "from"})
_FORMER_VALUE = frozenset(
    {"old", "was", "list", "regular", "original", "before", "previous", "prior", "yesterday", "msrp", "rrp"}
)
_FITTED_TO_THE_PAGE = (NARROW_KEYS, frozenset({"remove"}), frozenset({"process", "format", "date_format"}))


@dataclass(frozen=True)
class Tally:
    """A field's values beside the stored ones."""

    values: list[Any]
    stored: list[Any]

    @property
    def known(self) -> list[tuple[Any, Any]]:
        return [(value, old) for value, old in zip(self.values, self.stored, strict=True) if not is_empty(old)]

    @property
    def met(self) -> list[Any]:
        """The stored values that come back."""
        return [old for value, old in self.known if comes_back(value, old)]

    @property
    def score(self) -> float:
        """The share of the distinct stored values that come back, since a common one is met by chance.

        A long text counts by how near it is.
        """
        by_value = defaultdict(list)
        for value, old in self.known:
            by_value[comparable(old)].append(nearness(value, old) if is_long_text(old) else comes_back(value, old))
        return fmean(map(fmean, by_value.values())) if by_value else 1

    @property
    def empty(self) -> int:
        return sum(is_empty(value) for value, _ in self.known)

    @property
    def invented(self) -> int:
        """Values where none is stored."""
        return sum(is_empty(old) and not is_empty(value) for value, old in zip(self.values, self.stored, strict=True))

    @property
    def garbles_lists(self) -> bool:
        """Whether it fails on most of the items that have several values, however few those are."""
        found = [value for value, old in self.known if isinstance(old, list) and len(old) > 1]
        return sum(isinstance(value, list) and len(value) > 1 for value in found) < len(found) / 2

    @property
    def is_sound(self) -> bool:
        if self.garbles_lists or most_are_reworded(self.known):
            return False
        return self.score >= 0.8 and len(self.met) >= 0.8 * len(self.known)

    def describe(self, what: str = "stored values") -> str:
        said = f"gives back {len(self.met)} of {len(self.known)} {what}"
        is_near = any(is_long_text(old) and not comes_back(value, old) for value, old in self.known)
        if is_near:
            said += f", and {self.score:.0%} of their words"
        return f"{said}; finds {self.invented} where none is stored" if self.invented else said


@dataclass(frozen=True)
class Proposal:
    entries: list[Spec]
    """The field's new alternatives."""
    tally: Tally
    is_sure: bool
    """Whether no other selector that gives other values fits nearly as well."""


@dataclass(frozen=True)
class FieldSearch:
    name: str
    samples: Sequence[Sample]
    setting: Setting
    others: Sequence[Scope] = ()
    """Rows or pages that show no stored item."""
    no_items: Sequence[Scope] = ()
    """Pages of other kinds, on which it should find nothing."""

    def tally(self, entries: Sequence[Spec]) -> Tally:
        """What these alternatives find. A `default` is not found."""
        runs = [run for entry in entries if (run := Target(self.name, {}, self.setting).compile(entry))]
        nothing = False if entries[0].get("type") == "bool" and not entries[0].get("many") else None
        found = ([run(sample.scope, sample.names).value for run in runs] for sample in self.samples)
        values = [next((value for value in own if not is_empty(value)), nothing) for own in found]
        return Tally(values, [sample.wanted for sample in self.samples])

    def propose(self, entries: list[Spec]) -> Proposal | None:
        """The alternatives that come nearest to the stored values, however near that is."""
        old = next(filter(selects_markup, entries), None)
        best = self._relearn(old) if old else None
        if old is None or best is None:
            return None
        if len(entries) > 1:
            both = [*best.entries, *entries]
            best = replace(best, entries=both, tally=self.tally(both))
        return self._with_second_layout(self._with_whole_texts(best, old), old)

    def mend(self, entries: list[Spec]) -> Proposal | None:
        """A proposal that gives back enough of the stored values."""
        proposal = self.propose(entries)
        return proposal if proposal and is_convincing(self.tally(entries), proposal.tally) else None

    def _relearn(self, old: Spec) -> Proposal | None:
        """A stage that was fitted to the old page is dropped only where that brings more values back."""
        if "fields" in old:
            return self._relearn_nested(old)
        best = None
        for stages in _fewer_stages(without(old, SELECT_KEYS)):
            if learned := self._learn(stages):
                entries = [self._with_mended_remove(field_spec(learned.selector, stages), learned)]
                found = Proposal(entries, self.tally(entries), learned.is_sure)
                if best is None or found.tally.score > best.tally.score + 0.05:
                    best = found
            if best and best.tally.is_sound:
                break
        return best

    def _learn(self, stages: Spec) -> Learned | None:
        rest = without(stages, {"required", "default"})
        is_markup = rest.get("type") in ("html", "markdown")
        rest = without(rest, {"type"}) if is_markup else rest
        exact = Target(self.name, rest, self.setting, nearness=same_words if is_markup else None)
        samples = [*self.samples, *(Sample(scope, None) for scope in self.no_items)]
        learned = self._learn_flag(exact) or learn_field(exact, samples, self.others)
        # Near values are looked for only then, or a handsomer selector could win with a line too many.
        if learned is None or learned.likeness < 1:
            near = replace(exact, nearness=shared_words if is_markup else nearness)
            found = filter(None, (learned, learn_field(near, samples, self.others)))
            learned = max(found, key=lambda one: one.likeness, default=None)
        element = learned.candidate.location.element if learned else None
        is_past = element is not None and is_struck_out(element)
        return None if is_past and not names_a_former_value(self.name) else learned

    def _with_mended_remove(self, spec: Spec, learned: Learned) -> Spec:
        """What was left out may have another class now. It is taken for that only if all values are then as stored."""
        element = learned.candidate.location.element
        stored = [sample.wanted for sample in self.samples]
        if "remove" not in spec or element is None or learned.values == stored:
            return spec
        inside = Counter(
            name for part in element.iter_elements() for name in classes(part)[:1] if names.is_lasting(name)
        )
        wider = (spec | {"remove": f"{spec['remove']}, .{name}"} for name, _ in inside.most_common(10))
        return next((other for other in wider if self.tally([other]).values == stored), spec)

    def _with_whole_texts(self, first: Proposal, old: Spec) -> Proposal:
        """Where long texts are cut short, a page mostly has them whole in another place, such as a `title`."""
        found = zip(self.samples, first.tally.values, strict=True)
        cut = [sample for sample, value in found if is_cut_short(value, sample.wanted)]
        if cut and (whole := replace(self, samples=cut, others=())._relearn(old)):
            entries = [*whole.entries, *first.entries]
            if len((both := self.tally(entries)).met) == len(first.tally.met) + len(cut):
                return replace(first, entries=entries, tally=both)
        return first

    def _with_second_layout(self, first: Proposal, old: Spec) -> Proposal:
        """A site may have two layouts at once."""
        found = zip(self.samples, first.tally.values, strict=True)
        left = [sample for sample, value in found if is_empty(value) and not is_empty(sample.wanted)]
        relearned = replace(self, samples=left, others=())._relearn(old) if len(left) > 1 else None
        for second in [old, *(relearned.entries if relearned else ())] if left else ():
            both = self.tally([*first.entries, second])
            if len(both.met) == len(first.tally.met) + len(left) and both.invented == first.tally.invented:
                return replace(first, entries=[*first.entries, second], tally=both)
        return first

    def _learn_flag(self, target: Target) -> Learned | None:
        """A flag is an element that only the rows have for which it was true."""
        ordered = sorted(self.samples, key=lambda sample: sample.wanted is not True)
        if target.reworks or ordered[0].wanted is not True:
            return None
        elsewhere = {kind for sample in ordered if sample.wanted is False for kind in _elements_by_kind(sample.scope)}
        own = [part for kind, part in _elements_by_kind(ordered[0].scope).items() if kind not in elsewhere]
        return learn_field(target, ordered, known=[Match(Location("element", "", part)) for part in own[:30]])

    def _relearn_nested(self, old: Spec) -> Proposal | None:
        """Finds the element that holds each object, a selector for those, and then the fields inside them."""
        inner = []
        outer = []
        for sample in self.samples:
            page = sample.scope.page
            records = sample.wanted if isinstance(sample.wanted, list) else filter(None, [sample.wanted])
            holders = [(holder, record) for record in records if (holder := _holder(record, sample.scope)) is not None]
            inner += [Sample(ElementScope(page, holder), record) for holder, record in holders]
            texts = [layout_of(page).text(holder) for holder, _ in holders]
            outer.append(Sample(sample.scope, texts if old.get("many") else next(iter(texts), None)))
        learned = learn_field(Target(self.name, {"many": bool(old.get("many"))}, self.setting), outer)
        if learned is None or learned.selector.keys() - {"css", "xpath"}:
            return None
        fields = dict(old["fields"])
        for name, written in fields.items():
            search = FieldSearch(name, [replace(one, wanted=one.wanted.get(name)) for one in inner], self.setting)
            if not search.tally(long_forms(written)).is_sound and (mended := search.mend(long_forms(written))):
                fields[name] = written_like(written, mended.entries)
        entries = [field_spec(learned.selector, without(old, SELECT_KEYS | NARROW_KEYS) | {"fields": fields})]
        return Proposal(entries, self.tally(entries), learned.is_sure)


def names_a_former_value(name: str) -> bool:
    return not _FORMER_VALUE.isdisjoint(names.words(name))


def selects_markup(spec: Spec) -> bool:
    return _NOT_FROM_MARKUP.isdisjoint(spec)


def is_convincing(before: Tally, after: Tally, *, in_new_rows: bool = False) -> bool:
    """In rows that were themselves mended, the old selector finds what it does by chance."""
    distinct = {comparable(value) for value in after.met}
    restores_texts = most_are_reworded(before.known) and not most_are_reworded(after.known)
    least_gain = 0 if restores_texts else 0.05
    if after.score <= before.score + least_gain or after.garbles_lists:
        return False
    if any(is_cut_short(value, old) for value, old in after.known):
        return False
    if any(isinstance(value, bool) for value in distinct):
        return len(distinct) == 2 and after.score >= 0.9
    if len(distinct) == 1 and len(str(*distinct)) < 3:  # a lone 1 or 5 is on any page
        return False
    # A selector that still finds something is replaced only on strong evidence.
    if not in_new_rows and before.empty + len(before.met) < len(before.known) / 2:
        return after.score >= 0.9
    may_move = len(distinct) > 2 and all(map(is_figure, distinct))
    return after.score >= (0.5 if may_move else 0.7)


def _fewer_stages(stages: Spec) -> Iterator[Spec]:
    yield stages
    for keys in _FITTED_TO_THE_PAGE:
        if not keys.isdisjoint(stages):
            stages = without(stages, keys)
            yield stages


def _elements_by_kind(scope: Scope) -> dict[tuple[str, str], Element]:
    row = row_element(scope)
    top = scope.page.tree if row is None else row
    return {(part.tag, attribute(part, "class")): part for part in top.iter_elements(include_self=True)}


def _holder(record: dict[str, Any], scope: Scope) -> Element | None:
    """The smallest element that shows the most of an object's texts, and more than one of them alone."""
    texts = [comparable(value) for value in record.values() if isinstance(value, str)]

    def shown(location: Location) -> int:
        return sum(text in location.normal for text in texts)

    def rank(location: Location) -> tuple[int, bool, int]:
        return -shown(location), location.normal in texts and len(record) > 1, len(location.text)

    holders = [location for location in locations_in(scope) if location.kind == "element" and shown(location)]
    return min(holders, key=rank).element if holders else None

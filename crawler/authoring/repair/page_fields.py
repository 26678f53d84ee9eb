"""Checks each field of a page type against its old values, and mends those that no longer give them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, islice

from crawler.authoring.inference.layout import template_similarity
from crawler.authoring.inference.rows import spread
from crawler.authoring.inference.specs import Spec
from crawler.authoring.inference.target import NEAR, Sample, Target, comparable
from crawler.authoring.repair.changed_values import (
    by_old_label,
    go_on_from,
    has_label,
    label_at,
    labels_over,
    objects_like,
)
from crawler.authoring.repair.fields import (
    FieldSearch,
    Proposal,
    Tally,
    is_convincing,
    names_a_former_value,
    selects_markup,
)
from crawler.authoring.repair.history import History
from crawler.authoring.repair.nearness import MOVED_FIGURES, comes_back, is_long_text, nearness
from crawler.authoring.repair.pages import PageSample
from crawler.authoring.repair.result import Check, State
from crawler.authoring.repair.stored import Pair, unusual_items
from crawler.authoring.repair.working_copy import NARROW_KEYS, SELECT_KEYS, WorkingCopy, without
from crawler.items import Values, is_empty
from crawler.loaders.queries import Scope

_SAMPLES = 40
_UNUSUAL = 12
_LABELLED = 5
_SAME_TEMPLATE = 0.98


def names_of(copy: WorkingCopy, name: str, pair: Pair) -> Values:
    """The fields that `from` and placeholders would see."""
    stored = {key: value for key, value in pair.item.values.items() if not is_empty(value)}
    return copy.readers[name].fields.load(pair.scope, stored).names


class PageFields:
    def __init__(self, copy: WorkingCopy, sample: PageSample, history: History) -> None:
        self._copy = copy
        self._name = name = sample.name
        self._history = history
        self._old_reader = copy.original_readers.get(name)
        self._others = spread(sample.others, _UNUSUAL)
        self._no_items = sample.unlike if copy.takes_any_page(name) else []
        self._in_new_rows = sample.has_new_rows
        pairs = sample.pairs
        items = [pair.item for pair in pairs]
        unusual = {item.key for item in unusual_items(items, copy.site.pages[name].fields, _UNUSUAL)}
        usual = spread([pair for pair in pairs if pair.item.key not in unusual], _SAMPLES - len(unusual))
        self._first_pairs = pairs[:_LABELLED]
        self._pairs = [pair for pair in pairs if pair.item.key in unusual] + usual

    def mend_all(self) -> Iterator[Check]:
        """In their order, so that a helper is mended before the fields that select in it."""
        for field in self._copy.site.pages[self._name].fields:
            if any(selects_markup(entry) or "from" in entry for entry in self._entries(field)):
                yield self.mend(field)

    def tally(self, field: str) -> Tally:
        return self._search(field, self._pairs).tally(self._entries(field))

    def misreads(self, field: str) -> bool:
        """Whether a field mostly finds values that are nothing like the stored ones."""
        known = self.tally(field).known
        return sum(not is_empty(value) and nearness(value, old) < NEAR for value, old in known) > len(known) / 2

    def mend(self, field: str) -> Check:
        entries = self._entries(field)
        pairs = self._from_before_the_change(field)
        search = self._search(field, pairs)
        before = search.tally(entries)
        if not before.known:
            return self._without_old_values(field, before)
        what = "values of the kept pages" if field.startswith("_") else "stored values"
        evidence = before.describe(what)
        if before.is_sound:
            return self._check(field, State.WORKS, evidence)
        # A field that selects in another one, and no longer finds its values there, must select them itself.
        proposal = search.propose(entries if any(map(selects_markup, entries)) else [without(entries[0], {"from"})])
        if proposal and is_convincing(before, proposal.tally, in_new_rows=self._in_new_rows):
            return self._put_proposal(field, pairs, search, proposal, what)
        moved = self._moved_label(field, entries[0])
        if mended := self._mend_object(field, search) or self._mend_changed(
            field, pairs, search, proposal, bool(moved)
        ):
            return mended
        if moved:
            state = State.UNCHECKED if before.met else State.BROKEN
            return self._check(field, state, f'{evidence}; it read under "{moved[0]}", and now under "{moved[1]}"')
        if before.empty > len(before.known) / 2:
            return self._check(field, State.BROKEN, f"{evidence}, and no other selector gives enough of them")
        if not before.empty and all(map(self._is_built_as_before, pairs)):
            return self._check(field, State.WORKS, f"{evidence}; the others have changed, on pages built as before")
        return self._check(field, State.UNCHECKED, f"{evidence}; the others may have changed on the site")

    def _put_proposal(self, field: str, pairs: list[Pair], search: FieldSearch, proposal: Proposal, what: str) -> Check:
        """Stored values that stand under another label may be yesterday's."""
        doubt = _doubt_of(proposal, search)
        if moved := self._moved_label(field, proposal.entries[0]):
            old_label, label = moved
            is_past = names_a_former_value(label) and not names_a_former_value(old_label)
            if is_past and (mended := self._mend_changed(field, pairs, search, None, is_moved=True)):
                return mended
            if is_past or any(has_label(pair.scope, old_label) for pair in self._first_pairs):
                doubt = f'it read under "{old_label}", and would read under "{label}"'
        return self._put(field, proposal.entries, proposal.tally.describe(what), doubt)

    def _without_old_values(self, field: str, found: Tally) -> Check:
        if field.startswith("_"):
            if found.invented:
                return self._check(field, State.UNCHECKED, "no kept page shows what it found")
            return self._check(field, State.BROKEN, "finds nothing, and no kept page shows what it found")
        was_ever_filled = any(not is_empty(item.values.get(field)) for item in self._history.items)
        if found.values and not (found.invented or was_ever_filled):
            return self._check(field, State.WORKS, "finds nothing, as before")
        return self._check(field, State.UNCHECKED, "no value is stored for these pages")

    def _mend_object(self, field: str, search: FieldSearch) -> Check | None:
        """A helper that holds a whole object is right where the fields that select in it are."""
        sample = next((one for one in search.samples if isinstance(one.wanted, dict)), None)
        fields = self._copy.site.pages[self._name].fields
        users = [name for name, alternatives in fields.items() if alternatives[0].source == field]
        unmended = self._copy.loaded
        for selector in islice(objects_like(sample.wanted, sample.scope), 5) if sample and users else ():
            self._copy.put([selector], self._name, "fields", field)
            if sound := [name for name in users if (found := self.tally(name)).known and found.is_sound]:
                return self._check(field, State.MENDED, f"gives back the stored values of {', '.join(sound)}")
            self._copy.use(unmended)
        return None

    def _mend_changed(
        self, field: str, pairs: list[Pair], search: FieldSearch, nearest: Proposal | None, is_moved: bool
    ) -> Check | None:
        """Where the values have changed too: by their old label, or as figures that carry on from the old ones."""
        spec = next(filter(selects_markup, self._entries(field)), None)
        known = [(pair, sample) for pair, sample in zip(pairs, search.samples, strict=True) if sample.wanted]
        scopes = [(self._old_scope(pair), sample) for pair, sample in known]
        new = replace(search, samples=[sample for scope, sample in scopes if scope])
        old = [replace(sample, scope=scope) for scope, sample in scopes if scope]
        if spec is None or "fields" in spec or not old:
            return None
        target = Target(field, without(spec, SELECT_KEYS | NARROW_KEYS), self._copy.setting)
        present = new.tally(self._entries(field))
        doubt = "too many of its values have changed"
        if (is_moved or present.empty > len(old) / 2) and (found := by_old_label(target, old, new.samples)):
            return self._put(field, [found[0]], f'stands under "{found[1]}", as on the kept pages', doubt)
        if nearest is None or go_on_from(target, old, present.values):
            return None
        if go_on_from(target, old, new.tally(nearest.entries).values):
            return self._put(field, nearest.entries, "its figures carry on from the stored ones", doubt)
        return None

    def _moved_label(self, field: str, spec: Spec) -> tuple[str, str] | None:
        """The label or heading that it read under on the kept pages, and the other one that `spec` mostly does now."""
        before, now = map(Target(field, {}, self._copy.setting).compile, (self._entries(field)[0], spec))
        scopes = [(old, pair.scope) for pair in self._first_pairs if (old := self._old_scope(pair))]
        found = Counter((label_at(before(old, {})), label_at(now(new, {}))) for old, new in scopes if before and now)
        for (old_label, label), count in found.most_common(1):
            if old_label and label and old_label != label and count > len(scopes) / 2:
                return old_label, label
        return None

    def _from_before_the_change(self, field: str) -> list[Pair]:
        """Without the items that were stored since a redesign: today's selector gives those back, right or wrong."""
        found = self.tally(field)
        results = zip(self._pairs, found.values, found.stored, strict=True)
        failing = [pair for pair, value, old in results if not is_empty(old) and not comes_back(value, old)]
        if len(failing) < 2 or len(failing) == len(self._pairs):
            return self._pairs
        last_run = max(self._history.first_run_of(pair.item) for pair in failing)
        is_redesigned = sum(self._is_built_as_before(pair) is False for pair in failing) > len(failing) / 2

        def is_since(pair: Pair) -> bool:
            is_same = self._is_built_as_before(pair)
            return self._history.first_run_of(pair.item) > last_run if is_same is None else is_same and is_redesigned

        return [pair for pair in self._pairs if pair in failing or not is_since(pair)]

    def _is_built_as_before(self, pair: Pair) -> bool | None:
        """None where no page is kept."""
        old = self._old_scope(pair)
        return None if old is None else template_similarity(old.page, pair.scope.page) >= _SAME_TEMPLATE

    def _old_scope(self, pair: Pair) -> Scope | None:
        old = self._history.old_row(pair.item, self._old_reader)
        return old.scope if old else None

    def _search(self, field: str, pairs: Sequence[Pair]) -> FieldSearch:
        defaults = [entry["default"] for entry in self._entries(field) if "default" in entry]
        # A helper is not stored, and a page type's `call` may have changed what is.
        is_stored = not field.startswith("_") and not self._copy.site.pages[self._name].call
        samples = []
        for pair in pairs:
            old = None if is_stored else self._history.old_row(pair.item, self._old_reader, having=field)
            value = (old.values if old else pair.item.values).get(field)
            names = names_of(self._copy, self._name, pair)
            samples.append(Sample(pair.scope, None if value in defaults else value, names))
        return FieldSearch(field, samples, self._copy.setting, self._others, self._no_items)

    def _entries(self, field: str) -> list[Spec]:
        return self._copy.entries(self._name, "fields", field)

    def _put(self, field: str, entries: list[Spec], evidence: str, doubt: str) -> Check:
        self._copy.put(entries, self._name, "fields", field)
        return replace(self._check(field, State.MENDED, evidence), doubt=doubt)

    def _check(self, field: str, state: State, evidence: str) -> Check:
        return Check(self._name, f"fields.{field}", state, evidence)


def _doubt_of(proposal: Proposal, search: FieldSearch) -> str:
    met = proposal.tally.met
    if any(map(is_long_text, met)):  # it is not met by chance, and its rivals are the same text with a line more
        return ""
    if len(set(map(comparable, met))) < 2:
        return "one value alone speaks for it"
    if proposal.tally.score < 1 - MOVED_FIGURES:
        return "it gives back the common values, and few of the others"
    if not proposal.is_sure:
        return "another selector fits nearly as well, and gives other values"
    # A price and a list price may be equal today, and part tomorrow.
    target = Target(search.name, without(proposal.entries[0], SELECT_KEYS | NARROW_KEYS), search.setting)
    found = (labels_over(target, sample) for sample in search.samples if sample.wanted in met)
    for labels in accumulate(found, set[str].intersection):
        if len(labels) < 2:
            return ""
    return 'its values stand under both "{}" and "{}"'.format(*sorted(labels))

"""Checks each field of a page type against its old values, and mends those that no longer give them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

from crawler.authoring.inference.rows import spread
from crawler.authoring.inference.specs import Spec
from crawler.authoring.inference.target import Sample, comparable
from crawler.authoring.repair.fields import Tally, mend_field, selects_markup, tally, target_of, values_of
from crawler.authoring.repair.findings import Finding, State, given_back
from crawler.authoring.repair.history import History
from crawler.authoring.repair.old_rows import OldRows
from crawler.authoring.repair.sampling import unusual_items
from crawler.authoring.repair.stored import Pair
from crawler.authoring.repair.without_values import by_old_label, objects_like
from crawler.authoring.repair.working_copy import NARROW_KEYS, WorkingCopy, without
from crawler.items import Values, is_empty

_MAX_SAMPLES = 40
_UNUSUAL = 12


def names_of(copy: WorkingCopy, name: str, pair: Pair) -> Values:
    """The fields that `from` and placeholders would see."""
    stored = {key: value for key, value in pair.item.values.items() if not is_empty(value)}
    return copy.readers[name].fields.load(pair.scope, stored).names


class PageFields:
    def __init__(self, copy: WorkingCopy, name: str, history: History) -> None:
        self._copy, self._name = copy, name
        self._old = OldRows(history, copy.original_readers[name])

    def _entries(self, field: str) -> list[Spec]:
        return self._copy.entries(("pages", self._name, "fields", field))

    def _put(self, field: str, entries: list[Spec]) -> None:
        self._copy.put(("pages", self._name, "fields", field), entries)

    def _samples(self, field: str, pairs: Sequence[Pair]) -> list[Sample]:
        defaults = [entry["default"] for entry in self._entries(field) if "default" in entry]
        # A helper is not stored, and a page type's `call` may have changed what is.
        is_stored = not field.startswith("_") and not self._copy.site.pages[self._name].call
        samples = []
        for pair in pairs:
            old = None if is_stored else self._old.of(pair.item, having=field)
            value = (old.values if old else pair.item.values).get(field)
            names = names_of(self._copy, self._name, pair)
            samples.append(Sample(pair.scope, None if value in defaults else value, names))
        return samples

    def _values(self, field: str, samples: Sequence[Sample]) -> list[object]:
        return values_of(field, self._entries(field), samples, self._copy.setting)

    def check(self, field: str, pairs: Sequence[Pair]) -> Tally:
        samples = self._samples(field, pairs)
        return tally(self._values(field, samples), samples)

    def mend_all(self, pairs: list[Pair]) -> Iterator[Finding]:
        """In their order, so that a helper is mended before the fields that select in it."""
        fields = self._copy.site.pages[self._name].fields
        unusual = {item.key for item in unusual_items([pair.item for pair in pairs], fields, _UNUSUAL)}
        usual = spread([pair for pair in pairs if pair.item.key not in unusual], _MAX_SAMPLES - len(unusual))
        pairs = [pair for pair in pairs if pair.item.key in unusual] + usual
        for field in fields:
            if any(selects_markup(entry) or "from" in entry for entry in self._entries(field)):
                yield Finding(self._name, f"fields.{field}", *self._mend(field, pairs))

    def _mend(self, field: str, pairs: list[Pair]) -> tuple[State, str]:
        samples = self._samples(field, pairs)
        values = self._values(field, samples)
        fails = [
            not is_empty(sample.wanted) and comparable(value) != comparable(sample.wanted)
            for value, sample in zip(values, samples, strict=True)
        ]
        if len(earlier := self._old.before_the_change(pairs, fails)) < len(pairs):
            pairs, samples = earlier, self._samples(field, earlier)
        before = self.check(field, pairs)
        what = "values of the kept pages" if field.startswith("_") else "stored values"
        evidence = given_back(before.met, before.known, what)
        if not before.known:
            if not field.startswith("_"):
                return State.UNCHECKED, "no value is stored for these pages"
            if all(map(is_empty, values)):
                return State.BROKEN, "finds nothing, and no kept page shows what it found"
            return State.UNCHECKED, "no kept page shows what it found"
        if before.is_sound:
            return State.WORKS, evidence
        if mended := mend_field(field, self._as_selectors(field), samples, self._copy.setting):
            self._put(field, mended)
            after = self.check(field, pairs)
            return State.MENDED, given_back(after.met, after.known, what)
        if before.empty > before.known / 2:
            if how := self._mend_object(field, pairs, samples) or self._mend_by_label(field, pairs, samples):
                return State.MENDED, how
            return State.BROKEN, f"{evidence}, and no other selector gives enough of them"
        if not before.empty and all(map(self._old.is_same_template, pairs)):
            return State.WORKS, f"{evidence}; the others have changed, on pages that are built as before"
        return State.UNCHECKED, f"{evidence}; the others may have changed on the site"

    def _as_selectors(self, field: str) -> list[Spec]:
        """A field that selects in another one, and no longer finds its values there, must select them itself."""
        entries = self._entries(field)
        return entries if any(map(selects_markup, entries)) else [without(entries[0], frozenset({"from"}))]

    def _mend_object(self, field: str, pairs: list[Pair], samples: list[Sample]) -> str | None:
        """A helper that holds a whole object is right where the fields that select in it are."""
        sample = next((one for one in samples if isinstance(one.wanted, dict)), None)
        users = [
            name for name in self._copy.site.pages[self._name].fields if self._entries(name)[0].get("from") == field
        ]
        if sample is None or not users:
            return None
        text = self._copy.text
        for selector in islice(objects_like(sample.wanted, sample.scope), 5):
            self._put(field, [selector])
            if sound := [name for name in users if (found := self.check(name, pairs)).known and found.is_sound]:
                return f"gives back the stored values of {', '.join(sound)}"
            self._copy.set_text(text)
        return None

    def _mend_by_label(self, field: str, pairs: list[Pair], samples: list[Sample]) -> str | None:
        spec = next(filter(selects_markup, self._entries(field)), None)
        known = [(self._old.of(pair.item), one) for pair, one in zip(pairs, samples, strict=True) if one.wanted]
        old = [replace(sample, scope=row.scope) for row, sample in known if row and row.scope]
        if spec is None or "fields" in spec or not old:
            return None
        target = target_of(field, without(spec, NARROW_KEYS), self._copy.setting)
        if found := by_old_label(target, old, [sample for _, sample in known]):
            self._put(field, [found[0]])
            return f'stands under "{found[1]}", as on the kept pages; its values have changed'
        return None

"""A sample of what a run would change, field by field, beside what each field usually holds."""

import random
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import Any, NamedTuple

import orjson

from crawler.changes.page_facts import facts_of
from crawler.health.baseline import Baseline, PageNorm
from crawler.items import StoredItem, Values, is_empty
from crawler.runs.plan import Plan
from crawler.runs.records import Run
from crawler.store import Store

_MOST_SAMPLED = 500
_USUAL_ITEMS = 40
LEAST_USUAL = 10
"""Fewer values say too little of what a field holds."""
_SHOWN = 80
_VARIED, _NEARLY_ALL = 0.7, 0.9
IS_AN_AGE = re.compile(r".{0,20}\b(?:ago|yesterday|today)\b.{0,10}", re.I).fullmatch
"""Of "5 minutes ago" and "3 hours ago", left as text, both become "yesterday"."""


class ValueKind(StrEnum):
    NUMBER = "numbers"
    DATE = "dates"
    MOMENT = "times"
    LINK = "links"
    FIGURES = "figures"
    """Text with digits and no letters, such as a price that is not converted."""
    CODE = "codes"
    """Such as "No. 12". A column may drift between these and text or figures."""
    TEXT = "text"
    OTHER = "other values"


_KINDS_OF_TEXT = re.compile(r"(?P<MOMENT>\d{4}-\d\d-\d\dT)|(?P<DATE>\d{4}-\d\d-\d\d$)|(?P<LINK>https?://\S+$)")
_DIGIT, _LETTER = re.compile(r"\d"), re.compile(r"[^\W\d_]")


class Value(NamedTuple):
    """Enough of a value to compare it by, however long it is."""

    shown: str | float
    identity: int
    kind: ValueKind
    size: float
    """A number's magnitude, or the length of anything else."""


def brief(value: Any) -> Value | None:
    if is_empty(value):
        return None
    if isinstance(value, int | float):
        return Value(value, hash(repr(value)), ValueKind.OTHER if type(value) is bool else ValueKind.NUMBER, abs(value))
    first = value[0] if isinstance(value, list) else value
    kind = _kind_of_text(first[:_SHOWN]) if isinstance(first, str) else ValueKind.OTHER
    text = _as_text(value)
    shown = ", ".join(map(_as_text, value[:_SHOWN])) if isinstance(value, list) else text
    return Value(shown if len(shown) <= _SHOWN else f"{shown[: _SHOWN - 1]}…", hash(text), kind, len(text))


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else orjson.dumps(value).decode()


def _kind_of_text(text: str) -> ValueKind:
    if (match := _KINDS_OF_TEXT.match(text)) and match.lastgroup:
        return ValueKind[match.lastgroup]
    digits = len(_DIGIT.findall(text))
    if not digits or (letters := len(_LETTER.findall(text))) > 3 * digits:
        return ValueKind.TEXT
    return ValueKind.CODE if letters else ValueKind.FIGURES


@dataclass
class Row:
    """One sampled item. A new one has no old values."""

    key: str
    url: str
    old: Mapping[str, Value | None]
    new: Mapping[str, Value | None]
    """Only the values that differ."""
    is_unusual: bool
    page: str = ""
    kept_page: str = ""
    old_page: str = ""
    """The kept pages that its new and its old values were read from."""


class Pair(NamedTuple):
    old: Value | None
    new: Value | None
    row: Row


@dataclass
class FieldSample:
    page: str
    """The page type that declares the field."""
    name: str
    known: float
    """How many stored items the run read, scaled down as the sample of changes is."""
    changes: list[Pair]
    """Of values that were there."""
    fresh: list[Pair]
    """Of new items, and of those that had no value, as after one was held."""
    usual: list[Value]
    fill_rate: float = 0
    """The lowest of ok runs."""
    site_names: Sequence[str] = ()
    is_edited: bool = False
    is_open_ended: bool = False
    others: "Sequence[FieldSample]" = ()
    """All the fields of the same items."""
    usual_pages: Sequence[str] = ()
    """The kept pages that `usual` was read from, the latest first."""

    @cached_property
    def usual_counts(self) -> Counter[Value]:
        return Counter(self.usual)

    @cached_property
    def new_values(self) -> set[Value]:
        return {pair.new for pair in (*self.changes, *self.fresh) if pair.new}

    @cached_property
    def merged(self) -> dict[Value, list[Row]]:
        """The items whose own texts have become one, by that text."""
        olds, rows = defaultdict(set), defaultdict(list)
        for old, new, row in self.changes if len(self.usual_counts) >= _NEARLY_ALL * len(self.usual) else ():
            if new and new.kind == ValueKind.TEXT:
                olds[new].add(old)
                rows[new].append(row)
        return {text: rows[text] for text, was in olds.items() if len(was) >= 2 and not IS_AN_AGE(str(text.shown))}

    @property
    def is_varied(self) -> bool:
        """Whether most items have a value of their own."""
        return len(self.usual) >= 3 and len(self.usual_counts) >= _VARIED * len(self.usual)

    @property
    def has_set_words(self) -> bool:
        return len(self.usual) >= LEAST_USUAL and not self.is_varied


@dataclass
class _Reservoir:
    rows: list[Row] = field(default_factory=list)
    count: int = 0

    @property
    def share(self) -> float:
        return len(self.rows) / self.count if self.count else 1


class Pairing:
    """A row with no key is new whenever a value changes. This finds the stored row that it most likely was."""

    def __init__(self, rows: Mapping[str, Sequence[Row]], briefs: Callable[[Values], dict[str, Value | None]]) -> None:
        self._briefs = briefs
        self._by_value: dict[tuple[str, str, Value], Row | None] = {}
        for page, new_rows in rows.items():
            for row in new_rows:
                for place in ((page, name, value) for name, value in row.new.items() if value):
                    self._by_value[place] = None if place in self._by_value else row  # it must point to one row

    def add(self, missing: StoredItem) -> None:
        old = self._briefs(missing.values)
        filled = {name: value for name, value in old.items() if value}
        for name, value in filled.items():
            row = self._by_value.get((missing.page, name, value))
            if row and not row.old and 2 * sum(row.new.get(other) == filled[other] for other in filled) >= len(filled):
                row.old, row.new = old, {other: new for other, new in row.new.items() if new != old.get(other)}
                row.old_page = missing.kept_page
                return


class Survey:
    def __init__(self, store: Store, plan: Plan, run: Run, baseline: Baseline) -> None:
        self._store, self._plan, self._run, self._baseline = store, plan, run, baseline
        self._changed: dict[str, _Reservoir] = defaultdict(_Reservoir)
        self._fresh: dict[str, _Reservoir] = defaultdict(_Reservoir)
        self._usual: dict[str, dict[str, Mapping[str, Value | None]]] = {}
        self._old_pages: dict[str, str] = {}
        """Of the usual items, by key."""
        self._fields: dict[str, list[FieldSample]] = {}
        self._dice = random.Random(0)

    def add(self, item: StoredItem) -> None:
        is_new = item.tracking.created_in == self._run.id
        sample = (self._fresh if is_new else self._changed)[item.page]
        sample.count += 1
        place = sample.count - 1 if sample.count <= _MOST_SAMPLED else self._dice.randrange(sample.count)
        if place < _MOST_SAMPLED:
            sample.rows[place : place + 1] = [self._row(item)]

    def _row(self, item: StoredItem) -> Row:
        values, pending = self._briefs(item.values), self._briefs(item.pending or {})
        tracking = item.tracking
        if tracking.created_in == self._run.id:
            old, new, pages = {}, values | pending, (item.kept_page, "")
        else:
            old, new, pages = values, pending, (tracking.proposed_page, item.kept_page)
        return Row(item.key, item.url, old, new, tracking.is_from_unusual_page, item.page, *pages)

    @cached_property
    def _sampled(self) -> set[str]:
        return {row.key for sample in (*self._changed.values(), *self._fresh.values()) for row in sample.rows}

    @property
    def has_left_out(self) -> bool:
        return any(sample.share < 1 for sample in (*self._changed.values(), *self._fresh.values()))

    def left_out(self, item: StoredItem) -> Iterator[tuple[FieldSample, Pair]]:
        """The new values of an item that is not in the sample, once `fields` has been read."""
        if item.key not in self._sampled:
            row = self._row(item)
            for sample in self._fields.get(item.page, ()):
                if sample.name in row.new:
                    yield sample, Pair(row.old.get(sample.name), row.new[sample.name], row)

    def pairing(self) -> "Pairing | None":
        rows = {page: new.rows for page, new in self._fresh.items() if facts_of(self._plan, page).is_keyed_by_values}
        return Pairing(rows, self._briefs) if rows else None

    @property
    def has_changes(self) -> bool:
        return any(sample.count for sample in self._changed.values())

    def fields(self) -> Iterator[FieldSample]:
        for page in {**self._changed, **self._fresh}:
            facts, norm = facts_of(self._plan, page), self._baseline.pages.get(page) or PageNorm()
            changed, fresh, usual = self._changed[page], self._fresh[page], self._usual_items(page)
            edits, new = [*changed.rows, *(row for row in fresh.rows if row.old)], [r for r in fresh.rows if not r.old]
            sampled = fresh if len(edits) > len(changed.rows) else changed
            known = max(changed.count, self._run.counts.get(f"known/{page}", 0))
            known_in_sample = known * sampled.share + len(edits) - len(changed.rows)
            samples = self._fields[page] = []
            for name in dict.fromkeys(name for row in (*changed.rows, *fresh.rows) for name in (*row.old, *row.new)):
                owner = facts.owners.get(name, page)
                pairs = [Pair(row.old.get(name), row.new[name], row) for row in edits if name in row.new]
                sample = FieldSample(
                    owner,
                    name,
                    known_in_sample,
                    [pair for pair in pairs if pair.old],
                    [pair for pair in pairs if not pair.old] + [Pair(None, row.new.get(name), row) for row in new],
                    [value for values in usual.values() if (value := values.get(name))],
                    self._baseline.least_rate(f"{owner}/{name}"),
                    norm.site_names,
                    norm.is_edited(facts, name),
                    facts.is_open_ended,
                    samples,
                    [self._old_pages[key] for key in reversed(usual) if usual[key].get(name)],
                )
                samples.append(sample)
            yield from samples

    def learn(self, page: str, norm: PageNorm) -> None:
        """Notes which items to compare with next time, and which fields tell them apart."""
        facts, rows = facts_of(self._plan, page), [*self._changed[page].rows, *self._fresh[page].rows]
        if rows or norm.varied is None or norm.definitions != facts.definitions:
            items = self._usual_items(page) | {row.key: {**row.old, **row.new} for row in rows}
            items = items or {item.key: self._briefs(item.values) for item in self._first_items(page)}
            recent = dict(list(items.items())[-_USUAL_ITEMS:])
            names = facts.content_of(dict.fromkeys(name for values in recent.values() for name in values))
            columns = {name: [value for values in recent.values() if (value := values.get(name))] for name in names}
            varied = [name for name, usual in columns.items() if FieldSample(page, name, 0, [], [], usual).is_varied]
            norm.keys, norm.varied = list(recent), varied if len(recent) >= 3 else None
            norm.varied_together = _varied_together(
                {name: usual for name, usual in columns.items() if name not in varied and len(usual) == len(recent)}
            )
        norm.definitions = dict(facts.definitions)

    def _usual_items(self, page: str) -> dict[str, Mapping[str, Value | None]]:
        """Stored values are still the old ones, since no change is applied before the verdict."""
        if page not in self._usual:
            norm = self._baseline.pages.get(page)
            found = self._store.get_items(self._run.site, norm.keys) if norm and norm.keys else {}
            items = [found[key] for key in norm.keys if key in found] if norm and found else self._first_items(page)
            earlier = [item for item in items if item.tracking.created_in != self._run.id and not item.is_held]
            rows = [row for row in (*self._changed[page].rows, *self._fresh[page].rows) if row.old]
            self._usual[page] = {item.key: self._briefs(item.values) for item in earlier}
            self._usual[page] |= {row.key: row.old for row in rows}
            self._old_pages |= {item.key: item.kept_page for item in earlier} | {row.key: row.old_page for row in rows}
        return self._usual[page]

    def _first_items(self, page: str) -> list[StoredItem]:
        return self._store.find_items(self._run.site, limit=_USUAL_ITEMS, page=page, gone=False)

    def _briefs(self, values: Values) -> dict[str, Value | None]:
        plan = self._plan
        return {
            name: brief(value)
            for name, value in values.items()
            if name not in plan.file_fields and name not in plan.volatile_fields
        }


def _varied_together(full_columns: Mapping[str, Sequence[Value]]) -> list[str]:
    rows = list(zip(*full_columns.values(), strict=True))
    return list(full_columns) if len(rows) >= LEAST_USUAL and len(set(rows)) >= _VARIED * len(rows) else []

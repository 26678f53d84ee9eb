"""Checks and mends a page type's `rows`, and tells rows from the other things that a selector takes."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from crawler.authoring.inference.dom import ancestors, classes
from crawler.authoring.inference.fragments import as_page, fragments_of, in_answer
from crawler.authoring.inference.locations import locations_in, normal, row_element
from crawler.authoring.inference.rows import Rows, json_rows, rows_around, select_rows, spread
from crawler.authoring.inference.specs import Spec, field_spec
from crawler.authoring.repair.page_fields import PageFields, names_of
from crawler.authoring.repair.pages import LivePages, PageSample
from crawler.authoring.repair.result import Check, State
from crawler.authoring.repair.stored import Pair, StoredValues
from crawler.authoring.repair.working_copy import WorkingCopy
from crawler.documents.page import Page
from crawler.loaders.queries import Scope

_AT_EACH_END = 30
_ANCHORS = 6
_FRAGMENTS = 3
_ALIKE = 0.5
_NAME = re.compile(r"[A-Za-z][\w-]*")


@dataclass(frozen=True)
class Found:
    """What a selector for rows takes on the sampled pages."""

    pairs: list[Pair]
    others: list[Scope]
    """Those that show no stored item."""
    strangers: list[Scope]
    """Those of the others that seem to be no rows."""

    @property
    def evidence(self) -> float:
        return sum(pair.evidence for pair in self.pairs)


class PageRows:
    def __init__(self, copy: WorkingCopy, sample: PageSample, live: LivePages) -> None:
        self._copy = copy
        self._sample = sample
        self._name = sample.name
        self._history = live.history
        self._stored = live.stored[sample.name]
        old = (self._history.old_page(sample.name, copy.site.secrets.hide(visit.link.url)) for visit in sample.visits)
        self._old_pages = [one.page for one in old if one]

    def mend(self) -> Check:
        """Leaves the rows that show stored items in the sample."""
        reader = self._copy.readers[self._name]
        found = self.present()
        better = None if self._serves_all(found) else self._best_list()
        is_mended = better is not None and better[1].evidence > 1.3 * found.evidence
        if better and is_mended:
            selector, found = better
            entries = self._copy.entries(self._name, "rows")
            self._copy.put([selector, *(entries if len(entries) > 1 else ())], self._name, "rows")
        self._sample.pairs = found.pairs
        self._sample.others = found.others
        if found.pairs:
            state = State.MENDED if is_mended else State.WORKS
            return Check(self._name, "rows", state, f"finds {self._count()} rows, which show stored items")
        if found.others:
            return Check(self._name, "rows", State.UNCHECKED, f"finds {self._count()} rows, but no stored item")
        if all(visit.read(reader).counts["empty"] for visit in self._sample.visits):
            return Check(self._name, "rows", State.UNCHECKED, "the list says that it is empty")
        return Check(self._name, "rows", State.BROKEN, "finds nothing, and no list on the page shows stored items")

    def present(self) -> Found:
        return self._found([self._copy.readers[self._name].rows(Scope(page), {}) for page in self._sample.pages])

    def wrong_items(self) -> list[Scope]:
        """The strangers from which the fields, as they are now, would make items."""
        fields = self._copy.readers[self._name].fields
        details = self._copy.readers[self._name].details
        loaded = ((scope, fields.load(scope, {})) for scope in self.present().strangers)
        return [
            scope
            for scope, row in loaded
            if not row.lacks and (row.found or any(link.read(scope, row.names) for link in details))
        ]

    def _count(self) -> int:
        return sum(len(self._copy.readers[self._name].rows(Scope(page), {})) for page in self._sample.pages)

    def _serves_all(self, found: Found) -> bool:
        """Whether the rows as they are give every field and link, however much more a wider row would show."""
        if len(found.pairs) < 2:
            return False
        fields = PageFields(self._copy, self._name, self._history, found.pairs)
        if not all(fields.tally(field).is_sound for field in self._copy.site.pages[self._name].stored_fields):
            return False
        details = self._copy.readers[self._name].details[:1]
        first = found.pairs[0]
        return all(link.read(first.scope, names_of(self._copy, self._name, first)) for link in details)

    def _best_list(self) -> tuple[Spec, Found] | None:
        options = next(filter(None, (_lists_on(page, self._stored) for page in self._sample.pages)), [])
        offers = []
        for option in sorted(options, key=lambda option: option.cost):
            found = self._select(option.selector)
            if len(found.pairs) >= min(2, len(self._stored.items)):
                offers.append((field_spec(option.selector, {}), found))
        # Of two lists that show the same, the one without other things in it, and then the surer selector.
        best = max(offers, key=lambda offer: round(offer[1].evidence - 0.02 * len(offer[1].others), 2), default=None)
        for narrower in _narrower(*best) if best and best[1].strangers else ():
            found = self._select(narrower)
            if best and not found.strangers and len(found.pairs) >= len(best[1].pairs):
                return narrower, found
        return best

    def _select(self, selector: Spec) -> Found:
        return self._found([select_rows(selector, page) for page in self._sample.pages])

    def _found(self, pages: list[list[Scope]]) -> Found:
        rows = [row for page in pages for row in _telling_rows(page)]
        pairs = self._stored.pair(rows)
        others = [row for row in rows if not self._stored.shown_in(row)]
        builds = {_build(pair.scope) for pair in pairs}
        strangers = [row for row in others if not _is_like(_build(row), builds) or self._was_no_item(row)]
        return Found(pairs, others, strangers)

    def _was_no_item(self, row: Scope) -> bool:
        """Whether all its words were on the old page too, as those of a heading or a line of totals are."""
        config = self._copy.site.pages[self._name]
        if config.where or config.call or not self._old_pages:
            return False
        shown = [location for location in locations_in(row) if location.kind != "attribute"]
        texts = [one.normal for one in shown if one.element is None or one.element.select_one("*") is None]
        words = [text for text in texts if any(map(str.isalpha, text))]
        return bool(words) and any(set(words) <= page.derive(_texts_on) for page in self._old_pages)


def _texts_on(page: Page) -> set[str]:
    return {normal(location.text) for location in locations_in(Scope(page)) if len(location.text) < 200}


def _telling_rows(rows: list[Scope]) -> list[Scope]:
    """Of a long list: both its ends, some from between, and one of each build."""
    if len(rows) <= 3 * _AT_EACH_END:
        return rows
    picked = {*rows[:_AT_EACH_END], *spread(rows, _AT_EACH_END), *rows[-_AT_EACH_END:]}
    picked.update(islice({_build(row): row for row in rows}.values(), _AT_EACH_END))
    return [row for row in rows if row in picked]


def _build(row: Scope) -> tuple[str, frozenset[str]]:
    """Where a row stands, and what it is made of."""
    element = row_element(row)
    if element is None:
        return "", frozenset(row.data() if row.is_data and isinstance(row.data(), dict) else ())
    place = " ".join(part.tag for part in (element, *islice(ancestors(element), 2)))
    inner = element.iter_elements(include_self=True)
    return place, frozenset(f"{part.tag}.{name}" for part in inner for name in classes(part)[:1] or [""])


def _is_like(build: tuple[str, frozenset[str]], known: set[tuple[str, frozenset[str]]]) -> bool:
    place, parts = build
    return any(place == there and len(parts & theirs) >= _ALIKE * len(parts | theirs) for there, theirs in known)


def _lists_on(page: Page, stored: StoredValues) -> list[Rows]:
    """Those that stored values are in."""
    locations = stored.known_locations(Scope(page))
    elements = [location.element for location in locations if location.element is not None]
    found = rows_around(spread(elements[:200], _ANCHORS), page, alone=len(stored.items) == 1)
    for fragment in islice(fragments_of(page), _FRAGMENTS):
        found += filter(None, (in_answer(rows, fragment) for rows in _lists_on(as_page(fragment, page), stored)))
    if any(location.block for location in locations):
        found += json_rows(page)
    return found


def _narrower(selector: Spec, found: Found) -> Iterator[Spec]:
    """Selectors that may leave the strangers out: by a class of theirs, or by where they stand."""
    css = selector.get("css", ",")
    strangers = [element for row in found.strangers if (element := row_element(row)) is not None]
    if "," in css or not strangers:
        return
    tests = [f".{name}" for name in classes(strangers[0]) if _NAME.fullmatch(name)]
    tests += [f"{part.tag} > *" for part in islice(ancestors(strangers[0]), 1)]
    tests += [":first-child", ":last-child"]
    yield from (selector | {"css": f"{css}:not({test})"} for test in tests)


def describe_rows(rows: Sequence[Scope]) -> str:
    text = next((location.text for location in locations_in(rows[0])), "")
    return f'{len(rows)} that seem to be no items, such as "{text[:40]}"'

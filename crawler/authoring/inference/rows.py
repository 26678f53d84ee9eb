"""Finds `rows` selectors for the repeated parts of a page."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import TypeVar

from crawler.authoring.inference import json_data
from crawler.authoring.inference.dom import CELLS, Element, ancestors, children, earlier, lineage
from crawler.authoring.inference.headings import headings_of, is_heading_row
from crawler.authoring.inference.layout import layout_of
from crawler.authoring.inference.locations import continuations, row_element
from crawler.authoring.inference.paths import Path, literal, matches, own_steps, paths_to
from crawler.authoring.inference.ranker import Features, cheapest_first, share
from crawler.authoring.inference.regexes import shape
from crawler.authoring.inference.similarity import ALIKE, builds_of, own_names
from crawler.authoring.inference.specs import Spec
from crawler.authoring.inference.target import default_setting
from crawler.config.pages import Selector
from crawler.documents.page import Page
from crawler.loaders.queries import ElementScope, Scope, ValueScope
from crawler.loaders.selection import Finder

T = TypeVar("T")
ROWS_CHECKED = 500
"""Of a longer list, so many varied rows must bear a draft out."""
_NEVER_ROWS = frozenset({"html", "head", "body", "main", "thead", "dd", "br", "option", "meta", "link", "script"})
_ROWS_BY_NATURE = ("tr", "li", "article", "dt", "item", "entry")
_MAX_SELECTORS = 40
_HIGHEST_ROW = 10
_SAMPLE = 40


@dataclass(frozen=True)
class Rows:
    selector: Spec
    features: Features
    scopes: list[Scope]
    """All that the selector matches."""
    records: list[Scope]
    """Those of the kind that was looked for: no heading rows or notes."""
    left_out: tuple[str, ...] = ()
    """The texts of some that are of that kind too, and that it does not match."""

    @property
    def elements(self) -> list[Element]:
        return [element for scope in self.scopes if (element := row_element(scope)) is not None]


def select_rows(selector: Spec, page: Page) -> list[Scope]:
    finder = Finder(Selector.model_validate(selector), "element", default_setting().site)
    return list(finder.rows(Scope(page), {}) or ())


def spread(scopes: list[T], most: int) -> list[T]:
    """Some of the rows, from all over the list."""
    return scopes if len(scopes) <= most else [scopes[n * len(scopes) // most] for n in range(most)]


def varied(scopes: list[Scope], most: int) -> list[Scope]:
    """Some of the rows, among them the unusual ones, on which a selector is likeliest to fail."""
    if len(scopes) <= most:
        return scopes
    kinds: dict[object, Scope] = {}
    for scope in scopes:
        element = row_element(scope)
        text = str(scope.whole()) if element is None else element.text
        marks = frozenset(sign for sign in set(text) if not sign.isalnum())
        kinds.setdefault((element and builds_of(scope.page).of(element), marks, shape(text[:30].strip())), scope)
    return list(dict.fromkeys([*spread(scopes, most // 3), *spread(list(kinds.values()), 2 * most // 3)]))


def json_rows(page: Page) -> Iterator[Rows]:
    for selector, features, records in json_data.record_lists(page):
        scopes: list[Scope] = [ValueScope(page, record) for record in records]
        yield Rows(selector, features + Features(few_rows=1 / len(scopes)), scopes, scopes)


class Family:
    """An element, and those of its page that may be rows of the same list."""

    def __init__(self, element: Element, page: Page, marked: set[Element] | None = None) -> None:
        """`marked` are the elements that have what a row must have, such as a date, where that is known."""
        self._element = element
        self._page = page
        self._similarity = builds_of(page).like(element)
        self._marked = marked
        self._scopes: dict[Element, Scope] = {}
        self._headings = set(filter(is_heading_row, self._similarity)) if element.tag == "tr" else set()
        alike = {other for other, value in self._similarity.items() if value >= ALIKE} - self._headings
        self.members = alike if marked is None else alike & marked

    def lists(self) -> list[Rows]:
        """One for each set of elements that a selector can match, cheapest first."""
        found: dict[tuple[Element, ...], Path] = {}
        for way in cheapest_first(_ways_to_rows(self._element, self._page))[:_MAX_SELECTORS]:
            found.setdefault(tuple(matches(way, Scope(self._page))), way)
        return cheapest_first(self._rows(way, own) for own, way in found.items() if self._element in own)

    def _rows(self, way: Path, found: tuple[Element, ...]) -> Rows:
        layout = layout_of(self._page)
        element = self._element
        records = [one for one in found if one not in self._headings and (self._marked is None or one in self._marked)]
        records = records or [element]
        taken = set(records)
        sample = spread(records, _SAMPLE)
        missed = sorted(islice(self.members - taken, 10 * _SAMPLE), key=lambda one: one.position or ())
        left_out = [
            one for one in spread(missed, _SAMPLE) if taken.isdisjoint((*ancestors(one), *one.iter_elements(one.tag)))
        ]
        left_out = [one for one in left_out if layout.text(one) and not _goes_on_with(one, taken)]
        weight = sum(map(self._similarity.__getitem__, left_out)) / min(len(missed) or 1, _SAMPLE)
        strangers = taken - self.members
        features = Features(
            few_rows=1 / len(records),
            alike_left_out=share(weight * len(self.members - taken), len(self.members)),
            strangers=share(len(strangers), len(records)),
            unlike_rows=1 - sum(self._similarity.get(one, 0) for one in sample) / len(sample),
            rows_from_margins=any(layout.is_boilerplate(one) > layout.is_boilerplate(element) for one in strangers),
            nested_rows=share(sum(_repeats_outer_row(one, taken) for one in sample), len(sample)),
            filtered_rows=share(len(found) - len(records), len(found)),
            rows_aside=not layout.is_content(element),
            nameless_rows=not own_names(element) and element.tag not in (*_ROWS_BY_NATURE, *CELLS),
            cells_as_rows=element.closest("td, th") is not None and bool(headings_of(self._page).of_table(element)),
            inline_rows=element.tag in (*CELLS, "a", "span", "b", "strong", "font"),
        )
        for one in found:
            if one not in self._scopes:
                self._scopes[one] = ElementScope(self._page, one)
        scopes = [self._scopes[one] for one in found]
        texts = tuple(map(layout.text, left_out))
        return Rows(way.spec, way.features + features, scopes, [self._scopes[one] for one in records], texts)


def _goes_on_with(element: Element, rows: set[Element]) -> bool:
    above = next(earlier(element), None)
    return above is not None and above in rows and element in continuations(above)


def _repeats_outer_row(row: Element, rows: set[Element]) -> bool:
    """A comment that holds its replies begins with text of its own."""
    first = next(row.stripped_strings, "")
    return any(next(outer.stripped_strings, "") == first for outer in ancestors(row) if outer in rows)


def _ways_to_rows(element: Element, page: Page) -> Iterator[Path]:
    table = element.closest("table") if element.tag == "tr" else None
    has_head = table is not None and any(part.tag == "thead" for part in children(table))
    for way in paths_to(element, None):
        if not way.xpath.rpartition("[")[2].removesuffix("]").isdigit():
            # `li.result` reads better than `.result`, and a bare `li` will match whatever is added to the page.
            length = len(way.css) / 100 + way.css.startswith(".") / 10
            yield (_in_tbody(way) if has_head else way).with_features(length=length, bare_rows=way.css == element.tag)
    # Where the rows have no name, a part that each holds, or a heading of their tables, may tell them.
    by_part = Features(rows_by_part=1, anchor=1)
    for part in children(element)[:4]:
        for step in own_steps(part)[:1]:
            yield Path(f"{element.tag}:has(> {step.css})", f"//{element.tag}[{step.xpath}]", by_part + step.features)
    for heading in table.select("th")[:3] if table is not None else ():
        if text := layout_of(page).text(heading):
            xpath = f"//table[*/tr/th[normalize-space()={literal(text)}]]/*/tr[td]"
            yield Path("", xpath, by_part + Features(shared_name=1, label=1))


def _in_tbody(way: Path) -> Path:
    css = way.css
    is_bare = css == "tr" or (css.endswith(" tr") and not css.endswith(("> tr", "tbody tr")))
    return replace(way, css=css.removesuffix("tr") + "tbody tr") if is_bare else way


def possible_rows(elements: Iterable[Element], page: Page) -> Iterator[Element]:
    """The elements and their ancestors, but only one of each build."""
    seen = set()
    for element in elements:
        for part in lineage(element)[:_HIGHEST_ROW]:
            kind = (part.tag, builds_of(page).of(part))
            if kind not in seen and part.tag not in _NEVER_ROWS and not is_heading_row(part):
                seen.add(kind)
                yield part


def rows_around(elements: Iterable[Element], page: Page, alone: bool = False) -> list[Rows]:
    """The likeliest lists that have a row with one of the elements in it. Unless `alone`, there must be other rows."""
    found: dict[str, Rows] = {}
    for element in possible_rows(elements, page):
        family = Family(element, page)
        if element.tag not in CELLS and (alone or len(family.members) > 1):
            lists = [rows for rows in family.lists() if alone or len(rows.records) > 1]
            found = {repr(rows.selector): rows for rows in lists[:3]} | found
    return cheapest_first(found.values())

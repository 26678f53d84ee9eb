"""Lines up the values of a list's rows into columns, and learns a field for each."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

from crawler.authoring.inference import field_types
from crawler.authoring.inference.candidates import Match
from crawler.authoring.inference.dom import CELLS, HEADINGS, Element, children, has, lineage, parent
from crawler.authoring.inference.headings import headings_of
from crawler.authoring.inference.layout import Layout, layout_of
from crawler.authoring.inference.locations import Location, locations_in, row_element
from crawler.authoring.inference.paths import stable_classes
from crawler.authoring.inference.search import learn_field
from crawler.authoring.inference.specs import Spec
from crawler.authoring.inference.target import Sample, Target
from crawler.documents.markup import collapse
from crawler.documents.page import Page
from crawler.loaders.processors import Setting
from crawler.loaders.queries import Scope

_INLINE = frozenset(
    {"a", "b", "i", "em", "strong", "code", "br", "span", "sup", "sub", "mark", "u", "wbr", "font", "tt"}
)
_PROSE = frozenset({"p", "ul", "ol", "blockquote", "pre"})
LINKS = ("href",)
IMAGES = ("data-src", "src")
_LABELLED = re.compile(r"([^\W\d_][^:\d]{1,30}): ")
_COUNTED = re.compile(r"\(?\d[\d,]* ([^\W\d_]+)\)?")


@dataclass(frozen=True)
class Column:
    cells: list[tuple[Scope, list[Location]]]
    """For each row, its locations in this column."""

    @property
    def first(self) -> tuple[Scope, Location]:
        return next((scope, locations[0]) for scope, locations in self.cells if locations)

    @property
    def values(self) -> list[Any]:
        return [_value(location) for _, locations in self.cells for location in locations]

    @property
    def urls(self) -> list[str | None]:
        """For each row, where its first value leads."""
        return [row.page.resolve(found[0].text) if found else None for row, found in self.cells]

    @property
    def label(self) -> str:
        """A label with which every value begins, with its colon and space."""
        starts = {found[0] if (found := _LABELLED.match(str(value))) else "" for value in self.values}
        return starts.pop() if len(starts) == 1 and len(self.values) > 1 else ""

    @property
    def is_list(self) -> bool:
        return any(len(locations) > 1 for _, locations in self.cells)

    @property
    def unit(self) -> str:
        """The word after every value's number, as in "12 comments"."""
        found = [_COUNTED.fullmatch(str(value)) for value in self.values]
        units = Counter(match[1] for match in found if match)
        is_one_word = all(found) and len({unit.removesuffix("s") for unit in units}) == 1
        return units.most_common(1)[0][0] if is_one_word and len(found) > 1 else ""


def _value(location: Location) -> Any:
    return collapse(location.value) if location.kind == "text" else location.value


def columns_of(rows: list[Scope]) -> list[Column]:
    """Those worth a field: of a row's links and images, only the one that best tells it from other rows."""
    columns = _all_columns(rows)
    texts = [column for column in columns if column.first[1].name not in (*LINKS, *IMAGES)]
    return texts + _addresses(columns, LINKS)[:1] + _addresses(columns, IMAGES)[:1]


def link_columns(rows: list[Scope]) -> list[Column]:
    """Likeliest first to lead to each row's own page."""
    return _addresses(_all_columns(rows), LINKS)


def _all_columns(rows: list[Scope]) -> list[Column]:
    """Those that most rows have, and that differ from row to row."""
    by_place: dict[str, dict[int, list[Location]]] = defaultdict(lambda: defaultdict(list))
    for index, row in enumerate(rows):
        for place, location in _cells(row):
            by_place[place][index].append(location)
    columns = []
    seen = set()
    for cells in by_place.values():
        counts = {len(locations) for locations in cells.values()}
        # The same number in every row are as many columns; a varying number is one list.
        parts = [slice(n, n + 1) for n in range(min(counts))] if len(counts) == 1 else [slice(None)]
        for part in parts:
            column = Column([(row, cells.get(index, [])[part]) for index, row in enumerate(rows)])
            texts = tuple(" ".join(location.normal for location in locations) for _, locations in column.cells)
            varies = len(set(filter(None, texts))) > 1 or len(rows) == 1
            if len(cells) >= 0.4 * len(rows) and varies and texts not in seen:
                seen.add(texts)
                columns.append(column)
    return columns


def _addresses(columns: list[Column], attributes: tuple[str, ...]) -> list[Column]:
    found = [column for column in columns if column.first[1].name in attributes]
    found = [
        column
        for column in found
        if all(len({location.text for location in locations}) < 2 for _, locations in column.cells)
    ]
    found = [Column([(row, locations[:1]) for row, locations in column.cells]) for column in found]
    return sorted(found, key=lambda one: (-len(set(one.values)), not is_heading(one.first[1]), _is_an_action(one)))


def _is_an_action(column: Column) -> bool:
    """Whether its links have the same words in every row, as "edit" has."""
    links = [(row.page, found[0].element) for row, found in column.cells if found]
    texts = {layout_of(page).text(link) for page, link in links if link is not None}
    return len(links) > 1 and len(texts) == 1 and any(texts)


def is_heading(location: Location) -> bool:
    element = location.element
    return element is not None and any(part.tag in HEADINGS for part in lineage(element))


def _cells(row: Scope) -> Iterator[tuple[str, Location]]:
    top = row_element(row)
    known = layout_of(row.page)
    taken: set[Element] = set()
    for location in locations_in(row):
        element = location.element
        if element is None or top is None:
            if (
                location.name.count(".") < 3
                and location.name.count("[") == int(location.name.endswith("]"))
                and "@" not in location.name
                and location.inner is None
            ):
                yield re.sub(r"(?<=.)\[\d+\]$", "[]", location.name), location
        elif location.kind == "attribute":
            is_link = (element.tag, location.name) in (
                ("a", "href"),
                ("link", "href"),
                ("img", "src"),
                ("img", "data-src"),
            )
            if (is_link and not location.text.startswith(("#", "javascript:", "data:"))) or _states_day(location):
                yield f"{_place(element, top, row.page)}@{location.name}", location
        elif element not in taken:
            if location.kind == "text":
                if any(map(str.isalnum, location.text)):
                    yield f"{_place(element, top, row.page)}/text", location
            elif _is_one_value(element, known, element is top):
                taken.update(element.iter_elements(include_self=True))
                if not any(map(_states_day, _attributes(element))):
                    yield _place(element, top, row.page), location


def _attributes(element: Element) -> Iterator[Location]:
    for part in (element, *element.select("[title]")):
        yield from (
            Location("attribute", part.attr(name), part, name) for name in ("datetime", "title") if part.attr(name)
        )


def _states_day(location: Location) -> bool:
    """Whether an attribute has the exact day for a text such as "2 months ago"."""
    return location.name == "datetime" or (
        location.name == "title" and bool(re.match(r"\d{4}-\d\d-\d\d", location.text))
    )


def _is_one_value(element: Element, known: Layout, is_row: bool) -> bool:
    """Whether its text is read as a whole, as a sentence with a bold word is."""
    written = [child for child in children(element) if known.text(child)]
    if not written:
        return not has(element, "br") or len(known.text(element)) > 120
    if known.is_xml:
        return False
    own_length = len(known.text(element)) - sum(len(known.text(child)) for child in written)
    is_inline = all(child.tag in _INLINE and not known.text(child).endswith(":") for child in written)
    is_unnamed = not any(stable_classes(part) for child in written for part in child.iter_elements(include_self=True))
    if not is_inline:
        is_prose = all(child.tag in _PROSE and not child.attr("class") for child in written)
        return is_prose and (element.tag in ("td", "dd") or len(known.text(element)) > 200) and not is_row
    return own_length > 40 or (is_unnamed and (own_length > 8 or element.tag in ("a", *HEADINGS)))


def line_in_row(element: Element, top: Element) -> list[Element]:
    """The element and its ancestors inside the row."""
    return list(takewhile(lambda part: part not in (top, top.parent), lineage(element)))


def _place(element: Element, top: Element, page: Page) -> str:
    def step(part: Element) -> str:
        if part.tag in CELLS:
            return f"cell {headings_of(page).over(part) or children(parent(part) or part).index(part)}"
        return f"{part.tag}.{next(iter(stable_classes(part)), '')}"

    line = line_in_row(element, top)
    # A cell is one column whether or not its text is a link or bold.
    while len(line) > 1 and line[0].tag in _INLINE and line[1].tag in CELLS and len(children(line[1])) == 1:
        line = line[1:]
    return "/".join(map(step, reversed(line)))


def learn_column(name: str, column: Column, setting: Setting, others: Sequence[Scope] = ()) -> Spec | None:
    row, location = column.first
    skip = len(column.label)
    values = [value[skip:] if skip else value for value in column.values]
    kind = "url" if location.name in (*LINKS, *IMAGES) else "int" if column.unit else None
    rest: Spec = {"type": kind} if kind else field_types.type_spec(name, values, row.page, setting)
    if column.is_list or (location.name.endswith("]") and not location.name.startswith("[") and len(column.cells) > 1):
        rest["many"] = True
    target = Target(name, rest, setting)
    samples = []
    for scope, locations in sorted(column.cells, key=lambda cell: cell[0] is not row):
        read = [
            one
            for location in locations
            for one in target.read(_value(location)[skip:] if skip else _value(location), scope.page, {})
        ]
        samples.append(Sample(scope, read if target.gathers else next(iter(read), None)))
    part = values[0] if skip and target.type == "text" else None
    same = [
        other for other in locations_in(row) if other.kind == location.kind == "element" and other.text == location.text
    ]
    near = [other for other in same if _is_nested(location.element, other.element)] or [location]
    learned = learn_field(target, samples, others, [Match(one, part=part) for one in near])
    filled = sum(bool(locations) for _, locations in column.cells)
    return learned.spec if learned and learned.met >= 0.6 * filled else None


def _is_nested(one: Element | None, other: Element | None) -> bool:
    return one is not None and other is not None and (one in lineage(other) or other in lineage(one))

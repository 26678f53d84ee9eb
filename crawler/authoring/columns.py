"""Lines up the values of a list's rows into columns, and learns a field for each."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

from lxml import etree

from crawler.authoring import kinds
from crawler.authoring.candidates import Hit
from crawler.authoring.drafts import field_spec
from crawler.authoring.embedded import Spec
from crawler.authoring.goals import Case, Goal
from crawler.authoring.learner import learn_field
from crawler.authoring.paths import stable_classes
from crawler.authoring.spots import Spot, Survey, row_element, spots_of, survey
from crawler.documents.markup import Element, collapse
from crawler.loaders.processors import Setting
from crawler.loaders.queries import Scope

_HEADINGS = ("h1", "h2", "h3", "h4", "h5")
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
    cells: list[tuple[Scope, list[Spot]]]
    """For each row, its spots in this column."""

    @property
    def first(self) -> tuple[Scope, Spot]:
        return next((scope, spots[0]) for scope, spots in self.cells if spots)

    @property
    def values(self) -> list[Any]:
        return [_value(spot) for _, spots in self.cells for spot in spots]

    @property
    def label(self) -> str:
        """A label with which every value begins, with its colon and space."""
        starts = {found[0] if (found := _LABELLED.match(str(value))) else "" for value in self.values}
        return starts.pop() if len(starts) == 1 and len(self.values) > 1 else ""

    @property
    def is_list(self) -> bool:
        return any(len(spots) > 1 for _, spots in self.cells)

    @property
    def unit(self) -> str:
        """The word after every value's number, as in "12 comments"."""
        found = [_COUNTED.fullmatch(str(value)) for value in self.values]
        units = Counter(match[1] for match in found if match)
        is_one_word = all(found) and len({unit.removesuffix("s") for unit in units}) == 1
        return units.most_common(1)[0][0] if is_one_word and len(found) > 1 else ""


def _value(spot: Spot) -> Any:
    return collapse(spot.value) if spot.kind == "text" else spot.value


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
    by_place: dict[str, dict[int, list[Spot]]] = defaultdict(lambda: defaultdict(list))
    for index, row in enumerate(rows):
        for place, spot in _cells(row):
            by_place[place][index].append(spot)
    columns, seen = [], set()
    for cells in by_place.values():
        counts = {len(spots) for spots in cells.values()}
        # The same number in every row are as many columns; a varying number is one list.
        parts = [slice(n, n + 1) for n in range(min(counts))] if len(counts) == 1 else [slice(None)]
        for part in parts:
            column = Column([(row, cells.get(index, [])[part]) for index, row in enumerate(rows)])
            texts = tuple(" ".join(spot.normal for spot in spots) for _, spots in column.cells)
            varies = len(set(filter(None, texts))) > 1 or len(rows) == 1
            if len(cells) >= 0.4 * len(rows) and varies and texts not in seen:
                seen.add(texts)
                columns.append(column)
    return columns


def _addresses(columns: list[Column], attributes: tuple[str, ...]) -> list[Column]:
    found = [column for column in columns if column.first[1].name in attributes]
    found = [column for column in found if all(len({spot.text for spot in spots}) < 2 for _, spots in column.cells)]
    found = [Column([(row, spots[:1]) for row, spots in column.cells]) for column in found]
    return sorted(found, key=lambda column: (-len(set(column.values)), not is_heading(column.first[1])))


def is_heading(spot: Spot) -> bool:
    element = spot.element
    return element is not None and any(part.tag in _HEADINGS for part in (element, *element.iterancestors()))


def _cells(row: Scope) -> Iterator[tuple[str, Spot]]:
    top, known = row_element(row), survey(row.page)
    taken: set[Element] = set()
    for spot in spots_of(row):
        element = spot.element
        if element is None or top is None:
            if (
                spot.name.count(".") < 3
                and spot.name.count("[") == int(spot.name.endswith("]"))
                and "@" not in spot.name
            ):
                yield re.sub(r"\[\d+\]$", "[]", spot.name), spot
        elif spot.kind == "attribute":
            is_link = (element.tag, spot.name) in (("a", "href"), ("link", "href"), ("img", "src"), ("img", "data-src"))
            if (is_link and not spot.text.startswith(("#", "javascript:", "data:"))) or spot.name == "datetime":
                yield f"{_place(element, top)}@{spot.name}", spot
        elif element not in taken:
            if spot.kind == "text":
                if any(map(str.isalnum, spot.text)):
                    yield f"{_place(element, top)}/text", spot
            elif _is_one_value(element, known, element is top):
                taken.update(element.iter())
                if element.get("datetime") is None:
                    yield _place(element, top), spot


def _is_one_value(element: Element, known: Survey, is_row: bool) -> bool:
    """Whether its text is read as a whole, as a sentence with a bold word is."""
    written = [child for child in element.iterchildren(etree.Element) if known.text(child)]
    if not written:
        return element.find("br") is None or len(known.text(element)) > 120
    if known.is_xml:
        return False
    own_length = len(known.text(element)) - sum(len(known.text(child)) for child in written)
    is_inline = all(child.tag in _INLINE and not known.text(child).endswith(":") for child in written)
    is_unnamed = not any(stable_classes(part) for child in written for part in child.iter(etree.Element))
    if not is_inline:
        is_prose = all(child.tag in _PROSE and not child.get("class") for child in written)
        return is_prose and (element.tag in ("td", "dd") or len(known.text(element)) > 200) and not is_row
    return own_length > 40 or (is_unnamed and (own_length > 8 or element.tag in ("a", *_HEADINGS)))


def line_in_row(element: Element, top: Element) -> list[Element]:
    """The element and its ancestors inside the row."""
    return list(
        takewhile(lambda part: part is not top and part is not top.getparent(), (element, *element.iterancestors()))
    )


def _place(element: Element, top: Element) -> str:
    def step(part: Element) -> str:
        if part.tag in ("td", "th"):
            return f"cell{part.getparent().index(part)}"
        return f"{part.tag}.{next(iter(stable_classes(part)), '')}"

    line = line_in_row(element, top)
    # A cell is one column whether or not its text is a link or bold.
    while len(line) > 1 and line[0].tag in _INLINE and line[1].tag in ("td", "th") and len(line[1]) == 1:
        line = line[1:]
    return "/".join(map(step, reversed(line)))


def learn_column(name: str, column: Column, setting: Setting, others: Sequence[Scope] = ()) -> Spec | None:
    row, spot = column.first
    skip = len(column.label)
    values = [value[skip:] if skip else value for value in column.values]
    kind = "url" if spot.name in (*LINKS, *IMAGES) else "int" if column.unit else None
    rest: Spec = {"type": kind or kinds.guess_type(name, values, row.page, setting)}
    if column.is_list or (spot.name.endswith("]") and len(column.cells) > 1):
        rest["many"] = True
    goal = Goal(name, rest, setting)
    cases = []
    for scope, spots in sorted(column.cells, key=lambda cell: cell[0] is not row):
        read = [
            one for spot in spots for one in goal.read(_value(spot)[skip:] if skip else _value(spot), scope.page, {})
        ]
        cases.append(Case(scope, read if goal.gathers else next(iter(read), None)))
    part = values[0] if skip and goal.type == "text" else None
    same = [other for other in spots_of(row) if other.kind == spot.kind == "element" and other.text == spot.text]
    near = [other for other in same if _is_nested(spot.element, other.element)] or [spot]
    learned = learn_field(goal, cases, others, [Hit(one, 0, part) for one in near])
    filled = sum(bool(spots) for _, spots in column.cells)
    return field_spec(learned.selector, rest) if learned and learned.met >= 0.6 * filled else None


def _is_nested(one: Element, other: Element) -> bool:
    return one is other or one in other.iterancestors() or other in one.iterancestors()

"""Tells which elements of a page are rows of one list."""

from collections import Counter, defaultdict
from functools import cached_property
from itertools import islice

from crawler.authoring.inference import names
from crawler.authoring.inference.dates import DateFormat
from crawler.authoring.inference.dom import CELLS, Element, ancestors, children, lineage, parent
from crawler.authoring.inference.headings import headings_of, is_heading_row
from crawler.authoring.inference.layout import layout_of
from crawler.authoring.inference.paths import stable_classes
from crawler.documents.page import Page

_NEVER_ROWS = frozenset({"html", "head", "body", "main", "tbody", "dd", "br", "option", "meta", "link", "script"})
_ROWS_BY_NATURE = frozenset({"tr", "li", "article", "dt"})
_DEEPEST_GROUP = 7
_ROWS_LOOKED_AT = 50


def own_names(element: Element) -> set[str]:
    """Its classes that say what it is, and not how it looks."""
    return {name for name in stable_classes(element) if not names.is_styling(name)}


class Similarity:
    def __init__(self, page: Page) -> None:
        self._page, self._layout = page, layout_of(page)
        self._parts: dict[Element, frozenset[str]] = {}
        self._grids: dict[object, bool] = {}
        self.headings = headings_of(page).of_table

    def _parts_of(self, element: Element) -> frozenset[str]:
        if element not in self._parts:
            parts = list(islice(element.iter_elements(), 80))
            classes = (name for part in parts for name in stable_classes(part)[:1])
            self._parts[element] = frozenset((*(part.tag for part in parts), *classes))
        return self._parts[element]

    @cached_property
    def _cell_names(self) -> set[str]:
        """Classes that several lists each give to just one `li`: such a list is a record, and these are its cells."""
        holders: dict[str, Counter[object]] = defaultdict(Counter)
        for element in self._page.tree.iter_elements("li"):
            for name in own_names(element):
                holders[name][element.parent] += 1
        return {name for name, counts in holders.items() if len(counts) == counts.total() > 2}

    def alike(self, one: Element, other: Element) -> bool:
        if one.tag != other.tag:
            return False
        if one.tag == "tr" and (verdict := self._table_rows_alike(one, other)) is not None:
            return verdict
        classes, other_classes = set(stable_classes(one)), set(stable_classes(other))
        shared, is_as_long = classes & other_classes, len(children(one)) == len(children(other))
        if (classes or other_classes) and not shared:
            are_cells = not self._cell_names.isdisjoint(classes) and not self._cell_names.isdisjoint(other_classes)
            if one.tag not in _ROWS_BY_NATURE or not is_as_long or are_cells:
                return False
        parts, other_parts = self._parts_of(one), self._parts_of(other)
        needed = 0.25 if any(not names.is_styling(name) for name in shared) else 0.45
        if one.tag in ("tr", "li") and is_as_long and one.parent == other.parent and len(children(one)) > 1:
            needed = 0.1
        return len(parts & other_parts) >= needed * len(parts | other_parts)

    def built_alike(self, one: Element, other: Element) -> bool:
        """Whatever the two are called themselves."""
        parts, other_parts = self._parts_of(one), self._parts_of(other)
        return len(parts & other_parts) >= 0.75 * len(parts | other_parts)

    def _table_rows_alike(self, one: Element, other: Element) -> bool | None:
        """By their tables' headings. None where those do not tell."""
        ours, theirs = self.headings(one), self.headings(other)
        if not (ours and theirs) or (one.parent == other.parent and stable_classes(one) != stable_classes(other)):
            return None
        # A row of one cell is a note, or the title of a group.
        is_as_wide = (len(children(one)) > 1) == (len(children(other)) > 1)
        return is_as_wide and len(ours & theirs) > min(len(ours), len(theirs)) / 2

    def peers(self, element: Element, dates: DateFormat | None = None) -> list[Element]:
        """The rows of its list, in every group or table of the page. `dates` is how each row shows a date."""
        if element.tag in _NEVER_ROWS or (above := parent(element)) is None:
            return []
        if element.tag in CELLS and not (dates and self.is_in_grid(element, dates)):
            return []
        is_plain = not own_names(element) and element.tag not in _ROWS_BY_NATURE and not self._page.is_xml
        is_aside, line = self._layout.is_boilerplate(element), lineage(element)
        inside = {element, *element.iter_elements(element.tag)}
        found: dict[Element, None] = {}
        for other in self._page.tree.iter_elements(element.tag):
            is_sibling = other.parent == above
            if is_heading_row(other):
                continue
            if not is_sibling and (other in line or other in inside or self._layout.is_boilerplate(other) != is_aside):
                continue
            is_dated = dates is not None and dates.is_in(self._layout.text(other))
            if dates and is_plain and not is_dated:
                continue
            if self.alike(element, other):
                is_peer = (
                    is_sibling or self._in_like_groups(line, other) or (is_dated and self._is_near(element, other))
                )
            else:
                is_peer = is_dated and self._is_near(element, other)
            if is_peer or (dates and is_dated and not is_sibling and self._is_dated_alike(element, other, dates)):
                found[other] = None
        twice = self._doubles(element, found, bool(dates))
        return [one for one in found if one not in twice]

    def _doubles(self, element: Element, found: dict[Element, None], is_dated: bool) -> set[Element]:
        """Those that would give another's item again. A comment that holds its replies has text of its own."""
        doubles, text, called = set(), self._layout.text, element.attr("class")
        for inner in found:
            for outer in filter(found.__contains__, ancestors(inner)):
                if is_dated:
                    doubles.add(outer)
                elif text(inner) == text(outer):
                    doubles.add(inner if outer.attr("class") == called != inner.attr("class") else outer)
        return doubles

    def _is_near(self, element: Element, other: Element) -> bool:
        """For rows that both have a date: whether they differ in no more than what a typist varies."""
        lengths = sorted(len(self._layout.text(one)) for one in (element, other))
        is_as_wide = element.tag != "tr" or element.parent == other.parent
        is_named_alike = own_names(element) == own_names(other) or bool(own_names(element) & own_names(other))
        return is_as_wide and is_named_alike and element.parent == other.parent and lengths[1] < 6 * lengths[0] + 100

    def _is_dated_alike(self, element: Element, other: Element, dates: DateFormat) -> bool:
        """In another part of the page, it must also have its date at the same place."""
        if element.tag == "tr":
            ours, theirs = ([dates.is_in(self._layout.text(c)) for c in children(row)] for row in (element, other))
            have_headings = self.headings(element) and self.headings(other)
            return not have_headings and len(ours) == len(theirs) and ours.index(True) == theirs.index(True)
        if dates.begins(self._layout.text(element)):
            return own_names(element) == own_names(other) and dates.begins(self._layout.text(other))
        return self.alike(element, other)

    def _in_like_groups(self, line: list[Element], other: Element) -> bool:
        element = line[0]
        if own_names(element) & own_names(other) and children(element):
            return True
        if element.tag == "tr" and self.headings(element) and self.headings(other):
            return True
        is_marked = bool(element.attr("class")) or element.tag in _ROWS_BY_NATURE or len(children(element)) > 1
        for ours, theirs in zip(line[1:_DEEPEST_GROUP], ancestors(other), strict=False):
            if ours == theirs:
                return is_marked or (self._page.is_xml and bool(children(element)))
            our_names, their_names = own_names(ours), own_names(theirs)
            if ours.tag != theirs.tag or ((our_names or their_names) and not our_names & their_names):
                return False
        return False

    def is_in_grid(self, cell: Element, dates: DateFormat) -> bool:
        """Whether its table only sets dates side by side, so that a cell is no part of a record."""
        if (row := cell.closest("tr")) is None or self.headings(row):
            return False
        if (key := (row.parent, dates)) not in self._grids:
            self._grids[key] = self._is_grid(children(parent(row) or row)[:_ROWS_LOOKED_AT], dates)
        return self._grids[key]

    def _is_grid(self, lines: list[Element], dates: DateFormat) -> bool:
        rows = [[text for one in children(line) if (text := self._layout.text(one))] for line in lines]
        dated = [sum(map(dates.is_in, texts)) for texts in rows]
        return max(dated) > 1 and sum(dated) > 0.6 * sum(map(len, rows))


def similarity_of(page: Page) -> Similarity:
    found: Similarity = page.derive(Similarity)
    return found

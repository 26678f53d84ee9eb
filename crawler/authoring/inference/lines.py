"""Lists whose rows are no elements, but lines of text."""

import re
from collections import defaultdict

from turbohtml import Text

from crawler.authoring.inference import regexes
from crawler.authoring.inference.dates import DateFormat, dated_lines
from crawler.authoring.inference.dom import CELLS, Element, children, common_ancestor, lineage, parent
from crawler.authoring.inference.layout import layout_of
from crawler.authoring.inference.locations import Location, continuations, normal, row_element
from crawler.authoring.inference.paths import matches, paths_to, stable_classes
from crawler.authoring.inference.rows import Rows, select_rows
from crawler.authoring.inference.similarity import similarity_of
from crawler.documents.page import Page
from crawler.loaders.queries import Scope, ValueScope

_FEWEST_DATED = 3
_FEWEST_UNDATED = 5
"""An address has up to four lines."""
_INLINE = frozenset({"a", "b", "i", "em", "strong", "span", "font", "u", "time", "small", "del", "s"})


def line_rows(location: Location, dates: DateFormat | None, page: Page) -> Rows | None:
    """The lines that are like the one at this location."""
    if location.element is None or location.kind == "attribute" or page.is_xml:
        return None
    if dates:
        lines = dated_lines(dates, page, layout_of(page).is_boilerplate(location.element))
        if len(lines) < _FEWEST_DATED:
            return None
        holder = common_ancestor([element for _, element in lines])
        return _rows(lineage(holder)[:4], " ::text", f"(?i)^{dates.lead}{dates.day}.*", len(lines), page)
    texts = [node.data.strip() for node in location.element.children if isinstance(node, Text) and node.data.strip()]
    breaks = sum(part.tag == "br" for part in children(location.element))
    alike = sum(regexes.shape(text) == regexes.shape(location.text) and ": " not in text for text in texts)
    if location.kind == "text" and breaks + 1 >= len(texts) and alike >= max(_FEWEST_UNDATED, 0.8 * len(texts)):
        return _rows([location.element], "::text", None, len(texts), page)
    return None


def _rows(holders: list[Element], ending: str, regex: str | None, count: int, page: Page) -> Rows | None:
    offers = []
    ways = sorted((way for holder in holders for way in paths_to(holder, None) if way.css), key=lambda way: way.cost)
    for way in [way for way in ways[:40] if len(matches(way, Scope(page))) == 1][:8]:
        selector = {"css": f"{way.css}{ending}"} | ({"regex": regex} if regex else {})
        scopes = select_rows(selector, page)
        offers.append(Rows(selector, way.cost + 20 * abs(len(scopes) - count) / count, scopes, scopes))
    return min(offers, key=lambda rows: rows.cost, default=None)


def dates_left_out(rows: Rows, dates: DateFormat, page: Page, only_inside: bool = False) -> list[str]:
    """The lines that begin with a date, and would be no item's date: on the whole page, or only inside the rows."""
    elements = [row for scope in rows.records if (row := row_element(scope)) is not None]
    if any(isinstance(scope, ValueScope) for scope in rows.records):
        return []
    row_of = {part: row for row in elements for part in (row, *continuations(row))}
    by_row: dict[Element | None, list[tuple[Text, Element]]] = defaultdict(list)
    for node, holder in dated_lines(dates, page, layout_of(page).is_boilerplate(elements[0])):
        by_row[next((row_of[part] for part in lineage(holder) if part in row_of), None)].append((node, holder))
    left = [node for node, _ in by_row.pop(None, []) if not only_inside]
    # Two dates in every row are two fields. Otherwise a second one in the same place is another item.
    if {len(lines) for lines in by_row.values()} != {2} or len(by_row) < 3 or _is_grid(elements[0], dates, page):
        for row, lines in by_row.items():
            places = [_place(holder, row, dates, page) for _, holder in lines]
            left += [
                lines[n][0]
                for n in range(1, len(lines))
                if places[n] == places[0] and not _share_a_line(lines[n - 1][0], lines[n][0])
            ]
    given = {_day(lines[0][0], dates) for lines in by_row.values()}
    return [" ".join(node.data.split()) for node in left if _day(node, dates) not in given]


def _day(node: Text, dates: DateFormat) -> str:
    found = re.search(dates.day, node.data, re.I)
    return normal(found[0]) if found else ""


def _is_grid(row: Element, dates: DateFormat, page: Page) -> bool:
    return row.tag == "tr" and similarity_of(page).is_in_grid(children(row)[0], dates)


def _place(holder: Element, row: Element | None, dates: DateFormat, page: Page) -> list[object]:
    steps: list[object] = []
    for part in lineage(holder):
        if part == row:
            break
        if part.tag in CELLS and not similarity_of(page).is_in_grid(part, dates):
            steps.append(children(parent(part) or part).index(part))
        elif (named := stable_classes(part)[:1]) or part.tag not in (*_INLINE, "p"):
            steps.append((part.tag, named))
    return steps


def _share_a_line(first: Text, second: Text) -> bool:
    for node in first.following:
        if node == second:
            break
        if isinstance(node, Element) and node.tag not in _INLINE:
            return False
    return True

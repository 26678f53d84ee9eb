"""Finds a `rows` selector for the repeated parts of a page."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import TypeVar

from crawler.authoring.inference import json_data
from crawler.authoring.inference.dates import DateFormat
from crawler.authoring.inference.dom import Element, ancestors, children, lineage
from crawler.authoring.inference.headings import is_heading_row
from crawler.authoring.inference.layout import layout_of
from crawler.authoring.inference.locations import row_element
from crawler.authoring.inference.paths import Path, literal, matches, named_steps, paths_to
from crawler.authoring.inference.similarity import similarity_of
from crawler.authoring.inference.specs import Spec
from crawler.authoring.inference.target import default_setting
from crawler.config.pages import Selector
from crawler.documents.page import Page
from crawler.loaders.queries import ElementScope, Scope, ValueScope, scope_of
from crawler.loaders.selection import Finder

T = TypeVar("T")
_MAX_SELECTORS = 60
_MAX_PARTS = 3
_SAMPLE = 60
_BARE_TAGS = ("tr", "li", "div", "a", "p")


@dataclass(frozen=True)
class Rows:
    selector: Spec
    cost: float
    scopes: list[Scope]
    """All that the selector matches."""
    records: list[Scope]
    """Those of the kind that was looked for: no heading rows or notes."""
    missed: int = 0
    """Rows of that kind that it does not match."""

    @property
    def elements(self) -> list[Element]:
        return [element for scope in self.scopes if (element := row_element(scope)) is not None]


def select_rows(selector: Spec, page: Page) -> list[Scope]:
    finder = Finder(Selector.model_validate(selector), "element", default_setting().site)
    return [scope_of(page, match) for match in finder(Scope(page), {})]


def spread(scopes: list[T], most: int) -> list[T]:
    """Some of the rows, from all over the list."""
    return scopes if len(scopes) <= most else [scopes[n * len(scopes) // most] for n in range(most)]


def link_to_items(rows: list[Element]) -> bool:
    """Whether most have a link that no other has. An item is in one group, but a tag comes back under many items."""
    links = {link.attr("href") for row in rows if (link := row.select_one("a[href]")) is not None}
    return len(links) > 0.8 * len(rows)


def json_rows(page: Page) -> Iterator[Rows]:
    for selector, cost, records in json_data.record_lists(page):
        scopes: list[Scope] = [ValueScope(page, record) for record in records]
        yield Rows(selector, cost, scopes, scopes)


def rows_like(element: Element, page: Page, alone: bool = False, dates: DateFormat | None = None) -> Rows | None:
    """The rows of which this element is one. Unless `alone`, there must be others."""
    peers = similarity_of(page).peers(element, dates)
    if len(peers) < 2 - alone or element not in peers:
        return None
    wanted = set(peers)
    cost, way, found = _best_way(element, wanted, wanted, page, dates)
    # Groups that have no name in common each get a selector of their own.
    for _ in range(_MAX_PARTS - 1):
        if not (left := wanted.difference(found)) or not way.css:
            break
        _, other, more = _best_way(next(one for one in peers if one in left), left, wanted, page, dates)
        if not other.css or len(set(more) - wanted) > len(left):
            break
        way = replace(way, css=f"{way.css}, {other.css}")
        found = matches(way, Scope(page))
    scopes: list[Scope] = [ElementScope(page, match) for match in found]
    records = [scope for scope in scopes if row_element(scope) in wanted]
    return Rows(way.spec, cost, scopes, records, len(wanted) - len(records)) if len(records) >= 2 - alone else None


def _best_way(
    element: Element, wanted: set[Element], allowed: set[Element], page: Page, dates: DateFormat | None
) -> tuple[float, Path, list[Element]]:
    layout, similarity = layout_of(page), similarity_of(page)
    is_aside = layout.is_boilerplate(element)

    def harm(other: Element) -> float:
        if is_heading_row(other):  # it gives no item
            return 0
        if not allowed.isdisjoint((*ancestors(other), *other.iter_elements(other.tag))):  # it gives one twice
            return 1.5
        if dates and not dates.is_in(layout.text(other)):  # `where` can drop it
            return 0.1
        return 1.5 if layout.is_boilerplate(other) > is_aside else 0.3 if similarity.alike(element, other) else 0.8

    best: tuple[float, Path, list[Element]] | None = None
    for way in sorted(_ways_to_rows(element, page), key=lambda way: way.cost)[:_MAX_SELECTORS]:
        if best and way.cost >= best[0]:
            break
        found = matches(way, Scope(page))
        strangers = [other for other in found if other not in allowed]
        harms = list(map(harm, spread(strangers, _SAMPLE)))
        missed = 1 - len(wanted.intersection(found)) / len(wanted)
        cost = way.cost + 20 * missed + 3 * bool(missed)
        cost += 2 * max(harms, default=0) + 12 * len(strangers) / (len(found) or 1) * sum(harms) / (len(harms) or 1)
        # `li.result` reads better than `.result`, and a bare `li` will match whatever is added to the page.
        cost += 0.2 * (way.css or "").startswith(".") + 2 * (way.css in _BARE_TAGS)
        if best is None or cost < best[0]:
            best = cost, way, found
    assert best is not None
    return best


def _ways_to_rows(element: Element, page: Page) -> Iterator[Path]:
    ways = [way for way in paths_to(element, None) if not way.xpath.rpartition("[")[2].removesuffix("]").isdigit()]
    table = element.closest("table") if element.tag == "tr" else None
    if table is not None and any(part.tag == "thead" for part in children(table)):
        ways = [_in_tbody(way) for way in ways]
    yield from ways
    # Where the rows have no name, a part that each holds, or a heading of their tables, may tell them.
    for part in children(element)[:4]:
        for step in named_steps(part)[:1]:
            yield Path(f"{element.tag}:has(> {step.css})", f"//{element.tag}[{step.xpath}]", 3 + step.cost)
    for heading in table.select("th")[:3] if table is not None else ():
        if text := layout_of(page).text(heading):
            yield Path(None, f"//table[*/tr/th[normalize-space()={literal(text)}]]/*/tr[td]", 4.5)


def _in_tbody(way: Path) -> Path:
    css = way.css or ""
    is_bare = css == "tr" or (css.endswith(" tr") and not css.endswith(("> tr", "tbody tr")))
    return replace(way, css=css.removesuffix("tr") + "tbody tr") if is_bare else way


def rows_around(
    elements: Iterable[Element], page: Page, alone: bool = False, dates: DateFormat | None = None
) -> list[Rows]:
    """Every list that has a row with one of the elements in it."""
    found: dict[str, Rows] = {}
    seen: set[Element] = set()
    for element in elements:
        for part in lineage(element)[:12]:
            own = dates if dates and dates.is_in(layout_of(page).text(part)) else None
            if part not in seen and (rows := rows_like(part, page, alone, own)):
                found.setdefault(repr(rows.selector), rows)
                seen.update(filter(None, map(row_element, rows.records)))
            seen.add(part)
    return list(found.values())

"""Finds the repeated parts of a page, and a `rows` selector for them."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import TypeVar

from lxml import etree

from crawler.authoring import embedded, names
from crawler.authoring.embedded import Spec
from crawler.authoring.goals import plain_setting
from crawler.authoring.paths import Path, matches, paths_to, stable_classes, tag_of
from crawler.authoring.spots import row_element, survey
from crawler.config.pages import Selector
from crawler.documents.markup import Element
from crawler.documents.page import Page
from crawler.loaders.queries import ElementScope, Scope, ValueScope, scope_of
from crawler.loaders.selection import Finder

T = TypeVar("T")
_NEVER_ROWS = frozenset({"html", "head", "body", "main", "td", "th", "dd", "br", "option", "meta", "link", "script"})
_ROWS_BY_NATURE = frozenset({"tr", "li", "article", "dt"})
_MAX_SELECTORS = 40
_SAMPLE = 60


@dataclass(frozen=True)
class Rows:
    selector: Spec
    cost: float
    scopes: list[Scope]
    alike: int
    """How many of them are of the kind that was looked for."""

    @property
    def elements(self) -> list[Element]:
        return [element for scope in self.scopes if (element := row_element(scope)) is not None]

    @property
    def records(self) -> list[Scope]:
        """Without a table's heading rows."""
        return [scope for scope in self.scopes if not _is_heading_row(row_element(scope))] or self.scopes


def _is_heading_row(row: Element | None) -> bool:
    return row is not None and row.tag == "tr" and (row.find("td") is None or row.getparent().tag == "thead")


def select_rows(selector: Spec, page: Page) -> list[Scope]:
    finder = Finder(Selector.model_validate(selector), "element", plain_setting().site)
    return [scope_of(page, match) for match in finder(Scope(page), {})]


def spread(scopes: list[T], most: int) -> list[T]:
    """Some of the rows, from all over the list."""
    return scopes if len(scopes) <= most else [scopes[n * len(scopes) // most] for n in range(most)]


def json_rows(page: Page) -> Iterator[Rows]:
    for selector, cost, records in embedded.record_lists(page):
        yield Rows(selector, cost, [ValueScope(page, record) for record in records], len(records))


class Likeness:
    """Tells which elements of a page are of one kind."""

    def __init__(self, page: Page) -> None:
        self._builds: dict[Element, frozenset[str]] = {}

    def _build(self, element: Element) -> frozenset[str]:
        if element not in self._builds:
            parts = list(islice(element.iterdescendants(etree.Element), 80))
            classes = (name for part in parts for name in stable_classes(part)[:1])
            self._builds[element] = frozenset((*(part.tag for part in parts), *classes))
        return self._builds[element]

    def alike(self, one: Element, other: Element) -> bool:
        if one.tag != other.tag:
            return False
        classes, other_classes = set(stable_classes(one)), set(stable_classes(other))
        shared = classes & other_classes
        if (classes or other_classes) and not shared and (one.tag not in _ROWS_BY_NATURE or len(one) != len(other)):
            return False
        build, other_build = self._build(one), self._build(other)
        needed = 0.25 if any(not names.is_about_looks(name) for name in shared) else 0.45
        return len(build & other_build) >= needed * len(build | other_build)

    def kin(self, element: Element) -> list[Element]:
        """The elements like it among its siblings, and among its cousins as in a grid or a list in parts."""
        if element.tag in _NEVER_ROWS or (parent := element.getparent()) is None:
            return []
        holders, top, way_down = [parent], parent, ""
        if element.get("class") or element.tag in _ROWS_BY_NATURE:
            for _ in range(2):
                if (above := top.getparent()) is None:
                    break
                peers = [peer for peer in above.iterchildren(top.tag) if self.alike(top, peer)]
                if len(peers) > 1:
                    holders = [holder for peer in peers for holder in peer.xpath("." + way_down)]
                top, way_down = above, f"/{tag_of(top)}{way_down}"
        return [other for holder in holders for other in holder.iterchildren(element.tag) if self.alike(element, other)]


def rows_like(element: Element, page: Page, alone: bool = False) -> Rows | None:
    """The rows of which this element is one. Unless `alone`, there must be others."""
    likeness: Likeness = page.derive(Likeness)
    kin = set(likeness.kin(element))
    if len(kin) < 2 - alone:
        return None
    known, whole = survey(page), Scope(page)
    is_aside = known.is_marginal(element)
    best: tuple[float, Path, list[Element]] | None = None
    ways = (way for way in paths_to(element, None) if not way.xpath.rpartition("[")[2].removesuffix("]").isdigit())
    if element.getparent().tag == "tbody" and element.xpath("../../thead"):
        ways = (
            replace(way, css=re.sub(r"(?<!tbody)(?<!>) tr$", " tbody tr", way.css or ""))
            for way in ways
            if way.css != "tr"
        )
    for way in sorted(ways, key=lambda way: way.cost)[:_MAX_SELECTORS]:
        if best and way.cost >= best[0]:
            break
        found = matches(way, whole)
        strangers = [other for other in found if other not in kin]
        sample = strangers[:: len(strangers) // _SAMPLE + 1]
        wrong = [
            1 if known.is_marginal(other) > is_aside else 0.3 if likeness.alike(element, other) else 0.8
            for other in sample
            if not _is_heading_row(other)  # it gives no item
        ]
        missed = 1 - (len(found) - len(strangers)) / len(kin)
        cost = way.cost + 20 * missed + (2 + 10 * len(strangers) / len(found)) * sum(wrong) / (len(sample) or 1)
        # `li.result` reads better than `.result`, and a bare `li` will match whatever is added to the page.
        cost += 0.2 * (way.css or "").startswith(".") + 2 * (way.css in ("tr", "li", "div", "a", "p"))
        if best is None or cost < best[0]:
            best = cost, way, found
    if best is None or len(best[2]) < 2 - alone:
        return None
    return Rows(best[1].spec, best[0], [ElementScope(page, match) for match in best[2]], len(kin.intersection(best[2])))


def rows_around(elements: Iterable[Element], page: Page, alone: bool = False) -> list[Rows]:
    """Every list that has a row with one of the elements in it."""
    found: dict[str, Rows] = {}
    seen: set[Element] = set()
    for element in elements:
        for part in islice((element, *element.iterancestors()), 12):
            if part not in seen and (rows := rows_like(part, page, alone)):
                found.setdefault(repr(rows.selector), rows)
                seen.update(rows.elements)
            seen.add(part)
    return list(found.values())

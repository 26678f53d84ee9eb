"""The selectors that might give a wanted value, from every location that holds it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from turbohtml import Text

from crawler.authoring.inference import json_data, labels, names, regexes
from crawler.authoring.inference.dom import CELLS, HEADINGS, Element, lineage
from crawler.authoring.inference.headings import headings_of
from crawler.authoring.inference.layout import is_struck_out, layout_of
from crawler.authoring.inference.locations import Location, is_whole_page, locations_in, normal, row_element
from crawler.authoring.inference.paths import Path, own_steps, paths_to
from crawler.authoring.inference.specs import Spec
from crawler.authoring.inference.target import NEAR, Sample, Target, comparable
from crawler.config.template import as_text
from crawler.documents.markup import collapse
from crawler.loaders.queries import Scope, ValueScope

_MAX_MATCHES = 40
_LONGEST_TEXT_TO_CUT = 400
_KIND_COSTS = {"element": 0, "text": 0.3, "attribute": 1.5, "json": 0, "line": 0}
_COLUMN_COST = 0.2


@dataclass(frozen=True)
class Match:
    """A location that holds a wanted value."""

    location: Location
    cost: float
    part: str | None = None
    """The value's text, where it is only a part of the location's."""


@dataclass(frozen=True)
class Candidate:
    selector: Spec
    cost: float
    location: Location
    by_label: bool = False


def find_value(target: Target, sample: Sample, most: int | None = _MAX_MATCHES) -> list[Match]:
    """Where the sample's value is, best first. For a list, where its first value is."""
    page, wanted = sample.scope.page, sample.wanted[0] if isinstance(sample.wanted, list) else sample.wanted
    expected, written = comparable(wanted), normal(sample.written)
    joint = normal(f"a{target.rest['join']}a")[1:-1] if "join" in target.rest else None
    may_cut = (
        "regex" not in target.rest
        and not target.reworks
        and target.type in ("text", "int", "float", "price", "date", "datetime")
    )
    part = collapse(sample.written or _plain_text(wanted))
    in_text = re.compile(rf"(?<![A-Za-z\d]){re.escape(normal(part))}(?![A-Za-z\d])")
    locations, found = locations_in(sample.scope), []
    for index, location in enumerate(locations):
        late = 0.4 * index / len(locations)
        values = target.values_at(location, page, sample.names)
        if expected in values or (joint is not None and any(expected.startswith(f"{one}{joint}") for one in values)):
            found.append(Match(location, late + _unlikeness(location, target, sample, written)))
        elif may_cut and len(location.text) <= _LONGEST_TEXT_TO_CUT and in_text.search(location.normal):
            found.append(Match(location, late + 0.01 * (len(location.text) - len(part)), part))
        elif target.nearness and (near := max((target.likeness(one, expected) for one in values), default=0)) >= NEAR:
            found.append(Match(location, late + 10 * (1 - near)))
    # A word that stands alone somewhere is mentioned elsewhere by chance.
    alone = [match.location for match in found if match.part is None and match.location.kind in ("element", "text")]
    chance = any(place_cost(location, sample.scope) < 2 for location in alone) + 3 * bool(alone)
    headlines = _naming_headlines(target, sample.scope, found)

    def drawback(match: Match) -> float:
        if (element := match.location.element) in headlines:
            return 0
        # The headline names the item on every page, and a review only where there is one.
        is_optional = bool(headlines and element and layout_of(page).is_in_reviews(element))
        return chance * (match.part is not None) + 2 * is_optional

    found = [replace(one, cost=one.cost + place_cost(one.location, sample.scope) + drawback(one)) for one in found]
    return sorted(found, key=lambda match: match.cost + 2 * (match.part is not None))[:most]


def _naming_headlines(target: Target, scope: Scope, found: list[Match]) -> list[Element]:
    """Those that hold the value, where that is the name of a page's one item."""
    if not is_whole_page(scope) or scope.page.is_data or not names.relatedness(target.name, "name"):
        return []
    return [one for one in layout_of(scope.page).headlines if any(match.location.element == one for match in found)]


def _plain_text(value: Any) -> str:
    return as_text(int(value) if isinstance(value, float) and value.is_integer() else value)


def _unlikeness(location: Location, target: Target, sample: Sample, written: str) -> float:
    """A location that shows just the value is a surer guide than one from which it can be had."""
    if target.type == "text":
        return 0.8 * (
            isinstance(sample.wanted, str) and not target.reworks and collapse(location.text) != sample.wanted
        )
    if target.type in ("url", "file") or location.normal == written:
        return 0
    return (
        0.3
        + 0.06 * min(abs(len(location.text) - (len(written) or 8)), 50)
        + 0.8 * bool(written and written not in location.normal)
    )


def place_cost(location: Location, scope: Scope) -> float:
    if location.element is None:
        return location.block.cost if location.block else 0
    is_link = location.name in ("href", "src")
    is_aside = False
    if row_element(scope) is None:
        is_aside = not layout_of(scope.page).is_content(location.element)
    is_unseen = location.element.tag == "title" and not scope.page.is_xml
    # A heading is a link on some pages only.
    is_optional = location.element.tag == "a" and getattr(location.element.parent, "tag", "") in HEADINGS
    # Bold type says less than the link inside it.
    is_emphasis = location.element.tag in ("b", "strong", "i", "em") and _wraps_an_entry(location.element, scope)
    drawbacks = is_unseen + is_aside + (is_optional and not is_link and is_whole_page(scope)) + is_emphasis
    return (0 if is_link else _KIND_COSTS[location.kind]) + 2 * drawbacks + 3 * is_struck_out(location.element)


def candidates(target: Target, scope: Scope, match: Match) -> Iterator[Candidate]:
    location = match.location
    ways = list(_ways_to(location, target, scope, match.part or location.text))
    if target.gathers and location.kind == "element" and match.part is None:
        ways = [replace(way, cost=way.cost + _cost_as_list(way, scope)) for way in ways]
    if match.part is None:
        yield from (replace(way, cost=way.cost + match.cost) for way in ways if way.selector)
    if match.part is None and not target.dates:
        if location.kind == "line":
            yield Candidate({"regex": ".+"}, 1, location)
        return
    ways = [way for way in sorted(ways, key=lambda way: way.cost)[:12] if not way.selector.keys() & {"regex", "jmes"}]
    if target.dates and target.dates.whole:
        # Other rows may have a note beside their date, or have it in another tag.
        row = row_element(scope)
        is_in_row = row is not None and location.element is not None and row in lineage(location.element)
        for way in [*ways, *([Candidate({"xpath": "."}, 3, location)] if is_in_row else ())]:
            yield replace(
                way,
                selector=way.selector | {"regex": target.dates.whole},
                cost=way.cost + match.cost + (0.2 if match.part else 2),
            )
    for regex, cost, wording in regexes.cuts(collapse(location.text), match.part) if match.part else ():
        cost += match.cost - names.relatedness(target.name, wording) * 0.5
        for way in ways:
            yield replace(way, selector=way.selector | {"regex": regex}, cost=way.cost + cost)
        # A label in the text is an anchor by itself.
        if wording.endswith((":", "：")) and location.kind == "element" and location.element is not None:
            yield Candidate({"css": location.element.tag, "regex": regex}, cost + 1.2, location)


def _wraps_an_entry(element: Element, scope: Scope) -> bool:
    text = layout_of(scope.page).text
    return any(text(inner) == text(element) for inner in element.select("a, li"))


def _cost_as_list(way: Candidate, scope: Scope) -> float:
    """Where the example has one value, its wrapper or its position gives it too, but would garble a longer list."""
    element = way.location.element
    assert element is not None
    is_wrapper = _wraps_an_entry(element, scope)
    is_counted = re.search(
        r"(?:nth-of-type\(\d+\)|\[\d+\]|li:nth-of-type\(\d+\)[ >]*a)$",
        way.selector.get("css") or way.selector.get("xpath", ""),
    )
    return 4 * is_wrapper + 6 * bool(is_counted and not way.by_label) + 1.5 * bool(is_counted and element.tag == "a")


def _ways_to(location: Location, target: Target, scope: Scope, value: str) -> Iterator[Candidate]:
    element = location.element
    if location.kind == "line":
        yield Candidate({}, 0, location)
        return
    if element is None:
        path = re.sub(r"\[\d+\]([^\[]*)$", r"[*]\1", location.name) if target.gathers else location.name
        if not json_data.is_by_position(path, in_row=isinstance(scope, ValueScope)):
            selector = (location.block.spec if location.block else {}) | {"jmes": path}
            yield Candidate(selector, json_data.path_cost(path, target.name), location)
        return
    row = row_element(scope)
    if label := labels.label_of(location, layout_of(scope.page), row):
        for way in labels.paths_by_label(location, label, target.name):
            # What holds one link here may hold several on another page.
            is_wrapper = row is None and location.kind == "element" and _wraps_an_entry(element, scope)
            yield Candidate({"xpath": _evened(way.xpath, location)}, way.cost + is_wrapper, location, by_label=True)
    own_link = "href" if "href" in element.attrs else "src"
    is_own_link = target.type in ("url", "file") and location.name == own_link
    is_whole_cell = location.kind == "element" or (is_own_link and own_link == "href" and not target.gathers)
    if is_whole_cell and row is not None and (heading := _column_of(element, row, scope)):
        yield Candidate({"column": heading}, _COLUMN_COST, location, by_label=True)
    if row is not None and (heading := _column_of(element, row, scope)) and element.tag not in CELLS:
        for step in own_steps(element, target.name, value)[:2] if location.kind == "element" or is_own_link else ():
            yield Candidate({"column": heading, "css": step.css}, 0.5 + 0.3 * step.cost, location, by_label=True)
    for way in paths_to(element, row, target.name, value):
        if location.kind == "text":
            yield from _ways_to_text(location, way)
        elif location.kind == "element" or is_own_link:
            yield Candidate(way.spec, way.cost, location)
        else:
            selector = ({} if element == row else way.spec) | {"attr": location.name}
            yield Candidate(selector, way.cost - names.relatedness(target.name, location.name) * 0.8, location)


def _column_of(element: Element, row: Element, scope: Scope) -> str | None:
    cell = element.closest("td, th")
    return headings_of(scope.page).over(cell) if cell is not None and cell.parent == row else None


def _evened(xpath: str, location: Location) -> str:
    """A text node keeps the line breaks inside it, which an element's text does not."""
    is_uneven = location.kind == "text" and re.search(r"\s\s|[\n\t]", location.text)
    return f"normalize-space({xpath})" if is_uneven else xpath


def _ways_to_text(location: Location, way: Path) -> Iterator[Candidate]:
    assert location.node is not None
    place = 1 + sum(isinstance(n, Text) and bool(n.data.strip(" \t\r\n")) for n in location.node.previous_siblings)
    xpath = _evened(f"{way.xpath}/text()[normalize-space()][{place}]", location)
    where = {"in": "page"} if way.in_page else {}
    if place == 1 and way.css and not xpath.startswith("normalize-space"):
        yield Candidate({"css": f"{way.css}::text"} | where, way.cost + 0.5, location)
    else:
        yield Candidate({"xpath": xpath} | where, way.cost + 0.6 + 0.4 * min(place, 5), location)

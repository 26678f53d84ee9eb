"""The selectors that might give a wanted value, from every location that holds it."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import chain

from crawler.authoring.inference import json_data, labels, names, regexes
from crawler.authoring.inference.dom import CELLS, HEADINGS, Element, lineage
from crawler.authoring.inference.headings import headings_of
from crawler.authoring.inference.layout import is_struck_out, layout_of
from crawler.authoring.inference.locations import Location, is_whole_page, locations_in, normal, row_element, row_node
from crawler.authoring.inference.paths import (
    Path,
    is_written,
    literal,
    own_steps,
    paths_to,
    sibling_with,
    step_to_sibling,
)
from crawler.authoring.inference.ranker import Features, cheapest_first
from crawler.authoring.inference.specs import Spec
from crawler.authoring.inference.target import NEAR, NUMBER_TYPES, Sample, Target, comparable
from crawler.config.template import as_text
from crawler.documents.markup import collapse
from crawler.loaders.queries import Scope, ValueScope

_MAX_MATCHES = 40
_LONGEST_TEXT_TO_CUT = 600
_WAYS_TO_CUT = 8
_TYPES_TO_CUT = ("text", "int", "float", "price", "date", "datetime", "url")


@dataclass(frozen=True)
class Match:
    """A location that holds a wanted value."""

    location: Location
    features: Features = field(default_factory=Features)
    part: str | None = None
    """The value's text, where it is only a part of the location's."""


@dataclass(frozen=True)
class Candidate:
    selector: Spec
    features: Features
    location: Location

    @property
    def by_label(self) -> bool:
        return bool(self.features["label"]) or "column" in self.selector

    def plus(self, features: Features, **keys: str) -> "Candidate":
        return Candidate(self.selector | keys, self.features + features, self.location)


def find_value(target: Target, sample: Sample, most: int | None = _MAX_MATCHES) -> list[Match]:
    """Where the sample's value is, best first. For a list, where its first value is."""
    scope = sample.scope
    found = list(_matches(target, sample))
    is_shown_alone = any(one.part is None and one.location.kind in ("element", "text") for one in found)
    headlines = _naming_headlines(target, scope, found)
    judged = []
    for match in found:
        element = match.location.element
        features = Features(
            mention=is_shown_alone and match.part is not None and element not in headlines,
            not_headline=bool(headlines) and element not in headlines,
        )
        judged.append(replace(match, features=match.features + features + _place_features(match.location, scope)))
    return cheapest_first(judged)[:most]


def _matches(target: Target, sample: Sample) -> Iterator[Match]:
    wanted = sample.wanted[0] if isinstance(sample.wanted, list) else sample.wanted
    expected = comparable(wanted)
    is_whole_number = isinstance(wanted, float) and wanted.is_integer()
    part = collapse(sample.written or as_text(int(wanted) if is_whole_number else wanted))
    written = normal(part)
    in_text = re.compile(rf"(?<![a-z\d]){re.escape(written)}(?![a-z\d])")
    may_cut = not target.reworks and target.type in _TYPES_TO_CUT and isinstance(wanted, str) | (target.type != "text")
    joint = normal(f"a{target.rest['join']}a")[1:-1] if "join" in target.rest else None
    digits = _digits_of(wanted, target) if sample.written else None
    locations = locations_in(sample.scope)
    for index, location in enumerate(locations):
        if digits and written not in location.normal and not digits.search(location.text):
            continue
        late = index / len(locations)
        values = target.values_at(location, sample.scope.page, sample.names)
        if expected in values or (joint is not None and any(expected.startswith(f"{one}{joint}") for one in values)):
            is_reworded = target.type not in ("url", "file") and collapse(location.text) != part
            surplus = _surplus(location, part) if is_reworded else 0
            yield Match(location, Features(late=late, reworded=is_reworded, surplus=surplus))
        elif may_cut and len(location.text) <= _LONGEST_TEXT_TO_CUT and written in location.normal:
            if in_text.search(location.normal):
                yield Match(location, Features(late=late, cut=1, surplus=_surplus(location, part)), part)
        elif target.nearness and (near := max((target.likeness(one, expected) for one in values), default=0)) >= NEAR:
            yield Match(location, Features(late=late, percent_off=10 * (1 - near)))


def _digits_of(wanted: object, target: Target) -> re.Pattern[str] | None:
    """What a text must have to be worth converting, which is slow: a date's day, or a number's digits."""
    if target.type in ("date", "datetime") and (day := re.match(r"\d{4}-\d\d-0?(\d+)", str(wanted))):
        return re.compile(rf"(?<!\d)0?{day[1]}(?!\d)|^\d{{8,13}}$")
    if target.type in NUMBER_TYPES and isinstance(wanted, int | float):
        return re.compile(r"\D?".join(str(int(abs(wanted)))))
    return None


def _surplus(location: Location, part: str) -> float:
    return math.log10(1 + max(len(location.text) - len(part), 0))


def _naming_headlines(target: Target, scope: Scope, found: list[Match]) -> list[Element]:
    """Those that hold the value, where that is the name of a page's one item."""
    if not is_whole_page(scope) or scope.page.is_data or not names.relatedness(target.name, "name"):
        return []
    return [one for one in layout_of(scope.page).headlines if any(match.location.element == one for match in found)]


def _place_features(location: Location, scope: Scope) -> Features:
    element = location.element
    if element is None:
        return location.block.features if location.block else Features()
    is_link = location.name in ("href", "src")
    is_page = is_whole_page(scope)
    return Features(
        text_node=location.kind == "text",
        attribute=location.kind == "attribute" and not is_link,
        aside=is_page and not layout_of(scope.page).is_content(element),
        in_title_tag=element.tag == "title" and not scope.page.is_xml,
        link_in_heading=is_page and not is_link and element.tag == "a" and element.parent.tag in HEADINGS,  # type: ignore[union-attr]
        struck_out=is_struck_out(element),
    )


def candidates(target: Target, scope: Scope, match: Match) -> Iterator[Candidate]:
    location = match.location
    ways = [way.plus(match.features) for way in _ways_to(location, target, scope, match.part or location.text)]
    if location.kind == "element" and match.part is None:
        ways = [way.plus(_entry_features(way, target, scope)) for way in ways]
    if match.part is None:
        yield from (way if way.selector else way.plus(Features(), regex=".+") for way in ways)
    ways = [cuttable for way in cheapest_first(ways)[:_WAYS_TO_CUT] if (cuttable := _cuttable(way))]
    if target.dates and target.dates.whole and not target.reworks:
        # Other rows may have a note beside their date, or have it in another tag.
        for way in chain(ways, _ways_to_any_date(target.dates.day, scope, match)):
            yield way.plus(Features(cut_date=match.part is None), regex=target.dates.whole)
    for cut in regexes.cuts(collapse(location.text), match.part) if match.part else ():
        features = cut.features + Features(
            label_like_field=-names.relatedness(target.name, cut.wording),
            cut_date_blindly=target.dates is not None,
            cut_from_mention=bool(match.features["mention"]) and is_whole_page(scope),
        )
        yield from (way.plus(features, regex=cut.regex) for way in ways)
        # A label in the text is an anchor by itself.
        if cut.wording.endswith((":", "：")) and location.kind == "element" and location.element is not None:
            by_label = features + match.features + Features(label=1, label_is_bare_text=1)
            yield Candidate({"css": location.element.tag, "regex": cut.regex}, by_label, location)


def _cuttable(way: Candidate) -> Candidate | None:
    """`regex` runs before `jmes`, so a JSON string must be selected in another way."""
    path = way.selector.get("jmes")
    if path is None or (way.location.inner and "regex" not in way.selector):
        return way
    if way.selector.keys() != {"jmes"}:
        return None
    return replace(way, selector={"column": path} if path.isidentifier() else {"jmes": path, "css": "body"})


def _ways_to_any_date(day: str, scope: Scope, match: Match) -> Iterator[Candidate]:
    """The row's first date, or the last one before it."""
    row = row_node(scope)
    element = match.location.element
    if row is None or element is None or match.location.kind == "attribute":
        return
    if row in lineage(element):
        yield Candidate(
            {"xpath": "."}, match.features + Features(whole_row=1, shared_name=1, unnamed=1), match.location
        )
    else:
        xpath = f"preceding::text()[re:test(., {literal(f'(?i){day}')})][1]"
        yield Candidate({"xpath": xpath}, match.features + Features(before_row=1, nearest_date=1), match.location)


def _entry_features(way: Candidate, target: Target, scope: Scope) -> Features:
    """Where the example has one value, its wrapper or its position gives it too, but would garble a longer list."""
    element = way.location.element
    assert element is not None
    text = layout_of(scope.page).text
    is_wrapper = any(text(inner) == text(element) for inner in element.select("a, li"))
    if not target.gathers:
        return Features(wrapper=is_wrapper and element.tag not in HEADINGS and is_whole_page(scope))
    path = way.selector.get("css") or way.selector.get("xpath", "")
    is_counted = re.search(r"(?:nth-of-type\(\d+\)|\[\d+\]|li:nth-of-type\(\d+\)[ >]*a)$", path) is not None
    return Features(list_as_one=is_wrapper or (is_counted and (element.tag == "a" or not way.by_label)))


def _ways_to(location: Location, target: Target, scope: Scope, value: str) -> Iterator[Candidate]:
    if location.kind == "line":
        yield Candidate({}, Features(), location)
    elif location.kind == "json":
        path = re.sub(r"\[\d+\]([^\[]*)$", r"[*]\1", location.name) if target.gathers else location.name
        if not json_data.is_by_position(path, in_row=isinstance(scope, ValueScope)):
            selector = (location.block.spec if location.block else {}) | {"jmes": path} | (location.inner or {})
            yield Candidate(selector, json_data.path_features(path, target.name), location)
    else:
        for selector, features in _ways_in_markup(location, target, scope, value):
            yield Candidate(selector, features, location)


def _ways_in_markup(location: Location, target: Target, scope: Scope, value: str) -> Iterator[tuple[Spec, Features]]:
    element = location.element
    assert element is not None
    row = row_node(scope)
    if label := labels.label_of(location, layout_of(scope.page), row_element(scope)):
        for way in labels.paths_by_label(location, label, target.name):
            yield {"xpath": _evened(way.xpath, location)}, way.features
    if row is not None and location.node is not None and sibling_with(location.node, row) == location.node:
        step = step_to_sibling(row, location.node)
        yield {"xpath": _evened(step.xpath, location)}, step.features + Features(beside_row=1)
        return
    own_link = "href" if "href" in element.attrs else "src"
    is_selected = location.kind == "element" or (target.type in ("url", "file") and location.name == own_link)
    cell = element.closest("td, th")
    if is_selected and cell is not None and cell.parent == row and (heading := headings_of(scope.page).over(cell)):
        if location.name != "src" and not (location.name and target.gathers):
            yield {"column": heading}, Features()
        for step in own_steps(element, target.name, value, among_few=True)[:3] if element.tag not in CELLS else ():
            yield {"column": heading, "css": step.css}, step.features
    for way in paths_to(element, row, target.name, value):
        if location.kind == "text":
            yield _way_to_text(location, way)
        elif is_selected:
            yield way.spec, way.features
        else:
            fits = Features(named_like_field=-names.relatedness(target.name, location.name))
            yield ({} if element == row else way.spec) | {"attr": location.name}, way.features + fits


def _evened(xpath: str, location: Location) -> str:
    """A text node keeps the line breaks inside it, which an element's text does not."""
    is_uneven = location.kind == "text" and re.search(r"\s\s|[\n\t]", location.text)
    return f"normalize-space({xpath})" if is_uneven else xpath


def _way_to_text(location: Location, way: Path) -> tuple[Spec, Features]:
    assert location.node is not None
    place = 1 + sum(map(is_written, location.node.previous_siblings))
    xpath = _evened(f"{way.xpath}/text()[normalize-space()][{place}]", location)
    where = {"in": "page"} if way.in_page else {}
    if place == 1 and way.css and not xpath.startswith("normalize-space"):
        return {"css": f"{way.css}::text"} | where, way.features
    return {"xpath": xpath} | where, way.features + Features(position=place > 1, late_position=math.log2(place))

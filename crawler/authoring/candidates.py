"""The selectors that might give a wanted value, from every spot that holds it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from crawler.authoring import embedded, labels, names, patterns
from crawler.authoring.embedded import Spec
from crawler.authoring.goals import Case, Goal, comparable
from crawler.authoring.paths import Path, paths_to
from crawler.authoring.spots import Spot, is_struck_out, normal, row_element, spots_of, survey
from crawler.config.template import as_text
from crawler.documents.markup import collapse
from crawler.loaders.queries import Scope

_MAX_SPOTS = 40
_LONGEST_TEXT_TO_CUT = 400
_KIND_COSTS = {"element": 0, "text": 0.3, "attribute": 1.5, "json": 0}


@dataclass(frozen=True)
class Hit:
    """A spot that holds a wanted value."""

    spot: Spot
    cost: float
    part: str | None = None
    """The value's text, where it is only a part of the spot's."""


@dataclass(frozen=True)
class Candidate:
    selector: Spec
    cost: float
    by_label: bool = False


def hits(goal: Goal, case: Case) -> list[Hit]:
    """Where the case's value is, best first. For a list, where its first value is."""
    page, wanted = case.scope.page, case.wanted[0] if isinstance(case.wanted, list) else case.wanted
    target, written = comparable(wanted), normal(case.written)
    joint = normal(f"a{goal.rest['join']}a")[1:-1] if "join" in goal.rest else None
    may_cut = "regex" not in goal.rest and not goal.reworks and goal.type in ("text", "int", "float", "price", "date")
    part = collapse(case.written or _plain_text(wanted))
    in_text = re.compile(rf"(?<![A-Za-z\d]){re.escape(normal(part))}(?![A-Za-z\d])")
    spots, found = spots_of(case.scope), []
    for index, spot in enumerate(spots):
        late = 0.4 * index / len(spots)
        values = goal.values_at(spot, page, case.names)
        if target in values or (joint is not None and any(target.startswith(f"{one}{joint}") for one in values)):
            found.append(Hit(spot, late + _unlikeness(spot, goal, case, written)))
        elif may_cut and len(spot.text) <= _LONGEST_TEXT_TO_CUT and in_text.search(spot.normal):
            found.append(Hit(spot, late + 0.01 * (len(spot.text) - len(part)), part))
    # A word that stands alone somewhere is mentioned elsewhere by chance.
    alone = [hit.spot for hit in found if hit.part is None and hit.spot.kind in ("element", "text")]
    chance = 3 * any(place_cost(spot, case.scope) < 2 for spot in alone) + bool(alone)
    found = [
        Hit(hit.spot, hit.cost + place_cost(hit.spot, case.scope) + chance * (hit.part is not None), hit.part)
        for hit in found
    ]
    return sorted(found, key=lambda hit: hit.cost + 2 * (hit.part is not None))[:_MAX_SPOTS]


def _plain_text(value: Any) -> str:
    return as_text(int(value) if isinstance(value, float) and value.is_integer() else value)


def _unlikeness(spot: Spot, goal: Goal, case: Case, written: str) -> float:
    """A spot that shows just the value is a surer guide than one from which it can be had."""
    if goal.type == "text":
        return 0.8 * (isinstance(case.wanted, str) and not goal.reworks and collapse(spot.text) != case.wanted)
    if goal.type in ("url", "file") or spot.normal == written:
        return 0
    return (
        0.3
        + 0.06 * min(abs(len(spot.text) - (len(written) or 8)), 50)
        + 0.8 * bool(written and written not in spot.normal)
    )


def place_cost(spot: Spot, scope: Scope) -> float:
    if spot.element is None:
        return spot.block.cost if spot.block else 0
    is_link = spot.name in ("href", "src")
    is_aside = row_element(scope) is None and survey(scope.page).is_marginal(spot.element)
    return (0 if is_link else _KIND_COSTS[spot.kind]) + 2 * is_aside + 3 * is_struck_out(spot.element)


def candidates(goal: Goal, scope: Scope, hit: Hit) -> Iterator[Candidate]:
    ways = list(_ways_to(hit.spot, goal, scope, hit.part or hit.spot.text))
    if hit.part is None:
        yield from (Candidate(way.selector, way.cost + hit.cost, way.by_label) for way in ways)
        return
    ways = [way for way in sorted(ways, key=lambda way: way.cost)[:12] if not way.selector.keys() & {"regex", "jmes"}]
    for regex, cost, wording in patterns.cuts(collapse(hit.spot.text), hit.part):
        cost += hit.cost - names.affinity(goal.name, wording) * 0.5
        for way in ways:
            yield Candidate(way.selector | {"regex": regex}, way.cost + cost, way.by_label)
        # A label in the text is an anchor by itself.
        if wording.endswith((":", "：")) and hit.spot.kind == "element" and hit.spot.element is not None:
            yield Candidate({"css": hit.spot.element.tag, "regex": regex}, cost + 1.2)


def _ways_to(spot: Spot, goal: Goal, scope: Scope, value: str) -> Iterator[Candidate]:
    if spot.element is None:
        path = re.sub(r"\[\d+\]([^\[]*)$", r"[*]\1", spot.name) if goal.gathers else spot.name
        selector = (spot.block.spec if spot.block else {}) | {"jmes": path}
        yield Candidate(selector, embedded.path_cost(path, goal.name))
        return
    row = row_element(scope)
    if label := labels.label_of(spot, survey(scope.page), row):
        for way in labels.paths_by_label(spot, label, goal.name):
            yield Candidate({"xpath": _evened(way.xpath, spot)}, way.cost, by_label=True)
    is_own_link = goal.type in ("url", "file") and spot.name == ("href" if "href" in spot.element.attrib else "src")
    for way in paths_to(spot.element, row, goal.name, value):
        if spot.kind == "text":
            yield from _ways_to_text(spot, way)
        elif spot.kind == "element" or is_own_link:
            yield Candidate(way.spec, way.cost)
        else:
            selector = {} if spot.element is row else way.spec
            yield Candidate(selector | {"attr": spot.name}, way.cost - names.affinity(goal.name, spot.name) * 0.8)


def _evened(xpath: str, spot: Spot) -> str:
    """A text node keeps the line breaks inside it, which an element's text does not."""
    return f"normalize-space({xpath})" if spot.kind == "text" and re.search(r"\s\s|[\n\t]", spot.text) else xpath


def _ways_to_text(spot: Spot, way: Path) -> Iterator[Candidate]:
    element = spot.element
    assert element is not None
    earlier = [] if spot.after is None else [element.text, *(p.tail for p in spot.after.itersiblings(preceding=True))]
    place = 1 + sum(bool(text and text.strip(" \t\r\n")) for text in earlier)
    xpath = _evened(f"{way.xpath}/text()[normalize-space()][{place}]", spot)
    if place == 1 and way.css and not xpath.startswith("normalize-space"):
        yield Candidate({"css": f"{way.css}::text"}, way.cost + 0.5)
    else:
        yield Candidate({"xpath": xpath}, way.cost + 0.6 + 0.4 * min(place, 5))

"""Selectors that lead to an element, each with the features that say how likely it is to hold on other pages."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice, takewhile

from turbohtml import Node, Text

from crawler.authoring.inference import names
from crawler.authoring.inference.dom import (
    HEADINGS,
    TITLES,
    Element,
    ancestors,
    attribute,
    classes,
    earlier,
    later,
    lineage,
)
from crawler.authoring.inference.ranker import Features, cheapest_first
from crawler.authoring.inference.specs import Spec
from crawler.loaders.queries import Query, Scope

_NAMING_ATTRIBUTES = ("itemprop", "data-testid", "data-test", "data-qa", "data-cy", "data-field", "data-label",
                      "data-stat", "property")  # fmt: skip
_NAMING_BY_TAG = {"meta": "name", "input": "name", "a": "rel", "link": "rel"}
_TELLING_TAGS = ("h1", "h2", "h3", "time", "address", "article", "main")
_PLAIN_TAG = re.compile(r"[A-Za-z][\w-]*", re.A)
_PLAIN_VALUE = re.compile(r"[A-Za-z][A-Za-z_-]*")
_KIND_OF_LINK = re.compile(r"(?<![/:])/[a-z][a-z_-]*/(?=.)|(?<=[?&])[A-Za-z_]+=|\.(?:pdf|docx?|xlsx?|mp3)\b")
_NEAREST_ANCHORS = 9
_NEAREST_SIBLINGS = 12


@dataclass(frozen=True)
class Path:
    """A way to an element, or one step of that."""

    css: str
    """Empty where only XPath can say it."""
    xpath: str
    features: Features
    in_page: bool = False
    """Whether a row's field selects it in the whole page."""

    @property
    def spec(self) -> Spec:
        return ({"css": self.css} if self.css else {"xpath": self.xpath}) | ({"in": "page"} if self.in_page else {})

    def with_features(self, **amounts: float) -> "Path":
        return Path(self.css, self.xpath, self.features + Features(**amounts), self.in_page)


@lru_cache(maxsize=2_000)
def _query(css: str | None, xpath: str | None) -> Query:
    return Query(css, xpath)


def matches(path: Path, scope: Scope) -> list[Element]:
    return scope.select(_query(path.css or None, None if path.css else path.xpath))


def literal(text: str) -> str:
    """The text as an XPath string."""
    if '"' not in text:
        return f'"{text}"'
    return f"'{text}'" if "'" not in text else "concat(" + ", '\"', ".join(map(literal, text.split('"'))) + ")"


def tag_of(element: Element) -> str:
    return element.tag if _PLAIN_TAG.fullmatch(element.tag) else "*"


def stable_classes(element: Element) -> tuple[str, ...]:
    return _lasting(attribute(element, "class"))


@lru_cache(maxsize=10_000)
def _lasting(written: str) -> tuple[str, ...]:
    return tuple(filter(names.is_lasting, written.split()))


def link_kinds(href: str) -> list[str]:
    """The parts of an address that say what kind of page it is, as `/author/` does."""
    return _KIND_OF_LINK.findall(href)


def _names_of(element: Element) -> Iterator[tuple[str, Path]]:
    """Each name that the page gives the element, and the step that goes by it."""
    tag = tag_of(element)
    for name in filter(None, (*_NAMING_ATTRIBUTES, _NAMING_BY_TAG.get(tag))):
        if (text := element.attr(name)) and re.fullmatch(r"[\w :.-]+", text) and not re.search(r"\d\d|nofollow", text):
            shown = text if _PLAIN_VALUE.fullmatch(text) else f'"{text}"'
            prefix = tag if tag in _NAMING_BY_TAG else ""
            features = Features(shared_name=name not in _NAMING_ATTRIBUTES)
            yield text, Path(f"{prefix}[{name}={shown}]", f'{prefix or "*"}[@{name}="{text}"]', features)
    own_id = attribute(element, "id")
    ending = own_id.rpartition("_")[2]  # server frameworks put the names of all containers before an element's own
    if names.is_stable(own_id) and len(own_id) < 40:
        yield own_id, Path(f"#{own_id}", f'*[@id="{own_id}"]', Features())
    elif own_id.count("_") > 1 and len(ending) > 4 and names.is_stable(ending):
        yield ending, Path(f'[id$="_{ending}"]', f'*[contains(@id, "_{ending}")]', Features(part_of_name=1))
    for name in classes(element)[:8]:
        if start := names.stable_start(name):
            features = Features(shared_name=1, part_of_name=1)
            yield start, Path(f'[class*="{start}"]', f'*[contains(@class, "{start}")]', features)
        elif names.is_stable(name):
            yield name, Path(f".{name}", f'*[has-class("{name}")]', Features(shared_name=1))
            yield name, Path(f"{tag}.{name}", f'{tag}[has-class("{name}")]', Features(shared_name=1))
    if len(lasting := stable_classes(element)[:3]) > 1:
        tests = ", ".join(f'"{name}"' for name in lasting)
        features = Features(shared_name=1, part_of_name=1)
        yield " ".join(lasting), Path("." + ".".join(lasting), f"*[has-class({tests})]", features)


def named_steps(element: Element, field: str = "", value: str = "") -> list[Path]:
    """By what the page calls it, cheapest first. A name that is made of the value would not fit another value."""
    own_words = set(names.words(value[:80]))
    steps = []
    for name, step in _names_of(element):
        fits = names.relatedness(field, name)
        echoed = [word in own_words for word in names.words(name) if len(word) > 2]
        is_echo = any(echoed) and not fits and len(own_words) < 8
        if not (is_echo and all(echoed)):
            judged = step.with_features(
                named_like_field=-fits, name_echoes_value=is_echo, styling_name=names.is_styling(name)
            )
            steps.append(judged.with_features(numbered_name=any(map(str.isdigit, name))))
    return cheapest_first(steps)


def own_steps(element: Element, field: str = "", value: str = "", among_few: bool = False) -> list[Path]:
    """`among_few` is for an element inside a row or a named ancestor, where a bare tag says more."""
    tag = tag_of(element)
    by_tag = Features(
        shared_name=tag != "h1",
        unnamed=tag != "h1",
        plain_tag=tag not in _TELLING_TAGS and not among_few,
        named_like_field=-names.relatedness(field, "name" if tag in HEADINGS else tag),
    )
    steps = [*named_steps(element, field, value)[:5], Path(tag, tag, by_tag)]
    # A link to a kind of page, as /author/ADA, says what it is where nothing else does.
    for kind in link_kinds(attribute(element, "href"))[:3] if tag == "a" else ():
        if value.startswith(("http", "/")) or not names.relatedness(value[:80], kind):
            features = Features(shared_name=1, unnamed=1, named_like_field=-names.relatedness(field, kind))
            steps.append(Path(f'a[href*="{kind}"]', f'a[contains(@href, "{kind}")]', features))
    return cheapest_first(steps)


def _position(place: int) -> Features:
    return Features(position=1, late_position=math.log2(place))


def _child_step(element: Element, counted: bool) -> Path:
    tag = tag_of(element)
    place = 1 + sum(1 for _ in earlier(element, element.tag)) if counted else 1
    if not counted or (place == 1 and next(later(element, element.tag), None) is None):
        return Path(tag, tag, Features(child_step=1))
    return Path(f"{tag}:nth-of-type({place})", f"{tag}[{place}]", Features(child_step=1) + _position(place))


def _descents(top: Element, element: Element, field: str = "", value: str = "") -> Iterator[Path]:
    """Ways down from an ancestor. Each begins with its combinator."""
    for step in own_steps(element, field, value, among_few=True)[:4]:
        yield Path(f" {step.css}", f"//{step.xpath}", step.features)
    line = lineage(element)
    chain = line[: line.index(top)][::-1]
    unnamed = Features(shared_name=1, unnamed=1)
    for counted in (chain, chain[:-1], chain[-1:]):
        steps = [_child_step(part, part in counted) for part in chain]
        css = "".join(f" > {step.css}" for step in steps)
        xpath = "".join(f"/{step.xpath}" for step in steps)
        yield Path(css, xpath, sum((step.features for step in steps), unnamed))
    last = _child_step(element, counted=True)
    yield Path(f" {last.css}", f"//{last.xpath}", unnamed + last.features)
    for holder in [part for part in chain[:-1] if part.tag in ("li", "td", "p", "dd", "h2", "h3", "h4")][-1:]:
        step = _child_step(holder, counted=True)
        yield Path(f" {step.css} {tag_of(element)}", f"//{step.xpath}//{tag_of(element)}", unnamed + step.features)


def paths_to(element: Element, row: Node | None, field: str = "", value: str = "") -> Iterator[Path]:
    """Selectors that match the element, and perhaps others, from a row or from the whole page."""
    above = list(ancestors(element))
    if element == row:
        yield Path("", ".", Features(whole_row=1, shared_name=1, unnamed=1))
        return
    if row is not None and row not in above:
        yield from _paths_beyond(element, row, field, value)
        return
    for step in own_steps(element, field, value, among_few=row is not None):
        yield Path(step.css, f"//{step.xpath}", step.features)
    for height, anchor in enumerate(islice(takewhile(lambda part: part != row, above), _NEAREST_ANCHORS)):
        steps = own_steps(anchor, field, value)[:3] if height < 2 else named_steps(anchor, field, value)[:2]
        for down in _descents(anchor, element, field, value) if steps else ():
            for step in steps:
                way = Path(step.css + down.css, f"//{step.xpath}{down.xpath}", step.features + down.features)
                yield way.with_features(
                    anchor=1, far_anchor=height / _NEAREST_ANCHORS, nameless_anchor=step.features["unnamed"]
                )
    if isinstance(row, Element):
        for down in _descents(row, element):
            yield Path("" if ">" in down.css else down.css.strip(), f".{down.xpath}", down.features)
    elif above:
        top = above[-1]
        down = next(step for step in _descents(top, element) if step.css.startswith(" >"))
        yield Path(tag_of(top) + down.css, f"/{tag_of(top)}{down.xpath}", down.features + Features(from_root=1))


def _paths_beyond(element: Element, row: Node, field: str, value: str) -> Iterator[Path]:
    """To an element beside a row, over its group of rows, or elsewhere on its page."""
    if (sibling := sibling_with(element, row)) is not None:
        assert isinstance(sibling, Element)
        yield from (way.with_features(beside_row=1) for way in across(row, sibling, element, field, value))
    if not element.closest("h1, head"):
        for step in _steps_to_group_heading(element, row, field, value):
            yield Path("", f"preceding::{step.xpath}", step.features + Features(before_row=1))
    for path in paths_to(element, None, field, value):
        yield Path(path.css, path.xpath, path.features + Features(in_page=1), in_page=True)


def _steps_to_group_heading(element: Element, row: Node, field: str, value: str) -> Iterator[Path]:
    """The nearest one before the row, so that each group of rows gets its own."""
    for step in own_steps(element, field, value, among_few=element.matches(TITLES))[:4]:
        yield Path("", f"{step.xpath}[1]", step.features)
    for holder in lineage(element)[1:3]:
        for step in own_steps(holder)[:2] if holder not in row.ancestors else ():
            yield Path("", f"{step.xpath}[1]//{tag_of(element)}", step.features + Features(anchor=1))
    if (cell := element.closest("th[colspan], td[colspan]")) is not None:
        inner = "" if cell == element else f"//{tag_of(element)}"
        yield Path("", f"tr[count(*)=1][1]/{cell.tag}{inner}", Features(shared_name=1))


def sibling_with(node: Node, row: Node) -> Node | None:
    """The near sibling of the row that is or holds the node."""
    line = {node, *node.ancestors}
    near = (*islice(row.next_siblings, _NEAREST_SIBLINGS), *islice(row.previous_siblings, _NEAREST_SIBLINGS))
    return next(filter(line.__contains__, near), None)


def step_to_sibling(start: Node, sibling: Node) -> Path:
    """The XPath to an element or a text node, counted among its own kind."""
    is_later = sibling in start.next_siblings
    between = takewhile(lambda node: node != sibling, start.next_siblings if is_later else start.previous_siblings)
    if isinstance(sibling, Element):
        test = tag_of(sibling)
        place = 1 + sum(isinstance(node, Element) and node.tag == sibling.tag for node in between)
    else:
        test = "text()[normalize-space()]"
        place = 1 + sum(map(is_written, between))
    axis = "following" if is_later else "preceding"
    return Path("", f"{axis}-sibling::{test}[{place}]", _position(place) if place > 1 else Features())


def is_written(node: Node) -> bool:
    """Whether it is a text node that XPath's `normalize-space` leaves something of."""
    return isinstance(node, Text) and bool(node.data.strip(" \t\r\n"))


def across(start: Node, sibling: Element, element: Element, field: str = "", value: str = "") -> Iterator[Path]:
    """XPaths from a node to its sibling, and on down to `element`."""
    first = step_to_sibling(start, sibling)
    if sibling == element:
        yield first
        return
    # The only one of its tag needs no class, which may be a passing state, as `new` is.
    if list(sibling.iter_elements(element.tag)) == [element]:
        yield Path("", f"{first.xpath}//{tag_of(element)}", first.features + Features(child_step=1))
    for down in _descents(sibling, element, field, value):
        yield Path("", first.xpath + down.xpath, first.features + down.features + Features(child_step=1))

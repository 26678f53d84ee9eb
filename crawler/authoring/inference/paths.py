"""Selectors that lead to an element, each with a cost: the lower, the likelier to hold on other pages and days."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice

from crawler.authoring.inference import names
from crawler.authoring.inference.dom import (
    HEADINGS,
    Element,
    ancestors,
    attribute,
    children,
    classes,
    earlier,
    later,
    lineage,
)
from crawler.authoring.inference.specs import Spec
from crawler.loaders.queries import Query, Scope

POSITION = 1.6
_NAMING_ATTRIBUTES = ("itemprop", "data-testid", "data-test", "data-qa", "data-cy", "data-field", "data-label",
                      "data-stat", "property")  # fmt: skip
_TAG_COSTS = {"h1": 0.7, "title": 5, "h2": 2.4, "h3": 2.6, "time": 2, "address": 2, "article": 1.6, "main": 1.6,
              "div": 3.6, "span": 3.4}  # fmt: skip
_PLAIN_TAG = re.compile(r"[A-Za-z][\w-]*", re.A)
_PLAIN_VALUE = re.compile(r"[A-Za-z][A-Za-z_-]*")
_NEAREST_ANCHORS = 9
_NEVER = 20
_KIND_OF_LINK = re.compile(r"(?<![/:])/[a-z][a-z_-]*/(?=.)|(?<=[?&])[A-Za-z_]+=")


@dataclass(frozen=True)
class Step:
    """One way to tell an element from others."""

    css: str
    xpath: str
    cost: float


@dataclass(frozen=True)
class Path:
    css: str | None
    xpath: str
    cost: float
    in_page: bool = False
    """Whether a row's field selects it in the whole page."""

    @property
    def spec(self) -> Spec:
        return ({"css": self.css} if self.css else {"xpath": self.xpath}) | ({"in": "page"} if self.in_page else {})


@lru_cache(maxsize=2_000)
def _query(css: str | None, xpath: str | None) -> Query:
    return Query(css, xpath)


def matches(path: Path, scope: Scope) -> list[Element]:
    return scope.select(_query(path.css, None if path.css else path.xpath))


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


def named_steps(element: Element, field: str = "", value: str = "") -> list[Step]:
    """By what the page calls it, cheapest first. A name that is made of the value would not fit another value."""
    tag, own_words = tag_of(element), set(names.words(value[:80]))

    def cost(base: float, name: str) -> float:
        fits = names.relatedness(field, name)
        echoed = [word in own_words for word in names.words(name) if len(word) > 2 and not fits and len(own_words) < 8]
        echo = 0 if not any(echoed) else _NEVER if all(echoed) else 2
        return base - fits + echo + 1.5 * names.is_styling(name) + 0.6 * bool(re.search(r"\d", name))

    def by_attribute(name: str, text: str, base: float) -> Step:
        shown = text if _PLAIN_VALUE.fullmatch(text) else f'"{text}"'
        prefix = tag if tag in ("meta", "link", "input", "a") else ""
        return Step(f"{prefix}[{name}={shown}]", f'{prefix or "*"}[@{name}="{text}"]', cost(base, text))

    steps = []
    extra = {"meta": ("name",), "input": ("name",), "a": ("rel",), "link": ("rel",)}.get(tag, ())
    for name in (*_NAMING_ATTRIBUTES, *extra):
        if (text := element.attr(name)) and re.fullmatch(r"[\w :.-]+", text) and not re.search(r"\d\d|nofollow", text):
            steps.append(by_attribute(name, text, 2.2 if name in extra else 0.8))
    if own_id := attribute(element, "id"):
        # Server frameworks put the names of all containers before an element's own.
        ending = own_id.rpartition("_")[2]
        if names.is_stable(own_id) and len(own_id) < 40:
            steps.append(Step(f"#{own_id}", f'*[@id="{own_id}"]', cost(1, own_id)))
        elif own_id.count("_") > 1 and len(ending) > 4 and names.is_stable(ending):
            steps.append(Step(f'[id$="_{ending}"]', f'*[contains(@id, "_{ending}")]', cost(1.6, ending)))
    for name in classes(element)[:8]:
        if start := names.stable_start(name):
            steps.append(Step(f'[class*="{start}"]', f'*[contains(@class, "{start}")]', cost(2, start)))
        elif names.is_stable(name):
            steps.append(Step(f".{name}", f'*[has-class("{name}")]', cost(1.5, name)))
            steps.append(Step(f"{tag}.{name}", f'{tag}[has-class("{name}")]', cost(1.6, name)))
    if len(lasting := stable_classes(element)[:3]) > 1:
        tests = ", ".join(f'"{name}"' for name in lasting)
        steps.append(Step("." + ".".join(lasting), f"*[has-class({tests})]", cost(2.4, " ".join(lasting))))
    return sorted((step for step in steps if step.cost < _NEVER), key=lambda step: step.cost)


def own_steps(element: Element, field: str = "", value: str = "") -> list[Step]:
    tag = tag_of(element)
    cost = _TAG_COSTS.get(tag, 3) - max(
        names.relatedness(field, tag), 0.8 * (tag == "h1") * names.relatedness(field, "name")
    )
    steps = [*named_steps(element, field, value)[:5], Step(tag, tag, cost)]
    # A link to a kind of page, as /author/ADA, says what it is where nothing else does.
    for kind in link_kinds(attribute(element, "href"))[:3] if tag == "a" else ():
        if not names.relatedness(value[:80], kind):
            cost = 3.1 - 1.5 * names.relatedness(field, kind)
            steps.append(Step(f'a[href*="{kind}"]', f'a[contains(@href, "{kind}")]', cost))
    return sorted(steps, key=lambda step: step.cost)


def place_among_its_kind(element: Element) -> int:
    return 1 + sum(1 for _ in earlier(element, element.tag))


def _child_step(element: Element, counted: bool) -> Step:
    tag, place = tag_of(element), place_among_its_kind(element)
    if not counted or (place == 1 and next(later(element, element.tag), None) is None):
        return Step(tag, tag, 0.3)
    return Step(f"{tag}:nth-of-type({place})", f"{tag}[{place}]", POSITION + 0.05 * min(place, 20) - 0.7 * (place == 1))


def descents(top: Element, element: Element, field: str = "", value: str = "") -> Iterator[Step]:
    """Ways down from an ancestor. Each begins with its combinator."""
    for step in own_steps(element, field, value)[:4]:
        yield Step(f" {step.css}", f"//{step.xpath}", 0.5 + min(step.cost, 3.6) * 0.35)
    line = lineage(element)
    chain = line[: line.index(top)][::-1]
    for counted in (chain, chain[:-1], chain[-1:]):
        steps = [_child_step(part, part in counted) for part in chain]
        css, xpath = "".join(f" > {step.css}" for step in steps), "".join(f"/{step.xpath}" for step in steps)
        cost = 1.3 + sum(step.cost for step in steps)
        yield Step(css, xpath, cost)
    if len(chain) > 1:
        last = _child_step(element, counted=True)
        yield Step(f" {last.css}", f"//{last.xpath}", 1.8 + last.cost)
        if chain[-2].tag in ("li", "td", "p", "dd", "h2", "h3", "h4"):
            holder = _child_step(chain[-2], counted=True)
            yield Step(f" {holder.css} {tag_of(element)}", f"//{holder.xpath}//{tag_of(element)}", 2 + holder.cost)


def paths_to(element: Element, row: Element | None, field: str = "", value: str = "") -> Iterator[Path]:
    """Selectors that match the element, and perhaps others, from a row or from the whole page."""
    above = list(ancestors(element))
    if element == row:
        yield Path(None, ".", 1.5 + 1.5 * (len(children(element)) > 1))
        return
    if row is not None and row not in above:
        yield from _paths_beyond(element, row, field, value)
        return
    for step in own_steps(element, field, value):
        # A row has few elements, so a bare tag says more there.
        yield Path(step.css, f"//{step.xpath}", step.cost if row is None else min(step.cost, 1.2 + step.cost * 0.4))
    inside = above if row is None else above[: above.index(row)]
    for height, anchor in enumerate(inside[:_NEAREST_ANCHORS]):
        steps = own_steps(anchor, field, value)
        for step in steps[:3] if height < 2 else named_steps(anchor, field, value)[:2]:
            for down in descents(anchor, element, field, value):
                cost = max(step.cost, 0.3) + down.cost + 0.1 * height
                yield Path(step.css + down.css, f"//{step.xpath}{down.xpath}", cost)
    if row is not None:
        if (place := _child_step(element, counted=True)).css != tag_of(element):
            yield Path(place.css, f"//{place.xpath}", 1.2 + place.cost)
        yield from (Path(None, f".{down.xpath}", 2 + down.cost) for down in descents(row, element))
    elif above:
        top = above[-1]
        down = next(step for step in descents(top, element) if step.css.startswith(" >"))
        yield Path(tag_of(top) + down.css, f"/{tag_of(top)}{down.xpath}", 6 + down.cost)


def _paths_beyond(element: Element, row: Element, field: str, value: str) -> Iterator[Path]:
    """To an element in the siblings that go on with a row, over its group of rows, or elsewhere on its page."""
    line = lineage(element)
    for sibling in islice(later(row), 3):
        if sibling in line:
            yield from (Path(None, step.xpath, 2 + step.cost) for step in onward(row, sibling, element, field, value))
            return
    yield from _paths_to_group_heading(element, row, field, value)
    for path in paths_to(element, None, field, value):
        yield Path(path.css, path.xpath, path.cost + 1.5, in_page=True)


def _paths_to_group_heading(element: Element, row: Element, field: str, value: str) -> Iterator[Path]:
    """The nearest one before the row, so that each group of rows gets its own."""
    is_heading = element.tag in (*HEADINGS[1:], "caption", "summary", "legend")
    if element.closest("h1, head") or element.closest("nav, aside") != row.closest("nav, aside"):
        return
    for step in own_steps(element, field, value)[:4]:
        yield Path(None, f"preceding::{step.xpath}[1]", 0.5 + (min(step.cost, 1.5) if is_heading else step.cost))
    for holder in lineage(element)[1:3]:
        for step in own_steps(holder)[:2] if holder not in lineage(row) else ():
            yield Path(None, f"preceding::{step.xpath}[1]//{tag_of(element)}", 1.3 + step.cost)
    if (cell := element.closest("th[colspan], td[colspan]")) is not None and row.tag == "tr":
        inner = "" if cell == element else f"//{tag_of(element)}"
        yield Path(None, f"preceding::tr[count(*)=1][1]/{cell.tag}{inner}", 1.5)


def onward(start: Element, sibling: Element, element: Element, field: str = "", value: str = "") -> Iterator[Step]:
    """XPaths from an element to a later sibling, and on down to `element`."""
    place = 1
    for between in later(start, sibling.tag):
        if between == sibling:
            break
        place += 1
    across, cost = f"following-sibling::{tag_of(sibling)}[{place}]", POSITION * (place > 1)
    if sibling == element:
        yield Step("", across, cost)
        return
    # The only one of its tag needs no class, which may be a passing state, as `new` is.
    if classes(element) and list(sibling.iter_elements(element.tag)) == [element]:
        yield Step("", f"{across}//{tag_of(element)}", cost + 0.25)
    for down in descents(sibling, element, field, value):
        yield Step("", across + down.xpath, cost + 0.3 * down.cost)

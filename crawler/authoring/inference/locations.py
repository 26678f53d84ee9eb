"""The places of a page or row that hold a value."""

import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import islice
from typing import Any, Literal

from turbohtml import Node, Text

from crawler.authoring.inference import json_data
from crawler.authoring.inference.dom import Element, attribute, children, later
from crawler.authoring.inference.json_data import Block
from crawler.authoring.inference.layout import UNSEEN, Layout, layout_of
from crawler.authoring.inference.ranker import Features
from crawler.authoring.inference.specs import Spec
from crawler.config.template import as_text
from crawler.documents.markup import collapse, parse_html, text_of
from crawler.documents.page import Page
from crawler.loaders.queries import ElementScope, Scope, TextScope, ValueScope

LINK_ATTRIBUTES = ("href", "src", "data-src", "data-href", "data-url", "data-original")
_VALUE_ATTRIBUTES = frozenset(
    {*LINK_ATTRIBUTES, "content", "datetime", "title", "alt", "value", "aria-label", "id", "onclick"}
)
_SAME_SIGN = str.maketrans("‘’“”–—−", "''\"\"---", "\u200b\u200e\u200f\xad")


@lru_cache(maxsize=256)  # a long stored text is compared with every location of a page
def normal(text: str) -> str:
    """The text as it is compared: what a person would not type exactly is evened out."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(_SAME_SIGN)
    return " ".join(text.split()).casefold()


@dataclass(frozen=True, eq=False)
class Location:
    kind: Literal["element", "text", "attribute", "json", "line"]
    """A `line` is a row that is only a piece of text."""
    value: Any
    element: Element | None = None
    """For a text node, the element that it lies directly in."""
    name: str = ""
    """The attribute, or the JMESPath."""
    node: Text | None = None
    block: Block | None = None
    inner: Spec | None = None
    """Where a JSON string is HTML, what selects the value in that."""

    @cached_property
    def text(self) -> str:
        return as_text(self.value)

    @cached_property
    def normal(self) -> str:
        return normal(self.text)


def row_element(scope: Scope) -> Element | None:
    return scope.element if isinstance(scope, ElementScope) else None


def row_node(scope: Scope) -> Node | None:
    """A row's element, or its text node where it is a line."""
    return scope.node if isinstance(scope, TextScope) else row_element(scope)


def is_whole_page(scope: Scope) -> bool:
    return not isinstance(scope, ElementScope | ValueScope)


def continuations(row: Element) -> list[Element]:
    """The siblings that go on with a row, as `dd` after `dt`, or a second `tr`."""
    if row.tag not in ("dt", "tr", "h2", "h3", "h4", "h5"):
        return []
    found = []
    for sibling in islice(later(row), 3):
        if sibling.tag == row.tag and (row.tag != "tr" or not _goes_on(row, sibling)):
            break
        found.append(sibling)
    return found


def _goes_on(row: Element, other: Element) -> bool:
    return bool(row.attr("class")) and len(children(row)) != len(children(other))


def _cache(page: Page) -> dict[Element | None, list[Location]]:
    return {}


def locations_in(scope: Scope) -> list[Location]:
    """In the order of the page."""
    if isinstance(scope, ValueScope):
        if isinstance(scope.value, str):
            return [Location("line", scope.value)]
        return list(_in_json(Block({}, scope.value, Features())))
    page = scope.page
    row = row_element(scope)
    known: dict[Element | None, list[Location]] = page.derive(_cache)
    if row not in known:
        roots = [row, *continuations(row)] if row is not None else [] if page.is_data else [page.tree]
        known[row] = [location for root in roots for location in _in_markup(root, layout_of(page))]
        if row is None:
            known[row] += [location for block in page.derive(json_data.blocks_of) for location in _in_json(block)]
    return known[row]


def _in_json(block: Block) -> Iterator[Location]:
    for path, value in islice(json_data.walk(block.data), json_data.MAX_LEAVES):
        if path and json_data.is_scalar(value):
            yield Location("json", value, name=path, block=block)
            if isinstance(value, str) and "</" in value and not block.spec:
                yield from (Location("json", text, name=path, block=block, inner=css) for text, css in _in_html(value))


def _in_html(html: str) -> Iterator[tuple[str, Spec]]:
    """The text and the link of a cell that an API sends ready to be shown."""
    tree = parse_html(html)
    if text := text_of(tree):
        yield text, {"css": "body"}
    if (link := tree.select_one("a[href]")) is not None:
        yield text_of(link), {"css": "a"}
        yield attribute(link, "href"), {"css": "a", "attr": "href"}


def _in_markup(root: Element, layout: Layout) -> Iterator[Location]:
    waiting = [root]
    while waiting:
        if (element := waiting.pop()).tag in UNSEEN:
            continue
        waiting += reversed(inner := children(element))
        text = "" if element.tag in ("html", "head", "body") else layout.text(element)
        if text:
            yield Location("element", text, element)
        for node in element.children if inner or not text else ():
            if isinstance(node, Text) and collapse(own := node.data.strip()) not in ("", text):
                yield Location("text", own, element, node=node)
        for name in element.attrs:
            is_data = name in _VALUE_ATTRIBUTES or name.startswith("data-") or layout.is_xml
            if is_data and (value := attribute(element, name).strip()):
                yield Location("attribute", value, element, name)

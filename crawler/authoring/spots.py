"""The places of a page or row that hold a value."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any, Literal

from lxml import etree

from crawler.authoring import embedded
from crawler.authoring.embedded import Block
from crawler.config.template import as_text
from crawler.documents import markup
from crawler.documents.markup import Element
from crawler.documents.page import Page
from crawler.loaders.queries import ElementScope, Scope, ValueScope

UNSEEN = frozenset({"script", "style", "template", "svg"})
LINK_ATTRIBUTES = ("href", "src", "data-src", "data-href", "data-url", "data-original")
_VALUE_ATTRIBUTES = frozenset(
    {*LINK_ATTRIBUTES, "content", "datetime", "title", "alt", "value", "aria-label", "id", "onclick"}
)
_SAME_SIGN = str.maketrans("‘’“”–—−", "''\"\"---", "\u200b\u200e\u200f\xad")
_MARGIN = re.compile(
    r"crumb|footer|sidebar|side[-_]?col|related|similar|recommend|\bnav|nav\b|menu|popup|modal|tooltip|advert|"
    r"sponsor|promo|cookie|toolbar|\btoc\b|pagin|pager|share|social",
    re.I,
)
_HIDDEN = re.compile(r"display\s*:\s*none", re.I)
_FORMER = re.compile(r"(?:^|[\s_-])(?:was|old|strike|struck|before|previous)(?:$|[\s_-]|Price|price)")


def normal(text: str) -> str:
    """The text as it is compared: what a person would not type exactly is evened out."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(_SAME_SIGN)
    return " ".join(text.split()).casefold()


@dataclass(frozen=True, eq=False)
class Spot:
    kind: Literal["element", "text", "attribute", "json"]
    value: Any
    element: Element | None = None
    """For a text node, the element that it lies directly in."""
    name: str = ""
    """The attribute, or the JMESPath."""
    after: Element | None = None
    """The child that a text node follows."""
    block: Block | None = None

    @cached_property
    def text(self) -> str:
        return as_text(self.value)

    @cached_property
    def normal(self) -> str:
        return normal(self.text)


class Survey:
    """What is worked out once for a page's elements."""

    def __init__(self, page: Page) -> None:
        self.is_xml = page.is_xml
        self._length = len(page.text)
        self._texts: dict[Element, str] = {}
        self._margins: dict[Element, bool] = {}
        self.spots: dict[Element | None, list[Spot]] = {}

    def text(self, element: Element) -> str:
        if element not in self._texts:
            self._texts[element] = "" if element.tag in UNSEEN else markup.text_of(element, self.is_xml)
        return self._texts[element]

    def is_marginal(self, element: Element) -> bool:
        """Whether it lies in navigation, a side bar or the like, rather than in what the page is about."""
        unknown = [element, *element.iterancestors()]
        is_inside = False
        for part in reversed(unknown):
            if part not in self._margins:
                self._margins[part] = is_inside or (_looks_marginal(part) and not self._holds_content(part))
            is_inside = self._margins[part]
        return is_inside

    def _holds_content(self, element: Element) -> bool:
        """As a wrapper named `with-sidebar` does, or the table of contents on a page that is little else."""
        is_most = element.tag not in ("nav", "select") and len(self.text(element)) > 0.6 * self._length
        return is_most or bool(element.xpath(".//h1|.//main"))


def _looks_marginal(element: Element) -> bool:
    is_named = element.tag in ("nav", "aside", "footer", "select", "noscript") or (
        element.tag not in ("html", "body", "main")
        and bool(_MARGIN.search(f"{element.get('class', '')} {element.get('id', '')} {element.get('role', '')}"))
    )
    return is_named or bool(_HIDDEN.search(element.get("style", "")))


def is_struck_out(element: Element) -> bool:
    """Whether it shows a value that no longer holds, as a price before a sale."""
    near = (element, *islice(element.iterancestors(), 2))
    return any(part.tag in ("del", "s", "strike") or _FORMER.search(part.get("class", "")) for part in near)


def survey(page: Page) -> Survey:
    found: Survey = page.derive(Survey)
    return found


def row_element(scope: Scope) -> Element | None:
    return scope.element if isinstance(scope, ElementScope) else None


def sequels(row: Element) -> list[Element]:
    """The siblings that go on with a row, as `dd` after `dt`, or a second `tr`."""
    if row.tag not in ("dt", "tr", "h2", "h3", "h4"):
        return []
    found = []
    for sibling in islice(row.itersiblings(etree.Element), 3):
        if sibling.tag == row.tag and (row.tag != "tr" or not row.get("class") or _look_alike(row, sibling)):
            break
        found.append(sibling)
    return found


def _look_alike(row: Element, other: Element) -> bool:
    return len(row) == len(other) and bool(other.get("class"))


def spots_of(scope: Scope) -> list[Spot]:
    """In the order of the page."""
    if isinstance(scope, ValueScope):
        return list(_in_json(Block({}, scope.value, 0)))
    page, row = scope.page, row_element(scope)
    known = survey(page).spots
    if row not in known:
        roots = [row, *sequels(row)] if row is not None else [] if embedded.is_json(page) else [page.tree]
        known[row] = [spot for root in roots for spot in _in_markup(root, survey(page))]
        if row is None:
            known[row] += [spot for block in page.derive(embedded.blocks_of) for spot in _in_json(block)]
    return known[row]


def _in_json(block: Block) -> Iterator[Spot]:
    for path, value in islice(embedded.walk(block.data), embedded.MAX_LEAVES):
        if path and embedded.is_scalar(value):
            yield Spot("json", value, name=path, block=block)


def _in_markup(root: Element, known: Survey) -> Iterator[Spot]:
    walker = etree.iterwalk(root, events=("start",), tag=etree.Element)
    for _, element in walker:
        if element.tag in UNSEEN:
            walker.skip_subtree()
            continue
        text = "" if element.tag in ("html", "head", "body") else known.text(element)
        if text:
            yield Spot("element", text, element)
        if len(element):
            for after, own in ((None, element.text), *((child, child.tail) for child in element)):
                if own and (own := own.strip()) and markup.collapse(own) not in ("", text):
                    yield Spot("text", own, element, after=after)
        for name, value in element.items():
            if (name in _VALUE_ATTRIBUTES or name.startswith("data-") or known.is_xml) and value.strip():
                yield Spot("attribute", value.strip(), element, name)

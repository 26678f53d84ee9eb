"""CSS and XPath selectors, compiled once. The scanner runs those that it supports, and lxml the rest."""

import re
from functools import cached_property
from typing import Any

from lxml import etree
from parsel.csstranslator import GenericTranslator, HTMLTranslator
from parsel.xpathfuncs import setup as add_has_class

from crawler.config.types import XPATH_NAMESPACES
from crawler.documents import markup, scanner
from crawler.documents.json_text import parse_json
from crawler.documents.markup import Element
from crawler.documents.page import Page
from crawler.errors import PageError

add_has_class()
_PATH_FROM_ROOT = re.compile(r""""[^"]*"|'[^']*'|(^|[(|,\[=<>+]|\s(?:and|or)\s)(\s*)\.?//""")
_ANCHOR_CSS = re.compile(r"(?:^|[\s>+~])a(?:[.#][\w-]+|\[[^\]]*\])*$")


class Scope:
    """What a selector looks in: the whole page, or one of the subclasses."""

    __slots__ = ("page",)

    def __init__(self, page: Page) -> None:
        self.page = page

    def select(self, query: "Query") -> list[Any]:
        page = self.page
        if query.fast and not page.is_xml:
            return page.scan(query.fast)
        return query.in_tree(page.tree, page.is_xml, in_row=False)

    def whole(self) -> Any:
        """What a field without a selector selects."""
        return self.page.tree

    def source(self) -> Any:
        """What `regex` sees without a selector."""
        return self.page.source

    def data(self) -> Any:
        """What `jmes` sees without a selector."""
        return self.page.data


class ElementScope(Scope):
    __slots__ = ("element",)

    def __init__(self, page: Page, element: Element) -> None:
        self.page, self.element = page, element

    def select(self, query: "Query") -> list[Any]:
        return query.in_tree(self.element, self.page.is_xml, in_row=True)

    def whole(self) -> Any:
        return self.element

    def source(self) -> Any:
        return markup.source_of(self.element, self.page.is_xml)

    def data(self) -> Any:
        return parse_json(markup.text_of(self.element, self.page.is_xml))


class ScannedScope(Scope):
    """A row whose selectors the scanner has run already."""

    __slots__ = ("columns", "positions")

    def __init__(self, page: Page, columns: list[list[str]], positions: dict["Query", int]) -> None:
        self.page, self.columns, self.positions = page, columns, positions

    def select(self, query: "Query") -> list[Any]:
        return self.columns[self.positions[query]]


class ValueScope(Scope):
    """A JSON value or a piece of text."""

    __slots__ = ("_tree", "value")

    def __init__(self, page: Page, value: Any) -> None:
        self.page, self.value = page, value
        self._tree: Element | None = None

    def select(self, query: "Query") -> list[Any]:
        if not isinstance(self.value, str):
            return []
        if self._tree is None:
            self._tree = markup.parse_html(self.value.encode(errors="replace"))
        return query.in_tree(self._tree, xml=False, in_row=False)

    def whole(self) -> Any:
        return self.value

    source = data = whole


def scope_of(page: Page, match: Any) -> Scope:
    return ElementScope(page, match) if isinstance(match, Element) else ValueScope(page, match)


class Query:
    def __init__(
        self, css: str | None, xpath: str | None, *, attr: str | None = None, needs_tree: bool = False
    ) -> None:
        self.css, self.xpath, self.attr = css, xpath, attr
        self.fast = None if needs_tree else self._for_scanner()
        """The selector for the scanner, if that supports it."""
        self.gives_markup = self.fast is not None and scanner.gives_markup(self.fast)
        """Whether matches that are text are the source of elements."""
        self._compiled: dict[tuple[bool, bool], etree.XPath] = {}

    def _for_scanner(self) -> scanner.Query | None:
        text, syntax = (self.css, "css") if self.css else (self.xpath or "", "xpath")
        if self.attr:
            if "," in text or "|" in text or "::" in text or not re.fullmatch(r"[a-z][a-z0-9_-]*", self.attr):
                return None
            text += f"::attr({self.attr})" if self.css else f"/@{self.attr}"
        # An element that the page leaves unwritten has no source of its own.
        if re.search(r"\b(?:html|head|body)\b[^\s/>]*$|\*$", text) and scanner.gives_markup((text, syntax)):
            return None
        return (text, syntax) if scanner.supports((text, syntax)) else None

    @cached_property
    def selects_anchors(self) -> bool:
        return bool(self.css and "," not in self.css and _ANCHOR_CSS.search(self.css))

    def in_tree(self, element: Element, xml: bool, in_row: bool) -> list[Any]:
        compiled = self._compiled.get((xml, in_row))
        if compiled is None:
            compiled = self._compiled[xml, in_row] = self._compile(xml, in_row)
        try:
            found = compiled(element)
        except etree.XPathError as error:
            raise PageError(f"XPath {self.xpath or self.css}: {error}") from None
        if not isinstance(found, list):
            return [int(found) if isinstance(found, float) and found.is_integer() else found] if found == found else []
        if self.attr:
            return [value for match in found if (value := attribute(match, self.attr, xml)) is not None]
        return found

    def _compile(self, xml: bool, in_row: bool) -> etree.XPath:
        if self.css:
            xpath = (GenericTranslator() if xml else HTMLTranslator()).css_to_xpath(self.css)
        else:
            xpath = self.xpath or "."
            xpath = _PATH_FROM_ROOT.sub(_from_row, xpath) if in_row else xpath
        namespaces = XPATH_NAMESPACES if "re:" in xpath or "set:" in xpath else None
        return etree.XPath(xpath, namespaces=namespaces, regexp=bool(namespaces), smart_strings=False)


def attribute(match: Any, name: str, xml: bool) -> str | None:
    if not isinstance(match, Element):
        return None
    value: str | None = match.get(name.rpartition(":")[2] if xml else name.lower())
    return value


def _from_row(match: re.Match[str]) -> str:
    """Makes a path that starts with `//` see the row and what it holds, as CSS does."""
    if match[1] is None or match[0].endswith(".//"):
        return match[0]
    step = match.string[match.end() :]
    names_element = re.match(r"[\w*-]+(?![\w*-]|\s*\(|::)(?!\[(?:\d|last\(|position\())", step)
    if names_element:
        return f"{match[1]}{match[2]}descendant-or-self::"
    return f"{match[1]}{match[2]}.//"

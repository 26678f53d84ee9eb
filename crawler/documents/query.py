"""A CSS or XPath selector, compiled once and run on any tree."""

import re
from collections.abc import Callable
from functools import cached_property, lru_cache
from typing import Any

from turbohtml import Comment, Document, Element, Node, XPath, XPathString

from crawler.config import selectors
from crawler.documents.xml import with_prefixes
from crawler.errors import PageError

Search = Callable[[Element], list[Any]]
_ROW_OF_TABLE = re.compile(r">\s*tr(?![\w-])|(?<![\w.#-])table[^\s>,]*\s*>(?!\s*(?:t[a-z]+|caption|colgroup)\b)", re.I)
_COMBINATOR = re.compile(r"[^\s,]\s+[^\s,]|[>+~]|:scope")


class Query:
    def __init__(self, css: str | None, xpath: str | None, *, attr: str | None = None) -> None:
        self.css = css
        self.xpath = xpath
        self.attr = attr
        self._sees_templates = bool(re.search(r"(?<![\w.#='\"-])template(?![\w-])", css or xpath or ""))
        self._searches: dict[tuple[bool, ...], Search] = {}

    @cached_property
    def holders(self) -> "tuple[Query, Query] | None":
        """For a query that ends in an attribute or in text: one for the elements, and one for that ending."""
        if self.attr and re.fullmatch(r"[\w-]+", self.attr):
            return Query(self.css, self.xpath), Query(None, ".", attr=self.attr)
        if self.css:
            css, ending = selectors.split_ending(self.css)
            return (Query(css, None), Query(None, ending)) if ending else None
        path = re.fullmatch(r"([^|]*[^/|])/(@[\w:-]+|text\(\))", self.xpath or "")
        return (Query(None, path[1]), Query(None, path[2])) if path else None

    def in_tree(
        self, element: Element, xml: bool = False, in_row: bool = False, *, templates: bool = False, first: bool = False
    ) -> list[Any]:
        """The matches: elements, text, or an XPath's number or truth.

        `templates` says that the tree has some, whose content is no part of the page.
        With `first`, the search may stop at its first match.
        """
        key = (xml, in_row, templates and not self._sees_templates and not element.closest("template"), first)
        try:
            return (self._searches.get(key) or self._searches.setdefault(key, self._compile(*key)))(element)
        except (ValueError, TypeError, re.error) as error:
            raise PageError(f"the selector {self.xpath or self.css}: {error}") from None

    def _compile(self, xml: bool, in_row: bool, skips: bool, first: bool) -> Search:
        search = self._search(xml, in_row, skips, first and not skips)
        name = self.attr
        if not name:
            return search
        every = self._search(xml, in_row, skips, first=False)

        def attributes(matches: list[Any]) -> list[Any]:
            return [value for match in matches if (value := attribute(match, name, xml)) is not None]

        return lambda element: attributes(search(element)) or (attributes(every(element)) if first else [])

    def _search(self, xml: bool, in_row: bool, skips: bool, first: bool) -> Search:
        if not self.css:
            xpath = self.xpath or "."
            return _xpath_search(selectors.within_row(xpath) if in_row else xpath, xml, skips)
        css, ending = selectors.split_ending(self.css)
        if not selectors.is_standard_css(css):
            return _xpath_search(selectors.css_to_xpath(self.css, xml), xml, skips)
        # Standard CSS cannot keep a chain inside a row, or pass a tbody; and turbohtml's `:empty` allows white space.
        shape = selectors.outline(css).strip()
        if (
            xml
            or (in_row and _COMBINATOR.search(shape))
            or _ROW_OF_TABLE.search(shape)
            or re.search(":empty|:scope", css)
        ):
            try:
                return _xpath_search(selectors.css_to_xpath(self.css, xml), xml, skips)
            except ValueError:  # newer than parsel's CSS, such as `[type=text i]`
                pass
        return _css_search(css, ending, skips, first)


@lru_cache(maxsize=256)
def css_query(css: str) -> Query:
    return Query(css, None)


def _css_search(css: str, ending: str, skips: bool, first: bool) -> Search:
    texts = XPath("$found/text()") if ending == "text()" else None
    name = ending[1:]

    def search(element: Element) -> list[Any]:
        if first:
            one = element if element.matches(css) else element.select_one(css)
            if not (one and ending):
                return [one] if one else []
            if not texts and (value := one.attr(name)) is not None:
                return [value]
        found = element.select(css)
        if element.matches(css):
            found.insert(0, element)
        if skips:
            found = [match for match in found if not is_in_template(match)]
        if not (ending and found):
            return found
        if texts:
            return texts(element, found=found)  # type: ignore[return-value]
        return [value for match in found if (value := match.attr(name)) is not None]

    return search


def _xpath_search(xpath: str, xml: bool, skips: bool) -> Search:
    forms = [with_prefixes(xpath)] if xml else [selectors.through_tbody(xpath, guess) for guess in (False, True)]
    compiled = [selectors.compile_xpath(form, smart_strings=skips) for form in dict.fromkeys(forms)]
    may_give_nodes = bool(re.search(r"comment\(|node\(|\.\.|processing-instruction\(|^\s*/\s*$", xpath))

    def search(element: Element) -> list[Any]:
        for run in compiled:
            if found := run(element):
                break
        if not isinstance(found, list):
            return [int(found) if isinstance(found, float) and found.is_integer() else found] if found == found else []
        if skips:
            found = [str(match) if isinstance(match, str) else match for match in found if not is_in_template(match)]
        return [_element_or_text(match) for match in found] if may_give_nodes else found

    return search


def is_in_template(match: Any) -> bool:
    holder = match.getparent() if isinstance(match, XPathString) else match.parent
    return holder is not None and any(getattr(node, "tag", "") == "template" for node in (holder, *holder.ancestors))


def _element_or_text(match: Node | str) -> Element | str | None:
    if isinstance(match, Element | str):
        return match
    return match.root if isinstance(match, Document) else match.data if isinstance(match, Comment) else match.text


def attribute(match: Any, name: str, xml: bool) -> str | None:
    return match.attr(name.rpartition(":")[2] if xml else name) if isinstance(match, Element) else None

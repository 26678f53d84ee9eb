"""What a selector looks in: a page, a row of it, or a value."""

from typing import Any

from crawler.documents import markup
from crawler.documents.json_text import parse_json
from crawler.documents.markup import Element
from crawler.documents.page import Page
from crawler.documents.query import Query

__all__ = ["ElementScope", "Query", "Scope", "ValueScope", "scope_of"]


class Scope:
    """What a selector looks in: the whole page, or one of the subclasses."""

    __slots__ = ("page",)

    def __init__(self, page: Page) -> None:
        self.page = page

    def select(self, query: Query, first: bool = False) -> list[Any]:
        return self.page.find(query, first=first)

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

    def select(self, query: Query, first: bool = False) -> list[Any]:
        return self.page.find(query, self.element, first=first)

    def whole(self) -> Any:
        return self.element

    def source(self) -> Any:
        return markup.source_of(self.element, self.page.is_xml)

    def data(self) -> Any:
        return parse_json(markup.text_of(self.element, self.page.is_xml))


class ValueScope(Scope):
    """A JSON value or a piece of text."""

    __slots__ = ("_tree", "value")

    def __init__(self, page: Page, value: Any) -> None:
        self.page, self.value = page, value
        self._tree: Element | None = None

    def select(self, query: Query, first: bool = False) -> list[Any]:
        if not isinstance(self.value, str):
            return []
        if self._tree is None:
            self._tree = markup.parse_html(self.value)
        return query.in_tree(self._tree, first=first)

    def whole(self) -> Any:
        return self.value

    source = data = whole


def scope_of(page: Page, match: Any) -> Scope:
    return ElementScope(page, match) if isinstance(match, Element) else ValueScope(page, match)

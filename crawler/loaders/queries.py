"""What a selector looks in: a page, a row of it, or a value."""

import re
from contextlib import suppress
from typing import Any

from turbohtml import Text, XPath

from crawler.config.selectors import css_to_xpath
from crawler.documents import markup
from crawler.documents.json_text import parse_json
from crawler.documents.markup import Element
from crawler.documents.page import Page
from crawler.documents.query import Query
from crawler.documents.tables import Table, heading_key

__all__ = ["ElementScope", "Query", "Scope", "TextScope", "ValueScope", "scope_of", "text_nodes"]

_LEADS_OUT = re.compile(r"(?:following|preceding|ancestor|parent)[a-z-]*::|(?:^|[(|]\s*)\.\.")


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

    @property
    def is_data(self) -> bool:
        return self.page.is_data

    def column(self, heading: str) -> list[Any]:
        """The cells under a heading: of a page all of them, and of a row its own."""
        page = self.page
        if page.is_data and isinstance(page.data, list):
            return [cell for row in page.data for cell in ValueScope(page, row).column(heading)]
        return [cell for row in page.select("tr") for cell in ElementScope(page, row).column(heading)]

    def is_heading(self, headings: list[str]) -> bool:
        """Whether it is a table's row of headings, which is no item."""
        return False


class ElementScope(Scope):
    __slots__ = ("element",)

    def __init__(self, page: Page, element: Element) -> None:
        self.page = page
        self.element = element

    def select(self, query: Query, first: bool = False) -> list[Any]:
        return self.page.find(query, self.element, first=first)

    def whole(self) -> Any:
        return self.element

    def source(self) -> Any:
        return markup.source_of(self.element, self.page.is_xml)

    def data(self) -> Any:
        return parse_json(markup.text_of(self.element, self.page.is_xml))

    @property
    def is_data(self) -> bool:
        return False

    def column(self, heading: str) -> list[Any]:
        if self.element.tag == "table":
            table = self._table(self.element)
            return [cell for row in table.rows for cell in table.under(heading, row) or ()]
        return self._under(heading) or []

    def is_heading(self, headings: list[str]) -> bool:
        return any(self._under(heading) is None for heading in headings)

    def _under(self, heading: str) -> list[Element] | None:
        row = self.element.closest("tr")
        element = row and row.closest("table")
        return self._table(element).under(heading, row) if row and element else []

    def _table(self, element: Element) -> Table:
        tables = self.page.derive(_tables)
        return tables.get(element) or tables.setdefault(element, Table(element))


def _tables(page: Page) -> dict[Element, Table]:
    return {}


class ValueScope(Scope):
    """A JSON value or a piece of text."""

    __slots__ = ("_tree", "value")

    def __init__(self, page: Page, value: Any) -> None:
        self.page = page
        self.value = value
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

    @property
    def is_data(self) -> bool:
        return isinstance(self.value, dict | list)

    def column(self, heading: str) -> list[Any]:
        if not isinstance(self.value, dict):
            return []
        if (cell := self.value.get(heading)) is not None:
            return [cell]
        wanted = heading_key(heading)
        return [cell for key, cell in self.value.items() if cell is not None and heading_key(key) == wanted][:1]


class TextScope(ValueScope):
    """A text node, such as a line between two `<br>`, from which an axis leads into the page."""

    __slots__ = ("node",)

    def __init__(self, page: Page, node: Text, value: Any) -> None:
        """`value` is its text, or what `regex` and `process` made of that."""
        super().__init__(page, value)
        self.node = node

    def select(self, query: Query, first: bool = False) -> list[Any]:
        if query.xpath and _LEADS_OUT.search(query.xpath):
            return query.in_tree(self.node, self.page.is_xml)  # type: ignore[arg-type]
        return super().select(query, first)


def text_nodes(page: Page, query: Query | None) -> list[Text]:
    """Those that a query selects, but for blank ones. The engine gives only strings, so a predicate notes the nodes."""
    nodes: list[Any] = []

    def note(context: Any) -> bool:
        nodes.append(context.context_node)
        return False

    if query and not page.is_data and re.search(r"text\(\)|::text", query.xpath or query.css or ""):
        functions: Any = {(None, "note"): note}
        with suppress(ValueError, TypeError):  # it gives a string, or needs more than plain XPath
            XPath(f"({query.xpath or css_to_xpath(query.css)})[note()]", extensions=functions)(page.tree)
    return [node for node in nodes if isinstance(node, Text) and node.data.strip()]


def scope_of(page: Page, match: Any) -> Scope:
    return ElementScope(page, match) if isinstance(match, Element) else ValueScope(page, match)

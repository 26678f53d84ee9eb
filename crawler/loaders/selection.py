"""The select stage: finds a field's matches, and turns each into the value that the later stages see."""

import re
from collections import deque
from collections.abc import Callable, Iterator
from itertools import chain, islice
from typing import Any, Literal, TypeVar

from itemloaders.processors import MapCompose
from turbohtml import Text

from crawler import urls
from crawler.config.each import Hooks
from crawler.config.expressions import maps_each_element
from crawler.config.pages import Selector
from crawler.config.site import Site
from crawler.config.template import MissingValueError, fill, fill_json
from crawler.documents import digits, markup, xml
from crawler.documents.json_text import Jmes
from crawler.documents.markup import Element
from crawler.documents.page import Page
from crawler.documents.query import Query, attribute
from crawler.items import Values
from crawler.loaders.processors import Context, narrow_stages, new_context, process_stages, run
from crawler.loaders.queries import Scope, TextScope, ValueScope, scope_of, text_nodes

Want = Literal["text", "raw text", "number", "digits", "presence", "link", "link or text", "html", "element"]
"""What the later stages need from an element. `digits` is text less hidden digits; `number` also marks raised ones."""
S = TypeVar("S", bound=Selector)
Find = Callable[[Scope, Values], list[Any]]
_URL_AS_TEXT = re.compile(r"(?:https?:/)?/\S*")


class Selection:
    def __init__(self, selector: Selector, want: Want, site: Site | None = None, jmes_first: str | None = None) -> None:
        """`jmes_first` picks the HTML in which to select."""
        self.selector = selector
        self.want = want
        self._site = site
        selects = selector.css or selector.xpath
        self.query = Query(selector.css, selector.xpath, attr=selector.attr) if selects else None
        self._unwanted = Query(selector.remove, None) if selector.remove else None
        self._column: str | None = getattr(selector, "column", None)
        self._jmes_first = Jmes(jmes_first) if jmes_first else None
        self._plain_query = None if selector.source or self._column or jmes_first else self.query
        # A dash makes two amounts a range, which is refused. The parts of a date need only a space.
        is_rewritten = any(step.sub or step.call for step in getattr(selector, "process", ()))
        self._digit_gap = " – " if want == "number" else "" if is_rewritten else " "
        self.find: Find = self._finder()
        """The matches in a scope, given the fields that came before."""

    def values(self, scope: Scope, context: Context) -> list[Any]:
        """What all its matches give."""
        taken = [self.take(match, context) for match in self.find(scope, context["names"])]
        return [value[0] if type(value) is list else value for value in taken if value is not None]

    def one_by_one(self, scope: Scope, context: Context) -> Iterator[list[Any]]:
        """The same, each in a list, for a field that may need no more than the first."""
        tried = 0
        if self._plain_query and not scope.page.is_xml:
            matches = scope.select(self._plain_query, first=True)
            for match in matches:
                if (value := self.take(match, context)) is not None:
                    yield value if type(value) is list else [value]
            if (tried := len(matches)) != 1:
                return
        for match in self.find(scope, context["names"])[tried:]:
            if (value := self.take(match, context)) is not None:
                yield value if type(value) is list else [value]

    def _finder(self) -> Find:
        selector = self.selector
        if selector.value is not None:
            return self._fixed_value
        if header := selector.header:
            return lambda scope, names: _as_list(scope.page.header(header))
        if selector.builtin:
            from crawler.loaders.builtins import compile_builtin

            site = self._site or Site()
            builtin = compile_builtin(selector, site.locale, site.timezone)
            return lambda scope, names: _as_list(builtin(scope.page, names))
        find = self._inner_finder()
        if pick := self._jmes_first:
            find = _inside(lambda scope, names: _as_list(pick(scope.data())), find)
        if column := self._column:
            find = _inside(lambda scope, names: scope.column(column), find)
        if source := selector.source:
            find = _inside(lambda scope, names: _as_list(names.get(source)), find)
        return find

    def _inner_finder(self) -> Find:
        selector = self.selector
        if query := self.query:
            return self._links if self.want == "link" else lambda scope, names: scope.select(query)
        if attr := selector.attr:
            return lambda scope, names: _as_list(attribute(scope.whole(), attr, scope.page.is_xml))
        if selector.regex is not None and not (selector.remove or self._column):
            return lambda scope, names: [scope.source()]
        if selector.jmes is not None:
            return lambda scope, names: [scope.data()]
        return lambda scope, names: [scope.whole()]

    def _links(self, scope: Scope, names: Values) -> list[Any]:
        page = scope.page
        assert self.query
        if not (page.is_xml and page.derive(_has_xml_base)):
            return scope.select(self.query)
        return [
            urls.resolve(xml.base_of(holder, page.url), match) if holder and isinstance(match, str) else match
            for holder, match in self.with_holders(scope)
        ]

    def with_holders(self, scope: Scope) -> list[tuple[Element | None, Any]]:
        """The query's matches, each with the element that it is, or whose attribute or text it is."""
        assert self.query
        if (split := self.query.holders) is None:
            return [(match if isinstance(match, Element) else None, match) for match in scope.select(self.query)]
        holders = [match for match in scope.select(split[0]) if isinstance(match, Element)]
        return [(holder, text) for holder in holders for text in split[1].in_tree(holder, scope.page.is_xml)]

    def _fixed_value(self, scope: Scope, names: Values) -> list[Any]:
        value = self.selector.value
        try:
            if self.want.startswith("link") and isinstance(value, str):
                return [fill(value, names, url_encoding=scope.page.query_encoding)]
            return _as_list(fill_json(value, names))
        except MissingValueError:
            return []

    def take(self, match: Any, loader_context: Context) -> Any:
        """The value of one match. One that is a list comes inside another, as MapCompose needs it."""
        if type(match) is str:
            return self._take_string(match)
        if not isinstance(match, Element):
            return [match] if type(match) is list else match
        page: Page = loader_context["page"]
        want = self.want
        is_xml = page.is_xml
        if is_xml and want == "link" and page.derive(_has_xml_base):
            link = self._take_link(match, is_xml)
            return link and urls.resolve(xml.base_of(match, page.url), link)
        if unwanted := self._unwanted:
            match = markup.without(match, lambda element: unwanted.in_tree(element, is_xml, in_row=True))
        if want == "text":
            return markup.text_of(match, is_xml) or None
        if want in ("number", "digits") and not is_xml and digits.has_parts(match):
            css = page.derive(_style_sheets)
            return digits.number_text(match, css, raises=want == "number", gap=self._digit_gap) or None
        if want == "element":
            return match
        if want == "html":
            return markup.source_of(match, is_xml)
        if want in ("link", "link or text"):
            return self._take_link(match, is_xml)
        return markup.text_of(match, is_xml) or ("" if want == "presence" else None)

    def _take_string(self, text: str) -> str | None:
        if self.want == "raw text":
            return text
        if self.query or self.selector.attr:
            text = text.strip()
        return text if text or self.want == "presence" else None

    def _take_link(self, match: Element, is_xml: bool) -> str | None:
        if (link := markup.own_link(match)) is not None:
            return link.strip() or None
        if is_xml or self.want == "link or text":
            return markup.text_of(match, is_xml) or None
        if match.tag == "a":
            return None
        return markup.inner_link(match) or (text if _URL_AS_TEXT.fullmatch(text := markup.text_of(match)) else None)


def _inside(outer: Find, inner: Find) -> Find:
    return lambda scope, names: [
        match for value in outer(scope, names) for match in inner(scope_of(scope.page, value), names)
    ]


def _has_xml_base(page: Page) -> bool:
    return b"xml:base" in page.body


def _style_sheets(page: Page) -> str:
    return digits.style_sheets(page.tree)


def _as_list(value: Any) -> list[Any]:
    return value if type(value) is list else [] if value is None else [value]


class Finder:
    """A selector that is no field, for `rows`, `empty` and a login's `check`."""

    def __init__(self, selector: Selector, want: Want, site: Site | None = None, hooks: Hooks | None = None) -> None:
        self._variants = []
        for variant, jmes_first in variants_of(selector):
            stages = [*narrow_stages(variant), *process_stages(variant, hooks or {})]
            selection = Selection(variant, "text" if stages else want, site, jmes_first)
            self._variants.append((selection, MapCompose(*(stage for _, stage in stages))))
        self.selection = self._variants[0][0]
        is_only_jmes = selector.model_fields_set <= {"jmes", "process"}
        self._takes_single_lines = bool(is_only_jmes and selector.jmes and maps_each_element(selector.jmes))

    def __call__(self, scope: Scope, names: Values) -> list[Any]:
        selection, processor = self._variants[-1 if len(self._variants) > 1 and scope.is_data else 0]
        taken = selection.values(scope, new_context(scope.page, names))
        return run(processor, taken, scope.page, names)

    def rows(self, whole: Scope, names: Values) -> Iterator[Scope] | None:
        """A scope for each match, or None if there is none. A text node keeps its place in the page."""
        page = whole.page
        if nodes := text_nodes(page, self.selection.query):
            scopes = list(self._rows_in_place(whole, names, deque(nodes)))
            return iter(scopes) if scopes else None
        matches = self._matches(whole, names)
        first = list(islice(matches, 1))
        return (scope_of(page, match) for match in chain(first, matches)) if first else None

    def _matches(self, whole: Scope, names: Values) -> Iterator[Any]:
        if self._takes_single_lines and (lines := whole.page.lines) is not None:
            for value in lines:
                yield from self(ValueScope(whole.page, [value]), names)
        else:
            yield from self(whole, names)

    def _rows_in_place(self, whole: Scope, names: Values, nodes: deque[Text]) -> Iterator[Scope]:
        page = whole.page
        selection, processor = self._variants[0]
        for match in selection.values(whole, new_context(page, names)):
            node = nodes.popleft() if nodes and nodes[0].data.strip() == match else None
            for value in run(processor, [match], page, names):
                yield scope_of(page, value) if node is None else TextScope(page, node, value)

    def matches(self, scope: Scope, names: Values) -> bool:
        return any(value is not False for value in self(scope, names))


def variants_of(selector: S) -> list[tuple[S, str | None]]:
    """The selector for markup and, if it differs, for data: there `jmes` comes first and gives the HTML."""
    if selector.jmes is None or not (selector.css or selector.xpath):
        return [(selector, None)]
    return [(selector, None), (selector.model_copy(update={"jmes": None}), selector.jmes)]

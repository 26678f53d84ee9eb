"""The select stage: finds a field's matches, and turns each into the value that the later stages see."""

import re
from collections.abc import Callable
from typing import Any, Literal

from crawler.config.pages import Selector
from crawler.config.site import Site
from crawler.config.template import MissingValueError, fill, fill_json
from crawler.documents import markup
from crawler.documents.markup import Element
from crawler.documents.query import Query, attribute
from crawler.items import Values
from crawler.loaders.processors import Chain, Context, narrow_stages
from crawler.loaders.queries import Scope, scope_of

Want = Literal["text", "raw text", "presence", "link", "link or text", "html", "element"]
"""What the later stages need from an element."""
_URL_AS_TEXT = re.compile(r"(?:https?:/)?/\S*")


class Selection:
    def __init__(self, selector: Selector, want: Want, site: Site | None = None) -> None:
        self.selector, self.want, self._site = selector, want, site
        selects = selector.css or selector.xpath
        self.query = Query(selector.css, selector.xpath, attr=selector.attr) if selects else None
        self._unwanted = Query(selector.remove, None) if selector.remove else None
        self.find: Callable[[Scope, Values], list[Any]] = self._finder()
        """The matches in a scope, given the fields that came before."""

    def _finder(self) -> Callable[[Scope, Values], list[Any]]:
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
        inside = self._inner_finder()
        if source := selector.source:
            return lambda scope, names: [
                match for value in _as_list(names.get(source)) for match in inside(scope_of(scope.page, value), names)
            ]
        return inside

    def _inner_finder(self) -> Callable[[Scope, Values], list[Any]]:
        selector = self.selector
        if query := self.query:
            return lambda scope, names: scope.select(query)
        if attr := selector.attr:
            return lambda scope, names: _as_list(attribute(scope.whole(), attr, scope.page.is_xml))
        if selector.regex is not None and not selector.remove:
            return lambda scope, names: [scope.source()]
        if selector.jmes is not None:
            return lambda scope, names: [scope.data()]
        return lambda scope, names: [scope.whole()]

    def _fixed_value(self, scope: Scope, names: Values) -> list[Any]:
        value = self.selector.value
        try:
            if self.want.startswith("link") and isinstance(value, str):
                return [fill(value, names, url_encoding=scope.page.query_encoding)]
            return _as_list(fill_json(value, names))
        except MissingValueError:
            return []

    def take(self, match: Any, loader_context: Context) -> Any:
        """The first processor of every field."""
        if type(match) is str:
            return self._take_string(match)
        if not isinstance(match, Element):
            return [match] if type(match) is list else match
        xml = loader_context["page"].is_xml
        if self._unwanted:
            unwanted = self._unwanted
            match = markup.without(match, lambda element: unwanted.in_tree(element, xml, in_row=True))
        want = self.want
        if want == "text":
            return markup.text_of(match, xml) or None
        if want == "element":
            return match
        if want == "html":
            return markup.source_of(match, xml)
        if want.startswith("link"):
            return self._take_link(match, xml)
        return markup.text_of(match, xml) or ("" if want == "presence" else None)

    def _take_string(self, text: str) -> str | None:
        if self.want == "raw text":
            return text
        if self.query or self.selector.attr:
            text = text.strip()
        return text if text or self.want == "presence" else None

    def _take_link(self, match: Element, xml: bool) -> str | None:
        if (link := markup.own_link(match)) is not None:
            return link.strip() or None
        text = markup.text_of(match, xml)
        if match.tag == "a" and not xml and self.want == "link":
            return None
        if xml or self.want == "link or text":
            return text or None
        return markup.inner_link(match) or (text if _URL_AS_TEXT.fullmatch(text) else None)


class Finder:
    """A selector that is no field, for `rows`, `empty` and a login's `check`."""

    def __init__(self, selector: Selector, want: Want, site: Site | None = None) -> None:
        stages = [stage for _, stage in narrow_stages(selector)]
        self.selection = Selection(selector, "text" if stages else want, site)
        self._chain = Chain(self.selection.take, *stages)

    def __call__(self, scope: Scope, names: Values) -> list[Any]:
        return self._chain(self.selection.find(scope, names), {"page": scope.page, "names": names})

    def matches(self, scope: Scope, names: Values) -> bool:
        return any(value is not False for value in self(scope, names))


def _as_list(value: Any) -> list[Any]:
    return value if type(value) is list else [] if value is None else [value]

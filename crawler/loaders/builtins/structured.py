"""The data that a page marks up for machines: JSON-LD, microdata, OpenGraph, and the state of Nuxt and Next.js."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from crawler.documents import markup
from crawler.documents.json_ld import JsonLd, Types, linked, read_scripts, short_name
from crawler.documents.json_text import Incomplete, read_json
from crawler.documents.markup import Element
from crawler.documents.page import Page
from crawler.errors import PageError, UnreadableError
from crawler.items import Values

_OPEN_GRAPH_PREFIXES = ("og:", "article:", "product:", "book:", "profile:", "music:", "video:")
_LINK_ATTRIBUTES = {
    **dict.fromkeys(["a", "area", "link"], "href"),
    **dict.fromkeys(["audio", "embed", "iframe", "img", "source", "track", "video"], "src"),
    "object": "data",
}
_VALUE_ATTRIBUTES = {"data": "value", "meter": "value", "input": "value", "time": "datetime"}
_MAX_DEPTH = 20
_MAX_VISITS = 500_000


def reader(jmes: str | None) -> Callable[[Page], Values]:
    """Reads only the kinds that `jmes` names."""
    views: dict[str, Callable[[Page], Any]]
    views = {"jsonld": _linked_json_ld, "microdata": microdata, "opengraph": open_graph}
    if jmes and jmes.startswith((*views, *_FRAMEWORKS)):
        views = {name: view for name, view in (views | _FRAMEWORKS).items() if name in jmes}

    def read(page: Page) -> Values:
        found: Values = dict.fromkeys(views)
        reason = ""
        for name, view in views.items():
            try:
                found[name] = page.derive(view)
            except UnreadableError as error:
                reason = f"lacks the page's {name} data, which {error}"
        if "jsonld" in views and (faults := page.derive(_read_json_ld).faults):
            reason = f"lacks a JSON-LD script that cannot be read: {markup.collapse(faults[0][:200])[:60]}"
        return Incomplete(found, reason) if reason and jmes else found

    return read


def json_ld(page: Page) -> list[Values]:
    """Every top-level object, as it is written."""
    found: JsonLd = page.derive(_read_json_ld)
    return found.nodes


def _read_json_ld(page: Page) -> JsonLd:
    scripts = page.select("script[type]")
    return read_scripts([script.text for script in scripts if "ld+json" in (script.attr("type") or "").lower()])


def _linked_json_ld(page: Page) -> list[Values]:
    return linked(json_ld(page))


def _nuxt(page: Page) -> Any:
    for script in page.select("script#__NUXT_DATA__, script[data-nuxt-data]"):
        return read_json(script.text)
    scripts = (script.text.lstrip() for script in page.select("script"))
    return next((read_json(code) for code in scripts if code.startswith("window.__NUXT__")), None)


def _next(page: Page) -> list[Values]:
    from crawler.documents.next_data import component_props

    for script in page.select("script#__NEXT_DATA__"):
        match read_json(script.text):
            case {"props": dict(props)}:
                return [one for one in (props.get("pageProps"), props) if isinstance(one, dict)]
    try:
        return component_props([script.text for script in page.select("script")])
    except RecursionError:
        raise UnreadableError("is nested too deep") from None


_FRAMEWORKS = {"nuxt": _nuxt, "next": _next}


def script_data(page: Page) -> Values:
    """`nuxt` and `next`, where the page has them and they can be read."""
    found = {}
    for name, view in _FRAMEWORKS.items():
        with suppress(UnreadableError, PageError):
            if data := page.derive(view):
                found[name] = data
    return found


def open_graph(page: Page) -> Values:
    """`og:title` is `title`; the other prefixes stay."""
    found: Values = {}
    for tag in page.select("meta[content]"):
        keys = ((tag.attr(name) or "").strip().lower() for name in ("property", "name"))
        key = next((key for key in keys if key.startswith(_OPEN_GRAPH_PREFIXES)), None)
        if key and (text := markup.collapse(tag.attr("content") or "")):
            _add(found, key.removeprefix("og:"), text)
    return found


def _add(item: Values, name: str, value: Any) -> None:
    """A property that has several different values is a list."""
    known = item.setdefault(name, value)
    if isinstance(known, list):
        known.append(value)
    elif known != value:
        item[name] = [known, value]


def microdata(page: Page) -> list[Values]:
    """The top-level items, shaped as JSON-LD is."""
    if not (scopes := page.select("[itemscope]")):
        return []
    items = _Microdata(page)
    return [items.read(scope, ()) for scope in scopes if not items.is_property(scope)]


class _Microdata:
    def __init__(self, page: Page) -> None:
        self._page = page
        wanted = {name for element in page.select("[itemref]") for name in _words(element, "itemref")}
        with_ids = page.select("[id]") if wanted else []
        self._referred = {name: element for element in reversed(with_ids) if (name := element.attr("id")) in wanted}
        self._visits_left = _MAX_VISITS  # items that refer to each other multiply

    def is_property(self, scope: Element) -> bool:
        if "itemprop" not in scope.attrs:
            return False
        return scope.attr("id") in self._referred or any("itemscope" in one.attrs for one in markup.ancestors(scope))

    def read(self, scope: Element, outer: tuple[Element, ...]) -> Values:
        item: Values = {}
        if kinds := [short_name(kind) for kind in _words(scope, "itemtype")]:
            item["@type"] = Types(kinds) if kinds[1:] else kinds[0]
        if identifier := scope.attr("itemid"):
            item["@id"] = identifier.strip()
        path = (*outer, scope)
        for element in self._properties(scope):
            if "itemscope" not in element.attrs:
                value: Any = self._value(element)
            elif element in path or len(path) > _MAX_DEPTH:
                continue
            else:
                value = self.read(element, path)
            if value:
                for name in _words(element, "itemprop"):
                    _add(item, short_name(name), value)
        return item

    def _properties(self, scope: Element) -> Iterator[Element]:
        referred = [self._referred[name] for name in _words(scope, "itemref") if name in self._referred]
        pending = [*reversed(referred), *reversed(markup.children(scope))]
        while pending and self._visits_left:
            self._visits_left -= 1
            element = pending.pop()
            if element.attr("itemprop"):
                yield element
            if "itemscope" not in element.attrs:
                pending += reversed(markup.children(element))

    def _value(self, element: Element) -> str | None:
        if content := element.attr("content"):
            return markup.collapse(content)
        if link := element.attr(_LINK_ATTRIBUTES.get(element.tag, "content")):
            return self._page.resolve(link) or link.strip()
        stated = element.attr(_VALUE_ATTRIBUTES.get(element.tag, "content"))
        return stated.strip() if stated else markup.text_of(element, self._page.is_xml)


def _words(element: Element, attribute: str) -> list[str]:
    return (element.attr(attribute) or "").split()

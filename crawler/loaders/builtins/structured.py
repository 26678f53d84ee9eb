"""The data that a page marks up for machines: JSON-LD, microdata and OpenGraph."""

import re
from collections.abc import Callable, Iterator
from html import unescape
from typing import Any

from crawler.documents import markup
from crawler.documents.json_text import parse_json
from crawler.documents.markup import Element
from crawler.documents.page import Page
from crawler.documents.scanner import Group
from crawler.errors import PageError
from crawler.items import Values, storable

_SCRIPTS = 'script[type*="ld+json" i]::text'
_WRAPPING = re.compile(r"\A(?:\s|<!--|/\*.{0,200}?\*/|//[^\n{\[]*(?:\[CDATA\[)?|<!\[CDATA\[|\ufeff)++", re.S)
_STRING_OR_BRACKET = re.compile(r'"(?:[^"\\]|\\.)*+"?|[\[\]{}]', re.S)
_STRING = re.compile(r'"(?:[^"\\]|\\.|"(?!\s*+(?:[:}\]"]|,\s*+[\]}"{\[\d]|\Z)))*+"?', re.S)
_ENTITY = re.compile(r"&(?:#\d{1,7}|#x[0-9a-fA-F]{1,6}|\w+);")
_OPEN_GRAPH: Group = (
    ("meta", "css"),
    tuple((f"meta::attr({name})", "css") for name in ("content", "property", "name")),
)
_OPEN_GRAPH_PREFIXES = ("og:", "article:", "product:", "book:", "profile:", "music:", "video:")
_ITEMSCOPE = re.compile(rb"itemscope", re.I)
_LINK_ATTRIBUTES = {
    **dict.fromkeys(["a", "area", "link"], "href"),
    **dict.fromkeys(["audio", "embed", "iframe", "img", "source", "track", "video"], "src"),
    "object": "data",
}
_VALUE_ATTRIBUTES = {"data": "value", "meter": "value", "input": "value", "time": "datetime"}
_MAX_DEPTH = 20
_MAX_VISITS = 500_000


def reader(jmes: str | None) -> Callable[[Page], Values]:
    """Reads only the kinds that `jmes` names, since microdata needs the page's tree."""
    views = {"jsonld": json_ld, "microdata": microdata, "opengraph": open_graph}
    if jmes and jmes.startswith(tuple(views)):
        views = {name: view for name, view in views.items() if name in jmes}
    return lambda page: {name: page.derive(view) for name, view in views.items()}


def json_ld(page: Page) -> list[Values]:
    """Every top-level object, with lists and `@graph` unpacked."""
    return [node for script in page.values(_SCRIPTS) for value in _parse_script(script) for node in _nodes(value)]


def _parse_script(script: str) -> Iterator[Any]:
    script = _WRAPPING.sub("", script)
    if "&quot;" in script and '"' not in script:
        script = unescape(script)
    try:
        for part in _top_level_values(script) if re.search(r"}[\s,;]*{", script) else [script]:
            value = parse_json(part) or parse_json(_mended(part))
            yield storable(_unescaped(value) if "&" in part or "\\u0026" in part else value)
    except (PageError, RecursionError):  # one absurdly nested script does not cost the page
        return


def _top_level_values(script: str) -> list[str]:
    """Some scripts hold several objects, one after another."""
    parts, depth, start = [], 0, 0
    for token in _STRING_OR_BRACKET.finditer(script):
        if token[0] in "{[":
            start, depth = start if depth else token.start(), depth + 1
        elif token[0] in "}]" and depth:
            depth -= 1
            if not depth:
                parts.append(script[start : token.end()])
    return [*parts, script[start:]] if depth else parts


def _mended(source: str) -> str:
    """Templates paste text into JSON with its quotes and line ends as they are, and forget commas."""

    def escaped(string: re.Match[str]) -> str:
        inner = re.sub(r'\\.|"', lambda found: '\\"' if found[0] == '"' else found[0], string[0][1:-1])
        comma = "," if re.compile(r'\s*"').match(source, string.end()) else ""
        return f'"{markup.collapse(inner)}"{comma}'

    return _STRING.sub(escaped, source)


def _unescaped(value: Any) -> Any:
    """Only whole entities, so that `?a=1&copy=2` stays a URL."""
    if isinstance(value, str):
        return _ENTITY.sub(lambda entity: unescape(entity[0]), value)
    if isinstance(value, dict):
        return {key: _unescaped(inner) for key, inner in value.items()}
    return [_unescaped(inner) for inner in value] if isinstance(value, list) else value


def _nodes(value: Any, depth: int = 0) -> Iterator[Values]:
    if isinstance(value, list) and depth < _MAX_DEPTH:
        for inner in value:
            yield from _nodes(inner, depth + 1)
    elif isinstance(value, dict) and depth < _MAX_DEPTH:
        if value.keys() - {"@context", "@graph", "@id"}:
            yield {key: inner for key, inner in value.items() if key != "@graph"}
        yield from _nodes(value.get("@graph"), depth + 1)


def open_graph(page: Page) -> Values:
    """`og:title` is `title`; the other prefixes stay."""
    found: Values = {}
    for content, *names in page.scan(_OPEN_GRAPH):
        keys = (name[0].strip().lower() for name in names if name)
        key = next((key for key in keys if key.startswith(_OPEN_GRAPH_PREFIXES)), None)
        if key and content and (text := markup.collapse(content[0])):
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
    if not _ITEMSCOPE.search(page.body):
        return []
    items = _Microdata(page)
    tops = page.tree.xpath("//*[@itemscope][not(@itemprop) or not(ancestor::*[@itemscope])]")
    return [
        items.read(element, ()) for element in tops if "itemprop" not in element.attrib or not items.refers(element)
    ]


class _Microdata:
    def __init__(self, page: Page) -> None:
        self._page = page
        wanted = {name for names in page.tree.xpath("//@itemref") for name in names.split()}
        with_ids = page.tree.xpath("//*[@id]") if wanted else []
        self._referred = {element.get("id"): element for element in reversed(with_ids) if element.get("id") in wanted}
        self._visits_left = _MAX_VISITS  # items that refer to each other multiply

    def refers(self, element: Element) -> bool:
        return element.get("id") in self._referred

    def read(self, scope: Element, outer: tuple[Element, ...]) -> Values:
        item: Values = {}
        for kind in scope.get("itemtype", "").split():
            _add(item, "@type", _short(kind))
        if identifier := scope.get("itemid"):
            item["@id"] = identifier.strip()
        path = (*outer, scope)
        for element in self._properties(scope):
            if "itemscope" not in element.attrib:
                value: Any = self._value(element)
            elif element in path or len(path) > _MAX_DEPTH:
                continue
            else:
                value = self.read(element, path)
            if value:
                for name in element.get("itemprop").split():
                    _add(item, _short(name), value)
        return item

    def _properties(self, scope: Element) -> Iterator[Element]:
        referred = [self._referred[name] for name in scope.get("itemref", "").split() if name in self._referred]
        pending = [*reversed(referred), *reversed(scope)]
        while pending and self._visits_left:
            self._visits_left -= 1
            element = pending.pop()
            if element.get("itemprop"):
                yield element
            if element.get("itemscope") is None:
                pending += reversed(element)

    def _value(self, element: Element) -> str | None:
        if content := element.get("content"):
            return markup.collapse(content)
        if link := element.get(_LINK_ATTRIBUTES.get(element.tag, "content")):
            return self._page.resolve(link) or link.strip()
        stated = element.get(_VALUE_ATTRIBUTES.get(element.tag, "content"))
        return stated.strip() if stated else markup.text_of(element, self._page.is_xml)


def _short(name: str) -> str:
    return re.sub(r"^https?://(?:www\.)?schema\.org/", "", name)

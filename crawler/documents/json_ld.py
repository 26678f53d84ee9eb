"""JSON-LD as sites write it: faulty, in several scripts, and with parts that refer to each other."""

import re
from collections.abc import Iterator
from html import unescape
from typing import Any, NamedTuple

from crawler.documents.json_text import parse_json
from crawler.errors import PageError
from crawler.items import Values, storable

_WRAPPING = re.compile(r"\A(?:\s|<!--|/\*.{0,200}?\*/|//[^\n{\[]*(?:\[CDATA\[)?|<!\[CDATA\[|\ufeff)++", re.S)
_STRING_OR_BRACKET = re.compile(r'"(?:[^"\\]|\\.)*+"?|[\[\]{}]', re.S)
_STRING = re.compile(r'"(?:[^"\\]|\\.|"(?!\s*+(?:[:}\]"]|,\s*+[\]}"{\[\d]|\Z)))*+"?', re.S)
_ENTITY = re.compile(r"&(?:#\d{1,7}|#x[0-9a-fA-F]{1,6}|\w+);")
_VOCABULARY = re.compile(r"^(?:https?://(?:www\.)?schema\.org/|schema:)")
_MAX_DEPTH = 20
_MAX_HOPS = 3
_MAX_COPIES = 20_000


class JsonLd(NamedTuple):
    nodes: list[Values]
    """Every top-level object, with lists and `@graph` unpacked."""
    faults: list[str]
    """The source of what could not be read."""


class Types(list[str]):
    """Several types. It equals each of them, so that `[?"@type"=='Product']` finds a product that is also a car."""

    def __eq__(self, other: object) -> bool:
        return other in self if isinstance(other, str) else super().__eq__(other)


Types.__name__ = "list"  # JMESPath's functions know an array by this name


def short_name(name: str) -> str:
    return _VOCABULARY.sub("", name)


def read_scripts(scripts: list[str]) -> JsonLd:
    faults: list[str] = []
    nodes = [node for script in scripts for value in _parse_script(script, faults) for node in _nodes(value)]
    return JsonLd(nodes, faults)


def linked(nodes: list[Values]) -> list[Values]:
    """With the object itself in place of each `{"@id": …}` that names one, and with plain type names."""
    known: dict[str, Values] = {}
    for node in _objects(nodes):
        if isinstance(name := node.get("@id"), str):
            known[name] = node | known.get(name, {})
    room = _MAX_COPIES

    def copied(value: Any, path: tuple[Any, ...], hops: int) -> Any:
        nonlocal room
        if isinstance(value, list):
            return [copied(inner, path, hops) for inner in value]
        if not isinstance(value, dict):
            return value
        name = value.get("@id")
        room -= bool(hops)
        if isinstance(name, str) and name not in path and path and hops < _MAX_HOPS and room > 0:
            value, hops = known[name] | value, hops + (len(known[name]) > len(value))
        return {
            key: _types(inner) if key == "@type" else copied(inner, (*path, name), hops) for key, inner in value.items()
        }

    return [copied(node, (), 0) for node in nodes]


def _objects(value: Any) -> Iterator[Values]:
    if isinstance(value, dict):
        yield value
    for inner in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _objects(inner)


def _types(value: Any) -> Any:
    if isinstance(value, list):
        return Types(map(_types, value))
    return short_name(value) if isinstance(value, str) else value


def _parse_script(script: str, faults: list[str]) -> Iterator[Any]:
    script = _WRAPPING.sub("", script)
    if "&quot;" in script and '"' not in script:
        script = unescape(script)
    try:
        for part in _top_level_values(script) if re.search(r"}[\s,;]*{", script) else [script]:
            value = parse_json(part) or parse_json(_mended(part))
            if value is None and part.strip() not in ("", "[]", "{}", "null"):
                faults.append(part)
            yield storable(_unescaped(value) if "&" in part or "\\u0026" in part else value)
    except (PageError, RecursionError):  # one absurdly nested script does not cost the page
        faults.append(script)


def _top_level_values(script: str) -> list[str]:
    """Some scripts hold several objects, one after another."""
    parts = []
    depth = 0
    start = 0
    for token in _STRING_OR_BRACKET.finditer(script):
        if token[0] in "{[":
            start = start if depth else token.start()
            depth = depth + 1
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
        return '"' + " ".join(inner.split()) + '"' + comma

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

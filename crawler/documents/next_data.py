"""The data of a Next.js page: the props of its components."""

import json
import re
from collections.abc import Iterator
from typing import Any

from crawler.documents.object_graphs import as_tree
from crawler.errors import UnreadableError
from crawler.items import Values

_PUSH = re.compile(r'__next_f\.push\(\[1,\s*("(?:[^"\\]++|\\.)*+")', re.S)
_ROW = re.compile(rb"\s*([0-9a-f]*):(?:T([0-9a-f]+),|([A-Z]*)([^\n]*))")
_REFERENCE = re.compile(r"\$[L@QW]?([0-9a-f]+)((?::[^:]+)*)")
_ELEMENT_PARTS = {"type": 1, "key": 2, "props": 3}


def component_props(scripts: list[str]) -> list[Values]:
    """From the stream that the app router writes in pieces, as React's server components send it."""
    try:
        stream = "".join(json.loads(piece) for script in scripts for piece in _PUSH.findall(script))
        rows = dict(_rows(stream.encode("utf-16", "surrogatepass").decode("utf-16", "replace").encode()))
    except ValueError:
        raise UnreadableError("has Next.js data that is damaged or cut short") from None
    reader = _Stream(rows)
    for name in rows:
        reader.row(name)
    found: list[Values] = as_tree([props for props in reader.props if props])
    return found


def _rows(stream: bytes) -> Iterator[tuple[str, Any]]:
    position = 0
    while row := _ROW.match(stream, position):
        position = row.end()
        if row[2]:  # a long text, with its length in bytes
            position += int(row[2], 16)
            text = stream[row.end() : position].decode()
            yield row[1].decode(), f"${text}" if text.startswith("$") else text
        elif row[4] and not row[3]:  # a capital marks an import, a hint or an error
            yield row[1].decode(), json.loads(row[4])


class _Stream:
    def __init__(self, rows: dict[str, Any]) -> None:
        self._rows = rows
        self._read: dict[str, Any] = {}
        self.props: list[Values] = []

    def row(self, name: str) -> Any:
        if name not in self._read:
            self._read[name] = None
            self._read[name] = self._plain(self._rows.get(name))
        return self._read[name]

    def _plain(self, value: Any) -> Any:
        match value:
            case ["$", kind, _, dict(given), *_]:
                props: Values = {}
                if str(kind).startswith("$"):  # a tag's attributes are in the HTML already
                    self.props.append(props)
                read = {name: self._plain(inner) for name, inner in given.items()}
                props |= {name: inner for name, inner in read.items() if name != "children"}
                return None
            case list():
                return list(map(self._plain, value))
            case dict():
                return {name: self._plain(inner) for name, inner in value.items()}
            case str() if value.startswith("$"):
                return self._special(value)
        return value

    def _special(self, text: str) -> Any:
        if reference := _REFERENCE.fullmatch(text):
            return self._at(reference[1], reference[2].split(":")[1:]) if reference[2] else self.row(reference[1])
        if text.startswith(("$$", "$D", "$n")):  # a plain dollar sign, a date, a large integer
            return text[1:] if text[1] == "$" else text[2:]
        return None

    def _at(self, name: str, path: list[str]) -> Any:
        """An object that occurs twice is written once, and then named by its path."""
        place = ":".join([name, *path])
        if place not in self._read:
            value: Any = self._rows.get(name)
            for step in path:
                if isinstance(value, str) and (reference := _REFERENCE.fullmatch(value)) and not reference[2]:
                    value = self._rows.get(reference[1])
                try:
                    value = value[_ELEMENT_PARTS.get(step) or int(step)] if isinstance(value, list) else value[step]
                except (LookupError, TypeError, ValueError):
                    raise UnreadableError("has Next.js data with a reference that leads nowhere") from None
            self._read[place] = None
            self._read[place] = self._plain(value)
        return self._read[place]

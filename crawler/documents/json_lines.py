"""JSON Lines, and other JSON values that follow each other, as one list."""

import io
import json
import re
from collections.abc import Iterator
from typing import Any

import msgspec

from crawler.errors import PageError

_BETWEEN_INDENTED_VALUES = re.compile(rb"(?<=\n[}\]])\s*\n(?=[{\[])")


class JsonLines:
    """The values of a file, each decoded as it is reached. Together they take three times the memory of its text."""

    def __init__(self, body: bytes) -> None:
        self._body = body

    def __iter__(self) -> Iterator[Any]:
        return (_value(*text) for text in self._texts())

    def __len__(self) -> int:
        return sum(1 for _ in self._texts())

    def _texts(self) -> Iterator[tuple[bytes, str, int]]:
        lines = io.BytesIO(self._body)
        if lines.readline().strip() in (b"{", b"["):
            texts = _BETWEEN_INDENTED_VALUES.split(self._body)
            return ((text, "value", number) for number, text in enumerate(texts, 1))
        lines.seek(0)
        return ((line, "line", number) for number, line in enumerate(lines, 1) if not line.isspace())


def read_json_lines(body: bytes) -> list[Any]:
    return list(JsonLines(body))


def _value(text: bytes, unit: str, number: int) -> Any:
    try:
        return msgspec.json.decode(text)  # it shares the keys between lines, which halves the memory
    except (ValueError, RecursionError):
        pass
    try:
        return json.loads(text.decode(errors="replace"), strict=False)  # NaN, tabs and stray bytes
    except (ValueError, RecursionError):
        raise PageError(f"the JSON Lines file cannot be read: {unit} {number} is cut short, or is not JSON") from None

"""JSON Lines, and other JSON values that follow each other, as one list."""

import io
import json
import re
from typing import Any

import msgspec

_BETWEEN_INDENTED_VALUES = re.compile(rb"(?<=\n[}\]])\s*\n(?=[{\[])")


def read_json_lines(body: bytes) -> list[Any]:
    lines = io.BytesIO(body)
    if lines.readline().strip() in (b"{", b"["):
        return [_value(text, "value", number) for number, text in enumerate(_BETWEEN_INDENTED_VALUES.split(body), 1)]
    lines.seek(0)
    return [_value(line, "line", number) for number, line in enumerate(lines, 1) if not line.isspace()]


def _value(text: bytes, unit: str, number: int) -> Any:
    try:
        return msgspec.json.decode(text)  # it shares the keys between lines, which halves the memory
    except ValueError:
        pass
    try:
        return json.loads(text.decode(errors="replace"), strict=False)  # NaN, tabs and stray bytes
    except ValueError:
        raise ValueError(f"{unit} {number} is cut short, or is not JSON") from None

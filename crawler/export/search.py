"""Finding and ordering values as a reader sees them, in any script. It is done here, so that all stores agree."""

import re
import unicodedata
from collections.abc import Iterable
from functools import cache
from itertools import takewhile
from typing import Any
from urllib.parse import unquote

from crawler.export.shapes import as_text
from crawler.items import is_empty

_ACCENTS = re.compile("[\u0300-\u036f]")
_CHARACTERS_COMPARED = 100


def folded(text: str) -> str:
    """Without case and accents. It goes by way of capitals, where the dotless i meets the dotted."""
    if text.isascii():
        return text.lower()
    return _ACCENTS.sub("", unicodedata.normalize("NFKD", text).upper().casefold())


def mentions(values: Iterable[Any], search: str) -> bool:
    """Whether the text is in one of the values, at any depth. A URL counts with and without its escapes."""
    if not search:
        return True
    wanted = folded(search)
    for text in map(_text_of, values):  # one by one, since most are ASCII, which folds far faster
        if wanted in folded(text) or ("%" in text and wanted in folded(unquote(text))):
            return True
    return False


def _text_of(value: Any) -> str:
    if type(value) is str:
        return value
    if isinstance(value, dict | list):
        return ", ".join(map(_text_of, value.values() if isinstance(value, dict) else value))
    return "" if value is None else as_text(value)


def sort_key(value: Any) -> tuple[bool, float | str] | None:
    """Numbers come before texts, and a list counts as its first member. None for an empty value."""
    if is_empty(value):
        return None
    if isinstance(value, list):
        return sort_key(value[0])
    if isinstance(value, int | float):
        return False, value
    text = unicodedata.normalize("NFC", _text_of(value).lstrip()[:_CHARACTERS_COMPARED])
    return True, "".join(map(_letter_weights, text))


@cache
def _letter_weights(character: str) -> str:
    """Its place in Unicode's default alphabet, case and accents aside. Asking for each text would take far longer."""
    return "".join(map(chr, takewhile(bool, _collator().sort_key(character))))


@cache
def _collator() -> Any:
    from pyuca import Collator

    return Collator()

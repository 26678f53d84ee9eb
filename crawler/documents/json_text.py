"""JSON as pages hold it, and JMESPath into it."""

import json
import re
from typing import Any

import jmespath
from itemloaders.processors import SelectJmes

from crawler.errors import PageError

_GUARD = re.compile(
    r"\s*(?:\)\]\}',?|while\s*\(1\);|for\s*\(;;\);|(?:/\*\*/)?\s*[\w$.]+\s*\(|<!--|(?://\s*)?<!\[CDATA\[)\s*"
)
_STRING_OR_WORD = re.compile(
    r""""(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'|\bundefined\b|\bvoid 0\b|![01]\b|(?<=[{,])\s*\d+(?=\s*:)""", re.S
)
_WORDS = {"undefined": "null", "void 0": "null", "!0": "true", "!1": "false"}
_MAX_DEPTH = 500
_DECODER = json.JSONDecoder(strict=False)


def parse_json(text: str) -> Any:
    """The JSON value or JavaScript literal that the text begins with, or None."""
    text = text.lstrip()
    if guard := _GUARD.match(text):  # JSONP, and prefixes against script inclusion
        text = text[guard.end() :]
    if not text.startswith(("{", "[")):
        return _whole_scalar(text)
    try:
        return _DECODER.raw_decode(text)[0]
    except RecursionError:
        raise PageError(f"JSON is nested more than {_MAX_DEPTH} deep") from None
    except ValueError:
        return _parse_literal(text)


def _whole_scalar(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return None


def _parse_literal(text: str) -> Any:
    import pyjson5

    def as_json5(match: re.Match[str]) -> str:
        word = match[0].strip()
        return f'"{word}"' if word.isdigit() else _WORDS.get(word, word)

    try:
        return pyjson5.decode(_STRING_OR_WORD.sub(as_json5, text), maxdepth=_MAX_DEPTH, some=True)
    except pyjson5.Json5NestingTooDeep:
        raise PageError(f"JSON is nested more than {_MAX_DEPTH} deep") from None
    except (pyjson5.Json5Exception, ValueError):
        return None


class Jmes(SelectJmes):
    """SelectJmes that walks a plain dotted path itself, and finds nothing in data of another shape."""

    def __init__(self, json_path: str) -> None:
        super().__init__(json_path)
        plain = re.fullmatch(r"[A-Za-z_]\w*(\.[A-Za-z_]\w*)*", json_path, re.A)
        self._keys = json_path.split(".") if plain else None

    def __call__(self, value: Any) -> Any:
        if self._keys is None:
            try:
                return super().__call__(value)
            except (jmespath.exceptions.JMESPathTypeError, TypeError):
                return None
            except jmespath.exceptions.JMESPathError as error:
                raise PageError(f"JMESPath {self.json_path}: {error}") from None
        for key in self._keys:
            if not isinstance(value, dict):
                return None
            value = value.get(key)
        return value

"""JSON as pages hold it, and JMESPath into it."""

import json
import re
from typing import Any

import jmespath
from itemloaders.processors import SelectJmes

from crawler.config.expressions import Compiled
from crawler.documents.object_graphs import CUT_SHORT, Code, as_tree, is_nuxt_payload, unflattened
from crawler.errors import PageError, UnreadableError

_GUARD = re.compile(
    r"(?:\)\]\}',?|while\s*\(1\);|for\s*\(;;\);|(?:/\*\*/)?\s*(?!JSON\.parse)[\w$.]+\s*\(|<!--|(?://\s*)?<!\[CDATA\["
    r"|window\.__NUXT__\s*=|(?:/\*.*?\*/\s*|//[^\n]*\n\s*)++)\s*",
    re.S,
)
_DATA_START = re.compile(r"""[{\[]|JSON\.parse\s*\(|\(\s*(?:function\b|[{\[])|["'](?:\{\s*\\?"|\[\s*\{)""")
_MAX_DEPTH = 200
_DECODER = json.JSONDecoder(strict=False)


class Incomplete(dict[str, Any]):
    """An object from which a part is missing, since that could not be read."""

    def __init__(self, found: dict[str, Any], reason: str) -> None:
        super().__init__(found)
        self.reason = reason


def parse_json(text: str) -> Any:
    """The JSON value or JavaScript data that the text begins with, or None."""
    try:
        return read_json(text)
    except UnreadableError:
        return None


def read_json(text: str, *, keeps_code: bool = False) -> Any:
    """As `parse_json`, but raises UnreadableError where the text begins as data and then cannot be read."""
    text = text.lstrip()
    if guard := _GUARD.match(text):  # JSONP, and prefixes against script inclusion
        text = text[guard.end() :]
    if not _DATA_START.match(text):
        return _whole_scalar(text)
    try:
        value = _read_data(text, keeps_code)
        if type(value) is str:  # the argument of JSON.parse
            value = _read_data(value, keeps_code)
        return unflattened(value) if is_nuxt_payload(value) else value
    except RecursionError:
        raise PageError(f"JSON is nested more than {_MAX_DEPTH} deep") from None


def _whole_scalar(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return None


def _read_data(text: str, keeps_code: bool) -> Any:
    try:
        return _DECODER.raw_decode(text)[0]
    except json.JSONDecodeError as error:
        if error.pos >= len(text.rstrip()) or error.msg.startswith("Unterminated"):
            raise UnreadableError(CUT_SHORT) from None
    except ValueError:
        raise UnreadableError("holds a number of thousands of digits") from None
    from crawler.documents.javascript import read_expression

    value = read_expression(f'"{text}"' if text.startswith(('{\\"', '[{\\"')) else text)
    if type(value) is Code or (type(value) is list and set(map(type, value)) == {Code}):
        raise UnreadableError("is code and not data; `render` runs it")
    return as_tree(value, keeps_code=keeps_code)


class Jmes(SelectJmes):
    """SelectJmes that finds nothing in data of another shape."""

    def __init__(self, json_path: str) -> None:
        super().__init__(json_path)
        self.compiled_path = Compiled(json_path)

    def __call__(self, value: Any) -> Any:
        try:
            return SelectJmes.__call__(self, value)
        except (jmespath.exceptions.JMESPathTypeError, TypeError):
            return None
        except jmespath.exceptions.JMESPathError as error:
            raise PageError(f"JMESPath {self.json_path}: {error}") from None

    def pick(self, value: Any) -> Any:
        """From data, or from text that holds data. Raises UnreadableError where an unreadable part may be the one."""
        if type(value) is str and (data := read_json(value, keeps_code=True)) is not None:
            found = self(data)
            for one in found if type(found) is list else [found]:
                if type(one) is Code:
                    raise UnreadableError(f"has `{one.source}` there, which is code and not data; `render` runs it")
            return as_tree(found)
        if type(value) is not Incomplete:
            return self(value)
        if (found := self(dict(value))) is None or found == []:
            raise UnreadableError(value.reason)
        return found

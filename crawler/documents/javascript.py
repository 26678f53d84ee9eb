"""Reads the data in a JavaScript expression without running it. What only running would tell is left as `Code`."""

import json
import re
from base64 import b64decode
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any
from urllib.parse import unquote

from crawler.documents.object_graphs import CUT_SHORT, Code
from crawler.errors import UnreadableError

_TOKEN = re.compile(
    r"""(?:\s++|//[^\n]*+|/\*.*?\*/)*+(?:(?P<string>"(?:[^"\\]++|\\.)*+"|'(?:[^'\\]++|\\.)*+'|`(?:[^`\\]++|\\.)*+`)"""
    r"|(?P<number>0[xXbBoO][\da-fA-F_]+|(?:\d[\d_]*+\.?\d*+|\.\d++)(?:[eE][-+]?\d+)?)n?"
    r"|(?P<name>[\w$]++)|(?P<end>\Z|[\"'`]|/\*)|(?P<mark>=>|[=!]==?|.))",  # what never closes is the end
    re.S,
)
_REGEX_REST = re.compile(r"(?:[^/\\\[\n]|\\.|\[(?:[^\]\\\n]|\\.){0,300}+\]){1,1000}+/")
_ESCAPE = re.compile(r"\\(?:u\{([\da-fA-F]{1,5})\}|u([\da-fA-F]{4})|x([\da-fA-F]{2})|(\r\n|.))", re.S)
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f", "v": "\v", "0": "\0", "\n": "", "\r\n": ""}
_CONSTANTS = {"true": True, "false": False, "null": None, "undefined": None, "NaN": None, "Infinity": None}
_ENDS = frozenset([",", "}", "]", ")", ";", ""])
_MAX_ARRAY = 100_000


def read_expression(source: str) -> Any:
    """The value that the source begins with. It may hold `Code`, and the same object in several places."""
    return _Reader(source).operand()


def _date(*arguments: Any) -> str:
    """With no offset where the script means the reader's own time zone."""
    match arguments:
        case [str(text)]:
            return text
        case [milliseconds]:
            return (datetime(1970, 1, 1, tzinfo=UTC) + timedelta(milliseconds=milliseconds)).isoformat()
    year, month, day, hour, minute, second = (*arguments, *(1, 0, 0, 0)[len(arguments) - 2 :])[:6]
    first = datetime(year + month // 12 + (1900 if year < 100 else 0), month % 12 + 1, 1)
    return (first + timedelta(days=day - 1, hours=hour, minutes=minute, seconds=second)).isoformat()


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "JSON.parse": lambda text: json.loads(text, strict=False),
    "decodeURIComponent": unquote,
    "atob": lambda text: b64decode(text).decode(),
    "Date": _date,
    "Date.UTC": lambda *parts: datetime.fromisoformat(_date(*parts)).replace(tzinfo=UTC).timestamp() * 1000,
    "Array": lambda *all: [None] * min(all[0], _MAX_ARRAY) if [*map(type, all)] == [int] else list(all),
    "Set": list,
    "Map": lambda pairs=(): {str(key): value for key, value in pairs},
    "Object.create": lambda _: {},
    "Object.freeze": lambda value: value,
}


class _Reader:
    def __init__(self, source: str) -> None:
        self._source = source
        self._variables: dict[str, Any] = {}
        self._go_to(0)

    def _go_to(self, position: int) -> None:
        token = _TOKEN.match(self._source, position)
        assert token and token.lastgroup
        self._kind = token.lastgroup
        self._end = token.end()
        self._text = token[self._kind]
        self._start = token.start(self._kind)

    def _take(self) -> str:
        if self._kind == "end":
            raise UnreadableError(CUT_SHORT)
        text = self._text
        self._go_to(self._end)
        return text

    def _took(self, text: str) -> bool:
        return self._text == text and bool(self._take())

    def _expect(self, text: str) -> None:
        start = self._start
        if self._take() != text:
            raise UnreadableError(f"is neither JSON nor JavaScript data from {self._source[start : start + 30]!r} on")

    def _value(self) -> Any:
        start = self._start
        value = self.operand()
        while type(value) is str and self._took("+"):
            other = self.operand()
            value = value + other if type(other) is str else Code("")
        if self._text in _ENDS and type(value) is not Code:
            return value
        is_operator = self._kind == "mark" or self._text in ("in", "instanceof")
        if not is_operator and type(value) is not Code:  # as where a quote was not escaped
            self._expect(",")
        self._go_to(start)
        self._skip()
        return Code(self._source[start : min(self._start, start + 60)].strip())

    def _skip(self, *, only_brackets: bool = False) -> None:
        """To the end of the expression, or past the brackets that open here."""
        depth = 0
        follows_value = False
        while depth or self._text not in _ENDS:
            if self._text == "/" and not follows_value and (regex := _REGEX_REST.match(self._source, self._end)):
                self._go_to(regex.end())
                follows_value = True
                continue
            follows_value = (self._kind != "mark" and self._text != "return") or self._text in (")", "]")
            text = self._take()
            depth += (text in ("(", "[", "{")) - (text in (")", "]", "}"))
            if only_brackets and not depth:
                return

    def operand(self) -> Any:
        kind = self._kind
        text = self._text
        if text in _ENDS and kind != "end":
            self._expect("a value")
        self._take()
        if kind == "string":
            return Code(text) if text[0] == "`" and "${" in text else _string(text)
        if kind == "number":
            return _number(text)
        if text == "{":
            return self._object()
        if text == "[":
            return self._list("]")
        if text == "(" and self._took("function"):
            return self._called_function()
        if text in ("-", "+", "!", "void"):
            return _signed(text, self.operand())
        if text == "(" and self._text in ("{", "["):
            value = self._value()
            return value if self._took(")") else Code(text)
        return self._named(self._take() if text == "new" else text) if kind == "name" else Code(text)

    def _named(self, name: str) -> Any:
        if name in _CONSTANTS or name in self._variables:
            return self._variables.get(name, _CONSTANTS.get(name))
        while self._took("."):
            name += f".{self._take()}"
        if name in _FUNCTIONS and self._took("("):
            arguments = self._list(")")
            with suppress(TypeError, ValueError, OverflowError):
                return _FUNCTIONS[name](*arguments)
        return Code(name)

    def _list(self, closing: str) -> list[Any]:
        values: list[Any] = []
        while not self._took(closing):
            values.append(None if self._text == "," else self._value())
            if self._text != closing:
                self._expect(",")
        return values

    def _object(self) -> dict[str, Any]:
        found = {}
        while not self._took("}"):
            start = self._start
            kind = self._kind
            key = _string(self._take()) if kind == "string" else self._take()
            if self._took(":"):
                found[key] = self._value()
            elif kind == "name" and self._text in (",", "}"):
                found[key] = self._variables.get(key, Code(key))
            elif key in ("[", ".", "*", "get", "set", "async") or self._text == "(":  # a method, spread or computed key
                self._go_to(start)
                self._skip()
            else:
                self._expect(":")
            if self._text != "}":
                self._expect(",")
        return found

    def _called_function(self) -> Any:
        """`(function (a, b) { a.x = b; return {…} }({}, 1))`, in which Nuxt 2 names each repeated value once."""
        if not self._took("("):
            return Code("function")
        names = []
        while not self._took(")"):
            names.append(self._take())
            self._took(",")
        body = self._start
        self._skip(only_brackets=True)
        is_closed = self._took(")")
        if not self._took("("):
            return Code("function")
        arguments = self._list(")")
        if not is_closed:
            self._expect(")")
        outer = self._variables
        end = self._start
        self._variables = outer | dict.fromkeys(names) | dict(zip(names, arguments, strict=False))
        self._go_to(body)
        value = self._returned()
        self._variables = outer
        self._go_to(end)
        return value

    def _returned(self) -> Any:
        """Anything but assignments before `return` could change the result, which is then unknown."""
        self._expect("{")
        while not self._took("return"):
            if self._text in ("var", "let", "const", ";", ","):
                self._take()
                continue
            holder: Any = self._variables
            key: Any = self._take()
            try:
                while self._text in (".", "["):
                    holder = holder[key]
                    key = self._take() if self._take() == "." else self._list("]")[0]
                self._expect("=")
                value = self._value()
                if type(holder) is list and key == len(holder):
                    holder.append(value)
                else:
                    holder[str(key) if type(holder) is dict else key] = value
            except (LookupError, TypeError, UnreadableError):
                return Code("function")
        return self._value()


def _string(token: str) -> str:
    if "\\" not in token:
        return token[1:-1]
    if token[0] == '"':
        with suppress(ValueError):
            return str(json.loads(token, strict=False))
    text = _ESCAPE.sub(_unescaped, token[1:-1])
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _unescaped(escape: re.Match[str]) -> str:
    code = escape[1] or escape[2] or escape[3]
    return chr(int(code, 16)) if code else _ESCAPED.get(escape[4], escape[4])


def _number(token: str) -> Any:
    try:
        return int(token, 0)
    except ValueError:
        with suppress(ValueError):
            if not token.isdigit():  # 010 is eight or ten
                return float(token)
    return Code(token)


def _signed(operator: str, value: Any) -> Any:
    if operator == "void":
        return None
    if type(value) not in (int, float, bool):
        return Code(operator)
    return not value if operator == "!" else -value if operator == "-" else +value

"""Keeps passwords and `${NAME}` values out of logs and the store, by putting their names in their place."""

import json
import re
from base64 import b64encode
from collections.abc import Callable, Collection
from typing import Any
from urllib.parse import quote, quote_plus, unquote

from ada_url import normalize_url

# A shorter value is hidden only as a whole part of a URL or form: elsewhere it would garble ordinary words.
MIN_LENGTH_IN_TEXT = 6
_PASSWORD_IN_URL = re.compile(r"\w://([^/\s:@]*):([^/\s]+)@")


class Secrets:
    def __init__(self) -> None:
        self._marks: dict[str, str] = {}
        self._values: dict[str, str] = {}
        self._pattern: re.Pattern[str] | None = None

    def __bool__(self) -> bool:
        return bool(self._marks)

    def add(self, name: str, value: str) -> None:
        """Registers a value in each spelling that it may take on its way through a request."""
        if not value or value in self._marks:
            return
        stem, count = name, 1
        while f"${{{name}}}" in self._values:
            count += 1
            name = f"{stem}{count}"
        spellings = (
            value,
            quote(value, safe=""),
            quote_plus(value),
            normalize_url("http://h/?" + value.replace("#", "%23")).partition("?")[2],
            quote(value),
            json.dumps(value)[1:-1],
        )
        for index, spelling in enumerate(spellings):
            if spelling and spelling not in self._marks:
                mark = f"${{{name}:{index}}}" if index else f"${{{name}}}"
                self._marks[spelling], self._values[mark] = mark, spelling
        self._pattern = None

    def add_password_in(self, url: str, name: str = "password") -> None:
        if found := _PASSWORD_IN_URL.search(url):
            user, password = found.groups()
            self.add(name, password)
            self.add(name, unquote(password))
            self.add(name, b64encode(unquote(f"{user}:{password}").encode()).decode())

    def hide(self, text: str, used: set[str] | None = None) -> str:
        """The text with marks such as `${NAME}` for secrets. The marks are added to `used`."""
        if not self._marks:
            return text
        if self._pattern is None:
            self._pattern = re.compile("|".join(map(_pattern, sorted(self._marks, key=len, reverse=True))))

        def mark(match: re.Match[str]) -> str:
            if used is not None:
                used.add(self._marks[match[0]])
            return self._marks[match[0]]

        return self._pattern.sub(mark, text)

    def hide_in(self, value: Any, used: set[str] | None = None) -> Any:
        """`hide` for every text in a JSON-like value."""
        return _map_texts(value, lambda text: self.hide(text, used)) if self._marks else value

    def reveal_in(self, value: Any, marks: Collection[str]) -> Any:
        """Undoes `hide_in` for just the marks that it made, so that a page cannot ask for a secret by name."""

        def reveal(text: str) -> str:
            for mark in marks:
                text = text.replace(mark, self._values.get(mark, mark))
            return text

        return _map_texts(value, reveal)


def _map_texts(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, str):
        return change(value)
    if isinstance(value, dict):
        return {key: _map_texts(inner, change) for key, inner in value.items()}
    return [_map_texts(inner, change) for inner in value] if isinstance(value, list | tuple) else value


def _pattern(value: str) -> str:
    if len(value) >= MIN_LENGTH_IN_TEXT:
        return re.escape(value)
    escaped = re.escape(value)
    return rf'(?<=[=/]){escaped}(?=[&/?#\s>"]|$)|(?<=:){escaped}(?=@)|(?<="){escaped}(?=")'


SECRETS = Secrets()
"""The secrets of this process. Logging is process-wide, so they are too."""

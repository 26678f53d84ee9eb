"""Keeps credentials out of logs and the store, by putting their names in their place."""

import html
import json
import re
from base64 import b64encode
from collections.abc import Callable, Collection, Mapping
from typing import Any
from urllib.parse import quote, quote_plus, unquote

from ada_url import normalize_url

# A shorter value, or a password like "secret", would turn up by chance.
# So it is hidden only after what stood before it in the site file.
MIN_LENGTH_IN_TEXT = 6
_PASSWORD_IN_URL = re.compile(r"\w://([^/\s:@]*):([^/\s]+)@")
_LEAD = re.compile(r"[\w-]*\W*\Z")
_MARK = re.compile(r"\$\{(?:\w+(?::\d+)?|\$)\}")
_DOLLAR = "${$}"
"""Stands for the `$` of what merely looks like a mark."""


class Secrets:
    def __init__(self) -> None:
        self.clear()

    def clear(self) -> None:
        self._marks: dict[str, str] = {}
        self._values = {_DOLLAR: "$"}
        self._leads: dict[str, set[str]] = {}
        self._pattern: re.Pattern[str] | None = None

    def __bool__(self) -> bool:
        return bool(self._marks)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Secrets) and self._values == other._values

    def add(self, name: str, value: str, before: str = "=", *, may_be_a_word: bool = False) -> None:
        """Registers a value in each spelling that it may take. `before` is the text ahead of it, such as `?key=`."""
        if not value:
            return
        self._pattern = None
        spellings = _spellings(value)
        if len(value) < MIN_LENGTH_IN_TEXT or (may_be_a_word and (value not in self._marks or value in self._leads)):
            lead = next(_LEAD.finditer(before))[0] or "="
            for spelling in spellings:
                self._leads.setdefault(spelling, set()).update((lead, lead.replace("=", '":"')))
        if value in self._marks:
            return
        stem, count = name, 1
        while f"${{{name}}}" in self._values:
            count += 1
            name = f"{stem}{count}"
        for index, spelling in enumerate(spellings):
            # Every mark has a value, since the secret before a rotation may have had more spellings than this one.
            mark = f"${{{name}:{index}}}" if index else f"${{{name}}}"
            self._values[mark] = spelling
            self._marks.setdefault(spelling, mark)

    def add_password_in(self, url: str, name: str = "password") -> None:
        if found := _PASSWORD_IN_URL.search(url):
            user, password = found.groups()
            self.add(name, password, f"{user}:", may_be_a_word=password.isalpha())
            self.add(name, unquote(password), f"{user}:", may_be_a_word=password.isalpha())
            self.add(name, b64encode(unquote(f"{user}:{password}").encode()).decode(), "Basic ")

    def hide(self, text: str, used: set[str] | None = None) -> str:
        """The text with marks such as `${NAME}` for secrets. With `used`, which collects them, it can be undone."""
        if not self._marks:
            return text
        if self._pattern is None:
            longest_first = sorted(self._marks, key=len, reverse=True)
            self._pattern = re.compile("|".join([*map(self._pattern_for, longest_first), _MARK.pattern]))
        if used is not None and text in self._leads:  # a short secret by itself, such as a header's value
            used.add(self._marks[text])
            return self._marks[text]

        def replace(match: re.Match[str]) -> str:
            mark = self._marks.get(match[0])
            if used is None:
                return mark or (match[0] if match[0] in self._values else "$" + self.hide(match[0][1:]))
            used.add(mark or _DOLLAR)
            return mark or _DOLLAR + self.hide(match[0][1:], used)

        return self._pattern.sub(replace, text)

    def hide_in(self, value: Any, used: set[str] | None = None) -> Any:
        """`hide` for every text in a JSON-like value."""
        return _map_texts(value, lambda text: self.hide(text, used)) if self._marks else value

    def reveal_in(self, value: Any, marks: Collection[str]) -> Any:
        """Undoes `hide_in` for just the marks that it made, so that a page cannot ask for a secret by name."""
        return _revealed(value, marks, self._values)

    def _pattern_for(self, spelling: str) -> str:
        escaped = re.escape(spelling)
        if spelling not in self._leads:
            return escaped
        after_lead = "|".join(f"(?<={re.escape(lead)}{escaped})" for lead in sorted(self._leads[spelling]))
        return rf"{escaped}(?:{after_lead})(?![\w%-]|\.\d)"


def _spellings(value: str) -> list[str]:
    """Stored marks hold places in this list, so it may only grow at its end."""
    in_url = value.replace("#", "%23")
    spellings = (
        value,
        quote(value, safe=""),
        quote_plus(value),
        normalize_url(f"http://h/?{in_url}").partition("?")[2],
        quote(value),
        json.dumps(value)[1:-1],
        normalize_url(f"http://h/-{in_url.replace('?', '%3F')}").removeprefix("http://h/-"),
        quote(value, safe="!$%&'()*+,"),  # as the password of a URL
        html.escape(value, quote=False),
        repr(value.encode())[2:-1],
    )
    return [spelling if len(spelling) >= len(value.strip()) > 0 else value for spelling in spellings]


def _revealed(value: Any, marks: Collection[str], values: Mapping[str, str]) -> Any:
    def reveal(match: re.Match[str]) -> str:
        return values.get(match[0], match[0]) if match[0] in marks else match[0]

    return _map_texts(value, lambda text: _MARK.sub(reveal, text))


def _map_texts(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, str):
        return change(value)
    if isinstance(value, dict):
        return {key: _map_texts(inner, change) for key, inner in value.items()}
    return [_map_texts(inner, change) for inner in value] if isinstance(value, list | tuple) else value


SECRETS = Secrets()
"""The credentials of every site in this process, for logs and the terminal. What is stored goes by `SiteSecrets`."""


class SiteSecrets(Secrets):
    """One site's credentials, which are hidden in all that is stored of that site."""

    def __init__(self) -> None:
        super().__init__()
        self.variables = Secrets()
        """All variables and passwords. Ids and item keys are made with these masked, to outlast their values."""

    def add_credential(self, name: str, value: str, before: str = "=", *, may_be_a_word: bool = False) -> None:
        for secrets in (self, SECRETS):
            secrets.add(name, value, before, may_be_a_word=may_be_a_word)

    def add_password(self, value: str, before: str) -> None:
        self.variables.add("password", value, before, may_be_a_word=value.isalpha())
        self.add_credential("password", value, before, may_be_a_word=value.isalpha())

    def add_password_in(self, url: str, name: str = "password") -> None:
        super().add_password_in(url, name)
        for secrets in (self.variables, SECRETS):
            secrets.add_password_in(url, name)

    def reveal_in(self, value: Any, marks: Collection[str]) -> Any:
        """A task of format 1 has marks for all variables."""
        return _revealed(value, marks, self.variables._values | self._values)

    def reveal_all(self, text: str) -> str:
        """For finding the id of a stored URL. Never for a request: a page could ask for a secret by name."""
        return str(self.reveal_in(text, self._values)) if self else text

"""Keeps credentials out of logs and the store, by putting their names in their place."""

import hashlib
import html
import json
import re
from base64 import b64encode, urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, quote_plus, unquote

from ada_url import normalize_url

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.ciphers.aead import AESSIV

# A shorter value, or a password like "secret", would turn up by chance.
# So it is hidden only after what stood before it in the site file.
MIN_LENGTH_IN_TEXT = 6
_SHORTEST_TOKEN = 8
_PASSWORD_IN_URL = re.compile(r"\w://([^/\s:@]*):([^/\s]+)@")
_LEAD = re.compile(r"[\w-]*\W*\Z")
_MARK = re.compile(r"\$\{(?:\w+(?::\d+|~[\w-]+)?|\$)\}")
_DOLLAR = "${$}"
"""Stands for the `$` of what merely looks like a mark."""


class Secrets:
    """Values to hide: those that are known from the start, and the latest of those that a crawl has come by."""

    _MOST_TOKENS = 2048

    def __init__(self) -> None:
        self.clear()

    def clear(self) -> None:
        self._marks: dict[str, str] = {}
        self._values = {_DOLLAR: "$"}
        self._leads: dict[str, set[str]] = {}
        self._pattern: re.Pattern[str] | None = None
        self._tokens: dict[str, str] = {}
        """Names by spelling, the oldest first. It is replaced and never changed, since other threads read it."""

    def __bool__(self) -> bool:
        return bool(self._marks or self._tokens)

    def __contains__(self, value: str) -> bool:
        return value in self._marks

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
        name = stem = re.sub(r"\W", "_", name)
        count = 1
        while f"${{{name}}}" in self._values:
            count += 1
            name = f"{stem}{count}"
        for index, spelling in enumerate(spellings):
            # Every mark has a value, since the secret before a rotation may have had more spellings than this one.
            mark = f"${{{name}:{index}}}" if index else f"${{{name}}}"
            self._values[mark] = spelling
            self._marks.setdefault(spelling, mark)

    def add_token(self, name: str, value: str) -> None:
        """Registers a credential that turned up during the crawl, of which there may be any number."""
        if len(value) < _SHORTEST_TOKEN or value in self._marks or value in self._tokens:
            return
        latest = self._tokens | dict.fromkeys(_spellings(value), re.sub(r"\W", "_", name))
        self._tokens = dict(list(latest.items())[-self._MOST_TOKENS :])

    def add_password_in(self, url: str, name: str = "password") -> None:
        if found := _PASSWORD_IN_URL.search(url):
            user, password = found.groups()
            self.add(name, password, f"{user}:", may_be_a_word=password.isalpha())
            self.add(name, unquote(password), f"{user}:", may_be_a_word=password.isalpha())
            self.add(name, b64encode(unquote(f"{user}:{password}").encode()).decode(), "Basic ")

    def hide(self, text: str, used: set[str] | None = None) -> str:
        """The text with marks such as `${NAME}` for secrets. With `used`, which collects them, it can be undone."""
        if not self:
            return text
        text = self._hide_known(text, used)
        for spelling, name in self._tokens.items():
            if spelling in text:
                mark = self._token_mark(name, spelling)
                text = text.replace(spelling, mark)
                if used is not None:
                    used.add(mark)
        return text

    def _token_mark(self, name: str, spelling: str) -> str:
        return f"${{{name}}}"

    def _hide_known(self, text: str, used: set[str] | None) -> str:
        if self._pattern is None:
            longest_first = sorted(self._marks, key=len, reverse=True)
            self._pattern = re.compile("|".join([*map(self._pattern_for, longest_first), _MARK.pattern]))
        if used is not None and text in self._leads:  # a short secret by itself, such as a header's value
            used.add(self._marks[text])
            return self._marks[text]

        def replace(match: re.Match[str]) -> str:
            mark = self._marks.get(match[0])
            if used is None:
                return mark or (match[0] if match[0] in self._values else "$" + self._hide_known(match[0][1:], None))
            used.add(mark or _DOLLAR)
            return mark or _DOLLAR + self._hide_known(match[0][1:], used)

        return self._pattern.sub(replace, text)

    def hide_in(self, value: Any, used: set[str] | None = None) -> Any:
        """`hide` for every text in a JSON-like value."""
        return _map_texts(value, lambda text: self.hide(text, used)) if self else value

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
        json.dumps(value)[1:-1].replace("/", "\\/"),  # as PHP writes JSON
        re.sub(r"[<>&'=+]", lambda sign: f"\\u{ord(sign[0]):04x}", json.dumps(value)[1:-1]),  # and Gson, Go or Rails
        re.sub(r"[<>&'+]", lambda sign: f"\\u{ord(sign[0]):04X}", json.dumps(value)[1:-1]),  # and .NET
        re.sub(r"%..", lambda escape: escape[0].lower(), quote(value, safe="")),
        quote(quote(value, safe=""), safe=""),  # in a URL that is itself a parameter
        html.escape(value),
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
"""The credentials of all sites in this process together, for logs and the terminal. A site's data goes by its own."""


class SiteSecrets(Secrets):
    """One site's credentials, which are hidden in all that is stored of that site."""

    _MOST_TOKENS = 128

    def __init__(self) -> None:
        super().__init__()
        self.variables = Secrets()
        """All variables and passwords. Ids and item keys are made with these masked, to outlast their values."""
        self._passphrase: Callable[[], str] | None = None

    def seal_tokens(self, store_key: Callable[[], str]) -> None:
        """From now on a token's mark holds the token, encrypted with the credentials that are registered so far.

        So another worker, a resumed run or a replay can send what a page gave, and a reader of the store cannot.
        A site without credentials takes `store_key`.
        """
        own = "\n".join(sorted(value for mark, value in self._values.items() if ":" not in mark))
        self._passphrase = partial(str, own) if self._marks else store_key

    def add_token(self, name: str, value: str) -> None:
        super().add_token(name, value)
        SECRETS.add_token(name, value)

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
        """Also undoes the marks of sealed tokens, and of variables that are no credentials."""
        tokens = {mark: self._unseal(mark) for mark in marks if "~" in mark}
        return _revealed(value, marks, self.variables._values | self._values | tokens)

    def reveal_all(self, text: str) -> str:
        """For finding the id of a stored URL. Never for a request: a page could ask for a secret by name."""
        sealed = [mark for mark in _MARK.findall(text) if "~" in mark]
        return str(self.reveal_in(text, [*sealed, *self._values])) if self or sealed else text

    @cached_property
    def _cipher(self) -> "AESSIV":
        """The same token always gives the same mark. The key is slow to derive, so that passwords are slow to guess."""
        from cryptography.hazmat.primitives.ciphers.aead import AESSIV

        passphrase = (self._passphrase() if self._passphrase else "").encode(errors="replace")
        return AESSIV(hashlib.scrypt(passphrase, salt=b"sitewright tokens", n=2**14, r=8, p=1))

    def _token_mark(self, name: str, spelling: str) -> str:
        if self._passphrase is None:
            return super()._token_mark(name, spelling)
        sealed = urlsafe_b64encode(self._cipher.encrypt(spelling.encode(), None))
        return f"${{{name}~{sealed.decode().rstrip('=')}}}"

    def _unseal(self, mark: str) -> str:
        """The mark stays as it is where the site's credentials have changed since."""
        from cryptography.exceptions import InvalidTag

        name, _, sealed = mark[2:-1].partition("~")
        with suppress(InvalidTag, ValueError):
            token = self._cipher.decrypt(urlsafe_b64decode(sealed + "=="), None).decode()
            self.add_token(name, token)
            return token
        return mark

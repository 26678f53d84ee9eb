"""Finds the credentials in a request, by the names under which they are sent."""

import re
from collections.abc import Container, Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote

from crawler.config.http import TOKEN_SLOT
from crawler.words import ascii_words

_CREDENTIAL_WORD = re.compile(
    r"(api|app|access|secret|private)?keys?|\w*(token|secret|password|passwd)s?"
    r"|o?auth|authorization|bearer|credentials?|pass|passphrase|pwd?|pin|sig|signature",
    re.I,
)
_SURE_NAME = re.compile(
    r"(api|app|access|secret|private|subscription|consumer|license|service)[-_.]?key$"
    r"|(access|api|auth|bearer|refresh|private)[-_.]?token$|(secret|password|passwd|authorization)$",
    re.I,
)
_PAGING_NAME = re.compile(r"page|next|prev|cursor|continu|start|after|sort", re.I)
_PARAMETER = re.compile(r"(?:^|[?&;] ?)([\w.-]+)=([^&#;\s]+)")
_JSON_MEMBER = re.compile(r'"([\w.-]+)"\s*:\s*"([^"\\]+)"')
_AUTH_SCHEME = re.compile(r"^[A-Za-z-]+ (?=\S+$)")
_UNSPACED = re.compile(r"[A-Za-z0-9_+-]{12,}")
_SWITCH_OF_KIND = re.compile(r"(?=[a-z][A-Z]|[A-Za-z]\d|\d[A-Za-z])")
_LONGER_THAN_WORDS = re.compile(r"[A-Za-z0-9]{28}")


class Credential(NamedTuple):
    """A value that is sent under a credential's name."""

    name: str
    value: str
    is_sure: bool
    """False for a name such as `key` or `token`, under which a page's id may be sent as well."""


@lru_cache(maxsize=1024)
def names_a_credential(name: str) -> bool:
    """By whole words, so that `KEYWORD` and `author` do not."""
    return any(map(_CREDENTIAL_WORD.fullmatch, ascii_words(name)))


def is_sent_as_credential(name: str) -> bool:
    """Whether a header or cookie of this name says who is asking."""
    return names_a_credential(name) or bool(re.search("cookie|sess|sid$", name, re.I))


def looks_random(value: str) -> bool:
    if _LONGER_THAN_WORDS.search(value):
        return True
    return any(len(_SWITCH_OF_KIND.findall(part)) >= 5 for part in _UNSPACED.findall(value))


def in_field(name: str, value: str) -> Iterator[Credential]:
    """The credential, if any, in one parameter of a query, form or JSON body."""
    if names_a_credential(name) and not _PAGING_NAME.search(name):
        yield Credential(name, value, bool(_SURE_NAME.search(name)))


def in_text(text: str) -> Iterator[Credential]:
    """The credentials in a URL, or in a form or JSON body."""
    if text.startswith(("{", "[")):
        pairs = _JSON_MEMBER.findall(text)
    else:
        pairs = _PARAMETER.findall(text) if "=" in text else []
    for name, value in pairs:
        yield from in_field(name, unquote(value))


def in_header(name: str, value: str) -> Iterator[Credential]:
    """The credentials in a header or cookie. No page's id is sent there, so a random value is sure."""
    if name.lower() == "cookie":
        for cookie, text in _PARAMETER.findall(value):
            yield from in_header(cookie, text)
    elif is_sent_as_credential(name) and not _PAGING_NAME.search(name):
        value = _AUTH_SCHEME.sub("", value)
        yield Credential(name, value, bool(_SURE_NAME.search(name)) or looks_random(value))


def in_request(url: str, headers: Mapping[str, str], body: str, vouched: Container[str] = ()) -> Iterator[Credential]:
    """The sure credentials of a request, and those of the others that look random and are among `vouched`."""
    found = [*in_text(url), *in_text(body)]
    for name, value in headers.items():
        found += in_header(name, value)
    for credential in found:
        if TOKEN_SLOT in credential.value:
            continue
        if credential.is_sure or (looks_random(credential.value) and credential.value in vouched):
            yield credential

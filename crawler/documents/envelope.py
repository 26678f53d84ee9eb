"""What an answer says of its list, beside the rows: a total, a flag for more, a cursor, an error.

APIs name these in countless ways, from few words. So a name is judged by its words, all of which must be about paging:
`totalCount` and `X-WP-Total` count rows, while `total_price` and `next_update` say nothing.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, TypeGuard

import orjson

from crawler.documents.json_lines import JsonLines
from crawler.documents.page import Page
from crawler.documents.parameters import Request, whole_number
from crawler.errors import PageError
from crawler.words import ascii_words

Path = Sequence[str | int]
Words = frozenset[str]


def _words(text: str) -> Words:
    return frozenset(text.split())


_HOLDERS = _words("meta metadata pagination paging pager info links link cursors cursor response header properties")
_HOLDERS |= _words("x wp odata hydra view")
_ROWS = _words("results result items item records record rows row hits elements entries objects data table list")
_TOTAL = _words("total filtered found matched")
_COUNT = _words("count number num nb")
_PAGE = _words("page pages")
_MORE = _words("more next exceeded truncated incomplete")
_LAST = _words("last done end")
_CURSOR = _words("next continue continuation")
_FILLERS = _words("has is of available current no index size value transfer limit stream url uri href token key mark")
_OFFSET = _words("offset skip start from")
_FAILURE = _words("error errors fail failed failure")
_KNOWN = _HOLDERS | _ROWS | _TOTAL | _COUNT | _PAGE | _MORE | _LAST | _CURSOR | _FILLERS | _OFFSET
_GLUED = re.compile(r"(?i)^(total|has|is|next|last|num|page)(?=(?:pages?|count|results|items|more|next|num)$)")
_NO_CURSOR = ("", "0", "-1", "null", "none", "false")
_NO_ERROR = re.compile(r"(?:0*|200|null|none|false|ok|success\w*|no[ _]?errors?)[.!]?", re.I)
_PLACES = ("cursor", "after", "offset")
_HEADER_LINK = re.compile(r"""<([^>]*)>[^<]*?;\s*rel\s*=\s*(?:"(?:[^"]*\s)?next[\s"]|'?next\b)""", re.I)
_LONGEST_ERROR = 200
MESSAGES = frozenset({"message", "msg", "detail"})


@dataclass(slots=True)
class Envelope:
    rows: list[Any] | JsonLines | None = None
    """The list that the rows are taken from, if the answer has it."""
    total: int = 0
    """The rows of all pages. 0 where it is not stated."""
    pages: int = 0
    page: int | None = None
    """This page's number."""
    has_more: bool | None = None
    cursors: dict[str, str | int] = field(default_factory=dict)
    """By name, the cursors and links that it gives for the following page."""
    places: dict[str, str] = field(default_factory=dict)
    """By name, cursors that do not say that there is a following page, such as a bare `after`."""
    counters: dict[str, int] = field(default_factory=dict)
    """By name, its own page number or offset."""
    numbers: set[int] = field(default_factory=set)
    """All whole numbers in it, among which is often the size of a page."""
    error: str = ""


def read_envelope(page: Page, path: Path, request: Request) -> Envelope:
    """`path` leads to the rows in the page's data."""
    envelope = Envelope()
    try:
        holders = _holders(page, path)
    except PageError:  # `regex` reads a table or calendar that its parser cannot
        holders = []
    if len(holders) > len(path) and isinstance(holders[-1], list | JsonLines):
        envelope.rows = holders[-1]
    envelope.error = error_in(holders[0]) if holders else ""
    own_name = frozenset(word for key in path[-1:] for word in _spellings(str(key)))
    totals: list[int] = []
    counts: list[int] = []
    for key, words, value in (*_in_headers(page), *_in_data(holders, path)):
        number = whole_number(value)
        if number is not None:
            envelope.numbers.add(number)
        elif key in _PLACES and value and isinstance(value, str):
            envelope.places[key] = value
        words -= own_name - _KNOWN
        if not words <= _KNOWN:
            continue
        if type(value) is bool:
            _note_flag(envelope, words, value)
        elif words & _CURSOR:
            _note_cursor(envelope, key, value)
        elif number is None or words & {"limit"}:
            continue
        elif is_counter(key):
            envelope.counters[key] = number
            envelope.page = number if "page" in words else envelope.page
        elif words & _PAGE:
            _note_page_count(envelope, words - _HOLDERS, number)
        elif words & _TOTAL:
            totals.append(number)
        elif words & _COUNT and number > len(envelope.rows or ()) and whole_number(request.get(key)) != number:
            counts.append(number)  # it may as well count this page's rows, or those that were asked for
    envelope.total = min(filter(None, totals or counts), default=0)
    return envelope


def next_in_header(page: Page) -> str | None:
    """The address of `rel=next` in its Link header."""
    found = _HEADER_LINK.search(page.header("link") or "")
    return found[1] if found else None


def is_address(value: Any) -> TypeGuard[str]:
    return isinstance(value, str) and value.startswith(("http://", "https://", "/", "?"))


def is_counter(name: str) -> bool:
    """Whether it names a page number or an offset."""
    return counts_rows(name) or words_of(name) - {"current", "number", "num", "no", "index"} in ({"page"}, {"p"})


def counts_rows(name: str) -> bool:
    words = words_of(name) - {"result", "page", "index", "at"}
    return len(words) == 1 and words <= _OFFSET


def error_in(data: Any) -> str:
    """The text of the error that an API reports, if it does."""
    if not isinstance(data, dict):
        return ""
    for key, value in data.items():
        words = words_of(key)
        is_error = words & _FAILURE and words <= _FAILURE | {"message", "msg", "description", "code"}
        is_count = type(value) is int and "error" not in words  # such as `failed: 2` in a report of jobs
        if is_error and not is_count and _tells_of_error(value):
            return message_of(data if isinstance(value, int) else value)
        is_unsuccessful = words in ({"success"}, {"ok"}) and value is False
        if is_unsuccessful or (words == {"status"} and str(value).lower() in _FAILURE):
            return message_of(data)
    return ""


def mere_message(data: Any) -> str:
    """The text of an answer that has a message, and no list or object that could hold rows."""
    if not isinstance(data, dict) or MESSAGES.isdisjoint(data):
        return ""
    return "" if any(isinstance(value, dict | list) for value in data.values()) else message_of(data)


def message_of(error: Any) -> str:
    """The words for people in an API's error, or else the error as it is."""
    if isinstance(error, list) and error:
        return message_of(error[0])
    if isinstance(error, dict):
        for key in ("message", "error_description", "detail", "msg", "error", "errors", "reason", "title"):
            if error.get(key) and not isinstance(error[key], int):
                return message_of(error[key])
    text = error if isinstance(error, str) else orjson.dumps(error, default=str).decode()
    return " ".join(text.split())[:_LONGEST_ERROR]


@lru_cache(maxsize=2048)
def words_of(name: str) -> Words:
    words = ascii_words(name[:100])
    return frozenset(part for word in words for part in _GLUED.sub(r"\1 ", word).split())


def _spellings(name: str) -> Words:
    return words_of(name) | {word.removesuffix("s") for word in words_of(name)}


def _tells_of_error(value: Any) -> bool:
    """Many APIs have their key for errors in every answer, with a word or code for none."""
    if isinstance(value, dict):
        return any(map(_tells_of_error, value.values()))
    return bool(value) and not _NO_ERROR.fullmatch(str(value))


def _holders(page: Page, path: Path) -> list[Any]:
    if not path and page.lines is not None:
        return [page.lines]
    return list(along(page.data, path)) if page.is_data else []


def along(data: Any, path: Path) -> Iterator[Any]:
    """The data, and what each step of the path leads to, as far as it goes."""
    yield data
    for key in path:
        try:
            data = data[key]
        except (KeyError, IndexError, TypeError):
            return
        yield data


def _in_headers(page: Page) -> Iterator[tuple[str, Words, Any]]:
    if link := next_in_header(page):
        yield "next", _words("next"), link
    for name, value in page.headers.items():
        if name.startswith(("x-", "total", "pagination")):
            yield name, words_of(name), {"true": True, "false": False}.get(value, value)
        elif name == "content-range" and not value.startswith("bytes"):
            yield name, _words("total"), value.rpartition("/")[2]


def _in_data(holders: Sequence[Any], path: Path) -> Iterator[tuple[str, Words, Any]]:
    """The plain values beside the rows and above them."""
    for holder, onward in zip(holders, [*path, None], strict=False):
        if isinstance(holder, dict):
            yield from _values_of({key: value for key, value in holder.items() if key != onward}, frozenset())
        elif onward == 1 and isinstance(holder, list) and len(holder) == 2 and isinstance(holder[0], dict):
            yield from _values_of(holder[0], frozenset())  # a pair of envelope and rows


def _values_of(holder: dict[str, Any], outer: Words, depth: int = 0) -> Iterator[tuple[str, Words, Any]]:
    for key, value in holder.items():
        words = words_of(key)
        if isinstance(value, dict):
            has_own_list = any(isinstance(inner, list) and inner for inner in value.values())
            if words and words <= _KNOWN and depth < 3 and not (has_own_list and words & _ROWS):
                yield from _values_of(value, outer | (words & (_TOTAL | _CURSOR)), depth + 1)
        elif not isinstance(value, list):
            yield key, outer | words, value
        elif words & {"link", "links"}:
            yield from _related_links(value)


def _related_links(links: list[Any]) -> Iterator[tuple[str, Words, Any]]:
    """Links that name their relation, as in OGC API, STAC and FHIR."""
    for link in links:
        if isinstance(link, dict) and "next" in (link.get("rel"), link.get("relation")):
            yield "next", _words("next"), link.get("href") or link.get("url")


def _note_flag(envelope: Envelope, words: Words, value: bool) -> None:
    if words & _MORE and not words & {"truncated", "incomplete", "exceeded"}:
        envelope.has_more = envelope.has_more or value
    elif words & _MORE and value:  # that a page is not cut short says nothing of further pages
        envelope.has_more = True
    elif words & _LAST:
        envelope.has_more = envelope.has_more or not value


def _note_cursor(envelope: Envelope, key: str, value: Any) -> None:
    if isinstance(value, str | int) and str(value).lower() not in _NO_CURSOR:
        envelope.cursors[key] = value


def _note_page_count(envelope: Envelope, words: Words, number: int) -> None:
    is_count = words - _PAGE <= _TOTAL | _COUNT | {"of"} and words not in ({"page"}, {"page", "number"})
    if is_count or words - {"number"} == {"last", "page"}:
        envelope.pages = number

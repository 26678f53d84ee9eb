"""Drafts `next` and `total`. Each way in which a list may go on is a guess, until its page has new rows."""

import re
from collections.abc import Iterator, Mapping

from crawler.authoring.inference import json_data
from crawler.authoring.inference.candidates import Match
from crawler.authoring.inference.locations import locations_in
from crawler.authoring.inference.rows import select_rows
from crawler.authoring.inference.search import learn_field
from crawler.authoring.inference.specs import Spec
from crawler.authoring.inference.target import Sample, Target
from crawler.authoring.learn.doubts import Cause, Doubt
from crawler.authoring.learn.draft import Draft, readers_of, site_text
from crawler.documents.envelope import counts_rows, is_counter, words_of
from crawler.documents.page import Page
from crawler.documents.parameters import Request, whole_number
from crawler.loaders.processors import Setting
from crawler.loaders.queries import Scope
from crawler.tasks import Kind, Link, PageResult, Task

_CURSOR_WORDS = frozenset({"cursor", "after", "token", "continuation", "next", "scroll", "marker"})
_OF = "of|out of|von|sur|de|di|van|av|af|z|из"
_SIZE_WORDS = frozenset({"limit", "size", "per", "take", "rows", "count", "first", "length"})


def total_on(page: Page, rows: int, setting: Setting) -> Spec | None:
    """A selector for a line such as "1 to 20 of 345", where the page does have those 20 rows."""
    stated = re.compile(rf"\D{{0,30}}1 ?(?:[-–—]|[^\W\d]+) ?{rows} (?:{_OF}) \d[\d,. ]*\D{{0,30}}", re.I)
    if page.is_data or not re.search(rf"\b{rows}\s+(?:{_OF})\s", page.text, re.I):
        return None
    lines = [one for one in locations_in(Scope(page)) if one.kind == "element" and stated.fullmatch(one.text)]
    if not lines:
        return None
    line = min(lines, key=lambda one: len(one.text))
    learned = learn_field(Target("total", {}, setting), [Sample(Scope(page), line.text)], known=[Match(line)])
    # Of all that `total` matches, the largest number counts.
    return learned.selector if learned and not learned.features["first_of_several"] else None


def request_key(link: Link) -> str:
    """What a fetched page is filed under."""
    return f"{link.url} {link.body}" if link.body else link.url


def ways_on(draft: Draft, page: Page, request: Link) -> Iterator[tuple[Spec | str, Link]]:
    """Values for `next`, each with the request that it makes, the likeliest first."""
    for way in ("auto", *(_ways_in_api(page, request) if page.is_data else ())):
        for link in _read(draft, way, page, request).next[:1]:
            yield way, link


def _ways_in_api(page: Page, request: Link) -> Iterator[Spec]:
    asked = Request(request.url, request.body).parameters()
    names = {name: name.rpartition(".")[2] for name in asked}
    for name, value in asked.items():
        if (number := whole_number(value)) is not None and is_counter(names[name]):
            counter = {"step": "rows"} if counts_rows(names[name]) else {"first": number + 1} if number != 1 else {}
            yield {"param": name} | counter
    cursors = [
        path
        for path, value in json_data.walk(page.data)
        if "[" not in path and isinstance(value, str) and words_of(json_data.last_key(path)) & _CURSOR_WORDS
        if not words_of(json_data.last_key(path)) & {"start", "prev", "previous", "before"}
    ]
    parameters = [name for name in asked if words_of(names[name]) & _CURSOR_WORDS]
    for path in cursors[:1]:
        usual = ["variables.after", "variables.cursor"] if "query" in asked and request.body else ["cursor", "after"]
        yield from ({"jmes": path, "param": name} for name in parameters or usual)
    if not any(map(is_counter, names.values())):
        yield {"param": "page"}
        yield {"param": "offset", "step": "rows"}


def _read(draft: Draft, way: Spec | str, page: Page, request: Link) -> PageResult:
    # Any field will do, and a constant is the quickest.
    text = site_text(Draft(draft.rows, {"row": {"value": 1}}, next=way), [], {})
    results: dict[tuple[str, str], PageResult] = page.derive(_results)
    if (key := (text, request_key(request))) not in results:
        task = Task("", request.url, "list", Kind.START, "", body=request.body, headers=request.headers)
        results[key] = readers_of(text)[0].read(page, task)
    return results[key]


def _results(page: Page) -> dict[tuple[str, str], PageResult]:
    return {}


def has_new_rows(draft: Draft, page: Page, following: Page) -> bool:
    assert draft.rows is not None
    known = {str(row.source()) for row in draft.rows.scopes}
    return any(str(row.source()) not in known for row in select_rows(draft.rows.selector, following))


def find_way_on(
    draft: Draft, page: Page, request: Link, fetched: Mapping[str, Page]
) -> tuple[Spec | str | None, Page | None, list[Doubt]]:
    """The value for `next`, the second page where that was fetched, and any doubt."""
    assert draft.rows is not None
    ways = [(way, fetched.get(request_key(link))) for way, link in ways_on(draft, page, request)]
    for way, following in ways:
        if following and has_new_rows(draft, page, following):
            return way, following, []
    # Nothing bears a guess out, but the page's own link or the request's own counter still holds for a longer list.
    asked = Request(request.url, request.body).parameters()
    for way, following in ways:
        is_stated = way == "auto" or (isinstance(way, dict) and way["param"] in asked)
        if is_stated and not (following and page.is_data and select_rows(draft.rows.selector, following)):
            return way, None, []
    sign = _read(draft, "auto", page, request).samples.get("unfinished/list")
    sizes = (whole_number(value) for name, value in asked.items() if words_of(name.rpartition(".")[2]) & _SIZE_WORDS)
    if not sign and len(draft.rows.records) in sizes:
        sign = "it has just as many rows as were asked for, so there may be more"
    doubts = [Doubt("next", Cause.ROWS_LEFT_OUT, f"{sign}; write `next` yourself")] if sign else []
    return None, None, doubts

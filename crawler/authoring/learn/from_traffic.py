"""Drafts a site from the requests that draw its pages, which cost far less than drawing them."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from crawler.authoring.inference.locations import locations_in, normal
from crawler.authoring.inference.specs import Spec
from crawler.authoring.learn.draft import Draft
from crawler.authoring.learn.examples import Examples, locate
from crawler.authoring.learn.from_examples import draft_one_item
from crawler.authoring.learn.traffic import Exchange
from crawler.documents.page import Page
from crawler.loaders.processors import Setting

_SHORTEST_SHOWN_TEXT = 4


def source_among(exchanges: Sequence[Exchange], drafts: Sequence[Draft], drawn: Page | None) -> Exchange | None:
    """The request whose answer has the page's data: a list before one item, and the first page of several."""
    shown = normal(drawn.text) if drawn else ""

    def worth(draft: Draft) -> tuple[object, ...]:
        rows = draft.rows.records if draft.rows else []
        texts = {one.normal for row in rows[:5] for one in locations_in(row) if len(one.text) >= _SHORTEST_SHOWN_TEXT}
        if draft.example_row:
            return len(rows) > 1, len(draft.fields), len(rows)
        return False, sum(text in shown for text in texts) + bool(draft.fields), len(rows) * len(draft.fields)

    usable = [
        (one, draft) for one, draft in zip(exchanges, drafts, strict=True) if draft.fields and one.posting is not None
    ]
    return max(usable, key=lambda pair: worth(pair[1]))[0] if usable else None


def with_detail_request(draft: Draft, examples: Examples, exchanges: Sequence[Exchange], setting: Setting) -> Draft:
    """Adds the request that has the examples that the list lacks, if a value of their row stands in it."""
    if draft.rows is None or draft.example_row is None:
        return draft
    answers = [(locate(examples, one.page, setting), one) for one in exchanges]
    for found, exchange in sorted(answers, key=lambda answer: -len(answer[0])):
        if found and (link := _link_to(exchange, draft)):
            detail = draft_one_item([exchange.page], found)
            fields = detail.fields | {"_address": {"builtin": "url"}}
            return replace(draft, detail_link=link, detail_fields=fields, doubts=draft.doubts + detail.doubts)
    return draft


def _link_to(exchange: Exchange, draft: Draft) -> Spec | None:
    assert draft.rows is not None and draft.example_row is not None
    posting = exchange.posting
    own = [one for one in locations_in(draft.example_row) if one.kind == "json" and "[" not in one.name[1:]]
    for location in sorted(own, key=lambda one: -len(one.text)) if posting is not None else ():
        values = [one.text for row in draft.rows.records for one in locations_in(row) if one.name == location.name]
        if len(set(values)) < len(draft.rows.records):
            continue
        places = list(re.finditer(rf"(?<=[^/][/=]){re.escape(location.text)}(?=$|[/?&]|\.[a-z]+\b)", exchange.url))
        url = exchange.url[: places[-1].start()] + "{}" + exchange.url[places[-1].end() :] if places else exchange.url
        body = _with_placeholder(posting, location.text)
        if places or body != posting:
            return {"jmes": location.name, "format": url, **body}
    return None


def _with_placeholder(data: Any, text: str) -> Any:
    if isinstance(data, dict):
        return {key: _with_placeholder(value, text) for key, value in data.items()}
    if isinstance(data, list):
        return [_with_placeholder(value, text) for value in data]
    return "{}" if str(data) == text else data

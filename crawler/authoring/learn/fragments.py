"""Drafts a list that comes as HTML inside a JSON answer, as a "load more" button's does."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from crawler.authoring.inference.locations import locations_in
from crawler.authoring.learn.draft import Draft
from crawler.documents.page import Page
from crawler.loaders.queries import Scope

_END_TAG = re.compile(r"</[a-z]")


def draft_from_fragment(pages: Sequence[Page], draft: Callable[[Sequence[Page]], Draft]) -> Draft | None:
    """`draft` drafts pages of HTML. None unless most of the first page is one piece of HTML with rows."""
    longest = (
        max(locations_in(Scope(pages[0])), key=lambda one: len(one.text), default=None) if pages[0].is_data else None
    )
    if longest is None or len(_END_TAG.findall(longest.text)) < 2:
        return None
    if 2 * len(longest.text) < sum(len(one.text) for one in locations_in(Scope(pages[0]))):
        return None
    inner = [
        Page(page.url, _as_document(one.text).encode(errors="replace"), {"content-type": "text/html"}, encoding="utf-8")
        for page in pages
        for one in locations_in(Scope(page))
        if one.name == longest.name
    ]
    found = draft(inner)
    if found.rows is None or not found.fields or "css" not in found.rows.selector or "regex" in found.rows.selector:
        return None
    return replace(found, rows=replace(found.rows, selector={"jmes": longest.name} | found.rows.selector))


def _as_document(html: str) -> str:
    """Outside a table, a parser drops the tags of rows and cells."""
    return f"<table>{html}</table>" if re.match(r"\s*<tr\b", html, re.I) else html

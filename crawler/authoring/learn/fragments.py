"""Drafts a list that comes as HTML inside a JSON answer."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from crawler.authoring.inference.fragments import as_page, fragments_of, in_answer
from crawler.authoring.inference.locations import locations_in
from crawler.authoring.learn.draft import Draft
from crawler.documents.page import Page
from crawler.loaders.queries import Scope


def draft_from_fragment(pages: Sequence[Page], draft: Callable[[Sequence[Page]], Draft]) -> Draft | None:
    """`draft` drafts pages of HTML. None unless most of the first page is one piece of HTML with rows."""
    longest = next(fragments_of(pages[0]), None)
    if longest is None or 2 * len(longest.text) < sum(len(one.text) for one in locations_in(Scope(pages[0]))):
        return None
    found = draft(
        [as_page(one, page) for page in pages for one in locations_in(Scope(page)) if one.name == longest.name]
    )
    rows = in_answer(found.rows, longest) if found.rows and found.fields else None
    return replace(found, rows=rows) if rows else None

"""HTML inside a JSON answer, as a "load more" button gets it."""

import re
from collections.abc import Iterator
from dataclasses import replace

from crawler.authoring.inference.locations import Location, locations_in
from crawler.authoring.inference.rows import Rows
from crawler.documents.page import Page
from crawler.loaders.queries import Scope

_END_TAG = re.compile(r"</[a-z]")


def fragments_of(page: Page) -> Iterator[Location]:
    """The longest first."""
    for one in sorted(locations_in(Scope(page)), key=lambda one: -len(one.text)) if page.is_data else ():
        if len(_END_TAG.findall(one.text)) > 1:
            yield one


def as_page(fragment: Location, page: Page) -> Page:
    return Page(page.url, fragment.text.encode(errors="replace"), {"content-type": "text/html"}, encoding="utf-8")


def in_answer(rows: Rows, fragment: Location) -> Rows | None:
    """Rows that were found in a fragment, with the selector that finds them in the whole answer."""
    if "css" not in rows.selector or "regex" in rows.selector:
        return None
    return replace(rows, selector={"jmes": fragment.name} | rows.selector)

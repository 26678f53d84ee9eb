"""What a page says about whether its list goes on, apart from a link to the next page."""

import re
from collections.abc import Iterator
from typing import Any

from crawler.documents.page import Page

_PAGE_COUNT_HEADERS = ("x-wp-totalpages", "x-total-pages", "x-pagination-page-count", "x-pagination-total-pages")
_PAGE_COUNTS = ("totalpages", "pagecount", "nbpages", "numpages", "numberofpages", "pagestotal", "totalpage")
_HAS_MORE = ("hasmore", "hasnext", "hasnextpage", "hasmorepages", "hasmoreresults", "moreavailable")
_IS_LAST = ("last", "islast", "islastpage", "lastpage")
_CURSORS = ("next", "nextpage", "nextcursor", "nextpagetoken", "nexttoken", "nextoffset", "continuationtoken",
            "continuation", "continue")  # fmt: skip
_THIS_PAGE = ("page", "currentpage", "pagenumber", "pageno")
_TOTALS = ("total", "totalcount", "totalresults", "totalitems", "totalelements", "totalhits", "nbhits", "numfound")
_HOLDERS = re.compile(r"meta(data)?|pag(ination|ing|er|e|einfo)|info|data|results?|response|continue")


def is_last(page: Page, number: int) -> bool:
    """Whether it states that there is no page after the list's `number`th."""
    facts = _facts(page)
    if True in (said := list(_says_more(facts, number))):
        return False
    return bool(said)


def sign_of_more(page: Page, number: int, rows: int) -> str | None:
    """What shows that pages follow the list's `number`th, which has so many rows."""
    facts = _facts(page)
    if said := list(_says_more(facts, number)):
        return "it says that there are more pages" if any(said) else None
    if any(facts.get(name) and type(facts[name]) in (str, int) for name in _CURSORS):
        return "it has a cursor for the next page"
    if number == 1 and rows and any(rows < (_whole(facts.get(name)) or 0) for name in _TOTALS):
        return f"it has {rows:,} rows of a larger total"
    return None


def _says_more(facts: dict[str, Any], number: int) -> Iterator[bool]:
    for name, value in facts.items():
        if type(value) is bool:
            if name in _HAS_MORE or name in _IS_LAST:
                yield value == (name in _HAS_MORE)
        elif name in _PAGE_COUNTS and (pages := _whole(value)):
            yield number < pages
        elif name == "lastpage" and (last := _whole(value)) is not None:
            # Whether it counts from 0 or from 1 shows only beside its own number.
            yield from (here < last for key in _THIS_PAGE if (here := _whole(facts.get(key))) is not None)


def _facts(page: Page) -> dict[str, Any]:
    """The values at the top of a JSON answer and in its parts about paging, by bare lower-case names."""
    facts: dict[str, Any] = {}
    if stated := next(filter(None, map(page.header, _PAGE_COUNT_HEADERS)), None):
        facts["totalpages"] = stated
    holders = [page.data] if page.is_data and isinstance(page.data, dict) else []
    for holder in holders:
        for key, value in holder.items():
            name = re.sub(r"[\W_]", "", key).lower()
            if not isinstance(value, dict):
                facts.setdefault(name, value)
            elif _HOLDERS.fullmatch(name) or "pageInfo" in value or (holder is not page.data and len(holder) == 1):
                holders.append(value)
    return facts


def _whole(value: Any) -> int | None:
    return int(value) if re.fullmatch(r"[0-9]{1,9}", str(value)) else None

"""Chooses a drafted list's `key`: one that tells all rows apart, and stays when a price or count changes."""

from collections.abc import Callable

from crawler.authoring.inference import field_types, names
from crawler.authoring.inference.columns import Column, is_heading, learn_column, link_columns
from crawler.authoring.inference.layout import layout_of
from crawler.authoring.inference.locations import row_element
from crawler.authoring.inference.rows import spread
from crawler.authoring.inference.target import comparable
from crawler.authoring.learn.draft import Draft
from crawler.items import Values, is_empty
from crawler.loaders.processors import Setting

_SAMPLE_ROWS = 40
_ID_WORDS = frozenset({"id", "sku", "isbn", "uuid", "guid", "code", "ref", "slug"})
_LONG_TEXT = 30


def add_key(draft: Draft, setting: Setting, run: Callable[[], list[list[Values]]]) -> None:
    """`run` gives the draft's items, page by page. A row's link to its own page becomes a field if it is none yet."""
    assert draft.rows is not None
    link = next(filter(_is_own_link, link_columns(spread(draft.rows.records, _SAMPLE_ROWS))), None)
    own_urls = set(map(link.first[0].page.resolve, link.values)) if link else set()
    pages = run()
    urls = [name for name, spec in draft.fields.items() if spec.get("type") == "url" and not spec.get("many")]
    if link and own_urls.isdisjoint(item[name] for item in pages[0] for name in urls if item[name]):
        name = names.unused("url", draft.fields)
        if spec := learn_column(name, link, setting):
            draft.fields[name] = spec
            pages = run()

    def rank(name: str) -> int | None:
        spec, values = draft.fields[name], [item[name] for item in pages[0]]
        if spec.get("many") or not _tells_apart(name, pages):
            return None
        if set(names.words(name)) <= _ID_WORDS:
            return 0
        if spec.get("type") == "url":
            return 1 if own_urls.intersection(values) or ("css" not in spec and name in ("url", "link")) else None
        if "type" in spec or not all(isinstance(value, str) for value in values):
            return None
        return 2 if field_types.is_identifier(name) else 3 if min(map(len, values)) > _LONG_TEXT else None

    ranks = {name: place for name in draft.fields if pages[0] and (place := rank(name)) is not None}
    draft.key = [min(ranks, key=ranks.__getitem__)] if ranks else []


def _tells_apart(name: str, pages: list[list[Values]]) -> bool:
    """A row may be pinned to every page, but no two different rows may share the value."""
    rows: dict[object, Values] = {}
    return all(
        not is_empty(item[name]) and rows.setdefault(comparable(item[name]), item) == item
        for items in pages
        for item in items
    )


def _is_own_link(column: Column) -> bool:
    """Links to a row's author or shop may differ on one page by chance. Its own is its title or its picture."""
    row, location = column.first
    top, anchor, known = row_element(row), location.element, layout_of(row.page)
    if top is None or anchor is None or not len(set(column.values)) == len(column.values) > 0.8 * len(column.cells):
        return False
    text = known.text(anchor)
    longest = max((len(part.strip()) for part in top.strings), default=0)
    leads = bool(text) and (len(text) >= longest or known.text(top).lstrip("0123456789.#) ").startswith(text))
    return anchor is top or leads or is_heading(location) or bool(anchor.xpath(".//img|.//h1|.//h2|.//h3|.//h4"))

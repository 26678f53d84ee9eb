"""Chooses a drafted list's `key`: one that tells all rows apart, also tomorrow's, and stays when a figure changes."""

from collections.abc import Callable

from crawler.authoring.inference import field_types, names, regexes
from crawler.authoring.inference.columns import Column, is_heading, learn_column, link_columns
from crawler.authoring.inference.dom import attribute
from crawler.authoring.inference.layout import layout_of
from crawler.authoring.inference.locations import row_element
from crawler.authoring.inference.rows import spread
from crawler.authoring.inference.specs import Spec
from crawler.authoring.inference.target import comparable
from crawler.authoring.learn.draft import Draft
from crawler.items import Values, is_empty
from crawler.loaders.processors import Setting

_SAMPLE_ROWS = 40
_ID_WORDS = frozenset({"id", "sku", "isbn", "uuid", "guid", "code", "ref", "slug"})
_MOVING_WORDS = frozenset({"updated", "modified", "changed", "last", "next", "due"})
_LONG_TEXT = 30


def add_key(draft: Draft, setting: Setting, run: Callable[[], list[list[Values]]]) -> None:
    """`run` gives the draft's items, page by page. A row's id or own link becomes a field if it is none yet."""
    assert draft.rows is not None
    rows = spread(draft.rows.records, _SAMPLE_ROWS)
    link = next(filter(_is_own_link, link_columns(rows)), None)
    own_urls = set(map(link.first[0].page.resolve, link.values)) if link else set()
    first = rows[0].whole()
    ids = [key for key in first if _is_id(key) and key.isidentifier()] if isinstance(first, dict) else []
    if ids and {"jmes": ids[0]} not in draft.fields.values():
        draft.fields[names.unused("id", draft.fields)] = {"jmes": ids[0]}
    urls = [name for name, spec in draft.fields.items() if spec.get("type") == "url" and not spec.get("many")]
    if link and not (urls and own_urls.intersection(item[name] for item in run()[0] for name in urls)):
        name = names.unused("url", draft.fields)
        if spec := learn_column(name, link, setting):
            draft.fields[name] = spec
            urls.append(name)
    pages = run()
    single = [name for name, spec in draft.fields.items() if not spec.get("many")]
    is_feed = rows[0].page.is_xml
    own_links = [
        name
        for name in urls
        if own_urls.intersection(item[name] for item in pages[0])
        or ((is_feed or "css" not in draft.fields[name]) and name in ("url", "link"))
    ]
    # A name or a file number may come again. Taken together, a later row that shares one of them is still its own item.
    lasting = [name for name in single if _names_the_row(name, draft.fields[name], pages[0])]
    keys = [[name] for name in (*filter(_is_id, single), *own_links)] + [lasting]
    has_name = any("type" not in draft.fields[name] for name in lasting)
    draft.key = next((key for key in keys if (key is not lasting or has_name) and _tells_apart(key, pages)), [])


def _is_id(name: str) -> bool:
    words = names.words(name)
    return bool(words) and _ID_WORDS.issuperset(words)


def _names_the_row(name: str, spec: Spec, items: list[Values]) -> bool:
    values = [item[name] for item in items]
    if not all(isinstance(value, str) for value in values) or not _MOVING_WORDS.isdisjoint(names.words(name)):
        return False
    if "type" in spec:
        return bool(spec["type"] == "date")
    is_code = all(regexes.pattern_of(value) and value[0].isalnum() and " " not in value for value in values)
    return is_code or field_types.is_identifier(name) or min(map(len, values), default=0) > _LONG_TEXT


def _tells_apart(key: list[str], pages: list[list[Values]]) -> bool:
    """A row may be pinned to every page, but no two different rows may share the key."""
    rows: dict[object, Values] = {}
    for item in (item for items in pages for item in items):
        values = [item[name] for name in key]
        if any(map(is_empty, values)) or rows.setdefault(comparable(values), item) != item:
            return False
    return True


def _is_own_link(column: Column) -> bool:
    """Links to a row's author or shop may differ on one page by chance. Its own is its title or its picture."""
    row, location = column.first
    top = row_element(row)
    anchor = location.element
    known = layout_of(row.page)
    if top is None or anchor is None or not len(set(column.values)) == len(column.values) > 0.8 * len(column.cells):
        return False
    text = known.text(anchor)
    longest = max((len(part.strip()) for part in top.strings), default=0)
    leads = bool(text) and (len(text) >= longest or known.text(top).lstrip("0123456789.#) ").startswith(text))
    if anchor is top or leads or is_heading(location) or anchor.select_one("img, h1, h2, h3, h4") is not None:
        return True
    # An empty link that is laid over its card has the title as its label.
    titles = filter(None, map(known.text, top.select("h1, h2, h3, h4")))
    return any(title in attribute(anchor, "aria-label") for title in titles)

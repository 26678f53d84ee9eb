"""Names a list's columns after what the page calls them, or else after what they hold."""

import re
from collections import Counter
from collections.abc import Iterator

from crawler.authoring import embedded, kinds, labels, names
from crawler.authoring.columns import IMAGES, LINKS, Column, is_heading, line_in_row
from crawler.authoring.spots import Survey, is_struck_out, row_element, survey
from crawler.documents.markup import Element
from crawler.loaders.processors import Setting

_SAYS_NOTHING = frozenset({"link", "btn", "button", "meta", "content", "body", "label", "muted", "info", "fn", "cell"})
_OF_ADDRESSES = ("url", "image")


def name_columns(columns: list[Column], setting: Setting) -> dict[str, Column]:
    starts = Counter(start for column in columns for start in {name.split("_")[0] for name in _of_classes(column)})
    # A prefix that the site gives all its classes says nothing of one.
    prefixes = "|".join(start for start, count in starts.items() if count > 2)
    named: dict[str, Column] = {}
    for column in columns:
        row, spot = column.first
        by_class = [re.sub(f"^(?:{prefixes})_", "", name) for name in _of_classes(column)]
        kind = kinds.guess_type("", column.values, row.page, setting)
        offers = [name for name in _names(column, by_class, kind, "title" in named or "name" in named) if name]
        if spot.element is not None and spot.kind != "attribute":
            offers = [name for name in offers if name not in _OF_ADDRESSES]
        named[next((name for name in offers[:-1] if name not in named), names.unused(offers[-1], named))] = column
    return named


def _of_classes(column: Column) -> list[str]:
    row, spot = column.first
    top = row_element(row)
    near = [] if top is None or spot.element is None else line_in_row(spot.element, top)[:2]
    classes = [name for part in near for name in part.get("class", "").split() if not names.is_about_looks(name)]
    found = [names.field_name_of_class(name) for name in classes if names.is_stable(name) or names.stable_start(name)]
    found = ["title" if name.endswith("title") and "_" not in name and name != "subtitle" else name for name in found]
    return [name for name in found if len(name) > 2 and re.search("[aeiouy]", name) and name not in _SAYS_NOTHING]


def _names(column: Column, by_class: list[str], kind: str, has_title: bool) -> Iterator[str]:
    """The best first. The last is never empty."""
    row, spot = column.first
    top, element, known = row_element(row), spot.element, survey(row.page)
    if top is None or element is None:
        yield names.field_name(spot.name) or names.field_name(embedded.last_key(spot.name)) or "value"
        return
    if spot.name in (*LINKS, *IMAGES):
        yield "url" if spot.name in LINKS else "image"
        return
    line = line_in_row(element, top)
    yield names.field_name(element.tag) if row.page.is_xml else ""
    yield from (names.field_name(own) for part in line[:2] for own in part.get("itemprop", "").split()[:1])
    yield names.field_name(column.label)
    yield from (names.field_name(_heading_of(part, known)) for part in line if part.tag in ("td", "th"))
    label = labels.label_of(spot, known, top)
    yield names.field_name(label.text) if label and label.text.endswith(":") else ""
    if kind == "price":
        yield "old_price" if is_struck_out(element) else "price"
    if is_heading(spot) and not has_title and "name" not in by_class:
        yield "title"
    yield names.field_name(column.unit)
    if kind in ("date", "datetime"):
        yield from (name for name in by_class if names.affinity("date", name) or "updated" in name)
        yield "date"
    yield from map(_plural, by_class) if column.is_list else by_class
    if not has_title and any(part.tag == "a" for part in (*line, top)):
        yield "title"
    is_long = max(len(str(value)) for value in column.values) > 80
    yield {"int": "number", "float": "number", "datetime": "date", "text": "description" if is_long else "text"}.get(
        kind, kind
    )


def _plural(name: str) -> str:
    return name if name.endswith("s") else re.sub(r"(?<![aeiou])y$", "ie", name) + "s"


def _heading_of(cell: Element, known: Survey) -> str:
    table = next(cell.iterancestors("table"), None)
    headings = [] if table is None else table.xpath("(./thead/tr[last()] | ./tr[not(td)] | ./tbody/tr[not(td)])[1]/*")
    own = cell.getparent().xpath("td|th")
    return known.text(headings[own.index(cell)]) if len(headings) == len(own) else ""

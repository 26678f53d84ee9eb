"""Names a list's columns after what the page calls them, or else after what they hold."""

import re
from collections import Counter
from collections.abc import Iterator

from crawler.authoring.inference import field_types, json_data, labels, names
from crawler.authoring.inference.columns import IMAGES, LINKS, Column, is_heading, line_in_row
from crawler.authoring.inference.dom import attribute
from crawler.authoring.inference.headings import headings_of
from crawler.authoring.inference.layout import is_struck_out, layout_of
from crawler.authoring.inference.locations import row_element
from crawler.loaders.processors import Setting

_SAYS_NOTHING = frozenset({"link", "btn", "button", "meta", "content", "body", "label", "muted", "info", "fn", "cell"})
_OF_ADDRESSES = ("url", "image")


def name_columns(columns: list[Column], setting: Setting) -> dict[str, Column]:
    starts = Counter(start for column in columns for start in {name.split("_")[0] for name in _of_classes(column)})
    # A prefix that the site gives all its classes says nothing of one.
    prefixes = "|".join(start for start, count in starts.items() if count > 2)
    named: dict[str, Column] = {}
    for column in columns:
        row, location = column.first
        by_class = [re.sub(f"^(?:{prefixes})_", "", name) for name in _of_classes(column)]
        kind = field_types.type_spec("", column.values, row.page, setting)["type"]
        offers = [name for name in _names(column, by_class, kind, "title" in named or "name" in named) if name]
        if location.element is not None and location.kind != "attribute":
            offers = [name for name in offers if name not in _OF_ADDRESSES]
        named[next((name for name in offers[:-1] if name not in named), names.unused(offers[-1], named))] = column
    return named


def _of_classes(column: Column) -> list[str]:
    row, location = column.first
    top = row_element(row)
    near = [] if top is None or location.element is None else line_in_row(location.element, top)[:2]
    written = [name for part in near for name in attribute(part, "class").split() if not names.is_styling(name)]
    found = [names.field_name_of_class(name) for name in written if names.is_stable(name) or names.stable_start(name)]
    found = ["title" if name.endswith("title") and "_" not in name and name != "subtitle" else name for name in found]
    return [name for name in found if len(name) > 2 and re.search("[aeiouy]", name) and name not in _SAYS_NOTHING]


def _names(column: Column, by_class: list[str], kind: str, has_title: bool) -> Iterator[str]:
    """The best first. The last is never empty."""
    row, location = column.first
    top = row_element(row)
    element = location.element
    known = layout_of(row.page)
    if top is None or element is None:
        yield names.field_name(location.name) or names.field_name(json_data.last_key(location.name)) or "value"
        return
    if location.name in (*LINKS, *IMAGES):
        yield "url" if location.name in LINKS else "image"
        return
    line = line_in_row(element, top)
    yield names.field_name(element.tag) if row.page.is_xml else ""
    yield from (names.field_name(own) for part in line[:2] for own in attribute(part, "itemprop").split()[:1])
    yield names.field_name(column.label)
    yield from (names.field_name(headings_of(row.page).over(part) or "") for part in line if part.tag in ("td", "th"))
    label = labels.label_of(location, known, top)
    yield names.field_name(label.text) if label and label.text.endswith(":") else ""
    if kind == "price":
        yield "old_price" if is_struck_out(element) else "price"
    if is_heading(location) and not has_title and "name" not in by_class:
        yield "title"
    yield names.field_name(column.unit)
    if kind in ("date", "datetime"):
        yield from (name for name in by_class if names.relatedness("date", name) or "updated" in name)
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

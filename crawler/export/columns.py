"""The columns that a site file declares, and their types.

They are noted in the store whenever items are read with the file, so an export needs neither the file nor its secrets.
"""

from collections.abc import Iterable, Mapping
from functools import reduce
from typing import TYPE_CHECKING, Any

from crawler.items import TIME_FIELDS
from crawler.store import Store

if TYPE_CHECKING:
    from crawler.config.pages import Alternatives, Field
    from crawler.config.site import Site

Declared = str | list[Any] | dict[str, Any]
"""A name of `shapes.Type` in lower case, `UNTYPED`, a list of one of these, or an object of them."""
Columns = dict[str, Declared]
UNTYPED = ""
"""A field without `type` holds text, or whatever a JSON document has in its place."""
COLUMNS = "columns"
"""The kind of record."""

BOOKKEEPING: Columns = {"_site": "text", "_page": "text", "_key": "text", "_url": "text"}
BOOKKEEPING |= dict.fromkeys(TIME_FIELDS, "time")
_OF_FIELD_TYPE: Columns = {
    "int": "int",
    "float": "float",
    "price": "float",
    "bool": "bool",
    "date": "date",
    "datetime": "time",
    "file": {"url": "text", "path": "text", "size": "int", "sha256": "text", "status": "text"},
}
_OF_BUILTIN: Columns = {
    **dict.fromkeys(("status", "depth", "path_depth"), "int"),
    **dict.fromkeys(("published", "last_modified", "expires", "fetched_at"), "time"),
    **dict.fromkeys(("keywords", "links"), [UNTYPED]),  # noqa: RUF024
}


def note_columns(store: Store, site: "Site") -> None:
    record = {"pages": {page: page_columns(site, page) for page in site.pages}}
    if store.records(COLUMNS, site.name) != [record]:
        store.put_record(COLUMNS, site.name, "", record)


def declared_columns(store: Store, site: str, page: str | None = None) -> Columns:
    """Of one page type or all. A spider of your own declares none."""
    records = store.records(COLUMNS, site)
    pages = records[0]["pages"] if records else {}
    return merged(columns for name, columns in pages.items() if page in (None, name))


def page_columns(site: "Site", page: str) -> Columns:
    """With the fields that are carried to it. A hook may make anything of an item, so behind one nothing is known."""
    pages = [site.pages[name] for name in (*reversed(site.carriers(page)), page)]
    if any(each.call for each in pages):
        return {}
    return merged(_of_fields(each.fields) for each in pages)


def merged(layouts: Iterable[Mapping[str, Declared]]) -> Columns:
    columns: Columns = {}
    for layout in layouts:
        for name, declared in layout.items():
            columns[name] = _common(columns.get(name, declared), declared)
    return columns


def _common(one: Declared, other: Declared) -> Declared:
    if one == other:
        return one
    return "float" if [one, other] in (["int", "float"], ["float", "int"]) else UNTYPED


def _of_fields(fields: Mapping[str, "Alternatives"]) -> Columns:
    stored = {name: alternatives for name, alternatives in fields.items() if not name.startswith("_")}
    return {name: reduce(_common, map(_of_field, alternatives)) for name, alternatives in stored.items()}


def _of_field(field: "Field") -> Declared:
    if field.join is not None:
        return "text"
    one = _of_value(field)
    return [one] if field.many and not isinstance(one, list) else one


def _of_value(field: "Field") -> Declared:
    if field.fields:
        return _of_fields(field.fields)
    if "type" in field.model_fields_set:
        return _OF_FIELD_TYPE.get(field.type, "text")
    if field.builtin and field.model_fields_set <= {"builtin", "required"}:
        return _OF_BUILTIN.get(field.builtin, UNTYPED)
    return UNTYPED

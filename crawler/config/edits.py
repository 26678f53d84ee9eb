"""Edits to the `pages` of a loaded site, which leave its file as it is."""

from collections.abc import Iterable
from typing import Any

from crawler.config.document import Path
from crawler.config.load import LoadedSite, with_pages
from crawler.items import Record


class Edit(Record):
    """One key takes another value. None stands for a key that is not there."""

    path: Path
    old: Any
    new: Any

    @property
    def name(self) -> str:
        """Such as `list.fields.price`."""
        return ".".join(map(str, self.path[1:]))


def with_edits(loaded: LoadedSite, edits: Iterable[Edit]) -> LoadedSite:
    """Raises InputError where the result is no valid site."""
    value = loaded.document.value
    for edit in edits:
        value = with_value_at(value, edit.path, edit.new)
    return with_pages(loaded, value["pages"])


def value_at(holder: Any, path: Path) -> Any:
    """None where there is none."""
    for key in path:
        holder = holder.get(key) if isinstance(holder, dict) else None
    return holder


def with_value_at(holder: Any, path: Path, value: Any) -> Any:
    """A copy, with the mappings on the way made where they lack. None removes the key."""
    key = path[0]
    holder = holder or {}
    if len(path) > 1:
        return holder | {key: with_value_at(holder.get(key), path[1:], value)}
    if value is None:
        return {name: inner for name, inner in holder.items() if name != key}
    return holder | {key: value}

"""GraphQL gives null for a value that it failed to get, and an error whose `path` says where."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from crawler.config.pages import Alternatives, Field
from crawler.documents import formats
from crawler.documents.envelope import along
from crawler.documents.page import Page
from crawler.loaders.queries import Scope


class FieldErrors:
    """Tells the rows in which such a null stands for a value that the fields read. Other errors cost no row."""

    def __init__(self, fields: Mapping[str, Alternatives]) -> None:
        self._keys: set[str] = set()
        self._taken_whole: set[str] = set()
        for field in _all_fields(fields):
            keys = re.findall(r"\w+", field.jmes or field.column or "")
            self._keys.update(keys)
            if not field.fields:
                self._taken_whole.update(keys[-1:])

    def affect(self, row: Scope) -> bool:
        if row.page.format is not formats.JSON or not (paths := row.page.derive(_paths_to_failures)):
            return False
        return any(
            keys[-1] in self._keys or not self._taken_whole.isdisjoint(keys) for keys in paths.get(id(row.data()), ())
        )


def _all_fields(fields: Mapping[str, Alternatives]) -> Iterator[Field]:
    for alternatives in fields.values():
        for field in alternatives:
            yield field
            yield from _all_fields(field.fields or {})


def _paths_to_failures(page: Page) -> dict[int, list[list[str]]]:
    """By the `id` of each object that holds a failed value at any depth, the keys that lead from it to the null."""
    found = defaultdict(list)
    for path in _error_paths(page.data):
        values = list(along(page.data, path))
        if values[-1] is not None:
            continue
        steps = path[: len(values) - 1]  # where null is not allowed, the object around it is null
        for index, holder in enumerate(values[:-1]):
            if keys := [step for step in steps[index:] if isinstance(step, str)]:
                found[id(holder)].append(keys)
    return found


def _error_paths(data: Any) -> Iterator[list[Any]]:
    errors = data.get("errors") if isinstance(data, dict) else None
    for error in errors if isinstance(errors, list) else ():
        if isinstance(error, dict) and isinstance(error.get("path"), list):
            yield ["data", *error["path"]]

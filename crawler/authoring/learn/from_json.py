"""Drafts a page type from values that the user pointed at in JSON. Their places are known, so nothing is guessed."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

from crawler.authoring.inference import json_data
from crawler.authoring.inference.field_types import type_spec
from crawler.authoring.inference.rows import Rows, json_rows
from crawler.authoring.inference.specs import Spec, field_spec
from crawler.authoring.inference.target import Target
from crawler.authoring.learn.draft import Draft
from crawler.authoring.learn.from_page import main_list
from crawler.documents.page import Page
from crawler.loaders.processors import Setting
from crawler.loaders.queries import Scope

_SAMPLE_ROWS = 200


class JsonValue(str):
    """The text of a value in a page's JSON, which knows its place there."""

    page: Page
    steps: tuple[str | int, ...]
    holders: tuple[Any, ...]
    """The object or list that each step is taken in."""

    @property
    def key(self) -> str:
        """What the page calls it: its key or, in a list of properties, its entry's name."""
        if found := re.search(r"=='([^']*)'\]\.value$", self.path):
            return found[1]
        return next((step for step in reversed(self.steps) if isinstance(step, str)), "")

    @property
    def path(self) -> str:
        return self.path_in(self.page.data)

    def path_in(self, holder: Any) -> str:
        """Its JMESPath in one of its holders."""
        start = next(at for at, one in enumerate(self.holders) if one is holder)
        ways = (path for path, part in json_data.walk(holder) if part is self.holders[-1])
        way = next(ways, None) or "".join(map(_step, self.steps[start:-1]))
        return (way + _step(self.steps[-1])).removeprefix(".")

    def is_in(self, row: Scope) -> bool:
        return any(holder is row.whole() for holder in self.holders)

    def is_like(self, other: "JsonValue") -> bool:
        """Whether it is the same field of another record, or another entry of the same list."""
        return self.page is other.page and self._column == other._column

    @property
    def _column(self) -> list[object]:
        """An index counts only where it tells the cells of a row, or the entries of a list of properties."""
        column: list[object] = [step for step in self.steps if isinstance(step, str)]
        if len(self.steps) > 1 and all(isinstance(step, int) for step in self.steps[-2:]):
            column.append(self.steps[-1])
        return [*column, *re.findall(r"\[\?[^\]]*\]", self.path)]


def _step(step: str | int) -> str:
    if isinstance(step, int):
        return f"[{step}]"
    return "." + (step if step.isascii() and step.isidentifier() else json.dumps(step, ensure_ascii=False))


def values_of(page: Page) -> list[JsonValue]:
    """The first of its values that are no object or list, in the order of the page."""

    def inside(part: Any, steps: tuple[str | int, ...], holders: tuple[Any, ...]) -> Iterator[JsonValue]:
        if isinstance(part, dict | list):
            for step, inner in part.items() if isinstance(part, dict) else enumerate(part):
                yield from inside(inner, (*steps, step), (*holders, part))
        elif steps:
            value = JsonValue("" if part is None else part if isinstance(part, str) else json.dumps(part, default=str))
            value.page = page
            value.steps = steps
            value.holders = holders
            yield value

    return list(islice(inside(page.data, (), ()), json_data.MAX_LEAVES))


def pointed_in(page: Page, examples: Mapping[str, Sequence[object]]) -> dict[str, JsonValue]:
    firsts = {name: given[0] for name, given in examples.items()}
    return {name: one for name, one in firsts.items() if isinstance(one, JsonValue) and one.page is page}


def draft_from_json(page: Page, values: dict[str, JsonValue], setting: Setting) -> Draft:
    rows = _rows_with(page, list(values.values()))
    draft = Draft(rows)
    scopes = rows.records if rows else [Scope(page)]
    for name, value in values.items():
        own = next(filter(value.is_in, scopes), None) if rows else None
        draft.example_row = draft.example_row or own
        spec = _selector(value.path_in(own.whole()) if own else value.path, value)
        if rows and own is None:
            spec["in"] = "page"
        draft.fields[name] = spec | _type(name, spec, scopes[:_SAMPLE_ROWS], setting)
    return draft


def _rows_with(page: Page, values: list[JsonValue]) -> Rows | None:
    """Of the lists that hold most of the values, the page's main one, or else the outermost. None for one record."""
    main = main_list(page)

    def held(rows: Rows) -> int:
        return sum(any(map(value.is_in, rows.records)) for value in values)

    def rank(rows: Rows) -> tuple[int, bool, int]:
        return held(rows), main is not None and rows.selector == main.selector, -len(rows.selector["jmes"])

    best = max(json_rows(page), key=rank, default=None)
    if best is None or not held(best):
        return None
    return best if main or held(best) == len(values) else None


def _selector(path: str, value: JsonValue) -> Spec:
    """An entry of an inner list stands for all of them."""
    everywhere = re.sub(r"(?<=.)\[\d+\]", "[]", path)
    spec: Spec = {"jmes": everywhere}
    if "</" in value:
        spec["css"] = "body"
    return spec if everywhere == path else spec | {"many": True}


def _type(name: str, spec: Spec, scopes: list[Scope], setting: Setting) -> Spec:
    run = Target(name, {}, setting).compile(spec | {"many": True})
    found = [value for scope in scopes for value in run(scope, {}).value or ()] if run else []
    if not found or not all(isinstance(value, str) for value in found):  # JSON has its own types
        return {}
    return field_spec({}, type_spec(name, found, scopes[0].page, setting))

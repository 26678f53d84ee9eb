"""How what a page gives differs from what is expected, field by field."""

import json
from collections import defaultdict
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import zip_longest
from typing import Any

from crawler.authoring.testing.cases import Outcome
from crawler.items import Values

_EXAMPLES = 3
_WIDTH = 120
_ABSENT = "(absent)"


def differences(expected: Outcome, found: Outcome) -> Iterator[str]:
    """Lines for a person, and none where the two are equal."""
    yield from _compare("item", expected.items, found.items)
    yield from _compare("link", expected.links, found.links)


def _compare(noun: str, expected: list[Values], found: list[Values]) -> Iterator[str]:
    changes: dict[str, list[list[str]]] = defaultdict(list)
    for old, new in _pairs(expected, found):
        if old is None:
            changes[f"new {noun}s"].append([f"+ {_cut(_text(new))}"])
        elif new is None:
            changes[f"missing {noun}s"].append([f"- {_cut(_text(old))}"])
        else:
            before = _by_field(old, noun)
            after = _by_field(new, noun)
            for name in before | after:
                if before.get(name) != after.get(name):
                    changes[f"{name} of {noun}s"].append(_both(before.get(name, _ABSENT), after.get(name, _ABSENT)))
    for title, examples in changes.items():
        yield f"{title}: {len(examples)}"
        yield from (f"  {line}" for example in examples[:_EXAMPLES] for line in example)


def _pairs(expected: list[Values], found: list[Values]) -> Iterator[tuple[Values | None, Values | None]]:
    """Those that differ, lined up so that one row more or less does not shift all that follow."""
    matcher = SequenceMatcher(None, list(map(_text, expected)), list(map(_text, found)))
    for action, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        if action != "equal":
            yield from zip_longest(expected[old_start:old_end], found[new_start:new_end])


def _by_field(values: Values, noun: str) -> dict[str, str]:
    """With each field of a link's row by itself."""
    if noun == "link":
        row = {f"row.{name}": value for name, value in values.get("row", {}).items()}
        values = {name: value for name, value in values.items() if name != "row"} | row
    return {name: _text(value) for name, value in values.items()}


def _both(old: str, new: str) -> list[str]:
    """Long texts from a little before they part."""
    parting = next(index for index, (one, other) in enumerate(zip_longest(old, new)) if one != other)
    start = max(0, parting - _WIDTH // 2)
    lead = "…" if start else ""
    return [f"- {lead}{_cut(old[start:])}", f"+ {lead}{_cut(new[start:])}"]


def _text(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, sort_keys=True)


def _cut(text: str) -> str:
    return text if len(text) <= _WIDTH else text[:_WIDTH] + "…"

"""The parts of jmespath that it does not document: its syntax trees, interpreter and table of functions."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import jmespath
from jmespath.functions import Functions
from jmespath.visitor import TreeInterpreter

FUNCTIONS: dict[str, Any] = Functions.FUNCTION_TABLE
COMPARATORS: dict[str, Any] = TreeInterpreter.COMPARATOR_FUNC
"""By name: `eq`, `ne`, `lt`, `lte`, `gt` and `gte`."""
_INTERPRETER = TreeInterpreter()
_PASS_ON_THEIR_FIRST = (
    "subexpression", "index_expression", "projection", "value_projection", "filter_projection", "pipe",
)  # fmt: skip


class Compiled:
    """An expression with one interpreter. The library's `search` builds one each time, which outlasts a short path."""

    def __init__(self, expression: str) -> None:
        self.search = partial(_INTERPRETER.visit, jmespath.compile(expression).parsed)


class Watched(TreeInterpreter):
    """An expression whose literals and comparisons go through the caller's functions."""

    def __init__(
        self, expression: str, literal: Callable[[Any], Any], compare: Callable[[str, Any, Any], bool | None]
    ) -> None:
        super().__init__()
        self.search = partial(self.visit, jmespath.compile(expression).parsed)
        self._literal = literal
        self._compare = compare

    def visit_literal(self, node: Any, value: Any) -> Any:
        return self._literal(node["value"])

    def visit_comparator(self, node: Any, value: Any) -> Any:
        left, right = (self.visit(child, value) for child in node["children"])
        return self._compare(node["value"], left, right)


def calls_in(expression: str) -> Iterator[tuple[str, int]]:
    """Each function's name, and how many arguments it is given."""
    pending = [jmespath.compile(expression).parsed]
    for node in pending:
        if node["type"] == "function_expression":
            yield node["value"], len(node["children"])
        pending += [child for child in node["children"] if isinstance(child, dict)]


def maps_each_element(expression: str) -> bool:
    """Whether its result for a list is its results for the elements, joined, as for `[*]` and not for `[:3]`."""
    whole = node = jmespath.compile(expression).parsed
    while node["type"] in ("projection", "filter_projection", "flatten"):
        node = node["children"][0]
    return node is not whole and node["type"] in ("identity", "current")


def names_in(expression: str, through: str | None = None) -> Iterator[str]:
    """The keys that it reads from the object that it is run on. With `through="old"`, `old.price` reads `price`."""
    pending = [jmespath.compile(expression).parsed]
    for node in pending:
        if node["type"] == "field":
            yield node["value"]
        elif through and node["type"] == "subexpression" and node["children"][0].get("value") == through:
            pending.append(node["children"][1])
        elif node["type"] not in ("expref", "slice"):
            pending += node["children"][:1] if node["type"] in _PASS_ON_THEIR_FIRST else node["children"]

"""The parts of jmespath that it does not document: its syntax trees, interpreter and table of functions."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import jmespath
from jmespath.functions import Functions
from jmespath.visitor import TreeInterpreter

FUNCTIONS: dict[str, Any] = Functions.FUNCTION_TABLE
_INTERPRETER = TreeInterpreter()
_PASS_ON_THEIR_FIRST = (
    "subexpression", "index_expression", "projection", "value_projection", "filter_projection", "pipe",
)  # fmt: skip


class Compiled:
    """An expression with one interpreter. The library's `search` builds one each time, which outlasts a short path."""

    def __init__(self, expression: str) -> None:
        self.search = partial(_INTERPRETER.visit, jmespath.compile(expression).parsed)


def calls_in(expression: str) -> Iterator[tuple[str, int]]:
    """Each function's name, and how many arguments it is given."""
    pending = [jmespath.compile(expression).parsed]
    for node in pending:
        if node["type"] == "function_expression":
            yield node["value"], len(node["children"])
        pending += [child for child in node["children"] if isinstance(child, dict)]


def names_in(expression: str) -> Iterator[str]:
    """The keys that it reads from the object that it is run on."""
    pending = [jmespath.compile(expression).parsed]
    for node in pending:
        if node["type"] == "field":
            yield node["value"]
        elif node["type"] not in ("expref", "slice"):
            pending += node["children"][:1] if node["type"] in _PASS_ON_THEIR_FIRST else node["children"]

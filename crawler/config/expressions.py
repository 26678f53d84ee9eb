"""What a JMESPath expression refers to, so that a misspelt name is found before a crawl."""

from collections.abc import Iterator
from typing import Any

import jmespath
from jmespath.functions import Functions

FUNCTIONS: dict[str, Any] = Functions.FUNCTION_TABLE
_PASS_ON_THEIR_FIRST = (
    "subexpression", "index_expression", "projection", "value_projection", "filter_projection", "pipe",
)  # fmt: skip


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

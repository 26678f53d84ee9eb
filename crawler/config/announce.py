"""A rule of `announce`: which news of the data is sent, and to whom."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal

import jmespath
import pydantic

from crawler.config.types import Jmes, Model, OneOrMore, Texts

OLD = "old"
"""Under this name a condition finds the item's values from before the run."""


class Announce(Model):
    """Sends one message for each run that has such news."""

    when: Annotated[tuple[Literal["new", "changed", "gone"], ...], pydantic.Field(min_length=1), *OneOrMore]
    """The kinds of news. An item that comes back is new."""
    where: Jmes | None = None
    """A JMESPath test on the item, such as `price < old.price`. `old` holds its values from before the run."""
    to: Texts = ()
    """Apprise URLs. Default: `notify` and CRAWLER_NOTIFY."""

    @classmethod
    def expand(cls, value: Any) -> Any:
        return {"when": value} if isinstance(value, str) else value

    @property
    def field_names(self) -> set[str]:
        """The item's fields that `where` reads."""
        return fields_read_by(self.where) - {OLD} if self.where else set()


def fields_read_by(expression: str) -> set[str]:
    """The fields of an item that a JMESPath test reads."""
    return set(_fields_in(jmespath.compile(expression).parsed))


def _fields_in(node: dict[str, Any]) -> Iterator[str]:
    kind, children = node["type"], node["children"]
    if kind == "field":
        yield node["value"]
    elif kind == "subexpression" and children[0].get("value") == OLD:
        yield from _fields_in(children[1])
    elif kind.endswith(("subexpression", "index_expression", "projection", "pipe")):
        yield from _fields_in(children[0])  # the rest reads inside that value
    elif kind not in ("expref", "slice"):
        for child in children:
            yield from _fields_in(child)

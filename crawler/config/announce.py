"""A rule of `announce`: which news of the data is sent, and to whom."""

from typing import Annotated, Any, Literal

import pydantic

from crawler.config.expressions import names_in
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
    return set(names_in(expression, through=OLD))

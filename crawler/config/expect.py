"""`expect`: what the user knows to be true of a site."""

import re
from typing import Annotated, Self

import pydantic
from pydantic import field_validator, model_validator

from crawler.config.types import Jmes, Model, OneOrMore, Text, Texts, wrong

_Count = Annotated[int, pydantic.Field(ge=0)]


class ItemBounds(Model):
    """How many items are live after a full run."""

    min: _Count | None = None
    """With fewer, the run is degraded and nothing is marked gone."""
    max: _Count | None = None
    """With more, the run is degraded."""

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.min is not None and self.max is not None and self.min > self.max:
            raise wrong("is more than max", "min")
        return self


class GoneBound(Model):
    """How many items may go in one run."""

    max: Text | None = None
    """A number, or a share of the live items such as 10%."""

    @field_validator("max")
    @classmethod
    def _number_or_share(cls, text: str) -> str:
        if not re.fullmatch(r"\d+|\d+(\.\d+)? ?%", text):
            raise wrong(f"'{text}' is not understood; write it like 25 or 10%")
        return text

    def allows(self, gone: int, live: int) -> bool:
        if self.max is None:
            return True
        limit = float(self.max.removesuffix("%"))
        return gone <= (limit * live / 100 if self.max.endswith("%") else limit)


class Expect(Model):
    """Bounds that hold from the first run, take the place of the learnt ones, and are never overruled by time."""

    items: ItemBounds = pydantic.Field(default_factory=lambda: ItemBounds.model_construct())
    """How many items are live after a full run."""
    gone: GoneBound = pydantic.Field(default_factory=lambda: GoneBound.model_construct())
    """How many items may go in one run."""
    values: Annotated[tuple[Jmes, ...], *OneOrMore] = ()
    """JMESPath tests, such as ``price > `0` ``. An item that fails one is held."""
    ignore: Texts = ()
    """The codes of findings that are no alarm for this site."""

"""A site's `limits` and `retry`."""

from typing import Annotated, Any

import pydantic
from pydantic import BeforeValidator

from crawler.config.types import Bytes, Model, OneOrMore, Seconds, widened

RETRY = (300.0, 1200.0, 3600.0, 14_400.0)
STALL = 600.0
_OR_SWITCH = widened(lambda schema: [schema, {"type": "boolean"}])
_OFF = ("false", "no", "off")
_ON = ("true", "yes", "on")

Duration = Annotated[Seconds, pydantic.Field(gt=0)]


def _no_limit(value: Any) -> Any:
    return float("inf") if str(value).lower() in _OFF else value


def _all_or_none(value: Any) -> Any:
    if str(value).lower() in _OFF:
        return ()
    return RETRY if str(value).lower() in _ON else value


Retry = Annotated[tuple[Duration, ...], *OneOrMore, BeforeValidator(_all_or_none), _OR_SWITCH]


class Limits(Model):
    """A run that passes one of these fails, and can be resumed."""

    time: Duration | None = None
    """How long one start of a run may take. Default: no limit."""
    stall: Annotated[Duration, BeforeValidator(_no_limit), _OR_SWITCH] = STALL
    """How long it may go without progress, or false. Waiting as the site asks is progress."""
    memory: Annotated[Bytes, pydantic.Field(gt=0)] | None = None
    """How much its process may hold, with its browser and workers. Default: half of the machine's."""

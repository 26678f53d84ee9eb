"""A date that was counted from now, and so comes out a little different each time that it is read."""

from datetime import datetime
from typing import Any, Self


class RelativeTime(str):
    """An ISO date or datetime."""

    precision: int
    """Two readings of one moment are fewer than so many seconds apart."""

    def __new__(cls, text: str, precision: int = 0) -> Self:
        made = super().__new__(cls, text)
        made.precision = precision
        return made


def is_same(new: Any, old: Any, precision: int) -> bool:
    """Whether two ISO dates or datetimes, or two lists of them, can be readings of the same moments."""
    if isinstance(new, list) and isinstance(old, list):
        return len(new) == len(old) and all(is_same(*pair, precision) for pair in zip(new, old, strict=True))
    try:
        return abs((datetime.fromisoformat(new) - datetime.fromisoformat(old)).total_seconds()) < precision
    except (TypeError, ValueError):
        return bool(new == old)

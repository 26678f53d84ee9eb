"""What `repair` has to say about each part of a site file."""

from dataclasses import dataclass
from enum import StrEnum


class State(StrEnum):
    WORKS = "works"
    MENDED = "mended"
    BROKEN = "broken"
    UNCHECKED = "not checked"


@dataclass(frozen=True)
class Finding:
    page: str
    part: str
    """`rows`, `detail`, `follow`, `next`, or `fields.NAME`."""
    state: State
    evidence: str


def given_back(met: int, known: int, what: str = "stored values") -> str:
    return f"gives back {met} of {known} {what}"

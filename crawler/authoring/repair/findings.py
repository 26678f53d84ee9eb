"""What `repair` has to say about each part of a site file."""

import difflib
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


@dataclass(frozen=True)
class RepairResult:
    findings: list[Finding]
    label: str
    """The site file's."""
    old_text: str
    text: str
    """The site file with every proposal in it."""

    @property
    def diff(self) -> str:
        """Empty where there is no proposal."""
        old, new = self.old_text.splitlines(), self.text.splitlines()
        return "\n".join(difflib.unified_diff(old, new, self.label, self.label, lineterm=""))


def given_back(met: int, known: int, what: str = "stored values") -> str:
    return f"gives back {met} of {known} {what}"

"""What `repair` has to say about a site file."""

import difflib
from dataclasses import dataclass
from enum import StrEnum

from crawler.config.edits import Edit


class State(StrEnum):
    WORKS = "works"
    MENDED = "mended"
    BROKEN = "broken"
    UNCHECKED = "not checked"


@dataclass(frozen=True)
class Check:
    """How one part of a page type stands."""

    page: str
    part: str
    """`rows`, `detail`, `follow`, `next`, or `fields.NAME`. Empty for a page type of which no page could be read."""
    state: State
    evidence: str
    doubt: str = ""
    """Why a person should look at this mend, however well its trial goes."""

    @property
    def name(self) -> str:
        return f"{self.page}.{self.part}".rstrip(".")

    @property
    def field(self) -> str:
        """Empty for a part that is no field."""
        return self.part.removeprefix("fields.") if self.part.startswith("fields.") else ""

    @property
    def objection(self) -> str:
        """What it has against using a mend unasked, if anything."""
        if self.state in (State.BROKEN, State.UNCHECKED):
            return f"{self.name} is {self.state}"
        return self.doubt and f"{self.name}: {self.doubt}"


@dataclass(frozen=True)
class RepairResult:
    checks: list[Check]
    objections: list[str]
    """Where the proof fails. A mend with none is proven."""
    edits: list[Edit]
    """To the site file, with those of a mend that the site uses already."""
    label: str
    """The site file's."""
    old_text: str
    text: str
    """The site file with the edits in it."""

    def has(self, state: State) -> bool:
        return any(check.state == state for check in self.checks)

    def diff(self, context: int = 3) -> str:
        old = self.old_text.splitlines()
        new = self.text.splitlines()
        return "\n".join(difflib.unified_diff(old, new, self.label, self.label, n=context, lineterm=""))

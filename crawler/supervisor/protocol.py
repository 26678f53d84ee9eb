"""What the supervisor and its processes tell each other."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path
from typing import NamedTuple


@dataclass(frozen=True)
class Order:
    """Crawl this site."""

    reference: str
    """Its name or path, as `crawl` takes it."""
    arguments: Mapping[str, str] = field(default_factory=dict)
    """Those of `-a`."""
    waits_for_digest: bool = False
    """Whether its alerts are left to the next digest."""
    log: Path | None = None
    """A file that takes its output in place of the supervisor. `lock_of` it is held until the crawl has ended."""


def lock_of(log: Path) -> Path:
    """It tells anyone that the crawl goes on, which a process id cannot: those are used again, and shared."""
    return log.with_suffix(".lock")


class End(NamedTuple):
    exit_code: int
    error: str = ""
    """Why the crawl could not begin or go on, unless its run says so."""


class Command(Enum):
    """Each is sent with a job's number and a value."""

    CRAWL = auto()
    """With an `Order`."""
    STOP = auto()


class Report(Enum):
    """Each is sent with a job's number, or 0 where it is about the process, and a value."""

    OUTPUT = auto()
    """With a line."""
    PROGRESS = auto()
    """With a line."""
    JOINED = auto()
    """With the site's stored name and its run's id."""
    ENDED = auto()
    """With an `End`."""
    NEEDS_OWN_PROCESS = auto()
    LOAD = auto()
    """With a `Load`."""
    ALIVE = auto()
    """With the least `limits.stall` of its crawls."""


class Load(Enum):
    """What a process has made of its last order."""

    STARTING = auto()
    BUSY = auto()
    """It has kept a core busy for longer than a site needs to settle into its waiting."""
    READY = auto()
    """It can take another."""

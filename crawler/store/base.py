"""What both kinds of store share: the lock on a site, and waiting for a database that is away or busy."""

import logging
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from typing import Any, Self, TypeVar

import orjson

from crawler.errors import StoreError
from crawler.secrets import SECRETS

T = TypeVar("T")
PATIENCE = 65.0
"""Seconds for which a store that is away or locked is waited for: a minute, and time to reconnect."""
BATCH = 250
BATCH_BYTES = 8 * 1024**2
STEP_SECONDS = 0.2
"""How long one step of a long job holds the lock."""
_LONGEST_TURN = 0.4
_GAP = 0.03
"""Longer than a waiting process sleeps between its tries."""

logger = logging.getLogger(__name__)


class Database(ABC):
    address: str
    """Where the data is, with no password."""
    max_item_bytes: int

    def __init__(self, patience: float) -> None:
        self._patience = patience
        self._is_waiting_inside = False
        self._turn_began = self._released = float("-inf")

    @abstractmethod
    def now(self) -> int:
        """The store's clock, which all workers share whatever their own say."""

    def size_of(self, value: Any) -> int:
        """What a value counts toward `max_item_bytes`."""
        return len(orjson.dumps(value))

    def atomically(self, site: str, work: Callable[[], T]) -> T:
        """Runs `work` while no other process writes to this site. After an outage it runs again from the top.

        A crash leaves none of its writes in SQLite, and some first part of them in MongoDB.
        """
        self._let_others_in()
        try:
            return self._patiently(lambda: self._exclusively(site, work))
        finally:
            self._released = time.monotonic()

    def snapshot(self) -> AbstractContextManager[None]:
        """Within it, reads see one moment of the store, if the database can do that."""
        return nullcontext()

    @abstractmethod
    def close(self) -> None: ...

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @abstractmethod
    def _exclusively(self, site: str, work: Callable[[], T]) -> T: ...

    @abstractmethod
    def _diagnose(self, error: Exception) -> bool | None:
        """Whether an error of the store may pass by itself. None for an error that is not the store's."""

    def _let_others_in(self) -> None:
        """Neither lock has a queue, so steps that follow each other at once would starve those who wait."""
        now = time.monotonic()
        if now - self._released >= _GAP:
            self._turn_began = now
        elif now - self._turn_began >= _LONGEST_TURN:
            time.sleep(_GAP)
            self._turn_began = time.monotonic()

    def _patiently(self, attempt: Callable[[], T]) -> T:
        if self._is_waiting_inside:
            return attempt()
        self._is_waiting_inside = True
        failing_since = None
        has_warned = self._patience < PATIENCE
        try:
            while True:
                began = time.monotonic()
                try:
                    return attempt()
                except Exception as error:
                    if (may_pass := self._diagnose(error)) is None:
                        raise
                    cause = SECRETS.hide(str(error).partition(" (configured timeouts")[0].partition(", full error")[0])
                    failing_since = failing_since or began
                    waited = time.monotonic() - failing_since
                    if not may_pass or waited >= self._patience:
                        raise StoreError(f"the store at {self.address} cannot be used: {cause}") from None
                    if waited > 2 and not has_warned:
                        has_warned = True
                        logger.warning("Waiting up to a minute for the store at %s: %s", self.address, cause)
                time.sleep(self._retry_pause)
        finally:
            self._is_waiting_inside = False

    _retry_pause = 0.2


def in_batches(things: Iterable[T], size_of: Callable[[T], int], most: int = BATCH) -> Iterator[list[T]]:
    """Each batch ends at `most` things, or with the one that takes it past `BATCH_BYTES`."""
    batch: list[T] = []
    size = 0
    for thing in things:
        batch.append(thing)
        size += size_of(thing)
        if len(batch) == most or size >= BATCH_BYTES:
            yield batch
            batch = []
            size = 0
    if batch:
        yield batch


def for_a_moment(step: Callable[[], object]) -> bool:
    """Repeats `step` for `STEP_SECONDS`, or until it finds nothing to do. Says whether work may remain."""
    stop = time.monotonic() + STEP_SECONDS
    while step():
        if time.monotonic() >= stop:
            return True
    return False

"""What a store does, and the waiting that both kinds share."""

import logging
import time
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any, Self, TypeVar

import orjson

from crawler.errors import StoreError
from crawler.items import Change, StoredItem, Values
from crawler.secrets import SECRETS
from crawler.tasks import Task

T = TypeVar("T")
FORMAT_VERSION = 1
PATIENCE = 65.0
"""Seconds for which a store that is away or locked is waited for: a minute, and time to reconnect."""
BATCH = 250
TASK_COLUMNS = {name: name for name in ("run", "status", "note", "host", "depth", "owner")} | {
    "depth_group": "zone",
    "page_limit_key": "budget",
}
"""What tasks can be found and counted by, and its stored name. A tuple of values in a filter means any of them."""

logger = logging.getLogger(__name__)


class Store(ABC):
    """Tasks are kept by ledger, items and changes by site, and all else as small JSON records."""

    address: str
    """Where the data is, with no password."""
    max_item_bytes: int

    def __init__(self, patience: float) -> None:
        self._patience = patience
        self._is_waiting_inside = False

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
        return self._patiently(lambda: self._exclusively(site, work))

    @abstractmethod
    def get_tasks(self, ledger: str, ids: Collection[str]) -> dict[str, Task]: ...

    @abstractmethod
    def put_tasks(self, ledger: str, tasks: Sequence[Task]) -> None:
        """Inserts or replaces them, in order."""

    @abstractmethod
    def find_tasks(self, ledger: str, limit: int, **equal: Any) -> list[Task]:
        """The shallowest matches, oldest first."""

    @abstractmethod
    def scan_tasks(self, ledger: str, **equal: Any) -> Iterator[list[Task]]:
        """Every match, in batches. The store may be written to between them."""

    @abstractmethod
    def count_tasks(self, ledger: str, by: Sequence[str] = (), **equal: Any) -> Counter[tuple[Any, ...]]: ...

    @abstractmethod
    def hosts(self, ledger: str, run: str, status: int) -> list[str]: ...

    @abstractmethod
    def delete_tasks(self, ledger: str, ids: Collection[str] | None = None) -> None:
        """Without `ids`, the whole ledger."""

    @abstractmethod
    def get_items(self, site: str, keys: Collection[str]) -> dict[str, StoredItem]: ...

    @abstractmethod
    def put_items(self, site: str, items: Sequence[StoredItem], changes: Sequence[Change] = ()) -> None:
        """Upserts items. Their changes are written first, each at most once."""

    @abstractmethod
    def scan_items(
        self,
        site: str,
        *,
        page: str | None = None,
        since: int | None = None,
        touched_since: int | None = None,
        unseen_since: int | None = None,
        pending: bool = False,
    ) -> Iterator[list[StoredItem]]:
        """Items in the order in which they were first stored, in batches.

        `since`: new, changed or gone since then. `touched_since`: seen since then. `unseen_since`: not seen
        since then, and not gone. `pending`: with values that wait for a run's end.
        """

    @abstractmethod
    def count_items(self, site: str) -> int: ...

    @abstractmethod
    def scan_changes(self, site: str, *, page: str | None = None, since: int | None = None) -> Iterator[list[Change]]:
        """Oldest first, in batches."""

    @abstractmethod
    def records(self, kind: str, site: str | None = None, key: str | None = None) -> list[Values]:
        """In no particular order."""

    @abstractmethod
    def put_record(self, kind: str, site: str, key: str, record: Any) -> None:
        """`record` is a dict or dataclass. This and all earlier writes are durable on return."""

    @abstractmethod
    def delete_record(self, kind: str, site: str, key: str) -> None: ...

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

    def _patiently(self, attempt: Callable[[], T]) -> T:
        if self._is_waiting_inside:
            return attempt()
        self._is_waiting_inside = True
        failing_since = None
        try:
            while True:
                began = time.monotonic()
                try:
                    return attempt()
                except Exception as error:
                    if (may_pass := self._diagnose(error)) is None:
                        raise
                    cause = SECRETS.hide(str(error).partition(" (configured timeouts")[0])
                    if failing_since is None:
                        failing_since = began
                        if may_pass and self._patience >= PATIENCE:
                            logger.warning("Waiting up to a minute for the store at %s: %s", self.address, cause)
                    if not may_pass or time.monotonic() - failing_since >= self._patience:
                        raise StoreError(f"the store at {self.address} cannot be used: {cause}") from None
                time.sleep(0.2)
        finally:
            self._is_waiting_inside = False

    def _check_format(self, version: int) -> None:
        if version != FORMAT_VERSION:
            raise StoreError(
                f"the store at {self.address} has format {version}, and this Sitewright reads format "
                f"{FORMAT_VERSION}; upgrade Sitewright"
            )

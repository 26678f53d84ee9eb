"""The small JSON records of a store (runs, norms, alerts, site files), and the journal that `undo` reads."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from crawler.items import Record, Values


@dataclass(frozen=True)
class KeyedRecord:
    kind: str
    key: str
    content: Values


@dataclass(frozen=True)
class JournalEntry:
    id: Any
    """The store's own, which orders a site's entries."""
    action: str
    time: int
    data: bytes = field(repr=False)


class RecordStore(ABC):
    """Records are newer or older by their own `update_time`, if they have one."""

    @abstractmethod
    def records(
        self, kind: str, site: str | None = None, key: str | None = None, *, newest: int | None = None
    ) -> list[Values]:
        """All, in no particular order, or that many of the newest, newest first."""

    @abstractmethod
    def latest_records(self, kind: str, site: str | None = None) -> dict[str, Values]:
        """The newest of each site."""

    @abstractmethod
    def records_of(self, site: str) -> list[KeyedRecord]:
        """Of every kind."""

    @abstractmethod
    def put_record(self, kind: str, site: str, key: str, record: Record | Values) -> None:
        """This and all earlier writes are durable on return."""

    @abstractmethod
    def delete_record(self, kind: str, site: str, key: str) -> None: ...

    @abstractmethod
    def add_to_journal(self, site: str, action: str, time: int, data: bytes) -> None: ...

    @abstractmethod
    def journal_actions(self, site: str) -> list[str]:
        """In the order of their last entries."""

    @abstractmethod
    def scan_journal(self, site: str, action: str | None = None, *, backward: bool = False) -> Iterator[JournalEntry]:
        """The store may be written to between them."""

    @abstractmethod
    def delete_from_journal(self, site: str, entry_id: Any) -> None: ...


def time_of(record: Record | Values) -> int:
    time = record.get("update_time") if isinstance(record, dict) else getattr(record, "update_time", None)
    return time if isinstance(time, int) else 0

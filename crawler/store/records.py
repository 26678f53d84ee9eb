"""The small JSON records of a store: runs, norms, alerts, site files and the like."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from crawler.items import Record, Values


@dataclass(frozen=True)
class KeyedRecord:
    kind: str
    key: str
    content: Values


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


def time_of(record: Record | Values) -> int:
    time = record.get("update_time") if isinstance(record, dict) else getattr(record, "update_time", None)
    return time if isinstance(time, int) else 0

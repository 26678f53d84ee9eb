"""The task queues of a store."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from typing import Any

import msgspec
import orjson

from crawler.store.codec import from_json
from crawler.tasks import Kind, SavedFile, Task

TASK_COLUMNS = {name: name for name in ("run", "status", "note", "host", "depth", "owner")} | {
    "depth_group": "zone",
    "page_limit_key": "budget",
}
"""What tasks can be found and counted by, and its stored name. A tuple of values in a filter means any of them."""
MOVED_A_STEP = 5000


class TaskStore(ABC):
    """A queue's name is its site's, a slash, and an id."""

    @abstractmethod
    def get_tasks(self, queue: str, ids: Collection[str]) -> dict[str, Task]: ...

    @abstractmethod
    def put_tasks(self, queue: str, tasks: Sequence[Task]) -> None:
        """Inserts or replaces them, in order."""

    @abstractmethod
    def find_tasks(self, queue: str, limit: int, **equal: Any) -> list[Task]:
        """The shallowest matches, oldest first. Where they are large, fewer than `limit` though more match."""

    @abstractmethod
    def scan_tasks(self, queue: str, **equal: Any) -> Iterator[list[Task]]:
        """Every match, in batches. The store may be written to between them."""

    @abstractmethod
    def count_tasks(self, queue: str, by: Sequence[str] = (), **equal: Any) -> Counter[tuple[Any, ...]]: ...

    @abstractmethod
    def hosts(self, queue: str, run: str, status: int) -> list[str]: ...

    @abstractmethod
    def lease_tasks(self, queue: str, ids: Collection[str], owner: str) -> None:
        """Marks them as running."""

    @abstractmethod
    def move_tasks(self, queue: str, to_run: str, **equal: Any) -> int:
        """Gives up to `MOVED_A_STEP` matches another `run`, and counts them. Filter by their present one."""

    @abstractmethod
    def delete_tasks(self, queue: str, ids: Collection[str]) -> None: ...

    @abstractmethod
    def delete_some_tasks(self, queue: str) -> bool:
        """One short step toward an empty queue. Says whether tasks may remain."""

    @abstractmethod
    def queues(self, site: str) -> list[str]:
        """Those of the site that hold tasks."""


def site_of(queue: str) -> str:
    return queue.rpartition("/")[0]


def decode_task(run: str, status: int, owner: str, stored: str | bytes) -> Task:
    """`move_tasks` and `lease_tasks` rewrite only columns, so those have the last word."""
    task = from_json(stored, Task)
    if task.kind == Kind.FILE and task.fetched and "sha256" in (result := orjson.loads(stored)["result"]):
        task.fetched.file = msgspec.convert(result, SavedFile)  # format 1 has a file's facts beside its validators
    task.run = run
    task.status = status
    task.owner = owner
    return task

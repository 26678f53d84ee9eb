"""Task queues in MongoDB."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from crawler.items import Values, to_datetime
from crawler.store.base import BATCH, for_a_moment
from crawler.store.codec import to_json
from crawler.store.mongo.connection import Connection
from crawler.store.mongo.driver import ReplaceOne
from crawler.store.tasks import MOVED_A_STEP, TASK_COLUMNS, TaskStore, decode_task, site_of
from crawler.tasks import Status, Task

_STORED = ["run", "status", "owner", "task"]


class MongoTasks(Connection, TaskStore):
    def get_tasks(self, queue: str, ids: Collection[str]) -> dict[str, Task]:
        return {task.id: task for task in map(_task, self._get("tasks", queue, ids, projection=_STORED))}

    def put_tasks(self, queue: str, tasks: Sequence[Task]) -> None:
        stamp = self._stamp(site_of(queue))
        for start in range(0, len(tasks), MOVED_A_STEP):  # so that the lock is renewed in between
            writes = [
                ReplaceOne(self._fenced({"_id": f"{queue}/{task.id}"}), _document(queue, task) | stamp, upsert=True)
                for task in tasks[start : start + MOVED_A_STEP]
            ]
            self._bulk_write("tasks", writes)

    def find_tasks(self, queue: str, limit: int, **equal: Any) -> list[Task]:
        found = self._first_batch("tasks", _filter(queue, equal), [("depth", 1)], limit, projection=_STORED)
        return list(map(_task, found))

    def scan_tasks(self, queue: str, **equal: Any) -> Iterator[list[Task]]:
        # Ids first: a task that is rewritten during the scan moves in the indexes.
        query = _filter(queue, equal)
        ids = self._patiently(lambda: [found["_id"] for found in self._db.tasks.find(query, ["_id"])])
        for start in range(0, len(ids), BATCH):
            places = {task_id: place for place, task_id in enumerate(ids[start : start + BATCH])}
            while places and (
                batch := self._first_batch("tasks", {"_id": {"$in": [*places]}}, [], BATCH, projection=_STORED)
            ):
                batch.sort(key=lambda found: places.pop(found["_id"]))
                yield list(map(_task, batch))

    def count_tasks(self, queue: str, by: Sequence[str] = (), **equal: Any) -> Counter[tuple[Any, ...]]:
        group = {"_id": [f"${TASK_COLUMNS[column]}" for column in by] or None, "count": {"$sum": 1}}
        groups = self._aggregate("tasks", [{"$match": _filter(queue, equal)}, {"$group": group}])
        return Counter({tuple(found["_id"] or ()): found["count"] for found in groups})

    def hosts(self, queue: str, run: str, status: int) -> list[str]:
        return self._distinct("tasks", "host", {"ledger": queue, "run": run, "status": status})

    def lease_tasks(self, queue: str, ids: Collection[str], owner: str) -> None:
        leased = {"status": Status.RUNNING, "owner": owner} | self._stamp(site_of(queue))
        query = {"_id": {"$in": [f"{queue}/{task_id}" for task_id in ids]}}
        self._write(lambda: self._db.tasks.update_many(self._fenced(query), {"$set": leased}))

    def move_tasks(self, queue: str, to_run: str, **equal: Any) -> int:
        moved = {"run": to_run} | self._stamp(site_of(queue))
        return self._update_batch("tasks", _filter(queue, equal), moved, MOVED_A_STEP)

    def delete_tasks(self, queue: str, ids: Collection[str]) -> None:
        self._delete("tasks", (f"{queue}/{task_id}" for task_id in ids))

    def delete_some_tasks(self, queue: str) -> bool:
        return for_a_moment(lambda: self._delete_batch("tasks", {"ledger": queue}))

    def queues(self, site: str) -> list[str]:
        return sorted(queue for queue in self._distinct("tasks", "ledger", {}) if site_of(queue) == site)


def _filter(queue: str, equal: Values) -> Values:
    return {"ledger": queue} | {
        TASK_COLUMNS[name]: {"$in": want} if isinstance(want, tuple) else want for name, want in equal.items()
    }


def _document(queue: str, task: Task) -> Values:
    columns = {
        column: value
        for name, column in TASK_COLUMNS.items()
        if (value := getattr(task, name)) or column not in ("zone", "budget")
    }
    times = {"create_time": to_datetime(task.create_time), "update_time": to_datetime(task.update_time)}
    readable = {"site": site_of(queue), "url": task.url, "page": task.page, "reason": task.reason}
    return {"ledger": queue, **readable, **columns, **times, "task": to_json(task).decode()}


def _task(document: Values) -> Task:
    return decode_task(*(document[name] for name in _STORED))

"""Task queues in SQLite."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import starmap
from typing import Any

from crawler.store.base import BATCH, for_a_moment
from crawler.store.codec import to_json
from crawler.store.sqlite.connection import ANY_OF, FEW_ROWS, JSON, Connection, Row, distinct, listed, upsert
from crawler.store.tasks import MOVED_A_STEP, TASK_COLUMNS, TaskStore, decode_task, site_of
from crawler.tasks import Status, Task

_COLUMNS = ("run", "status", "note", "host", "depth", "zone", "budget", "owner", "task")
_READ = "run, status, owner, CAST(task AS BLOB)"
_INSERT = f"tasks (ledger, id, {', '.join(_COLUMNS)})", upsert("ledger, id", _COLUMNS)


class SqliteTasks(Connection, TaskStore):
    def get_tasks(self, queue: str, ids: Collection[str]) -> dict[str, Task]:
        rows = self._query(f"SELECT {_READ} FROM tasks WHERE ledger = ? AND id {ANY_OF}", [queue, listed(ids)])
        return {task.id: task for task in starmap(decode_task, rows)}

    def put_tasks(self, queue: str, tasks: Sequence[Task]) -> None:
        self._insert(*_INSERT, [_row(queue, task) for task in tasks], last=JSON)

    def find_tasks(self, queue: str, limit: int, **equal: Any) -> list[Task]:
        matching, values = _filter(queue, equal)
        rows = self._first_batch(f"SELECT {_READ} FROM {matching} ORDER BY depth, seq LIMIT ?", [*values, limit])
        return list(starmap(decode_task, rows))

    def scan_tasks(self, queue: str, **equal: Any) -> Iterator[list[Task]]:
        # Row numbers first: a task that is rewritten during the scan moves in the indexes.
        matching, values = _filter(queue, equal)
        numbers = self._patiently(lambda: sorted(n for (n,) in self._db.execute(f"SELECT seq FROM {matching}", values)))
        for start in range(0, len(numbers), BATCH):
            batch = numbers[start : start + BATCH]
            sql = f"SELECT seq, {_READ} FROM tasks WHERE +ledger = ? AND seq {ANY_OF} ORDER BY seq"
            while batch and (rows := self._first_batch(sql, [queue, listed(batch)])):
                batch = batch[batch.index(rows[-1][0]) + 1 :]
                yield [decode_task(*row[1:]) for row in rows]

    def count_tasks(self, queue: str, by: Sequence[str] = (), **equal: Any) -> Counter[tuple[Any, ...]]:
        matching, values = _filter(queue, equal)
        by = [TASK_COLUMNS[name] for name in by]
        grouping = f" GROUP BY {', '.join(by)}" if by else ""
        rows = self._query(f"SELECT {', '.join([*by, 'count(*)'])} FROM {matching}{grouping}", values)
        return +Counter({tuple(row[:-1]): row[-1] for row in rows})

    def hosts(self, queue: str, run: str, status: int) -> list[str]:
        sql = distinct("tasks", "host", "ledger = ?1 AND run = ?2 AND status = ?3")
        return [host for (host,) in self._query(sql, [queue, run, int(status)])]

    def lease_tasks(self, queue: str, ids: Collection[str], owner: str) -> None:
        sql = f"UPDATE tasks SET status = {Status.RUNNING:d}, owner = ? WHERE ledger = ? AND id {ANY_OF}"
        self._execute(sql, [owner, queue, listed(ids)])

    def move_tasks(self, queue: str, to_run: str, **equal: Any) -> int:
        matching, values = _filter(queue, equal)
        sql = f"UPDATE tasks SET run = ? WHERE seq IN (SELECT seq FROM {matching} LIMIT {MOVED_A_STEP})"
        return self._execute(sql, [to_run, *values])

    def delete_tasks(self, queue: str, ids: Collection[str]) -> None:
        self._execute(f"DELETE FROM tasks WHERE ledger = ? AND id {ANY_OF}", [queue, listed(ids)])

    def delete_some_tasks(self, queue: str) -> bool:
        sql = f"DELETE FROM tasks WHERE seq IN (SELECT seq FROM tasks WHERE ledger = ? LIMIT {FEW_ROWS})"
        return for_a_moment(lambda: self._execute(sql, [queue]))

    def queues(self, site: str) -> list[str]:
        found = self._query(distinct("tasks", "ledger"))
        return [queue for (queue,) in found if site_of(queue) == site]


def _row(queue: str, task: Task) -> Row:
    place = (task.host, task.depth, task.depth_group or None, task.page_limit_key or None)
    return (queue, task.id, task.run, int(task.status), str(task.note), *place, task.owner, to_json(task))


def _filter(queue: str, equal: dict[str, Any]) -> tuple[str, list[Any]]:
    equal = {TASK_COLUMNS[name]: wanted for name, wanted in equal.items()}
    index = next((f" INDEXED BY tasks_by_{column}" for column in ("zone", "budget") if column in equal), "")
    conditions = ["ledger = ?"]
    values = [queue]
    for column, wanted in equal.items():
        options = wanted if isinstance(wanted, tuple) else (wanted,)
        conditions.append(f"{column} IN ({','.join('?' * len(options))})" if len(options) != 1 else f"{column} = ?")
        values += options
    return f"tasks{index} WHERE {' AND '.join(conditions)}", values

"""The store in one SQLite file."""

import sqlite3
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import orjson

from crawler.errors import StoreError
from crawler.items import Change, StoredItem, Values
from crawler.store.base import BATCH, FORMAT_VERSION, TASK_COLUMNS, Store, T
from crawler.store.task_codec import TASK
from crawler.tasks import Task

_SCHEMA = """
CREATE TABLE tasks (
    seq INTEGER PRIMARY KEY, ledger TEXT NOT NULL, id TEXT NOT NULL, run TEXT, status INTEGER, note TEXT, host TEXT,
    depth INTEGER, zone TEXT, budget TEXT, owner TEXT, task TEXT NOT NULL, UNIQUE (ledger, id));
CREATE INDEX tasks_by_host ON tasks (ledger, run, status, host, depth);
CREATE INDEX tasks_by_zone ON tasks (ledger, run, zone, status, depth) WHERE zone IS NOT NULL;
CREATE INDEX tasks_by_budget ON tasks (ledger, run, budget, status, note) WHERE budget IS NOT NULL;
CREATE TABLE items (
    seq INTEGER PRIMARY KEY, site TEXT NOT NULL, key TEXT NOT NULL, page TEXT, url TEXT, create_time INTEGER,
    update_time INTEGER, change_time INTEGER, gone_time INTEGER, task TEXT, seen TEXT, pending TEXT, start TEXT,
    data TEXT NOT NULL, UNIQUE (site, key));
CREATE INDEX items_in_order ON items (site);
CREATE INDEX items_pending ON items (site) WHERE pending IS NOT NULL;
CREATE TABLE changes (
    seq INTEGER PRIMARY KEY, site TEXT NOT NULL, id TEXT NOT NULL UNIQUE, page TEXT, time INTEGER,
    change TEXT NOT NULL);
CREATE INDEX changes_in_order ON changes (site);
CREATE TABLE records (kind TEXT, site TEXT, key TEXT, record TEXT NOT NULL, PRIMARY KEY (kind, site, key))
"""
_TASK_VALUES = ("run", "status", "note", "host", "depth", "zone", "budget", "owner", "task")
_ITEM_VALUES = ("page", "url", "update_time", "change_time", "gone_time", "task", "seen", "pending", "start", "data")
_ITEM_AS_JSON = """'[' || json_quote(key) || ',' || json_quote(page) || ',' || json_quote(url) || ',' || data || ','
    || create_time || ',' || update_time || ',' || change_time || ',' || ifnull(gone_time, 'null') || ','
    || json_quote(task) || ',' || seen || ',' || ifnull(pending, 'null') || ',' || json_quote(start) || ']'"""
_ANY_OF = "IN (SELECT value FROM json_each(?))"
_ROWS_A_STATEMENT = (64, 16, 4, 1)


def _json(value: Any) -> str:
    return orjson.dumps(value).decode()


class SqliteStore(Store):
    """Statements handle many rows at once, because each step of one hands Python's lock to the crawling thread."""

    max_item_bytes = 200 * 1024**2

    def __init__(self, path: str, create: bool, patience: float) -> None:
        super().__init__(patience)
        file = Path(path).expanduser().absolute()
        self.address = str(file)
        try:
            if create:
                file.parent.mkdir(parents=True, exist_ok=True)
            target = file if create or file.exists() else ":memory:"
            self._db = sqlite3.connect(target, timeout=min(patience, 5), isolation_level=None, check_same_thread=False)
        except (OSError, sqlite3.Error) as error:
            raise StoreError(f"the store at {self.address} cannot be opened: {error}") from None
        self._patiently(self._prepare)

    def _prepare(self) -> None:
        if self._version() == 0:
            self._db.execute("PRAGMA page_size = 16384")  # each page is a write of its own, and items can be long
            self._db.execute("PRAGMA journal_mode = WAL")
            self._exclusively("", self._create_tables)
        self._check_format(self._version())
        for pragma in ("synchronous = NORMAL", "cache_size = -40000", "wal_autocheckpoint = 2500"):
            self._db.execute(f"PRAGMA {pragma}")

    def _version(self) -> int:
        return int(self._db.execute("PRAGMA user_version").fetchone()[0])

    def _create_tables(self) -> None:
        if self._version() == 0:
            for statement in (*_SCHEMA.split(";"), f"PRAGMA user_version = {FORMAT_VERSION}"):
                self._db.execute(statement)

    def now(self) -> int:
        return time.time_ns() // 1_000_000

    def close(self) -> None:
        self._db.close()

    def _exclusively(self, site: str, work: Callable[[], T]) -> T:
        self._db.execute("BEGIN IMMEDIATE")
        with self._db:
            return work()

    def _diagnose(self, error: Exception) -> bool | None:
        if not isinstance(error, sqlite3.Error):
            return None
        return getattr(error, "sqlite_errorname", "").startswith(("SQLITE_BUSY", "SQLITE_LOCKED", "SQLITE_PROTOCOL"))

    def _query(self, sql: str, values: Sequence[Any] = ()) -> list[Any]:
        return self._patiently(lambda: self._db.execute(sql, values).fetchall())

    def _read(self, as_json: str, rest: str, values: Sequence[Any]) -> tuple[list[Any], int]:
        """The JSON that a query selects, and the last `seq` among it."""
        ((joined, last),) = self._query(
            f"SELECT CAST('[' || ifnull(group_concat(one), '') || ']' AS BLOB), max(seq) "
            f"FROM (SELECT {as_json} AS one, seq FROM {rest})",
            values,
        )
        return orjson.loads(joined), last

    def _scan(self, as_json: str, table: str, conditions: dict[str, Any]) -> Iterator[list[Any]]:
        given = {condition: value for condition, value in conditions.items() if value is not None}
        rest = f"{table} WHERE {' AND '.join(given)} AND seq > ? ORDER BY seq LIMIT {BATCH}"
        last = 0
        while True:
            found, last = self._read(as_json, rest, [*given.values(), last])
            if not found:
                return
            yield found

    def _insert(self, into: str, on_conflict: str, rows: Sequence[tuple[Any, ...]]) -> None:
        """Bytes are stored as text, so that JSON need not be decoded on its way."""
        if not rows:
            return
        row = ",".join(["CAST(? AS TEXT)" if type(value) is bytes else "?" for value in rows[0]])
        done = 0
        for size in _ROWS_A_STATEMENT:
            while len(rows) - done >= size:
                places = ",".join([f"({row})"] * size)
                values = list(chain.from_iterable(rows[done : done + size]))
                self._query(f"INSERT INTO {into} VALUES {places} ON CONFLICT {on_conflict}", values)
                done += size

    def get_tasks(self, ledger: str, ids: Collection[str]) -> dict[str, Task]:
        found, _ = self._read("task", f"tasks WHERE ledger = ? AND id {_ANY_OF}", [ledger, _json(list(ids))])
        return {task["id"]: TASK.decode(task) for task in found}

    def put_tasks(self, ledger: str, tasks: Sequence[Task]) -> None:
        rows = [
            (
                ledger,
                t.id,
                t.run,
                int(t.status),
                str(t.note),
                t.host,
                t.depth,
                t.depth_group or None,
                t.page_limit_key or None,
                t.owner,
                orjson.dumps(TASK.encode(t)),
            )
            for t in tasks
        ]
        self._insert(f"tasks (ledger, id, {', '.join(_TASK_VALUES)})", _upsert("ledger, id", _TASK_VALUES), rows)

    def find_tasks(self, ledger: str, limit: int, **equal: Any) -> list[Task]:
        where, values = _task_filter(ledger, equal)
        found, _ = self._read("task", f"{where} ORDER BY depth, seq LIMIT ?", [*values, limit])
        return [TASK.decode(task) for task in found]

    def scan_tasks(self, ledger: str, **equal: Any) -> Iterator[list[Task]]:
        # Row numbers first: a task that is rewritten during the scan moves in the indexes.
        where, values = _task_filter(ledger, equal)
        ((numbers,),) = self._query(f"SELECT json_group_array(seq) FROM {where}", values)
        numbers = sorted(orjson.loads(numbers))
        for start in range(0, len(numbers), BATCH):
            batch = [ledger, _json(numbers[start : start + BATCH])]
            found, _ = self._read("task", f"tasks WHERE +ledger = ? AND seq {_ANY_OF}", batch)
            yield [TASK.decode(task) for task in found]

    def count_tasks(self, ledger: str, by: Sequence[str] = (), **equal: Any) -> Counter[tuple[Any, ...]]:
        where, values = _task_filter(ledger, equal)
        by = [TASK_COLUMNS[name] for name in by]
        grouping = f" GROUP BY {', '.join(by)}" if by else ""
        rows = self._query(f"SELECT {', '.join([*by, 'count(*)'])} FROM {where}{grouping}", values)
        return +Counter({tuple(row[:-1]): row[-1] for row in rows})

    def hosts(self, ledger: str, run: str, status: int) -> list[str]:
        following = "SELECT min(host) FROM tasks WHERE ledger = ?1 AND run = ?2 AND status = ?3 AND host > "
        sql = f"""WITH RECURSIVE found (name) AS (
            SELECT ({following} '') UNION ALL SELECT ({following} name) FROM found WHERE name IS NOT NULL)
            SELECT json_group_array(name) FROM found WHERE name IS NOT NULL"""
        return list(orjson.loads(self._query(sql, [ledger, run, int(status)])[0][0]))

    def delete_tasks(self, ledger: str, ids: Collection[str] | None = None) -> None:
        if ids is None:
            self._query("DELETE FROM tasks WHERE ledger = ?", [ledger])
        else:
            self._query(f"DELETE FROM tasks WHERE ledger = ? AND id {_ANY_OF}", [ledger, _json(list(ids))])

    def get_items(self, site: str, keys: Collection[str]) -> dict[str, StoredItem]:
        found, _ = self._read(_ITEM_AS_JSON, f"items WHERE site = ? AND key {_ANY_OF}", [site, _json(list(keys))])
        return {item[0]: StoredItem(*item) for item in found}

    def put_items(self, site: str, items: Sequence[StoredItem], changes: Sequence[Change] = ()) -> None:
        history = [(site, change.id, change.page, change.time, _json(change)) for change in changes]
        self._insert("changes (site, id, page, time, change)", "DO NOTHING", history)
        rows = [
            (site, i.key, i.create_time, i.page, i.url, i.update_time, i.change_time, i.gone_time, i.task,
             _json(i.seen), _json(i.pending) if i.pending else None, i.start, orjson.dumps(i.values))
            for i in items
        ]  # fmt: skip
        self._insert(
            f"items (site, key, create_time, {', '.join(_ITEM_VALUES)})", _upsert("site, key", _ITEM_VALUES), rows
        )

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
        conditions = {
            "site = ?": site,
            "page = ?": page,
            "max(change_time, ifnull(gone_time, 0)) >= ?": since,
            "update_time >= ?": touched_since,
            "gone_time IS NULL AND update_time < ?": unseen_since,
            "pending IS NOT NULL AND ?": pending or None,
        }
        table = f"items INDEXED BY {'items_pending' if pending else 'items_in_order'}"
        return ([StoredItem(*item) for item in batch] for batch in self._scan(_ITEM_AS_JSON, table, conditions))

    def count_items(self, site: str) -> int:
        return int(self._query("SELECT count(*) FROM items WHERE site = ?", [site])[0][0])

    def scan_changes(self, site: str, *, page: str | None = None, since: int | None = None) -> Iterator[list[Change]]:
        conditions = {"site = ?": site, "page = ?": page, "time >= ?": since}
        return ([Change(**change) for change in batch] for batch in self._scan("change", "changes", conditions))

    def records(self, kind: str, site: str | None = None, key: str | None = None) -> list[Values]:
        given = {name: value for name, value in (("kind", kind), ("site", site), ("key", key)) if value is not None}
        where = " AND ".join(f"{name} = ?" for name in given)
        return [
            orjson.loads(text)
            for (text,) in self._query(f"SELECT record FROM records WHERE {where}", [*given.values()])
        ]

    def put_record(self, kind: str, site: str, key: str, record: Any) -> None:
        self._insert("records", _upsert("kind, site, key", ("record",)), [(kind, site, key, _json(record))])

    def delete_record(self, kind: str, site: str, key: str) -> None:
        self._query("DELETE FROM records WHERE kind = ? AND site = ? AND key = ?", [kind, site, key])


def _upsert(key: str, columns: Sequence[str]) -> str:
    return f"({key}) DO UPDATE SET " + ", ".join(f"{column} = excluded.{column}" for column in columns)


def _task_filter(ledger: str, equal: dict[str, Any]) -> tuple[str, list[Any]]:
    equal = {TASK_COLUMNS[name]: wanted for name, wanted in equal.items()}
    index = next((f" INDEXED BY tasks_by_{column}" for column in ("zone", "budget") if column in equal), "")
    conditions, values = ["ledger = ?"], [ledger]
    for column, wanted in equal.items():
        options = wanted if isinstance(wanted, tuple) else (wanted,)
        conditions.append(f"{column} IN ({','.join('?' * len(options))})" if len(options) != 1 else f"{column} = ?")
        values += options
    return f"tasks{index} WHERE {' AND '.join(conditions)}", values

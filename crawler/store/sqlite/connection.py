"""The SQLite file: opening and migrating it, transactions, and reading and writing rows in batches."""

import sqlite3
import time
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import Any

import orjson

from crawler.errors import StoreError
from crawler.store import versions
from crawler.store.base import BATCH, Database, T, in_batches

Row = tuple[Any, ...]
ANY_OF = "IN (SELECT value FROM json_each(?))"
"""Takes a list of any length as one parameter: see `listed`."""
FEW_ROWS = 32
"""As many as can be rewritten in a moment, if each has megabytes."""
JSON = "CAST(? AS TEXT)"
"""Long JSON goes in and comes out as bytes, since making a `str` of it costs as much as parsing it."""
BLOB = "?"
_ROWS_A_STATEMENT = (64, 32, 16, 8, 4, 2, 1)
_BUSY_SECONDS = 0.02
"""SQLite's own wait polls ever more rarely, and misses the short gaps between another process's transactions."""
_WAL_BYTES = 40 * 1024**2
"""A write-ahead log that grows past it is checkpointed, and then cut back to it."""
_PRAGMAS = (
    "synchronous = NORMAL",
    "cache_size = -8000",  # the system's cache serves reads nearly as fast
    "cache_spill = -40000",  # but the pages that a transaction changes must not be written twice
    "wal_autocheckpoint = 0",  # see _checkpoint
    f"journal_size_limit = {_WAL_BYTES}",
)


class Connection(Database):
    max_item_bytes = 200 * 1024**2
    _retry_pause = 0.001

    def __init__(self, path: str, create: bool, patience: float) -> None:
        super().__init__(patience)
        file = Path(path).expanduser().absolute()
        self.address = str(file)
        self._wal = Path(f"{file.resolve()}-wal")
        try:
            if create:
                file.parent.mkdir(parents=True, exist_ok=True)
            target = file if create or file.exists() else ":memory:"
            self._db = sqlite3.connect(target, timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False)
        except (OSError, sqlite3.Error) as error:
            raise StoreError(f"the store at {self.address} cannot be opened: {error}") from None
        try:
            self._patiently(self._prepare)
        except StoreError:
            self.close()
            raise

    def _prepare(self) -> None:
        if self._version() == 0:
            self._db.execute("PRAGMA page_size = 16384")  # each page is a write of its own, and items can be long
            self._db.execute("PRAGMA auto_vacuum = FULL")
            self._db.execute("PRAGMA journal_mode = WAL")
        for pragma in _PRAGMAS:
            self._db.execute(f"PRAGMA {pragma}")
        if self._version() < versions.FORMAT_VERSION:
            self._upgrade()
        versions.check_format(self.address, self._version())

    def _version(self) -> int:
        return int(self._db.execute("PRAGMA user_version").fetchone()[0])

    @abstractmethod
    def _upgrade(self) -> None:
        """Makes the tables, or migrates them."""

    def now(self) -> int:
        return time.time_ns() // 1_000_000

    def close(self) -> None:
        self._db.close()

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        self._db.execute("BEGIN")
        with self._db:
            yield

    def _exclusively(self, site: str, work: Callable[[], T]) -> T:
        # A statement of many rows would copy each page that it changes to a file. Only sorts and upgrades need files.
        self._db.execute("PRAGMA temp_store = MEMORY")
        try:
            return self._in_transaction(work)
        finally:
            self._db.execute("PRAGMA temp_store = DEFAULT")

    def _in_transaction(self, work: Callable[[], T]) -> T:
        self._db.execute("BEGIN IMMEDIATE")
        with self._db:
            result = work()
        self._checkpoint()
        return result

    def _checkpoint(self) -> None:
        """Moves a long write-ahead log into the database, while holding the write lock.

        Up to SQLite 3.51.2, a checkpoint that starts just as another connection writes can corrupt the file ("the
        WAL-reset bug"). SQLite's own checkpoints take no such lock, except for the one on closing.
        """
        with suppress(OSError, sqlite3.OperationalError):  # if it is busy, the next commit tries again
            if self._wal.stat().st_size <= _WAL_BYTES:
                return
            self._db.execute("BEGIN IMMEDIATE")
            with self._db, closing(sqlite3.connect(self.address, timeout=_BUSY_SECONDS)) as other:
                other.execute("PRAGMA wal_checkpoint(PASSIVE)")

    def _diagnose(self, error: Exception) -> bool | None:
        if not isinstance(error, sqlite3.Error):
            return None
        return getattr(error, "sqlite_errorname", "").startswith(("SQLITE_BUSY", "SQLITE_LOCKED", "SQLITE_PROTOCOL"))

    def _query(self, sql: str, values: Sequence[Any] = ()) -> list[Row]:
        return self._patiently(lambda: self._db.execute(sql, values).fetchall())

    def _execute(self, sql: str, values: Sequence[Any] = ()) -> int:
        """Gives the number of rows that it changed."""
        changed = self._patiently(lambda: self._db.execute(sql, values).rowcount)
        if not self._db.in_transaction:
            self._checkpoint()
        return changed

    def _first_batch(self, sql: str, values: Sequence[Any]) -> list[Row]:
        """The first rows of a query, as far as they fit in a batch. Its last two columns are the long ones."""

        def read() -> list[Row]:
            with closing(self._db.execute(sql, values)) as rows:
                return next(in_batches(rows, _length, most=-1), [])

        return self._patiently(read)

    def _scan(self, columns: str, table: str, conditions: Mapping[str, Sequence[Any]]) -> Iterator[list[Row]]:
        """Rows in the order of `seq`, which is their first column."""
        matching, values = where(conditions)
        sql = f"SELECT seq, {columns} FROM {table} WHERE {matching} AND seq > ? ORDER BY seq LIMIT {BATCH}"
        last = 0
        while rows := self._first_batch(sql, [*values, last]):
            last = rows[-1][0]
            yield rows

    def _insert(self, into: str, on_conflict: str, rows: Sequence[Row], *, last: str) -> None:
        """`last` is the parameter for the last column: JSON or BLOB."""
        self._execute_for(rows, f"INSERT INTO {into} VALUES {{}} ON CONFLICT {on_conflict}", last=last)

    def _execute_for(self, rows: Sequence[Row], sql: str, *, last: str) -> None:
        """Many rows to a statement, in place of its `{}`, because each hands Python's lock to the crawling thread."""
        done = 0
        for size in _ROWS_A_STATEMENT:
            while len(rows) - done >= size:
                places = ",".join([f"({'?,' * (len(rows[0]) - 1)}{last})"] * size)
                self._execute(sql.format(places), list(chain.from_iterable(rows[done : done + size])))
                done += size


def _length(row: Row) -> int:
    last = row[-1]
    before = row[-2]
    return len(last) + (len(before) if type(before) is str else 0)


def as_json(value: Any) -> str:
    return orjson.dumps(value).decode()


def listed(values: Iterable[Any]) -> str:
    return as_json(list(values))


def where(conditions: Mapping[str, Sequence[Any]]) -> tuple[str, list[Any]]:
    """Joins conditions and their parameters, leaving out those with a parameter that is None."""
    given = {condition: values for condition, values in conditions.items() if None not in values}
    return " AND ".join(given) or "true", list(chain.from_iterable(given.values()))


def upsert(key: str, columns: Iterable[str]) -> str:
    return f"({key}) DO UPDATE SET " + ", ".join(f"{column} = excluded.{column}" for column in columns)


def distinct(table: str, column: str, condition: str = "true") -> str:
    """A query for a column's distinct values that jumps along its index, where DISTINCT would read all of it."""
    following = f"SELECT min({column}) FROM {table} WHERE {condition} AND {column} >"
    return f"""WITH RECURSIVE found (name) AS (
        SELECT ({following} '') UNION ALL SELECT ({following} name) FROM found WHERE name IS NOT NULL)
        SELECT name FROM found WHERE name IS NOT NULL"""

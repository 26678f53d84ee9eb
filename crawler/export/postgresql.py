"""Upserts a site's rows into a typed PostgreSQL table of its name."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import orjson
import psycopg
from psycopg.sql import SQL, Composable, Composed, Identifier

from crawler.errors import InputError, StoreError
from crawler.export.selection import Selection, read
from crawler.export.shapes import Shape, Type, shapes_of
from crawler.export.table import Spool, Table, as_text
from crawler.items import digest
from crawler.secrets import SECRETS
from crawler.store import Store

Database = psycopg.Connection[Any]
_MAX_NAME_BYTES = 63
_SYSTEM_COLUMNS = frozenset({"tableoid", "xmin", "xmax", "cmin", "cmax", "ctid"})
_TEXT, _INTEGER, _FLOAT, _JSON, _TIME = "text", "bigint", "double precision", "jsonb", "timestamp with time zone"
_TYPES = {
    Type.TEXT: _TEXT,
    Type.BOOL: "boolean",
    Type.INT: _INTEGER,
    Type.FLOAT: _FLOAT,
    Type.DATE: "date",
    Type.TIME: _TIME,
    Type.LIST: _JSON,
    Type.OBJECT: _JSON,
}
_CHANGE_TYPES = {"old": _JSON, "new": _JSON, "time": _TIME, "_item": _TEXT}
_NUL_IN_JSON = re.compile(r"(?<!\\)((?:\\\\)*)\\u0000")


@contextmanager
def connected(url: str) -> Iterator[Database]:
    """One transaction, so an export that fails changes nothing."""
    SECRETS.add_password_in(url)
    try:
        options = dict(parse_qsl(urlsplit(url).query))
        defaults = {} if "connect_timeout" in options else {"connect_timeout": 15}
        database = psycopg.connect(url, client_encoding="utf8", **defaults)  # type: ignore[arg-type]
    except (ValueError, psycopg.ProgrammingError):  # whose text would quote the password
        raise InputError("-O: expected postgresql://USER:PASSWORD@HOST:PORT/DATABASE, percent-encoded") from None
    except psycopg.Error as error:
        raise StoreError(f"PostgreSQL cannot be reached: {str(error).splitlines()[0]}") from None
    try:
        with database:
            yield database
    except psycopg.Error as error:  # its whole text would quote the row
        raise StoreError(f"PostgreSQL refused the export: {error.diag.message_primary or error}") from None


def upsert(database: Database, store: Store, selection: Selection) -> tuple[str, int, list[str]]:
    """Gives the table's name, the number of rows, and what the user should know."""
    name, key = (f"{selection.site}_changes", "_id") if selection.changes else (selection.site, "_key")
    table, count = _Table(database, sql_name(name), key), 0
    with closing(Spool()) as spool:
        for batch in read(store, selection):
            count += len(batch.rows)
            for row, identity in zip(batch.rows, batch.ids, strict=True):
                spool.add(row | {key: identity})
        rows = Table(spool.columns(list(dict.fromkeys([*selection.last_columns, key]))), spool.batches)
        types = {name: _type_of(shape) for name, shape in shapes_of(rows).items()} | {key: _TEXT}
        table.fit(types | _CHANGE_TYPES if selection.changes else types)
        table.write(rows)
        table.keep_only(_standing(store, selection, rows, key))
    return table.name, count, table.notices


def _standing(store: Store, selection: Selection, exported: Table, key: str) -> Iterator[str]:
    """The rows that may stay in the table. An undo, a new `key` and `forget` take others out of the store."""
    site = selection.site
    if not (selection.page or selection.since or selection.as_of or selection.changes):
        return (row[key] for batch in exported.batches() for row in batch)
    if selection.changes:
        return (change.id for changes in store.scan_changes(site) for change in changes)
    drops_gone = selection.live and selection.as_of is None
    return (
        item.key
        for items in store.scan_items(site)
        for item in items
        if not (drops_gone and item.gone_time and selection.page in (None, item.page))
    )


def sql_name(name: str) -> str:
    """PostgreSQL would cut a long name in silence, and two might become one."""
    if len(name.encode()) > _MAX_NAME_BYTES or not name:
        return f"{name.encode()[: _MAX_NAME_BYTES - 9].decode(errors='ignore')}_{digest(name)[:8]}"
    return f"{name}_" if name in _SYSTEM_COLUMNS else name


def _type_of(shape: Shape) -> str | None:
    return None if shape.is_empty else _TYPES[shape.type]


class _Table:
    def __init__(self, database: Database, name: str, key: str) -> None:
        self._database, self.name, self._key = database, name, key
        self._types: dict[str, str] = {}
        self.notices: list[str] = []

    def fit(self, wanted: dict[str, str | None]) -> None:
        """Makes the table, adds columns, and widens those that cannot hold today's values."""
        self._database.execute("SELECT pg_advisory_xact_lock(hashtext(%s))", [self.name])
        self._types = dict(
            self._database.execute(
                "SELECT attname, format_type(atttypid, NULL) FROM pg_attribute "
                "WHERE attrelid = to_regclass(quote_ident(%s)) AND attnum > 0 AND NOT attisdropped",
                [self.name],
            ).fetchall()
        )
        if not self._types:
            self._types = {sql_name(name): kind or _TEXT for name, kind in wanted.items()}
            columns = SQL(", ").join(SQL("{} {}").format(Identifier(n), SQL(k)) for n, k in self._types.items())
            self._run("CREATE TABLE {table} ({0}, PRIMARY KEY ({key}))", columns)
        elif self._key not in self._types:
            raise InputError(f"the table {self.name} has no column {self._key}, so it is not an export's; rename it")
        for name, kind in wanted.items():
            self._fit_column(sql_name(name), kind)

    def _fit_column(self, name: str, kind: str | None) -> None:
        column, present = Identifier(name), self._types.get(name)
        if present is None:
            self._types[name] = kind or _TEXT
            self._run("ALTER TABLE {table} ADD {0} {1}", column, SQL(kind or _TEXT))
            return
        is_the_user_s_choice = present not in _TYPES.values()
        if kind in (None, present) or is_the_user_s_choice or present == _JSON or (present, kind) == (_FLOAT, _INTEGER):
            return
        if not self._run("SELECT 1 FROM {table} WHERE {0} IS NOT NULL LIMIT 1", column).fetchone():
            wider, source = str(kind), SQL("NULL").format()
        elif present == _TEXT:
            return
        elif (present, kind) == (_INTEGER, _FLOAT):
            wider, source = _FLOAT, SQL("{}").format(column)
        else:
            wider, source = _TEXT, SQL("to_jsonb({}) #>> '{{}}'").format(column)
            self.notices.append(f"{self.name}: the column {name} was {present}, and is now text to hold other values")
        self._run("ALTER TABLE {table} ALTER {0} TYPE {1} USING {2}", column, SQL(wider), source)
        self._types[name] = wider

    def write(self, rows: Table) -> None:
        """Through COPY, which costs a fifth of what statements do. Rows that are as they were are not rewritten."""
        names = [Identifier(sql_name(name)) for name in rows.columns]
        columns = SQL(", ").join(names)
        cells = [(name, self._encoder(self._types[sql_name(name)])) for name in rows.columns]
        self._run("CREATE TEMPORARY TABLE {incoming} AS SELECT {0} FROM {table} LIMIT 0", columns)
        with self._database.cursor().copy(self._statement("COPY {incoming} FROM STDIN")) as copy:
            for batch in rows.batches():
                for row in batch:
                    copy.write_row([None if (value := row.get(name)) is None else cell(value) for name, cell in cells])
        new, old = (SQL(", ").join(SQL("{}.{}").format(SQL(of), name) for name in names) for of in ("excluded", "old"))
        self._run(
            "INSERT INTO {table} AS old ({0}) SELECT {0} FROM {incoming} ON CONFLICT ({key}) "
            "DO UPDATE SET ({0}) = ROW({1}) WHERE ROW({2})::text IS DISTINCT FROM ROW({1})::text",
            columns,
            new,
            old,
        )
        self._run("DROP TABLE {incoming}")

    def keep_only(self, keys: Iterable[str]) -> None:
        self._run("CREATE TEMPORARY TABLE {incoming} (id text)")
        with self._database.cursor().copy(self._statement("COPY {incoming} FROM STDIN")) as copy:
            for key in keys:
                copy.write_row([key])
        self._run("ANALYZE {incoming}")
        self._run(
            "DELETE FROM {table} AS old WHERE NOT EXISTS (SELECT FROM {incoming} AS new WHERE new.id = old.{key})"
        )
        self._run("DROP TABLE {incoming}")

    def _encoder(self, kind: str) -> Callable[[Any], str]:
        if kind == _JSON:
            return lambda value: _NUL_IN_JSON.sub(r"\1\\ufffd", orjson.dumps(value).decode())
        return lambda value: as_text(value).replace("\0", "\ufffd")  # PostgreSQL holds no NUL

    def _statement(self, text: str, *parts: Composable) -> Composed:
        incoming = Identifier("pg_temp", "sitewright incoming")
        return SQL(text).format(*parts, table=Identifier(self.name), key=Identifier(self._key), incoming=incoming)

    def _run(self, text: str, *parts: Composable) -> psycopg.Cursor[Any]:
        return self._database.execute(self._statement(text, *parts))

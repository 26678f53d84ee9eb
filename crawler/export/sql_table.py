"""One site's rows in a PostgreSQL table of the current schema. Columns are added to it, and never altered."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import orjson
import psycopg
from psycopg.sql import SQL, Composable, Composed, Identifier, Literal

from crawler.errors import InputError
from crawler.export.shapes import CONVERTERS, Converter, Misfits, Shape, Type, as_integer, as_number, as_text
from crawler.items import Values, digest

Database = psycopg.Connection[Any]
TEXT = "text"
JSON = "jsonb"
_TIME = "timestamp with time zone"
_MAX_NAME_BYTES = 63
_SYSTEM_COLUMNS = frozenset({"tableoid", "xmin", "xmax", "cmin", "cmax", "ctid"})
_NUL_IN_JSON = re.compile(r"(?<!\\)((?:\\\\)*)\\u0000")
_SQL_TYPES = {
    Type.TEXT: TEXT,
    Type.BOOL: "boolean",
    Type.INT: "bigint",
    Type.FLOAT: "double precision",
    Type.DATE: "date",
    Type.TIME: _TIME,
    Type.LIST: JSON,
    Type.OBJECT: JSON,
}
_FIND_TABLE = """
SELECT class.oid FROM pg_class AS class JOIN pg_namespace AS space ON space.oid = relnamespace
WHERE nspname = %s AND relname = %s
"""
_COLUMN_TYPES = """
SELECT attname, format_type(atttypid, NULL) FROM pg_attribute
WHERE attrelid = %s AND attnum > 0 AND NOT attisdropped ORDER BY attnum
"""
_UNIQUE_KEYS = """
SELECT array_agg(attname::text) FROM pg_index JOIN pg_attribute ON attrelid = indrelid AND attnum = ANY(indkey)
WHERE indrelid = %s AND indisunique AND indpred IS NULL GROUP BY indexrelid
"""


def _as_sql_text(value: Any) -> str:
    return as_text(value).replace("\0", "\ufffd")  # PostgreSQL holds no NUL


def _as_json(value: Any) -> str:
    return _NUL_IN_JSON.sub(r"\1\\ufffd", orjson.dumps(value).decode())


_CONVERTERS: dict[str, Converter] = {
    "smallint": partial(as_integer, bits=16),
    "integer": partial(as_integer, bits=32),
    "bigint": as_integer,
    "numeric": as_number,
    "double precision": CONVERTERS[Type.FLOAT],
    "boolean": CONVERTERS[Type.BOOL],
    "date": CONVERTERS[Type.DATE],
    _TIME: CONVERTERS[Type.TIME],
    "json": _as_json,
    JSON: _as_json,
}
"""By a column's type. Any other gets text, for PostgreSQL to judge."""


def sql_name(name: str) -> str:
    """PostgreSQL would cut a long name in silence, and two might become one."""
    if len(name.encode()) > _MAX_NAME_BYTES or not name:
        return f"{name.encode()[: _MAX_NAME_BYTES - 9].decode(errors='ignore')}_{digest(name)[:8]}"
    return f"{name}_" if name in _SYSTEM_COLUMNS else name


def sql_type(shape: Shape) -> str | None:
    """None where nothing is known yet, so that the column can wait for its first value."""
    if shape.is_empty and not shape.is_named:
        return None
    if shape.type is Type.INT and not shape.is_typed:
        return "numeric"  # today's 20 may be tomorrow's 19.5
    return _SQL_TYPES[shape.type]


class SqlTable:
    def __init__(self, database: Database, name: str, site: str, key: Sequence[str]) -> None:
        """`key` is the primary key of a table that has to be made. Its last column tells a site's rows apart."""
        self._database = database
        self._site = site
        self._row_key = key[-1]
        self.name = sql_name(name)
        self.key = list(key)
        self.id: int | None = None
        """Another once the table has been dropped and made again."""
        self.types: dict[str, str] = {}
        self.misfits = Misfits()
        ((self._schema,),) = database.execute("SELECT current_schema()").fetchall()
        if self._schema is None:
            raise InputError("no schema of the search_path exists, so there is no place for a table")
        self._inspect()

    def add_columns(self, wanted: Mapping[str, str | None]) -> None:
        """Makes the table if there is none."""
        types = {sql_name(name): kind for name, kind in wanted.items() if kind}
        if types.keys() <= self.types.keys():
            return
        self._database.execute("SELECT pg_advisory_xact_lock(hashtext(%s))", [self.name])
        self._inspect()  # another site may have come first
        missing = [
            SQL("{} {}").format(Identifier(name), SQL(kind)) for name, kind in types.items() if name not in self.types
        ]
        if self.id is None:
            self._run("CREATE TABLE {table} ({0}, PRIMARY KEY ({key}))", SQL(", ").join(missing))
        elif missing:
            self._run("ALTER TABLE {table} ADD {0}", SQL(", ADD ").join(missing))
        self._inspect()

    def upsert(self, columns: Iterable[str], batches: Iterable[list[Values]], *, are_all: bool = False) -> None:
        """Rows that are as they were are not rewritten. If these `are_all`, the site's others are deleted."""
        columns = [name for name in columns if sql_name(name) in self.types]
        names = [Identifier(sql_name(name)) for name in columns]
        converters = [(name, _CONVERTERS.get(self.types[sql_name(name)], _as_sql_text)) for name in columns]
        with self._incoming(names) as copy:
            for rows in batches:
                for row in rows:
                    copy.write_row([self.misfits.cell(name, row.get(name), convert) for name, convert in converters])
        self._run(
            "INSERT INTO {table} AS old ({0}) SELECT {0} FROM {incoming} ON CONFLICT ({key}) "
            "DO UPDATE SET ({0}) = ROW({1}) WHERE ROW({2})::text IS DISTINCT FROM ROW({1})::text",
            SQL(", ").join(names),
            SQL(", ").join(SQL("excluded.{}").format(name) for name in names),
            SQL(", ").join(SQL("old.{}").format(name) for name in names),
        )
        if are_all:
            self._delete_others()
        self._run("DROP TABLE {incoming}")

    def delete(self, keys: Sequence[str]) -> None:
        self._run("DELETE FROM {table} AS old WHERE {own} AND {row_key} = ANY({0})", Literal(list(keys)))

    def delete_site(self, site: str) -> None:
        self._run("DELETE FROM {table} WHERE _site = {0}", Literal(site))

    def keep_only(self, keys: Iterable[str]) -> None:
        """Deletes the site's other rows."""
        with self._incoming([Identifier(self._row_key)]) as copy:
            for key in keys:
                copy.write_row([key])
        self._delete_others()
        self._run("DROP TABLE {incoming}")

    def notices(self) -> list[str]:
        return self.misfits.notices(lambda name: f"{self.types[sql_name(name)]} in the table {self.name}")

    def _delete_others(self) -> None:
        self._run("ANALYZE {incoming}")
        self._run(
            "DELETE FROM {table} AS old WHERE {own} "
            "AND NOT EXISTS (SELECT FROM {incoming} AS new WHERE new.{row_key} = old.{row_key})"
        )

    def _inspect(self) -> None:
        found = self._database.execute(_FIND_TABLE, [self._schema, self.name]).fetchone()
        if found is None:
            return
        self.id = found[0]
        self.types = dict(self._database.execute(_COLUMN_TYPES, [self.id]).fetchall())
        unique = [set(names) for (names,) in self._database.execute(_UNIQUE_KEYS, [self.id])]
        for key in ([self._row_key], ["_site", self._row_key]):
            if set(key) in unique:
                self.key = key
                return
        raise InputError(f"the table {self.name} has no unique {self._row_key}, so it is not an export's; rename it")

    @contextmanager
    def _incoming(self, columns: Sequence[Identifier]) -> Iterator[psycopg.Copy]:
        """A temporary table to COPY into, which costs a fifth of what statements do."""
        self._run("CREATE TEMPORARY TABLE {incoming} AS SELECT {0} FROM {table} LIMIT 0", SQL(", ").join(columns))
        with self._database.cursor().copy(self._statement("COPY {incoming} FROM STDIN")) as copy:
            yield copy

    def _statement(self, text: str, *parts: Composable) -> Composed:
        return SQL(text).format(
            *parts,
            table=Identifier(self._schema, self.name),
            incoming=Identifier("pg_temp", "sitewright incoming"),
            key=SQL(", ").join(map(Identifier, self.key)),
            row_key=Identifier(self._row_key),
            own=SQL("old._site = {}").format(Literal(self._site)) if "_site" in self.key else SQL("true"),
        )

    def _run(self, text: str, *parts: Composable) -> None:
        self._database.execute(self._statement(text, *parts))

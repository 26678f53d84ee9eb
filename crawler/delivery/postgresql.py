"""Keeps a PostgreSQL table equal to the site's export: filled once from the items, and then by their events."""

from collections.abc import Iterable
from typing import Any

from crawler.delivery.backlog import Backlog
from crawler.delivery.destination import SITE, DeliveryError, Destination
from crawler.export.formats import missing_extra, parse_output
from crawler.export.layout import column_names, declared_shapes, site_shapes
from crawler.export.selection import Selection, read
from crawler.export.shapes import Shapes
from crawler.items import Values

try:
    from crawler.export.postgresql import connected
    from crawler.export.sql_table import Database, SqlTable, sql_name, sql_type
except ImportError as error:
    raise missing_extra("PostgreSQL needs", error, "sql") from None

_SHARED_KEY = ["_site", "_key"]


class PostgresTable(Destination):
    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self._url, _ = parse_output(self.entry.to.replace(SITE, self.site))
        self._name = (self.entry.table or SITE).replace(SITE, self.site)

    def catch_up(self, backlog: Backlog) -> str:
        with connected(self._url) as database:
            table = SqlTable(database, self._name, self.site, _SHARED_KEY)
            if table.key != _SHARED_KEY and self._name != self.site:
                raise DeliveryError(f"the table {table.name} is one site's; to share it, key it by (_site, _key)")
            return _Update(database, table, backlog).run()


class _Update:
    """The cursor's state says which table has been filled, with which columns, and what did not fit them."""

    def __init__(self, database: Database, table: SqlTable, backlog: Backlog) -> None:
        self._database = database
        self._table = table
        self._backlog = backlog
        self._selection = Selection(backlog.cursor.site)
        self._columns: dict[str, str] = dict(backlog.cursor.state.get("columns", {}))
        """All that the site has written, with their types. An item that loses a field must empty its column."""

    def run(self) -> str:
        backlog = self._backlog
        if self._needs_filling():
            self._fill()
        shapes = declared_shapes(backlog.store, [self._selection])
        for events in backlog.batches():
            latest = {event["key"]: event["item"] for event in events}
            rows = [item for item in latest.values() if item]
            self._table.upsert(self._add_columns(shapes.see([rows])), [rows])
            self._table.delete([key for key, item in latest.items() if not item])
            self._confirm(events[-1]["seq"])
        return str(backlog.cursor.state["misfits"])

    def _needs_filling(self) -> bool:
        cursor = self._backlog.cursor
        if not cursor.seq or cursor.state.get("table") != [self._table.id, cursor.site]:
            return True
        if any(self._table.types.get(sql_name(name)) != kind for name, kind in self._columns.items()):
            return True
        # Only all of the items tell whether those that did not fit have been mended.
        return bool(cursor.state["misfits"]) and self._backlog.has_events

    def _fill(self) -> None:
        store = self._backlog.store
        cursor = self._backlog.cursor
        self._backlog.restart()
        seq = store.last_seq(cursor.site)
        self._columns = {name: kind for name, kind in self._columns.items() if sql_name(name) in self._table.types}
        columns = self._add_columns(site_shapes(store, [self._selection]))
        self._table.upsert(columns, (batch.rows for batch in read(store, self._selection)), are_all=True)
        table_id, earlier_name = cursor.state.get("table") or (None, "")
        if table_id == self._table.id and earlier_name != cursor.site:
            self._table.delete_site(earlier_name)
        self._confirm(seq)

    def _add_columns(self, shapes: Shapes) -> Iterable[str]:
        """In a transaction of its own, since other sites wait while the table is locked."""
        table = self._table
        self._limit_waiting()
        table.add_columns({name: sql_type(shapes[name]) for name in column_names(shapes.names(), self._selection)})
        self._database.commit()
        self._limit_waiting()
        self._columns |= {name: kind for name in shapes.names() if (kind := table.types.get(sql_name(name)))}
        self._columns = {name: table.types[sql_name(name)] for name in self._columns}
        return self._columns

    def _limit_waiting(self) -> None:
        self._database.execute("SET LOCAL lock_timeout = '30s'")

    def _confirm(self, seq: int) -> None:
        self._database.commit()
        state: Values = {
            "table": [self._table.id, self._selection.site],
            "columns": self._columns,
            "misfits": "; ".join(self._table.notices()),
        }
        self._backlog.confirm(seq, state)

"""The store in one SQLite file."""

from functools import partial

from crawler.store import Store, versions
from crawler.store.base import for_a_moment
from crawler.store.sqlite import schema
from crawler.store.sqlite.connection import FEW_ROWS, distinct
from crawler.store.sqlite.events import SqliteEvents
from crawler.store.sqlite.pages import SqlitePages
from crawler.store.sqlite.records import SqliteRecords
from crawler.store.sqlite.tasks import SqliteTasks

_SITE_TABLES = ("events", "items", "pages", "bodies")


class SqliteStore(SqliteTasks, SqliteEvents, SqlitePages, SqliteRecords, Store):
    def _upgrade(self) -> None:
        if self._version():
            from crawler.store.migration import sqlite as migration

            migration.prepare(self, self._db)
            self._in_transaction(partial(migration.migrate, self, self._db))
        else:
            self._in_transaction(self._create)

    def _create(self) -> None:
        if not self._version():  # else another process was quicker
            for statement in schema.CREATE:
                self._db.execute(statement)
            self._db.execute(f"PRAGMA user_version = {versions.FORMAT_VERSION}")

    def sites(self) -> list[str]:
        found = self._query(f"SELECT site FROM records UNION SELECT * FROM ({distinct('items', 'site')}) ORDER BY 1")
        return [site for (site,) in found]

    def rename_some(self, site: str, new_name: str) -> bool:
        def step() -> bool:
            return any(
                self._change_some(
                    "UPDATE tasks SET ledger = ?", "tasks", "ledger", new_name + queue[len(site) :], queue
                )
                for queue in self.queues(site)
            ) or any(self._change_some(f"UPDATE {t} SET site = ?", t, "site", new_name, site) for t in _SITE_TABLES)

        self._raise_last_seq(new_name, self.last_seq(site))
        return for_a_moment(step)

    def delete_some(self, site: str) -> bool:
        return any(map(self.delete_some_tasks, self.queues(site))) or for_a_moment(
            lambda: any(self._change_some(f"DELETE FROM {table}", table, "site", site) for table in _SITE_TABLES)
        )

    def _change_some(self, statement: str, table: str, column: str, *values: str) -> int:
        return self._execute(
            f"{statement} WHERE rowid IN (SELECT rowid FROM {table} WHERE {column} = ? LIMIT {FEW_ROWS})", values
        )

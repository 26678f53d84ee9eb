"""Migrates a SQLite file."""

import sqlite3

from crawler.items import Change
from crawler.store import Store, versions
from crawler.store.codec import from_json
from crawler.store.migration import migrate_site
from crawler.store.migration.log import OldAccounts
from crawler.store.sqlite import schema

_FROM_FORMAT_1 = (
    "DROP INDEX tasks_by_budget",
    "DROP INDEX items_in_order",
    "ALTER TABLE items ADD event_time INTEGER",
    "ALTER TABLE items ADD held INTEGER NOT NULL DEFAULT 0",
    "ALTER TABLE items ADD kept_page TEXT",
    "ALTER TABLE items ADD tracking TEXT",
    "ALTER TABLE records ADD time INTEGER",
    "UPDATE records SET time = ifnull(json_extract(record, '$.update_time'), 0)",
    "CREATE TABLE journal (seq INTEGER PRIMARY KEY, site TEXT, action TEXT, time INTEGER, data BLOB)",
    *schema.NEW_IN_FORMAT_2,
    "INSERT INTO item_totals SELECT site, page, count(*), count(gone_time) FROM items GROUP BY site, page",
)
_FROM_FORMAT_2 = (
    *(f"DROP TRIGGER item_{what}" for what in ("added", "deleted", "updated")),  # SQLite 3.34 cannot read them
    "ALTER TABLE items RENAME return_time TO event_time",
)


def prepare(store: Store, db: sqlite3.Connection) -> None:
    """Rebuilds the file, so that from now on it shrinks when data is deleted. That cannot be part of a transaction."""
    _check_no_older_worker(store, db)
    if db.execute("PRAGMA auto_vacuum").fetchone() == (0,):
        db.execute("PRAGMA auto_vacuum = FULL")
        db.execute("VACUUM")


def _check_no_older_worker(store: Store, db: sqlite3.Connection) -> None:
    runs = db.execute("SELECT record FROM records WHERE kind = 'run'").fetchall()
    if _version(db) < versions.FORMAT_VERSION:
        versions.check_no_older_worker(store.address, (run for (run,) in runs), store.now())


def _version(db: sqlite3.Connection) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])


def migrate(store: Store, db: sqlite3.Connection) -> None:
    """Call it in a transaction, so that a kill leaves the older format whole."""
    version = _version(db)
    if version >= versions.FORMAT_VERSION:  # another process was quicker
        return
    _check_no_older_worker(store, db)
    for statement in (*(_FROM_FORMAT_1 if version == 1 else _FROM_FORMAT_2), *schema.NEW_IN_FORMAT_3):
        db.execute(statement)
    for site in store.sites():
        changes = db.execute("SELECT change FROM changes WHERE site = ? ORDER BY seq", [site])
        old = OldAccounts(
            (from_json(change, Change) for (change,) in changes),
            db.execute("SELECT key, tracking FROM items WHERE site = ? AND tracking IS NOT NULL", [site]),
            db.execute("SELECT action, time, data FROM journal WHERE site = ? ORDER BY seq", [site]),
        )
        migrate_site(store, site, old)
    db.execute("DROP TABLE changes")
    db.execute("DROP TABLE journal")
    db.execute(f"PRAGMA user_version = {versions.FORMAT_VERSION}")

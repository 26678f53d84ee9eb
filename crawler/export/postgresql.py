"""An export into PostgreSQL: each site's rows are upserted into a table of its name."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict

from crawler.errors import InputError, StoreError
from crawler.export.layout import column_names, is_whole, site_shapes
from crawler.export.selection import Selection, read
from crawler.export.sql_table import JSON, TEXT, Database, SqlTable, sql_type
from crawler.export.table import Spool
from crawler.secrets import SECRETS
from crawler.store import Store

_PATIENCE: dict[str, Any] = {"connect_timeout": 15, "keepalives_idle": 30, "keepalives_interval": 10}
"""So that a server that has gone silent is noticed. The URL's own values come first."""


@contextmanager
def connected(url: str) -> Iterator[Database]:
    """What is not committed inside is committed at the end, unless that is an error."""
    SECRETS.add_password_in(url)
    try:
        options: dict[str, Any] = _PATIENCE | conninfo_to_dict(url) | {"client_encoding": "utf8"}
        database = psycopg.connect(**options)
    except (ValueError, psycopg.ProgrammingError):  # whose text would quote the password
        raise InputError("expected postgresql://USER:PASSWORD@HOST:PORT/DATABASE, percent-encoded") from None
    except psycopg.Error as error:
        raise StoreError(f"PostgreSQL cannot be reached: {str(error).splitlines()[0]}") from None
    try:
        with database:
            yield database
    except psycopg.Error as error:  # its whole text would quote the row
        raise StoreError(f"PostgreSQL refused the rows: {error.diag.message_primary or error}") from None


def upsert(database: Database, store: Store, selection: Selection) -> tuple[str, int, list[str]]:
    """Gives the table's name, the number of rows, and what the user should know."""
    site = selection.site
    key = "_id" if selection.changes else "_key"
    table = SqlTable(database, f"{site}_changes" if selection.changes else site, site, [key])
    count = 0
    with closing(Spool()) as spool:
        for batch in read(store, selection):
            count += len(batch.rows)
            for row, identity in zip(batch.rows, batch.ids, strict=True):
                spool.add(row | {key: identity, "_site": site})
        shapes = site_shapes(store, [selection]).see(spool.batches())
        names = [name for name in shapes.names() if name != key]
        columns = list(dict.fromkeys([*column_names(names, selection), *table.key]))
        types = {name: sql_type(shapes[name]) for name in columns} | dict.fromkeys(table.key, TEXT)
        table.add_columns(types | {"old": JSON, "new": JSON} if selection.changes else types)
        table.upsert(columns, spool.batches(), are_all=is_whole(selection))
    if not is_whole(selection):
        table.keep_only(_standing(store, selection))
    return table.name, count, table.notices()


def _standing(store: Store, selection: Selection) -> Iterator[str]:
    """The rows that may stay in the table. An undo, a new `key` and `forget` take others out of the store."""
    site = selection.site
    if selection.changes:
        return (change.id for changes in store.scan_changes(site) for change in changes)
    drops_gone = selection.live and selection.as_of is None
    return (
        item.key
        for items in store.scan_items(site)
        for item in items
        if not (drops_gone and item.gone_time and selection.page in (None, item.page))
    )

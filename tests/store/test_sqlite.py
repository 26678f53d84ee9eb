"""The SQLite file's size, and its write-ahead log."""

import os
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from support.events import write_items

from crawler.housekeeping.forget import forget_site
from crawler.items import StoredItem
from crawler.store import open_store

MB = 1024**2


def write_a_megabyte(store, name):
    items = [StoredItem(f"{name}-{n}", "p", "u", {"text": os.urandom(2500).hex()}, 1, 1, 1) for n in range(100)]
    write_items(store, "shop", items)


def test_the_room_of_deleted_data_comes_back(sqlite_url):
    with open_store(sqlite_url) as store:
        for name in range(5):
            write_a_megabyte(store, name)
        forget_site(store, "shop")
    assert Path(store.address).stat().st_size < MB


@pytest.mark.slow
def test_the_write_ahead_log_stays_short_and_is_checkpointed_only_while_no_one_can_write(sqlite_url, monkeypatch):
    def could_write():
        with closing(connect(store.address, timeout=0)) as writer:
            try:
                writer.execute("BEGIN IMMEDIATE")
            except sqlite3.OperationalError:
                return False
        return True

    def watched(*args, **options):
        connection = connect(*args, **options)
        connection.set_trace_callback(lambda sql: "checkpoint(" in sql and checkpoints.append(could_write()))
        return connection

    connect = sqlite3.connect
    checkpoints = []
    monkeypatch.setattr("sqlite3.connect", watched)
    monkeypatch.setattr("crawler.store.sqlite.connection._WAL_BYTES", 2 * MB)
    with open_store(sqlite_url) as store:
        assert store._query("PRAGMA wal_autocheckpoint") == [(0,)]
        for name in range(12):
            write_a_megabyte(store, name)
            assert Path(f"{store.address}-wal").stat().st_size < 5 * MB
    assert set(checkpoints) == {False}

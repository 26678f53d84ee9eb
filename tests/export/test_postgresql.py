import os
import shutil
import subprocess
import tempfile
import uuid
from datetime import date
from pathlib import Path

import pytest
from support.events import add_history, write_items
from support.project import wait_until
from support.servers import free_port, serving

from crawler.errors import InputError, StoreError
from crawler.export.formats import parse_output
from crawler.export.job import export
from crawler.export.selection import Selection
from crawler.items import Change, StoredItem
from crawler.store import open_store

psycopg = pytest.importorskip("psycopg")


@pytest.fixture(scope="module")
def server():
    initdb = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if not initdb:
        pytest.skip("PostgreSQL was NOT tested: on Debian, apt-get install postgresql")
    programs, port = Path(initdb).resolve().parent, free_port()
    with tempfile.TemporaryDirectory() as folder:
        as_user = {"cwd": folder}
        if os.geteuid() == 0:  # PostgreSQL does not run as root
            shutil.chown(folder, "nobody")
            as_user["user"] = "nobody"
        options = ["-D", "data", "-U", "test", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync"]
        subprocess.run([initdb, *options], check=True, capture_output=True, **as_user)
        address = ["-h", "127.0.0.1", "-p", str(port)]
        with serving([programs / "postgres", "-D", "data", "-F", "-k", "", *address], port, **as_user):
            wait_until(lambda: subprocess.run([programs / "pg_isready", "-q", *address]).returncode == 0)
            yield f"postgresql://test@127.0.0.1:{port}"


@pytest.fixture
def url(server):
    name = f"test_{uuid.uuid4().hex}"
    query(f"{server}/postgres", f"CREATE DATABASE {name}")
    return f"{server}/{name}"


@pytest.fixture
def shop(sqlite_url):
    with open_store(sqlite_url) as store:
        yield store


def query(url, text):
    with psycopg.connect(url, autocommit=True) as database:
        cursor = database.execute(text)
        return cursor.fetchall() if cursor.description else None


def item(key, gone_time=None, **values):
    return StoredItem(key, "p", f"https://shop.test/{key}", values, 1000, 1000, 1000, gone_time)


def send(store, url, *sites, **selection):
    return export(store, [Selection(site, **selection) for site in sites or ["shop"]], *parse_output(url))


def test_columns_are_typed_and_rows_upserted(shop, url):
    shop.put_items("shop", [item("a", name="Чай", price=2, sold=True, added="2024-05-01", tags=["x"], note=None)])
    assert send(shop, url).paths == ["shop"]
    assert query(url, "SELECT name, price, sold, added, tags FROM shop") == [("Чай", 2, True, date(2024, 5, 1), ["x"])]
    shop.put_items("shop", [item("a", price=2.5, added="soon", tags="y", note=7), item("b", size={"w": 1})])
    assert "added was date" in send(shop, url).notices[0]
    assert query(url, "SELECT _key, price, added, tags, note, size FROM shop ORDER BY 1") == [
        ("a", 2.5, "soon", "y", 7, None),
        ("b", None, None, None, None, {"w": 1}),
    ]


def test_live_rows_chosen_fields_and_changes(shop, url):
    shop.put_items("shop", [item("a", name="Lamp", price=2), item("b", name="Desk", price=9)])
    send(shop, url, live=True, fields=("name",))
    shop.put_items("shop", [item("b", 2000, name="Desk")])
    add_history(shop, "shop", [Change("c", "a", "p", "", 2000, "price", "n/a", 2)])
    for _ in range(2):
        send(shop, url, live=True, fields=("name",))
        send(shop, url, changes=True)
    assert query(url, "SELECT * FROM shop") == [("Lamp", "a")]
    assert query(url, "SELECT _item, old, new FROM shop_changes") == [("Lamp", "n/a", 2)]


def test_odd_names_and_text_arrive_as_data(shop, url):
    text = "'); DROP TABLE x; --\t\\N\n\\."
    values = {'a"b %s {0}': text, "xmin": 1, "é" * 40 + "1": "a\0b", "é" * 40 + "2": ["\0", "\\u0000"]}
    shop.put_items("My shop.1", [item("a", **values)])
    for _ in range(2):
        send(shop, url, "My shop.1")
    assert [row[:4] for row in query(url, 'SELECT * FROM "My shop.1"')] == [
        (text, 1, "a\ufffdb", ["\ufffd", "\\u0000"])
    ]


def test_another_s_table_is_left_alone_and_nothing_is_half_written(shop, url):
    query(url, "CREATE TABLE b (id int)")
    for site in "ab":
        shop.put_items(site, [item("k", n=1)])
    with pytest.raises(InputError, match="not an export's"):
        send(shop, url, "a", "b")
    assert query(url, "SELECT to_regclass('a')") == [(None,)]


@pytest.mark.parametrize("rest", ["127.0.0.1:{port}/db", "127.0.0.1:{port}/db?nonsense=1"])
def test_an_error_shows_no_password(shop, rest):
    with pytest.raises((InputError, StoreError)) as raised:
        send(shop, "postgres://me:hunter22@" + rest.format(port=free_port()))
    assert "hunter22" not in str(raised.value)


@pytest.mark.parametrize("selection", [{}, {"since": 5000}, {"live": True, "since": 5000}])
def test_rows_that_left_the_store_leave_the_table_and_no_others(shop, url, selection):
    changes = [Change(name, "a", "p", "", 2000, "price", 1, 2) for name in "xy"]
    shop.put_items("shop", [item(key, name=key) for key in "abc"])
    add_history(shop, "shop", changes)
    send(shop, url)
    send(shop, url, changes=True)
    write_items(shop, "shop", deleted=["b"])
    shop.delete_events("shop", [1])
    send(shop, url, **selection)
    send(shop, url, changes=True, **selection)
    assert query(url, "SELECT _key FROM shop ORDER BY 1") == [("a",), ("c",)]
    assert query(url, "SELECT _id FROM shop_changes") == [("y",)]

from datetime import date

import pytest
from support.databases import query
from support.events import add_history, write_items
from support.servers import free_port

from crawler.errors import InputError, StoreError
from crawler.export.formats import parse_output
from crawler.export.job import export
from crawler.export.selection import Selection
from crawler.items import Change, StoredItem
from crawler.store import open_store

pytest.importorskip("psycopg")


@pytest.fixture
def url(database_url):
    return database_url


@pytest.fixture
def shop(sqlite_url):
    with open_store(sqlite_url) as store:
        yield store


def item(key, gone_time=None, **values):
    return StoredItem(key, "p", f"https://shop.test/{key}", values, 1000, 1000, 1000, gone_time)


def send(store, url, *sites, **selection):
    return export(store, [Selection(site, **selection) for site in sites or ["shop"]], *parse_output(url))


def test_columns_are_typed_and_rows_upserted(shop, url):
    shop.put_items("shop", [item("a", name="Чай", price=2, sold=True, added="2024-05-01", tags=["x"], note=None)])
    assert send(shop, url).paths == ["shop"]
    assert query(url, "SELECT name, price, sold, added, tags FROM shop") == [("Чай", 2, True, date(2024, 5, 1), ["x"])]
    query(url, "CREATE VIEW prices AS SELECT price, added FROM shop")
    shop.put_items("shop", [item("a", price=2.5, added="soon", tags="y", note=7), item("b", size={"w": 1})])
    (notice,) = send(shop, url).left_out
    assert "added is date" in notice and '"soon"' in notice
    assert query(url, "SELECT _key, price, added, tags, note, size FROM shop ORDER BY 1") == [
        ("a", 2.5, None, "y", 7, None),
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


def test_only_the_current_schema_is_touched(shop, url):
    shop.put_items("shop", [item("a", n=1)])
    query(url, "CREATE TABLE shop (_key text PRIMARY KEY); INSERT INTO shop VALUES ('theirs'); CREATE SCHEMA staging")
    send(shop, f"{url}?options=-csearch_path%3Dstaging,public")
    assert query(url, "SELECT * FROM public.shop") == [("theirs",)]
    assert query(url, "SELECT _key FROM staging.shop") == [("a",)]


def test_a_column_of_the_user_s_type_stays_and_rounds_nothing(shop, url):
    query(url, "CREATE TABLE shop (_key text PRIMARY KEY, n smallint)")
    shop.put_items("shop", [item("a", n=1.0), item("b", n=1.5), item("c", n=70_000)])
    assert "n is smallint in the table shop, so 2 of its values" in send(shop, url).left_out[0]
    assert query(url, "SELECT n FROM shop ORDER BY _key") == [(1,), (None,), (None,)]

import random

import pytest
from support.databases import query

from crawler.delivery.backlog import Backlog

pytest.importorskip("psycopg")


@pytest.fixture
def offers(shops, database_url):
    """Has two sites share a table, and gives a function that reads it."""
    for site in ("shop", "mart"):
        shops.site({"to": database_url, "table": "offers"}, site)
    return lambda columns="_site, _key, price": query(
        database_url, f"SELECT {columns} FROM offers ORDER BY _site, _key"
    )


def test_sites_share_a_table_whose_types_are_declared(shops, offers):
    shops.put({1: None, 2: None})
    shops.put({1: 19.5}, "mart")
    assert shops.deliver() == shops.deliver("mart") == []
    assert offers("price + 1, title") == [(20.5, None), (None, None), (None, None)]
    shops.put({2: 3}, deleted=["1"], stock=5)
    shops.project.deliver()
    assert offers("_site, _key, price, stock") == [("mart", "1", 19.5, None), ("shop", "2", 3, 5)]
    shops.put({2: 3})
    assert shops.deliver() == [] and offers("stock") == [(None,), (None,)]


def test_a_day_s_news_reads_no_other_item(shops, offers, monkeypatch):
    shops.put({1: 1, 2: 2})
    shops.deliver()
    shops.put({2: 3})
    monkeypatch.setattr(type(shops.store), "scan_items", None)
    assert shops.deliver() == [] and offers("price") == [(1,), (3,)]


def test_an_outage(shops, offers, postgres):
    shops.put({1: 1})
    shops.deliver()
    postgres.stop()
    try:
        assert shops.deliver() == []  # it lacks nothing
        shops.put({1: 2})
        assert "cannot be reached" in shops.deliver()[0]
    finally:
        postgres.start()
    assert not shops.project.deliver()[0].problem and offers("price") == [(2,)]


def test_a_value_that_does_not_fit_is_reported_until_it_does(shops, offers, database_url):
    shops.put({1: 1, 2: 2})
    shops.deliver()
    shops.put({1: "call us", 2: 5})
    for _ in range(2):
        assert 'double precision in the table offers, so 1 of its values, such as "call us"' in shops.deliver()[0]
        assert offers("price") == [(None,), (5,)]
    shops.put({1: 4})
    assert shops.deliver() == []
    shops.put({1: "call us"})
    assert shops.deliver()
    query(database_url, "ALTER TABLE offers ALTER price TYPE text")
    assert shops.deliver() == [] and offers("price") == [("call us",), ("5",)]


@pytest.mark.parametrize("statement", ["DROP TABLE offers", "ALTER TABLE offers DROP price"])
def test_what_is_dropped_is_filled_again(shops, offers, database_url, statement):
    shops.put({1: 1})
    shops.deliver()
    query(database_url, statement)
    assert shops.deliver() == [] and offers("price") == [(1,)]


def test_a_renamed_site_leaves_no_rows_under_its_old_name(shops, offers):
    shops.put({1: 1})
    shops.deliver()
    shops.project.rename("shop", "store")
    assert shops.deliver("store") == [] and offers() == [("store", "1", 1)]


def test_the_table_of_an_export_is_taken_over_but_not_shared(shops, database_url):
    shops.site(database_url)
    shops.site({"to": database_url, "table": "shop"}, "mart")
    shops.put({1: 1})
    shops.project.export("shop", database_url)
    shops.put({1: 2})
    shops.put({1: 9}, "mart")
    assert shops.deliver() == [] and "is one site's" in shops.deliver("mart")[0]
    assert query(database_url, "SELECT price FROM shop") == [(2,)]


def test_the_table_ends_as_the_export_whichever_confirmations_are_lost(shops, offers, monkeypatch):
    dice, confirm = random.Random(7), Backlog.confirm
    monkeypatch.setattr(Backlog, "confirm", lambda *args: confirm(*args) if dice.random() < 0.5 else 1 / 0)
    for _ in range(25):
        site, keys = dice.choice(["shop", "mart"]), dice.sample(range(8), 4)
        shops.put({key: dice.randrange(5) for key in keys[:2]}, site, deleted=list(map(str, keys[2:])))
        shops.deliver(site)
    monkeypatch.undo()
    shops.project.deliver()
    rows = [(site, item["_key"], item["price"]) for site in ("mart", "shop") for item in shops.project.items(site)]
    assert offers() == sorted(rows)

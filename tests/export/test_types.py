import openpyxl
import pyarrow.parquet as pq
import pytest
from support.sites import load

from crawler.export.columns import note_columns
from crawler.export.formats import parse_output
from crawler.export.job import export
from crawler.export.selection import Selection
from crawler.items import StoredItem
from crawler.store import open_store

SITE = """
start: https://shop.test/
pages:
  list:
    rows: li
    fields: {rank: {css: i, type: int}, _helper: b}
    detail: {css: a, page: p}
  p:
    fields:
      code: h1
      price: [{css: b, type: price}, {css: u, type: int}]
      added: {css: time, type: date}
      seen: {builtin: fetched_at}
      sizes: {css: s, type: int, many: true}
      maker: {css: p, fields: {name: a, since: {css: i, type: date}}}
      stock: {jmes: stock}
"""
TYPES = {
    "rank": "int64",
    "code": "string",
    "price": "double",
    "added": "date32[day]",
    "seen": "timestamp[ms, tz=UTC]",
    "sizes": "list<element: int64>",
    "maker": "struct<name: string, since: date32[day]>",
    "stock": "string",
}


@pytest.fixture
def shop(sqlite_url, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with open_store(sqlite_url) as store:
        note_columns(store, load(SITE).site)
        yield store


def put(store, *rows):
    store.put_items("shop", [StoredItem(str(n), "p", "", values, 1, 1, 1) for n, values in enumerate(rows)])


def write(store, file="out.parquet", **selection):
    return export(store, Selection("shop", **selection), *parse_output(file))


def types():
    schema = pq.read_schema("out.parquet")
    return {field.name: str(field.type) for field in schema if field.name[0] != "_" and "_time" not in field.name}


def test_a_site_without_items_has_its_columns(shop):
    write(shop)
    assert types() == TYPES
    write(shop, "out.csv")
    with open("out.csv", encoding="utf-8-sig") as file:
        assert file.read().startswith(",".join([*TYPES, "_site"]))


def test_the_day_s_values_change_no_declared_type(shop):
    put(shop, {"code": "2024-05-01", "price": 20, "sizes": [], "maker": None, "added": None})
    assert write(shop).notices == []
    assert types() == TYPES


def test_a_quiet_day_has_what_only_the_values_tell(shop):
    put(shop, {"stock": 3, "from_a_pipeline": 1.5})
    write(shop)
    whole = pq.read_schema("out.parquet")
    assert write(shop, since=5).rows == 0
    assert pq.read_schema("out.parquet") == whole
    assert types() == TYPES | {"stock": "int64", "from_a_pipeline": "double"}


def test_a_value_from_before_the_field_had_its_type_is_converted_or_reported(shop):
    put(shop, {"price": "19.5", "added": "soon", "rank": "007", "sizes": "XL"}, {"price": "call us", "rank": 2.0})
    done = write(shop)
    table = pq.read_table("out.parquet")
    assert (table["price"].to_pylist(), table["rank"].to_pylist()) == ([19.5, None], [None, 2])
    assert len(done.left_out) == 4 and any("price is double" in one and '"call us"' in one for one in done.left_out)
    assert write(shop, "out.xlsx").notices == []
    assert "soon" in [cell.value for cell in openpyxl.load_workbook("out.xlsx").active[2]]

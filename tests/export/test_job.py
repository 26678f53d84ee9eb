import csv
import json
import os
import resource
import signal
from contextlib import contextmanager
from datetime import UTC, datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.events import add_history

from crawler.errors import InputError
from crawler.export import table
from crawler.export.csv_file import CsvOptions
from crawler.export.formats import FORMATS, parse_output
from crawler.export.job import export, file_names
from crawler.export.selection import Selection, parse_time
from crawler.items import Change, StoredItem, from_datetime
from crawler.runs.records import Run, save_run
from crawler.store import open_store

BOOKKEEPING = ["_site", "_page", "_key", "_url", "create_time", "update_time", "change_time", "gone_time"]


@pytest.fixture
def shop(tmp_path, monkeypatch):
    (tmp_path / "out").mkdir()
    monkeypatch.chdir(tmp_path / "out")
    with open_store(f"sqlite:///{tmp_path}/store.db") as store:
        yield store


def item(key, values, page="p", time=1000, start=""):
    return StoredItem(str(key), page, f"https://shop.example/{key}", values, time, time, time, start=start)


def run_export(store, file, options=None, **selection):
    return export(store, Selection("shop", **selection), *parse_output(file), options)


def read_csv(path):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def test_a_column_that_only_the_last_item_has(shop):
    shop.put_items("shop", [*(item(n, {"b": n, "a": "x"}) for n in range(600)), item("z", {"late": 1, "a": "y"})])
    assert run_export(shop, "deep/all.csv").rows == 601
    rows = read_csv("deep/all.csv")
    assert rows[0] == ["b", "a", "late", *BOOKKEEPING]
    assert (rows[1][:3], rows[-1][:3], len(rows)) == (["0", "x", ""], ["", "y", "1"], 602)


def test_page_since_and_changes(shop, capsysbinary):
    def printed(**selection):
        run_export(shop, "-", **selection)
        return [json.loads(line) for line in capsysbinary.readouterr().out.splitlines()]

    change = Change("c", "2", "q", "https://shop.example/2", 5000, "n", 1, 2)
    shop.put_items("shop", [item(1, {"n": 1}), item(2, {"n": 2}, "q", 5000)])
    add_history(shop, "shop", [change])
    assert [row["n"] for row in printed(page="p")] == [1]
    assert [row["n"] for row in printed(since=2000)] == [2]
    assert [(row["_key"], row["old"], row["new"]) for row in printed(changes=True)] == [("2", 1, 2)]
    assert printed(changes=True, since=6000) == printed(changes=True, page="p") == []


def test_a_mistyped_page_type(shop):
    save_run(shop, Run("r", "shop", "", "", "", 0, 0, fields={"product": ["n"]}))
    with pytest.raises(InputError, match="did you mean 'product'"):
        run_export(shop, "-", page="prodcut")


@pytest.mark.parametrize("name", FORMATS)
def test_no_items_replace_an_older_file(shop, name):
    with open(f"all.{name}", "w") as file:
        file.write("stale")
    assert run_export(shop, f"all.{name}").rows == 0
    with open(f"all.{name}", "rb") as file:
        assert b"stale" not in file.read()


def test_gone_time_is_a_time_before_anything_is_gone(shop):
    shop.put_items("shop", [item(1, {"n": 1})])
    run_export(shop, "all.parquet")
    assert pq.read_schema("all.parquet").field("gone_time").type == pa.timestamp("ms", "UTC")


def test_a_file_for_each_of_thousands_of_starts(shop, monkeypatch):
    monkeypatch.setattr(table, "_BUFFER_BYTES", 50_000)
    shop.put_items("shop", [item(n, {"n": n}, start=f"https://s{n % 2000}.example/") for n in range(4000)])
    assert len(run_export(shop, "{start}.csv").paths) == len(os.listdir()) == 2000
    assert [row[0] for row in read_csv("s7.example.csv")] == ["n", "7", "2007"]


def test_changes_are_split_by_the_start_of_their_item(shop):
    shop.put_items("shop", [item(1, {}, start="https://a.example/x")])
    add_history(shop, "shop", [Change("c", "1", "p", "", 1, "n", 1, 2)])
    assert run_export(shop, "{start}.jsonl", changes=True).paths == ["a.example_x.jsonl"]


def test_file_names_are_safe_and_distinct():
    paths = ["", "a/b", "a_b", "A/B", "?x=%2F..%2F..%00", "é" * 300, "é" * 301]
    starts = [*(f"https://a.example/{path}" for path in paths), "http://a.example/", "https://u:pw@con/", ""]
    names = file_names(starts).values()
    assert len({name.casefold() for name in names}) == len(starts)
    assert all(len(name.encode()) < 120 and not any(bad in name for bad in ("/", "..", "\0", "pw")) for name in names)
    assert "_con" in names


def test_an_unencodable_character_leaves_no_file(shop):
    items = [item(1, {"t": "a"}, start="https://a.example/"), item(2, {"t": "東"}, start="https://b.example/")]
    shop.put_items("shop", items)
    with pytest.raises(InputError, match=r"cp1252 cannot hold '東' \(U\+6771\), found in t"):
        run_export(shop, "{start}.csv", CsvOptions(encoding="cp1252"))
    assert os.listdir() == []


@contextmanager
def files_limited_to(size):
    handler, limits = signal.signal(signal.SIGXFSZ, signal.SIG_IGN), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)


@pytest.mark.parametrize("name", FORMATS)
def test_a_failed_write_keeps_the_older_file(shop, name):
    shop.put_items("shop", [item(n, {"n": n}) for n in range(2000)])
    with open(f"all.{name}", "w") as file:
        file.write("yesterday")
    with pytest.raises(InputError, match=f"all.{name} cannot be written: File too large"), files_limited_to(50_000):
        run_export(shop, f"all.{name}")
    assert (os.listdir(), read_csv(f"all.{name}")) == ([f"all.{name}"], [["yesterday"]])


@pytest.mark.parametrize(
    ("text", "moment"),
    [
        ("2025-03-01", (2025, 3, 1)),
        ("2025-03-01 18:30", (2025, 3, 1, 18, 30)),
        ("2025-03-01T18:30:00+02:00", (2025, 3, 1, 16, 30)),
        ("7d", (2025, 3, 24)),
        ("1.5h", (2025, 3, 30, 22, 30)),
    ],
)
def test_since(text, moment):
    now = from_datetime(datetime(2025, 3, 31, tzinfo=UTC))
    assert parse_time(text, now) == from_datetime(datetime(*moment, tzinfo=UTC))


@pytest.mark.parametrize("text", ["", "2025", "03/04/2025", "soon", "inf", "2025-02-30"])
def test_a_since_that_is_not_understood(text):
    with pytest.raises(InputError, match="--since"):
        parse_time(text, 0)

from dataclasses import dataclass
from decimal import Decimal

import openpyxl
import pyarrow.parquet as pq
import pytest
from scrapy.settings import Settings

from crawler.errors import InputError
from crawler.export.feed_formats import CsvFeed, ParquetFeed, XlsxFeed
from crawler.extensions.feeds import check_feeds

ITEMS = [{"a": "=1", "_page": "p", "_url": "u"}, {"n": -5, "_page": "q", "_url": "v"}]


def feed(kind, path, items, mode="wb", **options):
    with open(path, mode) as file:
        exporter = kind(file, **options)
        exporter.start_exporting()
        for item in items:
            exporter.export_item(item)
        exporter.finish_exporting()
    return path


def text(path, encoding="utf-8"):
    return path.read_bytes().decode(encoding)


def test_csv_has_every_column_and_no_formula(tmp_path):
    path = feed(CsvFeed, tmp_path / "f.csv", ITEMS, encoding="utf-8")
    assert text(path) == "\ufeffa,n,_page,_url\r\n'=1,,p,u\r\n,-5,q,v\r\n"


@pytest.mark.parametrize(("fields", "header"), [(["n", "x"], "n,x"), ({"n": "Count", "x": "Other"}, "Count,Other")])
def test_chosen_fields(tmp_path, fields, header):
    assert text(feed(CsvFeed, tmp_path / "f.csv", ITEMS, fields_to_export=fields)) == f"\ufeff{header}\r\n,\r\n-5,\r\n"


def test_what_a_pipeline_may_return(tmp_path):
    @dataclass
    class Offer:
        price: Decimal

    path = feed(CsvFeed, tmp_path / "f.csv", [Offer(Decimal("1.50")), {"price": 2**70}])
    assert text(path).split()[1:] == ["1.50", str(2**70)]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_appending_keeps_the_columns_and_adds_new_ones(tmp_path, encoding):
    path = tmp_path / "f.csv"
    for item in ({"a": "=1", "=b": -2}, {"=b": 3, "a": "x\ny"}, {"c": 4}, {"a": 5}):
        feed(CsvFeed, path, [item], "ab", encoding=encoding, delimiter=";")
    assert text(path, encoding) == "a;'=b;c\r\n'=1;-2;\r\n\"x\ny\";3;\r\n;;4\r\n5;;\r\n"


def test_appending_to_a_file_with_no_last_line_end(tmp_path):
    (tmp_path / "f.csv").write_text("a\n1")
    assert text(feed(CsvFeed, tmp_path / "f.csv", [{"a": 2}], "ab")) == "\ufeffa\r\n1\r\n2\r\n"


def test_xlsx_and_parquet(tmp_path):
    sheet = openpyxl.load_workbook(feed(XlsxFeed, tmp_path / "f.xlsx", ITEMS)).active
    assert list(sheet.values) == [("a", "n", "_page", "_url"), ("=1", None, "p", "u"), (None, -5, "q", "v")]
    assert pq.read_table(feed(ParquetFeed, tmp_path / "f.parquet", ITEMS))["n"].to_pylist() == [None, -5]


@pytest.mark.parametrize("kind", [XlsxFeed, ParquetFeed])
def test_a_file_that_cannot_be_added_to_stays_whole(tmp_path, kind):
    before = feed(kind, tmp_path / "f", ITEMS).read_bytes()
    with pytest.raises(InputError, match="use -O"):
        feed(kind, tmp_path / "f", ITEMS, "ab")
    assert (tmp_path / "f").read_bytes() == before


def test_adding_to_a_workbook_can_be_refused_before_the_crawl(tmp_path):
    path = str(feed(XlsxFeed, tmp_path / "f.xlsx", ITEMS))
    check_feeds(Settings({"FEEDS": {path: {"format": "xlsx", "mode": "overwrite"}}}))
    with pytest.raises(InputError, match="use -O"):
        check_feeds(Settings({"FEEDS": {path: {"format": "xlsx"}}, "FEED_MODE": "append"}))

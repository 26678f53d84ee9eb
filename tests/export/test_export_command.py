import csv
import gzip
import json
import os

import openpyxl
import pyarrow.parquet as pq
import pytest
from support.web import page

SITE = """
    start: {file: urls.csv}
    pages:
      offer:
        fields: {name: h1, price: {css: b, type: int}}
"""


@pytest.fixture
def offers(project, web):
    web["/a"], web["/b"] = page("<h1>=1+1</h1><b>-5</b>"), page("<h1>Thé</h1>")
    project.write("sites/urls.csv", "url;buyer\nURL/a;\nnot a link;\nURL/b;Acme\n")
    project.site(SITE)
    return project


def read_csv(path, **dialect):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return sorted((row["name"], row["price"], row["buyer"]) for row in csv.DictReader(file, **dialect))


@pytest.mark.slow
def test_from_a_url_list_to_files_and_a_report(offers, each_project, web):
    folder, rows = offers.folder, [("'=1+1", "-5", ""), ("Thé", "", "Acme")]
    offers.crawl("-O", "feed.csv", "-O", "feed.xlsx", "-O", "feed.parquet")
    assert "urls.csv:3: 'not a link'" in offers.output
    assert read_csv(folder / "feed.csv") == rows
    assert openpyxl.load_workbook(folder / "feed.xlsx").active.max_row == 3
    assert set(pq.read_table(folder / "feed.parquet")["price"].to_pylist()) == {-5, None}

    assert offers.run("export", "shop", "-O", "all.csv", "--separator", "tab") == ""
    assert "Wrote 2 items to all.csv" in offers.output
    assert read_csv(folder / "all.csv", delimiter="\t") == rows
    offers.run("export", "shop", "-O", "each/{start}.json")
    assert [item["name"] for item in json.loads(next(folder.glob("each/*_b.json")).read_bytes())] == ["Thé"]

    web["/a"] = page("<h1>=1+1</h1><b>7</b>")
    offers.crawl("-o", "feed.csv", "-s", "FEED_MODE=append")
    assert read_csv(folder / "feed.csv") == sorted([*rows, rows[1], ("'=1+1", "7", "")])
    change = json.loads(offers.run("export", "shop", "--changes", "--since", "1h"))
    assert (change["field"], change["old"], change["new"]) == ("price", -5, 7)
    offers.run("export", "--all", "-O", "pages.warc.gz")
    assert b"<b>7</b>" in gzip.decompress((folder / "pages.warc.gz").read_bytes())
    offers.run("report")
    assert "Recent changes" in (folder / "report.html").read_text(encoding="utf-8")


def test_validate_checks_destinations(project):
    project.site("start: URL/\npages: {p: {fields: {name: h1}}}\ndeliver: [out.csv, 'postgre://me:hunter22@db/x']")
    project.run("validate", exits=2)
    assert "postgre:// is no kind of destination" in project.output and "hunter22" not in project.output


def test_a_feed_that_cannot_be_written_fails_the_crawl(offers):
    offers.run("crawl", "shop", "-O", "feed.csv", "-s", "FEED_EXPORT_ENCODING=ascii", exits=1)
    assert "ascii cannot hold 'é'" in offers.output and "Traceback" not in offers.output


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
@pytest.mark.parametrize("name", ["csv", "xlsx", "parquet"])
def test_a_full_disk_is_one_line(offers, name):
    offers.run("export", "shop", "-O", f"/dev/full:{name}", exits=2)
    assert offers.output == "/dev/full cannot be written: No space left on device\n"


def test_a_site_with_no_items_prints_nothing(offers):
    offers.run("export", "shop")
    assert offers.output == ""


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (["shpo"], "did you mean 'shop'"),
        (["shop", "--no-header"], "--no-header is for CSV"),
        (["shop", "--all"], "name a site, or give --all"),
        (["shop", "--live", "-O", "pages.warc"], "--live is for items"),
    ],
)
def test_a_wrong_call(offers, args, cause):
    offers.run("export", *args, exits=2)
    assert cause in offers.output

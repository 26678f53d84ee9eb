import json
from datetime import UTC, date, datetime, timedelta

import pytest
from support.web import BOOKS

from crawler.api import InputError, Project


@pytest.fixture
def shop(sim, tmp_path, monkeypatch):
    """Crawled twice, and seen from another folder."""
    monkeypatch.chdir("/")
    (tmp_path / "sites").mkdir()
    (tmp_path / "sites/shop.yaml").write_text(BOOKS.replace("URL", "https://shop.test"))
    sim.stock(range(12))
    sim.run(BOOKS)
    sim.stock(range(1, 12), price=lambda n: f"<b>£{n}.{75 if n == 3 else 25}</b>")
    sim.run(BOOKS)
    return Project(tmp_path, {"CRAWLER_STORE": "sqlite:///data/crawler.db", "CRAWLER_SITES": "sites"})


def test_items_changes_and_events(shop):
    assert (len(list(shop.items("shop"))), len(list(shop.items("sites/shop.yaml", live=True)))) == (12, 11)
    assert {"title": "Book 3", "price": 3.75} in shop.items("shop", fields=["title", "price"], since=date(2001, 1, 1))
    assert list(shop.items("shop", as_of=datetime(2001, 1, 1, tzinfo=UTC))) == []
    assert [(row["old"], row["new"]) for row in shop.changes("shop")] == [(3.25, 3.75)]
    events = list(shop.events("shop"))
    assert sorted(event["event"] for event in shop.events("shop", after=events[11]["seq"])) == ["changed", "gone"]
    assert shop.export("shop", "out/events.jsonl", events=True, after=events[0]["seq"]).rows == 13
    assert list(map(json.loads, (shop.folder / "out/events.jsonl").read_text().splitlines())) == events[1:]


def test_status_undo_replay_rename_and_forget(shop):
    with shop:
        assert [run.outcome for run in shop.runs("shop")] == ["ok", "ok"]
        assert [status.as_json() for status in shop.statuses()] == [shop.status("shop").as_json()]
        assert shop.next_undo("shop") and shop.undo("shop")
        assert len(list(shop.items("shop", live=True))) == 12
        assert shop.replay("shop", {"pages.book.fields.n": {"css": "h1", "regex": r"\d+", "type": "int"}}, write=True)
        assert sorted(item["n"] for item in shop.items("shop")) == list(range(12))
        shop.rename("shop", "books")
        assert [site.name for site in shop.sites() if not site.is_bundled] == ["books"]
        shop.forget("books")
        assert list(shop.items("books")) == []


def test_an_edit_is_delivered_at_once(shop):
    shop.settings.set("CRAWLER_DELIVER", "{site}.json", "cmdline")
    shop.deliver("shop")
    for edit in (
        lambda: shop.undo("shop"),
        lambda: shop.replay("shop", {"pages.book.fields.n": "h1"}, write=True),
        lambda: shop.forget("shop", field="n"),
    ):
        edit()
        assert not shop.status("shop").deliveries[0].waiting
        rows = json.loads((shop.folder / "shop.json").read_text())
        assert [row.get("n") for row in rows] == [item.get("n") for item in shop.items("shop")]


def test_a_file_that_was_last_delivered_from_another_folder_is_written_again(shop):
    shop.settings.set("CRAWLER_DELIVER", "{site}.json", "cmdline")
    shop.deliver("shop")
    (shop.folder / "elsewhere").mkdir()
    Project(shop.folder / "elsewhere", shop.settings).undo("shop")
    shop.deliver("shop")
    assert not any(row["gone_time"] for row in json.loads((shop.folder / "shop.json").read_text()))


def test_a_wrong_call_raises_at_once(shop):
    for call, cause in [
        (lambda: shop.items("shpo"), "did you mean 'shop'"),
        (lambda: shop.events("shpo"), "did you mean 'shop'"),
        (lambda: shop.items("shop", fields=["prize"]), "did you mean 'price'"),
        (lambda: shop.export("shop", "a.csv", events=True), "expected a .jsonl"),
        (lambda: shop.export("shop", "a.json", events=True, live=True), "every event"),
        (lambda: shop.export("shop", "a.json", after=3), "is for --events"),
        (lambda: Project(shop.folder / "nowhere"), "no folder"),
    ]:
        with pytest.raises(InputError, match=cause):
            call()


def test_crawl_any_number_of_times_and_from_any_folder(project, web, monkeypatch, capsys):
    monkeypatch.setenv("no_proxy", "*")
    web.stock(range(3))
    project.site(BOOKS + "deliver: ['out/{site}.parquet', sites/shop.yaml/a.csv]")
    api = Project(project.folder, {"CRAWLER_STORE": project.store_url})
    first = api.crawl("shop")
    second = api.crawl("sites/shop.yaml", {"http.delay": 0.01})
    assert (first.outcome, first.counts["new"], second.counts["unchanged"]) == ("ok", 3, 3)
    assert second.counts["new"] == api.status("shop").run.counts["gone"] == 0
    assert len(list(api.items("shop", since=timedelta(days=1)))) == 3
    assert "cannot be written" in capsys.readouterr().err and (project.folder / "out/shop.parquet").exists()
    with pytest.raises(InputError, match="did you mean 'shop'"):
        api.crawl("shpo")


def test_reading_makes_no_store_and_a_folder_s_own_settings_count(tmp_path):
    (tmp_path / "scrapy.cfg").write_text("[settings]\ndefault = settings_of_this_test\n")
    (tmp_path / "settings_of_this_test.py").write_text(
        "from crawler.settings import *\nCRAWLER_STORE = 'sqlite:///my.db'"
    )
    project = Project(tmp_path)
    assert project.settings["CRAWLER_STORE"] == f"sqlite:///{tmp_path}/my.db"
    assert project.statuses() == [] and not (tmp_path / "my.db").exists()

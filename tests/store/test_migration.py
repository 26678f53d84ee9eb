"""Stores that the release with format 1 made (see format_1/make.py) open whole."""

import json
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest
from support.simulation import Crash, Simulation
from support.web import BOOKS

from crawler.errors import InputError, StoreError
from crawler.housekeeping.undo import undo
from crawler.runs.records import runs_of
from crawler.runs.site_files import pull
from crawler.store import open_store
from crawler.store.items import ItemTotal
from crawler.store.migration import records

FOLDER = Path(__file__).with_name("format_1")


class OldStore:
    def __init__(self, url):
        self.url, self.is_mongo = url, url.startswith("mongodb")
        self.expected = json.loads((FOLDER / "expected.json").read_text())[url.partition(":")[0]]
        if self.is_mongo:
            self._load_mongo()
        else:
            self.file = Path(url.removeprefix("sqlite:///"))
            self.file.parent.mkdir()
            with closing(sqlite3.connect(self.file)) as db:
                db.executescript("PRAGMA journal_mode = WAL;" + (FOLDER / "sqlite.sql").read_text())

    def _load_mongo(self):
        from crawler.store.mongo import MongoClient

        self.client = MongoClient(self.url)
        self.db = self.client.get_database()
        from bson import json_util

        for name, kind, row in map(json_util.loads, (FOLDER / "mongodb.jsonl").read_text().splitlines()):
            if kind == "index":
                self.db.command("createIndexes", name, indexes=[row])
            else:
                self.db[name].insert_one(row)

    def version(self):
        if self.is_mongo:
            return self.db.records.find_one("format")["version"]
        with closing(sqlite3.connect(self.file)) as db:
            return db.execute("PRAGMA user_version").fetchone()[0]

    def hear_from_a_worker(self, seconds_ago):
        workers = {"far-away/1": int((time.time() - seconds_ago) * 1000)}
        query = {"kind": "run", "site": "killed"}
        if self.is_mongo:
            run = json.loads(self.db.records.find_one(query)["record"]) | {"workers": workers}
            self.db.records.update_one(query, {"$set": {"record": json.dumps(run)}})
            return
        with closing(sqlite3.connect(self.file)) as db, db:
            update = "UPDATE records SET record = json_set(record, '$.workers', json(:workers))"
            db.execute(f"{update} WHERE kind = :kind AND site = :site", query | {"workers": json.dumps(workers)})


@pytest.fixture
def old(store_url):
    made = OldStore(store_url)
    made.hear_from_a_worker(seconds_ago=3600)
    yield made
    if made.is_mongo:
        made.client.close()


def assert_whole(store, expected):
    assert [item.exported("shop") for batch in store.scan_items("shop") for item in batch] == expected["items"]
    (change,) = (change for batch in store.scan_changes("shop") for change in batch)
    assert expected["changes"][0].items() <= change.exported().items()
    assert list(store.scan_changes("shop", key=change.key)) == [[change]]
    assert store.item_totals("shop") == [ItemTotal("shop", "book", 7, 1)]
    assert store.latest_records("run")["shop"]["id"] == runs_of(store, "shop")[1].id
    assert "incremental" in pull(store, "known")


def test_all_that_was_stored_is_there_and_runs_go_on_from_it(old):
    site = BOOKS.replace("URL", old.expected["url"])
    with open_store(old.url, create=False) as store:
        assert_whole(store, old.expected)
        with pytest.raises(InputError, match="nothing to undo"):
            undo(store, "shop")
        sim = Simulation(store)
        sim.wait(runs_of(store, "killed")[0].update_time - store.now())
        sim.stock(range(7, 1, -1))
        run = sim.run(site)
        assert (run.outcome, run.counts.get("new", 0), run.counts["changed"], len(sim.items())) == ("ok", 0, 1, 7)
        sim.run(site + "incremental: true\nname: known")
        assert [path for path in sim.asked if "book" in path] == ["/book/7"]
        sim.run(site + "name: killed")
        assert (sim.asked, store.count_items("killed"), len(runs_of(store, "killed"))) == (["/book/4"], 6, 1)


def test_a_stopped_incremental_run_does_not_take_what_it_skipped_for_gone(old):
    site = BOOKS.replace("URL", old.expected["url"]) + "incremental: true\nname: known"
    with open_store(old.url) as store:
        (first,), (killed,) = store.records("run", "known"), store.records("run", "killed")
        stopped = killed | {name: first[name] for name in ("site", "plan", "track", "ledger")}
        stopped |= {"id": "stopped", "counts": {"skipped": 6, "starts_read": 1}}
        stopped |= stopped.pop("coordination")
        store.put_record("run", "known", "stopped", stopped)
        records.migrate(store, "known")
        lists = [task for tasks in store.scan_tasks(first["ledger"]) for task in tasks if task.kind == "start"]
        store.put_tasks(first["ledger"], [task.replace(run="stopped") for task in lists])
        sim = Simulation(store)
        sim.wait(stopped["update_time"] - store.now())
        run = sim.run(site)
        assert (run.id, run.problems) == ("stopped", [])
        assert store.item_totals("known") == [ItemTotal("known", "book", 6, 0)]


def test_it_is_not_migrated_under_a_live_older_worker(old):
    old.hear_from_a_worker(seconds_ago=1)
    with pytest.raises(StoreError, match="an older Sitewright is crawling killed"):
        open_store(old.url)
    assert old.version() == 1
    old.hear_from_a_worker(seconds_ago=40)
    open_store(old.url).close()
    assert old.version() == 3


def test_a_migration_that_is_cut_short_is_made_by_the_next_command(old, monkeypatch):
    def crash(*args):
        raise Crash

    def statements(whole):
        yield from whole[: len(whole) // 2]
        raise Crash

    with monkeypatch.context() as patch, pytest.raises(Crash):
        if old.is_mongo:
            patch.setattr("crawler.store.migration.mongo.time_of", crash)
        else:
            from crawler.store.migration import sqlite

            patch.setattr(sqlite, "_FROM_FORMAT_1", statements(sqlite._FROM_FORMAT_1))
        open_store(old.url)
    with open_store(old.url) as store:
        assert_whole(store, old.expected)

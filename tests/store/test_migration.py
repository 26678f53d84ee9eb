"""Stores that the releases with formats 1 and 2 made (see make_old_stores.py) open whole."""

import json
import sqlite3
import time
from contextlib import closing
from operator import itemgetter
from pathlib import Path

import pytest
from support.events import events_of
from support.simulation import Crash, Simulation
from support.sites import load
from support.web import BOOKS

from crawler.changes.news import Announced, news_between
from crawler.errors import StoreError
from crawler.export.selection import Selection, parse_selection, read
from crawler.health.accept import accept
from crawler.health.profile import Profile
from crawler.housekeeping.undo import last_action, undo
from crawler.runs.messages import waiting_messages
from crawler.runs.records import runs_of
from crawler.runs.site_files import pull
from crawler.snapshots.replay import replay
from crawler.store import migration, open_store
from crawler.store.codec import from_values
from crawler.store.items import ItemTotal
from crawler.store.migration import records

in_format_1 = pytest.mark.parametrize("version", [1])
in_format_2 = pytest.mark.parametrize("version", [2])


class OldStore:
    def __init__(self, url, version):
        self.folder = Path(__file__).with_name(f"format_{version}")
        self.url, self.is_mongo = url, url.startswith("mongodb")
        self.expected = json.loads((self.folder / "expected.json").read_text())[url.partition(":")[0]]
        if self.is_mongo:
            self._load_mongo()
        else:
            self.file = Path(url.removeprefix("sqlite:///"))
            self.file.parent.mkdir()
            with closing(sqlite3.connect(self.file)) as db:
                db.executescript("PRAGMA journal_mode = WAL;" + (self.folder / "sqlite.sql").read_text())

    def _load_mongo(self):
        from crawler.store.mongo import MongoClient

        self.client = MongoClient(self.url)
        self.db = self.client.get_database()
        from bson import json_util

        for name, kind, row in map(json_util.loads, (self.folder / "mongodb.jsonl").read_text().splitlines()):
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
            run = json.loads(self.db.records.find_one(query)["record"])
            run.get("coordination", run)["workers"] = workers
            self.db.records.update_one(query, {"$set": {"record": json.dumps(run)}})
            return
        with closing(sqlite3.connect(self.file)) as db, db:
            update = "UPDATE records SET record = json_set(record, :path, json(:workers))"
            query["path"] = "$.workers" if self.version() == 1 else "$.coordination.workers"
            db.execute(f"{update} WHERE kind = :kind AND site = :site", query | {"workers": json.dumps(workers)})


@pytest.fixture(params=[1, 2])
def version(request):
    return request.param


@pytest.fixture
def old(store_url, version):
    made = OldStore(store_url, version)
    made.hear_from_a_worker(seconds_ago=3600)
    yield made
    if made.is_mongo:
        made.client.close()


def exports(store, site):
    return {
        name: [row for batch in read(store, Selection(site, changes=name == "changes")) for row in batch.rows]
        for name in ("items", "changes")
    }


def without(name, rows):
    return [{field: value for field, value in row.items() if field != name} for row in rows]


def assert_events_give_the_export(store, site):
    last = {event.key: event.exported(site)["item"] for event in events_of(store, site)}
    copy = sorted(filter(None, last.values()), key=itemgetter("_key"))
    export = sorted(exports(store, site)["items"], key=itemgetter("_key"))
    assert without("update_time", copy) == without("update_time", export)


def assert_whole(store, expected):
    assert [item.exported("shop") for batch in store.scan_items("shop") for item in batch] == expected["items"]
    (change,) = (change for batch in store.scan_changes("shop") for change in batch)
    assert expected["changes"][0].items() <= exports(store, "shop")["changes"][0].items()
    assert list(store.scan_changes("shop", key=change.key)) == [[change]]
    assert store.item_totals("shop") == [ItemTotal("shop", "book", 7, 1)]
    assert store.latest_records("run")["shop"]["id"] == runs_of(store, "shop")[1].id
    assert_events_give_the_export(store, "shop")
    assert "incremental" in pull(store, "known")


def test_all_that_was_stored_is_there_and_runs_go_on_from_it(old, version):
    site = BOOKS.replace("URL", old.expected["url"])
    with open_store(old.url, create=False) as store:
        assert_whole(store, old.expected)
        assert bool(last_action(store, "shop")) == (version == 2)
        sim = Simulation(store)
        sim.wait(runs_of(store, "killed")[0].update_time - store.now())
        sim.stock(range(7, 1, -1))
        run = sim.run(site)
        assert (run.outcome, run.counts.get("new", 0), run.counts["changed"], len(sim.items())) == ("ok", 0, 1, 7)
        sim.run(site + "incremental: true\nname: known")
        assert [path for path in sim.asked if "book" in path] == ["/book/7"]
        sim.run(site + "name: killed")
        assert (sim.asked, store.count_items("killed"), len(runs_of(store, "killed"))) == (["/book/4"], 6, 1)


@in_format_1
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


def test_it_is_not_migrated_under_a_live_older_worker(old, version):
    old.hear_from_a_worker(seconds_ago=1)
    with pytest.raises(StoreError, match="an older Sitewright is crawling killed"):
        open_store(old.url)
    assert old.version() == version
    old.hear_from_a_worker(seconds_ago=40)
    open_store(old.url).close()
    assert old.version() == 3


def test_a_migration_that_is_cut_short_is_made_by_the_next_command(old, monkeypatch):
    def crash_at_the_last_site(store, site):
        if site == "shop":
            raise Crash

    with monkeypatch.context() as patch, pytest.raises(Crash):
        patch.setattr(migration, "STEPS", [*migration.STEPS, crash_at_the_last_site])
        open_store(old.url)
    with open_store(old.url) as store:
        assert_whole(store, old.expected)


@in_format_2
def test_the_past_and_each_undo_give_what_the_release_gave(old):
    expected = old.expected["daily"]
    with open_store(old.url) as store:
        assert exports(store, "daily") == {name: expected[name] for name in ("items", "changes")}
        for moment, items in expected["as_of"].items():
            past = [row for batch in read(store, parse_selection("daily", 0, as_of=moment)) for row in batch.rows]
            assert without("change_time", past) == without("change_time", items)
        for after_undo in expected["undone"]:
            undo(store, "daily")
            assert exports(store, "daily") == after_undo
            assert_events_give_the_export(store, "daily")
            assert all(from_values(record, Profile).fields for record in store.records("track", "daily"))
        assert last_action(store, "daily") is None
        assert waiting_messages(store, "daily") == []


@in_format_2
def test_held_changes_kept_pages_and_messages_still_wait_and_old_news_is_not_told_again(old):
    with open_store(old.url) as store:
        (message,) = waiting_messages(store, "daily")
        assert "Tree 14" in message.entries[0]
        assert news_of_log(store, "daily") == []
        site = load(old.expected["daily"]["site"] + "name: daily")
        assert replay(store, site).items == 14
        assert accept(store, "daily").applied == 14
        assert len(news_of_log(store, "daily")) == 13
        assert_events_give_the_export(store, "daily")


def news_of_log(store, site):
    return list(news_between(store, site, Announced.load(store, site).seq, store.last_seq(site)))


@in_format_2
def test_an_old_runs_problems_become_findings(old):
    with open_store(old.url, create=False) as store:
        (run,) = (run for run in runs_of(store, "daily") if run.outcome == "degraded")
    assert [alarm.text for alarm in run.alarms] == run.problems != []

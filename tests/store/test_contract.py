"""What both stores promise."""

import datetime
import decimal
import threading

import pytest

from crawler.errors import InputError, StoreError
from crawler.items import Item, StoredItem, Tracking, storable
from crawler.store import open_store
from crawler.tasks import Status, Task

QUEUE = "shop/1"


def task(name, **fields):
    return Task(name, f"https://shop.test/{name}", "p", "follow", **{"host": "a", "run": "r"} | fields)


def item(key, values=None, time=1000, **fields):
    return StoredItem(key, "p", f"https://shop.test/{key}", values or {"v": key}, time, time, time, **fields)


def flat(batches):
    return [one for batch in batches for one in batch]


def test_tasks_come_back_whole_and_stay_in_their_queue(store):
    full = task(
        "a",
        body="x=é",
        data={"a.b": {"$gt": 1}},
        row=Item("p", "", "u", {"n": 2**62}),
        depth_group="z",
        secrets=["${A}"],
    )
    store.put_tasks(QUEUE, [full, task("b")])
    store.put_tasks("shop/2", [task("a", depth=9)])
    assert store.get_tasks(QUEUE, ["a", "missing"]) == {"a": full}
    store.delete_tasks(QUEUE, ["a"])
    store.delete_some_tasks("shop/2")
    assert (list(store.get_tasks(QUEUE, ["a", "b"])), store.count_tasks("shop/2").total()) == (["b"], 0)


def test_tasks_are_found_shallowest_and_oldest_first_and_counted(store):
    store.put_tasks(
        QUEUE, [task("z", depth=1), task("y", depth=2), task("x", depth=1), task("w", host="b", page_limit_key="m")]
    )
    store.put_tasks(QUEUE, [task("y", depth=0, status=Status.DONE, depth_group="z")])
    assert [each.id for each in store.find_tasks(QUEUE, 9, run="r", status=Status.NEW, host="a")] == ["z", "x"]
    assert [each.id for each in store.find_tasks(QUEUE, 1, run="r", depth_group="z", status=Status.DONE)] == ["y"]
    assert store.count_tasks(QUEUE, ["status", "host"], run="r") == {(0, "a"): 2, (0, "b"): 1, (2, "a"): 1}
    assert store.count_tasks(QUEUE, run="r", page_limit_key="m", status=(Status.NEW, Status.DONE)).total() == 1
    assert sorted(store.hosts(QUEUE, "r", Status.NEW)) == ["a", "b"]


def test_a_scan_of_tasks_meets_each_once_though_they_are_rewritten(store):
    store.put_tasks(QUEUE, [task(str(number)) for number in range(300)])
    met = []
    for batch in store.scan_tasks(QUEUE, run="r"):
        met += [each.id for each in batch]
        store.put_tasks(QUEUE, [each.replace(status=Status.FAILED) for each in batch])
    assert sorted(met, key=int) == [str(number) for number in range(300)]


def test_items_are_upserted_and_keep_their_order(store):
    keys = [str(number * 7919 % 300) for number in range(300)]
    store.put_items("shop", [item(key) for key in keys])
    store.put_items("shop", [item(keys[0], {"v": "new"}, time=2000, pending={"v": None}, seen={"t": "r"}, start="s")])
    store.put_items("other", [item(keys[0])])
    stored = flat(store.scan_items("shop"))
    assert ([each.key for each in stored], store.count_items("shop")) == (keys, 300)
    expected = item(keys[0], {"v": "new"}, time=2000, pending={"v": None}, seen={"t": "r"}, start="s")
    assert stored[0] == store.get_items("shop", [keys[0]])[keys[0]] == expected


@pytest.mark.parametrize(
    ("question", "keys"),
    [
        ({"since": 2000}, ["changed", "gone"]),
        ({"pending": True}, ["seen"]),
        ({"page": "other"}, []),
    ],
)
def test_items_are_filtered(store, question, keys):
    seen = item("seen", pending={"v": None}).replace(update_time=2000)
    store.put_items("shop", [item("old"), item("changed", time=2000), seen, item("gone", gone_time=2000)])
    assert sorted(each.key for each in flat(store.scan_items("shop", **question))) == keys


def test_a_sighting_writes_its_own_fields_and_no_others(store):
    keys = [str(number) for number in range(70)]
    for site in ("shop", "other"):
        store.put_items(site, [item(key, kept_page="k") for key in keys])
    sighting = {"update_time": 2000, "task": "t", "seen": {"s": "r"}, "start": "é", "tracking": Tracking(window="w")}
    store.put_sightings("shop", [item(key, {"v": "unwritten"}).replace(**sighting) for key in [*keys[1:], "unknown"]])
    assert flat(store.scan_items("other")) == (before := [item(key, kept_page="k") for key in keys])
    assert flat(store.scan_items("shop")) == [before[0], *(each.replace(**sighting) for each in before[1:])]


def test_awkward_names_and_values_come_back_as_they_went_in(store):
    deep = {}
    for _ in range(300):
        deep = {"in": deep}
    values = storable(
        {
            "No.": 1, "$price": "$5", "50%": 2, "a%2Eb": 3, "": 4, "nul\0": "a\0b", "huge": 2**63, "least": -(2**63),
            "half": "\ud83d", "nan": float("nan"), "exact": decimal.Decimal("1.10"), "day": datetime.date(2025, 4, 3),
            "ref": {"$ref": "c", "$id": 1}, "query": [{"$gt": 1, "a.b": None}], "deep": deep, "float": 1.0, "no": False,
        }
    )  # fmt: skip
    store.put_items("shop", [item("a", values)])
    stored = store.get_items("shop", ["a"])["a"].values
    assert {name: (value, type(value)) for name, value in stored.items()} == {
        n: (v, type(v)) for n, v in values.items()
    }
    assert (stored["huge"], stored["half"], stored["exact"], stored["day"]) == (
        str(2**63),
        "\ufffd",
        "1.10",
        "2025-04-03",
    )


def test_the_size_of_a_value_is_the_store_s_own(store, store_url):
    is_too_large = store.size_of({"v": [0] * 1_600_000}) > store.max_item_bytes
    assert is_too_large == store_url.startswith("mongodb")  # 3 MB as JSON, and 20 MB as BSON


def test_records(store):
    for site, key in (("shop", "1"), ("shop", "2"), ("shop", "1"), ("other", "1")):
        store.put_record("run", site, key, {"at": site + key})
    store.delete_record("run", "shop", "2")
    assert store.records("run", "shop") == store.records("run", "shop", "1") == [{"at": "shop1"}]
    assert (len(store.records("run")), store.records("track")) == (2, [])


def test_work_done_atomically_is_never_interleaved(store, store_url):
    def count_up():
        with open_store(store_url) as own:
            for _ in range(10):
                own.atomically("shop", lambda: own.put_record("n", "shop", "n", {"n": own.records("n")[0]["n"] + 1}))

    store.put_record("n", "shop", "n", {"n": 0})
    threads = [threading.Thread(target=count_up) for _ in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert store.records("n") == [{"n": 30}]


def test_a_locked_store_is_waited_for_but_not_for_ever(store, store_url):
    with open_store(store_url, patience=0.3) as other:
        with pytest.raises(StoreError, match="locked"):
            store.atomically("shop", lambda: other.atomically("shop", lambda: None))
        assert other.atomically("shop", lambda: "free") == "free"


def test_a_later_format_is_refused(store_url, monkeypatch):
    with monkeypatch.context() as later:
        later.setattr("crawler.store.versions.FORMAT_VERSION", 99)
        open_store(store_url).close()
    with pytest.raises(StoreError, match="format 99"):
        open_store(store_url)


def test_mongo_documents_are_flat_with_real_dates(mongo_url):
    from crawler.store.mongo import MongoClient

    with open_store(mongo_url) as store, MongoClient(mongo_url) as client:
        store.put_items("shop", [item("a", {"price": 1.5})])
        store.put_tasks(QUEUE, [task("a", status=Status.NO_MATCH)])
        document, queued = client.get_database().items.find_one(), client.get_database().tasks.find_one()
    assert (document["price"], document["_site"], document["_key"], document["gone_time"]) == (1.5, "shop", "a", None)
    assert document["create_time"] == datetime.datetime(1970, 1, 1, 0, 0, 1)
    assert (queued["status"], queued["url"]) == (4, "https://shop.test/a")


def test_reading_creates_nothing_and_wrong_addresses_are_explained(tmp_path):
    with open_store(f"sqlite:///{tmp_path}/new/x.db", create=False) as store:
        assert store.count_items("shop") == 0
    assert not list(tmp_path.iterdir())
    (tmp_path / "notes.db").write_text("These are my notes, and no database. " * 9)
    with pytest.raises(StoreError, match="not a database"):
        open_store(f"sqlite:///{tmp_path}/notes.db")
    with pytest.raises(InputError) as refusal:
        open_store("postgres://ann:hunter2@db/x")
    assert "hunter2" not in str(refusal.value)

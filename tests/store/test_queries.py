"""What both stores promise of large data, of listings and of kept pages."""

import os
import threading
import time
from functools import partial

import pytest
from support.events import add_history, write_items

from crawler.changes.writes import move_items
from crawler.items import Change, Item, StoredItem, Tracking
from crawler.store import open_store
from crawler.store.items import ItemTotal
from crawler.store.pages import Body, KeptPage
from crawler.tasks import Status, Task

QUEUE = "shop/1"


def item(key, values=None, page="p", **fields):
    return StoredItem(key, page, f"https://shop.test/{key}", values or {"v": key}, 1000, 1000, 1000, **fields)


def change(name, key, time=1000, run=""):
    return Change(name, key, "p", "u", time, "v", 1, 2, run)


def keys(batches):
    return [one.key for batch in batches for one in batch]


def test_batches_are_bounded_by_bytes(store):
    long = "x" * 4_300_000
    store.put_items("shop", [item(str(n), {"v": long}) for n in range(5)])
    store.put_tasks(QUEUE, [Task(str(n), "u", run="r", row=Item("p", "", "u", {"v": long})) for n in range(5)])
    for batches in (store.scan_items("shop"), store.scan_tasks(QUEUE, run="r")):
        sizes = list(map(len, batches))
        assert sum(sizes) == 5 and max(sizes) <= 3
    assert 1 <= len(store.find_tasks(QUEUE, 100, run="r")) <= 3


def test_an_item_is_replaced_whole_with_its_bookkeeping(store):
    full = item("a", {"x": 1}, pending={}, tracking=Tracking("r", ages={"x": 3}), event_time=5, kept_page="k")
    for version in (item("a", {"x": 1, "y": 2}), full, item("a")):
        store.put_items("shop", [version])
        assert store.get_items("shop", ["a"]) == {"a": version}


def test_items_are_filtered_by_run_and_state(store):
    store.put_items(
        "shop",
        [
            item("seen", {"name": "Ölkanne", "n": 1250}, seen={"s": "2"}, kept_page="k"),
            item("unseen", {"tags": ['say "hi"', {"deep": "name"}]}, seen={"s": "1"}, pending={}),
            item("gone", seen={"s": "1"}, gone_time=1000),
            item("back", seen={"other": "1"}, event_time=3000),
            item("held", seen={"s": "2"}, is_held=True),
        ],
    )
    for question, expected in [
        ({}, "seen unseen gone back"),
        ({"held": True}, "held"),
        ({"seen_by": ("s", "2")}, "seen"),
        ({"unseen_by": ("s", "2")}, "unseen"),
        ({"since": 2000}, "back"),
        ({"gone": True}, "gone"),
        ({"gone": False}, "seen unseen back"),
        ({"pending": True}, "unseen"),
    ]:
        assert keys(store.scan_items("shop", **question)) == expected.split(), question
        assert store.count_items("shop", **question) == len(expected.split()), question


def test_a_listing_is_paged_from_either_end(store):
    store.put_items("shop", [item(key, {"No. 1": n}) for key, n in zip("abcd", (10, 9.5, None, 11), strict=True)])
    assert keys([store.find_items("shop", 1, 2)]) == ["b", "c"]
    assert keys([store.find_items("shop", 0, 2, descending=True)]) == ["d", "c"]


def test_totals_follow_every_write(store):
    def after(write, *args):
        store.atomically("shop", lambda: write("shop", *args))
        first = store.item_totals()
        assert store.item_totals("shop") == first
        return [(total.page, total.stored, total.gone) for total in first]

    assert after(store.put_items, [item("a"), item("b"), item("c", page="q", is_held=True)]) == [("p", 2, 0)]
    assert after(store.put_items, [item("a", gone_time=5), item("c", page="q")]) == [("p", 2, 1), ("q", 1, 0)]
    assert after(partial(move_items, store), "run", {"a": "b"}) == [("p", 1, 1), ("q", 1, 0)]
    write_items(store, "shop", deleted=["b"])
    assert after(store.put_items, []) == [("q", 1, 0)]
    store.put_items("shop", [item("d", page="q")])
    assert store.item_totals() == [ItemTotal("shop", "q", 2, 0)]


def test_an_item_takes_a_new_key_with_its_place_and_history(store):
    store.put_items("shop", [item("a"), item("b"), item("z")])
    add_history(store, "shop", [change("1", "a"), change("2", "z"), change("3", "b")])
    for _ in range(2):
        move_items(store, "shop", "run", {"a": "z"})
    assert [(one.key, one.values["v"]) for one in store.find_items("shop")] == [("z", "a"), ("b", "b")]
    assert list(store.scan_changes("shop", key="z")) == [[change("1", "z"), change("2", "z")]]


def test_the_latest_changes_are_found_across_sites(store):
    add_history(store, "shop", [change("1", "a", 1000, "r1"), change("3", "a", 3000, "r2")])
    add_history(store, "other", [change("2", "a", 2000, "r3")])
    assert [(site, one.id) for site, one in store.latest_changes(2)] == [("shop", "3"), ("other", "2")]
    assert [one.id for _, one in store.latest_changes(5, "shop")] == ["3", "1"]


def test_the_latest_record_goes_by_its_own_time(store):
    for site, key, moment in (("a", "1", 5), ("a", "2", 9), ("a", "3", 7), ("b", "1", 1)):
        store.put_record("run", site, key, {"update_time": moment})
    assert store.latest_records("run") == {"a": {"update_time": 9}, "b": {"update_time": 1}}
    assert [record["update_time"] for record in store.records("run", "a", newest=2)] == [9, 7]
    assert store.sites() == ["a", "b"]


def test_tasks_move_to_another_run(store):
    store.put_tasks(QUEUE, [Task(name, "u", run="r", page_limit_key=name[0]) for name in ("a1", "a2", "b1")])
    moves = [store.move_tasks(QUEUE, "over", run="r", page_limit_key="a", status=Status.NEW) for _ in range(2)]
    assert moves == [2, 0]
    assert {name: task.run for name, task in store.get_tasks(QUEUE, ["a1", "b1"]).items()} == {"a1": "over", "b1": "r"}


def test_more_ids_than_one_command_holds(store):
    store.put_tasks(QUEUE, [Task("a", "u")])
    ids = [f"{number:0800}" for number in range(22_000)] + ["a"]
    assert list(store.get_tasks(QUEUE, ids)) == ["a"]
    store.delete_tasks(QUEUE, ids)
    assert store.queues("shop") == []


def test_a_page_keeps_its_first_time_and_a_body_may_be_of_any_size(store):
    page = KeptPage("a", Task("t", "u", "p"), "u", "large", 1000, 1000, 990, headers={"etag": "x"})
    store.put_pages("shop", [page])
    store.put_pages("shop", [page.replace(first_time=2000, time=2000)])
    assert list(store.scan_pages("shop", "p")) == [[page.replace(time=2000)]]
    large = Body("large", "base", os.urandom(17 * 1024**2))
    store.put_bodies("shop", [Body("base", "", b"1"), large, Body("unused", "", b"2")])
    assert store.get_body("shop", "large") == large
    (hashes,) = store.scan_body_hashes("shop")
    assert (hashes, store.delete_unused_bodies("shop", hashes)) == (["base", "large", "unused"], 1)
    store.delete_pages("shop", ["a"], before=2001)
    assert sum(store.delete_unused_bodies("shop", hashes) for _ in range(2)) == 2
    assert list(store.scan_body_hashes("shop")) == []


@pytest.mark.parametrize("site", ["shop", "other"])
def test_steps_that_follow_each_other_let_another_process_in(store, store_url, site):
    stop = threading.Event()

    def work():
        while not stop.is_set():
            store.atomically("shop", lambda: time.sleep(0.1))

    thread = threading.Thread(target=work)
    thread.start()
    try:
        with open_store(store_url, patience=20) as other:
            for _ in range(3):
                time.sleep(0.15)
                assert other.atomically(site, lambda: "in") == "in"
    finally:
        stop.set()
        thread.join()

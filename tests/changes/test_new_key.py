from itertools import permutations

import pytest
from support.web import BOOKS

ROWS = "start: URL/\npages: {p: {rows: li, KEY fields: {name: b, price: {css: i, type: price}, code: u, _a: u, _b: b}}}"
KEYS = ["", "key: name,", "key: [code, name],", "key: _a,", "key: _b,"]


def publish(sim, **prices):
    sim.pages["/"] = "".join(
        f"<li><b>{name}</b><i>£{price}</i><u>{name[::-1]}</u></li>" for name, price in prices.items()
    )


def history(sim):
    names = {item.key: item.values["name"] for item in sim.items()}
    return [(names[change.key], change.old, change.new) for batch in sim.store.scan_changes("shop") for change in batch]


@pytest.mark.parametrize(("old", "new"), list(permutations(KEYS, 2)))
def test_items_keep_their_times_and_are_not_doubled_even_if_they_come_back_later(sim, old, new):
    publish(sim, Lamp=20, Desk=90, Stool=15)
    sim.run(ROWS.replace("KEY", old))
    before = [(item.values, item.create_time) for item in sim.items()]
    publish(sim, Lamp=20, Desk=90)
    sim.run(ROWS.replace("KEY", new))
    publish(sim, Lamp=20, Desk=90, Stool=15)
    sim.run(ROWS.replace("KEY", new))
    assert [(item.values, item.create_time) for item in sim.items() if not item.gone_time] == before
    assert len(sim.items()) == 3


def test_history_follows_the_item(sim):
    for key, price in (("key: name,", 20), ("key: name,", 18), ("key: code,", 17)):
        publish(sim, Lamp=price, Desk=90)
        sim.run(ROWS.replace("KEY", key))
    assert history(sim) == [("Lamp", 20, 18), ("Lamp", 18, 17)]


def test_versions_of_a_row_with_no_key_become_its_history(sim):
    for price in (20, 18, 17):
        publish(sim, Lamp=price, Desk=90)
        sim.run(ROWS.replace("KEY", ""))
    first = sim.items()[0].create_time
    sim.run(ROWS.replace("KEY", "key: name,"))
    assert sorted((item.values["price"], item.create_time) for item in sim.items()) == [(17, first), (90, first)]
    assert history(sim) == [("Lamp", 20, 18), ("Lamp", 18, 17)]


def test_a_key_that_tells_nothing_apart_destroys_nothing(sim):
    publish(sim, Lamp=20, Desk=20, Stool=20)
    sim.run(ROWS.replace("KEY", "key: name,"))
    assert sim.run(ROWS.replace("KEY", "key: price,")).outcome == "degraded"
    assert sim.values("name") == ["Desk", "Lamp", "Stool"]
    sim.run(ROWS.replace("KEY", "key: name,"))
    assert (sim.values("name"), history(sim)) == (["Desk", "Lamp", "Stool"], [])


@pytest.mark.parametrize("more", ["", "incremental: {refresh: 1s}"])
def test_detail_pages_gain_and_lose_a_key(sim, more):
    sim.stock(range(8))
    sim.run(BOOKS + more)
    before = [(item.values, item.create_time, None) for item in sim.items()]
    for site in (BOOKS + "    key: title\n", BOOKS.replace("    detail:", "    key: entry\n    detail:"), BOOKS, BOOKS):
        assert sim.run(site + more).outcome == "ok"
        assert [(item.values, item.create_time, item.gone_time) for item in sim.items()] == before


def test_a_kill_at_any_write_doubles_nothing(sim):
    publish(sim, Lamp=20, Desk=90, Stool=15)
    sim.run(ROWS.replace("KEY", KEYS[0]))
    before = [(item.values, item.create_time) for item in sim.items()]
    for write in range(1, 16):
        site = ROWS.replace("KEY", KEYS[write % len(KEYS)])
        sim.run(site, crash_at_write=write) or sim.run(site)
        assert [(item.values, item.create_time) for item in sim.items()] == before

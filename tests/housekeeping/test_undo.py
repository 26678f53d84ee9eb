from itertools import count

import pytest
from support.crashes import crashing
from support.simulation import HOUR, SimulatedWorker, Simulation
from support.sites import load
from support.web import BOOKS

from crawler.changes import journal
from crawler.errors import InputError
from crawler.health.accept import accept
from crawler.housekeeping.undo import undo
from crawler.runs.status import site_status

ROWS = "start: URL/\npages: {row: {rows: li, fields: {name: b, size: i}}}"


def state(sim):
    items = [(i.key, i.values, i.create_time, i.change_time, i.gone_time, i.pending or None) for i in sim.items()]
    return items, [change for batch in sim.store.scan_changes("shop") for change in batch]


def stock(sim, numbers, cheap=0):
    sim.stock(numbers, price=lambda number: f"<b>£{number - (number == cheap)}.25</b>")


def test_each_undo_goes_one_run_further_back(store):
    sim, states = Simulation(store), []
    for numbers, cheap in ((range(1, 9), 0), (range(2, 11), 5), (range(2, 11), 5), (range(1, 11), 6)):
        states.append(state(sim))
        stock(sim, numbers, cheap)
        sim.run(BOOKS)
    counts = []
    while states:
        undone = undo(store, "shop")
        counts.append(list(map(len, (undone.removed, undone.restored, undone.live_again, undone.gone_again))))
        assert state(sim) == states.pop() and not undone.held_changes
    assert counts == [[0, 2, 0, 1], [0, 0, 0, 0], [2, 1, 1, 0], [8, 0, 0, 0]]
    with pytest.raises(InputError, match="nothing to undo"):
        undo(store, "shop")


def test_an_incremental_site_reads_again_what_was_taken_back(sim):
    site = BOOKS + "incremental: true"
    sim.stock(range(20, 0, -1))
    sim.run(site)
    sim.stock(range(32, 0, -1))
    sim.run(site)
    undo(sim.store, "shop")
    assert len(sim.items()) == 20
    sim.run(site)
    assert len(sim.items()) == 32 and len([path for path in sim.asked if "book" in path]) == 12


def test_an_accept_is_taken_back_and_can_be_made_again(sim):
    sim.stock(range(1, 21))
    sim.run(BOOKS)
    sim.stock(range(1, 21), price=lambda number: f"<b>£{number}25</b>")
    sim.run(BOOKS)
    held = state(sim)
    for _ in range(2):
        accept(sim.store, "shop")
        assert sim.values("price")[0] == 125
        assert undo(sim.store, "shop").action.kind == "accept" and state(sim) == held
    assert len(undo(sim.store, "shop").held_changes) == 20
    assert sim.run(BOOKS).outcome == "degraded"


def test_an_undone_run_cannot_become_the_norm(sim):
    sim.stock(range(1, 21))
    sim.run(BOOKS)
    sim.stock(range(1, 21), price=lambda number: "")
    sim.run(BOOKS)
    undo(sim.store, "shop")
    assert not any("--accept" in problem for problem in site_status(sim.store, "shop").problems)
    with pytest.raises(InputError, match="was undone"):
        accept(sim.store, "shop")
    assert sim.run(BOOKS).outcome == "degraded" and None not in sim.values("price")


def test_a_new_key_is_taken_back(sim):
    sim.pages = {"/": "".join(f"<li><b>Tree {n}</b><i>{n}</i></li>" for n in range(5))}
    sim.run(ROWS)
    before = state(sim)
    for _ in range(2):
        sim.run(ROWS.replace("rows: li", "rows: li, key: name"))
        assert len(sim.items()) == 5
        undone = undo(sim.store, "shop")
        assert (len(undone.rekeyed), undone.removed, state(sim)) == (5, set(), before)


def test_a_run_that_was_stopped_is_taken_back_and_not_resumed(sim):
    stock(sim, range(1, 9))
    sim.run(BOOKS)
    before = state(sim)
    stock(sim, range(1, 21), cheap=2)
    for write in (2, 25):
        assert sim.run(BOOKS, crash_at_write=write) is None
        sim.wait(60_000)
        undo(sim.store, "shop")
        assert state(sim) == before
    sim.run(BOOKS)
    assert len(sim.items()) == 20


def test_an_undo_that_is_killed_again_and_again_ends_where_one_would(store, monkeypatch):
    monkeypatch.setattr("crawler.store.base.STEP_SECONDS", 0)
    sim = Simulation(store)
    stock(sim, range(1, 9))
    sim.run(BOOKS)
    before = state(sim)
    stock(sim, range(2, 11), cheap=5)
    sim.run(BOOKS)
    for write in count(1):
        with crashing(store, write) as crashes:
            undo(store, "shop")
        if not crashes:
            break
    assert write > 5 and state(sim) == before


def test_it_is_refused_while_the_site_is_crawled(sim):
    SimulatedWorker(sim, load(BOOKS.replace("URL", "https://shop.test")))
    with pytest.raises(InputError, match="is being crawled"):
        undo(sim.store, "shop")


def test_the_last_actions_are_kept_and_all_recent_ones(sim, monkeypatch):
    monkeypatch.setattr(journal, "KEPT_ACTIONS", 2)
    stock(sim, [1])
    runs = [sim.run(BOOKS).id for _ in range(4)]
    assert [end.action for end in reversed(journal.action_ends(sim.store, "shop"))] == runs
    sim.wait(8 * 24 * HOUR)
    runs.append(sim.run(BOOKS).id)
    assert [end.action for end in reversed(journal.action_ends(sim.store, "shop"))] == runs[3:]


def test_a_restored_item_still_has_its_kept_page_and_is_among_the_news(store):
    sim = Simulation(store)
    stock(sim, range(1, 5))
    sim.run(BOOKS)
    sim.wait(21 * 24 * HOUR)
    stock(sim, range(1, 5), cheap=2)
    sim.run(BOOKS)
    polled = store.now()
    undo(store, "shop")
    ((item,),) = store.scan_items("shop", since=polled)
    assert item.values["price"] == 2.25
    assert store.get_pages("shop", [item.kept_page])


def test_a_record_that_a_run_remembered_is_restored(sim):
    stock(sim, [1])
    run = sim.run(BOOKS)
    sim.store.put_record("old", "shop", "", {"n": 1})
    for kind in ("old", "new"):
        journal.remember_record(sim.store, "shop", run.id, kind, "")
        sim.store.put_record(kind, "shop", "", {"n": 2})
    undo(sim.store, "shop")
    assert sim.store.records("old") == [{"n": 1}]
    assert sim.store.records("new") == []

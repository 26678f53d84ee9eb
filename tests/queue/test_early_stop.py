"""An incremental run ends up with what a full run would give, whatever the list's order."""

import random

import pytest
from support.simulation import HOUR
from support.web import BOOKS

DAILY = BOOKS + "incremental: true"
WATCHED = BOOKS + "incremental: {watch: [entry]}"


def shelves(sim):
    return [int(path.rpartition("/")[2]) for path in sim.asked if path.startswith("/shelf")]


@pytest.mark.parametrize("seed", range(12))
def test_rows_that_come_in_anywhere_are_found_the_same_day(sim, seed):
    dice, books = random.Random(seed), list(range(30))
    for newest in range(100, 160, 10):
        sim.stock(books)
        assert sim.run(DAILY).outcome == "ok"
        assert set(sim.values("title")) == {f"Book {number}" for number in books}
        for number in range(newest, newest + dice.randint(0, 7)):
            books.insert(dice.choice([0, 0, len(books), dice.randrange(len(books))]), number)


def test_a_row_that_replaced_another_in_the_middle_is_found_within_a_week(sim):
    sim.stock(range(30))
    sim.run(DAILY)
    sim.stock([99 if number == 17 else number for number in range(30)])
    for _ in range(7):
        sim.wait(24 * HOUR)
        sim.run(DAILY)
    assert "Book 99" in sim.values("title")


def test_a_watched_list_is_walked_whole_until_a_changed_row_has_moved_to_its_front(sim):
    def run(books, revised=()):
        sim.stock(books, entry=lambda n: f"No. {n}" + (" ed. 2" if n in revised else ""))
        sim.run(WATCHED)
        return shelves(sim)

    books, whole = list(range(30)), [1, 2, 3, 4, 5, 6]
    assert run(books) == run(books) == run(books, {17}) == run(books, {17}) == whole
    books.insert(0, books.pop(22))
    assert run(books, {17, 22}) == whole
    assert run(books, {17, 22}) == [1, 6]
    assert [entry for entry in sim.values("entry") if "ed. 2" in entry] == ["No. 17 ed. 2", "No. 22 ed. 2"]


def test_a_list_that_has_shrunk_is_walked_whole_and_its_old_last_page_is_no_failure(sim):
    sim.stock(range(30))
    sim.run(DAILY)
    sim.stock(range(20))
    run = sim.run(DAILY)
    assert (run.outcome, run.tasks["failed"], shelves(sim)) == ("ok", 0, [1, 6, 1, 2, 3, 4])


def test_a_counted_list_is_checked_at_its_end_too(sim):
    site = "start: URL/l?p=1\nincremental: true\npages: {s: {rows: li, fields: {n: li}, next: {param: p}}}"

    def run(numbers):
        rows = [f"<li>{number}</li>" for number in numbers]
        sim.pages = {f"/l?p={at // 4 + 1}": "".join(rows[at : at + 4]) for at in range(0, len(rows), 4)}
        sim.run(site)
        return [int(path.rpartition("=")[2]) for path in sim.asked]

    run(range(24))
    assert run(range(24)) == [1, 6, 7]
    run(range(26))
    assert len(sim.items()) == 26


def test_a_page_that_has_left_a_list_that_was_read_whole_is_not_refreshed(sim):
    site = BOOKS + "incremental: {refresh: 1h}"
    sim.stock(range(8))
    sim.run(site)
    page = sim.pages["/book/3"]
    sim.stock([0, 1, 2, 4, 5, 6, 7])
    sim.pages["/book/3"] = page
    sim.wait(2 * HOUR)
    sim.run(site)
    assert [item.values["title"] for item in sim.items() if item.gone_time] == ["Book 3"]

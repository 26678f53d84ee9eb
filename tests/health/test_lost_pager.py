"""A redesign may break `next` alone, or drop the pager, and the list then seems to have shrunk."""

import pytest
from support.simulation import Redirect
from support.web import BOOKS

from crawler.health.accept import accept

ROWS = "start: URL/shelf/1\npages: {shelf: {rows: li, fields: {name: a}, next: 'a[rel=next]'}}"
AUTO = ROWS.replace("'a[rel=next]'", "auto")


def gone(sim):
    return sum(bool(item.gone_time) for item in sim.items())


@pytest.mark.parametrize("extra", ["", "incremental: true"])
def test_the_rest_of_the_list_is_not_gone_unless_that_is_accepted(sim, extra):
    sim.stock(range(8))
    sim.run(BOOKS + extra)
    sim.pages["/shelf/1"] = sim.pages["/shelf/1"].replace('rel="next"', 'class="onward"')
    for _ in range(2):
        run = sim.run(BOOKS + extra)
        assert (run.outcome, gone(sim)) == ("degraded", 0) and "`next` of 'shelf'" in run.problems[0]
    accept(sim.store, "shop")
    assert (sim.run(BOOKS + extra).outcome, gone(sim)) == ("ok", 3)


def lose_the_pager(sim, site):
    sim.stock(range(8))
    sim.run(site)
    sim.pages["/shelf/1"] = sim.pages["/shelf/1"].partition("<a rel")[0]


@pytest.mark.parametrize(
    "site", [BOOKS, BOOKS + "incremental: true", ROWS, AUTO], ids=["full", "incremental", "rows", "auto"]
)
def test_nothing_is_gone_while_the_second_page_still_has_it(sim, site):
    lose_the_pager(sim, site)
    for _ in range(3):
        run = sim.run(site)
        assert (run.outcome, gone(sim)) == ("degraded", 0) and "/shelf/2 still has items" in run.problems[0]
    sim.stock(range(9))
    assert (sim.run(site).problems, len(sim.items()), gone(sim)) == ([], 9, 0)


@pytest.mark.parametrize("site", [BOOKS, ROWS], ids=["details", "rows"])
def test_a_second_page_that_was_merely_left_behind_can_be_accepted(sim, site):
    lose_the_pager(sim, site)
    sim.run(site)
    accept(sim.store, "shop")
    assert (sim.run(site).problems, gone(sim)) == ([], 3)


@pytest.mark.parametrize("site", [BOOKS, ROWS], ids=["details", "rows"])
@pytest.mark.parametrize("second_page", [404, "<ol></ol>", Redirect("/shelf/1"), "first"], ids=str)
def test_a_list_may_shrink_to_one_page(sim, site, second_page):
    lose_the_pager(sim, site)
    sim.pages["/shelf/2"] = sim.pages["/shelf/1"] if second_page == "first" else second_page
    assert (sim.run(site).problems, gone(sim)) == ([], 3)
    assert sim.run(site).problems == [] and "/shelf/2" not in sim.asked

"""A redesign may break the `next` selector alone, and the list then seems to have shrunk."""

import pytest
from support.web import BOOKS

from crawler.runs.health.accept import accept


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


def test_a_list_that_has_become_a_page_shorter_is_no_trouble(sim):
    sim.stock(range(8))
    sim.run(BOOKS)
    sim.stock(range(5))
    assert (sim.run(BOOKS).outcome, gone(sim)) == ("ok", 3)

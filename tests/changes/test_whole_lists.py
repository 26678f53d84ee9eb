"""An item is gone when its own list was read whole, whatever became of the others."""

import json

import pytest
from support.simulation import HOUR

from crawler.runs.findings import Cause

ROWS = "list: {rows: li, key: name, fields: {name: b}}"
SHELVES = f"start: [URL/oak, URL/elm]\npages:\n  {ROWS}"
LINKED_SHELVES = f"start: URL/\npages:\n  home: {{follow: {{css: a, page: list}}}}\n  {ROWS}"
PRODUCTS = "start: [URL/oak, URL/elm]\npages: {list: {rows: li, detail: {css: a, page: p}}, p: {fields: {name: h1}}}"
RESULTS = "list: {rows: {jmes: results}, key: name, fields: {name: {jmes: name}}}"
SEARCHES = f"start: [URL/oak, URL/elm]\npages:\n  {RESULTS}"
LINKED_SEARCHES = LINKED_SHELVES.replace(ROWS, RESULTS)
HOME = '<a href="/oak">Oak</a><a href="/elm">Elm</a>'


def shelf(numbers):
    return "".join(f'<li><b>Lamp {n}</b><a href="/p/{n}">See</a></li>' for n in numbers)


def found(numbers, total, **more):
    return json.dumps({"total": total, "results": [{"name": f"Lamp {n}"} for n in numbers], **more})


def day(sim, site, **pages):
    sim.wait(24 * HOUR)
    sim.pages |= {"/": HOME} | {f"/{path}": page for path, page in pages.items()}
    return sim.run(site)


def gone(sim):
    return sorted(int(item.values["name"].split()[1]) for item in sim.items() if item.gone_time)


def stock_products(sim):
    sim.pages |= {f"/p/{n}": f"<h1>Lamp {n}</h1>" for n in range(20)}


@pytest.mark.parametrize("site", [SHELVES, LINKED_SHELVES])
@pytest.mark.parametrize("answer", [503, "<h1>Back soon</h1>", "<ul></ul>"])
def test_a_list_that_fails_spares_only_its_own_rows(sim, site, answer):
    day(sim, site, oak=shelf(range(10)), elm=shelf(range(10, 20)))
    assert day(sim, site, oak=shelf(range(1, 10)), elm=answer).outcome == "degraded"
    assert gone(sim) == [0]


def test_the_lists_behind_a_page_that_fails_are_spared(sim):
    site = LINKED_SHELVES.replace("URL/", "[URL/a, URL/b]")
    day(sim, site, a='<a href="/oak">x</a>', b='<a href="/elm">x</a>', oak=shelf(range(10)), elm=shelf(range(10, 20)))
    day(sim, site, b=503, oak=shelf(range(1, 10)))
    assert gone(sim) == [0]


def test_a_page_that_still_answers_may_be_on_the_list_that_failed_and_waits(sim):
    stock_products(sim)
    day(sim, PRODUCTS, oak=shelf(range(10)), elm=shelf(range(10, 20)))
    sim.pages["/p/0"] = 404
    found_gone = []
    for _ in range(4):
        day(sim, PRODUCTS, oak=shelf(range(2, 10)), elm=503)
        found_gone.append(gone(sim))
    assert found_gone == [[0], [0], [0], [0, 1]]


@pytest.mark.parametrize("site", [SEARCHES, LINKED_SEARCHES])
def test_a_capped_search_spares_only_its_own_rows(sim, site):
    site += "\nexpect: {ignore: list_unfinished}"
    day(sim, site, oak=found(range(9), 9), elm=found(range(100, 125), 500))
    for first in (1, 2):
        day(sim, site, oak=found(range(first, 9), 9 - first), elm=found(range(100 + first, 125 + first), 500 + first))
    assert gone(sim) == [0, 1]


@pytest.mark.parametrize("site", [SEARCHES, LINKED_SEARCHES])
def test_an_item_that_may_have_moved_beyond_the_cap_of_another_search_stays_until_that_is_read_whole(sim, site):
    day(sim, site, oak=found(range(9), 9), elm=found(range(100, 125), 500))
    for _ in range(5):
        day(sim, site, oak=found(range(1, 9), 8), elm=found(range(100, 125), 501))
    assert gone(sim) == []
    day(sim, site, oak=found(range(2, 9), 7))
    assert gone(sim) == [1]
    day(sim, site, elm=found(range(100, 125), 25))
    assert gone(sim) == [0, 1]


def test_an_error_beside_rows_is_an_outage(sim):
    day(sim, SEARCHES, oak=found(range(9), 9), elm=found(range(100, 125), 25))
    (finding,) = day(sim, SEARCHES, elm=found(range(100, 110), 10, errors=[{"message": "Shard timed out"}])).findings
    assert finding.cause is Cause.OUTAGE
    assert "Shard timed out" in finding.message and "`next`" not in finding.text
    assert gone(sim) == []


@pytest.mark.parametrize("site", [SHELVES, PRODUCTS, PRODUCTS + "\nincremental: true"])
def test_a_start_url_that_lists_most_of_anothers_items_takes_over_the_rest(sim, site):
    stock_products(sim)
    day(sim, site, oak=shelf(range(10)), elm=shelf(range(10, 20)))
    edited = site.replace("[URL/oak, URL/elm]", "URL/ash")
    day(sim, edited, ash=shelf(range(1, 10)))
    assert gone(sim) == [0]
    day(sim, edited, ash=shelf(range(2, 10)))
    assert gone(sim) == [0, 1]

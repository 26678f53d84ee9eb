import pytest
from support.simulation import HOUR
from support.web import BOOKS

from crawler.queue import retention
from crawler.runs.records import runs_of

DAILY = BOOKS + "incremental: true"


@pytest.mark.slow
def test_a_large_unchanged_catalogue_costs_one_request_and_news_costs_only_itself(sim):
    sim.stock(range(5000, 0, -1), per_page=50)
    assert sim.run(DAILY).counts["new"] == 5000
    assert sim.run(DAILY).outcome == "ok"
    assert sim.asked == ["/shelf/1", "/shelf/100"]
    sim.stock(range(5010, 0, -1), per_page=50)
    sim.run(DAILY)
    assert sorted(sim.asked) == [
        *(f"/book/{n}" for n in range(5001, 5011)),
        "/shelf/1",
        "/shelf/100",
        "/shelf/101",
        "/shelf/2",
    ]


def test_rows_without_details_stop_the_paging_too(sim):
    site = "start: URL/shelf/1\nincremental: true\npages: {s: {rows: li, fields: {entry: a}, next: 'a[rel]'}}"
    sim.stock(range(20, 0, -1))
    sim.run(site)
    sim.stock(range(22, 0, -1))
    sim.run(site)
    assert (sim.asked, len(sim.items())) == (["/shelf/1", "/shelf/2", "/shelf/4", "/shelf/5"], 22)


def test_lists_under_a_known_row_are_read_again(sim):
    site = DAILY.replace("URL/shelf/1", "URL/").replace(
        "pages:", "pages:\n  home: {rows: a, fields: {genre: a}, detail: {css: a, page: shelf}}"
    )
    for newest in (8, 9):
        sim.stock(range(newest, 0, -1))
        sim.pages["/"] = '<a href="/shelf/1">Crime</a>'
        sim.run(site)
    assert sorted(sim.asked) == ["/", "/book/9", "/shelf/1", "/shelf/2"]
    assert set(sim.values("genre")) == {"Crime"}


def test_refresh_takes_stale_pages_from_the_store(sim):
    site = BOOKS + "incremental: {refresh: 7d}"
    sim.stock(range(12))
    sim.run(site)
    sim.stock(range(12), price=lambda number: f"<b>£{number + 9}</b>")
    sim.wait(6 * 24 * HOUR)
    sim.run(site)
    assert 20 not in sim.values("price")
    sim.wait(2 * 24 * HOUR)
    assert sim.run(site).counts["changed"] == 12


def test_another_start_url_does_not_fetch_known_pages_again(sim):
    sim.stock(range(10))
    sim.run(DAILY)
    sim.run(DAILY, start="https://shop.test/shelf/2")
    assert sim.asked == ["/shelf/2"]


def test_editing_how_a_list_pages_fetches_no_detail_again(sim):
    sim.stock(range(10))
    sim.run(DAILY)
    sim.run(DAILY, pages__shelf__next__max="9")
    assert sim.asked == ["/shelf/1", "/shelf/2"]


def test_a_linked_last_page_without_links_is_still_an_item(sim):
    sim.pages = {"/1": "<h1>1</h1><i><a href=/x>x</a></i><a rel=next href=/2>2</a>", "/2": "<h1>2</h1>"}
    sim.run("start: URL/1\npages: {p: {fields: {n: h1}, follow: i a, next: 'a[rel]'}}")
    assert sim.values("n") == ["1", "2"]


def test_runs_that_differ_coexist_and_each_resumes(sim):
    sim.stock(range(40))
    assert sim.run(BOOKS, crash_at_write=25) is None
    before = set(sim.asked)
    assert sim.run(BOOKS, pages__shelf__next__max="1").items == 5
    resumed = sim.run(BOOKS)
    assert (resumed.outcome, resumed.tasks["done"]) == ("ok", 48)
    assert "/shelf/1" in before
    assert "/shelf/1" not in sim.asked


def test_an_idle_run_is_given_up_after_twelve_hours_unless_fresh_is_false(sim):
    sim.stock(range(40))
    for fresh, begins_again in (("false", False), (None, True)):
        sim.run(BOOKS, crash_at_write=25)
        sim.wait(13 * HOUR)
        sim.run(BOOKS, fresh=False if fresh else None)
        assert ("/shelf/1" in sim.asked) == begins_again


def test_queues_and_run_records_stop_growing_but_items_stay(sim):
    def size():
        runs = runs_of(sim.store, "shop")
        return len(runs), sum(sim.store.count_tasks(ledger).total() for ledger in {run.queue for run in runs})

    sizes = []
    for day in range(retention.KEPT_RUNS + 30):
        sim.stock([day])
        sim.pages[f"/day/{day}"] = sim.pages["/shelf/1"]
        sim.run(BOOKS, **({"start": f"https://shop.test/day/{day}"} if day % 2 else {}))
        sim.wait(24 * HOUR)
        sizes.append(size())
    assert sizes[-1] == sizes[-21]
    assert len(sim.items()) == retention.KEPT_RUNS + 30

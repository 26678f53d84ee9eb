import pytest
from support.web import BOOKS

from crawler.health.accept import accept
from crawler.runs.status import site_status

DAILY = BOOKS + "incremental: true"


def changes(sim):
    return [(change.field, change.old, change.new) for batch in sim.store.scan_changes("shop") for change in batch]


def no_price(number):
    return ""


@pytest.mark.parametrize("count", [1, 20])
def test_a_broken_field_degrades_every_run_and_wipes_nothing_until_it_is_accepted(sim, count):
    sim.stock(range(count))
    sim.run(BOOKS)
    sim.stock(range(count), price=no_price)
    for _ in range(3):
        run = sim.run(BOOKS)
        assert run.outcome == "degraded"
    for part in ("'price'", "is now empty", "https://shop.test/book/", "scrapy repair shop"):
        assert part in run.problems[0]
    assert (sim.values("price")[0], changes(sim)) == (0.25, [])

    accept(sim.store, "shop")
    assert not site_status(sim.store, "shop").needs_attention
    assert sim.run(BOOKS).outcome == "ok"
    assert [item.values["price"] for item in sim.items()] == [None] * count


def test_a_default_does_not_hide_a_broken_field_or_overwrite_its_values(sim):
    site = BOOKS.replace("type: price", "type: price, default: 0")
    sim.stock(range(1, 11))
    sim.run(site)
    sim.stock(range(1, 11), price=no_price)
    assert sim.run(site).outcome == "degraded"
    assert 0 not in sim.values("price")


def test_one_value_that_goes_away_is_cleared_and_remembered(sim):
    sim.stock(range(10))
    sim.run(BOOKS)
    sim.pages["/book/3"] = "<h1>Book 3</h1>"
    run = sim.run(BOOKS)
    assert (run.outcome, run.counts["changed"], run.counts["unchanged"]) == ("ok", 1, 9)
    assert changes(sim) == [("price", 3.25, None)]


def test_a_rare_field_may_be_absent_for_a_day(sim):
    sim.stock(range(20), price=lambda number: "<b>£1</b>" if number == 7 else "")
    sim.run(BOOKS)
    sim.stock(range(20), price=no_price)
    assert sim.run(BOOKS).outcome == "ok"


def test_small_samples_raise_no_alarm_alone_but_add_up_and_are_read_again(sim):
    sim.stock(range(30, 0, -1))
    sim.run(DAILY)
    outcomes = []
    for newest in (31, 32, 33):
        sim.stock(range(newest, 0, -1), price=no_price)
        outcomes.append(sim.run(DAILY).outcome)
    assert outcomes == ["ok", "ok", "degraded"]
    sim.stock(range(33, 0, -1))
    assert sim.run(DAILY).outcome == "ok"
    assert sim.items()[-1].values["price"] == 33.25


def test_a_few_pages_that_never_work_do_not_degrade_quiet_days(sim):
    sim.stock(range(100))
    sim.pages |= {f"/book/{number}": 500 for number in (20, 40, 60, 80)}
    assert [sim.run(DAILY).outcome for _ in range(3)] == ["ok"] * 3


def test_new_pages_that_match_nothing_degrade_each_day(sim):
    sim.stock(range(100, 0, -1))
    sim.run(DAILY)
    sim.stock(range(104, 0, -1))
    sim.pages |= {f"/book/{number}": "<h2>Redesigned</h2>" for number in range(101, 105)}
    assert [sim.run(DAILY).outcome for _ in range(2)] == ["degraded"] * 2


@pytest.mark.parametrize(
    ("broken", "outcome", "words"),
    [
        ({"/shelf/1": 500}, "failed", "no start page could be read"),
        ({"/shelf/1": "forbidden"}, "failed", "robots.txt"),
        ({"/shelf/1": 403}, "failed", "http.user_agent=browser"),
        ({"/shelf/1": "<p>New look</p><a rel=next href=/shelf/2>More</a>"}, "degraded", "a start page matched nothing"),
        ({"/shelf/3": 404}, "degraded", "a next page failed"),
        ({f"/book/{n}": 500 for n in range(4)}, "degraded", "4 of 24 pages"),
        ({f"/book/{n}": 404 for n in range(8)}, "ok", ""),
        ({f"/book/{n}": "<h1>x</h1><b>Ask us</b>" for n in range(3)}, "degraded", '"Ask us"'),
        ({"/book/1": "<h1>x</h1><b>Ask us</b>"}, "ok", '"Ask us"'),
    ],
)
def test_outcomes_and_their_reasons(sim, broken, outcome, words):
    sim.stock(range(20))
    sim.pages |= broken
    run = sim.run(BOOKS)
    assert run.outcome == outcome
    assert words in " ".join(run.problems)


def test_a_list_that_shrinks_by_half_degrades_and_marks_nothing_gone(sim):
    sim.stock(range(20))
    sim.run(BOOKS)
    sim.stock(range(8))
    assert "8 items, against 20" in sim.run(BOOKS).problems[0]
    assert not any(item.gone_time for item in sim.items())


def test_only_a_full_run_of_the_same_start_marks_items_gone_and_not_those_it_could_not_read(sim):
    def gone():
        return sorted(item.values["title"] for item in sim.items() if item.gone_time)

    sim.stock(range(20))
    sim.run(BOOKS)
    sim.run(BOOKS, start="https://shop.test/shelf/4")
    assert gone() == []
    sim.stock(range(19))
    sim.pages |= {"/book/1": 500, "/book/2": 404}
    sim.run(BOOKS)
    assert gone() == ["Book 19", "Book 2"]


def test_the_time_of_fetching_is_no_change(sim):
    site = BOOKS + "      at: {builtin: fetched_at}\n"
    sim.stock(range(3))
    sim.run(site)
    assert (sim.run(site).counts["unchanged"], changes(sim)) == (3, [])


def test_rows_lost_to_one_key_are_named(sim):
    sim.pages["/"] = "".join(f"<li><i>{n % 2}</i><b>{n}</b></li>" for n in range(6))
    run = sim.run("start: URL/\npages: {p: {rows: li, fields: {k: i, v: b}, key: [k]}}")
    assert (run.outcome, sim.values("v")) == ("degraded", ["0", "1"])
    assert "4 of 6 rows" in run.problems[0]


def test_a_value_too_large_for_the_store_costs_only_itself(sim):
    sim.store.max_item_bytes = 1000
    sim.pages["/"] = f"<li><i>a</i><b>{'x' * 2000}</b></li><li><i>b</i><b>small</b></li>"
    run = sim.run("start: URL/\npages: {p: {rows: li, fields: {k: i, v: b}, key: [k]}}")
    assert [item.values for item in sim.items()] == [{"k": "a", "v": None}, {"k": "b", "v": "small"}]
    assert "'v' is too large" in run.problems[0]

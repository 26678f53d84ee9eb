"""One item's value is unlike all that its field has held."""

from itertools import pairwise

import pytest
from support.simulation import HOUR, Redirect
from support.web import BOOKS

from crawler.errors import InputError
from crawler.health import field_verdicts
from crawler.health.accept import accept, accept_earlier
from crawler.housekeeping.undo import undo
from crawler.report.housekeeping import describe_undone
from crawler.report.summary import describe_site
from crawler.runs.status import site_status

KEYLESS = (
    "start: URL/\npages:\n  p:\n    rows: li\n    fields: {code: b, name: i, town: u, price: {css: s, type: price}}\n"
)
TABLE = KEYLESS + "    key: code\n"
DAY = 24 * HOUR


def publish(sim, count=40, rise=0, **changes):
    rows = {
        f"A{n}": {"name": f"Lamp {chr(97 + n % 26)}", "town": "Ely", "price": 20.5 + n + rise} for n in range(count)
    }
    rows |= {code: rows[code] | change for code, change in changes.items()}
    row = "<li><b>{0}</b><i>{name}</i><u>{town}</u><s>{price}</s></li>"
    sim.pages["/"] = "".join(row.format(code, **values) for code, values in rows.items())


def live(sim, name="price"):
    return {item.values["code"]: item.values[name] for item in sim.items() if not item.gone_time}


@pytest.mark.parametrize("site", [TABLE, KEYLESS], ids=["keyed", "keyless"])
@pytest.mark.parametrize(
    "change",
    [{"price": 0}, {"price": 2350}, {"price": 2199}, {"name": "2025-03-01"}, {"name": "Ely", "town": "Lamp d"}],
    ids=str,
)
def test_a_long_weekend_of_a_wrong_value_changes_nothing(sim, site, change):
    publish(sim)
    sim.run(site)
    before = [(item.values, item.gone_time) for item in sim.items()]
    for changes in ({"A3": change},) * 3 + ({},):
        sim.wait(DAY)
        publish(sim, **changes)
        run = sim.run(site)
        assert (run.outcome, bool(run.problems)) == ("ok", bool(changes))
        assert [(item.values, item.gone_time) for item in sim.items()] == before


@pytest.mark.parametrize("site", [TABLE, KEYLESS], ids=["keyed", "keyless"])
def test_a_value_that_the_site_stands_by_is_stored(sim, site):
    publish(sim)
    sim.run(site)
    publish(sim, A3={"price": 0})
    prices = []
    for _ in range(4):
        sim.wait(DAY)
        run = sim.run(site)
        prices.append(live(sim)["A3"])
    assert (prices, run.problems) == ([23.5, 23.5, 23.5, 0], [])


def test_after_accept_its_like_is_believed_and_other_oddities_are_not(sim):
    publish(sim)
    sim.run(TABLE)
    publish(sim, A3={"price": 0}, A4={"price": 19})
    (suspect,) = sim.run(TABLE).suspects
    assert (suspect.held, live(sim)["A3"], live(sim)["A4"]) == (1, 23.5, 19)
    accept(sim.store, "shop")
    assert live(sim)["A3"] == 0
    publish(sim)
    sim.run(TABLE)
    publish(sim, A5={"price": 0}, A6={"price": 2650})
    sim.run(TABLE)
    assert (live(sim)["A5"], live(sim)["A6"]) == (0, 26.5)


def test_likely_values_and_a_wrong_one_that_is_put_right_are_stored(sim):
    publish(sim, A3={"price": 2350})
    sim.run(TABLE)
    publish(sim, 42, A4={"price": 1.99}, A40={"price": 99}, A41={"price": 7999.99})
    assert sim.run(TABLE).problems == []
    assert [live(sim)[code] for code in ("A3", "A4", "A40", "A41")] == [23.5, 1.99, 99, 7999.99]


def test_it_is_found_among_more_changes_than_are_sampled(sim):
    publish(sim, 1500)
    sim.run(TABLE)
    publish(sim, 1500, rise=1, **{f"A{n}": {"price": 0} for n in range(0, 1500, 150)})
    run = sim.run(TABLE)
    assert (run.outcome, run.counts["changed"], 0 in live(sim).values()) == ("ok", 1490, False)


@pytest.mark.parametrize("wrong", ["0.00", "3025"])
def test_an_incremental_site_reads_just_that_page_again(sim, wrong):
    site = BOOKS + "incremental: true"
    sim.stock(range(28, 10, -1))
    sim.run(site)
    sim.stock(range(30, 10, -1))
    sim.pages["/book/30"] = f"<h1>Book 30</h1><b>£{wrong}</b>"
    sim.run(site)
    assert [item.values["price"] for item in sim.items() if item.values["title"] == "Book 30"] == [None]
    sim.stock(range(30, 10, -1))
    sim.run(site)
    assert 30.25 in sim.values("price") and [path for path in sim.asked if "book" in path] == ["/book/30"]


def test_more_than_can_be_listed_make_the_field_suspect(sim, monkeypatch):
    monkeypatch.setattr(field_verdicts, "MOST_LISTED", 2)
    publish(sim, 200)
    sim.run(TABLE)
    publish(sim, 200, **{f"A{n}": {"price": 0} for n in range(3)})
    assert (sim.run(TABLE).outcome, 0 in live(sim).values()) == ("degraded", False)


@pytest.mark.parametrize("change", [{"price": ""}, {"name": "Welcome"}], ids=str)
def test_what_may_happen_to_one_item_is_held_in_two(sim, change):
    publish(sim, 26)
    sim.run(TABLE)
    before = [item.values for item in sim.items()]
    publish(sim, 26, A3=change, A4=change)
    assert (sim.run(TABLE).outcome, [item.values for item in sim.items()]) == ("ok", before)
    publish(sim, 26)
    sim.run(TABLE)
    publish(sim, 26, A3=change)
    run = sim.run(TABLE)
    assert (run.problems, run.counts["changed"]) == ([], 1)


def test_a_value_that_vanished_with_another_stays_held_when_that_one_is_back(sim):
    prices = []
    for codes in ((), ("A3", "A4"), ("A3",), ("A3",), ("A3",)):
        sim.wait(DAY)
        publish(sim, **{code: {"price": ""} for code in codes})
        sim.run(TABLE)
        prices.append(live(sim)["A3"])
    assert prices == [23.5, 23.5, 23.5, 23.5, None]


def test_values_may_go_at_once_with_another_change_in_their_items(sim):
    publish(sim)
    sim.run(TABLE)
    publish(sim, **{code: {"price": "", "town": "Sold out"} for code in ("A3", "A4")})
    assert (sim.run(TABLE).problems, live(sim)["A3"]) == ([], None)


@pytest.mark.parametrize(("bad_days", "price"), [(13, 29.25), (16, None)])
def test_an_incremental_site_reads_a_new_page_that_lacks_a_value_again_for_some_days(sim, bad_days, price):
    site = BOOKS + "incremental: true"
    sim.stock(range(28, -100, -1))
    sim.run(site)
    for day in range(bad_days + 1):
        sim.wait(DAY)
        sim.stock(range(29, -100, -1))
        sim.pages |= {"/book/29": "<h1>Book 29</h1>"} if day < bad_days else {}
        assert sim.run(site).outcome == "ok"
    assert [item.values["price"] for item in sim.items() if item.values["title"] == "Book 29"] == [price]


@pytest.mark.parametrize(("count", "outcome"), [(1, "ok"), (10, "degraded")])
def test_prices_in_pence_are_held_on_the_first_day_of_a_sale(sim, count, outcome):
    publish(sim)
    sim.run(TABLE)
    publish(sim, **{f"A{n}": {"price": round((20.5 + n) * 30)} for n in range(count)})
    assert (sim.run(TABLE).outcome, max(live(sim).values())) == (outcome, 59.5)


@pytest.mark.parametrize(("price", "stored"), [(110, None), (110.5, 110.5), (45, 45), (60, 60)])
def test_a_new_item_waits_for_a_price_that_is_the_only_whole_one_and_well_above_all(sim, price, stored):
    publish(sim)
    sim.run(TABLE)
    publish(sim, 41, A40={"price": price})
    assert (sim.run(TABLE).outcome, live(sim)["A40"]) == ("ok", stored)


@pytest.mark.parametrize(
    ("towns", "is_held"), [(("Hull", "Bath", "Hull"), False), (("Hull", "Bath", "Perth", "Ayr", "Rye", "Wick"), True)]
)
def test_a_field_of_set_words_gains_few_at_once(sim, towns, is_held):
    publish(sim)
    sim.run(TABLE)
    publish(sim, **{f"A{n}": {"town": town} for n, town in enumerate(towns)})
    sim.run(TABLE)
    assert (set(live(sim, "town").values()) == {"Ely"}) == is_held


@pytest.mark.parametrize("site", [TABLE, KEYLESS], ids=["keyed", "keyless"])
@pytest.mark.parametrize("count", [40, 39], ids=["changed", "new"])
def test_a_value_whose_item_leaves_first_stays_in_the_status_and_can_be_accepted(sim, site, count):
    publish(sim, count)
    sim.run(site)
    publish(sim, A39={"price": 0})
    sim.run(site)
    publish(sim, 39)
    for _ in range(2):
        assert sim.run(site).problems == []
    accept(sim.store, "shop")  # which is about the last run alone
    status = site_status(sim.store, "shop")
    (held,) = status.held_earlier
    assert (held.field, held.held, held.samples[0].new, 0 in [item.values["price"] for item in sim.items()]) == (
        "price", 1, 0, False,
    )  # fmt: skip
    assert "--accept-earlier price" in describe_site(status) and not status.needs_attention
    with pytest.raises(InputError, match="no value of 'name'"):
        accept_earlier(sim.store, "shop", "name")
    assert accept_earlier(sim.store, "shop", "price") == 1
    (item,) = [item for item in sim.items() if item.values["price"] == 0]
    assert item.gone_time and not site_status(sim.store, "shop").held_earlier
    undo(sim.store, "shop")
    assert site_status(sim.store, "shop").held_earlier == [held]


def test_undo_names_an_accepted_value_of_an_item_that_is_still_held(sim):
    publish(sim, 39)
    sim.run(KEYLESS)
    for rows in ({"count": 40, "A39": {"price": 0, "town": "2026-01-05"}}, {"count": 39}):
        publish(sim, **rows)
        sim.run(KEYLESS)
    accept_earlier(sim.store, "shop", "price")
    assert len(undo(sim.store, "shop").held_changes) == 1


def test_a_held_value_outlasts_its_page_while_the_row_is_listed(sim):
    sim.stock(range(1, 20))
    for page in (sim.pages["/book/3"], "<h1>Book 3</h1><b>£0</b>", 404):
        sim.pages["/book/3"] = page
        sim.run(BOOKS)
    assert accept_earlier(sim.store, "shop", "price") == 1 and 0 in sim.values("price")


WIKI = "start: URL/0\npages: {p: {follow: all, fields: {name: h1, town: u, posted: i}}}"


def publish_chain(sim, numbers):
    blocks = "".join(f'<div class="inn-{part}"></div>' for part in "abcdef")
    page = blocks + '<h1>Inn {0}</h1><u>Town {0}</u><i>May {0}</i><a href="/{1}">On</a>'
    sim.pages = {f"/{here}": page.format(here, there) for here, there in pairwise([*numbers, 0])}


@pytest.mark.parametrize("is_redirected", [False, True])
def test_a_hollow_new_page_waits_and_nothing_behind_it_is_gone(sim, is_redirected):
    publish_chain(sim, range(20))
    sim.run(WIKI)
    for day in range(4):
        sim.wait(DAY)
        publish_chain(sim, [*range(15), 99, *range(15, 20)])
        stand_in = '<form class="wall"><h1>Kirjaudu</h1></form>'
        sim.pages |= {"/99": Redirect("/me") if is_redirected else stand_in, "/me": stand_in} if day < 3 else {}
        assert sim.run(WIKI).outcome == "ok"
        names = {item.values["name"] for item in sim.items() if not item.gone_time}
        assert names == {f"Inn {n}" for n in (*range(20), *([] if day < 3 else [99]))}
    assert not site_status(sim.store, "shop").held_earlier


def test_a_hollow_page_is_no_fuller_for_a_field_that_holds_its_url(sim):
    site = WIKI.replace("name: h1", "name: h1, link: {builtin: url}")
    publish_chain(sim, range(20))
    sim.run(site)
    publish_chain(sim, [*range(20), 99])
    sim.pages["/99"] = '<form class="wall"><h1>Kirjaudu</h1></form>'
    assert sim.run(site).outcome == "ok" and len(sim.items()) == 20


def test_one_plain_page_among_the_usual_ones_lets_no_hollow_page_in(sim):
    for numbers in (range(20), [*range(20), 99]):
        publish_chain(sim, numbers)
        sim.pages["/0"] = sim.pages["/0"].replace("<u>Town 0</u><i>May 0</i>", "")
        sim.pages["/99"] = '<main class="app"><h1>Loading</h1></main>'
        assert sim.run(WIKI).outcome == "ok" and len(sim.items()) == 20
    accept(sim.store, "shop")
    assert "Loading" in sim.values("name")
    assert describe_undone(undo(sim.store, "shop")).endswith(": 1 new item held again")


def test_a_new_page_of_another_kind_is_stored_once_the_site_has_stood_by_it(sim):
    publish_chain(sim, range(20))
    sim.run(WIKI)
    publish_chain(sim, [*range(20), 99])
    sim.pages["/99"] = '<main class="plain"><h1>About us</h1></main>'
    is_stored = []
    for _ in range(5):
        sim.wait(DAY)
        assert sim.run(WIKI).outcome == "ok"
        is_stored.append("About us" in sim.values("name"))
    assert is_stored == [False, False, False, True, True]


@pytest.mark.parametrize(
    ("titles", "outcome"), [(["Ale", "Beds", "Cider", "Darts"], "ok"), (["Hetki"] * 4, "degraded")]
)
def test_a_new_section_raises_no_alarm_and_costs_other_new_pages_nothing(sim, titles, outcome):
    publish_chain(sim, range(20))
    sim.run(WIKI)
    publish_chain(sim, range(21))
    for number, title in enumerate(titles, 90):
        sim.pages["/0"] += f'<a href="/{number}">Blog</a>'
        sim.pages[f"/{number}"] = f'<main class="post"><h1>{title}</h1></main>'
    run = sim.run(WIKI)
    names = {item.values["name"] for item in sim.items()}
    assert run.outcome == outcome and names.isdisjoint(titles)
    if outcome == "ok":
        assert "Inn 20" in names and "nothing is marked gone" in run.problems[0]
        sim.wait(3 * DAY)
        sim.run(WIKI)
        assert set(titles) < set(sim.values("name"))

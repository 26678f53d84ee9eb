"""Detail pages that give little or nothing."""

import pytest
from support.sites import load
from support.web import BOOKS

from crawler.health.accept import accept
from crawler.health.waiting import earlier_suspects
from crawler.housekeeping.undo import undo
from crawler.snapshots.replay import replay

NOTHING_REQUIRED = BOOKS.replace(", required: true", "")
OPTIONAL = BOOKS.replace("      title: {css: h1, required: true}\n", "")


@pytest.mark.parametrize("extra", ["", "incremental: true"])
def test_a_row_is_stored_though_its_page_has_none_of_the_optional_fields(sim, extra):
    sim.stock(range(20), price=lambda number: "" if number == 7 else f"<b>£{number}</b>")
    for _ in range(2):
        assert sim.run(OPTIONAL + extra).outcome == "ok"
        assert len(sim.items()) == 20 and not any(item.gone_time for item in sim.items())
    sim.pages["/book/7"] += "<b>£7</b>"
    sim.run(OPTIONAL + extra)
    assert sim.values("price") == list(range(20))


def test_stand_ins_in_unknown_words_are_no_items_of_a_first_run(sim):
    site = BOOKS + "incremental: true"
    sim.stock(range(12))
    sim.pages |= {f"/book/{number}": "<h1>Hang on a tick</h1>" for number in (2, 3, 4)}
    assert (sim.run(site).outcome, len(sim.items())) == ("degraded", 9)
    sim.stock(range(12))
    assert sim.run(site).outcome == "ok"
    assert sim.values("title") == sorted(f"Book {number}" for number in range(12))


def test_most_detail_pages_going_at_once_is_trouble_until_it_is_accepted(sim):
    sim.stock(range(12))
    sim.run(BOOKS)
    sim.pages |= {f"/book/{number}": 404 for number in range(12)}
    for _ in range(2):
        run = sim.run(BOOKS)
        assert run.outcome == "degraded" and "12 detail pages were not found, against 0" in run.problems[0]
    assert accept(sim.store, "shop").run.problems[0].endswith("(HTTP 404)")  # with no more advice to accept it
    assert sim.run(BOOKS).outcome == "ok"


def test_detail_pages_that_expire_little_by_little_are_no_trouble(sim):
    sim.stock(range(20))
    for expired in range(0, 16, 3):
        sim.pages |= {f"/book/{number}": 410 for number in range(expired)}
        assert sim.run(OPTIONAL).outcome == "ok"


def test_a_mended_selector_may_find_a_few_set_words(sim):
    colours = ("red", "green", "blue")
    sim.stock(range(15), price=lambda number: f"<b>£{number}</b><u>K-{number * 7}</u><i>{colours[number % 3]}</i>")
    sim.run(BOOKS + "      colour: u")
    assert sim.run(BOOKS + "      colour: i").outcome == "ok"
    assert set(sim.values("colour")) == set(colours)


def test_a_list_that_matches_nothing_any_more_points_to_repair(sim):
    sim.stock(range(8))
    sim.run(BOOKS)
    sim.pages["/shelf/1"] = sim.pages["/shelf/1"].replace("li>", "div>")
    assert "scrapy repair shop" in sim.run(BOOKS).problems[0]


@pytest.mark.parametrize(
    ("days", "outcomes"),
    [([(22, {20, 21}), (22, {20, 21})], ["degraded", "ok"]), ([(22, {20}), (23, {20, 23})], ["ok", "ok"])],
    ids=["it is told once", "unless the site has such pages"],
)
def test_a_quiet_day_is_bad_if_half_of_its_new_pages_are_stand_ins(sim, days, outcomes):
    found = []
    for newest, stand_ins in [(19, ()), *days]:
        sim.stock(range(newest, -1, -1))
        sim.pages |= {f"/book/{number}": "<h1>Down for maintenance</h1>" for number in stand_ins}
        found.append(sim.run(BOOKS + "incremental: true").outcome)
    assert found[1:] == outcomes


@pytest.mark.parametrize("extra", ["", "incremental: true"])
def test_a_row_whose_page_is_not_found_waits_for_that_page_s_required_field(sim, extra):
    sim.stock(range(8))
    sim.pages["/book/3"] = 404
    sim.run(BOOKS + extra)
    assert sim.values("entry") == [f"No. {number}" for number in range(8) if number != 3]
    sim.stock(range(8))
    sim.run(BOOKS + extra)
    assert sim.values("title") == [f"Book {number}" for number in range(8)]


@pytest.mark.parametrize("key", ["", "    key: title\n"], ids=["by its URL", "by a field of the page"])
def test_a_row_leaves_alone_what_its_page_gave_before_it_went(sim, key):
    def stored():
        return [(item.key, item.page, item.url, item.values, item.gone_time) for item in sim.items()]

    site = BOOKS.replace("{entry: a}", "{entry: a, title: a}") + key
    sim.stock(range(8))
    sim.run(site)
    before = stored()
    sim.pages["/book/3"] = 410
    for _ in range(2):
        assert (sim.run(site).outcome, stored()) == ("ok", before)
    sim.pages["/shelf/1"] = sim.pages["/shelf/1"].replace("No. 3", "No. 3!")
    sim.run(site)
    assert {"entry": "No. 3!", "title": "Book 3", "price": 3.25} in [item.values for item in sim.items()]
    sim.pages["/shelf/1"], sim.pages["/shelf/2"] = (  # and it moves to another page of its list
        sim.pages["/shelf/1"].replace(row := '<li><a href="/book/3">No. 3!</a></li>', ""),
        sim.pages["/shelf/2"] + row.replace("!", "?"),
    )
    sim.run(site)
    assert "No. 3?" in sim.values("entry")
    assert not replay(sim.store, load(site.replace("URL", "https://shop.test"))).has_writes


@pytest.mark.parametrize("extra", ["", "incremental: true"])
def test_a_row_stays_one_item_when_its_page_comes_and_gives_the_key(sim, extra):
    site = f"{NOTHING_REQUIRED}    key: title\n{extra}"
    sim.stock(range(8))
    sim.pages["/book/3"] = 404
    sim.run(site)
    before = {item.key: item.values for item in sim.items()}
    sim.stock(range(8))
    run = sim.run(site)
    assert [run.counts.get(name, 0) for name in ("new", "gone", "changed")] == [0, 0, 1]
    assert sim.values("title") == [f"Book {number}" for number in range(8)]
    undo(sim.store, "shop")
    assert {item.key: item.values for item in sim.items()} == before


def test_a_row_without_its_page_drops_its_own_held_value(sim):
    sim.stock(range(20), entry=lambda number: "abcdefghijklmnopqrst"[number] * 5)
    sim.run(NOTHING_REQUIRED)
    sim.pages["/book/3"], shelf = 404, sim.pages["/shelf/1"]
    sim.pages["/shelf/1"] = shelf.replace("ddddd", "2027-01-01")
    assert sim.run(NOTHING_REQUIRED).suspects
    sim.pages["/shelf/1"] = shelf
    assert earlier_suspects(sim.store, sim.run(NOTHING_REQUIRED)) == []

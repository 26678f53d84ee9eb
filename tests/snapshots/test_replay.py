from pathlib import Path

import pytest
from scrapy.settings import Settings
from support.simulation import HOUR
from support.sites import load
from support.web import BOOKS

from crawler.config.catalog import Catalog, SiteFile
from crawler.config.load import load_site
from crawler.errors import InputError
from crawler.housekeeping.undo import undo
from crawler.pipelines import StorePipeline
from crawler.snapshots.pipelines import has_own_pipelines
from crawler.snapshots.replay import Fate, replay

WITH_RAW = BOOKS + "      raw: b\n"
ROWS = "start: URL/\npages: {row: {rows: li, fields: {name: b, size: i}}}"


def again(sim, site, **options):
    return replay(sim.store, load(site.replace("URL", "https://shop.test")), **options)


def fates(report):
    return {name: dict(field.items) for name, field in report.fields.items()}


def untimed(items):
    """An undo is an event too."""
    return {item.key: item.replace(event_time=None) for item in items}


def test_a_new_field_is_filled_in_gone_items_too_and_only_when_written(sim):
    sim.stock(range(1, 8))
    sim.run(BOOKS)
    sim.stock(range(2, 8))
    sim.run(BOOKS)
    before = sim.items()
    assert (again(sim, BOOKS).items, fates(again(sim, BOOKS))) == (7, {})
    assert fates(again(sim, WITH_RAW)) == {"raw": {Fate.FILLED: 7}} and sim.items() == before
    again(sim, WITH_RAW, write=True)
    assert sim.values("raw") == [f"£{n}.25" for n in range(1, 8)]
    assert [(item.gone_time, item.update_time) for item in sim.items()] == [
        (i.gone_time, i.update_time) for i in before
    ]
    assert undo(sim.store, "shop").action.kind == "replay" and untimed(sim.items()) == untimed(before)


def test_an_edit_to_the_list_reaches_the_items_that_its_rows_were_carried_to(sim):
    sim.stock(range(1, 8))
    sim.run(BOOKS)
    edited = BOOKS.replace("{entry: a}", r"{entry: {css: a, regex: '\d+'}}")
    again(sim, edited, write=True)
    assert sim.values("entry") == list("1234567")
    again(sim, BOOKS, write=True)
    assert sim.values("entry") == [f"No. {n}" for n in range(1, 8)]


def test_a_row_that_changed_after_its_page_was_last_read_is_no_change(sim):
    site = BOOKS + "incremental: true"
    sim.stock(range(1, 5))
    sim.run(site)
    sim.stock(range(1, 5), entry=lambda number: f"Nr. {number}")
    sim.run(site)
    assert fates(again(sim, site)) == {}


def test_a_page_that_has_outlived_its_list_takes_its_row_from_today_s(sim):
    site = BOOKS + "incremental: true"
    sim.stock(range(7, 0, -1))
    sim.run(site)
    sim.wait(20 * 24 * HOUR)
    sim.stock(range(10, 0, -1))
    sim.run(site)
    again(sim, site.replace("{entry: a}", r"{entry: a, number: {css: a, regex: '\d+', type: int}}"), write=True)
    assert sim.values("number") == list(range(1, 11))


def test_a_row_whose_list_is_no_longer_kept_is_not_set_back(sim):
    edited = BOOKS.replace("{entry: a}", r"{entry: {css: a, regex: '\d+'}}")
    sim.stock(range(1, 8))
    sim.run(BOOKS)
    again(sim, edited, write=True)
    sim.stock(range(2, 8))
    sim.wait(20 * 24 * HOUR)
    sim.run(edited)
    assert fates(again(sim, edited)) == {}


def test_rows_without_a_key_are_not_doubled_by_the_next_run(sim):
    rows = [("Oak", 1), ("Elm", 2), ("Elm", 2), ("Elm", 3)]
    sim.pages = {"/": "".join(f"<li><b>{name}</b><i>{size} m</i><u>{size}0</u></li>" for name, size in rows)}
    sim.run(ROWS)
    edited = ROWS.replace("size: i", "size: i, age: u")
    assert again(sim, edited, write=True).changed == 4
    assert sim.values("age") == ["10", "20", "20", "30"]
    run = sim.run(edited)
    assert (len(sim.items()), run.counts["unchanged"]) == (4, 4)


def test_a_selector_that_finds_nothing_empties_nothing(sim):
    sim.stock(range(1, 8))
    sim.run(BOOKS)
    before = sim.items()
    assert fates(again(sim, BOOKS.replace("css: b,", "css: u,"), write=True)) == {"price": {Fate.EMPTIED: 7}}
    report = again(sim, BOOKS.replace("css: h1", "css: h2"), write=True)
    assert (report.unpaired, report.errors.total(), sim.items()) == (7, 7, before)


def test_held_changes_stay_held_until_the_site_file_is_mended(sim):
    sim.stock(range(1, 21))
    sim.run(BOOKS)
    sim.stock(range(1, 21), price=lambda number: f"<b>£4.99</b><u>£{number + (number == 5)}.25</u>")
    assert sim.run(BOOKS).outcome == "degraded"
    before = sim.values("price")
    again(sim, BOOKS, write=True)
    assert sim.values("price") == before
    mended = BOOKS.replace("css: b,", "css: u,")
    assert fates(again(sim, mended, write=True)) == {"price": {Fate.CHANGED: 1, Fate.CONFIRMED: 19}}
    assert sim.values("price").count(6.25) == 2 and not any(item.pending for item in sim.items())
    assert fates(again(sim, mended)) == {}


def test_what_a_pipeline_may_have_made_is_left_alone(sim):
    sim.stock(range(1, 4))
    sim.run(BOOKS)
    report = again(sim, WITH_RAW.replace("css: h1", "css: b"), write=True, only_fill=True)
    assert fates(report) == {"title": {Fate.WITHHELD: 3}, "raw": {Fate.FILLED: 3}}
    assert sim.values("title") == ["Book 1", "Book 2", "Book 3"]


def test_a_relative_date_counts_from_when_its_page_was_fetched(sim, monkeypatch):
    sim.pages = {"/": "<h1>Post</h1><time>3 days ago</time>"}
    site = "start: URL/\npages: {post: {fields: {title: h1}}}"
    with monkeypatch.context() as then:
        then.setattr("crawler.documents.page.time.time", lambda: 1_718_020_800)  # 2024-06-10
        sim.run(site)
    again(sim, site.replace("h1", "h1, day: {css: time, type: date}"), write=True)
    assert sim.values("day") == ["2024-06-07"]


def test_a_site_with_no_kept_pages_is_explained(sim):
    with pytest.raises(InputError, match="keep_pages is false"):
        again(sim, BOOKS + "keep_pages: false")


def test_a_variable_that_is_not_set_is_refused(sim):
    sim.stock(range(5))
    sim.run(BOOKS)
    in_a_field, in_a_header = BOOKS + "      city: {value: '${UNSET}'}", BOOKS + "http: {headers: {X-Key: '${UNSET}'}}"

    def incomplete(text):
        return load_site(SiteFile("shop", "shop.yaml", text.replace("URL", "a.test")), Catalog(Path()), complete=False)

    for text, write in ((in_a_field, False), (in_a_field, True), (in_a_header, True)):
        with pytest.raises(InputError, match="UNSET is not set"):
            replay(sim.store, incomplete(text), write=write)
    assert replay(sim.store, incomplete(in_a_header)).items == 5
    assert not any("city" in item.values for item in sim.items())


def test_an_incremental_site_mends_what_an_edit_that_was_taken_back_had_written(sim):
    site = BOOKS + "incremental: true"
    sim.stock(range(8))
    sim.run(site)
    right = sim.values("title")
    assert again(sim, site.replace("css: h1,", "css: h1, process: [upper],"), write=True).changed == 8
    sim.run(site)
    assert sim.values("title") == right


def trees(sim, *names):
    sim.pages = {"/": "".join(f'<li class="{name[0]}"><b>{name}</b><i>{len(name)} m</i></li>' for name in names)}


@pytest.mark.parametrize("key", ["", "key: name, "], ids=["keyless", "keyed"])
@pytest.mark.parametrize("more", ["", ", again: b"], ids=["the same fields", "a new field"])
def test_rows_that_were_missed_are_stored_once_and_gone_with_their_page(sim, key, more):
    site = ROWS.replace("rows: li,", f"{key}rows: li.A,")
    edited = site.replace("li.A", "li").replace("size: i", f"size: i{more}")
    for names in (("Ash", "Aspen", "Beech", "Birch"), ("Alder", "Aspen", "Birch", "Cedar")):
        trees(sim, *names)
        sim.run(site)
    before = sim.items()
    assert (again(sim, edited).new, sim.items()) == (3, before)
    again(sim, edited, write=True)
    gone = [item.values["name"] for item in sim.items() if item.gone_time]
    assert (sim.values("name"), gone) == (["Alder", "Ash", "Aspen", "Beech", "Birch", "Cedar"], ["Ash", "Beech"])
    assert not again(sim, edited).has_writes
    undo(sim.store, "shop")
    assert untimed(sim.items()) == untimed(before)
    again(sim, edited, write=True)
    trees(sim, "Alder", "Aspen", "Birch")
    counts = sim.run(edited).counts
    assert [counts.get(name, 0) for name in ("new", "changed", "unchanged", "gone")] == [0, 0, 3, 1]


@pytest.mark.parametrize("extra", ["", "incremental: true"])
def test_detail_pages_that_where_dropped_become_items(sim, extra):
    for _ in range(2):
        sim.stock(range(12))
        sim.run(BOOKS + "    where: price < `8`\n" + extra)
    assert again(sim, BOOKS + extra, write=True).new == 4
    assert {"entry": "No. 9", "title": "Book 9", "price": 9.25} in [item.values for item in sim.items()]
    assert (sim.run(BOOKS + extra).counts["unchanged"], len(sim.items())) == (12, 12)


def test_rows_that_may_be_stored_ones_or_that_a_pipeline_may_drop_are_left_to_a_crawl(sim):
    trees(sim, "Ash", "Aspen", "Beech")
    sim.run(ROWS.replace("li,", "li.A,"))
    for site, only_fill, count in ((ROWS.replace("name: b, size: i", "name: i, size: b"), False, 3), (ROWS, True, 1)):
        report = again(sim, site, write=True, only_fill=only_fill)
        assert (report.new, report.left_to_crawl, len(sim.items())) == (0, count, 2)


def test_a_bad_day_and_a_run_that_was_undone_give_no_new_rows(sim):
    edited = BOOKS + "      raw: b"
    sim.stock(range(8))
    sim.run(BOOKS)
    sim.stock(range(12))
    sim.run(BOOKS)
    undo(sim.store, "shop")
    assert again(sim, edited, write=True).new == 0
    sim.pages |= {f"/book/{number}": "<h1>Hang on</h1><b>£1</b>" for number in range(12)}
    assert sim.run(BOOKS).outcome == "degraded"
    assert (again(sim, edited, write=True).new, len(sim.items())) == (0, 8)


def test_missed_rows_whose_pages_were_never_fetched_are_counted(sim):
    sim.stock(range(10))
    sim.run(BOOKS.replace("rows: li", "rows: li:not(:first-child)"))
    report = again(sim, BOOKS, write=True)
    assert (report.new, report.left_to_crawl, len(sim.items())) == (0, 2, 8)


def test_a_row_of_runs_that_were_undone_does_not_come_back(sim):
    for mark in ("", "!", "!"):
        sim.stock(range(8), entry=lambda number, mark=mark: f"No. {number}{mark}")
        sim.run(BOOKS)
    for _ in range(2):
        undo(sim.store, "shop")
    again(sim, BOOKS.replace("{entry: a}", "{entry: a, label: a}"), write=True)
    assert sim.values("entry") == sim.values("label") == [f"No. {number}" for number in range(8)]


@pytest.mark.parametrize(
    ("pipelines", "is_own"),
    [
        ({"pipelines.BookStorePipeline": 300}, True),
        ({"pipelines.BookStorePipeline": None}, False),
        ({"crawler.pipelines.StorePipeline": 900}, False),
        ({StorePipeline: 900}, False),
    ],
)
def test_a_pipeline_is_the_users_own_whatever_its_name(pipelines, is_own):
    assert has_own_pipelines(Settings({"ITEM_PIPELINES": pipelines})) == is_own

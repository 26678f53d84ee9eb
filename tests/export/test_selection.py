import pytest
from support.simulation import HOUR, Simulation

from crawler.errors import InputError
from crawler.export.formats import parse_output
from crawler.export.job import export
from crawler.export.selection import Selection, check_names, parse_time, read
from crawler.items import StoredItem, iso_time

PRICED = "start: URL/\npages: {p: {rows: li, key: name, fields: {price: {css: i, type: price}, name: b}}}\n"
DAYS = [
    {"Lamp": 20, "Desk": 90, "Stool": 15},
    {"Lamp": 17, "Desk": 90, "Bench": 40},
    {"Lamp": 18, "Desk": 95, "Bench": 40, "Stool": 16},
    {"Lamp": 20, "Stool": 16, "Bench": 40},
]


def rows(store, **selection):
    return [row for batch in read(store, Selection("shop", **selection)) for row in batch.rows]


def crawl_days(store, days):
    """After each day, gives a time before the next."""
    simulation = Simulation(store)
    for prices in days:
        simulation.pages["/"] = "".join(f"<li><b>{name}</b><i>{price}</i></li>" for name, price in prices.items())
        simulation.run(PRICED)
        yield store.now()
        simulation.wait(24 * HOUR)


def test_as_of_gives_what_an_export_gave_then(store):
    fields = ("name", "price", "create_time", "change_time", "gone_time")
    then = {time: rows(store, fields=fields) for time in crawl_days(store, DAYS)}
    for (time, exported), prices in zip(then.items(), DAYS, strict=True):
        assert rows(store, fields=fields, as_of=time) == exported
        assert {row["name"]: row["price"] for row in rows(store, live=True, as_of=time)} == prices
    assert rows(store, as_of=1) == []


def test_as_of_leaves_a_field_empty_until_it_was_added(store):
    simulation, times = Simulation(store), []
    for site, price in ((PRICED.replace("price: {css: i, type: price}, ", ""), 20), (PRICED, 17), (PRICED, 18)):
        simulation.pages["/"] = f"<li><b>Lamp</b><i>{price}</i></li>"
        simulation.run(site)
        times.append(store.now())
        simulation.wait(24 * HOUR)
    assert [row["price"] for time in times for row in rows(store, as_of=time)] == [None, 17, 18]


def test_changes_name_their_item_and_take_the_filters(store):
    times = list(crawl_days(store, DAYS))
    assert [(row["_item"], row["new"]) for row in rows(store, changes=True, as_of=times[1])] == [("Lamp", 17)]
    assert {row["_item"] for row in rows(store, changes=True, live=True)} == {"Lamp", "Stool"}
    assert rows(store, changes=True, fields=("name",)) == []


def test_held_values_are_in_no_export(store):
    usual = {f"Lamp{n}": 20 + n for n in range(30)}
    _, now = crawl_days(store, [usual, {name: price * 100 for name, price in usual.items()}])
    for selection in ({}, {"live": True}, {"as_of": now}):
        assert {row["name"]: row["price"] for row in rows(store, **selection)} == usual
    assert rows(store, changes=True) == []


def test_a_mistyped_field_is_refused(store):
    store.put_items("shop", [StoredItem("k", "p", "", {"price": 1}, 1, 1, 1)])
    check_names(store, [Selection("shop", fields=("price", "_url"))])
    with pytest.raises(InputError, match="did you mean 'price'"):
        check_names(store, [Selection("shop", fields=("prise",))])


def test_several_sites_share_a_file_or_have_one_each(store, tmp_path):
    for site in "ab":
        store.put_items(site, [StoredItem("k", "p", "", {site: 1}, 1, 1, 1)])
    for name in ("all.csv", "{site}.csv"):
        export(store, [Selection(site, fields=("_site", "b")) for site in "ab"], *parse_output(f"{tmp_path}/{name}"))
    texts = {file.stem: file.read_text("utf-8-sig").split() for file in tmp_path.glob("*.csv")}
    assert texts == {"all": ["_site,b", "a,", "b,1"], "a": ["_site,b", "a,"], "b": ["_site,b", "b,1"]}


def test_a_date_for_as_of_is_that_day_s_end():
    assert iso_time(parse_time("2025-03-31", 0, ends_day=True)) == "2025-03-31T23:59:59.999+00:00"

"""Items, their history and a run's events, in a browser."""

import re

from support.browsing import control, press, refresh, see, sign_in
from support.events import write_items
from support.web import data

from crawler.items import StoredItem
from crawler.store import open_store

TOWNS = "start: URL/\npages: {town: {rows: {jmes: '@'}, key: id, fields: {id: {jmes: id}, name: {jmes: name}, price: {jmes: price, type: float}, about: {jmes: about}}}}"
STORY = " ".join(f"word{number}" for number in range(80))


def list_towns(web, numbers, **first):
    towns = [{"id": f"t{n}", "name": f"Town {n}", "price": 10 + n, "about": f"{STORY} of {n}"} for n in numbers]
    web["/"] = data([town | first if town["id"] == "t1" else town for town in towns])


def store_items(shop, items):
    with open_store(shop.console.project.store_url) as store:
        write_items(store, shop.name, items)


def column(tab, name):
    place = [text.strip() for text in tab.locator("table.items th").all_inner_texts()].index(name)
    return tab.locator(f"table.items td:nth-child({place + 1})").all_inner_texts()


def submit(tab, do):
    with tab.expect_navigation():
        do()


def test_search_and_sorting_go_by_what_is_shown(shop, tab):
    shop.write()
    names = ["Zürich", None, "İstanbul", "Große Straße", "Cafe\u0301", "Århus"]
    rows = [{"name": name, "more": {"tags": [f"deep{at}"]}} for at, name in enumerate(names)]
    urls = [f"https://a.example/k%C3%B6ln/{at}" for at in range(6)]
    store_items(shop, [StoredItem(str(at), "p", urls[at], rows[at], 1, 1, 1) for at in range(6)])
    shop.open("/items")
    in_order = ["Århus", "Cafe\u0301", "Große Straße", "İstanbul", "Zürich"]
    for expected in (in_order, in_order[::-1]):
        submit(tab, lambda: press(tab, "name"))
        assert column(tab, "name") == [*expected, "–"]
    for search, at in {"istanbul": 2, "GROSSE": 3, "café": 4, "deep5": 5, "köln/0": 0}.items():
        tab.get_by_label("Search").fill(search)
        submit(tab, lambda: press(tab, "Apply"))
        assert column(tab, "name") == [names[at]]


def test_new_changed_and_gone_are_listed_apart_and_a_run_has_its_events(shop, web, tab):
    shop.write(TOWNS)
    list_towns(web, range(1, 31))
    shop.run()
    shop.open("/items")
    list_towns(web, [*range(1, 30), 31], price=12)
    shop.run()
    refresh(tab)
    see(tab, "#tabs", "Items 31")
    press(tab, "Show it afresh")
    tab.get_by_label("When").select_option("in the last run")
    for show, name in {"new": "Town 31", "changed": "Town 1", "gone": "Town 30"}.items():
        tab.get_by_label("Show").select_option(show)
        submit(tab, lambda: press(tab, "Apply"))
        assert column(tab, "name") == [name]
    with tab.expect_download() as download:
        press(tab, "CSV")
    assert re.findall(r"Town \d+", download.value.path().read_text()) == ["Town 30"]
    press(tab, "Runs")
    press(tab, "Events and log")
    see(tab, ".events tr", re.compile(r"Town 1\s+changed\s+price\s+11\S*\s*12"))
    assert sorted(tab.locator(".events .outcome").all_inner_texts()) == ["changed", "gone", "new"]
    press(tab, "1 new")
    see(tab, "table.items", "Town 31")
    press(tab, "Runs")
    control(tab, "Events and log").nth(1).click()
    press(tab, "Next")
    see(tab, ".events", "Town 30")


def test_a_history_has_gone_and_back_a_diff_and_a_gap_in_its_chart(shop, web, tab):
    shop.write(TOWNS)
    for first, change in ((1, {}), (2, {}), (1, {}), (1, {"price": 12, "about": f"{STORY} of ours"})):
        list_towns(web, range(first, 31), **change)
        shop.run()
    shop.open("/items?q=ours")
    press(tab, "Open")
    see(tab, "h2", "History")
    assert tab.locator(".events .outcome").all_inner_texts() == ["changed", "back", "gone", "new"]
    assert tab.locator("del, ins").all_inner_texts() == ["1", "ours"]
    assert tab.locator("path.steps").get_attribute("d").count("M") == 2
    assert "as kept on" in tab.inner_text("main") and "before the last change" not in tab.inner_text("main")
    sign_in(tab, shop.console)
    see(tab, "#news ins", "ours")


def test_a_long_history_is_paged_to_its_beginning(shop, tab):
    from crawler.changes.writes import ItemWrites

    shop.write()
    item = StoredItem("k", "p", "https://a.example/", {"price": 0}, 1, 1, 1)
    store_items(shop, [item])
    with open_store(shop.console.project.store_url) as store:
        for price in range(1, 511):
            writes = ItemWrites(store, shop.name, f"run{price}", price * 1000)
            writes.change(item, "price", None if price == 300 else price)
            writes.write()
    shop.open("/items/k")
    see(tab, ".pager", "1–50 of 511 events")
    assert tab.locator("path.steps").get_attribute("d").count("M") == 2
    press(tab, "Last")
    see(tab, ".events tr:last-child", "new")

"""A listing's order is kept, and is never out of date."""

import re

import pytest
from support.events import write_items
from support.web import BOOKS, page

from crawler.console.orders import Order, listing_of
from crawler.export.selection import Selection
from crawler.items import StoredItem


def test_any_stretch_of_a_long_order_is_read_back():
    keys = [f"{number:024x}" for number in range(20_003)]
    order = Order(iter(keys))
    assert order.total == len(keys) and Order(iter(())).keys(0, 0) == []
    for start, end in ((0, 25), (475, 500), (490, 515), (19_990, 20_003)):
        assert order.keys(start, end) == keys[start:end]


def test_it_is_kept_until_its_own_site_is_written(store):
    def write(site, **prices):
        items = [StoredItem(key, "p", "", {"price": price}, 1, 1, 1) for key, price in prices.items()]
        write_items(store, site, items)

    def order():
        return listing_of(store, Selection("shop"), "price").order

    write("shop", a=2, b=1)
    first = order()
    write("other", a=1)
    assert order() is first and first.keys(0, 2) == ["b", "a"]
    write("shop", b=3)
    assert order().keys(0, 2) == ["a", "b"]


@pytest.mark.slow
def test_it_follows_a_run_an_accept_an_undo_and_a_replay(each_project, web, serve):
    def price_books(price_of):
        for number in range(1, 21):
            web[f"/book/{number}"] = page(
                f"<h1>Book {number}</h1><b>£{price_of(number)}.00</b><i>£{number * 7 % 20 + 1}</i>"
            )

    def cheapest():
        return int(re.search(r"Book (\d+)<", console.get("/sites/shop/items?sort=price&show=live&since=1d").text)[1])

    web.stock(range(1, 21), per_page=20)
    price_books(lambda number: number + 10)
    file, console = each_project.site(BOOKS), serve()
    each_project.crawl()
    assert cheapest() == 1
    price_books(lambda number: 9 if number == 3 else number + 10)
    each_project.crawl()
    assert cheapest() == 3
    price_books(lambda number: 4 if number == 1 else 5)
    each_project.crawl(exits=3)
    assert cheapest() == 3
    console.post("/sites/shop/accept", run=console.get("/sites/shop").field("run"))
    assert cheapest() == 1
    each_project.run("undo", "shop")
    assert cheapest() == 3
    file.write_text(file.read_text().replace("css: b,", "css: i,"))
    console.post("/sites/shop/replay", version=console.get("/sites/shop/replay").field("version"))
    assert cheapest() == 20


def test_the_sorted_column_is_shown_where_no_item_on_the_page_has_it(project, web, serve):
    web["/"] = page("".join(f"<p>Note {number}</p>" for number in range(30)) + "<a href=/book></a>")
    web["/book"] = page("<h1>Book</h1>")
    project.site("""
        start: URL/
        pages:
          notes: {rows: p, fields: {note: {xpath: .}}, follow: {css: a, page: book}}
          book: {fields: {title: h1}}
    """)
    project.crawl()
    assert "?sort=title&amp;desc=1" in serve().get("/sites/shop/items?sort=title&p=2").text

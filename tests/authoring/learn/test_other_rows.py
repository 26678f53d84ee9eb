"""Examples that were taken from different rows of a list."""

import asyncio

import pytest

from crawler.authoring.inference.target import default_setting
from crawler.authoring.learn.details import detail_columns, example_urls
from crawler.authoring.learn.related import fetch_related
from crawler.authoring.learn.site import first_draft, learn_site
from crawler.documents.page import Page

CARD = "<article><h2>Flat {0}</h2><p><b>£{0}00</b></p><p><i>Street {0}</i></p>{1}</article>"
CARDS = [CARD.format(n, f"<s>£{n}50</s>" * (n in (4, 8))) for n in range(1, 10)]
LAYOUTS = {
    "cards": "".join(CARDS),
    "grid": "".join(f"<div class=row>{''.join(CARDS[n : n + 3])}</div>" for n in (0, 3, 6)),
    "table": "<table>{}</table>".format(
        "".join(f"<tr><td><h2>Flat {n}</h2><td><b>£{n}00</b><td><i>Street {n}</i>" for n in range(1, 10))
    ),
    "terms": "<dl>{}</dl>".format(
        "".join(f"<dt><h2>Flat {n}</h2><dd><b>£{n}00</b> <i>Street {n}</i>" for n in range(1, 10))
    ),
}
TAGS = {"title": "h2", "price": "b", "street": "i", "was": "s"}


def items(html, is_typed=False, **places):
    page = Page("https://flats.test/", f"<main>{html}</main>".encode())
    elements = {name: page.select(TAGS.get(name, "td, span"))[at] for name, at in places.items()}
    return learn_site([page], {name: [one.text if is_typed else one] for name, one in elements.items()}).items[0]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    "places", [{"title": 1, "street": 0}, {"title": 1, "price": 1, "street": 4}, {"title": 0, "price": 4, "street": 8}]
)
def test_each_is_read_in_every_row(layout, places):
    truth = [{"title": f"Flat {n}", "price": n * 100, "street": f"Street {n}"} for n in range(1, 10)]
    assert items(LAYOUTS[layout], **places) == [{name: row[name] for name in places} for row in truth]


def test_a_typed_one_is_too():
    found = items(LAYOUTS["cards"], is_typed=True, title=1, price=1, street=4)
    assert [item["street"] for item in found] == [f"Street {n}" for n in range(1, 10)]


def test_a_value_that_few_rows_have_is_empty_in_the_others():
    assert [item["was"] for item in items(LAYOUTS["cards"], title=0, was=0)] == [
        *[None] * 3,
        450,
        *[None] * 3,
        850,
        None,
    ]


@pytest.mark.parametrize("line", ["<tr><th>{}<td>{}", "<tr><th><td>{1}"])
def test_the_lines_of_one_item_stay_one_item(line):
    facts = [("Code", "AB-12"), ("Colour", "red"), ("Cost", "£12.50"), ("Maker", "Acme"), ("Size", "large")]
    html = f"<h1>Lamp</h1><table>{''.join(line.format(*fact) for fact in facts)}</table>"
    assert items(html, colour=1, cost=2) == [{"colour": "red", "cost": 12.5}]


def shelf():
    card = '<article><img src="/{0}.png"><h2><a href="/p/{0}">Flat {0}</a></h2><b>£{0}00</b><i>Street {0}</i></article>'
    pages = {f"/p/{n}": f"<h1>Flat {n}</h1><p class=floor>Floor {n}</p>" for n in range(1, 7)}
    pages["/"] = "".join(map(card.format, range(1, 7)))
    return {path: Page(f"https://flats.test{path}", f"<main>{html}</main>".encode()) for path, html in pages.items()}


def test_the_rows_own_page_is_that_of_the_first_click():
    page = shelf()["/"]
    draft = first_draft([page], {"title": [page.select("h2")[2]], "price": [page.select("b")[0]]}, default_setting())
    assert example_urls(draft, detail_columns(draft)[0]) == ["https://flats.test/p/3"]


def test_a_page_that_was_clicked_on_stays_with_its_row():
    pages = shelf()
    page, own = pages["/"], pages["/p/3"]
    examples = {"title": [page.select("h2")[2]], "floor": own.select("p")}
    examples |= {"price": [page.select("b")[0]], "street": [page.select("i")[0]]}
    related = {one.url: one for one in (pages["/p/1"], pages["/p/2"])}
    found = learn_site([page, own], examples, related=related).items[0]
    assert [item.get("floor") for item in found[:4]] == ["Floor 1", "Floor 2", "Floor 3", None]


def test_a_picture_does_not_take_the_place_of_the_link_that_is_the_key():
    page = shelf()["/"]
    result = learn_site([page], {"name": page.select("h2")[:1], "image": page.select("img")[:1]})
    assert "key: [url]" in result.text and result.items[0][1]["url"] == "https://flats.test/p/2"


def test_a_short_list_is_checked_on_four_more_pages_of_its_rows():
    async def fetch(link):
        return pages[link.url.removeprefix("https://flats.test")]

    pages = shelf()
    related = asyncio.run(fetch_related([pages["/"]], {"title": ["Flat 1"], "floor": ["Floor 1"]}, fetch))
    assert len(related) == 5 and "https://flats.test/p/2" in related

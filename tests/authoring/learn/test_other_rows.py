"""Examples that were taken from different rows of a list."""

import pytest

from crawler.authoring.learn.site import learn_site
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

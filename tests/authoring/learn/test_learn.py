import json

import pytest

from crawler.authoring.learn.draft import readers_of
from crawler.authoring.learn.site import learn_site
from crawler.documents.page import Page

START = "https://shop.test/list"
THINGS = [("Oak desk", 120.5), ("Tin lamp", 19.99), ("Wool rug", 75.0), ("Clay pot", 8.25), ("Iron hook", 3.1)]
MENU = "<nav><ul>" + "".join(f'<li><a href="/about/{n}">About {n}</a></li>' for n in range(12)) + "</ul></nav>"


def page(body, head=""):
    return Page(START, f'<html lang="en"><head>{head}</head><body>{MENU}{body}</body></html>'.encode())


def listing(row, things=THINGS, around="<main>{}</main>"):
    rows = (row.format(n=n, name=name, price=f"${price:.2f}") for n, (name, price) in enumerate(things))
    return page(around.format("".join(rows)))


def learn(*pages, **examples):
    examples = {name: texts if isinstance(texts, list) else [texts] for name, texts in examples.items()}
    return learn_site(pages, examples, [START])


def read(result, other):
    return [item.values for item in readers_of(result.text)[0].read(other).items]


def pairs(items):
    return [(item["name"], item["price"]) for item in items]


ROWS = {
    "cards": ('<div class="card"><a href="/p/{n}">{name}</a><s>$999.00</s><b class="cost">{price}</b></div>', "{}"),
    "bare items": ('<li><a href="/p/{n}">{name}</a> <span>{price}</span></li>', "<ul id='found'>{}</ul>"),
    "a table": ("<tr><td>{n}</td><td>{name}</td><td>{price}</td></tr>", "<table><tr><th>No<th>Name<th>Cost{}</table>"),
    "one text": ('<p class="hit">{name} - {price}</p>', "{}"),
    "definitions": ("<dt>{name}</dt><dd>{price}</dd>", "<dl>{}</dl>"),
    "two lines": (
        '<tr class="top"><td>{n}<td>{name}</tr><tr><td><i class="cost">{price}</i></tr>',
        "<table>{}</table>",
    ),
    "attributes": ('<div class="hit" data-price="{price}"><img alt="{name}" src="/{n}.png"></div>', "{}"),
    "built names": (
        '<div class="css-1x9f2a"><h3 class="sc-a1b2c">{name}</h3><p class="e4f5g6">{price}</p></div>',
        "<main>{}</main>",
    ),
}


@pytest.mark.parametrize(("row", "around"), ROWS.values(), ids=ROWS)
def test_one_example_row_reads_other_pages(row, around):
    result = learn(listing(row, around=around), name="Tin lamp", price="$19.99")
    others = [("Glass jar", 2.0), ("Pine bed", 1300.0)]
    assert pairs(read(result, listing(row, others, around))) == others
    assert "css-" not in result.text and not result.doubts


def test_the_draft_is_what_a_person_would_write():
    row = '<article class="offer"><h2><a href="/p/{n}">{name}</a></h2><span class="price">{price}</span></article>'
    result = learn(listing(row, around='{}<a href="?page=2">Next</a>'))
    assert result.text == (
        f"start: {START}\n"
        "pages:\n  list:\n    rows: article.offer\n    fields:\n"
        "      title: h2\n      price: {css: .price, type: price}\n      url: {css: a, type: url}\n"
        "    key: [url]\n    next: auto\n"
    )


def test_cards_in_a_grid_are_rows_and_its_lines_are_not():
    card = '<div class="card"><h3><a href="/p/{0}">Thing {0}</a></h3><p class="price">${0}.50</p></div>'
    lines = (f'<div class="line">{"".join(card.format(n + m) for m in range(3))}</div>' for n in range(0, 12, 3))
    grid = page("".join(lines))
    assert len(learn(grid).items[0]) == len(learn(grid, name="Thing 4").items[0]) == 12


def test_a_table_names_and_types_its_columns():
    rows = "".join(f"<tr><td>0{n}12<td>Town {n}<td>{n},200<td>2024-03-0{n}" for n in range(1, 6))
    table = page(f"<table><thead><tr><th>Zip<th>Town name<th>People<th>Counted</thead><tbody>{rows}</table>")
    assert learn(table).items[0][0] == {"zip": "0112", "town_name": "Town 1", "people": 1200, "counted": "2024-03-01"}


def test_a_link_that_differs_by_chance_is_no_key():
    row = '<div class="saying"><q>What they say of the {name} is true</q> <a href="/by/{n}">about</a></div>'
    assert "key: [url]" not in learn(listing(row)).text


def test_a_repeated_or_plural_name_is_a_list():
    row = (
        '<div class="hit"><h3>{name}</h3><a class="tag" href="/t/a">new</a><a class="tag" href="/t/{n}">t{n}</a></div>'
    )
    for example in ({"tag": ["new", "t1"]}, {"tags": "t1"}):
        assert learn(listing(row), name="Tin lamp", **example).items[0][3][next(iter(example))] == ["new", "t3"]


def test_examples_from_several_rows():
    result = learn(listing(ROWS["cards"][0]), name=["Tin lamp", "Clay pot"])
    assert [item["name"] for item in result.items[0]] == [name for name, _ in THINGS]


def test_a_heading_above_the_rows_joins_each():
    result = learn(listing(ROWS["cards"][0], around="<h1>Home</h1>{}"), area="Home", name="Tin lamp", price="$19.99")
    assert [item["area"] for item in result.items[0]] == ["Home"] * 5


def product(name, facts):
    related = "".join(
        f'<li class="also"><a href="/p/{n}">{thing}</a> <b>${n}.00</b>' for n, (thing, _) in enumerate(THINGS)
    )
    rows = "".join(f"<tr><th>{label}</th><td>{value}</td></tr>" for label, value in facts.items())
    return page(f"<h1>{name}</h1><table>{rows}</table><ul class='related'>{related}</ul>")


@pytest.mark.parametrize("examples", [{"name": "Tin lamp", "weight": "2 kg"}, {"weight": "2 kg"}, {}])
def test_labels_hold_where_positions_move(examples):
    result = learn(product("Tin lamp", {"Colour": "Grey", "Weight": "2 kg", "Made in": "Peru"}), **examples)
    (item,) = read(result, product("Oak desk", {"Size": "Big", "Colour": "Brown", "Wood": "Oak", "Weight": "40 kg"}))
    assert item["weight"] == "40 kg"


@pytest.mark.parametrize(
    "line", ["<p><b>ISBN:</b> {}<br><b>Pages:</b> 9</p>", "<p>ISBN: <i>{}</i></p>", "<p>ISBN: {} | Pages: 9</p>"]
)
def test_labels_in_running_text(line):
    result = learn(page(f"<p>Hardback</p>{line.format('9780000000019')}"), isbn="9780000000019")
    assert read(result, page(f"<p>New</p><p>Signed</p>{line.format('9781111111113')}")) == [{"isbn": "9781111111113"}]


def test_an_example_need_not_be_typed_as_the_page_writes_it():
    shown = page('<h1>It’s  here</h1><p class="price">Now $1,299.00</p><p class="day">3 March 2024</p>')
    result = learn(shown, title="it's here", price="1299", day="2024-03-03")
    assert result.items == [[{"title": "It’s here", "price": 1299.0, "day": "2024-03-03"}]]


def test_a_further_page_rules_out_what_only_fits_the_first():
    first = page('<p class="maker">Acme</p><div><i>Acme</i></div>')
    assert learn(first, page("<div><i>Bolt</i></div>"), maker="Acme").items[1] == [{"maker": "Bolt"}]


RECORDS = [{"id": n, "name": name, "offer": {"price": price}} for n, (name, price) in enumerate(THINGS)]
DATA = {
    "an API": lambda: Page(START, json.dumps({"hits": RECORDS, "next": "/list?page=2"}).encode()),
    "a variable": lambda: page(f"<script>window.state = {json.dumps({'hits': RECORDS})}; go();</script>"),
    "a JSON script": lambda: page(f'<script id="data" type="application/json">{json.dumps(RECORDS)}</script>'),
}


@pytest.mark.parametrize("source", DATA.values(), ids=DATA)
def test_rows_in_json(source):
    assert pairs(learn(source(), name="Tin lamp", price="19.99").items[0]) == THINGS
    result = learn(source())
    assert result.items[0][1] == {"id": 1, "name": "Tin lamp", "offer_price": 19.99} and "key: [id]" in result.text


def test_linked_data_is_preferred_to_generated_classes():
    def offer(price, *others):
        graph = [*others, {"@type": "Product", "name": "Lamp", "offers": {"price": price}}]
        script = f'<script type="application/ld+json">{json.dumps({"@graph": graph})}</script>'
        return page(f'<div><div><span class="x9f3k2">${price}</span></div></div>', script)

    result = learn(offer("19.99", {"@type": "WebSite"}), price="$19.99")
    assert "jmes" in result.text
    assert read(result, offer("5.00", {"@type": "WebSite"}, {"@type": "Person"})) == [{"price": 5.0}]


def test_a_feed():
    items = "".join(
        f"<item><title>{name}</title><link>https://shop.test/p/{name[:3]}</link></item>" for name, _ in THINGS
    )
    feed = Page(START, f"<rss><channel><title>News</title>{items}</channel></rss>".encode())
    assert learn(feed).items[0][1] == {"title": "Tin lamp", "link": "https://shop.test/p/Tin"}


def test_examples_that_are_not_there_are_named():
    result = learn(listing(ROWS["cards"][0]), name="Tin lamp", near="Wool rugg", far="Zebra")
    assert len(result.items[0]) == 5
    assert list(map(str, result.doubts)) == [
        'near: "Wool rugg" is not on the page; did you mean "Wool rug"?',
        'far: "Zebra" is not on the page',
    ]


@pytest.mark.parametrize("body", [b"", b"[]", b"\x00\xff\xfe", b"<", b"<table><tr></tr><tr></tr><tr></tr></table>"])
def test_a_page_with_nothing_gives_no_draft(body):
    assert not learn(Page(START, body)).text and not learn(Page(START, body), name="x").text


def test_a_box_about_the_pages_subject_is_no_row_among_other_boxes():
    boxes = "".join(f'<div class="box"><b>{name}</b><i>Since 19{n}0</i></div>' for n, (name, _) in enumerate(THINGS))
    result = learn(page(f"<h1>Tin lamp</h1>{boxes}"), name="Tin lamp", age="Since 1910")
    assert result.items == [[{"name": "Tin lamp", "age": "Since 1910"}]]

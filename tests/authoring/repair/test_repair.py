import json
import textwrap

import pytest

from crawler.errors import PageError

NAMES = ["Oak desk", "Tin lamp", "Wool rug", "Clay pot", "Iron hook", "Pine bed", "Silk fan", "Glass jar"]
MENU = "<nav>" + "".join(f'<a href="/about/{n}">About {n}</a>' for n in range(9)) + "</nav>"


def shop(row, detail="", pager='<a class="more" href="/list/2">Next</a>', at="/p/{n}", rise=0):
    things = [{"n": n, "name": name, "price": f"${n + 10 + rise}.50"} for n, name in enumerate(NAMES)]
    rows = [row.format(**thing) for thing in things]
    return {
        "/list/1": f"{MENU}<main>{''.join(rows[:4])}</main>{pager}",
        "/list/2": f"{MENU}<main>{''.join(rows[4:])}</main>",
        **{at.format(**thing): MENU + detail.format(**thing) for thing in things},
    }


CARD = '<div class="card"><a class="name" href="/p/{n}">{name}</a><span class="price">{price}</span></div>'
TILE = (
    '<li class="tile"><a href="/sale">Sale</a><del>$99.00</del><h3><a href="/p/{n}">{name}</a></h3><b>{price}</b></li>'
)
LIST = """
    pages:
      list:
        rows: div.card  # one product
        fields:
          name: a.name
          price:
            css: .price  # with tax
            type: price
        next: a.more
"""
WITH_DETAIL = """
    pages:
      list:
        rows: div.card
        fields: {price: {css: .price, type: price}}
        detail: {css: a.name, page: product}
        next: a.more
      product:
        fields:
          name: {css: h1.title, required: true}
          code: {css: .sku, regex: 'SKU (\\w+)'}
"""
OLD_DETAIL = '<h1 class="title">{name}</h1><p class="sku">SKU AB{n}</p>'
NEW_DETAIL = "<h1>{name}</h1><dl><dt>Colour</dt><dd>Red</dd><dt>Item code</dt><dd>AB{n}</dd></dl>"
NEW_PAGER = '<a class="on" href="/list/2">Next</a>'


def test_rows_fields_and_next(redesign):
    change = redesign(LIST, shop(CARD), shop(TILE, pager=NEW_PAGER))
    assert change.is_whole_again() and set(change.states.values()) == {"mended"}
    assert "# one product" in change.text and "# with tax" in change.text


def test_what_works_is_left_alone(redesign):
    change = redesign(LIST, shop(CARD), shop(CARD.replace('"price"', '"cost"')))
    assert change.text == change.before.replace(".price", ".cost")


def test_changed_values_are_no_redesign(redesign):
    on_sale = CARD.replace("</div>", "<del>$1{n}.50</del></div>")
    for row in (CARD, on_sale):
        change = redesign(LIST, shop(CARD), shop(row, rise=30))
        assert change.text == change.before


def test_a_value_that_left_the_page_gets_no_proposal(redesign):
    change = redesign(LIST, shop(CARD), shop(TILE.replace("{price}", "$12.50")))
    assert change.states["list.fields.price"] == "broken" and "css: .price" in change.text
    assert change.states["list.fields.name"] == "mended"


def test_a_page_about_something_else_gets_none(redesign):
    change = redesign(LIST, shop(CARD), shop("<li>Closed on day {n}</li>"))
    assert change.states["list.rows"] == "broken" and change.text == change.before


@pytest.mark.parametrize("at", ["/p/{n}", "/item/{n}.html"])
def test_a_detail_link_and_the_fields_on_both_sides(redesign, at):
    new = shop(TILE.replace("/p/{n}", at), NEW_DETAIL, NEW_PAGER, at)
    assert redesign(WITH_DETAIL, shop(CARD, OLD_DETAIL), new).is_whole_again()


def test_links_that_are_followed_through_pages_that_store_nothing(redesign):
    text = """
        pages:
          home: {follow: {css: a.area, page: list}}
          list: {follow: {css: a.name, page: product}}
          product: {fields: {name: h1.title}}
    """
    home = MENU + '<ul><li><a class="{0}" href="/list/1">Home</a><li><a class="{0}" href="/list/2">Garden</a></ul>'
    old = shop(CARD, OLD_DETAIL) | {"/": home.format("area")}
    new = shop(TILE, NEW_DETAIL) | {"/": home.format("dept")} | {f"/about/{n}": MENU for n in range(9)}
    assert redesign(text, old, new, start="/").is_whole_again()


def test_a_next_link_that_says_nothing(redesign):
    new = shop(CARD, pager='<a class="onward" href="/list/2"><img src="/i.png"></a>')
    assert redesign(LIST, shop(CARD), new).is_whole_again()


def test_a_list_that_moved_into_json(redesign):
    def script(numbers):
        records = [{"label": NAMES[n], "cost": n + 10.5} for n in numbers]
        return f'<script id="state" type="application/json">{json.dumps({"hits": records})}</script>'

    new = {"/list/1": script(range(4)) + NEW_PAGER, "/list/2": script(range(4, 8))}
    assert redesign(LIST, shop(CARD), new).is_whole_again()


KINDS = {
    "many": ("{css: .tag, many: true}", '<i class="tag">t{n}</i><i class="tag">all</i>', "<ul><li>t{n}<li>all</ul>"),
    "join": ("{css: .tag, join: ', '}", '<i class="tag">t{n}</i><i class="tag">all</i>', "<ul><li>t{n}<li>all</ul>"),
    "date": ("{css: .day, type: date}", '<i class="day">2024-03-1{n}</i>', "<i>March 1{n}, 2024</i>"),
    "attribute": ("{css: i, attr: data-id}", '<i data-id="x{n}7"></i>', '<u data-key="x{n}7"></u>'),
    "image": (
        "{css: .pic, type: url}",
        '<img class="pic" src="/{n}.png">',
        '<img src="/wait.gif" data-src="/{n}.png">',
    ),
    "process": ("{css: .id, process: [upper], format: 'n-{}'}", '<i class="id">ab{n}</i>', "<u>ab{n}</u>"),
    "alternatives": ("[.id, .code]", '<i class="id">ab{n}</i>', "<u>ab{n}</u>"),
    "nested": (
        "{css: .shop, many: true, fields: {town: .town, stock: {css: .left, type: int}}}",
        '<p class="shop"><i class="town">Ely {n}</i><b class="left">1{n}</b></p>'
        '<p class="shop"><i class="town">Rye</i><b class="left">77</b></p>',
        '<div class="depot"><u>Ely {n}</u> <em>1{n}</em></div><div class="depot"><u>Rye</u> <em>77</em></div>',
    ),
}


@pytest.mark.parametrize(("field", "old", "new"), KINDS.values(), ids=KINDS)
def test_a_field_keeps_its_later_stages(redesign, field, old, new):
    text = f"pages: {{list: {{rows: .card, fields: {{name: a.name, extra: {field}}}, next: a.more}}}}"
    assert redesign(text, *(shop(CARD.replace("</div>", f"{extra}</div>")) for extra in (old, new))).is_whole_again()


def test_a_flag(redesign):
    def flagged(mark):
        return {path: html.replace("lamp</a>", f"lamp</a>{mark}") for path, html in shop(CARD).items()}

    text = "pages: {list: {rows: .card, fields: {name: a.name, sold: {css: .sold, type: bool}}}}"
    assert redesign(text, flagged('<i class="sold">Sold</i>'), flagged('<i class="gone"></i>')).is_whole_again()


def test_a_base_is_overridden_and_not_changed(redesign, tmp_path):
    base = tmp_path / "_base.yaml"
    base.write_text(text := textwrap.dedent(WITH_DETAIL))
    change = redesign("extends: _base\n", shop(CARD, OLD_DETAIL), shop(TILE, NEW_DETAIL, NEW_PAGER), tmp_path)
    assert change.is_whole_again() and base.read_text() == text


def test_a_site_that_is_down_is_an_error(redesign):
    with pytest.raises(PageError, match="no page of the site could be read"):
        redesign(LIST, shop(CARD), {})


@pytest.mark.parametrize("row", [TILE, '<tr><td><a href="/p/{n}">{name}</a></td><td>{price}</td></tr>'])
@pytest.mark.parametrize("rows", ["{jmes: html, css: .card}", ".card"])
def test_rows_of_html_inside_json(redesign, rows, row):
    def answer(row, wrap):
        html = "".join(row.format(n=n, name=name, price=f"${n + 10}.50") for n, name in enumerate(NAMES))
        return {"/list/1": json.dumps(wrap(html))}

    fields = "{name: .name, price: {css: .price, type: price}, url: {css: .name, type: url}}"
    old, new = answer(CARD, lambda html: {"html": html}), answer(row, lambda html: {"data": {"markup": html}})
    change = redesign(f"pages:\n  list:\n    rows: {rows}\n    fields: {fields}\n", old, new)
    assert change.is_whole_again() and "jmes: data.markup" in change.text

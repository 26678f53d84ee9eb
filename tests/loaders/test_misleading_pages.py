"""Markup and site files that invite a wrong value."""

from datetime import UTC, datetime

import pytest
from support.sites import HOME, load, read, value

from crawler.documents.page import Page
from crawler.errors import InputError
from crawler.loaders.reader import compile_site


def values(page_type, body):
    return [item.values for item in read(page_type, body).items]


@pytest.mark.parametrize(
    ("cell", "kind", "expected"),
    [
        ("<span>$</span><span>19</span><span>99</span>", "price", None),
        ("$19<span>99</span>", "price", None),
        ("<del>120</del> <ins>100</ins> €", "price", None),
        ("<s>9</s><b>5</b>", "price", None),
        ("<b>$19</b><i>20% off</i>", "price", 19),
        ("<b>$19</b><i>.99</i>", "price", 19.99),
        ("$19<!-- -->99", "price", 1999),
        ("<span>4</span><span>120</span>", "int", None),
        ("<p>4</p> <p>120</p>", "int", None),
        ("<i>4</i><i>1</i><i>2</i>", "int", 412),
        ("December 14, 2023<span class=d-block>11:30 AM</span>", "datetime", "2023-12-14T11:30:00+00:00"),
        ("May 9, <mark>20</mark>24", "date", "2024-05-09"),
    ],
)
def test_digits_of_different_elements_are_not_one_number(cell, kind, expected):
    assert value(f"{{css: div, type: {kind}}}", f"<div>{cell}</div>") == expected


@pytest.mark.parametrize("rows", ["td::text", "{xpath: '//td/text()[contains(., \"May\")]'}"])
def test_a_row_that_is_a_text_node_reaches_its_neighbours(rows):
    page_type = f"""
    rows: {rows}
    fields:
      day: {{regex: .+}}
      year: {{xpath: "preceding::h3[1]"}}
      notes: {{xpath: "following-sibling::*[1][self::a]", type: url}}
    """
    body = "<h3>2023</h3><table><td>May 9<br>May 9 <a href=a>x</a> </table><h3>2024</h3><table><td>May 7</table>"
    assert [tuple(row.values()) for row in values(page_type, body)] == [
        ("May 9", "2023", None), ("May 9", "2023", HOME + "a"), ("May 7", "2024", None),
    ]  # fmt: skip


def test_a_hidden_cell_does_not_shift_the_columns():
    body = "<table><tr><th>Name<th>Pri&shy;ce<tr><td>a<td style='display:none'>9<td>2<tr><td>b<td hidden>3</table>"
    assert values("rows: tr\nfields: {price: {column: Price}}", body) == [{"price": "2"}, {"price": "3"}]


@pytest.mark.parametrize("name", ["data-actualsrc", "nitro-lazy-src", "data-lazy-img", "data-url"])
def test_an_unlisted_lazy_loader(name):
    image = f"<img src=blank.gif data-fallback-src=no.jpg {name}=real.jpg>"
    assert value("{css: img, type: url}", image) == HOME + "real.jpg"


def test_markdown_keeps_a_power_apart_from_its_base():
    assert value("{css: p, type: markdown}", "<p>10<sup>2</sup> of H<sub>2</sub>O") == "10² of H₂O"


def test_today_in_a_test():
    today = datetime.now(UTC).date()
    page_type = "rows: li\nwhere: \"day >= '{today}'\"\nfields: {day: {type: date}}"
    assert values(page_type, f"<li>2001-01-01<li>{today.year + 1}-06-01") == [{"day": f"{today.year + 1}-06-01"}]


@pytest.mark.parametrize(
    "rest",
    [
        "  b: {xpath: '//a[.=\"{a}\"]'}",
        "  b: {css: b, default: '{a}'}",
        "  b: {value: '/x/{}'}",
        "where: \"a == '{a}'\"",
    ],
)
def test_a_placeholder_that_nothing_fills_is_an_error(rest):
    with pytest.raises(InputError, match=r"no placeholder|nothing to put|no quotes or braces"):
        read(f"fields:\n  a: a\n{rest}", "")


def test_a_date_is_formatted_in_the_sites_time_zone():
    site = """
    start: a.test
    timezone: America/Chicago
    pages:
      p:
        fields:
          _at: {css: p, type: datetime}
          _day: {css: p, type: date}
          text: {value: "{_at:%d.%m. %H:%M} {_day:%s}"}
    """
    (item,) = compile_site(load(site))["p"].read(Page(HOME, b"<p>January 1, 2024 7 pm")).items
    assert item.values == {"text": "01.01. 19:00 1704088800"}


@pytest.mark.parametrize(("last", "step", "expected"), [(3, 1, "23"), (1, 1, ""), (0, 1, ""), (1, -1, "21")])
def test_a_range_up_to_a_pages_own_number_does_not_turn_round(last, step, expected):
    follow = f"{{each: {{n: {{from: 2, to: '{{_last}}', step: {step}}}}}, format: '?{{n}}'}}"
    links = read(f"fields: {{_last: {{css: b, type: int}}}}\nfollow: {follow}", f"<b>{last}</b>").links
    assert "".join(link.url[-1] for link in links) == expected

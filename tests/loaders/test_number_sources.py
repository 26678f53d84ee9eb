"""How a number is read depends on who it was written for."""

import pytest
from support.sites import read, value

DUTCH = """<html lang=nl><p data-n="51.219" title="1.250">1.500 reviews</p><a href="/map?lat=52.371">x</a>
<script>var shop = {lat: "4.895"};</script>"""


@pytest.mark.parametrize(
    ("field", "expected"),
    [
        ("css: p, attr: data-n, type: float", 51.219),
        ("css: 'p::attr(data-n)', type: float", 51.219),
        ("xpath: //a/@href, regex: 'lat=(.+)', type: float", 52.371),
        ("css: script, regex: '[\\d.]{5}', type: float", 4.895),
        ("regex: 'lat: .([\\d.]+)', type: float", 4.895),
        ("regex: 'shop = (.*)', jmes: lat, type: float", 4.895),
        ("css: p, attr: data-n, type: price", None),
        ("css: p, attr: data-n, type: int", None),
        ("css: p, attr: title, type: float", 1250),
        ("css: p, regex: '\\S+', type: float", 1500),
        ("regex: '>([\\d.]+) reviews', type: int", 1500),
    ],
)
def test_a_page_s_language_is_for_what_people_read(field, expected):
    assert value(f"{{{field}}}", DUTCH) == expected


def test_json_has_a_decimal_point_and_a_csv_is_for_people():
    german = {"content-language": "de"}
    assert value("{jmes: n, type: float}", '{"n": "51.219"}', headers=german) == 51.219
    assert value("{column: n, type: float}", "n\n51.219", headers=german | {"content-type": "text/csv"}) == 51219


def test_brackets_are_a_minus_only_in_a_spreadsheet():
    csv = {"content-type": "text/csv"}
    assert value("{column: n, type: price, many: true}", 'n\n"($1,250.00)"\n$ (3)\n4', headers=csv) == [-1250, -3, 4]
    assert value("{css: p, type: int}", "<p>(12)") == 12


@pytest.mark.parametrize("kind", ["price", "date"])
def test_a_dash_is_an_empty_value_that_keeps_its_place(kind):
    fields = f"fields: {{h: h1, first: {{css: p, type: {kind}}}, all: {{css: p, type: {kind}, many: true}}}}"
    result = read(fields, "<h1>a</h1><p>–<p>N/A<p>20260105")
    assert result.items[0].values["first"] is None
    assert [one is None for one in result.items[0].values["all"]] == [True, True, False]
    assert not any(key.startswith("unreadable") for key in result.counts)

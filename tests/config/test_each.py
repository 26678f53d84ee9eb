"""`each`, placeholders, and the mistakes in them that are found before a crawl."""

from datetime import date

import pytest
from support.sites import load

from crawler.config.each import Series, combinations
from crawler.config.template import MissingValueError, fill
from crawler.errors import InputError
from crawler.queue.starts import start_links

PAGES = "\npages: {p: {fields: {h: h1}}}"


@pytest.mark.parametrize(
    ("series", "expected"),
    [
        ({"from": 0, "to": 20, "step": 10}, [0, 10, 20]),
        ({"from": 2, "to": 0}, [2, 1, 0]),
        ({"from": "2 days ago", "to": "yesterday"}, ["2024-02-28", "2024-02-29"]),
        ({"from": "today", "to": "in 2 weeks", "step": "1 week"}, ["2024-03-01", "2024-03-08", "2024-03-15"]),
        ({"from": "2024-01-31", "to": "2024-03-31", "step": "1 month"}, ["2024-01-31", "2024-02-29", "2024-03-31"]),
        (["a", 1], ["a", 1]),
        ({"from": 0.1, "to": 0.35, "step": 0.1}, [0.1, 0.2, 0.3]),
        ({"from": 0, "to": -1, "step": 0.5}, [0, -0.5, -1]),
    ],
)
def test_a_series_includes_both_its_ends(series, expected):
    found = combinations({"v": Series.model_validate(series)}, {}, {}, date(2024, 3, 1))
    assert [values["v"] for values in found] == expected


def test_a_start_entry_gives_every_combination_as_data():
    site = """start:
      url: "https://{kind}.shop.test/{month:%Y/%m}?to={month.end:%d.%m.}"
      each: {kind: [a, b], month: {from: 2024-01-01, to: 2024-02-01, step: 1 month}}"""
    starts = list(start_links(load(site + PAGES)))
    assert len(starts) == 4
    assert starts[-1].link.url == "https://b.shop.test/2024/02?to=29.02."
    assert starts[-1].data == {"kind": "b", "month": "2024-02-01", "_month.end": "2024-02-29"}


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ("{n:03} {text:03} {price:.2f}", "007 012 1.50"),
        ("{day:%d.%m.%Y %H:%M} {day:%s}", "02.01.1970 00:00 86400"),
        ("{{n}} {{}}", "{n} {}"),
        ('query {shop(n: {n}) {id}} {"a":{"b":1}} {page:1}', 'query {shop(n: 7) {id}} {"a":{"b":1}} {page:1}'),
    ],
)
def test_placeholders_take_formats_and_leave_other_braces(template, expected):
    assert fill(template, {"n": 7, "text": "12", "price": 1.5, "day": "1970-01-02"}) == expected


@pytest.mark.parametrize("template", ["{town}: x", '{"q": "in {town}"}'])
def test_a_placeholder_with_no_value_is_never_left_as_text(template):
    with pytest.raises(MissingValueError):
        fill(template, {})


@pytest.mark.parametrize(
    ("site", "words"),
    [
        ("start: 'https://a.test/{dya}'" + PAGES, "'dya' is not"),
        ("start: {url: a.test, each: {n: {from: 1, to: today}}}" + PAGES, "both be numbers"),
        ("start: {url: a.test, each: {n: {from: 1, to: 9, step: 0}}}" + PAGES, "is no step"),
        ("start: {url: a.test, each: {n: {from: 1, to: 99999999999}}}" + PAGES, "more than 1,000,000"),
        ("start: {url: a.test, each: {n: {call: absent}}}" + PAGES, "no function 'absent'"),
        ("start: {url: 'a.test/{n:%Y}', each: {n: [1]}}" + PAGES, "needs a date"),
        ("start: a.test\npages: {p: {fields: {name: b}, detail: {css: a, form: {q: '{nmae}'}}}}", "did you mean 'name'"),
        ("start: a.test\npages: {p: {fields: {name: b}, where: \"nmae == 'a'\"}}", "did you mean 'name'"),
        ("start: a.test\npages: {p: {fields: {name: b}, where: 'length(name, name)'}}", "takes 1 argument"),
        ("start: a.test\npages: {p: {fields: {name: {jmes: 'lenght(a)'}}}}", "did you mean 'length'"),
        ("start: a.test\npages: {p: {fields: {name: {xpath: '//b[contians(., 1)]'}}}}", "no function contians"),
    ],
)  # fmt: skip
def test_a_mistake_is_refused_by_name(site, words):
    with pytest.raises(InputError, match=words):
        list(start_links(load(site)))


def test_a_name_that_no_column_of_a_url_list_has_is_reported(tmp_path):
    (tmp_path / "list.csv").write_text("url,town\nhttps://a.test/,Oslo\nhttps://b.test/,\n")
    site = "start: {file: list.csv, json: {t: '{town}'}}\npages: {p: {fields: {h: {css: h1, format: '{twon}'}}}}"
    remarks = []
    starts = list(start_links(load(site, tmp_path), remarks.append))
    assert [start.link.body for start in starts] == ['{"t":"Oslo"}', '{"t":""}']
    assert len(remarks) == 1
    assert "did you mean 'town'" in remarks[0]


def test_the_rows_of_a_file_are_values_with_columns(tmp_path):
    (tmp_path / "points.csv").write_bytes("Town;lat;zip\nKöln;50.90;00501\nUlm;48.4;\n".encode("utf-16"))
    start = "start: {url: 'https://a.test/?lat={_p.lat}&zip={_p.zip}', each: {_p: {file: points.csv}}}" + PAGES
    found = [one.link.url for one in start_links(load(start, tmp_path))]
    assert found == ["https://a.test/?lat=50.90&zip=00501", "https://a.test/?lat=48.4&zip="]
    with pytest.raises(InputError, match=r"did you mean '_p\.lat'"):
        load(start.replace("_p.lat", "_p.lats"), tmp_path)
    with pytest.raises(InputError, match=r"shop\.yaml:1: .* there is no file"):
        load(start.replace("points", "other"), tmp_path)


@pytest.mark.parametrize(("spec", "text"), [("g", "4"), ("e", "4.000000e+00"), ("*^5g", "**4**"), (" .0f", " 4")])
def test_any_of_python_s_formats_is_applied(spec, text):
    assert fill(f"{{:{spec}}}", {}, 4.0) == text

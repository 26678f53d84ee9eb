"""Lists as courts and agencies write them. A draft must be right, or else be doubted."""

import pytest

from crawler.authoring.learn.site import learn_site
from crawler.documents.page import Page

FIRMS = ["Alder Ltd", "Birch, Inc.", "Cedar Foods", "3M Glass", "Elm (North) Co", "Fir", "Gorse & Sons", "Hazel", "Ivy"]
CASES = [
    {"name": f"{firm} v. State", "docket": f"23-{410 + 7 * n}", "date": f"2024-03-{13 + n // 3}", "url": f"/op/{n}.pdf"}
    for n, firm in enumerate(FIRMS)
]
LINK = '<a href="{url}">{docket}</a>'
LAYOUTS = {
    "a table": ("<table><tr><th>No.<th>Title<th>Filed", "", f"<tr><td>{LINK}<td>{{name}}<td>{{date}}"),
    "no headings": ("<table>", "", f"<tr><td>{LINK}<td>{{name}}<td>{{date}}"),
    "days as rows": ("<table>", "<tr><td colspan=2><b>{date}</b>", f"<tr><td>{LINK}<td>{{name}}"),
    "days as headings": ("<div id=text>", "<h3>{date}</h3>", f"<p>{LINK} {{name}}</p>"),
    "days as paragraphs": ("<div id=text>", "<p><strong>Filed {date}</strong></p>", f"<p>{LINK} - {{name}}</p>"),
    "days as boxes": (
        "<div><div>",
        "</div></div><div class=day><b>{date}</b><div>",
        f"<div>{LINK} <i>{{name}}</i></div>",
    ),
    "a table a day": ("<table>", "</table><h2>{date}</h2><table>", f"<tr><td>{LINK}<td>{{name}}"),
    "two lines": ("<table>", "", f"<tr><td>{LINK}<td>{{date}}<tr><td colspan=2>{{name}}"),
    "one text": ("<ul>", "", '<li><a href="{url}">No. {docket}, {name} ({date})</a>'),
    "line breaks": ("<div>", "", 'Filed {date}, No. {docket}<br><a href="{url}">{name}</a><br>Agency<br><br>'),
    "labels": ("<div>", "", f"<p><b>Case:</b> {LINK}<br><b>Title:</b> {{name}}<br><b>Filed:</b> {{date}}</p>"),
}


def learn(layout, cases=CASES, example=0):
    start, group, row = LAYOUTS[layout]
    body = "".join(((group if n % 3 == 0 else "") + row).format(**case) for n, case in enumerate(cases))
    page = Page("https://court.test/", f"<nav><a href=/>Home</a></nav><h1>Opinions</h1>{start}{body}".encode())
    result = learn_site([page], {name: [text] for name, text in cases[example].items()})
    return result, result.items[0] == [case | {"url": f"https://court.test{case['url']}"} for case in cases]


@pytest.mark.parametrize("example", [0, 5])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_one_case_finds_them_all(layout, example):
    result, is_right = learn(layout, example=example)
    assert is_right, result.text


@pytest.mark.parametrize(
    "odd", [{"docket": "23-1, 23-2"}, {"docket": "S12A"}, {"url": "/files/x.doc"}, {"date": "TBA"}]
)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_an_unusual_row_is_read_rightly_or_doubted(layout, odd):
    result, is_right = learn(layout, [*CASES[:6], CASES[6] | odd, *CASES[7:]])
    assert is_right or result.doubts, result.text


def test_a_number_beside_the_first_row_is_not_given_to_every_row():
    card = '<div><p class="number">{docket}</p><p class="title"><a href="{url}">{docket} {name}</a></p></div>'
    page = Page("https://court.test/", "".join(card.format(**case) for case in CASES).encode())
    result = learn_site([page], {"name": ["23-410 Alder Ltd v. State"], "docket": ["23-410"], "url": ["/op/0.pdf"]})
    assert [item["docket"] for item in result.items[0]] == [case["docket"] for case in CASES]


def test_a_name_or_a_number_alone_is_no_key():
    rows = "".join("<tr><td>{name}<td>{docket}".format(**case) for case in CASES)
    page = Page("https://court.test/", f"<table>{rows}</table>".encode())
    assert "key: [name, docket]" in learn_site([page], {name: [CASES[0][name]] for name in ("name", "docket")}).text


def table_of(*columns):
    rows = "".join("<tr>" + "".join(f"<td>{cell}" for cell in cells) for cells in zip(*columns, strict=True))
    return Page("https://court.test/", f"<h1>Opinions</h1><table>{rows}</table>".encode())


@pytest.mark.parametrize(
    ("line", "example", "is_doubted"),
    [
        ("<td>{month}<td>9<td>23", "May 9", True),
        ("<td>Board: {month} 9 and 23", "May 9", True),
        ("<td>Board: 2, 9 {month}", "9 May", True),
        ("<td>Board: {month} 9, 10 am", "May 9", False),
        ("<td>Board: {month} 9, 10:30", "May 9", False),
        ("<td>Board: {month} 9, 12 High Street", "May 9", False),
        ("<td>Board: {month} 9, 2024, 12", "May 9, 2024", False),
    ],
)
def test_several_days_under_one_month_are_doubted(line, example, is_doubted):
    rows = "".join(f"<tr>{line.format(month=month)}" for month in ("March", "April", "May", "June", "July"))
    result = learn_site([Page("https://board.test/", f"<table>{rows}</table>".encode())], {"date": [example]})
    assert len(result.items[0]) == 5
    assert any("several days" in doubt.message for doubt in result.doubts) == is_doubted


def test_a_suggested_date_takes_its_order_from_the_other_rows():
    days = ["07/30/2014", "08/01/2014", "08/04/2014", "09/02/2014"]
    result = learn_site([table_of([f"<a href=/{n}>{FIRMS[n]}</a>" for n in range(4)], days)], {})
    assert [item["date"] for item in result.items[0]] == ["2014-07-30", "2014-08-01", "2014-08-04", "2014-09-02"]


def test_a_suggested_type_must_hold_for_every_row():
    days = [f"07/{1 + n % 30:02}/2014" for n in range(100)]
    days[97] = "pending"
    result = learn_site([table_of([f"<a href=/{n}>Case {FIRMS[n % 9]}</a>" for n in range(100)], days)], {})
    assert [item["date"] for item in result.items[0]] == days


@pytest.mark.parametrize(
    ("line", "has_total"),
    [
        ("Showing <b>1</b> to <b>9</b> of 1,345 cases", True),
        ("Fälle 1–9 von 34", True),
        ("1-20 of 345", False),
        ("1-9 March 2024", False),
    ],
)
def test_a_stated_total_is_drafted_where_it_counts_these_rows(line, has_total):
    rows = "".join("<li><a href={url}>{name}</a>".format(**case) for case in CASES)
    body = f"<p>2024</p><p class=count>{line}</p><ul>{rows}</ul><a rel=next href=?page=2>Next</a>"
    result = learn_site([Page("https://court.test/", body.encode())], {"name": [CASES[0]["name"]]})
    assert ("total: .count" in result.text) == has_total

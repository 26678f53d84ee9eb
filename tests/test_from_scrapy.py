"""Each recipe of docs/from-scrapy.md, as it is printed, against a site on loopback."""

import json
from urllib.parse import parse_qsl

import pytest
from support.recipes import DOCS, crawler_of, recipes_of, untested
from support.web import Answer, data, page

RECIPES = recipes_of("from-scrapy.md")


@pytest.fixture
def crawl(project):
    return crawler_of(RECIPES, project)


def listed(*rows):
    return page("".join(f"<li><b>{name}</b> <i>{day}</i></li>" for name, day in rows))


def test_every_recipe_has_a_test():
    assert len(RECIPES) * 2 == (DOCS / "from-scrapy.md").read_text(encoding="utf-8").count("```")
    assert untested(RECIPES, __file__) == ["sites/hooks.py"]


def test_date_ranges(crawl, web):
    web["/notices?from=01.01.2024&to=31.01.2024"] = listed(("N1", "5 January 2024"))
    web["/notices?from=01.02.2024&to=29.02.2024"] = listed(("N2", "29 February 2024"))
    web["/notices?from=01.03.2024&to=31.03.2024"] = page("<p class=no-results>None this month")
    assert crawl("gazette", "number", "day") == [("N1", "2024-01-05"), ("N2", "2024-02-29")]
    assert len(web.seen()) == 3


def test_back_to_a_day(crawl, web):
    web["/news"] = listed(("A", "1 March 2024"))
    web["/news?page=2"] = listed(("B", "1 January 2024"), ("C", "31 December 2023"))
    assert crawl("news", "title", "day") == [("A", "2024-03-01"), ("B", "2024-01-01")]
    assert web.take_targets() == ["/news", "/news?page=2"]


def test_tokens(crawl, web):
    def api(request):
        if (request.headers["X-CSRF-Token"], request.headers["Cookie"]) != ("k+9", "visit=1"):
            return Answer(status=403)
        return data({"results": [{"id": n} for n in {1: [1, 2], 2: [3]}.get(json.loads(request.body)["page"], [])]})

    web["/app"] = Answer(page("", "<meta name=csrf-token content=k+9>"), headers={"Set-Cookie": "visit=1"})
    web["/api/stock"] = api
    assert crawl("stock", "id") == [(1,), (2,), (3,)]


def test_postbacks(crawl, web):
    def permits(request):
        form = dict(parse_qsl(request.body.decode()))
        state, grid = "start", ""
        if form:
            is_second = form.get("__EVENTARGUMENT") == "Page$2" and "find" not in form
            state = form["__VIEWSTATE"] if is_second else form["year"]
            grid = f"<table id=grid><tr><th>Fee<th>Permit<tr><td>${1 + is_second}.50<td>{state}-{1 + is_second}</table>"
            grid += "" if is_second else """<a class=next href="javascript:__doPostBack('grid','Page$2')">Next</a>"""
        return page(
            f"<form method=post><input type=hidden name=__VIEWSTATE value={state}>"
            "<select id=year name=year><option value=2023>2023<option value=2024>2024</select>"
            f"<input type=submit name=find value=Find>{grid}</form>"
        )

    web["/permits.aspx"] = permits
    assert crawl("permits", "number", "fee") == [("2023-1", 1.5), ("2023-2", 2.5), ("2024-1", 1.5), ("2024-2", 2.5)]


def test_if_and_else(crawl, web):
    minutes = "<a class=minutes href=m>Minutes</a>"
    web["/hearings"] = page(f"<li><b>A (Canceled)</b><i>CH</i>{minutes}<li><b>B</b><i>Annex</i>{minutes}<li><b>C</b>")
    assert crawl("hearings", "title", "status", "room") == [
        ("A (Canceled)", "cancelled", "City Hall"),
        ("B", "held", "Annex"),
        ("C", "planned", "Online"),
    ]


def test_headings_over_rows(crawl, web):
    web["/meetings"] = page(
        "<h1>Parks</h1><h2>2024 dates</h2><p class=dates>Jan. 9, 9 a.m.<br>July 2, 6:30 p.m. <a href=a.pdf>Agenda</a> "
        "<h2>2023 dates</h2><p class=dates>Dec. 5, 9 a.m."
    )
    assert crawl("meetings", "start", "board", "agenda") == [
        ("2023-12-05T15:00:00+00:00", "Parks", None),
        ("2024-01-09T15:00:00+00:00", "Parks", None),
        ("2024-07-02T23:30:00+00:00", "Parks", f"{web.url}/a.pdf"),
    ]


def test_hooks(crawl, web):
    web["/board"] = page(
        "<ul><li>January 2, 2024<li>November 2, 2024<li>December 3, 2024</ul><p id=documents>"
        "<a href=a>Agenda 1-2-24</a><a href=b>Agenda 11-2-24</a><a href=c>Minutes 1-2-24</a>"
    )
    assert crawl("board", "day", "documents") == [
        ("2024-01-02", [f"{web.url}/a", f"{web.url}/c"]),
        ("2024-11-02", [f"{web.url}/b"]),
        ("2024-12-03", []),
    ]


def test_a_spider_in_python(crawl, web):
    def register(request):
        hits = [{"id": n} for n in (1, 2, 3, 7) if int(request.query["low"]) <= n <= int(request.query["high"])]
        return data({"results": hits[:2], "truncated": len(hits) > 2})

    web["/register"] = register
    assert crawl("register", "id") == [(1,), (2,), (3,), (7,)]

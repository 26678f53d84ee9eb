"""Pages that have not changed are not read again, and the items come out the same."""

from collections import Counter

import pytest
from scrapy import Request
from scrapy.http import HtmlResponse
from scrapy.settings import Settings
from support.project import values
from support.web import BOOKS, Answer

from crawler.config.catalog import Catalog, SiteFile
from crawler.config.load import load_site
from crawler.health.signs import Signs
from crawler.loaders.reader import compile_site
from crawler.queue.results import ResultBuilder
from crawler.runs.plan import Plan
from crawler.runs.records import runs_of
from crawler.spiders.fetching import FetchingSpider
from crawler.spiders.revisits import Revisits
from crawler.tasks import Kind, Task

DAY, URL = 86_400_000, "https://shop.example/lamp"
LAMP = "<h1>Lamp</h1><i>3 days ago</i><u>2020-01-02</u>"


def test_day_two_reads_only_what_changed_and_gives_what_a_fresh_run_gives(each_project, web):
    def serve(number, price):
        html, tag = f"<h1>Book {number}</h1><b>£{price}</b>", f'"{price}"'
        answers = {True: Answer(status=304), False: Answer(html, headers={"ETag": tag} if number % 2 else {})}
        web[f"/book/{number}"] = lambda request: answers[request.headers["If-None-Match"] == tag]

    def day(prices, *args):
        web.stock(range(12))
        for number in range(12):
            serve(number, prices.get(number, f"{number}.25"))
        items = project.crawl("-s", 'ITEM_PIPELINES={"own.Count": 1}', *args)
        assert project.output.count("through the pipeline") == 12
        with project.store() as store:
            return items, Counter(runs_of(store, "shop")[-1].counts)

    project = each_project
    project.site(BOOKS)
    project.write(
        "own.py", "class Count:\n def process_item(self, item):\n  print('through the pipeline'); return item"
    )
    day({})
    items, counts = day({2: "20.00", 3: "30.00"})
    assert values(items, "price")[-2:] == [20, 30]
    assert (counts["recalled"], counts["changed"], counts["rows/book"], counts["gone"]) == (10, 2, 12, 0)
    assert sum(bool(request.headers["If-None-Match"]) for request in web.seen()) == 6
    assert all(item.kept_page for item in project.stored())
    fresh_items, counts = day({2: "20.00", 3: "30.00"}, "-a", "fresh=true")
    assert (fresh_items, counts["recalled"], counts["changed"]) == (items, 0, 0)


class Lamp:
    """One page's task from day to day."""

    def __init__(self, folder):
        self.folder, self.task = folder, Task("lamp", URL, "p", Kind.FOLLOW)
        (folder / "hooks.py").write_text("def same(value):\n    return value")

    def visit(self, page="fields: {name: h1}", top="", html=LAMP, day=0, headers=None, settings=None):
        """Gives whether it was asked for conditionally, and whether it was recalled."""
        loaded = load_site(SiteFile("s", "s", f"start: {URL}\n{top}\npages: {{p: {{{page}}}}}"), Catalog(self.folder))
        plan, task = Plan(loaded.site), self.task
        results, revisits = ResultBuilder(plan), Revisits(plan, Settings(settings), day * DAY, is_fresh=False)
        is_conditional = revisits.asks_conditionally(task)
        response = HtmlResponse(
            URL, body=html.encode(), headers={"ETag": '"1"', **(headers or {})}, request=Request(URL)
        )
        if revisits.recall(response, task, results):
            return is_conditional, True
        found = compile_site(loaded)["p"].read(FetchingSpider.page_to_read(response, task), task)
        revisits.remember(response, results.read(task, task, URL, found, signs=Signs()))
        return is_conditional, False


@pytest.fixture
def lamp(tmp_path):
    return Lamp(tmp_path)


@pytest.mark.parametrize(
    "page",
    [
        "fields: {posted: {css: i, type: date}}",
        "fields: {post: {css: body, fields: {on: {css: i, type: date}}}}",
        "fields: {name: {css: h1, format: '{} on {today}'}}",
        "fields: {name: h1, tag: {header: ETag}}",
        "fields: {name: h1, at: {builtin: fetched_at}}",
        "fields: {name: {css: h1, process: [{call: same}]}}",
        "fields: {name: h1}, call: same",
        "fields: {name: h1}, follow: a",
        "fields: {name: h1, sheet: {css: a, type: file}}",
        "fields: {name: h1, price: {css: i, type: int, regex: days}}",
    ],
)
def test_a_page_that_depends_on_more_than_its_bytes_is_always_read(lamp, page):
    assert [lamp.visit(page), lamp.visit(page)] == [(False, False)] * 2


@pytest.mark.parametrize(
    "change",
    [
        {"html": "<h1>Desk</h1>"},
        {"headers": {"Content-Language": "de"}},
        {"top": "locale: de"},
        {"top": "keep_pages: false"},
        {"page": "fields: {name: u}"},
        {"day": 7},
    ],
)
def test_a_page_is_recalled_until_anything_that_it_was_read_by_changes(lamp, change):
    assert [lamp.visit(), lamp.visit(day=6)] == [(False, False), (True, True)]
    assert not lamp.visit(**change)[1]


def test_a_plain_date_is_recalled_but_not_after_other_data_or_another_variable(lamp, monkeypatch):
    page = "fields: {on: {css: u, type: date}, city: {value: '${CITY}'}}"
    monkeypatch.setenv("CITY", "Lisbon")
    assert [lamp.visit(page)[1], lamp.visit(page)[1]] == [False, True]
    monkeypatch.setenv("CITY", "Porto")
    assert lamp.visit(page) == (False, False)
    lamp.task.data = {"shelf": 2}
    assert lamp.visit(page) == (False, False)


def test_a_credential_on_the_page_is_not_remembered(lamp, monkeypatch):
    monkeypatch.setenv("API_TOKEN", "made-up-token")
    lamp.visit(top="http: {headers: {X-Key: '${API_TOKEN}'}}", html="<h1>made-up-token</h1>")
    assert lamp.task.fetched is None


def test_a_server_whose_etag_outlasted_a_change_is_not_asked_again(lamp):
    lamp.visit()
    lamp.visit(html="<h1>Desk</h1>", day=7)
    assert lamp.visit(html="<h1>Desk</h1>", day=8) == (False, True)


def test_a_spider_middleware_always_gets_the_body(lamp):
    lamp.visit()
    assert lamp.visit(settings={"SPIDER_MIDDLEWARES": {"own.Look": 1}}) == (False, True)

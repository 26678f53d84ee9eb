"""Hand-written spiders, through the real commands."""

import json
import signal
import subprocess
import sys

import pytest
from support.peers import in_turn
from support.project import values, wait_until
from support.web import Answer, page

SHOP = """
    import scrapy
    from scrapy.loader import ItemLoader
    from itemloaders.processors import TakeFirst

    class Book(scrapy.Item):
        title = scrapy.Field(output_processor=TakeFirst())
        price = scrapy.Field(output_processor=TakeFirst())

    class Shop(scrapy.Spider):
        name = "shop"
        key = "title"
        shelf = "1"
        custom_settings = {"DOWNLOAD_DELAY": 0, "RETRY_TIMES": 0, "CONCURRENT_REQUESTS_PER_DOMAIN": 4}

        async def start(self):
            yield scrapy.Request(f"URL/shelf/{self.shelf}")

        def parse(self, response):
            yield from response.follow_all(css="li a", callback=self.book)

        def book(self, response):
            loader = ItemLoader(Book(), response=response)
            loader.add_css("title", "h1::text")
            loader.add_css("price", "b::text")
            return loader.load_item()
"""


def shelve(web, numbers, shelf=1, price=lambda n: f"<b>{n}.25</b>"):
    web[f"/shelf/{shelf}"] = page("".join(f'<li><a href="/book/{n}">No. {n}</a></li>' for n in numbers))
    for n in numbers:
        web[f"/book/{n}"] = page(f"<h1>Book {n}</h1>{price(n)}")


def gone(project):
    return [item.values["title"] for item in project.stored() if item.gone_time]


@pytest.mark.slow
def test_items_have_history_and_a_field_that_breaks_is_held_and_alerted(each_project, web, new_web):
    project, hook = each_project, new_web()
    hook["/alert"] = "thanks"
    rules = "announce = [{'when': 'changed', 'where': 'price != old.price'}]"
    project.write(
        "sites/spiders/shop.py", f"{SHOP}\n        notify = 'json://127.0.0.1:{hook.port}/alert'\n        {rules}"
    )
    shelve(web, range(20))
    assert {"title": "Book 3", "price": "3.25"} in project.crawl()
    web["/book/3"] = page("<h1>Book 3</h1><b>9.00</b>")
    project.crawl()
    assert [json.loads(line)["new"] for line in project.run("export", "shop", "--changes").splitlines()] == ["9.00"]
    shelve(web, range(20), price=lambda n: "")
    assert None not in values(project.crawl(exits=3), "price")
    news, trouble = (json.loads(request.body)["message"] for request in hook.requests)
    assert "9.00" in news
    assert "price" in trouble and "repair" not in trouble


@pytest.mark.slow
def test_only_a_complete_spider_with_the_same_arguments_and_no_failure_marks_items_gone(project, web):
    project.write("sites/spiders/shop.py", SHOP)
    shelve(web, range(12))
    shelve(web, range(20, 32), shelf=2)
    project.crawl()
    shelve(web, range(1, 12))
    project.crawl()
    project.write("sites/spiders/shop.py", SHOP + "\n        complete = True")
    project.crawl("-a", "shelf=2")
    web["/book/5"] = Answer(status=500)
    project.crawl()
    assert gone(project) == []
    assert project.status()["failures"][0]["reason"] == "HTTP 500 Internal Server Error"
    shelve(web, range(1, 12))
    project.crawl()
    assert gone(project) == ["Book 0"]


TABLE = """
    import scrapy

    class Shop(scrapy.Spider):
        name = "shop"
        key = "title"
        start_urls = ["URL/"]

        def parse(self, response):
            for row in response.css("tbody tr"):
                title, stock, *_ = row.css("td::text").getall()
                yield {"title": title, "stock": int(stock)}
"""


def table(**columns):
    head = "".join(f"<th>{name}</th>" for name in ["title", *columns])
    cells = ("".join(f"<td>{first + n}</td>" for first in columns.values()) for n in range(20))
    rows = "".join(f"<tr><td>Book {n}</td>{rest}</tr>" for n, rest in enumerate(cells))
    return page(f"<table><thead><tr>{head}</tr></thead><tbody>{rows}</tbody></table>")


@pytest.mark.slow
def test_an_inserted_column_waits_for_the_user_and_an_appended_one_does_not(project, web):
    project.write("sites/spiders/shop.py", TABLE)
    web["/"] = table(stock=10)
    project.crawl()
    web["/"] = table(stock=30, shelf=1)
    assert min(values(project.crawl(), "stock")) == 30
    web["/"] = table(weight=70, stock=30, shelf=1)
    for _ in range(2):
        assert min(values(project.crawl(exits=3), "stock")) == 30
    (finding,) = json.loads(project.run("status", "shop", "--json", exits=3))["findings"]
    assert (finding["code"], finding["until"]) == ("field_moved", None)


def test_a_day_of_maintenance_pages_changes_nothing(project, web):
    project.write("sites/spiders/shop.py", SHOP + "\n        complete = True")
    shelve(web, range(12))
    before = project.crawl()
    for n in range(12):
        web[f"/book/{n}"] = page("<h1>We will be back soon</h1>")
    assert project.crawl(exits=3) == before
    assert gone(project) == []


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (("URL/shelf", "URL/closed"), "HTTP 404"),
        (("yield from response.follow_all(", "return 1 / 0 or dict("), "ZeroDivisionError"),
        (("yield scrapy.Request(", "yield 1 / 0 or dict("), "start() raised ZeroDivisionError"),
    ],
)
def test_a_spider_that_reads_nothing_fails(project, web, change, words):
    shelve(web, range(2))
    project.write("sites/spiders/shop.py", SHOP.replace(*change))
    project.crawl(exits=1)
    assert words in project.status()["problems"][0]


def test_items_of_any_kind_and_number_are_stored(each_project):
    each_project.web["/"] = page("")
    each_project.write(
        "sites/spiders/_kinds.py",
        """
        from dataclasses import dataclass
        from datetime import date

        @dataclass
        class Row:
            number: int
            create_time: date = date(2020, 1, 2)
        """,
    )
    each_project.write(
        "sites/spiders/many.py",
        """
        import scrapy
        from ._kinds import Row

        class Many(scrapy.Spider):
            name = "shop"

            async def start(self):
                yield {"_id": "first"}
                yield scrapy.Request("URL/")

            def parse(self, response):
                return map(Row, range(2500))
        """,
    )
    first, *rows = each_project.crawl()
    assert first == {"own_id": "first"}
    assert rows == [{"number": number, "own_create_time": "2020-01-02"} for number in range(2500)]


def test_a_stop_keeps_what_was_read_and_judges_nothing(project, web):
    project.write("sites/spiders/shop.py", SHOP.replace('"DOWNLOAD_DELAY": 0', '"DOWNLOAD_DELAY": 0.05'))
    shelve(web, range(200))
    process = project.start("crawl", "shop")
    wait_until(lambda: len(web.seen("/book")) > 5)
    process.send_signal(signal.SIGTERM)
    assert process.wait(60) == 130
    assert (project.status()["outcome"], len(project.stored())) == ("interrupted", len(web.seen("/book")))


def test_looking_at_a_page_opens_no_run(project, web):
    project.write("sites/spiders/shop.py", SHOP)
    shelve(web, range(2))
    assert "Book 1" in project.run("parse", "--spider=shop", "-c", "book", "--pipelines", f"{web.url}/book/1")
    assert not (project.folder / "data").exists()


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"spiders/shop.py": "import scrapy\nimport nothing_of_the_kind"}, "shop.py:2: ModuleNotFoundError"),
        ({"spiders/shop.py": SHOP + "\n        schedule = 'often'"}, "the spider shop: schedule: 'often'"),
        ({"spiders/shop.py": SHOP, "spiders/copy.py": SHOP}, "also has a spider 'shop'"),
        ({"spiders/shop.py": SHOP, "shop.yaml": ""}, "both a spider and a site file"),
    ],
)
def test_a_spider_that_cannot_run_says_why(project, web, files, words):
    for name, text in files.items():
        project.write(f"sites/{name}", text)
    project.run("crawl", "shop", exits=2)
    assert words in project.output
    assert "Traceback" not in project.output


@pytest.mark.slow
def test_another_project_gets_the_store_from_the_add_on_and_exit_codes_from_the_commands(project, web):
    project.write("theirs.py", SHOP + '\n    SPIDER_MODULES = ["theirs"]\n    ADDONS = {"crawler.addon.Sitewright": 0}')
    project.env["SCRAPY_SETTINGS_MODULE"] = "theirs"
    shelve(web, range(20))
    assert len(project.crawl()) == 20
    assert "'sitewright/items/new': 20" in project.output
    shelve(web, range(20), price=lambda n: "")
    project.write("theirs.py", (project.folder / "theirs.py").read_text() + '\nCOMMANDS_MODULE = "crawler.commands"')
    project.crawl(exits=3)
    assert "shop" in project.run("status", exits=3)


@pytest.mark.parametrize("by_script", [False, True])
@pytest.mark.slow
def test_in_another_project_arguments_keep_runs_apart_whatever_the_spider_makes_of_them(project, web, by_script):
    project.write(
        "theirs.py",
        SHOP
        + """
        complete = True

        def __init__(self, shelf, **others):
            super().__init__(**others)
            self.shelf, self.began = int(shelf), __import__("time").time()

    SPIDER_MODULES, ADDONS = ["theirs"], {"crawler.addon.Sitewright": 0}
    if __name__ == "__main__":
        from scrapy.crawler import AsyncCrawlerProcess

        process = AsyncCrawlerProcess({"ADDONS": ADDONS})
        process.crawl(Shop, shelf=__import__("sys").argv[1])
        process.start()
        """,
    )
    project.env["SCRAPY_SETTINGS_MODULE"] = "theirs"
    for shelf, books in ((1, range(12)), (2, range(20, 32)), (2, range(21, 32))):
        shelve(web, books, shelf)
        if by_script:
            subprocess.run([sys.executable, "theirs.py", str(shelf)], cwd=project.folder, env=project.env, check=True)
        else:
            project.crawl("-a", f"shelf={shelf}")
    assert gone(project) == ["Book 20"]


def test_a_failure_is_mended_by_its_own_retry_and_not_by_another_request_for_its_url(project, web):
    project.write(
        "sites/spiders/shop.py",
        """
        import scrapy

        class Shop(scrapy.Spider):
            name, key, complete = "shop", "title", True
            custom_settings = {"DOWNLOAD_DELAY": 0, "RETRY_TIMES": 0, "CONCURRENT_REQUESTS": 1}

            async def start(self):
                yield scrapy.Request("URL/flaky", errback=self.again)
                for town in range(12):
                    yield scrapy.Request("URL/stock", headers={"Town": town}, dont_filter=True)

            def again(self, failure):
                yield scrapy.Request(failure.request.url, dont_filter=True)

            def parse(self, response):
                yield {"title": response.css("h1::text").get()}
        """,
    )
    web["/flaky"] = in_turn(Answer(status=500), page("<h1>Flaky</h1>"))
    web["/stock"] = stock = lambda request: page(f"<h1>Town {request.headers['Town']}</h1>")
    assert (len(project.crawl()), project.status()["failures"]) == (13, [])
    web["/stock"] = lambda request: Answer(status=500) if request.headers["Town"] == "5" else stock(request)
    project.crawl(exits=None)
    assert [failure["url"] for failure in project.status()["failures"]] == [f"{web.url}/stock"]
    assert gone(project) == []


def test_the_store_comes_after_a_pipeline_of_any_order(project, web):
    pipeline = """
    class Late:
        def process_item(self, item):
            return {"title": item["title"].upper()}

    Shop.custom_settings["ITEM_PIPELINES"] = {Late: 5000}
    """
    project.write("sites/spiders/shop.py", SHOP + pipeline)
    shelve(web, [1])
    assert project.crawl() == [{"title": "BOOK 1"}]


@pytest.mark.slow
def test_a_spider_that_stops_giving_items_is_degraded_until_that_is_accepted(project, web):
    project.write("sites/spiders/shop.py", SHOP)
    shelve(web, range(3))
    project.crawl()
    web["/shelf/1"] = page("".join(f'<p><a href="/book/{n}">No. {n}</a></p>' for n in range(3)))
    assert len(project.crawl(exits=3)) == 3
    assert "gave no items" in project.status()["problems"][0]
    project.run("status", "shop", "--accept")
    project.crawl()


@pytest.mark.slow
def test_spidermon_tells_a_degraded_run_by_its_close_reason(project, web):
    pytest.importorskip("spidermon")
    project.write("sites/spiders/shop.py", SHOP)
    project.write(
        "monitors.py",
        """
        from spidermon import MonitorSuite
        from spidermon.contrib.scrapy.monitors import FinishReasonMonitor

        class Suite(MonitorSuite):
            monitors = [FinishReasonMonitor]
        """,
    )
    options = [
        '-sEXTENSIONS={"spidermon.contrib.scrapy.extensions.Spidermon": 500}',
        *("-sSPIDERMON_ENABLED=1", "-sSPIDERMON_SPIDER_CLOSE_MONITORS=monitors.Suite"),
    ]
    shelve(web, range(20))
    project.crawl(*options)
    assert "finished reason(s)... OK" in project.output
    shelve(web, range(20), price=lambda n: "")
    project.crawl(*options, exits=3)
    assert "finished reason(s)... FAIL" in project.output
    assert "Spider closed (run_degraded)" in project.output


def test_a_spider_that_goes_on_when_idle_is_judged_only_at_its_end(project, web):
    second_round = """
        @classmethod
        def from_crawler(cls, crawler):
            spider = super().from_crawler(crawler)
            spider.later = [scrapy.Request("URL/shelf/2")]
            crawler.signals.connect(spider.go_on, scrapy.signals.spider_idle)
            return spider

        def go_on(self):
            if self.later:
                self.crawler.engine.crawl(self.later.pop())
    """
    project.write("sites/spiders/shop.py", SHOP + second_round)
    shelve(web, range(2))
    shelve(web, range(2, 20), shelf=2)
    assert len(project.crawl()) == 20
    shelve(web, range(2, 20), shelf=2, price=lambda n: "")
    project.crawl(exits=3)
    assert "'finish_reason': 'run_degraded'" in project.output


def test_a_maintenance_page_at_a_url_that_is_new_gives_no_item(project, web):
    project.write("sites/spiders/shop.py", SHOP)
    shelve(web, range(20))
    project.crawl()
    shelve(web, range(22))
    web["/book/20"] = page("<h1>Back soon</h1><p>We are working on it.</p>", "<title>Maintenance</title>")
    web["/book/21"] = page("<h1>Access Denied</h1><b>9.25</b>")
    assert {item["title"] for item in project.crawl()} == {"Access Denied", *(f"Book {n}" for n in range(20))}
    assert project.status()["doubted"] == 1


def test_a_reactor_without_asyncio_is_named_before_any_request(project, web):
    project.write("sites/spiders/shop.py", SHOP)
    project.run("crawl", "shop", "-sTWISTED_REACTOR=twisted.internet.selectreactor.SelectReactor", exits=2)
    assert "needs the asyncio reactor" in project.output and not web.requests

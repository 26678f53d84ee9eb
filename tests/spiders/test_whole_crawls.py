"""The commands, end to end."""

import json
import signal
import sqlite3
import time

import pytest
from support.project import values, wait_until
from support.web import BOOKS, Answer, data, links, moved, page


def prices(count):
    return [number + 0.25 for number in range(count)]


def test_a_crawl_its_summary_its_status_and_a_second_run(each_project, web):
    project = each_project
    web.stock(range(12))
    project.site(BOOKS)
    assert {"entry": "No. 3", "title": "Book 3", "price": 3.25} in project.crawl()
    assert "12 new, 0 changed" in project.output
    assert len(project.output.splitlines()) < 8
    web["/book/3"], web["/book/4"] = page("<h1>Book 3</h1><b>£9</b>"), None
    project.crawl("-O", "run.json")
    fed = json.loads((project.folder / "run.json").read_text())
    assert (len(fed), set(fed[0])) == (11, {"entry", "title", "price", "_page", "_url"})
    status = json.loads(project.run("status", "shop", "--json"))
    assert (status["outcome"], status["items"], status["run"]) == ("ok", 12, {"new": 0, "changed": 1, "unchanged": 10})
    assert status["failures"] == [{"url": f"{web.url}/book/4", "status": "failed", "reason": "HTTP 404 Not Found"}]


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGTERM])
def test_a_stopped_run_resumes_at_once_and_its_feeds_hold_everything_once(each_project, web, stop):
    project = each_project
    web.stock(range(120), per_page=20, seconds=0.05)
    project.site(BOOKS)
    process = project.start("crawl", "shop", "-o", "all.jsonl")
    wait_until(lambda: len(web.seen("/book")) >= 80)
    process.send_signal(stop)
    assert process.wait(30) == (130 if stop == signal.SIGTERM else -stop)
    assert project.status()["outcome"] == "interrupted"
    assert values(project.crawl("-o", "all.jsonl"), "price") == prices(120)
    assert values(map(json.loads, (project.folder / "all.jsonl").read_text().splitlines()), "price") == prices(120)
    assert len(web.seen("/book")) < 200


def test_a_stop_does_not_wait_for_the_delay(project, web):
    web.stock(range(5))
    project.site(BOOKS, delay=200)
    process = project.start("crawl", "shop")
    wait_until(lambda: web.requests)
    process.send_signal(signal.SIGINT)
    assert process.wait(60) == 130


def test_workers_share_the_pages_the_delay_and_the_verdict(each_project, web, new_web):
    project, hook = each_project, new_web()
    hook["/alert"] = "thanks"
    web.stock(range(16), per_page=16)
    web["/shelf/1"] = web.pages["/shelf/1"].replace("</ol>", "</ol><a rel=next href=/missing>More</a>")
    project.site(BOOKS + f"notify: json://127.0.0.1:{hook.port}/alert", delay=0.3)
    other = project.start("crawl", "shop")
    assert values(project.crawl("-a", "workers=2", exits=3), "price") == prices(16)
    assert (other.wait(60), len(hook.requests), len(web.seen())) == (3, 1, 18)
    assert web.seen()[-1].time - web.seen()[0].time > 17 * 0.3 * 0.9


def test_a_locked_store_is_waited_for(project, web):
    web.stock(range(60), seconds=0.05)
    project.site(BOOKS)
    process = project.start("crawl", "shop")
    wait_until(lambda: web.seen("/book"))
    with sqlite3.connect(project.folder / "data/crawler.db", timeout=30) as other:
        other.execute("BEGIN IMMEDIATE")
        time.sleep(6)
    assert process.wait(60) == 0
    assert (len(project.stored()), len(web.seen("/book"))) == (60, 60)


@pytest.mark.slow
def test_a_store_that_cannot_be_written_fails_the_run_resumably(project, web):
    web.stock(range(60), seconds=0.05)
    project.site(BOOKS)
    project.crawl("-a", "pages.shelf.next.max=1")
    with sqlite3.connect(project.folder / "data/crawler.db") as database:
        database.execute(
            "CREATE TRIGGER full BEFORE INSERT ON items WHEN NEW.data LIKE '%Book 30%' BEGIN SELECT RAISE(ABORT, 'disk is full'); END"
        )
    project.crawl(exits=1)
    assert "disk is full" in project.output
    assert "Traceback" not in project.output
    with sqlite3.connect(project.folder / "data/crawler.db") as database:
        database.execute("DROP TRIGGER full")
    web.take_targets()
    assert values(project.crawl(), "price") == prices(60)
    assert "/shelf/1" not in web.take_targets()


@pytest.mark.slow
def test_alerts_come_for_trouble_and_for_its_end_and_a_failed_one_costs_nothing(project, web, new_web):
    hook = new_web()
    hook["/good"], hook["/bad"] = "thanks", Answer(status=500)
    project.env["CRAWLER_NOTIFY"] = f"json://127.0.0.1:{hook.port}/bad, json://127.0.0.1:{hook.port}/good"
    project.site(BOOKS, retries=0)
    project.crawl(exits=1)
    assert "could not be sent to notify URL 1" in project.output
    assert "shop  failed" in project.run("status", exits=1)
    web.stock(range(3))
    assert len(project.crawl()) == len(project.crawl()) == 3
    project.run("status")
    trouble, relief = (json.loads(request.body) for request in hook.seen("/good"))
    assert "shop" in trouble["title"]
    assert f"{web.url}/shelf/1 (HTTP 404" in trouble["message"]
    assert "ok again" in relief["title"]


def test_a_store_that_cannot_be_opened_is_an_alert_too(project, web):
    web["/hook"] = "thanks"
    project.site(BOOKS + f"notify: json://127.0.0.1:{web.port}/hook")
    project.write("data/crawler.db", "These are my notes, and no database. " * 9)
    project.run("crawl", "shop", exits=1)
    (request,) = web.requests
    assert b"not a database" in request.body


def test_the_user_s_own_scrapy_components_take_part(project, web):
    web.stock(range(12))
    project.site(BOOKS)
    project.write(
        "own.py",
        """
        import asyncio, scrapy
        from scrapy.exceptions import DropItem

        class Pipeline:
            async def process_item(self, item):
                await asyncio.sleep(0.01)
                if item["title"] == "Book 1":
                    raise DropItem("unwanted")
                return {"title": item["title"], "cents": 100 // (item["price"] != 2.25), "seen_by": item["seen_by"]}

        class SpiderMiddleware:
            async def process_spider_output(self, response, result):
                async for item in result:
                    yield item | {"seen_by": response.request.headers["X-Own"].decode()}

        class DownloaderMiddleware:
            def process_request(self, request):
                request.headers["X-Own"] = "both"

        class Spider(scrapy.Spider):
            name = "by_hand"
            start_urls = ["URL/book/1"]
            def parse(self, response):
                yield {"title": response.css("h1::text").get()}
        """,
    )
    kinds = {
        "ITEM_PIPELINES": "Pipeline",
        "SPIDER_MIDDLEWARES": "SpiderMiddleware",
        "DOWNLOADER_MIDDLEWARES": "DownloaderMiddleware",
    }
    items = project.crawl(*(f'-s{setting}={{"own.{name}": 543}}' for setting, name in kinds.items()))
    assert sorted(items, key=str) == sorted(
        ({"title": f"Book {n}", "cents": 100, "seen_by": "both"} for n in (0, *range(3, 12))), key=str
    )
    assert "ZeroDivisionError" in project.status()["failures"][0]["reason"]
    assert "Book 1" in project.run(
        "crawl", "by_hand", "-s", "SPIDER_MODULES=own", "-s", "DOWNLOAD_DELAY=0", "-o", "-:jsonl"
    )


def test_scrapy_s_own_settings_and_shell_still_work(project, web):
    web.stock(range(60), seconds=0.05)
    project.write("sites/shop.yaml", BOOKS)
    project.crawl("-s", "DOWNLOAD_DELAY=0", "-s", "USER_AGENT=mine", "-s", "CLOSESPIDER_ITEMCOUNT=5", exits=130)
    assert 5 <= len(project.stored()) < 60
    assert {request.headers["User-Agent"] for request in web.requests} == {"mine"}
    assert "Book 1" in project.run("shell", f"{web.url}/book/1", "--nolog", "-c", "response.css('h1::text').get()")


def test_a_script_can_crawl_a_site_by_name(project, web):
    import subprocess
    import sys

    web.stock(range(3))
    project.site(BOOKS)
    script = (
        "from scrapy.crawler import AsyncCrawlerProcess; from scrapy.utils.project import get_project_settings\n"
        "process = AsyncCrawlerProcess(get_project_settings()); process.crawl('shop', **{'http.retries': '0'}); process.start()"
    )
    env = project.env | {"SCRAPY_SETTINGS_MODULE": "crawler.settings"}
    subprocess.run([sys.executable, "-c", script], cwd=project.folder, env=env, check=True, capture_output=True)
    assert project.status()["run"]["new"] == 3


def test_a_domain_has_each_page_once_and_downloads_nothing_else(project, web):
    sent = []

    def endless(request):
        return Answer((sent.append(1) or bytes(65_536) for _ in range(5000)), headers={"Content-Type": "video/mp4"})

    web["/docs"], web["/docs/"] = moved("/docs/"), links("./", "old", "new", "film", "notes", "/outside")
    web["/docs/old"], web["/docs/new"], web["/docs/film"] = moved("new"), links(), endless
    web["/docs/notes"] = Answer("plain words", headers={"Content-Type": "text/plain"})
    items = project.crawl("-a", f"start={web.url}/docs", "-a", "http.delay=0", site="domain")
    assert sorted((item["url"], item["depth"]) for item in items) == [
        (f"{web.url}/docs/", 0),
        (f"{web.url}/docs/new", 1),
    ]
    assert len(sent) < 1000


def test_a_slow_or_dead_host_holds_up_no_other(project, web, new_web):
    slow = new_web("127.0.0.2")
    slow["/"] = links(*range(40))
    slow.pages |= {f"/{n}": lambda request: time.sleep(0.5) or links() for n in range(40)}
    web["/"] = links("0")
    web.pages |= {f"/{n}": links(n + 1) for n in range(10)} | {"/10": links()}
    project.write("list.csv", f"url,owner\n{slow.url}/,Slow\nnot a url,None\nURL/,Quick\n")
    items = project.crawl("-a", "start.file=list.csv", "-a", "http.delay=0", site="domain")
    assert [item["owner"] for item in items].count("Quick") == 12
    assert web.requests[-1].time < slow.requests[-1].time
    assert "list.csv:3" in project.status("domain")["problems"][0]


def test_sitemaps_from_robots_txt_and_a_cursor_api(project, web):
    web["/robots.txt"] = Answer(
        f"Sitemap: {web.url}/map.xml\nUser-agent: *\nDisallow: /p/2", headers={"Content-Type": "text/plain"}
    )
    web["/map.xml"] = (
        "<urlset>" + "".join(f"<url><loc>{web.url}/{path}</loc></url>" for path in ("p/1", "p/2", "x")) + "</urlset>"
    )
    web["/p/1"] = page("<h1>one</h1>")
    web["/api"] = lambda request: data(
        {"rows": [n := json.loads(request.body)["after"] + 1], "last": n if n < 3 else None}
    )
    project.site("""
        start: [{sitemap: URL/robots.txt, match: /p/}, {url: URL/api, json: {after: 0}, page: api}]
        pages:
          p: {fields: {v: h1}}
          api: {rows: {jmes: rows}, fields: {v: {format: "n{}"}}, next: {jmes: last, json: {after: "{}"}}}
    """)
    assert values(project.crawl(), "v") == ["n1", "n2", "n3", "one"]


@pytest.mark.slow
def test_site_files_in_the_store(each_project, web):
    project = each_project
    web.stock(range(2))
    base, file = (
        project.write("_base.yaml", BOOKS),
        project.write("kept.yaml", "extends: _base  # ours\nhttp: {delay: 0}\n"),
    )
    project.run("sites", "push", "kept.yaml", exits=2)
    assert "must be pushed too" in project.output
    project.write("hen.yaml", "extends: egg")
    project.write("egg.yaml", "extends: hen")
    project.run("sites", "push", "hen.yaml", "egg.yaml", exits=2)
    assert "in a circle" in project.output and "must be pushed too" not in project.output
    project.run("sites", "push", "kept.yaml", "_base.yaml")
    assert project.run("sites", "pull", "kept") == file.read_text()
    base.unlink()
    project.run("crawl", "site", "-a", "site=kept")
    project.run("sites", "remove", "kept")
    assert "kept" not in project.run("list")
    assert len(project.run("export", "kept").splitlines()) == 2


@pytest.mark.parametrize(
    ("args", "words"),
    [
        ("crawl shpo", "did you mean 'shop'?"),
        ("crawl shop -a workers=many", "-a workers"),
        ("crawl shop -a fresh=maybe", "-a fresh"),
        ("crawl domain", "-a start=URL"),
        ("crawl pages -a start.file=none.csv", "there is no file none.csv"),
        ("crawl shop -O no/such/folder/../../../sites/shop.yaml/x.json", "x.json"),
        ("crawl shop --dealy", "unknown option --dealy"),
        ("validate", "broken.yaml:1"),
    ],
)
def test_a_wrong_call_exits_with_2_before_any_request(project, web, args, words):
    project.site(BOOKS)
    project.write("sites/broken.yaml", "pages: [")
    project.run(*args.split(), exits=2)
    assert words in project.output
    assert "Traceback" not in project.output
    assert not web.requests


def test_rows_with_a_key_share_one_fetch_of_their_detail_page(project, web):
    authors = ["ann", "moved", "gone"] * 8
    web["/"] = page("".join(f'<p><b>{n}</b><a href="/{author}">by</a></p>' for n, author in enumerate(authors)))
    web["/ann"], web["/moved"], web["/bo"] = page("<h1>Ann</h1>"), moved("/bo"), page("<h1>Bo</h1>")
    project.site("""
        start: URL/
        pages:
          list: {rows: p, fields: {n: b}, key: n, detail: {css: a, page: author}}
          author: {fields: {author: h1}}
    """)
    assert sorted(item.get("author", "") for item in project.crawl()) == [""] * 8 + ["Ann"] * 8 + ["Bo"] * 8
    assert [len(web.seen(path)) for path in ("/ann", "/moved", "/bo")] == [1, 1, 1]


def test_a_request_that_a_middleware_loses_fails_its_task_and_stalls_nothing(project, web):
    web.stock(range(20))
    project.site(BOOKS)
    project.write(
        "own.py",
        """
        import scrapy

        class Swap:
            def process_request(self, request):
                if request.url.endswith("/book/7"):
                    return scrapy.Request("URL/elsewhere", callback=lambda response: None)
        """,
    )
    assert len(project.crawl("-s", 'DOWNLOADER_MIDDLEWARES={"own.Swap": 543}')) == 19
    assert "dropped its request" in project.status()["failures"][0]["reason"]

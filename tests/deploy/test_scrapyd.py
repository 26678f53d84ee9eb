"""Two real Scrapyd servers that share a real mongod, and a checkout that is deployed to both."""

import json
import sys
import threading
import time
import uuid
from contextlib import ExitStack, contextmanager
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

import pytest
from support.checkouts import ROOT, copy_checkout, scrapyd_deploy
from support.project import Project, values, wait_until
from support.servers import free_port, serving
from support.web import BOOKS, WebSite

from crawler.runs.records import runs_of
from crawler.store.mongo import MongoClient

pytest.importorskip("scrapyd")

TOKEN = "token-of-the-servers"
HOOKS = """
import os

import crawler


def read_by(value):
    return {"node": os.environ["NODE"], "process": os.getpid(), "code": crawler.__file__}[value]
"""
SPIDER = """
import scrapy


class ByHand(scrapy.Spider):
    name = "by_hand"
    start_urls = ["URL/book/1"]

    def parse(self, response):
        yield {"title": response.css("h1::text").get(), "shelf": self.shelf}
"""
STAMPED_BOOKS = BOOKS + "".join(
    f"      {name}: {{value: {name}, process: [{{call: read_by}}]}}\n" for name in ("node", "process", "code")
)


class Scrapyd:
    def __init__(self, name, folder):
        self.name, self.folder, self.port = name, folder, free_port()
        self.url = f"http://127.0.0.1:{self.port}/"

    def get(self, path, form=None):
        with build_opener(ProxyHandler({})).open(self.url + path, form and urlencode(form).encode(), 120) as response:
            return response.read().decode()

    def ask(self, action, **form):
        form["project"] = "sitewright"
        is_post = action in ("schedule", "cancel")
        answer = json.loads(
            self.get(f"{action}.json", form) if is_post else self.get(f"{action}.json?{urlencode(form)}")
        )
        assert answer["status"] == "ok", answer
        return answer

    def schedule(self, spider, **arguments):
        return self.ask("schedule", spider=spider, **arguments)["jobid"]

    def finished_log(self, job):
        def find():
            return [each for each in self.ask("listjobs")["finished"] if each["id"] == job]

        wait_until(lambda: time.sleep(0.2) or find(), seconds=180)
        return self.get(find()[0]["log_url"].lstrip("/"))


@contextmanager
def scrapyd(name, folder, env):
    server = Scrapyd(name, folder)
    (folder / "sites").mkdir(parents=True)  # a stray one, which must not hide the egg's
    (folder / "scrapyd.conf").write_text(f"[scrapyd]\nhttp_port = {server.port}\npoll_interval = 0.1\nmax_proc = 2\n")
    # The checkout comes before the egg on the path, as a Sitewright installed on a server does.
    env = env | {"NODE": name, "SHOP_TOKEN": TOKEN, "TMPDIR": str(folder), "PYTHONPATH": str(ROOT)}
    command = [sys.executable, "-m", "scrapyd", "--pidfile="]
    with open(folder / "scrapyd.log", "w") as log, serving(command, server.port, cwd=folder, env=env, stdout=log):
        yield server


def deploy(checkout, servers):
    copy_checkout(checkout.folder)
    targets = "".join(f"[deploy:{each.name}]\nurl = {each.url}\nproject = sitewright\n" for each in servers)
    checkout.write("scrapy.cfg", f"[settings]\ndefault = crawler.settings\n{targets}")
    checkout.write("sites/hooks.py", HOOKS)
    assert scrapyd_deploy(checkout, "--deploy-all-targets").count('"status": "ok"') == len(servers)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, mongo_server):
    folder, database = tmp_path_factory.mktemp("cluster"), f"sitewright_test_{uuid.uuid4().hex}"
    with ExitStack() as closing:
        closing.callback(closing.enter_context(MongoClient(mongo_server)).drop_database, database)
        web = WebSite()
        closing.callback(web.close)
        checkout = Project(folder / "checkout", web, f"{mongo_server}/{database}")
        checkout.site(STAMPED_BOOKS, concurrency=2)
        checkout.write("sites/cancelled.yaml", "extends: shop")
        checkout.write("sites/listed.yaml", "extends: bases/_titles.yaml\nstart: {file: ./lists/books.csv}")
        checkout.write("sites/bases/_titles.yaml", "extends: ../_quick.yaml\npages: {book: {fields: {title: h1}}}")
        checkout.write("sites/_quick.yaml", "http: {delay: 0}")
        checkout.write("sites/lists/books.csv", "url,shelf\nURL/book/1,top\nURL/book/2,low\n")
        checkout.write("sites/spiders/by_hand.py", SPIDER)
        servers = [closing.enter_context(scrapyd(name, folder / name, checkout.env)) for name in ("east", "west")]
        deploy(checkout, servers)
        yield checkout, *servers


@pytest.fixture
def shop(cluster):
    web = cluster[0].web
    web.pages, web.requests = {}, []
    return web


@contextmanager
def holding_books(web, numbers):
    """These books are not served until the block ends, so that a run lasts however slow the machine."""
    released = threading.Event()
    for number in numbers:
        web[f"/book/{number}"] = lambda request, book=web.pages[f"/book/{number}"]: released.wait(120) and book(request)
    try:
        yield
    finally:
        released.set()


def runs(checkout, site):
    with checkout.store() as store:
        return runs_of(store, site)


def stored(checkout, site):
    return [item.values for item in checkout.stored(site)]


def titles(numbers):
    return sorted(f"Book {number}" for number in numbers)


def test_the_deployed_sites_are_the_spiders(cluster):
    _, east, west = cluster
    for server in (east, west):
        assert {"shop", "listed", "site", "domain"} <= set(server.ask("listspiders")["spiders"])


def test_a_spider_of_the_sites_folder_runs_from_the_egg(cluster, shop):
    checkout, east, _ = cluster
    shop.stock(range(2))
    assert "by_hand: ok" in east.finished_log(east.schedule("by_hand", shelf="top"))
    assert stored(checkout, "by_hand") == [{"title": "Book 1", "shelf": "top"}]


def test_two_servers_and_a_child_worker_share_one_run(cluster, shop):
    checkout, east, west = cluster
    books = range(300)
    shop.stock(books, per_page=300)
    with holding_books(shop, books):
        arguments = {"http.timeout": 120}
        jobs = {east: east.schedule("shop", workers=2, **arguments), west: west.schedule("shop", **arguments)}
        wait_until(lambda: len(shop.seen("/book/")) >= 3 * 2, seconds=110)  # each worker's concurrency is taken up
    logs = [server.finished_log(job) for server, job in jobs.items()]

    items = stored(checkout, "shop")
    assert values(items, "title") == titles(books)
    assert len(shop.seen("/book/")) == len(books)
    assert sorted(node for node, _ in {(item["node"], item["process"]) for item in items}) == ["east", "east", "west"]
    assert all(".egg/crawler/" in item["code"] for item in items)
    assert [run.outcome for run in runs(checkout, "shop")] == ["ok"]
    assert all("shop: ok" in log and "300 new" in log for log in logs)


def test_a_url_list_and_bases_are_read_from_the_egg(cluster, shop):
    checkout, east, _ = cluster
    shop.stock([1, 2])
    assert "listed: ok" in east.finished_log(east.schedule("listed"))
    assert {item["title"]: item["shelf"] for item in stored(checkout, "listed")} == {"Book 1": "top", "Book 2": "low"}


def test_a_site_pushed_after_the_deploy_runs_with_no_secret_in_the_logs(cluster, shop):
    checkout, _, west = cluster
    shop.stock(range(3))
    west.ask("listspiders")  # from now on Scrapyd has its list of names
    checkout.write("late.yaml", STAMPED_BOOKS.replace("/shelf/1", "/shelf/1?key=${SHOP_TOKEN}"))
    checkout.run("sites", "push", "late.yaml")
    log = west.finished_log(west.schedule("site", site="late", setting="LOG_LEVEL=DEBUG", **{"http.delay": 0}))

    assert values(stored(checkout, "late"), "title") == titles(range(3))
    assert shop.seen("/shelf/")[0].query == {"key": TOKEN}
    assert "late: ok" in log
    assert "/shelf/1?key=" in log
    assert TOKEN not in log + (west.folder / "scrapyd.log").read_text()


def test_a_cancelled_job_is_resumed_on_the_other_server(cluster, shop):
    checkout, east, west = cluster
    books = range(60)
    shop.stock(books, per_page=60, seconds=0.3)
    job = east.schedule("cancelled", workers=2)
    wait_until(lambda: len(checkout.stored("cancelled")) >= 4, seconds=110)
    east.ask("cancel", job=job)
    assert "cancelled: interrupted" in east.finished_log(job)
    done = {item.url.removeprefix(shop.url) for item in checkout.stored("cancelled")}
    assert len(done) < len(books)

    shop.stock(books, per_page=60)
    shop.take_targets()
    log = west.finished_log(west.schedule("cancelled"))
    assert "Resuming the run" in log
    assert set(shop.take_targets()) == {f"/book/{number}" for number in books} - done
    assert values(stored(checkout, "cancelled"), "title") == titles(books)
    assert [run.outcome for run in runs(checkout, "cancelled")] == ["ok"]


@pytest.mark.parametrize(("key", "message"), [("http.dealy", "delay"), ("workers", "not a number")])
def test_a_wrong_argument_is_explained_in_the_jobs_log(cluster, key, message):
    _, east, _ = cluster
    log = east.finished_log(east.schedule("shop", **{key: "many"}))
    assert f"-a {key}" in log
    assert message in log


def test_without_a_store_setting_the_data_is_under_the_home_folder(project, tmp_path, tmp_path_factory):
    project.web.stock(range(3))
    project.site(STAMPED_BOOKS)
    project.write("pushed.yaml", BOOKS)
    data = tmp_path / "home/sitewright/data"
    project.store_url = project.env["CRAWLER_STORE"] = f"sqlite:///{data}/crawler.db"
    project.run("sites", "push", "pushed.yaml")
    env = {name: value for name, value in project.env.items() if name != "CRAWLER_STORE"}

    folder = tmp_path_factory.mktemp("alone")  # it is TMPDIR too, which must be short enough for a socket
    with scrapyd("alone", folder, env | {"HOME": str(tmp_path / "home")}) as server:
        deploy(project, [server])
        assert "pushed" in server.ask("listspiders")["spiders"]
        with holding_books(project.web, [0]):
            job = server.schedule("shop", workers=2, **{"http.timeout": 120})
            wait_until(lambda: any(len(run.coordination.workers) == 2 for run in runs(project, "shop")), seconds=110)
        log = server.finished_log(job)

    assert values(stored(project, "shop"), "title") == titles(range(3))
    assert str(data) in log
    assert not (server.folder / "data").exists()

"""`crawl` with several sites, end to end."""

import json
import os
import pty
import signal
import subprocess
import sys
from contextlib import suppress

import pytest
from support.project import wait_until
from support.web import BOOKS, Answer, page

CRASHING = """
    import os, scrapy

    class Crashing(scrapy.Spider):
        name = "crashing"
        start_urls = ["URL/book/1"]
        custom_settings = {"DOWNLOAD_DELAY": 0}

        def parse(self, response):
            os.kill(os.getpid(), 9)
"""


def test_bad_sites_stop_no_other_and_make_one_digest(each_project, web, new_web):
    project, hook = each_project, new_web()
    hook["/alert"] = "thanks"
    project.env["CRAWLER_NOTIFY"] = f"json://127.0.0.1:{hook.port}/alert"
    web.stock(range(4))
    for name in ("one", "two"):
        project.site(BOOKS, name)
    project.site(BOOKS.replace("/shelf/1", "/closed"), "closed")
    project.site(BOOKS.replace("rows", "rowz"), "typo")
    project.write("sites/spiders/crashing.py", CRASHING)
    project.write("sites/spiders/exiting.py", "import sys\nsys.exit('set a key first')")
    project.write("sites/spiders/unfinished.py", "import scrapy\nclass (")
    project.run("crawl", "--all", "--jobs", "2", exits=1)
    assert [len(project.stored(name)) for name in ("one", "two")] == [4, 4]
    for words in (
        "typo.yaml:",
        "unfinished.py:2",
        "exiting.py:2",
        "crashing: its process was killed",
        "closed  failed",
    ):
        assert words in project.output
    assert "quotes" not in project.output
    (digest,) = (json.loads(request.body)["message"] for request in hook.requests)
    for name in ("closed", "typo", "crashing", "unfinished"):
        assert name in digest


def test_sites_on_one_host_share_its_delay_and_each_has_its_feed(project, web):
    web.stock(range(2))
    for name in "abc":
        project.site(BOOKS, name, delay=0.2)
    project.run("crawl", "a", "b", "c", "-O", "%(name)s.jsonl")
    assert web.seen()[-1].time - web.seen()[0].time > 8 * 0.2 * 0.9
    assert [len((project.folder / f"{name}.jsonl").read_text().splitlines()) for name in "abc"] == [2, 2, 2]


def test_ctrl_c_leaves_each_site_resumable(project, web):
    web.stock(range(60), per_page=60, seconds=0.1)
    for name in "abc":
        project.site(BOOKS, name)
    process = project.start("crawl", "--all", "--jobs", "2", start_new_session=True)
    wait_until(lambda: len(web.seen("/shelf")) == 2 and len(web.seen("/book")) > 30)
    os.killpg(process.pid, signal.SIGINT)
    assert process.wait(60) == 130
    assert [project.status(name)["outcome"] for name in "abc"] == ["interrupted", "interrupted", None]
    project.run("crawl", "--all")
    assert [len(project.stored(name)) for name in "abc"] == [60, 60, 60]
    assert len(web.seen("/shelf")) <= 4


def test_two_commands_run_what_is_due_once_and_a_third_says_nothing(each_project, web):
    project = each_project
    web.stock(range(2))
    project.site(BOOKS + "schedule: 1d", "daily")
    project.site(BOOKS + "schedule: 0 0 29 2 *", "rare")
    project.site(BOOKS, "by_hand")
    assert [process.wait(90) for process in [project.start("crawl", "--due") for _ in range(2)]] == [0, 0]
    project.run("crawl", "--due")
    assert (len(web.seen("/shelf")), project.output, project.stored("by_hand")) == (2, "", [])


def test_a_due_site_that_is_stopped_before_its_run_begins_stays_due(each_project, web):
    project = each_project
    web.stock(range(2))
    project.site(BOOKS.replace("URL/shelf/1", "{url: 'URL/shelf/{n}', each: {n: {call: shelves}}}") + "schedule: 1d")
    project.write(
        "sites/hooks.py",
        """
        import os, time

        def shelves():
            if not os.path.exists("loading"):
                open("loading", "w").close()
                time.sleep(60)
            return [1]
        """,
    )
    process = project.start("crawl", "--due")
    wait_until((project.folder / "loading").exists)
    process.terminate()
    assert (process.wait(30), web.seen()) == (130, [])
    project.run("crawl", "--due")
    assert len(project.stored()) == 2


def test_a_terminal_shows_a_line_for_each_running_site(project, web):
    web.stock(range(8), per_page=8)
    for name in "ab":
        project.site(BOOKS, name, delay=0.15)
    screen, terminal = pty.openpty()
    process, shown = project.start("crawl", "a", "b", stderr=terminal), b""
    os.close(terminal)
    with suppress(OSError):
        while chunk := os.read(screen, 4096):
            shown += chunk
    os.close(screen)
    assert process.wait(30) == 0
    assert all(words in shown for words in (b"0 of 2 sites done", b"  a: ", b"  b: ", b"\x1b[3A"))


def test_a_script_can_run_sites_from_threads_without_a_main_guard(project, web):
    web.stock(range(3))
    project.site(BOOKS)
    project.write(
        "main.py",
        """
        from concurrent.futures import ThreadPoolExecutor
        from scrapy.utils.project import get_project_settings
        from crawler.supervisor.supervisor import run_site

        jobs = list(ThreadPoolExecutor().map(lambda site: run_site(get_project_settings(), site), ["shop", "shpo"]))
        print([job.exit_code for job in jobs], jobs[0].name, jobs[1].error)
        """,
    )
    env = project.env | {"SCRAPY_SETTINGS_MODULE": "crawler.settings"}
    said = subprocess.check_output([sys.executable, "main.py"], cwd=project.folder, env=env, text=True)
    assert said.startswith("[0, 2] shop there is no site 'shpo'")
    assert len(project.stored()) == 3


@pytest.mark.parametrize(
    ("args", "words"),
    [("", "usage"), ("--all", "there is no site in"), ("a b --jobs 0", "--jobs"), ("a b -O x.csv", "%(name)s")],
)
def test_a_wrong_call(project, args, words):
    project.run("crawl", *args.split(), exits=2)
    assert words in project.output


SEEN_BY_ALL = """
    from scrapy.exceptions import DropItem

    class Unique:
        seen = set()

        def process_item(self, item):
            if item["_url"] in self.seen:
                raise DropItem("seen")
            self.seen.add(item["_url"])
            return item
"""


def test_sites_that_follow_each_other_in_a_process_keep_their_own_items_and_log_lines(project, web):
    web.stock(range(3))
    for name in "abc":
        project.site(BOOKS, name)
    log_format = "LOG_FORMAT=%(process)d %(message)s"
    project.run("crawl", "--all", "--jobs", "1", "-L", "INFO", "-s", "LOG_FILE=log", "-s", log_format)
    assert [len(project.stored(name)) for name in "abc"] == [3, 3, 3]
    opened = [line.split()[:2] for line in (project.folder / "log").read_text().splitlines() if "Spider opened" in line]
    assert [site for site, _ in opened] == ["a:", "b:", "c:"]
    assert len({process for _, process in opened}) == 1


@pytest.mark.parametrize("module", ["unique", "crawler.unique"])
def test_a_pipelines_state_does_not_reach_the_next_site(project, web, module):
    web.stock(range(3))
    for name in "ab":
        project.site(BOOKS, name)
    project.write("unique.py", SEEN_BY_ALL)
    project.write("sitecustomize.py", "import os, crawler\ncrawler.__path__.append(os.getcwd())")
    project.env["PYTHONPATH"] = os.pathsep.join([str(project.folder), project.env.get("PYTHONPATH", "")])
    project.run("crawl", "--all", "--jobs", "1", "-s", f'ITEM_PIPELINES={{"{module}.Unique": 1}}')
    assert [len(project.stored(name)) for name in "ab"] == [3, 3]


def test_a_feed_filters_state_does_not_reach_the_next_site(project, web):
    web.stock(range(3))
    for name in "ab":
        project.site(BOOKS, name)
    project.write(
        "unique.py",
        """
        from scrapy.extensions.feedexport import ItemFilter

        seen = []

        class Unique(ItemFilter):
            def accepts(self, item):
                return item["title"] not in seen and not seen.append(item["title"])
        """,
    )
    feeds = {"%(name)s.jsonl": {"format": "jsonlines", "item_filter": "unique.Unique"}}
    project.run("crawl", "--all", "--jobs", "1", "-s", f"FEEDS={json.dumps(feeds)}")
    assert [len((project.folder / f"{name}.jsonl").read_text().splitlines()) for name in "ab"] == [3, 3]


def test_the_stores_password_is_hidden_in_the_log_of_each_site_in_a_process(project, web, mongo_url):
    from crawler.store.mongo import MongoClient

    password = "s3cret-of-the-store"
    web["/"] = page(f'<h1>Home</h1><a href="/lost/{password}">Lost</a>')
    for name in "ab":
        project.site("start: URL/\npages: {p: {follow: all, fields: {title: h1}}}", name)
    project.env["CRAWLER_STORE"] = mongo_url.replace("://", f"://crawler:{password}@")
    logging = "-L", "DEBUG", "-s", "LOG_FILE=log", "-s", "LOG_FORMAT=%(process)d %(message)s"
    with MongoClient(mongo_url) as client:
        client.get_database().command("createUser", "crawler", pwd=password, roles=["readWrite"])
        try:
            project.run("crawl", "--all", "--jobs", "1", *logging)
        finally:
            client.get_database().command("dropUser", "crawler")
    log = (project.folder / "log").read_text()
    lost = {tuple(line.split()[:2]) for line in log.splitlines() if "Crawled" in line and "/lost/" in line}
    assert {site for site, _ in lost} == {"a:", "b:"} and len({process for _, process in lost}) == 1
    assert password not in log + project.output


def test_one_sites_secret_is_plain_text_to_the_others(project, web, new_web):
    files = new_web(host="127.0.0.2")
    files["/germany.pdf"] = Answer(b"%PDF", headers={"Content-Type": "application/pdf"})
    web["/germany"] = page(f'<a href="{files.url}/germany.pdf">Map</a>')
    project.env["MARKET"] = "germany"
    maps = "start: URL/germany\npages: {map: {fields: {pdf: {css: a, type: file}}}}"
    project.site(maps, "b", headers='{X-Key: "${MARKET}"}')
    for name in "ac":
        project.site(maps, name)
    project.run("crawl", "--all")
    paths = [project.stored(name)[0].values["pdf"]["path"] for name in "abc"]
    assert ["germany" in path for path in paths] == [True, False, True]


COUNTING_CRAWLERS = """
    import gc

    def count(phase, info):
        if phase == "stop" and info["generation"] == 2:
            with open("crawlers", "a") as file:
                print(sum(type(each).__name__ == "Crawler" for each in gc.get_objects()), file=file)

    gc.callbacks.append(count)
"""


@pytest.mark.slow
def test_a_shared_process_keeps_no_crawler_that_has_finished(project, web):
    web.stock(range(1))
    for number in range(8):
        project.site(BOOKS, f"shop{number}")
    project.write("sitecustomize.py", COUNTING_CRAWLERS)
    project.env["PYTHONPATH"] = os.pathsep.join([str(project.folder), project.env.get("PYTHONPATH", "")])
    project.run("crawl", "--all", "--jobs", "1")
    assert 1 <= max(map(int, (project.folder / "crawlers").read_text().split())) <= 3

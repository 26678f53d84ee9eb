"""What holds whichever download handler moves the bytes."""

import gzip
import json
import random
import time

import pytest
from support.peers import BINARY, LEAVES, assert_nowhere, heading, in_turn, leaves_read, reasons, serve_leaves
from support.web import Answer, moved

STOCK = "scrapy.core.downloader.handlers"
HANDLERS = {
    "aiohttp": ({}, None),
    "wreq": ({"user_agent": "browser"}, None),
    "Scrapy's Twisted": ({}, f"{STOCK}.http11.HTTP11DownloadHandler"),
    "Scrapy's aiohttp": ({}, f"{STOCK}._aiohttp.AiohttpDownloadHandler"),
}
FILE = random.Random(1).randbytes(1_500_000)
LISTENER = """
from scrapy import signals
from scrapy.exceptions import StopDownload

class Listener:
    @classmethod
    def from_crawler(cls, crawler):
        crawler.signals.connect((listener := cls()).on_headers, signals.headers_received)
        crawler.signals.connect(listener.on_bytes, signals.bytes_received)
        return listener

    def on_headers(self, request, headers):
        if b"X-Unwanted" in headers:
            raise StopDownload

    def on_bytes(self, request, data):
        if request.url.endswith("/enough"):
            raise StopDownload(fail=False)
"""
PICKER = """
from scrapy.http import Response

class Picker:
    def process_request(self, request):
        if request.url.endswith("/picked"):
            request.meta["download_handler"] = "canned"

class Canned:
    lazy = True

    async def download_request(self, request):
        return Response(request.url, body=b"<html><h1>canned</h1></html>")

    async def close(self):
        pass
"""


@pytest.fixture(params=HANDLERS)
def crawl(request, project):
    keys, handler = HANDLERS[request.param]
    setting = ["-s", "DOWNLOAD_HANDLERS=" + json.dumps({"http": handler})] if handler else []

    def run(site, *args, exits=0, **http):
        project.site(site, **keys, **http)
        return project.crawl(*setting, *args, exits=exits)

    return run


def test_pages_files_retries_limits_and_signals(project, web, crawl):
    def silent_once(request):
        time.sleep(3 if len(web.seen("/silent")) == 1 else 0)
        return heading("ok")

    def never_ending():
        yield heading("ok").encode()
        time.sleep(5)

    good = {
        "with-file": heading("ok") + '<img src="/big.bin">',
        "packed": Answer(gzip.compress(heading("ok").encode()), headers={"content-encoding": "gzip"}),
        "long": " " * 600_000 + heading("ok"),
        "cut-once": in_turn(Answer("<h1>", headers={"Content-Length": 99}), heading("ok")),
        "silent": silent_once,
        "gate": lambda request: (
            heading("ok")
            if request.headers["Cookie"] == "a=1; b=2"
            else moved("/gate", headers={"set-cookie": ["a=1", "b=2"]})
        ),
        "enough": lambda request: Answer(never_ending()),
    }
    bad = {
        "always-cut": Answer("<h1>", headers={"Content-Length": 99}),
        "too-large": heading("x" * 1_100_000),
        "unwanted": Answer(heading("no"), headers={"X-Unwanted": 1}),
    }
    serve_leaves(web, good | bad | {"picture": Answer(b"\x89PNG" + bytes(5000), headers=BINARY)})
    web["/big.bin"] = in_turn(Answer(FILE[:9], headers=BINARY | {"Content-Length": 99}), Answer(FILE, headers=BINARY))
    project.write("listener.py", LISTENER)
    site = LEAVES.replace("h: h1", "h: h1, file: {css: img, type: file}")
    items = crawl(site, "-s", 'EXTENSIONS={"listener.Listener": 0}', exits=3, retries=1, timeout=2, max_size="1 MB")
    assert leaves_read(project) == dict.fromkeys(good, "ok")
    assert reasons(project).keys() == bad.keys() and "size" in reasons(project)["too-large"]
    assert [len(web.seen(f"/{name}")) for name in bad] == [2, 1, 1]
    (file,) = [item["file"] for item in items if item["file"]]
    assert (project.folder / "data/files" / file["path"]).read_bytes() == FILE
    assert "Traceback" not in project.output


def test_a_proxy_gets_its_password_and_a_dead_one_is_replaced(project, web, new_proxy, crawl):
    serve_leaves(web, {name: heading(name) for name in "abcdef"})
    good, dead = new_proxy(), new_proxy()
    dead.close()
    urls = [proxy.url.replace("//", "//ann:pr%40xy-pw@") for proxy in (good, dead)]
    assert len(crawl(LEAVES, "-L", "DEBUG", proxies=urls, retries=0)) == 6
    assert all(request.headers["Via"] for request in web.requests)
    assert {request.headers["Proxy-Authorization"] for request in good.requests} == {"Basic YW5uOnByQHh5LXB3"}
    assert_nowhere(project, "pr%40xy-pw", "pr@xy-pw", "YW5uOnByQHh5LXB3")


def test_without_a_proxy_its_password_goes_nowhere(web, crawl):
    serve_leaves(web, {"a": heading("a")})
    assert crawl(LEAVES, headers="{Proxy-Authorization: Basic YTpi}") == [{"h": "a"}]
    assert not any(request.headers["Proxy-Authorization"] for request in web.requests)


def test_a_middleware_may_pick_a_handler_by_name(project, web):
    serve_leaves(web, {"picked": heading("served"), "other": heading("served")})
    project.write("picker.py", PICKER)
    project.site(LEAVES)
    handlers, middlewares = '{"canned": "picker.Canned"}', '{"picker.Picker": 500}'
    project.crawl("-s", f"DOWNLOAD_HANDLERS_BY_NAME={handlers}", "-s", f"DOWNLOADER_MIDDLEWARES={middlewares}")
    assert leaves_read(project) == {"picked": "canned", "other": "served"}

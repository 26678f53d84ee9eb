"""Who we say we are, when we ask again, and what robots.txt allows."""

import json
import time
from email.utils import formatdate
from itertools import pairwise

import pytest
from scrapy.http import Response
from support.peers import LEAVES, heading, in_turn, leaves_read, reasons, serve_leaves
from support.project import values
from support.web import Answer, links, moved

from crawler.downloader.headers import retry_after
from crawler.downloader.pace import HostPace
from crawler.downloader.shared_pace import PaceFolder
from crawler.middlewares.referer import referer_for
from crawler.middlewares.robots import product_token

NOON = "Mon, 01 Jan 2024 12:00:00 GMT"


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("120", 120),
        (" 1.5 ", 1.5),
        ("Mon, 01 Jan 2024 12:01:00 GMT", 60),
        ("Monday, 01-Jan-24 12:01:00 GMT", 60),
        ("Mon Jan  1 12:01:00 2024", 60),
        ("Mon, 01 Jan 2024 11:00:00 GMT", 0),
        *[(text, 0) for text in ("", "soon", "-5", "inf", "Mon, 99 Jan 99999 12:00:00 GMT")],
    ],
)
def test_retry_after_by_the_servers_clock_in_any_local_zone(text, seconds, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "XXX-9")
        time.tzset()
        asked = retry_after(Response("http://shop.example/", 429, {"Retry-After": text, "Date": NOON}))
    time.tzset()
    assert asked == seconds


def test_retry_after_by_our_clock_where_the_servers_is_unreadable():
    headers = {"Retry-After": formatdate(time.time() + 60, usegmt=True), "Date": "today"}
    assert 55 < retry_after(Response("http://shop.example/", 429, headers)) <= 60


def test_a_host_in_trouble_is_slowed_and_recovers():
    pace, gaps = HostPace("shop.example", 4, 0.5), []
    for note in [pace.note_trouble] * 4 + [pace.note_success] * 4:
        note()
        gaps.append(pace.gap)
    assert gaps == [1, 2, 4, 4, 2, 1, 0.5, 0.5]


def test_the_referer_leaks_nothing():
    assert referer_for("https://files.a.example/", "https://u:p@a.example/x?q=1#f") == "https://a.example/x?q=1"
    assert referer_for("http://a.example/", "https://a.example/x") == "https://a.example/"
    assert referer_for("https://b.example/", "https://a.example/?k=hidden-key") == "https://a.example/"
    assert referer_for("https://a.example/", "https://a.example/?k=hidden-key") == "https://a.example/?k=hidden-key"


@pytest.mark.parametrize(
    ("agent", "token"),
    [
        ("Acme/1.0 (+https://acme.example/bot)", "Acme"),
        ("Mozilla/5.0 (compatible; MJ12bot/v1.4; http://acme.example/)", "MJ12bot"),
        ("Mozilla/5.0 AppleWebKit/537.36 (KHTML, like Gecko; compatible; Acme-News/2.1) Chrome/99", "Acme-News"),
        ("Price Watch (ann@acme.example)", "Price Watch"),
        ("Mozilla/5.0 (X11; Linux x86_64) Firefox/140.0", "Sitewright"),
        ("browser", "Sitewright"),
    ],
)
def test_the_product_token_chooses_the_robots_group(agent, token):
    assert product_token(agent) == token


def test_retries_back_off_and_wait_as_asked(project, web, each_client):
    def until_soon(request):
        return Answer("", 503, {"Retry-After": formatdate(time.time() + 2, usegmt=True)})

    leaves = {
        "flaky": in_turn(Answer("", 500), Answer("<h1>", headers={"Content-Length": 99}), heading("ok")),
        "down": Answer("", 500),
        "gone": Answer("", 410),
        "refused": Answer("", 403),
    }
    serve_leaves(web, leaves)
    start = web.pages["/"]
    web["/"] = lambda request: until_soon(request) if len(web.seen()) == 1 else start
    project.site(LEAVES, retries=2)
    project.crawl(exits=3)
    assert leaves_read(project) == {"flaky": "ok"}
    assert [len(web.seen(f"/{name}")) for name in leaves] == [3, 3, 1, 1]
    first, second = (b.time - a.time for a, b in pairwise(web.seen("/down")))
    assert first >= 0.5 and second >= 1
    assert web.seen()[1].time - web.seen()[0].time >= 0.99
    assert ("http.user_agent=browser" in project.output) == (each_client == "aiohttp")
    assert {request.headers["Referer"] for request in web.seen("/down")} == {f"{web.url}/"}


def test_agents_rotate_until_a_cookie_is_set(project, web):
    for number in range(10):
        onward = heading(number) + f'<a href="/{number + 1}">on</a>' * (number < 9)
        web[f"/{number}"] = Answer(onward, headers={"Set-Cookie": "s=1" if number == 4 else None})
    project.site("start: URL/0\npages: {p: {fields: {h: h1}, next: a}}", user_agent="[A, B, C]", referer="none")
    project.crawl()
    agents = [request.headers["User-Agent"] for request in web.seen()]
    assert set(agents[:3]) == {"A", "B", "C"} and agents[4:] == [agents[4]] * 6
    assert not any(request.headers["Referer"] for request in web.seen())


@pytest.mark.usefixtures("each_client")
def test_robots_txt_as_the_rfc_has_it(project, web, new_web):
    ours = "User-agent: *\nDisallow: /\n\nUser-agent: other\nUser-agent: SITEWRIGHT/2 # us\nDisallow: /nogo\n"
    robots = {
        "own group": ours,
        "a group that is only part of our name": "User-agent: site\nDisallow: /\n\nUser-agent: *\nDisallow: /nogo",
        "longest match": "\ufeffUser-agent: *\rDisallow: /*o$\rDisallow: /ye\rAllow: /yes",
        "redirected": moved(f"{web.url}/rules"),
        "crawl delay": "User-agent: *\nCrawl-delay: 0.4",
        "forbidden itself": Answer("", 403),
        "a page": heading("Not found"),
        "a loop": moved("/robots.txt"),
        "server error": Answer("", 503),
        "too long a delay": "User-agent: *\nCrawl-delay: 86400",
        "a day's Retry-After": Answer("", 429, {"Retry-After": "86400"}),
    }
    web["/rules"] = ours
    sites = {name: new_web(f"127.0.1.{number}") for number, name in enumerate(robots, 1)}
    for name, site in sites.items():
        site.pages |= {"/robots.txt": robots[name], "/": links("/yes", "/nogo", "/hop"), "/hop": moved("/nogo")}
        site["/yes"], site["/nogo"] = heading(f"yes {name}"), heading(f"no {name}")
    project.site(LEAVES.replace("URL/", str([site.url for site in sites.values()])), retries=0)
    project.crawl(exits=3)
    reached = {name: {request.path for request in site.seen()} - {"/", "/hop"} for name, site in sites.items()}
    assert list(reached.values()) == [{"/yes"}] * 4 + [{"/yes", "/nogo"}] * 4 + [set()] * 3, reached
    slow = sites["crawl delay"].seen()
    assert slow[-1].time - slow[0].time > 0.35 * (len(slow) - 1)
    failures = project.status()["failures"]
    assert len(failures) == 3 and all("robots.txt" in failure["reason"] for failure in failures)


@pytest.mark.usefixtures("each_client")
def test_a_users_middleware_the_http_cache_and_autothrottle(project, web):
    project.write(
        "mine.py",
        """
        from scrapy.exceptions import IgnoreRequest
        from scrapy.http import HtmlResponse

        class Mine:
            async def process_request(self, request):
                request.headers["X-Mine"] = "yes"
                if request.url.endswith("/ignored"):
                    raise IgnoreRequest
                if request.url.endswith("/made-up"):
                    return HtmlResponse(request.url, body=b"<h1>made up</h1>")

            def process_response(self, request, response, spider):
                return response.replace(body=response.body.replace(b"old", b"new"))
        """,
    )
    gate = in_turn(moved("/gate", headers={"Set-Cookie": "a=1"}), heading("in"))
    flaky = in_turn(Answer("", 500), heading("at last"))
    with_file = heading("old") + '<img src="/pic.png">'
    serve_leaves(web, {"plain": with_file, "ignored": "", "made-up": "", "gate": gate, "flaky": flaky})
    web["/pic.png"] = Answer(b"\x89PNG", headers={"Content-Type": "image/png"})
    project.site(LEAVES.replace("h: h1", "h: h1, pic: {css: img, type: file}"))
    settings = ["-s", 'DOWNLOADER_MIDDLEWARES={"mine.Mine": 543}', "-s", "HTTPCACHE_ENABLED=1"]
    throttle = ["-s", "AUTOTHROTTLE_ENABLED=1", "-s", "AUTOTHROTTLE_START_DELAY=0.6"]
    assert values(project.crawl(*settings, *throttle), "h") == ["at last", "in", "made up", "new"]
    assert all(request.headers["X-Mine"] for request in web.requests)
    assert web.requests[1].time - web.requests[0].time > 0.2
    web.take_targets()
    items = project.crawl(*settings)
    assert values(items, "h") == ["at last", "in", "made up", "new"] and reasons(project) == {}
    assert [item["pic"]["status"] for item in items if item["pic"]] == ["done"]
    assert web.take_targets() == ["/flaky", "/gate", "/pic.png"]


@pytest.mark.usefixtures("each_client")
def test_a_host_that_refuses_everything_is_left_alone_and_the_others_go_on(project, web, new_web):
    other, names = new_web("127.0.0.2"), [str(number) for number in range(300)]
    serve_leaves(web, dict.fromkeys(names, Answer("", 403)))
    serve_leaves(other, {name: heading(name) if int(name) % 10 == 0 else Answer("", 403) for name in names})
    project.site(LEAVES.replace("URL/", f"[URL/, {other.url}/]"))
    assert len(project.crawl(exits=None)) == 30
    assert len(web.seen()) < 100 and len(other.seen()) == 301 and "is left alone" in project.output
    serve_leaves(web, {name: heading(name) for name in names})
    assert len(project.crawl(exits=None)) == 330


@pytest.mark.usefixtures("each_client")
def test_download_slots_give_a_host_its_own_delay(project, web):
    serve_leaves(web, {name: heading(name) for name in "abc"})
    project.site(LEAVES)
    project.crawl("-s", 'DOWNLOAD_SLOTS={"127.0.0.1": {"delay": 0.3}}')
    assert web.requests[-1].time - web.requests[0].time > 1


def test_processes_share_a_hosts_delay_and_its_pause(tmp_path):
    ours, theirs = PaceFolder(str(tmp_path)), PaceFolder(str(tmp_path))
    assert not theirs.has("shop.example")
    assert ours.take_turn("shop.example", 60) == 0 and theirs.has("shop.example")
    assert 50 < theirs.take_turn("shop.example", 0) <= 60 < theirs.take_turn("shop.example", 90)
    assert theirs.take_turn("other.example", 60) == 0
    ours.pause("shop.example", 200)
    assert theirs.take_turn("shop.example", 1) > 190


def test_another_process_holds_up_a_pages_own_requests_only_by_a_pause_or_a_delay_that_was_asked_for(tmp_path):
    ours, theirs = PaceFolder(str(tmp_path)), PaceFolder(str(tmp_path))
    theirs.take_turn("default.example", 60, is_strict=False)
    theirs.take_turn("asked.example", 60)
    theirs.pause("paused.example", 60)
    hosts = ("new", "default", "asked", "paused")
    assert [ours.is_strict(f"{host}.example") for host in hosts] == [False, False, True, True]


@pytest.mark.parametrize(
    ("status", "headers", "seconds"),
    [
        (200, {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": "1767603630"}, 30),
        (200, {"X-Rate-Limit-Remaining": "0.0", "X-Rate-Limit-Reset": "1767603630000"}, 30),
        (200, {"RateLimit-Remaining": "0", "RateLimit-Reset": "30"}, 30),
        (200, {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset-After": "1.5"}, 1.5),
        (200, {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": "2026-01-05T09:00:30Z"}, 30),
        (200, {"X-RateLimit-Remaining-Requests": "0", "X-RateLimit-Reset-Requests": "30s"}, 30),
        (200, {"RateLimit": "limit=100, remaining=0, reset=30"}, 30),
        (200, {"RateLimit": '"day";r=900;t=5000, "burst";r=0;t=30'}, 30),
        (429, {"X-RateLimit-Reset": "30"}, 30),
        (429, {"Retry-After": "5", "X-RateLimit-Remaining": "0", "X-RateLimit-Reset": "30"}, 5),
        (200, {"X-RateLimit-Remaining": "10", "X-RateLimit-Reset": "30"}, 0),
        (200, {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": "soon"}, 0),
        (200, {"X-RateLimit-Reset": "30", "Retry-After": "30"}, 0),
    ],
)
def test_a_rate_limit_that_is_used_up_asks_for_a_wait(status, headers, seconds):
    date = {"Date": "Mon, 05 Jan 2026 09:00:00 GMT"}
    assert retry_after(Response("http://shop.example/", status, headers | date)) == seconds


def test_a_host_is_left_alone_until_its_rate_limit_is_reset(project, web):
    used_up = {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": "0.7"}
    web["/0"] = Answer(heading("0") + '<a href="/1">on</a>', 200, used_up)
    web["/1"] = in_turn(Answer("", 403, used_up), heading("1"))
    project.site("start: URL/0\npages: {p: {fields: {h: h1}, follow: a}}")
    assert len(project.crawl()) == 2
    first, second, third = (request.time for request in web.seen())
    assert min(second - first, third - second) >= 0.7


def test_a_stock_middleware_that_is_turned_off_is_obeyed_or_named(project, web):
    web["/"] = Answer("", 500)
    project.site(LEAVES)
    names = ["retry.RetryMiddleware", "robotstxt.RobotsTxtMiddleware", "useragent.UserAgentMiddleware"]
    off = json.dumps({f"scrapy.downloadermiddlewares.{name}": None for name in names})
    project.crawl("-s", f"DOWNLOADER_MIDDLEWARES={off}", exits=1)
    assert [request.path for request in web.requests] == ["/"]
    assert [name in project.output for name in names] == [False, False, True]

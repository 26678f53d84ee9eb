import json
import random
import threading
import time
from urllib.parse import quote, quote_plus

import pytest
from support.peers import BINARY, assert_nowhere, each_client, heading  # noqa: F401
from support.project import values, wait_until
from support.sites import load
from support.web import Answer, data, page

from crawler import urls
from crawler.api import Project
from crawler.secrets import Secrets


def holding(value, before="="):
    secrets = Secrets()
    secrets.add("KEY", value, before)
    return secrets


def test_every_spelling_is_hidden_and_comes_back():
    chance = random.Random(1)
    for _ in range(300):
        value = "Sec" + "".join(chance.choices("ab1 +=&%é\"'<{$!:", k=4)) + "Ret"
        secrets, used = holding(value), set()
        texts = [value, quote(value), quote_plus(value), json.dumps(value), repr(value.encode())]
        texts += [urls.from_user(url.format(value)) for url in ("a.example/?k={}", "a.example/{}/", "http://u:{}@a.ex")]
        hidden = secrets.hide_in(texts, used)
        assert not any("Sec" in text for text in hidden), value
        assert secrets.reveal_in(hidden, used) == texts
        assert secrets.hide_in(hidden) == hidden


@pytest.mark.parametrize(
    "text", ["1", "1/1", 'say "1"', "x=1", "http://a.example/p/1", "?page=1", "?key=12", "key=1.5"]
)
def test_a_short_secret_garbles_nothing(text):
    assert holding("1", "http://a.example/?key=").hide(text) == text


def test_a_short_secret_is_hidden_where_the_site_file_put_it():
    assert holding("ab", "/?x=1&key=").hide('GET /?key=ab&b {"key":"ab"}') == 'GET /?key=${KEY}&b {"key":"${KEY}"}'
    assert holding("ab", "http://a.example/v1/").hide("/v1/ab/ab") == "/v1/${KEY}/ab"
    assert holding("ab", "X-Key=").hide_in({"X-Key": "ab"}, set()) == {"X-Key": "${KEY}"}


def test_a_link_cannot_ask_for_a_secret_by_its_name():
    secrets, used = holding("hidden-key"), set()
    link_and_referer = ["http://other.example/?k=${KEY}&${$}", "http://shop.example/?k=hidden-key"]
    assert secrets.reveal_in(secrets.hide_in(link_and_referer, used), used) == link_and_referer


def test_a_mark_made_for_one_value_takes_the_next_in_the_same_spelling():
    used = set()
    stored = holding("old/value+").hide("?k=old%2Fvalue%2B", used)
    assert holding("newvalue").reveal_in(stored, used) == "?k=newvalue"
    assert holding("new+value").reveal_in(stored, used) == "?k=new%2Bvalue"


@pytest.mark.usefixtures("each_client")
def test_a_crawl_with_a_key_in_its_urls_resumes_after_the_key_is_rotated(project, web):
    keys = ["first-key-111"]

    def guarded(content):
        return lambda request: content(keys[-1]) if request.query.get("key") == keys[-1] else Answer("", 403)

    def detail(key):
        time.sleep(0.1)
        return heading("Size 1/1") + f'<img src="/pic?key={key}">'

    rows = "".join(f'<li><a href="/item/{n}?key={{0}}">{n}</a></li>' for n in range(12))
    web["/list"] = guarded(lambda key: page(f'{rows}<li><a href="/gone?key={{0}}">x</a></li>'.format(key)))
    web["/links"] = guarded(lambda key: page(rows.format(key)))
    web.pages |= {f"/item/{n}": guarded(detail) for n in range(12)}
    web["/pic"] = guarded(lambda key: Answer(b"pic", headers=BINARY))
    project.site(
        """
        start: ["URL/list?key=${KEY}&pin=${SHORT}", {url: "URL/links?key=${KEY}", page: links}]
        pages:
          list: {rows: li, fields: {link: {css: a, type: url}}, detail: {css: a, page: item}}
          links: {rows: li, fields: {link: {css: a, type: url}}}
          item: {fields: {h: h1, pic: {css: img, type: file}}}
        """,
        concurrency=1,
    )
    project.env |= {"KEY": keys[0], "SHORT": "1"}
    crawl = project.start("crawl", "shop", "-L", "DEBUG", "--logfile", "first.log")
    wait_until(lambda: len(web.seen("/item")) >= 7)
    crawl.kill()
    crawl.wait()
    keys.append("second-key-222")
    project.env["KEY"] = keys[-1]
    web.take_targets()
    items = project.crawl("-L", "DEBUG", "-O", "feed.json")
    assert not web.seen("/list") and len(web.seen("/item")) < 12
    gone = f"{web.url}/gone?key=${{KEY}}"
    assert values(items, "link") == sorted([f"{web.url}/item/{n}?key=${{KEY}}" for n in range(12)] * 2 + [gone])
    assert {(item["h"], item["pic"]["status"]) for item in items if item.get("h")} == {("Size 1/1", "done")}
    assert_nowhere(project, *keys, "&pin=1")
    assert len(project.crawl()) == len(items)


KEY = "Zq7x9Lm2/Pw4r+T6yB="


@pytest.mark.parametrize(
    "echo",
    [r"Zq7x9Lm2\/Pw4r+T6yB=", r"Zq7x9Lm2/Pw4r\u002bT6yB\u003d", "Zq7x9Lm2%2fPw4r%2bT6yB%3d", quote(quote_plus(KEY))],
)
def test_a_secret_is_hidden_as_servers_echo_it(echo):
    assert "Pw4r" not in holding(KEY).hide(echo)


def site_with(text):
    return load(f"pages: {{p: {{fields: {{h: h1}}}}}}\n{text}").secrets


@pytest.mark.parametrize(
    "text",
    [
        "start: a.example/?api_key=Zq7x9Lm2Pw4rT6yB",
        "start: a.example/?key=Zq7x9Lm2Pw4rT6yB",
        "start: {url: a.example, json: {auth: {accessToken: Zq7x9Lm2Pw4rT6yB}}}",
        "start: a.example\nhttp: {headers: {Authorization: Bearer Zq7x9Lm2Pw4rT6yB}}",
        "start: a.example\nhttp: {cookies: {sessionid: Zq7x9Lm2Pw4rT6yB}}",
    ],
)
def test_a_credential_that_is_written_out_is_a_secret(text):
    assert "Pw4r" not in site_with(text).hide("/p?key=Zq7x9Lm2Pw4rT6yB")


@pytest.mark.parametrize(
    "text",
    [
        "start: a.example/?key=Stelvio&pin=400001",
        "start: [a.example/?key=Zq7x9Lm2Pw4rT6yB, a.example/?key=Ab1x9Lm2Pw4rT6yC]",
        "start: a.example/?pageToken=Zq7x9Lm2Pw4rT6yB",
        "start: a.example\nhttp: {cookies: {pass_of: Stelvio, region: '${REGION}'}}",
    ],
)
def test_what_only_looks_like_one_garbles_nothing(text, monkeypatch):
    monkeypatch.setenv("REGION", "Lombardy")
    scraped = "Stelvio in Lombardy, 400001: /p?key=Zq7x9Lm2Pw4rT6yB"
    assert site_with(text).hide(scraped) == scraped


def test_a_key_in_a_url_list_is_a_secret(tmp_path):
    (tmp_path / "urls.txt").write_text("https://a.example/1?apikey=Zq7x9Lm2Pw4rT6yB")
    assert site_with(f"start: {{file: {tmp_path}/urls.txt}}").hide("Zq7x9Lm2Pw4rT6yB") == "${apikey}"


def test_a_token_comes_back_only_for_who_has_the_sites_credentials():
    first, second, stranger = (site_with(f"start: a.example/?secret={word}") for word in ["right-1"] * 2 + ["wrong-1"])
    first.add_token("token", KEY)
    used = set()
    stored = first.hide(f"Bearer {KEY}", used)
    assert "Pw4r" not in stored
    assert second.reveal_in(stored, used) == f"Bearer {KEY}"
    assert second.hide(KEY) in stored
    assert stranger.reveal_in(stored, used) == stored
    assert first.reveal_in(stored, []) == stored


def test_without_a_secret_a_token_is_sealed_with_the_key_of_its_store(each_project, web, tmp_path_factory):
    project = each_project
    web["/"] = data({"token": KEY})
    web["/api"] = data({"echo": KEY})
    file = project.site("""
        start: URL/
        pages:
          auth:
            fields: {_token: {jmes: token}}
            follow: {value: /api, headers: {Authorization: "Bearer {_token}"}, page: api}
          api: {fields: {echo: {jmes: echo}}}
    """)
    (item,) = project.crawl()
    assert project.crawl() == [item]

    def revealed_with(store):
        return Project(project.folder, {"CRAWLER_STORE": store}).load(str(file)).secrets.reveal_all(item["echo"])

    assert revealed_with(project.store_url) == KEY
    copy = f"sqlite:///{tmp_path_factory.mktemp('copy')}/copy.db"
    project.run("store", "copy", copy)
    assert revealed_with(copy) == item["echo"] != KEY


@pytest.mark.slow
def test_a_token_from_a_page_is_not_stored_and_yet_a_killed_run_resumes(project, web):
    def guarded(content):
        return lambda request: content if request.headers["Authorization"] == f"Bearer {KEY}" else Answer("", 401)

    web["/token"] = data({"token": KEY})
    web["/index"] = data({"pages": list("012345")})
    web.pages |= {f"/{n}": guarded(heading(n) + f'<img src="/pic?{quote(KEY)}">') for n in range(6)}
    web["/pic"] = Answer(b"pic", headers=BINARY)
    release, last = threading.Event(), web.pages["/5"]
    web["/5"] = lambda request: release.wait(20) and last(request)
    project.site("""
        start: {url: URL/token, form: {client_secret: "${SECRET}"}}
        pages:
          auth:
            fields: {_token: {jmes: token}}
            follow: {value: /index, page: index}
          index:
            follow: {jmes: "pages[*]", headers: {Authorization: "Bearer {_token}"}, page: leaf}
          leaf: {fields: {h: h1, pic: {css: img, type: file}}}
    """)
    project.env["SECRET"] = "of-the-client"
    crawl = project.start("crawl", "shop")
    wait_until(lambda: web.seen("/5"))
    crawl.kill()
    crawl.wait()
    release.set()
    assert [item["pic"]["status"] for item in project.crawl("-L", "DEBUG")] == ["done"] * 6
    assert len(web.seen("/token")) == 1
    project.run("export", "shop", "-O", "pages.warc")
    assert_nowhere(project, "Pw4r")


def test_what_a_spider_of_your_own_sends_as_a_credential_is_hidden(project, web):
    web["/p"] = lambda request: data({"echo": request.headers["X-Api-Key"], "id": request.query["key"]})
    project.write(
        "sites/spiders/shop.py",
        """
        import os, scrapy

        class Shop(scrapy.Spider):
            name = "shop"
            custom_settings = {"DOWNLOAD_DELAY": 0, "DEFAULT_REQUEST_HEADERS": {"X-Api-Key": "-".join(["in", "a", "header"])}}

            async def start(self):
                yield scrapy.Request("URL/p?key=Ab1x9Lm2Cd4rT6yC&token=" + os.environ["PARTNER"])
                yield scrapy.Request("URL/missing?access_token=" + "-".join(["written", "out"]))

            def parse(self, response):
                yield response.json()
        """,
    )
    project.env["PARTNER"] = "Zq7x9Lm2Pw4rT6yB"
    assert project.crawl("-L", "INFO", exits=None) == [{"echo": "${X_Api_Key}", "id": "Ab1x9Lm2Cd4rT6yC"}]
    assert_nowhere(project, "Pw4r", "written-out", "in-a-header")

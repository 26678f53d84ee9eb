import json
import random
import time
from urllib.parse import quote, quote_plus

import pytest
from support.peers import BINARY, assert_nowhere, each_client, heading  # noqa: F401
from support.project import values, wait_until
from support.web import Answer, page

from crawler import urls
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

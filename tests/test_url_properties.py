"""Seeded properties of `crawler.urls`."""

import random
from urllib.parse import parse_qsl, urlsplit

import pytest
from support.sites import load

from crawler import urls
from crawler.runs.plan import Plan

BASES = [
    "http://shop.example/",
    "https://shop.example/a/b.html?x=1/2#top/3",
    "http://user:pw@shop.example:8080/a/b/?q",
    "https://[2001:db8::1]/a//b",
]
PARTS = [*"/\\.?#:@;=&aB汉é \t", "//", "..", "../", "%2F", "%2e", "http:", "https:", "http://", "mailto:", "x.example"]


def hrefs(seed, count):
    chance = random.Random(seed)
    return ["".join(chance.choices(PARTS, k=chance.randint(0, 5))) for _ in range(count)]


@pytest.mark.parametrize("encoding", ["utf-8", "gbk"])
@pytest.mark.parametrize("base", BASES)
def test_resolve_all_agrees_with_resolve(base, encoding):
    for href in hrefs(1, 4000):
        one = urls.resolve(base, href, encoding)
        assert urls.resolve_all(base, [href], encoding) == ([one.partition("#")[0]] if one else []), repr(href)


@pytest.mark.parametrize("base", BASES)
def test_a_resolved_url_is_final_and_comes_apart_rightly(base):
    for url in filter(None, (urls.resolve(base, href) for href in hrefs(2, 3000))):
        parts = urlsplit(url)
        assert url.isascii() and urls.resolve(BASES[0], url) == urls.from_user(url) == url
        assert (urls.host(url).strip("[]"), urls.path(url)) == (parts.hostname, parts.path)


def test_urls_that_a_server_could_tell_apart_stay_apart():
    targets = "/a /A /a/ /a// //a /a? /a?x /a?x= /a?x=1&y=2 /a?y=2&x=1 /a?x=1&x=1 /a?x=1 /a?x=+ /a?x=%20 /a?x=%2B /a/b"
    targets += " /a%2Fb /a%2fb /%61 /a;s=1 /a/index.html"
    written = [f"http://shop.example{target}" for target in targets.split()]
    written += ["https://shop.example/a", "http://www.shop.example/a", "http://shop.example:81/a"]
    assert urls.resolve_all(BASES[0], written) == written
    assert len(
        {Plan(load("start: a.test\npages: {p: {follow: a}}").site).task_id("page", url) for url in written}
    ) == len(written)


def test_setting_or_dropping_a_parameter_leaves_the_others_alone():
    chance = random.Random(3)
    for _ in range(500):
        others = chance.sample(["a=1", "b=%2F", "c=x+y", "d", "a=2", "pages=9"], chance.randint(1, 5))
        url, value = "http://shop.example/?" + "&".join(others), "".join(chance.choices(PARTS, k=3))
        changed = urls.with_param(urls.with_param(url, "page", "1"), "page", value)
        assert [text for name, text in parse_qsl(urlsplit(changed).query) if name == "page"] == [value]
        assert urls.without_params(changed, "page".__eq__) == url

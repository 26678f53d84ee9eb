import random
from datetime import UTC, datetime
from typing import get_args

import pytest

from crawler.config.pages import Builtin, Selector
from crawler.documents.page import Page
from crawler.loaders.builtins import compile_builtin

URL = "https://www.shop.example.co.uk/caf%C3%A9//tea/index.html?x=/y"


def read(name, html="", headers=None, names=None, url=URL, **options):
    return compile_builtin(Selector(builtin=name, **options))(Page(url, html.encode(), headers), names or {})


def read_all(page, but=()):
    options = {"term_count": {"terms": ["a"]}, "has_terms": {"terms": ["a"]}}
    names = [name for name in get_args(Builtin) if name not in but]
    return {name: compile_builtin(Selector(builtin=name, **options.get(name, {})))(page, {}) for name in names}


def json_ld(source):
    return f'<script type="application/ld+json">{source}</script>'


def test_parts_of_the_url():
    assert read("path_depth") == 3
    assert [read("path_segment", position=n) for n in (1, 2, 4)] == ["café", "tea", None]
    assert [read("subdomain", position=n) for n in (1, 2, 3)] == ["shop", "www", None]
    assert (read("subdomain"), read("subdomain", url="http://127.0.0.1:80/")) == ("www.shop", None)


def test_the_response():
    found = read_all(Page(URL, "<p>é".encode(), {"server": "nginx"}, status=203, depth=2))
    assert [found[name] for name in ("url", "status", "depth", "server", "html")] == [URL, 203, 2, "nginx", "<p>é"]
    assert 0 <= (datetime.now(UTC) - datetime.fromisoformat(found["fetched_at"])).total_seconds() < 60


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        ("<title> A \n&amp; <B> </title>", "A & <B>"),
        ("<body><svg><title>Icon</title></svg>", None),
        ("<svg><g><title>Icon</title></g></svg><title>Page</title>", "Page"),
        ("<title></title><svg><title>Icon</title></svg>", None),
        ("<!-- <title>Old</title> --><TITLE>New</TITLE>", "New"),
        ('<?xml version="1.0"?><rss><channel><title><![CDATA[Feed]]></title></channel></rss>', "Feed"),
    ],
)
def test_title_is_the_documents(html, expected):
    assert read("title", html) == expected


def test_meta_tags():
    assert (
        read("description", '<meta name=description content=""><meta property=og:description content="A  b">') == "A b"
    )
    assert read("keywords", '<meta name=Keywords content="green tea, ,jam，茶; jam">') == ["green tea", "jam", "茶"]
    viewports = ("width=device-width", "initial-scale=1", "width=1200", "")
    assert [read("mobile", f'<meta name=viewport content="{one}">') for one in viewports] == [True, True, False, False]


def test_cms_is_named_or_shown_by_assets():
    assert read("cms", '<meta name=generator content="Hugo 0.1">') == "Hugo 0.1"
    assert read("cms", '<link href="/wp-content/a.css">') == "WordPress"
    assert read("cms", '<p>Edit /wp-content/ <a href="/wp-content/">here</a>') is None


@pytest.mark.parametrize(
    "html",
    [
        '<meta property="article:published_time" content="2024-05-06T09:00:00+02:00">',
        '<meta name=pubdate content="soon">' + json_ld('{"@graph": [{"datePublished": "2024-05-06T07:00:00Z"}]}'),
        '<time itemprop=datePublished datetime="2024-05-06 07:00">Monday</time>',
        '<html lang=de><meta name=date content="06.05.2024 07:00">',
    ],
)
def test_published(html):
    assert read("published", html) == "2024-05-06T07:00:00+00:00"


def test_a_list_of_articles_has_no_date_of_its_own():
    assert (
        read("published", "<time pubdate datetime=2024-05-06></time><time pubdate datetime=2024-05-07></time>") is None
    )


def test_the_sites_time_zone_applies_to_the_page_but_not_to_headers():
    page = Page(URL, b'<meta name=date content="2024-05-06 09:00">', {"last-modified": "Mon May  6 07:00:00 2024"})
    for name in ("published", "last_modified"):
        assert compile_builtin(Selector(builtin=name), None, "Europe/Berlin")(page, {}) == "2024-05-06T07:00:00+00:00"


@pytest.mark.parametrize(
    "header", ["0", "-1", "never", "Tue, 99 May 2024 10:00:00 GMT", "Thu, 01 Jan 1970 00:00:00 GMT"]
)
def test_an_invalid_date_is_nothing(header):
    assert read("expires", headers={"expires": header}) is None


def test_text_and_terms():
    html = "<title>tea</title><p>Tea and <b>t</b>ea.</p><script>tea</script><p>Green\ntea, at length.</p>"
    assert read("text", html) == "Tea and tea. Green tea, at length."
    assert read("text", html, min_length=15) == "Green tea, at length."
    assert read("term_count", html, terms=["tea", "length"]) == 3
    assert read("term_count", html, terms=["tea", "TEA"], ignore_case=True) == 3
    assert read("has_terms", html, terms=["jam"]) is False
    assert read("has_terms", html, terms=["jam", "{kind} tea"], names={"kind": "Green"}) is True
    assert read("term_count", html, terms=["{words}"], names={"words": ["and", "at", ""]}) == 2
    assert read("term_count", html, terms=["{words}"], names={"words": None}) is None


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ('[{"a": 1}, {"@context": "x", "@graph": [{"a": 2}]}]', [{"a": 1}, {"a": 2}]),
        ('//<![CDATA[\n{"a": 1,}\n//]]>', [{"a": 1}]),
        ("/* <![CDATA[ */ {a: 'x'}; /* ]]> */", [{"a": "x"}]),
        ('{"a": "} {"}\n{"a": 2}', [{"a": "} {"}, {"a": 2}]),
        ('{"a": "a 5" "b": "line\nend",}', [{"a": "a 5", "b": "line end"}]),
        ('{"a": "the "best" tea"}', [{"a": 'the "best" tea'}]),
        ('{"a": "B &amp; C", "url": "/?a&copy=1"}', [{"a": "B & C", "url": "/?a&copy=1"}]),
        ("{&quot;a&quot;: 1}", [{"a": 1}]),
        ('{"a": 99999999999999999999}', [{"a": "99999999999999999999"}]),
        ("{{ template }}", []),
        pytest.param("[" * 5000, [], id="deep"),
    ],
)
def test_json_ld(source, expected):
    assert read("structured", json_ld(source) + json_ld('{"last": true}'))["jsonld"] == [*expected, {"last": True}]


def test_microdata():
    html = """<div itemscope itemtype="http://schema.org/Product" itemref=more><h1 itemprop=name>Green <b>tea</b></h1>
        <img itemprop=image src=/a.png><img itemprop=image src=/b.png><!-- note -->
        <p itemprop=offers itemscope><span itemprop=price content=4.50>4,50 €</span></div>
        <time id=more itemprop=releaseDate datetime=2024-05-06>May</time>"""
    assert read("structured", html, url="https://example.com/")["microdata"] == [
        {
            "@type": "Product",
            "releaseDate": "2024-05-06",
            "name": "Green tea",
            "image": ["https://example.com/a.png", "https://example.com/b.png"],
            "offers": {"price": "4.50"},
        }
    ]


def test_microdata_items_that_refer_to_each_other():
    html = "<p itemscope itemref=a></p><p id=a itemprop=a itemscope itemref='a b'></p><p id=b itemprop=b>x</p>"
    assert read("structured", html)["microdata"] == [{"a": {"b": "x"}}]


def test_open_graph():
    html = """<meta name="OG:Title" content="T"><meta property="og:image" content="a"><meta property=og:image content=b>
        <meta property="product:price:amount" content="4.50"><meta name=author content=x>"""
    assert read("structured", html)["opengraph"] == {"title": "T", "image": ["a", "b"], "product:price:amount": "4.50"}


@pytest.mark.parametrize(
    "body",
    [b"", b" ", b'{"a": [1]}', b"[", b"<?xml version='1.0'?><a itemscope=''><b itemprop='c'/>", b"<rss>",
     b"<meta name=", b"<title>", b"<head></head>", b"<frameset>", b"<!-- -->", b"\0" * 99,
     b"<html lang='\xff' class=ad>\x0b\x01",
     b"<span class=date>", *(random.Random(seed).randbytes(3000) for seed in range(5))],
    ids=lambda body: repr(body[:12]),
)  # fmt: skip
def test_no_page_breaks_a_builtin(body):
    found = read_all(Page(URL, body))
    assert (found["url"], found["published"], found["mobile"]) == (URL, None, False)

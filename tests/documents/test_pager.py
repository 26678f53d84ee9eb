import json

import pytest

from crawler.documents.page import Page
from crawler.documents.pager import find_next

SITE = "https://shop.test"


def following(body, at="/list", headers=None):
    url = find_next(Page(SITE + at, body.encode(), headers))
    return url and url.removeprefix(SITE)


def numbers(current, last, mark="<b>{}</b>", href="/list/from-{}0"):
    return "".join(
        mark.format(n) if n == current else f'<a href="{href.format(n)}">{n}</a> ' for n in range(1, last + 1)
    )


@pytest.mark.parametrize(
    "header",
    ['</b>; rel="next"', '</a>; rel="prev", </b>; rel=next', '</a,1>; rel="last",</b>; title="x"; rel="next last"'],
)
def test_the_link_header(header):
    assert following("[]", headers={"link": header}) == "/b"


def test_a_link_header_without_next():
    assert following("<p>", headers={"link": '</a>; rel="prev", </next>; rel="next-archive"'}) is None


@pytest.mark.parametrize("tag", ['<link rel="next" href="b">', '<a rel="nofollow next" href="b#top"></a>'])
def test_rel_next(tag):
    assert following(tag) == "/b"


@pytest.mark.parametrize(
    "label",
    [
        "Next »", "NEXT PAGE", "Next 20 results", "Older posts", "Nächste Seite", "Page suivante", "Siguiente ›",
        "Следующая", "Вперёд", "下一页", "次へ", "다음", "التالي", "अगला", '<img src="a.png" alt="Weiter">',
    ],
)  # fmt: skip
def test_next_words(label):
    assert following(f'<a href="/a">Previous</a> <a href="/b">{label}</a> <a href="/z">Last</a>') == "/b"


@pytest.mark.parametrize(
    "body",
    [
        '<a href="/b">Next day delivery</a>',
        '<a href="/b">Next post</a>',
        '<a href="/b">»</a>',
        '<a href="#">Next</a>',
        '<a href="javascript:go()">Next</a>',
        '<a href="https://other.test/">Next</a>',
        '<li class="disabled"><a href="/b">Next</a></li>',
        '<div class="carousel"><a href="/b">Next</a></div>',
        '<p>Show <b>10</b> <a href="?n=20">20</a> <a href="?n=50">50</a></p>',
        "",
    ],
)
def test_what_only_looks_like_a_next_link(body):
    assert following(body) is None


@pytest.mark.parametrize("mark", ["<b>{}</b>", " {} ", '<a class="active" href="/x">{}</a>', '<a href="#">{}</a>'])
def test_numbered_pagers(mark):
    assert following(f"<div>{numbers(3, 5, mark)}</div>") == "/list/from-40"
    assert following(f"<div>{numbers(5, 5, mark)}</div>") is None


def test_numbers_that_do_not_mark_the_current_page():
    body = f"<div>{numbers(0, 4, href='/list?page={}')}</div>"
    assert following(body) == "/list?page=2"
    assert following(body, at="/list?page=3") == "/list?page=4"


def test_the_pagers_of_listed_threads_are_not_the_lists():
    assert following(f"<li>Thread <span>{numbers(0, 3, href='/thread/7?page={}')}</span></li>") is None


def test_a_calendar_is_no_pager():
    days = [f'<td><a href="/day/{n}">{n}</a></td>' if n % 2 else f"<td>{n}</td>" for n in range(1, 31)]
    weeks = "".join(f"<tr>{''.join(days[n : n + 7])}</tr>" for n in range(0, 30, 7))
    assert following(f"<table>{weeks}</table>") is None


def test_the_single_arrow_wins_over_the_one_to_the_last_page():
    assert following('<div class="pager"><a href="/b">›</a><a href="/z">»</a></div>') == "/b"


@pytest.mark.parametrize(("count", "expected"), [("Page 1 / 2", "/b"), ("Seite 3 von 9", "/b"), ("1/2/2026", None)])
def test_an_arrow_beside_a_count_of_pages(count, expected):
    assert following(f'<ul><li>{count}</li><li><a href="/b">⟩</a></li><li><a href="/z">⟫</a></li></ul>') == expected


def test_a_visible_last_page_overrules_a_declared_next():
    assert following(f'<link rel="next" href="/beyond"><div>{numbers(4, 4)}</div>') is None


def test_json_and_feeds():
    assert following(json.dumps({"links": {"next": "/list?after=9"}, "items": []})) == "/list?after=9"
    assert following(json.dumps({"next": None, "items": [{"next": "/a"}]})) is None
    assert following('<feed xmlns="http://www.w3.org/2005/Atom"><link rel="next" href="/b"/></feed>') == "/b"

"""Drafts of JSON APIs, and of pages by the requests that draw them."""

import asyncio
import json

import pytest

from crawler.authoring.learn.doubts import Cause
from crawler.authoring.learn.live import learn_live
from crawler.authoring.learn.site import find_source, learn_from_request, learn_site
from crawler.authoring.learn.traffic import Exchange, read_har
from crawler.documents.page import Page
from crawler.documents.parameters import Request
from crawler.errors import InputError, PageError

SITE = "https://port.test"
BOATS = [{"id": n, "name": f"Boat {n}", "cost": n + 0.5, "open": n % 2 == 0} for n in range(1, 26)]
SHELL = Page(SITE + "/", b"<title>Port</title><ul></ul><script src=/app.js></script>")
DRAWN = Page(SITE + "/", "".join(f"<li><a href=/b/{b['id']}>{b['name']}</a></li>" for b in BOATS[:10]).encode())
JSON = {"content-type": "application/json"}


def answer(url, data):
    return Page(url, json.dumps(data).encode(), JSON)


def learn(first, api, examples, draw=None):
    async def fetch(link):
        return answer(link.url, api(Request(link.url, link.body).parameters()))

    examples = {name: [text] for name, text in examples.items()}
    return asyncio.run(learn_live([first], examples, [first.url], {}, fetch, draw))


def ten_from(start):
    return BOATS[int(start) :][:10]


APIS = {
    "{param: page}": ("", lambda asked: ten_from(int(asked.get("page", 1)) * 10 - 10)),
    "{param: p, first: 1}": ("?p=0", lambda asked: ten_from(int(asked["p"]) * 10)),
    "{param: skip, step: rows}": ("?skip=0", lambda asked: {"boats": ten_from(asked["skip"])}),
    "{jmes: info.endCursor, param: after}": (
        "",
        lambda asked: {"boats": ten_from(asked.get("after", "c0")[1:]), "info": {"endCursor": "c10"}},
    ),
}


@pytest.mark.parametrize("way", APIS)
def test_paging_is_drafted_where_the_second_page_has_new_rows(way):
    query, api = APIS[way]
    url = f"{SITE}/api{query}"
    result = learn(answer(url, api(Request(url).parameters())), api, {"name": "Boat 2", "open": "true"})
    assert f"next: {way}\n" in result.text and "key: [id]" in result.text and not result.doubts
    assert result.items[1][0] == {"name": "Boat 11", "open": False, "id": 11}


def test_an_api_that_ignores_the_guesses_has_no_paging():
    result = learn(answer(SITE, BOATS), lambda asked: BOATS, {"id": "1"})
    assert "next" not in result.text and [item["id"] for item in result.items[0]] == list(range(1, 26))


def test_a_full_page_with_no_way_on_is_doubted():
    result = learn(answer(f"{SITE}/?limit=10", BOATS[:10]), lambda asked: BOATS[:10], {"id": "1"})
    assert [doubt.part for doubt in result.doubts] == ["next"]


def search(asked):
    return {"hits": ten_from(asked["paging.from"])}


def exchanges(**headers):
    body = '{"q":"boat","paging":{"from":0}}'
    return [
        Exchange(f"{SITE}/menu", None, {}, answer(f"{SITE}/menu", [{"label": f"Part {n}"} for n in range(30)])),
        Exchange(f"{SITE}/find", body, JSON | headers, answer(f"{SITE}/find", search({"paging.from": 0}))),
    ]


async def draw(link):
    if link.url == SHELL.url:
        return DRAWN, exchanges(**{"x-requested-with": "fetch", "x-csrf-token": "s3cret"})
    url = link.url.replace("/b/", "/api/boats/")
    return DRAWN, [Exchange(url, None, {}, answer(url, {"berth": {"name": "East quay"}}))]


@pytest.mark.parametrize("examples", [{"name": "Boat 2"}, {}])
def test_a_drawn_page_is_read_by_its_request(examples):
    result = learn(SHELL, search, examples, draw)
    assert result.text.startswith("start: {url: https://port.test/find, json: {q: boat, paging: {from: 0}}}")
    assert "next: {param: paging.from, step: rows}" in result.text and "X-Requested-With" in result.text
    assert "s3cret" not in result.text and "render" not in result.text and not result.doubts


def test_a_value_of_the_rows_own_page_is_read_by_that_pages_request():
    result = learn(SHELL, search, {"name": "Boat 2", "berth": "East quay"}, draw)
    assert "detail: {jmes: id, format: 'https://port.test/api/boats/{}', page: item}" in result.text
    assert "berth: {jmes: berth.name}" in result.text and not result.doubts


def test_a_request_that_only_the_script_can_make_leaves_rendering():
    def refuse(asked):
        raise PageError("HTTP 403")

    result = learn(SHELL, refuse, {"name": "Boat 2"}, draw)
    assert "render: true" in result.text and len(result.items[0]) == 10


def test_a_har_file_serves_in_place_of_the_browser(tmp_path):
    entries = [
        {
            "request": {
                "method": "POST" if one.body else "GET",
                "url": one.url,
                "headers": [{"name": name, "value": value} for name, value in one.headers.items()],
                "postData": {"text": one.body},
            },
            "response": {"status": 200, "content": {"mimeType": "application/json", "text": one.page.source}},
        }
        for one in exchanges(authorization="Bearer s3cret")
    ]
    (path := tmp_path / "port.har").write_text(json.dumps({"log": {"entries": entries}}), encoding="utf-8-sig")
    found = read_har(path)
    result = learn_from_request(find_source(found, {"name": ["Boat 2"]}, {}), found, {"name": ["Boat 2"]}, {})
    assert "param: paging.from" in result.text and "s3cret" not in result.text
    assert [doubt.part for doubt in result.doubts] == ["start"]


@pytest.mark.parametrize("text", ["", "[]", '{"log": {"entries": []}}', '{"log": {"entries": [1]}}'])
def test_a_file_that_is_no_har_is_refused(tmp_path, text):
    (path := tmp_path / "port.har").write_text(text)
    with pytest.raises(InputError, match=r"port\.har"):
        read_har(path)


@pytest.mark.parametrize(
    ("page", "word"), [(SHELL, "scripts"), (Page(SITE, b"<h1>Office</h1><form><input type=password></form>"), "login")]
)
def test_what_only_stands_before_the_data_is_named(page, word):
    result = learn_site([page], {})
    assert not result.text and result.doubts[0].cause == Cause.NO_DATA and word in result.doubts[0].message

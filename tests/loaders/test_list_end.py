"""Lists are walked here by the reader alone, against functions that stand for servers."""

import json
import random
from functools import reduce
from operator import getitem
from urllib.parse import parse_qsl, urlsplit

import pytest
from support.sites import HOME, load, read
from support.web import data

from crawler.documents.page import Page
from crawler.documents.parameters import Request
from crawler.errors import InputError
from crawler.loaders.reader import compile_site
from crawler.queue import paging
from crawler.tasks import Task

ROWS = [{"id": n} for n in range(47)]


def walk(server, keys, query="", body=None, rows="{jmes: rows}"):
    """The ids that the list gave, why it is unfinished, and the requests that it took."""
    page_type = f"{{rows: [li, {rows}], fields: {{id: [li, {{jmes: id}}]}}, {keys}}}"
    reader = compile_site(load(f"start: {HOME}\npages: {{p: {page_type}}}"))["p"]
    task, ids = Task("first", HOME + query, body=body), []
    for requests in range(1, 100):
        asked = dict(parse_qsl(urlsplit(task.url).query)) | (json.loads(task.body) if task.body else {})
        answer = server(asked)
        answer, headers = answer if isinstance(answer, tuple) else (answer, None)
        text = answer if isinstance(answer, str) else json.dumps(answer)
        result = reader.read(Page(task.url, text.encode(), headers), task)
        if not paging.is_past_end(task, result.signature):
            ids += [item.values["id"] for item in result.items]
        if not result.next:
            return ids, result.samples.get("unfinished/p", "").partition(" at ")[0], requests
        link = result.next[0]
        task = Task("later", link.url, body=link.body, position=paging.following(task, result, False))
    raise AssertionError("the list never ended")


def page_of(asked, name="page"):
    return ROWS[int(asked.get(name, 1)) * 10 - 10 :][:10]


def from_offset(asked, name):
    return ROWS[int(asked.get(name, 0)) :][:10]


def by_token(asked):
    at = int(asked.get("pageToken", "t0")[1:])
    return {"rows": ROWS[at : at + 10], "nextPageToken": f"t{at + 10}" if at < 40 else None}


def map_layer(asked):
    rows = from_offset(asked, "resultOffset")
    return {"rows": rows} | ({"exceededTransferLimit": True} if len(rows) == 10 else {})


@pytest.mark.parametrize(
    ("server", "query"),
    [
        (lambda asked: {"rows": page_of(asked), "total_pages": 5}, "?page=1&q=x"),
        (lambda asked: {"rows": page_of(asked), "meta": {"page": int(asked.get("page", 1)), "pages": 5}}, ""),
        (lambda asked: {"rows": from_offset(asked, "skip"), "totalCount": 47}, "?skip=0"),
        (lambda asked: ({"rows": page_of(asked)}, {"x-total-count": "47"}), "?page=1"),
        (by_token, ""),
        (map_layer, "?f=json"),
    ],
)
def test_auto_follows_what_an_answer_says(server, query):
    assert walk(server, "next: auto", query) == (list(range(47)), "", 5)


@pytest.mark.parametrize(
    ("said", "headers", "requests"),
    [
        ({}, {"x-wp-totalpages": "5"}, 5),
        ({"meta": {"total_pages": 5}}, None, 5),
        ({"last_page": 5}, None, 5),
        ({"total": 47}, None, 6),
        ({"book": {"pageCount": 1}}, None, 6),
        ({"count": 10}, None, 6),
    ],
)
def test_a_counter_ends_at_the_stated_last_page_or_an_empty_one(said, headers, requests):
    found = walk(lambda asked: ({"rows": page_of(asked), **said}, headers), "next: {param: page}")
    assert found == (list(range(47)), "", requests)


@pytest.mark.parametrize("keys", ["next: auto", ""])
@pytest.mark.parametrize(
    ("said", "is_unfinished"),
    [
        ({"has_more": True}, True),
        ({"pageInfo": {"hasNextPage": True}}, True),
        ({"done": False}, True),
        ({"total": 40}, True),
        ({"@odata.count": 40}, True),
        ({"total": {"value": 40}}, True),
        ({"paging": {"next_cursor": "abc"}}, True),
        ({"continue": {"apcontinue": "Heron", "continue": "-||"}}, True),
        ({"errors": [{"message": "Throttled"}]}, True),
        ({"metadata": {"continue": ""}}, False),
        ({"total": 10, "next": None, "errors": [], "error": {"code": 0}}, False),
        ({"has_more": False, "next_cursor": "abc"}, False),
        ({"total_price": 400, "next_update": "soon", "AllIncidentCount": 184}, False),
        ({"reviews": {"total": 300, "items": [1]}}, False),
    ],
)
def test_a_page_that_cannot_be_left_says_whether_it_was_the_last(said, is_unfinished, keys):
    ids, sign, _ = walk(lambda asked: {"rows": ROWS[:10], **said}, keys)
    assert (ids, bool(sign)) == (list(range(10)), is_unfinished)


@pytest.mark.parametrize("answer", [{"rows": ROWS[:7], "total": 900}, {"rows": ROWS[:10], "total": 45}])
def test_without_next_a_total_may_be_a_sum(answer):
    assert walk(lambda asked: answer, "")[1] == ""


@pytest.mark.parametrize(
    ("body", "is_unfinished"),
    [
        ("<li>a</li><button class=more>Load more</button>", True),
        ("<li>a</li><a href='javascript:go(2)'>Next</a>", True),
        ("<li>a</li><aside><button>Load more</button></aside>", False),
        ("<li>a</li><button disabled>Next</button>", False),
        ("<li>a</li><div class=carousel><button>Next</button></div><button>Read more</button>", False),
    ],
)
def test_auto_says_so_when_only_a_script_leads_on(body, is_unfinished):
    assert bool(walk(lambda asked: body, "next: auto")[1]) == is_unfinished


def test_a_capped_search_is_unfinished_unless_max_ends_it():
    def capped(asked):
        return {"rows": page_of(asked) if int(asked.get("page", 1)) < 3 else [], "total": 47}

    assert walk(capped, "next: {param: page}")[1] == "it has 20 rows of a stated 47"
    assert walk(capped, "next: {param: page, max: 2}")[1:] == ("", 2)
    assert walk(capped, "next: {max: 1}")[1:] == ("", 1)


def test_rows_that_come_in_during_the_walk_and_a_late_start_raise_no_alarm():
    def growing(asked):
        return {"rows": page_of(asked), "total": 46 + int(asked.get("page", 1))}

    assert walk(growing, "next: {param: page}")[1] == ""
    assert walk(growing, "next: {param: page, first: 4}", "?page=3")[:2] == (list(range(20, 47)), "")


def test_a_list_goes_on_past_empty_pages_but_not_for_ever():
    def sparse(asked):
        at = len(asked.get("after", ""))
        return {"rows": ROWS[at : at + 1] if at % 9 == 0 else [], "next": "x" * (at + 1) if at < 18 else None}

    assert walk(sparse, "next: {jmes: next, param: after}") == ([0, 9, 18], "", 19)
    _, sign, requests = walk(lambda asked: {"rows": [], "has_more": True}, "next: {param: page}")
    assert (sign, requests) == ("it says that there are more pages", 20)


def test_a_pager_that_never_stops_counting_is_no_alarm():
    def endless(asked):
        rows = "".join(f"<li>{row['id']}</li>" for row in page_of(asked))
        return f"{rows}<a href='?page={int(asked.get('page', 1)) + 1}'>Next</a>"

    ids, sign, _ = walk(endless, "next: a")
    assert (len(ids), sign) == (47, "")


def test_a_page_whose_rows_are_all_filtered_out_is_not_the_end():
    found = walk(lambda asked: {"rows": page_of(asked)}, "next: {param: page}", rows="{jmes: 'rows[?id > `44`]'}")
    assert found[:2] == ([45, 46], "")


def test_a_counter_does_not_take_a_message_for_the_end():
    def limited(asked):
        return {"message": "Slow down"} if "page" in asked else {"rows": ROWS[:10]}

    assert walk(limited, "next: {param: page}")[1] == "its next page is no list (Slow down)"


def test_an_envelope_may_stand_before_the_rows_in_a_pair():
    def pair(asked):
        return [{"page": int(asked.get("page", 1)), "pages": 5}, page_of(asked)]

    assert walk(pair, "next: auto", rows="{jmes: '[1]'}") == (list(range(47)), "", 5)


def test_a_cursor_that_the_server_ignores_is_reported():
    found = walk(lambda asked: {"rows": ROWS[:10], "cursor": "abc"}, "next: {jmes: cursor, param: wrong}")
    assert found[1] == "its cursor leads to a page that came before"


def test_an_offset_and_a_cursor_run_in_the_body():
    def capped(asked):
        return {"rows": ROWS[asked["window"]["from"] :][:7]}

    found = walk(capped, "next: {param: window.from, step: rows}", body='{"window": {"from": 5, "size": 100}}')
    assert found[:2] == (list(range(5, 47)), "")
    assert walk(by_token, "next: {jmes: nextPageToken, param: pageToken}", body="{}")[:2] == (list(range(47)), "")


@pytest.mark.parametrize(("text", "total"), [("40 results", 40), ("Showing 1–2 of 1,234.", 1234), ("2 Treffer", 0)])
def test_total(text, total):
    result = read("rows: li\nfields: {v: li}\ntotal: p", f"<p>{text}</p><li>a<li>b")
    assert result.samples.get("unfinished/p") == (f"it has 2 rows of a stated {total:,} at {HOME}" if total else None)


def test_a_page_with_no_rows_has_no_signature_whatever_else_it_links_to():
    assert read("rows: li\nfields: {v: li}\nfollow: a\nnext: {param: page}", "<a href=/about>x</a>").signature == ""


@pytest.mark.parametrize(
    ("answer", "is_empty"), [('{"rows": []}', True), ('{"rows": [], "error": "Busy"}', False), ('{"other": []}', False)]
)
def test_a_json_list_that_is_there_may_be_empty(answer, is_empty):
    assert read("rows: {jmes: rows}\nfields: {id: {jmes: id}}", answer).matched == is_empty


def test_step_rows_needs_a_counter():
    with pytest.raises(InputError, match="offset"):
        read("rows: li\nnext: {css: a, step: rows}", "")


@pytest.mark.parametrize(
    ("before", "name", "after"),
    [
        ((HOME + "?n=1&q=a%20b", None), "n", (HOME + "?n=2&q=a%20b", None)),
        ((HOME, "q=a+b&n=1"), "n", (HOME, "q=a+b&n=2")),
        ((HOME, "q=a"), "n", (HOME + "?n=2", "q=a")),
        ((HOME, '{"n":"1"}'), "n", (HOME, '{"n":"2"}')),
        ((HOME, '{"q":1}'), "v.n", (HOME, '{"q":1,"v":{"n":2}}')),
        ((HOME + "?v=%7B%7D", None), "v.n", (HOME + "?v=%7B%22n%22%3A2%7D", None)),
        ((HOME + "?page.n=1", None), "page.n", (HOME + "?page.n=2", None)),
    ],
)
def test_a_parameter_is_set_where_the_request_has_it(before, name, after):
    assert Request(*before).with_parameter(name, 2) == Request(*after)


def test_any_cursor_comes_back_as_it_was_and_touches_nothing_else():
    dice = random.Random(0)
    for _ in range(300):
        cursor = "".join(dice.choices('ab=&+ %/#?"\\{é中', k=dice.randint(1, 12)))
        request = Request(HOME + "?q=1", dice.choice([None, "f=1", '{"j":1}']))
        changed = request.with_parameter("after", cursor, prefers_body=dice.random() < 0.5)
        assert changed.parameters() == request.parameters() | {"after": cursor}


def walk_by_offset(way_on):
    """`way_on` gives what an answer says of the following offset, while there is one."""

    def server(asked):
        at = int(next(iter(asked.values()), "0").removeprefix("c"))
        return {"rows": ROWS[at : at + 10]} | (way_on(at + 10) if at < 40 else {})

    return walk(server, "next: auto")


@pytest.mark.parametrize(
    "way_on",
    [
        lambda at: {"links": [{"rel": "self", "href": "/"}, {"rel": "next", "href": f"/?at={at}"}]},
        lambda at: {"link": [{"relation": "next", "url": f"{HOME}?at={at}"}]},
        lambda at: {"hydra:view": {"hydra:next": f"/?at={at}"}},
        lambda at: {"nextRecordsUrl": f"/?at={at}"},
        lambda at: {"paging": {"next": {"after": "x", "link": f"/?at={at}"}}},
        lambda at: {"after": f"c{at}"},
        lambda at: {"offset": f"c{at}"},
    ],
)
def test_auto_follows_links_by_relation_and_bare_cursors(way_on):
    assert walk_by_offset(way_on) == (list(range(47)), "", 5)


def test_a_bare_cursor_is_no_sign_of_more_but_a_link_header_is():
    assert walk(lambda asked: {"rows": ROWS[:10], "cursor": "abc"}, "")[1] == ""
    assert walk(lambda asked: ({"rows": ROWS[:10]}, {"link": '</?at=10>; rel="next"'}), "")[1]


@pytest.mark.parametrize(
    "said",
    [
        {"error_code": 0, "error_msg": "success"},
        {"errorCode": 200},
        {"errorCode": "0000"},
        {"error": "No error"},
        {"error": {"code": 0, "message": "Success"}},
        {"failed": 2},
    ],
)
def test_a_key_for_errors_may_say_that_there_is_none(said):
    assert walk(lambda asked: {"rows": page_of(asked), **said}, "next: {param: page}")[1] == ""


def test_an_error_beside_the_rows_is_reported_on_any_page():
    answer = {"rows": ROWS[:10], "next": "/?at=10", "errors": [{"message": "Timed out"}]}
    result = read("rows: {jmes: rows}\nfields: {id: {jmes: id}}\nnext: auto", json.dumps(answer))
    assert result.next
    assert "Timed out" in result.samples["unfinished/p"]


@pytest.mark.parametrize(
    ("last", "sign"), [({"code": 429, "msg": "Too fast"}, "its next page is no list (Too fast)"), ({"kind": "x"}, "")]
)
def test_a_link_that_leads_to_a_message_does_not_end_the_list(last, sign):
    assert walk(lambda asked: last if asked else {"rows": ROWS[:10], "next": "/?at=10"}, "next: auto")[1] == sign


def test_a_total_that_is_an_estimate_can_be_overruled():
    assert walk(lambda asked: {"rows": page_of(asked), "total": 900}, "next: {param: page}, total: {value: 0}")[1] == ""


def products(*paths):
    edges = [{"node": {"id": n, "price": 5, "liked": True, "tags": [{"name": "a"}], "note": None}} for n in range(3)]
    for number, *keys, last in paths:
        reduce(getitem, keys, edges[number]["node"])[last] = None
    errors = [{"message": "Timed out", "path": ["products", number, "node", *keys]} for number, *keys in paths]
    return {"data": {"products": edges}, "errors": errors}


@pytest.mark.parametrize(("rows", "prefix"), [("data.products", "node."), ("data.products[].node", "")])
@pytest.mark.parametrize(
    ("path", "ids"), [((1, "price"), [0, 2]), ((2, "tags", 0, "name"), [0, 1]), ((1, "liked"), [0, 1, 2])]
)
def test_a_row_waits_where_a_graphql_error_stands_for_a_value_that_is_read(rows, prefix, path, ids):
    fields = ", ".join(f"{name}: {{jmes: {prefix}{name}}}" for name in ("id", "price", "tags", "note"))
    result = read(f"rows: {{jmes: '{rows}'}}\nfields: {{{fields}}}", json.dumps(products(path)))
    assert [item.values["id"] for item in result.items] == ids
    assert "Timed out" in result.samples["unfinished/p"]


def test_a_page_that_is_one_item_fails_with_the_error_of_its_value():
    answer = {
        "data": {"product": {"id": 1, "stock": None}},
        "errors": [{"message": "Busy", "path": ["product", "stock", "n"]}],
    }
    result = read("fields: {id: {jmes: data.product.id}, n: {jmes: data.product.stock.n}}", json.dumps(answer))
    assert (result.items, result.matched, result.error) == ([], False, "Busy")


@pytest.mark.parametrize("query", ["", "?page=2"])
def test_a_graphql_error_neither_stores_a_null_nor_costs_a_stored_value(project, web, query):
    project.site(f"""
        start: URL/api{query}
        pages:
          p: {{rows: {{jmes: "data.products[].node"}}, key: id, fields: {{id: {{jmes: id}}, price: {{jmes: price}}}}}}
    """)
    web["/api"] = data(products((0, "price")))
    assert project.crawl(exits=3) == [{"id": 1, "price": 5}, {"id": 2, "price": 5}]
    web["/api"] = data(products((1, "price")))
    assert [item["price"] for item in project.crawl(exits=3)] == [5, 5, 5]
    assert not any(item.gone_time for item in project.stored())


def test_a_first_run_says_that_auto_found_no_second_page(project, web):
    project.site("start: URL/\npages: {p: {rows: li, fields: {id: li}, next: auto}}")
    web["/"] = "<li>a</li><li>b</li><a href=/rest>The rest</a>"
    project.crawl()
    assert "found no second page" in project.output
    project.crawl()
    assert "found no second page" not in project.output

import pytest
from support.sites import HOME, read
from support.web import page

from crawler.items import digest


@pytest.mark.parametrize(
    ("rule", "body", "url", "sent"),
    [
        ("a.n", "<a class=n href='#'>off</a><a class=n>off</a><a class=n href=2>on</a>", HOME + "2", None),
        ("{param: p, first: 20, step: 20}", "", HOME + "?p=20", None),
        ("{template: '/list-{page}.html'}", "", "https://shop.test/list-2.html", None),
        ("{json: {n: '{page}', q: 'p{page}'}}", "", HOME, '{"n":2,"q":"p2"}'),
        ("{form: {n: '{page}'}, template: /s}", "", "https://shop.test/s", "n=2"),
        ("{jmes: c, format: '?after={}'}", '{"c": "a+/="}', HOME + "?after=a%2B%2F%3D", None),
        (
            "{jmes: c, json: {after: '{}', query: '{ a { id } }'}}",
            '{"c": 7}',
            HOME,
            '{"after":7,"query":"{ a { id } }"}',
        ),
        ("{header: link, regex: '<([^>]+)>; rel=\"next\"'}", "", "https://shop.test/h", None),
    ],
)
def test_next(rule, body, url, sent):
    (link,) = read(f"next: {rule}", body, {"link": '</h>; rel="next"'}).next
    assert (link.url, link.body) == (url, sent)


@pytest.mark.parametrize("body", ['{"c": null}', '{"c": ""}', '{"c": false}', "{}"])
def test_no_cursor_is_no_next_page(body):
    assert read("next: {jmes: c, format: '?after={}'}", body).next == []


def test_a_detail_link_may_be_made_of_fields_and_its_headers_stay_on_one_line():
    page_type = "rows: {jmes: '[*]'}\nfields: {id: {jmes: id}}\ndetail: {value: '/i?id={id}', headers: {X-Id: '{id}'}}"
    result = read(page_type, '[{"id": "a&b\\r\\nEvil: 1"}, {"id": null}]')
    (link,) = result.links
    assert (link.url, link.headers) == ("https://shop.test/i?id=a%26b%0D%0AEvil%3A%201", {"X-Id": "a&b Evil: 1"})


def test_a_form_keeps_its_own_inputs_and_the_page_s_encoding():
    form = """<meta charset=gbk><form id=f action='/s?old=1'><input type=hidden name=t value=汉><input type=checkbox name=off>
        <select name=w><option value=a>A<option value=b>B</select></form>"""
    result = read("follow: {css: option, attr: value, submit: '#f', form: {w: '{}'}}", form.encode("gbk"))
    assert [link.url for link in result.links] == [f"https://shop.test/s?t=%BA%BA&w={w}" for w in "ab"]


def test_follow_all_takes_anchors_and_frames_once_each():
    result = read("follow: all", "<a href=a#1></a><a href=a#2></a><a href='mailto:x'></a><iframe src=/f></iframe>")
    assert result.follow == {"p": [HOME + "a", "https://shop.test/f"]}


def test_the_item_of_a_posted_form_has_the_key_that_earlier_stores_hold(project, web):
    web["/"] = page("<form method=post action=/find><input name=q><input type=hidden name=t value=1></form>")
    web["/find"] = page("<h1>Found</h1>")
    pages = "{home: {follow: {css: form, submit: form, form: {q: a}, page: hit}}, hit: {fields: {h: h1}}}"
    project.site(f"start: URL/\npages: {pages}")
    project.crawl()
    assert web.seen("/find")[0].body == b"q=a&t=1"
    assert project.stored()[0].key == digest("hit", f"{web.url}/find", "t=1&q=a", None, "")

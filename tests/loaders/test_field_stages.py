import json

import pytest
from support.sites import HOME, read, value

from crawler.errors import PageError
from crawler.loaders import processors


@pytest.mark.parametrize(
    ("field", "body", "expected"),
    [
        ("h1", "<h1> A\n<b>b</b>c&nbsp;&lt;d&gt;<script>x</script><style>y</style><!-- z --></h1>", "A bc <d>"),
        ("div", "<div>a<p>b</p>c<br>d<table><tr><td>e<td>f</table><template>t</template></div>", "a b c d e f"),
        ("p", "<p title='a>b'>x &copy y</p>", "x © y"),
        ("p", "<p> </p><p>second</p>", "second"),
        ("script", "<script>a  = 1 // one\nb = '<p>'</script>", "a  = 1 // one\nb = '<p>'"),
        ("{css: p, remove: 's, .ad'}", "<p>a<s>old</s> b<i class=ad>x</i>c</p>", "a bc"),
        ("{css: 'p ::text', join: ''}", "<p>a <b>b</b>c</p>", "a bc"),
        ("{css: 'p::text', many: true}", "<p> a <b>b</b> </p>", ["a"]),
        ("{css: 'a, img', attr: title, many: true}", "<a title=x></a><a></a><img title=y>", ["x", "y"]),
        ("{xpath: 'count(//li)'}", "<li><li>", 2),
        ("{xpath: 'normalize-space(//p)'}", "<p> a  b </p>", "a b"),
        ("{xpath: '//p[has-class(\"x\")]'}", "<p>a<p class='w x'>b", "b"),
        ("{css: p, type: html}", "<p class=a>x<br>y</p>z", '<p class="a">x<br>y</p>'),
        ("{css: a, type: url}", "<base href=/b/><a href=' x?a=1&copy=2#f'>t</a>", "https://shop.test/b/x?a=1&copy=2#f"),
        ("{css: img, type: url}", "<img alt='a href=no' src=i.png>", HOME + "i.png"),
        ("{css: h3, type: url}", "<h3><a href=/x>t</a></h3>", "https://shop.test/x"),
        ("{css: span, type: url}", "<span>Next</span>", None),
        ("{css: b, format: '/s?q={}', type: url}", "<b>a&amp;b #1</b>", "https://shop.test/s?q=a%26b%20%231"),
        ("{css: b, format: '/s?q={}'}", "<b></b>", None),
        ("{css: i, type: bool}", "<i class=icon></i>", True),
        ("{css: i, type: bool}", "<i>No</i>", False),
        ("{css: input, attr: disabled, type: bool}", "<input disabled>", True),
        ("{css: b, type: int, default: 9}", "<b>0</b>", 0),
        ("{css: b, type: price, default: 1.50}", "", 1.5),
        ("{css: b, type: bool, default: yes}", "", True),
        ("{css: b, type: int}", "<b>n/a</b><b>5</b>", None),
        ("{css: b, type: int, many: true}", "<b>n/a</b><b>5</b>", [None, 5]),
        ("{css: b, type: int, join: +}", "<b>1</b><b>2</b>", "1+2"),
        ("[{css: b, type: int}, {css: i, type: int}]", "<b>n/a</b><i>5</i>", 5),
        ("{css: b, process: [{replace: [a, b]}, upper, {split: ;}, {map: {B: 1}}], many: true}", "<b>a; ;c</b>", [1, "C"]),
        ("{regex: 'a(.b)(c)', many: true}", "a\nbc axbc", ["b", "xb"]),
        ("{css: dl, fields: {k: dt, _h: dd, v: {from: _h, type: int}}}", "<dl><dt>a<dd>1</dl>", {"k": "a", "v": 1}),
        ("{jmes: 'a[].b', many: true}", '{"a": [{"b": [1]}, {"b": 0}, {}]}', [[1], 0]),
        ("{jmes: a}", '{"a": " 1 "}', " 1 "),
        ("{jmes: a}", '\ufeff)]}\',\n{"a": 12345678901234567890123}', "12345678901234567890123"),
        ("{jmes: a}", 'callback({"a": "line\nbreak"});', "line\nbreak"),
        ("{jmes: 'length(a)'}", '{"a": null}', None),
        ("{jmes: a, fields: {n: {jmes: n}}, many: true}", '{"a": [{"n": 1}, {"n": 2}]}', [{"n": 1}, {"n": 2}]),
        ("{regex: 'x = (.*)', jmes: '[a, b, \"1\"]', many: true}", "x = {a: !0, b: 'undefined', c: undefined, 1: .5,}; go()", [True, "undefined", 0.5]),
    ],
)  # fmt: skip
def test_a_field(field, body, expected):
    found = value(field, body)
    assert (found, type(found)) == (expected, type(expected))


def test_xml_needs_no_prefixes_keeps_its_case_and_survives_sloppy_ampersands():
    feed = """<?xml version="1.0"?><rss xmlns:dc="d" xmlns:m="m"><item><dc:creator>A&nbsp;&amp; B</dc:creator>
        <link>/x?a=1&b=2</link><pubDate>now</pubDate><m:thumb m:url="t"/><body><![CDATA[<b>a & b</b>]]></body></item></rss>"""
    fields = "{who: creator, link: {css: link, type: url}, at: pubDate, t: {css: thumb, attr: url}, _b: body, b: {from: _b, css: b}}"
    (item,) = read(f"rows: item\nfields: {fields}", feed).items
    assert item.values == {"who": "A & B", "link": "https://shop.test/x?a=1&b=2", "at": "now", "t": "t", "b": "a & b"}


def test_an_xml_record_s_text_keeps_its_parts_apart_and_its_words_whole():
    assert value("r", "<?xml version='1.0'?><r><title>A</title><link>b</link><p>c<i>d</i></p></r>") == "A b cd"


def test_xml_reads_no_local_file(tmp_path):
    (tmp_path / "private").write_text("private words")
    xml = (
        f'<?xml version="1.0"?><!DOCTYPE r [<!ENTITY e SYSTEM "{(tmp_path / "private").as_uri()}">]><r><v>a &e;</v></r>'
    )
    assert "private" not in str(value("v", xml))


@pytest.mark.parametrize(
    ("xpath", "expected"),
    [("//b", ["1", "2"]), ("//li/@id", ["x", "y"]), ("//@id", ["x", "y"]), ("(//b)[1]", ["1", "2"]), ("//i | //b", ["1", "2"]),
     ("//b[1]", ["1", "2"]), ("//text()", ["1", "2"]), ("concat(//b, '//')", ["1//", "2//"]), ("../@id", ["list", "list"])],
)  # fmt: skip
def test_an_xpath_in_a_row_keeps_to_the_row(xpath, expected):
    result = read(
        f"rows: li\nfields: {{v: {{xpath: {json.dumps(xpath)}}}}}",
        "<ul id=list><li id=x><b>1</b><li id=y><b>2</b></ul>",
    )
    assert [item.values["v"] for item in result.items] == expected


def test_rows_without_a_finding_or_a_required_field_or_a_pass_are_not_items():
    page_type = (
        "rows: tr\nwhere: n != `3`\nfields: {shop: {value: x}, name: {css: b, required: true}, n: {css: i, type: int}}"
    )
    result = read(
        page_type, "<table><tr><th>Head<tr><td><b>a</b><i>0</i><tr><td><i>2</i><tr><td><b>c</b><i>3</i></table>"
    )
    assert [item.values for item in result.items] == [{"shop": "x", "name": "a", "n": 0}]
    assert (result.counts["incomplete/p/name"], result.counts["dropped"]) == (1, 1)


def test_hooks_are_called_and_their_errors_fail_only_the_page(tmp_path):
    (tmp_path / "hooks.py").write_text("from os import system\ndef inverse(text):\n    return 1 / int(text)\n")
    assert value("{css: b, process: {call: inverse}}", "<b>4</b>", folder=tmp_path) == 0.25
    with pytest.raises(PageError, match=r"hooks\.inverse\('0'\) raised ZeroDivisionError"):
        value("{css: b, process: {call: inverse}}", "<b>0</b>", folder=tmp_path)
    with pytest.raises(Exception, match="no function 'system'"):
        value("{css: b, process: {call: system}}", "<b>0</b>", folder=tmp_path)


@pytest.mark.parametrize(
    ("field", "body", "words"),
    [
        ("{regex: '(a|aa)+$'}", "a" * 200 + "b", "took more than"),
        ("div", "<div>" * 100_000 + "</span>" * 100_000, "nested more than 512"),
        ("{jmes: a}", "[" * 100_000, "nested more than"),
    ],
    ids=["regex", "elements", "json"],
)
def test_a_page_past_a_limit_fails_and_says_so(field, body, words, monkeypatch):
    monkeypatch.setattr(processors, "REGEX_SECONDS", 0.05)
    with pytest.raises(PageError, match=words):
        value(field, body)


@pytest.mark.parametrize("body", [b"", b"<meta", b"\0\0\xff", b"<", b"<?xml", b"null"])
def test_junk_matches_nothing(body):
    assert not read("fields: {a: h1, b: {jmes: b}, c: {xpath: //i/..}}\nfollow: all", body).matched


@pytest.mark.parametrize(
    ("text", "steps", "expected"),
    [
        ("eyJhIjogIsOpPz4-In0", "{decode: base64}, {jmes: a}", "é?>>"),
        ("no base64!", "{decode: base64}", None),
        ("a%20b+%C3%A9", "{decode: url}", "a b+é"),
        ("a b/é", "{encode: url}", "a%20b%2F%C3%A9"),
        ("é?", "{encode: base64}", "w6k/"),
    ],
)
def test_steps_decode_and_encode(text, steps, expected):
    assert value(f"{{css: p, process: [{steps}]}}", f"<p>{text}") == expected

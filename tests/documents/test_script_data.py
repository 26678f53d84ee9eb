import json
import random

import pytest

from crawler.documents.json_ld import linked, read_scripts
from crawler.documents.json_text import Incomplete, Jmes, parse_json, read_json
from crawler.documents.next_data import component_props
from crawler.errors import UnreadableError


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("function (id) { if (/[}']/.test(id)) return {id: id / 2} /* } */ }", None), ("(a, b) => ({a, b})", None),
        ("x => x + '}'", None), ("window.config.a[0]", None), ("2 * 3", None), ("a ? 1 : 2", None), ("`${a}`", None),
        ("'a' + b", None), ("'a'.length", None), ("/a,}/g", None), ("new Date()", None), ("010", None), ("1 + 2", None),
        ("// it's {\n 1 /* \" */", 1), ("'it\\'s \\x41\\u{1F600}\\ud83d\\ude00'", "it's A😀😀"), ("'a' + \"b\" + `c`", "abc"),
        ("0x1F", 31), ("-.5e1", -5), ("1_000", 1000), ("12n", 12), ("!0", True), ("void 0", None), ("[1,,2,]", [1, None, 2]),
        ("new Date(1714590000000)", "2024-05-01T19:00:00+00:00"), ("new Date(2024, 4, 1, 19)", "2024-05-01T19:00:00"),
        ("new Date(Date.UTC(2024, 0))", "2024-01-01T00:00:00+00:00"), ("new Date('2024-05-01')", "2024-05-01"),
        ("JSON.parse('{\"a\": \"\\\\u00e9\"}')", {"a": "é"}), ("JSON.parse(decodeURIComponent('%5B1%5D'))", [1]),
        ("{f() { return 1 }, get g() {}, ...rest, [k]: 1, short, 2: 3}", {"short": None, "2": 3}), ("new Map([['a', 1]])", {"a": 1}),
    ],
)  # fmt: skip
def test_a_value_in_a_script_is_right_or_null_and_hides_nothing(source, expected):
    assert read_json(f"{{before: 1, it: {source}, after: 'b'}}; go()") == {"before": 1, "it": expected, "after": "b"}


def test_json_inside_a_string():
    quoted = json.dumps(json.dumps({"a": 'say "é"'}))
    for source in (f"JSON.parse({quoted});", quoted, quoted[1:-1], f"/* state */ JSON.parse({quoted})"):
        assert read_json(source) == {"a": 'say "é"'}


@pytest.mark.parametrize(
    "source", ['{"a": [1, 2', '{"a": 1 "b": 2}', '{"a": "x "y" z"}', "JSON.parse(text)", "[Sale] shoes", "{a b}"]
)
def test_what_begins_as_data_and_cannot_be_read_says_so(source):
    assert parse_json(source) is None
    with pytest.raises(UnreadableError):
        read_json(source)


def test_code_is_a_problem_only_where_it_is_what_was_asked_for():
    source = "{price: base * 2, book: {name: 'Tides', buy: function () {}}}"
    assert Jmes("book").pick(source) == {"name": "Tides", "buy": None}
    with pytest.raises(UnreadableError, match=r"base \* 2"):
        Jmes("price").pick(source)
    assert Jmes("a").pick(Incomplete({"a": 1}, "lacks b")) == 1
    with pytest.raises(UnreadableError, match="lacks b"):
        Jmes("b").pick(Incomplete({"a": 1}, "lacks b"))


@pytest.mark.parametrize("call", ['}("Lamp",{},Array(1)));', '})("Lamp",{},Array(1));'])
def test_nuxt_2(call):
    source = "window.__NUXT__=(function(a,b,c,d){b.name=a;b.self=b;c[0]=b;return {data:[{item:b,all:c,none:d}]}" + call
    item = {"name": "Lamp", "self": None}
    assert read_json(source) == {"data": [{"item": item, "all": [item], "none": None}]}


def test_nuxt_3():
    flat = [["ShallowReactive", 1], {"data": 2}, {"name": 3, "sizes": 4, "day": 6, "tags": 7, "no": -1, "up": 1, "by": 8},
            "Lamp", [5, 5], 3, ["Date", "2024-05-01"], ["Set", 3], ["Map", 3, 5]]  # fmt: skip
    data = {
        "name": "Lamp",
        "sizes": [3, 3],
        "day": "2024-05-01",
        "tags": ["Lamp"],
        "no": None,
        "up": None,
        "by": {"Lamp": 3},
    }
    assert read_json(json.dumps(flat)) == {"data": data}
    assert read_json('[{"data": 1}, 2]') == [{"data": 1}, 2]


def test_references_that_multiply_are_refused(monkeypatch):
    monkeypatch.setattr("crawler.documents.object_graphs.MAX_VALUES", 1000)
    with pytest.raises(UnreadableError, match="more than"):
        read_json(json.dumps([["Reactive", 1], *([n, n] for n in range(2, 60)), 0]))


def test_next_js_rows_are_joined_across_scripts():
    card = ["$", "$L1", None, {"product": {"price": "$$5", "text": "$2", "day": "$D2024-05-01", "no": "$undefined"}}]
    again = ["$", "$L1", None, {"same": "$0:props:children:0:props:product:price"}]
    stream = f'1:I[7,[],""]\n:HL["/a.css"]\n0:{json.dumps(["$", "div", None, {"children": [card, "$L3"]}])}\n2:T5,é\nab3:{json.dumps(again)}\n'
    scripts = [f"self.__next_f.push([1,{json.dumps(stream[at : at + 50])}])" for at in range(0, len(stream), 50)]
    assert component_props(scripts) == [
        {"product": {"price": "$5", "text": "é\nab", "day": "2024-05-01", "no": None}},
        {"same": "$5"},
    ]
    with pytest.raises(UnreadableError, match="cut short"):
        component_props(scripts[:2])


def test_json_ld_with_type_lists_and_references():
    found = read_scripts([
        '{"@graph": [{"@id": "#car", "@type": ["schema:Product", "Car"], "brand": {"@id": "#b"}, "see": {"@id": "#unknown"}}]}',
        '{"@id": "#b", "@type": "https://schema.org/Brand", "name": "Acme", "makes": {"@id": "#car"}}', "", '{"cut": [',
    ])  # fmt: skip
    nodes = linked(found.nodes)
    assert Jmes("""[?"@type"=='Product'].brand.name""")(nodes) == ["Acme"]
    assert Jmes("""[?contains("@type", 'Car')].[brand.makes, see]""")(nodes) == [[{"@id": "#car"}, {"@id": "#unknown"}]]
    assert Jmes("""[?"@type"!='Car']."@type\"""")(nodes) == ["Brand"]
    assert found.faults == ['{"cut": [']


def test_any_text_gives_data_or_a_reason():
    chance = random.Random(0)
    pieces = [
        *"{}[](),:;'\"`/\\+-!.=a1 ",
        "(function(a){",
        "return ",
        "new Date(",
        "Array(",
        "JSON.parse(",
        "a.b=",
        "//",
        "/*",
        "Set(",
    ]
    for _ in range(10_000):
        source = (
            chance.choice(["{a:", "[", "(function(a){"])
            + "".join(chance.choices(pieces, k=chance.randint(1, 12)))
            + chance.choice(["}", "]", "}([]))"])
        )
        json.dumps(parse_json(source))

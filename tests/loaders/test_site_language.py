"""Hooks, page-wide fields, columns, tests on rows, and rows from values."""

import json

import pytest
from support.sites import HOME, load, read, value

from crawler.documents.page import Page
from crawler.loaders.reader import compile_site
from crawler.tasks import Task


def values(page_type, body, **options):
    return [item.values for item in read(page_type, body, **options).items]


def test_a_hook_splits_drops_and_extends_items_and_its_error_costs_one_row(tmp_path):
    (tmp_path / "hooks.py").write_text(
        "def sizes(item):\n"
        "    if item['_sizes'] != 'none':\n"
        "        return [item | {'size': size} for size in item['_sizes'].split(',')]\n"
    )
    page_type = "rows: li\nfields: {name: b, _sizes: i}\ncall: sizes\nwhere: size != 'M'\nkey: [name, size]"
    result = read(page_type, "<li><b>Oak</b><i>S,M,L</i><li><b>Elm</b><i>none</i><li><b>Ash</b>", folder=tmp_path)
    assert [item.values for item in result.items] == [{"name": "Oak", "size": "S"}, {"name": "Oak", "size": "L"}]
    assert len({item.key for item in result.items}) == 2
    assert result.counts["hook_failed/p"] == 1
    assert "hooks.sizes raised AttributeError" in result.samples["hook_failed/p"]


def test_the_items_that_a_hook_makes_of_one_page_have_their_own_keys_and_lists(tmp_path):
    (tmp_path / "hooks.py").write_text("def twice(item):\n    return [item, item]\n")
    one, other = read("fields: {tags: {css: b, many: true}}\ncall: twice", "<b>x</b>", folder=tmp_path).items
    assert one.key != other.key
    assert one.values["tags"] is not other.values["tags"]


def test_no_two_items_share_a_list():
    fields = "{n: b, a: {css: u, many: true, default: [x]}, b: {css: h1, many: true, in: page}}"
    one, other = values(f"rows: li\nfields: {fields}", "<h1>t</h1><li><b>1</b><li><b>2</b>")
    one["a"].append("y"), one["b"].append("y")
    assert other == {"n": "2", "a": ["x"], "b": ["t"]}


def test_a_field_of_the_whole_page_makes_no_row_of_its_own():
    page_type = "rows: li\nfields: {name: b, season: {css: h1, in: page, format: '{} {name}'}, h: {css: h1, in: page}}"
    assert values(page_type, "<h1>May</h1><li><li><b>Fair</b>") == [{"name": "Fair", "season": "May Fair", "h": "May"}]


COLUMNS = "rows: tr\nfields: {name: {column: name}, fee: {column: Fee, type: int}}"
HEAD = "<tr><th>Name<th>Fee:"


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        (f"{HEAD}<tr><td rowspan=2>a<td>1<tr><td>2<tr><td>b<td>3", [("a", 1), ("a", 2), ("b", 3)]),
        ("<tr><td colspan=2>Title<tr><td>Fee<td>Name<tr><td>0<td>a<tr><td>Fee<td>Name<tr><td>2<td>b", [("a", 0), ("b", 2)]),
        (f"{HEAD}<tr><td colspan=2>June<tr><th>a<td>1<tr><th>Fee<th>Name<tr><td>2<td>b", [("a", 1), ("b", 2)]),
        ("<thead><tr><th rowspan=2>Name<th colspan=2>Cost<tr><th>Tax<th>Fee<sup>1</sup><tbody><tr><td>a<td>9<td>1", [("a", 1)]),
        (f"{HEAD}<tr><td>a<td>1</table><table><tr><th>Fee<th>NAME<tr><td>2<td>b", [("a", 1), ("b", 2)]),
        (f"{HEAD}<tr><td>a<tr><td rowspan=0>b<td>1<tr><td>2", [("a", None), ("b", 1), ("b", 2)]),
        ("<tr><th>Other<th>Things<tr><td>a<td>1", []),
    ],
)  # fmt: skip
def test_columns_go_by_their_headings(table, expected):
    assert [(row["name"], row["fee"]) for row in values(COLUMNS, f"<table>{table}</table>")] == expected


def test_a_selector_looks_inside_a_column_s_cell_and_a_page_has_all_its_cells():
    table = "<table><tr><th>A<th>Notes<tr><td><a href=a>a</a><td><a href=1>x</a><tr><td>b<td>y</table>"
    assert value("{column: notes, css: a, type: url}", table) == HOME + "1"
    assert value("{column: notes, many: true}", table) == ["x", "y"]


def test_a_csv_has_columns_too():
    page_type = "rows: {jmes: '[*]'}\nfields: {code: {column: post CODE}}"
    assert values(page_type, "Name,Post code\nOak,00501\n", headers={"content-type": "text/csv"}) == [{"code": "00501"}]


@pytest.mark.parametrize(
    ("rows", "body"),
    [
        ("{jmes: html, css: tr}", json.dumps({"ad": "<tr><td><b>no", "html": "<tr><td><b>é</b><tr><td><b>b</b>"})),
        ("li", json.dumps({"html": '<li><b class="x">é</b></li><li><b>b</b></li>'})),
        ("{regex: '<p>(.*?)</p>', process: {split: <br>}}", "<p><b>é</b><br><b>b</b></p>"),
    ],
)
def test_rows_come_from_processed_values_and_from_html_in_json(rows, body):
    assert values(f"rows: {rows}\nfields: {{name: b}}", body) == [{"name": "é"}, {"name": "b"}]


def test_a_field_reads_html_in_a_json_row():
    body = json.dumps([{"title": {"rendered": "<p>A &amp; B</p>"}}])
    assert values("rows: {jmes: '[*]'}\nfields: {t: {jmes: title.rendered, css: p}}", body) == [{"t": "A & B"}]


def test_markdown_has_absolute_links_real_images_and_plain_tables():
    body = """<div><h2>Tea</h2><p>A <a href=x>*link*</a><script>no</script> <img src=data: data-src=/i.png alt=i></p>
        <table><tr><th colspan=2>H<tr><td>a<br>b<td>c</table></div>"""
    assert value("{css: div, type: markdown}", body).split("\n") == [
        "## Tea", "", rf"A [\*link\*]({HOME}x) ![i](https://shop.test/i.png)", "",
        "| H | H |", "| --- | --- |", "| a b | c |",
    ]  # fmt: skip
    assert value("{jmes: a, type: markdown}", '{"a": "<b>x</b>"}') == "**x**"


@pytest.mark.parametrize(
    ("where", "row", "sample"),
    [
        ("a > `10`", {"a": "30"}, "it compares '30' with 10; give the field a type"),
        ("a == `10`", {"a": "10"}, "give the field a type"),
        ("a > `10`", {"b": 1}, "it compares null with 10"),
        ("!contains(a, 'x')", {"b": 1}, "contains() was given null"),
        ("a && a > `10`", {"b": 1}, None),
        ("a > `10`", {"a": 3}, None),
    ],
)
def test_where_says_when_it_drops_a_row_that_it_cannot_judge(where, row, sample):
    result = read(f'fields: {{a: {{jmes: a}}, b: {{jmes: b}}}}\nwhere: "{where}"', json.dumps(row))
    assert (result.items, result.counts["unjudged/p"]) == ([], bool(sample))
    assert (sample or "") in result.samples.get("unjudged/p", "")


@pytest.mark.parametrize(("body", "goes_on"), [("<li>2020<li>2030", True), ("<li>2030<li>2020", False)])
def test_until_looks_at_the_last_row_even_if_that_is_dropped(body, goes_on):
    page_type = "rows: li\nfields: {y: li}\nwhere: y > '2027'\nnext: {param: page, until: \"y < '2027'\"}"
    assert bool(read(page_type, body).next) == goes_on


def test_a_link_with_each_is_one_request_for_each_value():
    page_type = "fields: {_n: b}\nfollow: {value: '/l/{n:02}?k={k}', each: {n: {from: 1, to: '{_n}'}, k: [a b]}}"
    assert [(link.url, link.data) for link in read(page_type, "<b>2</b>").links] == [
        ("https://shop.test/l/01?k=a%20b", {"n": 1, "k": "a b"}),
        ("https://shop.test/l/02?k=a%20b", {"n": 2, "k": "a b"}),
    ]
    (link,) = read("follow: {form: {y: '{y}'}, each: {y: [2024]}}", "<a href=elsewhere>x</a>").links
    assert (link.url, link.body) == (HOME, "y=2024")


def test_only_the_helpers_that_a_later_page_names_travel_along_follow():
    readers = compile_site(load(f"""
        start: {HOME}
        pages:
          list: {{fields: {{_season: h1, _source: {{builtin: html}}}}, follow: {{css: a, page: event}}}}
          event: {{fields: {{title: {{css: h2, format: "{{_season}} {{}}"}}}}}}
    """))  # fmt: skip
    helpers = readers["list"].read(Page(HOME, b"<h1>Spring</h1><a href=x>x</a>")).helpers
    assert helpers == {"_season": "Spring"}
    (item,) = readers["event"].read(Page(HOME, b"<h2>Fair</h2>"), Task("id", HOME, helpers=helpers)).items
    assert item.values == {"title": "Spring Fair"}


def test_a_time_counted_from_now_is_marked_and_is_no_part_of_a_row_s_key():
    page_type = "rows: li\nfields: {name: b, at: {css: i, type: datetime}}"
    one, other = (read(page_type, f"<li><b>a</b><i>{n} hours ago</i>").items[0] for n in (2, 3))
    assert one.precision["at"] >= 3600
    assert one.key == other.key


@pytest.mark.parametrize("rows", [r"{css: 'p ::text', regex: '\w+ \d+'}", "{xpath: '//p/text() | //p/i'}"])
def test_a_line_keeps_its_place_when_narrowed_or_among_elements(rows):
    body = "<h2>2023</h2><p>May 4<br><i>May 5</i></p><h2>2024</h2><p>June 6</p>"
    found = values(f"rows: {rows}\nfields: {{day: {{regex: '\\w+ \\d+'}}, year: {{xpath: 'preceding::h2[1]'}}}}", body)
    assert [(one["day"], one["year"]) for one in found] == [("May 4", "2023"), ("May 5", "2023"), ("June 6", "2024")]

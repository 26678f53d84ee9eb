import json
import textwrap

import pytest
from support.sites import load

from crawler.authoring.sources import find_kept
from crawler.documents.page import Page
from crawler.errors import InputError
from crawler.loaders.reader import compile_site
from crawler.snapshots.reading import open_page

SITE = "https://shop.test"
NAMES = ["Anchor", "Beacon", "Cargo", "Diesel", "Engine", "Ferry", "Grain", "Harbour"]


def site(fields, more=""):
    pages = f"{{list: {{follow: {{css: li a, page: post}}}}, post: {{fields: {{{fields}}}}}}}"
    return f"start: {SITE}/\npages: {pages}\n{textwrap.dedent(more)}"


def publish(sim, post, count=8):
    sim.pages = {"/": "".join(f'<li><a href="/p/{n}">read</a></li>' for n in range(count))}
    sim.pages |= {f"/p/{n}": post(n, NAMES[n % 8]) for n in range(count)}


def read(change, n):
    page = Page(SITE, change.sim.pages[f"/p/{n}"].encode())
    return compile_site(load(change.text))["post"].read(page).items[0].values


@pytest.mark.parametrize("keeping", ["", "keep_pages: false"])
@pytest.mark.parametrize("since", [2, 36])
def test_items_stored_since_the_redesign_do_not_mislead(sim, repair_now, since, keeping):
    text = site("title: h1", f"incremental: true\n{keeping}")
    publish(sim, lambda n, name: f"<h1>{name} {n}</h1>", 4)
    sim.run(text)
    publish(sim, lambda n, name: f'<h1>Issue {n + 100}</h1><p class="headline">{name} {n}</p>', 4 + since)
    sim.run(text)
    assert read(repair_now(text), 5) == {"title": "Ferry 5"}


def test_a_list_stays_a_list_where_few_items_have_several_values(sim, repair_now):
    def links(n):
        return ", ".join(f'<a href="/t">{topic}</a>' for topic in NAMES[n % 5 : n % 5 + 1 + (n == 23)])

    text = site("title: h1, topics: {css: .cats a, many: true}")
    publish(sim, lambda n, name: f'<h1>Post {n}</h1><p class="cats">{links(n)}</p>', 60)
    sim.run(text)
    publish(sim, lambda n, name: f'<h1>Post {n}</h1><p class="terms">{links(n)}</p><a href="/">Home</a>', 60)
    assert read(repair_now(text), 23)["topics"] == ["Diesel", "Engine"]


HELPER = "title: h1, _id: .id, api: {value: '/api/{_id}'}"


@pytest.mark.parametrize("ran_since", [False, True])
def test_a_helper_is_mended_from_the_kept_pages(sim, repair_now, ran_since):
    publish(sim, lambda n, name: f'<h1>{name}</h1><i class="id">ab{n}</i>')
    sim.run(site(HELPER))
    publish(sim, lambda n, name: f'<h1>{name}</h1><u class="code">ab{n}</u>')
    if ran_since:
        sim.run(site(HELPER))
    change = repair_now(site(HELPER))
    assert read(change, 3) == {"title": "Diesel", "api": "/api/ab3"} and "_id: .code" in change.result.diff()


def test_without_kept_pages_a_helper_is_left_alone(sim, repair_now):
    text = site(HELPER, "keep_pages: false")
    publish(sim, lambda n, name: f'<h1>{name}</h1><i class="id">ab{n}</i>')
    sim.run(text)
    publish(sim, lambda n, name: f'<h1>{name}</h1><u class="code">ab{n}</u>')
    change = repair_now(text)
    assert change.states["post.fields._id"] == "broken" and not change.result.diff()


def test_a_helper_that_holds_an_object(sim, repair_now):
    def post(script_id, wrap):
        def page(n, name):
            data = json.dumps(wrap({"sku": f"ab{n}", "views": len(script_id), "stock": n}))
            return f'<h1>{name}</h1><script id="{script_id}" type="application/json">{data}</script>'

        return page

    text = site("title: h1, _state: {css: '#old', jmes: item}, sku: {from: _state, jmes: sku}")
    publish(sim, post("old", lambda item: {"item": item}))
    sim.run(text)
    publish(sim, post("state", lambda item: {"props": {"product": item}}))
    change = repair_now(text)
    assert (
        change.states["post.fields._state"] == "mended"
        and change.states["post.fields.sku"] == "works"
        and read(change, 2)["sku"] == "ab2"
    )


def test_values_that_all_changed_are_found_by_their_old_label(sim, repair_now):
    text = site("title: h1, fee: {css: .fee, type: price}")
    publish(sim, lambda n, name: f'<h1>{name}</h1><p><b>Fee:</b> <i class="fee">${n + 10}.50</i></p>')
    sim.run(text)
    publish(sim, lambda n, name: f"<h1>{name}</h1><dl><dt>Tax<dd>$1.{n}0<dt>Fee<dd>${n + 30}.75</dl>")
    assert read(repair_now(text), 1)["fee"] == 31.75


def test_values_that_changed_in_the_same_template_need_no_repair(sim, repair_now):
    text = site("title: h1, fee: {css: .fee, type: price}")
    publish(sim, lambda n, name: f'<h1>{name}</h1><i class="fee">${n + 10}.50</i>')
    sim.run(text)
    publish(sim, lambda n, name: f'<h1>{name}</h1><i class="fee">${n + 30}.75</i>')
    assert set(repair_now(text).states.values()) == {"works"}


def test_each_kept_version_of_a_page_can_be_found(sim):
    for word in ("first", "second"):
        publish(sim, lambda n, name, word=word: f"<h1>{name}</h1><p>{word}</p>")
        sim.run(site("title: h1"))
    config = load(site("title: h1")).site
    kept = [find_kept(sim.store, config, f"{SITE}/p/1", None, back) for back in (1, 2)]
    assert [open_page(sim.store, "shop", one).text for one in kept] == ["Beacon second", "Beacon first"]
    with pytest.raises(InputError, match="are 1 to 2"):
        find_kept(sim.store, config, f"{SITE}/p/1", None, 3)
    with pytest.raises(InputError, match="keeps no"):
        find_kept(sim.store, config, f"{SITE}/p/99", None)


def table(headings, row, count=8):
    """`row` gives a row's cells, by its number."""
    rows = "".join("<tr>" + "".join(f"<td>{cell}" for cell in row(n)) for n in range(count))
    return {"/list/1": f"<table><thead><tr><th>{'<th>'.join(headings)}<tbody>{rows}</table>"}


def columns(**fields):
    written = ", ".join(f"{name}: 'td:nth-child({place})'" for name, place in fields.items())
    return f"pages: {{list: {{rows: tbody tr, key: name, fields: {{{written}}}}}}}"


def test_a_field_that_has_come_under_another_heading_does_not_work(redesign):
    old = table(["Name", "Berth", "Owner"], lambda n: [NAMES[n], f"Quay {n}", f"Firm {n}"])
    new = table(["Name", "Owner"], lambda n: [NAMES[n], f"Firm {n}"])
    change = redesign(columns(name=1, berth=2), old, new)
    assert change.states["list.fields.berth"] == "broken"
    assert not change.result.edits


def test_a_column_that_has_moved_and_changed_is_found_by_its_heading(redesign):
    old = table(["Name", "Berth", "Owner"], lambda n: [NAMES[n], f"Quay {n}", f"Firm {n}"])
    new = table(["Name", "Owner", "Berth"], lambda n: [NAMES[n], f"Firm {n}", f"Quay {n + 20}"])
    change = redesign(columns(name=1, berth=2), old, new)
    assert "berth: {column: Berth}" in change.text
    assert not change.is_proven


def test_the_name_of_a_group_of_rows_is_no_heading_of_a_column(redesign):
    def rows(numbers):
        return "".join(f"<tr><td>{NAMES[n]}<td>Quay {n}" for n in numbers)

    groups = (
        f"<tr class=group><th colspan=2>North{rows(range(4))}<tr class=group><th colspan=2>South{rows(range(4, 8))}"
    )
    old = table(["Berth", "Name"], lambda n: [f"Quay {n}", NAMES[n]])
    change = redesign(columns(name=2, berth=1), old, {"/list/1": f"<table><thead><tr><th>Name<th>Berth<tbody>{groups}"})
    assert "name: {column: Name}, berth: {column: Berth}" in change.text
    assert all("8 of 8" in check.evidence for check in change.result.checks if check.field)


def test_a_label_may_end_in_a_count(sim, repair_now):
    def post(n, name):
        parent = f"<tr><td>parent {n - 1}<td><a href=/x>c{n - 1}ab</a>" if n else ""
        return f"<h1>{name}</h1><table>{parent}<tr><td>child {n + 1}<td><a href=/x>c{n + 1}ab</a></table>"

    text = site("title: h1, parent: .parent")
    publish(sim, lambda n, name: f"<h1>{name}</h1>" + f'<i class="parent">c{n - 1}ab</i>' * bool(n))
    sim.run(text)
    publish(sim, post)
    change = repair_now(text)
    assert [read(change, n)["parent"] for n in (0, 3)] == [None, "c2ab"]


def test_a_list_in_another_order_is_offered(sim, repair_now):
    def tags(n, step):
        return "".join(f"<a href=/t>{tag}</a>" for tag in NAMES[n % 5 : n % 5 + 3][::step])

    text = site("title: h1, tags: {css: .tags a, many: true}")
    publish(sim, lambda n, name: f"<h1>Post {n}</h1><p class=tags>{tags(n, 1)}</p>")
    sim.run(text)
    publish(sim, lambda n, name: f"<h1>Post {n}</h1><p class=terms>{tags(n, -1)}</p>")
    change = repair_now(text)
    assert "tags: {css: .terms a, many: true}" in change.text
    assert "'tags' would change in 8 of 8" in change.objections


def test_of_two_links_in_each_entry_one_is_followed(sim, repair_now):
    text = site("title: h1")
    publish(sim, lambda n, name: f"<h1>{name}</h1>")
    sim.run(text)
    entry = '<tr><td class=link><a href="/post/{0}">post</a> | <a href="/post/{0}?files">files</a>'
    sim.pages = {"/": f"<table>{''.join(map(entry.format, range(8)))}</table>"}
    sim.pages |= {f"/post/{n}{end}": f"<h1>{NAMES[n]}</h1>" for n in range(8) for end in ("", "?files")}
    assert repair_now(text).result.checks[0].evidence.startswith("finds 8 links")


@pytest.mark.parametrize(("heading", "mend"), [("Previous day", "{column: Cases"), ("Confirmed", "{column: Confirmed")])
def test_a_mend_is_only_offered_where_the_old_heading_now_has_other_values(redesign, heading, mend):
    text = "pages: {list: {rows: tbody tr, key: name, fields: {name: td, cases: {css: b, type: int}}}}"
    old = table(["Name", "Cases"], lambda n: [NAMES[n], f"<b>{100 + 37 * n}</b>"])
    new = table(["Name", "Cases", heading], lambda n: [NAMES[n], 110 + 39 * n, 100 + 37 * n])
    change = redesign(text, old, new)
    assert f"cases: {mend}" in change.text
    assert not change.is_proven


@pytest.mark.parametrize(("heading", "is_proven"), [("Confirmed", True), ("Yesterday", False)])
def test_a_renamed_column_is_proven_unless_it_names_the_past(redesign, heading, is_proven):
    text = "pages: {list: {rows: tbody tr, key: name, fields: {name: td, cases: {css: b, type: int}}}}"
    old = table(["Name", "Cases"], lambda n: [NAMES[n], f"<b>{100 + 37 * n}</b>"])
    assert redesign(text, old, table(["Name", heading], lambda n: [NAMES[n], 100 + 37 * n])).is_proven == is_proven


def test_a_json_key_is_a_label(redesign):
    text = "pages: {list: {rows: {jmes: '[*]'}, key: name, fields: {name: {jmes: name}, price: {jmes: price}}}}"
    old = [{"name": name, "price": 100 + 37 * n} for n, name in enumerate(NAMES)]
    new = [{"name": one["name"], "offer": {"price": one["price"] + 9, "previousPrice": one["price"]}} for one in old]
    change = redesign(text, {"/list/1": json.dumps(old)}, {"/list/1": json.dumps(new)})
    assert "price: {jmes: offer.price}" in change.text
    assert not change.is_proven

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

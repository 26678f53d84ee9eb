"""Mends where the stored values do not come back letter for letter, or not where they were."""

import json

import pytest

BERTHS = ["Alder", "Birch", "Cedar", "Damson", "Elm", "Fir", "Gorse", "Hazel", "Ivy", "Juniper"]


def terms(holder, year=2025, mark="", more=""):
    rules = "".join(
        f"<p>The {name} berth is let by the week, and rule {n} says who pays.{mark}</p>"
        for n, name in enumerate(BERTHS)
    )
    body = f'<div class="{holder}"><p>In force since {year}.</p>{rules}{more}</div>'
    return {
        "/list/1": f"<nav>Harbour, berths and fees</nav><main><p>Print this page</p>{body}</main><footer>The office</footer>"
    }


def page_with(field):
    return f"pages: {{terms: {{fields: {{text: {field}}}}}}}"


def test_a_long_text_in_which_a_word_has_changed(redesign):
    change = redesign(page_with(".legal"), terms("legal"), terms("prose", 2026))
    assert change.column("text")[0].startswith("In force since 2026.") and change.is_proven


def test_a_long_text_that_has_gained_a_clause_is_only_offered(redesign):
    clause = "<p>Dogs must be kept on a lead along the quay, and no one may fish from the pontoons after dark in any season.</p>"
    change = redesign(page_with(".legal"), terms("legal"), terms("prose", more=clause))
    assert change.column("text")[0].endswith("in any season.") and not change.is_proven


def test_another_text_on_the_same_subject_is_no_mend(redesign):
    notes = "".join(
        f"<p>Who pays by rule? {name} says the week is let, and the berth {n}.</p>" for n, name in enumerate(BERTHS)
    )
    assert not redesign(page_with(".legal"), terms("legal"), {"/list/1": f"<main>{notes}</main>"}).result.edits


def test_a_text_without_spaces(redesign):
    text = "港の桟橋は週ごとに貸し出され、料金は利用者が前もって事務所に支払うものとします。夜間の釣りは禁止されています。{}年から有効。"
    old = {"/list/1": f'<p>港</p><p class="legal">{text.format(2025)}</p>'}
    new = {"/list/1": f'<p>港</p><p class="prose">{text.format(2026)}</p>'}
    assert redesign(page_with(".legal"), old, new).column("text") == [text.format(2026)]


@pytest.mark.parametrize("new_mark", ["pin", "permalink"])
def test_a_remove_is_kept_or_mended(redesign, new_mark):
    old = terms("legal", mark='<a class="pin" href="#">link</a>')
    new = terms("prose", mark=f'<a class="{new_mark}" href="#">link</a>')
    change = redesign(page_with("{css: .legal, remove: .pin}"), old, new)
    assert change.is_whole_again() and change.is_proven


def test_a_short_text_keeps_its_remove(redesign):
    def shop(name):
        rows = (f'<li><b class="{name}">{berth} <i class="badge">new</i> quay</b></li>' for berth in BERTHS)
        return {"/list/1": "".join(rows)}

    change = redesign("pages: {list: {rows: li, fields: {name: {css: .a, remove: .badge}}}}", shop("a"), shop("b"))
    assert change.is_whole_again() and "remove: .badge" in change.text


@pytest.mark.parametrize("kind", ["markdown", "html"])
@pytest.mark.parametrize("words", [1, 12])
def test_markdown_and_html(redesign, kind, words):
    def handbook(holder):
        pages = {"/list/1": "".join(f'<a href="/t/{name}">{name}</a>' for name in BERTHS)}
        for name in BERTHS:
            body = f"<h2>{name}</h2><p>See <a href='/x'>the {name} rules</a>{f' and sign for {name}' * words}.</p>"
            pages[f"/t/{name}"] = f'<nav>Handbook</nav><div class="{holder}">{body}</div><footer>The works</footer>'
        return pages

    text = (
        f"pages: {{list: {{follow: {{css: a, page: tool}}}}, tool: {{fields: {{body: {{css: .old, type: {kind}}}}}}}}}"
    )
    change = redesign(text, handbook("old"), handbook("new"))
    assert f"css: .new, type: {kind}" in change.text and change.is_proven


def table(**columns):
    head = "".join(f"<th>{name}</th>" for name in ("Berth", *columns))
    rows = (
        "".join(f"<td>{cell}</td>" for cell in (name, *(figure(n) for figure in columns.values())))
        for n, name in enumerate(BERTHS)
    )
    return {
        "/list/1": f"<table><thead><tr>{head}</tr></thead><tbody>{''.join(f'<tr>{row}</tr>' for row in rows)}</tbody></table>"
    }


def totals(selector):
    return f"pages: {{list: {{rows: tbody tr, key: name, fields: {{name: td, total: {{{selector}, type: int}}}}}}}}"


@pytest.mark.parametrize("selector", ["column: Ships", "css: 'td:nth-child(2)'"])
def test_figures_that_have_moved_on_are_offered(redesign, selector):
    old = table(Ships=lambda n: 100 + 37 * n)
    new = table(Today=lambda n: 3 + n, Total=lambda n: 103 + 38 * n)
    change = redesign(totals(selector), old, new)
    assert change.column("total") == [103 + 38 * n for n in range(10)] and not change.is_proven


def test_a_column_that_is_gone_is_not_replaced_by_its_near_neighbour(redesign):
    old = table(Ships=lambda n: 100 + 37 * n, Paid=lambda n: 90 + 35 * n)
    assert not redesign(totals("column: Ships"), old, table(Paid=lambda n: 91 + 35 * n)).result.edits


def test_nor_by_figures_that_are_only_of_its_size(redesign):
    old = table(Ships=lambda n: 100 + 5 * n)
    assert not redesign(totals("column: Ships"), old, table(Length=lambda n: 101 + 17 * n % 40)).result.edits


def shop(row, detail):
    pages = {f"/p/{n}": detail.format(name=name, price=n + 10.5) for n, name in enumerate(BERTHS)}
    return pages | {"/list/1": "".join(row.format(n=n, name=name, price=n + 10.5) for n, name in enumerate(BERTHS))}


PRICED = '<li><a href="/p/{n}">{name}</a> <b class="price">${price}</b></li>'
BARE = '<li><a href="/p/{n}">{name}</a></li>'
WITH_DETAIL = """
    pages:
      list:
        rows: li
        fields:
          price: {css: .price, type: price}
        detail: {css: a, page: product}
      product:
        fields:
          name: h1
"""


@pytest.mark.parametrize("name", ["price", "cost"])
def test_a_field_that_has_moved_to_the_detail_page(redesign, name):
    new = shop(BARE, f'<h1>{{name}}</h1><p class="{name}">${{price}}</p>')
    change = redesign(WITH_DETAIL, shop(PRICED, "<h1>{name}</h1>"), new)
    assert change.is_whole_again() and change.is_proven
    assert {edit.name for edit in change.result.edits} == {"list.fields.price", "product.fields.price"}


def test_a_field_that_is_on_neither_page_stays_where_it_was(redesign):
    change = redesign(WITH_DETAIL, shop(PRICED, "<h1>{name}</h1>"), shop(BARE, "<h1>{name}</h1><p>$3.00 postage</p>"))
    assert change.states["list.fields.price"] == "broken" and not change.result.edits


LIST_ALONE = "pages:\n  list:\n    rows: li\n    key: name\n    fields:\n      name: a\n      price: {css: .price, type: price}\n"


def test_a_list_that_had_no_detail_page_is_offered_one(redesign, sim):
    change = redesign(LIST_ALONE, shop(PRICED, ""), shop(BARE, '<h1>{name}</h1><p class="cost">${price}</p>'))
    assert change.is_whole_again() and "adds a request for each row" in change.objections
    keys = {item.key for item in sim.items()}
    assert sim.run(change.text).outcome == "ok" and {item.key for item in sim.items()} == keys


def test_a_column_of_mostly_zeros_is_not_taken_for_another(redesign):
    old = table(Ships=lambda n: {7: 1, 8: 4, 9: 9}.get(n, 0))
    assert not redesign(totals("column: Ships"), old, table(Wrecks=lambda n: int(n == 7))).result.edits


def test_values_that_stand_in_two_columns_are_only_offered(redesign):
    new = table(Booked=lambda n: 100 + 37 * n, Arrived=lambda n: 100 + 37 * n)
    change = redesign(totals("column: Ships"), table(Ships=lambda n: 100 + 37 * n), new)
    assert 'under both "arrived" and "booked"' in change.objections


def log(row, longest=99, has_title=True):
    def link(text):
        title = f' title="{text}"' * has_title
        return f"<a{title}>{text[:longest]}…</a>" if len(text) > longest else f"<a>{text}</a>"

    texts = (f"Let the {name} berth" + " by the week" * (n == 4) for n, name in enumerate(BERTHS))
    return {"/list/1": "".join(row.format(n=n, link=link(text)) for n, text in enumerate(texts))}


LOG = "pages: {list: {rows: .entry, key: id, fields: {id: .id, subject: b + *}}}"
ENTRY = '<p class="entry"><b class="id">r10{n}</b>{link}</p>'
CHANGE = '<p class="change"><b class="id">r10{n}</b><i>Ann</i>{link}</p>'


def test_texts_that_are_cut_short_are_taken_from_their_title(redesign):
    change = redesign(LOG, log(ENTRY), log(CHANGE, 24))
    assert change.is_whole_again() and change.is_proven


def test_rows_are_not_mended_where_a_field_would_then_read_something_else(redesign):
    change = redesign(LOG, log(ENTRY), log(CHANGE, 24, has_title=False))
    assert not change.result.edits and "'subject' would read something else" in change.result.checks[0].evidence


POSTS = """
    pages:
      list: {follow: {css: .posts a, page: post}}
      post: {fields: {text: main}}
"""


def report(name):
    return " ".join(f"On day {n} the {name} berth was let to boat {name}{n}." for n in range(8))


def blog(post, holder="posts", split=None):
    def links(names):
        return "".join(f'<li><a href="/list/{name}">{name}</a></li>' for name in names)

    pages = {f"/list/{name}": post.format(report(name)) for name in BERTHS}
    pages["/list/1"] = f'<ul class="{holder}">{links(BERTHS[:split])}</ul>'
    if split:
        pages["/list/1"] += '<p><a rel="next" href="/list/2">Next</a></p>'
        pages["/list/2"] = f'<ul class="{holder}">{links(BERTHS[split:])}</ul>'
    return pages


def test_a_selector_that_now_takes_in_the_tags_too_is_narrowed(redesign):
    new = blog('<main><div class="prose">{}</div><p>#quay #fees</p></main>', "entries")
    change = redesign(POSTS, blog("<main>{}</main>"), new)
    assert change.is_whole_again() and change.is_proven


def test_texts_that_would_all_gain_words_are_only_offered(redesign):
    pages = blog("<main>{}</main>", "entries")
    new = {path: page.replace("On day 4", "Advertisement On day 4") for path, page in pages.items()}
    change = redesign(POSTS, blog("<main>{}</main>"), new)
    assert "'text' would gain words in most stored items" in change.objections


def test_a_list_that_was_split_gets_a_next_and_its_pager_is_no_item(redesign):
    change = redesign(POSTS, blog("<main>{}</main>"), blog("<main>{}</main>", "entries", split=6))
    assert change.states["list.next"] == "mended"
    assert ".entries a" in change.text
    assert change.is_whole_again() and not change.is_proven


def test_a_list_that_is_now_whole_on_one_page_needs_no_next(redesign):
    site = POSTS.replace("page: post}}", "page: post}, next: auto}")
    change = redesign(site, blog("<main>{}</main>", split=6), blog("<main>{}</main>", "entries"))
    assert change.states["list.next"] == "works"
    assert change.is_whole_again()


GALLERY = "pages: {list: {rows: figure, key: image, fields: {title: figcaption, image: {css: a, type: url}}}}"
FIGURES = "".join(f'<figure><a href="{name}.jpg"></a><figcaption>{name} berth</figcaption></figure>' for name in BERTHS)


def slides(image):
    data = json.dumps([{"title": f"{name} berth", "image": image.format(name)} for name in BERTHS])
    return {"/list/1": f'<div id="slides"></div><script>var data = {data};</script>'}


def test_a_link_is_found_as_a_bare_file_name_in_json(redesign):
    change = redesign(GALLERY, {"/list/1": FIGURES}, slides("{}.jpg"))
    assert change.is_whole_again()


def test_rows_are_not_mended_where_they_lack_their_key(redesign):
    change = redesign(GALLERY, {"/list/1": FIGURES}, slides(""))
    assert not change.result.edits and "not their key, 'image'" in change.result.checks[0].evidence

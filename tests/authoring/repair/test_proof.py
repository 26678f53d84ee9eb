"""What keeps a mend from being used unasked."""

import pytest

BERTHS = ["Alder", "Birch", "Cedar", "Damson", "Elm", "Fir", "Gorse", "Hazel", "Ivy", "Juniper"]
TABLE = "pages: {list: {rows: tr.berth, key: name, fields: {name: .name, ships: {css: .ships, type: int}}}}"


def rows(kind, names=BERTHS, ships=lambda n: 40 + 7 * n):
    return "".join(
        f'<tr class="{kind}"><td class="name">{name}<td class="ships">{ships(n)}' for n, name in enumerate(names)
    )


def table(body, foot=""):
    return {"/list/1": f"<table><tbody>{body}</tbody>{foot}</table>"}


def test_a_renamed_row_is_proven(redesign):
    assert redesign(TABLE, table(rows("berth")), table(rows("place"))).is_proven


def test_a_few_figures_may_have_changed(redesign):
    assert redesign(TABLE, table(rows("berth")), table(rows("place", ships=lambda n: 40 + 7 * n + (n < 2)))).is_proven


def test_but_not_half_of_them(redesign):
    change = redesign(TABLE, table(rows("berth")), table(rows("place", ships=lambda n: 40 + 7 * n + n % 2)))
    assert "'ships' would change in 5 of 10" in change.objections


@pytest.mark.parametrize("was_there", [True, False])
def test_a_line_of_totals_is_left_out(redesign, was_there):
    foot = f"<tfoot>{rows('sum', ['Total'])}</tfoot>"
    change = redesign(TABLE, table(rows("berth"), foot * was_there), table(rows(""), foot.replace("sum", "")))
    assert change.column("name") == BERTHS and change.is_proven


def test_rows_are_not_mended_where_an_old_line_of_totals_cannot_be_left_out(redesign):
    change = redesign(TABLE, table(rows("berth") + rows("sum", ["Total"])), table(rows("place", [*BERTHS, "Total"])))
    assert change.states["list.rows"] == "broken" and not change.result.edits


@pytest.mark.parametrize("names", [[*BERTHS, "All berths"], BERTHS[:5]])
def test_a_list_of_another_length_is_only_offered(redesign, names):
    change = redesign(TABLE, table(rows("berth")), table(rows("place", names)))
    assert change.result.edits and f"had 10 entries, and would have {len(names)}" in change.objections


def test_a_new_row_that_lacks_what_all_had(redesign):
    new = rows("place", [*BERTHS[:9], "Closed on Mondays"], lambda n: 40 + 7 * n if n < 9 else "")
    assert "'ships' was always filled" in redesign(TABLE, table(rows("berth")), table(new)).objections


def test_a_stored_item_that_the_page_shows_outside_the_rows(redesign):
    new = table(rows("place", [*BERTHS[:9], "Kapok"]))
    new["/list/1"] += "<p>Juniper</p>"
    assert "1 of the stored items" in redesign(TABLE, table(rows("berth")), new).objections


def test_headings_that_are_built_like_the_rows(redesign):
    files = [f"{name.lower()}.csv" for name in BERTHS]
    old = {"/list/1": "".join(f'<li class="file"><a href="{name}">{name}</a></li>' for name in files)}
    new = {"/list/1": "<pre>" + "\n".join(f'<a href="{name}">{name}</a>' for name in ["Name", "Size", *files])}
    change = redesign("pages: {list: {rows: .file, fields: {name: {css: a, attr: href}}}}", old, new)
    assert change.states["list.rows"] == "broken" and not change.result.edits


def test_a_featured_row_is_taken_in_but_not_unasked(redesign):
    def post(name, kind):
        return f'<article class="{kind}"><h2>{name}</h2></article>'

    old = {"/list/1": "".join(f"<div class='post'><h2>{name}</h2></div>" for name in BERTHS)}
    listed = "".join(f"<li>{post(name, 'entry')}</li>" for name in BERTHS[:9])
    new = {"/list/1": f"<aside>{post('Kapok', '')}</aside><ol>{listed}</ol>"}
    change = redesign("pages: {list: {rows: .post, fields: {name: h2}}}", old, new)
    assert change.column("name") == [*BERTHS[:9], "Kapok"] and "a new row is unlike" in change.objections


def products(page, links=lambda n: f'<a class="go" href="/p/{n}">See</a>', count=10):
    pages = {f"/p/{n}": page(n) for n in range(count)}
    return pages | {"/list/1": "<ul>" + "".join(f"<li>{links(n)}</li>" for n in range(count)) + "</ul>"}


PAGES = "pages: {list: {follow: {css: .go, page: product}}, product: {fields: {name: h1, note: .note}}}"


def test_one_value_on_every_page_proves_nothing(redesign):
    old = products(lambda n: f'<h1>{BERTHS[n]}</h1><p class="note">In stock</p>')
    change = redesign(PAGES, old, products(lambda n: f'<h1>{BERTHS[n]}</h1><p class="legend">In stock</p>'))
    assert "one value alone" in change.objections


def test_a_value_where_none_was_stored(redesign):
    old = products(lambda n: f"<h1>{BERTHS[n]}</h1>" + f'<p class="note">Bay {n}</p>' * (n > 0))
    new = products(lambda n: f'<h1>{BERTHS[n]}</h1><p class="text">{f"Bay {n}" if n else "Share this"}</p>')
    assert not redesign(PAGES, old, new).is_proven


def test_a_part_that_stays_broken(redesign):
    old = products(lambda n: f'<h1>{BERTHS[n]}</h1><p class="note">Bay {n}</p>')
    change = redesign(PAGES, old, products(lambda n: f"<h2>{BERTHS[n]}</h2>"))
    assert change.result.edits and "product.fields.note is broken" in change.objections


def test_a_new_link_to_another_kind_of_page(redesign):
    def page(n):
        return f'<main class="product"><h1>{BERTHS[n]}</h1><p class="note">Bay {n}</p></main>'

    new = products(page, lambda n: f'<a class="on" href="/p/{n if n else "help"}">See</a>')
    new["/p/help"] = '<div class="faq"><h1 class="ask">Help</h1><dl><dd class="note">Write to us</dl></div>'
    assert "/p/help is not built like" in redesign(PAGES, products(page), new).objections


def test_links_that_are_only_tried_stay_in_scope_and_change_nothing(redesign):
    def links(n):
        return f'<a href="/cart/add/{n}">Buy</a> <a href="/delete/{n}">Delete</a> <a href="https://other.test/{n}">Maker</a>'

    text = PAGES + "\nhttp: {cookies: {session: abcdefgh1234}}\nscope: {within: host}"
    change = redesign(text, products(lambda n: f"<h1>{BERTHS[n]}</h1>"), products(lambda n: "<p>Gone</p>", links))
    assert all(path.startswith(("/list/", "/p/")) for path in change.asked)


def test_a_site_that_follows_all_links_gets_no_items_from_its_other_pages(redesign):
    def site(name):
        pages = products(lambda n: f'<main class="product"><h1 class="{name}">{BERTHS[n]}</h1></main>')
        pages["/list/1"] += '<h1>Welcome</h1><a href="/about">About</a>'
        return pages | {"/about": "<h1>About us</h1>"}

    text = "pages: {page: {follow: all, fields: {name: .name}}}\nscope: {within: host}"
    change = redesign(text, site("name"), site("x1"))
    assert change.column("name") == BERTHS and change.is_proven


def test_a_trial_in_which_many_pages_fail(redesign):
    old = products(lambda n: f'<h1>{BERTHS[n]}</h1><p class="note">Bay {n}</p>')
    new = products(lambda n: f'<h1>{BERTHS[n]}</h1><p class="text">Bay {n}</p>')
    half = {path: page for path, page in new.items() if path[-1] not in "02468"}
    assert "could not be fetched" in redesign(PAGES, old, half).objections


def test_a_mended_follow_takes_none_of_the_links_that_were_passed_over(redesign):
    def site(name):
        pages = products(
            lambda n: f"<h1>{BERTHS[n]}</h1>", lambda n: f'<a class="{name}" href="/p/{n}">{BERTHS[n]}</a>'
        )
        pages["/list/1"] += '<p><a href="/list/1">Home</a> <a href="/news">News</a></p>'
        return pages | {"/news": "<h1>News</h1><p>Alder</p>"}

    change = redesign(PAGES, site("go"), site(""))
    assert change.column("name") == BERTHS and change.is_proven

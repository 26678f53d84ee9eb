"""A new value looks like any other, and only the kept pages show that it is something else's."""

import pytest
from support.simulation import HOUR

from crawler.health import sources
from crawler.health.accept import accept

DAY = 24 * HOUR
TOWNS = ("Leeds", "Derby", "Truro", "Perth", "Bangor", "Ely")
FIELDS = "fields: {name: .name, town: .town, price: {css: .price, type: price}}"
PAGES = f"start: URL/\npages: {{list: {{follow: {{css: a, page: p}}}}, p: {{{FIELDS}}}}}"
ROWS = f"start: URL/\npages: {{p: {{rows: li, key: name, {FIELDS}}}}}"
KEYLESS = ROWS.replace("key: name, ", "")
CARRIED = f"start: URL/\npages: {{list: {{rows: li, {FIELDS}, detail: {{css: a, page: p}}}}, p: {{fields: {{h: h1}}}}}}"
FACTS = (
    '{first}<h1 class="name">{name}</h1><p class="town">{town}</p><p class="state">{state}</p>'
    '<p class="price">£{price}</p>{last}'
)
PROMO = '<div class="promo"><p class="price">£24.99</p></div>'
SWAPPED = {"town": "In stock", "state": "Perth"}


def things(count=40, **changes):
    usual = {"state": "In stock", "first": "", "last": ""}
    return {
        f"n{n}": usual | {"name": f"Lamp {n}", "town": TOWNS[n % 6], "price": 20.5 + n} | changes.get(f"n{n}", {})
        for n in range(count)
    }


def publish(sim, count=40, **changes):
    shown = {f"/{code}": FACTS.format(**values) for code, values in things(count, **changes).items()}
    sim.pages = shown | {"/": "".join(f'<li><a href="{path}">More</a>{html}</li>' for path, html in shown.items())}
    sim.wait(DAY)


def live(sim, name):
    return {item.values["name"]: item.values[name] for item in sim.items() if not item.gone_time}


@pytest.mark.parametrize("site", [PAGES, ROWS, KEYLESS, CARRIED], ids=["pages", "rows", "keyless", "carried"])
def test_the_value_of_an_element_that_no_field_reads_is_held(sim, site):
    change = {"first": PROMO}
    publish(sim)
    sim.run(site)
    before = [(item.values, item.gone_time) for item in sim.items()]
    for changes in ({"n3": change}, {"n3": change | {"last": "New!"}}, {}):
        publish(sim, **changes)
        run = sim.run(site)
        assert (run.outcome, bool(run.problems)) == ("ok", bool(changes))
        assert [(item.values, item.gone_time) for item in sim.items()] == before


def test_new_items_are_compared_with_the_page_of_an_earlier_one(sim):
    publish(sim)
    sim.run(PAGES)
    publish(sim, 43, **{f"n{n}": {"first": PROMO.replace("24", str(n))} for n in (40, 41, 42)})
    assert [finding.code for finding in sim.run(PAGES).alarms] == ["field_moved"]
    assert [live(sim, "price")[f"Lamp {n}"] for n in (40, 41, 42)] == [None] * 3


def test_a_tenth_of_the_items_make_the_field_suspect(sim):
    publish(sim)
    sim.run(PAGES)
    publish(sim, **{f"n{n}": {"first": PROMO} for n in range(4)})
    assert (sim.run(PAGES).outcome, 24.99 in sim.values("price")) == ("degraded", False)


TOTALS = "start: URL/\npages: {p: {rows: tbody tr, key: town, fields: {town: td, total: {css: td + td, type: int}}}}"


def table(headings, cells, towns=TOWNS):
    rows = "".join(f"<tr><td>{town}<td>{'<td>'.join(map(str, cells(n)))}" for n, town in enumerate(towns))
    return f"<table><thead><tr><th>Town<th>{'<th>'.join(headings)}</thead><tbody>{rows}</tbody></table>"


@pytest.mark.parametrize(
    ("headings", "is_moved"),
    [
        (["Ships today", "Ships to date"], True),
        (["Today", "All ships to date"], True),
        (["Ships to date", "Ships today"], False),
        (["All ships to date (2027)", "Today"], False),
    ],
)
def test_a_column_is_known_by_its_heading(sim, headings, is_moved):
    sim.pages["/"] = table(["Ships to date"], lambda n: [100 + n])
    sim.run(TOTALS)
    sim.pages["/"] = table(headings, lambda n: [110 + n, 200 + n])
    for _ in range(5):
        sim.wait(DAY)
        run = sim.run(TOTALS)
    assert (run.outcome, sim.values("total")[0]) == (("degraded", 100) if is_moved else ("ok", 110))


def test_an_inserted_column_is_found_in_a_list_that_is_new_every_day(sim):
    sim.pages["/"] = table(["Ships to date"], lambda n: [100 + n])
    sim.run(TOTALS)
    for day in range(5):
        sim.wait(DAY)
        towns = [f"{day} {town[::-1]}" for town in TOWNS]
        sim.pages["/"] = table(["Ships today", "Ships to date"], lambda n: [110 + n, 200 + n], towns)
        assert [finding.code for finding in sim.run(TOTALS).alarms] == ["field_moved"]
    assert 110 not in [item.values["total"] for item in sim.items()]


def test_a_fact_is_known_by_its_label(sim):
    site = "start: URL/\npages: {p: {fields: {name: h1, weight: {css: dd, type: int}}}}"
    sim.pages["/"] = "<h1>Anvil</h1><dl><dt>Weight<dd>50</dl>"
    sim.run(site)
    sim.pages["/"] = "<h1>Anvil</h1><dl><dt>Height<dd>48<dt>Weight<dd>50</dl>"
    assert (sim.run(site).outcome, sim.values("weight")) == ("degraded", [50])


@pytest.mark.parametrize(("kept", "outcome"), [(60, "ok"), (20, "degraded")])
def test_a_text_in_a_new_frame_is_believed_if_it_is_nearly_the_old_one(sim, kept, outcome):
    site = "start: URL/\npages: {p: {fields: {text: .terms}}}"
    words = [f"clause{n}" for n in range(60)]
    sim.pages["/"] = f"<main><div class=terms>{' '.join(words)}</div></main>"
    sim.run(site)
    sim.pages["/"] = f"<main><article><div class=terms>Amended: {' '.join(words[:kept])}</div></article></main>"
    assert sim.run(site).outcome == outcome


def test_a_selector_that_slipped_is_believed_only_by_accept_even_on_a_small_site(sim):
    publish(sim, 2)
    sim.run(PAGES)
    for day in range(6):
        publish(sim, 2, n1={"first": PROMO, "price": 30 + day})
        assert "scrapy repair" in sim.run(PAGES).problems[0]
    assert live(sim, "price")["Lamp 1"] == 21.5
    accept(sim.store, "shop")
    publish(sim, 2, n1={"first": PROMO.replace("24", "25")})
    assert (sim.run(PAGES).problems, sim.values("price")) == ([], [20.5, 25.99])


@pytest.mark.parametrize("site", [PAGES, ROWS, CARRIED], ids=["pages", "rows", "carried"])
@pytest.mark.parametrize(
    ("change", "name", "value"),
    [
        ({"town": "Ripon"}, "town", "Ripon"),
        ({"town": "Ripon", "last": "<small>Perth</small>"}, "town", "Ripon"),
        ({"price": 19.5, "last": '<del class="price">£23.5</del>'}, "price", 19.5),
        ({"price": 19.5, "last": PROMO}, "price", 19.5),
        ({"first": '<p class="price newest">£19.5</p>'}, "price", 19.5),
    ],
    ids=["a new word", "formerly", "a sale", "an offer below", "a list that grew"],
)
def test_true_changes_are_stored_though_the_old_value_is_still_on_the_page(sim, site, change, name, value):
    publish(sim)
    sim.run(site)
    publish(sim, n3=change)
    assert (sim.run(site).problems, live(sim, name)["Lamp 3"]) == ([], value)


@pytest.mark.parametrize("site", [PAGES, ROWS, CARRIED], ids=["pages", "rows", "carried"])
@pytest.mark.parametrize(
    ("prices", "is_a_sale"),
    [
        ('<b class="sale-price price">£19.5</b><p class="price">£23.5</p>', True),
        ('<ins class="price">£19.5</ins><p class="price">£23.5</p>', True),
        ('<div><p class="price">£19.5</p></div><p class="price was">£23.5</p>', True),
        ('<b class="price">£19.5</b><p class="price"><s>£23.5</s></p>', True),
        ('<b class="price">£19.5</b><p class="price">Was £23.5</p>', True),
        ('<b class="shipping price">£19.5</b><p class="price">£23.5</p>', False),
        ('<aside><b class="sale price">£19.5</b></aside><p class="price">£23.5</p>', False),
        ('<b class="price">£29.5</b><p class="price was">£23.5</p>', False),
    ],
)
def test_a_sale_may_put_its_price_in_front_of_the_old_one(sim, site, prices, is_a_sale):
    publish(sim)
    sim.run(site)
    sim.pages = {path: html.replace('<p class="price">£23.5</p>', prices) for path, html in sim.pages.items()}
    assert (not sim.run(site).problems, live(sim, "price")["Lamp 3"]) == (is_a_sale, 19.5 if is_a_sale else 23.5)


@pytest.mark.parametrize("site", [PAGES, ROWS, CARRIED], ids=["pages", "rows", "carried"])
def test_a_status_moves_on_along_a_list_of_steps(sim, site):
    def at(current):
        steps = (f"<b class={'step' if step == current else 'other'}>{step}</b>" for step in ("Made", "Sent", "Here"))
        return {"last": f"<div>{''.join(steps)}</div>"}

    site = site.replace("town: .town", "step: .step")
    for moved in (0, 8):
        publish(sim, **{f"n{n}": at("Sent" if n < moved else "Made") for n in range(40)})
        assert (sim.run(site).problems, sim.values("step").count("Sent")) == ([], moved)


def test_held_lists_are_shown_as_words(sim):
    site = PAGES.replace("town: .town", "town: {css: .town, many: true}")
    for towns in (lambda n: f"{TOWNS[n % 6]}<p class=town>Hull", lambda n: ""):
        publish(sim, **{f"n{n}": {"town": towns(n)} for n in range(40)})
        run = sim.run(site)
    assert {sample.old.partition(", ")[2] for sample in run.suspects[0].samples} == {"Hull"}


def test_a_selector_that_is_meant_to_choose(sim):
    site = PAGES.replace("css: .price", "css: '.promo .price, .price'")
    publish(sim)
    sim.run(site)
    publish(sim, n3={"first": PROMO})
    assert (sim.run(site).problems, live(sim, "price")["Lamp 3"]) == ([], 24.99)


def test_no_page_is_opened_for_what_is_unchanged(sim, monkeypatch):
    monkeypatch.delattr(sources.KeptBodies, "open")
    for count in (40, 40, 39):
        publish(sim, count)
        assert sim.run(PAGES).outcome == "ok"


def test_two_pages_that_have_become_one_change_nothing(sim):
    publish(sim)
    sim.run(PAGES)
    before = [item.values for item in sim.items()]
    home = {"name": "Welcome", "town": "Ely", "price": 29.99}
    publish(sim, n3=home, n8=home)
    sim.run(PAGES)
    assert [item.values for item in sim.items()] == before


def test_a_new_page_with_a_heading_alone_is_doubted_though_it_has_the_sites_frame(sim):
    def publish_in_frame(count, **instead):
        publish(sim, count)
        sim.pages = {path: frame + page for path, page in (sim.pages | instead).items()}

    frame = "".join(f'<div class="{one}{other}"></div>' for one in "abcdefgh" for other in "abcdefghijklmnopqrst")
    site = PAGES.replace("town: .town", "town: .town, state: .state")
    publish_in_frame(40)
    sim.run(site)
    publish_in_frame(41, **{"/n40": '<h1 class="name">Sidan saknas</h1>'})
    assert (sim.run(site).counts.get("doubted"), len(sim.items())) == (1, 40)

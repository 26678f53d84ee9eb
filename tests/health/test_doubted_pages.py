import json

import pytest
from support.simulation import HOUR, Redirect
from support.web import BOOKS

from crawler.health.accept import accept
from crawler.health.wording import Notice, notice_in

LINKS = "start: URL/shelf/1\npages: {shelf: {follow: {css: li a, page: book}, next: 'a[rel=next]'}, book: {fields: {title: h1}}}"
DOWN = "<title>Maintenance</title><h1>Back in a few minutes</h1>"
WORDLESS = "<div class=note><h1>Hetkinen</h1><p>Palaamme pian.</p></div>"


def reasons(run):
    return {failure["url"].removeprefix("https://shop.test"): failure["reason"] for failure in run.failures}


def state(sim):
    return [(item.key, item.url, item.values, item.gone_time) for item in sim.items()]


@pytest.mark.parametrize("site", [BOOKS, LINKS], ids=["two fields", "one field"])
@pytest.mark.parametrize("stand_in", [DOWN, WORDLESS, Redirect("/"), Redirect("/offers")])
def test_stand_ins_change_nothing_and_are_no_items(sim, site, stand_in):
    sim.stock(range(20, 40))
    sim.run(site)
    before = state(sim)
    sim.stock(range(20, 43))
    sim.pages |= {f"/book/{n}": stand_in for n in range(30, 43)} | dict.fromkeys(
        ("/", "/offers"), "<h1>Hi</h1><b>£1</b>"
    )
    run = sim.run(site)
    assert (run.outcome, run.counts["doubted"], run.counts.get("new", 0)) == ("degraded", 13, 0)
    assert all(reason.startswith("doubted: ") for reason in reasons(run).values())
    assert state(sim) == before
    sim.stock(range(20, 43))
    assert (sim.run(site).outcome, len(sim.items())) == ("ok", 23)


@pytest.mark.parametrize("stand_in", [DOWN, WORDLESS, Redirect("/")])
def test_one_stand_in_is_a_remark_and_an_incremental_run_asks_again(sim, stand_in):
    site = BOOKS + "incremental: true"
    sim.stock(range(30, 10, -1))
    sim.run(site)
    sim.stock(range(33, 10, -1))
    sim.pages |= {"/book/31": stand_in, "/": "<h1>Hi</h1><b>£1</b>"}
    run = sim.run(site)
    assert (run.outcome, len(sim.items())) == ("ok", 22) and "doubted" in run.problems[0]
    sim.stock(range(33, 10, -1))
    sim.run(site)
    assert "Book 31" in sim.values("title")


def test_a_challenge_and_a_soft_404_are_known_in_a_first_run(sim):
    sim.stock(range(30))
    sim.pages["/book/1"] = "<h1>shop.test</h1><b>£1</b><script>window._cf_chl_opt = {}</script>"
    sim.pages["/book/2"] = "<h1>Page not found</h1>"
    found = reasons(sim.run(BOOKS))
    assert "Cloudflare" in found["/book/1"] and "Page not found" in found["/book/2"] and len(sim.items()) == 28


def test_real_pages_that_sound_like_stand_ins_are_items(sim):
    sim.stock(range(10))
    sim.pages["/book/1"] = "<h1>Access Denied</h1><b>£7</b>"
    sim.run(BOOKS)
    sim.stock(range(13))
    sim.pages["/book/1"] = "<h1>Access Denied</h1><b>£8</b>"
    sim.pages["/book/2"] = "<h1>Book 2 (sold out)</h1>"
    sim.pages["/book/10"] = "<h1>Scheduled Maintenance</h1><b>£9</b>"
    sim.pages["/book/11"] = f"<h1>Bots</h1><b>£9</b><script>_cf_chl_opt</script>{'A long chapter. ' * 200}"
    sim.pages["/book/12"] = "<h1>Book 12</h1><p class=out>Sold out</p>"
    run = sim.run(BOOKS)
    assert (run.outcome, run.failures, run.counts["changed"], run.counts["new"]) == ("ok", [], 2, 3)


@pytest.mark.parametrize("days", [5, 1], ids=["together they tell pages apart", "they do not"])
@pytest.mark.parametrize("town", [2, 3], ids=["its own", "another"])
def test_a_page_renamed_like_a_notice_is_known_by_its_other_values(sim, days, town):
    site = BOOKS.replace("price: {css: b, type: price}", "town: b\n      day: i")
    sim.stock(range(20), price=lambda number: f"<b>Town {number % 4}</b><i>Day {number % days}</i>")
    sim.run(site)
    sim.pages["/book/2"] = f"<h1>Page not found: a history</h1><b>Town {town}</b><i>Day {2 % days}</i>"
    is_real = (days, town) == (5, 2)
    assert (not sim.run(site).failures, "Book 2" not in sim.values("title")) == (is_real, is_real)


def test_a_notice_is_the_news_of_a_status_page(sim):
    site = "start: URL/\npages: {p: {fields: {state: h1}}}"
    for text in ("All systems go", "Service unavailable"):
        sim.pages["/"] = f"<main><h1>{text}</h1></main>"
        assert (sim.run(site).outcome, sim.values("state")) == ("ok", [text])


def test_a_redesign_that_keeps_the_values_is_no_alarm(sim):
    for theme, newest in (("old", 20), ("new", 24)):
        sim.stock(range(newest))
        chrome = "".join(f'<div class="{theme}-{part}"></div>' for part in "abcdefghijklmn")
        sim.pages = {path: chrome + page for path, page in sim.pages.items()}
        run = sim.run(BOOKS)
    assert (run.outcome, run.failures, run.counts["new"]) == ("ok", [], 4)


@pytest.mark.parametrize("stand_in", [DOWN, WORDLESS, "", Redirect("/"), Redirect("/shelf/1")])
def test_a_stand_in_is_no_end_of_a_list(sim, stand_in):
    sim.stock(range(20))
    sim.run(BOOKS)
    sim.pages |= {"/shelf/4": stand_in, "/": "<h1>Hi</h1>"}
    for _ in range(2):
        run = sim.run(BOOKS)
        assert run.outcome == "degraded" and reasons(run)["/shelf/4"].startswith("doubted")
    assert not any(item.gone_time for item in sim.items())


def test_a_counted_list_may_shrink_to_the_end_that_it_always_had(sim):
    site = "start: URL/s?p=1\npages: {p: {rows: li, key: n, fields: {n: li}, next: {param: p}}}"
    for count in (4, 3):
        sim.pages = {f"/s?p={page}": f"<li>a{page}</li><li>b{page}</li>" for page in range(1, count + 1)}
        sim.pages[f"/s?p={count + 1}"] = "<h1>Page not found</h1>"
        run = sim.run(site)
    assert (run.outcome, run.counts["gone"]) == ("ok", 2)


@pytest.mark.parametrize(
    ("body", "words"), [("<html><p>Hm</p>", "HTML"), ('{"rows": [{"id"', "half"), ('{"other": 1}', "unlike")]
)
def test_an_api_page_that_is_no_longer_its_data(sim, body, words):
    site = "start: URL/1\npages: {p: {rows: {jmes: rows}, key: id, fields: {id: {jmes: id}}, next: {jmes: more}}}"
    sim.pages = {f"/{n}": json.dumps({"rows": [{"id": n}], "more": f"/{n + 1}" if n < 3 else None}) for n in (1, 2, 3)}
    sim.run(site)
    sim.pages["/3"] = body
    run = sim.run(site)
    assert words in reasons(run)["/3"] and not run.counts.get("gone")


def test_a_cut_sitemap_gives_the_pages_that_it_names_and_no_gone(sim):
    site = "start: {sitemap: URL/map}\npages: {book: {fields: {title: h1}}}"

    def publish(numbers, end):
        sim.stock(numbers)
        sim.pages["/map"] = (
            "<urlset>" + "".join(f"<url><loc>https://shop.test/book/{n}</loc></url>" for n in numbers) + end
        )

    publish(range(6), "</urlset>")
    sim.run(site)
    publish([9, 0, 1, 2], "<url><loc>https://sh")
    run = sim.run(site)
    assert (run.outcome, run.counts["new"]) == ("degraded", 1) and not any(item.gone_time for item in sim.items())


def test_a_stand_in_does_not_bring_gone_items_back(sim):
    sim.stock(range(20))
    sim.run(LINKS)
    sim.stock(range(16))
    sim.run(LINKS)
    before = state(sim)
    sim.stock(range(20))
    sim.pages |= {f"/book/{n}": "<h1>Hetkinen</h1>" for n in range(16, 20)}
    assert sim.run(LINKS).counts["doubted"] == 4
    assert state(sim) == before


def test_accept_has_the_next_run_believe_a_doubted_page(sim):
    sim.stock(range(20))
    sim.run(BOOKS)
    sim.pages["/book/3"] = "<h1>A Wholly New Title</h1>"
    assert sim.run(BOOKS).counts["doubted"] == 1
    assert accept(sim.store, "shop").pages == 1
    assert [sim.run(BOOKS).counts["doubted"] for _ in range(2)] == [0, 0]
    assert "A Wholly New Title" in sim.values("title")


@pytest.mark.parametrize(
    ("heading", "notice"),
    [
        ("We couldn’t find that | Shop", Notice.ERROR),
        ("Maintenance – Shop", Notice.ERROR),
        ("Seite nicht gefunden", Notice.ERROR),
        ("ただいまメンテナンス中です", Notice.ERROR),
        ("Sign in", Notice.WALL),
        ("No results for 'oak'", Notice.NO_RESULTS),
        ("Maintenance technician", None),
        ("Peugeot 404 Coupé", None),
        ("Oatmeal cookies", None),
    ],
)
def test_headings(heading, notice):
    assert notice_in(heading) is notice


@pytest.mark.parametrize("site", [BOOKS + "    key: title\n", LINKS.replace("book: {", "book: {key: title, ")])
def test_a_stand_in_is_known_where_the_key_is_made_of_its_values(sim, site):
    sim.stock(range(20))
    sim.run(site)
    before = state(sim)
    sim.pages |= {f"/book/{n}": "<h1>Hetkinen</h1>" for n in range(4)}
    assert [sim.run(site).counts["doubted"] for _ in range(2)] == [4, 4]
    assert state(sim) == before


def test_a_start_url_may_redirect_to_the_home_page(sim):
    sim.pages = {"/start": Redirect("/"), "/": "<h1>Welcome</h1>"}
    assert [sim.run("start: URL/start\npages: {p: {fields: {title: h1}}}").problems for _ in range(2)] == [[], []]


@pytest.mark.parametrize(
    ("link", "target", "language", "is_home"),
    [("/p/1", "/tv", "en", False), ("/p/1", "/de/", "de", True), ("/p/1", "/us", "en-US", True), ("/uk/1", "/uk", "", True)],
)  # fmt: skip
def test_a_path_of_two_letters_is_a_home_page_only_if_it_names_the_locale(sim, link, target, language, is_home):
    sim.pages = {"/": f'<a href="{link}">A</a>', link: Redirect(target), target: f'<html lang="{language}"><h1>Hi</h1>'}
    run = sim.run("start: URL/\npages: {list: {follow: {css: a, page: p}}, p: {fields: {title: h1}}}")
    assert (run.counts["doubted"], sim.values("title")) == ((1, []) if is_home else (0, ["Hi"]))


def test_a_redesign_is_believed_though_later_pages_have_a_title_of_their_own(sim):
    for theme in ("old", "new"):
        sim.stock(range(30))
        chrome = "".join(f'<div class="{theme}-{part}"></div>' for part in "abcdefghijklmn")
        for number in range(1, 7):
            path, title = f"/shelf/{number}", "Books" if number == 1 else f"Books, page {number}"
            sim.pages[path] = f"<title>{title}</title>{chrome}{sim.pages[path]}"
        assert sim.run(BOOKS).problems == []


@pytest.mark.parametrize(("ending", "outcome", "gone"), [("[]", "degraded", 0), ("", "ok", 2)])
def test_a_blank_answer_ends_only_a_list_that_ends_so(sim, ending, outcome, gone):
    site = "start: URL/s?p=1\npages: {p: {rows: {jmes: '[*]'}, key: n, fields: {n: {jmes: n}}, next: {param: p}}}"
    sim.pages = {f"/s?p={page}": json.dumps([{"n": page}, {"n": -page}]) for page in (1, 2, 3)} | {"/s?p=4": ending}
    sim.run(site)
    sim.pages["/s?p=3"] = ""
    assert (sim.run(site).outcome, sum(bool(item.gone_time) for item in sim.items())) == (outcome, gone)


def test_a_counted_list_still_ends_after_a_redesign(sim):
    site = "start: URL/s?p=1\npages: {p: {rows: li, key: n, fields: {n: li}, next: {param: p}}}"
    for theme, count in (("old", 4), ("new", 3), ("new", 3)):
        chrome = "<title>Search</title>" + "".join(f'<div class="{theme}-{part}"></div>' for part in "abcdefghijklmn")
        sim.pages = {f"/s?p={page}": f"{chrome}<li>a{page}</li>" for page in range(1, count + 1)}
        sim.pages[f"/s?p={count + 1}"] = f"{chrome}<p class={theme}>Slut</p>"
        assert sim.run(site).problems == []
    assert [item.values["n"] for item in sim.items() if item.gone_time] == ["a4"]


def test_a_stand_ins_menu_is_no_list_of_items(sim):
    site = "start: URL/\npages: {p: {rows: li, fields: {name: a, price: .price, town: .town}}}"
    sim.pages["/"] = "".join(f"<li><a>Lamp {n}</a><b class=price>{n}</b><i class=town>Ely</i></li>" for n in range(8))
    sim.run(site)
    sim.pages["/"] = f"{WORDLESS}<li><a>Koti</a></li><li><a>Ohje</a></li>"
    run = sim.run(site)
    assert (run.outcome, run.counts["doubted"], len(sim.items())) == ("degraded", 1, 8)


def test_a_page_that_is_cut_within_its_last_value_is_doubted(sim):
    def publish(numbers, end="</body></html>"):
        sim.stock(numbers)
        sim.pages = {path: f"<html><head></head><body>{page}{end}" for path, page in sim.pages.items()}

    publish(range(20))
    sim.run(BOOKS)
    before = state(sim)
    publish(range(21))
    sim.pages |= {path: sim.pages[path].partition("5</b>")[0] for path in ("/book/7", "/book/20")}
    assert set(reasons(sim.run(BOOKS)).items()) == {(f"/book/{n}", "doubted: the HTML stops half way") for n in (7, 20)}
    assert state(sim) == before
    publish(range(21), end="")  # the end tags are optional
    assert sim.run(BOOKS).problems == []


@pytest.mark.parametrize("cut_at", ["<td>Town 5", "<tr><td>6"], ids=["between cells", "between rows"])
def test_a_table_that_is_cut_after_a_tag_is_doubted(sim, cut_at):
    site = "start: URL/\npages: {p: {rows: tr, key: n, fields: {n: td, town: td + td}}}"
    rows = "".join(f"<tr><td>{n}</td><td>Town {n}</td></tr>" for n in range(9))
    page = f"<html><head><script>write('<div>')</script></head><body><table>{rows}</table>"
    sim.pages["/"] = f"{page}</body></html>"
    sim.run(site)
    before = state(sim)
    sim.pages["/"] = page.partition(cut_at)[0]
    assert reasons(sim.run(site)) == {"/": "doubted: the HTML stops half way"}
    assert state(sim) == before
    sim.pages["/"] = page
    assert sim.run(site).problems == []


@pytest.mark.parametrize("cut_at", ["ath</u>", "Bath</u>"], ids=["within a value", "before it"])
def test_a_new_page_that_is_cut_is_doubted_among_pages_of_any_kind(sim, cut_at):
    site = "start: URL/\npages: {p: {fields: {title: h1, town: u}, follow: all}}"
    page = '<html><head></head><body><h1>Inn {0}</h1><a href="/{1}">On</a><u>Bath</u><footer></footer></body></html>'
    sim.pages = {f"/{n or ''}": page.format(n, min(n + 1, 5)) for n in range(6)}
    sim.run(site)
    sim.pages |= {"/5": page.format(5, 6), "/6": page.format(6, 6).partition(cut_at)[0]}
    assert reasons(sim.run(site)) == {"/6": "doubted: the HTML stops half way"}
    assert sim.values("town") == ["Bath"] * 6


def test_a_day_with_no_pages_leaves_what_they_showed_for_the_next_bad_day(sim):
    site = "start: URL/shelf/1\npages: {p: {follow: all, key: title, fields: {title: h1, price: b}}}"
    sim.stock(range(30))
    sim.run(site)
    before, good = state(sim), dict(sim.pages)
    for down in (["/shelf/1"], [f"/book/{n}" for n in range(8)]):
        sim.pages = good | dict.fromkeys(down, DOWN)
        assert set(reasons(sim.run(site))) == set(down)
    assert state(sim) == before


LAMPS = (
    "start: URL/\npages: {list: {follow: {css: a, page: p}}, p: {fields: {title: h1, price: {css: b, type: price}}}}"
)


def lamp(parts, title, price):
    return "".join(f'<div class="{part}"></div>' for part in parts) + f"<h1>{title}</h1><b>{price}</b>"


def publish_lamps(sim, count=12):
    sim.pages = {f"/{n}": lamp("abcdefghijklmn", f"Lamp {n}", n + 0.5) for n in range(count)}
    sim.pages["/"] = "".join(f'<a href="{path}">See</a>' for path in sim.pages)


@pytest.mark.parametrize(
    ("foreign", "price", "is_doubted"), [("hero", 9.99, True), ("a", 9.99, False), ("hero", 3.5, False)]
)
def test_a_page_that_keeps_none_of_its_values_is_doubted_for_a_small_change_in_layout(sim, foreign, price, is_doubted):
    publish_lamps(sim)
    sim.run(LAMPS)
    sim.pages["/3"] = lamp([*"abcdefghijk", foreign], "Welcome to our shop", price)
    doubted = list(reasons(sim.run(LAMPS)))
    assert (doubted, "Lamp 3" in sim.values("title")) == (["/3"] if is_doubted else [], is_doubted)


@pytest.mark.parametrize(("parts", "days"), [("abcdefghijk", 3), ("", 5)], ids=["a little unlike", "wholly unlike"])
def test_only_a_small_change_in_layout_is_believed_after_three_days(sim, parts, days):
    publish_lamps(sim)
    sim.run(LAMPS)
    sim.pages["/3"] = lamp([*parts, "soldout"], "Reading light", 9.99)
    is_stored = []
    for _ in range(5):
        sim.wait(24 * HOUR)
        sim.run(LAMPS)
        is_stored.append("Reading light" in sim.values("title"))
    assert is_stored == [day >= days for day in range(5)]


@pytest.mark.parametrize("parts", ["abcdefghijk", "xyz"], ids=["a little unlike", "wholly unlike"])
def test_a_page_with_a_layout_of_its_own_may_have_other_values_every_day(sim, parts):
    publish_lamps(sim, 40)
    for day, deal in enumerate(["Red kettle", "Blue toaster", "Green mixer"]):
        sim.pages["/30"] = lamp([*parts, "timer"], deal, day + 7.25)
        assert (reasons(sim.run(LAMPS)), deal in sim.values("title")) == ({}, True)


def test_a_bare_stand_in_for_a_page_of_links_is_no_new_item(sim):
    site = "start: URL/\npages: {p: {follow: all, fields: {name: h1, town: .town, price: .price}}}"
    page = "<title>Shop</title><main class=shop><nav><a href=/>Home</a></nav>{}</main>"
    lamp = "<h1>Lamp {0}</h1><p class=town>Town {0}</p><p class=price>{0}.50</p>"
    sim.pages = {f"/{n}": page.format(lamp.format(n)) for n in range(12)}
    sim.pages["/"] = page.format("".join(f"<a href=/{n}>See</a>" for n in range(12)))
    sim.run(site)
    sim.pages["/"] = "<title>Hold on</title><h1>One more step</h1><p>Reference 7f</p>"
    assert (sim.run(site).outcome, len(sim.items())) == ("degraded", 12)

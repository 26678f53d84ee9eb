"""How sites stand, and what can be done about it, in a browser."""

import re

from support.browsing import control, press, refresh, see, sign_in
from support.web import BOOKS, Answer, page

NUMBERS = range(1, 21)
YEARLY = BOOKS + "schedule: 365d\n"


def stock(web, book="<h1>Book {0}</h1><b>£{0}.25</b><i>{0}0 pages</i>"):
    web.stock(NUMBERS, per_page=20)
    for number in NUMBERS:
        web[f"/book/{number}"] = page(book.format(number))


def row_of(shop, table="#sites"):
    return shop.tab.locator(f"{table} tr").filter(has_text=shop.name).first


def test_each_field_has_its_own_accept_and_says_when_its_hold_ends(shop, web, tab):
    stock(web)
    shop.write(BOOKS + "      length: {css: i, type: int}")
    shop.run()
    stock(web, "<h1>Book {0}</h1><b>£0.00</b><i></i>")
    shop.run()
    shop.open()
    see(tab, ".concern", re.compile(r"'price'.*stored by the first run after 20", re.S))
    assert "--accept" not in tab.inner_text("main")
    press(tab, "Accept price")
    see(tab, ".notice", "is now the norm")
    assert set(shop.values("price")) == {0} and None not in shop.values("length")
    assert [control(tab, f"Accept {field}").count() for field in ("price", "length")] == [0, 1]


def test_a_repair_and_its_replay_bear_reload_and_back_and_leave_nothing_to_accept(shop, web, tab):
    stock(web)
    shop.write()
    shop.run()
    stock(web, "<h1>Book {0}</h1><p class=cost>£{0}.25</p><i>{0}0 pages</i>")
    shop.run()
    shop.open()
    press(tab, "Find a repair")
    see(tab, ".diff .ok", "cost")
    web.requests.clear()
    tab.reload()
    press(tab, "Apply the repair")
    see(tab, "h2", "The kept pages")
    tab.go_back()
    see(tab, "h2", "has changed since the last repair")
    tab.go_forward()
    press(tab, "Store these values")
    see(tab, ".concern.ok", "mended since")
    assert "Accept" not in tab.inner_text("main") and not web.requests
    press(tab, "Sites")
    see(tab, ".reason", "Mended since")


def test_a_sites_own_mend_is_shown_and_put_into_its_file(shop, web, tab):
    stock(web)
    shop.write(BOOKS + f"notify: json://ann:lamp-oil-42x@127.0.0.1:{web.port}/alerts")
    web["/alerts"] = "ok"
    shop.run()
    stock(web, "<h1>Book {0}</h1><p class=cost>£{0}.25</p><i>{0}0 pages</i>")
    assert [shop.run()["outcome"] for _ in range(2)] == ["degraded", "ok"]
    shop.open()
    see(tab, ".mend .diff .ok", "cost")
    assert "42x" not in tab.content()
    press(tab, "Put it into the site file…")
    press(tab, "Apply the repair")
    see(tab, ".notice", "Saved")
    assert "cost" in shop.file.read_text() and "42x" in shop.file.read_text()
    press(tab, "Health")
    see(tab, "h2", "Last run")
    assert tab.locator(".mend").count() == 0


def test_an_undone_run_is_no_news(shop, web, tab):
    web.stock(range(7))
    shop.write()
    shop.run()
    shop.open()
    press(tab, "Undo the last run…")
    press(tab, "Undo it")
    see(tab, "#heading .outcome", "undone")
    press(tab, "Runs")
    see(tab, "#runs tr", re.compile(r"undone\s+7\s+0\s+0"))
    press(tab, "Sites")
    see(tab, "h1", "Sites")
    assert row_of(shop).locator(".outcome, .count").all_inner_texts()[:3] == ["undone", "0", "0"]
    assert shop.name not in tab.inner_text("#news")


def test_a_site_that_lacked_a_variable_elsewhere_can_be_run(project, web, serve, tab):
    web.stock(range(2))
    project.site(BOOKS.replace("shelf/1", "shelf/${SHELF}"))
    project.env["SHELF"] = "1"
    project.crawl()
    console = serve()
    del project.env["SHELF"]
    project.run("crawl", "shop", exits=2)
    sign_in(tab, console, "/sites/shop")
    press(tab, "Run now: shop")
    see(tab, "#heading .outcome", "ok")


def test_the_timetable_says_what_it_will_not_run(shop, tab):
    sign_in(tab, shop.console, "/timetable")
    for text, why in (
        (YEARLY + "slip: [", "not valid YAML"),
        (YEARLY.replace("shelf/1", "${UNSET}"), "UNSET is not set"),
    ):
        shop.write(text)
        see(tab, "#unstarted tr", re.compile(f"{shop.name}.*invalid.*{why}", re.S))
        assert tab.locator("#timetable").get_by_text(shop.name, exact=True).count() == 1


def test_an_outage_shows_its_retry_and_a_site_is_paused(shop, web, tab):
    web["/shelf/1"] = Answer("Busy", 503)
    shop.write(YEARLY)
    shop.open()
    see(tab, "#heading", re.compile("retrying.*retry 1 of 4 at", re.S))
    assert "repair" not in tab.inner_text("#concerns")
    press(tab, "Timetable")
    see(tab, "#timetable tr", re.compile(r"a retry in \d min"))
    shop.open()
    press(tab, "Pause…")
    press(tab, "Until I end it")
    see(tab, "#heading .outcome", "paused")
    assert shop.console.status(shop.name)["state"] == "paused"
    press(tab, "Timetable")
    see(tab, "#unstarted tr", re.compile(f"{shop.name}.*paused", re.S))
    shop.open()
    press(tab, "End the pause")
    see(tab, "#heading", "retry 1 of 4")


def test_a_delivery_that_fails_is_shown_and_tried_again(shop, web, new_web, tab):
    web.stock(range(3))
    receiver = new_web()
    receiver["/items"] = Answer("No", 403)
    shop.write(BOOKS + f"deliver: {receiver.url}/items")
    shop.run()
    shop.open()
    see(tab, "#deliveries", re.compile("3 events wait.*403", re.S))
    receiver["/items"] = "ok"
    press(tab, "Try again now")
    see(tab, "#deliveries", "up to date")


def test_a_refresh_keeps_the_focus_on_the_same_sites_button(shop, tab):
    shop.write()
    sign_in(tab, shop.console)
    control(tab, f"Run now: {shop.name}").focus()
    first = shop.console.project.site(BOOKS, "a_first_one")
    refresh(tab)
    see(tab, "#sites", "a_first_one")
    first.unlink()
    assert tab.locator(":focus").get_attribute("aria-label") == f"Run now: {shop.name}"


def test_a_long_name_leaves_the_buttons_in_view_and_no_screen_is_wider_than_a_phone(shop, web, tab):
    web.stock(range(8))
    shop.name = "a_shop_with_a_very_long_name_" * 3
    shop.write(YEARLY)
    shop.console.wait_for(lambda status: status["end_time"], shop.name)
    site = f"/sites/{shop.name}"
    key = shop.stored()[0].key
    for width in (1000, 360):
        tab.set_viewport_size({"width": width, "height": 700})
        for path in (
            "/",
            "/timetable",
            site,
            *(f"{site}/{part}" for part in ("items", f"items/{key}", "runs", "file")),
        ):
            sign_in(tab, shop.console, path)
            button = control(tab, f"Run now: {shop.name}").bounding_box()
            assert button["x"] + button["width"] <= width == tab.evaluate("document.documentElement.scrollWidth"), path


def test_signing_out_is_told_and_signing_in_leads_back(shop, tab):
    shop.write()
    shop.open("/items?q=lamp")
    asked = tab.url
    other = tab.context.new_page()
    other.goto(asked)
    press(other, "Sign out")
    see(other, "h1", "Sign in")
    refresh(tab)
    see(tab, "#signed-out", "signed out")
    assert not tab.locator("#offline").is_visible()
    press(tab, "Sign in")
    for token in ("wrong", shop.console.token):
        with tab.expect_navigation():
            tab.get_by_label("Token").fill(token)
            tab.keyboard.press("Enter")
    assert tab.url == asked and asked.endswith("?q=lamp")

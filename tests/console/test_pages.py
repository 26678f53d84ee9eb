"""What the pages of a real `serve` say and do on a site's bad day."""

import pytest
from support.project import values
from support.web import BOOKS, page

from crawler.console.wording import in_plain_words, schedule_in_words


def test_held_changes_are_shown_accepted_and_undone(project, web, serve):
    web.stock(range(1, 21), per_page=20)
    project.site(BOOKS)
    console = serve()
    console.run()
    for number in range(1, 21):
        web[f"/book/{number}"] = page(f"<h1>Book {number}</h1><b>£0.00</b>")
    assert console.run()["outcome"] == "degraded"

    def prices():
        return set(values([item.values for item in project.stored()], "price"))

    health, before = console.get("/sites/shop"), prices()
    assert "Accept price" in health.text and "--accept" not in health.text and len(before) == 20
    assert "held back" in console.get(f"/sites/shop/items/{project.stored()[0].key}").text
    console.post("/sites/shop/accept", 400, run="an earlier one")
    accepted = console.post("/sites/shop/accept", run=health.field("run"))
    assert prices() == {0} and "undo shop" not in accepted.text
    console.post("/sites/shop/undo", step=accepted.field("step"))
    assert prices() == before


def test_what_is_held_of_an_item_that_left_is_shown_and_accepted(project, web, serve):
    project.site(BOOKS)
    console = serve()
    for last, price in ((20, "£20.50"), (20, "£0.00"), (19, "")):
        web.stock(range(1, last + 1), per_page=20)
        web["/book/20"] = page(f"<h1>Book 20</h1><b>{price}</b>")
        console.run()

    def price():
        return next(item.values["price"] for item in project.stored() if item.url.endswith("/20"))

    health = console.get("/sites/shop")
    assert "Accept the earlier values of price" in health.text and "20.5" in health.text
    console.post("/sites/shop/accept-earlier", 400, run="an earlier one", field="price")
    console.post("/sites/shop/accept-earlier", 400, run=health.field("run"), field="title")
    accepted = console.post("/sites/shop/accept-earlier", run=health.field("run"), field=health.field("field"))
    assert price() == 0 and "Held by earlier runs" not in accepted.text and "undo shop" not in accepted.text
    assert "Held by earlier runs" in console.post("/sites/shop/undo", step=accepted.field("step")).text
    assert price() == 20.5


def test_a_replay_offers_to_store_only_what_would_be_stored(project, web, serve):
    web.stock(range(1, 4))
    file = project.site(BOOKS)
    project.crawl()
    console, sound = serve(), file.read_text()
    file.write_text(sound.replace("css: b,", "css: i,"))
    preview = console.get("/sites/shop/replay").text
    assert "price: not found in 3" in preview and "Store these values" not in preview
    file.write_text(sound.replace("      price:", "      heading: h1\n      price:"))
    preview = console.get("/sites/shop/replay")
    assert "heading: filled in 3" in preview.text and "Store these values" in preview.text
    file.write_text(sound.replace("      price:", "      heading: b\n      price:"))
    assert "has changed since" in console.post("/sites/shop/replay", 400, version=preview.field("version")).text
    assert "heading" not in project.stored()[0].values


def test_a_run_that_read_nothing_is_not_credited_with_an_earlier_runs_work(project, web, serve):
    web.stock(range(3))
    project.site(BOOKS)
    project.crawl()
    console = serve()
    assert "Undo the last run" in console.get("/sites/shop").text
    web["/shelf/1"] = page("<h1>Our new look</h1>")
    project.run("crawl", "shop", exits=None)
    health = console.get("/sites/shop")
    assert "was 100%" in health.text and "3 of 3" not in health.text
    undone = console.post("/sites/shop/undo", step=health.field("step")).text
    assert len(project.stored()) == 3 and "Undo the run of" in undone and "Undo the last run" not in undone


def test_a_runs_page_sums_it_up_once(project, web, serve):
    web.stock(range(2))
    project.site(BOOKS)
    console = serve()
    job = console.post("/api/sites/shop/runs", 202).json()["job"]
    console.wait_for(lambda _: "see it with" in console.get(f"/sites/shop/runs/{job}").text)
    run = console.get("/sites/shop").field("step")
    assert console.get(f"/sites/shop/runs/{run}").text.count("2 new, 0 changed") == 1


def test_an_address_that_cannot_be_opened_is_explained(web, serve):
    console = serve()
    assert "is no http or https address" in console.post("/new", 422, url="file:///notes.txt").text
    assert "HTTP 404" in console.post("/new", 422, url=f"{web.url}/nothing").text
    assert "no longer open" in console.get("/new/0123", 410).text


@pytest.mark.parametrize(
    ("message", "plain"),
    [
        ("a page matched nothing; after a redesign, try: scrapy repair s", "A page matched nothing"),
        ("x fell; values are kept; try: scrapy repair s, or: scrapy status s --accept", "X fell; values are kept"),
        ("overdue: due at 3; is cron running scrapy crawl --due?", "overdue: due at 3"),
        ("sites/s.yaml:4: unknown key; did you mean 'rows'?", "sites/s.yaml:4: unknown key; did you mean 'rows'?"),
    ],
)
def test_a_problem_loses_the_command_that_a_button_stands_for(message, plain):
    assert in_plain_words(message) == plain


def test_schedules_are_said_in_words():
    assert [schedule_in_words(text, "UTC") for text in ("1d", "6h")] == ["Every day", "Every 6 hours"]
    assert schedule_in_words("@daily", "UTC") == "At 00:00 every day (UTC)"

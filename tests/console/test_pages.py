"""What the pages of a real `serve` say and do on a site's bad day."""

import pytest
from support.web import page

from crawler.console.wording import in_plain_words, schedule_in_words


def test_held_changes_are_shown_accepted_and_undone(shop, web):
    web.stock(range(1, 21), per_page=20)
    shop.write()
    console = shop.console
    shop.run()
    for number in range(1, 21):
        web[f"/book/{number}"] = page(f"<h1>Book {number}</h1><b>£0.00</b>")
    assert shop.run()["outcome"] == "degraded"

    def prices():
        return set(shop.values("price"))

    health, before = console.get(f"/sites/{shop.name}"), prices()
    assert "Accept price" in health.text and "--accept" not in health.text and len(before) == 20
    assert "held back" in console.get(f"/sites/{shop.name}/items/{shop.stored()[0].key}").text
    console.post(f"/sites/{shop.name}/accept", 400, run="an earlier one")
    accepted = console.post(f"/sites/{shop.name}/accept", run=health.field("run"))
    assert prices() == {0} and "undo shop" not in accepted.text
    console.post(f"/sites/{shop.name}/undo", step=accepted.field("step"))
    assert prices() == before


def test_what_is_held_of_an_item_that_left_is_shown_and_accepted(shop, web):
    shop.write()
    console = shop.console
    for last, price in ((20, "£20.50"), (20, "£0.00"), (19, "")):
        web.stock(range(1, last + 1), per_page=20)
        web["/book/20"] = page(f"<h1>Book 20</h1><b>{price}</b>")
        shop.run()

    def price():
        return next(item.values["price"] for item in shop.stored() if item.url.endswith("/20"))

    health = console.get(f"/sites/{shop.name}")
    assert "Accept the earlier values of price" in health.text and "20.5" in health.text
    console.post(f"/sites/{shop.name}/accept-earlier", 400, run="an earlier one", field="price")
    console.post(f"/sites/{shop.name}/accept-earlier", 400, run=health.field("run"), field="title")
    accepted = console.post(f"/sites/{shop.name}/accept-earlier", run=health.field("run"), field=health.field("field"))
    assert price() == 0 and "Held by earlier runs" not in accepted.text and "undo shop" not in accepted.text
    assert "Held by earlier runs" in console.post(f"/sites/{shop.name}/undo", step=accepted.field("step")).text
    assert price() == 20.5


def test_a_replay_offers_to_store_only_what_would_be_stored(shop, web):
    web.stock(range(1, 4))
    file = shop.write()
    shop.run()
    console = shop.console
    sound = file.read_text()
    file.write_text(sound.replace("css: b,", "css: i,"))
    preview = console.get(f"/sites/{shop.name}/replay").text
    assert "price: not found in 3" in preview and "Store these values" not in preview
    file.write_text(sound.replace("      price:", "      heading: h1\n      price:"))
    preview = console.get(f"/sites/{shop.name}/replay")
    assert "heading: filled in 3" in preview.text and "Store these values" in preview.text
    file.write_text(sound.replace("      price:", "      heading: b\n      price:"))
    assert "has changed since" in console.post(f"/sites/{shop.name}/replay", 400, version=preview.field("version")).text
    assert "heading" not in shop.stored()[0].values


def test_a_run_that_read_nothing_is_not_credited_with_an_earlier_runs_work(shop, web):
    web.stock(range(3))
    shop.write()
    shop.run()
    console = shop.console
    assert "Undo the last run" in console.get(f"/sites/{shop.name}").text
    web["/shelf/1"] = page("<h1>Our new look</h1>")
    shop.run()
    health = console.get(f"/sites/{shop.name}")
    assert "was 100%" in health.text and "3 of 3" not in health.text
    undone = console.post(f"/sites/{shop.name}/undo", step=health.field("step")).text
    assert len(shop.stored()) == 3 and "Undo the run of" in undone and "Undo the last run" not in undone


def test_a_runs_page_sums_it_up_once(shop, web):
    web.stock(range(2))
    shop.write()
    console = shop.console
    job = console.post(f"/api/sites/{shop.name}/runs", 202).json()["job"]
    console.wait_for(lambda _: "see it with" in console.get(f"/sites/{shop.name}/runs/{job}").text, shop.name)
    run = console.get(f"/sites/{shop.name}").field("step")
    assert console.get(f"/sites/{shop.name}/runs/{run}").text.count("2 new, 0 changed") == 1


def test_an_address_that_cannot_be_opened_is_explained(shared_console, web):
    console = shared_console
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

import json
import threading
from base64 import b64encode

import pytest
import standardwebhooks
from support.inboxes import Webhook
from support.project import wait_until
from support.web import BOOKS

from crawler.alerts.digest import send_digest
from crawler.delivery import Destination
from crawler.errors import InputError
from crawler.items import HOUR
from crawler.runs.deliveries import cursors_of, save_cursor

SECRET = "whsec_" + b64encode(b"0123456789abcdef0123456789abcdef").decode()


def test_an_outage_loses_nothing_and_repeats_only_what_was_not_taken(each_shops, web, sink):
    shops = each_shops
    shops.site(sink.url)
    shops.put(dict.fromkeys(range(600), 1))
    sink.answer = lambda request: 503 if sink.events else None
    assert shops.deliver() == [f"delivery to {web.url}: it answered HTTP 503 (350 events wait)"]
    status = shops.project.status("shop")
    assert status.needs_attention and status.as_json()["deliveries"][0]["failing_since"]
    shops.put({3: 2}, deleted=["4"])
    sink.answer = lambda request: None
    shops.project.deliver()
    assert sink.events == list(shops.project.events("shop")) and len(sink.events) == 602
    assert not shops.project.status("shop").needs_attention
    web.requests.clear()
    assert shops.deliver() == [] and web.requests == []


def test_the_signature_is_checked_by_the_standard_s_library_and_no_secret_is_kept(shops, web, sink, caplog):
    shops.site({"to": sink.url.replace("//", "//me:hunter%2F22@") + "?key=k3y-in-query", "secret": SECRET})
    shops.put({1: 1}, title="Чай")
    sink.answer = lambda request: 500
    assert shops.deliver() and shops.deliver()
    first, second = web.requests
    payload = standardwebhooks.Webhook(SECRET).verify(first.body, dict(first.headers))
    assert (payload["site"], payload["events"][0]["item"]["title"]) == ("shop", "Чай")
    assert first.headers["webhook-id"] == second.headers["webhook-id"]
    assert first.headers["Authorization"] == "Basic " + b64encode(b"me:hunter/22").decode()
    kept = caplog.text + str(shops.store.records_of("shop")) + str(shops.project.status("shop"))
    assert "HTTP 500" in caplog.text and not any(secret in kept for secret in ("hunter", "t0ken", "k3y", SECRET[6:]))


def test_a_new_secret_keeps_the_place_and_so_does_a_pause(shops, sink):
    shops.put({1: 1})
    for deliver in (
        {"to": sink.url + "?token=one111", "secret": "a"},
        [],
        {"to": sink.url + "?token=two222", "secret": "b"},
    ):
        shops.site(deliver)
        assert len(shops.project.deliver("shop")) == bool(deliver)
    assert sink.keys() == ["1"]


def test_a_redirect_is_not_followed(shops, web, sink):
    shops.site(sink.url)
    shops.put({1: 1})
    sink.answer = lambda request: 302
    assert "redirects are not followed" in shops.deliver()[0] and not web.seen("/elsewhere")


def test_a_receiver_with_a_small_limit_gets_smaller_parts(shops, sink):
    shops.site(sink.url)
    shops.put(dict.fromkeys(range(100), 1))
    sink.answer = lambda request: 413 if len(request.body) > 5000 else None
    assert shops.deliver() == [] and sink.keys() == list(map(str, range(100)))


def test_a_slow_destination_holds_up_no_other_and_is_not_sent_to_twice_at_once(shops, sink):
    arrived, released = threading.Event(), threading.Event()
    sink.answer = lambda request: arrived.set() or (released.wait(60) and None)
    shops.site([sink.url, "out/{site}.jsonl"])
    shops.put({1: 1})
    first = threading.Thread(target=shops.deliver)
    first.start()
    try:
        wait_until(lambda: arrived.is_set() and (shops.folder / "out/shop.jsonl").exists())
        assert shops.deliver() == [] and sink.events == []
    finally:
        released.set()
        first.join()
    assert sink.keys() == ["1"]


def test_a_batch_tells_of_an_hour_s_failure_and_of_its_end(each_shops, web, sink):
    shops, hook = each_shops, Webhook(web)
    shops.project.settings.set("CRAWLER_NOTIFY", hook.address, "cmdline")
    shops.site(sink.url)
    shops.put({1: 1})
    sink.answer = lambda request: 503

    def batch():
        shops.project.deliver()
        send_digest(shops.project.settings)
        return "".join(hook.take())

    assert shops.deliver() and batch() == ""
    (cursor,) = cursors_of(shops.store)
    save_cursor(shops.store, cursor.replace(error_time=cursor.error_time - HOUR))
    assert "HTTP 503" in batch() and batch() == ""
    sink.answer = lambda request: None
    assert "is delivered again" in batch() and batch() == ""


class Listed(Destination):
    got = []  # noqa: RUF012

    def send(self, events):
        if not self.got:
            self.got.append("refused")
            raise ConnectionError(f"{self.entry.to} with {self.entry.options['api_key']} is away")
        self.got.extend((self.site, event["key"]) for event in events)


def test_a_kind_of_the_user_s_own(shops):
    shops.site({"to": "list://me:hunter22@here", "options": {"api_key": "k3y-in-options"}})
    shops.put({1: 1})
    assert "list:// is no kind of destination" in shops.deliver()[0]
    shops.project.settings.set("CRAWLER_DESTINATIONS", {"list": "nowhere.Listed"})
    assert "nowhere.Listed cannot be imported" in shops.deliver()[0]
    shops.project.settings.set("CRAWLER_DESTINATIONS", {"list": Listed})
    assert "ConnectionError: list://here with ${credential} is away" in shops.deliver()[0]
    assert shops.deliver() == [] and Listed.got == ["refused", ("shop", "1")]


class Awaiting(Destination):
    async def send(self, events):
        pass


class Yielding(Destination):
    def send(self, events):
        yield events


@pytest.mark.parametrize(
    ("kind", "problem"),
    [
        (Awaiting, "must be a plain method"),
        (Yielding, "must be a plain method"),
        (Destination, "has no method `send`"),
        (dict, "is no subclass"),
    ],
)
def test_a_kind_that_would_send_nothing_is_refused_and_its_events_wait(shops, kind, problem):
    shops.site("list://here")
    shops.put({1: 1})
    shops.project.settings.set("CRAWLER_DESTINATIONS", {"list": kind})
    (told,) = shops.deliver()
    assert problem in told
    assert "1 event waits" in told


@pytest.mark.parametrize(
    ("setting", "expected"),
    [
        ("a/{site}.csv,b/{site}.json  c/{site}.csv", ["a/shop.csv", "b/shop.json", "c/shop.csv"]),
        ("{site}.csv", ["shop.csv"]),
        ('[{to: "my files/{site}.csv"}]', ["my files/shop.csv"]),
        (["{site}.json", {"to": "{site}.csv"}], ["shop.csv", "shop.json"]),
        ("all.csv", "needs {site}"),
        ('{to: "x", secret: hunter22', "is neither"),
        ('{"too": "x"}', "did you mean 'to'"),
    ],
)
def test_the_setting_for_every_site(shops, setting, expected):
    shops.site([])
    shops.project.settings.set("CRAWLER_DELIVER", setting, "cmdline")
    problems = shops.deliver()
    if isinstance(expected, str):
        assert expected in problems[0] and "hunter22" not in problems[0]
    else:
        assert not problems and all((shops.folder / name).exists() for name in expected)


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ({"to": "https://app.test", "secret": "whsec_hunter22!"}, "not base64"),
        ({"to": "https://app.test", "table": "t"}, "only goes with PostgreSQL"),
        ("s3://key:hunter22/x@bucket/a.csv", "percent-encode"),
    ],
)
def test_a_wrong_entry(shops, entry, cause):
    with pytest.raises(InputError, match=cause) as raised:
        shops.site(entry)
    assert "hunter22" not in str(raised.value)


def test_a_crawl_that_is_killed_while_it_delivers(project, web, sink):
    released = threading.Event()
    sink.answer = lambda request: released.wait(60) and None
    web.stock(range(3))
    project.site(BOOKS + f"deliver: {sink.url}")
    crawl = project.start("crawl", "shop")
    wait_until(lambda: web.seen("/sink"))
    crawl.kill()
    crawl.wait()
    released.set()
    wait_until(lambda: sink.events)
    project.run("crawl", "--due")
    assert sink.events[:3] == sink.events[3:] and len(sink.events) == 6
    assert f"deliver  {web.url}: up to date" in project.run("status", "shop")


def test_a_spider_of_the_user_s_own(project, web, sink):
    web["/"] = "<h1>Lamp</h1>"
    spider = """
        import scrapy

        class Lamps(scrapy.Spider):
            name, start_urls, deliver = "lamps", ["URL/"], ("${SINK_TOKEN}",)

            def parse(self, response):
                yield {"name": response.css("h1::text").get()}
    """
    project.write("sites/spiders/lamps.py", spider)
    project.run("crawl", "lamps", exits=2)
    assert "deliver: the environment variable SINK_TOKEN is not set" in project.output
    project.env["SINK_TOKEN"] = sink.url
    project.env["CRAWLER_DELIVER"] = "{site}.json"
    sink.answer = lambda request: 503
    project.run("crawl", "lamps")
    assert project.status("lamps")["needs_attention"]
    assert json.loads((project.folder / "lamps.json").read_text())[0]["name"] == "Lamp"
    sink.answer = lambda request: None
    project.run("crawl", "--due")
    assert [event["item"]["name"] for event in sink.events] == ["Lamp"]

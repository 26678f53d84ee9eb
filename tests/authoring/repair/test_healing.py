"""The run that mends its site."""

import asyncio
import json
import signal
import subprocess
import threading

import pytest
from support.inboxes import Webhook
from support.project import values
from support.simulation import Simulation
from support.sites import load

from crawler.authoring.repair.healing import heal
from crawler.documents.page import Page
from crawler.housekeeping.undo import undo
from crawler.runs import mends
from crawler.runs.plan import Plan
from crawler.runs.status import all_statuses

SHOP = """
start: https://shop.test/
pages:
  list:
    rows: li
    key: name
    fields:
      name: b
      price: {css: .price, type: price}
"""


def listing(name, rise=0):
    return "".join(f'<li><b>Lamp {n}</b> <i class="{name}">${n + 10 + rise * (n == 3)}.50</i></li>' for n in range(12))


def look(sim, text=SHOP, **overrides):
    async def fetch(link):
        return Page(link.url, sim.pages["/"].encode())

    return asyncio.run(heal(load(text, **overrides), sim.store, fetch))


def price_selector(sim, text=SHOP, **overrides):
    return mends.with_mend(sim.store, load(text, **overrides)).site.pages["list"].fields["price"][0].css


@pytest.fixture
def shop(store):
    sim = Simulation(store)
    for name in ("price", "price", "amount"):
        sim.pages = {"/": listing(name)}
        sim.run(SHOP)
    return sim


def test_a_mend_is_looked_for_after_a_redesign_unless_the_file_was_edited(shop):
    assert mends.is_due(shop.store, Plan(load(SHOP).site))
    assert not mends.is_due(shop.store, Plan(load(SHOP.replace(".price", ".cost")).site))


def test_nor_after_an_outage(sim):
    for page in (listing("price"), listing("price"), 503):
        sim.pages = {"/": page}
        sim.run(SHOP)
    assert not mends.is_due(sim.store, Plan(load(SHOP).site))


def test_a_mend_outlasts_other_edits_and_lapses_with_its_own_keys(shop):
    assert look(shop).state == "used"
    assert price_selector(shop, SHOP.replace("name: b", "name: li b")) == ".amount"
    mends.drop_lapsed(shop.store, load(SHOP, pages__list__fields__price__css=".x"))
    assert price_selector(shop) == ".amount"
    edited = SHOP.replace(".price", ".cost")
    assert price_selector(shop, edited) == ".cost"
    mends.drop_lapsed(shop.store, load(edited))
    assert mends.mends_of(shop.store) == []


@pytest.mark.parametrize(("more", "overrides"), [("heal: false", {}), ("", {"start": "https://shop.test/?all"})])
def test_a_proven_mend_may_still_be_only_offered(shop, more, overrides):
    look(shop, SHOP + more, **overrides)
    look(shop, SHOP + more, **overrides)
    (status,) = all_statuses(shop.store, [])
    assert price_selector(shop) == ".price" and status.mend is None
    assert [mend.changes for mend in status.mends] == [
        ["list.fields.price: {css: .price, type: price} -> {css: .amount, type: price}"]
    ]


def run_mended(sim):
    mend = look(sim)
    run = sim.run(SHOP.replace(".price", price_selector(sim)))
    mends.note_run(sim.store, run)
    return mend


def test_a_second_mend_is_undone_to_the_first_and_not_made_again(shop):
    run_mended(shop)
    shop.pages = {"/": listing("cost", rise=1)}
    assert "{css: .price, type: price} -> {css: .cost" in run_mended(shop).changes[0]
    assert 14.5 in shop.values("price") and 13.5 not in shop.values("price")
    undo(shop.store, "shop")
    assert price_selector(shop) == ".amount" and 13.5 in shop.values("price")
    assert look(shop).objections == ["an earlier mend was undone"]


def test_a_stored_mend_holds_no_secret(sim, monkeypatch):
    monkeypatch.setenv("TOKEN", "t0ken-5d41402abc")
    link = "{css: .go, page: lamp, headers: {X-Key: '${TOKEN}'}}"
    http = "http: {headers: {Authorization: Bearer s3cret-77aa}}"
    pages = f"pages:\n  lamp: {{fields: {{name: h1}}}}\n  list: {{follow: {link}}}"
    text = f"start: {{url: 'https://shop.test/', page: list}}\n{pages}\n{http}"

    def publish(name):
        sim.pages = {f"/{n}": f"<h1>Lamp {n}</h1>" for n in range(6)}
        sim.pages["/"] = "".join(f'<p><a class="{name}" href="https://shop.test/{n}">See</a></p>' for n in range(6))

    async def fetch(link):
        return Page(link.url, sim.pages[link.url.removeprefix("https://shop.test")].encode())

    publish("go")
    sim.run(text)
    publish("on")
    assert asyncio.run(heal(load(text), sim.store, fetch)).state == "used"
    stored = json.dumps(sim.store.records(mends.MEND))
    assert "5d41402abc" not in stored and "s3cret" not in stored
    assert mends.with_mend(sim.store, load(text)).site.pages["list"].follow[0].headers == {"X-Key": "t0ken-5d41402abc"}


@pytest.mark.slow
def test_the_whole_way_from_a_redesign_to_the_site_file(project, web):
    inbox = Webhook(web)
    project.env["CRAWLER_NOTIFY"] = inbox.address
    file = project.site(SHOP.replace("https://shop.test", "URL"))
    written = file.read_text()
    web["/"] = listing("price")
    project.crawl()
    web["/"] = listing("amount", rise=1)
    project.crawl(exits=3)
    inbox.take()

    assert values(project.crawl(), "price") == sorted(n + 10.5 + (n == 3) for n in range(12))
    assert file.read_text() == written and ".amount" in inbox.take()[-1]
    assert "+      price: {css: .amount, type: price}" in project.status()["mend"]["diff"]
    assert "mended" in project.run("status", "shop")

    project.run("repair", "shop", "--write")
    assert file.read_text() == written.replace(".price", ".amount") and project.status()["mend"] is None


def test_a_site_that_goes_back_to_its_old_design_needs_no_mend(shop):
    run_mended(shop)
    shop.pages = {"/": listing("price")}
    assert look(shop).changes == ["the site file holds again as it is written"]
    assert price_selector(shop) == ".price" and all_statuses(shop.store, [])[0].mend is None


@pytest.mark.slow
def test_a_stop_ends_the_search_quietly(project, web):
    project.site(SHOP.replace("https://shop.test", "URL"))
    for name, code in (("price", 0), ("amount", 3)):
        web["/"] = listing(name)
        project.crawl(exits=code)
    is_asked = threading.Event()
    is_stopped = threading.Event()
    web["/"] = lambda request: is_asked.set() or (is_stopped.wait(60) and listing("amount"))
    crawl = project.start("crawl", "shop", stderr=subprocess.PIPE, text=True)
    assert is_asked.wait(60)
    crawl.send_signal(signal.SIGINT)
    log = crawl.communicate(timeout=60)[1]
    is_stopped.set()
    assert crawl.returncode == 130 and "Traceback" not in log and project.status()["mend"] is None

from itertools import count

import pytest
from scrapy.settings import Settings
from support.inboxes import Webhook
from support.simulation import Simulation

from crawler.alerts.trouble import Recipients, after_run, before_run
from crawler.config.announce import Announce
from crawler.errors import InputError
from crawler.health.accept import accept
from crawler.housekeeping.undo import undo

PRICED = "start: URL/\npages: {p: {rows: li, key: name, fields: {name: b, price: {css: i, type: price}}}}\n"


@pytest.fixture
def day(store, hook):
    simulation = Simulation(store)

    def day(rules, is_killed=False, **prices):
        who = Recipients.of(Settings(), hook.address, rules)
        simulation.pages["/"] = "".join(f"<li><b>{name}</b><i>{price}</i></li>" for name, price in prices.items())
        before_run(store, "shop", who)
        run = simulation.run(PRICED)
        if not is_killed:
            after_run(store, run, who)
        return hook.take()

    day.simulation = simulation
    return day


def test_one_message_for_each_rule_and_run(day, web):
    shops = Webhook(web, "/shops")
    rules = [{"when": "changed", "where": "price < old.price"}, {"when": ["new", "gone"], "to": shops.address}]
    assert day(rules, Lamp=20, Desk=90, Stool=15, Rug="", Vase=5) == shops.take() == []
    (drop,) = day(rules, Lamp=17.5, Desk=95, Rug=8, Vase=5, Bench=40)
    assert drop.splitlines()[0] == "Sitewright: shop has 1 changed item"
    assert drop.endswith("Changed: Lamp\nprice: 20 → 17.5\nhttps://shop.test/")
    (turnover,) = shops.take()
    assert "New: Bench\nprice: 40" in turnover and "Gone: Stool" in turnover
    assert day(rules, Lamp=17.5, Desk=95, Rug=8, Vase=5, Bench=40, Stool=15) == []
    assert "Back: Stool" in shops.take()[0]


def test_news_outlasts_a_kill_and_a_service_that_is_down(day, hook):
    day("changed", Lamp=20, Desk=90)
    day("changed", is_killed=True, Lamp=17, Desk=90)
    hook.is_up = False
    day("changed", Lamp=16, Desk=90)
    hook.is_up = True
    first, second = day("changed", Lamp=16, Desk=90)
    assert "20 → 17" in first and "17 → 16" in second


def test_held_changes_are_announced_only_once_accepted(day, store):
    day("changed", **{f"Lamp{n}": 20 + n for n in range(80)})
    dear = {f"Lamp{n}": (20 + n) * 100 for n in range(80)}
    (alert,) = day("changed", **dear)
    assert "is degraded" in alert
    accept(store, "shop")
    (news,) = day("changed", **dear)
    assert "80 changed items" in news and "… and 30 more" in news


def test_a_spider_s_wrong_rule_is_refused():
    with pytest.raises(InputError, match="announce: when"):
        Recipients.of(Settings(), (), [{"when": "cheaper"}])


def test_the_fields_that_a_condition_reads():
    rule = Announce(when="changed", where="price < old.cost && contains(tags[*].label, 'x') || stock.shop[0] > `1`")
    assert rule.field_names == {"price", "cost", "tags", "stock"}


def test_news_that_still_waits_is_withdrawn_by_an_undo_and_the_rest_is_told(day, store, hook):
    day("changed", Lamp=20, Desk=90)
    hook.is_up = False
    day("changed", Lamp=20, Desk=85)
    day("changed", Lamp=17, Desk=85)
    undo(store, "shop")
    hook.is_up = True
    (news,) = day("changed", Lamp=20, Desk=85)
    assert "90 → 85" in news and "Lamp" not in news


def test_an_undo_of_what_was_told_is_news_only_if_the_site_agrees(day, store):
    day("changed", Lamp=20, Desk=90)
    assert day("changed", Lamp=17, Desk=85)
    undo(store, "shop")
    (news,) = day("changed", Lamp=20, Desk=85)
    assert "17 → 20" in news and "Desk" not in news


def test_what_a_stopped_run_stored_is_told_after_the_next_one(day):
    day("new", Lamp=20)
    stopped = day.simulation
    stopped.pages["/"] = "<li><b>Lamp</b><i>20</i></li><li><b>Desk</b><i>90</i></li>"
    for write in count(2):
        assert stopped.run(PRICED, crash_at_write=write, fresh=True) is None
        if len(stopped.items()) == 2:
            break
    assert any("New: Desk" in text for text in day("new", Lamp=20, Desk=90))

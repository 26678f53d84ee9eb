"""Which writes are events, and what the log keeps of them."""

from support.events import events_of, write_items
from support.simulation import HOUR

from crawler.changes import journal
from crawler.housekeeping.forget import forget_site
from crawler.items import StoredItem
from crawler.store.events import ALL_KINDS

SITE = """
start: URL/
pages:
  row:
    rows: li
    key: name
    fields: {name: b, price: {css: i, type: price}, link: {css: a, type: url}, at: {builtin: fetched_at}}
"""


def day(sim, session=0, **prices):
    rows = (
        f"<li><b>{name}</b><i>{price}</i><a href='/?jsessionid={session:032}'></a></li>"
        for name, price in prices.items()
    )
    sim.pages["/"] = "".join(rows)
    sim.wait(24 * HOUR)
    return sim.run(SITE)


def item(key, **values):
    return StoredItem(key, "p", "u", values, 1, 1, 1)


def test_each_run_has_its_events_and_being_seen_again_is_none(sim):
    def told(run):
        events = [event.exported("shop") for event in events_of(sim.store, action=run.id)]
        return [(event["event"], event["item"]["name"], event["old"]) for event in events]

    usual = {"Rug": 8, "Vase": 5, "Stool": 15}
    day(sim, Lamp=20, Desk=90, **usual)
    assert told(day(sim, Lamp=20, Desk=90, **usual)) == []
    assert told(day(sim, Lamp=17, Bench=40, **usual)) == [
        ("new", "Bench", {}),
        ("changed", "Lamp", {"price": 20}),
        ("gone", "Desk", {}),
    ]
    assert told(day(sim, Lamp=17, Bench=40, Desk=90, **usual)) == [("back", "Desk", {})]


def test_a_fresh_signature_is_an_event_but_no_news_and_old_ones_are_dropped(sim, monkeypatch):
    monkeypatch.setattr(journal, "KEPT_ACTIONS", 2)
    monkeypatch.setattr(journal, "KEPT_DAYS", 0)
    first = day(sim, Lamp=20)
    for session in range(1, 9):
        day(sim, session, Lamp=20)
    assert [event.kind for event in events_of(sim.store)] == ["new", "changed", "changed"]
    assert sim.store.count_items("shop", since=first.end_time) == 0
    assert len({event.action for event in events_of(sim.store, kinds=ALL_KINDS)}) == 3


def test_events_are_found_by_item_action_and_kind_from_either_end(store):
    write_items(store, "shop", [item("a", n=1), item("b", n=1)], action="first")
    write_items(store, "other", [item("a", n=1)], action="first")
    write_items(store, "shop", [item("a", n=2)], deleted=["b"], action="second")
    for wanted, expected in [
        ({}, [1, 2, 3, 4]),
        ({"after": 1, "before": 4}, [2, 3]),
        ({"key": "a"}, [1, 4]),
        ({"action": "second"}, [3, 4]),
        ({"kinds": ["removed", "changed"], "key": "b"}, [3]),
    ]:
        assert [event.seq for event in events_of(store, **wanted)] == expected
        assert [event.seq for event in events_of(store, backward=True, **wanted)] == expected[::-1]
        assert store.count_events("shop", **wanted) == len(expected)


def test_numbers_go_on_rising_after_a_site_is_forgotten(store):
    write_items(store, "shop", [item("a")])
    forget_site(store, "shop")
    write_items(store, "shop", [item("a")])
    assert [event.seq for event in events_of(store)] == [2]


def test_an_event_holds_two_values_that_each_fill_an_item(store):
    store.max_item_bytes = 10_000
    for letter in "aé":
        write_items(store, "shop", [item("k", text=letter * 4900), item(letter, n=1)])
    write_items(store, "shop", [item("k", text="b" * 9000)])
    event = events_of(store, key="k")[-1]
    assert (event.old["text"], event.item.values["text"]) == ("é" * 4900, "b" * 9000)
    assert len(events_of(store)) == 5

"""Through any history, a reader of the events has the export, and an undo brings back the export before it."""

import random
import re
from contextlib import contextmanager, suppress

import pytest
from support.crashes import crashing
from support.events import events_of, write_items
from support.simulation import HOUR, Crash, Simulation
from support.sites import load

from crawler.changes.writes import move_items
from crawler.errors import InputError
from crawler.export.past import items_as_of
from crawler.health.accept import accept
from crawler.housekeeping.forget import forget_field
from crawler.housekeeping.undo import last_action, undo
from crawler.items import StoredItem
from crawler.snapshots.replay import replay
from crawler.store import open_store

KEYS = ("", "key: name,", "key: code,", "key: [name, code],")
FIELDS = "name: b, code: u, price: {css: i, type: price}, link: {css: a, type: url}, at: {builtin: fetched_at}"


def essence(row):
    """Being seen again is no event."""
    return {name: value for name, value in row.items() if name not in ("update_time", "at")}


class Shop:
    """A site that changes by chance, and a reader of its events."""

    def __init__(self, store, seed):
        self.store = store
        self.sim = Simulation(store, seed)
        self.dice = random.Random(seed)
        self.prices = {number: 20 + number for number in range(14)}
        self.key = self.dice.choice(KEYS)
        self.more_fields = ""
        self.copy = {}
        self.seq = 0
        self.before = {}
        """The export before each action."""
        self.past = {}

    @property
    def site(self):
        return f"start: URL/\npages: {{row: {{rows: li, {self.key} fields: {{{FIELDS}{self.more_fields}}}}}}}"

    def export(self):
        return {item.key: essence(item.exported("shop")) for item in self.sim.items()}

    def crash_point(self):
        return self.dice.choice([None, None, self.dice.randint(1, 6), self.dice.randint(5, 25)])

    def crawl(self):
        dice = self.dice
        for number in dice.sample(range(18), 3):
            if dice.random() < 0.3:
                self.prices.pop(number, None)
            else:
                self.prices[number] = 20 + number + dice.randint(0, 3)
        point = "" if dice.random() < 0.2 else "."
        rows = (
            f"<li><b>Tree {n}</b><u>T-{n}</u><i>£{price}{point}25</i><a href='/{n}?jsessionid={dice.randint(0, 2):032}'></a></li>"
            for n, price in self.prices.items()
        )
        self.sim.pages = {"/": "".join(rows)}
        self.sim.run(self.site, crash_at_write=self.crash_point(), fresh=dice.choice([None, None, True]))

    def edit_key(self):
        self.key = self.dice.choice(KEYS)
        self.crawl()

    def accept(self):
        with crashing(self.store, self.crash_point()):
            accept(self.store, "shop")

    def replay(self):
        self.more_fields = self.dice.choice([", raw: i", ", raw: u", ", other: b"])
        with crashing(self.store, self.crash_point()):
            replay(self.store, load(self.site.replace("URL", "https://shop.test")), write=True)

    def undo(self):
        action = last_action(self.store, "shop")
        with crashing(self.store, self.crash_point()) as crashes:
            undo(self.store, "shop")
        self.check_reader()
        if crashes and (again := last_action(self.store, "shop")) and again.id == action.id:
            undo(self.store, "shop")
        if action.id in self.before:
            assert self.export() == self.before.pop(action.id)

    def forget_field(self):
        forget_field(self.store, "shop", "raw")
        self.before.clear()
        self.past.clear()

    def check_reader(self):
        for event in events_of(self.store, after=self.seq):
            event = event.exported("shop")
            assert event["seq"] > self.seq
            assert (event["event"] == "new") == (event["key"] not in self.copy)
            self.seq = event["seq"]
            self.copy[event["key"]] = event["item"] and essence(event["item"])
            if event["event"] == "removed":
                del self.copy[event["key"]]
        assert self.copy == self.export()

    def live(self, steps):
        choices = [self.crawl] * 8 + [self.edit_key, self.accept, self.replay] * 2 + [self.undo] * 4
        for _ in range(steps):
            step = self.dice.choice([*choices, self.forget_field])
            export = self.export()
            last = last_action(self.store, "shop")
            try:
                step()
            except InputError as error:
                assert re.search("nothing to|only a run that finished|no kept pages", str(error))
            action = last_action(self.store, "shop")
            if step not in (self.undo, self.forget_field) and action and (not last or action.id != last.id):
                self.note_start(action.id, export)
            self.sim.wait(HOUR)
            self.check_reader()
            self.past[self.store.now()] = self.export()

    def note_start(self, action, export):
        """Actions that took turns, as a resumed run does with a replay, have no one export before them."""
        is_resumed = action in self.before
        self.before[action] = export
        if is_resumed:
            self.before.clear()

    def check_past(self):
        for time, export in self.past.items():
            items = (item for batch in items_as_of(self.store, "shop", None, time) for item in batch)
            assert {item.key: filled(essence(item.exported("shop"))) for item in items} == {
                key: filled(row) for key, row in export.items()
            }
        self.copy = {}
        self.seq = 0
        self.check_reader()


def filled(row):
    return {name: value for name, value in row.items() if value is not None}


@pytest.mark.parametrize("seed", range(12))
def test_a_reader_of_the_events_ends_with_the_export(sqlite_url, seed):
    with open_store(sqlite_url) as store:
        shop = Shop(store, seed)
        shop.live(steps=20)
        shop.check_past()
        assert shop.seq > 50


@contextmanager
def cut_at_command(store, number):
    """MongoDB keeps the commands before it."""
    write = store._write
    commands = []

    def counted(command):
        commands.append(command)
        if len(commands) == number:
            raise Crash
        return write(command)

    store._write = counted
    with suppress(Crash):
        yield
    del store._write


def test_a_commit_that_mongo_keeps_in_part_is_finished_or_unseen(mongo_url):

    with open_store(mongo_url) as store:
        shop = Shop(store, 0)
        for cut in range(1, 7):
            items = [StoredItem(f"{cut}-{n}", "p", "u", {"n": n}, 1, 1, 1) for n in range(3)]
            with cut_at_command(store, cut):
                write_items(store, "shop", items, deleted=list(shop.copy)[:1])
            assert all(event.key in shop.export() for event in events_of(store, after=shop.seq, kinds=["new"]))
            open_store(mongo_url).close()
            shop.check_reader()
            with cut_at_command(store, cut):
                move_items(store, "shop", "run", {key: f"{key}+" for key in list(shop.copy)[:1]})
            store.atomically("shop", lambda: None)
            shop.check_reader()
        assert shop.copy

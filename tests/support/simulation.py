"""Runs the real queue, policy and loaders against pages held in a dict, with no network and a clock of its own."""

import random
from collections import Counter
from dataclasses import dataclass

from crawler import urls
from crawler.documents.page import Page
from crawler.errors import PageError
from crawler.health.inspector import Inspector
from crawler.queue import joining
from crawler.queue.worker import Worker
from crawler.spiders.reading import SiteReader
from support.sites import load

HOUR = 3_600_000
ORIGIN = "https://shop.test"


@dataclass(frozen=True)
class Redirect:
    path: str


@dataclass(frozen=True)
class Served:
    body: bytes
    content_type: str


class Crash(BaseException):
    """Stands for kill -9."""


class SimulatedWorker:
    def __init__(self, simulation, loaded, fresh=None):
        self._simulation = simulation
        self.worker = Worker(simulation.store, loaded)
        self.worker.plan.checks = simulation.checks
        self._reader = SiteReader(loaded, self.worker.plan)
        self._held = []
        self._done = []
        self.worker.join(fresh)
        self._reader.inspector = Inspector(simulation.store, self.worker.plan, self.worker.run)

    def step(self, dice):
        """Commits what is done, leases more, and reads some of what it holds, in any order."""
        self._held += self.worker.commit_and_lease(self._done, Counter(task.host for task in self._held)).tasks
        dice.shuffle(self._held)
        count = dice.randint(1, self._simulation.most_at_once)
        self._done, self._held = [self._visit(task) for task in self._held[:count]], self._held[count:]

    def _visit(self, task):
        target = task.url.removeprefix(urls.origin(task.url))
        self._simulation.asked.append(target)
        url, content = task.url, self._simulation.pages.get(target, 404)
        content = content() if callable(content) else content
        if isinstance(content, Redirect):
            url, content = urls.origin(url) + content.path, self._simulation.pages.get(content.path, 404)
        if content == "forbidden":
            return self._reader.results.left_out(task, task, "robots.txt forbids it")
        if isinstance(content, int):
            return self._reader.results.failed(task, f"HTTP {content}", content)
        if isinstance(content, Served):
            page = Page(url, content.body, {"content-type": f"{content.content_type}; charset=utf-8"}, depth=task.depth)
        else:
            page = Page(url, content.encode(), depth=task.depth)
        try:
            return self._reader.read(page, task, self.worker.plan.unmasked(task), page.body)
        except PageError as error:
            return self._reader.results.failed(task, str(error))


class Simulation:
    def __init__(self, store, seed=0, most_at_once=6):
        self.store, self.dice, self.most_at_once = store, random.Random(seed), most_at_once
        self.pages = {}
        """By path: HTML, Served, an HTTP status, a Redirect, "forbidden", or a function that gives one of them."""
        self.checks = []
        self.asked = []
        self._time = 1_800_000_000_000
        store.now = self._now

    def _now(self):
        self._time += 1
        return self._time

    def wait(self, milliseconds):
        self._time += milliseconds

    def run(self, site, *, fresh=None, workers=1, crash_at_write=None, **overrides):
        """Gives the run's record, or None where it crashed. A crash comes before that many-th write to the store."""
        self.asked = []
        self.wait(joining.SILENCE)
        loaded = load(site.replace("URL", ORIGIN), **overrides)
        names = "put_tasks", "add_to_log", "put_items", "put_sightings", "put_record", "delete_tasks"
        writes = {name: getattr(self.store, name) for name in names}
        left = [crash_at_write or float("inf")]

        def crashing(write):
            def counted(*args):
                left[0] -= 1
                if left[0] <= 0:
                    raise Crash
                return write(*args)

            return counted

        vars(self.store).update({name: crashing(write) for name, write in writes.items()})
        try:
            crew = [SimulatedWorker(self, loaded, fresh) for _ in range(workers)]
            for _ in range(20_000):
                if not (busy := [each for each in crew if not each.worker.is_over]):
                    return crew[0].worker.run
                self.dice.choice(busy).step(self.dice)
            raise AssertionError("the run never ended")
        except Crash:
            return None
        finally:
            vars(self.store).update(writes)

    def items(self):
        return [item for batch in self.store.scan_items("shop") for item in batch]

    def values(self, name):
        return sorted(item.values[name] for item in self.items())

    def stock(
        self, numbers, per_page=5, price=lambda number: f"<b>£{number}.25</b>", entry=lambda number: f"No. {number}"
    ):
        """The pages of `support.web.BOOKS`."""
        numbers, self.pages = list(numbers), {}
        for at in range(0, len(numbers), per_page):
            shelf = at // per_page + 1
            rows = "".join(f'<li><a href="/book/{n}">{entry(n)}</a></li>' for n in numbers[at : at + per_page])
            onward = f'<a rel="next" href="/shelf/{shelf + 1}">More</a>' if at + per_page < len(numbers) else ""
            self.pages[f"/shelf/{shelf}"] = f"<ol>{rows}</ol>{onward}"
        self.pages |= {f"/book/{number}": f"<h1>Book {number}</h1>{price(number)}" for number in numbers}

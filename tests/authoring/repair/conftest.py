import asyncio
import textwrap

import pytest
from support.simulation import Simulation
from support.sites import load

from crawler.authoring.repair.site import repair
from crawler.documents.page import Page
from crawler.errors import PageError
from crawler.store import open_store

SITE = "https://shop.test"


class Repair:
    """What `repair` makes of the simulation's pages as they are now."""

    def __init__(self, sim, text, folder="no-such-folder"):
        self.sim = sim
        self.folder = folder
        self.before = text
        self.asked = []
        self.result = asyncio.run(repair(load(text, folder), sim.store, self.fetch))
        self.text = self.result.text
        self.states = {check.name: check.state for check in self.result.checks}
        self.objections = "\n".join(self.result.objections)
        self.is_proven = bool(self.result.edits) and not self.objections

    async def fetch(self, link):
        self.asked.append(path := link.url.removeprefix(SITE))
        if path not in self.sim.pages:
            raise PageError(f"{link.url}: HTTP 404")
        return Page(link.url, self.sim.pages[path].encode())

    def values(self):
        """Those that a first crawl with the mended file would store."""
        with open_store(f"sqlite:///{self.sim.store.address}.fresh") as store:
            fresh = Simulation(store)
            fresh.pages = self.sim.pages
            fresh.run(self.text, folder=self.folder)
            return sorted((item.values for item in fresh.items()), key=lambda values: str(sorted(values.items())))

    def column(self, name):
        return sorted(values[name] for values in self.values())

    def is_whole_again(self):
        stored = [item.values for item in self.sim.items()]
        return self.values() == sorted(stored, key=lambda values: str(sorted(values.items())))


@pytest.fixture
def repair_now(sim):
    return lambda text: Repair(sim, text)


@pytest.fixture
def redesign(sim):
    """Crawls the old pages, and repairs the site file on the new ones."""

    def run(text, old, new, folder="no-such-folder", start="/list/1"):
        text = f"start: {SITE}{start}\n{textwrap.dedent(text)}"
        sim.pages = old
        sim.run(text, folder=folder)
        assert sim.items()
        sim.pages = new
        return Repair(sim, text, folder)

    return run

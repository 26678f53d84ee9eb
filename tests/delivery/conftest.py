import json

import pytest
from support.events import write_items
from support.web import BOOKS, Answer

from crawler.api import Project
from crawler.export.columns import note_columns
from crawler.items import StoredItem


@pytest.fixture(autouse=True)
def _no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")


class Shops:
    """Site files, and a store into which the test writes items and events."""

    def __init__(self, folder, store, url):
        self.folder, self.store = folder, store
        (folder / "sites").mkdir()
        self.project = Project(folder, {"CRAWLER_STORE": url, "CRAWLER_SITES": "sites", "CRAWLER_DELIVER": ""})

    def site(self, deliver, name="shop"):
        text = BOOKS.replace("URL", "https://shop.test") + f"deliver: {json.dumps(deliver)}"
        (self.folder / f"sites/{name}.yaml").write_text(text)
        note_columns(self.store, self.project.load(name, complete=False).site)

    def put(self, prices, site="shop", deleted=(), **values):
        items = [StoredItem(str(key), "book", "", {"price": price, **values}, 1, 1, 1) for key, price in prices.items()]
        write_items(self.store, site, items, deleted)

    def deliver(self, site="shop"):
        """Gives the problems."""
        return [delivery.problem for delivery in self.project.deliver(site) if delivery.problem]


@pytest.fixture
def shops(tmp_path, sqlite_url, sim):
    return Shops(tmp_path, sim.store, sqlite_url)


@pytest.fixture
def each_shops(tmp_path, store_url, store):
    """On each store in turn."""
    return Shops(tmp_path, store, store_url)


class Sink:
    """A webhook. `answer` may refuse a request."""

    def __init__(self, web, path="/sink/t0ken-in-path"):
        self.url, self.events, self.answer = web.url + path, [], lambda request: None
        web[path] = self._take

    def _take(self, request):
        if status := self.answer(request):
            return Answer(status=status, headers={"Location": "/elsewhere"})
        self.events += json.loads(request.body)["events"]
        return "thanks"

    def keys(self):
        return [event["key"] for event in self.events]


@pytest.fixture
def sink(web):
    return Sink(web)

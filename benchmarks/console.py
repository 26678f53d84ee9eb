"""Times the console's pages with 200 sites, one of them of 200,000 items, against the same pages on the demo.

python -m benchmarks.console [--sites 200] [--items 200000] [--mongo URL]

A page's time is the median of 21 views. Its first view is given beside that: it draws the page's parts, and sorts or
filters all of a site's items; both directions of a sort share that. MongoDB's URL is a server's, on which two
databases are made and dropped.
"""

import argparse
import secrets
import subprocess
import sys
import time
from contextlib import ExitStack
from http.client import HTTPConnection
from itertools import chain
from pathlib import Path
from statistics import median
from urllib.parse import urlsplit

from benchmarks.export_million import fill
from benchmarks.harness import SITEWRIGHT, free_port, measure, scratch
from benchmarks.status_many import SITE, fill_site, prepare
from crawler.console.pages.items import ITEMS_A_PAGE
from crawler.demo.shop import site_file_text
from crawler.housekeeping.copy import copy_store
from crawler.store import open_store

MOST_TIMES_AS_LONG = 3
REPEATS = 21
STARTS = 5
LISTINGS = ("", "p=4000", "p=99999", "sort=price", "sort=price&desc=1&p=TURN", "sort=title&show=live&since=7d&p=TURN")
"""TURN is another page each time, from all over the listing."""
PAGES = ("/", "/timetable", "{}", *(f"{{}}/items?{query}" for query in LISTINGS), "{}/items/KEY", "{}/runs", "{}/file")
SEARCHES = ("{}/items?q=fernTURN",)


def fill_large(folder: Path, sites: int, items: int) -> None:
    prepare(folder, sites - 1, 30, 20)
    fill(address := f"sqlite:///{folder}/data/crawler.db", items)
    with open_store(address) as store:
        store.atomically("shop", lambda: fill_site(store, "shop", 30, 0))
    (folder / "sites/shop.yaml").write_text(SITE.format(number="", schedule="1d"))
    for file in (folder / "sites").iterdir():  # so that none falls due meanwhile
        file.write_text(file.read_text().replace("3 * * *", "3 29 2 *"))


def store_of(folder: Path, mongo: str | None, closing: ExitStack) -> str:
    address = f"sqlite:///{folder}/data/crawler.db"
    if mongo is None:
        return address
    from crawler.store.mongo import MongoClient

    name = f"benchmark_{secrets.token_hex(4)}"
    closing.callback(closing.enter_context(MongoClient(mongo)).drop_database, name)
    copy = urlsplit(mongo)._replace(path=f"/{name}").geturl()
    with open_store(address) as source, open_store(copy) as target:
        list(copy_store(source, target))
    return copy


class Client:
    def __init__(self, folder: Path, site: str, store: str) -> None:
        self._folder, self._site, self._store = folder, site, store
        with open_store(store) as opened:
            self._key, self._pages = opened.find_items(site, limit=1)[0].key, opened.count_items(site) // ITEMS_A_PAGE

    def edit_every_site_file(self) -> None:
        for file in (self._folder / "sites").iterdir():
            file.write_text(file.read_text() + "\n")

    def start(self, closing: ExitStack) -> tuple[float, float]:
        """Gives the milliseconds until the address is printed, and from then until the first page is there."""
        port, began = free_port(), time.perf_counter()
        places = {"STORE": self._store, "SITES": self._folder / "sites", "CONSOLE": self._folder / "console"}
        options = [f"--set=CRAWLER_{name}={place}" for name, place in places.items()]
        command = ["env", "CRAWLER_TOKEN=t", *SITEWRIGHT, "serve", f"--port={port}", *options]
        server = closing.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE))
        closing.callback(server.terminate)
        if not (server.stdout and server.stdout.readline()):
            sys.exit("the console did not start")
        self._connection = HTTPConnection("127.0.0.1", port)
        return (time.perf_counter() - began) * 1000, self.milliseconds("/")

    def milliseconds(self, page: str, turn: int = 0) -> float:
        path = page.format(f"/sites/{self._site}").replace("KEY", self._key)
        path = path.replace("TURN", str(1 + turn * max(1, self._pages // REPEATS)))
        self._connection.close()  # the console hangs up if the other client takes seconds
        self._connection.connect()
        began = time.perf_counter()
        self._connection.request("GET", path, headers={"Authorization": "Bearer t"})
        response = self._connection.getresponse()
        if not response.read() or response.status != 200:
            sys.exit(f"{path} answered {response.status}")
        return (time.perf_counter() - began) * 1000


def time_starts(clients: list[Client]) -> None:
    def start(client: Client, is_edited: bool) -> tuple[float, float]:
        if is_edited:
            client.edit_every_site_file()
        with ExitStack() as closing:
            return client.start(closing)

    print("| start | ms to the address, demo and large | ms from then to the first page | ratio |\n|---|---|---|---|")
    for label, is_edited in (("after every site file was edited", True), ("usual", False)):
        times = [[*chain(*(start(client, is_edited) for client in clients))] for _ in range(STARTS)]
        small_address, small, large_address, large = map(median, zip(*times, strict=True))
        addresses = f"{small_address:.0f} and {large_address:.0f}"
        print(f"| {label} | {addresses} | {small:.0f} and {large:.0f} | {large / small:.1f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in (("sites", 200), ("items", 200_000)):
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--mongo", metavar="URL")
    options, slow, slow_at_first = parser.parse_args(), [], []
    with scratch() as root, ExitStack() as closing:
        (root / "demo/sites").mkdir(parents=True)
        measure([*SITEWRIGHT, "demo"], root / "demo")
        (root / "demo/sites/demo.yaml").write_text(site_file_text(free_port()))
        fill_large(root / "large", options.sites, options.items)
        sites = {root / "demo": "demo", root / "large": "shop"}
        clients = [Client(folder, site, store_of(folder, options.mongo, closing)) for folder, site in sites.items()]
        time_starts(clients)
        for client in clients:
            client.start(closing)
        print("\n| page | ms, demo | ms, large | ratio | first view, ms |\n|---|---|---|---|---|")
        for page in (*PAGES, *SEARCHES):
            turns = range(REPEATS if page in PAGES else 3)
            times = [[client.milliseconds(page, turn) for client in clients] for turn in turns]
            small, large = map(median, zip(*times, strict=True))
            name, first = page.format("SITE").rstrip("?"), f"{times[0][0]:.0f} and {times[0][1]:.0f}"
            print(f"| {name} | {small:.1f} | {large:.1f} | {large / small:.1f} | {first} |", flush=True)
            slow += [name] * (page in PAGES and large > MOST_TIMES_AS_LONG * small)
            slow_at_first += [name] * (page in PAGES and times[0][1] > MOST_TIMES_AS_LONG * times[0][0])
    if slow_at_first:
        print(f"\nMore than {MOST_TIMES_AS_LONG} times as long at the first view: {', '.join(slow_at_first)}")
    if slow:
        sys.exit(f"more than {MOST_TIMES_AS_LONG} times as long: {', '.join(slow)}")


if __name__ == "__main__":
    main()

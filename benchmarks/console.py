"""Times the console's pages with 200 sites, one of them of 200,000 items, against the same pages on the demo.

python -m benchmarks.console [--sites 200] [--items 200000]
"""

import argparse
import sys
import time
from contextlib import ExitStack
from http.client import HTTPConnection
from pathlib import Path
from statistics import median

from benchmarks.export_million import fill
from benchmarks.harness import SITEWRIGHT, free_port, measure, scratch, serving
from benchmarks.status_many import SITE, fill_site, prepare
from crawler.demo.shop import site_file_text
from crawler.store import open_store

MOST_TIMES_AS_LONG = 3
REPEATS = 21
PAGES = ("/", "/timetable", "{}", "{}/items", "{}/items?p=99999", "{}/items/KEY", "{}/runs", "{}/file")
SEARCHES = ("{}/items?q=fern", "{}/items?sort=price")


def fill_large(folder: Path, sites: int, items: int) -> None:
    prepare(folder, sites - 1, 30, 20)
    fill(address := f"sqlite:///{folder}/data/crawler.db", items)
    with open_store(address) as store:
        store.atomically("shop", lambda: fill_site(store, "shop", 30, 0))
    (folder / "sites/shop.yaml").write_text(SITE.format(number="", schedule="1d"))
    for file in (folder / "sites").iterdir():  # so that none falls due meanwhile
        file.write_text(file.read_text().replace("3 * * *", "3 29 2 *"))


class Client:
    def __init__(self, folder: Path, site: str, closing: ExitStack) -> None:
        port, store = free_port(), f"sqlite:///{folder}/data/crawler.db"
        places = {"STORE": store, "SITES": folder / "sites", "CONSOLE": folder / "console"}
        options = [f"--set=CRAWLER_{name}={place}" for name, place in places.items()]
        closing.enter_context(
            serving(["env", "CRAWLER_TOKEN=t", *SITEWRIGHT, "serve", f"--port={port}", *options], port)
        )
        self._site, self._connection = site, HTTPConnection("127.0.0.1", port)
        with open_store(store) as opened:
            self._key = opened.find_items(site, limit=1)[0].key

    def milliseconds(self, page: str) -> float:
        path, began = page.format(f"/sites/{self._site}").replace("KEY", self._key), time.perf_counter()
        self._connection.request("GET", path, headers={"Authorization": "Bearer t"})
        response = self._connection.getresponse()
        if not response.read() or response.status != 200:
            sys.exit(f"{path} answered {response.status}")
        return (time.perf_counter() - began) * 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in (("sites", 200), ("items", 200_000)):
        parser.add_argument(f"--{name}", type=int, default=default)
    options, slow = parser.parse_args(), []
    with scratch() as root, ExitStack() as closing:
        (root / "demo/sites").mkdir(parents=True)
        measure([*SITEWRIGHT, "demo"], root / "demo")
        (root / "demo/sites/demo.yaml").write_text(site_file_text(free_port()))
        fill_large(root / "large", options.sites, options.items)
        clients = [Client(root / "demo", "demo", closing), Client(root / "large", "shop", closing)]
        print("| page | ms, demo | ms, large | ratio | first view, ms |\n|---|---|---|---|---|")
        for page in (*PAGES, *SEARCHES):
            times = [[client.milliseconds(page) for client in clients] for _ in range(REPEATS if page in PAGES else 3)]
            small, large = map(median, zip(*times, strict=True))
            first = f"{times[0][0]:.0f} and {times[0][1]:.0f}"
            print(f"| {page.format('SITE')} | {small:.1f} | {large:.1f} | {large / small:.1f} | {first} |", flush=True)
            slow += [page] * (page in PAGES and large > MOST_TIMES_AS_LONG * small)
    if slow:
        sys.exit(f"more than {MOST_TIMES_AS_LONG} times as long: {', '.join(slow)}")


if __name__ == "__main__":
    main()

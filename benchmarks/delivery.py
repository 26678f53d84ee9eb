"""Times a site's first delivery and then a day's, to a webhook and to PostgreSQL. Start-up is included.

python -m benchmarks.delivery [--items N] [--changes N] [--postgres postgresql://HOST/DATABASE]

The table `sitewright_benchmark` of that database is filled, and dropped at the end.
"""

import argparse
import sys
import threading
from collections.abc import Iterable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from benchmarks.export_million import BATCH, product
from benchmarks.harness import measure, scratch
from crawler.changes.writes import ItemWrites
from crawler.config.catalog import Catalog
from crawler.config.load import load_site
from crawler.export.columns import note_columns
from crawler.store import Store, open_store

DAY_CPU_SECONDS = 2
FIRST_MEMORY_MB = 200
TABLE = "sitewright_benchmark"
SITE = """
start: https://shop.example/
pages:
  product:
    fields:
      title: h1
      price: {css: b, type: price}
      stock: {css: i, type: int}
      available: {css: u, type: bool}
      added: {css: time, type: date}
      tags: {css: a, many: true}
      description: p
"""
DELIVER = """
from crawler.api import Project
(delivery,) = Project().deliver("shop")
assert not delivery.is_owed, delivery
"""


class Sink(BaseHTTPRequestHandler):
    events = 0

    def do_POST(self) -> None:
        Sink.events += self.rfile.read(int(self.headers["Content-Length"])).count(b'{"seq":')
        self.send_response(204)
        self.end_headers()

    def log_message(self, *details: object) -> None:
        pass


def write(store: Store, numbers: Iterable[int], rise: float = 0) -> None:
    writes = ItemWrites(store, "shop", "benchmark", store.now())
    for number in numbers:
        item = product(number, 1_700_000_000_000)
        item.values["price"] += rise
        writes.put(item)
    store.atomically("shop", writes.write)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, default=1_000_000)
    parser.add_argument("--changes", type=int, default=1000)
    parser.add_argument("--postgres", metavar="URL")
    options = parser.parse_args()
    sink = ThreadingHTTPServer(("127.0.0.1", 0), Sink)
    threading.Thread(target=sink.serve_forever, daemon=True).start()
    destinations = {"webhook": f"{{to: 'http://127.0.0.1:{sink.server_port}/', secret: benchmark}}"}
    if options.postgres:
        destinations["PostgreSQL"] = f"{{to: '{options.postgres}', table: {TABLE}}}"
    print("| delivery | to | wall s | CPU s | peak MB |\n|---|---|---|---|---|")
    with scratch() as folder, open_store(address := f"sqlite:///{folder}/crawler.db") as store:

        def deliver(what: str) -> list:
            usages = []
            for name, entry in destinations.items():
                environment = {"CRAWLER_STORE": address, "CRAWLER_DELIVER": entry, "no_proxy": "*"}
                usages.append(usage := measure([sys.executable, "-c", DELIVER], folder, environment))
                print(f"| {what} | {name} | {usage.wall:.1f} | {usage.cpu:.2f} | {usage.memory:.0f} |", flush=True)
            return usages

        (folder / "sites").mkdir()
        (folder / "sites/shop.yaml").write_text(SITE)
        note_columns(store, load_site("shop", Catalog(folder / "sites")).site)
        for start in range(0, options.items, BATCH):
            write(store, range(start, min(start + BATCH, options.items)))
        first = deliver(f"{options.items:,} items")
        write(store, range(options.items)[:: options.items // options.changes][: options.changes], rise=1000)
        day = deliver(f"{options.changes:,} changes")
    assert Sink.events == options.items + options.changes
    if options.postgres:
        check_and_drop(options.postgres, options.items, options.changes)
    if max(usage.cpu for usage in day) >= DAY_CPU_SECONDS:
        sys.exit(f"a day's delivery took more than {DAY_CPU_SECONDS} CPU seconds")
    if max(usage.memory for usage in first) >= FIRST_MEMORY_MB:
        sys.exit(f"a first delivery took more than {FIRST_MEMORY_MB} MB")


def check_and_drop(url: str, items: int, changes: int) -> None:
    import psycopg

    with psycopg.connect(url) as database:
        counts = database.execute(f"SELECT count(*), count(*) FILTER (WHERE price >= 1000) FROM {TABLE}").fetchone()
        database.execute(f"DROP TABLE {TABLE}")
    assert counts == (items, changes), counts


if __name__ == "__main__":
    main()

"""Measures the store: `store copy` of a million items, the queries of a listing, and what a kept page costs.

python -m benchmarks.store [copy] [queries] [pages] [--items N] [--mongo mongodb://HOST/EMPTY_DATABASE]

`pages` reads the SWDE pages in the folder that --swde names. With --mongo, `copy` goes there and back.
"""

import argparse
import sys
import time
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path
from statistics import median

from benchmarks import swde
from benchmarks.export_million import fill
from benchmarks.harness import SITEWRIGHT, measure, scratch
from crawler.config.catalog import Catalog, SiteFile
from crawler.config.load import load_site
from crawler.documents.page import Page
from crawler.items import digest
from crawler.snapshots.keeping import PageKeeper, capture
from crawler.store import Store, open_store
from crawler.tasks import Task

COPY_MEMORY_LIMIT_MB = 250
LISTED_ITEMS = 200_000


def copy(folder: Path, items: int, mongo: str | None) -> bool:
    stores = [f"sqlite:///{folder}/first.db", *filter(None, [mongo]), f"sqlite:///{folder}/last.db"]
    fill(stores[0], items)
    peak = 0.0
    for source, target in pairwise(stores):
        usage = measure([*SITEWRIGHT, "store", "copy", target], folder, {"CRAWLER_STORE": source})
        kinds, peak = " to ".join(url.partition(":")[0] for url in (source, target)), max(peak, usage.memory)
        print(f"copy of {items:,} items, {kinds}: {usage.cpu:.1f} CPU s, {usage.memory:.0f} MB")
    with open_store(stores[-1]) as store:
        return store.count_items("shop") == items and peak < COPY_MEMORY_LIMIT_MB


def queries(folder: Path) -> None:
    asked: dict[str, Callable[[Store], object]] = {
        "count": lambda store: store.count_items("shop", gone=False),
        "first 50": lambda store: store.find_items("shop"),
        "last 50, by offset": lambda store: store.find_items("shop", LISTED_ITEMS - 50),
    }
    fill(url := f"sqlite:///{folder}/listed.db", LISTED_ITEMS)
    with open_store(url) as store:
        for name, ask in asked.items():
            times = []
            for _ in range(3):
                began = time.process_time()
                ask(store)
                times.append(time.process_time() - began)
            print(f"{LISTED_ITEMS:,} items, {name}: {median(times) * 1000:.2f} CPU ms")


def pages(folder: Path, source: Path) -> None:
    file = SiteFile("shop", "shop.yaml", "start: https://shop.example/\npages: {p: {fields: {h: h1}}}")
    site = load_site(file, Catalog(folder)).site
    read = [(Task(digest(page.url), page.url, name), page.body) for name, found in swde.sites(source) for page in found]
    fetched = [(task, Page(task.url, body, encoding="utf-8")) for task, body in read]
    with open_store(f"sqlite:///{folder}/pages.db") as store:
        keeper = PageKeeper(store, "shop")
        for day in ("new", "unchanged"):
            began = time.process_time()
            for start in range(0, len(fetched), 32):
                batch = [(task, capture(site, task, page)) for task, page in fetched[start : start + 32]]
                store.atomically("shop", lambda batch=batch: keeper.write(batch, store.now()))
            print(f"keeping a page that is {day}: {(time.process_time() - began) / len(read) * 1000:.3f} CPU ms")
        bodies = [store.get_body("shop", one) for hashes in store.scan_body_hashes("shop") for one in hashes]
    raw, kept = sum(len(body) for _, body in read) / len(read), [len(body.data) for body in bodies if body.dictionary]
    print(f"{len(read)} pages of {raw:,.0f} bytes: {sum(kept) / len(kept):,.0f} each, beside each site's first")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", default=["copy", "queries", "pages"])
    parser.add_argument("--items", type=int, default=1_000_000)
    parser.add_argument("--mongo")
    parser.add_argument("--swde", type=Path, help="a folder of its pages, without which `pages` is left out")
    options = parser.parse_args()
    with scratch() as folder:
        if "queries" in options.parts:
            queries(folder)
        if "pages" in options.parts and options.swde:
            pages(folder, options.swde)
        return int("copy" in options.parts and not copy(folder, options.items, options.mongo))


if __name__ == "__main__":
    sys.exit(main())

"""Times `scrapy export` of a million stored items in each format, and gives its peak memory.

python -m benchmarks.export_million [--items N] [--formats csv,parquet]
"""

import argparse
import sys

from benchmarks.harness import SITEWRIGHT, measure, scratch
from crawler.export.formats import FORMATS
from crawler.items import StoredItem, digest
from crawler.store import open_store

CSV_MEMORY_LIMIT_MB = 200
BATCH = 5000


def product(number: int, now: int) -> StoredItem:
    values = {
        "title": f"Product {number}, café edition",
        "price": number % 9000 / 100,
        "stock": number % 50 - 5,
        "available": number % 3 > 0,
        "added": f"2024-{number % 12 + 1:02}-{number % 28 + 1:02}",
        "tags": ["kitchen", f"series-{number % 40}"],
        "description": f'A "sturdy" thing that lasts, and number {number} of its kind.' if number % 7 else None,
    }
    return StoredItem(digest(number), "product", f"https://shop.example/p/{number}", values, now, now, now)


def fill(address: str, count: int) -> None:
    with open_store(address) as store:
        for first in range(0, count, BATCH):
            items = [product(number, store.now()) for number in range(first, min(first + BATCH, count))]
            store.atomically("shop", lambda items=items: store.put_items("shop", items))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, default=1_000_000)
    parser.add_argument("--formats", default=",".join(FORMATS))
    options = parser.parse_args()
    peaks = {}
    lines = ["| format | wall s | CPU s | rows per CPU s | peak MB | file MB |", "|---|---|---|---|---|---|"]
    with scratch() as folder:
        address = f"sqlite:///{folder}/crawler.db"
        fill(address, options.items)
        for name in options.formats.split(","):
            file = folder / f"shop.{name}"
            usage = measure([*SITEWRIGHT, "export", "shop", "-O", file], folder, {"CRAWLER_STORE": address})
            wall, cpu, peaks[name] = usage.wall, usage.cpu, usage.memory
            speed, size = options.items / cpu, file.stat().st_size / 1024**2
            lines.append(f"| {name} | {wall:.1f} | {cpu:.1f} | {speed:,.0f} | {peaks[name]:.0f} | {size:.0f} |")
            file.unlink()
    print("\n".join(lines))
    if peaks.get("csv", 0) >= CSV_MEMORY_LIMIT_MB:
        sys.exit(f"CSV took more than {CSV_MEMORY_LIMIT_MB} MB")


if __name__ == "__main__":
    main()

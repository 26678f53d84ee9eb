"""Times `scrapy export` of a million stored items in each format, and gives its peak memory.

python -m benchmarks.export_million [--items N] [--formats csv,parquet]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from crawler.items import StoredItem, digest
from crawler.output.export.formats import FORMATS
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


def measure(address: str, file: Path) -> tuple[float, float, float]:
    """Wall seconds, CPU seconds and peak megabytes of one export."""
    began = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, "-m", "scrapy", "export", "shop", "-O", file],
        env={**os.environ, "CRAWLER_STORE": address, "SCRAPY_SETTINGS_MODULE": "crawler.settings"},
        cwd=file.parent,
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"the export to {file.name} failed")
    peak = usage.ru_maxrss / (1024**2 if sys.platform == "darwin" else 1024)
    return time.perf_counter() - began, usage.ru_utime + usage.ru_stime, peak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, default=1_000_000)
    parser.add_argument("--formats", default=",".join(FORMATS))
    options = parser.parse_args()
    peaks = {}
    lines = ["| format | wall s | CPU s | rows per CPU s | peak MB | file MB |", "|---|---|---|---|---|---|"]
    with tempfile.TemporaryDirectory() as folder:
        address = f"sqlite:///{folder}/crawler.db"
        fill(address, options.items)
        for name in options.formats.split(","):
            file = Path(folder, f"shop.{name}")
            wall, cpu, peaks[name] = measure(address, file)
            speed, size = options.items / cpu, file.stat().st_size / 1024**2
            lines.append(f"| {name} | {wall:.1f} | {cpu:.1f} | {speed:,.0f} | {peaks[name]:.0f} | {size:.0f} |")
            file.unlink()
    print("\n".join(lines))
    if peaks.get("csv", 0) >= CSV_MEMORY_LIMIT_MB:
        sys.exit(f"CSV took more than {CSV_MEMORY_LIMIT_MB} MB")


if __name__ == "__main__":
    main()

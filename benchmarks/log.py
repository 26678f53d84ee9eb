"""Measures what the log of events adds to a crawl's CPU: on a first day, and on one when a tenth of the prices change.

python -m benchmarks.log [--pages N] [--rows N]

The log's share is all that writing items costs beyond putting them into their own table. It is timed inside the
crawl, since the difference between two crawls would drown in noise.
"""

import argparse
import json
import os
import runpy
import sys
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

from benchmarks.harness import measure, nginx, scratch
from crawler.changes.writes import ItemWrites
from crawler.store.sqlite import SqliteStore

LIMIT = 0.1
PAGES = """
start: URL/list.html
http: {delay: 0}
pages:
  list: {follow: {css: a, page: product}}
  product: {fields: {name: h1, price: {css: b, type: price}, text: p}}
"""
ROWS = """
start: URL/0.json
http: {delay: 0}
pages:
  row:
    rows: {jmes: rows}
    next: {jmes: next}
    key: name
    fields: {name: {jmes: name}, price: {jmes: price, type: price}, text: {jmes: text}}
"""


def product(number: int, day: int) -> dict[str, str]:
    price = 20 + number % 70 + (day if number % 10 == 0 else 0)
    return {"name": f"Lamp {number}", "price": f"${price}.50", "text": f"A lamp of series {number}. " * 10}


def publish_pages(root: Path, count: int, day: int) -> None:
    menu = "".join(f"<li><span class='entry'>Department {number}</span></li>" for number in range(300))
    (root / "list.html").write_text("".join(f"<a href='/{number}.html'>Lamp</a>" for number in range(count)))
    for number in range(count):
        html = "<ul>{menu}</ul><h1>{name}</h1><b>{price}</b><p>{text}</p>".format(menu=menu, **product(number, day))
        (root / f"{number}.html").write_text(html)


def publish_rows(root: Path, count: int, day: int) -> None:
    for start in range(0, count, 100):
        rows = [product(number, day) for number in range(start, start + 100)]
        following = f"/{start + 100}.json" if start + 100 < count else None
        (root / f"{start}.json").write_text(json.dumps({"rows": rows, "next": following}))


def crawl_and_time_the_log() -> None:
    """This is the measured process."""
    seconds: Counter[str] = Counter()

    def time_calls(owner: type, name: str) -> None:
        method = getattr(owner, name)

        def timed(*args: Any) -> Any:
            began = time.thread_time()
            result = method(*args)
            seconds[name] += time.thread_time() - began
            if owner is ItemWrites:
                log = seconds["write"] - seconds["put_items"] - seconds["put_sightings"]
                Path("log_seconds").write_text(str(log))
            return result

        setattr(owner, name, timed)

    time_calls(ItemWrites, "write")
    time_calls(SqliteStore, "put_items")
    time_calls(SqliteStore, "put_sightings")
    sys.argv[1:] = ["crawl", "shop"]
    runpy.run_module("crawler", run_name="__main__")


def shares(label: str, site: str, publish: Callable[[Path, int, int], None], count: int) -> list[float]:
    found = []
    with scratch() as root, scratch() as folder, nginx(root) as url:
        (folder / "sites").mkdir()
        (folder / "sites/shop.yaml").write_text(site.replace("URL", url))
        for day in (1, 2):
            publish(root, count, day)
            usage = measure([sys.executable, "-m", "benchmarks.log", "--crawl"], folder, {"PYTHONPATH": os.getcwd()})
            log = float((folder / "log_seconds").read_text())
            found.append(log / (usage.cpu - log))
            print(f"{count:,} {label}, day {day}: {usage.cpu:.1f} CPU s, to which the log adds {found[-1]:.1%}")
    return found


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--pages", type=int, default=5000)
    parser.add_argument("--rows", type=int, default=50_000)
    parser.add_argument("--crawl", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.crawl:
        crawl_and_time_the_log()
        return 0
    found = shares("pages", PAGES, publish_pages, options.pages) + shares("rows", ROWS, publish_rows, options.rows)
    return int(max(found) > LIMIT)


if __name__ == "__main__":
    sys.exit(main())

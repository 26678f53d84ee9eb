"""Times `scrapy status` for many sites with a long history, against one site.

python -m benchmarks.status_many [--sites 200] [--runs 100] [--items 500]
"""

import argparse
import sys
from pathlib import Path

from benchmarks.export_million import product
from benchmarks.harness import SITEWRIGHT, Usage, measure, scratch
from crawler.runs.records import Outcome, Run, save_run
from crawler.store import Store, open_store

MOST_TIMES_AS_LONG = 2
DAY = 86_400_000
REPEATS = 5
SITE = """
start: https://shop{number}.example/
schedule: {schedule}
pages:
  list: {{rows: li.row, fields: {{label: a}}, detail: {{css: a, page: product}}, next: a.next}}
  product: {{fields: {{title: h1, price: {{css: .price, type: price}}, stock: {{css: .stock, type: int}}}}}}
"""


def fill_site(store: Store, name: str, runs: int, items: int) -> None:
    now, fields = store.now(), {"list": [], "product": ["label", "title", "price", "stock"]}
    for age in reversed(range(runs)):
        time, counts = now - age * DAY, {"unchanged": items, "rows/product": items, "starts_read": 1}
        run = Run(f"{age:012x}", name, "config", "scope", "", time, time, end_time=time, outcome=Outcome.OK)
        run.fields, run.counts, run.tasks = fields, counts, {"done": items}
        save_run(store, run)
    store.put_items(name, [product(number, now) for number in range(items)])


def prepare(folder: Path, sites: int, runs: int, items: int) -> Path:
    (folder / "sites").mkdir(parents=True)
    with open_store(f"sqlite:///{folder}/data/crawler.db") as store:
        for number in range(sites):
            name, schedule = f"shop{number}", f"{number % 60} 3 * * *" if number % 2 == 0 else "1d"
            (folder / "sites" / f"{name}.yaml").write_text(SITE.format(number=number, schedule=schedule))
            store.atomically(name, lambda name=name: fill_site(store, name, runs, items))
    return folder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in (("sites", 200), ("runs", 100), ("items", 500)):
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()
    with scratch() as root:
        folders = [prepare(root / str(at), n, options.runs, options.items) for at, n in enumerate((1, options.sites))]
        first, *later = [[measure([*SITEWRIGHT, "status"], each) for each in folders] for _ in range(1 + REPEATS)]
    usual = [Usage.median(runs) for runs in zip(*later, strict=True)]
    print(f"| call | CPU s, 1 site | CPU s, {options.sites} sites | ratio |\n|---|---|---|---|")
    for label, (one, many) in (("usual", usual), ("after every site file was edited", first)):
        print(f"| {label} | {one.cpu:.2f} | {many.cpu:.2f} | {many.cpu / one.cpu:.2f} |")
    if usual[1].cpu > MOST_TIMES_AS_LONG * usual[0].cpu:
        sys.exit(f"status took more than {MOST_TIMES_AS_LONG} times as long as for one site")


if __name__ == "__main__":
    main()

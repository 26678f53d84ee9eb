"""Runs the polite day and other jobs with Sitewright, stock Scrapy, Crawlee and Scrapling.

A first round checks that all give the same values. The timed rounds are interleaved, and the figures are medians.
The polite jobs keep the default delay and mostly wait, so their first round is their only one.
"""

import argparse
import json
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from benchmarks import jobs
from benchmarks.harness import SITEWRIGHT, Usage, measure, nginx, scratch, stored_values
from crawler import urls
from crawler.settings import DOWNLOAD_DELAY

TOOLS = ("sitewright", "scrapy", "crawlee", "scrapling")
CHECKOUT = Path(__file__).parent.parent


@dataclass(frozen=True)
class Job:
    spider: str
    """The peers' name for it."""
    starts: list[str]
    folder: Path
    """What our crawl begins with: its site files and, on day two, its store."""
    pages: int
    delay: float = 0


@dataclass(frozen=True)
class Shops:
    """The second day of so many shops, each on its own host."""

    count: int
    products: int
    delay: float


SHOPS = {
    "polite-day": Shops(30, 196, DOWNLOAD_DELAY),
    "polite-many": Shops(250, 24, DOWNLOAD_DELAY),
    "day-two": Shops(30, 196, 0),
}


@contextmanager
def prepared(name: str, products: int) -> Iterator[Job]:
    with scratch() as root, scratch() as folder:
        (folder / "sites").mkdir()
        if shops := SHOPS.get(name):
            hosts = jobs.shop_hosts(shops.count)
            pages = jobs.write_shops(root, hosts, shops.products)
            with nginx(root, jobs.SHOPS_NGINX.replace("SHOPS", str(root)), hosts) as base:
                bases = [base.replace(hosts[0], host) for host in hosts]
                site = jobs.POLITE_SITE if shops.delay else jobs.CATALOGUE_SITE
                for number, url in enumerate(bases):
                    (folder / f"sites/shop{number}.yaml").write_text(site.format(url=url))
                measure([*SITEWRIGHT, "crawl", "--all", "-a", "http.delay=0"], folder)
                jobs.change_shops(root, hosts, shops.products)
                yield Job("catalogue", [f"{url}/list/1.html" for url in bases], folder, pages, shops.delay)
            return
        is_catalogue = name == "catalogue"
        pages = jobs.write_catalogue(root, products) if is_catalogue else jobs.write_domain(root) or 0
        with nginx(root) as base:
            site = jobs.CATALOGUE_SITE if is_catalogue else jobs.DOMAIN_SITE
            (folder / "sites/job.yaml").write_text(site.format(url=base))
            yield Job(name, [f"{base}/list/1.html" if is_catalogue else f"{base}/"], folder, pages)


def run(tool: str, job: Job, keeps_items: bool) -> tuple[Usage, list[dict]]:
    with scratch() as folder:
        if tool == "sitewright":
            shutil.copytree(job.folder, folder, dirs_exist_ok=True)
            sites = [path.stem for path in (folder / "sites").iterdir()]
            usage = measure([*SITEWRIGHT, "crawl", *sites], folder, whole_tree=len(job.starts) > 1)
            return usage, [item for site in sites if keeps_items for item in stored_values(folder, site)]
        command = [sys.executable, "-m", f"benchmarks.peers.with_{tool}", job.spider, "items.jsonl", *job.starts]
        usage = measure(
            command, folder, {"PYTHONPATH": str(CHECKOUT), "DELAY": str(job.delay)}, whole_tree=len(job.starts) > 1
        )
        lines = (folder / "items.jsonl").read_bytes().splitlines() if keeps_items else []
        return usage, [json.loads(line) for line in lines]


def comparable(items: list[dict]) -> dict[str, dict]:
    """Tools differ in the spaces of a text, zero-width ones too, and in how they spell a URL; in nothing else."""
    by_key = {}
    for item in items:
        item = {name: value for name, value in item.items() if value not in (None, [])}
        if "text" in item:
            item |= {name: item[name].replace("\u200b", "") for name in ("title", "description") if name in item}
            item["links"] = {urls.resolve(link, link) for link in item.get("links", ())}
            item["text"] = "".join(item["text"].replace("\u200b", "").split())
        by_key[item.get("url") or item["image"]] = item
    return by_key


def check_agreement(tool: str, theirs: dict[str, dict], ours: dict[str, dict]) -> None:
    if theirs.keys() != ours.keys():
        raise SystemExit(f"{tool} found other items: {sorted(theirs.keys() ^ ours.keys())[:5]}")
    for key, item in ours.items():
        for name in item.keys() | theirs[key].keys():
            if item.get(name) != theirs[key].get(name):
                raise SystemExit(
                    f"{tool} differs in '{name}' of {key}:\n{item.get(name)}\n{theirs[key].get(name)}"[:3000]
                )


def compare(name: str, tools: list[str], rounds: int, products: int) -> None:
    with prepared(name, products) as job:
        if job.delay:
            tools = [tool for tool in tools if tool != "scrapling"]
        first = {tool: run(tool, job, keeps_items=True) for tool in tools}
        ours = comparable(first["sitewright"][1])
        for tool in tools[1:]:
            check_agreement(tool, comparable(first[tool][1]), ours)
        if job.delay:
            timed = [{tool: usage for tool, (usage, _) in first.items()}]
        else:
            timed = [{tool: run(tool, job, keeps_items=False)[0] for tool in tools} for _ in range(rounds)]
    pages = job.pages or len(ours)
    medians = {tool: Usage.median([one[tool] for one in timed]) for tool in tools}
    print(f"\n{name}: {pages:,} pages, {len(ours):,} items, the same from every tool; median of {len(timed)}")
    print(f"{'':12}{'CPU ms/page':>12}{'times ours':>12}{'wall s':>9}{'peak MB':>9}")
    for tool, usage in medians.items():
        ratio = usage.cpu / medians["sitewright"].cpu
        print(f"{tool:12}{usage.cpu / pages * 1000:12.2f}{ratio:12.2f}{usage.wall:9.1f}{usage.memory:9.0f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", default="polite-day,polite-many,day-two,catalogue,domain")
    parser.add_argument("--peers", default=",".join(TOOLS[1:]))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--products", type=int, default=5000)
    options = parser.parse_args()
    for job in options.jobs.split(","):
        compare(job, ["sitewright", *filter(None, options.peers.split(","))], options.rounds, options.products)


if __name__ == "__main__":
    main()

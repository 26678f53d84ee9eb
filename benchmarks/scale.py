"""The ends of the scale: start-up beside stock Scrapy, a thousand hosts, and 200,000 pages.

python -m benchmarks.scale [start_up] [hosts] [pages]
"""

import sys
from pathlib import Path

from benchmarks import jobs
from benchmarks.harness import SITEWRIGHT, Usage, measure, nginx, scratch
from benchmarks.wide import FAST, crawl, once

ROUNDS = 9
SITE_FILES = 200
STOCK_SPIDER = """
import scrapy

class Spider(scrapy.Spider):
    name = "site{number}"
    start_urls = ["{url}"]

    def parse(self, response):
        yield {{"title": response.css("h1::text").get()}}
"""


def start_up() -> None:
    with scratch() as root, nginx(root) as base, scratch() as ours, scratch() as stock:
        jobs.write_catalogue(root, 1)
        url = f"{base}/product/0.html"
        for folder in (ours / "sites", stock / "one", stock / "many"):
            folder.mkdir()
        for number in range(SITE_FILES):
            (ours / f"sites/site{number}.yaml").write_text(
                f"start: {url}\n{FAST}pages: {{p: {{fields: {{title: h1}}}}}}"
            )
            for package in ("many", "one") if number == 0 else ("many",):
                (stock / package / f"site{number}.py").write_text(STOCK_SPIDER.format(number=number, url=url))
        (stock / "stock_settings.py").write_text("ROBOTSTXT_OBEY = True\nLOG_LEVEL = 'INFO'\n")
        scrapy, env = [sys.executable, "-m", "scrapy"], {"SCRAPY_SETTINGS_MODULE": "stock_settings"}
        for label, args, package in (
            ("a one-page crawl", ["crawl", "site0", "-O", "out.jsonl"], "one"),
            (f"list, with {SITE_FILES} sites", ["list"], "many"),
        ):
            pairs = [
                (
                    measure([*SITEWRIGHT, *args], ours),
                    measure([*scrapy, *args, "-s", f"SPIDER_MODULES={package}"], stock, env),
                )
                for _ in range(ROUNDS)
            ]
            mine, theirs = (Usage.median(runs) for runs in zip(*pairs, strict=True))
            figures = f"{mine.wall:.2f} s against stock Scrapy's {theirs.wall:.2f} s"
            print(f"{label}: {figures}: {mine.wall / theirs.wall:.2f} times")


def hosts() -> None:
    addresses = [f"127.0.{1 + number // 250}.{1 + number % 250}" for number in range(1000)]
    with scratch() as root, nginx(root, hosts=addresses) as base, scratch() as folder:
        names = ["index", *map(str, range(9))]
        for name in names:
            links = "".join(f'<a href="/{other}.html">{other}</a>' for other in names[1:])
            (root / f"{name}.html").write_text(f"<html><title>{name}</title>{links}</html>")
        port = base.rpartition(":")[2]
        (folder / "hosts.txt").write_text("".join(f"http://{address}:{port}/\n" for address in addresses))
        usage = crawl(folder, "extends: domain\nstart: {file: hosts.txt}", 10 * len(addresses))
    print(f"1,000 hosts of 10 pages, at the default delay: {usage.wall:.1f} s, {usage.memory:.0f} MB")


def write_lists(root: Path, products: int) -> None:
    """Lists of products that nginx serves from one file."""
    lists = products // jobs.PER_LIST
    for index in range(lists):
        numbers = range(index * jobs.PER_LIST, (index + 1) * jobs.PER_LIST)
        cards = "".join(
            f'<li class="card"><a class="name" href="/product/{n}.html">Product {n}</a></li>' for n in numbers
        )
        onward = f'<a class="next" href="{index + 2}.html">Next</a>' if index + 1 < lists else ""
        (root / f"list/{index + 1}.html").write_text(f"<html><ul>{cards}</ul>{onward}</html>")


def pages() -> None:
    each = []
    with scratch() as root, nginx(root, "location /product/ { try_files /product/0.html =404; }") as base:
        jobs.write_catalogue(root, 1)
        for products in (20_000, 200_000):
            write_lists(root, products)
            usage = once(jobs.CATALOGUE_SITE.format(url=base), products)
            each.append(usage.wall / products)
            figures = f"{usage.wall / products * 1000:.2f} ms a page, {usage.cpu / products * 1000:.2f} of CPU"
            print(f"{products:,} pages: {figures}, {usage.memory:.0f} MB", flush=True)
    print(f"time per page grew by {each[1] / each[0] - 1:.0%}")


if __name__ == "__main__":
    for case in (start_up, hosts, pages):
        if case.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            case()

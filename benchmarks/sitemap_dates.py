"""Counts the requests that `incremental: true` makes on day two, and the changes it finds, against a full crawl.

python -m benchmarks.sitemap_dates [--pages 200] [--changes 10]

The shop's list shows nothing of a change, and its sitemap's `lastmod` is honest.
"""

import argparse
import json
import random
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from tempfile import TemporaryDirectory

MOST_REQUESTS = 0.15
ROWS_A_PAGE = 20
SITE = """
start: {url}/list/0
incremental: {incremental}
http: {{delay: 0}}
pages:
  list: {{rows: li, fields: {{name: a}}, detail: {{css: a, page: product}}, next: a.next}}
  product: {{fields: {{price: {{css: b, type: price}}}}}}
"""


class Shop(ThreadingHTTPServer):
    def __init__(self, pages: int) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.pages = pages
        self.changed: set[int] = set()
        self.asked: list[str] = []

    def price(self, number: int) -> float:
        return 20 + number % 30 + (0.5 if number in self.changed else 0)

    def body(self, path: str) -> str:
        if path == "/robots.txt":
            return f"Sitemap: {self.url}/sitemap.xml"
        if path == "/sitemap.xml":
            days = {number: "2020-02-05" if number in self.changed else "2020-01-05" for number in range(self.pages)}
            entries = (f"<url><loc>{self.url}/p/{n}</loc><lastmod>{day}</lastmod></url>" for n, day in days.items())
            return f'<?xml version="1.0"?><urlset>{"".join(entries)}</urlset>'
        number = int(path.rpartition("/")[2])
        if path.startswith("/p/"):
            return f"<html><h1>Product {number}</h1><b>${self.price(number):.2f}</b></html>"
        end = min(number + ROWS_A_PAGE, self.pages)
        rows = "".join(f'<li><a href="/p/{n}">Product {n}</a></li>' for n in range(number, end))
        onward = f'<a class="next" href="/list/{end}">Next</a>' if end < self.pages else ""
        return f"<html><ul>{rows}</ul>{onward}</html>"


class Handler(BaseHTTPRequestHandler):
    server: Shop

    def do_GET(self) -> None:
        self.server.asked.append(self.path)
        self.send_response(200)
        self.end_headers()
        self.wfile.write(self.server.body(self.path).encode())

    def log_message(self, *args: object) -> None:
        pass


def day_two(pages: int, changes: int, incremental: bool) -> tuple[int, int]:
    """The requests made, and the changes found."""
    with Shop(pages) as shop, TemporaryDirectory() as name:
        threading.Thread(target=shop.serve_forever, daemon=True).start()
        folder = Path(name)
        (folder / "sites").mkdir()
        (folder / "sites/shop.yaml").write_text(SITE.format(url=shop.url, incremental=incremental))

        def run(*arguments: str) -> None:
            store = ["-s", f"CRAWLER_STORE=sqlite:///{folder}/crawler.db", "-s", f"CRAWLER_SITES={folder}/sites"]
            command = [sys.executable, "-m", "crawler", *arguments, *store]
            subprocess.run(command, cwd=folder, check=True, capture_output=True)

        run("crawl", "shop")
        shop.changed = set(random.Random(1).sample(range(pages), changes))
        shop.asked.clear()
        run("crawl", "shop")
        shop.shutdown()
        run("export", "shop", "-O", "items.json")
        stored = {item["name"]: item["price"] for item in json.loads((folder / "items.json").read_text())}
        return len(shop.asked), sum(stored[f"Product {number}"] == shop.price(number) for number in shop.changed)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=200)
    parser.add_argument("--changes", type=int, default=10)
    options = parser.parse_args()
    full, found_in_full = day_two(options.pages, options.changes, incremental=False)
    requests, found = day_two(options.pages, options.changes, incremental=True)
    print(f"full:        {full} requests, {found_in_full} of {options.changes} changes")
    print(f"incremental: {requests} requests, {found} of {options.changes} changes")
    print(f"ratio:       {requests / full:.3f} (target: {MOST_REQUESTS})")
    return int(requests / full > MOST_REQUESTS or found < options.changes)


if __name__ == "__main__":
    sys.exit(main())

"""A React shop whose every page is drawn by script, beside scrapy-playwright and Crawlee on the same browser.

python -m benchmarks.rendering [--delay SECONDS] [--runs N] [--only NAME]

It needs npm, to build the shop once.
"""

import argparse
import json
import shutil
import subprocess
import sys
from pathlib import Path

from benchmarks.harness import SITEWRIGHT, Usage, measure, nginx, scratch, stored_values
from crawler.browser.chromium import find_chromium
from crawler.config.http import Http

HERE = Path(__file__).parent
LISTS = 3
PER_LIST = 19
PAGES = LISTS * (PER_LIST + 1)
PEERS = {"scrapy-playwright": "drawn_with_scrapy", "Crawlee": "drawn_with_crawlee"}
_SHELL = '<!doctype html><html lang="en"><title>Shop</title><div id="shop"></div><script src="/shop.js"></script>'
_ROUTES = """
location ~ ^/(list|product)/ { try_files /index.html =404; }
location = /shop.js { default_type text/javascript; expires 1y; }
location = /api/menu.json { expires 10m; }
location /api/ { expires -1; }
location /pictures/ { empty_gif; }
"""
_SITE = """
start: {url}/list/1
pages:
  list:
    render: {{wait_for: .product}}
    rows: .product
    detail: {{css: a, page: product}}
    next: a.next
  product:
    render: {{wait_for: h1}}
    fields: {{name: h1, price: .price}}
"""


def product(number: int) -> dict:
    return {"id": number, "name": f"Lamp {number}", "price": f"{number + 10}.50", "rating": number % 5 + 1}


def bundle() -> Path:
    folder = HERE / ".work/react_shop"
    if not (folder / "shop.js").exists():
        shutil.copytree(HERE / "react_shop", folder, dirs_exist_ok=True)
        subprocess.run(["npm", "install", "--silent"], cwd=folder, check=True)
        build = ["npx", "esbuild", "shop.jsx", "--bundle", "--minify", "--outfile=shop.js", "--log-level=error"]
        subprocess.run(build, cwd=folder, check=True)
    return folder / "shop.js"


def write_shop(root: Path) -> None:
    answers: dict[str, object] = {"menu": [f"Department {number}" for number in range(8)]}
    for page in range(1, LISTS + 1):
        numbers = range((page - 1) * PER_LIST, page * PER_LIST)
        answers[f"list/{page}"] = {"products": list(map(product, numbers)), "next": page < LISTS and page + 1}
        for number in numbers:
            answers[f"product/{number}"] = product(number) | {
                "tags": ["brass", "indoor", "dimmable"],
                "facts": [[f"Fact {row}", f"{number * row} mm"] for row in range(12)],
                "related": [product(number + step) for step in range(1, 9)],
            }
    for path, answer in answers.items():
        file = root / f"api/{path}.json"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(answer))
    (root / "index.html").write_text(_SHELL)
    shutil.copy(bundle(), root)


def crawl(tool: str, url: str, delay: float | None) -> Usage:
    """With no `delay` ours is the default, and the peers get the same. Theirs is between pages in any case."""
    with scratch() as folder:
        if tool in PEERS:
            output = folder / "items.jsonl"
            peer = [sys.executable, "-m", f"benchmarks.peers.{PEERS[tool]}"]
            seconds = str(Http().delay if delay is None else delay)
            usage = measure([*peer, f"{url}/list/1", output, find_chromium(), seconds], HERE.parent, whole_tree=True)
            items = list(map(json.loads, output.read_text().splitlines()))
        else:
            (folder / "shop.yaml").write_text(_SITE.format(url=url))
            options = [] if delay is None else ["-a", f"http.delay={delay}"]
            usage = measure([*SITEWRIGHT, "crawl", "shop.yaml", *options], folder, whole_tree=True)
            items = stored_values(folder, "shop")
    truth = [(one["name"], f"${one['price']}") for one in map(product, range(LISTS * PER_LIST))]
    if sorted((item["name"], item["price"]) for item in items) != sorted(truth):
        raise SystemExit(f"{tool} did not get the shop's products")
    return usage


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--delay", type=float)
    parser.add_argument("--runs", type=int, default=1)
    parser.add_argument("--only", choices=["Sitewright", *PEERS])
    options = parser.parse_args()
    with scratch() as root:
        root.chmod(0o755)
        write_shop(root)
        print(f"{PAGES} pages, {bundle().stat().st_size / 1000:.0f} KB of script, on {find_chromium()}\n")
        print("| | CPU ms a page | over ours | wall s | MB in all |\n|---|---|---|---|---|")
        with nginx(root, _ROUTES) as url:
            ours = None
            for tool in [options.only] if options.only else ["Sitewright", *PEERS]:
                usage = Usage.median([crawl(tool, url, options.delay) for _ in range(options.runs)])
                ours = ours or usage
                figures = f"{usage.cpu / PAGES * 1000:.0f} | {usage.cpu / ours.cpu:.2f} | {usage.wall:.0f}"
                print(f"| {tool} | {figures} | {usage.memory:.0f} |", flush=True)


if __name__ == "__main__":
    main()

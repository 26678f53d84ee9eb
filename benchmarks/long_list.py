"""Times `learn` and `repair` on one page of 2,000 rows, as commands with their start-up: python -m benchmarks.long_list

The redesign renames every class, and changes the rows' tags.
"""

import argparse
import os
import random
import resource
import subprocess
import sys
import tempfile
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

OLD_ROW = """<article class="offer"><h2><a href="/p/{number}">{name}</a></h2><span class="price">${price}</span>
<time>2024-03-{day:02}</time><p class="note">Made by {maker}</p></article>"""
NEW_ROW = """<li class="tile"><div class="head"><a class="name" href="/p/{number}">{name}</a></div><div class="foot">
<b class="now">${price}</b><i class="added">2024-03-{day:02}</i></div><div class="by">Made by {maker}</div></li>"""
WORDS = ["Tin", "Oak", "Brass", "Glass", "Tall", "Small", "Round", "Blue", "Plain", "Folding"]


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *args: Any) -> None:
        pass


def product(number: int) -> dict[str, Any]:
    dice = random.Random(number)
    return {
        "number": number,
        "name": f"{' '.join(dice.sample(WORDS, 2))} lamp {number}",
        "price": f"{dice.uniform(5, 500):.2f}",
        "day": dice.randint(1, 28),
        "maker": f"{dice.choice(WORDS)} & Sons",
    }


def page(row: str, count: int, language: str = "en") -> str:
    rows = "\n".join(row.format(**product(number)) for number in range(count))
    head = f'<!doctype html><html lang="{language}"><title>Lamps</title><nav><a href=/>Home</a></nav>'
    return f"{head}<main><h1>Lamps</h1><ul>{rows}</ul></main>"


def run(folder: Path, *arguments: str) -> float:
    """The CPU seconds of a command, which must succeed."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    command = [str(Path(sys.executable).with_name("sitewright")), *arguments]
    settings = {name: value for name, value in os.environ.items() if not name.startswith("CRAWLER_")}
    subprocess.run(command, cwd=folder, env=settings, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rows", type=int, default=2000)
    parser.add_argument("--language", default="en", help="what the page declares; with none, dates are tried in many")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        server = ThreadingHTTPServer(("127.0.0.1", 0), partial(QuietHandler, directory=name))
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/lamps.html"
        (folder / "lamps.html").write_text(page(OLD_ROW, options.rows, options.language))
        first = product(0)
        examples = [f"name={first['name']}", f"price=${first['price']}"]
        print(f"learn, with examples  {run(folder, 'learn', url, *examples):.2f} CPU s")
        print(f"learn, without        {run(folder, 'learn', url, '-O', 'lamps.yaml'):.2f} CPU s")
        run(folder, "crawl", "lamps.yaml")
        (folder / "lamps.html").write_text(page(NEW_ROW, options.rows, options.language))
        print(f"repair                {run(folder, 'repair', 'lamps.yaml'):.2f} CPU s")


if __name__ == "__main__":
    main()

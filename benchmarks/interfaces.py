"""Times what users do every day through the command, the Python API and the HTTP API, with default settings.

python -m benchmarks.interfaces [--items 100 100000]

The site is a JSON API of ten pages. On its second day one price in a hundred has changed. Figures are CPU
milliseconds of all processes; a command's include its start-up.
"""

import argparse
import json
import random
import subprocess
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.request import ProxyHandler, Request, build_opener

import psutil

from benchmarks.harness import SITEWRIGHT, free_port, measure, nginx, scratch
from crawler.api import Project

PAGES = 10
TOKEN = "for-this-benchmark"
SITE = """
start: {url}/1.json
pages:
  list:
    rows: {{jmes: results}}
    key: id
    next: auto
    fields:
      id: {{jmes: id, type: int}}
      name: {{jmes: name}}
      price: {{jmes: price, type: float}}
      added: {{jmes: added, type: date}}
"""
Row = tuple[str, float | None, float | None, float | None]
"""A task, and its CPU seconds by command, in Python and over HTTP."""


def publish(root: Path, url: str, items: int, day: int) -> None:
    rng = random.Random(0)
    rows = [
        {
            "id": number,
            "name": f"Lamp {rng.getrandbits(32):x}",
            "price": rng.randrange(500, 9000) / 100 + day * (number % 100 == 0),
            "added": f"2024-03-{rng.randint(1, 28):02}",
        }
        for number in range(items)
    ]
    for page in range(1, PAGES + 1):
        following = f"{url}/{page + 1}.json" if page < PAGES else None
        (root / f"{page}.json").write_text(json.dumps({"next": following, "results": rows[page - 1 :: PAGES]}))


def cpu_of(process: psutil.Process, work: Callable[[], object]) -> float:
    def used() -> float:
        return sum(sum(one.cpu_times()[:4]) for one in (process, *process.children(recursive=True)))

    before = used()
    work()
    return used() - before


@contextmanager
def console(folder: Path) -> Iterator[Callable[[str], float]]:
    """Gives a function that times a request's path."""
    port = free_port()
    command = ["env", f"CRAWLER_TOKEN={TOKEN}", *SITEWRIGHT, "serve", f"--port={port}"]

    def get(path: str) -> bytes:
        request = Request(f"http://127.0.0.1:{port}{path}", headers={"Authorization": f"Bearer {TOKEN}"})
        with build_opener(ProxyHandler({})).open(request) as answer:
            return answer.read()

    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE) as server:
        try:
            server.stdout.readline()
            get("/")
            yield lambda path: cpu_of(psutil.Process(server.pid), lambda: get(path))
        finally:
            server.terminate()


def time_tasks(folder: Path, root: Path, url: str, items: int) -> Iterator[Row]:
    def command(*args: str) -> float:
        return measure([*SITEWRIGHT, *args], folder).cpu

    def python(work: Callable[[], object]) -> float:
        return cpu_of(psutil.Process(), work)

    (folder / "sites").mkdir()
    (folder / "sites/shop.yaml").write_text(SITE.format(url=url))
    project = Project(folder)
    publish(root, url, items, day=0)
    yield "The first crawl", command("crawl", "shop"), None, None
    seen = deque(project.events("shop"), maxlen=1)[0]["seq"]
    publish(root, url, items, day=1)
    by_command = command("crawl", "shop")
    publish(root, url, items, day=2)
    yield "A later crawl", by_command, python(lambda: project.crawl("shop")), None
    with console(folder) as http:
        yield "Status", command("status", "shop"), python(lambda: project.status("shop")), http("/api/sites/shop")
        yield "Metrics", None, None, http("/metrics")
        yield (
            "Two days' events",
            command("export", "shop", "--events", "--after", str(seen), "-O", "events.jsonl"),
            python(lambda: list(project.events("shop", after=seen))),
            http(f"/api/sites/shop/events?after={seen}&limit=10000"),
        )
        yield (
            "All items",
            command("export", "shop", "-O", "items.jsonl"),
            python(lambda: list(project.items("shop"))),
            sum(http(f"/api/sites/shop/items?limit=10000&offset={offset}") for offset in range(0, items, 10_000)),
        )
    yield "`test --update`", command("test", "shop", "--update"), None, None
    yield "`test`", command("test", "shop"), None, None
    yield "Replay", command("replay", "shop"), python(lambda: project.replay("shop")), None
    yield "Undo", command("undo", "shop"), python(lambda: project.undo("shop")), None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, nargs="+", default=[100, 100_000])
    print("| items | task | command | Python | HTTP |\n|---|---|---|---|---|")
    for items in parser.parse_args().items:
        with scratch() as folder, scratch() as root, nginx(root) as url:
            for task, *times in time_tasks(folder, root, url, items):
                cells = ("" if seconds is None else f"{seconds * 1000:,.0f}" for seconds in times)
                print(f"| {items:,} | {task} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()

"""Replays real redesigns, and scores the mends: python -m benchmarks.redesigns CASE...

A case is a folder with `site.yaml`, in which WEB stands for the site's address; `pages.tar.xz`, which holds
`before/PATH` and `after/PATH`; and `truth.json`, the items that the new pages show, or null where no mend is right.

The site is crawled twice on the old pages and once on the new, in this process and with no network. Then `repair`
looks for a mend. It is right where the mended file reads the true items, and wrong where it reads an item or value that
is neither true, nor empty, nor stored. A mend that is also proven is one that the site would have used unasked.
"""

import argparse
import asyncio
import json
import sys
import tarfile
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from crawler.authoring.repair.result import RepairResult
from crawler.authoring.repair.site import repair
from crawler.documents.page import Page
from crawler.errors import PageError
from crawler.items import Values, is_empty
from crawler.runs.findings import Cause
from crawler.store import open_store
from crawler.tasks import Link

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.simulation import Simulation  # type: ignore[import-not-found]
from support.sites import load  # type: ignore[import-not-found]

WEB = "https://shop.test"
LONG_TEXT = 30
"""A text of so many words is right where it shares 95% of them."""


class Pages:
    """One side of a case, by path."""

    def __init__(self, folder: Path, side: str) -> None:
        with tarfile.open(folder / "pages.tar.xz") as archive:
            files = {member.name: archive.extractfile(member) for member in archive if member.isfile()}
            self._texts = {name: file.read().decode(errors="replace") for name, file in files.items() if file}
        self._side = side

    def get(self, target: str, missing: Any = None) -> Any:
        path = self._side + unquote(urlsplit(target).path)
        return self._texts.get(f"{path}index.html" if path.endswith("/") else path, missing)

    async def fetch(self, link: Link) -> Page:
        if (text := self.get(link.url)) is None:
            raise PageError(f"{link.url}: HTTP 404")
        return Page(link.url, text.encode())


def is_same(value: Any, true: Any) -> bool:
    if not (isinstance(value, str) and isinstance(true, str)):
        return bool(value == true) or (is_empty(value) and is_empty(true))
    ours = Counter(value.split())
    theirs = Counter(true.split())
    is_near = theirs.total() >= LONG_TEXT and 2 * (ours & theirs).total() >= 0.95 * (ours + theirs).total()
    return is_near or "".join(value.split()) == "".join(true.split())


def verdict_on(items: list[Values], truth: list[Values], stored: list[Values]) -> str:
    def agreement(item: Values, other: Values) -> int:
        return sum(is_same(item.get(name), other[name]) for name in other)

    is_whole = len(items) == len(truth)
    for item in items:
        true = max(truth, key=lambda true: agreement(item, true), default={})
        old = max(stored, key=lambda old: agreement(item, old))
        if not all(any(is_same(item[name], fine) for fine in (None, true.get(name), old.get(name))) for name in item):
            return "wrong"
        is_whole &= agreement(item, true) == len(true)
    return "right" if is_whole else "partial"


def crawl(text: str, pages: Pages, folder: str) -> list[Values]:
    with open_store(f"sqlite:///{folder}/fresh.db") as store:
        site = Simulation(store)
        site.pages = pages
        site.run(text)
        return [item.values for item in site.items()]


def replay(case: Path, verbose: bool) -> Counter[str]:
    text = "name: shop\n" + (case / "site.yaml").read_text("utf-8").replace("WEB", WEB)
    truth = json.loads((case / "truth.json").read_text("utf-8").replace('"WEB/', f'"{WEB}/'))
    after = Pages(case, "after")
    with tempfile.TemporaryDirectory() as folder, open_store(f"sqlite:///{folder}/site.db") as store:
        site = Simulation(store)
        site.pages = Pages(case, "before")
        site.run(text)
        site.run(text)
        stored = [item.values for item in site.items()]
        site.pages = after
        is_noticed = Cause.REDESIGN in site.run(text).causes
        began = time.process_time()
        result = asyncio.run(repair(load(text), store, after.fetch))
        seconds = time.process_time() - began
        verdict = verdict_on(crawl(result.text, after, folder), truth or [], stored) if result.edits else "none"
    if truth is None:
        verdict = "wrong" if result.edits else "refused"
    is_used = is_noticed and bool(result.edits) and not result.objections
    how = "used" if is_used else "offered" if is_noticed else "unnoticed"
    print(f"{case.name:30} {verdict:8} {how if result.edits else '':10} {seconds:.1f} CPU s")
    if verbose and not (verdict == "right" and is_used):
        show(result)
    return Counter({verdict: 1, f"{verdict} and used": int(is_used)})


def show(result: RepairResult) -> None:
    for check in result.checks:
        print(f"    {check.name}: {check.state}; {check.evidence}")
    for edit in result.edits:
        print(f"    {edit.name} = {edit.new}")
    for objection in result.objections:
        print(f"    ! {objection}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", nargs="+", type=Path, metavar="CASE")
    parser.add_argument("-v", "--verbose", action="store_true", help="show the evidence of all but the proven mends")
    options = parser.parse_args()
    total = sum((replay(case, options.verbose) for case in options.cases), Counter[str]())
    print(", ".join(f"{count} {verdict}" for verdict, count in sorted(total.items())))


if __name__ == "__main__":
    main()

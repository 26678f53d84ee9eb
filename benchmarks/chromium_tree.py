"""Compares selector results with Chromium's on real pages: python -m benchmarks.chromium_tree FOLDER

Every *.html and *.html.gz under FOLDER is parsed by Chromium's DOMParser, so that nothing is loaded. A page gets a
fixed list of selectors, and more that are drawn from its own elements. A result agrees when it has the same elements,
in the same order, with the same text.
"""

import argparse
import gzip
import json
import random
import shutil
import sys
from collections import Counter
from copy import deepcopy
from pathlib import Path

from playwright.sync_api import sync_playwright

from crawler.documents import markup
from crawler.documents.page import Page

LEAST_AGREEING = 0.995
DRAWN = 25
FIXED = (
    "title", "h1", "h2, h3", "p", "a[href]", "img", "ul > li", "table tr", "tbody > tr > td", "td:nth-child(2)",
    "form input", "select > option", "meta[name]", "p a", "div > p:first-child", "h2 + p", "dt ~ dd", "b, i, font",
)  # fmt: skip
IN_CHROMIUM = """([source, selectors]) => {
    const page = new DOMParser().parseFromString(source, "text/html");
    const text = element => element.textContent.replace(/[ \\t\\r\\n\\f]+/g, "").toWellFormed();
    return JSON.stringify(selectors.map(css => [...page.querySelectorAll(css)].map(one => [one.localName, text(one)])));
}"""
_NO_SPACE = str.maketrans("", "", " \t\r\n\f")


def drawn_selectors(page: Page, dice: random.Random) -> list[str]:
    """Such as people write: a class or an id, alone or under a parent, or a position."""

    def step(element: markup.Element) -> str:
        names = [f".{name}" for name in (element.attr("class") or "").split()] + [f"#{element.attr('id') or ''}"]
        plain = [name for name in names if name[1:].replace("-", "_").isidentifier() and name[1] != "-"]
        return element.tag + (dice.choice(plain) if plain else "")

    elements = [one for one in page.select("body *") if one.tag.isalnum() and markup.parent(one).tag.isalnum()]
    selectors = []
    for element in dice.sample(elements, min(DRAWN, len(elements))):
        parent = markup.parent(element)
        position = f":nth-child({markup.children(parent).index(element) + 1})"
        own, outer = step(element), step(parent)
        selectors.append(dice.choice([own, f"{outer} {own}", f"{outer} > {own}", f"{outer} > {own}{position}"]))
    return selectors


def our_result(page: Page, css: str) -> list[list[str]]:
    def text(element: markup.Element) -> str:
        whole = deepcopy(element).remove("template") if element.select_one("template") else element
        return "" if element.tag == "template" else whole.text.translate(_NO_SPACE)

    return [[element.tag, text(element)] for element in page.select(css)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    counts: Counter[str] = Counter()
    with sync_playwright() as driver:
        options = ["--host-resolver-rules=MAP * ~NOTFOUND", "--no-proxy-server"]
        tab = driver.chromium.launch(executable_path=shutil.which("chromium"), args=options).new_page()
        for path in sorted([*folder.rglob("*.html"), *folder.rglob("*.html.gz")]):
            body = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
            page = Page("https://example.com/", body, {"content-type": "text/html"})
            if page.is_xml or page.is_data:
                continue
            selectors = [*FIXED, *drawn_selectors(page, random.Random(path.name))]
            results = zip(selectors, json.loads(tab.evaluate(IN_CHROMIUM, [page.source, selectors])), strict=True)
            compared = [(css, theirs, our_result(page, css)) for css, theirs in results]
            differing = [css for css, theirs, ours in compared if theirs != ours]
            counts.update(
                pages=1, results=sum(bool(theirs or ours) for _, theirs, ours in compared), differing=len(differing)
            )
            if differing:
                print(f"{path.relative_to(folder)}: {'; '.join(differing)}"[:200])
    share = 1 - counts["differing"] / counts["results"]
    print(f"{share:.2%} of {counts['results']:,} results that are not empty agree, on {counts['pages']} pages")
    sys.exit(0 if share >= LEAST_AGREEING else 1)


if __name__ == "__main__":
    main()

"""Seeded tag soup gives the tree, and the selector results, that Chromium gives."""

import json
import random
import shutil

import pytest
from support.servers import need

from crawler.documents import markup
from crawler.documents.page import Page

# No `source`, `pre` or `nobr`: at those, turbohtml may reopen an unclosed `b` or `font` one element sooner than Chromium.
TAGS = (
    "p div span a b i font h1 h3 ul li dl dt dd table caption tbody tr td th form button br img picture "
    "section ruby rt textarea script svg title center body html"
)
PIECES = ["a", "b c", " ", "\n", "&amp;", "&copy", "&#x80;", "é", "<!-- c -->", "<", "</>", "<input name=x>"]
SELECTORS = [
    "p", "a", "b, i", "td", "tbody > tr", "div p", "ul > li", "h3 *", "li:first-child", "td:nth-child(2)", "p + p", ".x",
    ".X", "#y b", "[title^=t]", "p:not(.x)", "div:has(> p)", "picture > img", "form input", "span:empty", "dt ~ dd",
    "body > :last-child", "[TITLE='T' i]",
]  # fmt: skip
IN_CHROMIUM = """([sources, selectors]) => sources.map(source => {
    const page = new DOMParser().parseFromString(source, "text/html");
    const shape = node => [node.localName, node.textContent.replace(/\\s/g, ""), ...[...node.children].map(shape)];
    const all = [...page.querySelectorAll("*")];
    const matches = selectors.map(css => [...page.querySelectorAll(css)].map(element => all.indexOf(element)));
    return JSON.stringify([shape(page.documentElement), matches]);
})"""


def soup(dice):
    def piece():
        tag, attribute = dice.choice(TAGS.split()), dice.choice(["", "", " class=x", " id='y'", ' TITLE="t"'])
        if tag in ("textarea", "script", "title"):
            return f"<{tag}>{dice.choice(PIECES)}</{tag}>"
        return dice.choice([f"<{tag}{attribute}>", f"<{tag.upper()}>", f"</{tag}>", dice.choice(PIECES)])

    return dice.choice(["<!doctype html>", "<html>"]) + "".join(piece() for _ in range(dice.randint(5, 60)))


def shape(node):
    return [node.tag, "".join(node.text.split()), *map(shape, markup.children(node))]


@pytest.mark.slow
def test_tag_soup_is_read_as_chromium_reads_it():
    need("chromium")
    playwright = pytest.importorskip("playwright.sync_api")
    dice = random.Random(1)
    sources = [soup(dice) for _ in range(500)]
    with playwright.sync_playwright() as driver:
        options = ["--host-resolver-rules=MAP * ~NOTFOUND", "--no-proxy-server"]
        tab = driver.chromium.launch(executable_path=shutil.which("chromium"), args=options).new_page()
        verdicts = tab.evaluate(IN_CHROMIUM, [sources, SELECTORS])
    for source, (tree, matches) in zip(sources, map(json.loads, verdicts), strict=True):
        page = Page("https://shop.test/", source.encode(), encoding="utf-8")
        assert shape(page.tree) == tree, source
        elements = page.select("*")
        for css, expected in zip(SELECTORS, matches, strict=True):
            assert [elements.index(found) for found in page.select(css)] == expected, (css, source)

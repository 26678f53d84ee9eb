"""Sitemaps in all their forms: XML, indexes, feeds, plain text and robots.txt."""

import re

from crawler.documents.page import Page
from crawler.loaders.processors import regex_test
from crawler.tasks import Kind, Link, PageResult

_IN_ROBOTS = re.compile(r"^\s*sitemap\s*:\s*(\S+)", re.I | re.M)
_ON_ITS_LINE = re.compile(r"^\s*(https?://\S+)\s*$", re.M)


def read_sitemap(page: Page, target: str, match: str | None) -> PageResult:
    if page.is_xml:
        children = page.tree.xpath("/*/sitemap/loc/text()")
        pages = page.tree.xpath(
            "/*/url/loc/text() | //item/link/text() | //entry/link[not(@rel) or @rel='alternate']/@href"
        )
    else:
        children, pages = _IN_ROBOTS.findall(page.source), _ON_ITS_LINE.findall(page.source)
    wanted = regex_test(match) if match else bool
    return PageResult(
        links=[Link(url, target, Kind.SITEMAP) for href in children if (url := page.resolve(href))],
        follow={target: [url for href in pages if (url := page.resolve(href)) and wanted(url)]},
        matched=bool(children or pages) or (page.is_xml and page.tree.tag == "urlset"),
    )

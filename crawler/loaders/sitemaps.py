"""Sitemaps in all their forms: XML, indexes, feeds, plain text and robots.txt."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from turbohtml import Element

from crawler import urls
from crawler.documents import xml
from crawler.documents.page import Page
from crawler.loaders.processors import regex_test
from crawler.tasks import Kind, Link, PageResult

_IN_TEXT = re.compile(rb"^[ \t]*+(?:(sitemap[ \t]*:[ \t]*)(\S+)|(https?://\S+)[ \t\r]*$)", re.I | re.M)
_SITEMAP_ROOTS = ("urlset", "sitemapindex")
_SITEMAP_TAGS = (
    rb"<(?:!--(?:[^<-]++|<(?!!--)|-(?!->))*+-->|(?:%s)?(?:(?P<entry>url|sitemap)[\s>]"
    rb"|(?P<name>loc|lastmod)(?:\s[^<>]*+)?>(?P<text>(?:[^<]++|<!\[CDATA\[[^<]*+)*+)(?=<)))"
)
_FEED_DATES = ("updated", "modified", "pubDate", "date", "published")


class _Entry(NamedTuple):
    href: str
    is_sitemap: bool = False
    lastmod: str = ""


def read_sitemap(page: Page, target: str, match: str | None) -> PageResult:
    root = xml.find_root(page.body) if page.is_xml else None
    prefix, _, kind = root.name.lower().rpartition(":") if root else ("", "", "")
    entries = _in_sitemap(page.body, prefix) if kind in _SITEMAP_ROOTS else _in_feed(page) if root else _in_text(page)
    wanted = regex_test(match) if match else bool
    pages: list[str] = []
    result = PageResult(follow={target: pages}, matched=kind == "urlset")
    for entry in entries:
        result.matched = True
        url = urls.resolve(page.url, entry.href, page.query_encoding)
        if not url or not (entry.is_sitemap or wanted(url)):
            continue
        if entry.is_sitemap:
            result.links.append(Link(url, target, Kind.SITEMAP))
        else:
            pages.append(url)
        if entry.lastmod:
            result.lastmod[url] = entry.lastmod
    return result


def _in_sitemap(body: bytes, prefix: str) -> Iterator[_Entry]:
    """Straight from the bytes: the tree of 50 MB would take several times that."""
    from crawler.documents.xml_repair import Entities, cdata_as_text

    tags = re.compile(_SITEMAP_TAGS % re.escape(f"{prefix}:".encode()), re.I)
    entities = Entities()
    hrefs: list[str] = []
    is_sitemap = False
    lastmod = ""
    for tag in tags.finditer(body):
        if tag["entry"]:
            yield from (_Entry(href, is_sitemap, lastmod) for href in hrefs)
            hrefs = []
            is_sitemap = tag["entry"].lower() == b"sitemap"
            lastmod = ""
        elif tag["name"] and (text := entities.expand(cdata_as_text(tag["text"].decode(errors="replace"))).strip()):
            if tag["name"].lower() == b"loc":
                hrefs.append(text)
            else:
                lastmod = text
    yield from (_Entry(href, is_sitemap, lastmod) for href in hrefs)


def _in_feed(page: Page) -> Iterator[_Entry]:
    for entry in xml.parse(page.source).tree.iter_elements(("item", "entry", "url", "sitemap")):
        children = [child for child in entry.children if isinstance(child, Element)]
        dates = (child.text.strip() for name in ("lastmod", *_FEED_DATES) for child in children if child.tag == name)
        lastmod = next(dates, "")
        for child in children:
            if child.tag in ("link", "loc") and child.attr("rel") in (None, "alternate"):
                href = child.attr("href") or child.text.strip()
                if href and (url := urls.resolve(xml.base_of(child, page.url), href, page.query_encoding)):
                    yield _Entry(url, entry.tag == "sitemap", lastmod)


def _in_text(page: Page) -> Iterator[_Entry]:
    for line in _IN_TEXT.finditer(page.body):
        yield _Entry((line[2] or line[3]).decode(errors="replace"), is_sitemap=bool(line[1]))

"""Extraction on bare lxml, with selectors compiled once: the fastest that a peer's user can reasonably write."""

import json
import re
from functools import lru_cache
from urllib.parse import urljoin

from lxml.cssselect import CSSSelector
from lxml.etree import XPath

CONCURRENCY = 32
_CARDS, _NEXT = CSSSelector("li.card a.name"), CSSSelector("a.next")
_FIELDS = [
    CSSSelector(css)
    for css in (".brand a", ".sku", ".price", ".stock", ".rating", "time.added", "img.photo", "a.tag", ".description")
]
_HREFS = XPath("//a/@href", smart_strings=False)
_TEXT = XPath("//body//text()[not(parent::script or parent::style)]", smart_strings=False)
_DESCRIPTION = XPath("//meta[@name='description']/@content", smart_strings=False)


def text_of(element):
    return " ".join("".join(element.itertext()).split())


def read_list(root, url):
    cards = [(urljoin(url, link.get("href")), text_of(link)) for link in _CARDS(root)]
    return cards, [urljoin(url, link.get("href")) for link in _NEXT(root)]


def read_product(root, url, title):
    brand, sku, price, stock, rating, added, image, tags, description = (select(root) for select in _FIELDS)
    return {
        "title": title,
        "brand": text_of(brand[0]),
        "sku": re.search(r"[A-Z]+-\d+", sku[0].text)[0],
        "price": float(price[0].text.lstrip("$").replace(",", "")),
        "stock": int(stock[0].text.split()[0]),
        "rating": float(rating[0].get("data-score")),
        "added": added[0].get("datetime"),
        "image": urljoin(url, image[0].get("src")),
        "tags": [tag.text for tag in tags],
        "description": text_of(description[0]),
    }


_join = lru_cache(maxsize=20_000)(urljoin)


def read_page(root, url):
    directory = url[: url.rfind("/") + 1]
    hrefs = dict.fromkeys(href.partition("#")[0].strip() for href in _HREFS(root))
    targets = (_join(directory, href) if href else url for href in hrefs)
    return {
        "url": url,
        "title": " ".join(root.findtext(".//title", "").split()),
        "description": next(iter(_DESCRIPTION(root)), None),
        "language": root.get("lang"),
        "links": list(dict.fromkeys(target for target in targets if target.startswith("http"))),
        "text": " ".join(" ".join(_TEXT(root)).split()),
    }


def unseen_pages(item, start, seen):
    found = [url for url in item["links"] if url not in seen and url.startswith(start) and url.endswith((".html", "/"))]
    seen.update(found)
    return found


def write(file, item):
    file.write(json.dumps(item) + "\n")

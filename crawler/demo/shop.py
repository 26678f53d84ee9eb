"""The practice shop's pages."""

import json
import re
from collections.abc import Sequence
from html import escape
from http import HTTPStatus
from importlib.resources import files
from typing import NamedTuple
from urllib.parse import parse_qs

from crawler.demo.stock import PRODUCTS, STORES, Product

DEFAULT_PORT = 8765
SITE_FILE = "demo.yaml"
_PRODUCTS_A_PAGE = 4
_STORES_A_PAGE = 2
_ROBOTS = "User-agent: *\nDisallow: /basket\n"
_NEW_CLASSES = {"product": "card", "price": "amount"}


class Page(NamedTuple):
    text: str
    media_type: str = "text/html"
    status: HTTPStatus = HTTPStatus.OK


def site_file_text(port: int) -> str:
    return _package_text(SITE_FILE).replace(f":{DEFAULT_PORT}/", f":{port}/")


def page_at(target: str, port: int, products: Sequence[Product] = PRODUCTS) -> Page:
    path, _, query = target.partition("?")
    asked = parse_qs(query).get("page", ["1"])[0]
    number = int(asked) if asked.isdecimal() and len(asked) < 10 else 0
    if path == "/" and 1 <= number <= _page_count(len(products), _PRODUCTS_A_PAGE):
        return _product_list(products, number)
    if path == "/api/stores" and 1 <= number <= _page_count(len(STORES), _STORES_A_PAGE):
        return _stores(number)
    if product := next((product for product in products if product.path == path.removesuffix(".svg")), None):
        return _picture(product) if path.endswith(".svg") else _product(product)
    if path == "/basket":
        return Page(_layout("Basket", "<h1>Your basket is empty</h1><p>robots.txt keeps crawlers off this page.</p>"))
    if path == "/robots.txt":
        return Page(_ROBOTS, "text/plain")
    if path == "/shop.css":
        return Page(_package_text("shop.css"), "text/css")
    if path == f"/{SITE_FILE}":
        return Page(site_file_text(port), "text/plain")
    return Page(_layout("Not found", "<h1>Nothing grows here</h1>"), status=HTTPStatus.NOT_FOUND)


def redesigned(page: Page) -> Page:
    """The same content under other class names, which breaks the selectors that use them."""
    if page.media_type not in ("text/html", "text/css"):
        return page
    old_classes = rf'(?:(?<=class=")|(?<=\.))({"|".join(_NEW_CLASSES)})\b'
    return page._replace(text=re.sub(old_classes, lambda found: _NEW_CLASSES[found[1]], page.text))


def _package_text(name: str) -> str:
    return (files("crawler.demo") / name).read_text(encoding="utf-8")


def _page_count(entries: int, per_page: int) -> int:
    return -(-entries // per_page)


def _product_list(products: Sequence[Product], number: int) -> Page:
    cards = "".join(
        f"""
  <li class="product" data-sku="{product.sku}">
    <img class="picture" src="{product.path}.svg" alt="">
    <a class="name" href="{product.path}">{escape(product.name)}</a>
    <p class="price">${product.price:,.2f}</p>
  </li>"""
        for product in products[(number - 1) * _PRODUCTS_A_PAGE : number * _PRODUCTS_A_PAGE]
    )
    last = _page_count(len(products), _PRODUCTS_A_PAGE)
    earlier = "/" if number == 2 else f"/?page={number - 1}"
    back = f'<a class="previous" rel="prev" href="{earlier}">Previous</a>' if number > 1 else ""
    onward = f'<a class="next" rel="next" href="/?page={number + 1}">Next</a>' if number < last else ""
    pager = f'<nav class="pager">{back} <span>Page {number} of {last}</span> {onward}</nav>'
    return Page(_layout(f"Plants, page {number}", f'<h1>Plants</h1>\n<ul class="products">{cards}\n</ul>\n{pager}'))


def _product(product: Product) -> Page:
    tags = "".join(f'<li class="tag">{escape(tag)}</li>' for tag in product.tags)
    body = f"""<article>
  <img class="picture" src="{product.path}.svg" alt="">
  <div>
    <h1>{escape(product.name)}</h1>
    <p class="price">${product.price:,.2f}</p>
    <p class="description">{escape(product.description)}</p>
    <p class="stock">{f"{product.stock} in stock" if product.stock else "Sold out"}</p>
    <p>Item <span class="sku">{product.sku}</span>,
      added <span class="added">{product.added:%B} {product.added.day}, {product.added.year}</span></p>
    <ul class="tags">{tags}</ul>
  </div>
</article>"""
    return Page(_layout(product.name, body))


def _picture(product: Product) -> Page:
    """A pot with a fan of leaves."""
    side = 2 + len(product.name) % 3
    leaves = "".join(
        f'<path d="M50 68q-13-26 0-{54 - 14 * abs(leaf) // side} 13 20 0 {54 - 14 * abs(leaf) // side}" '
        f'transform="rotate({leaf * 66 // side} 50 68)" fill="{"#3f8f63" if leaf % 2 else product.colour}"/>'
        for leaf in range(-side, side + 1)
    )
    pot = '<path d="M37 68h26l-4 22H41z" fill="#c4704b"/><path d="M34 63h32v7H34z" fill="#d58560"/>'
    return Page(f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 100 100">{leaves}{pot}</svg>', "image/svg+xml")


def _stores(number: int) -> Page:
    end = number * _STORES_A_PAGE
    following = f"/api/stores?page={number + 1}" if end < len(STORES) else None
    answer = {"stores": STORES[end - _STORES_A_PAGE : end], "next": following}
    return Page(json.dumps(answer, indent=2, ensure_ascii=False), "application/json")


def _layout(title: str, body: str) -> str:
    return f"""<!doctype html>
<html lang="en-US">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="description" content="A small plant shop on which to practise crawling.">
<title>{escape(title)} | The Potting Shed</title>
<link rel="stylesheet" href="/shop.css">
</head>
<body>
<header>
  <a class="brand" href="/">The Potting Shed</a>
  <a href="/api/stores">Stores API</a>
  <a href="/basket">Basket</a>
</header>
<main>
{body}
</main>
<footer>Sitewright's practice shop. Nothing here is for sale.</footer>
</body>
</html>
"""

"""The jobs: a generated catalogue, two real manuals as one domain, and the second day of many small shops."""

import os
import random
import re
from pathlib import Path

MANUALS = {
    "python": Path("/usr/share/doc/python3.11/html"),
    "postgresql": Path("/usr/share/doc/postgresql-doc-15/html"),
}
PER_LIST = 50
SHOPS_NGINX = """
location / { root SHOPS/$server_addr; }
if ($server_addr ~ "[02468]$") { rewrite ^ /plain$uri last; }
location /plain/ { internal; alias SHOPS/$server_addr/; etag off; if_modified_since off; add_header Last-Modified ""; }
"""
"""Each shop has a host of its own, and every second one sends no validators."""
_PROSE = (
    "oak linen copper glazed woven folding compact sturdy café hand-made kettle lamp stool shelf basket blanket "
    "with and for the in of every kitchen garden morning lasting simple warm light naïve finish grain edge"
)
_WORDS = _PROSE.split()

CATALOGUE_SITE = """
start: {url}/list/1.html
http: {{delay: 0, concurrency: 32}}
pages:
  list:
    rows: li.card
    fields:
      title: a.name
    detail: {{css: a.name, page: product}}
    next: a.next
  product:
    fields:
      brand: .brand a
      sku: {{css: .sku, regex: '[A-Z]+-\\d+'}}
      price: {{css: .price, type: price}}
      stock: {{css: .stock, type: int}}
      rating: {{css: .rating, attr: data-score, type: float}}
      added: {{css: time.added, attr: datetime, type: date}}
      image: {{css: img.photo, type: url}}
      tags: {{css: a.tag, many: true}}
      description: .description
"""
POLITE_SITE = re.sub(r"http: .*\n", "", CATALOGUE_SITE)
"""With the default delay and concurrency."""
DOMAIN_SITE = """
start: {url}/
http: {{delay: 0, concurrency: 32}}
scope: {{allow: '(\\.html|/)$'}}
pages:
  page:
    follow: all
    fields:
      url: {{builtin: url}}
      title: {{builtin: title}}
      description: {{builtin: description}}
      language: {{builtin: language}}
      links: {{builtin: links}}
      text: {{builtin: text}}
"""


def write_catalogue(root: Path, products: int, seed: int = 1) -> int:
    """Pages of about 31 KB. Gives their number."""
    dice = random.Random(seed)

    def words(count: int) -> str:
        return " ".join(dice.choices(_WORDS, k=count))

    menu = "".join(f'<li class="menu-item"><a href="/c/{n}" class="menu-link">{words(2)}</a></li>\n' for n in range(90))
    footer = "".join(f'<li><a href="/help/{n}" rel="nofollow">{words(3)}</a></li>\n' for n in range(40))
    script = "".join(f'window.config.push({{"id": {n}, "text": "{words(6)}"}});\n' for n in range(50))

    def page(title: str, main: str) -> str:
        return (
            f'<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8"><title>{title}</title>\n'
            f'<link rel="stylesheet" href="/site.css"><script>{script}</script></head>\n'
            f"<body><header><nav><ul>{menu}</ul></nav></header>\n<main>{main}</main>\n"
            f"<footer><ul>{footer}</ul></footer></body></html>"
        )

    def product(number: int) -> str:
        reviews = "".join(
            f'<div class="review"><h4>{words(4)}</h4><span class="by">{words(1)}</span><p>{words(60)}</p></div>\n'
            for _ in range(24)
        )
        specs = "".join(f"<tr><th>{words(1)}</th><td>{words(3)}</td></tr>\n" for _ in range(45))
        tags = "".join(f'<a class="tag" href="/t/{tag}">{tag}</a> ' for tag in dice.sample(_WORDS, 4))
        return (
            f'<article><h1>Product {number}</h1><img class="photo" src="../img/{number}.jpg" alt="">\n'
            f'<p class="brand">by <a href="/b/1">{words(2)} &amp; Co</a></p><p class="sku">Code: SW-{number}</p>\n'
            f'<span class="price">${dice.randrange(100, 300_000) / 100:,.2f}</span>\n'
            f'<span class="stock">{dice.randrange(90)} in stock</span>\n'
            f'<span class="rating" data-score="{dice.randrange(10, 51) / 10}">stars</span>\n'
            f'<time class="added" datetime="2025-{dice.randint(1, 12):02}-{dice.randint(1, 28):02}">lately</time>\n'
            f'<div class="description"><p>{words(40)} <b>{words(2)}</b></p>\n<p>{words(30)}</p></div>{tags}\n'
            f"<table>{specs}</table></article><section>{reviews}</section>"
        )

    lists = -(-products // PER_LIST)
    for folder in ("list", "product"):
        (root / folder).mkdir(parents=True)
    for number in range(products):
        (root / f"product/{number}.html").write_text(page(f"Product {number}", product(number)), encoding="utf-8")
    for index in range(lists):
        cards = "".join(
            f'<li class="card"><a class="name" href="/product/{n}.html">{words(3)} {n}</a><p>{words(45)}</p></li>\n'
            for n in range(index * PER_LIST, min(products, (index + 1) * PER_LIST))
        )
        onward = f'<a class="next" href="{index + 2}.html">Next</a>' if index + 1 < lists else ""
        (root / f"list/{index + 1}.html").write_text(page("Products", f"<ul>{cards}</ul>{onward}"), encoding="utf-8")
    return lists + products


def shop_hosts(count: int) -> list[str]:
    return [f"127.0.1.{number}" for number in range(1, count + 1)]


def write_shops(root: Path, hosts: list[str], products: int) -> int:
    """Gives the number of pages."""
    pages = sum(write_catalogue(root / host, products, seed) for seed, host in enumerate(hosts))
    for page in root.rglob("*.html"):
        os.utime(page, (1_700_000_000, 1_700_000_000))
    return pages


def change_shops(root: Path, hosts: list[str], products: int) -> None:
    """A day later, one page in twenty has another price."""
    dice = random.Random(2)
    for host in hosts:
        for number in dice.sample(range(products), round(products / 20)):
            page = root / host / f"product/{number}.html"
            price = f"${dice.randrange(100, 300_000) / 100:,.2f}"
            page.write_text(re.sub(r"\$[\d,.]+", price, page.read_text(encoding="utf-8")), encoding="utf-8")


def write_domain(root: Path) -> None:
    root.mkdir(parents=True, exist_ok=True)
    for name, folder in MANUALS.items():
        if not folder.is_dir():
            raise SystemExit("The domain job needs Debian's python3.11-doc and postgresql-doc-15")
        (root / name).symlink_to(folder)
    links = "".join(f'<a href="/{name}/index.html">{name}</a> ' for name in MANUALS)
    (root / "index.html").write_text(f'<html lang="en"><head><title>Manuals</title></head><body>{links}</body></html>')

"""Differently built sites: each a site file, and the pages that it serves for a day's stock."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from benchmarks.year.stock import Pace, Thing
from benchmarks.year.themes import Theme

PER_PAGE = 8
FIELDS = ("name", "price", "was", "state", "town", "rating", "posted")
Fault = Callable[[dict[str, str]], dict[str, str]]
"""Changes the texts that a page shows for a thing, by the class of their element."""


@dataclass
class Web:
    """One day's pages. `faults` names those that show their things wrongly."""

    theme: Theme
    faults: dict[str, Fault] = field(default_factory=dict)
    pages: dict[str, object] = field(default_factory=dict)
    with_things: set[str] = field(default_factory=set)
    """The pages that things' values are read from."""

    def texts(self, path: str, thing: Thing) -> dict[str, str]:
        self.with_things.add(path)
        money = {name: f"£{value:,.2f}" for name in ("price", "was") if (value := getattr(thing, name))}
        texts = {name: str(value) for name in FIELDS if (value := getattr(thing, name))} | money
        return self.faults.get(path, dict)(texts)

    def html(self, path: str, title: str, content: str) -> None:
        self.pages[path] = self.theme.page(path, title, content)

    def details(self, things: Sequence[Thing], more: Callable[[int], str] = lambda index: "") -> None:
        for index, thing in enumerate(things):
            texts = self.texts(path := f"/p/{thing.code}", thing)
            facts = "".join(f'<p class="x-{name}">{text}</p>' for name, text in texts.items() if name != "name")
            self.html(path, thing.name, f"<h1>{texts.get('name', '')}</h1>{facts}{more(index)}")

    def table(self, path: str, things: Sequence[Thing]) -> str:
        rows = ([thing.code, *map(self.texts(path, thing).get, FIELDS)] for thing in things)
        cells = ("".join(f"<td>{text or ''}</td>" for text in row) for row in rows)
        return '<table class="x-stock">' + "".join(f"<tr>{row}</tr>" for row in cells) + "</table>"

    def objects(self, path: str, things: Sequence[Thing]) -> list[dict[str, str]]:
        return [{"code": thing.code, **self.texts(path, thing)} for thing in things]

    def lists(self, base: str, things: Sequence[Thing], content: Callable[[str, Sequence[Thing]], str]) -> None:
        for number, shown, has_more in _paged(things):
            path = f"{base}/{number}"
            onward = f'<a class="x-next" href="{base}/{number + 1}">Next</a>' if has_more else ""
            self.html(path, f"Page {number}", (content(path, shown) if shown else "<p>No products yet</p>") + onward)


def _paged(things: Sequence[Thing]) -> Iterator[tuple[int, Sequence[Thing], bool]]:
    for start in range(0, len(things) or 1, PER_PAGE):
        yield start // PER_PAGE + 1, things[start : start + PER_PAGE], start + PER_PAGE < len(things)


def _cards(path: str, things: Sequence[Thing]) -> str:
    return "<ul>" + "".join(f'<li class="x-card"><a href="/p/{thing.code}">More</a></li>' for thing in things) + "</ul>"


def shop(web: Web, things: Sequence[Thing]) -> None:
    web.lists("/list", things, _cards)
    web.details(things)


def departments(web: Web, things: Sequence[Thing]) -> None:
    web.html("/shop", "Shop", "".join(f'<a class="x-part" href="/part/{n}/1">Part {n}</a>' for n in range(4)))
    for part in range(4):
        web.lists(f"/part/{part}", [thing for thing in things if int(thing.code[1:]) % 4 == part], _cards)
    web.details(things)


def sitemap(web: Web, things: Sequence[Thing]) -> None:
    entries = "".join(f"<url><loc>https://shop.test/p/{thing.code}</loc></url>" for thing in things)
    web.pages["/sitemap.xml"] = f'<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{entries}</urlset>'
    web.details(things)


def wiki(web: Web, things: Sequence[Thing]) -> None:
    def links(index: int) -> str:
        return "".join(f'<a href="/p/{thing.code}">See</a>' for thing in things[3 * index + 3 : 3 * index + 6])

    web.html("/p/", "Index", f"<h2>Index</h2>{links(-1)}")
    web.details(things, links)


def one_table(web: Web, things: Sequence[Thing]) -> None:
    web.html("/table", "Stock", web.table("/table", things))


def paged_table(web: Web, things: Sequence[Thing]) -> None:
    web.lists("/table", things, web.table)


def counted_table(web: Web, things: Sequence[Thing]) -> None:
    for number, shown, _ in _paged(things):
        web.html(path := f"/find?page={number}", "Search", web.table(path, shown))
    web.html(f"/find?page={number + 1}", "Search", '<p class="x-end">That is all we have.</p>')


def linked_api(web: Web, things: Sequence[Thing]) -> None:
    """As many do, it links onward from any full page, so the last may be empty."""
    for number, start in enumerate(range(0, len(things) + 1, PER_PAGE), 1):
        path, shown = f"/api/{number}", things[start : start + PER_PAGE]
        more = f"/api/{number + 1}" if len(shown) == PER_PAGE else None
        web.pages[path] = json.dumps({"rows": web.objects(path, shown), "more": more})


def counted_api(web: Web, things: Sequence[Thing]) -> None:
    for number, shown, _ in _paged(things):
        web.pages[path] = json.dumps(web.objects(path := f"/api?page={number}", shown))
    web.pages[f"/api?page={number + 1}"] = "[]"


def feed(web: Web, things: Sequence[Thing]) -> None:
    entries = ("".join(f"<{name}>{text}</{name}>" for name, text in row.items()) for row in web.objects("/rss", things))
    web.pages["/rss"] = (
        f'<?xml version="1.0"?><rss><channel><item>{"</item><item>".join(entries)}</item></channel></rss>'
    )


def _fields(selector: Callable[[int, str], str], names: Sequence[str] = ("code", *FIELDS)) -> str:
    types = {"price": "price", "was": "price", "rating": "float", "posted": "date"}
    fields = (f"{name}: {{{selector(n, name)}, type: {types.get(name, 'text')}}}" for n, name in enumerate(names, 1))
    return f"fields: {{{', '.join(fields)}}}"


def _detail(*names: str) -> str:
    return _fields(lambda n, name: "css: h1" if name == "name" else f"css: .x-{name}", names or FIELDS)


_CELLS = "rows: .x-stock tr, " + _fields(lambda n, name: f"css: 'td:nth-child({n})'")
_KEYS = "key: code, " + _fields(lambda n, name: f"jmes: {name}")
_TAGS = "key: code, " + _fields(lambda n, name: f"css: {name}")
_ROWS = "list: {rows: li.x-card, detail: {css: a, page: thing}, next: a.x-next}"
_LINKS = "list: {follow: {css: .x-card a, page: thing}, next: a.x-next}"
_PARTS = "home: {follow: {css: a.x-part, page: list}}"
_COUNTER = "next: {param: page}"
_POSTS = Pace(arrival=0.06, departure=0, repricing=0, edits=False)
_ALL_NEW = Pace(arrival=1, departure=1, repricing=0, edits=False)
_RATES = Pace(arrival=0, departure=0, repricing=1, edits=False)


@dataclass(frozen=True)
class Build:
    name: str
    serve: Callable[[Web, Sequence[Thing]], None]
    start: str
    pages: str
    more: str = ""
    pace: Pace = field(default_factory=Pace)
    is_real: bool = False
    """Whether its pages are real ones, with the content put in."""

    @property
    def site_file(self) -> str:
        return f"start: {self.start}\npages: {{{self.pages}}}\n{self.more}"


_SITEMAP = "{sitemap: 'URL/sitemap.xml'}"
BUILDS = [
    Build("shop", shop, "URL/list/1", f"{_ROWS}, thing: {{{_detail()}}}"),
    Build("departments", departments, "URL/shop", f"{_PARTS}, {_LINKS}, thing: {{{_detail('name', 'price')}}}"),
    Build("titles by sitemap", sitemap, _SITEMAP, f"thing: {{{_detail('name')}}}"),
    Build("incremental blog", shop, "URL/list/1", f"{_LINKS}, thing: {{{_detail()}}}", "incremental: true", _POSTS),
    Build("wiki", wiki, "URL/p/", f"thing: {{{_detail('name', 'town', 'posted')}, follow: all}}"),
    Build("paged table", paged_table, "URL/table/1", f"row: {{{_CELLS}, key: code, next: a.x-next}}"),
    Build("table with no key", one_table, "URL/table", f"row: {{{_CELLS}}}"),
    Build("daily rates", one_table, "URL/table", f"row: {{{_CELLS}, key: code}}", pace=_RATES),
    Build("linked API", linked_api, "URL/api/1", f"row: {{rows: {{jmes: rows}}, {_KEYS}, next: {{jmes: more}}}}"),
    Build("counted API", counted_api, "URL/api?page=1", f"row: {{rows: {{jmes: '[*]'}}, {_KEYS}, {_COUNTER}}}"),
    Build("feed", feed, "URL/rss", f"row: {{rows: item, {_TAGS}}}", pace=_ALL_NEW),
    Build("real shop", shop, "URL/list/1", f"{_ROWS}, thing: {{{_detail('name', 'price', 'state')}}}", is_real=True),
    Build("real sitemap", sitemap, _SITEMAP, f"thing: {{{_detail()}}}", is_real=True),
    Build("real blog", shop, "URL/list/1", f"{_ROWS}, thing: {{{_detail()}}}", "incremental: true", _POSTS, True),
    Build("real search", counted_table, "URL/find?page=1", f"row: {{{_CELLS}, key: code, {_COUNTER}}}", is_real=True),
]  # fmt: skip

"""Fetches the few further pages of a host on which a draft is checked."""

import re
from collections.abc import Awaitable, Callable, Iterable, Sequence
from urllib.parse import parse_qsl, urlsplit

from crawler.authoring.inference.dom import attribute
from crawler.authoring.inference.layout import SAME_TEMPLATE, layout_of, template_similarity
from crawler.authoring.inference.specs import Spec
from crawler.authoring.inference.target import default_setting
from crawler.authoring.learn.details import detail_columns, example_urls
from crawler.authoring.learn.draft import Draft
from crawler.authoring.learn.examples import Examples, locate
from crawler.authoring.learn.paging import has_new_rows, request_key, ways_on
from crawler.authoring.learn.site import absent_examples, first_draft
from crawler.documents.page import Page
from crawler.errors import PageError
from crawler.queue.unsafe_links import marked_targets, may_change_something
from crawler.tasks import Kind, Link

Fetch = Callable[[Link], Awaitable[Page]]
MAX_REQUESTS = 12
WANTED = 4
"""Pages of one kind that a draft is checked on."""
_INDEXES = 2


class _Host:
    def __init__(self, page: Page, fetch: Fetch) -> None:
        self._name = urlsplit(page.url).netloc
        self._fetch = fetch
        self.asked = {page.url}

    async def get(self, url: str, kind: Kind = Kind.FOLLOW) -> Page | None:
        return None if kind == Kind.DETAIL and may_change_something(url) else await self.send(Link(url, "list", kind))

    async def send(self, link: Link) -> Page | None:
        key = request_key(link)
        if key in self.asked or len(self.asked) > MAX_REQUESTS or urlsplit(link.url).netloc != self._name:
            return None
        self.asked.add(key)
        try:
            page = await self._fetch(link)
        except PageError:
            return None
        return page if urlsplit(page.url).netloc == self._name else None


async def fetch_related(
    pages: Sequence[Page],
    examples: Examples,
    fetch: Fetch,
    settings: Spec | None = None,
    request: Link | None = None,
    first: Draft | None = None,
) -> dict[str, Page]:
    """By the address that was asked for: a list's next page and detail pages, or other items of a page's kind.

    `first` is the first page's `first_draft`, where that has been made.
    """
    setting = default_setting((settings or {}).get("locale"))
    host = _Host(pages[0], fetch)
    draft = first or first_draft(pages[:1], examples, setting)
    host.asked.update(page.url for page in pages)
    if not draft.rows:
        return await _similar_pages(pages, host) if draft.fields else {}
    found = {}
    for _, link in ways_on(draft, pages[0], request or Link(pages[0].url, "list", Kind.START)):
        if following := await host.send(link):
            found[request_key(link)] = following
            if has_new_rows(draft, pages[0], following):
                break
    if absent := absent_examples(examples, draft):
        found |= await _detail_pages(draft, host, lambda page: len(locate(absent, page, setting)))
    return found


async def _detail_pages(draft: Draft, host: _Host, shown: Callable[[Page], int]) -> dict[str, Page]:
    for column in detail_columns(draft):
        found = {url: page for url in example_urls(draft, column) if (page := await host.get(url, Kind.DETAIL))}
        if any(map(shown, found.values())):
            urls = column.urls
            # A neighbour too, since even steps can meet the same kind of row each time.
            for url in filter(None, [*urls[1:2], *urls[::-3], *urls]):
                if len(found) <= WANTED and (page := await host.get(url, Kind.DETAIL)):
                    found[url] = page
            return found
    return {}


async def _similar_pages(pages: Sequence[Page], host: _Host) -> dict[str, Page]:
    """Those that its links lead to; if they are too few, those that the index pages above it link to."""
    own = pages[0]
    found = dict[str, Page]()
    indexes = [url for url in own.links if url != own.url and _is_above(url, own.url)] if not own.is_data else []
    indexes = sorted(indexes, key=len, reverse=True)[:_INDEXES]
    waiting = _links_like(own, own.url)
    misses = 0
    while len(found) + len(pages) <= WANTED and (waiting or indexes):
        if indexes and (not waiting or misses > 2):
            index = await host.get(indexes.pop(0))
            waiting = (_links_like(index, own.url) if index else []) + waiting
            misses = 0
        elif (url := waiting.pop(0)) not in host.asked:
            page = await host.get(url)
            if page and _is_another_item(page, own, [*pages, *found.values()]):
                found[url] = page
                waiting += _links_like(page, own.url)
            else:
                misses += 1
    return found


def _is_another_item(page: Page, own: Page, known: Iterable[Page]) -> bool:
    is_new = not any(page.url == other.url or page.text == other.text for other in known)
    return is_new and template_similarity(page, own) >= SAME_TEMPLATE


def _is_above(url: str, own: str) -> bool:
    return not urlsplit(url).query and own.startswith(url.removesuffix("index.html"))


def _links_like(page: Page, own: str) -> list[str]:
    """Those whose address is built as the page's own is: from its content and from its folder first."""
    if page.is_data:
        return []
    layout = layout_of(page)
    shape = _shape(own)
    parts = set(_parts(own))
    marked = marked_targets(page)
    ranks: dict[str, tuple[bool, int]] = {}
    for anchor in page.select("a[href]"):
        url = (page.resolve(attribute(anchor, "href")) or "").partition("#")[0]
        if url and url != own and _shape(url) == shape and url not in marked and not may_change_something(url):
            is_aside = layout.is_boilerplate(anchor) and anchor.attr("rel") not in ("prev", "next")
            ranks[url] = min(ranks.get(url, (True, 0)), (is_aside, -len(parts.intersection(_parts(url)))))
    return sorted(ranks, key=ranks.__getitem__)


def _parts(url: str) -> list[str]:
    address = urlsplit(url)
    return [*filter(None, address.path.split("/")), *(value for _, value in parse_qsl(address.query))]


def _shape(url: str) -> tuple[object, ...]:
    """Equal for `/2024/tin-lamp.html` and `/2023/oak-desk.html`."""
    address = urlsplit(url)
    kinds = [(part.isdigit(), ":" in part, re.findall(r"\.([a-z]{3,4})$", part)) for part in _parts(url)]
    return address.netloc, kinds, [name for name, _ in parse_qsl(address.query)]

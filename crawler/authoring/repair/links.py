"""Checks and mends `detail`, `follow` and `next`. A link is right where it leads to stored items."""

from collections.abc import AsyncIterator, Sequence
from typing import Any

from crawler.authoring.inference.columns import link_columns
from crawler.authoring.inference.layout import layout_of
from crawler.authoring.inference.locations import locations_in
from crawler.authoring.inference.rows import rows_around, spread
from crawler.authoring.inference.search import learn_field
from crawler.authoring.inference.specs import Spec, field_spec
from crawler.authoring.inference.target import Sample, Target
from crawler.authoring.repair.fields import FieldSearch
from crawler.authoring.repair.nearness import shared_values
from crawler.authoring.repair.page_fields import names_of
from crawler.authoring.repair.pages import LivePages, PageSample, leads_of, length_of
from crawler.authoring.repair.result import Check, State
from crawler.authoring.repair.stored import Pair
from crawler.authoring.repair.working_copy import NARROW_KEYS, SELECT_KEYS, WorkingCopy, without
from crawler.documents.page import Page
from crawler.documents.pager import find_next
from crawler.loaders.queries import Scope
from crawler.tasks import Kind, Link

_OF_THE_REQUEST = frozenset({"page", "headers", "max"})
_POSTS = frozenset({"form", "json", "submit"})
_OF_THE_OLD_PAGER = frozenset({"auto", "template", "param", "first", "step", "remove", "format", "process"})
_MAX_GROUPS = 6


class PageLinks:
    def __init__(self, copy: WorkingCopy, sample: PageSample, live: LivePages) -> None:
        self._copy = copy
        self._sample = sample
        self._name = sample.name
        self._live = live

    async def mend_all(self) -> list[Check]:
        config = self._copy.site.pages[self._name]
        checks = [await self._mend_detail()] if config.detail else []
        checks += [await self._mend_follow(index) for index, link in enumerate(config.follow) if not link.all]
        paging = await self._mend_next() if config.next else await self._add_next()
        return [*checks, paging] if paging else checks

    async def _mend_detail(self) -> Check:
        entries = self._copy.entries(self._name, "detail")
        readers = self._copy.readers[self._name].details
        pairs = spread([pair for pair in self._sample.pairs if pair.item.page != self._name], 40)
        if not pairs:
            return Check(self._name, "detail", State.UNCHECKED, "no row shows an item that has a detail page")
        names = {pair: names_of(self._copy, self._name, pair) for pair in pairs}
        links = {pair: [link for reader in readers for link in reader.read(pair.scope, names[pair])] for pair in pairs}
        working = [(found[0], pair) for pair, found in links.items() if found]
        if len(working) >= len(pairs) / 2 and await self._lead_to_their_items(working[:2]):
            return Check(self._name, "detail", State.WORKS, f"finds a link in {len(working)} of {len(pairs)} rows")
        if not _POSTS.isdisjoint(entries[0]):
            return Check(self._name, "detail", State.BROKEN, "stored items do not say what a form sent")
        as_field = without(entries[0], _OF_THE_REQUEST) | {"type": "url"}
        async for urls, what in self._detail_urls(pairs, readers[0].target):
            samples = [Sample(pair.scope, url, names[pair]) for pair, url in zip(pairs, urls, strict=True)]
            if mended := FieldSearch("detail", samples, self._copy.setting, self._sample.others).mend([as_field]):
                self._copy.put_first([_as_link(field, entries[0]) for field in mended.entries], self._name, "detail")
                return Check(self._name, "detail", State.MENDED, mended.tally.describe(what))
        return Check(self._name, "detail", State.BROKEN, "no link in the rows leads to their stored items")

    async def _detail_urls(self, pairs: list[Pair], page_type: str) -> AsyncIterator[tuple[list[Any], str]]:
        """The stored addresses and then, as those may have changed too, each column of links to the items."""
        yield [pair.item.url for pair in pairs], "stored addresses"
        for column in link_columns([pair.scope for pair in pairs])[:3]:
            urls = column.urls
            links = [(Link(url, page_type, Kind.DETAIL), pair) for url, pair in zip(urls, pairs, strict=True) if url]
            if await self._lead_to_their_items(links[:2]):
                yield urls, "new addresses, of which those fetched show their stored items"

    async def _mend_follow(self, index: int) -> Check:
        entries = self._copy.entries(self._name, "follow")
        reader = self._copy.readers[self._name].follows[index]
        part = f"follow[{index}]" if len(entries) > 1 else "follow"
        links = [link for page in self._sample.pages for link in reader.read(Scope(page), {})]
        known = set(self._live.known_urls(reader.target))
        if known.intersection(link.url for link in links) or await self._any_is_known(spread(links, 3)):
            return Check(self._name, part, State.WORKS, f"finds {len(links)} links, which lead to stored items")
        if _POSTS.isdisjoint(entries[index]) and (found := await self._find_follow(reader.target, known)):
            selector, count = found
            entries[index] = _as_link(selector, entries[index])
            self._copy.put(entries, self._name, "follow")
            return Check(self._name, part, State.MENDED, f"finds {count} links, which lead to stored items")
        if links:
            return Check(self._name, part, State.UNCHECKED, f"finds {len(links)} links, but none to a stored item")
        return Check(self._name, part, State.BROKEN, "finds nothing, and no other links lead to stored items")

    async def _find_follow(self, page_type: str, known: set[str]) -> tuple[Spec, int] | None:
        """A selector for links that lead to stored items, and how many it finds."""
        page, *later = self._sample.pages
        passed_over = self._passed_over(page_type) - known
        target = Target(page_type, {"type": "url", "many": True}, self._copy.setting, nearness=shared_values)
        for urls in _link_groups(page, known, self._live.old_length(self._sample.visits[0]))[:_MAX_GROUPS]:
            tried = [Link(url, page_type, Kind.FOLLOW) for url in spread(urls, 2)]
            if passed_over.intersection(urls) or not await self._any_is_known(tried, unlike=page):
                continue
            learned = learn_field(target, [Sample(Scope(page), urls)], [Scope(other) for other in later])
            found = set(learned.values[0]) if learned else set()
            # It may find links to new pages as well, but not half of the site's.
            if learned and found.issuperset(urls) and len(found) <= 1.5 * len(urls) and not found & passed_over:
                return field_spec(learned.selector, {}), len(found)
        return None

    def _passed_over(self, page_type: str) -> set[str]:
        """The page itself, its next page, and the links that the old page had and that were not followed."""
        visit = self._sample.visits[0]
        urls = {visit.page.url}
        if page_type != self._name and (next_page := find_next(visit.page)):
            urls.add(next_page)
        if (old := self._live.old_page(visit)) is None:
            return urls
        leads = leads_of(old, self._copy.original_readers[self._name])
        return {*urls, *old.page.links} - {link.url for link in leads if link.page == page_type}

    def _length(self) -> int:
        return length_of(self._sample.visits[0].read(self._copy.readers[self._name]))

    async def _add_next(self) -> Check | None:
        """For a list that stood on one page, and has been split."""
        visit = self._sample.visits[0]
        if not 0 < self._length() < (self._live.old_length(visit) or 0):
            return None
        url = find_next(visit.page)
        if not url or not await self._any_is_known([Link(url, self._name, Kind.NEXT)], unlike=visit.page):
            return None
        self._copy.put([{"auto": True}], self._name, "next")
        evidence = f"leads to {url}, which shows stored items"
        return Check(self._name, "next", State.MENDED, evidence, "the list had no next page before")

    async def _mend_next(self) -> Check:
        old = self._copy.entries(self._name, "next")[0]
        reader = self._copy.readers[self._name]
        present = [visit.read(reader).next[:2] for visit in self._sample.visits]
        for page, own in zip(self._sample.pages, present, strict=True):
            if own and (own[0].url == find_next(page) or await self._any_is_known(own, unlike=page)):
                return Check(self._name, "next", State.WORKS, f"leads to {own[0].url}")
            if _POSTS.isdisjoint(old) and (found := await self._find_next(page, reader.nexts[0].target)):
                kept = without(old, SELECT_KEYS | NARROW_KEYS | _OF_THE_OLD_PAGER)
                self._copy.put_first([found[0] | kept], self._name, "next")
                return Check(self._name, "next", State.MENDED, f"leads to {found[1]}, which shows stored items")
        if any(present):
            return Check(self._name, "next", State.UNCHECKED, "leads to a page that shows nothing stored")
        was = self._live.old_page(self._sample.visits[0])
        if was and not was.read(self._copy.original_readers[self._name]).next:
            return Check(self._name, "next", State.WORKS, "finds no next page, as before")
        if was and self._length() >= len(self._live.history.items):
            return Check(self._name, "next", State.WORKS, "finds no next page, and the list is whole on one")
        had_more = was or len(self._live.known_urls(self._name)) > len(self._sample.visits)
        return Check(self._name, "next", State.BROKEN if had_more else State.UNCHECKED, "finds no next page")

    async def _find_next(self, page: Page, page_type: str) -> tuple[Spec, str] | None:
        """A selector for a link that leads on to stored items, and its address."""
        url = find_next(page)
        if url and await self._any_is_known([Link(url, page_type, Kind.NEXT)], unlike=page):
            return {"auto": True}, url
        # No reader would know it by its looks. On the next page it must not point at that page again.
        url = next((url for url in self._live.known_urls(page_type) if url in page.links and url != page.url), None)
        second = await self._live.page(Link(url, page_type, Kind.NEXT)) if url else None
        if url is None or second is None:
            return None
        target = Target("next", {"type": "url"}, self._copy.setting)
        learned = learn_field(target, [Sample(Scope(page), url)], [Scope(second)])
        return (learned.selector, url) if learned and learned.elsewhere != [url] else None

    async def _lead_to_their_items(self, expected: Sequence[tuple[Link, Pair]]) -> bool:
        """Whether each link leads to its row's own item."""
        return bool(expected) and all([await self._leads_to(link, pair) for link, pair in expected])

    async def _leads_to(self, link: Link, row: Pair) -> bool:
        if link.url == row.item.url:
            return True
        if (page := await self._live.page(link)) is None:
            return False
        if row.item.page != link.page or self._copy.site.pages[link.page].rows:  # that page is no one item
            return page.url == row.item.url or bool(self._stored_on(page, link.page))
        pair = self._live.stored[link.page].pair_page(Scope(page), link.url)
        return pair is not None and pair.item is row.item

    async def _any_is_known(self, links: Sequence[Link], unlike: Page | None = None) -> bool:
        """Whether a link leads to stored items, other than those that the page `unlike` shows too."""
        for link in links:
            if unlike is None and self._live.stored[link.page].at(link.url):
                return True
            if (page := await self._live.page(link)) is None:
                continue
            config = self._copy.site.pages[link.page]
            if config.stored_fields and not config.rows:
                if self._live.stored[link.page].pair_page(Scope(page), link.url):
                    return True
            elif self._stored_on(page, link.page) - (self._stored_on(unlike, link.page) if unlike else set()):
                return True
        return False

    def _stored_on(self, page: Page, name: str) -> set[str]:
        """The stored values that a page shows, and its links to stored pages further on."""
        config = self._copy.site.pages[name]
        targets = {link.page or name for link in (*config.detail, *config.follow)}
        onward = {url for target in targets for url in self._live.known_urls(target)}
        shown = {location.normal for location in self._live.stored[name].known_locations(Scope(page))}
        return shown | onward.intersection(page.links)


def _as_link(field: Spec, old: Spec) -> Spec:
    return without(field, {"type", "many"}) | {key: old[key] for key in old if key in _OF_THE_REQUEST}


def _link_groups(page: Page, known: set[str], old_length: int | None) -> list[list[str]]:
    """The addresses in each column of links on a page. Those with the most stored ones come first."""
    locations = [one for one in locations_in(Scope(page)) if one.name == "href" or one.kind == "json"]
    stored = [one for one in locations if page.resolve(one.text) in known]
    anchors = [one.element for one in stored[:20] or locations if one.element is not None and one.element.tag == "a"]
    is_aside = {tuple(dict.fromkeys(filter(None, (page.resolve(one.text) for one in stored)))): True}
    for rows in rows_around(anchors, page):
        for column in link_columns(rows.scopes):
            urls = tuple(dict.fromkeys(filter(None, map(page.resolve, column.values))))
            anchor = column.first[1].element
            is_aside[urls] = anchor is not None and layout_of(page).is_boilerplate(anchor)

    def rank(urls: tuple[str, ...]) -> tuple[int, bool, int]:
        return -len(known.intersection(urls)), is_aside[urls], abs(len(urls) - (old_length or len(locations)))

    return [list(urls) for urls in sorted(is_aside, key=rank) if urls]

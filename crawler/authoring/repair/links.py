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
from crawler.authoring.repair.fields import mend_field, tally, values_of
from crawler.authoring.repair.findings import Finding, State, given_back
from crawler.authoring.repair.page_fields import names_of
from crawler.authoring.repair.pages import LivePages
from crawler.authoring.repair.stored import Pair
from crawler.authoring.repair.working_copy import NARROW_KEYS, SELECT_KEYS, WorkingCopy, without
from crawler.documents.page import Page
from crawler.documents.pager import find_next
from crawler.loaders.queries import Scope
from crawler.tasks import Kind, Link

_OF_THE_REQUEST = frozenset({"page", "headers", "max"})
_POSTS = frozenset({"form", "json", "submit"})
_COUNTS = frozenset({"auto", "template", "param", "first", "step"})
_MAX_GROUPS = 6


def _as_field(entry: Spec) -> Spec:
    return without(entry, _OF_THE_REQUEST) | {"type": "url"}


def _as_link(field: Spec, old: Spec) -> Spec:
    return without(field, frozenset({"type", "many"})) | {key: old[key] for key in old if key in _OF_THE_REQUEST}


async def mend_detail(copy: WorkingCopy, name: str, pairs: list[Pair], live: LivePages) -> Finding:
    entries = copy.entries(path := ("pages", name, "detail"))
    readers = copy.readers[name].details
    pairs = spread([pair for pair in pairs if pair.item.page != name], 40)
    names = [names_of(copy, name, pair) for pair in pairs]
    if not pairs:
        return Finding(name, "detail", State.UNCHECKED, "no row shows an item that has a detail page")
    links = [
        [link for reader in readers for link in reader.read(p.scope, n)] for p, n in zip(pairs, names, strict=True)
    ]
    working = [(found[0], pair) for found, pair in zip(links, pairs, strict=True) if found]
    if len(working) >= len(pairs) / 2 and await live.leads_to(working[:2]):
        return Finding(name, "detail", State.WORKS, f"finds a link in {len(working)} of {len(pairs)} rows")
    if not _POSTS.isdisjoint(entries[0]):
        return Finding(name, "detail", State.BROKEN, "stored items do not say what a form sent")
    fields = [_as_field(entry) for entry in entries]
    async for wanted, what in _detail_urls(pairs, readers[0].target, live):
        samples = [Sample(pair.scope, url, own) for pair, url, own in zip(pairs, wanted, names, strict=True)]
        if mended := mend_field("detail", fields[:1], samples, copy.setting):
            copy.put(path, [*(_as_link(field, entries[0]) for field in mended), *(entries if len(entries) > 1 else ())])
            result = tally(values_of("detail", mended, samples, copy.setting), samples)
            return Finding(name, "detail", State.MENDED, given_back(result.met, result.known, what))
    return Finding(name, "detail", State.BROKEN, "no link in the rows leads to their stored items")


async def _detail_urls(pairs: list[Pair], page_type: str, live: LivePages) -> AsyncIterator[tuple[list[Any], str]]:
    """The stored addresses, and then, as those may have changed too, each column of links that leads to the items."""
    yield [pair.item.url for pair in pairs], "stored addresses"
    for column in link_columns([pair.scope for pair in pairs])[:3]:
        urls = [scope.page.resolve(locations[0].text) if locations else None for scope, locations in column.cells]
        sample = [(Link(url, page_type, Kind.DETAIL), pair) for url, pair in zip(urls, pairs, strict=True) if url][:2]
        if await live.leads_to(sample):
            yield urls, f"new addresses; the {len(sample)} that were fetched show their stored items"


async def mend_follow(copy: WorkingCopy, name: str, index: int, pages: Sequence[Page], live: LivePages) -> Finding:
    entries = copy.entries(path := ("pages", name, "follow"))
    reader, old = copy.readers[name].follows[index], entries[index]
    part = f"follow[{index}]" if len(entries) > 1 else "follow"
    links = [link for page in pages for link in reader.read(Scope(page), {})]
    if await live.any_is_known(spread(links, 3)):
        return Finding(name, part, State.WORKS, f"finds {len(links)} links, which lead to stored items")
    page, target = pages[0], Target(reader.target, {"type": "url", "many": True}, copy.setting, whole_lists=False)
    groups = [] if not _POSTS.isdisjoint(old) else _link_groups(page, set(live.known_urls(reader.target)))
    for urls in groups[:_MAX_GROUPS]:
        sample = [Link(url, reader.target, Kind.FOLLOW) for url in spread(urls, 2)]
        if not await live.any_is_known(sample, unlike=page):
            continue
        learned = learn_field(target, [Sample(Scope(page), urls)], [Scope(other) for other in pages[1:]])
        # It may find links to new pages as well, but not half of the site's.
        if learned and len(found := set(learned.values[0])) <= 1.5 * len(urls):
            new = _as_link(field_spec(learned.selector, {}), old)
            copy.put(path, [new if place == index else entry for place, entry in enumerate(entries)])
            known = len(found & set(live.known_urls(reader.target)))
            how = f"{known} of them stored addresses" if known else "of which those fetched show stored items"
            return Finding(name, part, State.MENDED, f"finds {len(found)} links, {how}")
    if links:
        return Finding(name, part, State.UNCHECKED, f"finds {len(links)} links, but those fetched show nothing stored")
    return Finding(name, part, State.BROKEN, "finds nothing, and no other links lead to stored items")


def _link_groups(page: Page, known: set[str]) -> list[list[str]]:
    """The addresses in each column of links on a page: those with the most stored ones first, then the longest."""
    locations = [
        location for location in locations_in(Scope(page)) if location.name == "href" or location.kind == "json"
    ]
    stored = [location for location in locations if page.resolve(location.text) in known]
    anchors = [
        location.element
        for location in stored[:20] or locations
        if location.element is not None and location.element.tag == "a"
    ]
    groups = {tuple(dict.fromkeys(filter(None, (page.resolve(location.text) for location in stored)))): True}
    for rows in rows_around(anchors, page):
        for column in link_columns(rows.scopes):
            urls = tuple(dict.fromkeys(filter(None, map(page.resolve, column.values))))
            anchor = column.first[1].element
            groups[urls] = anchor is not None and layout_of(page).is_boilerplate(anchor)
    ranked = sorted(groups, key=lambda urls: (-len(known.intersection(urls)), groups[urls], -len(urls)))
    return [list(urls) for urls in ranked if urls]


async def mend_next(copy: WorkingCopy, name: str, pages: Sequence[Page], live: LivePages) -> Finding:
    entries = copy.entries(path := ("pages", name, "next"))
    reader = copy.readers[name]
    for page in pages:
        own = reader.read(page).next[:2]
        url = find_next(page)
        if own and (own[0].url == url or await live.any_is_known(own, unlike=page)):
            return Finding(name, "next", State.WORKS, f"leads to {own[0].url}")
        if not _POSTS.isdisjoint(entries[0]):
            continue
        page_type = reader.nexts[0].target
        stored = [other for other in live.known_urls(page_type) if other in page.links and other != page.url]
        for following in filter(None, (url, *stored[:1])):
            if not await live.any_is_known([Link(following, page_type, Kind.NEXT)], unlike=page):
                continue
            selector = (
                {"auto": True} if following == url else await _next_selector(copy, page, following, page_type, live)
            )
            if selector:
                kept = without(entries[0], SELECT_KEYS | NARROW_KEYS | _COUNTS | {"format", "process"})
                copy.put(path, [selector | kept, *(entries if len(entries) > 1 else ())])
                return Finding(name, "next", State.MENDED, f"leads to {following}, which shows stored items")
    if any(reader.read(page).next for page in pages):
        return Finding(name, "next", State.UNCHECKED, "leads to a page that shows nothing stored")
    had_more = len(live.known_urls(name)) > len(pages)
    return Finding(name, "next", State.BROKEN if had_more else State.UNCHECKED, "finds no next page")


async def _next_selector(copy: WorkingCopy, page: Page, url: str, page_type: str, live: LivePages) -> Spec | None:
    """For a link that no reader would know by its looks. On the next page it must not point at that page again."""
    second = await live.page(Link(url, page_type, Kind.NEXT))
    target = Target("next", {"type": "url"}, copy.setting)
    learned = learn_field(target, [Sample(Scope(page), url)], [Scope(second)] if second else [])
    run = learned and target.compile(learned.selector)
    return learned.selector if learned and run and second and run(Scope(second), {}).value != url else None

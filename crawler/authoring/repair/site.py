"""Walks a site from its start, and mends each page type before it follows that one's links."""

from collections import defaultdict
from collections.abc import AsyncIterator
from itertools import islice

from crawler.authoring.inference.rows import spread
from crawler.authoring.repair.findings import Finding, RepairResult, State
from crawler.authoring.repair.history import History
from crawler.authoring.repair.links import mend_detail, mend_follow, mend_next
from crawler.authoring.repair.page_fields import PageFields
from crawler.authoring.repair.page_rows import mend_rows
from crawler.authoring.repair.pages import Fetch, LivePages
from crawler.authoring.repair.sampling import unusual_items
from crawler.authoring.repair.stored import Pair
from crawler.authoring.repair.working_copy import WorkingCopy
from crawler.documents.page import Page
from crawler.documents.pager import find_next
from crawler.errors import PageError
from crawler.loaders.queries import Scope
from crawler.queue.starts import start_links
from crawler.tasks import Kind, Link

LIST_PAGES = 3
ITEM_PAGES = 8
UNUSUAL_PAGES = 8
_OLDEST = 3
_FAILURES_IN_A_ROW = 3


async def repair(copy: WorkingCopy, history: History, fetch: Fetch) -> RepairResult:
    """Proposes only what it could verify, and writes nothing. Raises PageError where the site cannot be read."""
    live = LivePages(copy, history.items, fetch)
    leads: dict[str, list[Link]] = defaultdict(list)
    for start in islice(start_links(copy.loaded), 200):
        leads[start.link.page] += [start.link] if start.link.kind != Kind.SITEMAP else []
    findings: list[Finding] = []
    waiting = list(copy.site.pages)
    while waiting:
        name = next((name for name in waiting if leads[name]), waiting[0])
        waiting.remove(name)
        pages, pairs = await _sample(copy, name, leads[name], live)
        if not pages:
            cause = live.failures.get(name, "no link or stored item leads to one")
            findings.append(Finding(name, "", State.UNCHECKED, f"no page could be read: {cause}"))
            continue
        findings += [finding async for finding in _mend(copy, name, pages, pairs, live, history)]
        for page in pages:
            result = copy.readers[name].read(page)
            followed = [Link(url, target, Kind.FOLLOW) for target, urls in result.follow.items() for url in urls]
            for link in (*result.links, *followed, *result.next):
                leads[link.page].append(link)
    if live.failures and not any(finding.part for finding in findings):
        raise PageError(f"no page of the site could be read: {next(iter(live.failures.values()))}")
    return RepairResult(findings, copy.loaded.file.label, copy.original_text, copy.text)


async def _mend(
    copy: WorkingCopy, name: str, pages: list[Page], pairs: list[Pair], live: LivePages, history: History
) -> AsyncIterator[Finding]:
    config = copy.site.pages[name]
    if config.rows:
        finding, pairs = mend_rows(copy, name, pages, live.stored[name])
        yield finding
    for finding in PageFields(copy, name, history).mend_all(pairs):
        yield finding
    if config.detail:
        yield await mend_detail(copy, name, pairs, live)
    for index, link in enumerate(config.follow):
        if not link.all:
            yield await mend_follow(copy, name, index, pages, live)
    if config.next:
        yield await mend_next(copy, name, pages, live)


async def _sample(copy: WorkingCopy, name: str, leads: list[Link], live: LivePages) -> tuple[list[Page], list[Pair]]:
    """Some pages of a type and, where a page is one item, the stored item of each."""
    config, stored_values = copy.site.pages[name], live.stored[name]
    by_get = not any(link.body for link in leads)
    stored = [Link(url, name, Kind.FOLLOW) for url in live.known_urls(name) if by_get]
    if config.rows or not config.stored_fields:
        pages = [page for _, page in await _fetched([spread(leads, LIST_PAGES)], LIST_PAGES, live)]
        # Later pages show whether a selector holds, and that is where newer rows push the stored ones.
        while config.next and pages and len(pages) < LIST_PAGES and (url := find_next(pages[-1])):
            page = await live.page(Link(url, name, Kind.NEXT))
            if page is None or page in pages:
                break
            pages.append(page)
        return pages or [page for _, page in await _fetched([stored], LIST_PAGES, live)], []
    known = [link for link in leads if stored_values.at(link.url)]
    fetched = await _fetched([spread(links, ITEM_PAGES) for links in (known, stored, leads)], ITEM_PAGES, live)
    # The oldest were surely stored before the redesign.
    own = [item for item in stored_values.items if item.page == name and "${" not in item.url and by_get]
    wanted = [*own[:_OLDEST], *unusual_items(own, config.stored_fields, UNUSUAL_PAGES - _OLDEST)]
    more = await _fetched([[Link(item.url, name, Kind.FOLLOW) for item in wanted]], UNUSUAL_PAGES, live)
    fetched = list({(page.url, link.body): (link, page) for link, page in (*fetched, *more)}.values())
    pairs = [pair for link, page in fetched if (pair := stored_values.pair_page(Scope(page), link.url))]
    return [page for _, page in fetched], pairs


async def _fetched(sources: list[list[Link]], most: int, live: LivePages) -> list[tuple[Link, Page]]:
    """Distinct pages from the first sources that give any. One that keeps failing is given up."""
    found: dict[tuple[str, str | None], tuple[Link, Page]] = {}
    for links in sources:
        failures = 0
        for link in links:
            if len(found) >= most or failures >= _FAILURES_IN_A_ROW:
                break
            page = await live.page(link)
            failures = 0 if page else failures + 1
            if page:
                found.setdefault((page.url, link.body), (link, page))
    return list(found.values())

"""The pages of the site as they are now: a sample of each type, each fetched once."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace

from crawler.authoring.inference.layout import template_similarity
from crawler.authoring.inference.rows import spread
from crawler.authoring.repair.history import History, Visit
from crawler.authoring.repair.stored import Pair, StoredValues, unusual_items
from crawler.authoring.repair.working_copy import WorkingCopy
from crawler.documents.page import Page
from crawler.documents.pager import find_next
from crawler.errors import PageError
from crawler.loaders.queries import Scope
from crawler.loaders.reader import PageReader
from crawler.queue.scope import ScopeRules
from crawler.queue.unsafe_links import UnsafeLinks, marked_targets
from crawler.tasks import Kind, Link, PageResult, Task

Fetch = Callable[[Link], Awaitable[Page]]
_LIST_PAGES = 3
ITEM_PAGES = 8
_NEW_PAGES = 4
_OLDEST = 3
_UNUSUAL = 5
_FAILURES_IN_A_ROW = 3
_SAME_KIND = 0.6


def leads_of(visit: Visit, reader: PageReader) -> list[Link]:
    """The links that a run would follow from a page."""
    result = visit.read(reader)
    links = [*result.links, *result.next[:1]]
    for target, urls in result.follow.items():
        links += [Link(url, target, Kind.FOLLOW, helpers=result.helpers) for url in urls]
    return [replace(link, data=(visit.task.data or {}) | (link.data or {})) for link in links]


def _task_for(link: Link) -> Task:
    task = Task(link.url, link.url, link.page, link.kind, body=link.body, headers=link.headers)
    return task.replace(data=link.data, row=link.row, helpers=link.helpers)


def length_of(result: PageResult) -> int:
    """The entries of a list's page."""
    return len(result.items) + len(result.links) + sum(len(set(urls)) for urls in result.follow.values())


@dataclass
class PageSample:
    """Some pages of one type."""

    name: str
    visits: list[Visit] = field(default_factory=list)
    has_new_rows: bool = False
    """Whether its `rows` was mended."""
    failed: set[str] = field(default_factory=set)
    """The addresses that could not be fetched."""
    pairs: list[Pair] = field(default_factory=list)
    """Its rows or pages that show a stored item."""
    others: list[Scope] = field(default_factory=list)
    """Some of those that show none."""
    unlike: list[Scope] = field(default_factory=list)
    """Apart from those, the pages that show none and are not built like any that does."""

    @property
    def pages(self) -> list[Page]:
        return [visit.page for visit in self.visits]


class LivePages:
    def __init__(self, copy: WorkingCopy, history: History, fetch: Fetch) -> None:
        self._copy = copy
        self._fetch = fetch
        self.history = history
        self.stored = {name: StoredValues(copy, name, history.items) for name in copy.site.pages}
        self.failures: dict[str, str] = {}
        """For each page type, why a page of it could not be fetched."""
        self._pages: dict[tuple[str, str | None, bool], Page | None] = {}
        self._scope = ScopeRules(copy.site.scope)
        self._scope_roots: set[str] = set()
        self._unsafe = UnsafeLinks(copy.site)
        self._marked_unsafe: set[str] = set()

    def _may_fetch(self, link: Link) -> bool:
        """A link that is only tried must not leave the scope, log out or change something."""
        if link.kind == Kind.START or self.stored[link.page].at(link.url):
            return True
        is_in_scope = any(self._scope.admits(link.url, root, 0) for root in self._scope_roots)
        return is_in_scope and not self._unsafe.leaves_out(link.url, self._marked_unsafe)

    async def page(self, link: Link) -> Page | None:
        key = (link.url, link.body, bool(self._copy.site.pages[link.page].render))
        if key not in self._pages and self._may_fetch(link):
            try:
                self._pages[key] = page = await self._fetch(link)
            except PageError as error:
                self._pages[key] = None
                self.failures.setdefault(link.page, str(error))
                return None
            if link.kind == Kind.START or not self._scope_roots:
                self._scope_roots.add(self._scope.root_of(page.url))
            if self._unsafe.applies:
                self._marked_unsafe |= marked_targets(page)
        return self._pages.get(key)

    def known_urls(self, name: str) -> list[str]:
        """Where stored items of a page type were read. An address with a secret in it is not stored whole."""
        urls = (item.url for item in self.stored[name].items if item.page == name)
        return [url for url in dict.fromkeys(urls) if "${" not in url]

    def old_page(self, visit: Visit) -> Visit | None:
        return self.history.old_page(visit.task.page, self._copy.site.secrets.hide(visit.task.url))

    def old_length(self, visit: Visit) -> int | None:
        """How many entries a list's page had, by its kept page or else by the items that were read from it."""
        name = visit.task.page
        if old := self.old_page(visit):
            return length_of(old.read(self._copy.original_readers[name]))
        url = self._copy.site.secrets.hide(visit.task.url)
        return sum(item.url == url for item in self.stored[name].items) or None

    async def sample(self, name: str, leads: list[Link]) -> PageSample:
        """`leads` are the start URLs and the links of other samples that lead to this page type."""
        config = self._copy.site.pages[name]
        is_posted = any(link.body for link in leads)
        stored = [] if is_posted else [Link(url, name, Kind.FOLLOW) for url in self.known_urls(name)]
        sample = PageSample(name)
        if config.stored_fields and not config.rows:
            await self._add_item_pages(sample, leads, stored)
            return sample
        if not await self._visit(sample, leads, _LIST_PAGES):
            await self._visit(sample, stored, _LIST_PAGES)
        if config.next:
            await self._add_later_pages(sample)
        return sample

    async def _add_later_pages(self, sample: PageSample) -> None:
        """They show whether a selector holds, and that is where newer rows push the stored ones."""
        while 0 < len(sample.visits) < _LIST_PAGES:
            last = sample.visits[-1]
            own = [link for link in leads_of(last, self._copy.readers[sample.name]) if link.kind == Kind.NEXT]
            url = find_next(last.page)
            link = Link(url, sample.name, Kind.NEXT, data=last.task.data) if url else next(iter(own), None)
            if link is None or link.page != sample.name or not await self._visit(sample, [link], 1):
                break

    async def _add_item_pages(self, sample: PageSample, leads: list[Link], stored: list[Link]) -> None:
        values = self.stored[sample.name]
        known = [link for link in leads if values.at(link.url)]
        await self._visit(sample, known or stored, ITEM_PAGES)
        new = [link for link in leads if not values.at(link.url)]
        await self._visit(sample, new, _NEW_PAGES if sample.visits else ITEM_PAGES)
        # The oldest were surely stored before the redesign.
        own = [item for item in values.items if item.page == sample.name]
        unusual = unusual_items(own, self._copy.site.pages[sample.name].fields, _UNUSUAL)
        wanted = {item.url for item in (*own[:_OLDEST], *unusual)}
        by_url = {link.url: link for link in (*stored, *known) if link.url in wanted}
        await self._visit(sample, list(by_url.values()), len(by_url))
        self._pair_pages(sample, {link.url for link in known})

    def _pair_pages(self, sample: PageSample, linked: set[str]) -> None:
        values = self.stored[sample.name]
        still_there = linked | {visit.task.url for visit in sample.visits}
        unpaired = []
        for visit in sample.visits:
            pair = values.pair_page(Scope(visit.page), visit.task.url)
            # A page that only mentions an item is not its page, as long as that is still there.
            if pair and (values.at(visit.task.url) or pair.item.url not in still_there):
                sample.pairs.append(pair)
            else:
                unpaired.append(visit.page)
        for page in unpaired:
            is_alike = any(template_similarity(page, pair.scope.page) >= _SAME_KIND for pair in sample.pairs)
            (sample.others if is_alike else sample.unlike).append(Scope(page))

    async def _visit(self, sample: PageSample, links: list[Link], most: int) -> int:
        """Adds so many of their pages to the sample, and counts those that are new to it."""
        before = len(sample.visits)
        failures = 0
        for link in spread(list(filter(self._may_fetch, links)), most):
            page = await self.page(link)
            failures = 0 if page else failures + 1
            if page is None:
                sample.failed.add(link.url)
            elif all((visit.page.url, visit.task.body) != (page.url, link.body) for visit in sample.visits):
                sample.visits.append(Visit(page, _task_for(link)))
            if failures == _FAILURES_IN_A_ROW:
                break
        return len(sample.visits) - before

"""The pages of the site as they are now: a sample of each type, each fetched once."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field, replace

from crawler.authoring.inference.rows import spread
from crawler.authoring.repair.history import History, OldPage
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
_ITEM_PAGES = 8
_NEW_PAGES = 4
_OLDEST = 3
_UNUSUAL = 5
_FAILURES_IN_A_ROW = 3


@dataclass(frozen=True)
class Visit:
    link: Link
    page: Page

    def read(self, reader: PageReader) -> PageResult:
        link = self.link
        task = Task(link.url, link.url, link.page, link.kind, body=link.body, headers=link.headers)
        return reader.read(self.page, task.replace(data=link.data, row=link.row, helpers=link.helpers))

    def leads(self, reader: PageReader) -> list[Link]:
        result = self.read(reader)
        followed = [
            Link(url, target, Kind.FOLLOW, helpers=result.helpers)
            for target, urls in result.follow.items()
            for url in urls
        ]
        data = self.link.data or {}
        return [replace(link, data=data | (link.data or {})) for link in (*result.links, *followed, *result.next[:1])]


def length_of(result: PageResult) -> int:
    """The entries of a list's page."""
    return len(result.items) + len(result.links) + sum(len(set(urls)) for urls in result.follow.values())


@dataclass
class PageSample:
    """Some pages of one type."""

    name: str
    visits: list[Visit]
    pairs: list[Pair] = field(default_factory=list)
    """Its rows or pages that show a stored item."""
    others: list[Scope] = field(default_factory=list)
    """Some of those that show none."""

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

    def may_fetch(self, link: Link) -> bool:
        """A link that is only tried must not leave the scope, log out or change something."""
        if link.kind == Kind.START or self.stored[link.page].at(link.url):
            return True
        is_in_scope = any(self._scope.admits(link.url, root, 0) for root in self._scope_roots)
        return is_in_scope and not self._unsafe.leaves_out(link.url, self._marked_unsafe)

    async def page(self, link: Link) -> Page | None:
        key = (link.url, link.body, bool(self._copy.site.pages[link.page].render))
        if key not in self._pages and self.may_fetch(link):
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

    def old_page(self, visit: Visit) -> OldPage | None:
        return self.history.old_page(visit.link.page, self._copy.site.secrets.hide(visit.link.url))

    def old_length(self, visit: Visit) -> int | None:
        """How many entries a list's page had, by its kept page or else by the items that were read from it."""
        name = visit.link.page
        if old := self.old_page(visit):
            return length_of(old.read(self._copy.original_readers[name]))
        url = self._copy.site.secrets.hide(visit.link.url)
        return sum(item.url == url for item in self.stored[name].items) or None

    async def sample(self, name: str, leads: list[Link]) -> PageSample:
        """`leads` are the start URLs and the links of other samples that lead to this page type."""
        config = self._copy.site.pages[name]
        is_posted = any(link.body for link in leads)
        stored = [] if is_posted else [Link(url, name, Kind.FOLLOW) for url in self.known_urls(name)]
        if config.rows or not config.stored_fields:
            visits = await self._visit(leads, _LIST_PAGES) or await self._visit(stored, _LIST_PAGES)
            return PageSample(name, await self._with_later_pages(visits) if config.next else visits)
        return await self._sample_items(name, leads, stored)

    async def _with_later_pages(self, visits: list[Visit]) -> list[Visit]:
        """They show whether a selector holds, and that is where newer rows push the stored ones."""
        while 0 < len(visits) < _LIST_PAGES and (url := find_next(visits[-1].page)):
            link = Link(url, visits[-1].link.page, Kind.NEXT, data=visits[-1].link.data)
            page = await self.page(link)
            if page is None or any(visit.page is page for visit in visits):
                break
            visits.append(Visit(link, page))
        return visits

    async def _sample_items(self, name: str, leads: list[Link], stored: list[Link]) -> PageSample:
        values = self.stored[name]
        known = [link for link in leads if values.at(link.url)]
        new = [link for link in leads if not values.at(link.url)]
        visits = await self._visit(known or stored, _ITEM_PAGES)
        visits += await self._visit(new, _NEW_PAGES if visits else _ITEM_PAGES)
        # The oldest were surely stored before the redesign.
        own = [item for item in values.items if item.page == name]
        unusual = unusual_items(own, self._copy.site.pages[name].fields, _UNUSUAL)
        wanted = {item.url for item in (*own[:_OLDEST], *unusual)}
        by_url = {link.url: link for link in (*stored, *known) if link.url in wanted}
        visits += await self._visit(list(by_url.values()), len(by_url))
        sample = PageSample(name, list({(visit.page.url, visit.link.body): visit for visit in visits}.values()))
        for visit in sample.visits:
            if pair := values.pair_page(Scope(visit.page), visit.link.url):
                sample.pairs.append(pair)
            else:
                sample.others.append(Scope(visit.page))
        return sample

    async def _visit(self, links: list[Link], most: int) -> list[Visit]:
        visits = []
        failures = 0
        for link in spread(list(filter(self.may_fetch, links)), most):
            page = await self.page(link)
            failures = 0 if page else failures + 1
            if page:
                visits.append(Visit(link, page))
            elif failures == _FAILURES_IN_A_ROW:
                break
        return visits

    async def leads_to(self, expected: Sequence[tuple[Link, Pair]]) -> bool:
        """Whether each link leads to its row's own item."""
        return bool(expected) and all([await self._leads_to(link, pair) for link, pair in expected])

    async def _leads_to(self, link: Link, row: Pair) -> bool:
        if link.url == row.item.url:
            return True
        if (page := await self.page(link)) is None:
            return False
        if row.item.page != link.page or self._copy.site.pages[link.page].rows:  # that page is no one item
            return page.url == row.item.url or bool(self._stored_on(page, link.page))
        pair = self.stored[link.page].pair_page(Scope(page), link.url)
        return pair is not None and pair.item is row.item

    async def any_is_known(self, links: Sequence[Link], unlike: Page | None = None) -> bool:
        """Whether a link leads to stored items, other than those that the page `unlike` shows too."""
        for link in links:
            if unlike is None and self.stored[link.page].at(link.url):
                return True
            if (page := await self.page(link)) is None:
                continue
            config = self._copy.site.pages[link.page]
            if config.stored_fields and not config.rows:
                if self.stored[link.page].pair_page(Scope(page), link.url):
                    return True
            elif self._stored_on(page, link.page) - (self._stored_on(unlike, link.page) if unlike else set()):
                return True
        return False

    def _stored_on(self, page: Page, name: str) -> set[str]:
        """The stored values that a page shows, and its links to stored pages further on."""
        config = self._copy.site.pages[name]
        targets = {link.page or name for link in (*config.detail, *config.follow)}
        onward = {url for target in targets for url in self.known_urls(target)}
        shown = {location.normal for location in self.stored[name].known_locations(Scope(page))}
        return shown | onward.intersection(page.links)

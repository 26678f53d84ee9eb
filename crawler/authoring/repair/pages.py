"""Fetches each page of a repair once, and tells whether it shows what is stored."""

from collections.abc import Awaitable, Callable, Sequence

from crawler.authoring.repair.page_rows import stored_values_of
from crawler.authoring.repair.stored import Pair, StoredValues
from crawler.authoring.repair.working_copy import WorkingCopy
from crawler.documents.page import Page
from crawler.errors import PageError
from crawler.items import StoredItem
from crawler.loaders.queries import Scope
from crawler.tasks import Link

Fetch = Callable[[Link], Awaitable[Page]]


class LivePages:
    def __init__(self, copy: WorkingCopy, items: Sequence[StoredItem], fetch: Fetch) -> None:
        self._site, self._fetch = copy.site, fetch
        self._items = [item for item in items if item.page in copy.site.pages]
        self.stored: dict[str, StoredValues] = {
            name: stored_values_of(copy, name, self._items) for name in copy.site.pages
        }
        self._pages: dict[tuple[str, str | None, bool], Page | None] = {}
        self.failures: dict[str, str] = {}
        """For each page type, why a page of it could not be fetched."""

    async def page(self, link: Link) -> Page | None:
        key = (link.url, link.body, bool(self._site.pages[link.page].render))
        if key not in self._pages:
            try:
                self._pages[key] = await self._fetch(link)
            except PageError as error:
                self._pages[key] = None
                self.failures.setdefault(link.page, str(error))
        return self._pages[key]

    def known_urls(self, name: str) -> list[str]:
        """Where stored items of a page type were read. An address with a secret in it is not stored whole."""
        return list(dict.fromkeys(item.url for item in self._items if item.page == name and "${" not in item.url))

    async def leads_to(self, expected: Sequence[tuple[Link, Pair]]) -> bool:
        """Whether each link leads to its row's own item."""
        for link, pair in expected:
            if link.url == pair.item.url:
                continue
            page = await self.page(link)
            if page is None or (page.url != pair.item.url and not self._shows(page, pair.item, link.page)):
                return False
        return bool(expected)

    def _shows(self, page: Page, item: StoredItem, name: str) -> bool:
        shown = self.stored[name].pair([Scope(page)])
        # A detail page with rows, or one that leads on, holds no one item.
        is_one_item = item.page == name and not self._site.pages[name].rows
        return any(pair.item is item for pair in shown) if is_one_item else bool(self._stored_on(page, name))

    async def any_is_known(self, links: Sequence[Link], unlike: Page | None = None) -> bool:
        """Whether a link leads to stored items, other than those that the page `unlike` shows too."""
        for link in links:
            if link.url in self.known_urls(link.page) and not unlike:
                return True
            if page := await self.page(link):
                config = self._site.pages[link.page]
                if config.stored_fields and not config.rows:
                    if self.stored[link.page].pair_page(Scope(page), link.url):
                        return True
                elif self._stored_on(page, link.page) - (self._stored_on(unlike, link.page) if unlike else set()):
                    return True
        return False

    def _stored_on(self, page: Page, name: str) -> set[str]:
        """The stored values that a page shows, and its links to stored pages further on."""
        config = self._site.pages[name]
        targets = {link.page or name for link in (*config.detail, *config.follow)}
        onward = {url for target in targets for url in self.known_urls(target)}
        return {location.normal for location in self.stored[name].known_locations(Scope(page))} | onward.intersection(
            page.links
        )

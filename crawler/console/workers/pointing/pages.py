"""The pages that a draft has fetched, and what can be clicked in them."""

from itertools import islice

from crawler.authoring.inference.dom import Element
from crawler.authoring.learn.details import detail_columns
from crawler.authoring.learn.draft import Draft
from crawler.authoring.learn.from_json import JsonValue, values_of
from crawler.authoring.learn.paging import request_key
from crawler.authoring.learn.related import WANTED
from crawler.console.sandbox.data import data_document
from crawler.console.sandbox.markup import elements_of, has_looks
from crawler.console.workers.pointing.messages import LIST, ROW, Source
from crawler.documents.page import Page
from crawler.errors import InputError, PageError
from crawler.queue.unsafe_links import may_change_something
from crawler.secrets import SECRETS
from crawler.spiders.probe import Fetch
from crawler.tasks import Kind, Link

Part = Element | JsonValue
_ROWS_TRIED = 8


class Pages:
    def __init__(self, download: Fetch) -> None:
        self._download = download
        self._errors: dict[str, PageError] = {}
        self._row_links: list[str] = []
        self.fetched: dict[str, Page] = {}
        self.sides: dict[str, Page] = {}
        self.dead_link = ""
        """Why the row's page is not that of the row that was clicked."""

    async def open(self, url: str) -> None:
        self.sides[LIST] = await self.fetch(Link(url, "list", Kind.START))

    async def fetch(self, link: Link) -> Page:
        """Each request is sent once, however often the draft is made anew."""
        key = request_key(link)
        if key in self._errors:
            raise self._errors[key]
        if key not in self.fetched:
            try:
                self.fetched[key] = await self._download(link)
            except PageError as error:
                self._errors[key] = error
                raise
        return self.fetched[key]

    def forget_errors(self) -> None:
        self._errors.clear()

    async def open_row(self, draft: Draft) -> None:
        """Opens the page of the row that was clicked or, where its link is dead, of another row."""
        columns = row_links(draft)
        if not columns:
            raise InputError("the rows have no links")
        for links in columns:
            if found := await self._first_alive(links, 1):
                self.sides[ROW] = next(iter(found.values()))
                self._row_links = links
                self.dead_link = str(self._errors.get(columns[0][0], ""))
                return
        raise PageError(f"none of the rows' pages that were tried opens; {self._errors[columns[0][0]]}")

    async def row_pages(self) -> dict[str, Page]:
        """The one that is open and a few more, by the addresses that their rows link to."""
        return await self._first_alive(self._row_links, WANTED)

    async def _first_alive(self, urls: list[str], wanted: int) -> dict[str, Page]:
        found: dict[str, Page] = {}
        for url in urls:
            try:
                found[url] = await self.fetch(Link(url, "list", Kind.DETAIL))
            except PageError:
                continue
            if len(found) == wanted:
                break
        return found

    def page(self, side: str) -> Page:
        if side not in self.sides:
            raise InputError("that page has not been opened")
        return self.sides[side]

    def parts(self, side: str) -> list[Part]:
        """In the order of their numbers in the frame."""
        page = self.page(side)
        parts: list[Part] = page.derive(values_of if page.is_data else elements_of)
        return parts

    def part(self, side: str, number: str) -> Part:
        parts = self.parts(side)
        if not number.isdecimal() or int(number) >= len(parts):
            raise InputError("the page has no such element")
        return parts[int(number)]

    def source(self, side: str) -> Source:
        page = self.page(side)
        return Source(page.url, page.body, "" if has_looks(page) else SECRETS.hide(data_document(page)))


def row_links(draft: Draft) -> list[list[str]]:
    """For each link that rows have, its first addresses. The likeliest link is first, and so is the clicked row."""
    found = []
    for column in detail_columns(draft) if draft.rows else ():
        urls = (url for url in dict.fromkeys(column.urls) if url and not may_change_something(url))
        found.append(list(islice(urls, _ROWS_TRIED)))
    return list(filter(None, found))

"""Reads a list's first pages with the drafted site file, as a run would."""

from collections import defaultdict
from dataclasses import dataclass, field

from crawler.authoring.learn.draft import readers_of
from crawler.authoring.learn.paging import request_key
from crawler.config.template import as_text
from crawler.console.workers.pointing.messages import LIST
from crawler.console.workers.pointing.pages import Pages
from crawler.documents.page import Page
from crawler.errors import PageError
from crawler.items import Values, digest, is_empty
from crawler.loaders.reader import PageReader, stored_values
from crawler.queue import paging
from crawler.tasks import Kind, PageResult, Task


@dataclass
class DraftRows:
    pages: list[Page] = field(default_factory=list)
    rows: list[list[Values]] = field(default_factory=list)
    """Of each page. A row has its own page's fields where that has been fetched."""
    has_more: bool = False
    list_end: str = ""
    """Why no further page was read, if that is not plain."""
    unreadable: dict[str, str] = field(default_factory=dict)
    """By field, a value that its type cannot read."""

    @property
    def all_rows(self) -> list[Values]:
        return [row for rows in self.rows for row in rows]

    def sample(self, name: str) -> str:
        """The first value that a field has."""
        value = next((row[name] for row in self.all_rows if not is_empty(row.get(name))), "")
        return ", ".join(map(as_text, value)) if isinstance(value, list) else as_text(value)

    def shared_keys(self, key: list[str]) -> dict[str, int]:
        """The values of the key that several differing rows have, with how many. Only one of each would be stored."""
        rows = defaultdict(set)
        for row in self.all_rows:
            values = [row.get(name) for name in key]
            if not all(map(is_empty, values)):
                rows[", ".join(map(as_text, values))].add(digest(row))
        return {value: len(own) for value, own in rows.items() if len(own) > 1}


async def read_list(text: str, pages: Pages, most_pages: int) -> DraftRows:
    reader, *details = readers_of(text)
    reading = DraftRows()
    page = pages.page(LIST)
    task = Task("", page.url, reader.name, Kind.START)
    while True:
        result = reader.read(page, task)
        if result.signature in dict(task.position.signatures if task.position else ()).values():
            reading.list_end = f"{page.url} repeats an earlier page."
            return reading
        if result.signature or result.next or not reading.pages:  # a counter ends at an empty page
            _add(reading, page, result, details, pages)
        if not result.next:
            sign = result.sign_of_more
            reading.list_end = f"The list seems to go on: {sign}." if sign else ""
            return reading
        if len(reading.pages) >= most_pages:
            reading.has_more = True
            return reading
        link = result.next[0]
        try:
            page = await pages.fetch(link)
        except PageError as error:
            reading.list_end = f"The next page does not open, so the list may end here: {error}"
            reading.has_more = True
            return reading
        position = paging.following(task, result, any(one.counts for one in reader.config.next))
        task = Task(request_key(link), link.url, reader.name, Kind.NEXT, body=link.body, position=position)


def read_items(text: str, pages: Pages, similar: list[Page]) -> DraftRows:
    """For a page of one item, and others of its kind."""
    reader = readers_of(text)[0]
    reading = DraftRows()
    for page in (pages.page(LIST), *similar):
        _add(reading, page, reader.read(page), [], pages)
    return reading


def _add(reading: DraftRows, page: Page, result: PageResult, details: list[PageReader], pages: Pages) -> None:
    rows = []
    results = [result]
    for link in result.links:
        if link.row is None:
            continue
        row = stored_values(link.row.values)
        if link.url in pages.fetched:
            results.append(details[0].read(pages.fetched[link.url]))
            row |= next((item.values for item in results[-1].items), {})
        rows.append(row)
    reading.pages.append(page)
    reading.rows.append(rows + [item.values for item in result.items])
    for key, sample in (entry for one in results for entry in one.samples.items()):
        if key.startswith("unreadable/"):
            reading.unreadable.setdefault(key.split("/", 2)[2], sample)

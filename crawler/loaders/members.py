"""Reads the members of an archive as pages, and gathers what they give as the archive's result."""

from collections.abc import Callable, Sequence
from urllib.parse import quote

from crawler.documents.archive import read_members
from crawler.documents.page import Page
from crawler.errors import PageError
from crawler.items import digest
from crawler.tasks import Kind, PageResult, Task

Read = Callable[[Page, Task | None], PageResult]


def read_archive(read: Read, archive: Page, task: Task | None, patterns: Sequence[str], max_size: int) -> PageResult:
    """A member that cannot be read fails the archive, so that its items are not taken for gone."""
    whole = PageResult()
    for name, body in read_members(archive.body, patterns, max_size):
        # A member without `rows` is one item, which needs a key of its own.
        own_task = task and task.replace(id=digest(task.id, name), kind=Kind.FOLLOW)
        try:
            _add(whole, read(_member_page(archive, name, body), own_task))
        except PageError as error:
            raise PageError(f"{name}: {error}") from None
    return whole


def first_member(archive: Page, patterns: Sequence[str], max_size: int) -> Page:
    return _member_page(archive, *next(read_members(archive.body, patterns, max_size)))


def _member_page(archive: Page, name: str, body: bytes) -> Page:
    """It has the archive's URL, with its name as the fragment, and the archive's headers but for the type."""
    url = f"{archive.url.partition('#')[0]}#{quote(name)}"
    content_type = "text/csv" if name.lower().endswith(".txt") else ""  # as in GTFS; `regex` still sees the text
    headers = {**archive.headers, "content-type": content_type}
    page = Page(url, body, headers, status=archive.status, depth=archive.depth)
    page.fetched_at = archive.fetched_at
    if page.is_cut:
        raise PageError("it is cut short")
    return page


def _add(whole: PageResult, part: PageResult) -> None:
    whole.items += part.items
    whole.links += part.links
    for page_type, targets in part.follow.items():
        whole.follow.setdefault(page_type, []).extend(targets)
    whole.helpers = whole.helpers or part.helpers
    whole.matched = whole.matched or part.matched
    whole.counts.update(part.counts)
    whole.samples = part.samples | whole.samples

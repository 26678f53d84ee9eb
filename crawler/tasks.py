"""Requests as the task queue keeps them, and what a page leads to."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field
from enum import IntEnum, StrEnum

import msgspec

from crawler.items import Item, Record, Values


class Status(IntEnum):
    NEW = 0
    RUNNING = 1
    DONE = 2
    FAILED = 3
    NO_MATCH = 4


class Kind(StrEnum):
    """How a task was reached."""

    START = "start"
    SITEMAP = "sitemap"
    FOLLOW = "follow"
    DETAIL = "detail"
    NEXT = "next"
    FILE = "file"


class Note(StrEnum):
    """What a task's status alone does not say."""

    NONE = ""
    LEFT_OUT = "left_out"
    NOT_FOUND = "not_found"
    DOUBTED = "doubted"
    """It answered, but seemingly with a stand-in for the page."""


class Sighting(IntEnum):
    """What a list's row is to an incremental run."""

    NEW = 0
    CHANGED = 1
    """In a `watch` field."""
    KNOWN = 2


@dataclass(slots=True)
class Link:
    """A request that a page leads to."""

    url: str
    page: str
    kind: Kind
    body: str | None = None
    """Makes it a POST."""
    headers: dict[str, str] | None = None
    row: Item | None = None
    """For a detail link, the row that travels with it. Its key is empty unless the list sets `key`."""
    data: Values | None = None
    """Added to the `data` of the page that it is on."""
    helpers: Values | None = None
    key_body: str | None = None
    """Stands for `body` in the task's id: a form's fields in the order that stored keys were made from."""


class Tally(Record):
    """What the pages of a list have shown so far."""

    rows: int = 0
    total: int = 0
    """The rows that it says it has, or 0."""
    empty_pages: int = 0
    """In a row, up to here."""
    has_more: bool | None = None
    """What the last page stated."""
    is_from_start: bool = False
    """Whether `rows` counts from the list's first row, with no page left out."""
    asks_again: bool = False
    """Whether the following page is had by the very same request, since the server keeps the place."""


@dataclass(slots=True)
class PageResult:
    """All that one page gave."""

    items: list[Item] = field(default_factory=list)
    links: list[Link] = field(default_factory=list)
    """Detail links, files and POSTs."""
    follow: dict[str, list[str]] = field(default_factory=dict)
    """Plain links by page type. Most are known already, so they stay bare URLs."""
    helpers: Values | None = None
    """They travel along the plain links."""
    next: list[Link] = field(default_factory=list)
    """Candidates for the following page, best first."""
    lastmod: dict[str, str] = field(default_factory=dict)
    """From a sitemap, by URL."""
    unsafe: Collection[str] = ()
    """Links that tell by their markup that they log out or change something."""
    matched: bool = False
    """Whether the page looked as its page type says: it had rows or links, or was rightly empty."""
    signature: str = ""
    """Equal for two pages of a list that hold the same rows; empty for a page with none."""
    counts: Counter[str] = field(default_factory=Counter)
    """`rows/PAGE`; `unfilled/`, `unreadable/` and `incomplete/PAGE/FIELD`; `dropped` (by `where`); `empty`."""
    samples: dict[str, str] = field(default_factory=dict)
    """An example for each `unreadable` count, and a URL for each `unfilled` one."""
    tally: Tally = field(default_factory=Tally)
    sign_of_more: str = ""
    """What shows that its list goes on, for people."""
    error: str = ""
    """What an API reports in place of a list."""

    def note(self, key: str, sample: str) -> None:
        self.counts[key] += 1
        self.samples.setdefault(key, sample)


class LastPage(Record):
    """The last page of a list that had rows."""

    task: str
    number: int
    rows_before: int
    rows_hash: str


class Walk(Record):
    """What an incremental run knows of a list from walking it."""

    version: str = ""
    """Of the list's page type."""
    time: int = 0
    """When the run began that last read every page."""
    is_cut: bool = False
    """Whether `max_pages` spread it over several runs."""
    rows: int = 0
    first_rows: list[str] = msgspec.field(default_factory=list)
    last_page: LastPage | None = None
    changes_move_to_front: bool = False


class Progress(Record):
    """What an incremental run has seen of a list so far."""

    first_rows: list[str] = msgspec.field(default_factory=list)
    awaited: list[str] = msgspec.field(default_factory=list)
    """The last walk's `first_rows` that have not turned up yet."""
    rows: int = 0
    new_rows: int = 0
    last_page: LastPage | None = None
    has_known_row: bool = False
    has_change_in_front: bool = False
    has_change_behind: bool = False
    is_checking_end: bool = False
    """Whether the walk has jumped to the list's last page."""


class ListPosition(Record):
    """Where a page stands in a paged list. The first page has none."""

    number: int = msgspec.field(name="position")
    first_task: str = msgspec.field(name="head")
    signatures: list[tuple[int, str]] = msgspec.field(name="seen", default_factory=list)
    """Of some earlier pages, by number: a list that repeats one has ended."""
    is_counted: bool = msgspec.field(name="counted", default=False)
    """Whether a counter made the link, so that a 404 is the end."""
    last_walk: Walk | None = msgspec.field(name="walked", default=None)
    is_cut: bool = False
    """Whether `max_pages` had no room for this page in the last run."""
    progress: Progress | None = None
    tally: Tally = msgspec.field(default_factory=Tally)
    """Of the pages before it."""
    session: str = ""
    """Where the site keeps the search or the place in it, the worker whose session that is."""


class SavedFile(Record):
    path: str
    size: int
    sha256: str


class CachedResult(Record):
    """What a page gave, to be used again while it does not change."""

    content: str
    """A digest of the response."""
    inputs: str
    """A digest of all else that went into it."""
    time: int
    result: str
    """Its items and counts, as JSON."""
    has_stale_validators: bool = False
    """Whether its items have ever changed while its ETag and Last-Modified did not."""


class Fetched(Record):
    """What the last fetch left, for the answer "not modified" to stand on."""

    validators: dict[str, str] = msgspec.field(default_factory=dict)
    """The headers of a conditional request."""
    item_keys: list[str] = msgspec.field(name="keys", default_factory=list)
    file: SavedFile | None = None
    source: str = ""
    """Where redirects led to the URL that gave the validators, a digest of that URL."""
    reading: CachedResult | None = None


class LastRead(Record):
    """What the last believed reading of a page showed, for the next one to be compared with."""

    has_content: bool = False
    """Whether it gave items or links."""
    lost_content: bool = False
    """Whether it gave none, having given some before."""
    redirect: str = ""
    """Where it redirected to."""
    lookalike: str = ""
    """A digest of its values, if it showed one sign of being a stand-in."""
    is_accepted: bool = False
    """Whether it was doubted since, and the user has said to believe its next reading."""
    odd_since: int = 0
    """When it began to be doubted for a layout that differs only a little."""
    has_gap: bool = False
    """Whether it is to be read again for a field that it lacked."""
    item_key: str = ""
    """The key of the one item that it gave, unless that is the task's id."""
    earlier_key: str = ""
    """The one that it gave before, where this reading gave another."""
    next_link: str = ""
    """A digest of the URL that its `next` selector last found."""


class Task(Record):
    """One request in the task queue. Secrets in it are hidden."""

    id: str
    url: str
    page: str = ""
    """Its page type. A file has none."""
    kind: str = Kind.START
    host: str = ""
    status: int = Status.NEW
    note: str = Note.NONE
    reason: str = ""
    """Why it failed or was left out, for people."""
    http_status: int = 0
    """Of the answer that failed it."""
    run: str = ""
    """The last run that asked for it."""
    owner: str = ""
    """The worker that holds it while it is running."""
    create_time: int = 0
    update_time: int = 0
    depth: int = 0
    root: str = ""
    """The start URL that led here."""
    scope_root: str = msgspec.field(name="anchor", default="")
    """The part of the web that is in scope from that start URL."""
    depth_group: str = msgspec.field(name="zone", default="")
    """Where depth must be exact, the tasks among which it is: those with the same `scope_root`."""
    page_limit_key: str = msgspec.field(name="budget", default="")
    """Shared by the tasks that count toward one `max_pages`."""
    body: str | None = None
    headers: dict[str, str] | None = None
    referer: str | None = None
    secrets: list[str] | None = None
    data: Values | None = None
    """The start entry's `data`."""
    row: Item | None = None
    """The list row that is carried to it."""
    helpers: Values | None = None
    """Of the page that it was followed from."""
    found_on: str = ""
    """The task that last led to it: of a list, that of its first page."""
    sharers: dict[str, str] | None = None
    """Where other rows lead to this detail URL too, their tasks by a hash of the row."""
    shares_with: str = ""
    """For such a row, the task of the first."""
    lastmod: str = ""
    """As a sitemap gives it."""
    match: str | None = None
    """For a sitemap, which of its pages are wanted."""
    position: ListPosition | None = msgspec.field(name="paging", default=None)
    version: str = ""
    """Of the page type that last read it."""
    watch_hash: str = msgspec.field(name="watched", default="")
    """Changes with its row's `watch` fields, and with the page types that made the row."""
    changed_in_run: str = msgspec.field(name="news", default="")
    """The last run in which it was new or its `watch_hash` changed."""
    requeued: bool = msgspec.field(name="swept", default=False)
    """Whether this run took it from the store, no page having led to it."""
    completed_walk: Walk | None = msgspec.field(name="walked", default=None)
    """On a list's first page, the last walk that reached the list's end."""
    fetched: Fetched | None = msgspec.field(name="result", default=None)
    last_read: LastRead | None = None
    moved_to: str = ""
    """The task of the URL that it redirected to."""
    is_move_check: bool = False
    """Whether it is asked for only to see what became of it: no page leads to it any more."""
    pass_number: int = 0
    """How many times this run has begun its list again."""
    is_reread: bool = False
    """Whether this run has read it before."""
    is_unfinished: bool = False
    """Whether it said that its list has more than could be read."""
    unread_rows: int = 0
    """How many more, if it said so."""
    is_own_search: bool = False
    """Whether it begins a search that no other may run beside. See `queue.searches`."""

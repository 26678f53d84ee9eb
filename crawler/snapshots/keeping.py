"""Keeps the pages that a run reads: with secrets hidden, compressed, and the same bytes once."""

from collections.abc import Mapping, Sequence

from crawler.config.site import Site
from crawler.documents.page import Page
from crawler.items import DAY, digest
from crawler.store import Store, compression
from crawler.store.compression import Dictionary
from crawler.store.pages import Body, FetchedPage, KeptPage, body_hash
from crawler.tasks import Note, Task

DICTIONARY = "dictionary"
"""The kind of record that names a page type's dictionary."""
_DICTIONARY_LIFE = 7 * DAY
"""Pages drift away from it, and after a redesign it is of no use."""
_CREDENTIALS = {"set-cookie", "set-cookie2", "authorization", "authentication-info", "x-csrf-token", "x-auth-token"}
_OF_THE_TRANSFER = {"connection", "keep-alive", "content-encoding", "content-length", "transfer-encoding"}
_UNKEPT_HEADERS = _CREDENTIALS | _OF_THE_TRANSFER


def capture(site: Site, task: Task, page: Page, served: bytes | None = None) -> FetchedPage | None:
    """`served` is the body in its own encoding."""
    if site.keep_pages is None:
        return None
    body, encoding = (page.body, "utf-8") if served is None else (served, page.encoding)
    headers = {name: value for name, value in page.headers.items() if name not in _UNKEPT_HEADERS}
    url = page.url
    marks = set[str]()
    if secrets := site.secrets:
        text = page.body.decode(errors="surrogateescape")
        if secrets.hide(text) != text:
            body = secrets.hide(text, marks).encode(errors="surrogateescape")
            encoding = "utf-8"
        url, headers = secrets.hide_in([url, headers], marks)
    hashed = body_hash(body)
    fetch_time = int(page.fetched_at * 1000)
    return FetchedPage(digest(task.id, hashed), url, page.status, headers, encoding, body, hashed, fetch_time, marks)


class PageKeeper:
    """One worker's. Call `write` under the site's lock, before the items that name these pages are written."""

    def __init__(self, store: Store, site: str) -> None:
        self._store = store
        self._site = site
        self._dictionaries: dict[str, tuple[str, Dictionary]] = {}
        """By page type, with the hash of its body."""

    def write(self, fetched: Sequence[tuple[Task, FetchedPage]], now: int) -> None:
        if not fetched:
            return
        hashes = {page.body_hash for _, page in fetched} | {hashed for hashed, _ in self._dictionaries.values()}
        known = self._store.known_bodies(self._site, hashes)
        # One may have been pruned since, or have been lost with a transaction that was rolled back.
        self._dictionaries = {name: pair for name, pair in self._dictionaries.items() if pair[0] in known}
        bodies = []
        for task, page in fetched:
            if page.body_hash not in known:
                known.add(page.body_hash)
                bodies.append(self._compress(task, page, now))
        self._store.put_bodies(self._site, bodies)
        self._store.put_pages(self._site, list({page.id: _kept(task, page, now) for task, page in fetched}.values()))

    def _compress(self, task: Task, page: FetchedPage, now: int) -> Body:
        if found := self._dictionaries.get(task.page) or self._load_dictionary(task.page, now):
            hashed, dictionary = self._dictionaries[task.page] = found
            return Body(page.body_hash, hashed, dictionary.compress(page.body))
        if task.note != Note.DOUBTED:
            self._dictionaries[task.page] = page.body_hash, Dictionary(page.body)
            self._store.put_record(DICTIONARY, self._site, task.page, {"body": page.body_hash, "time": now})
        return Body(page.body_hash, "", compression.compress(page.body))

    def _load_dictionary(self, page_type: str, now: int) -> tuple[str, Dictionary] | None:
        for record in self._store.records(DICTIONARY, self._site, page_type):
            body = self._store.get_body(self._site, record["body"]) if now - record["time"] < _DICTIONARY_LIFE else None
            if body and not body.dictionary:
                return body.hash, Dictionary(compression.decompress(body.data))
        return None


def carry_rows(store: Store, site: str, tasks: Mapping[str, Task], now: int) -> None:
    """Gives the kept copies of pages that are gone, by id, today's rows. A replay would bring back the old ones."""
    pages = []
    for kept in store.get_pages(site, tasks).values():
        if (task := tasks[kept.id]).id == kept.task.id and task.row != kept.task.row:
            request = kept.task.replace(row=task.row, helpers=task.helpers, secrets=task.secrets)
            pages.append(kept.replace(task=request, time=now))
    if pages:
        store.put_pages(site, pages)


def _kept(task: Task, page: FetchedPage, now: int) -> KeptPage:
    request = task.replace(
        fetched=None, last_read=None, completed_walk=None, sharers=None, watch_hash="", found_on="", owner=""
    )
    answer = page.fetch_time, page.status, page.headers, page.encoding
    is_doubted = task.note == Note.DOUBTED
    return KeptPage(page.id, request, page.url, page.body_hash, now, now, *answer, is_doubted, sorted(page.secrets))

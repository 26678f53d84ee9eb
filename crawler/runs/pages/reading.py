"""Gives kept pages back."""

from functools import lru_cache

from crawler.documents.page import Page
from crawler.errors import PageError
from crawler.store import Store, compression
from crawler.store.compression import Dictionary
from crawler.store.pages import Body, KeptPage


class KeptBodies:
    """Reads many pages of one site, with each dictionary loaded once."""

    def __init__(self, store: Store, site: str) -> None:
        self._store, self._site = store, site
        self._dictionary = lru_cache(32)(lambda hashed: Dictionary(compression.decompress(self._body(hashed).data)))

    def read(self, kept: KeptPage) -> bytes:
        """Raises `PageError` for a page that has been pruned since it was found."""
        body = self._body(kept.body_hash)
        return (self._dictionary(body.dictionary) if body.dictionary else compression).decompress(body.data)

    def open(self, kept: KeptPage, url: str | None = None, encoding: str | None = None) -> Page:
        """The page as of when it was fetched. `url` and `encoding` stand in for the kept ones."""
        options = {"status": kept.status, "encoding": encoding or kept.encoding, "depth": kept.task.depth}
        page = Page(url or kept.url, self.read(kept), kept.headers, **options)  # type: ignore[arg-type]
        page.fetched_at = kept.fetch_time / 1000
        return page

    def _body(self, hashed: str) -> Body:
        if (body := self._store.get_body(self._site, hashed)) is None:
            raise PageError("the page is no longer kept")
        return body


def read_body(store: Store, site: str, kept: KeptPage) -> bytes:
    return KeptBodies(store, site).read(kept)


def open_page(store: Store, site: str, kept: KeptPage) -> Page:
    return KeptBodies(store, site).open(kept)

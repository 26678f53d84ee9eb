"""Gives kept pages back."""

from functools import lru_cache

from crawler.config.site import Site
from crawler.documents.encoding import resolve_label
from crawler.documents.page import Page
from crawler.errors import PageError
from crawler.store import Store, compression
from crawler.store.compression import Dictionary
from crawler.store.pages import Body, KeptPage


class KeptBodies:
    """Reads many pages of one site, with each dictionary loaded once."""

    def __init__(self, store: Store, site: str) -> None:
        self._store = store
        self._site = site
        self._dictionary = lru_cache(32)(lambda hashed: Dictionary(compression.decompress(self._body(hashed).data)))

    def read(self, kept: KeptPage) -> bytes:
        """Raises `PageError` for a page that has been pruned since it was found."""
        body = self._body(kept.body_hash)
        return (self._dictionary(body.dictionary) if body.dictionary else compression).decompress(body.data)

    def open(self, kept: KeptPage, site: Site | None = None) -> Page:
        """The page as of when it was fetched. With `site`, as that reads it: secrets revealed, and in its encoding."""
        url = kept.url
        body = self.read(kept)
        headers = kept.headers
        encoding = kept.encoding
        if site and kept.secrets:
            parts = [url, body.decode(errors="surrogateescape"), headers]
            url, text, headers = site.secrets.reveal_in(parts, kept.secrets)
            body = text.encode(errors="surrogateescape")
        if site and site.http.encoding and not kept.secrets and not site.pages[kept.task.page].render:
            encoding = resolve_label(site.http.encoding) or encoding
        page = Page(url, body, headers, status=kept.status, encoding=encoding, depth=kept.task.depth)
        page.fetched_at = kept.fetch_time / 1000
        return page

    def _body(self, hashed: str) -> Body:
        if (body := self._store.get_body(self._site, hashed)) is None:
            raise PageError("the page is no longer kept")
        return body


def open_page(store: Store, site: str, kept: KeptPage) -> Page:
    return KeptBodies(store, site).open(kept)

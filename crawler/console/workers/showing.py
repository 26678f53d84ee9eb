"""The process behind a frame. It gives a page once its styles are there, and again as its pictures come in."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection

from scrapy.settings import Settings

from crawler.config.catalog import SiteFile
from crawler.config.load import LoadedSite, load_site
from crawler.console.sandbox.assets import Fetching, fetch_assets
from crawler.console.sandbox.markup import inert_document
from crawler.console.sandbox.styles import Assets
from crawler.documents.page import Page
from crawler.errors import InputError, PageError
from crawler.runs.site_files import catalog_of
from crawler.snapshots.reading import open_page
from crawler.store import open_store
from crawler.supervisor.calls import reply

_ONCE = {"http.retries": "0", "http.timeout": "8", "login": "null"}
_SECONDS_FOR_STYLES = 10
_SECONDS_BETWEEN_ANSWERS = 1
_SECONDS_UNWATCHED = 10
"""After which a page that nobody asks for costs its site no more requests."""


@dataclass(frozen=True)
class Shown:
    document: str
    is_whole: bool


def show_kept(settings: Settings, connection: Connection, site: str, reference: str | None, page_id: str) -> None:
    """Where the site does not load, nothing is fetched: its requests might have to go through a proxy."""
    with open_store(settings["CRAWLER_STORE"]) as store:
        if (kept := store.get_pages(site, [page_id]).get(page_id)) is None:
            raise PageError("the page is no longer kept")
        page = open_page(store, site, kept)
    loaded = None
    with suppress(InputError):
        loaded = load_site(reference, catalog_of(settings), _ONCE) if reference else None
    _show(settings, connection, loaded, page, kept.task.root or page.url, is_for_pointing=False)


def show_live(
    settings: Settings,
    connection: Connection,
    file: SiteFile,
    overrides: dict[str, str],
    root: str,
    url: str,
    body: bytes,
) -> None:
    """`body` is UTF-8."""
    loaded = load_site(file, catalog_of(settings), overrides | _ONCE)
    _show(settings, connection, loaded, Page(url, body, encoding="utf-8"), root, is_for_pointing=True)


def _show(
    settings: Settings, connection: Connection, loaded: LoadedSite | None, page: Page, root: str, is_for_pointing: bool
) -> None:
    assets = Assets()

    def draw() -> str:
        return inert_document(page, assets, is_for_pointing=is_for_pointing)

    async def answer(fetching: Fetching) -> None:
        await asyncio.wait([fetching.styles], timeout=_SECONDS_FOR_STYLES)
        reply(connection, Shown(draw(), is_whole := fetching.everything.done()))
        while not is_whole and await asyncio.to_thread(connection.poll, _SECONDS_UNWATCHED):
            connection.recv()
            await asyncio.wait([fetching.everything], timeout=_SECONDS_BETWEEN_ANSWERS)
            reply(connection, Shown(draw(), is_whole := fetching.everything.done()))

    bare = draw()
    if loaded and assets.wanted:
        fetch_assets(settings, loaded, page, root, assets, answer)
    else:
        reply(connection, Shown(bare, is_whole=True))

"""What all of the console's requests share."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from scrapy.settings import Settings

from crawler.config.catalog import Catalog
from crawler.console.board import Board
from crawler.console.jobs.dispatcher import Dispatcher
from crawler.console.workers.process import Workers
from crawler.export.whole_files import explaining_write_errors
from crawler.runs.site_files import stored_site_files
from crawler.store import Store, open_store

_PATIENCE = 10.0


class Console:
    def __init__(self, settings: Settings, uses_scrapyd: bool = False) -> None:
        self.settings = settings
        self.folder = Path(settings.get("CRAWLER_CONSOLE", "data/console")).expanduser()
        self._idle_stores = [self._open_store()]
        with explaining_write_errors(self.folder):
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.jobs = Dispatcher(settings, self.catalog, self.folder / "jobs", uses_scrapyd)
        self.board = Board(settings, self.catalog)
        self.workers = Workers(settings, self.jobs.pace_folder)

    @contextmanager
    def store(self) -> Iterator[Store]:
        """A connection serves one thread at a time, and is kept for the next."""
        try:
            store = self._idle_stores.pop()
        except IndexError:
            store = self._open_store()
        try:
            yield store
        finally:
            self._idle_stores.append(store)

    def catalog(self, store: Store) -> Catalog:
        return Catalog(self.settings["CRAWLER_SITES"], lambda: stored_site_files(store))

    def close(self) -> None:
        self.workers.close()
        self.jobs.close()
        while self._idle_stores:
            self._idle_stores.pop().close()

    def _open_store(self) -> Store:
        return open_store(self.settings["CRAWLER_STORE"], patience=_PATIENCE)

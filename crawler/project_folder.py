"""What a `Project` stands on: a folder's settings, site files, spiders and store."""

# Imports stand in the methods, since every command starts here and each needs few of them.

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from scrapy.settings import Settings

from crawler.errors import InputError
from crawler.folder_settings import settings_of, within

if TYPE_CHECKING:
    from scrapy import Spider

    from crawler.config.catalog import Catalog, SiteFile
    from crawler.config.load import LoadedSite
    from crawler.store import Store

PATIENCE = 10.0
"""Seconds for which a store that is away or locked is waited for."""


class ProjectFolder:
    def __init__(self, folder: str | os.PathLike[str], settings: Settings | Mapping[str, Any] | None) -> None:
        self.folder = Path(folder).expanduser().absolute()
        if not self.folder.is_dir():
            raise InputError(f"there is no folder {self.folder}")
        self.settings = settings if isinstance(settings, Settings) else settings_of(self.folder, settings or {})
        self._idle_stores: list[Store] | None = None

    def __enter__(self) -> Self:
        """Makes the store if there is none, and keeps connections to it open."""
        self._idle_stores = [self._open_store(create=True)]
        return self

    def __exit__(self, *exception: object) -> None:
        stores = self._idle_stores or []
        self._idle_stores = None
        for store in stores:
            store.close()

    @contextmanager
    def store(self, *, create: bool = False) -> "Iterator[Store]":
        """A connection for one thread. Without `create`, a store that does not exist reads as empty."""
        idle = self._idle_stores
        if idle is None:
            with self._open_store(create) as store:
                yield store
            return
        try:
            store = idle.pop()
        except IndexError:
            store = self._open_store(create=True)
        try:
            yield store
        finally:
            idle.append(store)

    def catalog(self) -> "Catalog":
        """The site files: of the sites folder, of the store, and the bundled ones."""
        from crawler.runs.site_files import catalog_with, stored_site_files

        def read_stored() -> dict[str, str]:
            with self.store() as store:
                return stored_site_files(store)

        return catalog_with(self.settings, read_stored)

    def spiders(self) -> "Mapping[str, type[Spider] | str]":
        """Your own spiders: by name, each one's class, or why it cannot be run."""
        from crawler.spiderloader import SiteLoader

        return SiteLoader(self.settings).own_spiders()

    def load(
        self, site: "str | SiteFile", arguments: Mapping[str, Any] | None = None, *, complete: bool = True
    ) -> "LoadedSite":
        """A site file, checked. Unless `complete`, it may lack `start` and its environment variables."""
        from crawler.config.load import load_site

        source = self._reference(site) if isinstance(site, str) else site
        return load_site(source, self.catalog(), as_texts(arguments), complete=complete)

    def stored_name(self, site: str, store: "Store | None" = None) -> str:
        """The name under which a site's results are kept. Its file may be broken, or gone."""
        from crawler.runs.site_files import stored_name

        if store is None:
            with self._stored(site) as (_, name):
                return name
        try:
            return stored_name(self._reference(site), self.catalog(), store)
        except InputError:
            if site not in self.spiders():
                raise
            return site

    @contextmanager
    def _stored(self, site: str) -> "Iterator[tuple[Store, str]]":
        with self.store() as store:
            yield store, self.stored_name(site, store)

    def _open_store(self, create: bool) -> "Store":
        from crawler.store import open_store

        return open_store(self.settings["CRAWLER_STORE"], create=create, patience=PATIENCE)

    def _path(self, path: str) -> str:
        return path if self.folder == Path.cwd() else within(self.folder, path)

    def _reference(self, site: str) -> str:
        """A path is one from the project's folder."""
        is_path = site.lower().endswith((".yaml", ".yml")) or "/" in site
        return self._path(site) if is_path and (self.folder / site).is_file() else site


def as_texts(arguments: Mapping[str, Any] | None) -> dict[str, str]:
    """As `-a` gives them. JSON is YAML, so any other value is read back as it was."""
    return {key: value if isinstance(value, str) else json.dumps(value) for key, value in (arguments or {}).items()}

"""How all sites stand, as of a moment ago. The timetable keeps it fresh, so no page pays for the number of sites."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from threading import RLock
from time import monotonic

from scrapy.settings import Settings

from crawler.config.catalog import Catalog
from crawler.report.views import NamedChange, recent_changes
from crawler.runs.known_sites import KnownSite, known_site, known_sites
from crawler.runs.status import SiteStatus, all_statuses, worst_first
from crawler.spiderloader import SiteLoader
from crawler.store import Store

NEWS_SHOWN = 10
_FILES_TRUSTED_FOR = 15.0
"""Seconds. It bounds the wait for what the folder's listing does not show: pushed sites, and bases elsewhere."""


@dataclass(frozen=True)
class Snapshot:
    sites: dict[str, KnownSite]
    """By stored name."""
    statuses: list[SiteStatus]
    """Worst first."""
    changes: list[NamedChange]
    folder_time: int


class Board:
    def __init__(self, settings: Settings, catalog: Callable[[Store], Catalog]) -> None:
        self._settings, self._catalog = settings, catalog
        self._snapshot: Snapshot | None = None
        self._edits = 0
        self._files: tuple[object, float, list[KnownSite]] = (None, 0.0, [])
        self._refreshing = RLock()

    def snapshot(self, store: Store) -> Snapshot:
        if current := self._current():
            return current
        with self._refreshing:  # who comes meanwhile waits for this one, and does not read every site file again
            return self._current() or self.refresh(store)

    def refresh(self, store: Store) -> Snapshot:
        with self._refreshing:
            edits, folder_time = self._edits, self._folder_time()
            sites = self._known_sites(store)
            statuses, changes = worst_first(all_statuses(store, sites)), recent_changes(store, None, NEWS_SHOWN)
            made = Snapshot({site.name: site for site in sites}, statuses, changes, folder_time)
            if edits == self._edits:
                self._snapshot = made
            return made

    def forget(self) -> None:
        """After anything that the next page must show."""
        self._edits += 1
        self._snapshot = None

    def read_sites(self, store: Store) -> list[KnownSite]:
        """As they are this instant."""
        return known_sites(store, self._catalog(store), SiteLoader(self._settings).own_spiders())

    def site(self, store: Store, name: str) -> KnownSite | None:
        """By stored name or by reference."""
        sites = self.snapshot(store).sites
        site = sites.get(name) or next((site for site in sites.values() if site.reference == name), None)
        return site or (None if "/" in name or name.startswith("_") else self._pushed_just_now(store, name))

    def _current(self) -> Snapshot | None:
        last = self._snapshot
        return last if last and last.folder_time == self._folder_time() else None

    def _pushed_just_now(self, store: Store, name: str) -> KnownSite | None:
        catalog = self._catalog(store)
        return known_site(store, catalog, name) if name in catalog.names() else None

    def _known_sites(self, store: Store) -> list[KnownSite]:
        listing, read_at, sites = self._files
        if (current := (self._edits, self._listing())) != listing or monotonic() - read_at > _FILES_TRUSTED_FOR:
            sites = self.read_sites(store)
            self._files = (current, monotonic(), sites)
        return sites

    def _listing(self) -> list[tuple[str, int, int]]:
        try:
            with os.scandir(self._settings["CRAWLER_SITES"]) as entries:
                files = [entry for entry in entries if entry.is_file() or entry.is_dir()]
                return [(file.name, file.stat().st_mtime_ns, file.stat().st_size) for file in files]
        except OSError:
            return []

    def _folder_time(self) -> int:
        try:
            return os.stat(self._settings["CRAWLER_SITES"]).st_mtime_ns
        except OSError:
            return 0

"""How all sites stand, as of a moment ago. The timetable keeps it fresh, so no page pays for the number of sites."""

import os
from dataclasses import dataclass
from threading import RLock

from crawler.api import Project
from crawler.report.views import NamedChange, recent_changes
from crawler.runs.known_sites import KnownSite
from crawler.runs.status import SiteStatus, worst_first
from crawler.store import Store

NEWS_SHOWN = 10


@dataclass(frozen=True)
class Snapshot:
    sites: dict[str, KnownSite]
    """By stored name."""
    statuses: list[SiteStatus]
    """Worst first."""
    changes: list[NamedChange]
    folder_time: int


class Board:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._snapshot: Snapshot | None = None
        self._edits = 0
        self._refreshing = RLock()

    def snapshot(self, store: Store) -> Snapshot:
        if current := self._current():
            return current
        with self._refreshing:  # who comes meanwhile waits for this one, and does not read every site file again
            return self._current() or self.refresh(store)

    def refresh(self, store: Store) -> Snapshot:
        with self._refreshing:
            edits = self._edits
            folder_time = self._folder_time()
            statuses = worst_first(self._project.statuses(brief=True))
            sites = {status.site: status.known for status in statuses if status.known}
            made = Snapshot(sites, statuses, recent_changes(store, None, NEWS_SHOWN), folder_time)
            if edits == self._edits:
                self._snapshot = made
            return made

    def forget(self) -> None:
        """After anything that the next page must show."""
        self._edits += 1
        self._snapshot = None

    def site(self, store: Store, name: str) -> KnownSite | None:
        """By stored name or by reference. One that is bundled, or was pushed just now, is not on the board."""
        sites = self.snapshot(store).sites
        if site := sites.get(name) or next((site for site in sites.values() if site.reference == name), None):
            return site
        return next((site for site in self._project.sites() if site.reference == name), None)

    def _current(self) -> Snapshot | None:
        last = self._snapshot
        return last if last and last.folder_time == self._folder_time() else None

    def _folder_time(self) -> int:
        try:
            return os.stat(self._project.settings["CRAWLER_SITES"]).st_mtime_ns
        except OSError:
            return 0

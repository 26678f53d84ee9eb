"""Crawls several sites with one command."""

import signal
import sys
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from scrapy.settings import Settings

from crawler.alerts.digest import send_digest
from crawler.alerts.recipients import Recipients
from crawler.alerts.trouble import store_failed
from crawler.errors import InputError, StoreError
from crawler.runs.known_sites import KnownSite, known_site, known_sites
from crawler.runs.site_files import catalog_of
from crawler.runs.status import SiteStatus, all_statuses
from crawler.spiderloader import SiteLoader
from crawler.store import Store, open_store
from crawler.supervisor import timetable
from crawler.supervisor.display import Display

if TYPE_CHECKING:
    from crawler.supervisor.launcher import Job, Launcher

JOBS = 8
"""Sites at once. Most of a polite crawl is waiting, so it is more than the cores."""
_WORST_FIRST = (1, 2, 3, 130)


@dataclass
class BatchResult:
    exit_codes: dict[str, int] = field(default_factory=dict)
    """By reference, for each site that was started."""
    errors: dict[str, str] = field(default_factory=dict)
    """Why a site could not begin, or how it crashed."""
    statuses: list[SiteStatus] = field(default_factory=list)
    not_started: list[str] = field(default_factory=list)
    is_interrupted: bool = False

    @property
    def exit_code(self) -> int:
        codes = {code if code in (0, *_WORST_FIRST) else 1 for code in self.exit_codes.values()}
        return 130 if self.is_interrupted else next((code for code in _WORST_FIRST if code in codes), 0)


class Batch:
    def __init__(self, settings: Settings, arguments: Mapping[str, str], jobs: int = JOBS) -> None:
        """`arguments` are those of `-a`, for every site."""
        _check_shared_options(settings, arguments)
        self._settings, self._arguments, self._jobs = settings, arguments, jobs
        self._spiders = SiteLoader(settings).own_spiders()
        self._result = BatchResult()

    def run(self, references: Sequence[str], *, only_due: bool = False) -> BatchResult:
        """Without `references`, all the user's sites. It ends with one digest of trouble, even if nothing was due."""
        try:
            with self._open_store() as store:
                sites, now = self._choose(store, references), store.now()
                sites = timetable.due_sites(store, sites, now) if only_due else sites
            if not (sites or only_due):
                raise InputError(f"there is no site in {self._settings['CRAWLER_SITES']} or the store")
            if sites:
                self._crawl(sites, now if only_due else None)
                if only_due:
                    self._give_back_stopped(sites)
                self._add_statuses(sites)
        except StoreError as error:
            store_failed("the batch", Recipients.of(self._settings), str(error))
            raise
        send_digest(self._settings, spiders=self._spiders)
        return self._result

    def _open_store(self, *, create: bool = False) -> Store:
        """Only ever for a moment, since an open store must not be forked."""
        return open_store(self._settings["CRAWLER_STORE"], create=create)

    def _choose(self, store: Store, references: Sequence[str]) -> list[KnownSite]:
        catalog = catalog_of(self._settings)
        if not references:
            sites = known_sites(store, catalog, self._spiders)
            return [site for site in sites if not (site.is_bundled or site.is_foreign)]
        return [
            known_site(store, catalog, reference, self._spiders) or KnownSite(reference, reference)
            for reference in dict.fromkeys(references)
        ]

    def _crawl(self, sites: Sequence[KnownSite], found_due: int | None) -> None:
        from crawler.supervisor.launcher import (
            Launcher,  # which imports the whole crawler, and most minutes nothing is due
        )

        self._open_store(create=True).close()  # so that one process, not each, makes or upgrades it
        is_logged = self._settings.getbool("LOG_ENABLED")
        display = Display(len(sites), is_live=sys.stderr.isatty(), is_quiet=not is_logged)
        settings, waiting = self._settings.copy(), deque(sites)
        settings.set("CRAWLER_DIGEST", True, priority="cmdline")
        with Launcher(settings, display.log, fork=True) as launcher, self._stopping_on_signals(launcher):
            while launcher.running or (waiting and not self._result.is_interrupted):
                has_room = len(launcher.running) < self._jobs and launcher.has_a_free_core
                if waiting and has_room and not self._result.is_interrupted:
                    self._start(launcher, waiting.popleft(), found_due)
                    continue
                for job in launcher.wait():
                    self._note_end(job)
                display.show(launcher.running, len(waiting))
        display.clear()
        self._result.not_started = [site.reference for site in waiting]

    def _start(self, launcher: "Launcher", site: KnownSite, found_due: int | None) -> None:
        try:
            if found_due is not None:
                with self._open_store(create=True) as store:
                    if not timetable.claim(store, site, found_due):
                        return
            job = launcher.start(site.reference, self._arguments, is_own_spider=site.reference in self._spiders)
        except (StoreError, OSError) as error:
            self._result.exit_codes[site.reference], self._result.errors[site.reference] = 1, str(error)
        else:
            if self._result.is_interrupted:  # while it was being started
                launcher.stop(job)

    def _note_end(self, job: "Job") -> None:
        self._result.exit_codes[job.site] = job.exit_code or 0
        if job.error:
            self._result.errors[job.site] = job.error

    def _give_back_stopped(self, sites: Sequence[KnownSite]) -> None:
        for site in sites:
            if self._result.exit_codes.get(site.reference) == 130:
                with self._open_store(create=True) as store:
                    timetable.give_back(store, site.name)

    def _add_statuses(self, sites: Sequence[KnownSite]) -> None:
        result = self._result
        ran = {site.name for site in sites if site.reference in result.exit_codes.keys() - result.errors.keys()}
        with self._open_store() as store:
            result.statuses = [status for status in all_statuses(store, sites) if status.site in ran]

    @contextmanager
    def _stopping_on_signals(self, launcher: "Launcher") -> Iterator[None]:
        def stop(*_: object) -> None:
            self._result.is_interrupted = True
            launcher.stop()

        before = {number: signal.signal(number, stop) for number in (signal.SIGINT, signal.SIGTERM)}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)


def _check_shared_options(settings: Settings, arguments: Mapping[str, str]) -> None:
    if "name" in arguments:
        raise InputError("-a name: several sites cannot be stored under one name")
    for uri in settings.getdict("FEEDS"):
        if "%(name)s" not in str(uri):
            raise InputError(f"several sites would overwrite each other in {uri}; put %(name)s in the feed's name")

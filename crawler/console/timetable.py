"""Starts sites when they are due and sends the digest of trouble, as `crawl --due` from cron would."""

import logging
import threading
from collections.abc import Callable
from time import monotonic
from typing import Self

from crawler.console.board import Snapshot
from crawler.console.context import Console
from crawler.console.workers import site_work
from crawler.errors import InputError, PageError, StoreError
from crawler.supervisor import timetable

_SHORTEST_PAUSE, _LONGEST_PAUSE = 1.0, 5.0
_PAUSE_FOR_WORK = 25
"""With many sites it looks less often, to keep to a small share of a core."""
_DIGEST_SECONDS = 60.0

logger = logging.getLogger(__name__)


class Timetable:
    def __init__(self, console: Console, most_jobs: int) -> None:
        self._console, self._most_jobs = console, most_jobs
        self._stopping = threading.Event()
        self._threads = [
            threading.Thread(target=self._repeat, args=(work,), daemon=True) for work in (self._tick, self._digest)
        ]

    def __enter__(self) -> Self:
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._stopping.set()
        self._threads[0].join(15)

    def _repeat(self, work: Callable[[], float]) -> None:
        """`work` gives the pause after it. An error is logged once for as long as it lasts."""
        pause, last_error = 0.0, ""
        while not self._stopping.wait(pause):
            try:
                pause, last_error = work(), ""
            except Exception as error:
                if str(error) != last_error and not self._stopping.is_set():
                    is_explained = isinstance(error, InputError | PageError | StoreError)
                    logger.error("The timetable: %s", error, exc_info=not is_explained)
                self._console.board.forget()
                pause, last_error = _LONGEST_PAUSE, str(error)

    def _tick(self) -> float:
        console = self._console
        if console.jobs.poll():
            console.board.forget()
        began = monotonic()
        with console.store() as store:
            snapshot, now = console.board.refresh(store), store.now()
            waiting = [site for site in snapshot.sites.values() if site.schedule and not console.jobs.active(site.name)]
            due = timetable.due_sites(store, waiting, now) if waiting else []
            pause = min(max((monotonic() - began) * _PAUSE_FOR_WORK, _SHORTEST_PAUSE), _LONGEST_PAUSE)
            for site in sorted(due, key=lambda site: _last_start(snapshot, site.name)):
                if len(console.jobs) < self._most_jobs and timetable.claim(store, site, now):
                    console.jobs.start(store, site, is_scheduled=True)
        return pause

    def _digest(self) -> float:
        with self._console.store() as store:
            sites = self._console.board.snapshot(store).sites.values()
        if self._console.settings["CRAWLER_NOTIFY"] or any(site.has_addresses or site.error for site in sites):
            self._console.workers.run(site_work.digest)
        return _DIGEST_SECONDS


def _last_start(snapshot: Snapshot, site: str) -> int:
    """Who has waited longest goes first, so that frequent sites cannot starve the rest."""
    return next((status.run.start_time for status in snapshot.statuses if status.site == site and status.run), 0)

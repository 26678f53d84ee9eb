"""Starts sites when they are due and sends the digest of trouble, as `crawl --due` from cron would."""

import logging
import sys
import threading
from contextlib import closing
from time import monotonic
from typing import Self

from crawler.console.context import Console
from crawler.errors import InputError, PageError, StoreError
from crawler.runs import timetable
from crawler.runs.deliveries import delivery_statuses
from crawler.runs.known_sites import KnownSite
from crawler.store import Store
from crawler.supervisor import rounds
from crawler.supervisor.processes import Start

_SHORTEST_PAUSE = 1.0
_LONGEST_PAUSE = 5.0
_PAUSE_FOR_WORK = 25
"""With many sites it looks less often, to keep to a small share of a core."""
_SECONDS_AFTER_REFUSAL = 30

logger = logging.getLogger(__name__)


class Timetable:
    def __init__(self, console: Console, most_jobs: int | None) -> None:
        self._console = console
        self._most_jobs = most_jobs or sys.maxsize
        self._stopping = threading.Event()
        self._refusals: dict[str, tuple[float, str]] = {}
        """By site, when and why it could last not be started."""
        self._rounds = rounds.Rounds(console.settings, Start.FORK_SERVER)
        self._last_rounds = float("-inf")
        self._thread = threading.Thread(target=self._keep_looking, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._stopping.set()
        self._thread.join(15)

    def _keep_looking(self) -> None:
        """An error is logged once for as long as it lasts."""
        pause = 0.0
        last_error = ""
        with closing(self._rounds):
            while not self._stopping.wait(pause):
                try:
                    pause = self._look()
                    last_error = ""
                except Exception as error:
                    if str(error) != last_error and not self._stopping.is_set():
                        is_explained = isinstance(error, InputError | PageError | StoreError)
                        logger.error("The timetable: %s", error, exc_info=not is_explained)
                    self._console.board.forget()
                    pause = _LONGEST_PAUSE
                    last_error = str(error)

    def _look(self) -> float:
        """Gives the pause after it."""
        console = self._console
        if console.jobs.poll():
            console.board.forget()
        began = monotonic()
        with console.store() as store:
            unsure_answers = console.project.unsure_answers
            sites = list(console.board.refresh(store).sites.values())
            # While the user's code is being imported, a site that does not load is no news, and loses no turn.
            is_sure = console.project.unsure_answers == unsure_answers
            sites = [site for site in sites if is_sure or not site.error]
            look = timetable.Look(store.now(), gap=int(_LONGEST_PAUSE * 1000))
            waiting = [site for site in sites if site.schedule and not console.jobs.active(site.name)]
            due = timetable.due_sites(store, waiting, look.time) if waiting else []
            pause = min(max((monotonic() - began) * _PAUSE_FOR_WORK, _SHORTEST_PAUSE), _LONGEST_PAUSE)
            for site in due:
                if monotonic() - began > _LONGEST_PAUSE or not self._wait_for_room():
                    break
                self._start(store, site, look)
            if is_sure and monotonic() - self._last_rounds >= rounds.ROUND_SECONDS:
                self._last_rounds = monotonic()
                self._begin_rounds(store, sites)
        return pause

    def _wait_for_room(self) -> bool:
        jobs = self._console.jobs
        deadline = monotonic() + _LONGEST_PAUSE
        while len(jobs) < self._most_jobs and monotonic() < deadline and not self._stopping.is_set():
            if jobs.supervisor.has_room:
                return True
            self._stopping.wait(0.02)
        return False

    def _start(self, store: Store, site: KnownSite, look: timetable.Look) -> None:
        """A site that cannot be started, as while Scrapyd is away, stays due."""
        refused_at, last_error = self._refusals.get(site.name, (float("-inf"), ""))
        if monotonic() - refused_at < _SECONDS_AFTER_REFUSAL or not (claim := timetable.claim(store, site, look)):
            return
        try:
            self._console.jobs.start(store, site, claim)
        except InputError as error:
            timetable.give_back(store, site.name)
            self._refusals[site.name] = (monotonic(), str(error))
            if str(error) != last_error:
                logger.error("%s could not be started, and will be tried again: %s", site.name, error)
        else:
            self._refusals.pop(site.name, None)

    def _begin_rounds(self, store: Store, sites: list[KnownSite]) -> None:
        """Only those that may have something to do."""
        settings = self._console.settings
        if settings["CRAWLER_HEARTBEAT"]:
            self._rounds.begin(rounds.heartbeat)
        if any(site.crawl_error for site in sites) and not self._console.jobs.uses_scrapyd:
            self._rounds.begin(rounds.failed_starts)
        if rounds.may_have_alerts(settings, sites):
            self._rounds.begin(rounds.digest)
        if any(delivery.is_owed for delivery in delivery_statuses(store)):
            self._rounds.begin(rounds.redelivery)

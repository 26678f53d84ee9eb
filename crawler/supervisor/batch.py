"""Crawls several sites with one command."""

import signal
import sys
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from time import monotonic

from scrapy.settings import Settings

from crawler.errors import InputError, StoreError
from crawler.runs import timetable
from crawler.runs.deliveries import delivery_statuses
from crawler.runs.known_sites import KnownSite
from crawler.runs.status import SiteStatus, all_statuses
from crawler.store import Store, open_store
from crawler.supervisor import rounds
from crawler.supervisor.display import Display
from crawler.supervisor.processes import STOP_SIGNALS, Start
from crawler.supervisor.protocol import Order
from crawler.supervisor.supervisor import Job, Supervisor

_INTERRUPTED = 130
_WORST_FIRST = (1, 2, 3, _INTERRUPTED)


@dataclass
class BatchResult:
    exit_codes: dict[str, int] = field(default_factory=dict)
    """By reference, for each site that was started."""
    errors: dict[str, str] = field(default_factory=dict)
    """Why a site could not begin, or how it crashed."""
    statuses: list[SiteStatus] = field(default_factory=list)
    not_started: list[str] = field(default_factory=list)
    stop_signal: int | None = None

    @property
    def exit_code(self) -> int:
        if self.stop_signal:
            return _INTERRUPTED
        codes = {code if code in (0, *_WORST_FIRST) else 1 for code in self.exit_codes.values()}
        return next((code for code in _WORST_FIRST if code in codes), 0)


class Batch:
    def __init__(self, settings: Settings, arguments: Mapping[str, str], most_jobs: int | None = None) -> None:
        """`arguments` are those of `-a`, for every site."""
        _check_shared_options(settings, arguments)
        self._settings = settings
        self._arguments = arguments
        self._most_jobs = most_jobs or sys.maxsize
        self._look: timetable.Look | None = None
        self._result = BatchResult()

    def run(self, references: Sequence[str], *, only_due: bool = False) -> BatchResult:
        """Without `references`, all the user's sites. It ends with a digest of trouble, even if nothing was due."""
        try:
            sites, self._settings = rounds.list_sites(self._settings, Start.FORK, references)
            if not (sites or only_due):
                raise InputError(f"there is no site in {self._settings['CRAWLER_SITES']} or the store")
            with closing(rounds.Rounds(self._settings, Start.FORK)) as self._rounds:
                sites = self._look_at_timetable(sites, references) if only_due else self._unpaused(sites, references)
                if sites:
                    self._crawl(sites)
                self._finish(sites)
        except StoreError as error:
            from crawler.alerts.trouble import Recipients, store_failed

            store_failed("the batch", Recipients.of(self._settings), str(error))
            raise
        return self._result

    def _open_store(self) -> Store:
        """Only ever for a moment, since an open store must not be forked."""
        return open_store(self._settings["CRAWLER_STORE"])

    def _look_at_timetable(self, sites: Sequence[KnownSite], references: Sequence[str]) -> list[KnownSite]:
        with self._open_store() as store:
            self._look = timetable.note_look(store, references)
            due = timetable.due_sites(store, sites, self._look.time)
        if self._settings["CRAWLER_HEARTBEAT"]:
            self._rounds.begin(rounds.heartbeat)
        return due

    def _unpaused(self, sites: list[KnownSite], references: Sequence[str]) -> list[KnownSite]:
        with self._open_store() as store:  # so that one process, not each, makes or upgrades it
            paused = timetable.paused_sites(store)
        return sites if references else [site for site in sites if site.name not in paused]

    def _crawl(self, sites: Sequence[KnownSite]) -> None:
        from crawler.supervisor.warm_up import warm_up  # the whole crawler, and most minutes nothing is due

        warm_up(self._settings)
        display = Display(len(sites), is_live=sys.stderr.isatty(), is_quiet=not self._settings.getbool("LOG_ENABLED"))
        waiting = deque(sites)
        started: dict[Job, KnownSite] = {}
        has_alerts = rounds.may_have_alerts(self._settings, sites)
        last_digest = monotonic()
        with self._noting_signals(), Supervisor(self._settings, Start.FORK, display.log) as supervisor:
            self._kill = supervisor.kill
            while started or (waiting and not self._result.stop_signal):
                if self._result.stop_signal:
                    _stop_all(supervisor, started, display)
                elif waiting and len(started) < self._most_jobs and supervisor.has_room:
                    site = waiting.popleft()
                    if order := self._order_for(site):
                        started[supervisor.start(order, alone=site.is_spider)] = site
                    continue
                for job in supervisor.wait():
                    self._note_end(job, started.pop(job))
                if not waiting:
                    supervisor.retire_idle()
                if has_alerts and monotonic() - last_digest > rounds.ROUND_SECONDS:  # none waits for a straggler
                    last_digest = monotonic()
                    self._rounds.begin(rounds.digest)
                display.show(list(started), len(waiting))
        display.clear()
        self._result.not_started = [site.reference for site in waiting]

    def _order_for(self, site: KnownSite) -> Order | None:
        """None where another machine has claimed it."""
        if self._look is None:
            return Order(site.reference, self._arguments, waits_for_digest=True)
        try:
            with self._open_store() as store:
                claim = timetable.claim(store, site, self._look)
        except StoreError as error:
            self._result.exit_codes[site.reference] = 1
            self._result.errors[site.reference] = str(error)
            return None
        if claim is None:
            return None
        return Order(site.reference, {**self._arguments, **claim.arguments}, waits_for_digest=True)

    def _note_end(self, job: Job, site: KnownSite) -> None:
        self._result.exit_codes[site.reference] = job.exit_code or 0
        if job.error:
            self._result.errors[site.reference] = job.error
        if job.exit_code != _INTERRUPTED or not site.schedule:
            return
        with self._open_store() as store:
            if self._look:
                timetable.give_back(store, site.name)
            elif self._result.stop_signal == signal.SIGINT and job.run_id:
                timetable.keep_stopped(store, site.name)

    def _finish(self, sites: Sequence[KnownSite]) -> None:
        result = self._result
        with self._open_store() as store:
            is_owed = any(delivery.is_owed for delivery in delivery_statuses(store))
        self._rounds.finish(rounds.digest)
        self._rounds.begin(rounds.digest)
        if is_owed and not result.stop_signal:
            self._rounds.run(rounds.redelivery)
        self._rounds.finish(rounds.digest)
        self._rounds.finish(rounds.heartbeat)
        if ran := {site.name for site in sites if site.reference in result.exit_codes.keys() - result.errors.keys()}:
            with self._open_store() as store:
                result.statuses = [status for status in all_statuses(store, sites) if status.site in ran]

    @contextmanager
    def _noting_signals(self) -> Iterator[None]:
        """The first stops the crawls resumably. The second ends any wait."""

        def note(number: int, frame: object) -> None:
            if self._result.stop_signal:
                self._kill()
                raise KeyboardInterrupt
            self._result.stop_signal = number

        self._kill = lambda: None
        before = {number: signal.signal(number, note) for number in STOP_SIGNALS}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)


def _stop_all(supervisor: Supervisor, jobs: Iterable[Job], display: Display) -> None:
    if running := [job for job in jobs if not job.is_stopping]:
        display.say("Stopping, so that each run can be resumed. A second signal ends the wait.")
    for job in running:
        supervisor.stop(job)


def _check_shared_options(settings: Settings, arguments: Mapping[str, str]) -> None:
    if "name" in arguments:
        raise InputError("-a name: several sites cannot be stored under one name")
    for uri in settings.getdict("FEEDS"):
        if "%(name)s" not in str(uri):
            raise InputError(f"several sites would overwrite each other in {uri}; put %(name)s in the feed's name")

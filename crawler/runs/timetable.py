"""When each site is to run: by its schedule, again after an outage, or not at all while its user holds it.

All times are the store's, in milliseconds. The records are in the store, so several machines keep one timetable.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

from crawler.config.schedule import is_cron, period_seconds
from crawler.items import MINUTE, Record, digest
from crawler.queue.joining import CLOCK_SLACK, is_live
from crawler.runs.findings import Cause
from crawler.runs.known_sites import KnownSite
from crawler.runs.records import RUN, Outcome, Run, decode_run
from crawler.runs.schedule import next_run
from crawler.store import Store
from crawler.store.codec import from_values

R = TypeVar("R", bound=Record)
CLAIM = "claim"
HOLD = "hold"
LOOK = "look"
FOR_EVER = 2**53
LATE_BY = 0.25
"""The share of its period by which a run may be late."""
QUIET_RETRIES = 2
"""How many retries an alert waits for."""
_TIME_TO_START = MINUTE
_MOST_LEEWAY = 30_000


class Look(Record):
    """A look at the timetable."""

    time: int
    gap: int = FOR_EVER
    """Since the one before, which is when to expect the next."""


class Claim(Record):
    """The last time that the timetable started a site."""

    site: str
    found_due: int
    """Periods count from here, so that neither start-up, nor a wait for a free job, nor a retry makes them drift."""
    started: int
    resumed: str = ""
    """The stop after which it took a run up again."""
    retries: int = 0
    """Since it was found due."""
    patience: int = 0
    """How long the alert may wait for the next retry, should an outage spoil this run."""
    has_failed_to_start: bool = False

    @property
    def arguments(self) -> dict[str, str]:
        """For its crawl. A retry leaves alone the pages that have been read since the site was found due."""
        return {"_retry": str(self.found_due)} if self.retries else {}


class Hold(Record):
    """What its user has asked of the timetable."""

    site: str
    stopped: int = 0
    paused_until: int = 0


@dataclass(frozen=True)
class Timing:
    """Where one site stands in the timetable."""

    site: KnownSite
    run: Run | None
    """Its last."""
    claim: Claim | None
    hold: Hold
    now: int

    @property
    def is_paused(self) -> bool:
        return self.now < self.hold.paused_until

    @property
    def is_running(self) -> bool:
        return self.run is not None and is_live(self.run, self.now)

    @cached_property
    def due(self) -> int:
        """When its schedule next asks for a run."""
        return self.now if self._last_start is None else self._after(self._last_start)

    @property
    def retries(self) -> int:
        """How many have been made since it was last due."""
        return self.claim.retries if self.claim else 0

    @property
    def retry_time(self) -> int | None:
        """When to try again a run that an outage spoilt, or that never began."""
        retries = self.retries
        if not self.site.schedule or retries >= len(self.site.retry):
            return None
        if self.is_running or self.is_stopped or self.site.crawl_error:
            return None
        if self.claim and _has_not_begun(self.run, self.claim):
            return self.claim.started + self._wait(retries)
        return self.run.update_time + self._wait(retries) if self.run and is_spoilt(self.run) else None

    @property
    def next_run(self) -> int | None:
        if not self.site.schedule or self.hold.paused_until == FOR_EVER:
            return None
        wanted = self.now if self._is_to_be_resumed else self.retry_time or FOR_EVER
        return max(min(self.due, wanted), self.hold.paused_until if self.is_paused else 0)

    @property
    def _is_to_be_resumed(self) -> bool:
        stop = _stop_of(self.run)
        was_resumed = self.claim is not None and self.claim.resumed == stop
        return bool(stop) and not (self.is_running or self.is_stopped or was_resumed)

    @property
    def is_retrying(self) -> bool:
        """Whether its last run's alert waits for a retry."""
        return self.run is not None and awaits_retry(self.run, self.claim, self.now)

    @property
    def has_wrong_clock(self) -> bool:
        """Whether its last run lies in the future."""
        return self.run is not None and self.run.update_time > self.now + CLOCK_SLACK

    @property
    def missed(self) -> int | None:
        """When a run was due that is now late."""
        if not self.site.schedule or self.run is None or self.is_paused:
            return None
        if self.has_wrong_clock:
            return self.now
        due = self._after(max(_began(self.run), self.run.resume_time))
        slack = (self._after(due) - due) * LATE_BY
        if self.is_running:
            return due if self.now > due + max(slack, MINUTE) else None
        # A run that outlasts its period delays the next, through no fault of the timetable.
        return due if self.now > max(due, self.run.update_time, self.hold.paused_until) + slack else None

    def next_claim(self, look: Look) -> Claim | None:
        """The claim that starts the site, if it is to start."""
        if not self.site.schedule or self.site.is_foreign or self.is_paused or self.is_running:
            return None
        last = self.claim
        stop = _stop_of(self.run)
        if last and last.has_failed_to_start and not self.site.crawl_error and _has_not_begun(self.run, last):
            return self._claim(look, look.time, stop)
        if last and self.now < last.started + _TIME_TO_START and _has_not_begun(self.run, last):
            return None
        if self._last_start is None or look.time >= self.due - _leeway(self.site.schedule):
            return self._claim(look, look.time, stop)
        retries = self.retries
        if self._is_to_be_resumed:
            return self._claim(look, self._last_start, stop, retries)
        if self.retry_time and look.time >= self.retry_time - min(_MOST_LEEWAY, self._wait(retries) // 10):
            return self._claim(look, self._last_start, stop, retries + 1)
        return None

    def _claim(self, look: Look, found_due: int, stop: str, retries: int = 0) -> Claim:
        waits = [self._wait(index) for index in range(min(QUIET_RETRIES, len(self.site.retry)))]
        is_looked_at_enough = look.gap <= max(waits, default=0) + MINUTE
        has_time = found_due + sum(waits) < self._after(found_due)
        is_patient = retries < len(waits) and is_looked_at_enough and has_time
        patience = waits[retries] + 2 * look.gap + MINUTE if is_patient else 0
        return Claim(self.site.name, found_due, self.now, stop, retries, patience)

    @cached_property
    def _last_start(self) -> int | None:
        run = None if self.has_wrong_clock else self.run
        if self.claim and (run is None or _began(run) < self.claim.started + _TIME_TO_START):
            return self.claim.found_due
        return _began(run) if run else None

    @property
    def is_stopped(self) -> bool:
        """Whether its user has stopped it since it was last due, and has not resumed it."""
        if self.run and self.run.resume_time > self.hold.stopped + _TIME_TO_START:
            return False
        return self._last_start is not None and self._last_start <= self.hold.stopped <= self.now

    def _after(self, start: int) -> int:
        assert self.site.schedule
        return next_run(self.site.schedule, self.site.timezone, start)

    def _wait(self, retries: int) -> int:
        return round(self.site.retry[retries] * 1000)


def timings(
    store: Store, sites: Iterable[KnownSite], runs: dict[str, Run], now: int, only: str | None = None
) -> dict[str, Timing]:
    """By name. `runs` has each site's last. With `only`, no other site's records are read."""
    # One that was made under a wrong clock would hold the site back until that time had come.
    claims = {each.site: each for each in _records(store, CLAIM, Claim, only) if each.started <= now + CLOCK_SLACK}
    holds = {each.site: each for each in _records(store, HOLD, Hold, only)}
    return {
        site.name: Timing(site, runs.get(site.name), claims.get(site.name), holds.get(site.name, Hold(site.name)), now)
        for site in sites
    }


def note_look(store: Store, references: Sequence[str] = ()) -> Look:
    """Looks within a minute are one, as those of several machines with the same cron line are."""
    key = digest(sorted(references))
    now = store.now()
    last = next((from_values(record, Look) for record in store.records(LOOK, "", key)), None)
    if last and 0 <= now - last.time < MINUTE - 10_000:
        return Look(now, last.gap)
    look = Look(now, now - last.time if last and last.time < now else FOR_EVER)
    store.put_record(LOOK, "", key, look)
    return look


def due_sites(store: Store, sites: Sequence[KnownSite], now: int) -> list[KnownSite]:
    """Who has waited longest comes first. However many runs were missed, a site is due once."""
    due = [timing for timing in timings(store, sites, _last_runs(store), now).values() if timing.next_claim(Look(now))]
    return [timing.site for timing in sorted(due, key=lambda timing: timing.run.start_time if timing.run else 0)]


def claim(store: Store, site: KnownSite, look: Look) -> Claim | None:
    """Call it just before starting a site that `due_sites` gave. Only one of all who do gets the claim."""

    def take() -> Claim | None:
        timing = timings(store, [site], _last_runs(store, site.name), store.now(), site.name)[site.name]
        if taken := timing.next_claim(look):
            store.put_record(CLAIM, site.name, "", taken)
        return taken

    return store.atomically(site.name, take)


def give_back(store: Store, site: str) -> None:
    """For a site that was claimed and then not started. If its run has not begun, it is due again at once."""

    def give() -> None:
        if _open_claim(store, site):
            store.delete_record(CLAIM, site, "")

    store.atomically(site, give)


def note_failed_start(store: Store, site: str) -> None:
    """If the timetable had started it, it does so again as soon as the cause is gone."""

    def note() -> None:
        if last := _open_claim(store, site):
            store.put_record(CLAIM, site, "", last.replace(has_failed_to_start=True))

    store.atomically(site, note)


def keep_stopped(store: Store, site: str) -> None:
    """Its user has stopped it, so the timetable neither resumes nor retries it until it is next due."""
    _change_hold(store, site, stopped=store.now())


def pause(store: Store, site: str, seconds: float | None = None) -> None:
    _change_hold(store, site, paused_until=store.now() + round(seconds * 1000) if seconds else FOR_EVER)


def resume(store: Store, site: str) -> bool:
    """Says whether it was paused."""
    if site not in paused_sites(store):
        return False
    _change_hold(store, site, paused_until=store.now())
    return True


def paused_sites(store: Store) -> set[str]:
    now = store.now()
    return {hold.site for hold in _records(store, HOLD, Hold) if now < hold.paused_until}


def last_claim(store: Store, site: str) -> Claim | None:
    return next(iter(_records(store, CLAIM, Claim, site)), None)


def is_spoilt(run: Run) -> bool:
    """Whether asking again may mend it."""
    is_settled = run.accepted or run.is_undone
    return run.outcome in (Outcome.FAILED, Outcome.DEGRADED) and not is_settled and Cause.OUTAGE in run.causes


def awaits_retry(run: Run, last: Claim | None, now: int) -> bool:
    """Whether the alert of a site's last run is to wait."""
    if last is None or not is_spoilt(run):
        return False
    if _has_not_begun(run, last):
        return last.retries > 0 and now < last.started + 10 * _TIME_TO_START
    is_by_hand = _began(run) > last.started + 10 * _TIME_TO_START
    return not is_by_hand and last.patience > 0 and now < run.update_time + last.patience


def _change_hold(store: Store, site: str, **changes: int) -> None:
    def change() -> None:
        hold = next(iter(_records(store, HOLD, Hold, site)), Hold(site))
        store.put_record(HOLD, site, "", hold.replace(**changes))

    store.atomically(site, change)


def _records(store: Store, kind: str, record_type: type[R], site: str | None = None) -> list[R]:
    return [from_values(record, record_type) for record in store.records(kind, site)]


def _last_runs(store: Store, site: str | None = None) -> dict[str, Run]:
    return {name: decode_run(record) for name, record in store.latest_records(RUN, site).items()}


def _open_claim(store: Store, site: str) -> Claim | None:
    last = last_claim(store, site)
    return last if last and _has_not_begun(_last_runs(store, site).get(site), last) else None


def _began(run: Run) -> int:
    """Start times only rise, so after one run under a wrong clock they lie in the future."""
    return min(run.start_time, run.update_time)


def _has_not_begun(run: Run | None, last: Claim) -> bool:
    return run is None or run.update_time < last.started


def _stop_of(run: Run | None) -> str:
    """Names the stop of an unfinished run. All kills of a run are one, lest a site that crashes be run for ever."""
    if run is None or run.end_time is not None or run.outcome == Outcome.FAILED:
        return ""
    return run.id if run.outcome == Outcome.RUNNING else f"{run.id}:{run.update_time}"


def _leeway(schedule: str) -> int:
    """Hourly cron must not put a period of 6h off by an hour because it started a second earlier today."""
    return 0 if is_cron(schedule) else min(_MOST_LEEWAY, int(period_seconds(schedule) * 1000 / 20))

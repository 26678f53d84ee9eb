"""How each site stands: its last run, its schedule, its file and its messages."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum

from crawler.health.task_totals import KEPT_FAILURES, failures, note_tasks
from crawler.health.waiting import earlier_suspects, mended_fields
from crawler.items import Values, iso_time, utc_minute
from crawler.queue.joining import is_live
from crawler.runs.deliveries import DeliveryStatus, delivery_statuses
from crawler.runs.findings import by_cause
from crawler.runs.known_sites import KnownSite
from crawler.runs.mends import Mend, MendState, latest, mends_of
from crawler.runs.messages import Message, waiting_messages
from crawler.runs.records import RUN, Outcome, Run, Suspect, decode_run
from crawler.runs.timetable import FOR_EVER, Timing, timings
from crawler.store import Store
from crawler.tasks import Status

SHOWN_FAILURES = 1000


class State(StrEnum):
    """One word for a site, worst first."""

    INVALID = "invalid"
    """Its file does not load."""
    FAILED = "failed"
    DEGRADED = "degraded"
    INTERRUPTED = "interrupted"
    OVERDUE = "overdue"
    RETRYING = "retrying"
    """An outage spoilt its last run, and the alert waits for the timetable to try again."""
    RUNNING = "running"
    ACCEPTED = "accepted"
    OK = "ok"
    NEVER_RUN = "never run"
    PAUSED = "paused"
    RETIRED = "retired"


_EXIT_CODES = {State.INVALID: 1, State.FAILED: 1, State.DEGRADED: 3, State.INTERRUPTED: 3, State.OVERDUE: 3}


@dataclass(frozen=True)
class SiteStatus:
    site: str
    run: Run | None
    """The last one."""
    outcome: str | None
    """The run's, or `interrupted` where all its workers died."""
    items: int
    """All that are stored."""
    known: KnownSite | None
    """None for a retired site, which has no file or spider."""
    messages: Sequence[Message] = field(default_factory=list)
    """Those that are not yet delivered."""
    timing: Timing | None = None
    """None for a retired site."""
    held_earlier: Sequence[Suspect] = ()
    mended: Collection[str] = ()
    """See `health.waiting`. `add_held_earlier` looks for both."""
    mends: list[Mend] = field(default_factory=list)
    deliveries: list[DeliveryStatus] = field(default_factory=list)
    """One for each destination."""

    @property
    def failing_deliveries(self) -> list[DeliveryStatus]:
        return [delivery for delivery in self.deliveries if delivery.problem] if self.known else []

    @property
    def mend(self) -> Mend | None:
        """The one that its runs use."""
        mend = latest(self.mends, MendState.USED)
        return mend if mend and mend.edits else None

    @property
    def offered_mend(self) -> Mend | None:
        return latest(self.mends, MendState.OFFERED) if self.state == State.DEGRADED else None

    @property
    def next_run(self) -> int | None:
        """When the timetable next starts it: by its schedule, for a retry, or after a pause."""
        return self.timing.next_run if self.timing else None

    @property
    def is_overdue(self) -> bool:
        return self.timing is not None and self.timing.missed is not None

    @property
    def is_paused(self) -> bool:
        return self.timing is not None and self.timing.is_paused

    @property
    def paused_until(self) -> int | None:
        """None also for a pause without an end."""
        until = self.timing.hold.paused_until if self.timing and self.is_paused else FOR_EVER
        return None if until == FOR_EVER else until

    @property
    def state(self) -> State:
        if self.known is None:
            return State.RETIRED
        if self.is_paused and self.outcome != Outcome.RUNNING:
            return State.PAUSED
        if self.load_error:
            return State.INVALID
        if self.timing and self.timing.is_retrying:
            return State.RETRYING
        if self.run is None or self.outcome is None:
            return State.NEVER_RUN
        state = State.ACCEPTED if self.run.accepted and self.outcome != Outcome.OK else State(self.outcome)
        return State.OVERDUE if self.is_overdue and state not in _EXIT_CODES else state

    @property
    def load_error(self) -> str:
        return (self.known.error or self.known.crawl_error) if self.known else ""

    @property
    def undelivered(self) -> list[Message]:
        return [message for message in self.messages if message.error]

    @property
    def held(self) -> list[Suspect]:
        suspects = self.run.suspects if self.run and not self.run.accepted else []
        return [suspect for suspect in suspects if suspect.held and suspect.field not in self.mended]

    @property
    def exit_code(self) -> int:
        is_unheard = self.known is not None and any(not message.delivered_to for message in self.undelivered)
        return _EXIT_CODES.get(self.state, 3 if is_unheard or self.failing_deliveries else 0)

    @property
    def needs_attention(self) -> bool:
        return bool(self.exit_code)

    @property
    def lateness(self) -> str:
        if self.timing is None or (missed := self.timing.missed) is None:
            return ""
        if self.timing.has_wrong_clock:
            return "overdue: its last run is dated in the future, so a clock was wrong; the timetable runs it again"
        due = f"{utc_minute(missed)} UTC (schedule: {self.timing.site.schedule})"
        if self.timing.is_running:
            return f"overdue: a run was due at {due}, and the last is still going; set limits.time, or a longer period"
        return f"overdue: a run was due at {due}; is cron running scrapy crawl --due?"

    @property
    def site_problems(self) -> list[str]:
        """What is wrong apart from the last run."""
        problems = [*self.load_error.splitlines(), *filter(None, [self.lateness])]
        if waiting := self.undelivered:
            count = "1 message is" if len(waiting) == 1 else f"{len(waiting):,} messages are"
            problems.append(f"{count} not delivered yet: {waiting[-1].error}")
        problems += [delivery.problem for delivery in self.failing_deliveries]
        return problems

    @property
    def problems(self) -> list[str]:
        of_run = self.run.problems if self.run else []
        return [*of_run, *self.site_problems] if self.state in _OF_THE_RUN else [*self.site_problems, *of_run]

    def as_json(self) -> Values:
        run = self.run or Run("", self.site, "", "", "", 0, 0)
        return {
            "site": self.site,
            "state": self.state.value,
            "needs_attention": self.needs_attention,
            "outcome": self.outcome,
            "problems": self.problems,
            "findings": [finding.as_json() for finding in by_cause(run.findings)],
            "items": self.items,
            "run": {name: run.counts.get(name, 0) for name in ("new", "changed", "unchanged")},
            "tasks": {status.name.lower(): run.tasks.get(status.name.lower(), 0) for status in Status},
            "failures": run.failures,
            **{name: run.counts.get(name, 0) for name in ("left_out", "gone", "doubted", "unsafe_links")},
            "held": [suspect.as_json() for suspect in self.held],
            "held_earlier": [suspect.as_json() for suspect in self.held_earlier],
            "accepted": run.accepted,
            "mend": self.mend.as_json() if self.mend else None,
            "offered_mend": self.offered_mend.as_json() if self.offered_mend else None,
            "start_time": iso_time(run.start_time or None),
            "end_time": iso_time(run.end_time),
            "schedule": self.known.schedule if self.known else None,
            "next_run": iso_time(self.next_run),
            "overdue": self.is_overdue,
            "retries": self.timing.retries if self.timing else 0,
            "paused_until": iso_time(self.paused_until),
            "retired": self.known is None,
            "spider": bool(self.known and self.known.is_spider),
            "load_error": self.load_error or None,
            "undelivered": len(self.undelivered),
            "deliveries": [delivery.as_json() for delivery in self.deliveries],
        }


_OF_THE_RUN = (State.FAILED, State.DEGRADED, State.RETRYING)


def site_status(store: Store, site: str | KnownSite, *, is_retired: bool = False) -> SiteStatus:
    """With all of its failures that are known. Given only a name, it is taken for a sound site with no schedule."""
    known = KnownSite(site, site) if isinstance(site, str) else site
    items = sum(total.stored for total in store.item_totals(known.name))
    run = last_run(store, known.name)
    messages = waiting_messages(store, known.name)
    now = store.now()
    timing = (
        None if is_retired else timings(store, [known], {known.name: run} if run else {}, now, known.name)[known.name]
    )
    status = _status(store, known.name, timing, run, items, messages, now)
    status.mends.extend(mends_of(store, known.name))
    status.deliveries.extend(delivery_statuses(store, known.name))
    add_failures(store, status)
    return add_held_earlier(store, status)


def all_statuses(store: Store, sites: Iterable[KnownSite]) -> list[SiteStatus]:
    """By name, for the user's sites and all others that have run. Only a run that has not ended costs a query."""
    runs = {name: decode_run(record) for name, record in store.latest_records(RUN).items()}
    known = {site.name: site for site in sites if site.name in runs or not site.is_bundled}
    items: Counter[str] = Counter()
    for total in store.item_totals():
        items[total.site] += total.stored
    messages = defaultdict(list)
    for message in waiting_messages(store):
        messages[message.site].append(message)
    now = store.now()
    timing = timings(store, known.values(), runs, now)
    statuses = {
        name: _status(store, name, timing.get(name), runs.get(name), items[name], messages[name], now)
        for name in sorted({*runs, *known})
    }
    for mend in mends_of(store):
        if mend.site in statuses:
            statuses[mend.site].mends.append(mend)
    for delivery in delivery_statuses(store):
        if delivery.cursor.site in statuses:
            statuses[delivery.cursor.site].deliveries.append(delivery)
    return list(statuses.values())


def add_failures(store: Store, status: SiteStatus) -> None:
    """A run's record holds only its first failures. The others are in its task queue."""
    run = status.run
    if run and len(run.failures) == KEPT_FAILURES and run.queue:
        run.failures = failures(store, run, SHOWN_FAILURES) or run.failures


def add_held_earlier(store: Store, status: SiteStatus) -> SiteStatus:
    """A run that has not finished may yet read those items."""
    if status.run is None or status.outcome not in (Outcome.OK, Outcome.DEGRADED):
        return status
    return replace(status, held_earlier=earlier_suspects(store, status.run), mended=mended_fields(store, status.run))


def last_run(store: Store, site: str) -> Run | None:
    return next(map(decode_run, store.latest_records(RUN, site).values()), None)


def exit_code(statuses: Iterable[SiteStatus]) -> int:
    return min((status.exit_code for status in statuses if status.exit_code), default=0)


def worst_first(statuses: Iterable[SiteStatus]) -> list[SiteStatus]:
    order = list(State)
    return sorted(statuses, key=lambda status: (not status.needs_attention, order.index(status.state), status.site))


def _status(
    store: Store, name: str, timing: Timing | None, run: Run | None, items: int, messages: list[Message], now: int
) -> SiteStatus:
    known = timing.site if timing else None
    if run is None:
        return SiteStatus(name, None, None, items, known, messages, timing)
    outcome = Outcome.INTERRUPTED if run.outcome == Outcome.RUNNING and not is_live(run, now) else run.outcome
    if run.end_time is None:
        note_tasks(store, run)
    return SiteStatus(name, run, outcome, items, known, messages, timing)

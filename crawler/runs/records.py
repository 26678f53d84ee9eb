"""What the store remembers of runs."""

from collections.abc import Callable
from enum import StrEnum
from typing import Any

import msgspec
from msgspec.structs import asdict

from crawler.items import Record, Values
from crawler.runs.findings import Cause, Code, Finding, by_cause
from crawler.store import Store
from crawler.store.codec import from_values

RUN = "run"
TRACK = "track"
UNDONE = "what this run did to the items was undone"


class Outcome(StrEnum):
    RUNNING = "running"
    INTERRUPTED = "interrupted"
    OK = "ok"
    DEGRADED = "degraded"
    FAILED = "failed"


EXIT_CODES = {Outcome.OK: 0, Outcome.FAILED: 1, Outcome.DEGRADED: 3, Outcome.INTERRUPTED: 130, Outcome.RUNNING: 130}


class Missing(StrEnum):
    """What becomes of the items that a full run did not find."""

    GONE = "gone"
    WAITING = "waiting"
    """Each is gone once it has been missing for three days."""
    HELD = "held"
    """Time does not end their wait."""


class Coordination(Record):
    """What a run's workers share while it lasts."""

    workers: dict[str, int] = msgspec.field(default_factory=dict)
    """When each was last heard of."""
    turns: dict[str, int] = msgspec.field(default_factory=dict)
    """For each host, when the next request may go."""
    inherits: str = ""
    """A task queue whose finished tasks are still to be copied into the run's own."""
    phase: str = msgspec.field(name="stage", default="seeding")
    """See `queue.phases.Phase`."""
    leader: str = ""
    """The worker that does this phase's work on behalf of all."""
    has_crashed: bool = False
    """Whether a write may have been cut short, which leaves the run's counts in doubt."""
    reading_id: str = ""
    """A digest of what else decides the values that pages give: locale, timezone, encoding, hooks."""


class Sample(Record):
    """One held change."""

    url: str
    old: Any
    """None for a new item."""
    new: Any


class Suspect(Record):
    """A field whose changes a run's verdict held back."""

    page: str
    field: str
    reason: str
    """What happened to the field, to follow its name in a sentence."""
    held: int = 0
    """The items with a held value for it."""
    samples: list[Sample] = msgspec.field(default_factory=list)
    """Long values are shortened."""
    keys: list[str] = msgspec.field(default_factory=list)
    """If the field itself is sound, the few items whose values of it wait."""
    replaces: list[str] = msgspec.field(default_factory=list)
    """The missing items that held new ones seem to replace. They are not gone meanwhile."""
    makes_keys_unsound: bool = False
    """Whether the missing items may be among those that are held, or behind them, so that none is gone."""
    is_of_whole_item: bool = False
    """Whether the items' other changes are held too."""
    is_of_whole_page: bool = False
    """Whether their pages may be stand-ins, so that no layout is learnt."""

    def holds(self, key: str) -> bool:
        return not self.keys or key in self.keys

    def as_json(self) -> Values:
        return asdict(self) | {"samples": list(map(asdict, self.samples))}


class Run(Record):
    id: str
    site: str
    config_id: str = msgspec.field(name="plan")
    """A digest of `start`, `pages` and `scope`: the same command has the same one."""
    scope_id: str = msgspec.field(name="track")
    """A digest of `start` and `scope`. Runs that share it look for the same items."""
    queue: str = msgspec.field(name="ledger")
    """Names its task queue. Empty once its tasks have been pruned."""
    start_time: int
    update_time: int
    resume_time: int = 0
    """When it was last taken up after a stop of over a minute."""
    end_time: int | None = None
    """None while it is live or can be resumed."""
    outcome: str = Outcome.RUNNING
    findings: list[Finding] = msgspec.field(default_factory=list)
    """Why it is not ok, and then what else is worth knowing. Each is about one field at most."""
    accepted: bool = False
    is_undone: bool = False
    fields: dict[str, list[str]] = msgspec.field(default_factory=dict)
    """The stored fields of each page type."""
    counts: dict[str, int] = msgspec.field(default_factory=dict)
    """`new`, `changed`, `unchanged`, `gone`, `held`, `doubted`, `left_out`, `skipped`, `lost`, and those of
    `PageResult.counts`."""
    samples: dict[str, str] = msgspec.field(default_factory=dict)
    tasks: dict[str, int] = msgspec.field(default_factory=dict)
    """By status, as they were when it ended."""
    failures: list[Values] = msgspec.field(default_factory=list)
    """The first of its failed and unmatched tasks, as `{url, status, reason}`."""
    coordination: Coordination = msgspec.field(default_factory=Coordination)
    suspects: list[Suspect] = msgspec.field(default_factory=list)
    """The fields whose changes are held."""
    verdict: str = ""
    """The outcome that it will have once it is wound up."""
    is_full: bool = False
    """Whether what it did not find is gone, but for the items of the following lists."""
    failed_lists: list[str] = msgspec.field(default_factory=list)
    capped_lists: list[str] = msgspec.field(default_factory=list)
    """The first pages of those with a page that could not be read, and of those that say that they have more."""
    has_cap_grown: bool = False
    """Whether one of the latter has gained rows where it cannot be read."""
    missing: str = Missing.GONE
    history: str = ""
    """See `history_id`."""
    stand_ins: list[str] = msgspec.field(default_factory=list)
    """Digests of what some doubted pages gave, by which others like them are known."""
    adopts: list[str] = msgspec.field(default_factory=list)
    """Runs that stopped before their verdict, whose pending values this one judges."""
    has_aliases: bool = False
    """Whether some stored items may still have a temporary key, from an edit to `key`. See `changes.rekey`."""

    def time(self, now: int) -> int:
        """The time to give its items, which stays after that of all earlier runs though the clock is set back."""
        return max(now, self.start_time)

    def add_count(self, name: str, count: int = 1) -> None:
        self.counts[name] = self.counts.get(name, 0) + count

    def add_finding(self, finding: Finding) -> None:
        self._set_findings([*self.findings, finding])

    def settle_findings(self, is_settled: Callable[[Finding], bool] = lambda finding: True) -> None:
        """After an accept or an undo, findings are no alarms and have no next step."""
        self._set_findings([one.settled() if is_settled(one) else one for one in self.findings])

    def _set_findings(self, findings: list[Finding]) -> None:
        """Alarms come before remarks."""
        self.findings = sorted(findings, key=lambda finding: not finding.alarm)

    @property
    def problems(self) -> list[str]:
        """Its findings as the user is told them."""
        texts = [finding.text for finding in by_cause(self.findings)]
        return [*texts, UNDONE] if self.is_undone else texts

    @property
    def history_id(self) -> str:
        """Runs that share it are judged by one profile: all of a site file's, but for calls with another `start`."""
        return self.history or self.scope_id

    def fail(self, code: Code, reason: str) -> None:
        """Ends it before its verdict. It can be resumed."""
        self.outcome = Outcome.FAILED
        self.findings = []
        self.add_finding(code.finding(self.site, reason))

    @property
    def alarms(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.alarm]

    @property
    def causes(self) -> set[Cause]:
        """What its alarms point to."""
        return {finding.cause for finding in self.alarms}

    @property
    def items(self) -> int:
        return sum(self.counts.get(name, 0) for name in ("new", "changed", "unchanged"))

    @property
    def listed_items(self) -> int:
        """With those whose pages an incremental run skipped."""
        return self.items + self.counts.get("skipped", 0)

    @property
    def is_sample(self) -> bool:
        """Whether it left known pages unread, so that its figures may rest on very few."""
        return any(self.counts.get(name) for name in ("skipped", "stopped_early", "not_modified"))

    def fills(self) -> dict[str, tuple[int, int]]:
        """For each `PAGE/FIELD`, the rows that had it and all rows."""
        return {
            f"{page}/{name}": (rows - self.counts.get(f"unfilled/{page}/{name}", 0), rows)
            for page, names in self.fields.items()
            if (rows := self.counts.get(f"rows/{page}", 0))
            for name in names
        }


Step = Callable[[Run], object]
"""A part of a phase's work. It is run in a transaction, on the run's record as it then stands, and may be run twice."""


def heartbeat(run: Run) -> None:
    """A step that only shows the leader to be alive."""


def pause(run: Run) -> None:
    """A step that says that the leader's work waits for something, and is to be tried again in a moment."""


class _Counts(dict[str, int]):
    """What a run never counted is 0."""

    def __missing__(self, name: str) -> int:
        return 0


def decode_run(record: Values) -> Run:
    run = from_values(record, Run)
    run.counts = _Counts(run.counts)
    return run


def runs_of(store: Store, site: str | None = None) -> list[Run]:
    """Oldest first."""
    return sorted((decode_run(record) for record in store.records(RUN, site)), key=lambda run: run.start_time)


def load_run(store: Store, site: str, run_id: str) -> Run | None:
    return next((decode_run(record) for record in store.records(RUN, site, run_id)), None)


def save_run(store: Store, run: Run) -> None:
    store.put_record(RUN, run.site, run.id, run)

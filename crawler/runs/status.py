"""How a site's last run stands."""

from dataclasses import dataclass

from crawler.errors import InputError
from crawler.items import Values, iso_time
from crawler.runs.health.baseline import Baseline
from crawler.runs.queue.joining import is_live
from crawler.runs.records import Outcome, Run, runs_of, save_run
from crawler.store import Store
from crawler.tasks import Note, Status

KEPT_FAILURES = 20
SHOWN_FAILURES = 1000
_BAD = (Status.FAILED, Status.NO_MATCH)


@dataclass(frozen=True)
class SiteStatus:
    site: str
    run: Run | None
    """The last one."""
    outcome: str | None
    """The run's, or `interrupted` where all its workers died."""
    items: int
    """All that are stored."""

    @property
    def needs_attention(self) -> bool:
        return self.run is not None and self.outcome not in (Outcome.OK, Outcome.RUNNING) and not self.run.accepted

    def as_json(self) -> Values:
        run = self.run or Run("", self.site, "", "", "", 0, 0)
        return {
            "site": self.site,
            "outcome": self.outcome,
            "problems": run.problems,
            "items": self.items,
            "run": {name: run.counts.get(name, 0) for name in ("new", "changed", "unchanged")},
            "tasks": {status.name.lower(): run.tasks.get(status.name.lower(), 0) for status in Status},
            "failures": run.failures,
            "left_out": run.counts.get("left_out", 0),
            "gone": run.counts.get("gone", 0),
            "accepted": run.accepted,
            "start_time": iso_time(run.start_time or None),
            "end_time": iso_time(run.end_time),
        }


def site_status(store: Store, site: str) -> SiteStatus:
    run = last_run(store, site)
    if run is None:
        return SiteStatus(site, None, None, store.count_items(site))
    outcome = Outcome.INTERRUPTED if run.outcome == Outcome.RUNNING and not is_live(run, store.now()) else run.outcome
    if run.end_time is None:
        note_tasks(store, run, SHOWN_FAILURES)
    elif len(run.failures) == KEPT_FAILURES and run.queue:
        run.failures = _failures(store, run, SHOWN_FAILURES) or run.failures
    return SiteStatus(site, run, outcome, store.count_items(site))


def last_run(store: Store, site: str) -> Run | None:
    return max(runs_of(store, site), key=lambda run: run.update_time, default=None)


def sites_with_runs(store: Store) -> list[str]:
    return sorted({run.site for run in runs_of(store)})


def accept_last_run(store: Store, site: str) -> Run:
    def accept() -> Run:
        run = last_run(store, site)
        if run is None or run.outcome not in (Outcome.OK, Outcome.DEGRADED):
            raise InputError(
                f"{site}: only a run that finished can be accepted, and "
                + (f"the last one is {run.outcome}" if run else "there is none")
            )
        baseline = Baseline.load(store, run)
        baseline.accept(run)
        baseline.save(store)
        run.accepted = True
        save_run(store, run)
        return run

    return store.atomically(site, accept)


def note_tasks(store: Store, run: Run, most_failures: int = KEPT_FAILURES) -> None:
    """Copies the ledger's present state into the run, since the next run will take the ledger over."""
    run.tasks = {status.name.lower(): 0 for status in Status}
    for (status, note), count in store.count_tasks(run.queue, ["status", "note"], run=run.id).items():
        run.tasks[Status(status).name.lower()] += 0 if note == Note.LEFT_OUT else count
    run.failures = _failures(store, run, most_failures) if run.tasks["failed"] or run.tasks["no_match"] else []


def _failures(store: Store, run: Run, most: int) -> list[Values]:
    tasks = [task for status in _BAD for task in store.find_tasks(run.queue, most, run=run.id, status=status)]
    return [
        {"url": task.url, "status": Status(task.status).name.lower(), "reason": task.reason} for task in tasks[:most]
    ]

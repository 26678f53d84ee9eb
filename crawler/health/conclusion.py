"""The end of a run, in order: pages are doubted, the run is judged, and only then are items changed or marked gone."""

from collections import Counter
from collections.abc import Generator, Iterator
from functools import partial

from crawler.changes import finalize, gone
from crawler.changes.news import fate, found_by
from crawler.changes.rekey import move_all
from crawler.config.load import LoadedSite
from crawler.health.lookalikes import doubt_lookalikes
from crawler.health.profile import Profile
from crawler.health.updates import MissingItems, proposals
from crawler.health.verdict import Verdict
from crawler.queue.incremental import distrust
from crawler.queue.joining import is_live
from crawler.runs.findings import Code
from crawler.runs.plan import Plan
from crawler.runs.records import Outcome, Run, Step, heartbeat, load_run, runs_of, save_run
from crawler.store import Store
from crawler.tasks import Status, Task


def conclude(store: Store, loaded: LoadedSite, plan: Plan, run: Run) -> Generator[Step, None, Run]:
    """Returns the run as it was judged. After a kill it is begun again, and passes over what is done."""
    judged = run if run.verdict else (yield from _judge(store, loaded, plan, run))
    yield from finalize.finalize_items(store, plan, judged)
    yield from gone.mark_gone(store, plan, judged)
    return judged


def _judge(store: Store, loaded: LoadedSite, plan: Plan, run: Run) -> Generator[Step, None, Run]:
    profile = Profile.load(store, run)
    has_past = bool(profile.fields) or store.count_items(run.site) > run.counts.get("new", 0)
    yield from _adopt(store, run) if has_past else ()
    yield from doubt_lookalikes(store, plan, run)
    missing = MissingItems(plan)
    yield from _find_moved_items(store, run, missing) if has_past and run.counts.get("new") else ()
    yield from _recount(store, run) if run.coordination.has_crashed else ()
    run = load_run(store, run.site, run.id) or run  # with the counts as those steps left them
    _respect_undo(store, run, profile)
    verdict = Verdict(store, loaded, plan, run, profile)
    yield from verdict.reach(missing, has_past)
    return verdict.run


def _find_moved_items(store: Store, run: Run, missing: MissingItems) -> Iterator[Step]:
    """Items that vanish while the same values return under new URLs are the same items."""
    for items in gone.unseen_items(store, run):
        for item in items:
            missing.add(item)
        yield heartbeat
    # A run that skipped pages, or could not read some, does not know that their items have vanished.
    is_sure = not run.is_sample and not store.find_tasks(run.queue, 1, run=run.id, status=Status.FAILED)
    moves: dict[str, list[str]] = {}
    for items in proposals(store, run) if missing and is_sure else ():
        for item in items:
            if item.tracking.created_in == run.id and (old := missing.moved(item)):
                moves.setdefault(old.key, []).append(item.key)
        yield heartbeat
    pairs = [(old_key, new_keys[0]) for old_key, new_keys in moves.items() if len(new_keys) == 1]
    for start in range(0, len(pairs), 100):
        yield partial(move_all, store, pairs[start : start + 100])


def _respect_undo(store: Store, run: Run, profile: Profile) -> None:
    """What time vouched for, and the user then took back, waits for the user."""
    holds = [profile.size.hold, *(hold for field in profile.fields.values() for hold in field.holds.values())]
    if not (due := [hold for hold in holds if hold and hold.is_over(run.start_time)]):
        return
    for earlier in runs_of(store, run.site):
        if earlier.is_undone and any(finding.code == Code.BELIEVED for finding in earlier.findings):
            for hold in due:
                hold.is_undone |= hold.since < earlier.start_time


def finish_abandoned(store: Store, plan: Plan, run: Run) -> Iterator[Step]:
    """Carries out the verdict of a run that was killed after it, and then not resumed."""

    def reread(tasks: list[Task], run: Run) -> None:
        store.put_tasks(run.queue, list(map(distrust, tasks)))

    for old in runs_of(store, run.site):
        if old.verdict and old.outcome == Outcome.INTERRUPTED and old.end_time and old.queue == run.queue:
            for step in finalize.finalize_items(store, plan, old):
                yield partial(_as_run, step, old)
            for tasks in store.scan_tasks(old.queue, run=old.id, status=Status.DONE) if old.suspects else ():
                yield partial(reread, tasks)
            yield partial(_as_run, partial(save_run, store), old.replace(verdict=""))


def _as_run(step: Step, other: Run, run: Run) -> None:
    step(other)


def _adopt(store: Store, run: Run) -> Iterator[Step]:
    def note(stored: Run) -> None:
        stored.adopts = run.adopts

    proposers: set[str] = set()
    for items in store.scan_items(run.site, pending=True):
        proposers.update(item.tracking.proposed_in for item in items if not item.tracking.is_judged)
        yield heartbeat
    if proposers := proposers - {run.id, ""}:
        busy = {other.id for other in runs_of(store, run.site) if other.verdict or is_live(other, store.now())}
        run.adopts = sorted(proposers - busy)
        yield note


def _recount(store: Store, run: Run) -> Iterator[Step]:
    """A write that was cut short may have stored items and not counted them."""

    def note(run: Run) -> None:
        run.counts |= counts

    counts = Counter(new=0, changed=0, unchanged=0)
    for items in found_by(store, run):
        for item in items:
            kind = fate(item, run)
            counts.update([kind, f"{'new' if kind == 'new' else 'known'}/{item.page}"])
        yield heartbeat
    yield note

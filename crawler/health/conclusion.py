"""The end of a run, in order: pages are doubted, the run is judged, and only then are items changed or marked gone."""

from collections import Counter
from collections.abc import Generator, Iterable, Iterator
from functools import partial
from itertools import chain, islice

from crawler.changes import finalize, gone
from crawler.changes.news import fate, found_by
from crawler.changes.pending import awaits_verdict
from crawler.health import crowd_checks, verdict
from crawler.health.baseline import Baseline
from crawler.health.displacement import Displacement
from crawler.health.field_checks import suspicion_of
from crawler.health.lone_values import LoneValues
from crawler.health.signs import is_odd
from crawler.health.survey import FieldSample, Pair, Survey
from crawler.items import StoredItem
from crawler.queue.incremental import distrust
from crawler.queue.joining import is_live
from crawler.runs.plan import Plan
from crawler.runs.records import Outcome, Run, Step, Suspect, heartbeat, load_run, runs_of, save_run
from crawler.store import Store
from crawler.store.base import BATCH
from crawler.tasks import Note, Status, Task

_FIELDS_A_HEARTBEAT = 20
_CHANGES_A_HEARTBEAT = 100


def conclude(store: Store, plan: Plan, run: Run) -> Generator[Step, None, Run]:
    """Returns the run as it was judged. After a kill it is begun again, and passes over what is done."""
    judged = run if run.verdict else (yield from _judge(store, plan, run))
    yield from finalize.finalize_items(store, plan, judged)
    yield from gone.mark_gone(store, plan, judged)
    return judged


def _judge(store: Store, plan: Plan, run: Run) -> Generator[Step, None, Run]:
    """All that takes time is done outside the verdict's transaction."""

    def judge(stored: Run) -> None:
        nonlocal run
        if not stored.verdict:
            verdict.judge(store, plan, stored, survey, fields, lone)
        run = stored

    baseline = Baseline.load(store, run)
    # In a site's first run there is nothing to compare with, so its items need not be read back.
    has_past = bool(baseline.fills) or store.count_items(run.site) > run.counts.get("new", 0)
    yield from _adopt(store, run) if has_past else ()
    yield from _doubt_pages(store, plan, run, baseline, has_past)
    yield from _recount(store, run) if run.coordination.has_crashed else ()
    run = load_run(store, run.site, run.id) or run  # with the counts as those steps left them
    survey, fields = Survey(store, plan, run, baseline), list[verdict.CheckedField]()
    for items in _news(store, run) if has_past else ():
        for item in items:
            survey.add(item)
        yield heartbeat
    if pairing := survey.pairing():
        for items in gone.unseen_items(store, run):
            for item in items:
                pairing.add(item)
            yield heartbeat
    lone = LoneValues(Displacement(store, plan), _last_suspects(store, run) if has_past else ())
    for field in survey.fields():
        fields.append((field, suspicion_of(field)))
        yield from _weigh(lone, ((field, pair) for pair in (*field.changes, *field.fresh)))
        if len(fields) % _FIELDS_A_HEARTBEAT == 0:
            yield heartbeat
    for items in _news(store, run) if survey.has_left_out else ():
        yield from _weigh(lone, chain.from_iterable(map(survey.left_out, items)))
        yield heartbeat
    yield judge
    return run


def _last_suspects(store: Store, run: Run) -> list[Suspect]:
    earlier = [other for other in runs_of(store, run.site) if other.scope_id == run.scope_id and other.id != run.id]
    return earlier[-1].suspects if earlier and not earlier[-1].accepted else []


def _weigh(lone: LoneValues, values: Iterable[tuple[FieldSample, Pair]]) -> Iterator[Step]:
    """A changed value may have its pages parsed, which takes time."""
    changes = 0
    for field, pair in values:
        lone.add(field, pair)
        if pair.old and (changes := changes + 1) % _CHANGES_A_HEARTBEAT == 0:
            yield heartbeat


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


def _news(store: Store, run: Run, *, unusual: bool = False) -> Iterator[list[StoredItem]]:
    """The items that the run would change, and those that it added."""
    for items in store.scan_items(run.site, pending=True, unusual=unusual):
        yield [item for item in items if awaits_verdict(item, run) and item.tracking.created_in != run.id]
    if run.counts.get("new") or run.coordination.has_crashed:
        for items in store.scan_items(run.site, since=run.start_time, unusual=unusual):
            yield [item for item in items if item.tracking.created_in == run.id]


def _doubt_pages(store: Store, plan: Plan, run: Run, baseline: Baseline, has_past: bool) -> Iterator[Step]:
    has_notices = run.stand_ins or run.counts.get("notices", 0) >= crowd_checks.MANY
    twins, odd = crowd_checks.SameValues(plan, run, baseline), list[Task]()
    for items in _news(store, run, unusual=not (has_past or run.stand_ins)) if has_past or has_notices else ():
        for item in items:
            twins.add(item)
        yield heartbeat
    for tasks in store.scan_tasks(run.queue, run=run.id, status=Status.DONE) if run.counts.get("odd_pages") else ():
        odd += [task for task in tasks if is_odd(task.last_read)]
        yield heartbeat
    reasons = dict(
        [
            *crowd_checks.unlike_lists(odd, run),
            *twins.doubts(),
            *crowd_checks.same_item(odd),
            *crowd_checks.same_redirect(odd),
        ]
    )
    remaining = iter(reasons.items())
    while batch := dict(islice(remaining, BATCH)):
        yield partial(crowd_checks.doubt_tasks, store, batch)

    doubted = set(reasons)
    if run.counts.get("late_doubts") or run.coordination.has_crashed:  # a kill may have come between the two parts
        for tasks in store.scan_tasks(run.queue, run=run.id, status=Status.FAILED, note=Note.DOUBTED):
            doubted.update(task.id for task in tasks if not task.is_reread)
    for items in found_by(store, run) if doubted else ():
        yield partial(crowd_checks.retract, store, [item.key for item in items if item.task in doubted])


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

"""Takes back what the last run, replay or accept did to a site's items."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import partial

from crawler.changes import journal
from crawler.changes.journal import Before
from crawler.errors import InputError
from crawler.health.run_checks import without_advice
from crawler.housekeeping import marks
from crawler.housekeeping.rename import under_name
from crawler.items import StoredItem, digest
from crawler.queue.incremental import distrust
from crawler.runs import mends
from crawler.runs.records import UNDONE, Outcome, load_run, runs_of, save_run
from crawler.store import Store
from crawler.store.base import for_a_moment


@dataclass
class Action:
    """A run, replay or accept that can be undone."""

    id: str
    kind: str
    time: int


@dataclass
class Undone:
    """The keys of the items that each thing was done to."""

    action: Action
    removed: set[str] = field(default_factory=set)
    restored: set[str] = field(default_factory=set)
    """Given their earlier values, or brought back."""
    held_again: set[str] = field(default_factory=set)
    """New items that are out of the exports once more."""
    live_again: set[str] = field(default_factory=set)
    gone_again: set[str] = field(default_factory=set)
    held_changes: set[str] = field(default_factory=set)
    """Their held changes were dropped, or are held again."""
    rekeyed: set[str] = field(default_factory=set)
    last_held: dict[str, str] = field(default_factory=dict)
    """Digests of the held changes as the action left them."""


def last_action(store: Store, site: str) -> Action | None:
    entry = next(store.scan_journal(site, backward=True), None)
    runs = runs_of(store, site)
    if runs and runs[-1].end_time is None and (entry is None or entry.time < runs[-1].start_time):
        return Action(runs[-1].id, "run", runs[-1].start_time)  # stopped before it wrote anything
    if entry is None:
        return None
    started = (run.start_time for run in runs if run.id == entry.action)
    return Action(entry.action, journal.kind_of(entry.action), next(started, entry.time))


def undo(store: Store, site: str) -> Undone:
    """It works from the last write to the first, so after a kill the same call goes on with the same action."""
    _check(store, site)
    if (action := last_action(store, site)) is None:
        raise InputError(f"{site}: there is nothing to undo; its earlier steps, if it had any, are no longer kept")
    queues, undone = store.queues(site), Undone(action)
    store.atomically(site, partial(_end_run, store, site, action))
    for queue in queues:
        # Paging that stopped early would never come to the rows that are taken back.
        for tasks in store.scan_tasks(queue):
            if ids := [task.id for task in tasks if task.completed_walk]:
                store.atomically(site, partial(_distrust, store, [queue], ids))

    def take_back_one() -> bool:
        if entry := next(store.scan_journal(site, action.id, backward=True), None):
            _take_back(store, site, queues, journal.decode(entry), undone)
            store.delete_from_journal(site, entry.id)
        return entry is not None

    def step() -> bool:
        _check(store, site)
        return for_a_moment(take_back_one)

    while store.atomically(site, step):
        pass
    for keys in (undone.restored, undone.held_again, undone.live_again, undone.gone_again, undone.held_changes):
        keys -= undone.removed
    undone.restored -= undone.held_again
    undone.held_changes -= undone.restored | undone.held_again
    return undone


def _check(store: Store, site: str) -> None:
    marks.check_free(store, site)
    marks.check_not_running(store, site)


def _end_run(store: Store, site: str, action: Action) -> None:
    """A run that was resumed would take the pages that it has done for stored."""
    _check(store, site)
    if (run := load_run(store, site, action.id)) and not run.is_undone:
        journal.add_entry(store, site, action.id, Before())
        mends.take_back(store, site, run.id)
        run.end_time, run.coordination.workers = run.end_time or run.update_time, {}
        run.outcome = Outcome.INTERRUPTED if run.outcome == Outcome.RUNNING else run.outcome
        run.problems, run.suspects = [*map(without_advice, run.problems), UNDONE], []
        save_run(store, run)


def _distrust(store: Store, queues: Sequence[str], ids: Collection[str]) -> None:
    for queue in queues:
        store.put_tasks(queue, list(map(distrust, store.get_tasks(queue, ids).values())))


def _take_back(store: Store, site: str, queues: Sequence[str], before: Before, undone: Undone) -> None:
    current = store.get_items(site, [*before.created, *(item.key for item in before.items)])
    _distrust(store, queues, {item.task for item in (*current.values(), *before.items)})
    store.rekey_items(site, {new: old for old, new in before.moved.items()})
    store.delete_changes(site, before.changes)
    store.delete_items(site, before.created)
    store.put_items(site, before.items)
    for kind, key, record in before.records:
        if record is None:
            store.delete_record(kind, site, key)
        else:
            store.put_record(kind, site, key, under_name(record, site))
    undone.rekeyed.update(before.moved)
    undone.removed.update(current.keys() & before.created)
    for item in before.items:
        _note(item, current.get(item.key), undone)


def _note(earlier: StoredItem, later: StoredItem | None, undone: Undone) -> None:
    if later is None or later.values != earlier.values or later.is_held != earlier.is_held:
        undone.restored.add(earlier.key)
    if later and earlier.is_held and not later.is_held:
        undone.held_again.add(earlier.key)
    if later and bool(later.gone_time) != bool(earlier.gone_time):
        (undone.live_again if later.gone_time else undone.gone_again).add(earlier.key)
    if later and later.pending != earlier.pending:  # a value that was pending only until the verdict cancels out
        last = undone.last_held.setdefault(earlier.key, digest(later.pending or {}))
        if last == digest(earlier.pending or {}):
            undone.held_changes.discard(earlier.key)
        else:
            undone.held_changes.add(earlier.key)

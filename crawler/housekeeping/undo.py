"""Takes back what the last run, replay or accept did to a site's items."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain

from crawler.changes import journal
from crawler.changes.news import withdraw_news
from crawler.changes.writes import ItemWrites
from crawler.errors import InputError
from crawler.housekeeping import marks
from crawler.housekeeping.rename import under_name
from crawler.items import StoredItem, digest
from crawler.queue.incremental import distrust
from crawler.runs import mends
from crawler.runs.records import Outcome, load_run, runs_of, save_run
from crawler.store import Store
from crawler.store.events import ALL_KINDS, Event, EventKind, Undo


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
    entry = next(chain.from_iterable(journal.undoable(store, site)), None)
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
    queues = store.queues(site)
    undone = Undone(action)
    store.atomically(site, partial(_end_run, store, site, action))
    for queue in queues:
        # Paging that stopped early would never come to the rows that are taken back.
        for tasks in store.scan_tasks(queue):
            if ids := [task.id for task in tasks if task.completed_walk]:
                store.atomically(site, partial(_distrust, store, [queue], ids))
    for events in journal.undoable(store, site, action.id):
        for together in _without_chained_moves(events):
            store.atomically(site, partial(_take_back, store, site, queues, together, undone))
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
    if events := next(store.scan_events(site, action=action.id, kinds=ALL_KINDS, undo=Undo.POSSIBLE), None):
        withdraw_news(store, site, events[0].seq)
    if (run := load_run(store, site, action.id)) and not run.is_undone:
        journal.note_end(store, site, action.id)
        mends.take_back(store, site, run.id)
        run.end_time = run.end_time or run.update_time
        run.coordination.workers = {}
        run.outcome = Outcome.INTERRUPTED if run.outcome == Outcome.RUNNING else run.outcome
        run.settle_findings()
        run.is_undone = True
        run.suspects = []
        save_run(store, run)


def _distrust(store: Store, queues: Sequence[str], ids: Collection[str]) -> None:
    for queue in queues:
        store.put_tasks(queue, list(map(distrust, store.get_tasks(queue, ids).values())))


def _without_chained_moves(events: Sequence[Event]) -> Iterator[list[Event]]:
    """Cuts the events where a key is moved a second time, which one write cannot do."""
    together: list[Event] = []
    moved: set[str] = set()
    for event in events:
        if event.moved_from:
            if event.key in moved or event.moved_from[-1] in moved:
                yield together
                together = []
                moved.clear()
            moved.update([event.key, event.moved_from[-1]])
        together.append(event)
    yield together


def _take_back(store: Store, site: str, queues: Sequence[str], events: Sequence[Event], undone: Undone) -> None:
    """`events` are newest first. Their net effect is written, as new events. Doing it twice changes nothing."""
    _check(store, site)
    writes = ItemWrites(store, site, f"{undone.action.id}/undo", store.now(), Undo.DONE)
    current = store.get_items(site, {key for event in events for key in (event.key, *event.moved_from)})
    restored: dict[str, StoredItem | None] = dict(current)
    for event in filter(_restores_item, events):
        if event.moved_from and (item := restored.get(event.key)):
            old_key = event.moved_from[-1]
            restored[old_key] = item.replace(key=old_key)
            writes.moved_from[old_key] = [event.key]
            undone.rekeyed.add(old_key)
        restored[event.key] = event.replaced()
        writes.history[event.key].update(event.history)
    for key, item in restored.items():
        if item:
            writes.put(item)
        elif key in current:
            writes.delete(current[key])
    _distrust(store, queues, {item.task for item in (*current.values(), *writes.items.values())})
    writes.write()
    for kind, key, record in (event.record for event in events if event.record):
        if record is None:
            store.delete_record(kind, site, key)
        else:
            store.put_record(kind, site, key, under_name(record, site))
    _count(current, writes, undone)
    moved_back = {left: key for key, (left,) in writes.moved_from.items()}
    store.put_events(site, [_as_undone(event, moved_back) for event in events])


def _restores_item(event: Event) -> bool:
    """An event that was made from older history does not: it has notes beside it that do."""
    return bool(event.key) and (event.before is not None or event.kind in (EventKind.NEW, EventKind.NOTE))


def _as_undone(event: Event, moved_back: Mapping[str, str]) -> Event:
    return event.replace(undo=Undo.DONE, item_key=moved_back.get(event.item_key, event.item_key))


def _count(current: Mapping[str, StoredItem], writes: ItemWrites, undone: Undone) -> None:
    later = dict(current)
    for key, (left,) in writes.moved_from.items():
        if left in current:
            later[key] = current[left] if left in writes.items else later.pop(left)
    undone.removed.update(later.keys() - writes.items.keys())
    for item in writes.items.values():
        _note(item, later.get(item.key), undone)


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

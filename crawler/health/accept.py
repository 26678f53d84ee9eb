"""`status SITE --accept`: the user vouches for the site's last run."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from crawler.changes import journal
from crawler.changes.journal import accept_action
from crawler.changes.pending import drop_pending, take_proposed_source
from crawler.changes.writes import ItemWrites
from crawler.errors import InputError
from crawler.health.baseline import Baseline
from crawler.health.earlier import held_earlier, held_values, waiting_items
from crawler.health.run_checks import LOST_PAGERS, without_advice
from crawler.items import StoredItem, Values
from crawler.queue import paging
from crawler.runs.records import RUN, TRACK, Outcome, Run, load_run, runs_of, save_run
from crawler.store import Store
from crawler.tasks import LastRead, Note, Status


@dataclass(frozen=True)
class Accepted:
    run: Run
    applied: int
    """The items whose held values are now stored."""
    pages: int = 0
    """The doubted pages that the next run will believe."""


def accept(store: Store, site: str) -> Accepted:
    """Applies the held changes, and makes the run the new normal. After a kill, doing it again finishes it.

    Raises:
        InputError: The site's last run did not finish, or was undone.
    """
    run, applied, pages = _finished_run(store, site), 0, 0
    if run.is_undone:
        raise InputError(f"{site}: its last run was undone, so there is nothing to accept; crawl it again")
    for items in waiting_items(store, site):
        applied += store.atomically(site, partial(_apply, store, run, [item.key for item in items]))
    # Someone who accepts held changes has said nothing of the few stand-ins beside them.
    bad = (Status.FAILED, Status.NO_MATCH)
    for tasks in store.scan_tasks(run.queue, run=run.id, status=bad) if run.queue and not run.suspects else ():
        pages += store.atomically(site, partial(_believe, store, run, [task.id for task in tasks]))
    has_lost_pagers = run.queue and any(name.startswith(LOST_PAGERS) for name in run.counts)
    for tasks in store.scan_tasks(run.queue, status=Status.DONE) if has_lost_pagers else ():
        store.atomically(site, partial(_forget_next_links, store, run, [task.id for task in tasks]))
    return Accepted(store.atomically(site, partial(_make_normal, store, run)), applied, pages)


def accept_earlier(store: Store, site: str, field: str) -> int:
    """Applies what earlier runs held of one field, and counts the items. `accept` leaves those: many are a bad day's.

    Raises:
        InputError: The site's last run did not finish, or nothing of that field is held.
    """

    def apply(keys: Sequence[str]) -> int:
        writes = ItemWrites(store, site, action, run.time(store.now()))
        for item in store.get_items(site, keys).values():
            if field in (held := held_earlier(item, run)):
                _store_values(item, {field: held[field]}, writes, is_new=item.is_held)
                if item.is_held and len(held) == 1:
                    item.is_held, item.tracking.created_in = False, action
        writes.write()
        return len(writes.items)

    run, action = _finished_run(store, site), journal.new_action("accept")
    batches = ([item.key for item in items] for items in waiting_items(store, site))
    if not (applied := sum(store.atomically(site, partial(apply, keys)) for keys in batches)):
        raise InputError(f"{site}: no value of '{field}' is held from an earlier run; see: scrapy status {site}")
    return applied


def _finished_run(store: Store, site: str) -> Run:
    run = max(runs_of(store, site), key=lambda run: max(run.start_time, run.update_time), default=None)
    if run is None or run.outcome not in (Outcome.OK, Outcome.DEGRADED):
        state = f"the last one is {run.outcome}" if run else "there is none"
        raise InputError(f"{site}: only a run that finished can be accepted, and {state}")
    return run


def _apply(store: Store, run: Run, keys: Sequence[str]) -> int:
    writes = ItemWrites(store, run.site, accept_action(run), run.time(store.now()))
    for item in store.get_items(run.site, keys).values():
        held = held_values(item)
        if item.tracking.proposed_in != run.id or not (held or item.is_held):
            continue
        _store_values(item, held, writes, is_new=item.tracking.created_in == run.id)
        if item.is_held:
            item.is_held, item.tracking.created_in = False, accept_action(run)
    writes.write()
    return len(writes.items)


def _store_values(item: StoredItem, values: Values, writes: ItemWrites, is_new: bool) -> None:
    take_proposed_source(item)
    for name, value in values.items():
        if is_new:
            item.values[name] = value
        else:
            writes.change(item, name, value)
    item.change_time = writes.now
    drop_pending(item, values)
    writes.put(item)


def _believe(store: Store, run: Run, ids: Sequence[str]) -> int:
    tasks = [task for task in store.get_tasks(run.queue, ids).values() if task.run == run.id]
    doubted = [task for task in tasks if task.note == Note.DOUBTED]
    unmatched = [task for task in tasks if task.status == Status.NO_MATCH]
    store.put_tasks(run.queue, [task.replace(last_read=LastRead(is_accepted=True)) for task in doubted + unmatched])
    return len(doubted)


def _forget_next_links(store: Store, run: Run, ids: Sequence[str]) -> None:
    paged = []
    for task in store.get_tasks(run.queue, ids).values():
        if task.is_move_check or (task.run != run.id and paging.position_of(task) == 2):  # it would be asked for
            paged.append(task.replace(last_read=None))
        elif task.last_read and task.last_read.next_link:
            paged.append(task.replace(last_read=task.last_read.replace(next_link="")))
    store.put_tasks(run.queue, paged)


def _make_normal(store: Store, run: Run) -> Run:
    run = load_run(store, run.site, run.id) or run
    for kind, key in ((TRACK, run.scope_id), (RUN, run.id)):
        journal.remember_record(store, run.site, accept_action(run), kind, key)
    baseline = Baseline.load(store, run)
    baseline.accept(run)
    baseline.save(store)
    run.accepted, run.problems = True, list(map(without_advice, run.problems))
    save_run(store, run)
    return run

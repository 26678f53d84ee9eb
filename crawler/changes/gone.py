"""Marks as gone the items that a full run should have found and did not."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

from crawler.changes.page_facts import facts_of
from crawler.changes.unread_lists import ANY_LIST, UnreadLists, window_of
from crawler.changes.writes import ItemWrites
from crawler.config.references import each_names
from crawler.health.profile import TIME_TO_BELIEVE
from crawler.items import StoredItem
from crawler.queue.incremental import skipped_run
from crawler.runs.plan import Plan
from crawler.runs.records import Missing, Run, Step
from crawler.store import Store
from crawler.tasks import Note, Status, Task


@dataclass
class Absent:
    """Some of the items that a full run looked for in vain."""

    count: int
    """With those that may still be there, since their own page or list was not read."""
    missing: list[StoredItem] = field(default_factory=list)
    beyond_cap: list[StoredItem] = field(default_factory=list)
    """They left their list just as a capped one grew where it cannot be read."""
    unproven: list[StoredItem] = field(default_factory=list)
    """Their own pages may still be linked from a list that failed, so they wait."""


def unseen_items(store: Store, run: Run) -> Iterator[list[StoredItem]]:
    """The live items that earlier runs with the same `start` and `scope` found, and this one has not."""
    return store.scan_items(run.site, unseen_by=(run.scope_id, run.id))


def absent_items(store: Store, plan: Plan, run: Run) -> Iterator[Absent]:
    windows = {""}
    if each_names(plan.site):
        for tasks in store.scan_tasks(run.queue, run=(run.id, skipped_run(run))):
            windows.update(window_of(plan, task) for task in tasks)
    replaced = {key for suspect in run.suspects for key in suspect.replaces}
    unread = UnreadLists(store, plan, run, [*run.failed_lists, *run.capped_lists])
    for items in unseen_items(store, run):
        # An item from an `each` value that is no longer asked for was not looked for.
        sought = [item for item in items if item.tracking.window in windows and item.key not in replaced]
        tasks_by_id = store.get_tasks(run.queue, {item.task for item in sought})
        absent = Absent(len(sought))
        for item in unread.without_theirs(sought, tasks_by_id):
            task = tasks_by_id.get(item.task)
            if _may_still_be_there(plan, task, run):
                continue
            if task and task.run == run.id and task.http_status in (404, 410):
                absent.missing.append(item)
            elif run.has_cap_grown:
                absent.beyond_cap.append(item)
            elif run.failed_lists and not (_is_a_row(plan, item, task) or is_overdue(item, run)):
                absent.unproven.append(item)
            else:
                absent.missing.append(item)
        yield absent


def _is_a_row(plan: Plan, item: StoredItem, task: Task | None) -> bool:
    return facts_of(plan, task.page if task else item.page).has_rows


def strangers_beyond_caps(store: Store, run: Run, unread_rows: dict[str, int]) -> dict[str, int]:
    """Of each capped list's unread rows, how many are not items that it has shown before."""
    known: Counter[str] = Counter()
    for items in unseen_items(store, run) if any(unread_rows.values()) else ():
        known.update(item.tracking.listed_on for item in items)
    return {head: max(0, rows - known[head]) for head, rows in unread_rows.items()}


def missing_since(item: StoredItem) -> int | None:
    """Since when it has been waiting to be marked gone."""
    since = item.tracking.missing_since
    return since if since > item.update_time and item.gone_time is None else None


def is_overdue(item: StoredItem, run: Run) -> bool:
    since = missing_since(item)
    return since is not None and run.start_time - since >= TIME_TO_BELIEVE


def mark_gone(store: Store, plan: Plan, run: Run) -> Iterator[Step]:
    for absent in absent_items(store, plan, run) if run.is_full else ():
        yield partial(_mark, store, [item.key for item in absent.missing], run.missing)
        if absent.unproven:
            yield partial(_mark, store, [item.key for item in absent.unproven], Missing.HELD)
        if absent.beyond_cap:
            yield partial(_note_beyond_cap, store, [item.key for item in absent.beyond_cap])


def _mark(store: Store, keys: Sequence[str], fate: str, run: Run) -> None:
    writes = ItemWrites(store, run.site, run.id, run.time(store.now()))
    for item in store.get_items(run.site, keys).values():
        if item.gone_time is not None or _is_found(item, run):
            continue
        if fate == Missing.GONE or (fate == Missing.WAITING and is_overdue(item, run)):
            item.gone_time = writes.now
            writes.put(item)
        elif missing_since(item) is None:
            item.tracking.missing_since = run.start_time
            writes.refresh(item)
    writes.write()
    run.add_count("gone", len(writes.items))


def _note_beyond_cap(store: Store, keys: Sequence[str], run: Run) -> None:
    writes = ItemWrites(store, run.site, run.id, run.time(store.now()))
    for item in store.get_items(run.site, keys).values():
        item.tracking.listed_on = ANY_LIST
        writes.refresh(item)
    writes.write()


def _is_found(item: StoredItem, run: Run) -> bool:
    """A run with another `start` may have found it meanwhile."""
    is_found_by_other = next(reversed(item.seen)) != run.scope_id and item.update_time >= run.start_time
    return item.seen.get(run.scope_id) == run.id or is_found_by_other


def _may_still_be_there(plan: Plan, task: Task | None, run: Run) -> bool:
    """A page that was skipped, or could not be read, does not say that its item has gone."""
    if task is None or task.run != run.id:
        return task is not None and task.run == skipped_run(run)
    if task.status == Status.NO_MATCH and task.last_read and facts_of(plan, task.page).has_rows:
        return task.last_read.lost_content  # a list that stays without rows is empty
    return task.status > Status.DONE and task.note != Note.NOT_FOUND

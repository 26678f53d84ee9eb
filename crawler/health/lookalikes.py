"""Doubts, at the end of a run, the pages that each showed one sign of a stand-in and all gave the same values."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from functools import partial
from itertools import chain, islice

from crawler.changes.news import found_by
from crawler.changes.page_facts import facts_of
from crawler.changes.pending import drop_pending
from crawler.changes.writes import ItemWrites
from crawler.health.item_checks import fingerprint
from crawler.health.updates import proposals
from crawler.queue import paging
from crawler.queue.results import doubted
from crawler.runs.plan import Plan
from crawler.runs.records import Run, Step, heartbeat
from crawler.store import Store
from crawler.store.base import BATCH
from crawler.store.events import EventKind
from crawler.tasks import LastRead, Note, Status

_SEVERAL = 3


def doubt_lookalikes(store: Store, plan: Plan, run: Run) -> Iterator[Step]:
    groups: dict[str, list[str]] = defaultdict(list)
    for tasks in store.scan_tasks(run.queue, run=run.id, status=Status.DONE) if run.counts.get("lookalikes") else ():
        for task in tasks:
            if task.last_read and task.last_read.lookalike:
                groups[task.last_read.lookalike].append(task.id)
        yield heartbeat
    stand_ins = {*run.stand_ins, *(mark for mark, ids in groups.items() if len(ids) >= _SEVERAL)}
    for items in proposals(store, run) if stand_ins else ():
        for item in items:
            facts = facts_of(plan, item.page)
            read = item.values | (item.pending or {})
            mark = "" if facts.has_rows else fingerprint(facts, read, item.tracking.proposed_url or item.url)
            groups[mark].append(item.task)
        yield heartbeat
    reason = "it gives the same values as other pages that seem to be stand-ins"
    reasons = {task: reason for mark in stand_ins for task in groups[mark]}
    remaining = iter(reasons.items())
    while batch := dict(islice(remaining, BATCH)):
        yield partial(_doubt_tasks, store, batch)

    ids = set(reasons)
    if run.counts.get("late_doubts") or run.coordination.has_crashed:  # a kill may have come between the two parts
        for tasks in store.scan_tasks(run.queue, run=run.id, status=Status.FAILED, note=Note.DOUBTED):
            ids.update(task.id for task in tasks if not task.is_reread)
    for items in found_by(store, run) if ids else ():
        yield partial(_retract, store, [item.key for item in items if item.task in ids])


def _doubt_tasks(store: Store, reasons: Mapping[str, str], run: Run) -> None:
    tasks = {key: task for key, task in store.get_tasks(run.queue, reasons).items() if task.status == Status.DONE}
    heads = store.get_tasks(run.queue, {paging.head_of(task) for task in tasks.values()})
    written = {key: head.replace(completed_walk=None) for key, head in heads.items()}
    for key, task in tasks.items():
        last = task.last_read or LastRead()
        written[key] = doubted(written.get(key) or task, reasons[key]).task
        written[key].last_read = LastRead(has_content=True, item_key=last.earlier_key or last.item_key)
    store.put_tasks(run.queue, list(written.values()))
    run.add_count("late_doubts", len(tasks))


def _retract(store: Store, keys: Collection[str], run: Run) -> None:
    """Takes back what doubted pages did to these items."""
    writes = ItemWrites(store, run.site, run.id, run.time(store.now()))
    for item in store.get_items(run.site, keys).values():
        if item.tracking.created_in == run.id:
            writes.delete(item)
            run.add_count("new", -1)
            run.add_count(f"new/{item.page}", -1)
            continue
        drop_pending(item)
        returns = store.scan_events(run.site, key=item.key, action=run.id, kinds=[EventKind.BACK])
        for event in chain.from_iterable(returns):
            item.gone_time = event.before.gone_time if event.before else None
        if item.seen.get(run.scope_id) == run.id:
            item.seen[run.scope_id] = ""  # it stays an item of this scope
            run.add_count("unchanged", -1)
            run.add_count(f"known/{item.page}", -1)
        writes.put(item)
    writes.write()

"""After an edit to `start` or `scope`, has the run look for those of the site's items that are still its own."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain

from crawler.health.profile import Profile
from crawler.items import StoredItem, digest
from crawler.queue.incremental import skipped_run
from crawler.runs.plan import Plan
from crawler.runs.records import Run, Step, heartbeat
from crawler.store import Store
from crawler.tasks import Kind


def taken_over(start: str) -> str:
    """The name of the run's count of this start URL's items that it found from another."""
    return f"taken_over/{digest(start)}"


def inherit_items(store: Store, plan: Plan, run: Run) -> Iterator[Step]:
    """Those of the start URLs that remain, if they are within the scope."""
    if not (earlier := _earlier_scope(store, run)):
        return
    roots = _scope_roots(store, run)
    for items in _not_inherited(store, run, earlier):
        sought = [item for item in items if item.start in roots]
        tasks = store.get_tasks(run.coordination.inherits or run.queue, {item.task for item in sought})
        depths = {item.key: tasks[item.task].depth if item.task in tasks else 0 for item in sought}
        keys = [item.key for item in sought if plan.scope.admits(item.url, roots[item.start], depths[item.key])]
        yield partial(_inherit, store, keys)


def inherit_from_replaced_starts(store: Store, run: Run) -> Iterator[Step]:
    """A start URL that was removed has been replaced if the run found at least half of its items."""
    if not (earlier := _earlier_scope(store, run)):
        return
    roots = _scope_roots(store, run)
    skipped: Counter[str] = Counter()
    left: Counter[str] = Counter()
    for items in _not_inherited(store, run, earlier):
        tasks = store.get_tasks(run.queue, {item.task for item in items})
        for item in (item for item in items if item.start not in roots):
            is_skipped = item.task in tasks and tasks[item.task].run == skipped_run(run)
            (skipped if is_skipped else left)[item.start] += 1
        yield heartbeat
    found = {start: skipped[start] + run.counts.get(taken_over(start), 0) for start in {*skipped, *left}}
    replaced = {start for start, count in found.items() if count >= left[start]}
    for items in _not_inherited(store, run, earlier) if replaced else ():
        yield partial(_inherit, store, [item.key for item in items if item.start in replaced])


def _earlier_scope(store: Store, run: Run) -> str:
    earlier = Profile.load(store, run).scope_id
    return "" if earlier == run.scope_id else earlier


def _scope_roots(store: Store, run: Run) -> dict[str, str]:
    """By start URL."""
    tasks = chain.from_iterable(store.scan_tasks(run.queue, run=run.id))
    return {task.root: task.scope_root for task in tasks if task.kind in (Kind.START, Kind.SITEMAP)}


def _not_inherited(store: Store, run: Run, earlier: str) -> Iterator[list[StoredItem]]:
    for items in store.scan_items(run.site, unseen_by=(earlier, run.id)):
        yield [item for item in items if run.scope_id not in item.seen]


def _inherit(store: Store, keys: Sequence[str], run: Run) -> None:
    items = list(store.get_items(run.site, keys).values())
    for item in items:
        item.seen = {run.scope_id: "", **item.seen}
    store.put_items(run.site, items)

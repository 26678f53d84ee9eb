"""Marks as gone the items that a full run should have found and did not."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain

from crawler.changes.page_facts import facts_of
from crawler.changes.writes import ItemWrites
from crawler.config.references import each_names
from crawler.health.profile import TIME_TO_BELIEVE, Profile
from crawler.items import StoredItem, digest
from crawler.queue.incremental import skipped_run
from crawler.queue.paging import head_of
from crawler.runs.plan import Plan
from crawler.runs.records import Missing, Run, Step
from crawler.store import Store
from crawler.tasks import Kind, Note, Status, Task


def unseen_items(store: Store, run: Run) -> Iterator[list[StoredItem]]:
    """The live items that earlier runs with the same `start` and `scope` found, and this one has not."""
    return store.scan_items(run.site, unseen_by=(run.scope_id, run.id))


def window_of(plan: Plan, task: Task) -> str:
    """A digest of the `each` values that led to a task."""
    values = {name: task.data[name] for name in each_names(plan.site) if name in task.data} if task.data else None
    return digest(values) if values else ""


def unfinished_lists(run: Run) -> Iterator[tuple[str, str | None]]:
    """The page types with a list that says it has more, unless the site file asks for the other pages itself."""
    for key in run.counts:
        kind, _, page = key.partition("/")
        if kind == "unfinished" and (f"paged_by_hand/{page}" not in run.counts or f"field_error/{page}" in run.counts):
            yield page, run.samples.get(key)


def unfinished_starts(store: Store, run: Run) -> list[Task] | None:
    """The start pages whose lists were not read to their end.

    None if such a list was reached by a link. Any start page may lead to that, so its items cannot be told from others.
    """
    pages = dict(unfinished_lists(run))
    if not pages:
        return []
    tasks = chain.from_iterable(store.scan_tasks(run.queue, run=run.id))
    ids = {head_of(task) for task in tasks if task.is_unfinished and task.page in pages}
    starts = [task for task in store.get_tasks(run.queue, ids).values() if task.kind == Kind.START]
    return starts if starts and len(starts) == len(ids) else None


def missing_items(store: Store, plan: Plan, run: Run) -> Iterator[tuple[list[StoredItem], int]]:
    """Those that a full run looked for in vain, each batch with a count of the others that may still be there."""
    windows = {""}
    if each_names(plan.site):
        for tasks in store.scan_tasks(run.queue, run=(run.id, skipped_run(run))):
            windows.update(window_of(plan, task) for task in tasks)
    replaced = {key for suspect in run.suspects for key in suspect.replaces}
    unfinished = {(task.root, window_of(plan, task)) for task in unfinished_starts(store, run) or ()}
    for items in unseen_items(store, run):
        # An item from an `each` value that is no longer asked for was not looked for.
        sought = [item for item in items if item.tracking.window in windows and item.key not in replaced]
        tasks_by_id = store.get_tasks(run.queue, {item.task for item in sought})
        of_whole_lists = [item for item in sought if (item.start, item.tracking.window) not in unfinished]
        missing = [item for item in of_whole_lists if not _may_still_be_there(plan, tasks_by_id.get(item.task), run)]
        yield missing, len(sought) - len(missing)


def missing_since(item: StoredItem) -> int | None:
    """Since when it has been waiting to be marked gone."""
    since = item.tracking.missing_since
    return since if since > item.update_time and item.gone_time is None else None


def is_overdue(item: StoredItem, run: Run) -> bool:
    since = missing_since(item)
    return since is not None and run.start_time - since >= TIME_TO_BELIEVE


def mark_gone(store: Store, plan: Plan, run: Run) -> Iterator[Step]:
    for missing, _ in missing_items(store, plan, run) if run.is_full else ():
        yield partial(_mark, store, [item.key for item in missing])


def _mark(store: Store, keys: Sequence[str], run: Run) -> None:
    writes = ItemWrites(store, run.site, run.id, run.time(store.now()))
    for item in store.get_items(run.site, keys).values():
        if item.gone_time is not None or _is_found(item, run):
            continue
        if run.missing == Missing.GONE or (run.missing == Missing.WAITING and is_overdue(item, run)):
            item.gone_time = writes.now
            writes.put(item)
        elif missing_since(item) is None:
            item.tracking.missing_since = run.start_time
            writes.refresh(item)
    writes.write()
    run.add_count("gone", len(writes.items))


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


def inherit_items(store: Store, plan: Plan, run: Run) -> Iterator[Step]:
    """After an edit to `start` or `scope`, the run looks for those of the site's items that are still within them."""

    def inherit(keys: Sequence[str], run: Run) -> None:
        items = list(store.get_items(run.site, keys).values())
        for item in items:
            item.seen = {run.scope_id: "", **item.seen}
        store.put_items(run.site, items)

    earlier = Profile.load(store, run).scope_id
    if earlier in ("", run.scope_id):
        return
    starts = store.scan_tasks(run.queue, run=run.id)
    roots = {
        task.root: task.scope_root for tasks in starts for task in tasks if task.kind in (Kind.START, Kind.SITEMAP)
    }
    for items in store.scan_items(run.site, unseen_by=(earlier, run.id)):
        tasks = store.get_tasks(run.coordination.inherits or run.queue, {item.task for item in items})
        sought = [item for item in items if item.start in roots and run.scope_id not in item.seen]
        depths = {item.key: tasks[item.task].depth if item.task in tasks else 0 for item in sought}
        keys = [item.key for item in sought if plan.scope.admits(item.url, roots[item.start], depths[item.key])]
        yield partial(inherit, keys)

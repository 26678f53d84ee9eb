"""Commits task results: their items, then the links that they found, then their own statuses."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from crawler.changes.merge import ItemMerge
from crawler.queue import lists, lost_pagers, paging, searches
from crawler.queue.batch import TaskBatch
from crawler.queue.early_stop import PageRows
from crawler.queue.incremental import is_in_run
from crawler.queue.results import TaskResult, doubted
from crawler.queue.shared_details import admit_links
from crawler.snapshots.keeping import PageKeeper
from crawler.tasks import Kind, Note, Sighting, Status, Task

_GAP_LIFE = 14 * 86_400_000
"""Longer than a site is likely to stay broken."""


def commit(batch: TaskBatch, results: Sequence[TaskResult], keeper: PageKeeper) -> None:
    """After an outage it can be done again with the same results."""
    batch.load(
        task_id
        for result in results
        for task in (result.task, result.moved_to, *result.children, *result.next)
        if task
        for task_id in (task.id, paging.head_of(task))
    )
    results = [searches.unless_from_another_search(batch, result) for result in results]
    results = [_without_new_keyless_rows(batch, result) if result.task.is_reread else result for result in results]
    items = ItemMerge(batch.store, batch.plan, batch.run, batch.now, results)
    results = [_unless_doubted(result, items) for result in results]
    for result in results:
        _add(batch, result, items)
    pages = [(result.task, result.kept) for result in results if result.kept and not result.task.is_move_check]
    keeper.write(pages, batch.now)
    items.write()
    batch.counts.update(items.counts)
    batch.samples |= items.samples
    batch.write()


def _unless_doubted(result: TaskResult, items: ItemMerge) -> TaskResult:
    reason = items.doubt(result)
    return replace(doubted(result.task.replace(), reason), kept=result.kept) if reason else result


def _add(batch: TaskBatch, result: TaskResult, items: ItemMerge) -> None:
    if result.is_part:
        items.add(result)
        admit_links(batch, result.children, result.task.is_reread)
        batch.counts.update(result.counts)
        return
    before = batch.get(result.task.id)
    task = batch.close(result.task)
    had_gap = bool(task.last_read and task.last_read.has_gap)
    if signs := result.signs:
        task.last_read = signs.last_read
        if batch.plan.site.incremental and signs.is_one_item and signs.lost:
            _note_gap(batch, task)
            result = replace(result, counts=Counter()) if had_gap else result  # one gap is no fall in a fill rate
    task.moved_to = result.moved_to.id if result.moved_to else ""
    if result.moved_to and not task.is_move_check and not _claim(batch, result.moved_to, task):
        task.note = Note.LEFT_OUT
        task.reason = "it redirects to a page that is read anyway"
        result = replace(result, items=[], counts=Counter())
    if before is None or before.run != task.run or before.status <= Status.RUNNING:  # else it has been counted
        batch.counts["visited"] += 1
        if not task.is_reread:
            batch.counts.update(result.counts)
            batch.samples |= result.samples
    if result.unlinked:
        lost_pagers.weigh_second_page(batch, task, result.unlinked)
    if task.is_move_check or result.is_put_off:
        return
    item_sightings = items.add(result)
    link_sightings = admit_links(batch, result.children, task.is_reread)
    page = batch.plan.site.pages.get(task.page)
    if page and task.kind != Kind.SITEMAP and (page.next or task.position):
        rows = _rows(batch, result, item_sightings, link_sightings)
        lists.page_on(batch, task, result, rows)


def _note_gap(batch: TaskBatch, task: Task) -> None:
    """A new page that lacks a usual field is read again for some days, or a bad day's gap would stay for good."""
    if task.last_read and batch.now - task.create_time < _GAP_LIFE:
        task.version = ""
        task.last_read.has_gap = True


def _without_new_keyless_rows(batch: TaskBatch, result: TaskResult) -> TaskResult:
    """Such a row is known by its values, so one whose counter has moved since the first reading would be doubled."""
    page = batch.plan.site.pages.get(result.task.page)
    if not page or not page.rows or page.key:
        return result
    return replace(result, items=[], unchanged=[item.key for item in result.items])


def _claim(batch: TaskBatch, target: Task, redirecting: Task) -> bool:
    """Whether the page that was redirected to is this result's to store."""
    if is_in_run(batch.get(target.id), batch.run):
        batch.admit(target)
        return False
    if redirecting.page in batch.plan.open_ended:
        done = target.replace(status=Status.DONE, run=batch.run.id, version=redirecting.version, page_limit_key="")
        done.note = Note.LEFT_OUT
        done.reason = "it was read through a redirect"
        done.create_time = batch.now
        batch.close(done)
    return True


def _rows(
    batch: TaskBatch, result: TaskResult, items: Sequence[Sighting], links: Sequence[tuple[str, Sighting]]
) -> PageRows:
    """A list's rows are its detail links and items or, where it has no `rows`, its links to pages of one item."""
    if not batch.plan.site.incremental:
        return PageRows([], 0, may_hide_news=True)
    has_rows = bool(batch.plan.site.pages[result.task.page].rows)
    is_skippable = batch.plan.is_skippable
    counted = [
        (link, sighting)
        for link, sighting in zip(result.children, links, strict=True)
        if link.kind == Kind.DETAIL or (not has_rows and is_skippable(link))
    ]
    sightings = [sighting for _, sighting in counted]
    if has_rows or not links:
        sightings += [(item.key, sighting) for item, sighting in zip(result.items, items, strict=True)]
        sightings += [(key, Sighting.KNOWN) for key in result.unchanged]
    dropped = sum(count for name, count in result.counts.items() if name.startswith(("dropped", "incomplete/")))
    return PageRows(sightings, dropped, result.was_split or not all(is_skippable(link) for link, _ in counted))

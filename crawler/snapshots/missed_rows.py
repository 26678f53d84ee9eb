"""Rows that today's site file finds on kept pages, and that the site file of their day missed."""

from collections.abc import Iterator, Sequence

from crawler.changes.page_facts import facts_of
from crawler.changes.unread_lists import window_of
from crawler.items import Item, StoredItem
from crawler.runs.plan import Plan
from crawler.runs.records import Run, runs_of
from crawler.snapshots.notes import Notes
from crawler.store import Store
from crawler.store.pages import KeptPage
from crawler.tasks import Note, Status, Task


class MissedRows:
    def __init__(self, store: Store, plan: Plan, notes: Notes) -> None:
        self._store = store
        self._plan = plan
        self._notes = notes
        self._runs = {run.id: run for run in runs_of(store, plan.site.name)}
        self._last = next(reversed(self._runs.values()), None)
        self._undone = {run.id: run for run in self._runs.values() if run.is_undone}
        self._unsure_types: set[str] = set()
        self._unsure_pages: set[str] = set()
        self.unfetched: set[str] = set()
        """The detail pages of such rows that no run has asked for."""

    def _may_be_on(self, kept: KeptPage) -> bool:
        """Whether the page was read with another site file than today's, or matched nothing."""
        is_edited = kept.task.version != self._plan.versions[kept.task.page]
        return not kept.is_doubted and (is_edited or kept.task.status == Status.NO_MATCH)

    def is_current(self, kept: KeptPage) -> bool:
        """Whether the site still has the page, and in this version, as far as its last run knows."""
        if not (self._last and self._last.queue and self._notes.is_latest(kept)):
            return False
        task = self._store.get_tasks(self._last.queue, [kept.task.id]).get(kept.task.id)
        return task is not None and task.status in (Status.DONE, Status.NO_MATCH) and task.note == Note.NONE

    def is_undone(self, kept: KeptPage) -> bool:
        """Whether only runs that were taken back have read this version."""
        is_last = kept.task.run in self._undone
        return is_last and any(run.start_time <= kept.first_time <= run.update_time for run in self._undone.values())

    def add(self, kept: KeptPage, rows: Sequence[Item], stored: Sequence[StoredItem], has_unpaired: bool) -> None:
        """`rows` are those that none of the page's `stored` items answers to. They are gone if all of those are."""
        known = self._store.get_items(self._plan.site.name, [row.key for row in rows])
        if not (self._last and self._may_be_on(kept) and (rows := [row for row in rows if row.key not in known])):
            return
        if kept.task.is_reread and not stored and facts_of(self._plan, kept.task.page).is_keyed_by_values:
            return  # a second look at rows whose counters have moved
        run = self._runs.get(kept.task.run)
        if has_unpaired:
            self._unsure_types.add(kept.task.page)  # they may be those items, under other keys
        if (run and not _is_trusted(run)) or any(item.pending and item.gone_time for item in stored):
            self._unsure_pages.add(kept.id)
        is_gone = not self.is_current(kept) and all(item.gone_time for item in stored)
        gone_time = max((item.gone_time or 0 for item in stored), default=None) if is_gone else None
        self._notes.add_missed(self._as_item(kept, row, run or self._last, gone_time) for row in rows)

    def add_links(self, kept: KeptPage, links: Sequence[Task]) -> None:
        ids = {link.id for link in links if link.row}
        if ids and self._last and self._may_be_on(kept) and self.is_current(kept):
            self.unfetched |= ids - self._store.get_tasks(self._last.queue, ids).keys()

    def _as_item(self, kept: KeptPage, row: Item, run: Run, gone_time: int | None) -> StoredItem:
        values = {name: None if name in self._plan.file_fields else value for name, value in row.values.items()}
        item = StoredItem(row.key, row.page, row.url, values, kept.first_time, kept.time, kept.time, gone_time)
        item.task = kept.task.id
        item.start = kept.task.root
        item.kept_page = kept.id
        item.seen = {run.scope_id: kept.task.run}
        item.tracking.window = window_of(self._plan, kept.task)
        return item

    def __iter__(self) -> Iterator[tuple[StoredItem, bool]]:
        """Once all pages have been read: each as an item, and whether it can be stored without a crawl."""
        for item in self._notes.missed():
            yield item, item.page not in self._unsure_types and item.kept_page not in self._unsure_pages


def _is_trusted(run: Run) -> bool:
    has_suspect_fields = not run.accepted and not all(suspect.keys for suspect in run.suspects)
    return bool(run.end_time) and not run.is_undone and not has_suspect_fields

"""What an incremental run may leave alone, and what it must take from the store.

No gap can last: a task that is not done, or is stale, is taken up again unless its list was read whole without it.
"""

from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime

from crawler.items import from_datetime
from crawler.queue import paging
from crawler.runs.plan import Plan
from crawler.runs.records import Run
from crawler.store import Store
from crawler.tasks import Kind, Note, Status, Task, Walk

WHOLE_WALK_AFTER = int(6.5 * 86_400_000)
"""Short of a week, so that a daily run that starts a minute early does not put it off."""


def skipped_run(run: Run) -> str:
    """The `Task.run` of tasks that a page led to, and that were done already."""
    return f"{run.id}/skipped"


def is_in_run(task: Task | None, run: Run) -> bool:
    return task is not None and task.run.startswith(run.id)


def distrust(task: Task) -> Task:
    """A copy that the next run reads again, unconditionally, and whose list it walks whole."""
    return task.replace(version="", completed_walk=None, fetched=None)


class Freshness:
    def __init__(self, plan: Plan, run: Run) -> None:
        self._plan = plan
        self._run = run
        self._incremental = plan.site.incremental
        refresh = self._incremental and self._incremental.refresh
        self._stale_before = run.start_time - refresh * 1000 if refresh else 0

    def may_skip(self, link: Task, stored: Task) -> bool:
        since = self._plan.read_since
        is_just_read = since is not None and stored.update_time >= since
        if not (self._incremental or is_just_read) or not self._plan.is_skippable(link):
            return False
        return self._is_fresh(stored) and not has_newer_lastmod(link.lastmod, stored)

    def is_valid(self, walk: Walk | None, page: str) -> bool:
        """Whether a list may stop early on the strength of its last walk."""
        earliest = max(self._stale_before, self._run.start_time - WHOLE_WALK_AFTER)
        return walk is not None and walk.version == self._plan.versions[page] and walk.time >= earliest

    def was_read_whole(self, head: Task | None) -> bool:
        """Whether this run saw every link of a page, or of the list that it begins."""
        if head is None or head.run != self._run.id or head.status != Status.DONE or head.note == Note.LEFT_OUT:
            return False
        page = self._plan.site.pages.get(head.page)
        walk = head.completed_walk
        if head.kind == Kind.SITEMAP or not (page and page.next):
            return True
        return walk is not None and walk.time == self._run.start_time and not walk.is_cut

    def without_unlisted(self, store: Store, tasks: Sequence[Task]) -> list[Task]:
        """Of tasks that this run has not met, those that a full run might still have."""
        heads = store.get_tasks(self._run.queue, {task.found_on for task in tasks}) if tasks else {}
        return [task for task in tasks if not self.was_read_whole(heads.get(task.found_on))]

    def is_owed(self, task: Task) -> bool:
        """Whether a task that no page has led to in this run is to be done all the same."""
        page = self._plan.site.pages.get(task.page)
        if page and paging.is_where_a_walk_was_cut(task):
            return True
        # Any other later page of a list is reached from its first, since rows move from page to page between runs.
        if not task.run or task.kind in (Kind.START, Kind.SITEMAP, Kind.NEXT) or not (page or task.kind == Kind.FILE):
            return False
        if task.note == Note.LEFT_OUT:
            return False
        is_list_due = bool(page and page.next and not self.is_valid(task.completed_walk, task.page))
        return is_list_due or not self._is_fresh(task)

    def _is_fresh(self, task: Task) -> bool:
        is_done = task.status == Status.DONE and task.note != Note.LEFT_OUT
        return is_done and task.version == self._plan.versions[task.page] and task.update_time >= self._stale_before


def has_newer_lastmod(lastmod: str, stored: Task) -> bool:
    """Against the task's last `lastmod`, or where it has had none, the time when it was read."""
    if not lastmod or stored.lastmod:
        return bool(lastmod) and lastmod != stored.lastmod
    moment = lastmod_time(lastmod)
    return moment is None or moment > stored.update_time


def lastmod_time(lastmod: str) -> int | None:
    with suppress(ValueError, OverflowError):
        moment = datetime.fromisoformat(lastmod)
        return from_datetime(moment.replace(tzinfo=moment.tzinfo or UTC))
    return None

"""What an incremental run may leave alone, and what it must take from the store.

No gap can last, for two reasons. A task that is not done, or is stale, is taken up again whether or not a page
leads to it. And a list may stop early only if its last walk was complete (see `Task.completed_walk`), or if the
rest of it, which `max_pages` cut off, is owed.
"""

from crawler.runs.plan import Plan
from crawler.runs.queue import paging
from crawler.runs.queue.results import TaskResult
from crawler.tasks import Kind, Note, Status, Task, Walk


class Freshness:
    def __init__(self, plan: Plan, now: int) -> None:
        self._plan, self._now = plan, now
        self._incremental = plan.site.incremental
        refresh = self._incremental and self._incremental.refresh
        self._stale_before = now - refresh * 1000 if refresh else 0

    def may_skip(self, link: Task, stored: Task) -> bool:
        return self._incremental is not None and self._plan.is_skippable(link) and self._is_fresh(stored)

    def may_stop(self, visit: TaskResult, known_items: list[bool], known_links: list[tuple[Task, bool]]) -> bool:
        """Whether paging stops at this page."""
        if self._incremental is None or not self._is_valid(paging.last_walk(visit.task), visit.task.page):
            return False
        by_rows = bool(self._plan.site.pages[visit.task.page].rows)
        links = [
            (task, known)
            for task, known in known_links
            if task.kind == Kind.DETAIL or (not by_rows and self._plan.is_skippable(task))
        ]
        # A row that leads to a list may hold news though it is known itself.
        verdicts = [known and self._plan.is_skippable(task) for task, known in links]
        verdicts += known_items if by_rows or not known_links else []
        return bool(verdicts) and all(verdicts)

    def whole_walk(self, page: str) -> Walk:
        """What a list's first page keeps of a walk that reached the end."""
        return Walk(self._plan.versions[page], self._now)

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
        return not self._is_fresh(task) or bool(
            page and page.next and not self._is_valid(task.completed_walk, task.page)
        )

    def _is_fresh(self, task: Task) -> bool:
        is_done = task.status == Status.DONE and task.note != Note.LEFT_OUT
        return is_done and task.version == self._plan.versions[task.page] and task.update_time >= self._stale_before

    def _is_valid(self, walk: Walk | None, page: str) -> bool:
        return walk is not None and walk.version == self._plan.versions[page] and walk.time >= self._stale_before

"""A run's failed and unmatched tasks, sorted by the findings that they may lead to."""

from collections import Counter, defaultdict
from collections.abc import Container

from crawler.changes.unread_lists import MOST_UNREAD
from crawler.queue.paging import head_of
from crawler.runs.findings import Code
from crawler.runs.plan import Plan
from crawler.runs.records import Run
from crawler.store import Store
from crawler.tasks import Kind, Note, Status, Task

LIST_CODES = (Code.LIST_FAILED, Code.LIST_NOT_FOUND, Code.LIST_UNMATCHED)
_NO_OUTAGE = (400, 401, 404, 405, 410)
"""Answers that asking again will not change."""


class BadPages:
    def __init__(self, store: Store, plan: Plan, run: Run) -> None:
        tally = store.count_tasks(run.queue, ["status", "note"], run=run.id)
        self.asked = tally.total() - tally[Status.DONE, Note.LEFT_OUT]
        self.bad = 0
        """All but those that were not found."""
        self.new_and_doubted = 0
        self.counts: Counter[Code] = Counter()
        self.examples: dict[Code, Task] = {}
        self._heads: dict[Code, set[str]] = defaultdict(set)
        self._hiding: set[str] = set()
        """The first pages of lists with an unread page that leads to others."""
        for tasks in store.scan_tasks(run.queue, run=run.id, status=(Status.FAILED, Status.NO_MATCH)):
            for task in tasks:
                self._sort(plan, task)
                self.new_and_doubted += task.note == Note.DOUBTED and task.create_time >= run.start_time
        self.known = store.count_tasks(run.queue).total() if run.is_sample and self.bad else 0
        """All that an incremental site's queue holds."""
        if not run.counts.get("starts_read"):
            for task in store.find_tasks(run.queue, 1, run=run.id, status=Status.DONE):
                self._add(Code.START_INVALID, task)

    def _sort(self, plan: Plan, task: Task) -> None:
        page = plan.site.pages.get(task.page)
        has_failed = task.status == Status.FAILED
        is_doubted = task.note == Note.DOUBTED
        had_content = bool(task.last_read and task.last_read.has_content)
        is_list = bool(page and (page.rows or page.next or not plan.site.stores(task.page))) and plan.has_fixed_fields
        is_vital = task.kind in (Kind.START, Kind.SITEMAP) or (task.kind == Kind.NEXT and has_failed)
        if is_vital or (is_list and had_content and (is_doubted or not has_failed)):
            failed = Code.LIST_NOT_FOUND if task.http_status in _NO_OUTAGE else Code.LIST_FAILED
            self._add(failed if has_failed else Code.LIST_UNMATCHED, task)
        elif task.note != Note.NOT_FOUND:
            self._add(Code.PAGES_FAILED, task)
        elif task.kind == Kind.DETAIL and not task.requeued:
            self._add(Code.DEAD_LINKS, task)
        if task.http_status == 403:
            self._add(Code.USER_AGENT_REFUSED, task)
        if is_doubted or not has_failed:
            self._add(Code.PAGES_DOUBTED if is_doubted else Code.PAGES_UNMATCHED, task)
        if task.note == Note.NOT_FOUND:
            return
        self.bad += 1
        leads_on = task.kind == Kind.SITEMAP or (page and page.leads_on)
        is_new_leaf = is_doubted and not (had_content or is_list) and task.kind in (Kind.FOLLOW, Kind.DETAIL)
        has_lost_links = not is_new_leaf if has_failed else task.last_read and task.last_read.lost_content
        if leads_on and has_lost_links and len(self._hiding) <= MOST_UNREAD:
            self._hiding.add(head_of(task))

    def _add(self, code: Code, task: Task) -> None:
        self.counts[code] += 1
        self.examples.setdefault(code, task)
        if len(self._heads[code]) <= MOST_UNREAD:
            self._heads[code].add(head_of(task))

    def unread_lists(self, accepted: Container[str] = ()) -> set[str]:
        """Their first pages. A list whose finding is among the `accepted` codes counts as empty."""
        return self._hiding.union(*(self._heads[code] for code in LIST_CODES if code not in accepted))

    def cite(self, code: Code) -> str:
        example = self.examples[code]
        return f"{example.url} ({example.reason})" if example.url else example.reason

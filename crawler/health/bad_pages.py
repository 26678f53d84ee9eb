"""A run's failed and unmatched tasks, sorted by what each says of the run."""

from collections import Counter, defaultdict
from collections.abc import Container
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Self

from crawler.changes.unread_lists import MOST_UNREAD
from crawler.queue.paging import head_of
from crawler.runs.findings import Code
from crawler.runs.plan import Plan
from crawler.runs.records import Run
from crawler.store import Store
from crawler.tasks import Kind, Note, Status, Task

_NO_OUTAGE = (400, 401, 404, 405, 410)
"""Answers that asking again will not change."""


class Group(Enum):
    """Each task is in one of the first five, but for a page that was not found, and may be in some of the rest."""

    FAILED_LIST = auto()
    REFUSED_LIST = auto()
    UNMATCHED_LIST = auto()
    DEAD_LINK = auto()
    OTHER = auto()
    BAD = auto()
    """All but those that were not found."""
    UNMATCHED = auto()
    DOUBTED = auto()
    NEW_AND_DOUBTED = auto()
    FORBIDDEN = auto()
    LEFT_OUT = auto()
    HIDING = auto()
    """It leads to others, and could not be read."""


LIST_CODES = {
    Group.FAILED_LIST: Code.LIST_FAILED,
    Group.REFUSED_LIST: Code.LIST_NOT_FOUND,
    Group.UNMATCHED_LIST: Code.LIST_UNMATCHED,
}


@dataclass
class BadPages:
    asked: int = 0
    """All the pages that the run asked for."""
    known: int = 0
    """All that an incremental site's queue holds."""
    counts: Counter[Group] = field(default_factory=Counter)
    examples: dict[Group, Task] = field(default_factory=dict)
    _heads: dict[Group, set[str]] = field(default_factory=lambda: defaultdict(set))

    @classmethod
    def of(cls, store: Store, plan: Plan, run: Run) -> Self:
        tally = store.count_tasks(run.queue, ["status", "note"], run=run.id)
        pages = cls(tally.total() - tally[Status.DONE, Note.LEFT_OUT])
        for tasks in store.scan_tasks(run.queue, run=run.id, status=(Status.FAILED, Status.NO_MATCH)):
            for task in tasks:
                pages._sort(plan, task)
                if task.note == Note.DOUBTED and task.create_time >= run.start_time:
                    pages._add(Group.NEW_AND_DOUBTED, task)
        if run.is_sample and pages.counts[Group.BAD]:
            pages.known = store.count_tasks(run.queue).total()
        if not run.counts.get("starts_read"):
            for task in store.find_tasks(run.queue, 1, run=run.id, status=Status.DONE):
                pages._add(Group.LEFT_OUT, task)
        return pages

    def _sort(self, plan: Plan, task: Task) -> None:
        page = plan.site.pages.get(task.page)
        has_failed = task.status == Status.FAILED
        is_doubted = task.note == Note.DOUBTED
        had_content = bool(task.last_read and task.last_read.has_content)
        is_list = bool(page and (page.rows or page.next or not plan.site.stores(task.page))) and plan.has_fixed_fields
        is_vital = task.kind in (Kind.START, Kind.SITEMAP) or (task.kind == Kind.NEXT and has_failed)
        if is_vital or (is_list and had_content and (is_doubted or not has_failed)):
            failed = Group.REFUSED_LIST if task.http_status in _NO_OUTAGE else Group.FAILED_LIST
            self._add(failed if has_failed else Group.UNMATCHED_LIST, task)
        elif task.note != Note.NOT_FOUND:
            self._add(Group.OTHER, task)
        elif task.kind == Kind.DETAIL and not task.requeued:
            self._add(Group.DEAD_LINK, task)
        if task.http_status == 403:
            self._add(Group.FORBIDDEN, task)
        if is_doubted or not has_failed:
            self._add(Group.DOUBTED if is_doubted else Group.UNMATCHED, task)
        if task.note == Note.NOT_FOUND:
            return
        self._add(Group.BAD, task)
        if task.kind == Kind.SITEMAP or (page and page.leads_on):
            is_new_leaf = is_doubted and not (had_content or is_list) and task.kind in (Kind.FOLLOW, Kind.DETAIL)
            if not is_new_leaf if has_failed else task.last_read and task.last_read.lost_content:
                self._add(Group.HIDING, task)

    def _add(self, group: Group, task: Task) -> None:
        self.counts[group] += 1
        self.examples.setdefault(group, task)
        if len(self._heads[group]) <= MOST_UNREAD:
            self._heads[group].add(head_of(task))

    def unread_lists(self, accepted: Container[str] = ()) -> set[str]:
        """Their first pages. A list whose finding is among the `accepted` codes counts as empty."""
        groups = [group for group, code in LIST_CODES.items() if code not in accepted]
        return self._heads[Group.HIDING].union(*(self._heads[group] for group in groups))

    def list_kind(self, group: Group) -> str:
        kind = self.examples[group].kind
        return "start" if kind in (Kind.START, Kind.SITEMAP) else "next" if kind == Kind.NEXT else "list"

    def cite(self, group: Group) -> str:
        example = self.examples[group]
        return f"{example.url} ({example.reason})" if example.url else example.reason

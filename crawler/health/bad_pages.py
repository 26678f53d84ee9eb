"""A run's failed and unmatched tasks, sorted by what each says of the run."""

from collections import Counter
from dataclasses import dataclass, field

from crawler.runs.plan import Plan
from crawler.runs.records import Run
from crawler.store import Store
from crawler.tasks import Kind, Note, Status, Task


@dataclass
class BadPages:
    """The groups overlap."""

    asked: int = 0
    """All the pages that the run asked for."""
    known: int = 0
    """All that an incremental site's queue holds."""
    hides_others: bool = False
    """Whether a page that leads to others could not be read."""
    counts: Counter[str] = field(default_factory=Counter)
    examples: dict[str, Task] = field(default_factory=dict)

    @classmethod
    def of(cls, store: Store, plan: Plan, run: Run) -> "BadPages":
        tally = store.count_tasks(run.queue, ["status", "note"], run=run.id)
        pages = cls(tally.total() - tally[Status.DONE, Note.LEFT_OUT])
        for tasks in store.scan_tasks(run.queue, run=run.id, status=(Status.FAILED, Status.NO_MATCH)):
            for task in tasks:
                pages._sort(plan, task)
                if task.note == Note.DOUBTED and task.create_time >= run.start_time:
                    pages._add("new and doubted", task)
        if run.is_sample and pages.counts["bad"]:
            pages.known = store.count_tasks(run.queue).total()
        if not run.counts.get("starts_read"):
            for task in store.find_tasks(run.queue, 1, run=run.id, status=Status.DONE):
                pages._add("left out", task)
        return pages

    def _sort(self, plan: Plan, task: Task) -> None:
        page, last = plan.site.pages.get(task.page), task.last_read
        has_failed, is_doubted = task.status == Status.FAILED, task.note == Note.DOUBTED
        leads_on = task.kind == Kind.SITEMAP or bool(page and page.leads_on)
        had_content = bool(last and last.has_content)
        is_list = bool(page and (page.rows or page.next or not plan.site.stores(task.page))) and plan.has_fixed_fields
        if task.kind in (Kind.START, Kind.SITEMAP):
            self._add("start" if has_failed else "unmatched start", task)
        elif task.kind == Kind.NEXT and has_failed:
            self._add("next", task)
        elif is_list and had_content and (is_doubted or not has_failed):
            self._add("list", task)
        elif task.note != Note.NOT_FOUND:
            self._add("other", task)
        elif task.kind == Kind.DETAIL and not task.requeued:
            self._add("dead links", task)
        if task.http_status == 403:
            self._add("refused", task)
        if is_doubted:
            self._add("doubted", task)
        if task.note != Note.NOT_FOUND:
            self._add("bad", task)
            is_new_leaf = is_doubted and not had_content and not is_list and task.kind in (Kind.FOLLOW, Kind.DETAIL)
            is_hiding = not is_new_leaf if has_failed else bool(last and last.lost_content)
            self.hides_others |= leads_on and is_hiding

    def _add(self, group: str, task: Task) -> None:
        self.counts[group] += 1
        self.examples.setdefault(group, task)

    def cite(self, group: str) -> str:
        example = self.examples[group]
        return f"{example.url} ({example.reason})" if example.url else example.reason

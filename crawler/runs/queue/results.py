"""What became of a task: the one unit that is committed to the store."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from crawler.items import Item, Values, digest, is_empty
from crawler.loaders.reader import stored_values
from crawler.runs.plan import Plan
from crawler.runs.queue import paging
from crawler.secrets import SECRETS
from crawler.tasks import Fetched, Kind, Link, Note, PageResult, Status, Task

_REMEMBERED_LINKS = 100_000


@dataclass(slots=True)
class TaskResult:
    task: Task
    """With its new status."""
    items: list[Item] = field(default_factory=list)
    children: list[Task] = field(default_factory=list)
    next: list[Task] = field(default_factory=list)
    """Candidates for its list's following page."""
    counts: Counter[str] = field(default_factory=Counter)
    samples: dict[str, str] = field(default_factory=dict)
    unchanged: list[str] = field(default_factory=list)
    """Keys of items that the server says have not changed."""
    moved_to: Task | None = None
    """Under `follow: all`, the task of the URL that it redirected to."""


class ResultBuilder:
    """Makes visits. `task` is as it is stored, and `plain` the same with its secrets revealed."""

    def __init__(self, plan: Plan) -> None:
        self._plan, self._scope, self.secrets = plan, plan.scope, plan.secrets
        self._offered: dict[Any, dict[str, int]] = {}
        self._offered_count = 0

    def failed(self, task: Task, reason: str, http_status: int = 0) -> TaskResult:
        task.http_status, not_found = http_status, http_status in (404, 410)
        if not_found and paging.is_counted(task):
            return TaskResult(_closed(task, Status.DONE, reason="the end of its list"))
        return TaskResult(_closed(task, Status.FAILED, Note.NOT_FOUND if not_found else Note.NONE, reason))

    def left_out(self, task: Task, plain: Task, reason: str) -> TaskResult:
        items = self._row_alone(plain) if task.kind == Kind.DETAIL else []
        return TaskResult(_closed(task, Status.DONE, Note.LEFT_OUT, reason), items, counts=Counter(left_out=1))

    def not_modified(self, task: Task) -> TaskResult:
        return TaskResult(
            self._done(task), unchanged=task.fetched.item_keys if task.fetched else [], counts=Counter(not_modified=1)
        )

    def downloaded(self, task: Task, fetched: Fetched) -> TaskResult:
        task.fetched = fetched
        return TaskResult(self._done(task), counts=Counter(files=1))

    def read(self, task: Task, plain: Task, url: str, result: PageResult) -> TaskResult:
        """`url` is the page's, after redirects."""
        if paging.is_past_end(task, result.signature):
            # A page that the site itself linked to may lack links and still be an item.
            is_real = result.items and not result.signature and not paging.is_counted(task)
            return TaskResult(_closed(task, Status.DONE, reason="the end of its list"), result.items if is_real else [])
        if task.root == task.url and task.depth == 0 and url != plain.url:
            plain = replace(plain, scope_root=self._scope.anchor(url))
        closed = self._done(task) if result.matched else _closed(task, Status.NO_MATCH, reason=_why_unmatched(result))
        visit = TaskResult(
            closed, result.items, counts=result.counts, samples=self._plan.secrets.hide_in(result.samples)
        )
        if task.kind in (Kind.START, Kind.SITEMAP):
            visit.counts["starts_read"] += 1
        depth = 0 if task.kind == Kind.SITEMAP else task.depth + 1
        # A page that stores nothing would lose the row that was carried to it.
        passed_on = None if task.kind == Kind.SITEMAP or self._plan.site.pages[task.page].stored_fields else plain.row
        for link in result.links:
            row = link.row or passed_on
            child, is_admitted = self._child(link, plain, url, depth, row)
            if is_admitted:
                visit.children.append(child)
            else:
                visit.counts["left_out"] += 1
                visit.items += self._row_alone(self._plan.unmasked(child)) if link.row else []
        for page, targets in result.follow.items():
            self._follow(visit, plain, url, page, targets, depth, passed_on)
        if result.matched or result.signature:
            self._next(visit, plain, url, result)
        if task.page in self._plan.open_ended and url != plain.url and task.body is None and task.kind != Kind.SITEMAP:
            self._move(visit, plain, url)
        return visit

    def add_files(self, visit: TaskResult, plain: Task, item: Item) -> None:
        for name in self._plan.file_fields:
            for file in files_in(item.values.get(name)):
                link = Link(file["url"], "", Kind.FILE)
                visit.children.append(self._plan.child_task(link, plain, item.url, plain.depth))

    def _child(self, link: Link, plain: Task, referer: str, depth: int, row: Item | None) -> tuple[Task, bool]:
        link.url = self._scope.clean(link.url, link.kind)
        is_admitted = link.kind == Kind.SITEMAP or self._scope.admits(link.url, plain.scope_root, depth)
        return self._plan.child_task(link, plain, referer, depth, row), is_admitted

    def _follow(
        self, visit: TaskResult, plain: Task, referer: str, page: str, targets: list[str], depth: int, row: Item | None
    ) -> None:
        # Most links of a page were on the last one too. An incremental list must see them all, to tell what is new.
        must_see_all = self._plan.site.incremental and self._plan.site.pages[plain.page].next
        offered = {} if must_see_all else self._offered_from(page, plain, row)
        any_link = page in self._plan.open_ended
        for target in [target for target in targets if offered.get(target, depth + 1) > depth]:
            is_first_sight = target not in offered
            offered[target] = depth
            self._offered_count += 1
            url = self._scope.clean(target, Kind.FOLLOW)
            if self._scope.admits(url, plain.scope_root, depth, any_link=any_link):
                visit.children.append(self._plan.child_task(Link(url, page, Kind.FOLLOW), plain, referer, depth, row))
            elif is_first_sight:
                visit.counts["left_out"] += 1

    def _offered_from(self, page: str, plain: Task, row: Item | None) -> dict[str, int]:
        if self._offered_count > _REMEMBERED_LINKS:
            self._offered, self._offered_count = {}, 0
        return self._offered.setdefault(
            (page, plain.scope_root, plain.data and digest(plain.data), row and row.key), {}
        )

    def _next(self, visit: TaskResult, plain: Task, referer: str, result: PageResult) -> None:
        counted = any(link.counts for link in self._plan.site.pages[plain.page].next)
        for link in result.next:
            child, is_admitted = self._child(link, plain, referer, plain.depth + 1, plain.row)
            if is_admitted:
                child.position = paging.following(plain, result.signature, counted)
                visit.next.append(child)
        if result.next and not visit.next:
            visit.counts["left_out"] += 1

    def _move(self, visit: TaskResult, plain: Task, url: str) -> None:
        """A page that several URLs lead to is one item, that of the URL where it is."""
        link = Link(self._scope.clean(url, Kind.FOLLOW), plain.page, Kind.FOLLOW)
        target = self._plan.child_task(link, plain, plain.referer or url, plain.depth, plain.row)
        if target.id != plain.id:
            visit.moved_to = target
            for item in visit.items:
                item.key = target.id if item.key == plain.id else item.key

    def _done(self, task: Task) -> Task:
        task.version = self._plan.versions[task.page]
        return _closed(task, Status.DONE)

    @staticmethod
    def _row_alone(task: Task) -> list[Item]:
        """The row that was to travel to a page that is left out."""
        if not task.row or all(map(is_empty, (values := stored_values(task.row.values)).values())):
            return []
        return [replace(task.row, key=task.row.key or task.id, values=values)]


def files_in(value: Any, status: str = "pending") -> Iterator[Values]:
    """The files of that status in a field's value."""
    if isinstance(value, dict) and value.get("status") == status and "sha256" in value:
        yield value
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from files_in(inner, status)


def _closed(task: Task, status: Status, note: Note = Note.NONE, reason: str = "") -> Task:
    task.status, task.note, task.reason = status, note, SECRETS.hide(reason)[:500].encode(errors="replace").decode()
    return task


def _why_unmatched(result: PageResult) -> str:
    lacking = [name.rpartition("/")[2] for name in result.counts if name.startswith("incomplete/")]
    return f"the required field '{lacking[0]}' was not found" if lacking else "it gave no items and no links"

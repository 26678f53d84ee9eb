"""What became of a task: the one unit that is committed to the store."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from crawler import link_noise
from crawler.health.signs import Signs
from crawler.items import Item, Values, digest, is_empty
from crawler.loaders.reader import stored_values
from crawler.queue import paging
from crawler.queue.unsafe_links import UnsafeLinks
from crawler.runs.plan import Plan
from crawler.secrets import SECRETS
from crawler.store.pages import FetchedPage
from crawler.tasks import Fetched, Kind, Link, Note, PageResult, Status, Task

MOST_AT_ONCE = 2000
"""Items and links in one transaction."""
_REMEMBERED_LINKS = 100_000
_REFUSALS_OF_A_PAGE = (400, 404, 410, 416, 422)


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
    """The task of the URL that it redirected to, where that may be read by itself too."""
    later_children: list[Iterator[Task]] = field(default_factory=list)
    """Of a page with very many links. They are made as they are written: a task is far larger than a URL."""
    is_part: bool = False
    """Whether this is only some of a large result's items or links. See `backlog`."""
    was_split: bool = False
    signs: Signs | None = None
    kept: FetchedPage | None = None
    """The page itself, to be kept."""
    unlinked: "TaskResult | None" = None
    """What a list's page gave though nothing links to it any more. It is not stored: see `lost_pagers`."""
    sign_of_more: str = ""
    """What shows that its list goes on, should `next` lead nowhere new."""
    redirected_to: str = ""
    is_put_off: bool = False
    """Whether its page is to be read again in this run, and this reading counts for nothing."""


class ResultBuilder:
    """Makes task results. `task` is as it is stored, and `unmasked` the same with its secrets revealed."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._scope = plan.scope
        self.secrets = plan.secrets
        self.unsafe_links = UnsafeLinks(plan.site)
        self._offered: dict[Any, dict[str, int]] = {}
        self._offered_count = 0
        self._is_trusted = True
        """Whether the links of the page that is being read will be kept. A page may yet be doubted at its commit."""

    def failed(self, task: Task, reason: str, http_status: int = 0) -> TaskResult:
        task.http_status = http_status
        if task.is_move_check:
            return _move_checked(task)
        if paging.was_said_to_end(task) and http_status in _REFUSALS_OF_A_PAGE:
            return TaskResult(_closed(task, Status.DONE, reason="the end of its list"))
        if http_status not in (404, 410):
            return TaskResult(_closed(task, Status.FAILED, reason=reason))
        if paging.is_counted(task):
            return TaskResult(_closed(task, Status.DONE, reason="the end of its list"))
        is_listed = task.kind == Kind.DETAIL and not task.requeued and not self._lacks_a_required_field(task)
        return TaskResult(_closed(task, Status.FAILED, Note.NOT_FOUND, reason), _row_alone(task) if is_listed else [])

    def _lacks_a_required_field(self, task: Task) -> bool:
        """Whether a task's row, by itself, is no item of its page type."""
        row = task.row.values if task.row else {}
        return any(
            is_empty(row.get(name)) and any(field.required for field in alternatives)
            for name, alternatives in self._plan.site.pages[task.page].fields.items()
        )

    def left_out(self, task: Task, unmasked: Task, reason: str) -> TaskResult:
        items = _row_alone(unmasked) if task.kind == Kind.DETAIL and not task.requeued else []
        return TaskResult(_closed(task, Status.DONE, Note.LEFT_OUT, reason), items, counts=Counter(left_out=1))

    def not_modified(self, task: Task) -> TaskResult:
        keys = task.fetched.item_keys if task.fetched else []
        return TaskResult(self._done(task), unchanged=keys, counts=Counter(not_modified=1))

    def downloaded(self, task: Task, fetched: Fetched) -> TaskResult:
        task.fetched = fetched
        return TaskResult(self._done(task), counts=Counter(files=1))

    def read(
        self, task: Task, unmasked: Task, url: str, page: PageResult, set_cookie: str = "", signs: Signs | None = None
    ) -> TaskResult:
        """`url` is the page's, after redirects, and `signs` are from `Inspector.inspect`."""
        if task.is_move_check and task.position:
            found = self._read(task.replace(position=None), unmasked, url, page, set_cookie)
            return replace(_move_checked(task), unlinked=found)
        if task.is_move_check:
            self._move(result := _move_checked(task), unmasked, url)
            return result
        if page.error and not page.matched and not paging.was_said_to_end(task):
            return self.failed(task, f"the API reports an error: {self.secrets.hide(page.error)}")
        if signs and signs.doubt and task.kind != Kind.SITEMAP:
            return doubted(task, signs.doubt)
        self._is_trusted = not (signs and signs.may_be_doubted)
        result = self._read(task, unmasked, url, page, set_cookie)
        if signs and signs.doubt:  # the pages that a cut sitemap does name are real
            return replace(doubted(task, signs.doubt), children=result.children, later_children=result.later_children)
        result.signs = signs
        result.task.is_unfinished = f"unfinished/{task.page}" in result.counts
        if result.task.is_unfinished:
            result.task.unread_rows = max(0, page.tally.total - page.tally.rows)
        if result.task.is_unfinished and page.error:
            result.counts[name := f"api_error/{task.page}"] += 1
            result.samples[name] = self.secrets.hide(f"{url} ({page.error})")
        result.sign_of_more = self.secrets.hide(page.sign_of_more)
        if url != unmasked.url:
            result.redirected_to = self.secrets.hide(url)
        if result.task.status == Status.NO_MATCH and self._adds_nothing_to_its_row(task, signs):
            result.items = _row_alone(unmasked)
        return result

    def _adds_nothing_to_its_row(self, task: Task, signs: Signs | None) -> bool:
        """Whether an unmatched page is a usual detail page on which every optional field is absent."""
        if task.kind != Kind.DETAIL or task.requeued or (signs and signs.is_unlike):
            return False
        page = self._plan.site.pages[task.page]
        return not (page.rows or page.leads_on or page.where or page.call or self._lacks_a_required_field(task))

    def _read(self, task: Task, unmasked: Task, url: str, page: PageResult, set_cookie: str) -> TaskResult:
        if paging.is_past_end(task, page.signature):
            return self._without_new_rows(task, unmasked, url, page)
        if task.root == task.url and task.depth == 0 and url != unmasked.url:
            unmasked = unmasked.replace(scope_root=self._scope.root_of(url))
        if set_cookie and (sessions := link_noise.session_cookies(set_cookie)):
            _drop_session_ids(page, sessions)
        closed = self._done(task) if page.matched else _closed(task, Status.NO_MATCH, reason=_why_unmatched(page))
        result = TaskResult(closed, page.items, counts=page.counts, samples=self.secrets.hide_in(page.samples))
        if task.kind in (Kind.START, Kind.SITEMAP):
            result.counts["starts_read"] += 1
        depth = 0 if task.kind == Kind.SITEMAP else task.depth + 1
        # A page that stores nothing would lose the row that was carried to it.
        stores = task.kind == Kind.SITEMAP or self._plan.site.stores(task.page)
        source = _Source(unmasked, url, depth, None if stores else unmasked.row)
        self._add_children(
            result, self._link_tasks(source, self._admitted(result, source, page.links)), len(page.links)
        )
        for name, targets in page.follow.items():
            self._add_children(result, self._follow(result, source, page, name, targets), len(targets))
        if page.matched or page.signature:
            self._next(result, source, page)
        is_moved = url != unmasked.url and task.body is None and task.kind != Kind.SITEMAP
        if is_moved and (task.page in self._plan.open_ended or task.requeued):
            self._move(result, unmasked, url)
        return result

    def _without_new_rows(self, task: Task, unmasked: Task, url: str, page: PageResult) -> TaskResult:
        """A later page of a list, which is empty or repeats an earlier one."""
        # A page that the site itself linked to may lack links and still be an item.
        is_real = page.items and not page.signature and not paging.is_counted(task)
        reason = "it has no rows" if page.next else "the end of its list"
        result = TaskResult(_closed(task, Status.DONE, reason=reason), page.items if is_real else [])
        if (name := f"unfinished/{task.page}") in page.samples and not paging.was_said_to_end(task):
            result.counts[name] += 1
            result.samples[name] = self.secrets.hide(page.samples[name])
        self._next(result, _Source(unmasked, url, task.depth + 1, None), page)
        return result

    def add_files(self, result: TaskResult, unmasked: Task, item: Item) -> None:
        for name in self._plan.file_fields:
            for file in files_in(item.values.get(name)):
                result.children.append(self._plan.file_task(file["url"], item, unmasked))

    @staticmethod
    def _add_children(result: TaskResult, children: Iterator[Task], most: int) -> None:
        if most > MOST_AT_ONCE:
            result.later_children.append(children)
        else:
            result.children += children

    def _admitted(self, result: TaskResult, source: "_Source", links: list[Link]) -> list[Link]:
        """The links that are in scope. The row of one that is not is stored as it is."""
        admitted = []
        rows_alone = dict[str, Values]()
        for link in links:
            link.url = self._scope.clean(link.url, link.kind)
            if link.kind == Kind.SITEMAP or self._scope.admits(link.url, source.task.scope_root, source.depth):
                admitted.append(link)
                continue
            result.counts["left_out"] += 1
            for task in self._link_tasks(source, [link]) if link.row else ():
                for item in _row_alone(self._plan.unmasked(task)):
                    values = self._plan.lasting_values(item)
                    if item.key == task.id and rows_alone.setdefault(item.key, values) != values:
                        item.key = digest(item.key, digest(self.secrets.hide_in(values)))
                    result.items.append(item)
        return admitted

    def _link_tasks(self, source: "_Source", links: list[Link]) -> Iterator[Task]:
        for link in links:
            yield self._plan.child_task(link, source.task, source.url, source.depth, link.row or source.row)

    def _follow(
        self, result: TaskResult, source: "_Source", page: PageResult, name: str, targets: list[str]
    ) -> Iterator[Task]:
        # Most links of a page were on the last one too. An incremental list must see them all, to tell what is new.
        parent = source.task
        depth = source.depth
        must_see_all = self._plan.site.incremental and (self._plan.site.pages[parent.page].next or page.lastmod)
        is_remembered = self._is_trusted and not must_see_all and len(targets) <= MOST_AT_ONCE
        offered = self._offered_from(name, source) if is_remembered else {}
        any_link = name in self._plan.open_ended
        for target in [target for target in targets if offered.get(target, depth + 1) > depth]:
            is_first_sight = target not in offered
            offered[target] = depth
            self._offered_count += is_remembered
            url = self._scope.clean(target, Kind.FOLLOW)
            if not self._scope.admits(url, parent.scope_root, depth, any_link=any_link):
                result.counts["left_out"] += is_first_sight
            elif any_link and self.unsafe_links.leaves_out(target, page.unsafe):
                result.counts["unsafe_links"] += is_first_sight
                result.samples.setdefault("unsafe_links", self.secrets.hide(url))
            else:
                link = Link(url, name, Kind.FOLLOW, helpers=page.helpers)
                child = self._plan.child_task(link, parent, source.url, depth, source.row)
                child.lastmod = page.lastmod.get(target, "")
                yield child

    def _offered_from(self, name: str, source: "_Source") -> dict[str, int]:
        if self._offered_count > _REMEMBERED_LINKS:
            self._offered = {}
            self._offered_count = 0
        task = source.task
        row = source.row
        return self._offered.setdefault((name, task.scope_root, task.data and digest(task.data), row and row.key), {})

    def _next(self, result: TaskResult, source: "_Source", page: PageResult) -> None:
        parent = source.task
        counted = any(link.counts for link in self._plan.site.pages[parent.page].next)
        for link in page.next:
            link.url = self._scope.clean(link.url, link.kind)
            link.helpers = link.helpers or parent.helpers
            if self._scope.admits(link.url, parent.scope_root, parent.depth + 1):
                child = self._plan.child_task(link, parent, source.url, parent.depth + 1, parent.row)
                child.position = paging.following(parent, page, counted)
                result.next.append(child)
        if page.next and not result.next:
            result.counts["left_out"] += 1

    def _move(self, result: TaskResult, unmasked: Task, url: str) -> None:
        """A page that several URLs lead to is one item, that of the URL where it is."""
        link = Link(self._scope.clean(url, Kind.FOLLOW), unmasked.page, Kind.FOLLOW)
        target = self._plan.child_task(link, unmasked, unmasked.referer or url, unmasked.depth, unmasked.row)
        if target.id != unmasked.id:
            result.moved_to = target
            for item in result.items if unmasked.page in self._plan.open_ended else ():
                item.key = target.id if item.key == unmasked.id else item.key

    def _done(self, task: Task) -> Task:
        task.version = self._plan.versions[task.page]
        return _closed(task, Status.DONE)


@dataclass(slots=True)
class _Source:
    """The page that links were found on, and what they take from it."""

    task: Task
    url: str
    depth: int
    row: Item | None


def doubted(task: Task, reason: str) -> TaskResult:
    """A stand-in gives no items and no links. It is an answer all the same, so the run is degraded, not failed."""
    task.fetched = None
    counts = Counter(starts_read=1) if task.kind in (Kind.START, Kind.SITEMAP) else Counter()
    return TaskResult(_closed(task, Status.FAILED, Note.DOUBTED, f"doubted: {reason}"), counts=counts)


def _move_checked(task: Task) -> TaskResult:
    return TaskResult(_closed(task, Status.DONE, Note.LEFT_OUT, "no page leads to it any more"))


def _row_alone(task: Task) -> list[Item]:
    """The row that was to travel to a page that cannot be had."""
    if not task.row or all(map(is_empty, (values := stored_values(task.row.values)).values())):
        return []
    key = (task.last_read and task.last_read.item_key) or task.row.key or task.id  # its page may have given the key
    return [task.row.replace(key=key, values=values)]


def _drop_session_ids(page: PageResult, sessions: list[str]) -> None:
    for link in (*page.links, *page.next):
        link.url = link_noise.without_values(link.url, sessions)
    for name, targets in page.follow.items():
        page.follow[name] = [link_noise.without_values(url, sessions) if "=" in url else url for url in targets]


def files_in(value: Any, status: str = "pending") -> Iterator[Values]:
    """The files of that status in a field's value."""
    if isinstance(value, dict) and value.get("status") == status and "sha256" in value:
        yield value
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from files_in(inner, status)


def _closed(task: Task, status: Status, note: Note = Note.NONE, reason: str = "") -> Task:
    task.status = status
    task.note = note
    task.reason = SECRETS.hide(reason)[:500].encode(errors="replace").decode()
    return task


def _why_unmatched(result: PageResult) -> str:
    lacking = [name.rpartition("/")[2] for name in result.counts if name.startswith("incomplete/")]
    return f"the required field '{lacking[0]}' was not found" if lacking else "it gave no items and no links"

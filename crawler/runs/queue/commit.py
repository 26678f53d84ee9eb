"""Commits a batch of visits: their items, then the links that they found, then their own statuses."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

from crawler.items import Values
from crawler.loaders.reader import stored_values
from crawler.runs.items.merge import ItemMerge, shed_oversize
from crawler.runs.plan import Plan
from crawler.runs.queue import paging
from crawler.runs.queue.incremental import Freshness
from crawler.runs.queue.results import TaskResult
from crawler.runs.records import Run
from crawler.store import Store
from crawler.tasks import Kind, Note, Status, Task, Walk


class Commit:
    """After an outage it can be made again from the same visits."""

    def __init__(self, store: Store, plan: Plan, run: Run) -> None:
        self._store, self._plan, self._run, self._now = store, plan, run, store.now()
        self._freshness = Freshness(plan, run.start_time)
        self._known: dict[str, Task] = {}
        self._opened: dict[str, Task] = {}
        self._closed: dict[str, Task] = {}
        self._counts: Counter[str] = Counter()
        self._samples: dict[str, str] = {}

    def add_tasks(self, tasks: Sequence[Task]) -> None:
        self._load(task.id for task in tasks)
        for task in tasks:
            self._admit(task)
        self._write()

    def add_visits(self, visits: Sequence[TaskResult]) -> None:
        self._load(
            task_id
            for visit in visits
            for task in (visit.task, visit.moved_to, *visit.children, *visit.next)
            if task
            for task_id in (task.id, paging.head_of(task))
        )
        items = ItemMerge(self._store, self._plan, self._run, self._now, visits)
        for visit in visits:
            self._add_visit(visit, items)
        items.write()
        self._counts.update(items.counts)
        self._samples |= items.samples
        self._write()

    @property
    def hosts(self) -> Iterable[str]:
        """The hosts that have new tasks."""
        return dict.fromkeys(task.host for task in self._opened.values())

    def _load(self, ids: Iterable[str]) -> None:
        self._known = self._store.get_tasks(self._run.queue, set(ids))

    def _write(self) -> None:
        opened = [task for task in self._opened.values() if task.id not in self._closed]
        if not self._plan.site.scope.max_pages:
            opened.sort(key=lambda task: task.kind != Kind.NEXT)  # a list keeps ahead of its details
        self._store.put_tasks(self._run.queue, [*opened, *self._closed.values()])
        run = self._run
        for name, count in self._counts.items():
            run.counts[name] = run.counts.get(name, 0) + count
        run.samples = self._samples | run.samples

    def _add_visit(self, visit: TaskResult, items: ItemMerge) -> None:
        before = self._known.get(visit.task.id)
        task = self._close(visit.task)
        if visit.moved_to and not self._claim(visit.moved_to, task):
            task.note, task.reason = Note.LEFT_OUT, "it redirects to a page that is read anyway"
            visit = replace(visit, items=[], counts=Counter())
        if before is None or before.status <= Status.RUNNING:  # else another worker has counted it
            self._counts["visited"] += 1
            self._counts.update(visit.counts)
            self._samples |= visit.samples
        known_items = items.add(visit)
        known_links = [(child, self._admit(child)) for child in visit.children]
        following = next((child for child in visit.next if not self._is_in_run(self._known.get(child.id))), None)
        self._page_on(visit, task, following, known_items, known_links)

    def _close(self, visited: Task) -> Task:
        task = self._closed[visited.id] = self._known[visited.id] = replace(visited)
        task.owner, task.update_time, task.completed_walk = "", self._now, None
        return task

    def _claim(self, target: Task, redirecting: Task) -> bool:
        """Whether the page that was redirected to is this visit's to store."""
        if self._is_in_run(self._known.get(target.id)):
            self._admit(target)
            return False
        done = replace(target, status=Status.DONE, run=self._run.id, version=redirecting.version, page_limit_key="")
        done.note, done.reason, done.create_time = Note.LEFT_OUT, "it was read through a redirect", self._now
        self._close(done)
        return True

    def _is_in_run(self, task: Task | None) -> bool:
        return task is not None and task.run.startswith(self._run.id)

    def _admit(self, child: Task) -> bool:
        """Adds a link's task to the run, if it needs doing. Says whether it was known before this run."""
        old = self._known.get(child.id)
        if old is not None and self._is_in_run(old):
            self._meet_again(old, child)
            return old.changed_in_run != self._run.id
        is_known = old is not None and old.watch_hash == child.watch_hash
        if old is not None and is_known and self._freshness.may_skip(child, old):
            self._counts["skipped"] += 1
        else:
            self._open(child, old, is_known)
        return is_known

    def _open(self, child: Task, old: Task | None, is_known: bool) -> None:
        task = self._known[child.id] = self._opened[child.id] = child
        task.run, task.create_time, task.update_time = self._run.id, old.create_time if old else self._now, self._now
        self._counts["opened"] += 1
        task.changed_in_run = old.changed_in_run if old and is_known else self._run.id
        if old and old.status == Status.DONE:
            task.completed_walk = old.completed_walk
            # Where the answer is "not modified" the stored item stays as it is, so the row must be the same too.
            if old.version == self._plan.versions[task.page] and _row_values(old) == _row_values(task):
                task.fetched = old.fetched
        for name in shed_oversize(self._store, [task.row.values]) if task.row else ():
            self._counts[f"oversize/{name}"] += 1
            self._samples[f"oversize/{name}"] = task.url

    def _meet_again(self, old: Task, child: Task) -> None:
        is_waiting = old.status == Status.NEW
        if old.requeued:
            if old.status != Status.RUNNING and (is_waiting or old.watch_hash != child.watch_hash):
                self._closed.pop(child.id, None)
                self._open(child, old, old.watch_hash == child.watch_hash)
            return
        if child.kind == Kind.DETAIL and old.row and self._stable(old) != self._stable(child):
            self._counts["lost"] += 1
            self._samples.setdefault("lost", child.url)
        if is_waiting and child.depth < old.depth:
            old.depth, old.root, old.referer = child.depth, child.root, child.referer
            self._opened[old.id] = old

    def _stable(self, task: Task) -> Values:
        values = stored_values(_row_values(task))
        return {name: value for name, value in values.items() if name not in self._plan.volatile_fields}

    def _page_on(
        self, visit: TaskResult, task: Task, following: Task | None, items: list[bool], links: list[tuple[Task, bool]]
    ) -> None:
        """Adds the list's following page, or notes on its first that the walk is complete."""
        page = self._plan.site.pages.get(task.page)
        if page is None or task.kind == Kind.SITEMAP or not (page.next or task.position):
            return
        last_walk = paging.last_walk(visit.task)
        walk: Walk | None = self._freshness.whole_walk(task.page)
        if following:
            if not self._freshness.may_stop(visit, items, links):
                old = self._known.get(following.id)
                self._open(following, old, is_known=False)
                following.completed_walk = None
                if old and paging.is_where_a_walk_was_cut(old):
                    paging.go_on_to_the_end(following)
                return
            self._counts["stopped_early"] += 1
            walk = last_walk
        elif any(self._is_ahead(self._known[child.id], task) for child in visit.next):
            return  # this page was read twice, and the walk goes on from its first reading
        if task.status == Status.DONE and (head := self._known.get(paging.head_of(task))):
            # During a long stop, or between the parts of a walk, rows may have moved up to pages that it had passed.
            is_unbroken = head.update_time >= self._run.resume_time and not (last_walk and last_walk.is_cut)
            head.completed_walk = walk if is_unbroken else None
            self._closed.setdefault(head.id, head)

    @staticmethod
    def _is_ahead(other: Task, task: Task) -> bool:
        return paging.head_of(other) == paging.head_of(task) and paging.position_of(other) > paging.position_of(task)


def _row_values(task: Task) -> Values:
    return task.row.values if task.row else {}

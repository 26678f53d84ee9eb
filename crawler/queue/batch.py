"""The tasks that one transaction reads and writes, and which links become tasks of the run."""

from collections import Counter
from collections.abc import Iterable

from crawler.changes.writes import shed_oversize
from crawler.items import Values
from crawler.queue import paging
from crawler.queue.incremental import Freshness, is_in_run, skipped_run
from crawler.runs.plan import Plan
from crawler.runs.records import Run
from crawler.store import Store
from crawler.tasks import Kind, Note, Sighting, Status, Task


class TaskBatch:
    """Nothing is written until `write`."""

    def __init__(self, store: Store, plan: Plan, run: Run, worker: str = "") -> None:
        self.store = store
        self.plan = plan
        self.run = run
        self.now = store.now()
        self.worker = worker
        self.freshness = Freshness(plan, run)
        self.counts: Counter[str] = Counter()
        self.samples: dict[str, str] = {}
        self._known: dict[str, Task | None] = {}
        self._opened: dict[str, Task] = {}
        self._closed: dict[str, Task] = {}

    @property
    def hosts(self) -> Iterable[str]:
        """The hosts that have new tasks."""
        return dict.fromkeys(task.host for task in self._opened.values() if task.run == self.run.id)

    def load(self, ids: Iterable[str]) -> None:
        if missing := set(ids) - self._known.keys():
            self._known |= dict.fromkeys(missing) | self.store.get_tasks(self.run.queue, missing)

    def get(self, task_id: str) -> Task | None:
        if task_id not in self._known:
            self.load([task_id])
        return self._known[task_id]

    def write(self) -> None:
        """Links before the pages that gave them, so that a crash between the two loses none."""
        opened = [task for task in self._opened.values() if task.id not in self._closed]
        if not self.plan.site.scope.max_pages:
            opened.sort(key=lambda task: task.kind != Kind.NEXT)  # a list keeps ahead of its details
        self.store.put_tasks(self.run.queue, [*opened, *self._closed.values()])
        for name, count in self.counts.items():
            self.run.counts[name] = self.run.counts.get(name, 0) + count
        self.run.fields = self.plan.fields
        self.run.samples = self.samples | self.run.samples

    def add_all(self, tasks: Iterable[Task]) -> None:
        tasks = list(tasks)
        self.load(task.id for task in tasks)
        for task in tasks:
            self.admit(task)
        self.write()

    def save(self, task: Task) -> None:
        self._known[task.id] = task
        (self._closed if task.id in self._closed else self._opened)[task.id] = task

    def save_last(self, task: Task) -> None:
        """For a note that must not outlast a crash unless all before it does."""
        self._closed.setdefault(task.id, task)

    def close(self, finished: Task) -> Task:
        before = self.get(finished.id)
        sharers = before.sharers if before else None
        task = finished.replace(owner="", update_time=self.now, completed_walk=None, sharers=sharers)
        self._closed[task.id] = self._known[task.id] = task
        return task

    def admit(self, link: Task) -> Sighting:
        """Adds a link's task to the run, if it needs doing."""
        old = self.get(link.id)
        if old is None:
            self.open(link)
            return Sighting.NEW
        if is_in_run(old, self.run):
            self._meet_again(old, link)
            if old.changed_in_run != self.run.id:
                return Sighting.KNOWN
            return Sighting.NEW if old.create_time >= self.run.start_time else Sighting.CHANGED
        is_known = old.watch_hash == link.watch_hash
        if is_known and self.freshness.may_skip(link, old):
            self._skip(old, link)
        else:
            self.open(link, is_known=is_known)
        return Sighting.KNOWN if is_known else Sighting.CHANGED

    def open(self, task: Task, *, is_known: bool = False) -> None:
        old = self.get(task.id)
        run = self.run
        self._closed.pop(task.id, None)
        self._known[task.id] = self._opened[task.id] = task
        task.run = run.id
        task.update_time = self.now
        task.create_time = old.create_time if old else max(self.now, run.start_time)
        task.changed_in_run = old.changed_in_run if old and is_known else run.id
        task.sharers, task.last_read = (old.sharers, old.last_read) if old else (None, None)
        self.counts["opened"] += 1
        if old and old.status == Status.DONE:
            task.completed_walk = old.completed_walk
            # Where the answer is "not modified" the stored item stays as it is, so the row must be the same too.
            if old.version == self.plan.versions[task.page] and row_values(old) == row_values(task):
                task.fetched = old.fetched
        for name in shed_oversize(self.store, [task.row.values]) if task.row else ():
            self.counts[f"oversize/{name}"] += 1
            self.samples[f"oversize/{name}"] = task.url

    def open_next_page(self, page: Task) -> None:
        old = self.get(page.id)
        page.is_reread = bool(old and old.run == self.run.id and old.status == Status.DONE and not old.note)
        self.open(page)
        page.completed_walk = None
        if old and paging.is_where_a_walk_was_cut(old):
            paging.go_on_to_the_end(page)

    def read_again(self, head: Task) -> None:
        """Has a page read once more in this run, with all of the list that it begins."""
        again = head.replace(status=Status.NEW, note=Note.NONE, reason="", owner="", is_reread=True)
        again.pass_number += 1
        self.open(again, is_known=True)
        again.fetched = None
        again.completed_walk = head.completed_walk and head.completed_walk.replace(last_page=None, is_cut=False)

    def _skip(self, old: Task, link: Task) -> None:
        old.run = skipped_run(self.run)
        old.found_on = link.found_on
        old.lastmod = link.lastmod or old.lastmod
        old.requeued = False
        self.save(old)
        self.counts["skipped"] += 1
        if (page := self.plan.site.pages.get(old.page)) and page.leads_on:
            self.counts["skipped_with_links"] += 1

    def _meet_again(self, old: Task, link: Task) -> None:
        is_waiting = old.status == Status.NEW
        if old.requeued:
            if old.status != Status.RUNNING and (is_waiting or old.watch_hash != link.watch_hash):
                self.open(link, is_known=old.watch_hash == link.watch_hash)
        elif old.run == skipped_run(self.run):
            if not self.freshness.may_skip(link, old):  # a sitemap has news of what a list had none of
                self.counts["skipped"] -= 1
                self.open(link, is_known=True)
        elif is_waiting and link.depth < old.depth:
            old.depth = link.depth
            old.root = link.root
            old.referer = link.referer
            self.save(old)


def row_values(task: Task) -> Values:
    return task.row.values if task.row else {}

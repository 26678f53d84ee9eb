"""Leases tasks to this worker: fairly among hosts, in order of depth, and within `max_pages`."""

import time
from collections.abc import Iterable, Mapping, Sequence

from crawler.runs.plan import Plan
from crawler.runs.records import Run
from crawler.store import Store
from crawler.tasks import Note, Status, Task

MOST_HELD = 4000
"""Tasks that a worker holds at once, which is what bounds its memory."""
_SETTING_ASIDE_SECONDS = 0.3
OPEN = (Status.NEW, Status.RUNNING)
_STARTED = (Status.RUNNING, Status.DONE, Status.FAILED, Status.NO_MATCH)


def over_limit_run(run: Run) -> str:
    """The `Task.run` of tasks that `max_pages` has no room for."""
    return f"{run.id}/over"


class Frontier:
    def __init__(self, store: Store, plan: Plan, worker: str) -> None:
        self._store = store
        self._worker = worker
        self._max_pages = plan.site.scope.max_pages or 0
        http = plan.site.http
        self.per_host = http.concurrency * (2 if http.delay >= 0.05 else 8)
        self._hosts: dict[str, None] = {}
        """Hosts that may have new tasks, the longest unserved first."""
        self._too_deep: dict[str, set[str]] = {}
        """By depth group, the hosts that wait for its shallower pages."""
        self._spent: dict[str, int] = {}

    def expect(self, hosts: Iterable[str]) -> None:
        self._hosts.update(dict.fromkeys(hosts))

    def look_again(self, run: Run) -> None:
        self._too_deep.clear()
        self.expect(self._store.hosts(run.queue, run.id, Status.NEW))

    def forget_spending(self) -> None:
        self._spent.clear()

    def finished(self, tasks: Iterable[Task]) -> None:
        for task in tasks:
            if task.depth_group:
                self.expect(self._too_deep.pop(task.depth_group, ()))
            if task.note == Note.LEFT_OUT:
                self._spent.pop(task.page_limit_key, None)

    def wants_more(self, held: int) -> bool:
        return held <= self.per_host // 2

    def has_more_for(self, host: str) -> bool:
        return host in self._hosts

    @property
    def is_setting_aside(self) -> bool:
        return any(spent > self._max_pages for spent in self._spent.values())

    def can_lease(self, held: Mapping[str, int]) -> bool:
        has_room = sum(held.values()) < MOST_HELD
        return has_room and any(held.get(host, 0) <= self._share() // 2 for host in self._hosts)

    def _share(self) -> int:
        return max(1, min(self.per_host, MOST_HELD // max(1, len(self._hosts))))

    def lease(self, run: Run, held: Mapping[str, int]) -> list[Task]:
        """`held` is how many tasks the worker still has, by host."""
        room = MOST_HELD - sum(held.values())
        share = self._share()
        leased: list[Task] = []
        floors: dict[str, int] = {}
        for host in list(self._hosts):
            if len(leased) >= room:
                break
            if (have := held.get(host, 0)) > share // 2:
                continue
            del self._hosts[host]
            found = self._store.find_tasks(run.queue, share - have, run=run.id, status=Status.NEW, host=host)
            ready = [task for task in found if self._is_depth_final(run, task, floors)]
            if len(ready) == share - have:
                self._hosts[host] = None
            leased += [task for task in ready if self._spend(run, task)]
        for task in leased:
            task.status = Status.RUNNING
            task.owner = self._worker
        if leased:
            self._store.lease_tasks(run.queue, [task.id for task in leased], self._worker)
        self._set_aside(run)
        return leased

    def release(self, run: Run, worker: str) -> int:
        """Puts a worker's tasks back."""
        count = 0
        for tasks in self._store.scan_tasks(run.queue, run=run.id, status=Status.RUNNING, owner=worker):
            self.reopen(run, tasks)
            count += len(tasks)
        return count

    def reopen(self, run: Run, tasks: Sequence[Task]) -> None:
        for task in tasks:
            task.run = run.id
            task.status = Status.NEW
            task.note = Note.NONE
            task.reason = ""
            task.owner = ""
        self._store.put_tasks(run.queue, tasks)
        self.expect(task.host for task in tasks)
        self.forget_spending()

    def use_spare_room(self, run: Run) -> bool:
        """Pages that were left out do not count, which makes room for others."""
        if not self._max_pages:
            return False
        keys = self._store.count_tasks(run.queue, ["page_limit_key"], run=over_limit_run(run))
        rooms = {key: self._max_pages - self._count_spent(run, key) for (key,) in keys}
        tasks = [
            task
            for key, room in rooms.items()
            if room > 0
            for task in self._store.find_tasks(
                run.queue, room, run=over_limit_run(run), status=Status.NEW, page_limit_key=key
            )
        ]
        self.reopen(run, tasks)
        return bool(tasks)

    def _is_depth_final(self, run: Run, task: Task, floors: dict[str, int]) -> bool:
        """A shorter way to a task can only come from a page that is two or more levels above it."""
        if not task.depth_group or task.depth < 2:
            return True
        if task.depth_group not in floors:
            tops = (
                self._store.find_tasks(run.queue, 1, run=run.id, depth_group=task.depth_group, status=status)
                for status in OPEN
            )
            floors[task.depth_group] = min(top.depth for found in tops for top in found)
        if task.depth <= floors[task.depth_group] + 1:
            return True
        self._too_deep.setdefault(task.depth_group, set()).add(task.host)
        return False

    def _spend(self, run: Run, task: Task) -> bool:
        if not task.page_limit_key:
            return True
        if task.page_limit_key not in self._spent:
            self._spent[task.page_limit_key] = self._count_spent(run, task.page_limit_key)
        self._spent[task.page_limit_key] += 1
        return self._spent[task.page_limit_key] <= self._max_pages

    def _count_spent(self, run: Run, key: str) -> int:
        counted = (Note.NONE, Note.NOT_FOUND, Note.DOUBTED)
        return self._store.count_tasks(run.queue, run=run.id, page_limit_key=key, status=_STARTED, note=counted).total()

    def _set_aside(self, run: Run) -> None:
        """Moves some of the tasks that `max_pages` has no room for out of the run."""
        stop = time.monotonic() + _SETTING_ASIDE_SECONDS
        for key in [key for key, spent in self._spent.items() if spent > self._max_pages]:
            while self._store.move_tasks(
                run.queue, over_limit_run(run), run=run.id, page_limit_key=key, status=Status.NEW
            ):
                if time.monotonic() > stop:
                    return
            self._spent[key] = self._max_pages

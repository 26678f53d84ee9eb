"""Gives a field's files what became of their downloads."""

from collections.abc import Iterable
from copy import deepcopy
from typing import Any

from msgspec.structs import asdict

from crawler import link_noise
from crawler.items import StoredItem
from crawler.queue.results import files_in
from crawler.runs.plan import Plan
from crawler.runs.records import Run
from crawler.store import Store
from crawler.tasks import Note, Status


class Downloads:
    """Of the files that some items wait for."""

    def __init__(self, store: Store, plan: Plan, run: Run, items: Iterable[StoredItem]) -> None:
        self._plan = plan
        ids = {plan.file_task_id(file["url"]) for item in items for file in files_in(item.pending)}
        self._tasks = store.get_tasks(run.queue, ids) if ids else {}

    def fill_in(self, value: Any, old: Any, was_read: bool) -> tuple[Any, bool]:
        """The value with its files, and whether they are all there. `was_read`: this run read the item's page."""
        value, is_final = deepcopy(value), True
        had = {link_noise.stable(file["url"]): file for file in files_in(old, "done")}
        for file in list(files_in(value)):
            task = self._tasks.get(self._plan.file_task_id(file["url"]))
            is_done = task and task.status == Status.DONE and task.note != Note.LEFT_OUT
            if task and is_done and task.fetched and task.fetched.file:
                file.update(asdict(task.fetched.file), status="done")
                continue
            is_final = False
            if earlier := had.get(link_noise.stable(file["url"])):  # a failure does not take yesterday's file away
                file.update(earlier)
            elif was_read or (task and task.status > Status.RUNNING):
                file["status"] = "failed"
        return value, is_final

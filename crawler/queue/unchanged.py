"""A page that has not changed is not read again: its task remembers what the last reading gave.

That goes on to the pipelines and the merge like any reading, so all that follows is the same. It is remembered only
where it depends on nothing but the page's bytes, its task and the site file.
"""

import re
from collections import Counter
from typing import Any

import orjson

from crawler.health.signs import Signs
from crawler.items import Item, digest
from crawler.queue.results import TaskResult
from crawler.runs.dependencies import depends_only_on_bytes
from crawler.runs.plan import Plan
from crawler.tasks import CachedResult, Fetched, Kind, Note, Status, Task

READ_AGAIN_AFTER = int(6.5 * 86_400_000)
"""However unchanged it seems, since a server may be wrong about that. Short of a week, for a run that starts early."""
_MOST_BYTES = 32_000
"""Of a reading. It is written with its task three times in a run."""
_PLAIN_COUNT = re.compile(r"rows/|unfilled/|starts_read$").match


class Readings:
    def __init__(self, plan: Plan, now: int) -> None:
        self._plan = plan
        self._now = now
        site = plan.site
        self._page_ids = {
            name: digest(plan.versions[name], site.keep_pages is None)
            for name, page in site.pages.items()
            if depends_only_on_bytes(page) and not plan.file_fields & {*page.fields}
        }

    def applies_to(self, task: Task) -> bool:
        is_plain = task.kind in (Kind.START, Kind.DETAIL, Kind.FOLLOW) and not (task.position or task.is_move_check)
        return is_plain and task.page in self._page_ids

    def last(self, task: Task) -> CachedResult | None:
        """The reading that stands if the page is unchanged."""
        reading = task.fetched.reading if task.fetched else None
        if reading is None or not self.applies_to(task) or self._now - reading.time > READ_AGAIN_AFTER:
            return None
        return reading if reading.inputs == self._inputs(task) else None

    def recall(self, task: Task, reading: CachedResult) -> TaskResult:
        items, counts, samples = orjson.loads(reading.result)
        task.status = Status.DONE
        task.note = Note.NONE
        task.reason = ""
        task.version = self._plan.versions[task.page]
        result = TaskResult(task, counts=Counter(counts | {"recalled": 1}), samples=samples)
        result.items = [Item(task.page, key, url, values, tuple(defaulted)) for key, url, values, defaulted in items]
        result.signs = Signs(last_read=task.last_read and task.last_read.replace(earlier_key="", lookalike=""))
        return result

    def remember(self, result: TaskResult, content: str, fetched: Fetched, before: Fetched | None) -> Fetched:
        """Call it before the items go to the pipelines. `content` is a digest of the response."""
        if not self._is_plain(result):
            return fetched
        items = [[item.key, item.url, item.values, item.defaulted] for item in result.items]
        try:
            text = orjson.dumps([items, {name: n for name, n in result.counts.items() if n}, result.samples])
        except TypeError:
            return fetched
        if len(text) > _MOST_BYTES or (self._plan.secrets and self._plan.secrets.hide_in(items) != items):
            return fetched
        reading = CachedResult(content, self._inputs(result.task), self._now, text.decode())
        if before and (last := before.reading):
            is_news = last.inputs == reading.inputs and last.result != reading.result
            is_caught = is_news and bool(fetched.validators) and fetched.validators == before.validators
            reading = reading.replace(has_stale_validators=last.has_stale_validators or is_caught)
        return fetched.replace(reading=reading)

    def _is_plain(self, result: TaskResult) -> bool:
        """Whether it gave items and nothing else, and nothing about it was odd or counted from now."""
        task = result.task
        signs = result.signs
        if not self.applies_to(task) or task.status != Status.DONE or not result.items or signs is None:
            return False
        is_odd = signs.lost or signs.is_unlike or signs.notice or (signs.last_read and signs.last_read.redirect)
        has_files = self._plan.file_fields and task.row and self._plan.file_fields & {*task.row.values}
        if is_odd or has_files or result.moved_to or any(item.precision for item in result.items):
            return False
        return all(_PLAIN_COUNT(name) for name, count in result.counts.items() if count)

    def _inputs(self, task: Task) -> str:
        row: list[Any] = [task.row.key, task.row.values, task.row.defaulted] if task.row else []
        depth = task.depth if self._plan.uses_depth else 0
        return digest(self._page_ids[task.page], task.url, str(task.kind), task.data, task.helpers, depth, row)

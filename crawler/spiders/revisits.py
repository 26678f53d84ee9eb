"""What a page's last fetch saves: a conditional request, or reading the same bytes again."""

from scrapy.http import Response
from scrapy.settings import BaseSettings

from crawler.downloader.headers import header
from crawler.downloader.validators import fetched_from
from crawler.items import digest, storable
from crawler.queue.results import ResultBuilder, TaskResult
from crawler.queue.unchanged import Readings
from crawler.runs.plan import Plan
from crawler.store.pages import FetchedPage, body_hash
from crawler.tasks import Kind, Status, Task


class Revisits:
    def __init__(self, plan: Plan, settings: BaseSettings, now: int, *, is_fresh: bool) -> None:
        """With `is_fresh`, it remembers pages and recalls none."""
        self._plan = plan
        self._readings = Readings(plan, now)
        self._is_fresh = is_fresh
        # A login's check and a spider middleware look at the body, and the HTTP cache would keep an answer without one.
        self._needs_bodies = bool(
            plan.site.login or settings.getdict("SPIDER_MIDDLEWARES") or settings.getbool("HTTPCACHE_ENABLED")
        )

    def asks_conditionally(self, task: Task) -> bool:
        if not (task.fetched and task.fetched.validators) or task.body is not None:
            return False
        if self._is_refreshed(task):
            return True
        reading = None if self._is_fresh or self._needs_bodies else self._readings.last(task)
        return reading is not None and not reading.has_stale_validators

    def recall(self, response: Response, task: Task, results: ResultBuilder) -> TaskResult | None:
        """The result of a page that has not changed."""
        if task.fetched is None:
            return None
        reading = None if self._is_fresh else self._readings.last(task)
        if response.status == 304:
            return self._readings.recall(task, reading) if reading else results.not_modified(task)
        if reading is None or response.status != 200 or reading.content != _content_of(response):
            return None
        task.fetched = fetched_from(response, item_keys=task.fetched.item_keys).replace(reading=reading)
        return self._readings.recall(task, reading)

    def remember(self, response: Response, result: TaskResult) -> None:
        task = result.task
        before = task.fetched
        task.fetched = None
        is_refreshed = self._is_refreshed(task)
        applies = self._readings.applies_to(task)
        if task.status == Status.DONE and (is_refreshed or applies):
            fetched = fetched_from(response, item_keys=[item.key for item in result.items])
            if applies:
                fetched = self._readings.remember(result, _content_of(response, result.kept), fetched, before)
            if fetched.reading or (is_refreshed and fetched.validators):
                task.fetched = fetched

    def _is_refreshed(self, task: Task) -> bool:
        """Under `incremental.refresh`, "not modified" alone leaves the stored items of a page that leads nowhere."""
        site = self._plan.site
        if not (site.incremental and site.incremental.refresh) or task.body is not None or task.kind == Kind.SITEMAP:
            return False
        page = site.pages[task.page]
        carried = task.row.values if task.row else ()
        # A rendered page's data may change while its HTML does not.
        return not (page.leads_on or page.render or self._plan.file_fields & {*page.fields, *carried})


def _content_of(response: Response, kept: FetchedPage | None = None) -> str:
    """A digest of all in a response that a page without `header` fields is read from."""
    body = kept.body_hash if kept and kept.body is response.body else body_hash(response.body)
    labels = [header(response.headers, name) for name in (b"Content-Type", b"Content-Language")]
    return digest(body, storable(response.url), labels)

"""The one spider that crawls every site file."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Iterable
from itertools import chain
from pathlib import Path
from typing import Any, Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response
from scrapy.settings import BaseSettings
from twisted.python.failure import Failure

from crawler import pipelines
from crawler.config.load import LoadedSite
from crawler.downloader.errors import Halted, OutageError, RunError
from crawler.downloader.files import Download
from crawler.downloader.validators import fetched_from
from crawler.downloader.waves import in_step
from crawler.errors import InputError, PageError
from crawler.health.inspector import Inspector
from crawler.items import Values
from crawler.meta import DOWNLOAD, FETCHED, SHARED_AS, STORED_TASK, TASK
from crawler.queue.results import ResultBuilder, TaskResult
from crawler.queue.starts import Start
from crawler.queue.worker import Worker
from crawler.runs.findings import Code
from crawler.runs.plan import Plan
from crawler.scheduler import TaskQueueScheduler
from crawler.settings import site_crawling, storing
from crawler.spiders.arguments import ANY_SITE, SiteJob, read_arguments
from crawler.spiders.fetching import FetchingSpider, HttpStatusError
from crawler.spiders.reading import SiteReader
from crawler.spiders.revisits import Revisits
from crawler.spiders.scrapy_settings import set_aside_what_is_replaced, warn_of_unused
from crawler.spiders.site_page import SitePage, as_scraped
from crawler.spiders.sitemap_dates import lastmod_reader
from crawler.spiders.wiring import add_components, fetch_as_a_site, leave_out_what_is_off, user_checks
from crawler.store import Store
from crawler.tasks import Kind, Link, SavedFile, Status, Task

_FAILURES_LOGGED = 20
_SMALL_PAGE = 128 * 1024
"""A larger one goes on without a pause, so that the links and rows of only one are in memory."""

logger = logging.getLogger(__name__)


class SiteSpider(FetchingSpider):
    """It reads pages and never writes: its items go through the pipelines, and their page to the scheduler."""

    name = ANY_SITE

    def __init__(self, job: SiteJob, files_folder: Path) -> None:
        super().__init__(job.loaded, Plan(job.loaded.site))
        self.downloads_in_progress: dict[str, Download] = {}
        self._job = job
        self._files_folder = files_folder
        self._reader = SiteReader(job.loaded, self.plan)
        self._worker: Worker | None = None
        self._revisits: Revisits | None = None
        self._failures = 0

    @classmethod
    def update_settings(cls, settings: BaseSettings) -> None:
        super().update_settings(settings)
        set_aside_what_is_replaced(settings)
        fetch_as_a_site(settings)
        add_components(settings, storing, site_crawling)
        leave_out_what_is_off(settings)

    @classmethod
    def from_crawler(cls, crawler: Crawler, *args: Any, **arguments: Any) -> Self:
        """Takes the `-a` arguments, or the job that a command has made of them."""
        job: SiteJob = args[0] if args else read_arguments(crawler.settings, cls.name, arguments)
        if job.is_first_worker:
            warn_of_unused(crawler.settings)
        return super().from_crawler(crawler, job, Path(crawler.settings["CRAWLER_FILES"]).expanduser())

    async def start(self) -> AsyncIterator[Any]:
        """Begins the run, which puts the start URLs into the task queue. `shell`, `fetch` and `parse` never call it."""
        if self.crawler.get_item_pipeline(pipelines.StorePipeline) is None:
            raise InputError("ITEM_PIPELINES: crawler.pipelines.StorePipeline is turned off, and a site file needs it")
        self.plan.read_lastmods = lastmod_reader(self.crawler)
        self._scheduler.begin_run(self.site, self._join, self.request_for)
        return
        yield

    def read_with(self, mended: LoadedSite) -> None:
        """Takes other selectors, before it joins its run."""
        self.loaded = mended
        self.site = mended.site
        self.plan = Plan(mended.site)
        self._reader = SiteReader(mended, self.plan)

    def _join(self, store: Store) -> Worker:
        self.plan.checks = user_checks(self.settings)
        self.plan.read_since = self._job.read_since
        self._worker = Worker(store, self.loaded, self.plan)
        self._worker.join(self._job.fresh, self._job.run_id)
        self._reader.inspector = Inspector(store, self.plan, self._worker.run)
        self._revisits = Revisits(self.plan, self.settings, store.now(), is_fresh=bool(self._job.fresh))
        return self._worker

    @property
    def _results(self) -> ResultBuilder:
        return self._reader.results

    @property
    def _scheduler(self) -> TaskQueueScheduler:
        assert isinstance(self.crawler.engine.scheduler, TaskQueueScheduler)
        return self.crawler.engine.scheduler

    def request_for(self, task: Task) -> Request:
        is_file = task.kind == Kind.FILE
        request = self.make_request(
            self.plan.unmasked(task), callback=self.keep_file if is_file else self.parse, errback=self.note_failure
        )
        request.meta[STORED_TASK] = task
        if is_file:
            site = self.site
            download = Download(self._files_folder, site.name, task.id, site.http.max_file_size, site.secrets)
            request.meta[DOWNLOAD] = self.downloads_in_progress[task.id] = download
        if task.fetched and self._asks_conditionally(task):
            request.meta[FETCHED] = task.fetched
        if task.kind == Kind.DETAIL and task.row and task.row.key:
            validators = task.fetched.validators if task.fetched and FETCHED in request.meta else None
            request.meta[SHARED_AS] = (task.page, task.url, task.body, str(task.headers), str(validators))
        return request

    def parse(self, response: Response, page: str = "", **kwargs: Any) -> Iterable[Any] | Awaitable[Iterable[Values]]:
        if self._worker is None:
            return self._preview(response, page)
        return self._parse_task(response) if STORED_TASK in response.meta else ()  # else a user's component asked

    async def _parse_task(self, response: Response) -> Iterable[Values]:
        task = response.meta[STORED_TASK]
        unmasked = response.meta[TASK]
        try:
            result = self._read(response, task, unmasked)
        except BaseException as error:  # a parser's panic is no Exception, and must not take the crawl with it
            if isinstance(error, KeyboardInterrupt | SystemExit | asyncio.CancelledError | GeneratorExit):
                raise
            result = self._failed(task, error)
        if len(response.body) < _SMALL_PAGE:
            await in_step()
        return self._items_of(result, unmasked)

    def _items_of(self, result: TaskResult, unmasked: Task) -> Iterable[Values]:
        """The result is committed once they have all been through the pipelines."""
        pipelines.reading.set(SitePage(self._results, result, unmasked, self._scheduler.commit))
        return map(as_scraped, result.items)

    def _preview(self, response: Response, page: str) -> list[Values | Request]:
        """For `scrapy parse` and the shell, where there is no run: the page's items, and its links as requests."""
        if (task := response.meta.get(STORED_TASK)) is None:
            if page and page not in self.site.pages:
                raise InputError(f"{self.name} has no page type '{page}'; it has: {', '.join(self.site.pages)}")
            task = self.plan.start_task(Start(Link(response.url, page or self.site.first_page, Kind.START), {}))
        result = self._read(response, task, self.plan.unmasked(task))
        links = chain(result.children, *result.later_children, result.next[:1])
        return [*map(as_scraped, result.items), *(self.request_for(link) for link in links if link.kind != Kind.FILE)]

    def _read(self, response: Response, task: Task, unmasked: Task) -> TaskResult:
        if self._revisits and (unchanged := self._revisits.recall(response, task, self._results)):
            return unchanged
        set_cookie = b"\n".join(response.headers.getlist(b"Set-Cookie")).decode("latin-1")
        result = self._reader.read(self.page_to_read(response, unmasked), task, unmasked, response.body, set_cookie)
        if self._revisits:
            self._revisits.remember(response, result)
        return result

    async def keep_file(self, response: Response) -> None:
        task = response.meta[STORED_TASK]
        try:
            if response.status == 304 and task.fetched:
                fetched = task.fetched
            elif response.status >= 300:
                raise HttpStatusError(response)
            else:
                file = SavedFile(**await asyncio.to_thread(response.meta[DOWNLOAD].finish))
                fetched = fetched_from(response, file=file)
        except Exception as error:
            result = self._failed(task, error)
        else:
            result = self._results.downloaded(task, fetched)
        del self.downloads_in_progress[task.id]
        self._scheduler.commit(result)

    def note_failure(self, failure: Failure) -> Iterable[Values]:
        meta = failure.request.meta  # type: ignore[attr-defined]
        error = failure.value or Exception()
        task = meta[STORED_TASK]
        unmasked = meta[TASK]
        self.downloads_in_progress.pop(task.id, None)
        if self._worker is None:
            logger.warning("Failed %s: %s", task.url, error)
        elif isinstance(error, RunError):
            self._scheduler.fail(str(error), Code.UNREACHABLE if isinstance(error, OutageError) else Code.RUN_FAILED)
        elif not isinstance(error, IgnoreRequest):
            return self._items_of(self._failed(task, error), unmasked)
        elif not isinstance(error, Halted):
            logger.debug("Left out %s: %s", task.url, error)
            reason = str(error) or "a middleware ignored it"
            return self._items_of(self._results.left_out(task, unmasked, reason), unmasked)
        return ()

    def _failed(self, task: Task, error: BaseException) -> TaskResult:
        is_expected = isinstance(error, PageError)
        reason = str(error) if is_expected else f"{type(error).__name__}: {error}"
        result = self._results.failed(task, reason, error.status if isinstance(error, HttpStatusError) else 0)
        if task.status == Status.FAILED:
            self._failures += 1
            level = logging.WARNING if self._failures <= _FAILURES_LOGGED else logging.DEBUG
            logger.log(level, "Failed %s: %s", task.url, reason, exc_info=None if is_expected else error)
        return result

    def _asks_conditionally(self, task: Task) -> bool:
        if task.kind != Kind.FILE:
            return self._revisits is not None and self._revisits.asks_conditionally(task)
        file = task.fetched.file if task.fetched else None
        path = self._files_folder / file.path if file else None
        return bool(file and path and path.is_file() and path.stat().st_size == file.size)

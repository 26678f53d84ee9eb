"""The one spider that crawls every site file."""

import asyncio
import logging
from collections.abc import AsyncIterator, Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response
from scrapy.settings import BaseSettings
from twisted.python.failure import Failure

from crawler.alerts import trouble
from crawler.browser.chromium import check_browser
from crawler.config.catalog import SiteFile
from crawler.config.load import load_site
from crawler.downloader.engine import call_directly
from crawler.downloader.errors import Halted, RunError
from crawler.downloader.files import Download
from crawler.errors import InputError, PageError, StoreError
from crawler.items import Values
from crawler.loaders.reader import compile_site
from crawler.loaders.sitemaps import read_sitemap
from crawler.middlewares import header
from crawler.pipelines import PendingPage, StorePipeline, as_scraped, lone_pipeline
from crawler.runs.queue.results import ResultBuilder, TaskResult
from crawler.runs.queue.starts import check_start_files
from crawler.runs.queue.worker import Worker
from crawler.runs.records import Outcome
from crawler.runs.site_files import catalog_of
from crawler.scheduler import TaskQueueScheduler
from crawler.spiders import wiring
from crawler.spiders.fetching import FetchingSpider, HttpStatusError
from crawler.store import open_store
from crawler.tasks import Fetched, Kind, SavedFile, Status, Task

_NOT_KEYS = ("fresh", "workers", "site", "_job", "_version", "_run")
_SWITCHES = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_FAILURES_LOGGED = 20

logger = logging.getLogger(__name__)


def join_run(settings: BaseSettings, source: str | SiteFile, arguments: Mapping[str, str]) -> Worker:
    """Loads a site with its `-a` arguments, opens the store, and joins the run. Sends no request."""
    if source == SiteSpider.name and not (source := arguments.get("site", "")):
        raise InputError("say which site: scrapy crawl site -a site=NAME")
    if (fresh := arguments.get("fresh")) is not None and fresh.lower() not in _SWITCHES:
        raise InputError(f"-a fresh: '{fresh}' is neither true nor false")
    overrides = {key: value for key, value in arguments.items() if key not in _NOT_KEYS}
    loaded = wiring.with_settings(load_site(source, catalog_of(settings), overrides), settings)
    check_start_files(loaded)
    check_browser(loaded, settings)
    try:
        worker = Worker(open_store(settings["CRAWLER_STORE"]), loaded)
        worker.join(None if fresh is None else _SWITCHES[fresh.lower()], arguments.get("_run"))
    except StoreError as error:
        trouble.alert(trouble.addresses_of(loaded.site, settings), loaded.site.name, Outcome.FAILED, [str(error)])
        raise
    return worker


class SiteSpider(FetchingSpider):
    """It reads pages and never writes: what it finds goes through the pipelines to the scheduler."""

    name = "site"

    def __init__(self, worker: Worker, files_folder: Path) -> None:
        super().__init__(worker.loaded, worker.plan)
        self.worker = worker
        self.downloads: dict[str, Download] = {}
        self._files_folder = files_folder
        self._readers = compile_site(worker.loaded)
        self._visits = ResultBuilder(worker.plan)
        self._failures = 0

    @classmethod
    def from_crawler(cls, crawler: Crawler, *args: Any, **arguments: Any) -> Self:
        """Takes a `worker` that has joined its run, or else the `-a` arguments."""
        worker = arguments.get("worker") or join_run(crawler.settings, cls.name, arguments)
        wiring.wire(crawler.settings, wiring.FETCHING | wiring.STORING)
        return super().from_crawler(crawler, worker, Path(crawler.settings["CRAWLER_FILES"]).expanduser())

    async def start(self) -> AsyncIterator[Any]:
        """Start URLs go into the ledger, like all others."""
        return
        yield

    @property
    def _scheduler(self) -> TaskQueueScheduler:
        assert isinstance(self.crawler.engine.scheduler, TaskQueueScheduler)
        return self.crawler.engine.scheduler

    @cached_property
    def _lone_pipeline(self) -> StorePipeline | None:
        if pipeline := lone_pipeline(self.crawler):
            call_directly(self.crawler, self.parse)
        return pipeline

    def request_for(self, task: Task) -> Request:
        is_file = task.kind == Kind.FILE
        request = self.make_request(
            self.plan.unmasked(task), callback=self.keep_file if is_file else self.parse, errback=self.note_failure
        )
        request.meta["stored_task"] = task
        if task.kind == Kind.DETAIL and task.row and task.row.key:
            request.meta["shared_as"] = (task.page, task.url, task.body, str(task.headers))
        if is_file:
            limit = self.site.http.max_file_size
            request.meta["download"] = self.downloads[task.id] = Download(
                self._files_folder, self.site.name, task.id, limit
            )
        if task.fetched and (self._has_file(task.fetched.file) if is_file else self._asks_conditionally(task)):
            request.meta["headers"] = {**(request.meta["headers"] or {}), **task.fetched.validators}
        return request

    def parse(self, response: Response, **kwargs: Any) -> Iterable[Values]:
        task, plain = response.meta["stored_task"], response.meta["task"]
        try:
            visit = self._read(response, task, plain)
        except BaseException as error:  # a parser's panic is no Exception, and must not take the crawl with it
            if isinstance(error, KeyboardInterrupt | SystemExit):
                raise
            visit = self._failed(task, error)
        delivery = PendingPage(self._visits, visit, plain)
        if self._lone_pipeline:
            delivery.send_all_to(self._lone_pipeline)
            self._scheduler.commit(delivery.finish())
            return ()
        response.meta["delivery"] = delivery
        return [as_scraped(item) for item in delivery.drafts]

    def _read(self, response: Response, task: Task, plain: Task) -> TaskResult:
        if response.status == 304 and task.fetched:
            return self._visits.not_modified(task)
        page = self.page_of(response, plain)
        if task.kind == Kind.SITEMAP:
            result = read_sitemap(page, task.page, task.match)
        else:
            result = self._readers[task.page].read(page, plain)
        visit = self._visits.read(task, plain, page.url, result)
        task.fetched = None
        if self._asks_conditionally(task) and task.status == Status.DONE and (validators := _validators(response)):
            task.fetched = Fetched(validators, [item.key for item in visit.items])
        return visit

    async def keep_file(self, response: Response) -> None:
        task = response.meta["stored_task"]
        try:
            if response.status == 304 and task.fetched:
                result = task.fetched
            elif response.status >= 300:
                raise HttpStatusError(response)
            else:
                result = Fetched(
                    _validators(response), file=SavedFile(**await asyncio.to_thread(response.meta["download"].finish))
                )
        except Exception as error:
            await self._give_up(response.meta, error)
        else:
            del self.downloads[task.id]
            self._scheduler.commit(self._visits.downloaded(task, result))

    async def note_failure(self, failure: Failure) -> None:
        await self._give_up(failure.request.meta, failure.value or Exception())  # type: ignore[attr-defined]

    async def _give_up(self, meta: Values, error: BaseException) -> None:
        task, plain = meta["stored_task"], meta["task"]
        self.downloads.pop(task.id, None)
        if isinstance(error, RunError):
            self._scheduler.fail(str(error))
        elif isinstance(error, IgnoreRequest) and not isinstance(error, Halted):
            logger.debug("Left out %s: %s", task.url, error)
            delivery = PendingPage(
                self._visits, self._visits.left_out(task, plain, str(error) or "a middleware ignored it"), plain
            )
            for item in delivery.drafts:
                await delivery.send(self.crawler, as_scraped(item), None)
            self._scheduler.commit(delivery.finish())
        elif not isinstance(error, Halted):
            self._scheduler.commit(self._failed(task, error))

    def _failed(self, task: Task, error: BaseException) -> TaskResult:
        is_expected = isinstance(error, PageError)
        reason = str(error) if is_expected else f"{type(error).__name__}: {error}"
        visit = self._visits.failed(task, reason, error.status if isinstance(error, HttpStatusError) else 0)
        if task.status == Status.FAILED:
            self._failures += 1
            level = logging.WARNING if self._failures <= _FAILURES_LOGGED else logging.DEBUG
            logger.log(level, "Failed %s: %s", task.url, reason, exc_info=None if is_expected else error)
        return visit

    def _asks_conditionally(self, task: Task) -> bool:
        """A 304 gives no links, so it only serves for a page that leads nowhere."""
        if not (self.site.incremental and self.site.incremental.refresh) or task.body is not None:
            return False
        page = self.site.pages[task.page]
        return (
            task.kind != Kind.SITEMAP
            and not page.leads_on
            and not page.render  # its data may change while its HTML does not
            and not self.plan.file_fields & {*page.fields, *_carried(task)}
        )

    def _has_file(self, file: SavedFile | None) -> bool:
        return (
            file is not None and (path := self._files_folder / file.path).is_file() and path.stat().st_size == file.size
        )


def _carried(task: Task) -> Iterable[str]:
    return task.row.values if task.row else ()


def _validators(response: Response) -> dict[str, str]:
    pairs = {
        "If-None-Match": header(response.headers, b"Etag"),
        "If-Modified-Since": header(response.headers, b"Last-Modified"),
    }
    return {name: value for name, value in pairs.items() if value}

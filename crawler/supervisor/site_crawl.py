"""One site's or spider's crawl, in a process that may have others."""

import asyncio
import logging
import sys
from collections import Counter
from collections.abc import Callable, Coroutine, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

from scrapy import Spider
from scrapy.crawler import AsyncCrawlerProcess, Crawler
from scrapy.settings import Settings

from crawler import signals
from crawler.alerts.trouble import Recipients, after_run, site_failed_to_load
from crawler.config.catalog import SiteFile
from crawler.config.limits import Limits
from crawler.downloader.engine import has_downloads, is_waiting_to_send
from crawler.errors import InputError
from crawler.extensions.progress import Progress, ShowLine
from crawler.extensions.run import RunExtension
from crawler.program import as_typed
from crawler.queue.worker import Worker
from crawler.report.summary import closing_summary
from crawler.runs.findings import Code
from crawler.runs.records import EXIT_CODES, Outcome, Run
from crawler.spiderloader import SiteLoader
from crawler.spiders.arguments import ANY_SITE, read_arguments
from crawler.spiders.site import SiteSpider
from crawler.store import open_store
from crawler.supervisor.ending import fail_run
from crawler.supervisor.workers import OtherWorkers

_SIGNS_OF_PROGRESS = (
    "response_received_count",
    "downloader/response_count",
    "downloader/exception_count",
    "item_scraped_count",
    "item_dropped_count",
)

logger = logging.getLogger(__name__)


class SiteCrawl:
    """Call `prepare`, then await `run`. All but the attributes belong to the event loop's thread."""

    def __init__(
        self, settings: Settings, source: str | SiteFile, arguments: Mapping[str, str], progress_to: ShowLine | None
    ) -> None:
        self.settings = settings
        self.source = source
        self.limits = Limits.model_construct()
        self.crawler: Crawler | None = None
        self.needs_own_process = False
        self.seconds = 0.0
        self.idle_seconds = 0.0
        """Since it last made progress. The watchdog counts both."""
        self.is_stopping = False
        self.waits_for_digest = False
        self.on_join: Callable[[Run], None] = lambda run: None
        self.on_limits: Callable[[], None] = lambda: None
        self._arguments = arguments
        self._progress_to = progress_to
        self._start: Callable[[], Coroutine[Any, Any, None]]
        self._others: OtherWorkers | None = None
        self._signs: object = None
        self._tasks: list[asyncio.Task[None]] = []

    @property
    def extension(self) -> RunExtension | None:
        with suppress(RuntimeError):  # the crawl has not begun
            return self.crawler.get_extension(RunExtension) if self.crawler else None
        return None

    @property
    def worker(self) -> Worker | None:
        extension = self.extension
        return extension.worker if extension else None

    def prepare(self, runner: AsyncCrawlerProcess, spider: type[Spider] | None = None) -> None:
        """Unless it is a `spider` of the user's, loads the site, which may run the user's code. Raises InputError."""
        if self.settings["FEEDS"]:
            from crawler.extensions.feeds import check_feeds

            check_feeds(self.settings)
        if spider:
            self.crawler = runner.create_crawler(spider)
            arguments = {name: value for name, value in self._arguments.items() if name != "_retry"}
            self.crawler.settings.set("CRAWLER_SPIDER_ARGUMENTS", arguments, priority="cmdline")
            self._start = partial(self.crawler.crawl_async, **arguments)
        else:
            self._prepare_site_file(runner)
        assert self.crawler
        self.crawler.settings.set("CRAWLER_DIGEST", self.waits_for_digest, priority="cmdline")
        self.crawler.signals.connect(self._run_started, signals.run_started)

    def _run_started(self, run: Run) -> None:
        assert self.worker
        self._set_limits(self.worker.plan.site.limits)  # a spider may set them as it starts
        self.on_join(run)

    def _set_limits(self, limits: Limits) -> None:
        self.limits = limits
        self.on_limits()

    def _prepare_site_file(self, runner: AsyncCrawlerProcess) -> None:
        job = read_arguments(self.settings, self.source, self._arguments)
        site = job.loaded.site
        self._set_limits(site.limits)
        self.needs_own_process = job.workers > 1 or any(page.render for page in site.pages.values())
        self.crawler = runner.create_crawler(SiteSpider)
        self._start = partial(self.crawler.crawl_async, job)
        if job.workers > 1:
            self._others = OtherWorkers(self.crawler, job.workers - 1, self.settings, self.source, self._arguments)

    async def run(self) -> None:
        """Raises what kept the crawl from beginning."""
        assert self.crawler
        _progress = self._progress_to and Progress(self.crawler, self._progress_to)  # signals hold handlers weakly
        try:
            if not self.is_stopping:
                await self._start()
        finally:
            if self._others:
                await self._others.stop()

    def report_failed_start(self, error: InputError) -> None:
        """To the store and the site's addresses. It blocks."""
        reference = self._arguments.get("site", ANY_SITE) if self.source == ANY_SITE else self.source
        is_overridden = any(name != "site" and name[:1] != "_" for name in self._arguments)
        settings = self.settings.copy()
        settings.set("CRAWLER_DIGEST", self.waits_for_digest, priority="cmdline")
        spiders = SiteLoader(settings).own_spiders()
        site_failed_to_load(settings, reference, error, overridden=is_overridden, spiders=spiders)

    def fail_from_outside(self, reason: str, code: Code) -> None:
        """Records the failure and sends its alert, where the event loop will not turn again. It blocks."""
        if (worker := self.worker) is None:
            return
        site = worker.plan.site
        fail_run(self.settings, site.name, worker.run.id, reason, code)
        if not self.waits_for_digest and (who := Recipients.of(self.settings, site.notify, site.announce)):
            with open_store(self.settings["CRAWLER_STORE"]) as store:
                after_run(store, worker.run, who)

    def stop(self, *, fast: bool = False) -> None:
        """The run can be resumed. With `fast`, a spider's requests that are under way are dropped."""
        self.is_stopping = True
        if self.crawler:
            self._tasks.append(asyncio.create_task(self.crawler.stop_async(mode="fast" if fast else "graceful")))

    def fail(self, reason: str) -> None:
        if extension := self.extension:
            extension.fail(reason, Code.LIMIT)
        self.stop(fast=True)

    def look(self) -> None:
        """Notes whether it has made progress, and whether its run was stopped from outside."""
        extension = self.extension
        if extension is None or self.crawler is None:
            return
        signs = _signs_of_progress(self.crawler, extension)
        if signs != self._signs or _is_waiting(self.crawler, extension):
            self._signs = signs
            self.idle_seconds = 0
        if extension.worker and extension.worker.run.outcome == Outcome.INTERRUPTED and not self.is_stopping:
            self.stop()

    def exit_code(self) -> int:
        """Raises the InputError or StoreError that kept the run from being joined."""
        assert self.crawler
        extension = self.extension
        if extension and extension.error:
            raise extension.error
        if extension and extension.worker:
            run = extension.worker.run
            return EXIT_CODES[Outcome(run.outcome)] if _are_feeds_whole(self.crawler, run) else 1
        if extension and extension.failure:
            return 1
        if self.is_stopping:
            return EXIT_CODES[Outcome.INTERRUPTED]
        return int(bool(self.crawler.stats.get_value("finish_reason_error")))

    def print_summary(self) -> None:
        if (worker := self.worker) is None or self.crawler is None:
            return
        run = worker.run
        if not isinstance(self.crawler.spider, SiteSpider):  # which alone can be resumed
            run = run.replace(end_time=run.end_time or run.update_time)
        summary = closing_summary(run, worker.store.address)
        print(as_typed(summary), file=sys.stderr)
        if self.settings["LOG_FILE"]:
            logger.info("%s", summary)


def _signs_of_progress(crawler: Crawler, extension: RunExtension) -> object:
    """Something that differs whenever the crawl has got further."""
    downloads = getattr(crawler.spider, "downloads_in_progress", {})
    worker = extension.worker
    return (
        [crawler.stats.get_value(name) for name in _SIGNS_OF_PROGRESS],
        sum(download.size for download in downloads.values()),
        worker and worker.run.counts.get("visited"),
        worker and worker.has_phase_work and worker.run.update_time,
    )


def _is_waiting(crawler: Crawler, extension: RunExtension) -> bool:
    """Whether it waits for its turn at a host, for a retry, or for other workers, who have limits of their own."""
    if extension.may_stall:
        return True
    if has_downloads(crawler):
        return is_waiting_to_send(crawler)
    return extension.worker is not None and extension.worker.has_other_workers


def _are_feeds_whole(crawler: Crawler, run: Run) -> bool:
    feeds = Counter(name.split("/")[1] for name in crawler.stats.get_stats() if name.startswith("feedexport/"))
    is_due = crawler.settings["FEEDS"] and run.end_time and crawler.settings.getbool("FEED_STORE_EMPTY")
    return not (feeds["failed_count"] or feeds["conflicts"] or (is_due and not feeds["success_count"]))

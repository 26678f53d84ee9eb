"""Crawls one site, or one spider, in this process."""

import logging
import sys
from collections import Counter
from collections.abc import Mapping
from contextlib import ExitStack, closing
from functools import partial

from scrapy import Spider
from scrapy.crawler import Crawler
from scrapy.settings import Settings
from scrapy.utils.reactor import is_reactor_installed

from crawler.alerts.trouble import site_failed_to_load
from crawler.config.catalog import SiteFile
from crawler.config.pages import Field, PageType
from crawler.errors import InputError
from crawler.extensions.progress import Progress, ShowLine, log_line, terminal_line
from crawler.extensions.run import RunExtension
from crawler.logs import quieten
from crawler.program import as_typed
from crawler.queue.worker import Worker
from crawler.report.summary import closing_summary
from crawler.runs.records import EXIT_CODES, Outcome, Run
from crawler.spiderloader import SiteLoader
from crawler.spiders.arguments import ANY_SITE, read_arguments
from crawler.spiders.site import SiteSpider
from crawler.supervisor.process import CrawlProcess
from crawler.supervisor.workers import OtherWorkers

logger = logging.getLogger(__name__)


def crawl(
    settings: Settings, site: str | SiteFile, arguments: Mapping[str, str], progress_to: ShowLine | None = None
) -> int:
    """Gives the exit code. It runs the reactor, so once in a process. With `progress_to` it prints no summary.

    Raises InputError or StoreError where the run could not begin.
    """
    with closing(CrawlProcess()) as process:
        return crawl_in(process, settings, site, arguments, progress_to)


def crawl_in(
    process: CrawlProcess,
    settings: Settings,
    site: str | SiteFile,
    arguments: Mapping[str, str],
    progress_to: ShowLine | None,
) -> int:
    """As `crawl`, in a process that may go on to another site."""
    if settings["FEEDS"]:
        from crawler.extensions.feeds import check_feeds

        check_feeds(settings)
    loader, is_first = SiteLoader(settings), "_run" not in arguments
    try:
        if isinstance(site, str) and (spider := loader.own_spider(site)):
            crawler = _crawl_own_spider(process, settings, spider, arguments, progress_to)
        else:
            shown = progress_to or _own_progress(settings, is_first)
            crawler = _crawl_site_file(process, settings, site, arguments, shown)
    except InputError as error:
        reference = arguments.get("site", site) if site == ANY_SITE else site
        is_overridden = any(name != "site" and name[:1] != "_" for name in arguments)
        site_failed_to_load(settings, reference, error, overridden=is_overridden, spiders=loader.own_spiders())
        raise
    extension = crawler.get_extension(RunExtension)
    if extension and extension.error:
        if settings.getbool("LOG_ENABLED") and not (settings["LOG_FILE"] or progress_to):  # the log has said why
            return 2 if isinstance(extension.error, InputError) else 1
        raise extension.error
    if extension is None or extension.worker is None:
        return 130 if crawler.stats.get_value("finish_reason") == "shutdown" else int(_has_failed(crawler, extension))
    worker = extension.worker
    if is_first and progress_to is None:
        _print_summary(worker, settings, is_resumable=isinstance(crawler.spider, SiteSpider))
    return EXIT_CODES[Outcome(worker.run.outcome)] if _are_feeds_whole(crawler, worker.run) else 1


def _crawl_site_file(
    process: CrawlProcess,
    settings: Settings,
    site: str | SiteFile,
    arguments: Mapping[str, str],
    progress_to: ShowLine | None,
) -> Crawler:
    quieten(settings)
    for model in (Field, PageType):  # they are needed alone too, and pydantic reuses only what was built first
        model.model_rebuild()
    if sys.platform != "win32" and not (settings["ASYNCIO_EVENT_LOOP"] or is_reactor_installed()):
        settings.set("ASYNCIO_EVENT_LOOP", "crawler.supervisor.event_loop.Loop", priority="command")
    runner = process.open(settings)
    job, crawler = read_arguments(settings, site, arguments), runner.create_crawler(SiteSpider)
    with ExitStack() as stack:
        if job.workers > 1:
            others = OtherWorkers(crawler, job.workers - 1, partial(crawl, _without_feeds(settings), site), arguments)
            stack.callback(others.stop)
        _progress = progress_to and Progress(crawler, progress_to)  # signals hold their handlers only weakly
        process.run(crawler, job)
    return crawler


def _crawl_own_spider(
    process: CrawlProcess,
    settings: Settings,
    spider: type[Spider],
    arguments: Mapping[str, str],
    progress_to: ShowLine | None,
) -> Crawler:
    settings.set("CRAWLER_SPIDER_ARGUMENTS", dict(arguments), priority="cmdline")
    crawler = process.open(settings).create_crawler(spider)
    _progress = progress_to and Progress(crawler, progress_to)
    process.run(crawler, **arguments)
    return crawler


def _own_progress(settings: Settings, is_first_worker: bool) -> ShowLine | None:
    if not is_first_worker:
        return None
    return terminal_line() if sys.stderr.isatty() and settings.getbool("LOG_ENABLED") else log_line()


def _without_feeds(settings: Settings) -> Settings:
    """The first worker writes the whole run."""
    shared = settings.copy()
    shared.set("FEEDS", {}, priority="cmdline")
    return shared


def _has_failed(crawler: Crawler, extension: RunExtension | None) -> bool:
    """Of a crawl that had no run."""
    return bool(crawler.stats.get_value("finish_reason_error") or (extension and extension.failure))


def _print_summary(worker: Worker, settings: Settings, is_resumable: bool) -> None:
    run = worker.run if is_resumable else worker.run.replace(end_time=worker.run.end_time or worker.run.update_time)
    summary = closing_summary(run, worker.store.address)
    print(as_typed(summary), file=sys.stderr)
    if settings["LOG_FILE"]:
        logger.info("%s", summary)


def _are_feeds_whole(crawler: Crawler, run: Run) -> bool:
    feeds = Counter(name.split("/")[1] for name in crawler.stats.get_stats() if name.startswith("feedexport/"))
    is_due = crawler.settings["FEEDS"] and run.end_time and crawler.settings.getbool("FEED_STORE_EMPTY")
    return not (feeds["failed_count"] or feeds["conflicts"] or (is_due and not feeds["success_count"]))

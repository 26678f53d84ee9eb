"""Crawls one site, or one spider, in this process."""

import signal
import sys
from collections.abc import Mapping

from scrapy.settings import Settings

from crawler.config.catalog import SiteFile
from crawler.errors import InputError, StoreError
from crawler.extensions.progress import ShowLine, log_line, terminal_line
from crawler.runs import timetable
from crawler.runs.records import Outcome
from crawler.spiderloader import SiteLoader
from crawler.store import open_store
from crawler.supervisor.process import CrawlProcess
from crawler.supervisor.site_crawl import SiteCrawl
from crawler.supervisor.watchdog import Watchdog


def crawl(settings: Settings, site: str | SiteFile, arguments: Mapping[str, str]) -> int:
    """Gives the exit code. It runs the reactor, so once in a process.

    Raises InputError or StoreError where the run could not begin.
    """
    is_first_worker = "_run" not in arguments
    site_crawl = SiteCrawl(settings, site, arguments, _own_progress(settings) if is_first_worker else None)
    with Watchdog() as watchdog:
        stop_signal = crawl_alone(site_crawl, watchdog)
    try:
        code = site_crawl.exit_code()
    except (InputError, StoreError) as error:
        if settings.getbool("LOG_ENABLED") and not settings["LOG_FILE"]:  # the log has said why
            return 2 if isinstance(error, InputError) else 1
        raise
    if is_first_worker:
        site_crawl.print_summary()
    if stop_signal == signal.SIGINT:  # a person's, where SIGTERM is a machine that shuts down
        _keep_stopped(site_crawl)
    return code


def crawl_alone(site_crawl: SiteCrawl, watchdog: Watchdog) -> int | None:
    """Gives it the whole process, and says which signal stopped it. Raises InputError."""
    settings = site_crawl.settings
    watchdog.add(site_crawl)
    try:
        spider = SiteLoader(settings).own_spider(site_crawl.source) if isinstance(site_crawl.source, str) else None
        process = CrawlProcess(settings, watchdog, for_site_files=spider is None)
        site_crawl.prepare(process.runner, spider)  # before the reactor starts, whose settings a spider may have
        process.run(site_crawl.run())
    except InputError as error:
        site_crawl.report_failed_start(error)
        raise
    finally:
        watchdog.remove(site_crawl)
    return process.stop_signal


def _own_progress(settings: Settings) -> ShowLine:
    return terminal_line() if sys.stderr.isatty() and settings.getbool("LOG_ENABLED") else log_line()


def _keep_stopped(site_crawl: SiteCrawl) -> None:
    worker = site_crawl.worker
    if worker and worker.plan.site.schedule and worker.run.outcome == Outcome.INTERRUPTED:
        with open_store(site_crawl.settings["CRAWLER_STORE"]) as store:
            timetable.keep_stopped(store, worker.run.site)

import argparse
import gc
import logging
import sys
from collections import Counter
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from scrapy import signals
from scrapy.commands import BaseRunSpiderCommand
from scrapy.crawler import AsyncCrawlerProcess
from scrapy.settings import Settings

from crawler import commands
from crawler.errors import InputError, StoreError
from crawler.program import as_typed

if TYPE_CHECKING:
    from crawler.config.catalog import SiteFile
    from crawler.runs.queue.worker import Worker

MOST_WORKERS = 64

logger = logging.getLogger(__name__)


class Command(commands.Command, BaseRunSpiderCommand):
    """Crawl a site, by name or path, into the store

    -a key.path=value overrides any key of the site file. -a fresh=true begins a new run instead of resuming one, and
    -a workers=N starts N processes. Exit codes: 0 ok, 1 failed, 2 wrong call or site file, 3 degraded, 130 interrupted.
    """

    usage = "SITE [-a key.path=value] [-O FILE]"
    arguments = (1, 1)

    def execute(self, args: list[str], opts: argparse.Namespace) -> int:
        from crawler.spiderloader import SiteLoader

        if not SiteLoader(self.settings).is_python_spider(args[0]):
            try:
                return crawl(self.settings, args[0], opts.spargs)
            except (InputError, StoreError) as error:
                if self.settings["LOG_FILE"]:  # which is all that Scrapyd shows of a job
                    logger.error("%s", error)
                raise
        self.crawler_process = AsyncCrawlerProcess(self.settings)
        self.crawler_process.crawl(args[0], **opts.spargs)
        self.crawler_process.start()
        return int(self.crawler_process.bootstrap_failed)


def crawl(settings: Settings, site: "str | SiteFile", arguments: Mapping[str, str]) -> int:
    """Crawls with progress and a summary, and gives the exit code. It runs the reactor, so once in a process."""
    gc.disable()  # start-up makes much that stays, and nothing to collect
    from crawler.logs import quieten
    from crawler.report.summary import closing_summary
    from crawler.runs.records import EXIT_CODES, Outcome
    from crawler.spiders.site import join_run

    if settings["FEEDS"]:
        from crawler.extensions.feeds import check_feeds

        check_feeds(settings)
    quieten(settings)
    process = AsyncCrawlerProcess(settings)
    workers = arguments.get("workers", "1")
    if not workers.isdecimal() or not 1 <= int(workers) <= MOST_WORKERS:
        raise InputError(f"-a workers: '{workers}' is not a number from 1 to {MOST_WORKERS}")
    worker = join_run(settings, site, arguments)
    is_first = "_run" not in arguments
    if worker.is_resumed and is_first:
        logger.info("%s the run of %s", "Joining" if worker.has_other_workers else "Resuming", worker.run.site)
    others = _start_others(int(workers) - 1, settings, site, {**arguments, "workers": "1", "_run": worker.run.id})
    try:
        are_feeds_whole = _run(process, worker, shows_progress=is_first)
    finally:
        _end_others(others, worker)
        worker.store.close()
    if is_first:
        summary = closing_summary(worker.run, worker.store.address)
        print(as_typed(summary), file=sys.stderr)
        if settings["LOG_FILE"]:
            logger.info("%s", summary)
    return EXIT_CODES[Outcome(worker.run.outcome)] if are_feeds_whole else 1


def _run(process: AsyncCrawlerProcess, worker: "Worker", shows_progress: bool) -> bool:
    import asyncio

    from crawler.extensions.progress import show_progress
    from crawler.spiders.site import SiteSpider

    progress: list[asyncio.Task[None]] = []

    def begin(spider: SiteSpider) -> None:
        _tune_process()
        # Look-ups of host names run in these threads, and dead domains must not hold up the rest.
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(128))
        if shows_progress:
            is_live = sys.stderr.isatty() and process.settings.getbool("LOG_ENABLED")
            progress.append(asyncio.create_task(show_progress(worker, spider.downloads, is_live)))

    async def end() -> None:
        for task in progress:
            task.cancel()
            with suppress(asyncio.CancelledError):
                await task

    crawler = process.create_crawler(SiteSpider)
    crawler.signals.connect(begin, signals.spider_opened)
    crawler.signals.connect(end, signals.spider_closed)
    crawling = process.crawl(crawler, worker=worker)
    process.start()
    if crawling.done() and not crawling.cancelled() and (error := crawling.exception()):
        worker.leave(failure=f"the crawl could not start: {type(error).__name__}: {error}")
        raise error
    feeds = Counter(name.split("/")[1] for name in crawler.stats.get_stats() if name.startswith("feedexport/"))
    is_due = crawler.settings["FEEDS"] and worker.run.end_time and crawler.settings.getbool("FEED_STORE_EMPTY")
    return not (feeds["failed_count"] or feeds["conflicts"] or (is_due and not feeds["success_count"]))


def _tune_process() -> None:
    gc.freeze()
    gc.set_threshold(20_000, 20, 20)
    gc.enable()
    bytes(24 * 1024**2)  # once it has freed a block this large, glibc keeps the memory of pages for the next ones
    with suppress(ImportError, ValueError, OSError):  # each of a thousand hosts may keep a connection open
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, 65_536) if hard > 0 else 10_240), hard))


def _start_others(count: int, settings: Settings, site: "str | SiteFile", arguments: Mapping[str, str]) -> list[Any]:
    if not count:
        return []
    import multiprocessing

    shared = settings.copy()
    shared.set("FEEDS", {}, priority="cmdline")  # the first worker writes the whole run
    start = multiprocessing.get_context("spawn").Process
    others = [start(target=_work, args=(shared, site, arguments)) for _ in range(count)]
    for other in others:
        other.start()
    return others


def _work(settings: Settings, site: "str | SiteFile", arguments: Mapping[str, str]) -> None:
    from crawler.secrets import SECRETS

    try:
        crawl(settings, site, arguments)
    except (InputError, StoreError) as error:
        sys.exit(SECRETS.hide(str(error)))
    except KeyboardInterrupt:
        pass


def _end_others(others: list[Any], worker: "Worker") -> None:
    from crawler.runs.records import load_run

    for other in others:
        other.join(0 if not worker.is_over else 2)
        other.terminate()
    for other in others:
        other.join()
    if others and not worker.is_over:
        worker.run = load_run(worker.store, worker.run.site, worker.run.id) or worker.run

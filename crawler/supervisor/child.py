"""What runs in a process of a batch: one site at a time."""

import gc
import io
import signal
import sys
import threading
import time
import traceback
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from enum import StrEnum
from multiprocessing.connection import Connection

from scrapy.crawler import Crawler
from scrapy.extensions.memusage import MemoryUsage
from scrapy.settings import Settings

from crawler.errors import InputError, StoreError
from crawler.extensions.progress import ShowLine
from crawler.logs import printable, quieten
from crawler.runs.records import EXIT_CODES, Outcome
from crawler.secrets import SECRETS
from crawler.spiders.site import SiteSpider
from crawler.store import presence
from crawler.supervisor.one_site import crawl_in
from crawler.supervisor.process import CrawlProcess

_PROGRESS_SECONDS = 0.5
_HEAD_START_SECONDS = 2
_LOOK_SECONDS = 0.1
_MOST_BYTES_TO_GO_ON = 200 * 1024**2
_CODE_IN_KEYS = "ADDONS EXTENSIONS ITEM_PIPELINES DOWNLOADER_MIDDLEWARES SPIDER_MIDDLEWARES"
_CODE_IN_VALUES = "DOWNLOAD_HANDLERS FEED_EXPORTERS FEED_STORAGES"
_CODE = """STATS_CLASS LOG_FORMATTER REQUEST_FINGERPRINTER_CLASS HTTPCACHE_STORAGE HTTPCACHE_POLICY FEED_URI_PARAMS
    PLAYWRIGHT_BROWSER_PROVIDER"""
_OURS = ("scrapy.", "crawler.addon.Sitewright", "crawler.export.feed_formats.")
"""Not all of `crawler`, where a Scrapy user puts components too. Our others are in Scrapy's base lists."""
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)

Order = tuple[str, Mapping[str, str]]
"""A site, and its `-a` arguments."""


class Report(StrEnum):
    OUTPUT = "output"
    PROGRESS = "progress"
    ERROR = "error"
    SETTLED = "settled"
    DONE = "done"
    """With the exit code, from a process that waits for another site."""


class _Reporter(io.TextIOBase):
    """As the standard error, it sends whole lines, so that those of several sites do not mix."""

    def __init__(self, parent: Connection) -> None:
        self._parent, self._lock, self._unfinished = parent, threading.RLock(), ""

    def send(self, kind: Report, text: str) -> None:
        with self._lock, suppress(OSError):  # the crawl goes on without a parent that was killed
            self._parent.send((kind, printable(text)))

    def write(self, text: str) -> int:
        with self._lock:
            *lines, self._unfinished = (self._unfinished + text).split("\n")
            for line in lines:
                self.send(Report.OUTPUT, line)
        return len(text)


def crawl_and_report(settings: Settings, first: Order, parent: Connection, inherited: Sequence[Connection]) -> None:
    """Unless it reports DONE, it exits with its last site's code."""
    for number in _STOP_SIGNALS:
        signal.signal(number, signal.SIG_DFL)  # until Scrapy takes them over
    for connection in inherited:
        connection.close()
    presence.own_name.cache_clear()
    sys.stderr = reporter = _Reporter(parent)
    quieten(settings)
    log_format, order = settings["LOG_FORMAT"], first
    with closing(CrawlProcess()) as process:
        while True:
            _forget_last_site(process)
            if settings["LOG_FILE"]:  # which all the sites share
                settings.set("LOG_FORMAT", f"{order[0].replace('%', '%%')}: {log_format}", priority="cmdline")
                settings.set("LOG_FILE_APPEND", True, priority="cmdline")
            with _reporting_when_settled(reporter):
                code = _crawl(process, settings, order, reporter)
            if code not in (EXIT_CODES[Outcome.OK], EXIT_CODES[Outcome.DEGRADED]) or not _is_as_good_as_new(process):
                break
            with _dying_on_signals():
                reporter.send(Report.DONE, str(code))
                try:
                    order = parent.recv()
                except (EOFError, OSError):
                    break
    sys.exit(code)


def _forget_last_site(process: CrawlProcess) -> None:
    """Its secrets would be hidden in the next one's file names, referers and messages, wherever the text turns up."""
    process.last_crawler = None
    gc.collect()  # first, since what the crawl left may log as it is freed; and the next can use its memory
    SECRETS.clear()


def _crawl(process: CrawlProcess, settings: Settings, order: Order, reporter: _Reporter) -> int:
    progress = ShowLine(lambda line: reporter.send(Report.PROGRESS, line), _PROGRESS_SECONDS)
    try:
        return crawl_in(process, settings, *order, progress)
    except (InputError, StoreError) as error:
        reporter.send(Report.ERROR, str(error))
        return 2 if isinstance(error, InputError) else 1
    except KeyboardInterrupt:
        return 130
    except Exception as error:
        traceback.print_exc()
        reporter.send(Report.ERROR, f"{type(error).__name__}: {error}")
        return 1


def _is_as_good_as_new(process: CrawlProcess) -> bool:
    """The user's code may keep state that the next site must not meet, and memory once taken is not given back."""
    crawler = process.last_crawler
    if not (process.can_go_on and crawler and isinstance(crawler.spider, SiteSpider)) or crawler.spider.loaded.hooks:
        return False
    is_all_ours = all(str(path).startswith(_OURS) for path in _code_named_in(crawler.settings) if path)
    return is_all_ours and _peak_bytes(crawler) < _MOST_BYTES_TO_GO_ON


def _code_named_in(settings: Settings) -> Iterator[object]:
    yield from map(settings.get, _CODE.split())
    for name in _CODE_IN_KEYS.split():
        yield from (path for path, order in settings.getdict(name).items() if order is not None)
    for name in _CODE_IN_VALUES.split():
        yield from settings.getdict(name).values()
    for feed in settings.getdict("FEEDS").values():
        yield from (feed.get("item_filter"), feed.get("uri_params"), *feed.get("postprocessing", ()))


def _peak_bytes(crawler: Crawler) -> float:
    usage = crawler.get_extension(MemoryUsage)
    return usage.get_virtual_size() if usage else float("inf")


@contextmanager
def _dying_on_signals() -> Iterator[None]:
    """Scrapy's handlers need the event loop, which is paused."""
    handlers = {number: signal.signal(number, signal.SIG_DFL) for number in _STOP_SIGNALS}
    yield
    for number, handler in handlers.items():
        signal.signal(number, handler)


@contextmanager
def _reporting_when_settled(reporter: _Reporter) -> Iterator[None]:
    """Once the crawl mostly waits, or has had a core for so long that it is no small one."""

    def watch() -> None:
        for _ in range(int(_HEAD_START_SECONDS / _LOOK_SECONDS)):
            before = time.process_time()
            if has_ended.wait(_LOOK_SECONDS):
                return
            if time.process_time() - before < _LOOK_SECONDS / 10:
                break
        reporter.send(Report.SETTLED, "")

    has_ended, thread = threading.Event(), threading.Thread(target=watch, daemon=True)
    thread.start()
    yield
    has_ended.set()
    thread.join()

"""Scrapy's feeds, written from the store when the crawl ends.

So a feed holds the whole run, once: what was crawled before a resume, what other workers found, and finished files.
"""

import logging
import os
import re
from pathlib import Path
from typing import Self

from scrapy import Spider, signals
from scrapy.crawler import Crawler
from scrapy.extensions.feedexport import FeedExporter
from scrapy.settings import BaseSettings

from crawler.changes.news import found_by
from crawler.errors import InputError
from crawler.export.feed_formats import ParquetFeed, XlsxFeed
from crawler.extensions.run import run_of
from crawler.queue.worker import Worker
from crawler.signals import run_started

logger = logging.getLogger(__name__)


def check_feeds(settings: BaseSettings) -> None:
    """Raises now the InputError that would otherwise come only after the crawl."""
    for uri, options in settings.getdict("FEEDS").items():
        if kind := {"xlsx": XlsxFeed, "parquet": ParquetFeed}.get(options.get("format")):
            kind.check(str(uri), appends=(options.get("mode") or settings["FEED_MODE"]) == "append")
        if not re.match(r"\w\w+:", str(uri)):
            path = Path(uri).resolve()
            nearest = next(each for each in (path, *path.parents) if each.exists())
            if nearest.is_dir() == (nearest == path) or not os.access(nearest, os.W_OK):
                raise InputError(f"the feed {uri} cannot be written: {nearest} is in the way, or is read-only")


class WholeRunFeeds(FeedExporter):
    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        feeds = super().from_crawler(crawler)
        crawler.signals.connect(feeds._wait_for_the_end, run_started)
        return feeds

    def _wait_for_the_end(self) -> None:
        self.crawler.signals.disconnect(self.item_scraped, signals.item_scraped)

    async def close_spider(self, spider: Spider) -> None:
        if worker := run_of(self.crawler).worker:
            await self._feed_run(worker, spider)
        else:  # an earlier feed is not to be overwritten with nothing
            self.slots = [slot for slot in self.slots if slot.itemcount]
        await super().close_spider(spider)

    async def _feed_run(self, worker: Worker, spider: Spider) -> None:
        run = worker.run
        if run.end_time is None:  # the command that resumes it will append it all
            self.slots = [slot for slot in self.slots if slot.feed_options.get("mode") != "append"]
        try:
            batches = iter(found_by(worker.store, run))
            while (items := await run_of(self.crawler).in_thread(next, batches, None)) is not None:
                for item in items:
                    await self.item_scraped({**item.values, "_page": item.page, "_url": item.url}, spider)
        except Exception as error:
            logger.error("The feed could not be written: %s", error)
            self.crawler.stats.inc_value("feedexport/failed_count/items")

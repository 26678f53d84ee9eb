"""Notes the site file's columns for exports."""

from typing import Self

from scrapy.crawler import Crawler

from crawler import signals
from crawler.export.columns import note_columns
from crawler.extensions.run import run_of


class Delivery:
    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        crawler.signals.connect(self._run_started, signals.run_started)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    async def _run_started(self) -> None:
        extension = run_of(self._crawler)
        assert extension.worker
        await extension.in_thread(note_columns, extension.worker.store, extension.site)

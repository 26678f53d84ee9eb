"""Sends a run's alerts and announcements."""

from typing import Self

from scrapy.crawler import Crawler

from crawler import signals
from crawler.alerts import trouble
from crawler.extensions.run import run_of
from crawler.runs.records import Run
from crawler.store import Store


class Alerts:
    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        crawler.signals.connect(self._run_finished, signals.run_finished)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    async def _run_finished(self, run: Run, store: Store | None) -> None:
        extension = run_of(self._crawler)
        addresses = trouble.addresses_of(extension.site, self._crawler.settings)
        if store is None:
            await extension.in_thread(trouble.alert, addresses, run.site, run.outcome, run.problems)
        elif extension.worker.sends_alert and addresses:
            await extension.in_thread(trouble.alert_of_run, addresses, run, store)

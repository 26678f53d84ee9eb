"""Sends a run's alerts and announcements, and those that earlier runs left unsent."""

import asyncio
from typing import Self

from scrapy import Spider
from scrapy.crawler import Crawler

from crawler import signals
from crawler.alerts import trouble
from crawler.alerts.recipients import Recipients
from crawler.config.catalog import Catalog
from crawler.config.load import LoadedSite
from crawler.extensions.run import run_of
from crawler.runs.known_sites import clear_load_error, note_deployed, note_origin
from crawler.runs.messages import waiting_messages
from crawler.runs.records import Run
from crawler.store import Store


class Alerts:
    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        crawler.signals.connect(self._store_opened, signals.store_opened)
        crawler.signals.connect(self._run_finished, signals.run_finished)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    async def _store_opened(self, store: Store, spider: Spider) -> None:
        extension = run_of(self._crawler)
        catalog = Catalog(self._crawler.settings["CRAWLER_SITES"])
        if catalog.is_deployed:
            await extension.in_thread(note_deployed, store, extension.site.name)
        if isinstance(loaded := getattr(spider, "loaded", None), LoadedSite):
            await extension.in_thread(note_origin, store, catalog, loaded)
        await extension.in_thread(clear_load_error, store, extension.site.name)
        who = self._recipients()
        name = extension.site.name
        waiting = await extension.in_thread(waiting_messages, store, name)
        if who or waiting:
            with trouble.store_errors_logged():
                await extension.aside(trouble.before_run, name, who)

    async def _run_finished(self, run: Run, store: Store | None) -> None:
        who = self._recipients()
        if store is None:
            await asyncio.to_thread(trouble.store_failed, run.site, who, "; ".join(run.problems))
        elif who:
            with trouble.store_errors_logged():
                await run_of(self._crawler).aside(trouble.after_run, run, who)

    def _recipients(self) -> Recipients:
        site = run_of(self._crawler).site
        return Recipients.of(self._crawler.settings, site.notify, site.announce)

"""Delivers a run's events, and those that earlier runs left, to the site's destinations."""

from pathlib import Path
from typing import Self

from scrapy.crawler import Crawler

from crawler import signals
from crawler.alerts import trouble
from crawler.alerts.recipients import Recipients
from crawler.delivery.routes import Route, routes_of
from crawler.delivery.sending import deliver, register_routes
from crawler.export.columns import note_columns
from crawler.extensions.run import run_of
from crawler.runs.records import Outcome, Run
from crawler.store import Store


class Delivery:
    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._routes: list[Route] = []
        crawler.signals.connect(self._run_started, signals.run_started)
        crawler.signals.connect(self._run_finished, signals.run_finished)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    async def _run_started(self) -> None:
        """The destinations are settled before the first page is read, and a batch knows of them if the run dies."""
        extension = run_of(self._crawler)
        assert extension.worker
        store = extension.worker.store
        site = extension.site
        self._routes = routes_of(site.name, site.deliver, self._crawler.settings, site.limits.stall)
        await extension.in_thread(note_columns, store, site)
        await extension.in_thread(register_routes, store, site.name, self._routes)

    async def _run_finished(self, run: Run, store: Store | None) -> None:
        """A run that its user stops ends at once, and one that other workers go on with is theirs to deliver."""
        if store and self._routes and run.outcome not in (Outcome.INTERRUPTED, Outcome.RUNNING):
            await run_of(self._crawler).aside(self._deliver, run)

    def _deliver(self, store: Store, run: Run) -> None:
        settings = self._crawler.settings
        site = run_of(self._crawler).site
        deliver(store, self._routes, settings, Path.cwd())
        trouble.after_run(store, run, Recipients.of(settings, site.notify, site.announce))

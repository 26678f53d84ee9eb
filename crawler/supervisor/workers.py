"""The further processes of `-a workers=N`."""

import asyncio
import signal
import sys
from collections.abc import Mapping
from multiprocessing.connection import Connection
from time import monotonic

from scrapy.crawler import Crawler
from scrapy.settings import Settings

from crawler import signals
from crawler.config.catalog import SiteFile
from crawler.errors import InputError, StoreError
from crawler.extensions.run import run_of
from crawler.logs import printable
from crawler.runs.records import Outcome, Run, load_run
from crawler.store import Store
from crawler.supervisor.processes import Child, Start

_SECONDS_TO_END = 3


class OtherWorkers:
    """They start when the first worker has joined the run, and stop when it leaves."""

    def __init__(
        self, crawler: Crawler, count: int, settings: Settings, site: str | SiteFile, arguments: Mapping[str, str]
    ) -> None:
        self._crawler = crawler
        self._count = count
        self._settings = settings.copy()
        self._settings.set("FEEDS", {}, priority="cmdline")  # the first worker writes the whole run
        self._site = site
        self._arguments = arguments
        self._children: list[Child] = []
        crawler.signals.connect(self._start, signals.run_started)
        crawler.signals.connect(self._first_has_left, signals.run_finished)

    def _start(self, run: Run) -> None:
        arguments = {**self._arguments, "workers": "1", "_run": run.id}
        self._children = [Child(Start.FRESH, _work, self._settings, self._site, arguments) for _ in range(self._count)]

    async def _first_has_left(self, run: Run, store: Store | None) -> None:
        is_over = run.outcome != Outcome.RUNNING
        await self.stop(_SECONDS_TO_END if is_over else 0)
        if store and not is_over and (worker := run_of(self._crawler).worker):
            worker.run = load_run(store, run.site, run.id) or run

    async def stop(self, patience: float = 0) -> None:
        children = self._children
        self._children = []
        deadline = monotonic() + patience
        while monotonic() < deadline and any(child.exit_code is None for child in children):
            await asyncio.sleep(0.02)
        for child in children:
            child.terminate()
        for child in children:
            child.join()


def _work(parent: Connection, settings: Settings, site: str | SiteFile, arguments: Mapping[str, str]) -> None:
    from crawler.supervisor.one_site import crawl

    signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        crawl(settings, site, arguments)
    except (InputError, StoreError) as error:
        sys.exit(printable(str(error)))

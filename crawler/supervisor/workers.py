"""The further processes of `-a workers=N`."""

import multiprocessing
import sys
from collections.abc import Callable, Mapping
from multiprocessing.process import BaseProcess

from scrapy.crawler import Crawler

from crawler import signals
from crawler.errors import InputError, StoreError
from crawler.extensions.run import run_of
from crawler.logs import printable
from crawler.runs.records import Outcome, Run, load_run
from crawler.store import Store

Crawl = Callable[[Mapping[str, str]], int]
"""Takes the `-a` arguments."""
_SECONDS_TO_END = 3


class OtherWorkers:
    """They start when the first worker has joined the run, and stop when it leaves."""

    def __init__(self, crawler: Crawler, count: int, crawl: Crawl, arguments: Mapping[str, str]) -> None:
        self._crawler, self._count, self._crawl, self._arguments = crawler, count, crawl, arguments
        self._processes: list[BaseProcess] = []
        crawler.signals.connect(self._start, signals.run_started)
        crawler.signals.connect(self._first_has_left, signals.run_finished)

    def _start(self, run: Run) -> None:
        arguments = {**self._arguments, "workers": "1", "_run": run.id}
        for _ in range(self._count):
            process = multiprocessing.get_context("spawn").Process(target=_work, args=(self._crawl, arguments))
            process.start()
            self._processes.append(process)

    def _first_has_left(self, run: Run, store: Store | None) -> None:
        is_over = run.outcome != Outcome.RUNNING
        self.stop(_SECONDS_TO_END if is_over else 0)
        if store and not is_over and (worker := run_of(self._crawler).worker):
            worker.run = load_run(store, run.site, run.id) or run

    def stop(self, patience: float = 0) -> None:
        processes, self._processes = self._processes, []
        for process in processes:
            process.join(patience)
            process.terminate()
        for process in processes:
            process.join()


def _work(crawl: Crawl, arguments: Mapping[str, str]) -> None:
    try:
        crawl(arguments)
    except (InputError, StoreError) as error:
        sys.exit(printable(str(error)))
    except KeyboardInterrupt:
        pass

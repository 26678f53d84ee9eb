"""Joins a run, writes its results to the store in batches, and leaves it."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Self, TypeVar

from scrapy.crawler import Crawler
from scrapy.signals import engine_stopped

from crawler import signals
from crawler.config.site import Site
from crawler.errors import InputError, StoreError
from crawler.extensions.writer import Writer
from crawler.queue.results import TaskResult
from crawler.queue.worker import Lease, TurnRequest, Worker
from crawler.runs.findings import Code
from crawler.runs.records import Outcome, Run
from crawler.secrets import SECRETS
from crawler.store import Store, open_store

T = TypeVar("T")
BATCH_SECONDS = 0.2
"""For each crawl of the process, since a commit costs as much as reading two pages."""
_LONGEST_BATCH_SECONDS = 2.0
BATCH_ITEMS = 2000
_BYTES_AN_ITEM = 8000
"""A kept page fills a batch as fast as one item for each so many bytes."""
CLOSE_REASONS: dict[str, str] = {Outcome.FAILED: "run_failed", Outcome.DEGRADED: "run_degraded"}

logger = logging.getLogger(__name__)


class RunExtension:
    """It does nothing until `begin`, so `shell`, `fetch` and `parse` open neither a store nor a run."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self.worker: Worker | None = None
        """From the moment at which the run has been joined."""
        self.error: InputError | StoreError | None = None
        """Why the run could not be joined."""
        self.failure: str | None = None
        self._failure_code = Code.RUN_FAILED
        self.site: Site
        """Set by `begin`."""
        self._store: Store | None = None
        self._is_store_lost = False
        self._results: list[TaskResult] = []
        self._batch_items = 0
        self._is_due = asyncio.Event()
        self._writer: Writer | None = None
        self._waits = 0
        self._working: asyncio.Task[None] | None = None
        crawler.signals.connect(self._release_writer, engine_stopped)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        if crawler.spider is None:  # `scrapy shell` makes it only after the downloader, which needs its site
            crawler.spider = crawler.spidercls.from_crawler(crawler)
        return cls(crawler)

    @property
    def has_begun(self) -> bool:
        return self._working is not None

    @property
    def is_working(self) -> bool:
        return self._working is not None and not self._working.done()

    @property
    def is_behind(self) -> bool:
        """Whether results come faster than the store takes them."""
        is_writing = self.worker is not None and self.worker.has_phase_work
        return self.is_working and self._batch_items >= (BATCH_ITEMS // 2 if is_writing else BATCH_ITEMS)

    @property
    def close_reason(self) -> str | None:
        """For a run that has ended badly."""
        return CLOSE_REASONS.get(Outcome.FAILED if self.failure else self.worker.run.outcome if self.worker else "")

    def begin(
        self, site: Site, join: Callable[[Store], Worker], work: Callable[[Worker], Awaitable[None]]
    ) -> asyncio.Task[None]:
        """Opens the store, calls `join` in its thread, and then `work`. An error in any of them fails the run."""
        self.site = site
        SECRETS.add_password_in(self._store_url)
        self._writer = Writer.acquire(self._store_url)
        self._working = asyncio.create_task(self._join_and_work(join, work))
        return self._working

    def add(self, result: TaskResult) -> None:
        """Takes a finished task, to be written with the next batch."""
        self._results.append(result)
        self._batch_items += 1 + len(result.items) + len(result.children)
        self._batch_items += len(result.kept.body) // _BYTES_AN_ITEM if result.kept else 0
        if self._batch_items >= BATCH_ITEMS:
            self.write_soon()

    def write_soon(self) -> None:
        self._is_due.set()

    async def wait_until_due(self) -> None:
        assert self._writer
        seconds = min(BATCH_SECONDS * self._writer.crawls, _LONGEST_BATCH_SECONDS)
        timer = asyncio.get_running_loop().call_later(seconds, self._is_due.set)
        await self._is_due.wait()
        timer.cancel()

    async def commit_and_lease(self, held: Mapping[str, int], turns: Sequence[TurnRequest] = ()) -> Lease:
        assert self.worker
        results = self._results
        self._results = []
        self._batch_items = 0
        self._is_due.clear()
        lease = await self.in_thread(self.worker.commit_and_lease, results, dict(held), turns)
        if lease.has_more:
            self.write_soon()
        return lease

    def fail(self, reason: str, code: Code = Code.RUN_FAILED) -> None:
        if self.failure is None:
            self.failure = reason
            self._failure_code = code
        self.write_soon()

    async def leave(self) -> None:
        """Waits for `work` to return, writes what is left, and sends `run_finished`."""
        if self._working is None:
            return
        await self._working
        if self.worker and not self._is_store_lost:
            try:
                await self.in_thread(self.worker.leave, self._results, self.failure, self._failure_code)
            except StoreError as error:
                self._is_store_lost = True
                self.failure = str(error)
        if self.error:
            logger.error("%s", self.error)
        if self.worker is None and not self._is_store_lost:
            return
        run = self.worker.run if self.worker else Run("", self.site.name, "", "", "", 0, 0)
        if self._is_store_lost:
            run.fail(Code.RUN_FAILED, self.failure or "")
        await self._send(signals.run_finished, run=run, store=None if self._is_store_lost else self._store)

    def in_thread(self, work: Callable[..., T], *args: Any) -> asyncio.Future[T]:
        """For work on the store. All crawls of the process share the thread, so it must wait for nothing else."""
        assert self._writer
        return self._writer.call(work, *args)

    async def aside(self, work: Callable[..., T], *args: Any) -> T:
        """Calls `work(store, *args)` with a thread and a connection of its own, so it may wait for the network."""

        def call() -> T:
            with open_store(self._store_url) as store:
                return work(store, *args)

        with self.without_stall_limit():
            return await asyncio.to_thread(call)

    @contextmanager
    def without_stall_limit(self) -> Iterator[None]:
        """For work that shows no progress, and has a time limit of its own."""
        self._waits += 1
        try:
            yield
        finally:
            self._waits -= 1

    @property
    def may_stall(self) -> bool:
        return self._waits > 0

    @property
    def _store_url(self) -> str:
        return str(self._crawler.settings["CRAWLER_STORE"])

    async def _join_and_work(self, join: Callable[[Store], Worker], work: Callable[[Worker], Awaitable[None]]) -> None:
        try:
            assert self._writer
            self._store = await self._writer.open()
            await self._send(signals.store_opened, store=self._store)
            self.worker = await self.in_thread(join, self._store)
            await self._send(signals.run_started, run=self.worker.run)
            await work(self.worker)
        except (StoreError, InputError) as error:
            self._is_store_lost = isinstance(error, StoreError)
            self.failure = str(error)
            if self.worker is None:
                self.error = error
        except Exception as error:
            logger.exception("The run could not be written")
            self.failure = f"the run could not be written: {type(error).__name__}: {error}"
            self._results.clear()
            if self.worker:
                self.worker.drop_results()

    async def _send(self, signal: object, **arguments: Any) -> None:
        await self._crawler.signals.send_catch_log_async(signal, spider=self._crawler.spider, **arguments)

    def _release_writer(self) -> None:
        if self._writer:
            self._writer.release()


def run_of(crawler: Crawler) -> RunExtension:
    if (extension := crawler.get_extension(RunExtension)) is None:
        raise InputError("EXTENSIONS: crawler.extensions.run.RunExtension is turned off, and the store needs it")
    return extension

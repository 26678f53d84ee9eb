"""The ledger as Scrapy's scheduler: visits go to the store in batches, and leased tasks come back."""

import asyncio
import logging
from collections import Counter, deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from time import monotonic
from typing import Any, Self, TypeVar

from scrapy import Request, Spider
from scrapy.core.engine import EngineState
from scrapy.core.scheduler import BaseScheduler
from scrapy.crawler import Crawler
from scrapy.utils.defer import deferred_from_coro
from twisted.internet.defer import Deferred

from crawler.alerts import trouble
from crawler.downloader.engine import downloader_of, has_nothing_in_progress, wake_engine
from crawler.errors import InputError, StoreError
from crawler.runs.queue.results import ResultBuilder, TaskResult
from crawler.runs.queue.worker import HEARTBEAT_SECONDS, TurnRequest, Worker
from crawler.runs.records import Outcome
from crawler.tasks import Task

T = TypeVar("T")
BATCH_SECONDS = 0.2
BATCH_ITEMS = 2000

logger = logging.getLogger(__name__)


class TaskQueueScheduler(BaseScheduler):
    """Back-pressure comes by itself: no more is leased until what was done has been committed."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        spider: Any = crawler.spider
        self._worker: Worker = spider.worker
        self._request_for: Callable[[Task], Request] = spider.request_for
        self._leased: deque[Task] = deque()
        self._returning: deque[Request] = deque()
        """Retries and redirects, whose tasks are still held."""
        self._held: Counter[str] = Counter()
        self._sent: dict[str, Task] = {}
        self._visits: list[TaskResult] = []
        self._batch_items = 0
        self._turns: list[tuple[TurnRequest, asyncio.Future[float]]] = []
        self._is_due = asyncio.Event()
        self._thread = ThreadPoolExecutor(1, "store")
        self._pump: asyncio.Task[None]
        self._is_stopping = False
        self._failure: str | None = None
        self._is_store_lost = False

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def open(self, spider: Spider) -> None:
        downloader = downloader_of(self._crawler)
        downloader.shared_turn = self._shared_turn
        if self._worker.has_other_workers and (delay := self._worker.plan.site.http.delay):
            # The others keep their own time until they have heard of this worker.
            downloader.not_before = monotonic() + 2 * HEARTBEAT_SECONDS + delay
        self._pump = asyncio.create_task(self._keep_exchanging())

    def close(self, reason: str) -> Deferred[None]:
        return deferred_from_coro(self._close())

    def has_pending_requests(self) -> bool:
        return not self._pump.done()

    def enqueue_request(self, request: Request) -> bool:
        self._returning.append(request)
        return True

    def next_request(self) -> Request | None:
        if self._is_stopping:
            return None
        if self._returning:
            return self._returning.popleft()
        if not self._leased:
            return None
        task = self._leased.popleft()
        self._sent[task.id] = task
        return self._request_for(task)

    def commit(self, visit: TaskResult) -> None:
        """Takes a finished task, to be written with the next batch."""
        self._sent.pop(visit.task.id, None)
        host, frontier = visit.task.host, self._worker.frontier
        self._visits.append(visit)
        self._batch_items += len(visit.items) + len(visit.children)
        held = self._held[host] = self._held[host] - 1
        if not held:
            del self._held[host]
        runs_low = frontier.wants_more(held) and (visit.next or visit.children or frontier.has_more_for(host))
        if runs_low or not self._held or self._batch_items >= BATCH_ITEMS:
            self._is_due.set()

    def fail(self, reason: str) -> None:
        """Ends the run as failed. It can be resumed."""
        self._failure = self._failure or reason
        self._stop()

    def _stop(self) -> None:
        self._is_stopping = True
        downloader_of(self._crawler).halt()
        self._is_due.set()

    def _shared_turn(self, request: TurnRequest) -> asyncio.Future[float] | None:
        if not self._worker.has_other_workers:
            return None
        self._turns.append((request, asyncio.get_running_loop().create_future()))
        self._is_due.set()
        return self._turns[-1][1]

    async def _keep_exchanging(self) -> None:
        try:
            while not (self._is_stopping or self._worker.is_over):
                await self._exchange()
                if not (self._worker.has_phase_work or self._worker.is_over):
                    await self._wait_until_due()
                if self._crawler.engine.state is EngineState.SPIDER_CLOSING:
                    break  # Scrapy would wait for every request, even one that is minutes from its turn
                self._fail_lost_tasks()
        except (StoreError, InputError) as error:
            self._is_store_lost = isinstance(error, StoreError)
            self._failure = str(error)
        except Exception as error:
            logger.exception("The ledger could not be written")
            self._failure = f"the ledger could not be written: {type(error).__name__}: {error}"
            self._visits.clear()
        self._stop()
        wake_engine(self._crawler)

    async def _exchange(self) -> None:
        visits, turns = self._visits[:], self._turns
        self._turns, self._batch_items = [], 0
        self._is_due.clear()
        exchange = await self._in_thread(
            self._worker.commit_and_lease, visits, dict(self._held), [turn for turn, _ in turns]
        )
        del self._visits[: len(visits)]
        for (_, waiting), moment in zip(turns, exchange.turns, strict=False):
            if not waiting.done():
                waiting.set_result(moment)
        if exchange.tasks:
            self._held.update(task.host for task in exchange.tasks)
            self._leased += exchange.tasks
            wake_engine(self._crawler)
        elif exchange.has_more:
            self._is_due.set()

    def _fail_lost_tasks(self) -> None:
        """A user's component may drop a request, or swap it for one of its own. The run must not wait for ever."""
        if self._sent and not (self._returning or self._is_stopping) and has_nothing_in_progress(self._crawler):
            for task in list(self._sent.values()):
                self.commit(
                    ResultBuilder(self._worker.plan).failed(task, "a middleware or extension dropped its request")
                )

    async def _wait_until_due(self) -> None:
        timer = asyncio.get_running_loop().call_later(BATCH_SECONDS, self._is_due.set)
        await self._is_due.wait()
        timer.cancel()

    async def _close(self) -> None:
        self._stop()
        await self._pump
        worker = self._worker
        try:
            if not self._is_store_lost:
                await self._in_thread(worker.leave, self._visits, self._failure)
        except StoreError as error:
            self._is_store_lost, self._failure = True, str(error)
        run, addresses = worker.run, trouble.addresses_of(worker.plan.site, self._crawler.settings)
        if self._is_store_lost:
            run.outcome, run.problems = Outcome.FAILED, [self._failure or ""]
            await self._in_thread(trouble.alert, addresses, run.site, run.outcome, run.problems)
        elif worker.sends_alert and addresses:
            await self._in_thread(trouble.alert_of_run, addresses, run, worker.store)
        self._thread.shutdown()

    def _in_thread(self, work: Callable[..., T], *args: Any) -> asyncio.Future[T]:
        return asyncio.get_running_loop().run_in_executor(self._thread, work, *args)

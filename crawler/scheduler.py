"""The task queue as Scrapy's scheduler: results go to the store in batches, and leased tasks come back."""

import asyncio
from collections import Counter, deque
from collections.abc import Callable
from time import monotonic
from typing import Self

from scrapy import Request, signals
from scrapy.core.engine import EngineState
from scrapy.core.scheduler import BaseScheduler
from scrapy.crawler import Crawler
from scrapy.exceptions import CloseSpider
from scrapy.utils.defer import deferred_from_coro
from twisted.internet.defer import Deferred

from crawler.config.site import Site
from crawler.downloader.engine import downloader_of, has_nothing_in_progress, wake_engine
from crawler.extensions.run import run_of
from crawler.queue.results import ResultBuilder, TaskResult
from crawler.queue.worker import HEARTBEAT_SECONDS, TurnRequest, Worker
from crawler.runs.findings import Code
from crawler.runs.records import Outcome
from crawler.store import Store
from crawler.tasks import Task


class TaskQueueScheduler(BaseScheduler):
    """Back-pressure comes by itself: no more is leased until what was done has been committed."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._run = run_of(crawler)
        self._request_for: Callable[[Task], Request]
        self._leased: deque[Task] = deque()
        self._enqueued: deque[Request] = deque()
        """Retries and redirects, whose tasks are still held, and requests that are no tasks."""
        self._held: Counter[str] = Counter()
        self._sent: dict[str, Task] = {}
        self._turns: list[tuple[TurnRequest, asyncio.Future[float]]] = []
        self._finished_meanwhile: dict[str, bool] | None = None
        """During a lease: the hosts whose tasks have finished, and whether any led to new ones."""
        self._is_stopping = False
        crawler.signals.connect(self._name_close_reason, signals.spider_idle)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def begin_run(self, site: Site, join: Callable[[Store], Worker], request_for: Callable[[Task], Request]) -> None:
        self._request_for = request_for
        self._run.begin(site, join, self._keep_leasing).add_done_callback(self._end)

    def close(self, reason: str) -> Deferred[None]:
        self._stop()
        return deferred_from_coro(self._run.leave())

    def has_pending_requests(self) -> bool:
        return self._run.is_working if self._run.has_begun else bool(self._enqueued)

    def enqueue_request(self, request: Request) -> bool:
        self._enqueued.append(request)
        return True

    def next_request(self) -> Request | None:
        if self._is_stopping:
            return None
        if self._enqueued:
            return self._enqueued.popleft()
        if not self._leased:
            return None
        task = self._leased.popleft()
        self._sent[task.id] = task
        return self._request_for(task)

    def commit(self, result: TaskResult) -> None:
        """Takes a finished task, to be written with the next batch."""
        self._sent.pop(result.task.id, None)
        self._run.add(result)
        host = result.task.host
        leads_on = bool(result.next or result.children)
        self._held[host] -= 1
        if not self._held[host]:
            del self._held[host]
        if self._finished_meanwhile is None:
            self._write_if_low(host, leads_on)
        else:  # the lease may bring enough
            self._finished_meanwhile[host] = leads_on or self._finished_meanwhile.get(host, False)

    def _write_if_low(self, host: str, leads_on: bool) -> None:
        assert self._run.worker
        frontier = self._run.worker.frontier
        runs_low = frontier.wants_more(self._held[host]) and (leads_on or frontier.has_more_for(host))
        if runs_low or not self._held:
            self._run.write_soon()

    def fail(self, reason: str, code: Code) -> None:
        """Ends the run as failed. It can be resumed."""
        self._run.fail(reason, code)
        self._stop()

    def _stop(self) -> None:
        self._is_stopping = True
        downloader_of(self._crawler).halt()
        self._run.write_soon()

    def _end(self, work: asyncio.Task[None]) -> None:
        self._stop()
        wake_engine(self._crawler)

    def _name_close_reason(self) -> None:
        if reason := self._run.close_reason:
            raise CloseSpider(reason, error=reason == f"run_{Outcome.FAILED}")

    def _shared_turn(self, request: TurnRequest) -> asyncio.Future[float] | None:
        if not (self._run.worker and self._run.worker.has_other_workers):
            return None
        self._turns.append((request, asyncio.get_running_loop().create_future()))
        self._run.write_soon()
        return self._turns[-1][1]

    async def _keep_leasing(self, worker: Worker) -> None:
        downloader = downloader_of(self._crawler)
        downloader.shared_turn = self._shared_turn
        if worker.has_other_workers and (delay := worker.plan.site.http.delay):
            # The others keep their own time until they have heard of this worker.
            downloader.not_before = monotonic() + 2 * HEARTBEAT_SECONDS + delay
        while not (self._is_stopping or worker.is_over):
            await self._commit_and_lease()
            if not (worker.has_phase_work or worker.is_over):
                await self._run.wait_until_due()
            if self._crawler.engine.state is EngineState.SPIDER_CLOSING:
                break  # Scrapy would wait for every request, even one that is minutes from its turn
            self._fail_lost_tasks(worker)

    async def _commit_and_lease(self) -> None:
        turns = self._turns
        self._turns = []
        self._finished_meanwhile = finished = dict[str, bool]()
        lease = await self._run.commit_and_lease(self._held, [turn for turn, _ in turns])
        self._finished_meanwhile = None
        for (_, waiting), moment in zip(turns, lease.turns, strict=False):
            if not waiting.done():
                waiting.set_result(moment)
        if lease.tasks:
            self._held.update(task.host for task in lease.tasks)
            self._leased += lease.tasks
            wake_engine(self._crawler)
        for host, leads_on in finished.items():
            self._write_if_low(host, leads_on)

    def _fail_lost_tasks(self, worker: Worker) -> None:
        """A user's component may drop a request, or swap it for one of its own. The run must not wait for ever."""
        if self._sent and not (self._enqueued or self._is_stopping) and has_nothing_in_progress(self._crawler):
            for task in list(self._sent.values()):
                self.commit(ResultBuilder(worker.plan).failed(task, "a middleware or extension dropped its request"))

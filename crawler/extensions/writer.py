"""The one thread and connection through which all crawls of a process write."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from contextvars import copy_context
from time import monotonic
from typing import Any, ClassVar, Self, TypeVar

from crawler.errors import StoreError
from crawler.store import Store, open_store
from crawler.store.base import PATIENCE

T = TypeVar("T")


class Writer:
    """Crawls that take turns on one connection never wait for each other's locks, and share its cache."""

    _by_url: ClassVar[dict[str, Any]] = {}

    def __init__(self, url: str) -> None:
        self._url = url
        self._thread = ThreadPoolExecutor(1, "store")
        self._store: Store | None = None
        self._outage: StoreError | None = None
        self._outage_time = float("-inf")
        self.crawls = 0
        """How many use it."""

    @classmethod
    def acquire(cls, url: str) -> Self:
        if url not in cls._by_url:
            cls._by_url[url] = cls(url)
        writer: Self = cls._by_url[url]
        writer.crawls += 1
        return writer

    def release(self) -> None:
        """The last crawl to do so closes the store."""
        self.crawls -= 1
        if self.crawls:
            return
        del self._by_url[self._url]
        self._thread.shutdown()
        if self._store:
            with suppress(StoreError):
                self._store.close()

    async def open(self) -> Store:
        return await self.call(self._open)

    def call(self, work: Callable[..., T], *args: Any) -> asyncio.Future[T]:
        """Runs `work` in the thread, with the caller's log and secrets."""
        loop = asyncio.get_running_loop()
        return loop.run_in_executor(self._thread, copy_context().run, self._do, monotonic(), work, args)

    def _open(self) -> Store:
        self._store = self._store or open_store(self._url)
        return self._store

    def _do(self, queued: float, work: Callable[..., T], args: tuple[Any, ...]) -> T:
        # Those who queued behind a call that waited in vain have waited too, and need not each do so again.
        if self._outage and queued < self._outage_time:
            raise StoreError(str(self._outage))
        began = monotonic()
        try:
            return work(*args)
        except StoreError as error:
            if monotonic() - began >= PATIENCE:
                self._outage = error
                self._outage_time = monotonic()
            raise

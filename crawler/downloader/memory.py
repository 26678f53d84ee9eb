"""Bounds the bytes of the responses that are in memory at once."""

import asyncio
import gc
from collections.abc import Callable
from time import monotonic

from scrapy.crawler import Crawler

_MOST_BYTES = 16 * 1024**2
_LOOK_SECONDS = 0.005
_PATIENCE_SECONDS = 1


class MemoryGate:
    """A body that has arrived waits here, packed or on disk, until the responses before it have been read.

    Scrapy's RESPONSE_MAX_ACTIVE_SIZE only holds back new requests, and hundreds may be under way by then.
    """

    def __init__(self, crawler: Crawler, is_scraper_idle: Callable[[], bool]) -> None:
        self._crawler = crawler
        self._is_scraper_idle = is_scraper_idle
        name = "RESPONSE_MAX_ACTIVE_SIZE"
        self._most = (crawler.settings.getint(name) or 2**62) if crawler.settings.getpriority(name) else _MOST_BYTES
        self._kept = 0
        """The bytes of responses that some component holds on to, for which waiting is of no use."""
        self._line = asyncio.Lock()

    async def wait(self) -> None:
        if not (self._line.locked() or self._is_full()):
            return
        async with self._line:
            give_up = monotonic() + _PATIENCE_SECONDS
            while self._is_full():
                await asyncio.sleep(_LOOK_SECONDS)
                if self._is_full() and self._is_scraper_idle():
                    gc.collect(1)  # a failed page's response is in a reference cycle
                    if monotonic() > give_up:
                        gc.collect()
                        self._kept = self._crawler.engine.response_active_size

    def _is_full(self) -> bool:
        active = self._crawler.engine.response_active_size
        self._kept = min(self._kept, active)
        return active - self._kept >= self._most

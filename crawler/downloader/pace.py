"""When a request may go to its host."""

import asyncio
import random
from collections.abc import Awaitable, Callable
from time import monotonic

from crawler.downloader.shared_pace import PaceFolder
from crawler.errors import PageError
from crawler.queue.worker import TurnRequest

LONGEST_WAIT = 300
"""Seconds. A host that asks for more has its pages fail, to be taken up by a later run."""
_FIRST_PENALTY = 0.05
_LOOK_SECONDS = 0.005
"""Requests that leave together ask only once whether another site keeps a delay at their host."""

SharedTurn = Callable[[TurnRequest], Awaitable[float] | None]
"""Gives the moment for a request where other workers share the host, and else None."""


class HostPace:
    def __init__(
        self, host: str, concurrency: int, delay: float, jitter: float = 0, folder: PaceFolder | None = None
    ) -> None:
        """`jitter` lengthens each gap by up to that share of it. `folder` is shared with other sites' processes."""
        self.host = host
        self._jitter = jitter
        self._folder = folder
        self.places = asyncio.Semaphore(concurrency)
        self.least_delay = delay
        """The site file's, or the Crawl-delay if that is longer."""
        self.is_delay_asked_for = True
        """False while `least_delay` is only our default, which a rendered page's own requests need not wait for."""
        self.delay = 0.0
        """AutoThrottle's, which takes this for a download slot."""
        self.transferring: set[object] = set()
        self._penalty = 0.0
        self._is_shared = False
        self._last_sent = self._paused_until = self._looked = float("-inf")
        self._line = asyncio.Lock()

    @property
    def gap(self) -> float:
        return max(self.least_delay, self.delay, self._penalty)

    @property
    def is_waiting(self) -> bool:
        """Whether a request is waiting for its turn."""
        return self._line.locked()

    @property
    def _is_strict(self) -> bool:
        """Whether the gap holds for every request, since the user or the host wants it."""
        return bool((self.is_delay_asked_for and self.least_delay) or self.delay or self._penalty)

    def is_free(self) -> bool:
        now = monotonic()
        if self._folder and now - self._looked > _LOOK_SECONDS:
            self._looked = now
            self._is_shared = self._folder.has(self.host)
        return not (self._is_shared or self.least_delay or self.delay or self._penalty) and self._paused_until < now

    def pause(self, seconds: float) -> None:
        self._paused_until = max(self._paused_until, monotonic() + seconds)
        if self._folder and seconds <= LONGEST_WAIT:
            self._folder.pause(self.host, seconds)

    def note_trouble(self) -> None:
        self._penalty = min(max(2 * self.gap, _FIRST_PENALTY), max(0.5, 8 * self.least_delay), LONGEST_WAIT)

    def note_success(self) -> None:
        self._penalty = self._penalty / 2 if self._penalty > _FIRST_PENALTY else 0.0

    async def take_turn(self, shared_turn: SharedTurn, transfers: asyncio.Semaphore) -> None:
        """Returns at the request's moment, holding one of `transfers`."""
        async with self._line:
            if turn := shared_turn(TurnRequest(self.host, self.gap, max(0, self._paused_until - monotonic()))):
                await self._wait(not_before=await turn)
            else:
                await self._wait()
            while self._folder and (wait := self._folder.take_turn(self.host, self.gap, is_strict=self._is_strict)) > 0:
                await asyncio.sleep(wait)
            await transfers.acquire()
            self._last_sent = monotonic()

    async def join_page(self, shared_turn: SharedTurn, transfers: asyncio.Semaphore) -> None:
        """As `take_turn`, for a rendered page's own request. It goes in its page's turn unless anyone asks for less."""
        is_held_by_others = self._folder and self._folder.is_strict(self.host)
        if self._is_strict or self._paused_until > monotonic() or is_held_by_others:
            await self.take_turn(shared_turn, transfers)
            return
        if turn := shared_turn(TurnRequest(self.host, 0, 0)):  # another worker may have been told to pause
            await asyncio.sleep(await turn - monotonic())
        await transfers.acquire()

    async def _wait(self, not_before: float = 0) -> None:
        stretch = 1 + self._jitter * random.random()
        while (wait := max(self._last_sent + self.gap * stretch, self._paused_until, not_before) - monotonic()) > 0:
            if (asked := self._paused_until - monotonic()) > LONGEST_WAIT:
                raise PageError(f"{self.host} asks not to be visited for {asked:.0f} s (Retry-After, or a rate limit)")
            await asyncio.sleep(wait)

"""Passes responses on in groups."""

import asyncio
from collections.abc import Awaitable, Callable

_LONGEST_WAIT = 0.05
_MOST_BYTES = 4 * 1024**2


def in_step() -> Awaitable[None]:
    """Lets the other pages of a wave finish this stage before any begins the next."""
    return asyncio.sleep(0)


class Waves:
    """Pages that set out together pass each later step together, while its code is in the processor's cache."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._waiting: list[Callable[[], None]] = []
        self._bytes = 0
        self._timer: asyncio.TimerHandle | None = None

    def add(self, deliver: Callable[[], None], size: int) -> None:
        self._waiting.append(deliver)
        self._bytes += size
        if len(self._waiting) >= self._size or self._bytes >= _MOST_BYTES:
            self.release()
        elif not self._timer:
            self._timer = asyncio.get_running_loop().call_later(_LONGEST_WAIT, self.release)

    def release(self) -> None:
        if self._timer:
            self._timer.cancel()
        waiting = self._waiting
        self._waiting = []
        self._bytes = 0
        self._timer = None
        for deliver in waiting:
            deliver()

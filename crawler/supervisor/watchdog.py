"""Holds the crawls of a process to their `limits`, from a thread, since a hook may block the event loop."""

import asyncio
import faulthandler
import itertools
import logging
import os
import signal
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from contextvars import Context, copy_context
from functools import cache, partial
from math import inf
from typing import TYPE_CHECKING, NamedTuple, NoReturn, Self

from crawler.config.limits import STALL
from crawler.downloader.bodies import describe_size
from crawler.queue.joining import SILENCE
from crawler.runs.findings import Code
from crawler.supervisor.ending import keep_live, stall_reason, time_reason
from crawler.supervisor.user_code import place_in_user_code

if TYPE_CHECKING:
    from crawler.supervisor.site_crawl import SiteCrawl

TICK_SECONDS = 0.5
_BLOCKED_SECONDS = 2
"""An event loop that has not turned for so long is taken to be blocked."""
_TICKS_TO_LOOK_AT_CHILDREN = 4
_HAS_CPU_ALARMS = hasattr(signal, "setitimer")
_ALARM_MARGIN = 3
_LAST_ALARM_MARGIN = 15
"""It cannot record why, so it comes after a supervisor would have killed the process."""
_STDERR = 2
_SILENT_SECONDS = SILENCE / 1000 * 0.4

logger = logging.getLogger(__name__)


class Breach(NamedTuple):
    reason: str
    grace: float
    """Seconds that the crawl is given to end by itself."""
    is_its_own: bool
    """Whether it is this crawl's doing even where it shares the process."""


class Watchdog:
    """It counts its own ticks rather than read a clock, so that the time for which a process was suspended is none."""

    def __init__(
        self,
        *,
        is_shared: bool = False,
        on_tick: Callable[[], None] = lambda: None,
        on_giving_up: Callable[["SiteCrawl", str], None] = lambda crawl, reason: None,
    ) -> None:
        self.crawls: dict[SiteCrawl, Context] = {}
        """Each with the context that holds its log and secrets."""
        self.loop: asyncio.AbstractEventLoop | None = None
        self.blocked_seconds = 0.0
        self._is_shared = is_shared
        self._on_tick = on_tick
        self._on_giving_up = on_giving_up
        self._breaches: dict[SiteCrawl, tuple[Breach, float]] = {}
        self._has_ended = threading.Event()
        self._memory_of_children = 0

    def __enter__(self) -> Self:
        if _HAS_CPU_ALARMS:
            signal.signal(signal.SIGVTALRM, self._on_alarm)
            faulthandler.register(signal.SIGPROF, file=_STDERR, chain=True)
        threading.Thread(target=self._watch, daemon=True).start()
        threading.Thread(target=self._keep_runs_live, daemon=True).start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._has_ended.set()

    @property
    def least_stall(self) -> float:
        return min((crawl.limits.stall for crawl in list(self.crawls)), default=STALL)

    def add(self, crawl: "SiteCrawl") -> None:
        """Call it in the crawl's own context."""
        self.crawls[crawl] = copy_context()
        crawl.on_limits = self._put_off_alarms  # a hook may hang before the next tick

    def remove(self, crawl: "SiteCrawl") -> None:
        del self.crawls[crawl]
        self._breaches.pop(crawl, None)

    def call(self, crawl: "SiteCrawl", work: Callable[[], None]) -> None:
        """Has the event loop call `work` in the crawl's context."""
        if self.loop and (context := self.crawls.get(crawl)) is not None:
            with suppress(RuntimeError):  # the loop has been closed
                self.loop.call_soon_threadsafe(work, context=context.copy())

    def _watch(self) -> None:
        ticks = itertools.count(1)
        while not self._has_ended.wait(TICK_SECONDS):
            self._put_off_alarms()
            self.blocked_seconds += TICK_SECONDS
            if not self._is_shared and next(ticks) % _TICKS_TO_LOOK_AT_CHILDREN == 0:
                self._memory_of_children = _memory_of_children()
            memory = _own_memory() + self._memory_of_children
            for crawl, context in list(self.crawls.items()):
                crawl.seconds += TICK_SECONDS
                crawl.idle_seconds += TICK_SECONDS
                context.copy().run(self._check, crawl, memory)
            self._on_tick()
        _set_alarms(inf)

    def _put_off_alarms(self) -> None:
        _set_alarms(self.least_stall)

    def _on_alarm(self, number: int, frame: object) -> None:
        """Native code has kept the thread from running, and heeds signals, as `re` does."""
        self.abandon(_describe_stall, Code.LIMIT)

    def abandon(self, explain: Callable[["SiteCrawl"], str], code: Code) -> None:
        """Ends the process, whose event loop will not turn again. A crawl that has it to itself fails."""
        if self._is_shared:
            os._exit(1)
        for crawl, context in list(self.crawls.items()):
            context.copy().run(self._give_up, crawl, explain(crawl), code)

    def _keep_runs_live(self) -> None:
        """A run whose hook takes its time must not be taken for killed. The store may block, so it has a thread."""
        while not self._has_ended.wait(_SILENT_SECONDS / 2):
            crawls = list(self.crawls)
            workers = filter(None, (crawl.worker for crawl in crawls))
            if silent := [(each.run, each.name) for each in workers if each.silent_seconds > _SILENT_SECONDS]:
                keep_live(crawls[0].settings, silent)

    def _check(self, crawl: "SiteCrawl", memory: int) -> None:
        if known := self._breaches.get(crawl):
            breach, since = known
            if min(crawl.seconds - since, crawl.idle_seconds) > breach.grace:
                self._give_up(crawl, breach.reason)
        elif found := self._find_breach(crawl, memory):
            if self._is_shared and not found.is_its_own:
                os._exit(1)  # the supervisor resumes each site alone, where the one at fault will show
            self._breaches[crawl] = (found, crawl.seconds)
            self.call(crawl, partial(crawl.fail, found.reason))

    def _find_breach(self, crawl: "SiteCrawl", memory: int) -> Breach | None:
        limits = crawl.limits
        if memory > (most := limits.memory or _half_of_the_machine()):
            reason = f"limits.memory: the run took {describe_size(memory)}, and may take {describe_size(most)}"
            return Breach(reason, grace=3, is_its_own=False)
        if crawl.idle_seconds > limits.stall:
            return Breach(_describe_stall(crawl), grace=3, is_its_own=self.blocked_seconds < _BLOCKED_SECONDS)
        if limits.time and crawl.seconds > limits.time:
            return Breach(time_reason(limits.time), grace=20, is_its_own=True)
        return None

    def _give_up(self, crawl: "SiteCrawl", reason: str, code: Code = Code.LIMIT) -> NoReturn:
        """A thread cannot be interrupted, so the whole process goes."""
        try:
            logger.error("%s", reason)
            crawl.fail_from_outside(reason, code)
            self._on_giving_up(crawl, reason)
        finally:
            os._exit(1)


def _describe_stall(crawl: "SiteCrawl") -> str:
    frames = (frame for top in sys._current_frames().values() for frame in traceback.extract_stack(top))
    place = place_in_user_code(crawl.settings, frames)
    return stall_reason(crawl.limits.stall) + (f", at {place}" if place else "")


def _set_alarms(stall: float) -> None:
    """The first has a handler. The second prints where each thread is, and then the kernel ends the process.

    They count CPU time, of which a suspended process has none.
    """
    if _HAS_CPU_ALARMS:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0 if stall == inf else stall + _ALARM_MARGIN)
        signal.setitimer(signal.ITIMER_PROF, 0 if stall == inf else stall + _LAST_ALARM_MARGIN)


def _own_memory() -> int:
    import psutil

    return int(psutil.Process().memory_info().rss)


def _memory_of_children() -> int:
    """Of a browser, workers and whatever a hook has started. On Linux, what they share counts once."""
    import psutil

    total = 0
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            total += child.memory_full_info().pss if sys.platform == "linux" else child.memory_info().rss
    return total


@cache
def _half_of_the_machine() -> int:
    import psutil

    return int(psutil.virtual_memory().total) // 2

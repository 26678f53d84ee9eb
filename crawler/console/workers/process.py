"""The console's work that runs a reactor or the user's hooks, each piece in a process of its own."""

import multiprocessing
import sys
import threading
from collections.abc import Callable
from typing import Any, Concatenate, ParamSpec, TypeVar

from scrapy.settings import Settings

from crawler.supervisor.calls import Call
from crawler.supervisor.processes import Start

P = ParamSpec("P")
T = TypeVar("T")


class Workers:
    def __init__(self, settings: Settings, pace_folder: str) -> None:
        """Through `pace_folder` they keep a host's delay with each other, and with the runs."""
        self._settings = settings.copy()
        self._settings.set("CRAWLER_PACE_FOLDER", pace_folder, priority="cmdline")
        self._settings.set("LOG_LEVEL", "ERROR", priority="cmdline")
        self._started: list[Call] = []
        self._lock = threading.Lock()
        if sys.platform == "linux":
            multiprocessing.set_forkserver_preload(["crawler.console.workers.preload"])

    def start(self, main: Callable[..., None], *args: Any) -> Call:
        return self._keep(Call(Start.FORK_SERVER, main, self._settings, *args))

    def run(self, work: Callable[Concatenate[Settings, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Raises the InputError, StoreError or PageError that `work` does."""
        call = self._keep(Call.once(Start.FORK_SERVER, work, self._settings, *args, **kwargs))
        answer: T = call.ask(seconds=getattr(work, "seconds", None))
        return answer

    def _keep(self, call: Call) -> Call:
        with self._lock:
            self._started = [*(other for other in self._started if other.is_alive), call]
        return call

    def close(self) -> None:
        for worker in self._started:
            worker.stop()


def within(seconds: float) -> Callable[[T], T]:
    """Marks work that `Workers.run` stops after that long."""

    def mark(work: T) -> T:
        work.seconds = seconds  # type: ignore[attr-defined]
        return work

    return mark

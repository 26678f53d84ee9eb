"""Calls functions in processes of their own. Scrapy's reactor runs once in a process, and hooks may crash or hang."""

import multiprocessing
import os
import signal
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from typing import Any, Concatenate, ParamSpec, TypeVar

from scrapy.settings import Settings

from crawler.errors import InputError, PageError, StoreError
from crawler.logs import printable

P = ParamSpec("P")
T = TypeVar("T")
_ERRORS = (InputError, StoreError, PageError)
_PRELOADED = ["crawler.console.workers.preload"]


class WorkerError(PageError):
    """The process crashed, or took too long."""


class Worker:
    """A process that runs `main(settings, connection, *args)`, which answers by `reply` and `reply_with_error`."""

    def __init__(self, main: Callable[..., None], settings: Settings, *args: Any) -> None:
        # The fork server has the code imported and no thread or store open, so a fork of it is quick and safe.
        context: Any = multiprocessing.get_context("forkserver" if sys.platform == "linux" else "spawn")
        context.set_forkserver_preload(_PRELOADED)
        self._connection, theirs = context.Pipe()
        self._process = context.Process(target=_main, args=(main, settings, theirs, args), daemon=True)
        self._process.start()
        self._lock = threading.Lock()
        theirs.close()

    def ask(self, question: object = None, seconds: float | None = None) -> Any:
        """Without a question, the answer that it gives unasked."""
        with self._lock:
            try:
                if question is not None:
                    self._connection.send(question)
                if not self._connection.poll(seconds):
                    self.stop()
                    raise WorkerError(f"it took more than {seconds:.0f} seconds, and was stopped")
                error, answer = self._connection.recv()
            except (EOFError, OSError):
                raise WorkerError("the process that did this has ended") from None
        if error:
            raise error(answer)
        return answer

    @property
    def is_alive(self) -> bool:
        return bool(self._process.is_alive())

    def stop(self) -> None:
        self._process.kill()


class Workers:
    def __init__(self, settings: Settings, pace_folder: str) -> None:
        """Through `pace_folder` they keep a host's delay with each other, and with the runs."""
        self._settings = settings.copy()
        self._settings.set("CRAWLER_PACE_FOLDER", pace_folder, priority="cmdline")
        self._settings.set("LOG_LEVEL", "ERROR", priority="cmdline")
        self._started: list[Worker] = []
        self._lock = threading.Lock()

    def start(self, main: Callable[..., None], *args: Any) -> Worker:
        with self._lock:
            worker = Worker(main, self._settings, *args)
            self._started = [*(other for other in self._started if other.is_alive), worker]
        return worker

    def run(self, work: Callable[Concatenate[Settings, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Raises the InputError, StoreError or PageError that `work` does."""
        answer: T = self.start(_answer_once, work, args, kwargs).ask(seconds=getattr(work, "seconds", None))
        return answer

    def close(self) -> None:
        for worker in self._started:
            worker.stop()


def within(seconds: float) -> Callable[[T], T]:
    """Marks work that `Workers.run` stops after that long."""

    def mark(work: T) -> T:
        work.seconds = seconds  # type: ignore[attr-defined]
        return work

    return mark


def reply(connection: Connection, answer: object) -> None:
    connection.send((None, answer))


def reply_with_error(connection: Connection, error: Exception) -> None:
    """Secrets are hidden here, where they are known."""
    kind = next((kind for kind in _ERRORS if isinstance(error, kind)), WorkerError)
    if kind is WorkerError:
        print(printable("".join(traceback.format_exception(error))), file=sys.stderr)
    connection.send((kind, printable(f"{type(error).__name__}: {error}" if kind is WorkerError else str(error))))


def _answer_once(settings: Settings, connection: Connection, work: Callable[..., Any], args: Any, kwargs: Any) -> None:
    reply(connection, work(settings, *args, **kwargs))


def _main(main: Callable[..., None], settings: Settings, connection: Connection, args: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the console's, which then stops its workers
    threading.Thread(target=_end_with_console, daemon=True).start()
    with suppress(BrokenPipeError, KeyboardInterrupt):
        try:
            main(settings, connection, *args)
        except Exception as error:
            reply_with_error(connection, error)


def _end_with_console() -> None:
    if console := multiprocessing.parent_process():
        wait([console.sentinel])
        os._exit(1)

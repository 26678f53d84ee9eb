"""Calls functions in processes of their own, since the user's code may crash or hang, and a reactor runs only once."""

import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from multiprocessing import parent_process
from multiprocessing.connection import Connection
from typing import Any, Self

from scrapy.settings import Settings

from crawler.errors import InputError, PageError, StoreError
from crawler.logs import printable
from crawler.supervisor.processes import Child, Start

_ERRORS = (InputError, StoreError, PageError)


class CallError(PageError):
    """The process crashed, or took too long."""


class Call:
    """A process that runs `main(settings, connection, *args)`, which answers by `reply` and `reply_with_error`."""

    def __init__(self, start: Start, main: Callable[..., None], settings: Settings, *args: Any) -> None:
        self._child = Child(start, _main, main, settings, args)
        self._lock = threading.Lock()

    @classmethod
    def once(cls, start: Start, work: Callable[..., object], settings: Settings, *args: Any, **kwargs: Any) -> Self:
        """One whose only answer is what `work(settings, ...)` gives."""
        return cls(start, _answer_once, settings, work, args, kwargs)

    def ask(self, question: object = None, seconds: float | None = None) -> Any:
        """Without a question, the answer that it gives unasked. Raises the error that it replies with."""
        connection = self._child.connection
        with self._lock:
            try:
                if question is not None:
                    connection.send(question)
                if not connection.poll(seconds):
                    self.stop()
                    raise CallError(f"it took more than {seconds:.0f} seconds, and was stopped")
                error, answer = connection.recv()
            except (EOFError, OSError):
                raise CallError("the process that did this has ended") from None
        if error:
            raise error(answer)
        return answer

    def result(self, seconds: float | None = None) -> Any:
        """Its last answer, after which it is ended."""
        try:
            return self.ask(seconds=seconds)
        finally:
            self.stop()
            self._child.join()

    def wait(self, seconds: float) -> None:
        """Until it has answered, or for so long. It goes on either way."""
        self._child.connection.poll(seconds)

    @property
    def has_answered(self) -> bool:
        return self._child.connection.poll()

    @property
    def is_alive(self) -> bool:
        return self._child.exit_code is None

    def stop(self) -> None:
        self._child.kill()


def reply(connection: Connection, answer: object) -> None:
    connection.send((None, answer))


def reply_with_error(connection: Connection, error: Exception) -> None:
    """Secrets are hidden here, where they are known."""
    kind = next((kind for kind in _ERRORS if isinstance(error, kind)), CallError)
    if kind is CallError:
        print(printable("".join(traceback.format_exception(error))), file=sys.stderr)
    connection.send((kind, printable(f"{type(error).__name__}: {error}" if kind is CallError else str(error))))


def _answer_once(settings: Settings, connection: Connection, work: Callable[..., Any], args: Any, kwargs: Any) -> None:
    reply(connection, work(settings, *args, **kwargs))


def _main(connection: Connection, main: Callable[..., None], settings: Settings, args: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the caller's, which then stops this
    threading.Thread(target=_end_with_caller, daemon=True).start()
    with suppress(BrokenPipeError, KeyboardInterrupt):
        try:
            main(settings, connection, *args)
        except Exception as error:
            reply_with_error(connection, error)


def _end_with_caller() -> None:
    if caller := parent_process():
        caller.join()
    else:
        parent = os.getppid()
        while os.getppid() == parent:
            time.sleep(1)
    os._exit(1)

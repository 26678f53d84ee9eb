"""Starts a function in a process of its own, with a pipe to it."""

import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Callable
from contextlib import nullcontext
from enum import StrEnum
from multiprocessing.connection import Connection, Listener
from pathlib import Path
from typing import Any
from weakref import WeakSet

from crawler.store import presence

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_BOOT = """
import pickle, sys
from multiprocessing.connection import Client
sys.path[:], sys.argv[:], address, key = pickle.load(sys.stdin.buffer)
connection = Client(address, authkey=key)
main, args = connection.recv()
main(connection, *args)
"""
_our_ends = WeakSet[Connection]()
"""A forked child closes these, or else its siblings could not tell that the parent has died."""


class Start(StrEnum):
    """How a process comes to be. Anywhere but on Linux, whose libraries bear a fork, it is always `FRESH`."""

    FORK = "fork"
    """Quick, and shares the imported code. The caller must have no store open and no thread at work."""
    FORK_SERVER = "forkserver"
    """As quick, for a caller with threads. It ends with the caller."""
    FRESH = "fresh"
    """A new interpreter. Unlike multiprocessing's, it does not run the caller's script again, and may outlive it."""


class Child:
    """A process that runs `main(connection, *args)`."""

    def __init__(
        self, start: Start, main: Callable[..., object], *args: Any, folder: Path | None = None, log: Path | None = None
    ) -> None:
        """A fresh one may have another working `folder`. With `log` for its output, it leaves the terminal too."""
        self.connection: Connection
        self._process: Any
        if start == Start.FRESH or sys.platform != "linux":
            self._start_fresh(main, args, folder, log)
        else:
            self._fork(start, main, args)

    @property
    def exit_code(self) -> int | None:
        """None while it runs, and negative after a signal."""
        is_fresh = isinstance(self._process, subprocess.Popen)
        code: int | None = self._process.poll() if is_fresh else self._process.exitcode
        return code

    def terminate(self) -> None:
        self._process.terminate()

    def kill(self) -> None:
        self._process.kill()

    def join(self) -> int:
        """Closes the pipe, waits for its end, and gives its exit code."""
        self.connection.close()
        if isinstance(self._process, subprocess.Popen):
            return self._process.wait()
        self._process.join()
        return self.exit_code or 0

    def _fork(self, start: Start, main: Callable[..., object], args: tuple[Any, ...]) -> None:
        self.connection, theirs = multiprocessing.Pipe()
        _our_ends.add(self.connection)
        context: Any = multiprocessing.get_context(start)
        self._process = context.Process(target=_as_forked, args=(main, theirs, args), daemon=start != Start.FORK)
        with theirs:
            self._process.start()

    def _start_fresh(
        self, main: Callable[..., object], args: tuple[Any, ...], folder: Path | None, log: Path | None
    ) -> None:
        key = os.urandom(32)
        with Listener(authkey=key) as listener, log.open("ab") if log else nullcontext() as output:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-c", _BOOT],
                cwd=folder,
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
                start_new_session=log is not None,
                creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0) if log else 0,
            )
            with self._process.stdin as pipe:
                pickle.dump((sys.path, sys.argv, listener.address, key), pipe)
            self.connection = listener.accept()
        _our_ends.add(self.connection)
        self.connection.send((main, args))


def describe_end(exit_code: int) -> str:
    if exit_code < 0:
        return f"its process was killed by signal {-exit_code}"
    return f"its process exited with {exit_code}"


def _as_forked(main: Callable[..., object], connection: Connection, args: tuple[Any, ...]) -> None:
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_DFL)
    for end in list(_our_ends):
        end.close()
    presence.own_name.cache_clear()
    main(connection, *args)

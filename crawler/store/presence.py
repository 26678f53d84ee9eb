"""Tells at once that a process of this machine has ended, without waiting for it to fall silent.

Each process holds a lock on a file of its name, which the system lets go of however the process ends. Unlike a
process id, that is never reused, and cannot be mistaken for one of another machine or container.
"""

import atexit
import os
import secrets
import tempfile
import time
from contextlib import suppress
from functools import cache
from pathlib import Path

from filelock import FileLock

_PREFIX = "sitewright-"
_KEPT_SECONDS = 120
"""By then a process that has ended is known by its silence."""


def _file(name: str, state: str) -> Path:
    return Path(tempfile.gettempdir(), f"{_PREFIX}{name}.{state}")


@cache
def own_name() -> str:
    tidy()
    name = f"{os.getpid()}-{secrets.token_hex(6)}"
    with suppress(OSError):
        lock = FileLock(_file(name, "alive"), thread_local=False)
        lock.acquire()
        atexit.register(_bury, name, lock)
    return name


def is_dead(name: str) -> bool:
    """False where it cannot be told from here."""
    if _file(name, "alive").exists():
        with suppress(OSError):  # which includes the lock's being held
            lock = FileLock(_file(name, "alive"), blocking=False)
            lock.acquire()
            _bury(name, lock)
    return _file(name, "dead").exists()


def _bury(name: str, lock: FileLock) -> None:
    with suppress(OSError):
        _file(name, "dead").touch()
        lock.release()
        _file(name, "alive").unlink()


@cache
def tidy() -> None:
    """Removes the files of processes that ended long ago. Once is enough for a process and those that it forks."""
    for path in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*.*"):
        with suppress(OSError):
            if path.stat().st_mtime > time.time() - _KEPT_SECONDS:
                continue
            if path.suffix == ".dead":
                path.unlink()
            elif path.suffix == ".alive":
                is_dead(path.stem.removeprefix(_PREFIX))

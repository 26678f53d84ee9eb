"""Tells at once that a process of this machine has died, without waiting for it to fall silent.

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

from filelock import FileLock, Timeout

_KEPT_SECONDS = 86_400


def _file(name: str) -> Path:
    return Path(tempfile.gettempdir(), f"sitewright-{name}.alive")


@cache
def own_name() -> str:
    name = f"{os.getpid()}-{secrets.token_hex(6)}"
    with suppress(OSError):
        for path in _file(name).parent.glob(_file("*").name):
            if path.stat().st_mtime < time.time() - _KEPT_SECONDS and is_dead(path.stem.removeprefix("sitewright-")):
                path.unlink()
    with suppress(OSError):
        lock = FileLock(_file(name), thread_local=False)
        lock.acquire()
        atexit.register(_leave, lock)
    return name


def _leave(lock: FileLock) -> None:
    lock.release()
    Path(lock.lock_file).unlink(missing_ok=True)


def is_dead(name: str) -> bool:
    """False where it cannot be told from here."""
    path = _file(name)
    if not path.exists():
        return False
    try:
        with FileLock(path, blocking=False):
            pass
        path.touch()  # others will ask too, and some systems delete a lock's file with it
    except (Timeout, OSError):
        return False
    return True

"""Lets the processes of several sites keep one host's delay between them, through a small file for each host."""

import os
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from hashlib import sha256
from time import monotonic

_RECORD = struct.Struct("ddd")


@dataclass
class _Times:
    """By `time.monotonic()`, which all processes of a machine share."""

    last_sent: float = float("-inf")
    free_at: float = float("-inf")
    strict_until: float = float("-inf")


class PaceFolder:
    """The setting CRAWLER_PACE_FOLDER names it. It must not outlast a restart of the machine."""

    def __init__(self, path: str) -> None:
        self._path = path

    def has(self, host: str) -> bool:
        """Whether any site keeps a delay there, or was asked to wait."""
        return os.access(_file(self._path, host), os.F_OK)

    def is_strict(self, host: str) -> bool:
        """Whether a pause, or a delay that holds for every request, is running there."""
        if not self.has(host):
            return False
        with self._times(host) as times:
            return times.strict_until > monotonic()

    def take_turn(self, host: str, gap: float, *, is_strict: bool = True) -> float:
        """Gives 0 and notes a request now, or else the seconds after which to ask again. The longer gap counts."""
        with self._times(host) as times:
            now = monotonic()
            if (wait := max(times.last_sent + gap, times.free_at) - now) > 0:
                return wait
            times.last_sent = now
            times.free_at = now + gap
            if is_strict:
                times.strict_until = times.free_at
            return 0

    def pause(self, host: str, seconds: float) -> None:
        with self._times(host) as times:
            times.free_at = max(times.free_at, monotonic() + seconds)
            times.strict_until = times.free_at

    @contextmanager
    def _times(self, host: str) -> Iterator[_Times]:
        file = os.open(_file(self._path, host), os.O_RDWR | os.O_CREAT | getattr(os, "O_BINARY", 0), 0o600)
        try:
            if hasattr(os, "lockf"):  # without it, two processes may now and then take the same turn
                os.lockf(file, os.F_LOCK, 0)
            stored = os.read(file, _RECORD.size)
            times = _Times(*_RECORD.unpack(stored)) if len(stored) == _RECORD.size else _Times()
            yield times
            os.lseek(file, 0, os.SEEK_SET)
            os.write(file, _RECORD.pack(times.last_sent, times.free_at, times.strict_until))
        finally:
            os.close(file)


@lru_cache(maxsize=1024)
def _file(folder: str, host: str) -> str:
    return os.path.join(folder, sha256(host.encode()).hexdigest()[:32])

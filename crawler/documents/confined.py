"""Runs a library's reader within limits of memory and CPU time.

A few kilobytes of PDF, workbook or calendar can ask for gigabytes or hours in more ways than can be checked beforehand,
and native code cannot be interrupted. So it runs in a forked process, which the kernel holds to the limits.
"""

import faulthandler
import gc
import os
import pickle
import signal
import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

BASE_MEGABYTES = 512
MEGABYTES_PER_MEGABYTE = 100
BASE_SECONDS = 20
SECONDS_PER_MEGABYTE = 10
_MEGABYTE = 1024**2


def read_confined(read: Callable[[bytes], Any], body: bytes) -> Any:
    """`read(body)`. Raises ValueError, naming the limit, where that takes too much. Only Linux has the limits."""
    if sys.platform != "linux":
        return read(body)
    size = len(body) // _MEGABYTE
    megabytes = BASE_MEGABYTES + MEGABYTES_PER_MEGABYTE * size
    seconds = BASE_SECONDS + SECONDS_PER_MEGABYTE * size
    reading_end, writing_end = os.pipe()
    # Python warns of other threads' locks, and the readers take none of those.
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        child = os.fork()
    if not child:
        os.close(reading_end)
        _answer(writing_end, read, body, megabytes, seconds)
    os.close(writing_end)
    try:
        with open(reading_end, "rb") as pipe:
            answer = pipe.read()
    finally:
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    if -code in (signal.SIGXCPU, signal.SIGALRM):
        raise ValueError(f"it takes more than the limit of {seconds} s of CPU time")
    if code:
        raise ValueError(f"it takes more than the limit of {megabytes:,} MB of memory, or crashes its reader")
    result = pickle.loads(answer)
    if isinstance(result, Exception):
        raise result
    return result


def _answer(pipe_end: int, read: Callable[[bytes], Any], body: bytes, megabytes: int, seconds: int) -> NoReturn:
    code = 1
    try:
        _leave_parent_alone()
        _set_limits(megabytes, seconds)
        with open(pipe_end, "wb") as pipe:
            pickle.dump(_result_or_error(read, body), pipe)
        code = 0
    finally:
        os._exit(code)


def _result_or_error(read: Callable[[bytes], Any], body: bytes) -> Any:
    try:
        return read(body)
    except MemoryError:
        raise
    except ImportError as error:
        return error
    except Exception as error:  # a library's own may not survive pickling
        return ValueError(str(error))


def _leave_parent_alone() -> None:
    gc.freeze()  # collecting its garbage here would close its files and databases
    signal.set_wakeup_fd(-1)  # or its event loop would see one Ctrl-C twice
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)  # it finishes the page before it stops
    faulthandler.disable()
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)


def _set_limits(megabytes: int, seconds: int) -> None:
    import resource

    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.alarm(30 * seconds)  # one that is stuck uses no CPU
    in_use = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    limits = {resource.RLIMIT_AS: in_use + megabytes * _MEGABYTE, resource.RLIMIT_CPU: seconds, resource.RLIMIT_CORE: 0}
    for kind, limit in limits.items():
        hard = resource.getrlimit(kind)[1]
        resource.setrlimit(kind, (limit if hard == resource.RLIM_INFINITY else min(limit, hard), hard))

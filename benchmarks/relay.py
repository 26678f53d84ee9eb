"""Runs a command, and prints its exit code, CPU seconds, wall seconds and peak megabytes.

With `--whole-tree` first, on Linux, these are of all its processes together, also those that nothing waits for.
"""

import contextlib
import ctypes
import os
import resource
import sys
import time

SET_CHILD_SUBREAPER = 36
SECONDS_BETWEEN_LOOKS = 0.25


def descendants(pid):
    with contextlib.suppress(OSError):
        for thread in os.listdir(f"/proc/{pid}/task"):
            with open(f"/proc/{pid}/task/{thread}/children") as file:
                children = file.read().split()
            for child in children:
                yield child
                yield from descendants(child)


def own_share(pid):
    """Megabytes, in which a page that several processes share counts once."""
    with contextlib.suppress(OSError), open(f"/proc/{pid}/smaps_rollup") as file:
        return sum(int(line.split()[1]) for line in file if line.startswith("Pss:")) / 1024
    return 0


def wait_for_tree(pid):
    peak = 0
    while not (ended := os.waitpid(pid, os.WNOHANG))[0]:
        peak = max(peak, sum(map(own_share, descendants(os.getpid()))))
        time.sleep(SECONDS_BETWEEN_LOOKS)
    with contextlib.suppress(ChildProcessError):
        while True:
            os.wait()
    return ended[1], peak


is_whole_tree = sys.argv[1] == "--whole-tree"
command = sys.argv[1 + is_whole_tree :]
if is_whole_tree:
    ctypes.CDLL(None).prctl(SET_CHILD_SUBREAPER, 1, 0, 0, 0)
began = time.monotonic()
quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
child = os.posix_spawnp(command[0], command, os.environ, file_actions=quiet)
status, megabytes = wait_for_tree(child) if is_whole_tree else (os.waitpid(child, 0)[1], 0)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
megabytes = megabytes or usage.ru_maxrss / (1024**2 if sys.platform == "darwin" else 1024)
print(os.waitstatus_to_exitcode(status), usage.ru_utime + usage.ru_stime, time.monotonic() - began, megabytes)

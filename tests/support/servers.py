"""Programs that tests start for themselves."""

import shutil
import socket
import subprocess
from contextlib import contextmanager

import pytest

from support.project import wait_until


def need(program):
    """The program's path. Without it the test is skipped, which CI counts as a failure."""
    return shutil.which(program) or pytest.skip(f"{program} is not installed")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def serving(command, port, **options):
    """Runs a server from when it listens until the block ends."""
    process = subprocess.Popen(command, **{"stdout": subprocess.DEVNULL, "stderr": subprocess.STDOUT} | options)
    try:
        wait_until(lambda: is_listening(port) or process.poll() is not None, seconds=120)
        assert process.poll() is None, f"{command[0]} exited with {process.returncode}"
        yield process
    finally:
        process.terminate()
        process.wait()

"""A PostgreSQL server on loopback, which a test may stop and start."""

import os
import shutil
import signal
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from support.project import wait_until
from support.servers import free_port


class Postgres:
    def __init__(self, programs, as_user):
        self._programs, self._as_user, self._process = programs, as_user, None
        self.port = free_port()
        self.url = f"postgresql://test@127.0.0.1:{self.port}"

    def start(self):
        address = ["-h", "127.0.0.1", "-p", str(self.port)]
        command = [self._programs / "postgres", "-D", "data", "-F", "-k", "", *address]
        self._process = subprocess.Popen(command, stderr=subprocess.DEVNULL, **self._as_user)
        wait_until(lambda: subprocess.run([self._programs / "pg_isready", "-q", *address]).returncode == 0)

    def stop(self):
        self._process.send_signal(signal.SIGINT)  # which does not wait for its clients
        self._process.wait()


@contextmanager
def postgres_server():
    initdb = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if not initdb:
        pytest.skip("PostgreSQL was NOT tested: on Debian, apt-get install postgresql")
    with tempfile.TemporaryDirectory() as folder:
        as_user = {"cwd": folder}
        if os.geteuid() == 0:  # PostgreSQL does not run as root
            shutil.chown(folder, "nobody")
            as_user["user"] = "nobody"
        options = ["-D", "data", "-U", "test", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync"]
        subprocess.run([initdb, *options], check=True, capture_output=True, **as_user)
        server = Postgres(Path(initdb).resolve().parent, as_user)
        server.start()
        try:
            yield server
        finally:
            server.stop()


def query(url, text):
    import psycopg

    with psycopg.connect(url, autocommit=True) as database:
        cursor = database.execute(text)
        return cursor.fetchall() if cursor.description else None

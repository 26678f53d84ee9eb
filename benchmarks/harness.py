"""Serves a folder from nginx on loopback, and measures whole processes."""

import compileall
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import crawler
from crawler.store import open_store

# As installing does, so that every tool starts from byte code, even where Python is told to write none.
compileall.compile_dir(Path(crawler.__file__).parent, quiet=1)

SITEWRIGHT = [sys.executable, "-m", "crawler"]
_NGINX = """
daemon off; master_process off; pid nginx.pid; error_log stderr crit;
worker_rlimit_nofile 16384;
events {{ worker_connections 8192; }}
http {{
    types {{ text/html html; application/json json; text/plain txt; text/css css; }}
    default_type application/octet-stream;
    access_log off; sendfile on; charset utf-8; keepalive_requests 1000000;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
    server {{ {listen} root "{root}"; {extra} }}
}}
"""


@dataclass(frozen=True)
class Usage:
    cpu: float
    """Seconds, user and system, with start-up and child processes."""
    wall: float
    memory: float
    """Peak resident megabytes."""

    @classmethod
    def median(cls, runs: Sequence["Usage"]) -> "Usage":
        return cls(*(median(getattr(run, name) for run in runs) for name in ("cpu", "wall", "memory")))


def measure(
    command: Sequence[str | Path],
    folder: Path | None = None,
    env: Mapping[str, str] | None = None,
    exits: int = 0,
    *,
    whole_tree: bool = False,
) -> Usage:
    """With `whole_tree`, memory is that of all its processes together, and not of the largest."""
    clean = {k: v for k, v in os.environ.items() if not k.startswith("CRAWLER_") and not k.lower().endswith("_proxy")}
    with tempfile.TemporaryFile() as errors:
        # A child's peak memory starts from its parent's, so a small process stands between them.
        relay = [sys.executable, "-S", Path(__file__).with_name("relay.py"), *["--whole-tree"] * whole_tree, *command]
        done = subprocess.run(relay, cwd=folder, env=clean | dict(env or {}), stdout=subprocess.PIPE, stderr=errors)
        code, cpu, wall, memory = map(float, done.stdout.split())
        if code != exits:
            errors.seek(0)
            raise SystemExit(f"{command} exited with {code:.0f}:\n{errors.read().decode()[-3000:]}")
    return Usage(cpu, wall, memory)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


@contextmanager
def serving(command: Sequence[str | Path], port: int, host: str = "127.0.0.1") -> Iterator[None]:
    server = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    try:
        while server.poll() is None:
            with socket.socket() as probe:
                if probe.connect_ex((host, port)) == 0:
                    break
            time.sleep(0.05)
        else:
            raise SystemExit(f"{command[0]} did not start")
        yield
    finally:
        server.terminate()
        server.wait()


@contextmanager
def nginx(root: Path, extra: str = "", hosts: Sequence[str] = ("127.0.0.1",), tls: bool = False) -> Iterator[str]:
    """Gives the first host's base URL. `extra` goes into the server block."""
    program = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")
    if program is None:
        raise SystemExit("The benchmarks need nginx; on Debian: apt-get install nginx-light")
    port = free_port()
    listen = " ".join(f"listen {host}:{port}{' ssl' if tls else ''};" for host in hosts)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "nginx.conf").write_text(_NGINX.format(listen=listen, root=root, extra=extra))
        with serving([program, "-p", folder, "-c", "nginx.conf", "-e", "stderr"], port, hosts[-1]):
            yield f"http{'s' if tls else ''}://{hosts[0]}:{port}"


@contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="sitewright-bench-") as folder:
        yield Path(folder)


def stored_values(folder: Path, site: str) -> list[dict]:
    """The items that a crawl with the default store left in its folder."""
    with open_store(f"sqlite:///{folder}/data/crawler.db", create=False) as store:
        return [item.values for batch in store.scan_items(site) for item in batch]

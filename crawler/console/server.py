"""Puts the console together, and serves it until a signal."""

import logging
import signal
import socket
import sys
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from urllib.parse import quote

import uvicorn
from scrapy.settings import Settings

from crawler.console.app import make_app
from crawler.console.context import Console
from crawler.console.guards import Hosts, find_token
from crawler.console.timetable import Timetable
from crawler.errors import InputError
from crawler.logs import SecretHidingFormatter
from crawler.secrets import SECRETS


@dataclass(frozen=True)
class Options:
    host: str
    port: int
    allowed_hosts: Sequence[str]
    jobs: int | None
    uses_scrapyd: bool


def serve(settings: Settings, options: Options) -> None:
    _log_to_standard_error(settings)
    with _listen(options.host, options.port) as listener, closing(Console(settings, options.uses_scrapyd)) as console:
        token = find_token(console.folder)
        hosts = Hosts(options.host, options.allowed_hosts)
        SECRETS.add("CRAWLER_TOKEN", token.value)
        config = uvicorn.Config(
            make_app(console, token.value, hosts),
            loop="asyncio",
            ws="none",
            lifespan="off",
            log_config=None,
            access_log=False,  # which would hold the token
            server_header=False,
            timeout_graceful_shutdown=3,
        )
        address = f"http://{hosts.to_open}:{listener.getsockname()[1]}/"
        if token.is_given:
            print(f"The console is at {address}; sign in with the value of CRAWLER_TOKEN.")
        else:
            print(f"The console is at {address}?token={quote(token.value)}")
        if not hosts.is_loopback:
            print("Other machines can reach it, and it speaks plain HTTP: put an HTTPS proxy in front of it.")
        print("Ctrl-C stops it. Runs that have begun go on.", flush=True)
        server = uvicorn.Server(config)
        for number in (signal.SIGINT, signal.SIGTERM):  # uvicorn raises them again, which would skip our cleaning up
            signal.signal(number, server.handle_exit)
        with Timetable(console, options.jobs):
            server.run([listener])


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError) as error:
        cause = (error.strerror or "").partition(" (")[0] if isinstance(error, OSError) else "ports go up to 65535"
        raise InputError(f"cannot serve on {host}, port {port}: {cause}; see --host and --port") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _log_to_standard_error(settings: Settings) -> None:
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(SecretHidingFormatter(settings))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("crawler").setLevel(logging.INFO)

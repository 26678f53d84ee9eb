"""Serves the practice shop on loopback."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from threading import Thread
from typing import Any

from crawler.demo.shop import DEFAULT_PORT, page_at
from crawler.errors import InputError

HOST = "127.0.0.1"


class _Server(ThreadingTCPServer):
    """Not `HTTPServer`, whose start waits for a reverse DNS lookup."""

    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = 128


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self) -> None:
        with suppress(ConnectionError):
            super().handle()

    def do_GET(self) -> None:
        page = page_at(self.path, self.connection.getsockname()[1])
        body = page.text.encode()
        self.send_response(page.status)
        self.send_header("Content-Type", f"{page.media_type}; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_GET

    def log_message(self, format: str, *args: Any) -> None:
        """The crawl's own output is what the user is reading."""


@contextmanager
def serving(port: int | None = None) -> Iterator[int]:
    """Serves in the background, and gives the port. Without one, it is the usual port if that is free."""
    with _listen(port) as server:
        Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()


def _listen(port: int | None) -> _Server:
    if port is None:
        with suppress(OSError):
            return _Server((HOST, DEFAULT_PORT), _Handler)
    try:
        return _Server((HOST, port or 0), _Handler)
    except (OSError, OverflowError) as error:
        cause = error.strerror if isinstance(error, OSError) else "ports go from 1 to 65535"
        raise InputError(f"cannot serve on port {port or 0}: {cause}; choose another with --port") from None

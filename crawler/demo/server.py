"""Serves the practice shop on loopback."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from threading import Thread
from typing import Any

from crawler.demo.shop import DEFAULT_PORT, Page, page_at, redesigned
from crawler.demo.stock import PRODUCTS, Product
from crawler.errors import InputError
from crawler.logs import printable

HOST = "127.0.0.1"
_MOST_BYTES_POSTED = 1_000_000


class _Server(ThreadingTCPServer):
    """Not `HTTPServer`, whose start waits for a reverse DNS lookup."""

    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = 128
    products: Sequence[Product] = PRODUCTS
    is_redesigned = False


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self) -> None:
        with suppress(ConnectionError):
            super().handle()

    def do_GET(self) -> None:
        page = page_at(self.path, self.connection.getsockname()[1], self.server.products)
        self._send(redesigned(page) if self.server.is_redesigned else page)

    do_HEAD = do_GET

    def do_POST(self) -> None:
        """What the tutorial needs: a sale, a redesign, and a webhook that prints the alerts about them."""
        self.close_connection = True
        length = self.headers.get("Content-Length", "")
        body = self.rfile.read(min(int(length), _MOST_BYTES_POSTED) if length.isdecimal() else 0)
        if self.path == "/sale":
            self._send(self._start_or_end_sale())
        elif self.path == "/redesign":
            self._send(self._switch_design())
        elif self.path == "/inbox":
            self._send(_print_message(body))
        else:
            self._send(Page("Post to /sale, /redesign or /inbox.\n", "text/plain", HTTPStatus.NOT_FOUND))

    def _start_or_end_sale(self) -> Page:
        if self.server.products is not PRODUCTS:
            self.server.products = PRODUCTS
            return Page("The sale is over.\n", "text/plain")
        self.server.products = [
            replace(product, price=round(product.price * 0.8, 2)) if "shade" in product.tags else product
            for product in PRODUCTS
        ]
        return Page("The sale is on: a fifth off plants for the shade.\n", "text/plain")

    def _switch_design(self) -> Page:
        self.server.is_redesigned = not self.server.is_redesigned
        return Page(f"The shop has its {'new' if self.server.is_redesigned else 'old'} design.\n", "text/plain")

    def _send(self, page: Page) -> None:
        body = page.text.encode()
        self.send_response(page.status)
        self.send_header("Content-Type", f"{page.media_type}; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        """The crawl's own output is what the user is reading."""


def _print_message(body: bytes) -> Page:
    try:
        message = str(json.loads(body)["message"])
    except (ValueError, LookupError, TypeError):
        return Page('Expected JSON with a "message".\n', "text/plain", HTTPStatus.BAD_REQUEST)
    print(f"\nA message has arrived:\n{printable(message)}", flush=True)
    return Page("Thank you.\n", "text/plain")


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

"""The shop that the soaks crawl."""

import json
import threading
import time
from collections import Counter
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PER_LIST = 25
LATENCY = 0.1
MOST_SECONDS = 900
SITE_FILE = """
start: http://{address}/list/0
notify: json://{address}/alert
http: {{delay: 0, timeout: {timeout}}}
pages:
  list:
    rows: li
    fields:
      product: {{css: a, type: int}}
    detail: {{css: a, page: offers}}
    next: a[rel=next]
  offers:
    rows: li
    fields:
      price: {{css: b, type: price}}
"""


def prices_of(product: int) -> list[float | None]:
    """Twin rows must stay two items. Prices that will not convert degrade the run, so that it has an alert to send."""
    return [product + 0.5, product + 0.5, None]


class Shop(ThreadingHTTPServer):
    """Serves only as many products as it is allowed, so that the crawl cannot outrun the faults."""

    request_queue_size = 128

    def __init__(self, products: int) -> None:
        super().__init__(("127.0.0.1", 0), ShopHandler)
        self.products = products
        self.allowed = 0
        self.served: Counter[int] = Counter()
        self.alerts: list[str] = []
        self._gate = threading.Condition()

    def allow(self, products: int) -> None:
        with self._gate:
            self.allowed = products
            self._gate.notify_all()

    def list_page(self, first: int) -> str:
        end = min(first + PER_LIST, self.products)
        rows = "".join(f'<li><a href="/product/{number}">{number}</a></li>' for number in range(first, end))
        return f"<ul>{rows}</ul>" + (f'<a rel="next" href="/list/{end}">More</a>' if end < self.products else "")

    def product_page(self, number: int) -> str:
        with self._gate:
            self._gate.wait_for(lambda: number in self.served or len(self.served) < self.allowed, MOST_SECONDS)
            self.served[number] += 1
        time.sleep(LATENCY)
        return "".join(f"<li><b>{f'${price}' if price else 'ask us'}</b></li>" for price in prices_of(number))


class ShopHandler(BaseHTTPRequestHandler):
    server: Shop

    def handle(self) -> None:
        with suppress(ConnectionError):  # the client was killed
            super().handle()

    def do_GET(self) -> None:
        kind, _, number = self.path[1:].partition("/")
        pages = {"list": self.server.list_page, "product": self.server.product_page}
        self._send(f"<html lang='en'><body>{pages[kind](int(number))}</body></html>" if kind in pages else "")

    def do_POST(self) -> None:
        self.server.alerts.append(json.loads(self.rfile.read(int(self.headers["Content-Length"])))["title"])
        self._send("")

    def _send(self, text: str) -> None:
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.send_header("Content-Length", str(len(text)))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *args: object) -> None:
        pass

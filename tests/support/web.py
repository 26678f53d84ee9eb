"""A web site on loopback whose pages a test writes as it goes."""

import json
import threading
import time
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl


@dataclass
class Answer:
    body: object = b""
    """Text, bytes, or an iterable of bytes that is sent as it comes and ended by hanging up."""
    status: int = 200
    headers: dict = field(default_factory=dict)
    """A value of None leaves that header out. A Content-Length beyond the body makes a cut connection."""


@dataclass
class Seen:
    """A request as the server got it."""

    method: str
    target: str
    headers: Message
    body: bytes
    time: float

    @property
    def path(self):
        return self.target.partition("?")[0]

    @property
    def query(self):
        return dict(parse_qsl(self.target.partition("?")[2]))


def page(body, head="", lang="en"):
    return f"<!DOCTYPE html><html lang='{lang}'><head>{head}</head><body>{body}</body></html>"


def links(*targets):
    return page("".join(f'<a href="{target}">link</a>' for target in targets), "<title>Links</title>")


def data(value):
    return Answer(json.dumps(value), headers={"Content-Type": "application/json"})


def moved(location, status=302, headers=None):
    return Answer(status=status, headers={"Location": location, **(headers or {})})


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        try:
            super().handle()
        except OSError:  # tests hang up, and kill clients, on purpose
            self.close_connection = True

    def do_GET(self):
        body = self.rfile.read(int(self.headers["Content-Length"] or 0))
        answer = self.server.site.answer(Seen(self.command, self.path, self.headers, body, time.monotonic()))
        content = answer.body.encode() if isinstance(answer.body, str) else answer.body
        length = len(content) if isinstance(content, bytes) else None
        headers = {"Content-Type": "text/html; charset=utf-8", "Content-Length": length} | answer.headers
        self.close_connection = length is None or str(headers["Content-Length"]) != str(length)
        self.send_response(answer.status)
        for name, values in headers.items():
            for value in values if isinstance(values, list) else [] if values is None else [values]:
                self.send_header(name, str(value))
        self.end_headers()
        for chunk in [content] if isinstance(content, bytes) else content:
            self.wfile.write(chunk)

    do_POST = do_GET

    def log_message(self, *args):
        pass


class _Server(ThreadingHTTPServer):
    request_queue_size = 512


class WebSite:
    """`web["/path"]` is text, bytes, an Answer, or a function of the Seen request that gives one. None is a 404."""

    def __init__(self, host="127.0.0.1", tls=None):
        self.pages, self.requests = {}, []
        self._server = _Server((host, 0), _Handler)
        self._server.site = self
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.port = self._server.server_port
        self.url = f"http{'s' if tls else ''}://{host}:{self.port}"
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()

    def __setitem__(self, target, content):
        self.pages[target] = content

    def answer(self, request):
        self.requests.append(request)
        content = self.pages.get(request.target, self.pages.get(request.path))
        content = content(request) if callable(content) else content
        return (
            Answer("No such page", 404)
            if content is None
            else content
            if isinstance(content, Answer)
            else Answer(content)
        )

    def seen(self, prefix="/"):
        """The requests so far, but for robots.txt."""
        return [each for each in self.requests if each.target.startswith(prefix) and each.target != "/robots.txt"]

    def take_targets(self):
        """What was asked for since the last call."""
        targets, self.requests = sorted(each.target for each in self.seen()), []
        return targets

    def stock(self, numbers, per_page=5, seconds=0.0):
        """Makes it a bookshop for BOOKS: /shelf/1 and on list the books, each at /book/N and priced N.25."""

        def book(number):
            return lambda request: time.sleep(seconds) or page(f"<h1>Book {number}</h1><b>£{number}.25</b>")

        numbers = list(numbers)
        for at in range(0, len(numbers), per_page):
            shelf = at // per_page + 1
            rows = "".join(f'<li><a href="/book/{n}">No. {n}</a></li>' for n in numbers[at : at + per_page])
            onward = f'<a rel="next" href="/shelf/{shelf + 1}">More</a>' if at + per_page < len(numbers) else ""
            self[f"/shelf/{shelf}"] = page(f"<ol>{rows}</ol>{onward}")
        self.pages |= {f"/book/{number}": book(number) for number in numbers}

    def close(self):
        self._server.shutdown()
        self._server.server_close()


BOOKS = """
start: URL/shelf/1
pages:
  shelf:
    rows: li
    fields: {entry: a}
    detail: {css: a, page: book}
    next: a[rel=next]
  book:
    fields:
      title: {css: h1, required: true}
      price: {css: b, type: price}
"""

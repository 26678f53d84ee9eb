"""What the network tests put on loopback besides an ordinary web site."""

import socketserver
import threading
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

import pytest

from support.web import WebSite, links, page

LEAVES = "start: URL/\npages:\n  list: {follow: {css: a, page: leaf}}\n  leaf: {fields: {h: h1}}\n"
BINARY = {"Content-Type": "application/octet-stream"}


@pytest.fixture(params=["aiohttp", "wreq"])
def each_client(request, project):
    """Has the project's sites fetched by each HTTP client in turn."""
    if request.param == "wreq":
        project.site = partial(project.site, user_agent="browser")
    return request.param


def heading(text, head=""):
    return page(f"<h1>{text}</h1>", head)


def serve_leaves(web, leaves):
    """Serves each answer at /NAME, and links to all of them at /."""
    web["/"] = links(*(f"/{name}" for name in leaves))
    for name, answer in leaves.items():
        web[f"/{name}"] = answer


def leaves_read(project, name="h"):
    return {item.url.split("/", 3)[3]: item.values[name] for item in project.stored()}


def reasons(project):
    return {failure["url"].split("/", 3)[3]: failure["reason"] for failure in project.status()["failures"]}


def in_turn(*answers):
    """Gives each answer once, and then the last for ever."""
    left = list(answers)
    return lambda request: left.pop(0) if len(left) > 1 else left[0]


class Proxy(WebSite):
    """A forward proxy to one web site, which sees a Via header. `instead` is what it answers if it is broken."""

    def __init__(self, site, instead=None):
        super().__init__()
        self._site, self.instead = site, instead

    def answer(self, request):
        self.requests.append(request)
        if self.instead:
            return self.instead
        request.headers["Via"] = str(self.port)
        return self._site.answer(replace(request, target="/" + request.target.split("/", 3)[3]))


@contextmanager
def raw_server(answers):
    """Sends the bytes of `answers[PATH]` as they are, and hangs up. Gives its URL."""

    class Handler(socketserver.StreamRequestHandler):
        def handle(self):
            path = self.rfile.readline().split()[1].decode()
            while self.rfile.readline().strip():
                pass
            self.wfile.write(answers.get(path, b"HTTP/1.0 404 Not Found\r\n\r\n"))

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_address[1]}"
        finally:
            server.shutdown()


def assert_nowhere(project, *secrets):
    """Neither in what the last command printed, nor in any file that the crawl wrote."""
    written = [path for path in project.folder.rglob("*") if path.is_file() and path.parent.name != "sites"]
    for secret in secrets:
        assert secret not in project.output
        assert [path.name for path in written if secret.encode() in path.read_bytes()] == []

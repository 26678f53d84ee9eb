"""What the network tests put on loopback besides an ordinary web site."""

import select
import socket
import socketserver
import ssl
import subprocess
import threading
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial

import pytest

from support.servers import need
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


@contextmanager
def socks_proxy(site, login):
    """A SOCKS5 proxy that leads to that web site whatever it is asked for. Gives its port, and the hosts asked for."""
    asked = []

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            client = self.request
            client.recv(512)
            client.sendall(b"\x05\x02")
            if client.recv(512) != b"\x01" + b"".join(bytes([len(part)]) + part for part in login):
                client.sendall(b"\x01\x01")
                return
            client.sendall(b"\x01\x00")
            asked.append(client.recv(512)[5:-2])
            client.sendall(b"\x05\x00\x00\x01" + bytes(6))
            with suppress(OSError), socket.create_connection(("127.0.0.1", site.port)) as server:
                while data := (side := select.select([client, server], [], [])[0][0]).recv(65536):
                    (server if side is client else client).sendall(data)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server.server_address[1], asked
        finally:
            server.shutdown()


def certificate(path, issuer=None, key="ec", issuer_url=None):
    """Writes a key and a certificate for loopback to one file. It may sign others."""
    kind = ["ec", "-pkeyopt", "ec_paramgen_curve:P-256"] if key == "ec" else [key]
    names = ["-subj", f"/CN={path.stem}", "-addext", "subjectAltName=IP:127.0.0.1,IP:127.0.0.2,IP:127.0.0.3"]
    signed = ["-CA", issuer, "-CAkey", issuer] if issuer else []
    names += ["-addext", f"authorityInfoAccess=caIssuers;URI:{issuer_url}"] if issuer_url else []
    command = [need("openssl"), "req", "-x509", "-nodes", "-newkey", *kind, *names, *signed]
    subprocess.run([*command, "-keyout", path, "-out", path], check=True, capture_output=True)
    return path


def server_tls(pem, ciphers=None):
    """With `ciphers` it speaks TLS 1.2 only."""
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    if ciphers:
        tls.maximum_version = ssl.TLSVersion.TLSv1_2
        tls.set_ciphers(f"{ciphers}:@SECLEVEL=0")
    tls.load_cert_chain(pem)
    return tls


def assert_nowhere(project, *secrets):
    """Neither in what the last command printed, nor in any file that the crawl wrote."""
    written = [path for path in project.folder.rglob("*") if path.is_file() and path.parent.name != "sites"]
    for secret in secrets:
        assert secret not in project.output
        assert [path.name for path in written if secret.encode() in path.read_bytes()] == []

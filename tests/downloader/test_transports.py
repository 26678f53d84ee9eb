"""Both HTTP clients, against real TLS servers and nginx."""

import asyncio
from types import SimpleNamespace

import pytest
from support.peers import LEAVES, certificate, heading, server_tls
from support.servers import free_port, need, serving
from support.web import links

from crawler import urls
from crawler.downloader.errors import LeftOut, ProxyDownError, TransientError
from crawler.downloader.handlers import aiohttp_transport, wreq_transport
from crawler.downloader.handlers.tls import tls_context
from crawler.downloader.handlers.transport import Call, Proxy
from crawler.errors import PageError

CHROMIUMS_TLS_12 = """ECDHE-RSA-AES128-GCM-SHA256 ECDHE-RSA-AES256-GCM-SHA384 ECDHE-RSA-CHACHA20-POLY1305
    ECDHE-RSA-AES128-SHA ECDHE-RSA-AES256-SHA AES128-GCM-SHA256 AES256-GCM-SHA384 AES128-SHA AES256-SHA"""
both = pytest.mark.parametrize("client", [aiohttp_transport.AiohttpTransport, wreq_transport.WreqTransport])


def get(client, url, *, verifies=False, headers=(), public_only=False):
    chunks = []
    sink = SimpleNamespace(begin=lambda *head: True, write=lambda chunk: not chunks.append(chunk))

    async def send():
        transport = client(verifies)
        try:
            await transport.send(Call("GET", url, urls.host(url), [*headers], b"", None, public_only), sink)
        finally:
            await transport.close()

    tls_context.cache_clear()
    asyncio.run(send())
    return b"".join(chunks)


@pytest.fixture(scope="module")
def rsa(tmp_path_factory):
    return certificate(tmp_path_factory.mktemp("tls") / "site.pem", key="rsa:2048")


@both
def test_every_cipher_of_chromium(client, new_web, rsa):
    for cipher in CHROMIUMS_TLS_12.split():
        site = new_web(tls=server_tls(rsa, cipher))
        site["/"] = cipher
        assert get(client, site.url + "/") == cipher.encode()


@both
def test_a_missing_intermediate_certificate_is_named(client, new_web, tmp_path, monkeypatch):
    root = certificate(tmp_path / "root.pem")
    middle = certificate(tmp_path / "middle.pem", root)
    site = new_web(tls=server_tls(certificate(tmp_path / "site.pem", middle)))
    site["/"] = "in"
    monkeypatch.setenv("SSL_CERT_FILE", str(root))
    with pytest.raises(PageError, match="intermediate certificate") as refused:
        get(client, site.url + "/?key=not-for-logs", verifies=True)
    assert "not-for-logs" not in str(refused.value) and not isinstance(refused.value, TransientError)
    root.write_text(root.read_text() + middle.read_text())
    assert get(client, site.url + "/", verifies=True) == b"in"


@both
def test_the_addresses_connected_to_are_the_ones_checked(client, web, monkeypatch):
    web["/"] = "in"
    url = f"http://localhost:{web.port}/"
    with pytest.raises(LeftOut, match="private address"):
        get(client, url, public_only=True)
    assert not web.requests
    for module in (aiohttp_transport, wreq_transport):
        monkeypatch.setattr(module, "is_public", "127.0.0.1".__eq__)
    assert get(client, url, public_only=True) == b"in"


def test_header_bytes_that_are_no_utf8_go_as_they_are(web):
    web["/"] = lambda request: request.headers["Cookie"].encode("latin-1")
    cookie = b"a=caf\xe9; b=caf\xc3\xa9; c=\xef\x9e\x80"
    assert get(aiohttp_transport.AiohttpTransport, web.url + "/", headers=[(b"Cookie", cookie)]) == cookie


def test_a_browser_speaks_http2_to_nginx_and_loses_nothing_when_connections_are_recycled(project, tmp_path_factory):
    folder, port, names = tmp_path_factory.mktemp("nginx"), free_port(), [str(number) for number in range(120)]
    project.env["SSL_CERT_FILE"] = pem = str(certificate(folder / "site.pem"))
    paths = "".join(f"{kind}_temp_path {folder};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    (folder / "index.html").write_text(links(*names))
    for name in names:
        (folder / name).write_text(heading(name) + "<p>text" * 5000)
    (folder / "conf").write_text(f"""
        daemon off; master_process off; pid {folder}/pid; error_log {folder}/errors; events {{}}
        http {{
            {paths} default_type text/html; gzip on; keepalive_requests 10;
            log_format seen '$server_protocol|$http_user_agent|$http_sec_ch_ua|$http_sec_fetch_site';
            access_log {folder}/log seen;
            server {{
                listen 127.0.0.1:{port} ssl http2; ssl_certificate {pem}; ssl_certificate_key {pem}; root {folder};
            }}
        }}""")
    project.site(LEAVES.replace("URL", f"https://127.0.0.1:{port}"), user_agent="browser", concurrency=8)
    with serving([need("nginx"), "-e", folder / "errors", "-c", folder / "conf"], port):
        assert sorted(item["h"] for item in project.crawl()) == sorted(names)
    seen = [line.split("|") for line in (folder / "log").read_text().splitlines() if "Chrome" in line]
    protocols, agents, hints, sites = map(set, zip(*seen, strict=True))
    version = wreq_transport.CHROME_VERSION
    assert protocols == {"HTTP/2.0"} and sites == {"none", "same-origin"}
    assert f"Chrome/{version}." in "".join(agents) and str(version) in "".join(hints)


@both
def test_an_open_connection_never_passes_a_proxy_by(client, web, new_proxy):
    web["/"], proxy = "in", new_proxy()
    sink = SimpleNamespace(begin=lambda *head: True, write=lambda chunk: True)
    url = web.url.replace("//", "//ann:pw@") + "/"

    async def send():
        transport = client(False)
        for port, user in ((None, ""), (proxy.port, "a"), (proxy.port, "b"), (None, ""), (free_port(), "c")):
            way = port and Proxy("http", f"127.0.0.1:{port}", (("Proxy-Authorization", f"Token {user}"),))
            try:
                await transport.send(Call("GET", url, "127.0.0.1", [], b"", way, False), sink)
            except ProxyDownError:
                await transport.close()
                return user
        return None

    assert asyncio.run(send()) == "c"
    assert [bool(request.headers["Via"]) for request in web.requests] == [False, True, True, False]
    assert [request.headers["Proxy-Authorization"] for request in proxy.requests] == ["Token a", "Token b"]
    assert {request.headers["Authorization"] for request in web.requests} == {"Basic YW5uOnB3"}

import socket
from contextlib import ExitStack

import pytest
from scrapy.core.downloader.handlers.http11 import TunnelError
from support.peers import (
    LEAVES,
    assert_nowhere,
    certificate,
    heading,
    leaves_read,
    reasons,
    serve_leaves,
    server_tls,
    socks_proxy,
)
from support.servers import free_port, need, serving
from support.web import Answer

from crawler.downloader.errors import is_proxy_down, is_transient

NAMES = [str(number) for number in range(30)]
IMPATIENT = """
from crawler.middlewares import proxies

proxies.PATIENCE, proxies._TRY_AGAIN_SECONDS = 1, 0.3

class Extension:
    pass
"""


@pytest.fixture
def black_hole():
    """The URL of a port whose queue is full, so that connecting to it never ends."""
    with ExitStack() as closing:
        listener = closing.enter_context(socket.create_server(("127.0.0.1", 0), backlog=0))
        for _ in range(3):
            waiting = closing.enter_context(socket.socket())
            waiting.setblocking(False)
            waiting.connect_ex(listener.getsockname())
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"


@pytest.mark.usefixtures("each_client")
def test_requests_go_round_broken_proxies(project, web, new_proxy):
    good = [new_proxy(), new_proxy()]
    answers = [Answer("", status) for status in (401, 403, 407, 429, 502)] + [Answer(heading("Solve this captcha"))]
    broken = [new_proxy(answer) for answer in answers]
    urls = [proxy.url for proxy in good + broken] + [f"http://127.0.0.1:{free_port()}"]
    lines = [url.replace("http://", "ann:pr%40xy-pw@") for url in urls]
    project.write("sites/proxies.txt", "\n".join(["# bought in May", "", *lines[1:]]))
    serve_leaves(web, {name: heading(name) for name in NAMES} | {"members": Answer("", 403), "missing": None})
    project.site(LEAVES, proxies=f"['{lines[0]}', {{file: proxies.txt}}]", ban="captcha", user_agent="[A, B, C]")
    project.crawl("-L", "DEBUG")
    assert leaves_read(project) == {name: name for name in NAMES}
    assert reasons(project) == {"members": "HTTP 403 Forbidden", "missing": "HTTP 404 Not Found"}
    assert all(request.headers["Via"] for request in web.requests) and len(web.seen("/missing")) == 1
    assert all(len({request.headers["User-Agent"] for request in proxy.requests}) == 1 for proxy in good)
    assert all(len(proxy.requests) < 12 for proxy in broken)
    assert good[0].requests[0].headers["Proxy-Authorization"] == "Basic YW5uOnByQHh5LXB3"
    assert_nowhere(project, "pr%40xy-pw", "pr@xy-pw", "YW5uOnByQHh5LXB3")


@pytest.mark.usefixtures("each_client")
def test_with_every_proxy_dead_the_run_fails_and_goes_direct_only_if_listed(project, web, new_proxy, black_hole):
    serve_leaves(web, {"a": heading("a")})
    dead = [new_proxy(Answer("", 407)).url, f"http://127.0.0.1:{free_port()}", black_hole]
    project.write("impatient.py", IMPATIENT)
    project.site(LEAVES, proxies=dead, timeout=0.4)
    project.crawl("-s", 'EXTENSIONS={"impatient.Extension": 0}', exits=1)
    assert "every proxy is dead" in project.status()["problems"][0]
    assert not web.requests
    project.site(LEAVES, proxies=[*dead[:2], "direct"])
    assert project.crawl() == [{"h": "a"}]


@pytest.mark.usefixtures("each_client")
def test_the_environments_proxy_serves_a_site_that_lists_none(project, web, new_proxy):
    serve_leaves(web, {"a": heading("a")})
    project.env["http_proxy"] = new_proxy().url
    project.site(LEAVES)
    assert project.crawl() == [{"h": "a"}]
    assert all(request.headers["Via"] for request in web.requests)


@pytest.mark.usefixtures("each_client")
@pytest.mark.slow
def test_https_through_tinyproxy_with_a_password(project, new_web, tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("tinyproxy"), free_port()
    pem = certificate(folder / "site.pem")
    project.web = secure = new_web(tls=server_tls(pem))
    serve_leaves(secure, {name: heading(name) for name in NAMES})
    log = folder / "log"
    (folder / "conf").write_text(f'Port {port}\nListen 127.0.0.1\nBasicAuth ann right-pw\nLogFile "{log}"\n')
    project.site(LEAVES, proxies=[f"http://ann:{pw}@127.0.0.1:{port}" for pw in ("wrong-pw", "right-pw")], retries=0)
    with serving([need("tinyproxy"), "-d", "-c", folder / "conf"], port):
        project.crawl(exits=1)
        assert "certificate" in project.output and not secure.requests
        project.env["SSL_CERT_FILE"] = str(pem)
        project.crawl("-L", "DEBUG")
    assert leaves_read(project) == {name: name for name in NAMES}
    assert f"CONNECT 127.0.0.1:{secure.port}" in log.read_text()
    assert not any(request.headers["Proxy-Authorization"] for request in secure.requests)
    assert_nowhere(project, "right-pw", "wrong-pw")


@pytest.mark.usefixtures("each_client")
def test_socks_looks_the_host_up_and_is_never_passed_by(project, web):
    serve_leaves(web, {"a": heading("a")})
    with socks_proxy(web, (b"ann", b"p@ss/word")) as (port, asked):
        proxies = [f"socks5://ann:{password}@127.0.0.1:{port}" for password in ("mistyped", "p%40ss%2Fword")]
        project.site(LEAVES.replace("URL", f"http://localhost:{web.port}"), proxies=proxies)
        assert project.crawl("-L", "DEBUG") == [{"h": "a"}]
    assert set(asked) == {b"localhost"}
    assert not any(request.headers["Proxy-Authorization"] for request in web.requests)
    assert_nowhere(project, "p@ss/word", "p%40ss%2Fword", "mistyped")
    web.take_targets()
    project.env["http_proxy"] = f"socks4://127.0.0.1:{port}"
    project.site(LEAVES)
    project.crawl(exits=1)
    assert "not a kind of proxy" in project.output and not web.requests


OWN_SPIDER = """
import scrapy

class Own(scrapy.Spider):
    name = "own"
    start_urls = ["URL/"]

    def parse(self, response):
        yield {"h": response.css("h1::text").get()}
"""


@pytest.mark.parametrize("site", ["shop", "own"])
@pytest.mark.parametrize("setting", ["ROTATING_PROXY_LIST", "ROTATING_PROXY_LIST_PATH"])
def test_the_settings_of_scrapy_rotating_proxies_are_obeyed(project, web, new_proxy, site, setting):
    address = new_proxy().url.replace("http://", "http://ann:the-proxy-pw@")
    listed = project.write("sites/proxies.txt", address)
    web["/"] = heading("in")
    project.site("start: URL/\npages: {p: {fields: {h: h1}}}")
    project.write("sites/spiders/own.py", OWN_SPIDER)
    value = listed if setting.endswith("PATH") else address
    assert project.crawl("-s", f"{setting}={value}", "-s", "DOWNLOAD_DELAY=0", site=site) == [{"h": "in"}]
    assert all(request.headers["Via"] for request in web.requests)
    assert_nowhere(project, "the-proxy-pw")


def test_a_missing_proxy_list_sends_nothing(project, web):
    project.site(LEAVES)
    project.run("crawl", "shop", "-s", "ROTATING_PROXY_LIST_PATH=nowhere.txt", exits=2)
    assert "ROTATING_PROXY_LIST_PATH: there is no file" in project.output
    assert not web.requests


@pytest.mark.parametrize(("status", "is_down"), [(407, True), (502, False)])
def test_scrapys_tunnel_error_goes_by_the_status_and_not_the_port(status, is_down):
    extra = {"status": status, "reason": b"No"}
    error = TunnelError(f"Could not open CONNECT tunnel with proxy 127.0.0.1:40700 [{extra!r}]")
    assert is_transient(error)
    assert is_proxy_down(error) == is_down

"""Who may use a real `serve`."""

import socket
import stat

import pytest
from support.web import BOOKS

from crawler.console.guards import Hosts


def sign_in(console):
    """The console's home, and what a browser would send there."""
    reply = console.ask("GET", f"/?token={console.token}", signed=False)
    cookie, home = reply.headers["Set-Cookie"], reply.headers["Location"]
    assert "HttpOnly" in cookie and f"Path={home};" in cookie and len(home) > 16 and console.token not in cookie + home
    return home, {"signed": False, "Cookie": cookie.partition(";")[0]}


def test_the_token_is_made_kept_private_and_always_wanted(project, serve):
    project.site(BOOKS)
    console = serve(token="")
    assert stat.S_IMODE((project.folder / "data/console/token").stat().st_mode) == 0o600
    home, browser = sign_in(console)
    paths = ["/", "/?token=wrong", "/sites/shop", "/api/sites", f"/api/sites?token={console.token}", "/static/a/b"]
    for method, path in [*(("GET", path) for path in paths), ("POST", "/static/icon.svg"), ("POST", "/sign-in")]:
        reply = console.ask(method, path, signed=False, Origin=console.url)
        assert reply.status == 401 and "shop" not in reply.text.replace(f'value="{path}"', "")
        assert home[:-1] not in reply.text + str(reply.headers)
    assert console.ask("GET", home, signed=False).status == 401
    assert console.ask("GET", home, signed=False, Cookie="sitewright=wrong").status == 401
    assert console.stop() == 0
    again = serve(token="")
    assert again.token == console.token and "shop" in again.ask("GET", home, **browser).text
    assert again.token not in again.log.read_text()


def test_other_hosts_other_sites_and_large_bodies_are_refused(project, serve):
    project.site(BOOKS)
    console = serve("--allow-host", "console.example")
    assert console.token not in console.greeting
    assert console.ask("GET", "/", Host="another.example").status == 421
    assert console.ask("GET", "/", Host="console.example").status == 200
    assert console.ask("POST", "/api/sites/shop/runs", Content_Length=str(10**8)).status == 413
    home, browser = sign_in(console)
    for path in (home, f"{home}nothing"):
        assert "default-src 'none'" in console.ask("GET", path, **browser).headers["Content-Security-Policy"]
    stop = f"{home}sites/shop/stop"
    for foreign in ({}, {"Origin": "http://another.example"}, {"Origin": "null"}, {"Sec_Fetch_Site": "same-site"}):
        assert console.ask("POST", stop, **browser, **foreign).status == 403
    assert console.ask("POST", stop, **browser, Origin=console.url).status == 303


def test_a_port_that_is_taken_is_named(project):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        process = project.start("serve", "--port", str(port), stderr=-1, text=True)
        assert f"cannot serve on 127.0.0.1, port {port}" in process.communicate(timeout=120)[1]


@pytest.mark.parametrize(
    ("listens_on", "header", "is_ours"),
    [
        ("127.0.0.1", "LOCALHOST:8700", True),
        ("127.0.0.1", "[::1]:8700", True),
        ("127.0.0.1", "localhost.example", False),
        ("127.0.0.1", "a.example@localhost", False),
        ("127.0.0.1", "192.0.2.1", False),
        ("127.0.0.1", "", False),
        ("0.0.0.0", "192.0.2.1:8700", True),
        ("0.0.0.0", "a.example", False),
    ],
)
def test_the_names_that_it_goes_by(listens_on, header, is_ours):
    assert (header in Hosts(listens_on)) == is_ours

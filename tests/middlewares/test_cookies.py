"""Chromium is the judge of the cookie jar."""

import random
from email.utils import formatdate
from time import time

import pytest
from support.peers import certificate, heading, server_tls
from support.servers import need
from support.web import Answer, moved

from crawler.middlewares.cookie_jar import CookieJar

HOSTS = ["shop.test", "www.shop.test", "a.www.shop.test", "myshop.test", "shop.co.uk", "other.co.uk", "127.0.0.1"]
PATHS = ["/", "/a", "/a/", "/a/b", "/ab", "/a/b/c"]
NAMES = ["s", "s", "s", "t", "t", "S", "a b", "", "__Secure-s", "__Host-s", "__host-t", "$x", "caf\xe9"]
VALUES = ["1", "2", "3", "", '"q"', "a b", "a=b", "a,b", " padded ", "caf\xe9", "a\tb", "x" * 4095, '"open']
PAST, FUTURE = formatdate(time() - 9999, usegmt=True), formatdate(time() + 9999, usegmt=True)
ATTRIBUTES = [
    *[f"Domain={domain}" for domain in ("", ".", "shop.test", ".SHOP.test", "www.shop.test", "test", "co.uk")],
    *[f"domain = {domain}" for domain in ("shop.co.uk", "127.0.0.1", "0.0.1", '"shop.test"', "shop.test.")],
    *[f"Path={path}" for path in ("/", "/", "/", "/a", "/a/", "/a/b", "a", '"/"', "", "/" + "p" * 1024)],
    *[f"Max-Age={age}" for age in ("3600", "0", "-1", "3600.0", "0.0", "", "+99", "9" * 30, "-" + "9" * 30, "1e3")],
    *[f"Expires={date}" for date in (PAST, FUTURE, "0", "never", "Thu, 01-Jan-70 00:00:01 GMT", "1 Jan 2001")],
    *[f"expires={date}" for date in ("Mon Jan  1 12:00:00 2001", "31 Feb 2001 00:00:00", "Fri, 31 Dec 9999 23:59:59")],
    *["Secure", "Secure", "Secure", "secure=no", "HttpOnly", "Port=1", "Version=1", "Discard", ""],
    *["SameSite=None", "SameSite=Lax", "SameSite=odd"],
]


def any_cookie(chance):
    pair = chance.choice(NAMES) + chance.choice(["="] * 9 + [""]) + chance.choice(VALUES)
    return "; ".join([pair, *chance.sample(ATTRIBUTES, chance.choice([0, 1, 1, 2, 2, 3]))])


@pytest.mark.slow
def test_the_jar_sends_what_chromium_sends(new_web, tmp_path, seed=1, sessions=25):
    sync_api = pytest.importorskip("playwright.sync_api")
    sites = {"http": new_web(), "https": new_web(tls=server_tls(certificate(tmp_path / "site.pem")))}
    rules = ", ".join([*(f"MAP {host} 127.0.0.1" for host in HOSTS), "MAP * ~NOTFOUND"])
    chance, sent = random.Random(seed), 0
    with sync_api.sync_playwright() as playwright:
        options = [f"--host-resolver-rules={rules}", "--no-proxy-server", "--ignore-certificate-errors"]
        tab = playwright.chromium.launch(executable_path=need("chromium"), args=options).new_page()
        for _ in range(sessions):
            tab.context.clear_cookies()
            jar, story, hosts = CookieJar(), [], chance.sample(HOSTS[:3], 2) + chance.sample(HOSTS[3:], 1)
            for _ in range(10):
                scheme, host, path = chance.choice([*sites]), chance.choice(hosts), chance.choice(PATHS)
                site, lines = sites[scheme], [any_cookie(chance) for _ in range(5)]
                site[path] = Answer(status=200, headers={"Set-Cookie": lines, "Cache-Control": "no-store"})
                tab.goto(url := f"{scheme}://{host}:{site.port}{path}")
                theirs = [seen for seen in site.requests if seen.path == path][-1].headers["Cookie"] or ""
                assert "; ".join(cookie.pair for cookie in jar.for_url(url)) == theirs, (url, story)
                sent += bool(theirs)
                story.append((url, [line.replace("x" * 4095, "LONG") for line in lines]))
                for line in lines:
                    jar.set(url, line)
    assert sent > 4 * sessions


def test_expires_goes_by_the_servers_clock():
    jar = CookieJar()
    jar.set("https://shop.test/", f"a=1; Expires={PAST}", server_time=time() - 99_999)
    jar.set("https://shop.test/", f"b=1; Expires={FUTURE}", server_time=time() + 99_999)
    assert [cookie.name for cookie in jar.for_url("https://shop.test/")] == ["a"]


@pytest.mark.usefixtures("each_client")
def test_the_sites_cookie_replaces_ours_and_goes_back_byte_for_byte(project, web):
    web["/"], web["/in"] = moved("/in", headers={"Set-Cookie": "s=caf\xe9; Max-Age=60.0"}), heading("in")
    project.site("start: URL/\npages: {p: {fields: {h: h1}}}", cookies="{s: old, lang: en}")
    project.crawl()
    assert [request.headers["Cookie"] for request in web.seen()] == ["s=old; lang=en", "lang=en; s=caf\xe9"]


def test_a_subdomain_without_tls_cannot_shadow_a_secure_cookie():
    jar = CookieJar()
    jar.set("https://shop.test/", "s=1; Secure")
    jar.set("http://www.shop.test/", "s=2")
    assert jar.for_url("http://www.shop.test/") == []


def test_a_cookie_goes_back_in_a_header_as_it_is_now(project, web):
    def step(number, cookie):
        onward = f'<a href="/{number + 1}">on</a>' if number < 3 else ""
        return Answer(heading(number) + onward, 200, cookie)

    web["/0"] = step(0, {"Set-Cookie": "XSRF=one%3D%3D"})
    web["/1"] = step(1, {"Set-Cookie": "XSRF=two+2"})
    web["/2"] = step(2, {"Set-Cookie": "XSRF=a%0D%0AX-Evil:%201"})
    web["/3"] = step(3, {})
    project.site("start: URL/0\npages: {p: {fields: {h: h1}, follow: a}}", headers="{X-Xsrf: 'is {cookie.XSRF}'}")
    assert len(project.crawl()) == 4
    assert [request.headers["X-Xsrf"] for request in web.seen()] == [None, "is one==", "is two+2", None]

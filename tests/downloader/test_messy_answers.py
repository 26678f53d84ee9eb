"""Answers that break the rules. Each crawl meets many at once, and none may cost the others."""

import gzip
import itertools
import json
import random
import time

import brotli
import pytest
from support.peers import LEAVES, heading, leaves_read, raw_server, reasons, serve_leaves
from support.web import Answer, links, moved, page

from crawler.downloader.compression import zstd_module

pytestmark = pytest.mark.usefixtures("each_client")
OK = heading("ok").encode()


def test_odd_status_lines_and_headers(project):
    def answer(head, body=OK):
        return head.replace("|", "\r\n").encode("latin-1") + b"\r\n\r\n" + body

    chunked = b"%x;note=1\r\n%s\r\n0\r\nTrailer: 1\r\n\r\n" % (len(OK), OK)
    readable = {
        "no-phrase": answer("HTTP/1.1 200|Connection: close"),
        "odd-phrase": answer("HTTP/1.0 200 Très bien"),
        "bare-newlines": b"HTTP/1.0 200 OK\nContent-Type: text/html\n\n" + OK,
        "early-hints": answer("HTTP/1.1 103 Early Hints|Link: </a>||HTTP/1.1 200 OK|Connection: close"),
        "folded": answer("HTTP/1.0 200 OK|X-Long: a| b"),
        "space-before-colon": answer("HTTP/1.0 200 OK|Server : old"),
        "space-in-name": answer("HTTP/1.0 200 OK|X Powered By: old"),
        "no-colon": answer("HTTP/1.0 200 OK|Warning from a script"),
        "odd-bytes": answer("HTTP/1.0 200 OK|X-Name: caf\xe9\x01|Set-Cookie: \xe9=\xff; Expires=never"),
        "long-header": answer("HTTP/1.0 200 OK|Content-Security-Policy: " + "a" * 60_000),
        "many-headers": answer("HTTP/1.0 200 OK" + "|Link: </a>" * 300),
        "two-types": answer("HTTP/1.0 200 OK|Content-Type: text/html|Content-Type: text/html"),
        "two-lengths": answer(f"HTTP/1.0 200 OK|Content-Length: {len(OK)}|Content-Length: {len(OK)}"),
        "more-than-its-length": answer(f"HTTP/1.1 200 OK|Content-Length: {len(OK)}", OK + b"<!-- cached -->"),
        "length-and-chunks": answer("HTTP/1.1 200 OK|Content-Length: 5|Transfer-Encoding: chunked", chunked),
        "chunks": answer("HTTP/1.1 200 OK|Transfer-Encoding: chunked|Connection: close", chunked),
        "status-203": answer("HTTP/1.0 203 Whatever"),
    }
    failing = {
        "not-http": (b"SSH-2.0\r\n\r\n", "not valid HTTP"),
        "silence": (b"", "connection was lost"),
        "status-999": (answer("HTTP/1.0 999 Denied"), "HTTP 999"),
        "no-location": (answer("HTTP/1.0 302 Found"), "HTTP 302"),
        "cut": (answer("HTTP/1.1 200 OK|Content-Length: 9999", OK[:50]), "cut"),
        "cut-chunks": (answer("HTTP/1.1 200 OK|Transfer-Encoding: chunked", chunked[:50]), "cut"),
        "cut-404": (answer("HTTP/1.1 404 Not Found|Content-Length: 9999"), "HTTP 404"),
    }
    answers = {f"/{name}": raw for name, raw in (readable | {name: raw for name, (raw, _) in failing.items()}).items()}
    with raw_server(answers | {"/": answer("HTTP/1.0 200 OK", links(*answers).encode())}) as url:
        project.site(LEAVES.replace("URL", url), retries=0, timeout=5)
        project.crawl(exits=3)
    failed = reasons(project)
    assert {name: failed[name] for name in failed.keys() - failing.keys()} == {}
    assert leaves_read(project) == dict.fromkeys(readable, "ok")
    assert {name: failed[name] for name, (_, cause) in failing.items() if cause not in failed[name]} == {}


def test_the_body_overrules_its_type(project, web):
    noise = random.Random(1).randbytes(100_000).hex()
    as_json = json.dumps([1, noise, {"h": "ok"}]).encode()
    json_type = {"Content-Type": "application/json"}
    leaves = {
        "html-as-image": Answer(OK, headers={"Content-Type": "image/png"}),
        "html-as-download": Answer(b"\n\n" + OK, headers={"Content-Type": "application/octet-stream"}),
        "html-untyped": Answer(gzip.compress(OK), headers={"Content-Type": None}),
        "html-br-unsaid": Answer(brotli.compress(heading("ok", f"<!--{noise}-->").encode(), quality=4)),
        "json-as-html": Answer(as_json),
        "json-br": Answer(brotli.compress(as_json, quality=4), headers=json_type | {"Content-Encoding": "br"}),
        "json-zstd": Answer(zstd_module().compress(as_json), headers=json_type | {"Content-Encoding": "zstd"}),
        "json-quoting-refresh": json.dumps(["<meta http-equiv='refresh' content='0;url=/away'>", 2, {"h": "ok"}]),
    }
    damaged = Answer(random.Random(2).randbytes(5000), headers=json_type | {"Content-Encoding": "br"})
    serve_leaves(web, leaves | {"image-as-html": b"\x89PNG\r\n" + bytes(5000), "damaged": damaged})
    project.site(LEAVES.replace("h: h1", "h: [h1, {jmes: '[2].h'}]"), retries=0)
    project.crawl(exits=None)
    assert leaves_read(project) == dict.fromkeys(leaves, "ok")
    assert list(reasons(project)) == ["damaged"] and "damaged" in reasons(project)["damaged"]


def test_redirects_and_refreshes(project, web, new_web):
    elsewhere = new_web("127.0.0.2")

    def refresh(content, template='<meta http-equiv="Refresh" content="{}">'):
        return heading("stayed", template.format(content))

    def gate(cookie, answer):
        return lambda request: heading(cookie) if cookie in (request.headers["Cookie"] or "") else answer

    followed = (
        "a%20b",
        "caf%E9",
        "caf%C3%A9",
        "x?q=%2F",
        "meta-end",
        "any-case-end",
        "late-end",
        "header-end",
        "cut-end",
    )
    for target in (*followed, "empty?"):
        web[f"/to/{target}"] = heading(target)
    for hop in range(30):
        web[f"/hop/{hop}"] = moved(str(hop - 1), (301, 302, 303, 307, 308)[hop % 5]) if hop else heading("chain")
    web["/empty-query?"], web["/empty-query"] = heading("with mark"), heading("without mark")
    leaves = {
        "space": moved("  /to/a b"),
        "latin": moved("/to/caf\xe9"),
        "utf8": moved("/to/café".encode().decode("latin-1")),
        "query": moved("\\to\\x?q=%2F#part"),
        "cut-body": moved("/to/cut-end", headers={"Content-Length": 999}),
        "chain": moved("/hop/15"),
        "gate": gate("gate=1", moved("/gate", headers={"Set-Cookie": "gate=1"})),
        "meta-gate": gate("meta=1", Answer(refresh("0; url=/meta-gate"), headers={"Set-Cookie": "meta=1"})),
        "meta": refresh("1;URL='/to/meta-end'"),
        "any-case": refresh("0; url=/to/any-case-end", '<META HTTP-Equiv = ReFrEsH CONTENT="{}">'),
        "late": heading("stayed", f"<style>{' ' * 90_000}</style><meta http-equiv=refresh content=0;url=/to/late-end>"),
        "header": Answer(page(""), headers={"Refresh": "0; url=/to/header-end"}),
        "reloads": refresh("5"),
        "much-later": refresh("600; url=/away"),
        "noscript": refresh("0; url=/away", '<noscript><meta http-equiv="refresh" content="{}"></noscript>'),
        "comment": refresh("0; url=/away", '<!-- <meta http-equiv="refresh" content="{}"> -->'),
        "empty-query?": web.pages["/empty-query?"],
        "off-site": moved(elsewhere.url),
        "too-long": moved("/hop/29"),
        "loop": moved("/loop"),
        "meta-loop": refresh("0; url=/meta-pool"),
        "to-file": moved("file:///no/such/file"),
        "malformed": moved("http://[broken"),
    }
    serve_leaves(web, leaves)
    web["/meta-pool"] = refresh("0; url=/meta-loop")
    project.site(LEAVES)
    project.crawl(exits=3)
    assert leaves_read(project) == {f"to/{target}": target for target in followed} | {
        "hop/0": "chain",
        "gate": "gate=1",
        "meta-gate": "meta=1",
        "empty-query?": "with mark",
        **dict.fromkeys(("reloads", "much-later", "noscript", "comment"), "stayed"),
    }
    assert reasons(project) == {
        "too-long": "it redirects more than 20 times",
        "loop": "it redirects in a loop",
        "meta-loop": "it redirects in a loop",
        "to-file": "it redirects to 'file:///no/such/file', which is not an http or https URL",
        "malformed": "it redirects to 'http://[broken', which is not an http or https URL",
    }
    assert not elsewhere.requests


def test_a_page_past_a_limit_fails_quickly_and_alone(project, web):
    def drip():
        while True:
            yield b"<p>"
            time.sleep(0.05)

    leaves = {
        "fine": OK,
        "endless": lambda request: Answer(itertools.repeat(b"<p>" * 20_000)),
        "endless-error": lambda request: Answer(itertools.repeat(b"<p>" * 20_000), 404),
        "announced": Answer(OK + b" " * 5000, headers={"Content-Length": 10**10}),
        "bomb": Answer(gzip.compress(OK + b" " * 10**7), headers={"Content-Encoding": "gzip"}),
        "drips": lambda request: Answer(drip()),
        "nested": "<div>" * 100_000 + "<h1>deep</h1>",
        "regex": heading("x" * 5000),
    }
    serve_leaves(web, leaves)
    fields = "h: h1, r: {css: h1, regex: '(x+x+)+(x+x+)+\\2\\d'}"
    project.site(LEAVES.replace("h: h1", fields), retries=0, timeout=4, max_size="1 MB", concurrency=8)
    project.crawl(exits=3)
    assert leaves_read(project) == {"fine": "ok"}
    causes = dict.fromkeys(("endless", "announced", "bomb"), "max_size (1 MB)")
    causes |= {"endless-error": "HTTP 404", "drips": "timeout", "nested": "nested", "regex": "regex"}
    assert {name: reason for name, reason in reasons(project).items() if causes[name] not in reason} == {}
    assert reasons(project).keys() == causes.keys()


def test_first_bytes(project, web):
    body = heading("é" * 5).encode() + "é".encode() * 50_000 + b"<h2>late</h2>"
    leaves = {
        "ranged": lambda request: Answer(body[:2001], 206, {"Content-Range": f"bytes 0-2000/{len(body)}"}),
        "endless": lambda request: Answer(itertools.chain([body], itertools.repeat(b" " * 9999))),
        "packed": Answer(gzip.compress(body[:999] + random.randbytes(9999).hex().encode()[1:])),
    }
    serve_leaves(web, leaves)
    project.site(LEAVES.replace("h: h1", "h: h1, late: h2"), first_bytes=2001)
    assert project.crawl() == [{"h": "ééééé", "late": None}] * 3
    assert web.seen("/ranged")[0].headers["Range"] == "bytes=0-2000"

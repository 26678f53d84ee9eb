import io
import random

from scrapy.http import HtmlResponse, Response
from support.simulation import HOUR
from support.sites import load
from support.web import BOOKS
from warcio import ArchiveIterator

from crawler.downloader.responses import page_of
from crawler.snapshots.keeping import PageKeeper, capture
from crawler.snapshots.reading import KeptBodies
from crawler.snapshots.warc import write_warc
from crawler.tasks import Task

DAY = 24 * HOUR
SITE = "start: https://shop.test/?key=${API_KEY}\npages: {p: {fields: {h: h1}}}"


def kept(store):
    return [page for batch in store.scan_pages("shop") for page in batch]


def bodies(store):
    return [store.get_body("shop", one) for batch in store.scan_body_hashes("shop") for one in batch]


def keep(store, site, name, body, headers=None, encoding=None):
    url = f"https://shop.test/{name}"
    plain = Response(url, 200, headers, body)
    task, page = (
        Task(name, url, "p"),
        page_of(plain.replace(cls=HtmlResponse, encoding=encoding) if encoding else plain),
    )
    PageKeeper(store, "shop").write([(task, capture(site, task, page, body))], store.now())


def test_pages_of_one_type_share_what_they_have_in_common_and_equal_bytes_are_kept_once(store):
    site, frame = load(SITE.replace("${API_KEY}", "")).site, random.Random(1).randbytes(30_000).hex().encode()
    pages = {name: frame + b"<h1>%d</h1>" % number for name, number in zip("abcd", (1, 2, 3, 3), strict=True)}
    for name, body in pages.items():
        keep(store, site, name, body)
    assert {page.task.id: KeptBodies(store, "shop").read(page) for page in kept(store)} == pages
    assert sorted(len(body.data) > 200 for body in bodies(store)) == [False, False, True]


def test_secrets_and_cookies_are_not_kept(sim, monkeypatch):
    monkeypatch.setenv("API_KEY", "k3y-9f8e7d6c5b4a")
    site, text = load(SITE).site, "<a href='/?key=k3y-9f8e7d6c5b4a'>é ${API_KEY}</a>"
    headers = {"Set-Cookie": "sid=abc", "Link": "</2?key=k3y-9f8e7d6c5b4a>; rel=next"}
    keep(sim.store, site, "a?key=k3y-9f8e7d6c5b4a", text.encode("utf-16-le"), headers, "utf-16le")
    (page,) = kept(sim.store)
    assert "k3y" not in f"{page.url} {page.headers} {KeptBodies(sim.store, 'shop').read(page).decode()}"
    assert list(page.headers) == ["link"]
    assert KeptBodies(sim.store, "shop").open(page, site).body.decode() == text


def test_an_item_s_page_stays_and_other_versions_go_after_keep_pages(sim, monkeypatch):
    monkeypatch.setattr("crawler.changes.journal.KEPT_ACTIONS", 0)
    monkeypatch.setattr("crawler.changes.journal.KEPT_DAYS", 0)

    def versions():
        return sorted(page.url.rpartition("/book/")[2] for page in kept(sim.store) if page.task.page == "book")

    sim.stock([1, 2, 3])
    sim.run(BOOKS)
    sim.wait(DAY)
    sim.stock([2, 3], price=lambda number: f"<b>£{number if number == 3 else 1}.25</b>")
    sim.run(BOOKS)
    assert versions() == ["1", "2", "2", "3"]
    sim.wait(15 * DAY)
    sim.run(BOOKS)
    assert versions() == ["1", "2", "3"]
    assert all(
        b"Book" in KeptBodies(sim.store, "shop").read(page) for page in kept(sim.store) if page.task.page == "book"
    )
    needed = {page.body_hash for page in kept(sim.store)} | {body.dictionary for body in bodies(sim.store)}
    assert {body.hash for body in bodies(sim.store)} <= needed
    sim.run(BOOKS + "keep_pages: false")
    assert kept(sim.store) == bodies(sim.store) == []


def test_the_warc_export_is_read_by_another_library(sim):
    site, body = load(SITE.replace("${API_KEY}", "")).site, "<h1>Ché</h1>".encode("latin-1")
    headers = {"Content-Type": "text/html; charset=latin-1", "Content-Encoding": "gzip", "Content-Length": "3"}
    for name in "ab":
        keep(sim.store, site, name, body, headers)
    for compress in (True, False):
        file = io.BytesIO()
        assert write_warc(sim.store, "shop", file, compress=compress) == 2
        file.seek(0)
        records = [
            (one.rec_headers["WARC-Target-URI"], one.http_headers["Content-Type"], one.content_stream().read())
            for one in ArchiveIterator(file, check_digests="raise")
            if one.rec_type == "response"
        ]
        assert records == [(f"https://shop.test/{name}", headers["Content-Type"], body) for name in "ab"]


def test_a_warc_has_the_request_of_each_answer(sim):
    sim.pages["/search"] = "<h1>Found</h1>"
    starts = "[{url: URL/search, form: {q: ferns}}, {url: URL/search, form: {q: palms}}, URL/search]"
    sim.run(f"start: {starts}\npages: {{p: {{fields: {{t: h1}}}}}}")
    file = io.BytesIO()
    write_warc(sim.store, "shop", file)
    file.seek(0)
    records = [
        (one.rec_headers, one.http_headers.protocol, one.content_stream().read()) for one in ArchiveIterator(file)
    ]
    answers, requests = records[::2], records[1::2]
    assert sorted(request[1:] for request in requests) == [("GET", b""), ("POST", b"q=ferns"), ("POST", b"q=palms")]
    assert [one["WARC-Concurrent-To"] for one, *_ in requests] == [one["WARC-Record-ID"] for one, *_ in answers]

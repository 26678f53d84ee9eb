"""Kept pages as a WARC file, for other tools."""

from contextlib import suppress
from http import HTTPStatus
from itertools import chain
from typing import IO
from urllib.parse import urlsplit

from fastwarc.stream_io import GzipWriter
from fastwarc.warc import WarcRecord, WarcRecordType

from crawler.errors import PageError
from crawler.items import to_datetime
from crawler.snapshots.reading import KeptBodies
from crawler.store import Store
from crawler.store.pages import KeptPage


def write_warc(
    store: Store,
    site: str,
    file: IO[bytes],
    *,
    page: str | None = None,
    since: int | None = None,
    compress: bool = True,
) -> int:
    """Writes a request and a response record for each version of each page, and counts the pages. `file` stays open."""
    bodies = KeptBodies(store, site)
    count = 0
    out = GzipWriter(file) if compress else file
    for kept in chain.from_iterable(store.scan_pages(site, page)):
        if since is not None and kept.time < since:
            continue
        with suppress(PageError):
            body = bodies.read(kept)
            response = _record(kept, "response", _response(kept, body))
            request = _record(kept, "request", _request(kept))
            request.headers["WARC-Concurrent-To"] = str(response.record_id)
            for record in (response, request):
                record.write(out, checksum_data=True)
                if isinstance(out, GzipWriter):
                    out.finish()  # each record is a gzip member, so that tools can seek to it
            count += 1
    return count


def _record(kept: KeptPage, kind: str, message: bytes) -> WarcRecord:
    record = WarcRecord()
    record.init_headers(record_type=getattr(WarcRecordType, kind))
    record.headers["WARC-Target-URI"] = kept.url
    record.headers["WARC-Date"] = f"{to_datetime(kept.fetch_time):%Y-%m-%dT%H:%M:%SZ}"
    record.headers["Content-Type"] = f"application/http; msgtype={kind}"
    record.set_bytes_content(message)
    return record


def _response(kept: KeptPage, body: bytes) -> bytes:
    phrase = next((status.phrase for status in HTTPStatus if status == kept.status), "")
    return _message(f"HTTP/1.1 {kept.status} {phrase}", kept.headers, body)


def _request(kept: KeptPage) -> bytes:
    """As far as the task tells of it: without cookies, and with its secrets hidden. Indexers tell POSTs apart by it."""
    task = kept.task
    url = urlsplit(kept.url)
    target = f"{url.path}?{url.query}" if url.query else url.path
    headers = {"host": url.netloc.rpartition("@")[2]}
    if task.body is None:
        return _message(f"GET {target} HTTP/1.1", headers, None)
    headers |= {name: value for name, value in (task.headers or {}).items() if name.lower() == "content-type"}
    return _message(f"POST {target} HTTP/1.1", headers, task.body.encode())


def _message(first_line: str, headers: dict[str, str], body: bytes | None) -> bytes:
    if body is not None:
        headers = headers | {"content-length": str(len(body))}
    lines = [f"{name.title()}: {' '.join(value.splitlines())}" for name, value in headers.items()]
    return "\r\n".join([first_line, *lines, "", ""]).encode() + (body or b"")

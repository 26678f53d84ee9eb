"""Kept pages as a WARC file, for other tools."""

from contextlib import suppress
from http import HTTPStatus
from itertools import chain
from typing import IO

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
    """Writes a response record for each version of each page, and counts them. `file` stays open."""
    from fastwarc.stream_io import GzipWriter
    from fastwarc.warc import WarcRecord, WarcRecordType

    bodies, count = KeptBodies(store, site), 0
    out = GzipWriter(file) if compress else file
    for kept in chain.from_iterable(store.scan_pages(site, page)):
        if since is not None and kept.time < since:
            continue
        with suppress(PageError):
            body = bodies.read(kept)
            record = WarcRecord()
            record.init_headers(record_type=WarcRecordType.response)
            record.headers["WARC-Target-URI"] = kept.url
            record.headers["WARC-Date"] = f"{to_datetime(kept.fetch_time):%Y-%m-%dT%H:%M:%SZ}"
            record.headers["Content-Type"] = "application/http; msgtype=response"
            record.set_bytes_content(_http_head(kept, len(body)) + body)
            record.write(out, checksum_data=True)
            if isinstance(out, GzipWriter):
                out.finish()  # each record is a gzip member, so that tools can seek to it
            count += 1
    return count


def _http_head(kept: KeptPage, length: int) -> bytes:
    phrase = next((status.phrase for status in HTTPStatus if status == kept.status), "")
    lines = [f"HTTP/1.1 {kept.status} {phrase}"]
    for name, value in (kept.headers | {"content-length": str(length)}).items():
        lines.append(f"{name.title()}: {' '.join(value.splitlines())}")
    return "\r\n".join([*lines, "", ""]).encode()

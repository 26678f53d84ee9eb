"""A file on its way to disk: streamed, resumed, checked, and given its name only when it is whole."""

import asyncio
import errno
import hashlib
import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from scrapy.http import Headers

from crawler.documents.formats import is_html
from crawler.downloader.bodies import decompress, too_large
from crawler.downloader.compression import DamagedError, unpacked
from crawler.downloader.errors import RunError, TransientError
from crawler.downloader.file_names import name_of
from crawler.downloader.headers import announced_size, header
from crawler.errors import PageError
from crawler.items import Values
from crawler.secrets import Secrets

_HEAD_BYTES = 256 * 1024
_LOCK_POLL_SECONDS = 0.2
_CONTENT_RANGE = re.compile(r"bytes[ =](\d+)-\d+/(\d+|\*)")
_PAGE_ENDINGS = (".html", ".htm", ".xhtml", ".shtml", ".txt", ".xml", ".md", ".xls", ".doc")


class Download:
    """One file task's download, across its redirects and retries."""

    def __init__(self, folder: Path, site: str, task_id: str, limit: int, secrets: Secrets) -> None:
        from filelock import FileLock

        self._folder = folder
        self._site = site
        self._limit = limit
        self._secrets = secrets
        self._part = folder / site / ".partial" / task_id
        self._note = self._part.with_suffix(".json")
        self._lock = FileLock(self._part.with_suffix(".lock"), blocking=False, thread_local=False)
        self._hash: hashlib._Hash | None = None
        """Of the part, where one answer gave all of it."""
        self._validator: str | None = None
        self._coding = ""
        self._file: BinaryIO | None = None
        self._began_at = 0
        self._is_whole = self._is_html = self._is_resumable = False
        self.name = "file"
        self._ending = ""
        self.size = 0
        self.total: int | None = None

    async def claim(self) -> None:
        """Waits while another run of the site has the same file under way. Ours holds it until it is in place."""
        self._is_whole = False
        with _disk_errors():
            self._part.parent.mkdir(parents=True, exist_ok=True)
            while not self._lock.is_locked:
                try:
                    self._lock.acquire()
                except TimeoutError:
                    await asyncio.sleep(_LOCK_POLL_SECONDS)

    def close(self) -> None:
        """Ends one try. A file that is whole stays claimed until `finish`."""
        if self._file:
            self._file.close()
        if not self._is_whole or self._is_html:  # a web page may well be followed instead of kept
            self._release()

    def _release(self) -> None:
        if self._lock.is_locked:
            with suppress(OSError):
                os.unlink(self._lock.lock_file)
            self._lock.release(force=True)

    def range_headers(self, url: str) -> dict[str, str]:
        """Asks for the rest, where a part is on disk and the server can tell whether it is still of the same file."""
        try:
            self._validator, self.total, source = json.loads(self._note.read_bytes())
            # Of a part that is whole, the last byte is asked for again: an empty range would be refused.
            self.size = min(self._part.stat().st_size, (self.total or self._limit) - 1)
        except (OSError, ValueError, TypeError):
            source = None
        if source != _source_of(url):
            self._validator = None
            self.size = 0
        return {"Range": f"bytes={self.size}-", "If-Range": self._validator} if self._validator and self.size else {}

    def begin(self, url: str, status: int, headers: Headers) -> None:
        """Opens the part for the body of a 2xx answer."""
        with _disk_errors():
            self._read_headers(url, status, headers)
            self._began_at = self.size
            self._is_resumable = status == 206 and bool(self._validator)
            self._file = self._part.open("ab", buffering=0)
            self._file.truncate(self.size)
            # Noted only once the old bytes are gone, so that a kill cannot pair them with a new version.
            self._note.write_text(json.dumps([self._validator, self.total, _source_of(url)]))
            self._hash = None if self.size else hashlib.sha256()

    def write(self, chunk: bytes) -> None:
        assert self._file
        self.size += len(chunk)
        if self.size > self._limit:
            self.discard()
            raise too_large(self._limit, "max_file_size")
        if self._hash:
            self._hash.update(chunk)
        with _disk_errors():
            while chunk:  # a disk that fills up takes just a part at first
                chunk = chunk[self._file.write(chunk) :]

    def broken(self, cause: str) -> TransientError:
        has_gained = self._is_resumable and self._began_at < self.size
        return TransientError(f"{cause} after {self.size:,} bytes", made_progress=has_gained)

    def end(self) -> bytes:
        """Where the body is a web page, which may be a block or login page, gives its start."""
        if self.total is not None and self.size != self.total:
            has_gained = self._is_resumable and self._began_at < self.size < self.total
            raise TransientError(f"it has {self.size:,} of {self.total:,} bytes", made_progress=has_gained)
        with _disk_errors():
            head = self._head()
            self._is_whole = True
            self._is_html = is_html(head)
            if self._is_html:
                self._note.unlink()
        return head if self._is_html else b""

    def _head(self) -> bytes:
        with self._part.open("rb") as file:
            head = file.read(_HEAD_BYTES)
        if self._coding:
            with suppress(TransientError):
                return decompress(head, self._coding, _HEAD_BYTES, is_partial=True)
        return head

    def _read_headers(self, url: str, status: int, headers: Headers) -> None:
        """Leaves `size` at the offset at which the body starts."""
        if status == 204:
            raise PageError("HTTP 204 No Content")
        tag = header(headers, b"ETag")
        validator = tag if tag.startswith('"') else header(headers, b"Last-Modified") or None
        if status == 206:
            found = _CONTENT_RANGE.match(header(headers, b"Content-Range"))
            start, total = (int(found[1]), None if found[2] == "*" else int(found[2])) if found else (-1, None)
            is_same_file = validator in (None, self._validator) and (None in (total, self.total) or total == self.total)
            if start not in (0, self.size) or (start and not is_same_file):
                self.discard()
                raise TransientError("the server sent another part of the file than was asked for")
            self.size = start
            self.total = total
        else:
            self.size = 0
            self.total = announced_size(headers)
        if not self.size:
            self._validator = validator
            self._note.unlink(missing_ok=True)
        if (self.total or 0) > self._limit:
            self.discard()
            raise too_large(self._limit, "max_file_size")
        self.name, self._ending = name_of(url, headers, self._secrets)
        self._coding = header(headers, b"Content-Encoding").strip().lower()

    def discard(self) -> None:
        for path in (self._note, self._part):
            with suppress(OSError):
                path.unlink()

    def finish(self) -> Values:
        """Moves the whole file into place. Its name holds its hash, so a new version never replaces an old one."""
        try:
            with _disk_errors():
                return self._finish()
        finally:
            self._release()

    def _finish(self) -> Values:
        if self._is_html and self._ending not in _PAGE_ENDINGS:
            self.discard()
            raise PageError(f"the server sent a web page instead of the {self._ending} file")
        if self._coding:
            self._unpack()
        sha256 = (self._hash or _hash_of(self._part)).hexdigest()
        path = f"{self._site}/{sha256[:2]}/{self.name}-{sha256[:12]}{self._ending}"
        with self._part.open("r+b") as file:
            os.fsync(file.fileno())
        (self._folder / path).parent.mkdir(exist_ok=True)
        self._part.replace(self._folder / path)
        self.discard()
        return {"path": path, "size": self.size, "sha256": sha256}

    def _unpack(self) -> None:
        """Undoes a compression for the way that the server applied unasked."""
        plain = self._part.with_suffix(".plain")
        size = 0
        try:
            with self._part.open("rb") as source, plain.open("wb") as target:
                for chunk in unpacked(source, self._coding, self._ending):
                    if (size := size + target.write(chunk)) > self._limit:
                        self.discard()
                        raise too_large(self._limit, "max_file_size")
            self._note.unlink(missing_ok=True)  # it tells of the packed bytes
            plain.replace(self._part)
            self.size = size
            self._hash = None
        except DamagedError as error:
            self.discard()
            raise PageError(f"its compressed body is damaged ({error})") from None
        finally:
            plain.unlink(missing_ok=True)


def _hash_of(path: Path) -> "hashlib._Hash":
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256")


def _source_of(url: str) -> str:
    """Without the query, in which a signed URL differs each time."""
    return hashlib.sha256(url.partition("?")[0].encode()).hexdigest()[:16]


@contextmanager
def _disk_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno == errno.EFBIG:
            raise PageError(f"the file cannot be written: {error.strerror}") from None
        raise RunError(f"files cannot be written to CRAWLER_FILES: {error.strerror}") from None

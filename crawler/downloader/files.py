"""A file on its way to disk: streamed, resumed, checked, and given its name only when it is whole."""

import asyncio
import errno
import hashlib
import json
import mimetypes
import os
import re
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager, suppress
from email.message import Message
from email.utils import collapse_rfc2231_value
from pathlib import Path
from typing import BinaryIO
from urllib.parse import unquote

from aiohttp import ClientError, ClientResponse
from aiohttp.http import HttpProcessingError

from crawler.downloader.bodies import decompress, looks_like_html, too_large
from crawler.downloader.compression import DamagedError, unpacked
from crawler.downloader.errors import RunError, TransientError
from crawler.errors import PageError
from crawler.items import Values
from crawler.secrets import SECRETS

_CHUNK = 1024**2
_HEAD_BYTES = 256 * 1024
_LOCK_POLL_SECONDS = 0.2
_CONTENT_RANGE = re.compile(r"bytes[ =](\d+)-\d+/(\d+|\*)")
_ENDING = re.compile(r"(?:\.tar)?\.(?=\d*[a-z])[a-z0-9]{1,8}$", re.I)
_SCRIPT_ENDINGS = (".php", ".asp", ".aspx", ".ashx", ".jsp", ".cgi", ".do", ".action", ".cfm")
_PAGE_ENDINGS = (".html", ".htm", ".xhtml", ".shtml", ".txt", ".xml", ".md", ".xls", ".doc")


class Download:
    """One file task's download, across its redirects and retries."""

    def __init__(self, folder: Path, site: str, task_id: str, limit: int) -> None:
        from filelock import FileLock

        self._folder, self._site, self._limit = folder, site, limit
        self._part = folder / site / ".partial" / task_id
        self._note = self._part.with_suffix(".json")
        self._lock = FileLock(self._part.with_suffix(".lock"), blocking=False, thread_local=False)
        self._hash: hashlib._Hash | None = None
        """Of the part, where one answer gave all of it."""
        self._validator: str | None = None
        self._coding = ""
        self._is_whole = self._is_html = False
        self.name, self._ending = "file", ""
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

    def release_unless_whole(self) -> None:
        if not self._is_whole or self._is_html:  # a web page may well be followed instead of kept
            self._release()

    def _release(self) -> None:
        if self._lock.is_locked:
            with suppress(OSError):
                os.unlink(self._lock.lock_file)
            self._lock.release(force=True)

    def range_headers(self) -> dict[str, str]:
        """Asks for the rest, where a part is on disk and the server can tell whether it is still of the same file."""
        try:
            self._validator, total = json.loads(self._note.read_bytes())
            # Of a part that is whole, the last byte is asked for again: an empty range would be refused.
            self.size = min(self._part.stat().st_size, (total or self._limit) - 1)
        except (OSError, ValueError, TypeError):
            self._validator, self.size = None, 0
        return {"Range": f"bytes={self.size}-", "If-Range": self._validator} if self._validator and self.size else {}

    async def receive(self, response: ClientResponse) -> bytes:
        """Writes the body to disk. Where it is a web page, which may be a block or login page, gives its start."""
        with _disk_errors():
            began_at = self._begin(response)
            with self._part.open("ab", buffering=0) as file:
                file.truncate(began_at)
                # Noted only once the old bytes are gone, so that a kill cannot pair them with a new version.
                self._note.write_text(json.dumps([self._validator, self.total]))
                # Nothing is awaited before the body: after a cut, aiohttp drops what has arrived and not been read.
                self._hash = None if began_at else hashlib.sha256()
                async for chunk in self._chunks(response):
                    self._write(file, chunk)
            if self.total is not None and self.size != self.total:
                has_gained = began_at < self.size < self.total and response.status == 206 and bool(self._validator)
                raise TransientError(f"it has {self.size:,} of {self.total:,} bytes", made_progress=has_gained)
            head = self._head()
            self._is_whole, self._is_html = True, looks_like_html(head)
            if self._is_html:
                self._note.unlink()
            return head if self._is_html else b""

    async def _chunks(self, response: ClientResponse) -> AsyncIterator[bytes]:
        began_at = self.size
        try:
            async for chunk in response.content.iter_any():
                yield chunk
        except (ClientError, HttpProcessingError, OSError) as error:
            cause = "the server fell silent" if isinstance(error, TimeoutError) else "the connection was cut"
            has_gained = self.size > began_at and response.status == 206 and bool(self._validator)
            raise TransientError(f"{cause} after {self.size:,} bytes", made_progress=has_gained) from None

    def _write(self, file: BinaryIO, chunk: bytes) -> None:
        self.size += len(chunk)
        if self.size > self._limit:
            self.discard()
            raise too_large(self._limit, "max_file_size")
        if self._hash:
            self._hash.update(chunk)
        while chunk:  # a disk that fills up takes just a part at first
            chunk = chunk[file.write(chunk) :]

    def _head(self) -> bytes:
        with self._part.open("rb") as file:
            head = file.read(_HEAD_BYTES)
        if self._coding:
            with suppress(TransientError):
                return decompress(head, self._coding, _HEAD_BYTES, is_partial=True)
        return head

    def _begin(self, response: ClientResponse) -> int:
        """Reads the headers, and gives the offset at which the body starts."""
        if response.status == 204:
            raise PageError("HTTP 204 No Content")
        headers = response.headers
        tag = headers.get("ETag", "")
        validator = tag if tag.startswith('"') else headers.get("Last-Modified")
        self.total = response.content_length
        if response.status == 206:
            found = _CONTENT_RANGE.match(headers.get("Content-Range", ""))
            start = int(found[1]) if found else -1
            if not found or start not in (0, self.size) or (start and validator not in (None, self._validator)):
                self.discard()
                raise TransientError("the server sent another part of the file than was asked for")
            self.size, self.total = start, None if found[2] == "*" else int(found[2])
        else:
            self.size = 0
        if not self.size:
            self._validator = validator
            self._note.unlink(missing_ok=True)
        if (self.total or 0) > self._limit:
            self.discard()
            raise too_large(self._limit, "max_file_size")
        self.name, self._ending = _name_of(response)
        self._coding = headers.get("Content-Encoding", "").strip().lower()
        return self.size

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
        plain, size = self._part.with_suffix(".plain"), 0
        try:
            with self._part.open("rb") as source, plain.open("wb") as target:
                for chunk in unpacked(source, self._coding, self._ending):
                    if (size := size + target.write(chunk)) > self._limit:
                        self.discard()
                        raise too_large(self._limit, "max_file_size")
            self._note.unlink(missing_ok=True)  # it tells of the packed bytes
            plain.replace(self._part)
            self.size, self._hash = size, None
        except DamagedError as error:
            self.discard()
            raise PageError(f"its compressed body is damaged ({error})") from None
        finally:
            plain.unlink(missing_ok=True)


def _hash_of(path: Path) -> "hashlib._Hash":
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256")


def _given_name(disposition: str) -> str:
    """By the mail parser, which like a browser takes a name that lacks its quotes."""
    message = Message()
    message["Content-Disposition"] = disposition.encode(errors="replace").decode()
    names = [value for key, value in message.get_params([], "Content-Disposition") if key == "filename"]
    return unquote(collapse_rfc2231_value(names[-1])) if names else ""  # `filename*` comes last


def _name_of(response: ClientResponse) -> tuple[str, str]:
    """A name that is safe on any system, and its ending."""
    given = _given_name(response.headers.get("Content-Disposition", "")) or response.url.path
    name = re.split(r"[/\\]", SECRETS.hide(given).rstrip("/"))[-1]
    found = _ENDING.search(name)
    ending = found[0].lower() if found and found[0].lower() not in _SCRIPT_ENDINGS else ""
    stem = re.sub(r"[^\w-]+", "_", name[: found.start()] if found else name).strip("_-")
    stem = stem.encode(errors="ignore")[:80].decode(errors="ignore")
    return stem or "file", ending or mimetypes.guess_extension(response.content_type) or ".bin"


@contextmanager
def _disk_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno == errno.EFBIG:
            raise PageError(f"the file cannot be written: {error.strerror}") from None
        raise RunError(f"files cannot be written to CRAWLER_FILES: {error.strerror}") from None

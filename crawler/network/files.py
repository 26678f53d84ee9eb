"""A file on its way to disk: streamed, resumed, checked, and given its name only when it is whole."""

import asyncio
import errno
import gzip
import hashlib
import json
import mimetypes
import os
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from aiohttp import ClientError, ClientResponse
from filelock import FileLock, Timeout

from crawler.errors import PageError
from crawler.items import Values
from crawler.network.bodies import looks_like_html, too_large
from crawler.network.faults import RunError, TransientError
from crawler.secrets import SECRETS

_CHUNK = 1024**2
_CONTENT_RANGE = re.compile(r"bytes[ =](\d+)-\d+/(\d+|\*)")
_ENDING = re.compile(r"(?:\.tar)?\.(?=\d*[a-z])[a-z0-9]{1,8}$", re.I)
_SCRIPT_ENDINGS = (".php", ".asp", ".aspx", ".ashx", ".jsp", ".cgi", ".do", ".action", ".cfm")
_PAGE_ENDINGS = (".html", ".htm", ".xhtml", ".shtml", ".txt", ".xml", ".md", ".xls", ".doc")


class Download:
    """One file task's download, across its redirects and retries."""

    def __init__(self, folder: Path, site: str, task_id: str, limit: int) -> None:
        self._folder, self._site, self._limit = folder, site, limit
        self._part = folder / site / ".partial" / task_id
        self._note = self._part.with_suffix(".json")
        self._hash = hashlib.sha256()
        self._validator: str | None = None
        self._is_packed = self._is_html = False
        self.name, self._ending = "file", ""
        self.size = 0
        self.total: int | None = None

    def range_headers(self) -> dict[str, str]:
        """Asks for the rest, where a part is on disk and the server can tell whether it is still of the same file."""
        try:
            self._validator, self.size = json.loads(self._note.read_bytes()), self._part.stat().st_size
        except (OSError, ValueError):
            self._validator, self.size = None, 0
        return {"Range": f"bytes={self.size}-", "If-Range": self._validator} if self._validator and self.size else {}

    async def receive(self, response: ClientResponse) -> bytes:
        """Writes the body to disk. Where it is a web page, which may be a block or login page, gives its start."""
        with _disk_errors():
            self._part.parent.mkdir(parents=True, exist_ok=True)
            lock = FileLock(self._part.with_suffix(".lock"), blocking=False)
            try:
                with lock:
                    return await self._receive(response)
            except Timeout:
                raise TransientError("another worker is downloading it") from None

    async def _receive(self, response: ClientResponse) -> bytes:
        began_at = self._begin(response)
        self._hash = await asyncio.to_thread(_hash_of, self._part) if began_at else hashlib.sha256()
        head = b""
        with self._part.open("ab" if began_at else "wb", buffering=_CHUNK) as file:
            # Noted only once the old bytes are gone, so that a kill cannot pair them with a new version.
            self._note.write_text(json.dumps(self._validator))
            try:
                async for chunk in response.content.iter_any():
                    self.size += len(chunk)
                    if self.size > self._limit:
                        self.discard()
                        raise too_large(self._limit, "max_file_size")
                    file.write(chunk)
                    self._hash.update(chunk)
                    head += chunk if len(head) < _CHUNK // 4 and not began_at else b""
            except (ClientError, TimeoutError) as error:
                cause = "the server fell silent" if isinstance(error, TimeoutError) else "the connection was cut"
                resumes = self._validator is not None and response.status == 206
                raise TransientError(
                    f"{cause} after {self.size:,} bytes", made_progress=resumes and self.size > began_at
                ) from None
        if self.total is not None and self.size != self.total:
            raise TransientError(
                f"it has {self.size:,} of {self.total:,} bytes", made_progress=self.size > began_at > 0
            )
        self._is_html = looks_like_html(head)
        if self._is_html:
            self._note.unlink()
        return head if self._is_html else b""

    def _begin(self, response: ClientResponse) -> int:
        """Reads the headers, and gives the offset at which the body starts."""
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
            raise too_large(self._limit, "max_file_size")
        self.name, self._ending = _name_of(response)
        self._is_packed = "gzip" in headers.get("Content-Encoding", "") and not self._ending.endswith(("gz", "svgz"))
        return self.size

    def discard(self) -> None:
        for path in (self._note, self._part, self._part.with_suffix(".lock")):
            with suppress(OSError):
                path.unlink()

    def finish(self) -> Values:
        """Moves the whole file into place. Its name holds its hash, so a new version never replaces an old one."""
        if self._is_html and self._ending not in _PAGE_ENDINGS:
            self.discard()
            raise PageError(f"the server sent a web page instead of the {self._ending} file")
        with _disk_errors():
            if self._is_packed:
                self._unpack()
            sha256 = self._hash.hexdigest()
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
            with gzip.open(self._part) as source, plain.open("wb") as target:
                while chunk := source.read(_CHUNK):
                    if (size := size + target.write(chunk)) > self._limit:
                        self.discard()
                        raise too_large(self._limit, "max_file_size")
            plain.replace(self._part)
            self.size, self._hash = size, _hash_of(self._part)
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            if size or not isinstance(error, gzip.BadGzipFile):  # else the header lied, and the file is as it came
                self.discard()
                raise PageError(f"its compressed body is damaged ({error})") from None
        finally:
            plain.unlink(missing_ok=True)


def _hash_of(path: Path) -> "hashlib._Hash":
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256")


def _name_of(response: ClientResponse) -> tuple[str, str]:
    """A name that is safe on any system, and its ending."""
    disposition = response.content_disposition
    given = (disposition and disposition.filename) or response.url.path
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

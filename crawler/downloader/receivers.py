"""What becomes of a body as it arrives: a page is sniffed and kept within its limit, and a file goes to disk."""

from collections.abc import Awaitable, Callable
from tempfile import TemporaryFile, gettempdir
from typing import BinaryIO

from scrapy import Request
from scrapy.exceptions import DownloadTimeoutError
from scrapy.http import Headers

from crawler.documents.formats import ZIP, format_of, is_html
from crawler.downloader import bodies
from crawler.downloader.errors import LeftOut, RunError, TransientError
from crawler.downloader.files import Download
from crawler.downloader.headers import announced_size, header, media_type
from crawler.meta import FIRST_BYTES, WANTS

_HEAD_BYTES = 1024
_PACKED_HEAD_BYTES = 192 * 1024
"""Zstandard gives nothing until a whole block is there."""
_MOST_ERROR_BYTES = 256 * 1024
_MOST_IN_MEMORY = 384 * 1024
"""A longer page waits in a temporary file until it is whole."""


class Receiver:
    """Takes a page. A handler calls `begin`, then `write` while that gives True, then `body`; `cut` if it breaks."""

    is_patient = False
    """Whether the timeout is for silence, rather than for the whole answer."""

    def __init__(
        self, request: Request, limit: int, wait_for_room: Callable[[], Awaitable[None]] | None = None
    ) -> None:
        self.has_begun = False
        self._url = request.url
        self._limit = limit
        self._wait_for_room = wait_for_room
        self._wants: str | None = request.meta.get(WANTS)
        self._enough: int | None = request.meta.get(FIRST_BYTES)
        self._has_body = request.method != "HEAD"
        self._is_success = False
        self._chunks: list[bytes] = []
        self._spool: BinaryIO | None = None
        self._size = 0
        self._sniff_at: int | None = None

    def begin(self, status: int, headers: Headers) -> None:
        self.has_begun = True
        self._headers = headers
        self._is_success = 200 <= status < 300
        if not self._is_success:
            self._enough = _MOST_ERROR_BYTES
        elif self._has_body:
            self._sniff_at = _HEAD_BYTES

    def write(self, chunk: bytes) -> bool:
        """Whether more is wanted."""
        self._chunks.append(chunk)
        self._size += len(chunk)
        if self._sniff_at and self._size >= self._sniff_at:
            self._sniff(is_all=False)
        if self._enough and self._size >= self._enough:
            return False
        if self._size > self._limit and self._is_success:
            raise bodies.too_large(self._limit)
        if self._size > _MOST_IN_MEMORY:
            self._move_to_disk()
        return True

    def cut(self, error: Exception) -> None:
        """Raises what the broken body means. An error's status and headers hold without it."""
        if self._is_success or not self.has_begun:
            raise error

    async def body(self) -> bytes:
        if self._sniff_at:
            self._sniff(is_all=True)
        if self._wait_for_room:
            await self._wait_for_room()
        if self._spool:
            self._move_to_disk()
            self._spool.seek(0)
        return (self._spool.read() if self._spool else b"".join(self._chunks))[: self._enough]

    def close(self) -> None:
        if self._spool:
            self._spool.close()

    def _move_to_disk(self) -> None:
        try:
            self._spool = self._spool or TemporaryFile()  # noqa: SIM115
            self._spool.writelines(self._chunks)
            self._spool.flush()
        except OSError as error:
            raise RunError(f"a large page cannot be kept in {gettempdir()}: {error.strerror}") from None
        self._chunks.clear()

    def _sniff(self, is_all: bool) -> None:
        head = b"".join(self._chunks)
        headers = self._headers
        if self._wants and not _is_surely_page(head, headers):
            if not is_all and len(head) < _PACKED_HEAD_BYTES and _may_be_packed(head, headers):
                self._sniff_at = _PACKED_HEAD_BYTES
                return
            _refuse_unless_page(head, headers, self._url, self._wants)
        self._sniff_at = None
        if not (is_all or self._enough) and (announced_size(headers) or 0) > self._limit:
            raise bodies.too_large(self._limit)


class FileReceiver(Receiver):
    is_patient = True

    def __init__(self, request: Request, download: Download) -> None:
        super().__init__(request, _MOST_ERROR_BYTES)
        self._download = download

    def begin(self, status: int, headers: Headers) -> None:
        super().begin(status, headers)
        if self._is_success:
            self._download.begin(self._url, status, headers)
        elif status == 416:
            self._download.discard()
            raise TransientError("HTTP 416: the part on disk does not fit the file")

    def write(self, chunk: bytes) -> bool:
        if not self._is_success:
            return super().write(chunk)
        self._download.write(chunk)
        return True

    def cut(self, error: Exception) -> None:
        if self._is_success:
            is_silence = isinstance(error, DownloadTimeoutError)
            raise self._download.broken("the server fell silent" if is_silence else "the connection was cut")
        super().cut(error)

    async def body(self) -> bytes:
        return self._download.end() if self._is_success else await super().body()

    def close(self) -> None:
        self._download.close()


def _is_surely_page(head: bytes, headers: Headers) -> bool:
    says_html = b"html" in (headers.get(b"Content-Type") or b"")
    return says_html and (head.startswith((b"<", b"\x1f\x8b")) or b"Content-Encoding" in headers)


def _says_text(headers: Headers) -> bool:
    kind = media_type(headers)
    return kind.startswith("text/") or kind.endswith(("json", "xml"))


def _may_be_packed(head: bytes, headers: Headers) -> bool:
    return (_says_text(headers) or b"Content-Encoding" in headers) and bodies.looks_binary(head[:_HEAD_BYTES])


def _refuse_unless_page(body: bytes, headers: Headers, url: str, wants: str) -> None:
    kind = media_type(headers)
    coding = header(headers, b"Content-Encoding")
    start = body[: 2 * _PACKED_HEAD_BYTES]
    head = bodies.decompress(start, coding, _PACKED_HEAD_BYTES, is_partial=True)
    is_binary = bodies.looks_binary(head)
    if head is start and coding and is_binary and _says_text(headers):
        return  # it is damaged, which decoding will say
    if wants == "html":
        is_page = not is_binary and ("html" in kind or is_html(head))
    else:
        found = format_of(head, kind, url)
        is_page = not is_binary or (wants == "archive" if found is ZIP else found.is_binary)
    if not is_page:
        raise LeftOut(f"it is not a page ({kind or 'no Content-Type'})")

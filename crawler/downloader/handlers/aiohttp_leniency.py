"""For headers that aiohttp refuses or spoils, unlike browsers. The one file that leans on its private parts."""

import asyncio
import re
from functools import partial
from typing import Any

from aiohttp import BytesPayload, ClientRequest, TCPConnector
from aiohttp.client_proto import ResponseHandler

_END_OF_HEAD = re.compile(rb"\r?\n\r?\n")
_FIELD = re.compile(rb"([!#-'*+.0-9A-Z^-z|~-]+)[ \t]*:(.*)", re.S)
_CONTROL_BYTES = re.compile(rb"[\x00-\x08\x0a-\x1f\x7f]")
_LONGEST_HEAD = 1024**2
_PRIVATE_USE = 0xF700
_DISGUISED = re.compile(rb"\xef[\x9e\x9f][\x80-\xbf]")


def mended_head(head: bytes) -> tuple[bytes, int | None]:
    """The status line with those fields that are sound, and the length of the body if they give one."""
    status, *lines = re.split(rb"\r?\n", re.sub(rb"\r?\n[ \t]+", b" ", head.lstrip()))
    fields = [
        (found[1].title(), _CONTROL_BYTES.sub(b" ", found[2]).strip()) for found in map(_FIELD.match, lines) if found
    ]
    is_chunked = any(name == b"Transfer-Encoding" and b"chunked" in value.lower() for name, value in fields)
    lengths = {part.strip() for name, value in fields if name == b"Content-Length" for part in value.split(b",")}
    is_sized = not is_chunked and len(lengths) == 1 and re.fullmatch(rb"\d{1,18}", min(lengths))
    length = int(min(lengths)) if is_sized else None
    kept = [name + b": " + value for name, value in fields if name not in (b"Content-Length", b"Transfer-Encoding")]
    kept += (
        [b"Transfer-Encoding: chunked"] if is_chunked else [] if length is None else [b"Content-Length: %d" % length]
    )
    return b"\r\n".join([b" ".join(status.split()), *kept, b"", b""]), length


class _ForgivingHandler(ResponseHandler):
    _head: bytes | None = b""
    _left: int | None = None

    def data_received(self, data: bytes) -> None:
        while self._head is not None and data:
            self._head += data
            if not (end := _END_OF_HEAD.search(self._head)) and len(self._head) < _LONGEST_HEAD:
                return
            cut, rest = (end.start(), end.end()) if end else (len(self._head), len(self._head))
            head, self._left = mended_head(self._head[:cut])
            data = self._head[rest:]
            self._head = b"" if re.match(rb"\S+ 10[023]", head) else None  # the answer itself follows such a note
            super().data_received(head)
        if self._left is not None and data:
            data = data[: self._left]
            self._left -= len(data)
            if not data:
                return
        super().data_received(data)


def forgiving(connector: TCPConnector) -> TCPConnector:
    """It must have `force_close`, so that whatever follows a body cannot be taken for the next answer."""
    factory: Any = partial(_ForgivingHandler, loop=asyncio.get_running_loop())
    connector._factory = factory
    return connector


def disguised(value: bytes) -> str:
    """A header that is not UTF-8, such as a cookie in Latin-1, as text that `RawHeadersRequest` sends byte for byte."""
    return "".join(chr(byte if byte < 0x80 else _PRIVATE_USE + byte) for byte in value)


class RawHeadersRequest(ClientRequest):
    async def send(self, conn: Any) -> Any:
        self._body = self._body or BytesPayload(b"")  # without a body, the head would go out before `write_bytes`
        return await super().send(conn)

    async def write_bytes(self, writer: Any, *args: Any, **kwargs: Any) -> None:
        if head := writer._headers_buf:
            writer._headers_buf = _DISGUISED.sub(lambda found: bytes([ord(found[0].decode()) - _PRIVATE_USE]), head)
        await super().write_bytes(writer, *args, **kwargs)

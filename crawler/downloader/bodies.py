"""What a body is, by its bytes, whatever its headers say."""

import re
import sys
import zlib
from collections.abc import Callable
from typing import Any

from crawler.downloader.errors import TransientError
from crawler.errors import PageError

_MOST_LAYERS = 3
GZIP, ZSTD = b"\x1f\x8b\x08", b"\x28\xb5\x2f\xfd"
ZLIB = (b"\x78\x01", b"\x78\x5e", b"\x78\x9c", b"\x78\xda")
_CODINGS = re.compile(r"gzip|deflate|br|zstd|compress", re.I)
_WIDE_BOMS = (b"\xff\xfe", b"\xfe\xff")
_CONTROL_BYTES = re.compile(rb"[\x00-\x08\x0e-\x1a\x1c-\x1f]")
_PLAIN_START = re.compile(rb'(?:\xef\xbb\xbf)?\s*(?:<[a-zA-Z!?][ -~\s]{6}|[{\[]\s*["{\[\]}][ -~\s]{4})')
_HTML = re.compile(
    rb"(?:\xef\xbb\xbf)?\s*(?:<\?xml[^>]*>\s*|<!--.*?-->\s*)*+<(?:!doctype\s+html|html|head|body|title|meta|h1|div|p)[\s>]",
    re.I | re.S,
)
_WHOLE_ENDING = re.compile(rb"(?:</html>|</urlset>|</rss>|</feed>)\s*\Z", re.I)

Inflated = tuple[bytes, bool]
"""The bytes, and whether the stream reached its end."""


def too_large(limit: int, key: str = "max_size") -> PageError:
    return PageError(f"it is larger than {key} ({describe_size(limit)})")


def describe_size(size: float) -> str:
    for unit in ("bytes", "KB", "MB"):
        if size < 1024:
            return f"{size:.4g} {unit}"
        size /= 1024
    return f"{size:.3g} GB"


def looks_like_html(head: bytes) -> bool:
    return _HTML.match(head) is not None


def looks_binary(head: bytes) -> bool:
    if _PLAIN_START.match(head) or head.startswith(_WIDE_BOMS) or head[:4] in (b"<\0!\0", b"<\0h\0", b"<\0?\0"):
        return False
    return head.startswith(b"%PDF-") or len(_CONTROL_BYTES.findall(head, 0, 1024)) > min(len(head), 1024) // 64


def decompress(body: bytes, content_encoding: str, limit: int, *, is_partial: bool = False) -> bytes:
    """Undoes any compression. A partial body gives what it has, up to the limit."""
    for layer in range(_MOST_LAYERS):
        if _PLAIN_START.match(body):
            break
        if (inflated := _inflate(body, content_encoding.lower(), limit + 1)) is None:
            if not (layer or is_partial) and _CODINGS.search(content_encoding) and looks_binary(body):
                raise TransientError(f"its compressed body is damaged (Content-Encoding: {content_encoding})")
            break
        body, is_whole = inflated
        if is_partial:
            body = body[:limit]
        elif len(body) > limit:
            raise too_large(limit)
        elif not is_whole and not _WHOLE_ENDING.search(body[-64:]):
            raise TransientError("its compressed body is cut short")
    return body


def _inflate(body: bytes, content_encoding: str, most: int) -> Inflated | None:
    if body.startswith((GZIP, ZSTD)):
        try:
            return _by_members(_gzip if body.startswith(GZIP) else _zstd, body, most)
        except Exception as error:  # each library has its own
            raise TransientError(f"its compressed body is damaged ({error})") from None
    # These have no sure mark, so each is tried where the header or the bytes suggest it.
    is_binary = looks_binary(body)
    attempts: list[tuple[bool, bool, Callable[[], Inflated]]] = [
        (body.startswith(ZLIB), "deflate" in content_encoding, lambda: _by_members(zlib.decompressobj, body, most)),
        (True, "br" in content_encoding, lambda: _brotli(body, most)),
        (True, "deflate" in content_encoding, lambda: _bare_deflate(body, most)),
    ]
    for is_possible, is_declared, attempt in attempts:
        if is_possible and (is_declared or is_binary or not body[:16].isascii()):
            try:
                inflated, is_whole = attempt()
            except Exception:
                continue
            # Plain text can pass for the start of such a stream, but then it does not look binary itself.
            if is_whole and (inflated or is_declared):
                return inflated, True
            if _PLAIN_START.match(inflated) or (is_binary and inflated and not looks_binary(inflated)):
                return inflated, False
    return None


def _gzip() -> Any:
    return zlib.decompressobj(31)


def zstd_module() -> Any:
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd
    return zstd


def _zstd() -> Any:
    return zstd_module().ZstdDecompressor()


def _by_members(start: Callable[[], Any], body: bytes, most: int) -> Inflated:
    parts, mark = [], body[:3]
    while True:
        stream = start()
        parts.append(stream.decompress(body, most))
        most -= len(parts[-1])
        body = stream.unused_data
        if most <= 0 or not stream.eof or not body.startswith(mark) or len(parts) > 10_000:
            return b"".join(parts), stream.eof and not body.startswith(mark)


def _bare_deflate(body: bytes, most: int) -> Inflated:
    stream = zlib.decompressobj(-15)
    inflated = stream.decompress(body, most)
    return inflated, stream.eof and not stream.unused_data


def _brotli(body: bytes, most: int) -> Inflated:
    import brotli

    stream = brotli.Decompressor()
    inflated = stream.process(body, output_buffer_limit=most)
    return inflated, stream.is_finished()

"""What a body is, by its bytes, whatever its headers say."""

import re
from contextlib import suppress
from io import BytesIO

from crawler.downloader.compression import Coding, CutError, DamagedError, inflated, marked_coding
from crawler.downloader.errors import TransientError
from crawler.errors import PageError

_MOST_LAYERS = 3
_CODINGS = re.compile(r"gzip|deflate|br|zstd|compress", re.I)
_WIDE_BOMS = (b"\xff\xfe", b"\xfe\xff")
_CONTROL_BYTES = re.compile(rb"[\x00-\x08\x0e-\x1a\x1c-\x1f]")
_PLAIN_START = re.compile(rb'(?:\xef\xbb\xbf)?\s*(?:<[a-zA-Z!?][ -~\s]{6}|[{\[]\s*["{\[\]}][ -~\s]{4})')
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
    if coding := marked_coding(body):
        try:
            return _read(body, coding, most)
        except DamagedError as error:
            raise TransientError(f"its compressed body is damaged ({error})") from None
    # These have no sure mark, so each is tried where the header or the bytes suggest it.
    is_binary = looks_binary(body)
    for coding, label in ((Coding.ZLIB, "deflate"), (Coding.BROTLI, "br"), (Coding.BARE_DEFLATE, "deflate")):
        is_declared = label in content_encoding
        if is_declared or is_binary or not body[:16].isascii():
            try:
                plain, is_whole = _read(body, coding, most)
            except DamagedError:
                continue
            # Plain text can pass for the start of such a stream, but then it does not look binary itself.
            if is_whole and (plain or is_declared):
                return plain, True
            if _PLAIN_START.match(plain) or (is_binary and plain and not looks_binary(plain)):
                return plain, False
    return None


def _read(body: bytes, coding: Coding, most: int) -> Inflated:
    plain = BytesIO()
    with suppress(CutError):
        for piece in inflated(BytesIO(body), coding):
            plain.write(piece)
            if plain.tell() >= most:
                break
        else:
            return plain.getvalue(), True
    return plain.getvalue(), False

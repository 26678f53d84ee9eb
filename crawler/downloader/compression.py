"""Undoes a file's Content-Encoding piece by piece, where `bodies` does a page's at once."""

import gzip
import zlib
from collections.abc import Iterator
from functools import partial
from itertools import chain
from typing import BinaryIO

from crawler.downloader.bodies import GZIP, ZLIB, ZSTD, zstd_module

_PIECE = 1024**2
_PACKED_ENDINGS = {GZIP: ("gz", ".svgz"), ZSTD: ("zst",)}


class DamagedError(Exception):
    """The stream began well and then broke."""


def unpacked(source: BinaryIO, coding: str, ending: str) -> Iterator[bytes]:
    """The file as it was published. A header that lies, or that only says what a `.gz` file is, changes nothing."""
    start = source.read(4)
    source.seek(0)
    mark = next((mark for mark in _PACKED_ENDINGS if start.startswith(mark)), None)
    pieces, first = _decoder(source, coding, start, mark), None
    try:
        first = next(pieces, None)
        if first is not None and not (mark and ending.endswith(_PACKED_ENDINGS[mark]) and not first.startswith(mark)):
            yield from chain([first], pieces)
            return
    except Exception as error:  # each library has its own
        if mark or first is not None:
            raise DamagedError(error) from None
    source.seek(0)
    yield from _pieces(source)


def _decoder(source: BinaryIO, coding: str, start: bytes, mark: bytes | None) -> Iterator[bytes]:
    if mark and ("gzip" in coding or "zstd" in coding):
        yield from _pieces(gzip.open(source) if mark == GZIP else zstd_module().open(source))  # noqa: SIM115
        yield b""
    elif coding == "deflate":
        yield from _inflated(source, 15 if start.startswith(ZLIB) else -15)
    elif coding == "br":
        yield from _unbrotlied(source)


def _pieces(source: "BinaryIO | gzip.GzipFile") -> Iterator[bytes]:
    return iter(partial(source.read, _PIECE), b"")


def _inflated(source: BinaryIO, window: int) -> Iterator[bytes]:
    stream = zlib.decompressobj(window)
    while not stream.eof:
        packed = stream.unconsumed_tail or source.read(_PIECE)
        piece = stream.decompress(packed, _PIECE)
        if stream.unused_data or not (packed or piece or stream.eof):
            raise EOFError("it does not end where it should")
        yield piece


def _unbrotlied(source: BinaryIO) -> Iterator[bytes]:
    import brotli

    stream = brotli.Decompressor()
    while not stream.is_finished():
        packed = source.read(_PIECE) if stream.can_accept_more_data() else b""
        piece = stream.process(packed, output_buffer_limit=_PIECE)
        if not (packed or piece or stream.is_finished()):
            raise EOFError("it does not end where it should")
        yield piece

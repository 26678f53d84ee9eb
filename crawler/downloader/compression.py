"""Undoes gzip, deflate, Brotli and Zstandard piece by piece, for pages and files alike."""

import sys
import zlib
from collections.abc import Callable, Iterator
from enum import Enum, auto
from functools import partial
from itertools import chain
from typing import Any, BinaryIO

_PIECE = 1024**2
_MOST_MEMBERS = 100_000
_TOO_LONG_FOR_CHANCE = 256 * 1024
"""A plain file may pass for deflate or Brotli, but not for so many bytes."""


class Coding(Enum):
    GZIP = auto()
    ZSTD = auto()
    ZLIB = auto()
    BARE_DEFLATE = auto()
    BROTLI = auto()


_MARKS = {Coding.GZIP: b"\x1f\x8b\x08", Coding.ZSTD: b"\x28\xb5\x2f\xfd"}
_ARCHIVE_ENDINGS = {Coding.GZIP: ("gz", ".svgz"), Coding.ZSTD: ("zst",)}
ZLIB_STARTS = (b"\x78\x01", b"\x78\x5e", b"\x78\x9c", b"\x78\xda")


class DamagedError(Exception):
    """The stream is not what its coding says."""


class CutError(DamagedError):
    """The stream is sound as far as it goes, and lacks its end."""


def marked_coding(start: bytes) -> Coding | None:
    """The coding that the first bytes name for sure. Deflate and Brotli have no such mark."""
    return next((coding for coding, mark in _MARKS.items() if start.startswith(mark)), None)


def inflated(source: BinaryIO, coding: Coding) -> Iterator[bytes]:
    """The plain bytes, about a megabyte at a time however well they were packed. Raises DamagedError."""
    packed = b""
    for _ in range(_MOST_MEMBERS):
        stream = _DECOMPRESSORS[coding]()
        while not stream.eof:
            if not packed and stream.needs_input and not (packed := source.read(_PIECE)):
                raise CutError("it does not end where it should")
            try:
                piece = stream.decompress(packed, _PIECE)
                packed = b""
            except Exception as error:  # each library has its own
                raise DamagedError(error) from None
            if piece:
                yield piece
        packed = stream.unused_data + source.read(4)
        if packed and coding is Coding.BARE_DEFLATE:  # it has no checksum, and much plain text begins like it
            raise DamagedError("it does not end where it should")
        if marked_coding(packed) is not coding:
            return
    raise DamagedError("it has too many parts")


def unpacked(source: BinaryIO, content_encoding: str, ending: str) -> Iterator[bytes]:
    """A file as it was published. A header that lies, or that only says what a `.gz` file is, changes nothing."""
    start = source.read(4)
    source.seek(0)
    if coding := _coding_of_file(start, content_encoding):
        pieces = inflated(source, coding)
        first = b""
        try:
            first = next(pieces, b"")
            first += next(pieces, b"")  # a short stream is only known to be sound at its end
        except DamagedError:
            if coding in _MARKS or len(first) >= _TOO_LONG_FOR_CHANCE:
                raise
        else:
            if not ending.endswith(_ARCHIVE_ENDINGS.get(coding, ())) or marked_coding(first) is coding:
                return chain([first], pieces)
    source.seek(0)
    return iter(partial(source.read, _PIECE), b"")


def _coding_of_file(start: bytes, content_encoding: str) -> Coding | None:
    if "gzip" in content_encoding or "zstd" in content_encoding:
        return marked_coding(start)
    if content_encoding == "deflate":
        return Coding.ZLIB if start.startswith(ZLIB_STARTS) else Coding.BARE_DEFLATE
    return Coding.BROTLI if content_encoding == "br" else None


def zstd_module() -> Any:
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd
    return zstd


class _Zlib:
    """With the interface of ZstdDecompressor, as `_Brotli` has."""

    def __init__(self, window: int) -> None:
        self._stream = zlib.decompressobj(window)
        self.eof = False
        self.needs_input = True
        self.unused_data = b""

    def decompress(self, packed: bytes, most: int) -> bytes:
        piece = self._stream.decompress(self._stream.unconsumed_tail + packed, most)
        self.eof = self._stream.eof
        self.needs_input = len(piece) < most
        self.unused_data = self._stream.unused_data
        return piece


class _Brotli:
    def __init__(self) -> None:
        import brotli

        self._stream = brotli.Decompressor()
        self.eof = False
        self.needs_input = True
        self.unused_data = b""

    def decompress(self, packed: bytes, most: int) -> bytes:
        piece: bytes = self._stream.process(packed, output_buffer_limit=most)
        self.eof = self._stream.is_finished()
        self.needs_input = not piece and self._stream.can_accept_more_data()
        return piece


_DECOMPRESSORS: dict[Coding, Callable[[], Any]] = {
    Coding.GZIP: partial(_Zlib, 31),
    Coding.ZLIB: partial(_Zlib, 15),
    Coding.BARE_DEFLATE: partial(_Zlib, -15),
    Coding.BROTLI: _Brotli,
    Coding.ZSTD: lambda: zstd_module().ZstdDecompressor(),
}

"""Zstandard, as the store uses it for pages."""

import sys

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_LEVEL = 2
_DICTIONARY_BYTES = 256 * 1024
_LEAST_DICTIONARY_BYTES = 8


def compress(data: bytes) -> bytes:
    return zstd.compress(data, _LEVEL)


def decompress(data: bytes) -> bytes:
    return zstd.decompress(data)


class Dictionary:
    """One page, against which others like it take a third of the space. What it is cut to must never change."""

    def __init__(self, page: bytes) -> None:
        # The padding also keeps a page that begins like a trained dictionary from being taken for one.
        self._content = zstd.ZstdDict(bytes(_LEAST_DICTIONARY_BYTES) + page[:_DICTIONARY_BYTES], is_raw=True)

    def compress(self, data: bytes) -> bytes:
        return zstd.compress(data, _LEVEL, zstd_dict=self._content.as_digested_dict)

    def decompress(self, data: bytes) -> bytes:
        return zstd.decompress(data, zstd_dict=self._content)

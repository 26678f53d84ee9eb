"""Rows that wait on disk until the last one is in, because only then are all the columns known."""

import os
import tempfile
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import orjson

from crawler.export.shapes import Shapes
from crawler.items import Values

Batches = Iterable[list[Values]]
_BUFFER_BYTES = 256 * 1024


@dataclass(frozen=True)
class Table:
    columns: Sequence[str]
    batches: Callable[[], Batches]
    """Reads the rows from the top, each time it is called."""
    shapes: Shapes = field(default_factory=Shapes)
    """What is known of the columns before the rows are read."""


class Spool:
    """Takes rows in any mix of groups, and gives back each group's in order."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        self._seen: Values = {}
        self._waiting: defaultdict[str, list[bytes]] = defaultdict(list)
        self._waiting_bytes = 0
        self._chunks: defaultdict[str, array[int]] = defaultdict(lambda: array("q"))
        """For each group, the offset and length of each of its chunks."""

    def add(self, row: Values, group: str = "") -> None:
        self._seen.update(row)
        # A copy, since orjson's own result keeps a buffer of a kilobyte or more.
        data = bytes(memoryview(orjson.dumps(row)))
        self._waiting[group].append(data)
        self._waiting_bytes += len(data)
        if self._waiting_bytes >= _BUFFER_BYTES:
            self._flush()

    def columns(self) -> list[str]:
        """In the order in which they were first seen."""
        return list(self._seen)

    def groups(self) -> list[str]:
        self._flush()
        return list(self._chunks)

    def batches(self, group: str = "") -> Iterator[list[Values]]:
        self._flush()
        chunks = self._chunks.get(group, ())
        for offset, length in zip(chunks[::2], chunks[1::2], strict=True):
            self._file.seek(offset)
            yield orjson.loads(self._file.read(length))

    def close(self) -> None:
        self._file.close()

    def _flush(self) -> None:
        for group, rows in self._waiting.items():
            chunk = memoryview(b"[%b]" % b",".join(rows))
            self._chunks[group].extend((self._file.seek(0, os.SEEK_END), len(chunk)))
            try:
                while chunk:
                    chunk = chunk[self._file.write(chunk) :]
            except OSError as error:
                raise OSError(error.errno, f"{error.strerror} (in the folder {tempfile.gettempdir()})") from None
        self._waiting.clear()
        self._waiting_bytes = 0

"""The lines of a URL list or an `each` file: those of a text in any encoding, or the rows of a workbook's sheets."""

import csv
import io
from collections.abc import Iterator
from importlib.resources.abc import Traversable
from typing import Any

from turbohtml.detect import detect
from w3lib.encoding import resolve_encoding

from crawler import urls
from crawler.errors import InputError
from crawler.items import Values

Line = tuple[int, str]
_ENCODING_SAMPLE_BYTES = 16 * 1024**2
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_NOT_TEXT = {b"\x1f\x8b": "gzip-compressed", b"%PDF": "a PDF", b"{\\rtf": "rich text"}


def parts_of(file: Traversable) -> Iterator[Iterator[Line]]:
    """A text is one part, and each sheet another."""
    try:
        with file.open("rb") as raw:
            sample = raw.read(_ENCODING_SAMPLE_BYTES) + raw.readline(urls.MAX_URL_LENGTH)
        if sample.startswith(_WORKBOOKS):
            yield from _sheets(file)
            return
        for signature, kind in _NOT_TEXT.items():
            if sample.startswith(signature):
                raise InputError(f"{file}: this is {kind}, not a text file; save the list as CSV (UTF-8)")
        encoding = resolve_encoding(detect(sample).encoding or "utf-8")
        with io.TextIOWrapper(file.open("rb"), encoding or "utf-8", errors="replace") as text:
            del sample
            yield enumerate(text, 1)
    except OSError as error:
        raise InputError(f"{file}: {error.strerror or 'there is no such file'}") from None


def rows_of(file: Traversable) -> list[Values]:
    """The rows of a table with headings, as text. A blank cell is empty text."""
    from crawler.values.sheets import read_csv

    try:
        texts = ["".join(line for _, line in part) for part in parts_of(file)]
        rows = [row for text in texts for row in read_csv(text.encode())]
    except (ValueError, csv.Error) as error:
        raise InputError(f"{file}: {error}") from None
    if not rows:
        raise InputError(f"{file}: there is no row below its headings")
    return [{name: cell or "" for name, cell in row.items()} for row in rows]


def _sheets(file: Traversable) -> list[Iterator[Line]]:
    """Those that hold a URL, as lines of tab-separated values with their rows' numbers."""
    from crawler.values.workbook import read_sheets

    try:
        sheets = [sheet.with_merged_cells_filled() for sheet in read_sheets(file.read_bytes())]
    except ImportError:
        mend = "run pip install '.[documents]' in Sitewright's folder, or save the list as CSV"
        raise InputError(f"{file}: a workbook needs the documents extra; {mend}") from None
    except ValueError as error:
        raise InputError(f"{file}: this spreadsheet cannot be read: {error}") from None
    with_urls = [rows for rows in sheets if any(_is_url_or_heading(cell) for row in rows for cell in row)]
    return [enumerate(map(_as_line, rows), 1) for rows in with_urls or sheets[:1]]


def _is_url_or_heading(cell: Any) -> bool:
    return isinstance(cell, str) and (
        cell.lower() in ("url", "urls") or cell.startswith(("http://", "https://", "www."))
    )


def _as_line(row: list[Any]) -> str:
    cells = ["" if cell is None else str(cell) for cell in row]
    csv.writer(line := io.StringIO(), delimiter="\t", lineterminator="\n").writerow(cells)
    return line.getvalue() if any(cells) else "\n"

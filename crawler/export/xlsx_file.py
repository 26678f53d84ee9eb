"""An Excel workbook. What does not fit a cell or a sheet goes on in another, and the user is told."""

import tempfile
import traceback
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import IO, Any
from zipfile import ZipFile

from xlsxwriter import Workbook
from xlsxwriter.exceptions import FileCreateError

from crawler.errors import InputError
from crawler.export.shapes import CONVERTERS, Type, as_text
from crawler.export.table import Table
from crawler.items import Values

MAX_ROWS = 1_048_576
MAX_COLUMNS = 16_384
MAX_CELL_LENGTH = 32_767
"""In UTF-16 units, of which an emoji has two."""
_FIRST_INEXACT_INTEGER = 10**15
_FIRST_DATE = "1900-03-01"
"""Excel has no earlier years, and counts a 29 February 1900."""
_DATE_FORMATS = {Type.DATE: "yyyy-mm-dd", Type.TIME: "yyyy-mm-dd hh:mm:ss"}
_NARROWEST, _WIDEST = 10, 60


def write_xlsx(file: IO[bytes], table: Table) -> list[str]:
    with tempfile.TemporaryDirectory() as scratch:
        options = {"constant_memory": True, "tmpdir": scratch, "remove_timezone": True, "use_zip64": True}
        book = Workbook(file, options)
        sheets = _Sheets(book, table)
        for rows in table.batches():
            for row in rows:
                sheets.add(row)
        sheets.finish_sheet()
        try:
            book.close()
        except FileCreateError as error:
            _abandon_archive(error.args[0])
            raise error.args[0] from None
    return sheets.notices()


def _abandon_archive(error: OSError) -> None:
    """XlsxWriter leaves its archive open, which would try to finish itself at exit and print a traceback."""
    for frame, _ in traceback.walk_tb(error.__traceback__):
        for value in frame.f_locals.values():
            if isinstance(value, ZipFile):
                value.fp = None


class _Sheets:
    def __init__(self, book: Any, table: Table) -> None:
        self._book = book
        self._spans, self._widths = _measure(table)
        self._headings = [
            name if part == 1 else f"{name} (part {part})"
            for name, span in self._spans.items()
            for part in range(1, span + 1)
        ]
        if len(self._headings) > MAX_COLUMNS:
            raise InputError(f"XLSX holds {MAX_COLUMNS:,} columns, and these items need {len(self._headings):,}")
        formats = {kind: book.add_format({"num_format": text}) for kind, text in _DATE_FORMATS.items()}
        shapes = table.shapes.see(table.batches())
        self._dates = {
            name: (CONVERTERS[kind], formats[kind]) for name in table.columns if (kind := shapes[name].type) in formats
        }
        self._bold = book.add_format({"bold": True, "bottom": 1})
        self._long_numbers: Counter[str] = Counter()
        self._start_sheet()

    def add(self, row: Values) -> None:
        if self._row == MAX_ROWS - 1:
            self.finish_sheet()
            self._start_sheet()
        self._row += 1
        column = 0
        for name, span in self._spans.items():
            if (value := row.get(name)) is not None:
                self._write(column, name, value)
            column += span

    def finish_sheet(self) -> None:
        if self._headings:
            self._sheet.autofilter(0, 0, self._row, len(self._headings) - 1)

    def notices(self) -> list[str]:
        notices = [
            f"{name}: text longer than a cell's {MAX_CELL_LENGTH:,} characters goes on in '{name} (part 2)' and after"
            for name, span in self._spans.items()
            if span > 1
        ]
        notices += [
            f"{name}: integers of over 15 digits, which Excel would round, are stored as text ({count:,} of them)"
            for name, count in self._long_numbers.items()
        ]
        if (count := len(self._book.worksheets())) > 1:
            notices.append(f"a sheet holds {MAX_ROWS:,} rows, so the workbook has {count} sheets")
        return notices

    def _start_sheet(self) -> None:
        earlier = len(self._book.worksheets())
        self._sheet = self._book.add_worksheet(f"Items {earlier + 1}" if earlier else "Items")
        self._sheet.freeze_panes(1, 0)
        self._row = 0
        for column, heading in enumerate(self._headings):
            width = max(self._widths.get(heading, _WIDEST), len(heading) + 2, _NARROWEST)
            self._sheet.set_column(column, column, min(width + 1, _WIDEST))
            self._write_text(column, heading, self._bold)

    def _write(self, column: int, name: str, value: Any) -> None:
        kind = type(value)
        if kind is bool:
            self._sheet.write_boolean(self._row, column, value)
        elif kind is float or (kind is int and abs(value) < _FIRST_INEXACT_INTEGER):
            self._sheet.write_number(self._row, column, value)
        elif not self._write_date(column, name, value):
            if kind is int:
                self._long_numbers[name] += 1
            for offset, part in enumerate(_parts(as_text(value))):
                self._write_text(column + offset, part)

    def _write_date(self, column: int, name: str, value: Any) -> bool:
        """Says whether it was one that Excel can hold."""
        if name in self._dates:
            convert, style = self._dates[name]
            with suppress(ValueError, TypeError):
                if value >= _FIRST_DATE:
                    self._sheet.write_datetime(self._row, column, convert(value), style)
                    return True
        return False

    def _write_text(self, column: int, text: str, *style: Any) -> None:
        if text.startswith("<r>") and text.endswith("</r>"):
            # XlsxWriter would copy this into the sheet as its own markup. In three runs it is escaped.
            self._sheet.write_rich_string(self._row, column, text[0], text[1], text[2:], *style)
        else:
            self._sheet.write_string(self._row, column, text, *style)


def _measure(table: Table) -> tuple[dict[str, int], dict[str, int]]:
    """For each column, the cells that its longest value needs, and that value's length."""
    spans = dict.fromkeys(table.columns, 1)
    widths = dict.fromkeys(table.columns, 0)
    for rows in table.batches():
        for name in table.columns:
            texts = [as_text(value) for row in rows if (value := row.get(name)) is not None]
            longest = max(map(len, texts), default=0)
            widths[name] = max(widths[name], longest)
            if longest * 2 > MAX_CELL_LENGTH:
                spans[name] = max(spans[name], *(len(list(_parts(text))) for text in texts))
    return spans, widths


def _parts(text: str) -> Iterator[str]:
    while len(text) * 2 > MAX_CELL_LENGTH:
        # "ignore" drops the half of a pair that the cut leaves; the next part begins with that character.
        part = text[:MAX_CELL_LENGTH].encode("utf-16-le")[: MAX_CELL_LENGTH * 2].decode("utf-16-le", "ignore")
        yield part
        text = text[len(part) :]
    if text:
        yield text

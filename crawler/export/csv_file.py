"""CSV that opens right in Excel, and in which scraped text is never a formula."""

import codecs
import csv
import io
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import IO, Any

from crawler.errors import InputError
from crawler.export.shapes import as_text
from crawler.export.table import Table

EXCEL_ENCODING = "utf-8-sig"
"""Without the byte order mark, Excel reads UTF-8 as the local code page."""
QUOTING: dict[str, Any] = {
    "minimal": csv.QUOTE_MINIMAL,
    "all": csv.QUOTE_ALL,
    "nonnumeric": csv.QUOTE_NONNUMERIC,
    "none": csv.QUOTE_NONE,
}
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "pipe": "|"}
_FORMULA_SIGNS = r"[=+\-@＝＋－＠]"
_FORMULA = re.compile(rf"[\t\r]|[\s\0\ufeff]*{_FORMULA_SIGNS}")
_NEGATIVE_NUMBER = re.compile(r"-[0-9]+(?:\.[0-9]+)?")
_WRITTEN_AS_IS = frozenset({int, float, type(None)})


@dataclass(frozen=True)
class CsvOptions:
    separator: str = ","
    encoding: str = EXCEL_ENCODING
    quoting: str = "minimal"
    header: bool = True

    def __post_init__(self) -> None:
        object.__setattr__(self, "separator", _SEPARATOR_NAMES.get(self.separator.lower(), self.separator))
        if len(self.separator) != 1 or self.separator in '"\\\r\n':
            raise InputError(f"--separator {self.separator!r}: give one character, such as ';', or 'tab'")
        if self.quoting not in QUOTING:
            raise InputError(f"--quoting {self.quoting}: expected one of {', '.join(QUOTING)}")
        try:
            "text".encode(self.encoding)
        except (LookupError, UnicodeError):
            raise InputError(f"--encoding {self.encoding}: no such encoding; try utf-8, utf-16 or cp1252") from None

    def dialect(self) -> dict[str, Any]:
        escape = "\\" if self.quoting == "none" else None
        return {"delimiter": self.separator, "quoting": QUOTING[self.quoting], "escapechar": escape}


def guarded(text: str) -> str:
    """The text, with the apostrophe that keeps a spreadsheet from running it where it looks like a formula."""
    return "'" + text if _FORMULA.match(text) and not _NEGATIVE_NUMBER.fullmatch(text) else text


class CsvWriter:
    """Turns rows of cells into the bytes of a CSV file."""

    def __init__(self, file: IO[bytes], options: CsvOptions, *, continues: bool = False) -> None:
        self._file = file
        self._options = options
        self._encoder = codecs.getincrementalencoder(options.encoding)()
        if continues:
            self._encoder.encode("")  # spends the byte order mark, which the file already has
        # A spreadsheet ignores backslashes: without quotes, any separator or line end in a value starts a cell.
        self._inner_formula = re.compile(rf"(?<=[{re.escape(options.separator)}\r\n])(?= *{_FORMULA_SIGNS})")

    def write_table(self, table: Table, *, header: bool) -> None:
        columns = table.columns
        if header and columns:
            self.write_cells([[guarded(name) for name in columns]], columns)
        for rows in table.batches():
            cells = [
                [
                    value
                    if (type(value) is str and value[:1].isalnum()) or type(value) in _WRITTEN_AS_IS
                    else guarded(as_text(value))
                    for value in map(row.get, columns)
                ]
                for row in rows
            ]
            self.write_cells(cells, columns)

    def write_cells(self, rows: Sequence[Iterable[Any]], columns: Sequence[str]) -> None:
        if self._options.quoting == "none":
            rows = [[self._inner_formula.sub("'", cell) if type(cell) is str else cell for cell in row] for row in rows]
        text = io.StringIO(newline="")
        csv.writer(text, **self._options.dialect()).writerows(rows)
        try:
            self._file.write(self._encoder.encode(text.getvalue()))
        except UnicodeEncodeError as error:
            character = error.object[error.start]
            places = (name for row in rows for name, cell in zip(columns, row, strict=False) if character in str(cell))
            raise InputError(
                f"the encoding {self._options.encoding} cannot hold {character!r} (U+{ord(character):04X}), found in "
                f"{next(places, 'the separator')}; leave the encoding out to get UTF-8, which Excel reads too"
            ) from None


def write_csv(file: IO[bytes], table: Table, options: CsvOptions) -> list[str]:
    CsvWriter(file, options).write_table(table, header=options.header)
    return []

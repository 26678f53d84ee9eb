"""The cells of a workbook (XLSX, XLS, ODS) as JSON values, for pages and for URL lists."""

import io
import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, time, timedelta
from typing import Any

Cells = list[Any]
Corner = tuple[int, int]
MAX_UNPACKED_BYTES = 512 * 1024**2
MAX_CELLS = 20_000_000
_ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_WIDE_COLUMN = re.compile(rb'<c r="([A-Z]{2,3})')
_ROW_NUMBER = re.compile(rb'<row r="(\d+)')


@dataclass(frozen=True)
class Sheet:
    name: str
    rows: list[Cells]
    """From A1. An empty cell is None."""
    merged: list[tuple[Corner, Corner]]

    def with_merged_cells_filled(self) -> list[Cells]:
        rows = [list(row) for row in self.rows] if self.merged else self.rows
        for (top, left), (bottom, right) in self.merged:
            for row in rows[top : bottom + 1]:
                row[left : right + 1] = rows[top][left : left + 1] * len(row[left : right + 1])
        return rows


def read_sheets(body: bytes) -> Iterator[Sheet]:
    """The visible ones. Raises ValueError for a file that cannot be read, and ImportError without the extra."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    try:
        if body.startswith(b"PK"):
            _refuse_if_huge(zipfile.ZipFile(io.BytesIO(body)))
        book = CalamineWorkbook.from_filelike(io.BytesIO(body))
        is_ods = b"opendocument" in body[:200]
        merged_in_ods = _merged_in_ods(body) if is_ods else {}  # the library reads none from there
        for about in book.sheets_metadata:
            if about.visible == SheetVisibleEnum.Visible and about.typ == SheetTypeEnum.WorkSheet:
                sheet = book.get_sheet_by_name(about.name, load_merged_cells=not is_ods)
                rows = [[_value(cell) for cell in row] for row in sheet.to_python(skip_empty_area=False)]
                yield Sheet(about.name, rows, merged_in_ods.get(about.name) or sheet.merged_cell_ranges or [])
    except (CalamineError, zipfile.BadZipFile) as error:
        raise ValueError(f"it is damaged, cut short or locked ({error})") from None


def _merged_in_ods(body: bytes) -> dict[str, list[tuple[Corner, Corner]]]:
    """By the name of the sheet."""
    from xml.etree.ElementTree import iterparse

    merged: dict[str, list[tuple[Corner, Corner]]] = {}
    ranges: list[tuple[Corner, Corner]] = []
    top = 0
    content = zipfile.ZipFile(io.BytesIO(body)).read("content.xml")
    for _, element in iterparse(io.BytesIO(content)):
        if element.tag == f"{_ODS}table-row":
            left = 0
            for cell in element:
                height = _ods_count(cell, "rows-spanned")
                width = _ods_count(cell, "columns-spanned")
                if height * width > 1:
                    ranges.append(((top, left), (top + height - 1, left + width - 1)))
                left += _ods_count(cell, "columns-repeated")
            top += _ods_count(element, "rows-repeated")
            element.clear()
        elif element.tag == f"{_ODS}table":
            merged[element.get(f"{_ODS}name", "")] = ranges
            ranges = []
            top = 0
    return merged


def _ods_count(element: Any, name: str) -> int:
    return int(element.get(f"{_ODS}number-{name}", 1))


def _refuse_if_huge(archive: zipfile.ZipFile) -> None:
    """The reader allots every cell up to the farthest one, and ends the process where it cannot."""
    if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED_BYTES:
        raise ValueError(f"it unpacks to more than {MAX_UNPACKED_BYTES // 1024**2} MB")
    for name in archive.namelist():
        if name.startswith("xl/worksheets/") and name.endswith(".xml"):
            source = archive.read(name)
            columns = max((_column_number(letters) for letters in set(_WIDE_COLUMN.findall(source))), default=16)
            if columns * max(map(int, _ROW_NUMBER.findall(source)), default=0) > MAX_CELLS:
                raise ValueError(f"a sheet spans more than {MAX_CELLS:,} cells")


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * int(26**place) for place, letter in enumerate(reversed(letters)))


def _value(cell: Any) -> Any:
    if isinstance(cell, str):
        return cell.strip() or None
    if isinstance(cell, float):  # a spreadsheet shows 15 digits, and 0.1 + 0.2 as 0.3
        return int(cell) if cell.is_integer() and abs(cell) < 2**53 else float(f"{cell:.15g}")
    if isinstance(cell, date | time):
        return cell.isoformat()
    return str(cell) if isinstance(cell, timedelta) else cell

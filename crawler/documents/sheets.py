"""CSV files and workbooks as lists of objects, with the column headings as keys."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import Any

from crawler.items import Values
from crawler.values.workbook import Cells, read_sheets

_SEPARATORS = "\0,;\t|"
"""The first stands for none: a file of one column."""
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[,;\t]*\r?\n', re.I)
_SAMPLE_ROWS = 50


def read_csv(body: bytes) -> list[Values]:
    """Cells stay text, so that `00501` keeps its zeros."""
    text = body.decode("utf-8-sig", errors="replace").rstrip("\x1a")
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    if declared := _SEPARATOR_LINE.match(text):
        text, separator = text[declared.end() :], declared[1]
    else:
        separator = max(_SEPARATORS, key=lambda one: _regularity(text[:200_000], one))
    rows = list(_rows(text, separator))
    if rows and any("\n" in (cell or "") for cell in rows[-1]) and text.count('"') % 2:
        raise ValueError("a quote is never closed")
    return _objects(rows, _heading_row(rows))


def _rows(text: str, separator: str) -> Iterator[Cells]:
    for row in csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True):
        yield [cell.strip() or None for cell in row]


def _regularity(text: str, separator: str) -> tuple[int, int]:
    """How many rows have one width, and that width. csv.Sniffer is misled by decimal commas and title lines."""
    widths = Counter(len(row) for row in islice(_rows(text, separator), _SAMPLE_ROWS) if row)
    wide = [(rows, width) for width, rows in widths.items() if width > 1]
    return max(wide) if sum(rows for rows, _ in wide) * 2 > widths.total() else (0, 0)


def read_workbook(body: bytes) -> list[Values]:
    """The rows of every visible sheet. Each names its own in `_sheet`."""
    found = []
    for sheet in read_sheets(body):
        heading_row = _heading_row(sheet.rows)  # before a merged title is spread over every column
        found += [row | {"_sheet": sheet.name} for row in _objects(sheet.with_merged_cells_filled(), heading_row)]
    return found


def _heading_row(rows: list[Cells]) -> int:
    """Titles and notes above the headings are one cell, or much narrower than the table, or set off by a blank row."""
    filled = [sum(cell is not None for cell in row) for row in rows[:_SAMPLE_ROWS]]
    widest = max(filled, default=0)
    for index, count in enumerate(filled):
        is_one_title = count == 1 and rows[index][0] is not None
        is_note = is_one_title or count * 2 < widest or filled[index + 1 : index + 2] == [0]
        if _is_remark(rows[index]) and index + 1 < len(filled):
            continue
        if count == widest or not is_note:
            return index
    return 0


def _is_remark(row: Cells) -> bool:
    """A comment, or a label and its date, which in a narrow table is as wide as the headings."""
    cells = [str(cell) for cell in row if cell is not None]
    is_dated = len(cells) == 2 and cells[0].endswith(":") and bool(re.search(r"\d", cells[1]))
    return is_dated or (bool(cells) and bool(re.match(r"# (?!of\b)\S+ ", cells[0])))


def _objects(rows: list[Cells], heading_row: int) -> list[Values]:
    if not rows:
        return []
    headings = rows[heading_row]
    body = [row for row in rows[heading_row + 1 :] if row != headings and row.count(None) < len(row)]
    width = max(map(len, [headings, *body]))
    names = _names(headings + [None] * (width - len(headings)))
    return [dict(zip(names, row + [None] * (width - len(row)), strict=True)) for row in body]


def _names(headings: list[Any]) -> list[str]:
    names: dict[str, None] = {}
    repeats: Counter[str] = Counter()
    for number, heading in enumerate(headings, 1):
        name = stem = f"column_{number}" if heading is None else " ".join(str(heading).split())
        while name in names:
            repeats[stem] += 1
            name = f"{stem}_{repeats[stem] + 1}"
        names[name] = None
    return list(names)

"""CSV files and workbooks as lists of objects, with the column headings as keys."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice, zip_longest
from typing import Any

from crawler.items import Values
from crawler.values.workbook import MAX_CELLS, Cells, read_sheets

_SEPARATORS = "\0,;\t|"
"""The first stands for none: a file of one column."""
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[,;\t]*\r?\n', re.I)
_SAMPLE_ROWS = 50
_FIGURE = re.compile(r"\W*+\d[\d\WT]*")
_NO_FIGURE = re.compile(r"\W*|#.*|n/?a|null|none|nan", re.I)
_IN_BRACKETS = re.compile(r"[^\w(-]*\([^\w()-]*\d[\d\W]*\)\W*")
_YEAR = re.compile(r"(?:19|20)\d\d")


def read_csv(body: bytes) -> list[Values]:
    """Cells stay text, so that `00501` keeps its zeros."""
    text = body.decode("utf-8-sig", errors="replace").rstrip("\x1a")
    if text.startswith("```"):  # pasted from Markdown
        text = text.partition("\n")[2].rstrip().removesuffix("```")
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    if declared := _SEPARATOR_LINE.match(text):
        text = text[declared.end() :]
        separator = declared[1]
    else:
        separator = max(_SEPARATORS, key=lambda one: _regularity(text[:200_000], one))
    rows = list(_rows(text, separator))
    if rows and any("\n" in (cell or "") for cell in rows[-1]) and text.count('"') % 2:
        raise ValueError("a quote is never closed")
    return _objects(rows, _heading_row(rows))


def with_minus_for_brackets(cell: Any) -> Any:
    """The accounting format writes a negative number as `(1,250.00)`."""
    if isinstance(cell, str) and len(cell) < 50 and _IN_BRACKETS.fullmatch(cell):
        return "-" + re.sub(r"[()]", "", cell).strip()
    return cell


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
    """Each has all the headings as keys, and a further key for each cell that it has beyond them."""
    if not rows:
        return []
    top = [_trimmed(row) for row in rows[heading_row : heading_row + 2]]
    if _names_groups(rows[heading_row : heading_row + _SAMPLE_ROWS]):
        headings = [group if own is None else own for group, own in zip_longest(*top)]
    else:
        headings = top[0]
        del top[1:]
    body = [row for row in map(_trimmed, rows[heading_row + len(top) :]) if row and row not in top]
    if len(headings) * len(body) > MAX_CELLS:
        raise ValueError(f"it spans more than the limit of {MAX_CELLS:,} cells")
    width = max(map(len, body), default=0)
    names = _names(headings + [None] * (width - len(headings)))
    return [dict(zip(names, row + [None] * (len(headings) - len(row)), strict=False)) for row in body]


def _trimmed(row: Cells) -> Cells:
    """Without the empty cells at its end."""
    end = len(row)
    while end and row[end - 1] is None:
        end -= 1
    return row if end == len(row) else row[:end]


def _names_groups(rows: list[Cells]) -> bool:
    """Whether the first row names groups of columns, whose own headings are in the second."""
    if len(rows) < 3:
        return False
    upper, lower, *body = rows
    spanned = [
        column
        for column, (name, own) in enumerate(zip_longest(upper, lower))
        if column and own is not None and name in (None, *upper[column - 1 : column])
    ]
    if not spanned or any(_is_figure(cell) and not _YEAR.fullmatch(str(cell)) for cell in lower):
        return False
    # The second row may still be a record under headings of which one is missing, so more must speak for it.
    has_several_groups = len(spanned) > 1 and spanned[0] < len(_trimmed(upper)) - 1
    return has_several_groups or any(
        _heads_figures(cell, [row[column] for row in body if column < len(row)]) for column, cell in enumerate(lower)
    )


def _heads_figures(cell: Any, below: Cells) -> bool:
    filled = [one for one in below if one is not None]
    is_word = isinstance(cell, str) and not _is_figure(cell) and not _NO_FIGURE.fullmatch(cell)
    return is_word and bool(filled) and all(map(_is_figure, filled))


def _is_figure(cell: Any) -> bool:
    """A number, amount or date."""
    return cell is not None and bool(_FIGURE.fullmatch(str(cell)))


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

"""The cells of an HTML table by their headings, through merged cells."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import lru_cache

from turbohtml import Element, XPath

from crawler.documents.markup import collapse, text_of
from crawler.errors import PageError

_ROWS = XPath("*/tr | tr")
_CELLS = XPath("td | th")
_HEADING_ROWS = XPath("thead/tr | */tr[th[2] or (th and position() = 1)][not(td[normalize-space()])]")
_HIDDEN = "td[hidden], td[style*='display:none' i], td[style*='display: none' i]"
_MOST_COLUMNS = 1000
MAX_PLACES = 2_000_000
_ROWS_WITH_PLAIN_HEADINGS = 10
"""Where a table has no `th` of that name, so many of its first rows are tried."""


@lru_cache(maxsize=1024)
def heading_key(text: str) -> str:
    """Headings match in any letter case, and without a colon, star or sort arrow at their ends."""
    return re.sub(r"^[*▲▼△▽↑↓↕⇅ ]+|[:*▲▼△▽↑↓↕⇅ ]+$", "", collapse(text).replace("\xad", "").casefold())


class Table:
    def __init__(self, element: Element) -> None:
        self.rows: list[Element] = _ROWS(element)  # type: ignore[assignment]
        self._numbers = {row: number for number, row in enumerate(self.rows)}
        self._merged = dict(_laid_out(self.rows)) if element.select_one("[rowspan], [colspan]") else {}
        found: list[Element] = _HEADING_ROWS(element)  # type: ignore[assignment]
        self._heading_rows = sorted(self._numbers[row] for row in found)
        self._has_hidden_cells = element.select_one(_HIDDEN) is not None
        self._columns: dict[str, tuple[list[int], list[list[int]]]] = {}
        self._last_row: tuple[Element | None, list[Element | None], dict[str, list[Element] | None]] = None, [], {}
        """With its cells, and what was found under each heading: a row's fields ask one after the other."""

    def cells(self, row: Element) -> list[Element | None]:
        """One for each column, so a merged cell is there several times."""
        return self._merged.get(row) or _CELLS(row)  # type: ignore[return-value]

    def under(self, heading: str, row: Element) -> list[Element] | None:
        """The row's cells under the nearest such heading above it. None for a row of headings."""
        if row != self._last_row[0]:
            self._last_row = row, self.cells(row), {}
        _, cells, found = self._last_row
        if heading not in found:
            found[heading] = self._under(heading, row, cells)
        return found[heading]

    def _under(self, heading: str, row: Element, cells: list[Element | None]) -> list[Element] | None:
        numbers, columns = self._headed(heading)
        if not numbers or (number := self._numbers.get(row)) is None:
            return []
        above = bisect_right(numbers, number) - 1
        if above < 0 or numbers[above] == number or self._is_heading_row(number):
            return None
        if len(cells) > 1 and cells[0] == cells[-1]:  # a title or note across the table is in no column
            return []
        if self._has_hidden_cells and len(cells) > len(self.cells(self.rows[numbers[above]])):
            cells = [cell for cell in cells if not (cell and cell.matches(_HIDDEN))]  # they take up no column
        found = [cell for column in columns[above] if column < len(cells) and (cell := cells[column])]
        if self._repeats_headings(cells, numbers[above]):
            return None
        return list(dict.fromkeys(found))

    def heading_over(self, cell: Element, row: Element) -> str | None:
        cells = self.cells(row)
        number = self._numbers.get(row, 0)
        for above in reversed([at for at in self._heading_rows or [0] if at < number]) if cell in cells else ():
            across = self.cells(self.rows[above])
            if len(across) > 1 and across[0] == across[-1]:  # a title, or the name of a group of rows
                continue
            headings = across[cells.index(cell) :]
            if headings and headings[0] and (text := text_of(headings[0])):
                return text
        return None

    def _is_heading_row(self, number: int) -> bool:
        at = bisect_right(self._heading_rows, number)
        return at > 0 and self._heading_rows[at - 1] == number

    def _repeats_headings(self, cells: list[Element | None], heading_row: int) -> bool:
        if self._is_heading_row(heading_row):
            return False
        headings = self.cells(self.rows[heading_row])
        return len(cells) == len(headings) and all(
            (one and one.text.strip()) == (other and other.text.strip())
            for one, other in zip(cells, headings, strict=True)
        )

    def _headed(self, heading: str) -> tuple[list[int], list[list[int]]]:
        """The numbers of the rows that have this heading, and its columns in each."""
        if heading not in self._columns:
            found = self._search(heading, self._heading_rows)
            first_rows = list(range(min(len(self.rows), _ROWS_WITH_PLAIN_HEADINGS)))
            if not found and not any(len(set(self.cells(self.rows[at]))) > 1 for at in self._heading_rows):
                found = self._search(heading, first_rows)[:1]
            self._columns[heading] = [number for number, _ in found], [columns for _, columns in found]
        return self._columns[heading]

    def _search(self, heading: str, numbers: list[int]) -> list[tuple[int, list[int]]]:
        wanted = heading_key(heading)
        found = []
        for number in numbers:
            cells = self.cells(self.rows[number])
            if columns := [at for at, cell in enumerate(cells) if cell and wanted in _keys_of(cell)]:
                found.append((number, columns))
        return found


def _keys_of(cell: Element) -> Iterator[str]:
    yield heading_key(text_of(cell))
    if (note := cell.select_one("sup, [class*=sr-only], [class*=hidden]")) and (text := text_of(note)):
        yield heading_key(text_of(cell).removesuffix(text))


def _laid_out(rows: list[Element]) -> Iterator[tuple[Element, list[Element | None]]]:
    """The rows that merged cells touch. As in a browser, a cell reaches no further down than its own section."""
    hanging: dict[int, tuple[Element, int]] = {}
    section = None
    places = 0
    for number, row in enumerate(rows):
        if row.parent != section:
            section = row.parent
            hanging = {}
        if not hanging and not row.select_one("[rowspan], [colspan]"):
            continue
        placed = {column: cell for column, (cell, _) in hanging.items()}
        column = 0
        cells: list[Element] = _CELLS(row)  # type: ignore[assignment]
        for cell in cells:
            while column in placed:
                column += 1
            last_row = number + (_span(cell, "rowspan") or len(rows)) - 1
            for covered in range(column, min(column + (_span(cell, "colspan") or 1), _MOST_COLUMNS)):
                placed.setdefault(covered, cell)
                hanging[covered] = cell, last_row
        hanging = {column: entry for column, entry in hanging.items() if entry[1] > number}
        width = max(placed, default=-1) + 1
        places += width
        if places > MAX_PLACES:
            raise PageError(f"a table's merged cells span more than the limit of {MAX_PLACES:,} places")
        yield row, [placed.get(column) for column in range(width)]


def _span(cell: Element, name: str) -> int:
    found = re.match(r"\s*\+?(\d{1,9})", cell.attr(name) or "")
    return int(found[1]) if found else 1

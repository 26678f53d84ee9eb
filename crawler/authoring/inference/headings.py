"""Tells a table's headings from its data."""

from itertools import islice

from crawler.authoring.inference.dom import Element, children, earlier, later
from crawler.authoring.inference.locations import normal
from crawler.documents.page import Page
from crawler.documents.tables import Table


def is_heading_row(row: Element | None) -> bool:
    if row is None or row.tag != "tr":
        return False
    if all(cell.tag != "td" for cell in children(row)) or getattr(row.parent, "tag", "") == "thead":
        return True
    if next(earlier(row), None) is not None or len(children(row)) < 2 or any(map(str.isdigit, row.text)):
        return False
    # Without `th`, the first row stands out by its type, or by having no numbers.
    table = row.closest("table")
    below = list(islice(later(row, "tr"), 4))
    if table is None or table.select_one("tr") != row or len(below) < 2:
        return False
    has_numbers = len(below) > 2 and all(any(map(str.isdigit, other.text)) for other in below)
    return (_is_bold(row) and not _is_bold(below[0])) or (has_numbers and not row.select_one("a[href], th"))


def _is_bold(row: Element) -> bool:
    bold = "".join(part.text for part in row.select("b, strong"))
    return 0 < len("".join(row.text.split())) <= len("".join(bold.split()))


class Headings:
    def __init__(self, page: Page) -> None:
        self._names: dict[Element, frozenset[str]] = {}
        self._tables: dict[Element, Table] = {}

    def of_table(self, part: Element) -> frozenset[str]:
        """Empty where the table around the element has no row of headings."""
        if (table := part.closest("table")) is None:
            return frozenset()
        if table not in self._names:
            rows = (row for row in islice(table.iter_elements("tr"), 3) if row.closest("table") == table)
            head = next((children(row) for row in rows if is_heading_row(row) and len(children(row)) > 1), [])
            self._names[table] = frozenset(filter(None, (normal(cell.text) for cell in head)))
        return self._names[table]

    def over(self, cell: Element) -> str | None:
        row = cell.closest("tr")
        table = cell.closest("table")
        if row is None or table is None or not self.of_table(cell):
            return None
        if table not in self._tables:
            self._tables[table] = Table(table)
        return self._tables[table].heading_over(cell, row)


def headings_of(page: Page) -> Headings:
    found: Headings = page.derive(Headings)
    return found

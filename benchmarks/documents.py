"""One price list in each format that Sitewright reads, with the page type that reads it. For `benchmarks.wide`."""

import io
from collections.abc import Iterator
from datetime import date, timedelta
from typing import Any, NamedTuple

HEADINGS = ("Code", "Name", "Price", "Added")
PDF_LINES = 40
Row = tuple[str, str, str, str]


class Document(NamedTuple):
    label: str
    ending: str
    body: bytes
    page_type: dict[str, Any]
    items: int


def documents(count: int) -> Iterator[Document]:
    first = date(2020, 1, 1)
    rows = [
        (f"SW-{n}", f"Copper kettle {n}", f"${n * 37 % 100_000 / 100:,.2f}", str(first + timedelta(n % 2000)))
        for n in range(count)
    ]
    fields = {"code": {"column": "Code"}, "name": {"column": "Name"}}
    fields |= {"price": {"column": "Price", "type": "price"}, "added": {"column": "Added", "type": "date"}}
    table = {"rows": {"jmes": "[*]"}, "fields": fields}
    yield Document("column", "html", _table(rows), {"rows": "tr", "fields": fields}, count)
    lines = (",".join(f'"{cell}"' for cell in row) for row in [HEADINGS, *rows])
    yield Document("CSV", "csv", "\r\n".join(lines).encode(), table, count)
    yield Document("XLSX", "xlsx", _workbook(rows), table, count)
    event = {name: {"jmes": name} for name in ("uid", "summary", "description", "dtstart")}
    yield Document("iCalendar", "ics", _calendar(rows), {"rows": {"jmes": "[*]"}, "fields": event}, count)
    line = {"code": {"regex": r"SW-\d+"}, "price": {"regex": r"\$\S+", "type": "price"}}
    yield Document("PDF", "pdf", _pdf(rows), {"rows": {"regex": r"SW-[^\n]+"}, "fields": line}, count)
    markdown = {"fields": {"text": {"css": "main", "type": "markdown"}}}
    yield Document("Markdown", "html", _article(rows), markdown, 1)


def _table(rows: list[Row]) -> bytes:
    body = "".join(f"<tr><td>{'<td>'.join(row)}\n" for row in rows)
    return f'<html lang="en"><table><tr><th>{"<th>".join(HEADINGS)}{body}</table></html>'.encode()


def _article(rows: list[Row]) -> bytes:
    parts = (
        f'<h2>{name}</h2><p><img src="{code}.jpg"> For <b>{price}</b>, <a href="/p/{code}">since {day}</a>.</p>\n'
        for code, name, price, day in rows
    )
    return f"<html><main>{''.join(parts)}</main></html>".encode()


def _workbook(rows: list[Row]) -> bytes:
    import openpyxl

    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    for row in [HEADINGS, *rows]:
        sheet.append(row)
    book.save(saved := io.BytesIO())
    return saved.getvalue()


def _calendar(rows: list[Row]) -> bytes:
    events = "".join(
        f"BEGIN:VEVENT\nUID:{code}\nSUMMARY:{name}\nDESCRIPTION:{price}\n"
        f"DTSTART;TZID=Europe/Berlin:{day.replace('-', '')}T100000\nEND:VEVENT\n"
        for code, name, price, day in rows
    )
    return f"BEGIN:VCALENDAR\nVERSION:2.0\n{events}END:VCALENDAR\n".replace("\n", "\r\n").encode()


def _pdf(rows: list[Row]) -> bytes:
    resources = "/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"
    objects = []
    for start in range(0, len(rows), PDF_LINES):
        lines = " ".join(f"({' '.join(row)}) Tj T*" for row in rows[start : start + PDF_LINES])
        text = f"BT /F 12 Tf 16 TL 50 740 Td {lines} ET"
        objects.append(f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Contents {len(objects) + 4} 0 R{resources}>>")
        objects.append(f"<</Length {len(text)}>>stream\n{text}\nendstream")
    kids = [f"{number + 3} 0 R" for number in range(0, len(objects), 2)]
    objects[:0] = ["<</Type/Catalog/Pages 2 0 R>>", f"<</Type/Pages/Kids[{' '.join(kids)}]/Count {len(kids)}>>"]
    body = "".join(f"{number} 0 obj{one} endobj\n" for number, one in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer<</Root 1 0 R>>\n%%EOF".encode()

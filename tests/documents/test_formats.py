import io
import sys
import zipfile
from datetime import date, datetime

import openpyxl
import pytest
from support.web import Answer, links

from crawler.documents import formats
from crawler.documents.formats import CSV, HTML, ICS, JSON, PDF, XLSX, XML, ZIP, format_of
from crawler.documents.page import Page
from crawler.errors import PageError


def workbook(*sheets, merge=(), hide=()):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for number, rows in enumerate(sheets):
        sheet = book.create_sheet(f"s{number}")
        sheet.sheet_state = "hidden" if number in hide else "visible"
        for row in rows:
            sheet.append(row)
    for cells in merge:
        book["s0"].merge_cells(cells)
    book.save(saved := io.BytesIO())
    return saved.getvalue()


def pdf(*lines):
    text = "BT /F 12 Tf 20 TL 50 700 Td " + " ".join(f"({line}) Tj T*" for line in lines) + " ET"
    font = "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>"
    return f"""%PDF-1.4\n1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj\n2 0 obj<</Type/Pages/Kids[3 0 R]/Count 1>>endobj
3 0 obj<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Contents 4 0 R/Resources<</Font<</F{font}>>>>>>endobj
4 0 obj<</Length {len(text)}>>stream\n{text}\nendstream endobj\ntrailer<</Root 1 0 R>>\n%%EOF""".encode()


def calendar(*events):
    inner = "".join(f"BEGIN:VEVENT\n{event}\nEND:VEVENT\n" for event in events)
    return f"BEGIN:VCALENDAR\nVERSION:2.0\n{inner}END:VCALENDAR\n".replace("\n", "\r\n").encode()


@pytest.mark.parametrize(
    ("body", "content_type", "url", "expected"),
    [
        (b"<!doctype html><p>", "text/csv", "/a.csv", HTML), (b"plain words", "text/plain", "/a", HTML),
        (b"<?xml version='1.0'?><html>", "", "", HTML), (b"<?xml version='1.0'?><shops>", "text/html", "", XML),
        (b"<shops>", "text/xml", "", XML), (b"Notice: x\n<?xml version='1.0'?><rss>", "", "", XML),
        (b' [{"a": 1}]', "text/html", "/a.csv", JSON), (b"a;b", "text/csv; charset=utf-8", "", CSV),
        (b"[id],b", "application/octet-stream", "/a.CSV?v=2", CSV), (b"a,b", "application/vnd.ms-excel", "", CSV),
        (b"a,b", "text/plain", "/export?format=csv", CSV), (calendar(), "text/plain", "", ICS), (pdf(), "text/html", "", PDF),
        (workbook([]), "application/octet-stream", "/get", XLSX), (b"PK\x03\x04word/", "application/zip", "/a.zip", ZIP),
    ],
    ids=lambda value: getattr(value, "name", ""),
)  # fmt: skip
def test_a_format_is_known_by_its_bytes_before_its_labels(body, content_type, url, expected):
    assert format_of(body, content_type, url) is expected


@pytest.mark.parametrize(
    "text",
    [
        'Name,Post code,Price\n"Oak; Elm",00501,"1,5"\nFir,,2\n',
        '\ufeffName;Post code;Price\r\n"Oak; Elm";00501;1,5\r\n;;\r\nFir;;2',
        "Shops, by name\n\nName\tPost  code\tPrice\rOak; Elm\t00501\t1,5\rName\tPost  code\tPrice\rFir\t\t2\r",
        "sep=|\nShops||\nName | Post code | Price\nOak; Elm | 00501 | 1,5\nFir | | 2\n\x1a",
    ],
)
def test_a_csv_as_it_is_really_saved(text):
    assert CSV.read(text.encode()) == [
        {"Name": "Oak; Elm", "Post code": "00501", "Price": "1,5"}, {"Name": "Fir", "Post code": None, "Price": "2"}
    ]  # fmt: skip


def test_no_cell_of_a_csv_is_lost():
    assert CSV.read(b'a,a,\n1,"x\ny",3,4\n5') == [
        {"a": "1", "a_2": "x\ny", "column_3": "3", "column_4": "4"}, {"a": "5", "a_2": None}
    ]  # fmt: skip
    assert CSV.read(b"name\nOak, Elm\nFir\nAsh") == [{"name": name} for name in ("Oak, Elm", "Fir", "Ash")]
    assert CSV.read(b"") == CSV.read(b"a,b\n") == []


def test_a_workbook_gives_every_visible_sheet_through_merged_cells():
    first = [
        ["Prices"],
        [],
        ["Name", "Day", "Price"],
        ["Rope", date(2024, 5, 1), 4],
        [None, datetime(2024, 6, 1, 9, 30), 0.1 + 0.2],
    ]
    body = workbook(first, [["Name"], ["secret"]], [["Name"], ["Wire"]], merge=["A1:C1", "A4:A5"], hide=[1])
    assert XLSX.read(body) == [
        {"Name": "Rope", "Day": "2024-05-01", "Price": 4, "_sheet": "s0"},
        {"Name": "Rope", "Day": "2024-06-01T09:30:00", "Price": 0.3, "_sheet": "s0"},
        {"Name": "Wire", "_sheet": "s2"},
    ]


@pytest.mark.parametrize(
    "text",
    [
        "Details,,Values\nPermit,Applicant,Fee\nP-1,Oak,12.5",
        "Permit,Details,\n,Applicant,Fee\nP-1,Oak,12.5",
        "Report\n\n,Details,Details\nPermit,Applicant,Fee\nP-1,Oak,12.5",
    ],
)
def test_a_row_of_group_names_is_not_the_headings(text):
    assert CSV.read(text.encode()) == [{"Permit": "P-1", "Applicant": "Oak", "Fee": "12.5"}]


@pytest.mark.parametrize("first", ["Oak,x,Rome", "Oak,x,5", "Oak,x,n/a", "Oak,x,2020"])
def test_a_missing_heading_does_not_make_the_first_record_the_headings(first):
    last = "Oslo" if "Rome" in first else "7"
    assert [row["Name"] for row in CSV.read(f"Name,,Other\n{first}\nElm,y,{last}".encode())] == ["Oak", "Elm"]


def test_merged_cells_count_in_ods_too():
    def cell(text, more=""):
        return f'<table:table-cell office:value-type="string" {more}><text:p>{text}</text:p></table:table-cell>'

    twice, tall = 'table:number-columns-repeated="2"', 'table:number-rows-spanned="2"'
    rows = [cell("A") + cell("B") + cell("C"), cell("x", twice) + cell("Rope", tall), cell("y", twice) + "<table:covered-table-cell/>"]  # fmt: skip
    spaces = " ".join(f'xmlns:{n}="urn:oasis:names:tc:opendocument:xmlns:{n}:1.0"' for n in ("office", "table", "text"))
    table = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    with zipfile.ZipFile(saved := io.BytesIO(), "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest/>")
        book.writestr(
            "content.xml",
            f"<office:document-content {spaces}><office:body><office:spreadsheet>"
            f'<table:table table:name="s">{table}</table:table></office:spreadsheet></office:body></office:document-content>',
        )
    assert [(row["B"], row["C"]) for row in XLSX.read(saved.getvalue())] == [("x", "Rope"), ("y", "Rope")]


def test_a_pdf_is_its_text():
    assert PDF.read(pdf("Minutes of 1 May", "Total: $12.50")) == "Minutes of 1 May\nTotal: $12.50"


@pytest.mark.parametrize(
    ("kind", "body", "cause"),
    [
        (PDF, pdf(), "no text layer"), (PDF, pdf("a")[:150], "PDF cannot be read"), (XLSX, workbook([["a"]])[:-40], "cut short"),
        (XLSX, workbook([{"XFD": 1}, *[[]] * 2000, ["a"]]), "spans more than"), (ICS, calendar("UID:1")[:-12], "cut short"),
        (CSV, b'a,b\n1,"x\n2,y\n', "never closed"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)  # fmt: skip
def test_what_cannot_be_read_whole_fails_with_its_cause(kind, body, cause):
    with pytest.raises(PageError, match=cause):
        kind.read(body)


def test_a_missing_library_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "python_calamine", None)
    with pytest.raises(PageError, match=r"\[documents\]"):
        formats.XLSX.read(workbook([]))


def test_a_crawl_reads_a_linked_workbook_and_pdf(project, web):
    unlabelled = {"Content-Type": "application/octet-stream"}
    web["/"] = links("/book", "/minutes")
    web["/book"] = Answer(workbook([["Name", "Price"], ["Café", 4.5]]), headers=unlabelled)
    web["/minutes"] = Answer(pdf("Total: $12.50", "Signed"), headers=unlabelled)
    project.site(r"""
        start: URL/
        pages:
          home: {follow: [{css: "a[href*=book]", page: book}, {css: "a[href*=minutes]", page: minutes}]}
          book: {rows: {jmes: "[?_sheet=='s0']"}, fields: {name: {column: name}, price: {column: Price, type: price}}}
          minutes: {fields: {name: {builtin: text}, price: {regex: 'Total: (\S+)', type: price}}}
    """)
    found = {item["name"]: item["price"] for item in project.crawl()}
    assert found == {"Café": 4.5, "Total: $12.50 Signed": 12.5}


@pytest.mark.parametrize("remark", ["Exported:,2024-01-01", "# made on Monday, by hand"])
def test_a_remark_as_wide_as_the_table_is_not_its_headings(remark):
    page = Page("https://shop.test/a.csv", f"{remark}\nName,Price\nLamp,2\n".encode())
    assert page.data == [{"Name": "Lamp", "Price": "2"}]

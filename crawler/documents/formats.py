"""The formats that a page can have, and how each is recognised and read."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import Any

from crawler.documents import xml
from crawler.documents.confined import read_confined
from crawler.errors import PageError


@dataclass(frozen=True)
class Format:
    name: str
    reader: str = ""
    """`module:function` in `crawler`, imported on first use. HTML, XML and JSON are read by `Page` itself."""
    is_binary: bool = False
    """Whether its body has no encoding, and must reach the reader as it came."""
    is_confined: bool = False
    """Whether a small body may cost its reader any amount of memory or time."""

    def read(self, body: bytes) -> Any:
        """A list of objects, or the text of a PDF. A body that is not binary is UTF-8."""
        module, _, name = self.reader.partition(":")
        try:
            read: Callable[[bytes], Any] = getattr(import_module(f"crawler.{module}"), name)
            return read_confined(read, body) if self.is_confined else read(body)
        except ImportError:
            mend = "in Sitewright's folder, run: pip install '.[documents]'"
            raise PageError(f"reading {self.name} needs the documents extra; {mend}") from None
        except PageError:
            raise
        except Exception as error:  # each library has its own
            raise PageError(f"the {self.name} cannot be read: {str(error)[:200]}") from None


HTML = Format("HTML")
XML = Format("XML")
JSON = Format("JSON")
JSON_LINES = Format("JSON Lines file", "documents.json_lines:read_json_lines")
CSV = Format("CSV", "values.sheets:read_csv")
XLSX = Format("XLSX", "values.sheets:read_workbook", is_binary=True, is_confined=True)
ICS = Format("iCalendar", "documents.ical:read_calendar", is_confined=True)
PDF = Format("PDF", "documents.pdf:read_pdf", is_binary=True, is_confined=True)
ZIP = Format("zip archive", is_binary=True)
LISTS = (JSON_LINES, CSV, XLSX, ICS)

_HTML_ROOTS = ("html", "head", "body", "div", "p", "table", "ul", "meta", "h1", "script")
_START = re.compile(
    rb"(?:\xef\xbb\xbf)?\s*+(?:(?P<markup><)|(?P<pdf>%PDF-)|(?P<calendar>(?i:BEGIN:VCALENDAR))"
    rb"""|(?P<json>\{\s*+["'}]|\[\s*+(?:[\[\]{"]|-?\d|null|true|false))|(?P<archive>PK\x03\x04|\xd0\xcf\x11\xe0))"""
)
_HTML_START = re.compile(
    rb"(?:\xef\xbb\xbf)?\s*(?:<\?xml[^>]*>\s*|<!--.*?-->\s*)*+"
    rb"<(?:!doctype\s+html|html|head|body|title|meta|h1|div|p)[\s>]",
    re.I | re.S,
)
_DATA_STARTS = (b"{", b"[", b"<?xml", b"<rss", b"<feed", b"<urlset")
_SHEET_LABEL = re.compile(r"spreadsheet|excel|\.(?:xls[xmb]?|ods)(?:$|[?#&;])", re.I)
_SHEET_PART = re.compile(rb"xl/(?:_rels|workbook|worksheets|styles|theme|drawings)|opendocument\.spreadsheet")
_CSV_LABEL = re.compile(r"[/-]csv|-separated-values|ms-excel|[.=][ct]sv(?:\.gz)?(?:$|[?#&;])", re.I)
_LINES_LABEL = re.compile(r"[/.=-](?:ndjson|jsonl|json-?lines)(?:\.gz)?(?:$|[?#&;])", re.I)
_FIRST_LINE = re.compile(rb"(?:\xef\xbb\xbf)?\s*+(?P<line>[^\n]*+)\s*+(?P<next>.?)")
_NEXT_INDENTED_VALUE = re.compile(rb"\n[}\]]\s*\n[{\[]")
_FOLD = re.compile(rb"\r?\n[ \t]")


def format_of(body: bytes, content_type: str = "", url: str = "") -> Format:
    """By the body, or its first bytes, where they tell: servers label wrongly. What is nothing else is HTML."""
    start = _START.match(body)
    match start and start.lastgroup:
        case "markup":
            return XML if _is_xml(body, content_type) else HTML
        case "json":
            return JSON_LINES if _is_json_lines(body, content_type, url) else JSON
        case "pdf":
            return PDF
        case "calendar":
            return ICS
        case "archive":
            is_sheet = _SHEET_LABEL.search(content_type) or _SHEET_LABEL.search(url) or _SHEET_PART.search(body)
            return XLSX if is_sheet else ZIP if body.startswith(b"PK") else HTML
    if _CSV_LABEL.search(content_type) or _CSV_LABEL.search(url):
        return CSV
    return XML if _is_xml(body, content_type) else HTML


def is_html(body: bytes, content_type: str = "") -> bool:
    """Whether it is a web page. The Content-Type decides only where the body may be either."""
    if _HTML_START.match(body):
        return True
    start = body[:1024].removeprefix(b"\xef\xbb\xbf").lstrip()
    return "html" in content_type.lower() and b"<" in start and not start.startswith(_DATA_STARTS)


def unfolded(body: bytes) -> bytes:
    """A calendar with its lines whole. They are folded by bytes, even inside a letter, so this precedes decoding."""
    start = _START.match(body)
    return _FOLD.sub(b"", body) if start and start.lastgroup == "calendar" else body


def _is_json_lines(body: bytes, content_type: str, url: str) -> bool:
    first = _FIRST_LINE.match(body)
    assert first
    if not first["next"]:  # only its label tells of a file with one line
        return first["line"].startswith(b"{") and bool(_LINES_LABEL.search(content_type) or _LINES_LABEL.search(url))
    if first["line"].rstrip().endswith((b"}", b"]")):
        return first["next"] in b"{["  # in one value, a comma would stand between them
    return bool(_NEXT_INDENTED_VALUE.search(body))


def _is_xml(body: bytes, content_type: str) -> bool:
    root = xml.find_root(body)
    if not root or (name := root.name.lower()) in _HTML_ROOTS:
        return False
    return root.is_declared or name in xml.FEED_ROOTS or ("xml" in content_type and "html" not in content_type)

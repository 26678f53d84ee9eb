"""The formats that a page can have, and how each is recognised and read."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import Any

from crawler.documents import xml
from crawler.errors import PageError


@dataclass(frozen=True)
class Format:
    name: str
    reader: str = ""
    """`module:function` in this package, imported on first use. HTML, XML and JSON are read by `Page` itself."""
    is_binary: bool = False
    """Whether its body has no encoding, and must reach the reader as it came."""

    def read(self, body: bytes) -> Any:
        """A list of objects, or the text of a PDF. A body that is not binary is UTF-8."""
        module, _, name = self.reader.partition(":")
        try:
            read: Callable[[bytes], Any] = getattr(import_module(f"{__package__}.{module}"), name)
            return read(body)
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
CSV = Format("CSV", "sheets:read_csv")
XLSX = Format("XLSX", "sheets:read_workbook", is_binary=True)
ICS = Format("iCalendar", "ical:read_calendar")
PDF = Format("PDF", "pdf:read_pdf", is_binary=True)

_HTML_ROOTS = ("html", "head", "body", "div", "p", "table", "ul", "meta", "h1", "script")
_START = re.compile(
    rb"(?:\xef\xbb\xbf)?\s*+(?:(?P<markup><)|(?P<pdf>%PDF-)|(?P<calendar>(?i:BEGIN:VCALENDAR))"
    rb"""|(?P<json>\{\s*+["'}]|\[\s*+(?:[\[\]{"]|-?\d|null|true|false))|(?P<archive>PK\x03\x04|\xd0\xcf\x11\xe0))"""
)
_SHEET_LABEL = re.compile(r"spreadsheet|excel|\.(?:xls[xmb]?|ods)(?:$|[?#&;])", re.I)
_SHEET_PART = re.compile(rb"xl/(?:_rels|workbook|worksheets|styles|theme|drawings)|opendocument\.spreadsheet")
_CSV_LABEL = re.compile(r"[/-]csv|-separated-values|ms-excel|[.=][ct]sv(?:$|[?#&;])", re.I)


def format_of(body: bytes, content_type: str = "", url: str = "") -> Format:
    """By the body, or its first bytes, where they tell: servers label wrongly. What is nothing else is HTML."""
    start = _START.match(body)
    match start and start.lastgroup:
        case "markup":
            return XML if _is_xml(body, content_type) else HTML
        case "json":
            return JSON
        case "pdf":
            return PDF
        case "calendar":
            return ICS
        case "archive":
            is_sheet = _SHEET_LABEL.search(content_type) or _SHEET_LABEL.search(url) or _SHEET_PART.search(body)
            return XLSX if is_sheet else HTML
    if _CSV_LABEL.search(content_type) or _CSV_LABEL.search(url):
        return CSV
    return XML if _is_xml(body, content_type) else HTML


def _is_xml(body: bytes, content_type: str) -> bool:
    root = xml.find_root(body)
    if not root or (name := root.name.lower()) in _HTML_ROOTS:
        return False
    return root.is_declared or name in xml.FEED_ROOTS or ("xml" in content_type and "html" not in content_type)

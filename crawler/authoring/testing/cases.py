"""A site's saved pages. Each is two files: its body, and its request with what is expected of it."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from crawler.documents import formats
from crawler.documents.page import Page
from crawler.errors import InputError
from crawler.items import Item, Values
from crawler.tasks import Kind, ListPosition, Task

_SUFFIX = ".expected.json"
_ENDINGS = {
    formats.XML: "xml",
    formats.JSON: "json",
    formats.JSON_LINES: "jsonl",
    formats.CSV: "csv",
    formats.XLSX: "xlsx",
    formats.ICS: "ics",
    formats.PDF: "pdf",
    formats.ZIP: "zip",
}


class Source(msgspec.Struct, omit_defaults=True, forbid_unknown_fields=True):
    """All that reading a page depends on, besides its body and the site file."""

    page_type: str
    url: str
    file: str
    fetched_at: int = 0
    """In seconds since 1970. "Yesterday" and `{today}` count from it."""
    status: int = 200
    encoding: str | None = None
    headers: dict[str, str] = {}
    depth: int = 0
    request_url: str | None = None
    """Where that redirected to `url`."""
    request_body: str | None = None
    request_headers: dict[str, str] | None = None
    data: Values | None = None
    helpers: Values | None = None
    row: Values | None = None
    """The list's row that was carried to it."""
    position: ListPosition | None = None
    """In its list, unless it is the first page."""


class Outcome(msgspec.Struct):
    items: list[Values] = []
    links: list[Values] = []


class _File(Outcome, kw_only=True):
    source: Source


@dataclass
class Case:
    name: str
    source: Source
    body: bytes
    expected: Outcome

    def page(self) -> Page:
        source = self.source
        page = Page(
            source.url, self.body, source.headers, status=source.status, encoding=source.encoding, depth=source.depth
        )
        page.fetched_at = source.fetched_at
        return page

    def task(self) -> Task:
        source = self.source
        task = Task(self.name, source.request_url or source.url, source.page_type, depth=source.depth)
        task.body = source.request_body
        task.headers = source.request_headers
        task.data = source.data
        task.helpers = source.helpers
        if source.row is not None:
            task.row = Item(source.page_type, "", source.url, source.row)
        if source.position:
            task.kind = Kind.NEXT
            task.position = source.position
        return task


def ending_of(page: Page) -> str:
    return _ENDINGS.get(page.format, "html")


def load_cases(folder: Path) -> list[Case]:
    return [_load(path) for path in sorted(folder.glob(f"*{_SUFFIX}"))]


def _load(path: Path) -> Case:
    try:
        saved = msgspec.convert(json.loads(path.read_bytes()), _File)
        body = path.with_name(saved.source.file).read_bytes()
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: {error}") from None
    return Case(path.name.removesuffix(_SUFFIX), saved.source, body, Outcome(saved.items, saved.links))


def save_case(folder: Path, case: Case) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    if not (attributes := folder / ".gitattributes").exists():
        attributes.write_text("* -text\n")  # or git may change the pages' line ends
    (folder / case.source.file).write_bytes(case.body)
    saved: dict[str, Any] = {"source": msgspec.to_builtins(case.source), **msgspec.structs.asdict(case.expected)}
    text = json.dumps(saved, indent=2, ensure_ascii=False) + "\n"
    (folder / f"{case.name}{_SUFFIX}").write_bytes(text.encode(errors="backslashreplace"))

"""One export: which of a site's rows, and into which files."""

import re
import sys
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import closing, nullcontext
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial

from pydantic import TypeAdapter, ValidationError

from crawler.config.types import Seconds, suggestion
from crawler.errors import InputError
from crawler.export.csv_file import CsvOptions
from crawler.export.formats import SCHEMALESS, STANDARD_OUTPUT, writer_for
from crawler.export.preview import bare_address
from crawler.export.table import Spool, Table
from crawler.export.whole_files import WholeFiles, explaining_write_errors
from crawler.items import Change, StoredItem, Values, digest, from_datetime
from crawler.runs.records import runs_of
from crawler.store import Store

START = "{start}"
ITEM_BOOKKEEPING = tuple(StoredItem("", "", "", {}, 0, 0, 0).exported(""))
CHANGE_COLUMNS = tuple(Change("", "", "", "", 0, "", None, None).exported())
_MAX_NAME_BYTES = 100
_RESERVED_ON_WINDOWS = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.I)


@dataclass(frozen=True)
class Selection:
    site: str
    page: str | None = None
    since: int | None = None
    changes: bool = False


@dataclass
class Exported:
    rows: int = 0
    paths: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)


def parse_since(text: str, now: int) -> int:
    """An ISO date or time, which is UTC unless it says otherwise, or an age such as `7d`."""
    try:
        moment = datetime.fromisoformat(text.strip())
        return from_datetime(moment if moment.tzinfo else moment.replace(tzinfo=UTC))
    except ValueError:
        pass
    try:
        if text.strip()[-1:].isalpha():  # a bare number could be a year
            return max(0, now - int(TypeAdapter(Seconds).validate_python(text) * 1000))
    except (ValidationError, OverflowError):
        pass
    raise InputError(f"--since {text}: expected a date (2025-03-31), a time (2025-03-31T18:00) or an age (12h, 7d, 2w)")


def export(
    store: Store, selection: Selection, path: str, format_name: str, csv_options: CsvOptions | None = None
) -> Exported:
    write = writer_for(format_name, csv_options)
    _check_page(store, selection)
    is_split = START in path
    done = Exported()

    def read() -> Iterator[tuple[list[Values], list[str]]]:
        for rows, starts in _read(store, selection, is_split):
            done.rows += len(rows)
            yield rows, starts

    label = "standard output" if path == STANDARD_OUTPUT else path
    with explaining_write_errors(label), closing(Spool()) as spool, WholeFiles() as files:
        if format_name in SCHEMALESS and not is_split:
            tables = {path: Table((), lambda: (rows for rows, _ in read()))}
        else:
            for rows, starts in read():
                for row, start in zip(rows, starts, strict=True):
                    spool.add(row, start)
            columns = spool.columns(CHANGE_COLUMNS if selection.changes else ITEM_BOOKKEEPING)
            names = file_names(spool.groups()) if is_split else {"": ""}
            tables = {
                path.replace(START, name): Table(columns, partial(spool.batches, start))
                for start, name in names.items()
            }
        for target, table in tables.items():
            with nullcontext(sys.stdout.buffer) if target == STANDARD_OUTPUT else files.open(target) as file:
                done.notices += write(file, table)
                file.flush()
            done.paths.append(target)
    return done


def _read(store: Store, selection: Selection, with_starts: bool) -> Iterator[tuple[list[Values], list[str]]]:
    """Batches of rows, and the start URL of each row where that is wanted."""
    site = selection.site
    if selection.changes:
        for changes in store.scan_changes(site, page=selection.page, since=selection.since):
            owners = store.get_items(site, {change.key for change in changes}) if with_starts else {}
            starts = [owners[change.key].start if change.key in owners else "" for change in changes]
            yield [change.exported() for change in changes], starts
    else:
        for items in store.scan_items(site, page=selection.page, since=selection.since):
            yield [item.exported(site) for item in items], [item.start if with_starts else "" for item in items]


def _check_page(store: Store, selection: Selection) -> None:
    page = selection.page
    if page is None:
        return
    known = list({name: None for run in runs_of(store, selection.site) for name in run.fields})
    if known and page not in known and not next(store.scan_items(selection.site, page=page), None):
        raise InputError(f"--page {page}: {selection.site} has no such page type; {suggestion(page, known)}")


def file_names(starts: Collection[str]) -> dict[str, str]:
    """For each start URL, a name that every file system takes and tells apart from the others."""
    names = {start: _file_name(start) for start in starts}
    uses = Counter(name.casefold() for name in names.values())
    return {
        start: name if uses[name.casefold()] == 1 else f"{name}-{digest(start)[:10]}" for start, name in names.items()
    }


def _file_name(start: str) -> str:
    name = re.sub(r"\.{2,}|[^\w.-]+", "_", bare_address(start))
    name = name.encode()[:_MAX_NAME_BYTES].decode(errors="ignore").strip("._-") or "unknown"
    return "_" + name if _RESERVED_ON_WINDOWS.match(name) else name

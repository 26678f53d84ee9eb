"""One export: the selected rows of one or more sites, into files."""

import re
import sys
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import AbstractContextManager, closing, nullcontext
from dataclasses import dataclass, field
from functools import partial
from typing import IO

from crawler.errors import InputError
from crawler.export.csv_file import CsvOptions
from crawler.export.formats import ARCHIVES, POSTGRESQL, SCHEMALESS, STANDARD_OUTPUT, Writer, missing_extra, writer_for
from crawler.export.preview import bare_address
from crawler.export.selection import Batch, Selection, check_names, read
from crawler.export.table import Spool, Table
from crawler.export.whole_files import WholeFiles, explaining_write_errors
from crawler.items import digest
from crawler.store import Store

START = "{start}"
SITE = "{site}"
_MAX_NAME_BYTES = 100
_RESERVED_ON_WINDOWS = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.I)


@dataclass
class Exported:
    rows: int = 0
    paths: list[str] = field(default_factory=list)
    """Files, or tables."""
    notices: list[str] = field(default_factory=list)


def export(
    store: Store,
    selections: Selection | Sequence[Selection],
    path: str,
    format_name: str,
    csv_options: CsvOptions | None = None,
) -> Exported:
    """Several sites share a file, unless its name holds `{site}`."""
    selections, done = [selections] if isinstance(selections, Selection) else list(selections), Exported()
    check_names(store, selections)
    if format_name == POSTGRESQL:
        _to_postgresql(store, selections, path, done)
        return done
    names = file_names([selection.site for selection in selections])
    targets = (
        {path.replace(SITE, names[each.site]): [each] for each in selections} if SITE in path else {path: selections}
    )
    with explaining_write_errors("standard output" if path == STANDARD_OUTPUT else path), WholeFiles() as files:
        for target, some in targets.items():
            if format_name in ARCHIVES:
                _write_pages(store, some, files, target, format_name, done)
            else:
                _write_rows(store, some, files, target, writer_for(format_name, csv_options), format_name, done)
    return done


def _write_rows(
    store: Store,
    selections: list[Selection],
    files: WholeFiles,
    path: str,
    write: Writer,
    format_name: str,
    done: Exported,
) -> None:
    def batches() -> Iterator[Batch]:
        for selection in selections:
            for batch in read(store, selection):
                done.rows += len(batch.rows)
                yield batch

    is_split = START in path
    with closing(Spool()) as spool:
        if format_name in SCHEMALESS and not is_split:
            tables = {path: Table((), lambda: (batch.rows for batch in batches()))}
        else:
            for batch in batches():
                for row, start in zip(batch.rows, batch.starts, strict=True):
                    spool.add(row, start if is_split else "")
            columns = spool.columns(selections[0].last_columns)
            names = file_names(spool.groups()) if is_split else {"": ""}
            tables = {
                path.replace(START, name): Table(columns, partial(spool.batches, start))
                for start, name in names.items()
            }
        for target, table in tables.items():
            with _open(files, target) as file:
                done.notices += write(file, table)
                file.flush()
            done.paths.append(target)


def _write_pages(
    store: Store, selections: list[Selection], files: WholeFiles, path: str, format_name: str, done: Exported
) -> None:
    from crawler.snapshots.warc import write_warc

    first = selections[0]
    given = {"--changes": first.changes, "--live": first.live, "--as-of": first.as_of, "--fields": first.fields}
    if wrong := [option for option, value in (given | {START: START in path}).items() if value]:
        raise InputError(f"{wrong[0]} is for items; a WARC file holds pages, which --page and --since choose")
    with _open(files, path) as file:
        for each in selections:
            done.rows += write_warc(
                store, each.site, file, page=each.page, since=each.since, compress=format_name != "warc"
            )
        file.flush()
    done.paths.append(path)


def _to_postgresql(store: Store, selections: list[Selection], url: str, done: Exported) -> None:
    try:
        from crawler.export.postgresql import connected, upsert
    except ImportError as error:
        raise missing_extra("PostgreSQL needs", error, "sql") from None
    with explaining_write_errors("the temporary folder"), connected(url) as database:
        for selection in selections:
            table, rows, notices = upsert(database, store, selection)
            done.rows, done.paths, done.notices = done.rows + rows, [*done.paths, table], [*done.notices, *notices]


def _open(files: WholeFiles, path: str) -> AbstractContextManager[IO[bytes]]:
    return nullcontext(sys.stdout.buffer) if path == STANDARD_OUTPUT else files.open(path)


def file_names(starts: Collection[str]) -> dict[str, str]:
    """For each start URL or site, a name that every file system takes and tells apart from the others."""
    names = {start: _file_name(start) for start in starts}
    uses = Counter(name.casefold() for name in names.values())
    return {
        start: name if uses[name.casefold()] == 1 else f"{name}-{digest(start)[:10]}" for start, name in names.items()
    }


def _file_name(start: str) -> str:
    name = re.sub(r"\.{2,}|[^\w.-]+", "_", bare_address(start))
    name = name.encode()[:_MAX_NAME_BYTES].decode(errors="ignore").strip("._-") or "unknown"
    return "_" + name if _RESERVED_ON_WINDOWS.match(name) else name

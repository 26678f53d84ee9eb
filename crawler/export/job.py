"""One export: the selected rows of one or more sites, into files."""

import re
import sys
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from dataclasses import dataclass, field
from functools import partial
from typing import IO

from crawler.errors import InputError
from crawler.export.csv_file import CsvOptions
from crawler.export.formats import ARCHIVES, POSTGRESQL, SCHEMALESS, STANDARD_OUTPUT, Writer, missing_extra, writer_for
from crawler.export.layout import column_names, declared_shapes, site_shapes
from crawler.export.preview import bare_address
from crawler.export.selection import Batch, Selection, check_names, read
from crawler.export.shapes import LeftOut
from crawler.export.table import Spool, Table
from crawler.export.whole_files import WholeFiles, explaining_write_errors
from crawler.items import Values, digest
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

    @property
    def left_out(self) -> list[str]:
        """The notices of values that their column's type could not hold."""
        return [notice for notice in self.notices if isinstance(notice, LeftOut)]


def export(
    store: Store,
    selections: Selection | Sequence[Selection],
    path: str,
    format_name: str,
    csv_options: CsvOptions | None = None,
) -> Exported:
    """Several sites share a file, unless its name holds `{site}`."""
    selections = [selections] if isinstance(selections, Selection) else list(selections)
    done = Exported()
    check_names(store, selections)
    if format_name == POSTGRESQL:
        _to_postgresql(store, selections, path, done)
        return done
    with _writing(path) as files:
        for target, some in _targets(path, selections).items():
            if format_name in ARCHIVES:
                _write_pages(store, some, files, target, format_name, done)
            else:
                _write_rows(store, some, files, target, writer_for(format_name, csv_options), format_name, done)
    return done


def export_events(
    store: Store, selections: Sequence[Selection], after: int | None, path: str, format_name: str
) -> Exported:
    """All of a site's events from `after` on, since a reader that missed one would go wrong."""
    if selections[0] != Selection(selections[0].site):
        raise InputError("--events gives every event; only --after chooses among them")
    if format_name not in SCHEMALESS or START in path:
        raise InputError("--events: expected a .jsonl or .json file, without {start}")
    if after is not None and len(selections) > 1:
        raise InputError("--after: each site numbers its own events, so name one")
    done = Exported()

    def batches(some: Sequence[Selection]) -> Iterator[list[Values]]:
        for each in some:
            for events in store.scan_events(each.site, after=after):
                done.rows += len(events)
                yield [event.exported(each.site) for event in events]

    with _writing(path) as files:
        for target, some in _targets(path, selections).items():
            with _open(files, target) as file:
                writer_for(format_name)(file, Table((), partial(batches, some)))
                file.flush()
            done.paths.append(target)
    return done


def _targets(path: str, selections: Sequence[Selection]) -> dict[str, list[Selection]]:
    if SITE not in path:
        return {path: list(selections)}
    names = file_names([selection.site for selection in selections])
    return {path.replace(SITE, names[each.site]): [each] for each in selections}


@contextmanager
def _writing(path: str) -> Iterator[WholeFiles]:
    with explaining_write_errors("standard output" if path == STANDARD_OUTPUT else path), WholeFiles() as files:
        yield files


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
            if format_name == "parquet":
                shapes = site_shapes(store, selections)
                seen = [*shapes.names(), *spool.columns()]
            else:
                shapes = declared_shapes(store, selections)
                seen = [*spool.columns(), *shapes.names()]
            columns = column_names(seen, selections[0])
            names = file_names(spool.groups()) if is_split else {"": ""}
            tables = {
                path.replace(START, name): Table(columns, partial(spool.batches, start), shapes)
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
            done.rows += rows
            done.paths.append(table)
            done.notices += notices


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

"""`scrapy export`"""

import argparse
import gc
import sys
from typing import TYPE_CHECKING

from crawler import commands
from crawler.errors import InputError
from crawler.logs import printable
from crawler.words import counted

if TYPE_CHECKING:
    from crawler.export.csv_file import CsvOptions
    from crawler.export.job import Exported

_SELECTING = ("page", "since", "changes", "live", "as_of", "fields", "events", "after")


class Export(commands.Command):
    """Write stored items as JSON Lines, JSON, CSV, XLSX or Parquet, or into PostgreSQL; or kept pages as WARC

    Exits with 3 if a value did not fit its column's type, and was left empty.
    """

    usage = (
        "SITE | --all [-O FILE] [--live] [--fields A,B] [--page PAGE] [--since TIME] [--as-of TIME] "
        "[--changes | --events [--after SEQ]]"
    )
    arguments = (0, None)

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        parser.add_argument(
            "-O",
            "--output",
            default="-",
            metavar="FILE",
            help="a .jsonl, .json, .csv, .xlsx, .parquet or .warc.gz file, which is replaced, or a postgresql:// URL; "
            "{site} or {start} in a name gives a file for each site or start URL "
            "(default: JSON Lines on standard output)",
        )
        parser.add_argument("--all", action="store_true", help="every site that has stored items")
        parser.add_argument("--live", action="store_true", help="leave out items that are gone")
        parser.add_argument("--fields", metavar="A,B", help="only these columns, in this order")
        parser.add_argument("--page", help="only the items of this page type")
        parser.add_argument(
            "--since",
            metavar="TIME",
            help="only what is new, changed, gone or back since a date or time (2025-03-31T18:00, UTC) or an age (7d)",
        )
        parser.add_argument("--as-of", metavar="TIME", help="the items as they were then; a date means that day's end")
        parser.add_argument("--changes", action="store_true", help="the changes of values instead of the items")
        parser.add_argument("--events", action="store_true", help="all that has changed the export, in order")
        parser.add_argument("--after", type=int, metavar="SEQ", help="only the events with a higher seq")
        csv = parser.add_argument_group("CSV Options")
        csv.add_argument("--separator", metavar="CHAR", help="one character, or 'tab' (default: a comma)")
        csv.add_argument("--encoding", help="default: UTF-8, in a file with the byte order mark that Excel needs")
        csv.add_argument("--quoting", type=str.lower, help="minimal (default), all, nonnumeric or none")
        csv.add_argument("--no-header", dest="header", action="store_false", default=None, help="leave out the header")

    def execute(self, args: list[str], opts: argparse.Namespace) -> int:
        from crawler.export.formats import STANDARD_OUTPUT, parse_output

        if bool(args) == opts.all:
            raise InputError(f"name a site, or give --all\nusage: scrapy export {self.usage}")
        path, format_name = parse_output(opts.output)
        csv = _csv_options(opts, format_name, to_file=path != STANDARD_OUTPUT)
        gc.set_threshold(100_000)  # rows hold no cycles, and each batch would set off several collections
        options = {name: getattr(opts, name) for name in _SELECTING}
        done = self.project.export(args or None, opts.output, csv=csv, **options)
        for notice in dict.fromkeys(done.notices):
            print(printable(f"Note: {notice}."), file=sys.stderr)
        if path != STANDARD_OUTPUT:
            print(_summary(done, path, format_name, opts), file=sys.stderr)
        return 3 if done.left_out else 0


def _summary(done: "Exported", path: str, format_name: str, opts: argparse.Namespace) -> str:
    from crawler.export.formats import ARCHIVES, POSTGRESQL

    noun = "event" if opts.events else "change" if opts.changes else "item"
    if format_name in ARCHIVES:
        noun = "page"
    if format_name == POSTGRESQL:
        place = f"the table {done.paths[0]}" if len(done.paths) == 1 else f"{len(done.paths):,} tables"
    else:
        place = done.paths[0] if len(done.paths) == 1 else f"{len(done.paths):,} files named like {path}"
    return f"Wrote {counted(done.rows, noun)} to {place}"


def _csv_options(opts: argparse.Namespace, format_name: str, *, to_file: bool) -> "CsvOptions":
    from crawler.export.csv_file import CsvOptions

    names = ("separator", "encoding", "quoting", "header")
    given = {name: value for name in names if (value := getattr(opts, name)) is not None}
    if given and format_name != "csv":
        option = next(iter(given)).replace("header", "no-header")
        raise InputError(f"--{option} is for CSV; give -O FILE.csv, or -O -:csv for standard output")
    return CsvOptions(**given if to_file else {"encoding": "utf-8", **given})

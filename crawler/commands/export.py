"""`scrapy export`"""

import argparse
import gc
import sys
from typing import TYPE_CHECKING

from crawler import commands
from crawler.errors import InputError

if TYPE_CHECKING:
    from crawler.export.csv_file import CsvOptions


class Export(commands.Command):
    """Write a site's stored items as JSON Lines, JSON, CSV, XLSX or Parquet"""

    usage = "SITE [-O FILE] [--page PAGE] [--since TIME] [--changes]"
    arguments = (1, 1)

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        parser.add_argument(
            "-O",
            "--output",
            default="-",
            metavar="FILE",
            help="a .jsonl, .json, .csv, .xlsx or .parquet file, which is replaced; {start} in its name gives a file "
            "for each start URL (default: JSON Lines on standard output)",
        )
        parser.add_argument("--page", help="only the items of this page type")
        parser.add_argument(
            "--since",
            metavar="TIME",
            help="only what is new, changed or gone since a date or time (2025-03-31T18:00, UTC) or an age (7d)",
        )
        parser.add_argument("--changes", action="store_true", help="the changes of values instead of the items")
        csv = parser.add_argument_group("CSV Options")
        csv.add_argument("--separator", metavar="CHAR", help="one character, or 'tab' (default: a comma)")
        csv.add_argument("--encoding", help="default: UTF-8, in a file with the byte order mark that Excel needs")
        csv.add_argument("--quoting", type=str.lower, help="minimal (default), all, nonnumeric or none")
        csv.add_argument("--no-header", dest="header", action="store_false", default=None, help="leave out the header")

    def execute(self, args: list[str], opts: argparse.Namespace) -> None:
        from crawler.export.formats import STANDARD_OUTPUT, parse_output
        from crawler.export.job import Selection, export, parse_since

        path, format_name = parse_output(opts.output)
        csv_options = _csv_options(opts, format_name, to_file=path != STANDARD_OUTPUT)
        gc.set_threshold(100_000)  # rows hold no cycles, and each batch would set off several collections
        with self.open_store() as store:
            since = None if opts.since is None else parse_since(opts.since, store.now())
            selection = Selection(self.stored_name(args[0], store), opts.page, since, opts.changes)
            done = export(store, selection, path, format_name, csv_options)
        for notice in dict.fromkeys(done.notices):
            print(f"Note: {notice}.", file=sys.stderr)
        if path != STANDARD_OUTPUT:
            noun = ("change" if opts.changes else "item") + ("" if done.rows == 1 else "s")
            place = done.paths[0] if len(done.paths) == 1 else f"{len(done.paths):,} files named like {path}"
            print(f"Wrote {done.rows:,} {noun} to {place}", file=sys.stderr)


def _csv_options(opts: argparse.Namespace, format_name: str, *, to_file: bool) -> "CsvOptions":
    from crawler.export.csv_file import CsvOptions

    names = ("separator", "encoding", "quoting", "header")
    given = {name: value for name in names if (value := getattr(opts, name)) is not None}
    if given and format_name != "csv":
        option = next(iter(given)).replace("header", "no-header")
        raise InputError(f"--{option} is for CSV; give -O FILE.csv, or -O -:csv for standard output")
    return CsvOptions(**given if to_file else {"encoding": "utf-8", **given})

"""The export formats by name."""

from collections.abc import Callable
from functools import partial
from typing import IO

from crawler.errors import InputError
from crawler.export.csv_file import CsvOptions, write_csv
from crawler.export.json_files import write_json, write_json_lines
from crawler.export.table import Table

Writer = Callable[[IO[bytes], Table], list[str]]
"""Writes a table, and gives what the user should know about how it was written."""
FORMATS = ("jsonl", "json", "csv", "xlsx", "parquet")
SCHEMALESS = ("jsonl", "json")
_OTHER_NAMES = {"jl": "jsonl", "ndjson": "jsonl", "jsonlines": "jsonl"}
STANDARD_OUTPUT = "-"


def parse_output(text: str) -> tuple[str, str]:
    """The path and format that FILE stands for. As in Scrapy, `PATH:FORMAT` names the format outright."""
    if text == STANDARD_OUTPUT:
        return text, "jsonl"
    for mark in ":.":
        path, found, ending = text.rpartition(mark)
        name = _OTHER_NAMES.get(ending.lower(), ending.lower())
        if found and path and name in FORMATS:
            return path if mark == ":" else text, name
    endings = ", ".join(f".{name}" for name in FORMATS)
    raise InputError(f"-O {text}: the file's ending chooses the format; expected one of {endings}")


def writer_for(name: str, csv_options: CsvOptions | None = None) -> Writer:
    try:
        if name == "xlsx":
            from crawler.export.xlsx_file import write_xlsx

            return write_xlsx
        if name == "parquet":
            from crawler.export.parquet_file import write_parquet

            return write_parquet
    except ImportError as error:
        raise InputError(
            f".{name} files need {(error.name or 'a package').partition('.')[0]}, which comes with the export extra: "
            "run pip install '.[export]' in Sitewright's checkout, or pip install pyarrow xlsxwriter"
        ) from None
    if name == "csv":
        return partial(write_csv, options=csv_options or CsvOptions())
    return write_json if name == "json" else write_json_lines

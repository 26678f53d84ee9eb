"""The export formats by name."""

import re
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
ARCHIVES = ("warc.gz", "warc")
"""These hold kept pages, not items."""
POSTGRESQL = "postgresql"
_OTHER_NAMES = {"jl": "jsonl", "ndjson": "jsonl", "jsonlines": "jsonl"}
STANDARD_OUTPUT = "-"


def parse_output(text: str) -> tuple[str, str]:
    """The path and format that FILE stands for. As in Scrapy, `PATH:FORMAT` names the format outright."""
    if text == STANDARD_OUTPUT:
        return text, "jsonl"
    if re.match(r"postgres(ql)?(\+\w+)?://", text, re.I):
        return f"{POSTGRESQL}://{text.partition('://')[2]}", POSTGRESQL
    if scheme := re.match(r"(\w[\w+]+)://", text):
        raise InputError(f"-O {scheme[0]}…: expected a file, or a postgresql:// URL")
    for name in ARCHIVES:
        if text.lower().endswith((f".{name}", f":{name}")):
            return text if text[-len(name) - 1] == "." else text[: -len(name) - 1], name
    for mark in ":.":
        path, found, ending = text.rpartition(mark)
        name = _OTHER_NAMES.get(ending.lower(), ending.lower())
        if found and path and name in FORMATS:
            return path if mark == ":" else text, name
    endings = ", ".join(f".{name}" for name in (*FORMATS, *ARCHIVES))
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
        raise missing_extra(f".{name} files need", error, "export") from None
    if name == "csv":
        return partial(write_csv, options=csv_options or CsvOptions())
    return write_json if name == "json" else write_json_lines


def missing_extra(lead: str, error: ImportError, extra: str) -> InputError:
    packages = {"export": "pyarrow xlsxwriter", "sql": "'psycopg[binary]'"}[extra]
    return InputError(
        f"{lead} {(error.name or 'a package').partition('.')[0]}, which comes with the {extra} extra: "
        f"run pip install '.[{extra}]' in Sitewright's checkout, or pip install {packages}"
    )

"""JSON Lines and JSON, which need no columns and so go straight from the store to the file."""

from typing import IO

import orjson

from crawler.export.table import Table


def write_json_lines(file: IO[bytes], table: Table) -> list[str]:
    for rows in table.batches():
        file.writelines(orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE) for row in rows)
    return []


def write_json(file: IO[bytes], table: Table) -> list[str]:
    file.write(b"[")
    separator = b"\n"
    for rows in table.batches():
        for row in rows:
            file.write(separator + orjson.dumps(row))
            separator = b",\n"
    file.write(b"\n]\n")
    return []

"""Parquet, with a real type for each column."""

from collections.abc import Callable
from datetime import date, datetime
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq

from crawler.export.shapes import Shape, Type, shapes_of
from crawler.export.table import Table, as_text

_ROW_GROUP_BYTES = 16 * 1024**2
_SCALARS: dict[Type, tuple[Any, Callable[[Any], Any]]] = {
    Type.TEXT: (pa.string(), as_text),
    Type.BOOL: (pa.bool_(), bool),
    Type.INT: (pa.int64(), int),
    Type.FLOAT: (pa.float64(), float),
    Type.DATE: (pa.date32(), date.fromisoformat),
    Type.TIME: (pa.timestamp("ms", "UTC"), datetime.fromisoformat),
}


def write_parquet(file: IO[bytes], table: Table) -> list[str]:
    plans = {name: _plan(shape) for name, shape in shapes_of(table).items()}
    schema = pa.schema([(name, kind) for name, (kind, _) in plans.items()])
    with pq.ParquetWriter(file, schema, compression="zstd") as writer:
        group, size = [], 0
        for rows in table.batches():
            columns = [
                pa.array([None if (value := row.get(name)) is None else convert(value) for row in rows], kind)
                for name, (kind, convert) in plans.items()
            ]
            group.append(pa.record_batch(columns, schema=schema))
            if (size := size + group[-1].nbytes) >= _ROW_GROUP_BYTES:
                writer.write_table(pa.Table.from_batches(group))
                group, size = [], 0
        if group:
            writer.write_table(pa.Table.from_batches(group))
    return []


def _plan(shape: Shape) -> tuple[Any, Callable[[Any], Any]]:
    """The Arrow type, and what makes a value that is not null fit it."""
    if shape.type is Type.LIST:
        kind, convert = _plan(shape.element or Shape())
        return pa.list_(kind), lambda values: [None if value is None else convert(value) for value in values]
    if shape.type is Type.OBJECT:
        plans = {key: _plan(member) for key, member in shape.members.items()}
        return (
            pa.struct([(key, kind) for key, (kind, _) in plans.items()]),
            lambda members: {key: plans[key][1](value) for key, value in members.items() if value is not None},
        )
    return _SCALARS[shape.type]

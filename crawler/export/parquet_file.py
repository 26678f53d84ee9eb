"""Parquet, with a real type for each column."""

from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq

from crawler.export.shapes import CONVERTERS, Converter, Misfits, Shape, Type, of_kind
from crawler.export.table import Table

_ROW_GROUP_BYTES = 16 * 1024**2
_SCALARS: dict[Type, Any] = {
    Type.TEXT: pa.string(),
    Type.BOOL: pa.bool_(),
    Type.INT: pa.int64(),
    Type.FLOAT: pa.float64(),
    Type.DATE: pa.date32(),
    Type.TIME: pa.timestamp("ms", "UTC"),
}


def write_parquet(file: IO[bytes], table: Table) -> list[str]:
    shapes = table.shapes.see(table.batches())
    plans = {name: _plan(shapes[name]) for name in table.columns}
    misfits = Misfits()
    schema = pa.schema([(name, kind) for name, (kind, _) in plans.items()])
    with pq.ParquetWriter(file, schema, compression="zstd") as writer:
        group = []
        size = 0
        for rows in table.batches():
            columns = [
                pa.array([misfits.cell(name, row.get(name), convert) for row in rows], kind)
                for name, (kind, convert) in plans.items()
            ]
            group.append(pa.record_batch(columns, schema=schema))
            if (size := size + group[-1].nbytes) >= _ROW_GROUP_BYTES:
                writer.write_table(pa.Table.from_batches(group))
                group = []
                size = 0
        if group:
            writer.write_table(pa.Table.from_batches(group))
    return misfits.notices(lambda name: plans[name][0])


def _plan(shape: Shape) -> tuple[Any, Converter]:
    """The Arrow type, and what makes a value that is not null fit it."""
    if shape.type is Type.LIST:
        kind, convert = _plan(shape.element or Shape())
        return pa.list_(kind), lambda values: [None if one is None else convert(one) for one in of_kind(list, values)]
    if shape.type is Type.OBJECT:
        plans = {key: _plan(member) for key, member in shape.members.items()}
        return (
            pa.struct([(key, kind) for key, (kind, _) in plans.items()]),
            lambda members: {key: plans[key][1](one) for key, one in of_kind(dict, members).items() if one is not None},
        )
    return _SCALARS[shape.type], CONVERTERS[shape.type]

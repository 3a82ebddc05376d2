"""Parquet files."""

from ml.cells.values import as_text
from ml.messages import InputError, quote
from ml.tables.header import name_columns
from ml.tables.layout import BATCH_CELLS
from ml.tables.options import ReadOptions
from ml.tables.table import CellsBuilder, Table


def read_parquet(data: bytes, options: ReadOptions) -> Table:
    try:
        import pyarrow.parquet  # It starts threads, which a process that forks readers must not have.
    except ModuleNotFoundError:
        raise InputError("needs_pyarrow", "To read Parquet, the light install needs `pip install pyarrow`.") from None

    table = Table({})
    try:
        file = pyarrow.parquet.ParquetFile(pyarrow.BufferReader(data), pre_buffer=False)
        outline, fields = file.metadata, file.schema_arrow
        options.limits.check_shape(outline.num_rows, len(fields))
        options.limits.check_bytes(sum(outline.row_group(at).total_byte_size for at in range(outline.num_row_groups)))
        for field in fields:
            is_list = pyarrow.types.is_list(field.type) or pyarrow.types.is_large_list(field.type)
            if pyarrow.types.is_nested(field.type.value_type if is_list else field.type):
                raise InputError("nested_column", f"Column {quote(field.name)} holds records, not cells.")
        builders = {name: CellsBuilder() for name in name_columns(fields.names, table)}
        for batch in file.iter_batches(max(BATCH_CELLS // max(len(fields), 1), 1), use_threads=False):
            for builder, column in zip(builders.values(), batch.columns, strict=True):
                if pyarrow.types.is_float32(column.type):  # Through text, or 0.1 would become 0.10000000149.
                    column = column.cast(pyarrow.string()).cast(pyarrow.float64())
                elif pyarrow.types.is_binary(column.type):
                    column = column.cast(pyarrow.string())
                builder.extend(map(as_text, column.to_pylist()))
    except (pyarrow.ArrowException, OSError, ValueError, OverflowError):
        raise InputError("unreadable_file", "The Parquet file is damaged.") from None
    table.columns.update({name: builder.build() for name, builder in builders.items()})
    return table

"""Parquet files, whose columns come with their types."""

import io
from pathlib import Path

import numpy as np
import pandas as pd

from geospiza.core.extras import needs_extra
from geospiza.files.columns import numbers_of, text_of
from geospiza.files.table_options import TableError, TableOptions, check_size, find_name


def read_parquet(path: Path, options: TableOptions) -> pd.DataFrame:
    """Return the table, indexed by its rows from 1. An index with a name becomes a column."""
    with needs_extra("learn"):
        import pyarrow
        import pyarrow.parquet

    try:
        with pyarrow.parquet.ParquetFile(path) as file:
            about = file.metadata
            groups = map(about.row_group, range(about.num_row_groups))
            # Repeated values take next to no room in the file, but a byte or more each once read.
            packed = sum(group.total_byte_size for group in groups)
            check_size(path, max(packed, about.num_rows * about.num_columns))
            table = file.read().to_pandas(integer_object_nulls=True)
    except (pyarrow.ArrowException, OSError) as error:
        raise TableError(f"{path} is not a parquet file, or is damaged ({error})") from None
    named = [name for name in table.index.names if name is not None and name not in table]
    table = (table.reset_index(named) if named else table).rename(columns=str)
    if table.empty:
        raise TableError(f"{path} has no rows")
    table.index = pd.RangeIndex(1, len(table) + 1, name="row")
    table = table.drop(index=list(options.skip_lines), errors="ignore")
    table.attrs = {"source": str(path)}
    text, numbers = (
        {find_name(list(table), name, str(path)) for name in names}
        for names in (options.text, options.numbers)
    )
    for name, column in table.items():
        if options.missing:
            column = column.mask(column.map(text_of, na_action="ignore").isin(options.missing))
        is_number = pd.api.types.infer_dtype(column) in ("decimal", "floating", "integer")
        if name in text and is_number:
            column = column.astype(object).map(text_of, na_action="ignore")
        elif name in numbers or (is_number and _fits_floats(column)):
            column = pd.Series(numbers_of(column), column.index)
        table[name] = column
    return table


def _fits_floats(column: pd.Series) -> bool:
    """Return whether numbers that NumPy has no type for, such as decimals, lose no whole digit."""
    return not (isinstance(column.dtype, np.dtype) and column.dtype != object) and not (
        (column.dropna().abs() >= 2**53).any()
    )


def as_parquet(table: pd.DataFrame) -> bytes:
    """Return a parquet file. A column of several types becomes text."""
    with needs_extra("learn"):
        import pyarrow

    table, content = table.rename(columns=str), io.BytesIO()
    for name, column in table.items():
        try:
            pyarrow.array(column, from_pandas=True)
        except (pyarrow.ArrowException, OverflowError):
            table[name] = column.map(str, na_action="ignore")
    table.to_parquet(content, engine="pyarrow", index=False)
    return content.getvalue()

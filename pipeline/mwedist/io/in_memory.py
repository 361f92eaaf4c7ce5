"""Convert the tables and texts that a Python caller passes to DataFrames."""

import os
from collections.abc import Iterable, Iterator, Mapping
from itertools import batched
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from hitcount.errors import InputTypeError

# Any iterable of str or of records; or a pandas, polars or Arrow table or column.
type InMemoryData = Any

_ROW_BATCH_SIZE = 10_000
_TEXT_DTYPES = ("string", "empty")  # as pandas infers them
_SUPPORTED_TYPES = "strings, records, or a pandas, polars or Arrow table or column"


def iter_dataframes(data: InMemoryData, column: str) -> Iterator[pd.DataFrame]:
    """Yield `data` lazily in at least one batch. Plain strings become the column `column`."""
    validate_in_memory_data(data)
    if isinstance(data, pd.DataFrame):
        yield data
    elif isinstance(data, pd.Series):
        yield validate_text_column(data).to_frame(column)
    elif _is_arrow_compatible(data):
        array = pa.chunked_array(data)
        if pa.types.is_struct(array.type):
            yield convert_arrow_to_dataframe(pa.Table.from_struct_array(array))
        else:
            texts = convert_arrow_to_dataframe(pa.table({column: array}))[column]
            yield validate_text_column(texts).to_frame()
    else:
        row_count = 0
        for items in batched(data, _ROW_BATCH_SIZE):
            row_labels = range(row_count, row_count + len(items))
            yield _convert_items_to_dataframe(items, column).set_axis(row_labels)
            row_count += len(items)
        if row_count == 0:
            yield pd.DataFrame({column: pd.Series(dtype="str")})


def to_dataframe(data: InMemoryData, column: str) -> pd.DataFrame:
    """Return all of `data` as one DataFrame. Plain strings become the column `column`."""
    batches = list(iter_dataframes(data, column))
    return batches[0] if len(batches) == 1 else pd.concat(batches)


def convert_arrow_to_dataframe(table: pa.Table) -> pd.DataFrame:
    """Return `table` with Arrow dtypes, which keep large integers, nulls and nesting exact."""
    # pandas supports few operations on the string views that polars exports.
    data_types = (
        pa.large_string() if data_type == pa.string_view() else data_type
        for data_type in table.schema.types
    )
    table = table.cast(pa.schema(zip(table.column_names, data_types, strict=True)))
    dataframe: pd.DataFrame = table.to_pandas(types_mapper=_get_pandas_dtype, ignore_metadata=True)
    return dataframe


def validate_in_memory_data(data: InMemoryData) -> InMemoryData:
    """Return `data`, or raise `InputTypeError` if its type is not supported."""
    is_iterable = isinstance(data, Iterable) and not isinstance(data, Mapping | bytes | bytearray)
    if not (is_iterable or _is_arrow_compatible(data)):
        problem = f"expected {_SUPPORTED_TYPES}, not a {type(data).__name__}."
        raise InputTypeError(problem, value=data)
    return data


def validate_text_column(column: pd.Series, allow_scalars: bool = False) -> pd.Series:
    """Return `column` if its values are strings, missing or, with `allow_scalars`, any scalars."""
    if pd.api.types.infer_dtype(column) in _TEXT_DTYPES:
        return column
    for value in column.dropna():
        is_scalar = not isinstance(value, Iterable | os.PathLike)
        if not (isinstance(value, str) or (allow_scalars and is_scalar)):
            is_token_list = isinstance(value, list | tuple | np.ndarray)
            raise InputTypeError(
                f"expected text, not a {type(value).__name__}.",
                value=value,
                hint='Join each list of tokens, as with " ".join.' if is_token_list else None,
            )
    return column


def _get_pandas_dtype(data_type: pa.DataType) -> pd.ArrowDtype | None:
    """Return None for an extension type, so that pandas restores its periods and intervals."""
    return None if isinstance(data_type, pa.ExtensionType) else pd.ArrowDtype(data_type)


def _convert_items_to_dataframe(items: tuple[Any, ...], column: str) -> pd.DataFrame:
    if all(isinstance(item, Mapping) for item in items):
        return pd.DataFrame(list(items))
    return validate_text_column(pd.Series(items, dtype=object)).astype("str").to_frame(column)


def _is_arrow_compatible(data: InMemoryData) -> bool:
    return hasattr(data, "__arrow_c_stream__") or hasattr(data, "__arrow_c_array__")

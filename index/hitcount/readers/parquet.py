"""Read the rows of a Parquet file in batches of a few megabytes."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence

import pyarrow as pa
import pyarrow.parquet as pq
from pydantic_core import to_json

from hitcount.readers import streams
from hitcount.readers.headers import TEXT_FIELD_HINT, build_missing_column_error, find_column
from hitcount.readers.jsonl import MAX_METADATA_FIELDS, MAX_METADATA_VALUE_LENGTH
from hitcount.readers.records import (
    ID_FIELDS,
    LANGUAGE_FIELDS,
    PayloadType,
    Record,
    get_text_field_names,
)
from hitcount.readers.sources import ReaderOptions
from hitcount.readers.streams import InputFile

_BATCH_BYTES = 8_000_000
_MAX_BATCH_ROWS = 10_000
_BUFFER_BYTES = 1_000_000
_MAX_METADATA_CELL_BYTES = 4 * MAX_METADATA_VALUE_LENGTH
_COLUMN_OVERHEAD_BYTES = 10_000


def read_parquet(file: InputFile, options: ReaderOptions) -> Iterator[Record]:
    """Yield batches of rows as JSON lines, so that any worker can extract their fields."""
    row_number = 1
    try:
        with streams.open_bytes(file) as stream:
            parquet_file = pq.ParquetFile(stream, buffer_size=_BUFFER_BYTES, pre_buffer=False)
            for rows in _iter_row_batches(parquet_file, file, options):
                lines = [to_json(row, bytes_mode="hex") for row in rows]
                yield Record(row_number, b"\n".join(lines), payload_type=PayloadType.JSON)
                row_number += len(rows)
    except (*streams.CORRUPT_FILE_ERRORS, pa.ArrowException, OSError, UnicodeError) as error:
        raise streams.build_corrupt_file_error(error, row_number) from None


def iter_parquet_batches(
    file: pq.ParquetFile, columns: Collection[str]
) -> Iterator[pa.RecordBatch]:
    """Yield `columns` in batches. Oversized rows are rejected by the footer, before decoding."""
    first_row_number = 1
    for group_index in range(file.num_row_groups):
        row_group = file.metadata.row_group(group_index)
        group_bytes = sum(
            chunk.total_uncompressed_size
            for chunk in map(row_group.column, range(row_group.num_columns))
            if chunk.path_in_schema in columns or chunk.path_in_schema.split(".")[0] in columns
        )
        mean_row_bytes = group_bytes // max(row_group.num_rows, 1)
        if mean_row_bytes > streams.MAX_RECORD_BYTES:
            raise streams.build_size_limit_error(first_row_number)
        batch_size = min(_BATCH_BYTES // (mean_row_bytes + 1) + 1, _MAX_BATCH_ROWS)
        yield from file.iter_batches(batch_size, [group_index], list(columns))
        first_row_number += row_group.num_rows


def _iter_row_batches(
    parquet_file: pq.ParquetFile, file: InputFile, options: ReaderOptions
) -> Iterator[list[dict[str, object]]]:
    """Yield batches of rows with the fields that a document needs, under their canonical names."""
    column_names = parquet_file.schema_arrow.names
    text_columns = _map_fields_to_columns(column_names, get_text_field_names(options))
    if not text_columns:
        raise build_missing_column_error(
            file, options.text_field or "text", column_names, TEXT_FIELD_HINT, "text_field"
        )
    text_field = next(iter(text_columns))
    columns_by_field = {text_field: text_columns[text_field]}
    columns_by_field |= _map_fields_to_columns(column_names, ID_FIELDS)
    if options.language:
        columns_by_field |= _map_fields_to_columns(column_names, LANGUAGE_FIELDS)
    columns_by_field |= {
        name: name
        for name in _find_metadata_columns(parquet_file)
        if name not in columns_by_field.values()
    }
    for batch in iter_parquet_batches(parquet_file, set(columns_by_field.values())):
        columns = {field: _cast_to_string(batch[name]) for field, name in columns_by_field.items()}
        yield pa.table(columns).to_pylist()


def _find_metadata_columns(parquet_file: pq.ParquetFile) -> list[str]:
    """Return the columns with short values. The rest, such as a page's HTML, are never decoded."""
    long_columns: set[str] = set()
    if parquet_file.num_row_groups:
        row_group = parquet_file.metadata.row_group(0)
        bytes_by_path = Counter[str]()
        for chunk in map(row_group.column, range(row_group.num_columns)):
            bytes_by_path[chunk.path_in_schema] += chunk.total_uncompressed_size
        max_bytes = _MAX_METADATA_CELL_BYTES * row_group.num_rows + _COLUMN_OVERHEAD_BYTES
        for path, byte_count in bytes_by_path.items():
            if byte_count > max_bytes:
                long_columns.update((path, path.split(".")[0]))
    metadata_columns = [
        field.name
        for field in parquet_file.schema_arrow
        if not (_is_binary_or_collection(field.type) or field.name in long_columns)
    ]
    return metadata_columns[:MAX_METADATA_FIELDS]


def _is_binary_or_collection(data_type: pa.DataType) -> bool:
    is_collection = pa.types.is_nested(data_type) and not pa.types.is_struct(data_type)
    return "binary" in str(data_type) or is_collection


def _map_fields_to_columns(column_names: list[str], fields: Sequence[str]) -> dict[str, str]:
    """Return the column of each of `fields` that exists. A dotted field gives its top level."""
    keys = (field if field in column_names else field.split(".")[0] for field in fields)
    column_indices = {key: find_column(column_names, [key]) for key in keys}
    return {key: column_names[index] for key, index in column_indices.items() if index is not None}


def _cast_to_string(column: pa.Array) -> pa.Array:
    return column if pa.types.is_nested(column.type) else column.cast(pa.large_string())

"""Write a table in the format that a file suffix names."""

import codecs
import json
from contextlib import suppress
from typing import BinaryIO

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from mwedist.io.cells import escape_formulas
from mwedist.io.display import format_signature_lines
from mwedist.io.excel import write_workbook
from mwedist.io.html import ExampleLoader, write_html_table

TABLE_SUFFIXES = (".parquet", ".csv", ".tsv", ".jsonl", ".xlsx", ".html")
_ROW_BATCH_SIZE = 100_000


def join_result_columns(table: pd.DataFrame, results: pd.DataFrame) -> pd.DataFrame:
    """Return `table` followed by `results`. A name in both gets the suffix "_input" in `table`."""
    used_names = {*table.columns, *results.columns}
    new_names = {}
    for name in results.columns:
        if name in table.columns:
            new_name = name
            while new_name in used_names:
                new_name += "_input"
            used_names.add(new_name)
            new_names[name] = new_name
    if new_names:
        table = table.rename(columns=new_names)
    return pd.concat([table, results.set_axis(table.index)], axis=1)


def write_table(
    table: pd.DataFrame, file: BinaryIO, suffix: str, load_examples: ExampleLoader | None = None
) -> None:
    """Write `table` to `file` in the format of `suffix`. Only HTML calls `load_examples`."""
    if suffix == ".html":
        write_html_table(table, file, load_examples)
    elif suffix == ".txt":
        _write_texts(table["text"], file)
    elif suffix == ".parquet":
        _write_parquet(table, file)
    elif suffix == ".xlsx":
        write_workbook(_convert_to_arrow(table), format_signature_lines(table), file)
    elif suffix == ".jsonl":
        _write_jsonl(_convert_to_arrow(table), file)
    else:
        _write_delimited(_convert_to_arrow(table), file, "," if suffix == ".csv" else "\t")


def _write_texts(texts: pd.Series, file: BinaryIO) -> None:
    file.writelines((text if text.endswith("\n") else text + "\n").encode() for text in texts)


def _write_parquet(table: pd.DataFrame, file: BinaryIO) -> None:
    metadata = {b"mwedist": json.dumps(table.attrs.get("signature")).encode()}
    arrow_table = _convert_to_arrow(table, keep_extension_types=True)
    arrow_table = arrow_table.replace_schema_metadata(metadata)
    dictionary_columns = [
        field.name for field in arrow_table.schema if not pa.types.is_floating(field.type)
    ]
    pq.write_table(
        arrow_table, file, _ROW_BATCH_SIZE, compression="zstd", use_dictionary=dictionary_columns
    )


def _write_jsonl(table: pa.Table, file: BinaryIO) -> None:
    encode_row = json.JSONEncoder(ensure_ascii=False, default=str).encode
    for batch in table.to_batches(_ROW_BATCH_SIZE):
        file.write("".join(encode_row(row) + "\n" for row in batch.to_pylist()).encode())


def _write_delimited(table: pa.Table, file: BinaryIO, separator: str) -> None:
    if separator == "," and not _is_ascii(table):
        file.write(codecs.BOM_UTF8)  # without it, Excel does not decode a CSV file as UTF-8
    header_columns = [pa.array([name]) for name in table.column_names]
    file.write(_encode_delimited_rows(header_columns, separator))
    for batch in table.to_batches(_ROW_BATCH_SIZE):
        file.write(_encode_delimited_rows(batch.columns, separator))


def _convert_to_arrow(table: pd.DataFrame, keep_extension_types: bool = False) -> pa.Table:
    columns = [_convert_column(column, keep_extension_types) for _, column in table.items()]
    return pa.table(columns, names=list(map(str, table.columns))).combine_chunks()


def _convert_column(column: pd.Series, keep_extension_types: bool) -> pa.Array:
    """Return `column` as an Arrow array, of strings if its type is mixed or cannot be stored.

    Only Parquet stores pandas's periods and intervals, and not as the values of a categorical.
    """
    with suppress(pa.ArrowException, OverflowError):
        array = pa.array(column)
        is_categorical = pa.types.is_dictionary(array.type)
        value_type = array.type.value_type if is_categorical else array.type
        is_extension_type = isinstance(value_type, pa.ExtensionType)
        if not is_extension_type or (keep_extension_types and not is_categorical):
            return array
    return pa.array(column.astype("string"))


def _is_ascii(table: pa.Table) -> bool:
    return "".join(table.column_names).isascii() and all(
        pc.all(pc.string_is_ascii(_cast_to_string(column)), min_count=0).as_py()
        for column in table.columns
        if not pa.types.is_primitive(column.type)
    )


def _cast_to_string(column: pa.Array) -> pa.Array:
    """Return any `column` as strings, with "" for nulls."""
    data_type = column.type
    is_binary = "binary" in str(data_type)
    if pa.types.is_nested(data_type) or pa.types.is_duration(data_type) or is_binary:
        column = pa.array([None if value is None else str(value) for value in column.to_pylist()])
    return column.cast(pa.string()).fill_null("")


def _encode_delimited_rows(columns: list[pa.Array], separator: str) -> bytes:
    cell_columns = (_format_delimited_cells(column, separator) for column in columns)
    lines = pc.binary_join_element_wise(*cell_columns, separator)
    return "".join(line + "\n" for line in lines.to_pylist()).encode()


def _format_delimited_cells(column: pa.Array, separator: str) -> pa.Array:
    """Escape and quote cells only where needed, so a quotation mark inside a TSV cell is kept."""
    cells = _cast_to_string(column)
    if pa.types.is_primitive(column.type) and not pa.types.is_duration(column.type):
        return cells
    cells = escape_formulas(cells)
    quoted_cells = pc.binary_join_element_wise('"', pc.replace_substring(cells, '"', '""'), '"', "")
    special_pattern = r'[,;\t\r\n"]' if separator == "," else r'^"|[\t\r\n]'
    return pc.if_else(pc.match_substring_regex(cells, special_pattern), quoted_cells, cells)

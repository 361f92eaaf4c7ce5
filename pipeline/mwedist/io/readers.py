"""Read a table from a file or from memory without altering any cell, and look up its columns."""

import json
import os
import re
from collections.abc import Iterable, Sequence
from itertools import batched
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from hitcount.errors import (
    InputError,
    MalformedRecordError,
    Message,
    MessageLike,
    Option,
    log,
    report_record_errors,
    suggest_option,
)
from hitcount.readers import (
    DelimitedTable,
    PathLike,
    build_missing_column_error,
    find_column,
    get_uncompressed_suffix,
    iter_json_values,
    iter_parquet_batches,
    read_validated_lines,
)
from mwedist.io import excel
from mwedist.io.cells import parse_numbers, unescape_formulas
from mwedist.io.in_memory import (
    InMemoryData,
    convert_arrow_to_dataframe,
    to_dataframe,
    validate_text_column,
)

type TableLike = PathLike | InMemoryData

_LIST_SUFFIXES = (".txt", ".list", "")
_DELIMITED_SUFFIXES = (".csv", ".tsv")
_WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
_ROW_BATCH_SIZE = 50_000
_COLUMN_HINT = suggest_option("column")
_HEADER_HINT = Message("Choose one with ", Option("column"), ", or add a header line.")
_NUMBER_PATTERN = r"[-+]?\d+(?:[.,]\d+)?%?"
# Patterns that suggest a second column, each with the number of lines that must match it.
_SECOND_COLUMN_PATTERNS = {
    r"\S *\t\s*\S|\D[,;]\S|\d[,;][^\d\s]": 1,
    rf"\D[,;:|] *{_NUMBER_PATTERN}$|^{_NUMBER_PATTERN}[,;:|)] *\D": 2,
    rf"\s{_NUMBER_PATTERN}$|^{_NUMBER_PATTERN}\.?\s": 5,
}
_MIN_SECOND_COLUMN_RATIO = 0.8  # of the leading lines


def read_table(
    source: TableLike,
    column: str = "phrase",
    encoding: str | None = None,
    sheet: str | None = None,
) -> pd.DataFrame:
    """Read a phrase list or a table, as the commands do.

    Cells of text files stay strings, so "007" and "NA" are unchanged.

    Args:
        source: The path of a list (.txt), CSV, TSV, spreadsheet, JSON, JSON Lines or Parquet file;
            a pandas, polars or Arrow table or column; or an iterable of strings or of records.
        column: A column name that identifies the header row, and the sheet of a spreadsheet. The
            strings of a list with no header get this name.
        encoding: The encoding of a text file. By default, UTF-8 unless the file has a byte order
            mark.
        sheet: The name of the sheet to read. By default, the only visible one that has `column`.

    Returns:
        A DataFrame with every column of `source`. A DataFrame is returned unchanged.

    Raises:
        InputError: If the file is missing, malformed or of an unknown format; if its header or
            sheet is ambiguous; if a delimited file or a sheet lacks `column`; or if `source` has
            an unsupported type, in which case the error is also a `TypeError`.
    """
    if isinstance(source, str | os.PathLike):
        return _read_table_file(Path(source).expanduser(), column, encoding, sheet)
    return to_dataframe(source, column)


def read_string_table(path: Path, encoding: str | None) -> pa.Table:
    """Return every column of a file as strings, without knowing any column name in advance."""
    table = _read_table_file(path, _guess_first_column_name(path, encoding), encoding, None)
    return pa.table(
        {str(name): to_string_array(column.astype("string")) for name, column in table.items()}
    )


def is_list_file(path: Path) -> bool:
    """Return whether the suffix of `path` is that of a plain list."""
    return get_uncompressed_suffix(path) in _LIST_SUFFIXES


def get_column(
    table: pd.DataFrame, name: str, source: TableLike, hint: MessageLike = _COLUMN_HINT
) -> pd.Series:
    """Return the column `name`, ignoring case, or raise an error that names `source`."""
    column = get_optional_column(table, name)
    if column is None:
        label = source if isinstance(source, str | os.PathLike) else "the table"
        raise build_missing_column_error(label, name, table.columns, hint)
    return column


def get_optional_column(table: pd.DataFrame, name: str) -> pd.Series | None:
    """Return the column `name`, ignoring case, or None."""
    column_index = find_column(table.columns, [name])
    return None if column_index is None else table.iloc[:, column_index]


def get_numeric_column(
    table: pd.DataFrame, name: str, source: TableLike, hint: MessageLike
) -> pd.Series:
    """Return the result of `get_column`, parsed as floats."""
    column = get_column(table, name, source, hint)
    return pd.Series(parse_numbers(column), column.index, name=column.name)


def to_string_array(column: pd.Series | list[str]) -> pa.Array:
    """Return a column of scalars as Arrow strings, with "" for missing values."""
    if isinstance(column, list) and all(type(text) is str for text in column):
        return pa.array(column, pa.large_string())
    cells = validate_text_column(pd.Series(column), allow_scalars=True)
    texts = pa.array(cells.astype("string").fillna(""), pa.large_string())
    return texts.combine_chunks() if isinstance(texts, pa.ChunkedArray) else texts


def _read_table_file(
    path: Path, column: str, encoding: str | None, sheet_name: str | None
) -> pd.DataFrame:
    if not path.is_file():
        cause = "a directory, not a file" if path.is_dir() else "no such file"
        raise InputError(f"{path}: {cause}.", value=path)
    suffix = get_uncompressed_suffix(path)
    if suffix in _WORKBOOK_SUFFIXES:
        return _read_workbook(path, column, sheet_name)
    if suffix not in _READERS_BY_SUFFIX:
        suffixes = ", ".join(sorted(filter(None, [*_READERS_BY_SUFFIX, *_WORKBOOK_SUFFIXES])))
        raise InputError(
            f"{path}: unknown file format.", value=path, hint=f"Use one of {suffixes}."
        )
    with report_record_errors(path):
        return _READERS_BY_SUFFIX[suffix](path, column, encoding)


def _guess_first_column_name(path: Path, encoding: str | None) -> str:
    """Return the first name in the likeliest header row, for formats whose header is searched."""
    header: Sequence[str] = []
    suffix = get_uncompressed_suffix(path)
    if path.is_file() and suffix in _WORKBOOK_SUFFIXES:
        header = excel.guess_workbook_header(path)
    elif path.is_file() and suffix in (*_LIST_SUFFIXES, *_DELIMITED_SUFFIXES):
        with report_record_errors(path):
            header = DelimitedTable(path, [], encoding).guess_header_cells()
    return next(filter(str.strip, header), "file")


def _read_list(path: Path, column: str, encoding: str | None) -> pd.DataFrame:
    table = _open_delimited_table(path, column, encoding)
    if len(table.header) > 1:  # Excel's "Unicode text" is a TSV file named .txt
        return _read_delimited_rows(table, table.header)
    lines = [line.rstrip("\r\n") for line in read_validated_lines(path, encoding)]
    if not table.header:
        leading_lines = [line.strip() for line in table.leading_lines if line.strip()]
        _validate_single_column(path, column, leading_lines)
    entries = list(filter(str.strip, lines[table.header_line :]))
    return pd.DataFrame({column: pd.Series(entries, dtype="str")})


def _validate_single_column(path: Path, column: str, lines: list[str]) -> None:
    """Raise `InputError` if the `lines` of a list with no header seem to have several columns."""
    for pattern, min_line_count in _SECOND_COLUMN_PATTERNS.items():
        matching_lines = list(filter(re.compile(pattern).search, lines))
        if len(matching_lines) >= max(min_line_count, _MIN_SECOND_COLUMN_RATIO * len(lines)):
            cells = re.split(rf"\s*[\t,;|]\s*|\s+(?={_NUMBER_PATTERN}$)", matching_lines[0])
            hint = Message(
                _HEADER_HINT,
                f' It seems to have several columns. If it has one, put "{column}" above it.',
            )
            raise build_missing_column_error(path, column, cells, hint)


def _read_delimited(path: Path, column: str, encoding: str | None) -> pd.DataFrame:
    table = _open_delimited_table(path, column, encoding)
    if not (table.header or _accept_headerless_list(path, column, table.guess_header_cells())):
        raise table.build_missing_column_error(column, _HEADER_HINT)
    return _read_delimited_rows(table, table.header or [column])


def _open_delimited_table(path: Path, column: str, encoding: str | None) -> DelimitedTable:
    table = DelimitedTable(path, [column], encoding)
    _warn_if_title_skipped(path, table.header, table.title_lines)
    return table


def _warn_if_title_skipped(path: Path, header: Sequence[str], titles: Iterable[str]) -> None:
    """Warn of a line above a one-column header, since it could be an entry rather than a title."""
    if len(header) == 1 and (title := next(filter(str.strip, titles), "").strip()[:40]):
        log.warning(f'{path}: "{title}" stands above the header, so it is read as a title.')


def _accept_headerless_list(path: Path, column: str, first_row: Sequence[str]) -> bool:
    """Return True, with a warning, if `first_row` is one multiword phrase and so not a header."""
    if column != "phrase" or len(first_row) != 1 or len(first_row[0].split()) < 2:
        return False
    log.warning(f'{path} has no header, so "{first_row[0][:40]}" is read as its first phrase.')
    return True


def _read_delimited_rows(table: DelimitedTable, header: list[str]) -> pd.DataFrame:
    column_chunks: list[list[pa.Array]] = [[] for _ in header]
    for rows in batched(map(table.align_to_header, table.iter_rows()), _ROW_BATCH_SIZE):
        for chunks, cells in zip(column_chunks, zip(*rows, strict=True), strict=True):
            chunks.append(unescape_formulas(pa.array(cells, pa.string())))
    columns = [pa.chunked_array(chunks, pa.string()).to_pandas() for chunks in column_chunks]
    return _build_dataframe(unescape_formulas(pa.array(header)).to_pylist(), columns)


def _build_dataframe(header: Sequence[str], columns: Sequence[pd.Series]) -> pd.DataFrame:
    """Return `columns` under unique names, dropping those with neither a name nor content."""
    columns_by_name: dict[str, pd.Series] = {}
    for column_number, (name, cells) in enumerate(zip(header, columns, strict=True), 1):
        if name.strip() or cells.astype("string").str.strip().str.len().gt(0).any():
            unique_name = name.strip() or f"column_{column_number}"
            while unique_name in columns_by_name:
                unique_name += f"_{column_number}"
            columns_by_name[unique_name] = cells
    return pd.DataFrame(columns_by_name)


def _read_workbook(path: Path, column: str, sheet_name: str | None) -> pd.DataFrame:
    sheet = excel.select_sheet(path, column, sheet_name)
    rows = sheet.read_rows()
    _warn_if_title_skipped(path, sheet.header, sheet.titles)
    if not (sheet.header or _accept_headerless_list(path, column, sheet.guessed_header)):
        hint = Message(_HEADER_HINT, " ", sheet.header_hint) if sheet.header_hint else _HEADER_HINT
        raise build_missing_column_error(path, column, sheet.guessed_header, hint)
    header = sheet.header or [column]
    columns = [
        excel.build_typed_column([row[column_index] for row in rows])
        for column_index in range(len(header))
    ]
    return _build_dataframe(header, columns)


def _read_parquet(path: Path, column: str, encoding: str | None) -> pd.DataFrame:
    # This registers pandas's extension types. Without them, a period is read as an integer.
    pa.array(pd.PeriodIndex([], freq="D"))
    try:
        with path.open("rb") as stream:  # Arrow itself opens only paths that are valid UTF-8
            file = pq.ParquetFile(stream)
            schema = file.schema_arrow
            table = pa.Table.from_batches(iter_parquet_batches(file, schema.names), schema)
    except pa.ArrowException as error:
        raise InputError(f"{path}: not a readable Parquet file ({error}).", value=path) from None
    return convert_arrow_to_dataframe(table)


def _read_jsonl(path: Path, column: str, encoding: str | None) -> pd.DataFrame:
    records = []
    for line_number, line in enumerate(read_validated_lines(path, encoding), 1):
        if not line.strip():
            continue
        try:
            record = json.loads(line)
        except (ValueError, RecursionError):
            record = None
        if not isinstance(record, dict):
            hint = "Write one object per line."
            raise MalformedRecordError("not a JSON object", line_number, hint=hint)
        records.append(record)
    return pd.DataFrame(records, dtype=object).convert_dtypes()


def _read_json(path: Path, column: str, encoding: str | None) -> pd.DataFrame:
    """Read an array of phrases or of objects, or one object per line."""
    records = [
        {column: value} if isinstance(value, str) else value
        for value in iter_json_values(path, encoding)
    ]
    if not all(isinstance(record, dict) for record in records):
        raise InputError(f"{path}: not an array of phrases or of objects.", value=path)
    # The round trip converts every Decimal to a float, nested ones too.
    records = json.loads(json.dumps(records, default=float))
    return pd.DataFrame(records, dtype=object).convert_dtypes()


_READERS_BY_SUFFIX = {
    **dict.fromkeys(_LIST_SUFFIXES, _read_list),
    **dict.fromkeys(_DELIMITED_SUFFIXES, _read_delimited),
    **dict.fromkeys((".parquet", ".pq"), _read_parquet),
    **dict.fromkeys((".jsonl", ".ndjson"), _read_jsonl),
    ".json": _read_json,
}

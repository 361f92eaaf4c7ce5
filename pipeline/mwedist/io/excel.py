"""Read the sheets of a spreadsheet, and write a table as an Excel workbook."""

import datetime
import math
from collections.abc import Iterator, Sequence
from decimal import Decimal
from pathlib import Path
from typing import Any, BinaryIO

import pandas as pd
import pyarrow as pa
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from hitcount.errors import InputError, Message, Option, log, suggest_option
from hitcount.readers import (
    MAX_HEADER_SEARCH_ROWS,
    find_header,
    guess_header_row,
    normalize_column_name,
)

_SIGNATURE_SHEET_NAME = "Signature"
# Excel's limits.
_MAX_DATA_ROWS = 1_048_575
_MAX_COLUMNS = 16_384
_MAX_CELL_LENGTH = 32_767
_EXACT_NUMBER_LIMIT = 10**15  # it keeps 15 significant digits
_MIN_YEAR = 1900

_MAX_COLUMN_WIDTH = 60
_ROW_BATCH_SIZE = 10_000
_SIZE_LIMIT_HINT = "Write .parquet or .csv instead."
_ABSENT_COLUMN = "\0"  # matches no header


class WorkbookSheet:
    """The cells of a sheet. `header` is empty unless a header row contains `column`."""

    def __init__(self, sheet: CalamineSheet, column: str) -> None:
        self.name, self._sheet = sheet.name, sheet
        self._rows: list[list[Any]] = sheet.to_python()
        leading_rows = [list(map(_format_cell, row)) for row in self._rows[:MAX_HEADER_SEARCH_ROWS]]
        header_index, self.header_hint, self.is_ambiguous = find_header(leading_rows, [column])
        self.header = [] if header_index is None else leading_rows[header_index]
        self.titles = [row[0] for row in leading_rows[: header_index or 0]]
        self.guessed_header = guess_header_row(leading_rows)
        self._data_start = 0 if header_index is None else header_index + 1

    def read_rows(self) -> list[list[Any]]:
        """Return the non-empty data rows. A vertically merged cell is repeated in each row."""
        rows = self._rows
        row_offset, column_offset = self._sheet.start or (0, 0)
        has_content = [any(str(cell).strip() for cell in row) for row in rows]
        for (top, left), (bottom, _) in self._sheet.merged_cell_ranges or ():
            start, stop, column = top - row_offset, bottom - row_offset + 1, left - column_offset
            if self._data_start <= start < len(rows) and 0 <= column < len(rows[0]):
                for row in rows[start:stop]:
                    row[column] = rows[start][column]
        return [rows[index] for index in range(self._data_start, len(rows)) if has_content[index]]


def select_sheet(path: Path, column: str, sheet_name: str | None) -> WorkbookSheet:
    """Return the named sheet, else the only visible one with `column`, else the only one."""
    sheets = _load_sheets(path, column, sheet_name)
    data_sheets = [sheet for sheet in sheets if sheet.header or sheet.name != _SIGNATURE_SHEET_NAME]
    sheets = data_sheets or sheets
    if not sheets:
        raise InputError(f"{path}: the sheet is empty.", value=path)
    matching_sheets = [sheet for sheet in sheets if sheet.header or sheet.is_ambiguous]
    if len(matching_sheets) > 1:
        names = _format_sheet_names(matching_sheets)
        problem = f'{path}: each of the sheets {names} has column "{column}".'
        raise InputError(problem, parameter="sheet", hint=suggest_option("sheet"))
    if not matching_sheets and len(sheets) > 1:
        names = _format_sheet_names(sheets)
        problem = f'{path}: each of the sheets {names} has no column "{column}".'
        hint = Message(
            "Choose one with ", Option("sheet"), ", and a column with ", Option("column"), "."
        )
        raise InputError(problem, parameter="column", value=column, hint=hint)
    (selected,) = matching_sheets or sheets
    if selected.is_ambiguous:
        raise InputError(Message(f"{path}: ", selected.header_hint), value=path)
    if skipped_sheets := [sheet for sheet in sheets if sheet is not selected]:
        names = _format_sheet_names(skipped_sheets)
        log.warning(f'{path}: not read, having no column "{column}": sheet {names}.')
    return selected


def guess_workbook_header(path: Path) -> Sequence[str]:
    """Return the widest of the visible sheets' likeliest header rows."""
    sheets = _load_sheets(path, _ABSENT_COLUMN, None)
    return max((sheet.guessed_header for sheet in sheets), key=len, default=[])


def build_typed_column(cells: list[Any]) -> pd.Series:
    """Return `cells` as numbers, dates or Booleans if all have that type, and otherwise as text."""
    cell_types = {type(cell) for cell in cells if cell != ""}
    if str in cell_types or not (len(cell_types) == 1 or cell_types == {int, float}):
        return pd.Series(map(_format_cell, cells), dtype="str")
    return pd.Series([None if cell == "" else cell for cell in cells]).convert_dtypes()


def _load_sheets(path: Path, column: str, sheet_name: str | None) -> list[WorkbookSheet]:
    """Return the non-empty sheets named `sheet_name`, or the visible ones if it is None."""
    try:
        with path.open("rb") as stream:
            workbook = CalamineWorkbook.from_filelike(stream)
        entries = workbook.sheets_metadata
        if sheet_name is None:
            names = [entry.name for entry in entries if entry.visible == SheetVisibleEnum.Visible]
        else:
            key = normalize_column_name(sheet_name)
            names = [entry.name for entry in entries if normalize_column_name(entry.name) == key]
        if not names:
            available = ", ".join(f'"{entry.name}"' for entry in entries)
            problem = f'{path} has no sheet "{sheet_name or ""}" (found: {available}).'
            raise InputError(problem, parameter="sheet", value=sheet_name)
        supports_merges = path.suffix.lower() != ".ods"  # calamine cannot read them from ODS
        sheets = [
            WorkbookSheet(
                workbook.get_sheet_by_name(name, load_merged_cells=supports_merges), column
            )
            for name in names
        ]
    except CalamineError as error:
        raise InputError(f"{path}: not a readable workbook ({error}).", value=path) from None
    return [sheet for sheet in sheets if sheet.guessed_header]


def _format_sheet_names(sheets: list[WorkbookSheet]) -> str:
    return ", ".join(f'"{sheet.name}"' for sheet in sheets)


def _format_cell(cell: object) -> str:
    """Return `cell` as text, with no decimal point in an integer."""
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)


def write_workbook(table: pa.Table, signature_lines: list[str], file: BinaryIO) -> None:
    """Write `table` to `file` as a sheet, and `signature_lines` as a second one."""
    from xlsxwriter import Workbook

    if table.num_rows > _MAX_DATA_ROWS or table.num_columns > _MAX_COLUMNS:
        size = f"{table.num_rows:,} rows and {table.num_columns:,} columns"
        raise InputError(f"{size} are more than a sheet holds.", hint=_SIZE_LIMIT_HINT)
    with Workbook(file, {"constant_memory": True, "remove_timezone": True}) as workbook:
        sheet, header_format = workbook.add_worksheet("Table"), workbook.add_format({"bold": True})
        for column_index, name in enumerate(table.column_names):
            column = table.column(column_index)
            column_format = workbook.add_format({"num_format": _get_number_format(column.type)})
            width = _compute_column_width(name, column)
            sheet.set_column(column_index, column_index, width, column_format)
            sheet.write_string(0, column_index, name, header_format)
        sheet.freeze_panes(1, 0)
        sheet.autofilter(0, 0, table.num_rows, table.num_columns - 1)
        date_format = workbook.add_format({"num_format": "yyyy-mm-dd"})
        datetime_format = workbook.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"})
        for row_index, row in enumerate(_iter_rows(table), 1):
            for column_index, value in enumerate(row):
                if isinstance(value, datetime.date) and value.year >= _MIN_YEAR:
                    has_time = isinstance(value, datetime.datetime)
                    cell_format = datetime_format if has_time else date_format
                    sheet.write_datetime(row_index, column_index, value, cell_format)
                elif value is not None:
                    _write_cell(sheet, row_index, column_index, value)
        signature_sheet = workbook.add_worksheet(_SIGNATURE_SHEET_NAME)
        for row_index, line in enumerate(signature_lines):
            signature_sheet.write_string(row_index, 0, line)


def _iter_rows(table: pa.Table) -> Iterator[tuple[Any, ...]]:
    for batch in table.to_batches(_ROW_BATCH_SIZE):
        yield from zip(*(column.to_pylist() for column in batch.columns), strict=True)


def _write_cell(sheet: Any, row: int, column: int, value: object) -> None:
    """Write `value` with the method for its type, so no text becomes a formula, link or number."""
    if isinstance(value, bool):
        sheet.write_boolean(row, column, value)
    elif (isinstance(value, float) and math.isfinite(value)) or (
        isinstance(value, int | Decimal) and -_EXACT_NUMBER_LIMIT < value < _EXACT_NUMBER_LIMIT
    ):
        sheet.write_number(row, column, value)
    elif len(text := str(value)) > _MAX_CELL_LENGTH:
        problem = f"row {row:,} has {len(text):,} characters, more than a cell holds."
        raise InputError(problem, hint=_SIZE_LIMIT_HINT)
    elif text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter would emit it as raw XML
        sheet.write_rich_string(row, column, text[0], text[1], text[2:])
    elif text and value == value:  # NaN leaves the cell empty
        sheet.write_string(row, column, text)


def _get_number_format(data_type: pa.DataType) -> str:
    """Return Excel's format for `data_type`. "@" keeps a text cell as text when it is edited."""
    if pa.types.is_floating(data_type):
        return "0.000"
    return "General" if pa.types.is_primitive(data_type) or pa.types.is_decimal(data_type) else "@"


def _compute_column_width(name: str, column: pa.ChunkedArray) -> int:
    sample = [] if pa.types.is_floating(column.type) else column[:200].to_pylist()
    width = max(len(name) + 3, 9, *(len(str(value)) + 1 for value in sample))
    return min(width, _MAX_COLUMN_WIDTH)

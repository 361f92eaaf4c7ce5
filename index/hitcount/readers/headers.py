"""Find a table's header row, and look up columns by name."""

from collections.abc import Iterable, Sequence
from itertools import islice
from typing import NamedTuple

from hitcount.errors import InputError, MessageLike, suggest_option

MAX_HEADER_SEARCH_ROWS = 30
TEXT_FIELD_HINT = suggest_option("text_field")
_MAX_TITLE_ROWS = 3


class HeaderMatch(NamedTuple):
    """The result of a search for the header row."""

    row_index: int | None  # None if no header has the requested column
    hint: str = ""  # why a row that has the column's name was rejected
    is_ambiguous: bool = False  # the table cannot be read as a headerless list either


def normalize_column_name(name: object) -> str:
    """Return `name` case-folded, with underscores for whitespace."""
    return "_".join(str(name).casefold().split())


def find_column(columns: Iterable[object], names: Sequence[str]) -> int | None:
    """Return the index in `columns` of the first of `names` that matches, exactly or normalized."""
    exact_names = list(columns)
    normalized_names = [normalize_column_name(column) for column in exact_names]
    for name in names:
        if name in exact_names:
            return exact_names.index(name)
        if normalize_column_name(name) in normalized_names:
            return normalized_names.index(normalize_column_name(name))
    return None


def build_missing_column_error(
    source: object,
    column: str,
    actual_columns: Iterable[object],
    hint: MessageLike,
    parameter: str | None = None,
) -> InputError:
    """Return the error for a `source` without the `column` that `parameter` selects."""
    column_list = ", ".join(str(name)[:30] for name in islice(actual_columns, 12)) or "nothing"
    return InputError(
        f'{source} has no "{column}" column (found: {column_list}).',
        parameter=parameter,
        value=column,
        hint=hint,
    )


def find_header(rows: Sequence[Sequence[str]], column_names: Sequence[str]) -> HeaderMatch:
    """Find the first row that has one of `column_names`, provided that only titles precede it.

    `rows` are the leading rows of the table, including empty ones.
    """
    for row_index, row in enumerate(rows):
        if (column_index := find_column(row, column_names)) is not None:
            return _check_header_candidate(rows, row_index, column_index)
    return HeaderMatch(None)


def guess_header_row(rows: Sequence[Sequence[str]]) -> Sequence[str]:
    """Return the first row with several filled cells, or else with any, for an error message."""
    content_rows = list(filter(_has_content, rows))
    fallback = content_rows[0] if content_rows else []
    return next((row for row in content_rows if _count_filled_cells(row) > 1), fallback)


def _check_header_candidate(
    rows: Sequence[Sequence[str]], row_index: int, column_index: int
) -> HeaderMatch:
    """Accept `rows[row_index]` as the header, or explain why it may be data."""
    candidate = rows[row_index]
    name = candidate[column_index].strip()
    width = _count_filled_cells(candidate)
    rows_above = list(filter(_has_content, rows[:row_index]))
    rows_below = rows[row_index + 1 :]
    max_width_above = max(
        (_count_filled_cells(row) for row in rows_above if not _is_prose(row, candidate)), default=1
    )
    follows_blank_row = row_index > 0 and not _count_filled_cells(rows[row_index - 1])
    precedes_blank_row = bool(rows_below) and not _count_filled_cells(rows_below[0])
    location = f'"{name}" in row {row_index + 1}'

    has_table_above = max_width_above > 1 and not (follows_blank_row and max_width_above < width)
    has_list_above = len(rows_above) > _MAX_TITLE_ROWS and not (follows_blank_row and width > 1)
    if has_table_above or has_list_above:
        return HeaderMatch(None, f"If {location} is the header, delete the rows above it.")
    if rows_above and width == 1 and (precedes_blank_row or not follows_blank_row):
        remedy = f'Delete the rows above it, or put "{name}" in the first row too.'
        hint = f"{location} may be the header or an entry. {remedy}"
        return HeaderMatch(None, hint, is_ambiguous=True)
    if sum(cell.strip() == name for cell in candidate) > 1:
        return HeaderMatch(None, f'two columns are named "{name}". Rename one.', is_ambiguous=True)

    column = slice(column_index, column_index + 1)  # a row may be too short to index
    is_repeated = any(row[column] == candidate[column] for row in rows_below if row != candidate)
    if is_repeated and candidate[0].strip().isdecimal():
        hint = f"{location} looks like data, as it recurs below. Add a header line."
        return HeaderMatch(None, hint)
    return HeaderMatch(row_index)


def _count_filled_cells(row: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _has_content(row: Sequence[str]) -> bool:
    """Return whether `row` is neither empty, a comment nor Excel's "sep=" line."""
    return _count_filled_cells(row) > 0 and not row[0].startswith(("# ", "sep="))


def _is_prose(row: Sequence[str], header: Sequence[str]) -> bool:
    """Return whether a space follows each separator in `row`, as in a title, but not `header`."""

    def has_spaced_separators(cells: Sequence[str]) -> bool:
        return len(cells) > 1 and all(cell[:1] in ("", " ") for cell in cells[1:])

    return has_spaced_separators(row) and not has_spaced_separators(header)

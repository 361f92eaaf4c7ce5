"""Read CSV and TSV files, detecting the separator, the quoting and any title above the header."""

import csv
import importlib.util
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

from hitcount.errors import InputError, MalformedRecordError, MessageLike, join_sentences
from hitcount.readers.headers import (
    MAX_HEADER_SEARCH_ROWS,
    TEXT_FIELD_HINT,
    build_missing_column_error,
    find_column,
    find_header,
    guess_header_row,
)
from hitcount.readers.jsonl import extract_metadata_fields
from hitcount.readers.records import (
    ID_FIELDS,
    LANGUAGE_FIELDS,
    Record,
    build_malformed_record,
    get_text_field_names,
)
from hitcount.readers.sources import ReaderOptions
from hitcount.readers.streams import (
    MAX_RECORD_BYTES,
    InputFile,
    get_uncompressed_suffix,
    read_lines,
    validate_text_line,
)

type DelimitedRow = tuple[int, list[str]]  # line number and cells

_MAX_HEADER_CHARACTERS = 100_000
_CELL_WITH_ESCAPED_QUOTE = re.compile(r'"((?:[^"]*"")+[^"]*)"')


class _HeaderCandidate(NamedTuple):
    """A leading row, as parsed with one separator."""

    separator: str
    cells: list[str]
    line_count: int


def _load_csv_parser() -> Any:
    """Return a private instance of the `_csv` module, whose field size limit is global state."""
    spec: Any = importlib.util.find_spec(csv.reader.__module__)
    parser = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(parser)
    parser.field_size_limit(MAX_RECORD_BYTES)
    return parser


_csv = _load_csv_parser()


def read_csv(file: InputFile, options: ReaderOptions) -> Iterator[Record]:
    """Yield one record per non-empty row of `file`."""
    text_field_names = get_text_field_names(options)
    table = DelimitedTable(file, text_field_names, options.encoding)
    text_index = find_column(table.header, text_field_names)
    if text_index is None:
        raise table.build_missing_column_error(
            options.text_field or "text", TEXT_FIELD_HINT, parameter="text_field"
        )
    id_index = find_column(table.header, ID_FIELDS)
    language_index = find_column(table.header, LANGUAGE_FIELDS)
    column_names = [
        name.strip() or f"column_{position}" for position, name in enumerate(table.header, 1)
    ]
    for row in table.iter_rows():
        try:
            cells = table.align_to_header(row)
        except MalformedRecordError as error:
            yield build_malformed_record(error)
        else:
            text = cells[text_index]
            name = None if id_index is None else cells[id_index]
            language = None if language_index is None else cells[language_index]
            fields = extract_metadata_fields(dict(zip(column_names, cells, strict=True)), text)
            yield Record(row[0], text.encode(), name, language, fields=fields)


class DelimitedTable:
    """A delimited file whose header has one of `column_names`. Without one, every row is data.

    Attributes:
        leading_lines: The lines in which the header was searched for.
        title_lines: The lines above the header.
        header: The cells of the header, or an empty list.
        header_line: The number of the header's last line, or 0.
    """

    def __init__(self, file: InputFile, column_names: Sequence[str], encoding: str | None) -> None:
        self._file = file
        self._encoding = encoding
        self._separators = ",;\t|" if get_uncompressed_suffix(file) == ".csv" else "\t,;|"
        # Truncated, because one line may contain an entire book.
        self.leading_lines = [
            line[:_MAX_HEADER_CHARACTERS]
            for line in islice(self._read_lines(), MAX_HEADER_SEARCH_ROWS)
        ]
        candidates = [
            self._parse_header_candidate(line_index, column_names)
            for line_index in range(len(self.leading_lines))
        ]
        self._leading_rows = [candidate.cells for candidate in candidates]
        match = find_header(self._leading_rows, column_names)
        title_line_count = match.row_index or 0
        for line_number, line in enumerate(self.leading_lines[: title_line_count + 1], 1):
            validate_text_line(line, line_number)
        if match.is_ambiguous:
            # An `ArchiveMember` cannot be pickled, so a worker process could not return it.
            raise InputError(f"{file}: {match.hint}", value=str(file))

        self._header_hint = match.hint
        self.title_lines = self.leading_lines[:title_line_count]
        self.separator = self._separators[0]
        self.header: list[str] = []
        self.header_line = 0
        if match.row_index is not None:
            self.separator, self.header, line_count = candidates[match.row_index]
            self.header_line = match.row_index + line_count

    def guess_header_cells(self) -> Sequence[str]:
        """Return the leading row that most resembles a header, whatever columns it names."""
        return guess_header_row(self._leading_rows)

    def build_missing_column_error(
        self, column: str, hint: MessageLike, parameter: str | None = None
    ) -> InputError:
        """Return the error for a missing `column`, unless undecodable text raises one first."""
        for line_number, line in enumerate(self.leading_lines, 1):
            validate_text_line(line, line_number)
        full_hint = join_sentences(hint, self._header_hint)
        return build_missing_column_error(
            self._file, column, self.guess_header_cells(), full_hint, parameter
        )

    def iter_rows(self) -> Iterator[DelimitedRow]:
        """Yield the line number and the cells of each non-empty row below the header."""
        if self.separator == "\t" and not self._is_quoted_tsv():
            return self._iter_unquoted_rows()
        return self._iter_quoted_rows()

    def align_to_header(self, row: DelimitedRow) -> list[str]:
        """Return the cells of `row`, padded or trimmed to the header's column count."""
        line_number, cells = row
        validate_text_line("".join(cells), line_number)
        column_count = max(len(self.header), 1)
        if column_count == 1:
            return [self.separator.join(cells)]
        if any(cells[column_count:]):
            raise MalformedRecordError(
                f"{len(cells)} cells under {column_count} column names",
                line_number,
                hint="Put text that holds the separator in quotes.",
            )
        return cells[:column_count] + [""] * (column_count - len(cells))

    def _read_lines(self) -> Iterator[str]:
        return read_lines(self._file, self._encoding)

    def _parse_header_candidate(
        self, line_index: int, column_names: Sequence[str]
    ) -> _HeaderCandidate:
        """Parse the row that starts at `line_index` with its most likely separator."""
        lines = self.leading_lines[line_index:]
        has_open_quote = lines[0].count('"') % 2 == 1  # a column name may contain a line break
        candidates = []
        for separator in self._separators:
            candidate = _parse_first_row(lines, separator, strict=True) if has_open_quote else None
            candidate = candidate or _parse_first_row(lines[:1], separator, strict=False)
            candidates.append(candidate or _HeaderCandidate(separator, lines[:1], 1))
        matching_candidates = [
            candidate
            for candidate in candidates
            if find_column(candidate.cells, column_names) is not None
        ]
        return max(matching_candidates or candidates, key=lambda candidate: len(candidate.cells))

    def _iter_quoted_rows(self) -> Iterator[DelimitedRow]:
        line_number, row_size = self.header_line + 1, 0

        def iter_size_limited_lines() -> Iterator[str]:
            nonlocal row_size
            for line in islice(self._read_lines(), self.header_line, None):
                row_size += len(line)
                if row_size > MAX_RECORD_BYTES:
                    raise MalformedRecordError(
                        f"the row is over {MAX_RECORD_BYTES // 10**6} MB",
                        line_number,
                        hint="A quotation mark may not be paired.",
                    )
                yield line

        reader = _csv.reader(iter_size_limited_lines(), delimiter=self.separator, strict=True)
        try:
            for cells in reader:
                if any(map(str.strip, cells)):
                    yield line_number, cells
                line_number, row_size = self.header_line + reader.line_num + 1, 0
        except _csv.Error as error:
            raise MalformedRecordError(
                f"a quotation mark is not paired ({error})",
                line_number,
                hint='Write " inside a cell as "".',
            ) from None

    def _iter_unquoted_rows(self) -> Iterator[DelimitedRow]:
        for line_number, line in islice(enumerate(self._read_lines(), 1), self.header_line, None):
            if line.strip():
                cells = line.rstrip("\r\n").split("\t")
                yield line_number, list(map(_unescape_quotes, cells)) if '""' in line else cells

    def _is_quoted_tsv(self) -> bool:
        """Return whether the header is quoted, or the rows match its width only with quoting."""
        if self.header and self.leading_lines[len(self.title_lines)].startswith('"'):
            return True
        try:
            if self._matches_header_width(self._iter_unquoted_rows()):
                return False
            return self._matches_header_width(self._iter_quoted_rows())
        except MalformedRecordError:
            return False

    def _matches_header_width(self, rows: Iterable[DelimitedRow]) -> bool:
        return all(len(cells) == max(len(self.header), 1) for _, cells in rows)


def _parse_first_row(lines: list[str], separator: str, strict: bool) -> _HeaderCandidate | None:
    """Return the first row of `lines`, or None if the parser rejects it."""
    reader = _csv.reader(lines, delimiter=separator, strict=strict)
    try:
        cells = next(reader, list[str]())
    except _csv.Error:
        return None
    return _HeaderCandidate(separator, cells, reader.line_num)


def _unescape_quotes(cell: str) -> str:
    """Undo the quoting and doubling that spreadsheets apply to a cell with a quotation mark."""
    match = _CELL_WITH_ESCAPED_QUOTE.fullmatch(cell)
    return match[1].replace('""', '"') if match else cell

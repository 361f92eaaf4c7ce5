"""Detect a file's format, and split the file into raw records.

This step is sequential within a file, so slow parsing is deferred to `documents.py`.
"""

import re
from collections.abc import Callable, Container, Iterator
from importlib import import_module
from pathlib import Path, PurePath

from hitcount.errors import MalformedRecordError, join_sentences
from hitcount.readers import archives, conllu, csv, jsonl, parquet, streams, text, vertical
from hitcount.readers.file_search import warn_unsupported_files
from hitcount.readers.headers import MAX_HEADER_SEARCH_ROWS, find_header
from hitcount.readers.hyphenation import resolve_line_end_hyphens
from hitcount.readers.records import Record, build_malformed_record, get_text_field_names
from hitcount.readers.sources import FileFormat, ReaderOptions, get_format_by_suffix
from hitcount.readers.streams import InputFile

type RecordReader = Callable[[InputFile, ReaderOptions], Iterator[Record]]

_JSON_PREFIX_BYTES = 1_000_000
_JSON_ARRAY_START = re.compile(r"\s*\[\s*\{")
# A first line that ends a JSON value, followed by more content.
_JSON_LINES_START = re.compile(r"[^\r\n]*[^\s{,:[][ \t]*[\r\n]\s*\S")


def read_records(
    path: Path,
    options: ReaderOptions,
    duplicate_members: Container[str] | None = None,
    dehyphenate: bool = True,
) -> Iterator[Record]:
    """Yield the records of `path`. An error that ends the file early becomes its last record.

    An archive's `duplicate_members` are skipped. A caller that passes them has already listed the
    archive and warned of its unsupported members, so the warning is not repeated.
    """
    if get_format_by_suffix(path) == FileFormat.ARCHIVE:
        return _convert_fatal_error(_read_archive_records(path, options, duplicate_members))
    records = _convert_fatal_error(_read_file_records(path, options))
    return resolve_line_end_hyphens(records, options) if dehyphenate else records


def detect_format(file: InputFile, options: ReaderOptions) -> FileFormat | None:
    """Return the format of `file`: by suffix, and for text, XML and JSON also by content."""
    suffix_format = get_format_by_suffix(file)
    if suffix_format == FileFormat.JSON:
        prefix = streams.read_prefix(file, options.encoding, _JSON_PREFIX_BYTES).lstrip()
        is_lines = not prefix.startswith("[") and (_JSON_LINES_START.match(prefix) or not prefix)
        return FileFormat.JSON_LINES if is_lines else FileFormat.JSON
    if suffix_format == FileFormat.JSON_LINES:
        is_array = _JSON_ARRAY_START.match(streams.read_prefix(file, options.encoding, 1000))
        return FileFormat.JSON if is_array else FileFormat.JSON_LINES
    if suffix_format not in (FileFormat.TEXT, FileFormat.XML):
        return suffix_format

    prefix = streams.read_prefix(file, options.encoding, text.FORMAT_DETECTION_PREFIX_LENGTH)
    # A character takes up to four bytes, so only a shorter prefix is surely the entire file.
    is_entire_file = len(prefix) < text.FORMAT_DETECTION_PREFIX_LENGTH // 4
    complete_lines = prefix.splitlines() if is_entire_file else prefix.splitlines()[:-1]
    lines = complete_lines or [prefix]
    if "\t" in prefix and vertical.is_vertical(lines):
        return FileFormat.VERTICAL
    if suffix_format == FileFormat.XML:
        return FileFormat.XML
    return _detect_text_format(prefix, lines, options)


def _detect_text_format(prefix: str, lines: list[str], options: ReaderOptions) -> FileFormat:
    """Return the format of a .txt file, which may be an Excel table or a tagger's output."""
    first_line = prefix.lstrip().partition("\n")[0]
    if first_line.startswith('{"') and any(
        f'"{name}":' in first_line for name in get_text_field_names(options)
    ):
        return FileFormat.JSON_LINES
    if "\t" in prefix and conllu.is_treebank(lines):
        return FileFormat.TREEBANK
    if "\t" in first_line:
        rows = [line.split("\t") for line in prefix.splitlines()[:MAX_HEADER_SEARCH_ROWS]]
        # Not every default field name: "contents" would match a book's table of contents.
        header_index = find_header(rows, [options.text_field or "text"]).row_index
        if header_index is not None and len(rows[header_index]) > 1:
            return FileFormat.TABLE
    return FileFormat.TAGGED if text.detect_tag_pattern(prefix) else FileFormat.TEXT


def _read_file_records(file: InputFile, options: ReaderOptions) -> Iterator[Record]:
    if file_format := detect_format(file, options):
        yield from _READERS[file_format](file, options)


def _convert_fatal_error(records: Iterator[Record]) -> Iterator[Record]:
    """Yield `records`, then a malformed record for the error that ended them, if any."""
    try:
        yield from records
    except MalformedRecordError as error:
        error.hint = join_sentences(error.hint, "Nothing after it can be read.")
        yield build_malformed_record(error)


def _read_archive_records(
    path: Path, options: ReaderOptions, duplicate_members: Container[str] | None
) -> Iterator[Record]:
    unsupported_members = []
    for member in archives.iter_archive_members(path):
        if not archives.is_readable_member(member):
            unsupported_members.append(PurePath(str(member)))
        elif member.name not in (duplicate_members or ()):
            records = _convert_fatal_error(_read_file_records(member, options))
            for record in resolve_line_end_hyphens(records, options):
                yield record._replace(member=member.name)
    if duplicate_members is None:
        warn_unsupported_files(unsupported_members)


def _make_lazy_reader(module_name: str, function_name: str) -> RecordReader:
    """Return a reader that imports its module on first use, to keep start-up fast."""

    def read_file(file: InputFile, options: ReaderOptions) -> Iterator[Record]:
        module = import_module(f"hitcount.readers.{module_name}")
        yield from getattr(module, function_name)(file, options)

    return read_file


_READERS: dict[FileFormat, RecordReader] = {
    FileFormat.HTML: _make_lazy_reader("warc", "read_html"),
    FileFormat.JSON: jsonl.read_json,
    FileFormat.JSON_LINES: jsonl.read_json_lines,
    FileFormat.PARQUET: parquet.read_parquet,
    FileFormat.TABLE: csv.read_csv,
    FileFormat.TAGGED: text.read_tagged_text,
    FileFormat.TEXT: text.read_text,
    FileFormat.TREEBANK: conllu.read_conllu,
    FileFormat.VERTICAL: vertical.read_vertical,
    FileFormat.WARC: _make_lazy_reader("warc", "read_warc"),
    FileFormat.XML: _make_lazy_reader("xml", "read_xml"),
}

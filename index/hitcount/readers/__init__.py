"""Read corpus files: find the sources, split them into records, and parse those as documents."""

from hitcount.readers.conllu import (
    CONLLU_COLUMNS,
    MWE_COLUMN,
    ConlluChunk,
    parse_conllu_chunk,
    read_conllu_chunks,
)
from hitcount.readers.csv import DelimitedTable
from hitcount.readers.documents import (
    Document,
    create_document,
    iter_document_batches,
    iter_text_blocks,
    read_documents,
    split_text,
)
from hitcount.readers.file_search import (
    PathMatcher,
    build_file_labels,
    find_files,
    is_convertible,
    normalize_source_names,
    to_absolute_path,
)
from hitcount.readers.formats import detect_format
from hitcount.readers.headers import (
    MAX_HEADER_SEARCH_ROWS,
    build_missing_column_error,
    find_column,
    find_header,
    guess_header_row,
    normalize_column_name,
)
from hitcount.readers.jsonl import iter_json_values
from hitcount.readers.languages import identify_language, normalize_language_code
from hitcount.readers.parquet import iter_parquet_batches
from hitcount.readers.records import ID_FIELDS, TEXT_FIELDS
from hitcount.readers.sources import (
    INDEX_MARKER_FILE,
    FileFormat,
    PathLike,
    ReaderOptions,
    SplitMode,
    get_format_by_suffix,
    parse_split_mode,
)
from hitcount.readers.streams import (
    format_file_name,
    get_uncompressed_suffix,
    read_lines,
    read_prefix,
    read_validated_lines,
)

__all__ = [
    "CONLLU_COLUMNS",
    "ID_FIELDS",
    "INDEX_MARKER_FILE",
    "MAX_HEADER_SEARCH_ROWS",
    "MWE_COLUMN",
    "TEXT_FIELDS",
    "ConlluChunk",
    "DelimitedTable",
    "Document",
    "FileFormat",
    "PathLike",
    "PathMatcher",
    "ReaderOptions",
    "SplitMode",
    "build_file_labels",
    "build_missing_column_error",
    "create_document",
    "detect_format",
    "find_column",
    "find_files",
    "find_header",
    "format_file_name",
    "get_format_by_suffix",
    "get_uncompressed_suffix",
    "guess_header_row",
    "identify_language",
    "is_convertible",
    "iter_document_batches",
    "iter_json_values",
    "iter_parquet_batches",
    "iter_text_blocks",
    "normalize_column_name",
    "normalize_language_code",
    "normalize_source_names",
    "parse_conllu_chunk",
    "parse_split_mode",
    "read_conllu_chunks",
    "read_documents",
    "read_lines",
    "read_prefix",
    "read_validated_lines",
    "split_text",
    "to_absolute_path",
]

"""Read a command's input texts, from files or from memory, leaving out lists and results."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path, PurePath

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from hitcount.errors import InputError, suggest_option
from hitcount.files import FileFingerprint
from hitcount.readers import (
    ID_FIELDS,
    TEXT_FIELDS,
    Document,
    FileFormat,
    PathLike,
    ReaderOptions,
    SplitMode,
    build_missing_column_error,
    create_document,
    detect_format,
    find_column,
    find_files,
    get_format_by_suffix,
    get_uncompressed_suffix,
    is_convertible,
    normalize_column_name,
    normalize_source_names,
    read_documents,
    read_prefix,
)
from mwedist.io.html import GENERATOR_META_TAG
from mwedist.io.in_memory import (
    InMemoryData,
    iter_dataframes,
    validate_in_memory_data,
    validate_text_column,
)
from mwedist.io.readers import to_string_array
from mwedist.schema import match_result_schema

_PREFIX_SIZE = 4000
_JSON_KEY = re.compile(r'"([^"\\]{1,100})"\s*:')

type TextsLike = PathLike | Iterable[PathLike] | InMemoryData

_SAMPLE_SIZE = 1000  # items inspected to infer what a collection holds
_MAX_PATH_LENGTH = 1000
_DIRECTORY_OR_GLOB = re.compile(r"[\w.~*-]*(?:/[\w.*?-]+)*/\**|\.{0,2}/[\w./*?-]+")
_ASCII_WITHOUT_SPACES = re.compile(r"[!-~]+")
# Until its label is restored, an in-memory text is named by this prefix and its row number. No
# document from a file has such a name.
_ROW_NAME_PREFIX = "\0"


def is_result_or_phrase_list(path: Path, text_fields: set[str]) -> bool:
    """Return whether `path` is a result, or a table with a phrase column and no text column."""
    with suppress(OSError):
        if _get_marker_path(path).read_text() == FileFingerprint.from_path(path).sha256:
            return True
    is_html = path.suffix.lower() == ".html"
    if is_html and GENERATOR_META_TAG in read_prefix(path, None, _PREFIX_SIZE):
        return True
    columns = set(map(normalize_column_name, _read_header(path)))
    has_text = not columns.isdisjoint(map(normalize_column_name, (*TEXT_FIELDS, *text_fields)))
    return match_result_schema(columns) is not None or ("phrase" in columns and not has_text)


def write_result_marker(path: Path) -> None:
    """Record the checksum of marked text, which otherwise looks like a corpus, beside `path`."""
    _get_marker_path(path).write_text(FileFingerprint.from_path(path).sha256)


def _get_marker_path(path: Path) -> Path:
    return path.with_name(f".{path.name}.mwedist")


def _read_header(path: Path) -> list[str]:
    """Return the column names of a table or the first record's keys, and none for other formats."""
    file_format = get_format_by_suffix(path)
    if file_format == FileFormat.PARQUET:
        with suppress(pa.ArrowException, OSError), path.open("rb") as file:
            return list(pq.read_schema(file).names)
    is_json = file_format in (FileFormat.JSON, FileFormat.JSON_LINES)
    if not is_json and file_format not in (FileFormat.TABLE, FileFormat.TEXT):
        return []
    prefix = read_prefix(path, None, _PREFIX_SIZE).lstrip()
    if is_json:
        first_record, closing_brace, _ = prefix.partition("}")
        # A truncated record may have a text field further on, so it is not taken for a list.
        return [key for key in _JSON_KEY.findall(first_record) if closing_brace or key != "phrase"]
    first_line = re.split(r"[\r\n]", prefix, maxsplit=1)[0]
    separator_pattern = r"[\t,;|]" if file_format == FileFormat.TABLE else r"\t"
    return [cell.strip('" ') for cell in re.split(separator_pattern, first_line)]


@dataclass
class InputTextReader:
    """Yields each text unsplit and unchanged, and restores the row labels of in-memory texts."""

    texts: TextsLike
    text_field: str | None
    encoding: str | None
    phrase_list_file: object = None  # excluded from the texts, even if it is in their directory
    files: list[Path] = field(default_factory=list)
    # Per in-memory frame: its document names, indexed by its row labels.
    _document_names: list[pd.Series] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._reader_options = ReaderOptions(SplitMode.NONE, self.text_field, self.encoding)
        paths, self._in_memory_texts = _split_paths_and_texts(self.texts, is_corpus=False)
        if paths:
            list_file = self.phrase_list_file
            phrase_lists = [list_file] if isinstance(list_file, str | os.PathLike) else []
            self.files = find_corpus_files(paths, self.text_field, phrase_lists)

    def iter_documents(self) -> Iterator[Document]:
        """Yield the documents of the files, and then the in-memory texts."""
        yield from read_documents(self.files, self._reader_options, keep_empty=True)
        if self._in_memory_texts is None:
            return
        first_row = 0
        for frame in iter_dataframes(self._in_memory_texts, self.text_field or "text"):
            texts = to_string_array(_get_text_column(frame, self.text_field)).to_pylist()
            self._document_names.append(_get_document_names(frame))
            for row, text in enumerate(texts, first_row):
                yield create_document(f"{_ROW_NAME_PREFIX}{row}", text)
            first_row += len(texts)

    def restore_row_labels(self, result: pd.DataFrame) -> pd.DataFrame:
        """Return `result` with the names of in-memory texts in "doc", and their pandas index."""
        if not self._document_names:
            return result
        is_in_memory = result["doc"].str.startswith(_ROW_NAME_PREFIX)
        rows = result["doc"][is_in_memory].str[len(_ROW_NAME_PREFIX) :].astype(int).to_numpy()
        document_names = pd.concat(self._document_names).iloc[rows]
        result.loc[is_in_memory, "doc"] = document_names.to_numpy()
        has_labels = isinstance(self._in_memory_texts, pd.Series | pd.DataFrame)
        return result.set_axis(document_names.index) if has_labels else result


def find_corpus_files(
    sources: PathLike | Iterable[PathLike],
    text_field: str | None,
    phrase_lists: Iterable[PathLike] = (),
) -> list[Path]:
    """Return the readable files of `sources`, and warn of the others.

    A file of `phrase_lists` is excluded, unless it is the only source.
    """
    source_names = normalize_source_names(sources)
    text_fields = {text_field} if text_field else set()
    only_source = Path(source_names[0]).resolve() if len(source_names) == 1 else None
    list_paths = (Path(path).expanduser().resolve() for path in phrase_lists)
    excluded_paths = [path for path in list_paths if path != only_source]
    search_result = find_files(
        source_names, excluded_paths, lambda path: is_result_or_phrase_list(path, text_fields)
    )
    search_result.warn_unread_files()
    return search_result.readable_files


def is_treebank(source: object, encoding: str | None) -> bool:
    """Return whether `source` is the path of a CoNLL-U or CUPT file."""
    if not isinstance(source, str | os.PathLike):
        return False
    file_format = detect_format(Path(source).expanduser(), ReaderOptions(encoding=encoding))
    return file_format == FileFormat.TREEBANK


def resolve_index_sources(
    texts: TextsLike, text_field: str | None
) -> list[str] | pa.RecordBatchReader:
    """Return the source names in `texts`, or its in-memory records with text, id and metadata."""
    paths, in_memory_texts = _split_paths_and_texts(texts, is_corpus=True)
    if in_memory_texts is None:
        return normalize_source_names(paths)
    frames = iter_dataframes(in_memory_texts, text_field or "text")
    first_frame = next(frames)
    text_column_name = _get_text_column(first_frame, text_field).name
    metadata_columns = [
        name
        for name in first_frame.columns.drop([text_column_name]).tolist()
        if normalize_column_name(name) not in ("id", *TEXT_FIELDS)
        and _is_scalar_column(first_frame[name])
    ]
    field_names = [text_field or "text", "id", *map(str, metadata_columns)]
    schema = pa.schema([(name, pa.large_string()) for name in field_names])

    def to_record_batch(frame: pd.DataFrame) -> pa.RecordBatch:
        metadata = frame.reindex(columns=metadata_columns)
        fields = (column.astype("string") for _, column in metadata.items())
        columns = _get_text_column(frame, text_field), _get_document_names(frame), *fields
        return pa.record_batch(list(map(to_string_array, columns)), schema)

    record_batches = map(to_record_batch, chain([first_frame], frames))
    return pa.RecordBatchReader.from_batches(schema, record_batches)


def _is_scalar_column(column: pd.Series) -> bool:
    return all(map(pd.api.types.is_scalar, column[:_SAMPLE_SIZE]))


def _split_paths_and_texts(
    texts: TextsLike, is_corpus: bool
) -> tuple[list[PathLike], InMemoryData | None]:
    """Return the paths in `texts`, and its in-memory texts if it has any.

    A `Path` is a path. Strings are paths if all look like one; for a corpus, also if any exists.
    """
    if isinstance(texts, str | os.PathLike):
        is_path = (
            is_corpus
            or not isinstance(texts, str)
            or _is_existing_path(texts)
            or _is_path_like(texts)
        )
        return ([texts], None) if is_path else ([], [texts])
    if isinstance(texts, Iterator):
        sample = list(islice(texts, _SAMPLE_SIZE))
        texts = chain(sample, texts)
    elif isinstance(texts, list | tuple | set | frozenset | pd.Series):
        sample = list(islice(texts, _SAMPLE_SIZE))
    else:
        return [], validate_in_memory_data(texts)
    strings = [item for item in sample if isinstance(item, str)]
    has_only_strings = len(strings) == len(sample)
    has_path_objects = any(isinstance(item, os.PathLike) for item in sample)
    are_paths = has_only_strings and all(map(_is_path_like, strings))
    if is_corpus:
        are_paths |= has_path_objects or any(map(_is_existing_path, strings))
        are_paths |= has_only_strings and all(map(_ASCII_WITHOUT_SPACES.fullmatch, strings))
    if are_paths and (sample or is_corpus):
        return list(texts), None
    if has_path_objects:
        items = list(texts)
        other_items = [item for item in items if not isinstance(item, os.PathLike)]
        return [item for item in items if isinstance(item, os.PathLike)], other_items or None
    for string in strings:
        if _is_path_like(string) and os.path.isfile(string):
            raise InputError(
                f'"{string}" names a file, and the other strings look like texts.',
                value=string,
                hint="Pass files as Path objects, or texts in a DataFrame.",
            )
    return [], texts


def _is_existing_path(text: str) -> bool:
    return 0 < len(text) < _MAX_PATH_LENGTH and os.path.exists(os.path.expanduser(text))


def _is_path_like(text: str) -> bool:
    """Return whether `text` looks like a file name with a known suffix, a directory or a glob."""
    if len(text) > _MAX_PATH_LENGTH or "\n" in text or "://" in text:
        return False
    path = PurePath(text)
    if get_uncompressed_suffix(path) and (get_format_by_suffix(path) or is_convertible(path)):
        return len(path.parts[0].split()) == 1 or _is_existing_path(text)
    return bool(_DIRECTORY_OR_GLOB.fullmatch(text)) or (os.sep in text and _is_existing_path(text))


def _get_text_column(frame: pd.DataFrame, text_field: str | None) -> pd.Series:
    position = find_column(frame.columns, [text_field] if text_field else TEXT_FIELDS)
    if position is None:
        hint = suggest_option("text_field")
        raise build_missing_column_error("the table", text_field or "text", frame.columns, hint)
    return validate_text_column(frame.iloc[:, position])


def _get_document_names(frame: pd.DataFrame) -> pd.Series:
    """Return the id column of `frame`, or else its row labels, as strings."""
    position = find_column(frame.columns, ID_FIELDS)
    names = frame.index.to_flat_index() if position is None else frame.iloc[:, position]
    return pd.Series(list(map(str, names)), frame.index, dtype="str")

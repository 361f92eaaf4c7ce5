"""Parse and split records into documents, counting every record that is skipped."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path, PurePath
from typing import Annotated, NamedTuple

from pydantic import ConfigDict, Field, with_config

from hitcount.errors import (
    InputEncodingError,
    InputError,
    MalformedRecordError,
    Message,
    Option,
    join_sentences,
)
from hitcount.readers import languages, streams
from hitcount.readers.file_search import build_file_labels
from hitcount.readers.formats import read_records
from hitcount.readers.hyphenation import resolve_line_end_hyphens
from hitcount.readers.jsonl import ParsedRecord, parse_json_record
from hitcount.readers.records import (
    MALFORMED_REASON,
    MetadataFields,
    PayloadType,
    Record,
    describe_record_error,
    deserialize_record_error,
    iter_record_entries,
)
from hitcount.readers.sources import FileFormat, ReaderOptions, SplitMode, get_format_by_suffix
from hitcount.tokenizer.dehyphenation import mark_soft_hyphens
from hitcount.tokenizer.normalization import has_words

LONG_TEXT_WORDS = 5000
_PASSAGE_WORDS = 500
_MAX_MALFORMED_EXAMPLES = 10

_LINE_END = r"(?:\r{0,3}\n|\r(?!\r{0,2}\n))"
_LINE_BOUNDARY = re.compile(_LINE_END + r"\s*")
_BLOCK_BOUNDARY = re.compile(rf"{_LINE_END}[^\S\r\n]*{_LINE_END}\s*")
_SENTENCE_BOUNDARY = re.compile(r"[.!?]\s+|[。！？]")
_WORD_CHUNK = re.compile(r"(?:\S{1,50}\s+){1,50}|.{1,50}", re.DOTALL)
_KANA_OR_HAN = re.compile("[\u3040-\u30ff\u3400-\u9fff]")

# What `Record.line` counts, in the formats where it does not count lines.
_RECORD_UNITS = {
    FileFormat.WARC: "record",
    FileFormat.JSON: "record",
    FileFormat.PARQUET: "row",
    FileFormat.XML: "document",
}
_SKIP_HINT = Message("To skip malformed records, use ", Option("skip_broken", True), ".")


class Document(NamedTuple):
    """A named text with its metadata: the unit of document frequency."""

    name: str
    text: str
    is_wrapped: bool  # plain text, in which a single line break does not end a paragraph
    offset: int = 0  # of its first character, if it is part of a longer text
    dehyphenated_words: str = ""  # as in `Record`
    file: str = ""
    fields: MetadataFields = ()

    @property
    def dehyphenated_text(self) -> str:
        """The text, with a soft hyphen for each line-end hyphen that splits a single word."""
        if not self.dehyphenated_words:
            return self.text
        return mark_soft_hyphens(self.text, self.dehyphenated_words.split())


@with_config(ConfigDict(serialize_by_alias=True))
@dataclass
class ReaderStats:
    """Counts of the input that was skipped or split. The aliases are the manifest's keys."""

    # Records and documents, by skip reason.
    skip_counts: Annotated[Counter[str], Field(alias="skipped")] = field(default_factory=Counter)
    # The location and description of the first few malformed records.
    malformed_examples: Annotated[list[str], Field(alias="broken")] = field(default_factory=list)
    # Passages that long plain text was split into by default.
    passage_count: Annotated[int, Field(alias="passages")] = 0
    duplicate_paragraph_count: Annotated[int, Field(alias="repeated_paragraphs")] = 0


def read_documents(
    files: Sequence[Path], options: ReaderOptions, keep_empty: bool = False
) -> Iterator[Document]:
    """Yield the documents of `files` in order. `keep_empty` includes those without words."""
    for path, label in zip(files, build_file_labels(files), strict=True):
        records = read_records(path, options)
        yield from extract_documents(records, path, label, options, ReaderStats(), keep_empty)


def create_document(name: str, text: str) -> Document:
    """Return a document for in-memory plain `text`, with its line-end hyphens resolved."""
    dehyphenated_words = ""
    if "\n" in text:
        record = Record(1, text.encode(errors="replace"), payload_type=PayloadType.TEXT_CHUNK)
        record = next(resolve_line_end_hyphens([record], ReaderOptions()))
        dehyphenated_words = record.dehyphenated_words
    return Document(name, text, True, 0, dehyphenated_words)


def iter_document_batches(
    batch_characters: int, documents: Iterable[Document]
) -> Iterator[list[Document]]:
    """Yield `documents` in batches of about `batch_characters`. The last batch may be empty."""
    batch: list[Document] = []
    character_count = 0
    for document in documents:
        batch.append(document)
        character_count += len(document.text) + 1
        if character_count >= batch_characters:
            yield batch
            batch, character_count = [], 0
    yield batch


def extract_documents(
    records: Iterable[Record],
    path: Path,
    label: str,
    options: ReaderOptions,
    stats: ReaderStats,
    keep_empty: bool = False,
) -> Iterator[Document]:
    """Yield the documents in the `records` of `path`, and update `stats`.

    A document without an id is named by `label` and its line number.
    """
    for record in records:
        if record.skip_reason and record.skip_reason != MALFORMED_REASON:
            stats.skip_counts[record.skip_reason] += 1
            continue
        is_wrapped = record.payload_type in (PayloadType.TEXT_CHUNK, PayloadType.BLOCKS)
        is_continuation = record.payload_type == PayloadType.TEXT_CHUNK and record.line > 1
        file = f"{label}/{record.member}" if record.member else label
        for line_number, payload in iter_record_entries(record):
            try:
                name, text, language, fields = _parse_payload(record, payload, options)
            except MalformedRecordError as error:
                location = _format_location(path, record.member, line_number)
                if not options.skip_broken:
                    raise _build_input_error(error, path, location) from None
                stats.skip_counts[MALFORMED_REASON] += 1
                if len(stats.malformed_examples) < _MAX_MALFORMED_EXAMPLES:
                    stats.malformed_examples.append(f"{location}: {describe_record_error(error)}")
                continue
            if options.language and _is_other_language(text, language, options.language):
                stats.skip_counts[languages.OTHER_LANGUAGE_REASON] += 1
                continue
            if not name:
                name = file if is_wrapped and line_number == 1 else f"{file}:{line_number}"
            if options.split:
                parts = split_text(text, options.split, is_wrapped)
            elif is_wrapped and (is_continuation or _estimate_word_count(text) > LONG_TEXT_WORDS):
                parts = split_text(text, SplitMode.PASSAGE, is_wrapped)
                stats.passage_count += len(parts)
            else:
                parts = [text]
            for part_number, part in enumerate(parts, 1):
                if keep_empty or has_words(part):
                    part_name = name if len(parts) == 1 else f"{name}#{part_number}"
                    yield Document(
                        part_name, part, is_wrapped, 0, record.dehyphenated_words, file, fields
                    )
                else:
                    stats.skip_counts["empty"] += 1


def split_text(text: str, split: SplitMode, is_wrapped: bool) -> list[str]:
    """Split `text` into the units of `split`.

    If `is_wrapped`, a paragraph is a block between blank lines; otherwise it is a line.
    """
    if split == SplitMode.NONE:
        return [text]
    if split == SplitMode.PASSAGE:
        boundaries = [_BLOCK_BOUNDARY, _LINE_BOUNDARY, _SENTENCE_BOUNDARY, _WORD_CHUNK]
        return list(_iter_passages(text, boundaries if is_wrapped else boundaries[1:]))
    boundary = _BLOCK_BOUNDARY if is_wrapped and split == SplitMode.PARAGRAPH else _LINE_BOUNDARY
    return [part for part in _split_after_pattern(boundary, text) if not part.isspace()] or [text]


def iter_text_blocks(text: str, is_wrapped: bool) -> Iterator[str]:
    """Yield paragraphs that concatenate to `text`. A very long one is split into passages."""
    for paragraph in _split_after_pattern(_BLOCK_BOUNDARY if is_wrapped else _LINE_BOUNDARY, text):
        if len(paragraph) > 4 * LONG_TEXT_WORDS:
            yield from _iter_passages(paragraph, [_SENTENCE_BOUNDARY, _WORD_CHUNK])
        else:
            yield paragraph


def _parse_payload(record: Record, payload: bytes, options: ReaderOptions) -> ParsedRecord:
    """Parse one entry of `record`, or raise `MalformedRecordError`."""
    if record.error_json:
        raise deserialize_record_error(record.error_json, record.line)
    # The plain-text reader enforces a separate limit.
    if len(payload) > streams.MAX_RECORD_BYTES and record.payload_type != PayloadType.TEXT_CHUNK:
        raise streams.build_size_limit_error()
    if record.payload_type == PayloadType.JSON:
        return parse_json_record(payload, options)
    text = payload.decode()
    if record.payload_type == PayloadType.HTML:
        from hitcount.readers.warc import extract_html_text

        text = extract_html_text(text)
    elif record.payload_type == PayloadType.PAGE:
        text = text.replace("\n", "\n\n")  # each line of a page is a separate block
    return record.name, text, record.language, record.fields


def _format_location(path: Path, member: str | None, line_number: int) -> str:
    file = PurePath(path, member or "")
    unit = _RECORD_UNITS.get(get_format_by_suffix(file) or FileFormat.TEXT, "line")
    return streams.format_file_name(f"{file}, {unit} {line_number}" if line_number else file)


def _build_input_error(error: MalformedRecordError, path: Path, location: str) -> InputError:
    error_type = InputEncodingError if error.is_encoding_error else InputError
    command_hint = f"Run: {error.shell_command}" if error.shell_command else None
    return error_type(
        Message(f"{location}: ", error.cause, "."),
        value=path,
        hint=join_sentences(error.hint, _SKIP_HINT, command_hint),
    )


def _is_other_language(text: str, language_label: str | None, language: str) -> bool:
    return has_words(text) and not languages.is_in_language(language, text, language_label)


def _estimate_word_count(text: str) -> int:
    """Return an approximate word count, at a fraction of the cost of tokenizing."""
    return len(text.split()) + (0 if text.isascii() else len(_KANA_OR_HAN.findall(text)))


def _split_after_pattern(pattern: re.Pattern[str], text: str) -> list[str]:
    """Split `text` at the end of each match, so that the parts concatenate to `text`."""
    offsets = [0, *(match.end() for match in pattern.finditer(text)), len(text)]
    return [text[start:end] for start, end in pairwise(offsets) if end > start]


def _iter_passages(text: str, boundaries: list[re.Pattern[str]]) -> Iterator[str]:
    """Yield passages of about `_PASSAGE_WORDS` words that concatenate to `text`."""
    passage, word_count = "", 0
    for segment, segment_word_count in _iter_segments(text, boundaries):
        if (
            word_count >= _PASSAGE_WORDS // 2
            and word_count + segment_word_count // 2 > _PASSAGE_WORDS
        ):
            yield passage
            passage, word_count = "", 0
        passage += segment
        word_count += segment_word_count
    yield passage


def _iter_segments(text: str, boundaries: list[re.Pattern[str]]) -> Iterator[tuple[str, int]]:
    """Yield segments with their word counts, splitting long ones at the next finer boundary."""
    for segment in _split_after_pattern(boundaries[0], text):
        word_count = _estimate_word_count(segment)
        if word_count > LONG_TEXT_WORDS and len(boundaries) > 1:
            yield from _iter_segments(segment, boundaries[1:])
        else:
            yield segment, word_count

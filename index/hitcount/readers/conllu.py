"""Read CoNLL-U, CoNLL-U Plus and CUPT files in chunks of sentences."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hitcount.arrays import BoolArray, IntArray, RaggedArray
from hitcount.errors import MalformedRecordError
from hitcount.readers import streams
from hitcount.readers.records import Record
from hitcount.readers.sources import ReaderOptions
from hitcount.readers.streams import InputFile
from hitcount.readers.vertical import SentenceRecord, group_sentences_by_document
from hitcount.tokenizer.orthography import matches_regex

# A dependency parse, with one row per word.
PARSE_SCHEMA = pa.schema(
    {
        "form": pa.string(),
        "lemma": pa.string(),
        "pos": pa.string(),
        "relation": pa.string(),
        "features": pa.string(),
        "written": pa.string(),  # surface form and trailing space; concatenates to the sentence
        "to_head": pa.int32(),  # row offset of the head; 0 for a root
        "opens": pa.bool_(),  # whether the word starts a sentence
    }
)
CONLLU_COLUMNS = ("id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc")
MWE_COLUMN = "parseme:mwe"
_COLUMN_DECLARATION = re.compile(r"#\s*global\.columns\s*=(.*)")
_NEWDOC_COMMENT = r"^#\s*newdoc\b(?:\s*id\s*=)?\s*(?P<id>.*?)\s*$"
_TOKEN_LINE = re.compile(r"\d+(?:[-.]\d+)?(?:\t[^\t]+){9,}")
_MAX_CHUNK_LINES = 100_000


@dataclass(frozen=True)
class ConlluChunk:
    """Consecutive complete sentences of one file."""

    lines: list[str]  # verbatim
    first_line: int
    columns: list[str]
    comments: pa.RecordBatch
    words: pa.RecordBatch  # syntactic words: the file's columns, `line`, `sentence` and `written`

    @property
    def has_column_declaration(self) -> bool:
        """Whether the chunk starts with a `# global.columns` line."""
        return bool(self.lines and _COLUMN_DECLARATION.match(self.lines[0]))

    @cached_property
    def sentence_starts(self) -> IntArray:
        """The row in `words` of each sentence's first word."""
        return np.flatnonzero(np.diff(self.words["sentence"].to_numpy(), prepend=-1))

    @cached_property
    def sentence_texts(self) -> list[str]:
        """The surface text of each sentence."""
        word_count = len(self.words)
        rows = RaggedArray(np.arange(word_count), np.append(self.sentence_starts, word_count))
        return list(pc.utf8_rtrim(rows.join_strings(self.words["written"], ""), " ").to_pylist())

    @cached_property
    def is_parsed(self) -> BoolArray:
        """For each word, whether its sentence has a dependency tree."""
        sentence_ids = self.words["sentence"].to_numpy()
        lacks_head = matches_regex(self.words["head"], "^[_-]$")
        return ~np.isin(sentence_ids, sentence_ids[lacks_head])

    def to_parse_batch(self) -> pa.RecordBatch:
        """Return the words in `PARSE_SCHEMA`. In an unparsed sentence, every word is a root."""
        words = self.words
        sentence_ids = words["sentence"].to_numpy()
        positions = _compute_sentence_positions(sentence_ids)
        heads = _extract_integers(words["head"], r"^(?P<n>\d{1,9})$") * self.is_parsed
        is_in_sentence = (heads >= 0) & (heads <= np.bincount(sentence_ids)[sentence_ids])
        line_numbers = words["line"].to_numpy()
        _validate_rows(is_in_sentence, line_numbers, "its head is no word of the sentence")
        columns = {
            "form": words["form"],
            "lemma": pc.if_else(pc.equal(words["lemma"], "_"), words["form"], words["lemma"]),
            "pos": pc.if_else(pc.equal(words["upos"], "_"), words["xpos"], words["upos"]),
            "relation": words["deprel"],
            "features": words["feats"],
            "written": words["written"],
            "to_head": np.where(heads > 0, heads - positions, 0),
            "opens": positions == 1,
        }
        return pa.record_batch(columns, PARSE_SCHEMA)


def read_conllu_chunks(file: InputFile, encoding: str | None) -> Iterator[ConlluChunk]:
    """Yield the sentences of `file` in chunks of bounded size. The last chunk may be empty."""
    lines: list[str] = []
    first_line, character_count = 1, 0
    column_names = list(CONLLU_COLUMNS)
    for line_number, line in enumerate(streams.read_validated_lines(file, encoding), 1):
        if line.startswith("#") and (declaration := _COLUMN_DECLARATION.match(line)):
            if lines:  # concatenated files may declare different columns
                yield parse_conllu_chunk(lines, first_line, column_names)
            lines, first_line, character_count = [], line_number, 0
            column_names = declaration[1].lower().split()
            if "form" not in column_names:
                raise MalformedRecordError("global.columns names no FORM", line_number)
        lines.append(line)
        character_count += len(line)
        if character_count > streams.MAX_RECORD_BYTES:
            raise streams.build_size_limit_error(line_number)
        if line.isspace() and (
            len(lines) >= _MAX_CHUNK_LINES or character_count > streams.MAX_RECORD_BYTES // 8
        ):
            yield parse_conllu_chunk(lines, first_line, column_names)
            lines, first_line, character_count = [], line_number + 1, 0
    yield parse_conllu_chunk(lines, first_line, column_names)


def read_conllu(file: InputFile, options: ReaderOptions) -> Iterator[Record]:
    """Yield the text of `file`, without annotations, as one record per `# newdoc`."""
    return group_sentences_by_document(_iter_sentences(file, options.encoding))


def is_treebank(lines: list[str]) -> bool:
    """Return whether the first `lines` of a file are CoNLL-U."""
    token_lines = [line for line in lines if line.strip() and not line.startswith("#")]
    return (
        len(token_lines) > 1
        and token_lines[0][0] == "1"
        and all(map(_TOKEN_LINE.fullmatch, token_lines))
    )


def parse_conllu_chunk(lines: list[str], first_line: int, column_names: list[str]) -> ConlluChunk:
    """Parse the `lines` of complete sentences. `first_line` is the line number of `lines[0]`."""
    line_array = pa.array(lines, pa.string())
    is_blank = matches_regex(line_array, r"^\s*$")
    is_comment = matches_regex(line_array, "^#")
    if column_names[0] != "id":  # a token line may then start with "#"
        is_comment = is_comment & ~matches_regex(line_array, "\t")
    token_rows = np.flatnonzero(~is_blank & ~is_comment)
    line_numbers = first_line + token_rows
    cells = pc.split_pattern(pc.utf8_rtrim(line_array.take(token_rows), " \r\n"), "\t")
    cell_counts = cells.value_lengths().to_numpy()
    _validate_rows(
        cell_counts >= min(len(column_names), len(CONLLU_COLUMNS)),
        line_numbers,
        "too few columns",
        hint=f"It needs {len(column_names)}, separated by tabs.",
    )
    has_extra_column = len(token_rows) > 0 and (cell_counts == len(CONLLU_COLUMNS) + 1).all()
    if column_names == list(CONLLU_COLUMNS) and has_extra_column:
        column_names = [*column_names, MWE_COLUMN]  # CUPT without its column declaration

    sentence_ids = np.cumsum(is_blank)[token_rows]
    columns = dict.fromkeys((*CONLLU_COLUMNS, MWE_COLUMN), pa.repeat("_", len(token_rows)))
    columns["id"] = pa.array(_compute_sentence_positions(sentence_ids)).cast(pa.string())
    for column_index, name in enumerate(column_names):
        if name in columns:
            _validate_rows(cell_counts > column_index, line_numbers, "too few columns")
            columns[name] = pc.list_element(cells, column_index)
    has_numeric_id = matches_regex(columns["id"], r"^\d{1,9}([-.]\d{1,9})?$")
    _validate_rows(has_numeric_id, line_numbers, "its id is no number")

    comments = pa.record_batch(
        {"line": first_line + np.flatnonzero(is_comment), "text": line_array.filter(is_comment)}
    )
    tokens = pa.record_batch(columns | {"line": line_numbers, "sentence": sentence_ids})
    return ConlluChunk(lines, first_line, column_names, comments, _select_syntactic_words(tokens))


def _iter_sentences(file: InputFile, encoding: str | None) -> Iterator[SentenceRecord]:
    """Yield each sentence with the last `# newdoc` that precedes it."""
    document = None
    for chunk in read_conllu_chunks(file, encoding):
        comments = chunk.comments
        document_ids = pc.struct_field(pc.extract_regex(comments["text"], _NEWDOC_COMMENT), 0)
        comment_rows = zip(comments["line"].to_pylist(), document_ids.to_pylist(), strict=True)
        pending_documents = [  # a stack, with the next document on top
            (line_number, {"id": document_id})
            for line_number, document_id in reversed(list(comment_rows))
            if document_id is not None
        ]
        sentence_lines = chunk.words["line"].take(chunk.sentence_starts).to_pylist()
        for line_number, text in zip(sentence_lines, chunk.sentence_texts, strict=True):
            while pending_documents and pending_documents[-1][0] < line_number:
                document = pending_documents.pop()
            yield SentenceRecord(line_number, text, document)
        if pending_documents:
            document = pending_documents[0]


def _select_syntactic_words(tokens: pa.RecordBatch) -> pa.RecordBatch:
    """Return `tokens` without multiword tokens and empty nodes, and validate the ids."""
    words = _merge_multiword_tokens(tokens).filter(~matches_regex(tokens["id"], "[-.]"))
    positions = _compute_sentence_positions(words["sentence"].to_numpy())
    _validate_rows(
        _extract_integers(words["id"], r"^(?P<n>\d+)") == positions,
        words["line"].to_numpy(),
        "its id is out of order",
        hint="A blank line may be missing.",
    )
    return words


def _compute_sentence_positions(sentence_ids: IntArray) -> IntArray:
    """Return each row's 1-based position in its sentence."""
    return np.arange(len(sentence_ids)) - sentence_ids.searchsorted(sentence_ids) + 1


def _merge_multiword_tokens(tokens: pa.RecordBatch) -> pa.RecordBatch:
    """Add the `written` column, and copy each multiword token's data to the words in its range.

    The first word gets the token's surface form, and every word gets its MWE codes.
    """
    lacks_space = matches_regex(tokens["misc"], r"(?:^|\|)SpaceAfter=No(?:\||$)")
    forms = pc.binary_join_element_wise(tokens["form"], pc.if_else(lacks_space, "", " "), "")
    first_ids = _extract_integers(tokens["id"], r"^(?P<n>\d+)")
    last_ids = _extract_integers(tokens["id"], r"-(?P<n>\d+)")
    sentence_ids = tokens["sentence"].to_numpy()
    # For each row, the row of the latest multiword token.
    range_rows = np.maximum.accumulate(np.where(last_ids > 0, np.arange(len(tokens)), 0))
    is_in_range = (sentence_ids[range_rows] == sentence_ids) & (first_ids <= last_ids[range_rows])

    range_forms = pc.if_else(first_ids == first_ids[range_rows], forms.take(range_rows), "")
    surface_forms = pc.if_else(is_in_range, range_forms, forms)
    mwe_codes = tokens[MWE_COLUMN]
    merged_codes = pc.binary_join_element_wise(mwe_codes, mwe_codes.take(range_rows), ";")
    mwe_codes = pc.if_else(is_in_range, merged_codes, mwe_codes)
    tokens = tokens.drop_columns([MWE_COLUMN]).append_column(MWE_COLUMN, mwe_codes)
    return tokens.append_column("written", surface_forms)


def _extract_integers(cells: pa.Array, pattern: str) -> IntArray:
    """Return the integer that `pattern` captures in each cell, or -1 if it does not match."""
    digits = pc.struct_field(pc.extract_regex(cells, pattern), 0)
    return np.asarray(digits.cast(pa.int64()).fill_null(-1))


def _validate_rows(
    is_valid: BoolArray, line_numbers: IntArray, cause: str, hint: str | None = None
) -> None:
    """Raise `MalformedRecordError` for the first row that is not valid."""
    if not is_valid.all():
        raise MalformedRecordError(cause, int(line_numbers[is_valid.argmin()]), hint=hint)

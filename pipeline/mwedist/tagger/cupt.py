"""Read and write CUPT: CoNLL-U with a PARSEME:MWE column.

In that column, "1:VID" starts expression 1 with category VID, "1" continues it, and "*" is none.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa

from hitcount.arrays import IntArray, RaggedArray
from hitcount.errors import InputError, MalformedRecordError, report_record_errors
from hitcount.parser import DependencyTrees, build_trees, convert_to_ud
from hitcount.readers import (
    CONLLU_COLUMNS,
    MWE_COLUMN,
    ConlluChunk,
    Document,
    identify_language,
    parse_conllu_chunk,
    read_conllu_chunks,
)
from hitcount.tokenizer import matches_regex
from mwedist.matcher.batches import DocumentBatch
from mwedist.spans import ExpressionSpans, compute_nonspace_offsets
from mwedist.tagger.candidates import TokenIndices

type AnnotatedOccurrences = dict[TokenIndices, str]  # the category of each occurrence

DEFAULT_CATEGORY = "LS.MWE"  # PARSEME's validator accepts any category that starts with "LS."
MAX_ANNOTATED_SENTENCE_WORDS = 2000
MAX_ANNOTATED_EXPRESSION_WORDS = 200
_LANGUAGE_SAMPLE_SENTENCES = 50
_CODE_REGEX = re.compile(r"(?P<id>\d+)(?::(?P<category>.+))?")


class _AnnotatedParse(NamedTuple):
    """One parse of a chunk of sentences."""

    words: pa.Table
    offsets: IntArray  # from `compute_nonspace_offsets`
    spans: ExpressionSpans


@dataclass(frozen=True)
class AnnotatedCorpus:
    """Parsed sentences with their gold expressions."""

    trees: DependencyTrees
    occurrences: AnnotatedOccurrences
    word_offsets: IntArray  # non-space character offsets, which two parses of one text share

    @classmethod
    def from_files(
        cls, files: Sequence[Path], encoding: str | None, parser: str | None = None
    ) -> Self:
        """Read CUPT `files`. A `parser` adds a second copy of each sentence, with its own tree."""
        word_tables, word_offsets = [], []
        occurrences: AnnotatedOccurrences = {}
        row_count = character_count = 0
        for file in files:
            for words, offsets, spans in _iter_annotated_parses(file, encoding, parser):
                indices = spans.token_indices
                corpus_indices = RaggedArray(indices.values + row_count, indices.starts)
                categories = spans.attributes["category"].to_pylist()
                occurrences.update(zip(corpus_indices.to_tuples(), categories, strict=True))
                word_tables.append(words)
                word_offsets.append(character_count + offsets[0])
                row_count += len(words)
                # Both parses of a chunk start at the same character offset.
                is_last_parse_of_chunk = not parser or len(word_tables) % 2 == 0
                if is_last_parse_of_chunk:
                    character_count += int(offsets.max(initial=0))
        trees = build_trees(pa.concat_tables(word_tables), None)
        return cls(trees, occurrences, np.concatenate(word_offsets))

    @property
    def language(self) -> str | None:
        """The language identified from the first sentences."""
        sentence_ids = np.arange(min(_LANGUAGE_SAMPLE_SENTENCES, len(self.trees.document_ids)))
        return identify_language(" ".join(self.trees.get_sentence_texts(sentence_ids).to_pylist()))


def parse_cupt_annotations(chunk: ConlluChunk) -> ExpressionSpans:
    """Return the annotated expressions of `chunk`, with a `category` attribute."""
    rows = np.flatnonzero(~matches_regex(chunk.words[MWE_COLUMN], r"^[*_;]*$"))
    columns = chunk.words.select([MWE_COLUMN, "sentence", "line"]).take(rows).to_pydict()
    rows_by_key, category_by_key = defaultdict[tuple[int, int], list[int]](list), {}
    for row, cell, sentence_id, line_number in zip(rows.tolist(), *columns.values(), strict=True):
        for code in map(_CODE_REGEX.fullmatch, re.findall(r"[^;*\s_][^;\s]*", cell)):
            if not code:
                cause = f'its PARSEME:MWE must be like 1:VID, 1 or *, got "{cell[:40]}"'
                raise MalformedRecordError(cause, line_number)
            key = sentence_id, int(code["id"])
            rows_by_key[key].append(row)
            if code["category"]:
                category_by_key[key] = code["category"]
    categories = [category_by_key.get(key, DEFAULT_CATEGORY) for key in rows_by_key]
    return ExpressionSpans(
        RaggedArray.from_rows(map(sorted, map(set, rows_by_key.values()))),
        pa.table({"category": pa.array(categories, pa.string())}),
    )


def format_cupt(chunk: ConlluChunk, spans: ExpressionSpans) -> str:
    """Return the text of `chunk` with `spans` as its PARSEME:MWE column, and no other change."""
    lines, columns = list(chunk.lines), chunk.columns
    column_index = columns.index(MWE_COLUMN) if MWE_COLUMN in columns else len(columns)
    line_indices = chunk.words["line"].to_numpy() - chunk.first_line
    mwe_cells = {
        int(line_indices[row]): cell for row, cell in _format_mwe_cells(chunk, spans).items()
    }
    comment_indices = set((chunk.comments["line"].to_numpy() - chunk.first_line).tolist())
    for line_index, line in enumerate(lines):
        if line_index not in comment_indices and (text := line.rstrip(" \r\n")).strip():
            cells = text.split("\t")
            cells[column_index : column_index + 1] = [mwe_cells.get(line_index, "*")]
            lines[line_index] = "\t".join(cells) + line[len(text) :]
    if lines and not lines[-1].isspace():  # another file's sentences may follow
        lines.append("\n" if lines[-1].endswith("\n") else "\n\n")
    if chunk.has_column_declaration and MWE_COLUMN not in columns:
        lines[0] = _format_column_declaration([*columns, MWE_COLUMN])
    elif not chunk.has_column_declaration and chunk.first_line == 1 and lines:
        lines.insert(0, _format_column_declaration([*CONLLU_COLUMNS, MWE_COLUMN]))
    return "".join(lines)


def convert_parse_to_treebank(words: pa.Table, first_line: int) -> ConlluChunk:
    """Return a parser's `words` as CoNLL-U lines, numbered from `first_line`."""
    sentence_starts = np.flatnonzero(words["opens"].to_numpy()).tolist()
    lines = list[str]()
    for start, stop in pairwise([*sentence_starts, len(words)]):
        sentence = words[start:stop].to_pylist()
        lines.append(f"# text = {''.join(word['written'] for word in sentence).strip()}\n")
        for word_id, word in enumerate(sentence, 1):
            head_id = word_id + word["to_head"] if word["to_head"] else 0
            misc = "" if word["written"].endswith(" ") else "SpaceAfter=No"
            morphology = word["form"], word["lemma"], word["pos"], "", word["features"]
            cells = word_id, *morphology, head_id, word["relation"], "", misc
            lines.append("\t".join(str(cell) or "_" for cell in cells) + "\n")
        lines.append("\n")
    return parse_conllu_chunk(lines, first_line, list(CONLLU_COLUMNS))


def _format_column_declaration(columns: list[str]) -> str:
    return f"# global.columns = {' '.join(columns).upper()}\n"


def _format_mwe_cells(chunk: ConlluChunk, spans: ExpressionSpans) -> dict[int, str]:
    """Return the PARSEME:MWE cell of each word row that is in one of `spans`."""
    spans = spans.sort_by_position()
    if "category" in spans.attributes.column_names:
        categories = spans.attributes["category"].to_pylist()
    else:
        categories = [DEFAULT_CATEGORY] * len(spans.attributes)
    sentence_ids = chunk.words["sentence"].to_numpy()[spans.first_indices]
    # Ids restart at 1 in each sentence.
    expression_ids = np.arange(len(sentence_ids)) - sentence_ids.searchsorted(sentence_ids) + 1
    codes_by_row = defaultdict[int, list[str]](list)
    for expression_id, category, (first_row, *other_rows) in zip(
        expression_ids, categories, spans.token_indices.to_tuples(), strict=True
    ):
        codes_by_row[first_row].append(f"{expression_id}:{category}")
        for row in other_rows:
            codes_by_row[row].append(str(expression_id))
    return {row: ";".join(codes) for row, codes in codes_by_row.items()}


def _iter_annotated_parses(
    file: Path, encoding: str | None, parser: str | None
) -> Iterator[_AnnotatedParse]:
    """Yield the gold parse of each chunk of `file`, followed by the parse from `parser` if any."""
    has_annotations = False
    with report_record_errors(file):
        for chunk in read_conllu_chunks(file, encoding):
            has_annotations |= not matches_regex(chunk.words[MWE_COLUMN], "^[_;]*$").all()
            gold_parse = _AnnotatedParse(
                pa.table(chunk.to_parse_batch()),
                compute_nonspace_offsets(chunk),
                parse_cupt_annotations(chunk),
            )
            _validate_lengths(chunk, gold_parse.spans)
            yield gold_parse
            if parser:
                yield _parse_and_realign(chunk, gold_parse, parser)
    if not has_annotations:
        raise InputError(f"{file} has no annotations in a PARSEME:MWE column.", value=file)


def _parse_and_realign(
    chunk: ConlluChunk, gold_parse: _AnnotatedParse, parser: str
) -> _AnnotatedParse:
    """Parse the text of `chunk` with `parser`, and map the gold spans to its words."""
    documents = [Document("", text, is_wrapped=True) for text in chunk.sentence_texts]
    batch = DocumentBatch(documents).parse(parser)
    assert batch.trees
    words = convert_to_ud(batch.parser_output)[0].select(gold_parse.words.column_names)
    offsets = compute_nonspace_offsets(batch.trees)
    return _AnnotatedParse(words, offsets, gold_parse.spans.realign(gold_parse.offsets, offsets))


def _validate_lengths(chunk: ConlluChunk, spans: ExpressionSpans) -> None:
    """Reject very long sentences and expressions, whose cost is quadratic in their length."""
    sentence_lengths = np.diff(chunk.sentence_starts, append=len(chunk.words))
    span_lengths = spans.token_indices.lengths
    for unit, first_rows, lengths, limit in (
        ("sentence", chunk.sentence_starts, sentence_lengths, MAX_ANNOTATED_SENTENCE_WORDS),
        ("expression", spans.first_indices, span_lengths, MAX_ANNOTATED_EXPRESSION_WORDS),
    ):
        if lengths.max(initial=0) > limit:
            longest_index = lengths.argmax()
            raise MalformedRecordError(
                f"the {unit} has {lengths[longest_index]:,} words, and the limit is {limit:,}",
                chunk.words["line"][first_rows[longest_index]].as_py(),
                hint="Split it.",
            )

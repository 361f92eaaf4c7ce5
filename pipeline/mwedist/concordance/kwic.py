"""Keyword in context (KWIC): read the text around occurrences, from shards or from parses.

The context is a fixed number of words, the rest of the sentence, or an excerpt of the document.
"""

import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import sentencex

from hitcount.arrays import IntArray, RaggedArray, compute_offsets, concatenate_ranges
from hitcount.index import Index, Shard
from hitcount.parser import ParseBlock
from hitcount.search import PatternLocator
from hitcount.tokenizer import BREAK_ID, SOFT_HYPHEN

# Takes the index of a shard or parse block, and the starts and stops of spans in it.
# Returns the text of the spans, or of their sentences.
type SpanTextReader = Callable[[int, IntArray, IntArray], pa.Array]

KWIC_COLUMNS = ["left", "match", "right"]
KWIC_SCHEMA = pa.schema(
    {
        "doc": pa.string(),  # the document's name
        **dict.fromkeys(KWIC_COLUMNS, pa.string()),
        "document": pa.int64(),  # the document's id in the corpus
        "position": pa.int64(),  # the match's token offset in the document
    }
)
_SENTENCE_WINDOW_SIZE = 60  # words on each side that are searched for a sentence boundary
_EXCERPT_WINDOW_SIZE = 3000  # tokens on each side
_WORD_BATCH_SIZE = 1_000_000
_WRAPPED_PARAGRAPH_END = re.compile(r"\n[^\S\n]*\n|\u2029")
_UNWRAPPED_PARAGRAPH_END = re.compile(r"[\r\n\u2029]")
_WHITESPACE_PATTERN = r"[\s\pZ\x0b\x85]+"


def find_sentence_spans(paragraph: str, language: str) -> list[tuple[int, int]]:
    """Return the start and stop of each sentence, in characters, with its trailing whitespace.

    A line break is read as a space, so it does not end a sentence.
    """
    text = paragraph.replace("\n", " ").replace("\r", " ")
    return [
        (sentence["start_index"], sentence["end_index"])
        for sentence in sentencex.get_sentence_boundaries(language, text)
    ]


class DocumentExcerpt(NamedTuple):
    """A document, or a window of a long one, with the matches of a query."""

    name: str
    fields: dict[str, str]
    segments: list[tuple[str, int | None]]  # consecutive texts, with the position of each match
    # The positions that request the adjacent excerpts, or None at the document's start and end.
    previous_position: int | None
    next_position: int | None


def read_kwic_lines(shard: Shard, starts: IntArray, stops: IntArray, width: int) -> list[pa.Array]:
    """Return the left, match and right columns, with `width` words of context, on one line."""
    return _split_columns(normalize_whitespace(_read_stacked_columns(shard, starts, stops, width)))


def read_enclosing_sentences(
    shard: Shard, starts: IntArray, stops: IntArray, language: str | None
) -> pa.Array:
    """Return the sentence that contains each span."""
    return pc.binary_join_element_wise(*_read_kwic_sentences(shard, starts, stops, language), "")


def read_spans(spans: pd.DataFrame | dict[str, IntArray], reader: SpanTextReader) -> pa.Array:
    """Apply `reader` to `spans`, which have `part`, `start` and `stop` and are sorted by `part`."""
    parts, starts, stops = (np.asarray(spans[name]) for name in ("part", "start", "stop"))
    texts = (reader(part, starts[parts == part], stops[parts == part]) for part in np.unique(parts))
    return pa.concat_arrays([pa.array([], pa.string()), *texts])


def normalize_whitespace(texts: pa.Array) -> pa.Array:
    """Return `texts` with soft hyphens removed, and each run of whitespace as one space."""
    if pc.match_substring(texts, SOFT_HYPHEN).true_count:
        texts = pc.replace_substring_regex(texts, rf"{SOFT_HYPHEN}\s*", "")
    return pc.replace_substring_regex(texts, _WHITESPACE_PATTERN, " ")


def build_shard_kwic_batches(
    index: Index, shard: Shard, starts: IntArray, stops: IntArray, width: int | None
) -> list[pa.RecordBatch]:
    """Return `KWIC_SCHEMA` batches with `width` words of context, or the sentence if it is None."""
    document_ids = shard.find_document_ids(starts)
    estimated_line_words = (50 if width is None else width) + 10
    batch_size = max(_WORD_BATCH_SIZE // estimated_line_words, 1)
    batches = []
    for first_row in range(0, len(document_ids), batch_size):
        rows = slice(first_row, first_row + batch_size)
        if width is None:
            columns = _read_kwic_sentences(shard, starts[rows], stops[rows], index.language)
        else:
            columns = read_kwic_lines(shard, starts[rows], stops[rows], width)
        positions = starts[rows] - shard.document_starts[document_ids[rows]]
        batches.append(_build_record_batch(index, shard, document_ids[rows], positions, columns))
    return batches


def build_parse_kwic_batches(
    index: Index, parse: ParseBlock, starts: IntArray, stops: IntArray, width: int | None
) -> list[pa.RecordBatch]:
    """Return `KWIC_SCHEMA` batches for spans of `parse`. The context stays within the sentence.

    A parser tokenizes differently from the index, so `position` is approximate.
    """
    trees, shard = parse.load_trees(), index.get_parse_shard(parse)
    sentence_ids = trees.sentence_ids[starts]
    context_starts = trees.sentence_starts[sentence_ids]
    context_stops = trees.sentence_starts[sentence_ids + 1]
    if width is not None:
        context_starts = np.maximum(context_starts, starts - width)
        context_stops = np.minimum(context_stops, stops + width)

    # The space after the match is stored with its last token, but belongs to the right context.
    separators = pc.if_else(
        pc.ends_with(trees.surface_form.join_spans(stops - 1, stops), " "), " ", ""
    )
    columns = [
        trees.surface_form.join_spans(context_starts, starts),
        trees.get_span_texts(starts, stops),
        pc.binary_join_element_wise(
            separators, trees.surface_form.join_spans(stops, context_stops), ""
        ),
    ]

    # The index has no tokens for punctuation, and a break before each sentence.
    stored_document_ids = trees.document_ids[sentence_ids]
    first_sentence_ids = trees.document_ids.searchsorted(stored_document_ids)
    word_offsets = compute_offsets(~trees.pos.is_in("punct"))
    word_counts = word_offsets[starts] - word_offsets[trees.sentence_starts[first_sentence_ids]]
    break_counts = sentence_ids - first_sentence_ids + 1
    document_ids = shard.stored_document_ids.searchsorted(stored_document_ids)
    return [_build_record_batch(index, shard, document_ids, word_counts + break_counts, columns)]


def extract_document_excerpt(
    index: Index, document_id: int, position: int, locator: PatternLocator
) -> DocumentExcerpt:
    """Return the text of `document_id` around the token `position`, with the matches marked."""
    shard_offsets = compute_offsets(np.array([shard.document_count for shard in index.shards]))
    shard_index = int(shard_offsets.searchsorted(document_id, "right")) - 1
    shard, local_id = index.shards[shard_index], document_id - shard_offsets[shard_index]
    local_ids = np.array([local_id])
    document_start, document_stop = shard.document_starts[local_id : local_id + 2].tolist()
    center = document_start + min(max(position, 0), document_stop - document_start)
    excerpt_start = max(center - _EXCERPT_WINDOW_SIZE, document_start)
    excerpt_stop = min(center + _EXCERPT_WINDOW_SIZE, document_stop)

    # Show the matches that lie within the excerpt and do not overlap the previous match.
    starts, stops = locator.find_spans(shard, local_ids)
    min_starts = np.append(excerpt_start, stops[:-1]).clip(excerpt_start)[: len(starts)]
    is_shown = (starts >= min_starts) & (stops <= excerpt_stop)
    starts, stops = starts[is_shown], stops[is_shown]

    tokens = shard.tokens
    leading_text, *trailing_texts = tokens.get_span_texts(
        np.append(excerpt_start, stops), np.append(starts, excerpt_stop)
    ).to_pylist()
    matches = tokens.get_trimmed_span_texts(starts, stops).to_pylist()
    separators = tokens.separators.take(tokens.stream[stops - 1]).to_pylist()
    segments: list[tuple[str, int | None]] = [(leading_text, None)]
    for start, match, separator, trailing_text in zip(
        starts.tolist(), matches, separators, trailing_texts, strict=True
    ):
        segments += [(match, start - document_start), (separator + trailing_text, None)]

    fields = {}
    for name in index.metadata.field_names:
        codes, values = index.metadata[name]
        if codes[document_id]:
            fields[name] = values[codes[document_id]]
    previous_position = excerpt_start - _EXCERPT_WINDOW_SIZE - document_start
    next_position = excerpt_stop + _EXCERPT_WINDOW_SIZE - document_start
    return DocumentExcerpt(
        shard.get_document_names(local_ids)[0].as_py(),
        fields,
        segments,
        previous_position if excerpt_start > document_start else None,
        next_position if excerpt_stop < document_stop else None,
    )


def _read_kwic_sentences(
    shard: Shard, starts: IntArray, stops: IntArray, language: str | None
) -> list[pa.Array]:
    """Return the left, match and right columns, with the rest of the sentence as context."""
    lefts, matches, rights = _split_columns(
        _read_stacked_columns(shard, starts, stops, _SENTENCE_WINDOW_SIZE)
    )
    contexts = [
        _trim_to_sentence(left, match, right, is_wrapped, language or "en")
        for left, match, right, is_wrapped in zip(
            lefts.to_pylist(),
            matches.to_pylist(),
            rights.to_pylist(),
            shard.is_wrapped[shard.find_document_ids(starts)].tolist(),
            strict=True,
        )
    ]
    lefts = pa.array([left for left, _ in contexts], pa.string())
    rights = pa.array([right for _, right in contexts], pa.string())
    return [normalize_whitespace(column) for column in (lefts, matches, rights)]


def _read_stacked_columns(shard: Shard, starts: IntArray, stops: IntArray, width: int) -> pa.Array:
    """Return one array of all the left contexts, then all matches, then all right contexts."""
    tokens, document_ids = shard.tokens, shard.find_document_ids(starts)
    max_context_tokens = 2 * min(width, shard.max_document_length)  # a break may follow each word
    left_lengths = np.minimum(starts - shard.document_starts[document_ids], max_context_tokens)
    right_lengths = np.minimum(shard.document_starts[document_ids + 1] - stops, max_context_tokens)
    lengths = left_lengths + stops - starts + right_lengths
    type_ids = tokens.stream[concatenate_ranges(starts - left_lengths, lengths)]
    offsets = compute_offsets(lengths)

    # From here on, starts and stops index `type_ids`. Trim each context to `width` words.
    match_starts, match_stops = offsets[:-1] + left_lengths, offsets[1:] - right_lengths
    word_offsets = compute_offsets(tokens.type_word_ids[type_ids] != BREAK_ID)
    line_starts = word_offsets.searchsorted(word_offsets[match_starts] - width, "right") - 1
    line_stops = word_offsets.searchsorted(word_offsets[match_stops] + width)
    line_starts = np.maximum(line_starts, offsets[:-1])
    line_stops = np.minimum(line_stops, offsets[1:])

    # Interleave surface forms and separators, so that a match can end before its last separator.
    encoded = pa.array(type_ids).dictionary_encode()
    strings = pa.concat_arrays(
        [
            column.take(encoded.dictionary).dictionary_decode()
            for column in (tokens.surface_forms, tokens.separators)
        ]
    )
    string_offsets = np.array([0, len(encoded.dictionary)], np.int32)
    string_ids = (encoded.indices.to_numpy()[:, None] + string_offsets).ravel()
    bounds = np.array([2 * line_starts, 2 * match_starts, 2 * match_stops - 1, 2 * line_stops])
    cells = RaggedArray(string_ids, bounds[0]).gather_spans(
        bounds[:3].ravel(), np.diff(bounds, axis=0).ravel()
    )
    return cells.join_strings(strings, "")


def _split_columns(stacked_columns: pa.Array) -> list[pa.Array]:
    row_count = len(stacked_columns) // 3
    return [stacked_columns[column * row_count : (column + 1) * row_count] for column in range(3)]


def _trim_to_sentence(
    left: str, match: str, right: str, is_wrapped: bool, language: str
) -> tuple[str, str]:
    """Return `left` and `right` trimmed to the sentences that `match` overlaps."""
    paragraph_end = _WRAPPED_PARAGRAPH_END if is_wrapped else _UNWRAPPED_PARAGRAPH_END
    left, right = paragraph_end.split(left)[-1], paragraph_end.split(right, 1)[0]
    text = left + match + right
    match_start, match_stop = len(left), len(left) + len(match)
    start, stop = 0, len(text)
    for sentence_start, sentence_stop in find_sentence_spans(text, language):
        if sentence_start <= match_start:
            start = sentence_start
        if sentence_stop >= match_stop:
            stop = sentence_stop
            break
    return left[start:].lstrip(), text[match_stop:stop].rstrip()


def _build_record_batch(
    index: Index, shard: Shard, document_ids: IntArray, positions: IntArray, columns: list[pa.Array]
) -> pa.RecordBatch:
    """Return a `KWIC_SCHEMA` batch. `document_ids` are local to `shard`."""
    earlier_shards = index.shards[: index.shards.index(shard)]
    document_offset = sum(earlier_shard.document_count for earlier_shard in earlier_shards)
    names = shard.get_document_names(document_ids)
    return pa.record_batch(
        [names, *columns, document_offset + document_ids, positions], KWIC_SCHEMA
    )

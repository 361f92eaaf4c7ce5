"""Boundary statistics: the punctuation, capitalization and neighbors of a phrase's occurrences.

Each token gets a byte of *token flags*, from which each occurrence gets its *boundary flags*.
Context scoring aggregates them over a sample of occurrences, and discovery over all of them.
"""

from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from hitcount.arrays import (
    BoolArray,
    FloatArray,
    IntArray,
    RaggedArray,
    compute_offsets,
    concatenate_ranges,
)
from hitcount.index import Index, Shard
from hitcount.jit import compile_kernel, inline_kernel
from hitcount.search import OccurrenceSampler
from hitcount.tokenizer import (
    BREAK_ID,
    SeparatorType,
    Tokens,
    classify_separators,
    is_capitalized,
    map_distinct_values,
    matches_regex,
)

# A character of Chinese or Japanese.
UNSPACED_SCRIPT_PATTERN = r"[\p{Han}\p{Hiragana}\p{Katakana}ー]"
FUNCTION_WORD_COUNT = 100  # in any language, the most frequent words stand in for function words

# Token flags hold the separator's type in the low three bits, and one flag in each of the others.
TOKEN_FLAG_BITS = 8
SEPARATOR_MASK = 7
_CAPITAL_FLAG = 1 << 3
_INITIAL_FLAG = 1 << 4
_QUOTE_FLAG = 1 << 5
_EXCLAMATION_FLAG = 1 << 6
_BREAK_FLAG = 1 << 7
_PARAGRAPH_SEPARATOR = max(SeparatorType) + 1

_INITIAL_LETTERS = "ABCDEFGHJKLMNOPQRSTUVWXYZ"  # without "I", which is a word
_ELIDED_WORD_PATTERN = "^(?i:[cdjlmnst]|[a-z]*qu|un|(?:d|n|s|qu)?[aeu]ll)$"


class BoundaryFlag(IntEnum):
    """The bit index of each property of an occurrence. `*_AFTER` is always `*_BEFORE` + 1."""

    PUNCTUATION_BEFORE = 0  # or a paragraph boundary
    PUNCTUATION_AFTER = 1
    PUNCTUATION_INSIDE = 2
    JOINED_BEFORE = 3
    JOINED_AFTER = 4
    CAPITAL_BEFORE = 5
    CAPITAL_AFTER = 6
    INITIAL_BEFORE = 7  # the punctuation is the period of an initial, as in "George W. Bush"
    INITIAL_AFTER = 8
    FIRST_WORD_CAPITALIZED = 9
    LAST_WORD_CAPITALIZED = 10
    SENTENCE_START = 11
    QUOTED = 12
    SENTENCE_END_INSIDE = 13
    EXCLAMATION_AFTER = 14


_BOUNDARY_FLAG_COUNT = len(BoundaryFlag)
# The values are feature names in stored models, so they must not change.
_FEATURE_NAMES_BY_FLAG = {
    BoundaryFlag.PUNCTUATION_BEFORE: "punctuation_before",
    BoundaryFlag.PUNCTUATION_AFTER: "punctuation_after",
    BoundaryFlag.PUNCTUATION_INSIDE: "punctuation_inside",
    BoundaryFlag.JOINED_BEFORE: "joined_before",
    BoundaryFlag.JOINED_AFTER: "joined_after",
    BoundaryFlag.CAPITAL_BEFORE: "capital_before",
    BoundaryFlag.CAPITAL_AFTER: "capital_after",
    BoundaryFlag.INITIAL_BEFORE: "initial_before",
    BoundaryFlag.INITIAL_AFTER: "initial_after",
    BoundaryFlag.FIRST_WORD_CAPITALIZED: "capital_first",
    BoundaryFlag.LAST_WORD_CAPITALIZED: "capital_last",
    BoundaryFlag.SENTENCE_START: "opens_sentence",
    BoundaryFlag.QUOTED: "quoted",
    BoundaryFlag.SENTENCE_END_INSIDE: "sentence_end_inside",
    BoundaryFlag.EXCLAMATION_AFTER: "exclaimed",
}


@dataclass(frozen=True)
class ContextSample:
    """Sampled occurrences, grouped by phrase."""

    starts: IntArray  # the offsets of each phrase's occurrences in the next three arrays
    document_offsets: IntArray  # the corpus position where each occurrence's document starts
    boundary_flags: IntArray
    neighbors: IntArray  # a row of words before and one of words after; BREAK_ID past punctuation
    is_function_word: BoolArray  # by the word ids in `neighbors`

    def take(self, rows: IntArray, excluded_documents: IntArray) -> "ContextSample":
        """Return the phrases in `rows`, each without its occurrences in its excluded document."""
        lengths = np.diff(self.starts)[rows]
        occurrences = RaggedArray.from_ranges(self.starts[rows], lengths)
        selected, starts = occurrences.filter_values(
            self.document_offsets[occurrences.values] != np.repeat(excluded_documents, lengths)
        )
        return ContextSample(
            starts,
            self.document_offsets[selected],
            self.boundary_flags[selected],
            self.neighbors.take(selected, axis=1),
            self.is_function_word,
        )


def compute_token_flags(tokens: Tokens) -> IntArray:
    """Return token flags by type: row 0 where a line break ends a paragraph, row 1 if wrapped."""
    form_flags = map_distinct_values(_compute_surface_form_flags, tokens.surface_forms)
    separator_flags = map_distinct_values(_compute_separator_flags, tokens.separators)
    flags = (form_flags | separator_flags) & ~np.uint8(_INITIAL_FLAG)
    flags |= form_flags & separator_flags & _INITIAL_FLAG  # needs both the letter and the period
    flags[tokens.type_word_ids == BREAK_ID] |= _BREAK_FLAG
    flags[_is_elided(tokens)] |= np.uint8(SeparatorType.SPACE)
    is_line_end = flags & SEPARATOR_MASK == SeparatorType.LINE
    unwrapped_flags = flags + is_line_end * np.uint8(_PARAGRAPH_SEPARATOR - SeparatorType.LINE)
    wrapped_flags = flags - is_line_end  # LINE - 1 is SPACE
    return np.array([unwrapped_flags, wrapped_flags])


def _is_elided(tokens: Tokens) -> BoolArray:
    """Return, by type, whether it is a separate word attached to the next, as in "l'Union"."""
    has_apostrophe = matches_regex(tokens.separators, "^['’]$")
    return has_apostrophe & matches_regex(tokens.surface_forms, _ELIDED_WORD_PATTERN)


def _compute_surface_form_flags(surface_forms: pa.Array) -> IntArray:
    is_initial = np.asarray(pc.is_in(surface_forms, pa.array(list(_INITIAL_LETTERS))))
    flags = is_capitalized(surface_forms) * _CAPITAL_FLAG | is_initial * _INITIAL_FLAG
    return np.asarray(flags, np.uint8)


def _compute_separator_flags(separators: pa.Array) -> IntArray:
    patterns = {_INITIAL_FLAG: r"^\. $", _QUOTE_FLAG: '["“”„«»]', _EXCLAMATION_FLAG: "^[!?]"}
    flags = sum(matches_regex(separators, pattern) * flag for flag, pattern in patterns.items())
    return np.asarray(classify_separators(separators) | flags, np.uint8)


@inline_kernel
def compute_boundary_flags(token_flags: IntArray, start: int, stop: int) -> int:
    """Return the flags of the occurrence `token_flags[start:stop]`, with a token on each side."""
    before, first = token_flags[start - 1], token_flags[start]
    last, after = token_flags[stop - 1], token_flags[stop]
    flags = _compute_side_flags(before, before) | _compute_side_flags(after, last) << 1
    for position in range(start, stop - 1):
        separator = token_flags[position] & SEPARATOR_MASK
        flags |= (separator > SeparatorType.SPACE) << BoundaryFlag.PUNCTUATION_INSIDE.value
        flags |= (separator >= SeparatorType.SENTENCE) << BoundaryFlag.SENTENCE_END_INSIDE.value
    starts_sentence = (before & _BREAK_FLAG > 0) | (
        before & SEPARATOR_MASK >= SeparatorType.SENTENCE
    )
    last_starts_sentence = starts_sentence & (stop == start + 1)
    # A sentence-initial capital is uninformative.
    is_first_capitalized = (first & _CAPITAL_FLAG > 0) & (not starts_sentence)
    is_last_capitalized = (last & _CAPITAL_FLAG > 0) & (not last_starts_sentence)
    flags |= starts_sentence << BoundaryFlag.SENTENCE_START.value
    flags |= is_first_capitalized << BoundaryFlag.FIRST_WORD_CAPITALIZED.value
    flags |= is_last_capitalized << BoundaryFlag.LAST_WORD_CAPITALIZED.value
    flags |= (before & last & _QUOTE_FLAG > 0) << BoundaryFlag.QUOTED.value
    return int(flags | (last & _EXCLAMATION_FLAG > 0) << BoundaryFlag.EXCLAMATION_AFTER.value)


@inline_kernel
def _compute_side_flags(neighbor_flags: int, separator_flags: int) -> int:
    """Return one side's flags in the `*_BEFORE` bits.

    `separator_flags` belong to the token whose separator lies between occurrence and neighbor.
    """
    has_neighbor = neighbor_flags & _BREAK_FLAG == 0
    separator = separator_flags & SEPARATOR_MASK
    is_adjacent = has_neighbor & (separator <= SeparatorType.SPACE)
    return int(
        (not is_adjacent) << BoundaryFlag.PUNCTUATION_BEFORE.value
        | (is_adjacent & (separator == SeparatorType.JOINED)) << BoundaryFlag.JOINED_BEFORE.value
        | (is_adjacent & (neighbor_flags & _CAPITAL_FLAG > 0)) << BoundaryFlag.CAPITAL_BEFORE.value
        | (has_neighbor & (separator_flags & _INITIAL_FLAG > 0))
        << BoundaryFlag.INITIAL_BEFORE.value
    )


@compile_kernel
def compute_neighbor_stats(neighbors: IntArray, scratch_counts: IntArray) -> tuple[int, int]:
    """Return the count of the most frequent neighbor, and the number of distinct neighbors.

    Every `BREAK_ID` is distinct. `scratch_counts` has a zero per word, on entry and on return.
    """
    max_count = distinct_count = 0
    for word_id in neighbors:
        distinct_count += scratch_counts[word_id] == 0
        scratch_counts[word_id] += word_id != BREAK_ID
        max_count = max(max_count, scratch_counts[word_id])
    for word_id in neighbors:
        scratch_counts[word_id] = 0
    return max_count, distinct_count


def sample_contexts(
    index: Index, vocabulary: pa.Array, phrases: RaggedArray, sample_rates: FloatArray
) -> ContextSample:
    """Sample the occurrences of the distinct `phrases`, each at its rate in `sample_rates`."""
    sampler = index.build_sampler(vocabulary, phrases, sample_rates)
    shard_samples = index.map_shards(_sample_shard_contexts, sampler, phrases.lengths)
    *shard_columns, shard_neighbors = zip(*shard_samples, strict=True)
    rows, document_offsets, boundary_flags = map(np.concatenate, shard_columns)
    order, starts = RaggedArray.from_row_ids(rows, np.arange(len(rows)), phrases.row_count)
    # Unify the shards' word ids. The leading empty word gives the break the id BREAK_ID.
    break_word = pa.array([""]).dictionary_encode()
    neighbor_words = pa.chunked_array([break_word, *shard_neighbors]).combine_chunks()
    neighbor_pairs = neighbor_words.indices.to_numpy()[1:].reshape(-1, 2)
    function_words = pa.array(index.get_most_frequent_words(FUNCTION_WORD_COUNT)[0])
    return ContextSample(
        starts,
        document_offsets[order],
        boundary_flags[order],
        neighbor_pairs[order].T.copy(),
        np.asarray(pc.is_in(neighbor_words.dictionary, function_words)),
    )


def _sample_shard_contexts(
    shard: Shard, sampler: OccurrenceSampler, phrase_lengths: IntArray
) -> tuple[IntArray, IntArray, IntArray, pa.DictionaryArray]:
    """Return each sampled occurrence's phrase row, document offset, flags and two neighbors."""
    tokens = shard.tokens
    rows, positions = sampler(shard)
    document_ids = tokens.find_text_indices(positions)
    # A window has one extra token on each side. Past the shard's end it wraps to the first token,
    # which is a break.
    window_lengths = phrase_lengths[rows] + 2
    type_ids = tokens.stream[concatenate_ranges(positions - 1, window_lengths) % shard.token_count]
    boundary_flags, neighbor_ids = _compute_window_boundaries(
        type_ids,
        compute_offsets(window_lengths),
        shard.is_wrapped[document_ids],
        _compute_partial_token_flags(tokens, type_ids),
        tokens.type_word_ids,
    )
    encoded = pa.array(neighbor_ids.ravel()).dictionary_encode()
    neighbors = pa.DictionaryArray.from_arrays(
        encoded.indices, tokens.vocabulary.take(encoded.dictionary)
    )
    return rows, shard.token_offset + tokens.starts[document_ids], boundary_flags, neighbors


def _compute_partial_token_flags(tokens: Tokens, type_ids: IntArray) -> IntArray:
    """Return token flags by type, filled in only for `type_ids`: usually few of a shard's types."""
    is_used = np.zeros(len(tokens.type_word_ids), bool)
    is_used[type_ids] = True
    used_type_ids = np.flatnonzero(is_used)
    used_types = replace(
        tokens,
        surface_forms=tokens.surface_forms.take(used_type_ids).dictionary_decode(),
        separators=tokens.separators.take(used_type_ids).dictionary_decode().dictionary_encode(),
        type_word_ids=tokens.type_word_ids[used_type_ids],
    )
    flags = np.zeros((2, len(is_used)), np.uint8)
    flags[:, used_type_ids] = compute_token_flags(used_types)
    return flags


@compile_kernel
def _compute_window_boundaries(
    type_ids: IntArray,
    starts: IntArray,
    is_wrapped: BoolArray,
    type_flags: IntArray,
    type_word_ids: IntArray,
) -> tuple[IntArray, IntArray]:
    """Return the boundary flags and the two neighbors of the occurrence in each window."""
    boundary_flags = np.zeros(len(is_wrapped), np.uint16)
    neighbors = np.full((len(is_wrapped), 2), BREAK_ID, np.int32)
    token_flags = np.empty(len(type_ids), np.uint8)
    for row in range(len(is_wrapped)):
        for position in range(starts[row], starts[row + 1]):
            token_flags[position] = type_flags[int(is_wrapped[row]), type_ids[position]]
        boundary_flags[row] = compute_boundary_flags(
            token_flags, starts[row] + 1, starts[row + 1] - 1
        )
        for side, neighbor_position in enumerate((starts[row], starts[row + 1] - 1)):
            if not (boundary_flags[row] >> (BoundaryFlag.PUNCTUATION_BEFORE.value + side)) & 1:
                neighbors[row, side] = type_word_ids[type_ids[neighbor_position]]
    return boundary_flags, neighbors


def compute_boundary_stats(sample: ContextSample) -> pd.DataFrame:
    """Return a row of ratios per phrase, shrunk toward zero where it has few occurrences.

    The column `seen` is the value of a ratio that holds for every sampled occurrence.
    """
    sample_sizes = np.diff(sample.starts)
    flag_counts = _count_boundary_flags(sample.boundary_flags, sample.starts)
    counts = {name: flag_counts[:, flag] for flag, name in _FEATURE_NAMES_BY_FLAG.items()}
    counts["seen"] = sample_sizes
    for side, neighbors in zip(("before", "after"), sample.neighbors, strict=True):
        max_counts, distinct_counts = _compute_neighbor_stats_by_phrase(
            neighbors, sample.starts, len(sample.is_function_word)
        )
        is_function_word = RaggedArray(neighbors, sample.starts).map_values(sample.is_function_word)
        counts[f"function_word_{side}"] = is_function_word.sum_rows()
        # Only repeats count, since a neighbor that occurs once is not predictable.
        counts[f"same_word_{side}"] = np.maximum(max_counts - 1, 0)
        counts[f"variety_{side}"] = distinct_counts
    return pd.DataFrame({name: count / (sample_sizes + 0.5) for name, count in counts.items()})


@compile_kernel
def _count_boundary_flags(boundary_flags: IntArray, starts: IntArray) -> IntArray:
    counts = np.zeros((len(starts) - 1, _BOUNDARY_FLAG_COUNT), np.int32)
    for row in range(len(counts)):
        for flags in boundary_flags[starts[row] : starts[row + 1]]:
            for bit in range(_BOUNDARY_FLAG_COUNT):
                counts[row, bit] += flags >> bit & 1
    return counts


@compile_kernel
def _compute_neighbor_stats_by_phrase(
    neighbors: IntArray, starts: IntArray, vocabulary_size: int
) -> tuple[IntArray, IntArray]:
    max_counts = np.zeros(len(starts) - 1, np.int64)
    distinct_counts = np.zeros(len(starts) - 1, np.int64)
    scratch_counts = np.zeros(vocabulary_size, np.int32)
    for row in range(len(starts) - 1):
        max_counts[row], distinct_counts[row] = compute_neighbor_stats(
            neighbors[starts[row] : starts[row + 1]], scratch_counts
        )
    return max_counts, distinct_counts

"""Compiled kernels that compute boundary and surface-form statistics of words and n-grams.

A token is a (word id, flags) pair. A record is the row of tokens around one corpus position: the
previous token, then the n-gram, then the tokens that follow it.
"""

from enum import IntEnum

import numpy as np

from hitcount.arrays import IntArray
from hitcount.jit import compile_kernel, inline_kernel
from hitcount.tokenizer import BREAK_ID, SeparatorType
from mwedist.features.boundary import (
    SEPARATOR_MASK,
    TOKEN_FLAG_BITS,
    BoundaryFlag,
    compute_boundary_flags,
    compute_neighbor_stats,
)

# The id of every word below the frequency threshold. Higher ids are in descending frequency order.
RARE_WORD_ID = 1
# From the lowest bit, a token's flags hold: token flags, a separator hash, a surface-form hash.
SURFACE_FORM_HASH_SHIFT = TOKEN_FLAG_BITS + 5
CONTEXT_ID_COUNT = 2**18  # hash buckets for the words around an occurrence
_MAX_FREQUENT_WORD_ID = RARE_WORD_ID + 30  # most of these words are articles and prepositions
_SHUFFLE_THRESHOLD = 1000
_WORD_ID, _FLAGS = 0, 1  # the fields of a token
_HASH_MASK, _ROW_MASK = 0x3FFFFFFF, 0xFFFFFFFF


class NgramStat(IntEnum):
    """The columns of the n-gram statistics matrix. Each `_AFTER` must follow its `_BEFORE`."""

    WORD_COUNT = 0
    FREQUENCY = 1
    UNPUNCTUATED_FREQUENCY = 2  # occurrences as complete words, with no punctuation inside
    UNPUNCTUATED_DOCUMENT_COUNT = 3
    TOP_FORM_POSITION = 4  # of one occurrence of the most frequent surface form
    TOP_FORM_FREQUENCY = 5
    TOP_FORM_MAX_SEPARATOR = 6  # the highest SeparatorType inside that form
    CAPITALIZED = 7
    MID_SENTENCE = 8
    DISTINCT_CONTEXTS = 9  # a context is the previous word and the next two
    FULL_SENTENCE = 10
    QUOTED = 11
    TOP_WORD_FREQUENCY_BEFORE = 12
    TOP_WORD_FREQUENCY_AFTER = 13
    DISTINCT_WORDS_BEFORE = 14
    DISTINCT_WORDS_AFTER = 15
    PUNCTUATION_BEFORE = 16
    PUNCTUATION_AFTER = 17
    CAPITAL_BEFORE = 18
    CAPITAL_AFTER = 19
    FREQUENT_WORD_BEFORE = 20
    FREQUENT_WORD_AFTER = 21


class WordStat(IntEnum):
    """The columns of the word statistics matrix, which together approximate a part of speech."""

    FREQUENCY = 0
    CAPITALIZED = 1
    PUNCTUATION_BEFORE = 2
    PUNCTUATION_AFTER = 3
    FREQUENT_WORD_BEFORE = 4
    FREQUENT_WORD_AFTER = 5
    JOINED = 6


_WORD_STAT_COUNT = len(WordStat)


@compile_kernel
def compute_word_stats(tokens: IntArray, vocabulary_size: int) -> IntArray:
    """Return a matrix with a row per word id and a column per `WordStat`."""
    stats = np.zeros((vocabulary_size, _WORD_STAT_COUNT), np.int32)
    token_flags = tokens[:, _FLAGS]
    for position in range(1, len(tokens) - 1):
        word_id = tokens[position, _WORD_ID]
        flags = compute_boundary_flags(token_flags, position, position + 1)
        stats[word_id, WordStat.FREQUENCY.value] += 1
        is_capitalized = _has_flag(flags, BoundaryFlag.FIRST_WORD_CAPITALIZED.value)
        stats[word_id, WordStat.CAPITALIZED.value] += is_capitalized
        stats[word_id, WordStat.JOINED.value] += _is_joined(flags)
        for side in range(2):
            has_punctuation = _has_flag(flags, BoundaryFlag.PUNCTUATION_BEFORE.value + side)
            neighbor_id = tokens[position - 1 + 2 * side, _WORD_ID]
            has_frequent_neighbor = _is_frequent_word(neighbor_id) & (not has_punctuation)
            stats[word_id, WordStat.PUNCTUATION_BEFORE.value + side] += has_punctuation
            stats[word_id, WordStat.FREQUENT_WORD_BEFORE.value + side] += has_frequent_neighbor
    return stats


@compile_kernel
def accumulate_boundary_stats(
    records: IntArray, rows: IntArray, length: int, count_buffer: IntArray, stats: IntArray
) -> IntArray:
    """Add the context counts of one n-gram's `rows` to `stats`, and return their boundary flags."""
    boundary_flags, neighbors = np.empty(len(rows), np.int64), np.empty(len(rows), np.int32)
    token_flags, record_width = records.reshape(-1, 2)[:, _FLAGS], records.shape[1]
    for index, row in enumerate(rows):
        start = row * record_width + 1
        flags = boundary_flags[index] = compute_boundary_flags(token_flags, start, start + length)
        is_sentence_start = _has_flag(flags, BoundaryFlag.SENTENCE_START.value)
        is_sentence_end = (
            records[row, length, _FLAGS] & SEPARATOR_MASK >= SeparatorType.SENTENCE.value
        ) | (records[row, length + 1, _WORD_ID] == BREAK_ID)
        stats[NgramStat.FULL_SENTENCE.value] += is_sentence_end & is_sentence_start
        stats[NgramStat.QUOTED.value] += _has_flag(flags, BoundaryFlag.QUOTED.value)
        neighbors[index] = _hash_context(records, row, length)
    stats[NgramStat.DISTINCT_CONTEXTS.value] = compute_neighbor_stats(neighbors, count_buffer)[1]
    for side, neighbor_column in enumerate((0, length + 1)):
        for index, row in enumerate(rows):
            flags = boundary_flags[index]
            # The period in "George W. Bush" does not separate "George W" from the next word.
            is_initial = _has_flag(flags, BoundaryFlag.INITIAL_BEFORE.value + side)
            has_punctuation = _has_flag(flags, BoundaryFlag.PUNCTUATION_BEFORE.value + side)
            is_separated = has_punctuation & (not is_initial)
            has_capital = _has_flag(flags, BoundaryFlag.CAPITAL_BEFORE.value + side) | is_initial
            stats[NgramStat.PUNCTUATION_BEFORE.value + side] += is_separated
            stats[NgramStat.CAPITAL_BEFORE.value + side] += has_capital
            word_id = records[row, neighbor_column, _WORD_ID]
            neighbors[index] = BREAK_ID if is_separated | (word_id == RARE_WORD_ID) else word_id
            is_frequent = _is_frequent_word(neighbors[index])
            stats[NgramStat.FREQUENT_WORD_BEFORE.value + side] += is_frequent
        top_frequency, distinct_count = compute_neighbor_stats(neighbors, count_buffer)
        stats[NgramStat.TOP_WORD_FREQUENCY_BEFORE.value + side] = top_frequency
        stats[NgramStat.DISTINCT_WORDS_BEFORE.value + side] = distinct_count
    return boundary_flags


@compile_kernel
def accumulate_surface_form_stats(
    records: IntArray,
    documents: IntArray,
    positions: IntArray,
    rows: IntArray,
    boundary_flags: IntArray,
    stats: IntArray,
) -> None:
    """Add the punctuation, case and most frequent form of one n-gram's `rows` to `stats`."""
    length = stats[NgramStat.WORD_COUNT.value]
    # From the highest bit, a key holds: is_sentence_start, the surface-form hash, the row.
    form_keys, key_count = np.empty(len(rows), np.int64), 0
    previous_document = -1
    for index, row in enumerate(rows):
        flags = boundary_flags[index]
        if _is_joined(flags):
            continue
        if not _has_flag(flags, BoundaryFlag.PUNCTUATION_INSIDE.value):
            is_new_document = documents[row] != previous_document
            stats[NgramStat.UNPUNCTUATED_FREQUENCY.value] += 1
            stats[NgramStat.UNPUNCTUATED_DOCUMENT_COUNT.value] += is_new_document
            previous_document = documents[row]
        is_sentence_start = _has_flag(flags, BoundaryFlag.SENTENCE_START.value)
        is_first_capitalized = _has_flag(flags, BoundaryFlag.FIRST_WORD_CAPITALIZED.value)
        is_last_capitalized = _has_flag(flags, BoundaryFlag.LAST_WORD_CAPITALIZED.value)
        stats[NgramStat.MID_SENTENCE.value] += not is_sentence_start
        stats[NgramStat.CAPITALIZED.value] += is_first_capitalized & is_last_capitalized
        form_hash = _hash_surface_form(records, row, length)
        form_keys[key_count] = np.int64(is_sentence_start) << 62 | form_hash << 32 | row
        key_count += 1
    # A sentence-initial capital is uninformative: count those forms only if there are no others.
    sort_in_place(form_keys[:key_count])
    form_keys = form_keys[: stats[NgramStat.MID_SENTENCE.value] or key_count]
    form_start = 0
    for index in range(len(form_keys)):
        is_same_form = form_keys[index] >> 32 == form_keys[form_start] >> 32
        form_start = form_start if is_same_form else index
        if index - form_start >= stats[NgramStat.TOP_FORM_FREQUENCY.value]:
            row = form_keys[form_start] & _ROW_MASK
            stats[NgramStat.TOP_FORM_FREQUENCY.value] = index - form_start + 1
            stats[NgramStat.TOP_FORM_POSITION.value] = positions[row]
            stats[NgramStat.TOP_FORM_MAX_SEPARATOR.value] = _get_max_separator(records[row], length)


@compile_kernel
def sort_in_place(values: IntArray) -> None:
    """Sort `values` in expected O(n log n) time, whatever their order."""
    # numba's quicksort takes quadratic time on nearly sorted input, which boilerplate produces.
    if len(values) > _SHUFFLE_THRESHOLD:
        np.random.shuffle(values)
    values.sort()


@inline_kernel
def _has_flag(flags: int, bit: int) -> bool:
    return flags >> bit & 1 > 0


@inline_kernel
def _is_joined(flags: int) -> bool:
    """Return whether the span is part of a longer written word, such as a hyphenated one."""
    is_joined_before = _has_flag(flags, BoundaryFlag.JOINED_BEFORE.value)
    return is_joined_before | _has_flag(flags, BoundaryFlag.JOINED_AFTER.value)


@inline_kernel
def _is_frequent_word(word_id: int) -> bool:
    return (word_id > RARE_WORD_ID) & (word_id <= _MAX_FREQUENT_WORD_ID)


@inline_kernel
def _hash_context(records: IntArray, row: int, length: int) -> np.int64:
    """Hash the previous word and the next two, up to a sentence end. Never return BREAK_ID."""
    next_id = np.int64(records[row, length + 1, _WORD_ID])
    second_next_id = records[row, length + 2, _WORD_ID] * (next_id != BREAK_ID)
    context_hash = (records[row, 0, _WORD_ID] * 1_000_003 + next_id) * 999_983 + second_next_id
    return np.int64(1 + context_hash % (CONTEXT_ID_COUNT - 5))


@inline_kernel
def _hash_surface_form(records: IntArray, row: int, length: int) -> np.int64:
    """Hash the n-gram's surface forms and the separators between them."""
    form_hash = np.int64(records[row, length, _FLAGS] >> SURFACE_FORM_HASH_SHIFT)
    for column in range(1, length):
        form_hash = (form_hash * 1_000_003 + records[row, column, _FLAGS]) & _HASH_MASK
    return form_hash


@inline_kernel
def _get_max_separator(record: IntArray, length: int) -> int:
    max_separator = 0
    for column in range(1, length):
        max_separator = max(max_separator, record[column, _FLAGS] & SEPARATOR_MASK)
    return max_separator

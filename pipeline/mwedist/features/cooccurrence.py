"""Count the context words in windows around a sample of each phrase's occurrences.

A context word is identified by its *column*: its index in `context_words`.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from scipy import sparse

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
from hitcount.tokenizer import UNKNOWN_ID

# All other words are counted in padding columns. There are many, so that consecutive increments
# seldom wait on the same memory address.
_PADDING_COLUMN_COUNT = 256
_MAX_COUNT = 2**16 - 1  # counts are uint16, and saturate
_DOCUMENT_START_COLUMN = 2**16 - 1  # a sentinel that ends a window
_DENSE_ROW_THRESHOLD = 5000  # expected context words; fewer take less memory as a list
_SPARSE_READ_RATIO = 10  # windows are read individually if the shard is this many times their size
_TOKEN_BATCH_SIZE = 262_144
_PREFETCH_BATCH_SIZE = 64  # occurrences


class Cooccurrences(NamedTuple):
    """Context counts: a dense row per frequent phrase, and a list of columns per rare one."""

    dense_rows: IntArray  # by phrase, its row in `dense_counts`, or -1
    dense_counts: IntArray
    sparse_columns: IntArray  # one entry per co-occurrence
    sparse_starts: IntArray  # by phrase, its offset in `sparse_columns`


def count_cooccurrences(
    index: Index,
    vocabulary: pa.Array,
    phrases: RaggedArray,
    frequencies: IntArray,
    sample_rates: FloatArray,
    context_words: pa.Array,
    window_size: int,
) -> Cooccurrences:
    """Count `context_words` within `window_size` tokens on each side of the distinct `phrases`."""
    is_dense = frequencies * sample_rates * 2 * window_size >= _DENSE_ROW_THRESHOLD
    dense_rows = np.where(is_dense, compute_offsets(is_dense)[:-1], -1)
    sampler = index.build_sampler(vocabulary, phrases, sample_rates)
    partition_counts = index.map_shard_partitions(
        _count_in_shards, sampler, phrases.lengths, is_dense, context_words, window_size
    )
    dense_counts, column_lists = next(partition_counts)
    for partition_dense_counts, partition_column_lists in partition_counts:
        _add_saturating(dense_counts.ravel(), partition_dense_counts.ravel())
        column_lists = column_lists.concatenate_rowwise(partition_column_lists)
    return Cooccurrences(dense_rows, dense_counts, *column_lists)


@inline_kernel
def get_cooccurrence_counts(
    cooccurrences: Cooccurrences, phrase: int, buffer: IntArray
) -> IntArray:
    """Return the counts of `phrase` in `len(buffer)` columns, using `buffer` if it is sparse."""
    if cooccurrences.dense_rows[phrase] >= 0:
        return cooccurrences.dense_counts[cooccurrences.dense_rows[phrase], : len(buffer)]
    buffer.fill(0)
    start, stop = cooccurrences.sparse_starts[phrase], cooccurrences.sparse_starts[phrase + 1]
    for column in cooccurrences.sparse_columns[start:stop]:
        buffer[column] += 1
    return buffer


def to_csr_matrix(cooccurrences: Cooccurrences, column_count: int) -> sparse.csr_array:
    """Return the counts as a matrix of phrases by context words."""
    shape = (len(cooccurrences.dense_rows), column_count)
    return sparse.csr_array(_build_csr_arrays(cooccurrences, column_count), shape)


@compile_kernel
def _build_csr_arrays(
    cooccurrences: Cooccurrences, column_count: int
) -> tuple[FloatArray, IntArray, IntArray]:
    capacity = len(cooccurrences.sparse_columns) + np.count_nonzero(cooccurrences.dense_counts) + 1
    values, columns = np.empty(capacity, np.float32), np.empty(capacity, np.int32)
    row_starts = np.zeros(len(cooccurrences.dense_rows) + 1, np.int32)
    buffer = np.empty(column_count, np.uint16)
    size = 0
    for phrase in range(len(cooccurrences.dense_rows)):
        counts = get_cooccurrence_counts(cooccurrences, phrase, buffer)
        for column in range(column_count):
            if counts[column]:
                values[size], columns[size] = counts[column], column
                size += 1
        row_starts[phrase + 1] = size
    return values[:size], columns[:size], row_starts


def _count_in_shards(
    shards: Sequence[Shard],
    sampler: OccurrenceSampler,
    phrase_lengths: IntArray,
    is_dense: BoolArray,
    context_words: pa.Array,
    window_size: int,
) -> tuple[IntArray, RaggedArray]:
    """Return dense counts and column lists. All `shards` share one dense table, which is large."""
    dense_counts = np.zeros((is_dense.sum(), len(context_words) + _PADDING_COLUMN_COUNT), np.uint16)
    column_lists = RaggedArray(np.zeros(0, np.uint16), np.zeros(len(phrase_lengths) + 1, int))
    for shard in shards:
        positions = RaggedArray.from_row_ids(*sampler(shard), len(phrase_lengths))
        window_lengths = phrase_lengths.repeat(positions.lengths) + 2 * window_size
        token_columns = _map_tokens_to_columns(
            shard, context_words, positions.values - window_size, window_lengths
        )
        shard_column_lists = _count_windows(
            token_columns, *positions, phrase_lengths, window_size, is_dense, dense_counts
        )
        column_lists = column_lists.concatenate_rowwise(RaggedArray(*shard_column_lists))
    return dense_counts, column_lists


def _map_tokens_to_columns(
    shard: Shard, context_words: pa.Array, window_starts: IntArray, window_lengths: IntArray
) -> IntArray:
    """Return each token's column, then a final sentinel. Outside the windows it may be garbage."""
    tokens, word_ids = shard.tokens, shard.get_word_ids(context_words)
    word_columns = len(context_words) + np.arange(len(tokens.vocabulary)) % _PADDING_COLUMN_COUNT
    is_known = word_ids != UNKNOWN_ID
    word_columns[word_ids[is_known]] = np.flatnonzero(is_known)
    type_columns = word_columns.astype(np.uint16)[tokens.type_word_ids]
    token_columns = np.empty(shard.token_count + 1, np.uint16)
    if window_lengths.sum() < shard.token_count / _SPARSE_READ_RATIO:
        positions = concatenate_ranges(window_starts, window_lengths).clip(0, shard.token_count - 1)
        token_columns[positions] = type_columns[tokens.stream[positions]]
    else:
        for start in range(0, shard.token_count, _TOKEN_BATCH_SIZE):
            batch = slice(start, min(start + _TOKEN_BATCH_SIZE, shard.token_count))
            type_columns.take(tokens.stream[batch], out=token_columns[batch], mode="clip")
    token_columns[tokens.starts] = _DOCUMENT_START_COLUMN
    return token_columns


@compile_kernel
def _count_windows(
    token_columns: IntArray,
    positions: IntArray,
    starts: IntArray,
    phrase_lengths: IntArray,
    window_size: int,
    is_dense: BoolArray,
    dense_counts: IntArray,
) -> tuple[IntArray, IntArray]:
    """Add the dense phrases' windows to `dense_counts`, and return the others' column lists.

    `starts` are the offsets of each phrase's occurrences in `positions`.
    """
    sparse_occurrence_count = 0
    for phrase in range(len(phrase_lengths)):
        sparse_occurrence_count += 0 if is_dense[phrase] else starts[phrase + 1] - starts[phrase]
    sparse_columns = np.empty(sparse_occurrence_count * 2 * window_size + 1, np.uint16)
    sparse_starts = np.zeros_like(starts)
    buffer = np.empty(_PREFETCH_BATCH_SIZE * 2 * window_size, np.uint16)
    context_word_count = dense_counts.shape[1] - _PADDING_COLUMN_COUNT
    dense_row = sparse_size = 0
    for phrase, length in enumerate(phrase_lengths):
        for start in range(starts[phrase], starts[phrase + 1], _PREFETCH_BATCH_SIZE):
            batch = positions[start : min(start + _PREFETCH_BATCH_SIZE, starts[phrase + 1])]
            columns = buffer[: _read_windows(token_columns, batch, length, window_size, buffer)]
            if is_dense[phrase]:
                counts = dense_counts[dense_row]
                for column in columns:
                    counts[column] += counts[column] < _MAX_COUNT
            else:
                for column in columns:
                    # Branchless: the next write overwrites a padding column.
                    sparse_columns[sparse_size] = column
                    sparse_size += column < context_word_count
        dense_row += is_dense[phrase]
        sparse_starts[phrase + 1] = sparse_size
    return sparse_columns[:sparse_size], sparse_starts


@inline_kernel
def _read_windows(
    token_columns: IntArray, positions: IntArray, length: int, window_size: int, buffer: IntArray
) -> int:
    """Fill `buffer` with the same-document columns around `positions`, and return their count."""
    # Touch every window first, so that the processor overlaps the cache misses.
    for occurrence, start in enumerate(positions):
        left = max(start - window_size, 0)
        right = min(start + length + window_size, len(token_columns)) - 1
        buffer[occurrence] = (
            token_columns[np.uint64(left)]
            + token_columns[np.uint64(start)]
            + token_columns[np.uint64(right)]
        )
    size = np.uint64(0)
    for start in positions:
        for first_position, step in ((start - 1, -1), (start + length, 1)):
            for distance in range(window_size):
                column = token_columns[np.uint64(first_position + step * distance)]
                if column == _DOCUMENT_START_COLUMN:
                    break
                buffer[size] = column
                size += np.uint64(1)
    return int(size)


@compile_kernel
def _add_saturating(counts: IntArray, increments: IntArray) -> None:
    for cell in range(len(counts)):
        counts[cell] = min(counts[cell] + increments[cell], _MAX_COUNT)

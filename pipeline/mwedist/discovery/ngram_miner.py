"""Mine every frequent n-gram of a corpus, with its statistics, in bounded memory.

The tokens are written to disk, and each position is assigned to a partition by a hash of the bigram
that starts there. A partition is sorted by that bigram. Each group of equal n-grams that is
frequent enough is then sorted by the next word.
"""

import math
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from hitcount import parallel
from hitcount.arrays import IntArray, RaggedArray, compute_offsets
from hitcount.errors import InputError
from hitcount.jit import compile_kernel, inline_kernel
from hitcount.tokenizer import Tokens, map_distinct_values
from mwedist.discovery.corpus import CorpusChunkLoader, MiningCorpus
from mwedist.discovery.ngram_stats import (
    CONTEXT_ID_COUNT,
    RARE_WORD_ID,
    SURFACE_FORM_HASH_SHIFT,
    NgramStat,
    WordStat,
    accumulate_boundary_stats,
    accumulate_surface_form_stats,
    compute_word_stats,
    sort_in_place,
)
from mwedist.features.boundary import TOKEN_FLAG_BITS, compute_token_flags

MAX_NGRAM_LENGTH = 6  # words
POSITIONS_PER_PARTITION = 3_000_000
_MAX_PARTITIONS = 2**16 - 1
_RECORD_WIDTH = MAX_NGRAM_LENGTH + 3  # a record also holds the previous token and the next two
_NGRAM_STAT_COUNT = len(NgramStat)
_CHUNK_FILES = ("tokens.npy", "positions.npy", "documents.npy")


class FrequencyThresholds(NamedTuple):
    """The minimum occurrence count and document count of a candidate."""

    min_frequency: int
    min_documents: int


@dataclass(frozen=True)
class MinedNgrams:
    """The frequent n-grams of a corpus, as ids into `vocabulary`."""

    chunk_loaders: list[CorpusChunkLoader]
    vocabulary: pa.Array
    word_stats: IntArray  # a row per word id, a column per WordStat
    ngrams: RaggedArray
    ngram_stats: IntArray  # a row per n-gram, a column per NgramStat


@dataclass(frozen=True)
class _PartitionedChunk:
    """A corpus chunk on disk, with its positions grouped by partition."""

    directory: Path
    position_offset: int  # makes its positions distinct from those of other chunks
    partition_starts: IntArray

    def load_partition(self, partition_id: int) -> tuple[IntArray, IntArray, IntArray]:
        """Return the record, document start and corpus position of each of its positions."""
        tokens, grouped_positions, document_starts = (
            np.load(self.directory / name, "r") for name in _CHUNK_FILES
        )
        partitions = RaggedArray(grouped_positions, self.partition_starts)
        positions = partitions.get_row(partition_id).astype(np.int64)
        windows = np.lib.stride_tricks.sliding_window_view(tokens, (_RECORD_WIDTH, 2))
        records = windows[positions - 1, 0]
        documents = document_starts[np.searchsorted(document_starts, positions, "right") - 1]
        return records, self.position_offset + documents, self.position_offset + positions


def mine_ngrams(corpus: MiningCorpus, thresholds: FrequencyThresholds) -> MinedNgrams:
    """Return the n-grams of 2 to MAX_NGRAM_LENGTH words that meet `thresholds`."""
    # The first two entries stand for BREAK_ID and RARE_WORD_ID.
    vocabulary = pa.concat_arrays([pa.array(["", " "]), corpus.frequent_words])
    partition_pair_count = math.ceil(max(corpus.word_count, 1) / POSITIONS_PER_PARTITION / 2)
    partition_count = min(2 * partition_pair_count, _MAX_PARTITIONS)
    with tempfile.TemporaryDirectory(prefix="mwedist-") as temp_directory:
        write_tasks = [
            (load_chunk, chunk_id, vocabulary, partition_count, Path(temp_directory))
            for chunk_id, load_chunk in enumerate(corpus.chunk_loaders)
        ]
        chunks, word_stats = [], np.zeros((len(vocabulary), len(WordStat)), np.int64)
        for chunk, chunk_word_stats in parallel.run_tasks(
            _write_partitioned_chunk, write_tasks, "Reading", use_threads=True
        ):
            chunks.append(chunk)
            word_stats += chunk_word_stats
        mine_tasks = [
            (chunks, partition_id, thresholds, len(vocabulary))
            for partition_id in range(1, partition_count + 1)
        ]
        results = parallel.run_tasks(_mine_partition, mine_tasks, "Counting", use_threads=True)
        padded_ngrams, ngram_stats = map(np.concatenate, zip(*results, strict=True))
    lengths = ngram_stats[:, NgramStat.WORD_COUNT]
    word_ids = padded_ngrams[np.arange(MAX_NGRAM_LENGTH) < lengths[:, None]]
    ngrams = RaggedArray(word_ids, compute_offsets(lengths))
    return MinedNgrams(corpus.chunk_loaders, vocabulary, word_stats, ngrams, ngram_stats)


def _write_partitioned_chunk(
    load_chunk: CorpusChunkLoader,
    chunk_id: int,
    vocabulary: pa.Array,
    partition_count: int,
    temp_directory: Path,
) -> tuple[_PartitionedChunk, IntArray]:
    """Write a chunk under `temp_directory`, and return it with its word statistics."""
    chunk = load_chunk()
    text = chunk.tokens
    word_ids = pc.index_in(text.vocabulary, vocabulary).fill_null(RARE_WORD_ID).to_numpy()
    tokens, partition_ids = _encode_and_partition_tokens(
        text.stream[:],
        text.starts,
        chunk.is_wrapped,
        word_ids[text.type_word_ids],
        _compute_type_flags(text),
        partition_count,
    )
    positions = np.arange(len(partition_ids), dtype=np.int32)
    partitions = RaggedArray.from_row_ids(partition_ids, positions, partition_count + 1)
    chunk_directory = temp_directory / str(chunk_id)
    try:
        chunk_directory.mkdir()
        for name, array in zip(_CHUNK_FILES, (tokens, partitions.values, text.starts), strict=True):
            np.save(chunk_directory / name, array)
    except OSError:
        raise InputError(
            f"the temporary directory {temp_directory.parent} is full. "
            "Discovery needs 12 bytes per word there.",
            value=temp_directory.parent,
            hint="Set TMPDIR to a directory with more free space.",
        ) from None
    partitioned_chunk = _PartitionedChunk(chunk_directory, chunk_id << 32, partitions.starts)
    return partitioned_chunk, compute_word_stats(tokens, len(vocabulary))


def _compute_type_flags(text: Tokens) -> IntArray:
    """Return each token type's flags, with the hashes that distinguish surface forms."""
    form_bits = map_distinct_values(_hash_strings, text.surface_forms) << SURFACE_FORM_HASH_SHIFT
    separator_bits = map_distinct_values(_hash_strings, text.separators) << TOKEN_FLAG_BITS
    separator_bits = separator_bits & ((1 << SURFACE_FORM_HASH_SHIFT) - 1)
    return np.asarray(compute_token_flags(text) | form_bits | separator_bits)


def _hash_strings(strings: pa.Array) -> IntArray:
    """Return a 32-bit hash per string, treating any whitespace as one space."""
    normalized = pc.replace_substring_regex(strings, r"\s+", " ")
    return pd.util.hash_array(np.asarray(normalized, object), categorize=False).astype(np.int32)


@compile_kernel
def _encode_and_partition_tokens(
    stream: IntArray,
    document_starts: IntArray,
    is_wrapped: IntArray,
    type_word_ids: IntArray,
    type_flags: IntArray,
    partition_count: int,
) -> tuple[IntArray, IntArray]:
    """Return the token and the partition id at each position. Partition 0 starts no n-gram."""
    tokens = np.zeros((len(stream) + _RECORD_WIDTH, 2), np.int32)
    partition_ids = np.zeros(len(stream), np.uint16)
    for document in range(len(is_wrapped)):
        start, stop = document_starts[document], document_starts[document + 1]
        for position in range(start, stop):
            tokens[position, 0] = type_word_ids[stream[position]]
            tokens[position, 1] = type_flags[int(is_wrapped[document]), stream[position]]
        tokens[stop, 1] = type_flags[0, stream[0]]  # a break, in case no document follows
        for position in range(start, stop - 1):
            first_id, second_id = np.int64(tokens[position, 0]), tokens[position + 1, 0]
            if first_id > RARE_WORD_ID and second_id > RARE_WORD_ID:
                bigram_hash = (first_id * 1_000_003 + second_id) % 2_147_483_647
                partition_ids[position] = 1 + bigram_hash % partition_count
    return tokens, partition_ids


def _mine_partition(
    chunks: list[_PartitionedChunk],
    partition_id: int,
    thresholds: FrequencyThresholds,
    vocabulary_size: int,
) -> tuple[IntArray, IntArray]:
    """Return the padded word ids and the statistics of one partition's frequent n-grams."""
    chunk_arrays = (chunk.load_partition(partition_id) for chunk in chunks)
    records, documents, positions = map(np.concatenate, zip(*chunk_arrays, strict=True))
    order = np.arange(len(records))
    for column in (2, 1):
        order = order[_sort_indices(records[:, column, 0].take(order))]
    records, documents, positions = (
        array.take(order, axis=0) for array in (records, documents, positions)
    )
    buffer_size = max(vocabulary_size, CONTEXT_ID_COUNT)
    return _collect_frequent_ngrams(records, documents, positions, *thresholds, buffer_size)


def _sort_indices(keys: IntArray) -> IntArray:
    """Return a stable argsort of 32-bit `keys`. Sorting packed values is many times faster."""
    return np.sort(keys.astype(np.int64) << 32 | np.arange(len(keys))) & 0xFFFFFFFF


@compile_kernel
def _collect_frequent_ngrams(
    records: IntArray,
    documents: IntArray,
    positions: IntArray,
    min_frequency: int,
    min_documents: int,
    buffer_size: int,
) -> tuple[IntArray, IntArray]:
    """Extend frequent n-grams depth first. `records` must be sorted by their bigrams."""
    word_ids, order = records[:, :, 0], np.arange(len(records))
    count_buffer = np.zeros(buffer_size, np.int32)
    ngrams = np.empty((1024, MAX_NGRAM_LENGTH), np.int32)
    ngram_stats = np.zeros((1024, _NGRAM_STAT_COUNT), np.int64)
    ngram_count = 0
    stack = [(0, len(records), 2)]  # ranges of `order`, each sorted by its first `length` words
    while stack:
        stop, range_end, length = stack.pop()
        while stop < range_end:
            start, stop = stop, _find_group_end(word_ids, order, stop, range_end, length)
            rows = order[start:stop]
            document_count = _count_documents(documents, rows) if len(rows) >= min_frequency else 0
            if document_count < min_documents or word_ids[rows[0], length] <= RARE_WORD_ID:
                continue
            if ngram_count == len(ngrams):
                ngrams, ngram_stats = _expand_capacity(ngrams), _expand_capacity(ngram_stats)
            for column in range(length):
                ngrams[ngram_count, column] = word_ids[rows[0], column + 1]
            stats = ngram_stats[ngram_count]
            stats[NgramStat.WORD_COUNT.value], stats[NgramStat.FREQUENCY.value] = length, len(rows)
            flags = accumulate_boundary_stats(records, rows, length, count_buffer, stats)
            accumulate_surface_form_stats(records, documents, positions, rows, flags, stats)
            ngram_count += 1
            if length < MAX_NGRAM_LENGTH:
                _sort_rows_by_key(word_ids[:, length + 1], rows)
                stack.append((start, stop, length + 1))
    return ngrams[:ngram_count].copy(), ngram_stats[:ngram_count].copy()


@inline_kernel
def _find_group_end(word_ids: IntArray, order: IntArray, start: int, end: int, length: int) -> int:
    """Return the first index in `order[start:end]` whose n-gram differs from that at `start`."""
    first_row = order[start]
    for index in range(start + 1, end):
        for column in (length, length - 1):  # earlier words are equal throughout the range
            if word_ids[order[index], column] != word_ids[first_row, column]:
                return index
    return end


@inline_kernel
def _count_documents(documents: IntArray, rows: IntArray) -> int:
    """Return the number of distinct documents among `rows`, which are in corpus order."""
    document_count = 1
    for index in range(1, len(rows)):
        document_count += documents[rows[index]] != documents[rows[index - 1]]
    return document_count


@compile_kernel
def _sort_rows_by_key(keys: IntArray, rows: IntArray) -> None:
    """Sort `rows` in place by `keys[row]`. Rows with equal keys stay in corpus order."""
    for index in range(len(rows)):
        rows[index] |= np.int64(keys[rows[index]]) << 32
    sort_in_place(rows)
    for index in range(len(rows)):
        rows[index] &= 0xFFFFFFFF


@compile_kernel
def _expand_capacity(matrix: IntArray) -> IntArray:
    """Return a copy of `matrix` with twice as many rows, padded with zeros."""
    expanded = np.zeros((2 * len(matrix), matrix.shape[1]), matrix.dtype)
    for row, column in np.ndindex(matrix.shape):
        expanded[row, column] = matrix[row, column]
    return expanded

"""Find and count every occurrence of a trie's phrases in one sequential scan of the tokens.

The scan processes a block of positions at a time, and within a block one phrase length at a time.
Each step is a short branchless loop, so its memory reads do not wait for each other.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from hitcount.arrays import BoolArray, FloatArray, IntArray, RaggedArray, find_last_at_most
from hitcount.hashing import mix_splitmix64
from hitcount.jit import compile_kernel, inline_kernel
from hitcount.search.trie import (
    EMPTY_SLOT,
    PhraseTrie,
    TrieTables,
    find_key_slot,
    get_tables_for_length,
    hash_node_key,
    locate_bloom_bit,
    make_node_key,
)
from hitcount.tokenizer.tokens import BREAK_ID, UNKNOWN_ID, Tokens

SCAN_CHUNK_SIZE = 131_072  # positions per kernel call
_BLOCK_SIZE = 2048  # positions
_BUFFER_FULL = -1
# The columns of the per-node statistics. They are adjacent, so that a match reads memory once.
_DOCUMENT_COUNT, _OCCURRENCE_COUNT, _LAST_DOCUMENT, _POSTINGS_ROW = range(4)
_UNSET = -1


class ScanChunk(NamedTuple):
    """The matches that start in the positions `start:stop`. Each node's matches ascend."""

    start: int
    stop: int
    nodes: IntArray
    offsets: IntArray  # relative to `start`


class PhraseOccurrences(NamedTuple):
    """The phrase and the start position of each occurrence. Each phrase's positions ascend."""

    phrase_ids: IntArray
    positions: IntArray


def scan_tokens(
    tokens: Tokens, trie: PhraseTrie, word_ids: IntArray, include_single_words: bool
) -> Iterator[ScanChunk]:
    """Yield the matches of all trie nodes, a chunk at a time. Chunks reuse the same buffers.

    `word_ids` maps the trie's vocabulary to that of `tokens`.
    """
    # A word in no phrase can only match a wildcard. Without wildcards it is skipped like a break.
    default_node = trie.other_word_node if trie.has_wildcards else BREAK_ID
    word_nodes = np.full(len(tokens.vocabulary), default_node, np.uint32)
    used_words = np.flatnonzero((word_ids != UNKNOWN_ID) & trie.is_word_used)
    word_nodes[word_ids[used_words]] = used_words
    word_nodes[BREAK_ID] = BREAK_ID
    type_nodes = word_nodes[tokens.type_word_ids]
    wildcard_node = trie.wildcard_node if trie.has_wildcards else EMPTY_SLOT
    tables, max_length, token_count = trie.tables, trie.max_phrase_length, len(tokens.stream)
    buffers = np.empty((2, 2 * min(SCAN_CHUNK_SIZE, token_count)), np.uint32)
    for start in range(0, token_count, SCAN_CHUNK_SIZE):
        stop = min(start + SCAN_CHUNK_SIZE, token_count)
        type_ids = np.array(tokens.stream[start : stop + max_length], np.int32, copy=None)
        arguments = type_ids, stop - start, type_nodes, tables, max_length, wildcard_node
        while (count := _scan_chunk(*arguments, include_single_words, *buffers)) == _BUFFER_FULL:
            buffers = np.empty((2, 2 * buffers.shape[1]), np.uint32)
        yield ScanChunk(start, stop, *buffers[:, :count])


def count_by_scan(
    tokens: Tokens, trie: PhraseTrie, word_ids: IntArray, nodes: IntArray, needs_postings: BoolArray
) -> tuple[IntArray, IntArray, RaggedArray]:
    """Return the document counts and occurrence counts of `nodes`, and postings.

    `nodes` must be distinct, and none may be a single word. The postings have a row for each node
    with `needs_postings`.
    """
    postings_row_count = int(needs_postings.sum())
    node_stats = np.zeros((trie.node_count, 4), np.int32)
    node_stats[:, _LAST_DOCUMENT:] = _UNSET
    node_stats[nodes[needs_postings], _POSTINGS_ROW] = np.arange(postings_row_count)
    posting_parts = [np.empty((0, 2), np.int32)]
    document_ids = np.empty(SCAN_CHUNK_SIZE, np.int32)
    for chunk in scan_tokens(tokens, trie, word_ids, include_single_words=False):
        _fill_document_ids(tokens.starts, chunk.start, chunk.stop, document_ids)
        # The result is a view of a worst-case buffer, which the copy frees before the next chunk.
        posting_parts.append(
            _count_matches(chunk.nodes, chunk.offsets, document_ids, node_stats).copy()
        )
    stats = node_stats.take(nodes, axis=0)
    row_ids, posting_document_ids = np.concatenate(posting_parts).T
    postings = RaggedArray.from_row_ids(row_ids, posting_document_ids, postings_row_count)
    return stats[:, _DOCUMENT_COUNT], stats[:, _OCCURRENCE_COUNT], postings


def find_occurrences(
    tokens: Tokens,
    trie: PhraseTrie,
    word_ids: IntArray,
    sample_rates: FloatArray | None = None,
    document_seeds: IntArray | None = None,
) -> PhraseOccurrences:
    """Return the occurrences of the trie's phrases: all, or about `sample_rates` of each phrase's.

    Sampling hashes the document's seed and the position in the document. Of duplicate phrases, the
    first gets the occurrences.
    """
    phrase_ids = np.arange(len(trie.phrase_nodes))[::-1]  # reversed, so that the first one wins
    nodes = trie.phrase_nodes[phrase_ids]
    node_phrase_ids = np.zeros(trie.node_count, np.int32)
    node_phrase_ids[nodes] = phrase_ids
    thresholds = np.zeros(trie.node_count, np.uint64)  # for a 53-bit hash
    thresholds[nodes] = 2.0**53 * (1 if sample_rates is None else sample_rates[phrase_ids])
    include_single_words = bool(thresholds[: trie.other_word_node].any())
    if document_seeds is None:
        seed_offsets = np.zeros(1, np.int64)
    else:
        seed_offsets = document_seeds - tokens.starts[:-1]
    sample_parts = [np.empty((0, 2), np.int32)]
    document_ids = np.zeros(SCAN_CHUNK_SIZE, np.int32)
    for chunk in scan_tokens(tokens, trie, word_ids, include_single_words):
        if document_seeds is not None:
            _fill_document_ids(tokens.starts, chunk.start, chunk.stop, document_ids)
        sample_parts.append(
            _sample_matches(chunk, document_ids, seed_offsets, thresholds, node_phrase_ids).copy()
        )
    return PhraseOccurrences(*np.concatenate(sample_parts).T)


@compile_kernel
def _scan_chunk(
    type_ids: IntArray,
    position_count: int,
    type_nodes: IntArray,
    tables: TrieTables,
    max_phrase_length: int,
    wildcard_node: int,
    include_single_words: bool,
    nodes: IntArray,
    offsets: IntArray,
) -> int:
    """Write matches to `nodes` and `offsets`, and return their count, or _BUFFER_FULL.

    The matches of one length, `nodes[start:end]`, are the prefixes of those of the next length.
    """
    word_nodes = np.zeros(position_count + max_phrase_length, np.uint32)  # padded with breaks
    keys, key_offsets = np.empty(len(nodes), np.uint64), np.empty(len(nodes), np.uint32)
    slot_keys = np.empty(len(nodes), np.uint64)
    for position in range(len(type_ids)):
        word_nodes[position] = type_nodes[np.uint32(type_ids[position])]
    end = 0
    for block_start in range(0, position_count, _BLOCK_SIZE):
        start, block_stop = end, min(block_start + _BLOCK_SIZE, position_count)
        if end + 2 * (block_stop - block_start) > len(nodes):
            return _BUFFER_FULL
        end += _match_first_words(
            word_nodes, block_start, block_stop, wildcard_node, nodes[start:], offsets[start:]
        )
        for length in range(1, max_phrase_length):
            if end + 2 * (end - start) > len(nodes):
                return _BUFFER_FULL
            slots, bloom_filter = get_tables_for_length(tables, length + 1)
            prefixes = nodes[start:end], offsets[start:end]
            key_count = _extend_prefixes(
                *prefixes, word_nodes[length:], wildcard_node, bloom_filter, keys, key_offsets
            )
            if length > 1 or include_single_words:  # otherwise overwrite the single words
                start = end
            outputs = nodes[start:], offsets[start:]
            end = start + _lookup_keys(
                keys[:key_count], key_offsets, slots, tables.keys, slot_keys, *outputs
            )
            if end == start:
                break
    return end


@compile_kernel
def _match_first_words(
    word_nodes: IntArray,
    start: int,
    stop: int,
    wildcard_node: int,
    nodes: IntArray,
    offsets: IntArray,
) -> int:
    """Write the one-word matches in `start:stop` to `nodes` and `offsets`. Return their count."""
    count = np.uint64(0)
    for position in range(start, stop):
        word = word_nodes[np.uint64(position)]
        nodes[count], offsets[count] = word, position
        count += np.uint64(word != BREAK_ID)
        if wildcard_node:
            nodes[count], offsets[count] = wildcard_node, position
            count += np.uint64(word != BREAK_ID)
    return int(count)


@compile_kernel
def _extend_prefixes(
    nodes: IntArray,
    offsets: IntArray,
    next_words: IntArray,
    wildcard_node: int,
    bloom_filter: IntArray,
    keys: IntArray,
    key_offsets: IntArray,
) -> int:
    """Write the key of each match plus its next word to `keys`, if it passes `bloom_filter`.

    Return the number of keys.
    """
    count = np.uint64(0)
    for match in range(len(nodes)):
        word = next_words[offsets[match]]
        keys[count], key_offsets[count] = make_node_key(nodes[match], word), offsets[match]
        count += _get_bloom_bit(make_node_key(nodes[match], word), bloom_filter)
        if wildcard_node:
            wildcard_key = make_node_key(nodes[match], wildcard_node)
            keys[count], key_offsets[count] = wildcard_key, offsets[match]
            count += _get_bloom_bit(wildcard_key, bloom_filter) & np.uint64(word != BREAK_ID)
    return int(count)


@inline_kernel
def _get_bloom_bit(key: np.uint64, bloom_filter: IntArray) -> np.uint64:
    byte, bit = locate_bloom_bit(key, len(bloom_filter))
    return np.uint64(bloom_filter[byte]) >> bit & np.uint64(1)


@compile_kernel
def _lookup_keys(
    keys: IntArray,
    key_offsets: IntArray,
    slots: IntArray,
    node_keys: IntArray,
    slot_keys: IntArray,
    nodes: IntArray,
    offsets: IntArray,
) -> int:
    """Write the `keys` that are in the trie to `nodes` and `offsets`, and return their count.

    `slot_keys` is scratch space.
    """
    for index in range(len(keys)):
        nodes[index] = slots[hash_node_key(keys[index]) & np.uint64(len(slots) - 1)]
    for index in range(len(keys)):
        slot_keys[index] = node_keys[nodes[index]]
    count = np.uint64(0)
    for index in range(len(keys)):
        node = nodes[index]
        if (slot_keys[index] != keys[index]) & (node != EMPTY_SLOT):  # a collision, which is rare
            node = slots[find_key_slot(keys[index], slots, node_keys)]
        nodes[count], offsets[count] = node, key_offsets[index]
        count += np.uint64(node != EMPTY_SLOT)
    return int(count)


@compile_kernel
def _fill_document_ids(starts: IntArray, start: int, stop: int, document_ids: IntArray) -> None:
    """Write the document of each position in `start:stop` to `document_ids`."""
    document = find_last_at_most(starts, start, 0, len(starts))
    while starts[document] < stop:
        document_ids[max(starts[document] - start, 0) : starts[document + 1] - start] = document
        document += 1


@compile_kernel
def _count_matches(
    nodes: IntArray, offsets: IntArray, document_ids: IntArray, node_stats: IntArray
) -> IntArray:
    """Add the matches to `node_stats`, and return the new postings as (row, document) pairs."""
    postings, count = np.empty((len(nodes), 2), np.int32), np.uint64(0)
    for match, node in enumerate(nodes):
        document = document_ids[offsets[match]]
        is_first = node_stats[node, _LAST_DOCUMENT] != document
        node_stats[node, _DOCUMENT_COUNT] += is_first
        node_stats[node, _OCCURRENCE_COUNT] += 1
        node_stats[node, _LAST_DOCUMENT] = document
        postings[count, 0], postings[count, 1] = node_stats[node, _POSTINGS_ROW], document
        count += np.uint64(is_first & (node_stats[node, _POSTINGS_ROW] != _UNSET))
    return postings[:count]


@compile_kernel
def _sample_matches(
    chunk: ScanChunk,
    document_ids: IntArray,
    seed_offsets: IntArray,
    thresholds: IntArray,
    node_phrase_ids: IntArray,
) -> IntArray:
    """Return (phrase id, position) for each match whose hash is below its node's threshold."""
    sample, count = np.empty((len(chunk.nodes), 2), np.int32), np.uint64(0)
    for match, node in enumerate(chunk.nodes):
        position = chunk.start + chunk.offsets[match]
        sample[count, 0], sample[count, 1] = node, position
        random_bits = mix_splitmix64(seed_offsets[document_ids[chunk.offsets[match]]] + position)
        count += np.uint64(random_bits >> np.uint64(11) < thresholds[node])
    for match in range(count):
        sample[match, 0] = node_phrase_ids[sample[match, 0]]
    return sample[:count]

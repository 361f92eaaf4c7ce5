"""A trie of phrases, in which each distinct phrase and prefix is one numbered node.

A word's node is its index in the vocabulary. A longer phrase's node is stored in a hash table,
keyed by its prefix's node and its last word. The trie is built once and serves every shard.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from hitcount.arrays import IntArray, RaggedArray, compute_offsets
from hitcount.hashing import GOLDEN_RATIO_64
from hitcount.jit import compile_kernel, inline_kernel
from hitcount.tokenizer.tokens import BREAK_ID, WILDCARD_ID

EMPTY_SLOT = 0  # also the break's node, which is never looked up
_SLOTS_PER_BLOOM_BYTE = 2
_MIN_SLOT_COUNT = 8192


class TrieTables(NamedTuple):
    """For each phrase length from 2, a hash table of nodes and a Bloom filter of their keys.

    Most lookups are of bigrams, whose separate tables are small enough for the CPU cache.
    """

    slots: IntArray
    bloom_filters: IntArray
    slot_starts: IntArray  # per length
    keys: IntArray  # per node


class PhraseTrie:
    """A trie of `phrases`, whose values are indices of distinct words, or WILDCARD_ID."""

    def __init__(self, vocabulary: pa.Array, phrases: RaggedArray) -> None:
        assert not vocabulary[BREAK_ID].as_py(), "a vocabulary must start with the break"
        self.vocabulary = vocabulary
        self.wildcard_node = len(vocabulary)
        self.other_word_node = len(vocabulary) + 1  # any word that is in no phrase
        self.has_wildcards = bool((phrases.values == WILDCARD_ID).any())
        self.max_phrase_length = int(phrases.lengths.max(initial=1))
        words = phrases.values.astype(np.int32, copy=False)
        self.is_word_used = np.zeros(len(vocabulary), bool)  # by any phrase
        self.is_word_used[words[words != WILDCARD_ID]] = True
        self.phrase_nodes = np.zeros(phrases.row_count, np.int32)  # BREAK_ID for an empty phrase
        # The first node of each length from 2, followed by the node count.
        self._level_starts = np.full(self.max_phrase_length, self.other_word_node + 1)
        keys = np.zeros(self.other_word_node + 1 + len(words), np.uint64)
        _insert_phrases(
            words, phrases.starts, self.wildcard_node, keys, self.phrase_nodes, self._level_starts
        )
        self.node_count = int(self._level_starts[-1])
        self._keys = keys[: self.node_count]

    @cached_property
    def tables(self) -> TrieTables:
        """The lookup tables, which only the scan needs."""
        level_sizes = np.diff(self._level_starts).tolist()
        slot_counts = [max(2 << size.bit_length(), _MIN_SLOT_COUNT) for size in level_sizes]
        slots = np.zeros(sum(slot_counts), np.uint32)
        bloom_filters = np.zeros(len(slots) // _SLOTS_PER_BLOOM_BYTE, np.uint8)
        slot_starts = compute_offsets(np.array(slot_counts, int))
        tables = TrieTables(slots, bloom_filters, slot_starts, self._keys)
        _fill_tables(tables, self._level_starts)
        return tables


@inline_kernel
def get_tables_for_length(tables: TrieTables, length: int) -> tuple[IntArray, IntArray]:
    """Return the hash slots and the Bloom filter of the phrases with `length` words."""
    start, stop = tables.slot_starts[length - 2], tables.slot_starts[length - 1]
    start_byte, stop_byte = start // _SLOTS_PER_BLOOM_BYTE, stop // _SLOTS_PER_BLOOM_BYTE
    return tables.slots[start:stop], tables.bloom_filters[start_byte:stop_byte]


@inline_kernel
def make_node_key(prefix_node: int, word_node: int) -> np.uint64:
    """Return the key of the phrase that extends `prefix_node` by `word_node`."""
    return np.uint64(prefix_node) << np.uint64(32) | np.uint64(word_node)


@inline_kernel
def hash_node_key(key: np.uint64) -> np.uint64:
    """Return a 32-bit multiplicative hash of `key`."""
    # The low half of the product would not depend on the prefix, so the prefix is folded in first.
    return (key ^ key >> np.uint64(23)) * GOLDEN_RATIO_64 >> np.uint64(32)


@inline_kernel
def find_key_slot(key: np.uint64, slots: IntArray, node_keys: IntArray) -> np.uint64:
    """Return the slot that holds the node of `key`, or the empty slot for it, by linear probing."""
    mask = np.uint64(len(slots) - 1)
    slot = hash_node_key(key) & mask
    while slots[slot] != EMPTY_SLOT and node_keys[slots[slot]] != key:
        slot = slot + np.uint64(1) & mask
    return slot


@inline_kernel
def locate_bloom_bit(key: np.uint64, byte_count: int) -> tuple[np.uint64, np.uint64]:
    """Return the byte index and the bit index of `key` in a Bloom filter of `byte_count` bytes."""
    key_hash = hash_node_key(key)
    return key_hash & np.uint64(byte_count - 1), key_hash >> np.uint64(29)


@compile_kernel
def _insert_phrases(
    words: IntArray,
    starts: IntArray,
    wildcard_node: int,
    node_keys: IntArray,
    phrase_nodes: IntArray,
    level_starts: IntArray,
) -> None:
    """Fill the last three arguments breadth-first, so that each length's nodes are contiguous."""
    pending_rows, pending_count = np.empty(len(phrase_nodes), np.int32), 0
    node_count = level_starts[0]
    for row in range(len(phrase_nodes)):
        if starts[row + 1] > starts[row]:
            first_word = words[starts[row]]
            phrase_nodes[row] = wildcard_node if first_word == WILDCARD_ID else first_word
        pending_rows[pending_count] = row
        pending_count += starts[row + 1] - starts[row] > 1
    for depth in range(1, len(level_starts)):
        slots = np.zeros(2 ** int(np.log2(pending_count) + 2), np.uint32)
        row_count, pending_count = pending_count, 0
        for row in pending_rows[:row_count]:
            word = words[starts[row] + depth]
            key = make_node_key(phrase_nodes[row], wildcard_node if word == WILDCARD_ID else word)
            slot = find_key_slot(key, slots, node_keys)
            if slots[slot] == EMPTY_SLOT:
                slots[slot], node_keys[node_count] = node_count, key
                node_count += 1
            phrase_nodes[row], pending_rows[pending_count] = slots[slot], row
            pending_count += starts[row + 1] - starts[row] > depth + 1
        level_starts[depth] = node_count


@compile_kernel
def _fill_tables(tables: TrieTables, level_starts: IntArray) -> None:
    for length in range(2, len(level_starts) + 1):
        slots, bloom_filter = get_tables_for_length(tables, length)
        for node in range(level_starts[length - 2], level_starts[length - 1]):
            slots[find_key_slot(tables.keys[node], slots, tables.keys)] = node
            byte, bit = locate_bloom_bit(tables.keys[node], len(bloom_filter))
            bloom_filter[byte] |= np.uint64(1) << bit

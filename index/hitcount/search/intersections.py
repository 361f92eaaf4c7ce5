"""Count the documents in intersections of postings lists and bitsets."""

import numpy as np

from hitcount.arrays import IntArray, RaggedArray, find_last_at_most
from hitcount.jit import compile_kernel, inline_kernel

# A set is dense, and represented as a bitset, once it contains one document in this many.
BITSET_DENSITY_DIVISOR = 128


def compute_intersection_sizes(
    postings: RaggedArray, bitsets: IntArray, conjunctions: RaggedArray, document_count: int
) -> IntArray:
    """Return, per row of set ids in `conjunctions`, the number of documents in all of those sets.

    Set ids number the sorted rows of `postings`, and then continue through the rows of `bitsets`.
    """
    sizes = np.full(conjunctions.row_count, document_count)  # the result for an empty row
    set_ids = conjunctions.values.astype(np.int32, copy=False)
    _intersect_sets(*postings, bitsets, set_ids, conjunctions.starts, sizes)
    return sizes


@compile_kernel
def _intersect_sets(
    postings: IntArray,
    starts: IntArray,
    bitsets: IntArray,
    set_ids: IntArray,
    conjunction_starts: IntArray,
    sizes: IntArray,
) -> None:
    """Fill `sizes`. Filter the shortest sparse list by the other sets, or else AND the bitsets."""
    list_count, block_count = len(starts) - 1, bitsets.shape[1]
    dense_rows, dense_bitsets = _build_dense_bitsets(postings, starts, set_ids, block_count)
    common_bits, candidates = np.empty(block_count, np.uint64), np.empty(block_count * 64, np.int32)
    for row in range(len(sizes)):
        conjunction = set_ids[conjunction_starts[row] : conjunction_starts[row + 1]]
        shortest_id, length = -1, 0
        for set_id in conjunction:
            is_sparse = set_id < list_count and dense_rows[set_id] < 0
            if is_sparse and (shortest_id < 0 or starts[set_id + 1] - starts[set_id] < length):
                shortest_id, length = set_id, starts[set_id + 1] - starts[set_id]
        if shortest_id < 0:
            common_bits.fill(~np.uint64(0))
        for index in range(length):
            candidates[index] = postings[starts[shortest_id] + index]
        for set_id in conjunction:
            if set_id >= list_count:
                bitset = bitsets[set_id - list_count]
            elif dense_rows[set_id] >= 0:
                bitset = dense_bitsets[dense_rows[set_id]]
            else:
                if set_id != shortest_id:
                    length = _filter_by_postings(
                        candidates, length, postings, starts[set_id], starts[set_id + 1]
                    )
                continue
            if shortest_id < 0:
                for block in range(block_count):
                    common_bits[block] &= bitset[block]
            else:
                length = _filter_by_bitset(candidates, length, bitset)
        if len(conjunction):
            sizes[row] = _count_bits(common_bits) if shortest_id < 0 else length


@compile_kernel
def _build_dense_bitsets(
    postings: IntArray, starts: IntArray, set_ids: IntArray, block_count: int
) -> tuple[IntArray, IntArray]:
    """Convert the dense lists in `set_ids`. Return each list's bitset row or -1, and the rows."""
    bitset_rows, row_count = np.full(len(starts) - 1, -1, np.int32), 0
    capacity = block_count * 64
    for set_id in set_ids:
        is_new = set_id < len(bitset_rows) and bitset_rows[set_id] < 0
        if is_new and (starts[set_id + 1] - starts[set_id]) * BITSET_DENSITY_DIVISOR > capacity:
            bitset_rows[set_id] = row_count
            row_count += 1
    bitsets = np.zeros((row_count, block_count), np.uint64)
    for set_id, row in enumerate(bitset_rows):
        for index in range(starts[set_id], starts[set_id + 1] if row >= 0 else 0):
            bitsets[row, postings[index] >> 6] |= np.uint64(1) << np.uint64(postings[index] & 63)
    return bitset_rows, bitsets


@inline_kernel
def _filter_by_bitset(candidates: IntArray, length: int, bitset: IntArray) -> int:
    """Compact `candidates[:length]` to those in `bitset`, and return the new length."""
    count = 0
    for index in range(length):
        document = np.uint64(candidates[index])
        candidates[np.uint64(count)] = document
        count += bitset[document >> np.uint64(6)] >> (document & np.uint64(63)) & np.uint64(1) > 0
    return count


@inline_kernel
def _filter_by_postings(
    candidates: IntArray, length: int, postings: IntArray, low: int, stop: int
) -> int:
    """Compact `candidates[:length]` to those in `postings[low:stop]`, and return the new length."""
    count = 0
    for index in range(length):
        document = candidates[index]
        low = find_last_at_most(postings, document, low, stop)
        candidates[count] = document
        count += postings[low] == document
    return count


@inline_kernel
def _count_bits(bitset: IntArray) -> int:
    total = 0
    for block in bitset:
        while block:  # the compiler turns this loop into one popcount instruction
            block &= block - np.uint64(1)
            total += 1
    return total

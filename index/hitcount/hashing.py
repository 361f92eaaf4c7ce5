"""Non-cryptographic integer hashes. Samples and candidate keys depend on their exact values."""

import numpy as np

from hitcount.arrays import IntArray
from hitcount.jit import compile_kernel, inline_kernel

GOLDEN_RATIO_64 = np.uint64(0x9E3779B97F4A7C15)  # 2**64 over the golden ratio
FNV_PRIME = 0x100000001B3


@inline_kernel
def mix_fibonacci(bits: np.uint64) -> np.uint64:
    """Return a multiplicative hash of `bits`, with its high half folded into the low half."""
    product = bits * GOLDEN_RATIO_64
    return product ^ product >> np.uint64(32)


@inline_kernel
def mix_splitmix64(value: int) -> np.uint64:
    """Return the SplitMix64 hash of `value`, which is uniform enough to sample by."""
    bits = np.uint64(value) + GOLDEN_RATIO_64
    bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return bits ^ bits >> np.uint64(31)


def combine_hashes(*hash_arrays: IntArray) -> IntArray:
    """Return an elementwise, order-dependent 64-bit hash of `hash_arrays`."""
    combined = hash_arrays[0].astype(np.uint64)
    for hashes in hash_arrays[1:]:
        combined = (combined ^ combined >> np.uint64(29)) * GOLDEN_RATIO_64
        combined = combined + hashes.astype(np.uint64)
    return combined


@compile_kernel
def hash_rows(values: IntArray, starts: IntArray, value_hashes: IntArray) -> IntArray:
    """Return the FNV hash of each ragged row, after mapping its values through `value_hashes`."""
    hashes = np.zeros(len(starts) - 1, np.int64)
    for row in range(len(hashes)):
        row_hash = 0
        for value in values[starts[row] : starts[row + 1]]:
            row_hash = (row_hash ^ value_hashes[value]) * FNV_PRIME
        hashes[row] = row_hash
    return hashes

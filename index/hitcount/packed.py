"""Integer arrays packed into 1 to 4 bytes per value, with random access."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from hitcount.arrays import BoolArray, IntArray
from hitcount.jit import compile_kernel


@dataclass(frozen=True)
class PackedIntArray:
    """Integers below `limit`, in as few bytes as it allows. Indexing unpacks only the selection."""

    data: IntArray  # little-endian bytes, then PADDING, so that 4 bytes can be read at any value
    limit: int
    PADDING: ClassVar = 3

    @classmethod
    def pack_values(cls, values: IntArray, limit: int) -> IntArray:
        """Return the packed bytes of `values`, which are below `limit`, without the padding."""
        width = _compute_byte_width(limit)
        data = np.empty(len(values) * width + cls.PADDING, np.uint8)
        _pack_bytes(values, width, data)
        return data[: -cls.PADDING]

    def __len__(self) -> int:
        return (len(self.data) - self.PADDING) // _compute_byte_width(self.limit)

    def __getitem__(self, positions: IntArray | slice) -> IntArray:
        return self._unmasked_values[positions] & self._mask

    def gather_ranges(self, bounds: IntArray) -> "PackedIntArray":
        """Return the concatenated ranges `bounds[0]:bounds[1]`, `bounds[2]:bounds[3]` and so on."""
        width = _compute_byte_width(self.limit)
        value_count = int((bounds[1::2] - bounds[::2]).sum())
        data = np.empty(value_count * width + self.PADDING, np.uint8)
        _copy_ranges(self.data, bounds * width, data)
        return PackedIntArray(data, self.limit)

    def count_values(self, bounds: IntArray) -> IntArray:
        """Return each value's count within the ranges `bounds`, given as for `gather_ranges`."""
        counts = np.zeros(self.limit, np.int32)
        _count_in_ranges(self._unmasked_values, self._mask, bounds, counts)
        return counts

    def find_positions(self, is_selected: BoolArray) -> IntArray:
        """Return the positions of the values for which `is_selected[value]` is true."""
        positions = np.empty(len(self) + 1, np.int32)  # only the pages written use memory
        match_count = _collect_positions(self._unmasked_values, self._mask, is_selected, positions)
        return positions[:match_count]

    def count_context_values(
        self, starts: IntArray, stops: IntArray, window_size: int, is_barrier: BoolArray
    ) -> IntArray:
        """Return each value's count within `window_size` positions of the spans `starts:stops`.

        A window ends early at a value for which `is_barrier[value]` is true.
        """
        counts = np.zeros(self.limit, np.int32)
        values = self._unmasked_values
        _count_in_windows(values, self._mask, starts, stops, window_size, is_barrier, counts)
        return counts

    @property
    def _unmasked_values(self) -> IntArray:
        """An overlapping int32 view. `_mask` clears the bytes that belong to later values."""
        return np.ndarray(len(self), "<i4", self.data, strides=_compute_byte_width(self.limit))

    @property
    def _mask(self) -> int:
        return int(min(256 ** _compute_byte_width(self.limit) - 1, 2**31 - 1))


def _compute_byte_width(limit: int) -> int:
    return max((limit.bit_length() + 7) // 8, 1)


@compile_kernel
def _pack_bytes(values: IntArray, width: int, data: IntArray) -> None:
    for position, value in enumerate(values):
        for byte in range(4):  # the next value overwrites the bytes beyond `width`
            data[np.uint64(position * width + byte)] = value >> 8 * byte


@compile_kernel
def _copy_ranges(data: IntArray, bounds: IntArray, output: IntArray) -> None:
    output_size = 0
    for bound_index in range(0, len(bounds), 2):
        source, target = data[bounds[bound_index] : bounds[bound_index + 1]], output[output_size:]
        for offset in range(len(source)):
            target[offset] = source[offset]
        output_size += len(source)


@compile_kernel
def _count_in_ranges(values: IntArray, mask: int, bounds: IntArray, counts: IntArray) -> None:
    for bound_index in range(0, len(bounds), 2):
        for position in range(bounds[bound_index], bounds[bound_index + 1]):
            counts[np.uint64(values[np.uint64(position)] & mask)] += 1


@compile_kernel
def _collect_positions(
    values: IntArray, mask: int, is_selected: BoolArray, positions: IntArray
) -> int:
    """Write the selected values' positions to `positions` without a branch; return their count."""
    count = np.uint64(0)
    for position in range(len(values)):
        positions[count] = position
        count += np.uint64(is_selected[np.uint64(values[position] & mask)])
    return int(count)


@compile_kernel
def _count_in_windows(
    values: IntArray,
    mask: int,
    starts: IntArray,
    stops: IntArray,
    window_size: int,
    is_barrier: BoolArray,
    counts: IntArray,
) -> None:
    for span in range(len(starts)):
        # `+ 0` widens the stop as `- 1` does the start, so that both tuples have one type.
        for first, step in ((starts[span] - 1, -1), (stops[span] + 0, 1)):
            window_stop = min(max(first + step * window_size, -1), len(values))
            for position in range(first, window_stop, step):
                value = np.uint64(values[np.uint64(position)] & mask)
                if is_barrier[value]:
                    break
                counts[value] += 1

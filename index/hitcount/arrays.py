"""Array types, and ragged arrays stored as flat values with row offsets."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from hitcount.jit import compile_kernel, inline_kernel

type IntArray = NDArray[Any]
type FloatArray = NDArray[np.floating[Any]]
type BoolArray = NDArray[np.bool_]


class RaggedArray(NamedTuple):
    """Rows of varying length. Row i is `values[starts[i]:starts[i + 1]]`."""

    values: IntArray
    starts: IntArray

    @classmethod
    def from_rows(cls, rows: Iterable[Sequence[int]]) -> Self:
        """Return an int32 array of `rows`."""
        row_list = list(rows)
        values = np.array([value for row in row_list for value in row], np.int32)
        return cls(values, compute_offsets(np.array([len(row) for row in row_list], np.int64)))

    @classmethod
    def from_lengths(cls, lengths: IntArray) -> Self:
        """Return rows of the given `lengths` whose flat values are 0, 1, 2 and so on."""
        starts = compute_offsets(lengths)
        return cls(np.arange(starts[-1]), starts)

    @classmethod
    def from_ranges(cls, starts: IntArray, lengths: IntArray) -> Self:
        """Return one row per pair, holding `range(start, start + length)`."""
        offsets = compute_offsets(lengths)
        return cls((starts - offsets[:-1]).repeat(lengths) + np.arange(offsets[-1]), offsets)

    @classmethod
    def from_matrix(cls, matrix: IntArray) -> Self:
        """Return the rows of a two-dimensional array."""
        return cls(matrix.ravel(), np.arange(len(matrix) + 1) * matrix.shape[1])

    @classmethod
    def from_row_ids(cls, row_ids: IntArray, values: IntArray, row_count: int) -> Self:
        """Return `row_count` rows with `values[i]` in row `row_ids[i]`, in input order."""
        starts = compute_offsets(accumulate_counts(row_ids, np.zeros(row_count, np.int32)))
        grouped = _group_by_row(row_ids, values, starts[:-1].copy(), np.empty_like(values))
        return cls(grouped, starts)

    @classmethod
    def concatenate(cls, parts: Sequence["RaggedArray"]) -> Self:
        """Return the rows of all `parts`, in order."""
        if len(parts) == 1:
            return cls(*parts[0])
        values = np.concatenate([part.values for part in parts])
        return cls(values, compute_offsets(np.concatenate([part.lengths for part in parts])))

    @property
    def row_count(self) -> int:
        """The number of rows."""
        return len(self.starts) - 1

    @property
    def lengths(self) -> IntArray:
        """The length of each row."""
        lengths: IntArray = self.starts[1:] - self.starts[:-1]
        return lengths

    @property
    def row_ids(self) -> IntArray:
        """The row of each flat value."""
        return np.repeat(np.arange(self.row_count), self.lengths)

    def get_row(self, row: int) -> IntArray:
        """Return a view of one row's values."""
        return self.values[self.starts[row] : self.starts[row + 1]]

    def to_tuples(self) -> list[tuple[Any, ...]]:
        """Return each row as a tuple of Python values."""
        values = self.values.tolist()
        return [tuple(values[start:stop]) for start, stop in pairwise(self.starts.tolist())]

    def get_column(self, column: int, default: IntArray | int = 0) -> IntArray:
        """Return `row[column]` for each row, or `default` where the row is too short."""
        if column >= 0:
            has_column, indices = self.lengths > column, self.starts[:-1] + column
        else:
            has_column, indices = self.lengths >= -column, self.starts[1:] + column
        padded = np.append(self.values, 0)
        return np.where(has_column, padded[np.where(has_column, indices, -1)], default)

    def take(self, rows: IntArray) -> "RaggedArray":
        """Return a copy of the rows at the indices `rows`."""
        return self.gather_spans(self.starts[rows], self.starts[rows + 1] - self.starts[rows])

    def slice_rows(self, rows: slice) -> "RaggedArray":
        """Return a view of the slice `rows`, which needs an explicit start and stop."""
        starts = self.starts[rows.start : rows.stop + 1]
        return RaggedArray(self.values[starts[0] : starts[-1]], starts - starts[0])

    def gather_spans(self, starts: IntArray, lengths: IntArray) -> "RaggedArray":
        """Return one row per span `start:start + length` of the flat values."""
        return RaggedArray.from_ranges(starts, lengths).map_values(self.values)

    def filter_values(self, mask: BoolArray) -> "RaggedArray":
        """Return the same rows with only the values where `mask` is true."""
        return RaggedArray(self.values[mask], compute_offsets(mask)[self.starts])

    def map_values(self, table: IntArray) -> "RaggedArray":
        """Return the same rows with each value replaced by `table[value]`."""
        return RaggedArray(table[self.values], self.starts)

    def contains(self, value: int) -> BoolArray:
        """Return whether each row contains `value`."""
        return RaggedArray(self.values == value, self.starts).sum_rows() > 0

    def sum_rows(self) -> IntArray:
        """Return the integer sum of each row."""
        return RaggedArray(self.values, compute_offsets(self.values)[self.starts]).lengths

    def reduce(self, operation: np.ufunc) -> FloatArray:
        """Return each row reduced by `operation`, or NaN for an empty row."""
        is_nonempty = self.lengths > 0
        reduced = np.full(self.row_count, np.nan)
        reduced[is_nonempty] = operation.reduceat(self.values, self.starts[:-1][is_nonempty])
        return reduced

    def argmax(self) -> IntArray:
        """Return the flat index of each row's first maximum, or -1 for an empty row."""
        row_ids = self.row_ids
        # Reversed, so that a row's first maximum is assigned last.
        maxima = np.flatnonzero(self.values == self.reduce(np.maximum)[row_ids])[::-1]
        indices = np.full(self.row_count, -1)
        indices[row_ids[maxima]] = maxima
        return indices

    def concatenate_rowwise(self, other: "RaggedArray") -> "RaggedArray":
        """Return each row followed by the same row of `other`."""
        dtype = np.result_type(self.values, other.values)
        values = np.empty(len(self.values) + len(other.values), dtype)
        return RaggedArray(_concatenate_rows(*self, *other, values), self.starts + other.starts)

    def build_substituted_rows(self, indices: IntArray, values: IntArray) -> "RaggedArray":
        """Return, per flat index `indices[i]`, a copy of its row with `values[i]` at that index."""
        rows = self.row_ids[indices]
        copies = self.take(rows)
        copies.values[copies.starts[:-1] + indices - self.starts[rows]] = values
        return copies

    def join_strings(self, strings: pa.Array, separator: str) -> pa.Array:
        """Return, per row, the `strings` that its values index, joined by `separator`."""
        rows = pa.LargeListArray.from_arrays(self.starts, strings.take(self.values))
        return pc.binary_join(rows, pa.scalar(separator, strings.type))

    def to_binary_array(self) -> pa.Array:
        """Return each row as the bytes of its int32 values, so that Arrow can hash it."""
        values = np.ascontiguousarray(self.values, np.int32)
        buffers = [None, pa.py_buffer(self.starts * 4), pa.py_buffer(values)]
        return pa.Array.from_buffers(pa.large_binary(), self.row_count, buffers)

    def deduplicate_rows(self) -> tuple["RaggedArray", IntArray]:
        """Return the distinct rows, shortest first, and each input row's index among them."""
        encoded = self.to_binary_array().dictionary_encode()
        inverse = encoded.indices.to_numpy()
        representatives = np.empty(len(encoded.dictionary), np.int64)
        representatives[inverse] = np.arange(self.row_count)
        order = np.argsort(self.lengths[representatives], kind="stable")
        return self.take(representatives[order]), np.argsort(order)[inverse]


def compute_offsets(lengths: IntArray) -> IntArray:
    """Return 0 followed by the cumulative sums of `lengths`, as int64."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.add.accumulate(lengths, dtype=np.int64, out=offsets[1:])
    return offsets


def concatenate_ranges(starts: IntArray, lengths: IntArray) -> IntArray:
    """Return the concatenation of `range(start, start + length)` over all pairs."""
    return RaggedArray.from_ranges(starts, lengths).values


@inline_kernel
def find_last_at_most(values: IntArray, target: int, low: int, high: int) -> int:
    """Return the last index in `low:high` whose sorted value is at most `target`, or else `low`.

    `values[low]` is never read. numba would take a second to compile `np.searchsorted`.
    """
    while high - low > 1:
        middle = (low + high) >> 1
        low, high = (middle, high) if values[middle] <= target else (low, middle)
    return low


@compile_kernel
def accumulate_counts(values: IntArray, counts: IntArray) -> IntArray:
    """Increment `counts[value]` for each of `values`, and return `counts`.

    `np.bincount` would first copy `values` to int64.
    """
    for value in values:
        counts[value] += 1
    return counts


def iter_batch_slices(sizes: IntArray, max_size: float) -> Iterator[slice]:
    """Yield consecutive slices whose `sizes` sum to at most `max_size`, or that have one item."""
    offsets = compute_offsets(sizes)
    start = 0
    while start < len(sizes):
        stop = max(int(offsets.searchsorted(offsets[start] + max_size, "right")) - 1, start + 1)
        yield slice(start, stop)
        start = stop


@compile_kernel
def _concatenate_rows(
    first: IntArray,
    first_starts: IntArray,
    second: IntArray,
    second_starts: IntArray,
    output: IntArray,
) -> IntArray:
    for row in range(len(first_starts) - 1):
        for index in range(first_starts[row], first_starts[row + 1]):
            output[index + second_starts[row]] = first[index]
        for index in range(second_starts[row], second_starts[row + 1]):
            output[index + first_starts[row + 1]] = second[index]
    return output


@compile_kernel
def _group_by_row(
    row_ids: IntArray, values: IntArray, cursors: IntArray, output: IntArray
) -> IntArray:
    """Counting-sort `values` into `output`. `cursors` has each row's next free index."""
    for index, row in enumerate(row_ids):
        output[cursors[row]] = values[index]
        cursors[row] += 1
    return output

"""Distributional similarity of words, over window contexts or grammatical relations."""

import numpy as np
from scipy import sparse

from hitcount.arrays import FloatArray, IntArray
from hitcount.jit import compile_kernel

_ROW_BATCH_SIZE = 500


def compute_ppmi(
    counts: sparse.csr_array, column_probabilities: FloatArray | None = None
) -> sparse.csr_array:
    """Return the positive PMI of each cell of `counts`, in bits.

    `column_probabilities` defaults to the column marginals of `counts`.
    """
    if column_probabilities is None:
        column_probabilities = counts.sum(axis=0) / max(counts.sum(), 1)
    # log2(max(P(column | row) / P(column), 1)), computed in place to save memory.
    values = counts.data / np.repeat(counts.sum(axis=1), np.diff(counts.indptr))
    values /= column_probabilities.astype(values.dtype)[counts.indices]
    np.log2(values.clip(1, out=values), out=values)
    return sparse.csr_array((values, counts.indices, counts.indptr), counts.shape)


def find_nearest_neighbors(
    vectors: FloatArray, neighbor_count: int, max_candidates: int | None = None
) -> IntArray:
    """Return, per row, the other rows with the largest dot product, nearest first.

    Only the first `max_candidates` rows can be neighbors.
    """
    candidates = vectors[:max_candidates]
    neighbor_count = max(min(neighbor_count, len(candidates) - 1), 0)
    neighbors = np.zeros((len(vectors), neighbor_count), np.int32)
    if not neighbors.size:
        return neighbors
    for first_row in range(0, len(vectors), _ROW_BATCH_SIZE):
        rows = slice(first_row, first_row + _ROW_BATCH_SIZE)
        _select_top_columns(vectors[rows] @ candidates.T, first_row, neighbors[rows])
    return neighbors


@compile_kernel
def _select_top_columns(similarities: FloatArray, first_row: int, neighbors: IntArray) -> None:
    """Fill `neighbors` with each row's most similar columns, excluding the row itself.

    Few values exceed the running threshold, so insertion sort is much faster than a partition.
    """
    top_values = np.empty(neighbors.shape[1])
    for row in range(len(neighbors)):
        top_values[:] = threshold = -np.inf
        for column, value in enumerate(similarities[row]):
            if value > threshold and column != first_row + row:
                rank = len(top_values) - 1
                while rank and top_values[rank - 1] < value:
                    top_values[rank] = top_values[rank - 1]
                    neighbors[row, rank] = neighbors[row, rank - 1]
                    rank -= 1
                top_values[rank], neighbors[row, rank] = value, column
                threshold = top_values[-1]

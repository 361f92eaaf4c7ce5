import numpy as np
import pytest
from scipy import sparse

from mwedist.measures.similarity import compute_ppmi


def test_compute_ppmi_unsorted_column_indices_match_hand_computed_values():
    counts = sparse.csr_array(np.array([[3, 1, 0], [1, 1, 2]], np.float32))[:, [2, 0, 1]]
    expected = [[0, np.log2(3 * 8 / (4 * 4)), 0], [1, 0, 0]]
    assert compute_ppmi(counts).toarray() == pytest.approx(np.array(expected))

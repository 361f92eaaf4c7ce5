from itertools import combinations, pairwise

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from mwedist.spans import select_max_weight_disjoint_spans


@given(st.lists(st.tuples(st.integers(0, 8), st.integers(1, 4), st.integers(-2, 5)), max_size=7))
def test_select_max_weight_disjoint_spans_matches_brute_force(spans):
    starts, lengths, weights = np.array(spans, int).reshape(-1, 3).T
    stops = starts + lengths

    def is_disjoint(rows):
        sorted_rows = sorted(rows, key=starts.__getitem__)
        return all(stops[left] <= starts[right] for left, right in pairwise(sorted_rows))

    subsets = (
        rows for size in range(len(spans) + 1) for rows in combinations(range(len(spans)), size)
    )
    expected_weight = max(weights[list(rows)].sum() for rows in subsets if is_disjoint(rows))
    selected = select_max_weight_disjoint_spans(starts, stops, weights)
    assert is_disjoint(selected)
    assert weights[selected].sum() == expected_weight

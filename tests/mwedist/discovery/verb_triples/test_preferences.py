from math import log2

import numpy as np
import pytest

from mwedist.discovery.verb_triples.preferences import compute_selectional_preferences

COLUMNS = ["s_vn", "r_vn", "s_nv", "r_nv"]


def test_selectional_preferences_one_preferred_noun_per_verb_match_manual_values():
    # Verb 0 has nouns 0, 1, 2 with counts 4, 2, 2. Verb 1 has nouns 1, 2 with counts 2, 6.
    verb_ids, noun_ids, counts = np.array([[0, 0, 0, 1, 1], [0, 1, 2, 1, 2], [4, 2, 2, 2, 6]])
    table = compute_selectional_preferences(verb_ids, noun_ids, counts, np.array([0, 1, 0]))
    assert list(table.mi) == pytest.approx([1, 0, -1, 0, log2(1.5)])
    assert table[COLUMNS].to_numpy().tolist() == [[1] * 4, [0] * 4, [0] * 4, [0] * 4, [1] * 4]


def test_selectional_preferences_two_preferred_nouns_in_cluster_divide_preference():
    # Verb 0 prefers both nouns of cluster 0, with 3/4 of its preference for the first.
    verb_ids, noun_ids, counts = np.array([[0, 0, 1], [0, 1, 2], [3, 1, 4]])
    table = compute_selectional_preferences(verb_ids, noun_ids, counts, np.array([0, 0, 1]))
    assert table[COLUMNS][:2].to_numpy().tolist() == [[0.75, 0.75, 1, 0.5], [0.25, 0.25, 1, 0.5]]

"""Selectional preferences between verbs and nouns, and the fixedness of their phrases.

A verb here includes its preposition. `s_vn`, `r_vn`, `s_nv` and `r_nv` are the measures of Van de
Cruys and Villada Moirón (2007): S is one word's preference for the other, and R is the ratio of S
to its sum over the noun's cluster.

`verb_ids`, `noun_ids` and `counts` list the nonzero cells of the verb-by-noun matrix. `triple_ids`
has one item per occurrence.
"""

import numpy as np
import pandas as pd
from scipy import sparse

from hitcount.arrays import FloatArray, IntArray
from mwedist.measures.association import compute_poisson_log_likelihood
from mwedist.schema import Measure, ScoreDirection, build_measures

MEASURES = [
    *build_measures(
        ScoreDirection.HIGHER_IS_BETTER,
        "count",
        "s_vn",
        "r_vn",
        "s_nv",
        "r_nv",
        "mi",
        "r_mi",
        "salience",
    ),
    *build_measures(
        ScoreDirection.HIGHER_IS_BETTER, "fixed_determiner", "fixed_number", "fixed_modifiers"
    ),
    Measure("substitutability", ScoreDirection.LOWER_IS_BETTER),
    *build_measures(ScoreDirection.HIGHER_IS_BETTER, "adjacency", "parsed_as_fixed"),
    Measure("cluster", ScoreDirection.NOT_A_SCORE, is_feature=False),
]
_FIXEDNESS_PSEUDO_COUNT = 1.0  # shrinks a rare triple's fixedness toward 0


def compute_selectional_preferences(
    verb_ids: IntArray, noun_ids: IntArray, counts: IntArray, noun_cluster_ids: IntArray
) -> pd.DataFrame:
    """Return the preference and association measures of each cell."""
    verb_totals = _compute_group_totals(counts, verb_ids)
    noun_totals = _compute_group_totals(counts, noun_ids)
    expected_counts = verb_totals * noun_totals / counts.sum()
    mi = np.log2(counts / expected_counts)
    verb_cluster_ids = pd.factorize(verb_ids.astype(np.int64) << 32 | noun_cluster_ids[noun_ids])[0]
    s_vn = _normalize_within_groups((counts / verb_totals * mi).clip(0), verb_ids)
    s_nv = _normalize_within_groups((counts / noun_totals * mi).clip(0), noun_ids)
    return pd.DataFrame(
        {
            "s_vn": s_vn,
            "r_vn": _normalize_within_groups(s_vn, verb_cluster_ids),
            "s_nv": s_nv,
            "r_nv": _normalize_within_groups(s_nv, verb_cluster_ids),
            "mi": mi,
            "r_mi": _normalize_within_groups(mi.clip(0), verb_cluster_ids),
            "salience": mi * np.log2(counts),
            "log_likelihood": compute_poisson_log_likelihood(counts, expected_counts),
        }
    )


def compute_noun_substitutability(
    verb_ids: IntArray, noun_ids: IntArray, counts: IntArray, neighbors: IntArray
) -> FloatArray:
    """Return, per cell, the fraction of the verb's log counts that go to the noun's `neighbors`.

    The total is over the noun and its neighbors. `neighbors` has a row of noun ids per noun.
    """
    matrix = sparse.csr_array((counts, (verb_ids, noun_ids)), (verb_ids.max() + 1, len(neighbors)))
    neighbor_weights = sum(np.log1p(matrix[verb_ids, column[noun_ids]]) for column in neighbors.T)
    return np.asarray(neighbor_weights / (neighbor_weights + np.log1p(counts)))


def compute_triple_fixedness(triple_ids: IntArray, values: pd.Series) -> FloatArray:
    """Return, per triple, the smoothed fraction of occurrences with its most frequent value."""
    occurrences = pd.DataFrame({"triple": triple_ids, "value": pd.factorize(values)[0]})
    value_counts = occurrences.value_counts(sort=False).groupby("triple")
    return np.asarray(value_counts.max() / (value_counts.sum() + _FIXEDNESS_PSEUDO_COUNT))


def compute_smoothed_true_ratio(triple_ids: IntArray, mask: pd.Series) -> FloatArray:
    """Return, per triple, the smoothed fraction of occurrences for which `mask` is true."""
    return np.bincount(triple_ids, mask) / (np.bincount(triple_ids) + _FIXEDNESS_PSEUDO_COUNT)


def compute_triple_scores(measures: pd.DataFrame) -> FloatArray:
    """Return a score that rewards frequency, `s_nv`, fixedness and low substitutability.

    R is not used, because it is 1 for any noun that is alone in its cluster.
    """
    association = np.log2(1 + measures["count"]) * np.sqrt(0.1 + measures["s_nv"])
    fixedness = measures[["fixed_determiner", "fixed_number", "fixed_modifiers"]].prod(axis=1)
    parser_boost = 1 + measures["parsed_as_fixed"]
    return np.asarray(association * fixedness * parser_boost * (1 - measures["substitutability"]))


def _compute_group_totals(values: FloatArray, group_ids: IntArray) -> FloatArray:
    """Return, for each value, the sum of its group."""
    return np.bincount(group_ids, values)[group_ids]


def _normalize_within_groups(values: FloatArray, group_ids: IntArray) -> FloatArray:
    """Return each value divided by the sum of its group, or 0 if that sum is 0."""
    totals = _compute_group_totals(values, group_ids)
    return np.asarray(np.divide(values, totals, out=np.zeros(len(values)), where=totals > 0))

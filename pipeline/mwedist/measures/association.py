"""Association measures of a phrase's parts, and keyness measures that compare two corpora.

Logarithms are base 2, and a probability is a count over the corpus size, in either count unit.
Every measure is NaN where it is undefined.
"""

from collections.abc import Callable

import numpy as np
from scipy.special import rel_entr

from hitcount.arrays import FloatArray, IntArray, RaggedArray
from mwedist.measures.counts import CountUnit, PartCounts
from mwedist.schema import ScoreDirection, build_measures


def compute_pmi(counts: PartCounts) -> FloatArray:
    """Return pointwise mutual information at the weakest split (Schone and Jurafsky 2001)."""
    return np.log2(counts.observed_counts / _compute_expected_counts(counts))


def compute_npmi(counts: PartCounts) -> FloatArray:
    """Return normalized PMI: PMI over the phrase's self-information (Bouma 2009)."""
    self_information = np.log2(counts.corpus_size / counts.observed_counts)
    return compute_pmi(counts) / np.where(self_information == 0, np.nan, self_information)


def compute_scp(counts: PartCounts) -> FloatArray:
    """Return symmetric conditional probability, averaged over splits (Silva and Lopes 1999)."""
    split_counts = counts.split_products.lengths
    product_sums = counts.split_products.reduce(np.add)
    return counts.observed_counts**2 * split_counts / product_sums


def compute_emi(counts: PartCounts) -> FloatArray:
    """Return enhanced mutual information (Zhang and others 2009).

    A word's count outside the phrase is floored at 0.5, which keeps the result finite.
    """
    words = counts.word_counts
    outside_counts = np.maximum(words.values - counts.phrase_counts[words.row_ids], 0.5)
    log_p_outside = RaggedArray(np.log2(outside_counts / counts.corpus_size), words.starts)
    log_p_phrase = np.log2(counts.observed_counts / counts.corpus_size)
    return log_p_phrase - log_p_outside.reduce(np.add)


def compute_log_dice(counts: PartCounts) -> FloatArray:
    """Return logDice at the weakest split (Rychlý 2008)."""
    return compute_log_dice_from_counts(counts.observed_counts, *counts.weakest_split_counts)


def compute_log_dice_from_counts(
    joint_counts: FloatArray, left_counts: FloatArray | int, right_counts: FloatArray
) -> FloatArray:
    """Return logDice from a pair's joint count and its two marginal counts (Rychlý 2008)."""
    return np.asarray(14 + np.log2(2 * joint_counts / (left_counts + right_counts)))


def compute_t_score(counts: PartCounts) -> FloatArray:
    """Return the t-score at the weakest split (Church and others 1991)."""
    observed, expected = counts.observed_counts, _compute_expected_counts(counts)
    return (observed - expected) / np.sqrt(observed)


def compute_log_likelihood(counts: PartCounts) -> FloatArray:
    """Return G² at the weakest split (Dunning 1993), negative where observed < expected."""
    observed, expected = counts.observed_counts, _compute_expected_counts(counts)
    if counts.unit == CountUnit.DOCUMENTS:
        # Document counts can give the contingency table a negative cell.
        return compute_poisson_log_likelihood(observed, expected)
    total = counts.corpus_size
    left, right = counts.weakest_split_counts
    # Each cell of the 2 by 2 contingency table, with the product of its marginals.
    cells = [
        (observed, left * right),
        (left - observed, left * (total - right)),
        (right - observed, (total - left) * right),
        (total - left - right + observed, (total - left) * (total - right)),
    ]
    # The last cell is negative only where a word that repeats itself is most of the corpus.
    nats = sum(
        rel_entr(cell.clip(0), (marginal_product / total).clip(1e-20))
        for cell, marginal_product in cells
    )
    return np.copysign(2 * nats, observed - expected)


def compute_poisson_log_likelihood(observed: FloatArray, expected: FloatArray) -> FloatArray:
    """Return the Poisson form of G², negative where `observed` < `expected`."""
    excess = observed - expected
    return np.copysign(2 * (observed * np.log(observed / expected) - excess), excess)


def compute_keyness_columns(
    target_counts: IntArray,
    target_size: IntArray | int,
    reference_counts: IntArray,
    reference_size: IntArray | int,
) -> dict[str, FloatArray]:
    """Return log ratio (Hardie 2014) and log-likelihood keyness (Rayson and Garside 2000).

    Sizes are in words. Both measures are negative where the phrase is rarer in the target corpus,
    and NaN where it is in neither corpus. In the ratio, a zero count is replaced by 0.5.
    """
    pooled_counts = target_counts + reference_counts
    pooled_rate = pooled_counts / (target_size + reference_size)
    target_expected, reference_expected = pooled_rate * target_size, pooled_rate * reference_size
    nats = rel_entr(target_counts, target_expected) + rel_entr(reference_counts, reference_expected)
    count_ratio = np.maximum(target_counts, 0.5) / np.maximum(reference_counts, 0.5)
    columns = {
        "log_ratio": np.log2(count_ratio * np.maximum(reference_size, 1) / target_size),
        "keyness": np.copysign(2 * nats, target_counts - target_expected),
    }
    is_defined = (pooled_counts > 0) & (reference_size > 0)
    # Adding 0.0 turns -0.0 into 0.0.
    return {name: np.where(is_defined, values + 0.0, np.nan) for name, values in columns.items()}


def _compute_expected_counts(counts: PartCounts) -> FloatArray:
    """Return each phrase's count if the two parts at its weakest split were independent."""
    left, right = counts.weakest_split_counts
    return left * right / counts.corpus_size


# The keys are column names, in output order.
BASELINE_FUNCTIONS: dict[str, Callable[[PartCounts], FloatArray]] = {
    "pmi": compute_pmi,
    "npmi": compute_npmi,
    "scp": compute_scp,
    "emi": compute_emi,
    "log_dice": compute_log_dice,
    "t_score": compute_t_score,
    "log_likelihood": compute_log_likelihood,
}
ASSOCIATION_MEASURES = build_measures(ScoreDirection.HIGHER_IS_BETTER, *BASELINE_FUNCTIONS)
KEYNESS_MEASURES = build_measures(
    ScoreDirection.HIGHER_IS_BETTER, "log_ratio", "keyness", is_feature=False
)

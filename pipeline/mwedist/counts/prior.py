"""Fit the corpus prior: the expected ratio df_phrase / df_words before a phrase is counted.

Phrases of each length are sampled from the corpus, and the expected ratio is the mean of a
Beta-binomial fitted to their counts. The prior depends only on the index, so a phrase has the same
score in any list.
"""

import math
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from hitcount.arrays import FloatArray, IntArray
from hitcount.index import Index
from hitcount.jit import compile_kernel
from mwedist.counts.gather import gather_counts
from mwedist.measures.counts import PhraseCounts
from mwedist.measures.med import BetaDistribution

_PHRASE_LENGTHS = range(2, 7)  # longer phrases use the prior of the last length
_SAMPLE_POSITION_COUNT = 600
# The prior's alpha, as a pseudo-count of documents that contain the phrase.
_BIGRAM_PSEUDO_COUNT = 0.4
_LONGER_PHRASE_PSEUDO_COUNT = 0.2
_PARAMETER_GRID = np.geomspace(0.01, 1000, 81)  # the candidates for alpha and for beta


@dataclass(frozen=True)
class CorpusPrior:
    """A Beta prior on df_phrase / df_words for each phrase length."""

    expected_ratios: tuple[float, ...]  # the prior's mean, by length from 2

    def compute_posterior(self, counts: PhraseCounts) -> BetaDistribution:
        """Return each phrase's posterior, given its `counts`."""
        lengths = counts.length.clip(_PHRASE_LENGTHS[0], _PHRASE_LENGTHS[-1])
        alpha = np.where(lengths == 2, _BIGRAM_PSEUDO_COUNT, _LONGER_PHRASE_PSEUDO_COUNT)
        mean = np.array(self.expected_ratios)[lengths - _PHRASE_LENGTHS[0]]
        beta = alpha * (1 - mean) / mean
        return BetaDistribution(alpha, beta).compute_posterior(counts)


def load_prior(index: Index) -> CorpusPrior:
    """Return the prior of `index`, which is fitted on first use and then cached."""
    return CorpusPrior(tuple(index.get_or_compute_json("prior-2", _fit_expected_ratios)))


def _fit_expected_ratios(index: Index) -> list[float]:
    excerpts = index.sample_excerpts(_SAMPLE_POSITION_COUNT, _PHRASE_LENGTHS)
    counts, _ = gather_counts(index, pa.array(excerpts, pa.string()), include_splits=False)
    masks = [(counts.length == length) & (counts.df_phrase > 0) for length in _PHRASE_LENGTHS]
    return [_fit_beta_mean(counts.df_phrase[mask], counts.df_words[mask]) for mask in masks]


def _fit_beta_mean(df_phrase: IntArray, df_words: IntArray) -> float:
    """Return the mean of the Beta-binomial with the maximum posterior, by grid search."""
    alpha, beta = _PARAMETER_GRID[:, None], _PARAMETER_GRID[None, :]
    # The document that a phrase was sampled from is not evidence, so both counts exclude it.
    log_likelihood = (
        _sum_log_rising_factorials(alpha, df_phrase - 1)
        + _sum_log_rising_factorials(beta, df_words - df_phrase)
        - _sum_log_rising_factorials(alpha + beta, df_words - 1)
    )
    # Weak regularization toward Beta(1, 1) determines the fit for a very small corpus.
    log_posterior = log_likelihood - (np.log(alpha) ** 2 + np.log(beta) ** 2) / 8
    best_indices = np.unravel_index(log_posterior.argmax(), log_posterior.shape)
    best_alpha, best_beta = _PARAMETER_GRID[list(best_indices)]
    return round(float(best_alpha / (best_alpha + best_beta)), 6)


def _sum_log_rising_factorials(bases: FloatArray, counts: IntArray) -> FloatArray:
    """Return, for each x in `bases`, the sum over n in `counts` of log(x (x+1) ... (x+n-1))."""
    distinct_counts, weights = np.unique(counts.astype(np.int64), return_counts=True)
    return _sum_lgamma_differences(bases.ravel(), distinct_counts, weights).reshape(bases.shape)


@compile_kernel
def _sum_lgamma_differences(bases: FloatArray, counts: IntArray, weights: IntArray) -> FloatArray:
    # Not scipy.special.gammaln: importing it would take a tenth of a small build's time.
    sums = np.zeros(len(bases))
    for row, base in enumerate(bases):
        for index in range(len(counts)):
            sums[row] += weights[index] * (math.lgamma(base + counts[index]) - math.lgamma(base))
    return sums

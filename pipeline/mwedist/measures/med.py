"""Multiword Expression Distance (MED), its Bayesian smoothing, and related document measures.

Every measure is NaN where it is undefined. Smoothing treats df_phrase out of df_words as a
binomial sample, whose rate has a Beta prior fitted to the corpus.
"""

from dataclasses import dataclass

import numpy as np

from hitcount.arrays import FloatArray, IntArray
from mwedist.measures.counts import HitCounts
from mwedist.schema import ScoreDirection, build_measures

DISTANCE_MEASURES = [
    *build_measures(ScoreDirection.LOWER_IS_BETTER, "med", "nmed"),
    *build_measures(ScoreDirection.HIGHER_IS_BETTER, "ngram_idf"),
]
# The largest weight, in documents, of the unconditional rate as the prior under a condition.
_BACKOFF_PSEUDO_COUNT = 20.0


def compute_med(counts: HitCounts) -> FloatArray:
    """Return Multiword Expression Distance in bits (Bu, Zhu and Li 2010). Lower is more fixed."""
    return np.log2(counts.df_words / _replace_zero_with_nan(counts.df_phrase))


def compute_nmed(counts: HitCounts) -> FloatArray:
    """Return MED over the phrase's self-information, in [0, 1] (Bu, Zhu and Li 2010)."""
    self_information = np.log2(counts.document_count / _replace_zero_with_nan(counts.df_phrase))
    return compute_med(counts) / _replace_zero_with_nan(self_information)


def compute_ngram_idf(counts: HitCounts) -> FloatArray:
    """Return N-gram IDF in bits (Shirakawa, Hara and Nishio 2015)."""
    df_phrase = _replace_zero_with_nan(counts.df_phrase)
    return np.log2(df_phrase * counts.document_count / np.square(counts.df_words, dtype=float))


def _replace_zero_with_nan(values: IntArray | FloatArray) -> FloatArray:
    return np.where(values == 0, np.nan, values)


@dataclass(frozen=True)
class BetaDistribution:
    """One Beta distribution per phrase, over the rate df_phrase / df_words."""

    alpha: FloatArray
    beta: FloatArray

    def compute_posterior(self, counts: HitCounts) -> "BetaDistribution":
        """Return the distribution after observing `counts`."""
        return BetaDistribution(
            self.alpha + counts.df_phrase, self.beta + counts.df_words - counts.df_phrase
        )

    def compute_conditional_posterior(
        self, conditional_counts: HitCounts, rows: IntArray
    ) -> "BetaDistribution":
        """Return the posterior of each of `rows` under its condition.

        The prior is this distribution with a capped weight, so the counts can override it.
        """
        scale = np.minimum(_BACKOFF_PSEUDO_COUNT / (self.alpha + self.beta), 1)
        prior = BetaDistribution((self.alpha * scale)[rows], (self.beta * scale)[rows])
        return prior.compute_posterior(conditional_counts)

    def compute_smoothed_med(self) -> FloatArray:
        """Return the MED of the mean rate, in bits."""
        return np.log2(1 + self.beta / self.alpha)

    def compute_med_interval(self) -> tuple[FloatArray, FloatArray]:
        """Return the lower and upper bounds of MED's central 95% credible interval."""
        from scipy.special import betaincinv  # slow to import, and `index` does not need it

        # Quantiles are slow, and most phrases share their parameters. Packing each pair into a
        # complex number lets np.unique deduplicate the pairs.
        parameters, inverse = np.unique(self.alpha + 1j * self.beta, return_inverse=True)
        lower = -np.log2(betaincinv(parameters.real, parameters.imag, 0.975))
        upper = -np.log2(betaincinv(parameters.real, parameters.imag, 0.025))
        return lower[inverse] + 0.0, upper[inverse]  # adding 0.0 turns -0.0 into 0.0

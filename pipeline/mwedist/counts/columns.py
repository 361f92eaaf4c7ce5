"""Compute the result columns that depend only on counts."""

from typing import Any

import numpy as np
import pandas as pd

from hitcount.arrays import FloatArray, RaggedArray
from mwedist.counts.gather import Conditions
from mwedist.counts.prior import CorpusPrior
from mwedist.measures import association, med
from mwedist.measures.counts import CountUnit, HitCounts, PhraseCounts
from mwedist.schema import Measure, ScoreDirection, build_measures

type Columns = dict[str, Any]

MEASURES = [
    Measure("words", ScoreDirection.LOWER_IS_BETTER),
    Measure("df_phrase", ScoreDirection.HIGHER_IS_BETTER),
    Measure("df_words", ScoreDirection.NOT_A_SCORE),
    *med.DISTANCE_MEASURES,
    *build_measures(ScoreDirection.LOWER_IS_BETTER, "med_smoothed", "med_low", "med_high"),
    *build_measures(
        ScoreDirection.LOWER_IS_BETTER, "med_given", "nmed_given", "med_given_smoothed"
    ),
    *association.ASSOCIATION_MEASURES,
    # Not a feature, because a raw frequency does not transfer to another corpus.
    Measure("frequency", ScoreDirection.HIGHER_IS_BETTER, is_feature=False),
    Measure("per_million", ScoreDirection.NOT_A_SCORE),
    *build_measures(ScoreDirection.NOT_A_SCORE, "df_given", "df_words_given", is_feature=False),
]
_STATUSES = pd.array(
    ["no words", "one word", "unknown word", "unseen phrase", "in every document", "ok"], "str"
)


def compute_count_columns(
    counts: PhraseCounts, prior: CorpusPrior, unit: CountUnit | None
) -> Columns:
    """Return the count and MED columns, and the baselines in `unit` unless it is None."""
    posterior = prior.compute_posterior(counts)
    med_low, med_high = posterior.compute_med_interval()
    distances = {
        "med": med.compute_med(counts),
        "nmed": med.compute_nmed(counts),
        "med_smoothed": posterior.compute_smoothed_med(),
        "med_low": med_low,
        "med_high": med_high,
    }
    return {
        "words": counts.length,
        "status": _compute_statuses(counts),
        "df_phrase": counts.df_phrase,
        "df_words": counts.df_words,
        **_mask_undefined_scores(distances, counts),
        **(compute_baseline_columns(counts, unit) if unit else {}),
        "frequency": counts.frequency,
        "per_million": counts.frequency * 1e6 / counts.by_occurrence.corpus_size,
    }


def compute_baseline_columns(counts: PhraseCounts, unit: CountUnit) -> Columns:
    """Return `ngram_idf`, and the association measures computed from counts in `unit`."""
    scores = {
        name: compute_score(counts.get_part_counts(unit))
        for name, compute_score in association.BASELINE_FUNCTIONS.items()
    }
    return _mask_undefined_scores({"ngram_idf": med.compute_ngram_idf(counts), **scores}, counts)


def compute_condition_columns(
    counts: PhraseCounts, hits: HitCounts, conditions: Conditions, prior: CorpusPrior
) -> Columns:
    """Return each phrase's `_given` columns, under the condition that minimizes its MED.

    `hits` has an entry per (phrase, condition) pair of `conditions.phrase_conditions`.
    """
    pairs = conditions.phrase_conditions
    phrase_ids = pairs.row_ids
    pair_meds = med.compute_med(hits)
    best_pairs = pairs.starts[:-1]
    if len(phrase_ids) > len(best_pairs):
        # Ties, including a phrase unseen under every condition, go to the largest counts.
        order = np.lexsort((-hits.document_count, -hits.df_words, pair_meds, phrase_ids))
        best_pairs = order[best_pairs]
    posterior = prior.compute_posterior(counts)
    is_nonempty_condition = np.array(list(map(bool, conditions.distinct)), bool)
    smoothed_meds = np.where(
        is_nonempty_condition[pairs.values],
        posterior.compute_conditional_posterior(hits, phrase_ids).compute_smoothed_med(),
        posterior.compute_smoothed_med()[phrase_ids],
    )
    scores = {
        "med_given": pair_meds[best_pairs],
        "nmed_given": med.compute_nmed(hits)[best_pairs],
        "med_given_smoothed": RaggedArray(smoothed_meds, pairs.starts).reduce(np.minimum),
    }
    labels = pd.array([" AND ".join(condition) or None for condition in conditions.distinct], "str")
    return {
        "df_given": hits.document_count[best_pairs],
        "df_phrase_given": hits.df_phrase[best_pairs],
        "df_words_given": hits.df_words[best_pairs],
        **_mask_undefined_scores(scores, counts),
        "given_used": labels.take(pairs.values[best_pairs]),
    }


def infer_count_unit(scores: pd.DataFrame) -> CountUnit:
    """Return the unit of the baselines in `scores`. A CSV has no signature that states it.

    `pmi / npmi` is log2(corpus size / count), which gives the corpus size if the count is known.
    """
    if not {"pmi", "npmi", "df_phrase"} <= set(scores.columns):
        return CountUnit.OCCURRENCES
    rows = scores[scores["npmi"].abs() > 0.05]  # smaller values may have lost digits to rounding
    surprisal = rows["pmi"] / rows["npmi"]
    if "per_million" in rows:
        matches_occurrences = (surprisal + np.log2(rows["per_million"] / 1e6)).abs().median() < 0.1
        return CountUnit.OCCURRENCES if matches_occurrences or rows.empty else CountUnit.DOCUMENTS
    has_constant_corpus_size = (surprisal + np.log2(rows["df_phrase"])).std() < 0.01
    return CountUnit.DOCUMENTS if has_constant_corpus_size else CountUnit.OCCURRENCES


def _mask_undefined_scores(scores: dict[str, FloatArray], counts: PhraseCounts) -> Columns:
    """Return `scores` with NaN for each phrase that is unseen or has fewer than two words."""
    is_defined = (counts.length > 1) & (counts.df_phrase > 0)
    return {name: np.where(is_defined, values, np.nan) for name, values in scores.items()}


def _compute_statuses(counts: PhraseCounts) -> pd.api.extensions.ExtensionArray:
    """Return the first of _STATUSES that applies to each phrase."""
    status_masks = [
        counts.length == 0,
        counts.length == 1,
        counts.has_unknown_word,
        counts.df_phrase == 0,
        counts.df_phrase == counts.document_count,
        counts.df_phrase > 0,
    ]
    return _STATUSES.take(np.array(status_masks).argmax(axis=0))

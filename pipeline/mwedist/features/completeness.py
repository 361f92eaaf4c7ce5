"""Completeness: the probability that a phrase is a full unit, neither truncated nor overlong.

A truncated phrase has a predictable neighbor, and an overlong one is rare relative to one of its
parts. The features are ratios, so that they transfer to other corpora.
"""

import numpy as np
import pandas as pd

from hitcount.arrays import FloatArray, IntArray
from mwedist.features.context_stats import ContextStats
from mwedist.models.classifier import load_pretrained

_PHRASE_FEATURES = [
    *("punctuation_before", "punctuation_after", "punctuation_inside", "joined_before"),
    *("joined_after", "capital_before", "capital_after", "function_word_before"),
    *("function_word_after", "capital_first", "capital_last", "opens_sentence", "quoted"),
    *("sentence_end_inside", "same_word_before", "variety_before"),
    *("same_word_after", "variety_after"),
]
_LEFT_FEATURES = ["punctuation_before", "capital_before", "same_word_before", "variety_before"]
_RIGHT_FEATURES = ["punctuation_after", "capital_after", "same_word_after", "variety_after"]
# Only one edge of each part is informative about where the phrase should end.
_FEATURES_BY_PART = {
    "less_first": [*_LEFT_FEATURES, "capital_first", "quoted"],
    "less_last": [*_RIGHT_FEATURES, "capital_last", "quoted"],
    "first": [*_LEFT_FEATURES, "punctuation_after", "capital_first"],
    "last": [*_RIGHT_FEATURES, "punctuation_before", "capital_last"],
}
_MAX_DOCUMENT_COUNT = 50


def predict_completeness(context_stats: ContextStats) -> FloatArray:
    """Return each phrase's completeness, or NaN if it has one word or an unknown word.

    An unseen phrase is scored by its parts.
    """
    counts = context_stats.counts
    is_defined = (counts.length > 1) & ~counts.has_unknown_word
    features = compute_completeness_features(context_stats)
    return np.where(is_defined, load_pretrained("completeness").predict(features), np.nan)


def compute_completeness_features(context_stats: ContextStats) -> pd.DataFrame:
    """Return the completeness model's inputs, with one row per phrase."""
    counts, parts = context_stats.counts, context_stats.counts.by_document
    df_phrase = counts.df_phrase
    df_without_first = parts.suffix_counts.get_column(0)
    df_without_last = parts.prefix_counts.get_column(-1)
    # The bigram of a two-word phrase is the phrase itself.
    df_first_bigram = parts.prefix_counts.get_column(1, df_phrase)
    df_last_bigram = parts.suffix_counts.get_column(-2, df_phrase)
    df_first_word, df_second_word, df_second_last_word, df_last_word = (
        parts.word_counts.get_column(column) for column in (0, 1, -2, -1)
    )
    count_features = {
        "words": counts.length,
        "two_words": counts.length == 2,
        "unseen": df_phrase == 0,
        "documents": np.minimum(df_phrase, _MAX_DOCUMENT_COUNT),
        "of_all_words": compute_smoothed_log_ratio(df_phrase, counts.df_words),
        "of_less_first": compute_smoothed_log_ratio(df_phrase, df_without_first),
        "of_less_last": compute_smoothed_log_ratio(df_phrase, df_without_last),
        "less_first_unseen": df_without_first == 0,
        "less_last_unseen": df_without_last == 0,
        "first_word_spread": compute_smoothed_log_ratio(df_first_word, counts.document_count),
        "last_word_spread": compute_smoothed_log_ratio(df_last_word, counts.document_count),
        "first_pair_share": compute_smoothed_log_ratio(df_first_bigram, df_first_word),
        "last_pair_share": compute_smoothed_log_ratio(df_last_bigram, df_last_word),
        "second_word_share": compute_smoothed_log_ratio(df_first_bigram, df_second_word),
        "second_last_word_share": compute_smoothed_log_ratio(df_last_bigram, df_second_last_word),
    }
    stats_by_part = context_stats.boundary_stats_by_part
    tables = [pd.DataFrame(count_features, dtype=float), stats_by_part["phrase"][_PHRASE_FEATURES]]
    for part, names in _FEATURES_BY_PART.items():
        tables.append(stats_by_part[part][names].add_prefix(f"{part}_"))
    return pd.concat(tables, axis=1)


def compute_smoothed_log_ratio(counts: IntArray, totals: IntArray) -> FloatArray:
    """Return log2(counts / totals) with add-half smoothing, so that it is always finite."""
    return np.asarray(np.log2((counts + 0.5) / (totals + 1)))

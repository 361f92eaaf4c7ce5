"""The recognizer's second-stage features of a candidate span, from the corpus and the input."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from hitcount.arrays import FloatArray, IntArray
from mwedist.counts.gather import gather_tokenized_counts
from mwedist.counts.prior import CorpusPrior, load_prior
from mwedist.features.completeness import (
    compute_completeness_features,
    compute_smoothed_log_ratio,
    predict_completeness,
)
from mwedist.features.context_stats import gather_context_stats
from mwedist.measures.counts import HitCounts, PhraseCounts
from mwedist.ner.sentences import SentenceBatch, TokenKind, TokenSpans

_CONJUNCTION_PATTERN = "^(?:and|en|et|und|y)$"
_MAX_DOCUMENT_COUNT = 50
_COMPLETENESS_FEATURES = [
    *("unseen", "documents", "of_all_words", "of_less_first", "of_less_last"),
    *("first_word_spread", "last_word_spread", "first_pair_share", "last_pair_share"),
    *("capital_before", "capital_after", "capital_first", "capital_last", "opens_sentence"),
    *("punctuation_inside", "same_word_before", "same_word_after"),
]


def compute_name_features(
    sentences: SentenceBatch, spans: TokenSpans, logits: FloatArray, conditions: Sequence[str] = ()
) -> pd.DataFrame:
    """Return one row of features per span. `logits` are the spans' first-stage scores."""
    index, vocabulary = sentences.index, sentences.vocabulary
    phrases, phrase_rows = sentences.get_span_word_ids(spans).deduplicate_rows()
    first_runs, leads, last_runs = _split_spans(sentences, spans)
    counts, conditional_counts = gather_tokenized_counts(index, vocabulary, phrases, conditions)
    context_stats = gather_context_stats(
        index, vocabulary, phrases, counts, extra_phrases=sentences.get_span_word_ids(leads)
    )
    phrase_features = compute_completeness_features(context_stats)[_COMPLETENESS_FEATURES].assign(
        completeness=predict_completeness(context_stats),
        med=_compute_min_smoothed_med(counts, conditional_counts, load_prior(index)),
    )
    lead_stats = context_stats.extra_boundary_stats
    lead_word_frequencies = sentences.get_token_stat("frequency")[leads.starts]
    df_spans, run_log_ratios = _compute_run_log_ratios(
        sentences, spans, first_runs, last_runs, counts, phrase_rows
    )
    features = phrase_features.iloc[phrase_rows].reset_index(drop=True)
    return features.assign(
        **_compute_input_features(sentences, spans, logits, phrase_rows),
        together=np.minimum(df_spans, _MAX_DOCUMENT_COUNT),
        run_share_most=np.maximum(*run_log_ratios),
        run_share_least=np.minimum(*run_log_ratios),
        # Whether a lead such as "University of" typically continues a name in the corpus.
        lead_capitalised=lead_stats["capital_first"].to_numpy(),
        lead_before_capital=lead_stats["capital_after"].to_numpy(),
        lead_share=compute_smoothed_log_ratio(
            lead_stats["frequency"].to_numpy(), lead_word_frequencies
        ),
    )


def _split_spans(
    sentences: SentenceBatch, spans: TokenSpans
) -> tuple[TokenSpans, TokenSpans, TokenSpans]:
    """Return each span's first capitalized run, its lead, and its last capitalized run.

    The lead reaches from the previous capitalized token up to the last run: "University of".
    """
    positions = np.arange(len(sentences) + 1)
    is_gap = np.append(sentences.kinds != TokenKind.CAPITALIZED, True)
    next_gaps = np.minimum.accumulate(np.where(is_gap, positions, len(positions))[::-1])[::-1]
    run_starts = np.maximum.accumulate(np.where(is_gap, positions + 1, 0))
    previous_capitals = np.maximum.accumulate(np.where(is_gap, 0, positions))
    first_run_stops = next_gaps[spans.starts + 1].clip(max=spans.stops)
    last_run_starts = run_starts[spans.stops - 1].clip(spans.starts, spans.stops - 1)
    lead_starts = previous_capitals[last_run_starts - 1].clip(spans.starts, last_run_starts)
    return (
        TokenSpans(spans.starts, first_run_stops),
        TokenSpans(lead_starts, last_run_starts),
        TokenSpans(last_run_starts, spans.stops),
    )


def _compute_run_log_ratios(
    sentences: SentenceBatch,
    spans: TokenSpans,
    first_runs: TokenSpans,
    last_runs: TokenSpans,
    counts: PhraseCounts,
    phrase_rows: IntArray,
) -> tuple[IntArray, list[FloatArray]]:
    """Return each span's document frequency, and its log ratios to its first and last run's."""
    df_spans = counts.df_phrase[phrase_rows]
    # "Procter & Gamble", which is indexed as "procter gamble", counts for "Procter and Gamble".
    is_conjunction = np.append(sentences.matches_regex(_CONJUNCTION_PATTERN), False)
    conjoined_rows = np.flatnonzero(
        (last_runs.starts - first_runs.stops == 1) & is_conjunction[first_runs.stops]
    )
    left_conjuncts = sentences.get_span_word_ids(first_runs.take(conjoined_rows))
    right_conjuncts = sentences.get_span_word_ids(last_runs.take(conjoined_rows))
    df_spans[conjoined_rows] += sentences.count_documents(
        left_conjuncts.concatenate_rowwise(right_conjuncts)
    )

    word_offsets = sentences.word_ids.starts
    word_starts, word_stops = word_offsets[spans.starts], word_offsets[spans.stops]
    log_ratios = []
    for part_counts, split_offsets in (
        (counts.by_document.prefix_counts, word_offsets[first_runs.stops]),
        (counts.by_document.suffix_counts, word_offsets[last_runs.starts]),
    ):
        has_split = (split_offsets > word_starts) & (split_offsets < word_stops)
        part_indices = part_counts.starts[phrase_rows] + split_offsets - word_starts - 1
        df_parts = np.append(part_counts.values, 0)[np.where(has_split, part_indices, -1)]
        df_runs = np.where(has_split, df_parts, df_spans)
        log_ratios.append(compute_smoothed_log_ratio(df_spans, df_runs))
    return df_spans, log_ratios


def _compute_min_smoothed_med(
    counts: PhraseCounts, conditional_counts: HitCounts, prior: CorpusPrior
) -> FloatArray:
    """Return each phrase's lowest smoothed MED, under any condition or none; NaN if unseen."""
    posterior = prior.compute_posterior(counts)
    phrase_count = len(counts.df_phrase)
    condition_count = len(conditional_counts.df_phrase) // max(phrase_count, 1)
    row_ids = np.repeat(np.arange(phrase_count), condition_count)
    conditional_posterior = posterior.compute_conditional_posterior(conditional_counts, row_ids)
    min_med = posterior.compute_smoothed_med()
    np.minimum.at(min_med, row_ids, conditional_posterior.compute_smoothed_med())
    return np.where(counts.df_phrase > 0, min_med, np.nan)


def _compute_input_features(
    sentences: SentenceBatch, spans: TokenSpans, logits: FloatArray, phrase_rows: IntArray
) -> dict[str, Any]:
    """Return features of each span's tokens, and of competing and repeated spans in the batch."""
    kinds, ratios = sentences.kinds, np.append(sentences.capitalization_ratio, np.nan)
    is_punctuation = (kinds == TokenKind.PUNCTUATION) & ~sentences.matches_regex("^&$")
    probabilities = expit(logits)
    repeat_counts = np.bincount(phrase_rows)[phrase_rows] - 1
    repeat_probability_sums = np.bincount(phrase_rows, probabilities)[phrase_rows] - probabilities
    max_logits_by_start = pd.Series(logits).groupby(spans.starts).transform("max")
    max_logits_by_stop = pd.Series(logits).groupby(spans.stops).transform("max")
    return {
        "shape": logits,
        "shape_behind_same_start": logits - max_logits_by_start,
        "shape_behind_same_end": logits - max_logits_by_stop,
        "shape_elsewhere": repeat_probability_sums / np.where(repeat_counts, repeat_counts, np.nan),
        "tokens": spans.lengths,
        "lower_words": sentences.count_in_spans(spans, kinds == TokenKind.LOWERCASE),
        "marks": sentences.count_in_spans(spans, is_punctuation),
        "ends_in_lower": kinds[spans.stops - 1] == TokenKind.LOWERCASE,
        "ends_in_number": kinds[spans.stops - 1] == TokenKind.NUMBER,
        "is_first": sentences.is_sentence_start[spans.starts],
        "first_capital_share": ratios[spans.starts],
        "last_capital_share": ratios[spans.stops - 1],
        "before_capital_share": ratios[spans.starts - 1],
        "after_capital_share": ratios[spans.stops],
    }

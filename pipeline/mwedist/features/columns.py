"""The columns that `score(contexts=True)` adds, for phrases and for patterns."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from hitcount.arrays import FloatArray, IntArray, RaggedArray
from hitcount.index import Index, Shard
from hitcount.search import OccurrenceSampler, PatternBatch, compute_sample_rates
from hitcount.tokenizer import WILDCARD_ID
from mwedist.counts.columns import Columns
from mwedist.counts.gather import gather_counts
from mwedist.features.completeness import predict_completeness
from mwedist.features.context_stats import ContextStats, gather_boundary_stats, gather_context_stats
from mwedist.features.idiomaticity import compute_idiomaticity_features, predict_idiomaticity
from mwedist.features.literalness import compute_literalness
from mwedist.features.substitution import InflectedForms, count_inflected_forms
from mwedist.features.thesaurus import Thesaurus
from mwedist.measures.counts import PhraseCounts
from mwedist.notation import expand_slot_notation
from mwedist.schema import ScoreDirection, build_measures

MEASURES = [
    *build_measures(ScoreDirection.HIGHER_IS_BETTER, "idiomaticity", "completeness"),
    *build_measures(
        ScoreDirection.LOWER_IS_BETTER, "literalness", "substitutability", "med_bounded"
    ),
]

# The weights of med_bounded are hand-set, with no trainer. docs/formulas.md ("From the text") gives
# the formula. By docs/results.md, settings were chosen on the first half of each gold set.
_NEIGHBOR_VARIETY_WEIGHT = 3
_INNER_PUNCTUATION_WEIGHT = 4
_WEAK_BOUNDARY_WEIGHT = 2

_MAX_FORMS_PER_PATTERN = 8
_WILDCARD_SAMPLE_SIZE = 300  # the expected number of matches read for a phrase with a `*`
_UNSEEN_FORM_WEIGHT = 1e-9  # so an unseen form matters only if all of a pattern's forms are unseen


class _InflectedPhrases(NamedTuple):
    """Tokenized phrases, with the inflected forms of those that can be scored for idiomaticity."""

    vocabulary: pa.Array  # starts with the thesaurus's words
    phrases: RaggedArray
    attested_rows: IntArray  # the multiword phrases that occur in some form
    forms: InflectedForms  # of those rows


def compute_context_columns(
    index: Index,
    thesaurus: Thesaurus,
    texts: pa.Array,
    counts: PhraseCounts,
    smoothed_med: FloatArray,
) -> Columns:
    """Return the context columns of the phrases in `texts`.

    Each scan of the corpus covers both the phrases and their most frequent inflected forms.
    """
    vocabulary, phrases, attested_rows, forms = _tokenize_with_inflections(index, thesaurus, texts)
    context_stats = gather_context_stats(
        index,
        vocabulary,
        phrases,
        counts,
        extra_phrases=forms.top_forms,
        extra_counts=forms.top_form_counts,
    )
    literalness = compute_literalness(
        index,
        vocabulary,
        RaggedArray.concatenate([phrases, forms.top_forms]),
        np.append(counts.frequency, forms.top_form_counts.occurrence_counts),
    )
    phrase_literalness, top_form_literalness = np.split(literalness, [phrases.row_count])
    top_form_stats = context_stats.extra_boundary_stats
    features = compute_idiomaticity_features(
        index, thesaurus, vocabulary, forms, top_form_stats, top_form_literalness
    )
    features = features.assign(idiomaticity=predict_idiomaticity(features))
    features = features.set_axis(attested_rows).reindex(range(len(texts)))
    return {
        "idiomaticity": features["idiomaticity"].to_numpy(),
        "completeness": predict_completeness(context_stats),
        "literalness": phrase_literalness,
        "substitutability": features["substitutability"].to_numpy(),
        "med_bounded": compute_med_bounded(smoothed_med, context_stats),
    }


def compute_pattern_context_columns(
    index: Index, thesaurus: Thesaurus, patterns: pa.Array, smoothed_med: FloatArray
) -> Columns:
    """Return the context columns as frequency-weighted means over each pattern's top forms."""
    pattern_batch = index.parse_patterns(expand_slot_notation(patterns.to_pylist()))
    forms, pattern_ids = _find_most_frequent_forms(index, pattern_batch)
    counts, _ = gather_counts(index, forms)
    columns = compute_context_columns(index, thesaurus, forms, counts, smoothed_med[pattern_ids])
    means = {}
    for name, values in columns.items():
        weights = np.maximum(counts.frequency, _UNSEEN_FORM_WEIGHT) * ~np.isnan(values)
        weighted_sums = np.bincount(pattern_ids, np.nan_to_num(values) * weights, len(patterns))
        total_weights = np.bincount(pattern_ids, weights, len(patterns))
        means[name] = weighted_sums / np.where(total_weights > 0, total_weights, np.nan)
    return means


def gather_idiomaticity_features(
    index: Index, thesaurus: Thesaurus, texts: pa.Array
) -> pd.DataFrame:
    """Return features for the phrases that occur in some form, indexed by their row in `texts`."""
    vocabulary, _, attested_rows, forms = _tokenize_with_inflections(index, thesaurus, texts)
    boundary_stats = gather_boundary_stats(index, vocabulary, forms.top_forms)
    literalness = compute_literalness(
        index, vocabulary, forms.top_forms, forms.top_form_counts.occurrence_counts
    )
    features = compute_idiomaticity_features(
        index, thesaurus, vocabulary, forms, boundary_stats, literalness
    )
    return features.set_axis(attested_rows)


def compute_med_bounded(smoothed_med: FloatArray, context_stats: ContextStats) -> FloatArray:
    """Return smoothed MED plus penalties for weak boundaries. No trained model is involved.

    Predictable neighbors and inner punctuation raise it, and punctuation on either side lowers it.
    An article is not part of the name that follows it. So before a capital it is not a predictable
    neighbor, and in lowercase it is a weak first word.
    """
    stats, counts = context_stats.boundary_stats_by_part["phrase"], context_stats.counts
    article_ratio = stats["function_word_before"] * stats["capital_first"]
    variety_before = np.minimum(stats["variety_before"] + article_ratio, stats["seen"])
    variety = variety_before * stats["variety_after"]
    outer_punctuation = stats["punctuation_before"] + stats["punctuation_after"]
    df_first_word = counts.by_document.word_counts.get_column(0)
    weak_start = df_first_word / counts.document_count.clip(1) * (1 - stats["capital_first"])
    return np.asarray(
        smoothed_med
        - _NEIGHBOR_VARIETY_WEIGHT * np.log2(np.where(variety > 0, variety, np.nan))
        + _INNER_PUNCTUATION_WEIGHT * stats["punctuation_inside"]
        + _WEAK_BOUNDARY_WEIGHT * (2 - outer_punctuation + weak_start)
    )


def _tokenize_with_inflections(
    index: Index, thesaurus: Thesaurus, texts: pa.Array
) -> _InflectedPhrases:
    tokens = index.tokenize(texts)
    vocabulary, merged_word_ids = thesaurus.merge_vocabulary(tokens.vocabulary)
    phrases = tokens.to_phrases().map_values(merged_word_ids)
    forms = count_inflected_forms(index, thesaurus, vocabulary, phrases)
    is_attested = (forms.top_form_counts.occurrence_counts > 0) & (phrases.lengths > 1)
    attested_rows = np.flatnonzero(is_attested)
    return _InflectedPhrases(vocabulary, phrases, attested_rows, forms.take(attested_rows))


def _find_most_frequent_forms(index: Index, patterns: PatternBatch) -> tuple[pa.Array, IntArray]:
    """Return the most frequent phrases that `patterns` match, and the pattern id of each."""
    phrases, pattern_ids = patterns.expand(patterns.rows)
    has_wildcard = phrases.contains(WILDCARD_ID)
    literal_rows = np.flatnonzero(~has_wildcard)
    wildcard_rows = np.flatnonzero(has_wildcard & (phrases.lengths > 1))
    literal_forms = phrases.take(literal_rows).join_strings(patterns.vocabulary, " ").to_pandas()
    tables = [pd.DataFrame({"pattern_id": pattern_ids[literal_rows], "form": literal_forms})]
    if len(wildcard_rows):
        distinct_phrases, inverse = phrases.take(wildcard_rows).deduplicate_rows()
        sampled_forms = _sample_wildcard_forms(index, patterns.vocabulary, distinct_phrases)
        row_patterns = pd.DataFrame({"row": inverse, "pattern_id": pattern_ids[wildcard_rows]})
        tables.append(sampled_forms.merge(row_patterns)[["pattern_id", "form"]])
    forms = pd.concat(tables).drop_duplicates()
    tokens = index.tokenize(forms["form"].tolist())
    forms["count"] = index.count_phrases(tokens.vocabulary, tokens.to_phrases()).occurrence_counts
    forms = forms.sort_values(["pattern_id", "count", "form"], ascending=[True, False, True])
    forms = forms.groupby("pattern_id").head(_MAX_FORMS_PER_PATTERN)
    return pa.array(forms["form"].tolist(), pa.large_string()), forms["pattern_id"].to_numpy()


def _sample_wildcard_forms(
    index: Index, vocabulary: pa.Array, phrases: RaggedArray
) -> pd.DataFrame:
    """Return the most frequent `form`s in a sample of the matches of each `row` of `phrases`."""
    frequencies = index.count_phrases(vocabulary, phrases).occurrence_counts
    sample_rates = compute_sample_rates(frequencies, _WILDCARD_SAMPLE_SIZE)
    sampler = index.build_sampler(vocabulary, phrases, sample_rates)
    matches = pd.concat(index.map_shards(_read_sampled_forms, sampler, phrases.lengths))
    form_counts = matches.value_counts().reset_index()
    form_counts = form_counts.sort_values(["count", "form"], ascending=[False, True])
    return form_counts.groupby("row").head(_MAX_FORMS_PER_PATTERN)


def _read_sampled_forms(
    shard: Shard, sampler: OccurrenceSampler, phrase_lengths: IntArray
) -> pd.DataFrame:
    tokens = shard.tokens
    rows, starts = sampler(shard)
    forms = tokens.gather_word_ids(starts, phrase_lengths[rows]).join_strings(
        tokens.vocabulary, " "
    )
    return pd.DataFrame({"row": rows, "form": forms.to_pandas()})

"""Select the mined n-grams that are written as units, and compute their model features."""

import operator
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from hitcount import parallel
from hitcount.arrays import BoolArray, IntArray, RaggedArray
from hitcount.index import Index
from hitcount.tokenizer import BREAK_ID, SOFT_HYPHEN, SeparatorType, matches_regex
from mwedist.discovery.constructions import ExpressionKind
from mwedist.discovery.corpus import MiningCorpus, build_corpus_from_index, read_ngram_surface_forms
from mwedist.discovery.ngram_miner import FrequencyThresholds, MinedNgrams, mine_ngrams
from mwedist.discovery.ngram_stats import NgramStat, WordStat
from mwedist.features.boundary import UNSPACED_SCRIPT_PATTERN

# Applies to a phrase as it is written in mid-sentence.
PROPER_NAME_PATTERN = r"^\p{Lu}(?:\S.*[ .,&‐-]|[.&‐-])[\p{Lu}\d][^ ‐-]*$"
_LINE_END_HYPHEN_PATTERN = rf"{SOFT_HYPHEN}\s*|([-‐])\s*[\r\n]\s*"
# A period that ends no abbreviation, a symbol, or a period or comma after a lowercase word.
_NON_NAME_PUNCTUATION_PATTERN = r"\pL{4}\.|[^\pL\pN\pM .,'’&-]|(?:^| )\p{Ll}\pL*[.,] "
_MAJORITY_RATIO = 0.7  # of mid-sentence occurrences

# The feature names in this module are stored in the pretrained models.
# These features divide a statistic by the n-gram's frequency.
_NGRAM_RATIO_FEATURES = {
    "settings": NgramStat.DISTINCT_CONTEXTS,
    "alone": NgramStat.FULL_SENTENCE,
    "quoted": NgramStat.QUOTED,
    "clean": NgramStat.UNPUNCTUATED_FREQUENCY,
    "usual": NgramStat.TOP_FORM_FREQUENCY,
    "mid_sentence": NgramStat.MID_SENTENCE,
    "same_word_before": NgramStat.TOP_WORD_FREQUENCY_BEFORE,
    "same_word_after": NgramStat.TOP_WORD_FREQUENCY_AFTER,
    "variety_before": NgramStat.DISTINCT_WORDS_BEFORE,
    "variety_after": NgramStat.DISTINCT_WORDS_AFTER,
    "punctuation_before": NgramStat.PUNCTUATION_BEFORE,
    "punctuation_after": NgramStat.PUNCTUATION_AFTER,
    "capital_before": NgramStat.CAPITAL_BEFORE,
    "capital_after": NgramStat.CAPITAL_AFTER,
    "common_before": NgramStat.FREQUENT_WORD_BEFORE,
    "common_after": NgramStat.FREQUENT_WORD_AFTER,
}
# These divide a statistic by the word's frequency, and get the prefixes "first_" and "last_".
_WORD_RATIO_FEATURES = {
    "capital": WordStat.CAPITALIZED,
    "punctuation_before": WordStat.PUNCTUATION_BEFORE,
    "punctuation_after": WordStat.PUNCTUATION_AFTER,
    "common_before": WordStat.FREQUENT_WORD_BEFORE,
    "common_after": WordStat.FREQUENT_WORD_AFTER,
    "joined": WordStat.JOINED,
}


@dataclass(frozen=True)
class NgramCandidates:
    """Candidate n-grams. `table`, `features` and `word_ids` have a row per candidate."""

    table: pd.DataFrame  # columns: phrase, kind
    features: pd.DataFrame
    vocabulary: pa.Array
    word_frequencies: IntArray
    word_ids: RaggedArray


def extract_ngram_candidates(
    source: Index | MiningCorpus, thresholds: FrequencyThresholds
) -> NgramCandidates:
    """Return the n-grams of `source` that meet `thresholds` and are written as units."""
    if isinstance(source, Index):
        source = build_corpus_from_index(source, thresholds.min_frequency)
    mined = mine_ngrams(source, thresholds)
    rows = np.flatnonzero(_is_possible_unit(mined.ngram_stats, thresholds))
    stats = mined.ngram_stats[rows]
    tasks = [(_read_top_forms, mined, stats), (_compute_features, mined, rows, stats)]
    forms, features = parallel.run_tasks(operator.call, tasks, use_threads=True)
    unit_rows = np.flatnonzero(_is_written_as_unit(stats, forms, features))
    is_name = forms.str.contains(PROPER_NAME_PATTERN).to_numpy()
    features["shouted"] = (forms == forms.str.upper()) & is_name
    kinds = pd.array([ExpressionKind.PHRASE.value, ExpressionKind.NAME.value], "str")
    table = pd.DataFrame({"phrase": forms, "kind": kinds.take(is_name.astype(int))})
    return NgramCandidates(
        table=table.take(unit_rows).reset_index(drop=True),
        features=features.take(unit_rows).reset_index(drop=True),
        vocabulary=mined.vocabulary,
        word_frequencies=mined.word_stats[:, WordStat.FREQUENCY],
        word_ids=mined.ngrams.take(rows[unit_rows]),
    )


def _is_possible_unit(stats: IntArray, thresholds: FrequencyThresholds) -> BoolArray:
    """Flag n-grams that are often unpunctuated, and names that are consistently punctuated."""
    max_separators = stats[:, NgramStat.TOP_FORM_MAX_SEPARATOR]
    is_unpunctuated = (
        (stats[:, NgramStat.UNPUNCTUATED_FREQUENCY] >= thresholds.min_frequency)
        & (stats[:, NgramStat.UNPUNCTUATED_DOCUMENT_COUNT] >= thresholds.min_documents)
        & (max_separators <= SeparatorType.SPACE)
    )
    mid_sentence_counts = stats[:, NgramStat.MID_SENTENCE]
    majority_counts = _MAJORITY_RATIO * mid_sentence_counts
    is_punctuated_name = (
        np.isin(max_separators, [SeparatorType.PUNCTUATION, SeparatorType.SENTENCE])
        & (stats[:, NgramStat.TOP_FORM_FREQUENCY] >= majority_counts)
        & (stats[:, NgramStat.CAPITALIZED] >= majority_counts)
        & (mid_sentence_counts >= thresholds.min_frequency)
    )
    return np.asarray(is_unpunctuated | is_punctuated_name)


def _is_written_as_unit(stats: IntArray, forms: pd.Series, features: pd.DataFrame) -> BoolArray:
    """Flag forms of several written words whose punctuation, if any, is plausible in a name."""
    is_unpunctuated = stats[:, NgramStat.TOP_FORM_MAX_SEPARATOR] <= SeparatorType.SPACE
    has_name_punctuation = ~forms.str.contains(_NON_NAME_PUNCTUATION_PATTERN)
    # A comma is accepted only between strongly associated words.
    has_valid_commas = ~forms.str.contains(", ") | (features["of_commoner_part"] > -1)
    is_multiword = forms.str.contains(rf"[\s\-]|{UNSPACED_SCRIPT_PATTERN}")
    return np.asarray(((has_name_punctuation & has_valid_commas) | is_unpunctuated) & is_multiword)


def _read_top_forms(mined: MinedNgrams, stats: IntArray) -> pd.Series:
    """Return the most frequent surface form of each row of `stats`, on one line."""
    forms = read_ngram_surface_forms(
        mined.chunk_loaders, stats[:, NgramStat.TOP_FORM_POSITION], stats[:, NgramStat.WORD_COUNT]
    )
    dehyphenated = pc.replace_substring_regex(forms, _LINE_END_HYPHEN_PATTERN, r"\1")
    return pd.Series(pc.replace_substring_regex(dehyphenated, r"[\pZ\s]+", " "), dtype="str")


def _compute_features(mined: MinedNgrams, rows: IntArray, stats: IntArray) -> pd.DataFrame:
    """Return features of `rows`. They count occurrences, so document boundaries do not matter."""
    ngrams, frequencies = mined.ngrams.take(rows), stats[:, NgramStat.FREQUENCY]
    word_frequencies = mined.word_stats[:, WordStat.FREQUENCY]
    corpus_size = word_frequencies.sum() - word_frequencies[BREAK_ID]
    columns: dict[str, IntArray] = {
        name: stats[:, stat] / (frequencies + 0.5) for name, stat in _NGRAM_RATIO_FEATURES.items()
    }
    suffix_counts, prefix_counts = _get_suffix_and_prefix_counts(mined, ngrams)
    first_ids, last_ids = ngrams.get_column(0), ngrams.get_column(-1)
    expected_frequencies = (
        np.maximum(
            word_frequencies[first_ids] * suffix_counts.astype(float),
            prefix_counts * word_frequencies[last_ids].astype(float),
        )
        / corpus_size
    )
    pmi = np.log2(frequencies / expected_frequencies)
    # A high rate marks a function word. In a small corpus the n-gram alone could produce one.
    outside_counts = word_frequencies[ngrams.values] - frequencies[ngrams.row_ids]
    log_rates = RaggedArray(
        np.log2((outside_counts.clip(0) + 1) * 1e6 / corpus_size), ngrams.starts
    )
    word_lengths = ngrams.map_values(pc.utf8_length(mined.vocabulary).to_numpy())
    min_word_frequencies = ngrams.map_values(word_frequencies).reduce(np.minimum)
    context_counts = stats[:, NgramStat.DISTINCT_CONTEXTS]
    columns |= {
        "words": ngrams.lengths,
        "evidence": context_counts,
        "rate": np.log2(context_counts * 1e6 / corpus_size),
        "capitalised": stats[:, NgramStat.CAPITALIZED] / (stats[:, NgramStat.MID_SENTENCE] + 1),
        "hyphenated": stats[:, NgramStat.TOP_FORM_MAX_SEPARATOR] == SeparatorType.JOINED,
        "has_number": ngrams.map_values(matches_regex(mined.vocabulary, r"^\d+$")).contains(True),
        "pmi": pmi,
        "npmi": pmi / np.log2((corpus_size + 1) / frequencies),
        "of_less_first": np.log2(frequencies / (suffix_counts + 1)),
        "of_less_last": np.log2(frequencies / (prefix_counts + 1)),
        "of_rarer_part": np.log2(frequencies / (np.minimum(suffix_counts, prefix_counts) + 1)),
        "of_commoner_part": np.log2(frequencies / (np.maximum(suffix_counts, prefix_counts) + 1)),
        "of_rarest_word": np.log2(frequencies / (min_word_frequencies + 1)),
        "rarest_rate": log_rates.reduce(np.minimum),
        "commonest_rate": log_rates.reduce(np.maximum),
        "fewest_letters": word_lengths.reduce(np.minimum),
    }
    word_ratios = mined.word_stats / (word_frequencies[:, None] + 1)
    for edge, column, word_ids in (("first", 0, first_ids), ("last", -1, last_ids)):
        columns[f"{edge}_rate"] = log_rates.get_column(column)
        columns[f"{edge}_letters"] = word_lengths.get_column(column)
        for name, word_stat in _WORD_RATIO_FEATURES.items():
            columns[f"{edge}_{name}"] = word_ratios[:, word_stat][word_ids]
    return pd.DataFrame(
        {name: values.astype(np.float32) for name, values in columns.items()}, copy=False
    )


def _get_suffix_and_prefix_counts(
    mined: MinedNgrams, ngrams: RaggedArray
) -> tuple[IntArray, IntArray]:
    """Return the frequency of each n-gram without its first word, and without its last."""
    # Each such part is at least as frequent as its n-gram, so it is a word or was mined too.
    unigrams = RaggedArray.from_matrix(np.arange(len(mined.word_stats))[:, None])
    known_ngrams = RaggedArray.concatenate([unigrams, mined.ngrams])
    known_counts = np.append(
        mined.word_stats[:, WordStat.FREQUENCY], mined.ngram_stats[:, NgramStat.FREQUENCY]
    )
    starts, lengths = ngrams.starts[:-1], ngrams.lengths - 1
    parts = ngrams.gather_spans(np.append(starts + 1, starts), np.tile(lengths, 2))
    part_rows = pc.index_in(parts.to_binary_array(), known_ngrams.to_binary_array()).to_numpy()
    suffix_counts, prefix_counts = np.split(known_counts[part_rows], 2)
    return suffix_counts, prefix_counts

"""Extract the terms of a specialized corpus: phrases of words that are rarer in general language.

The feature names in this module are stored in the pretrained model.
"""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from hitcount import parallel
from hitcount.arrays import BoolArray, FloatArray, IntArray, RaggedArray
from hitcount.index import Index
from hitcount.parser import DependencyTrees, ParseBlock
from mwedist.discovery.constructions import (
    ExpressionKind,
    find_span_roots,
    is_hyphen,
    sum_over_spans,
)
from mwedist.discovery.ngram_features import NgramCandidates, extract_ngram_candidates
from mwedist.discovery.ngram_miner import FrequencyThresholds
from mwedist.discovery.ngram_stats import RARE_WORD_ID
from mwedist.discovery.ranker import compute_rate_ratio_penalty, count_surface_forms
from mwedist.io.readers import to_string_array
from mwedist.models.classifier import Classifier, load_pretrained

# Optional feature groups: the model is also trained with each of them missing.
ENGLISH_FEATURE_PATTERN = (
    "^(?:first|last|own|common)_|_rate$|letters$|^words$|^parse_(?:has_adp|head_is_first)"
)
GENERAL_LANGUAGE_FEATURE_PATTERN = "^general_"
REFERENCE_FEATURE_PATTERN = "^reference_"

_MAX_TERM_TOKENS = 7
_CONTENT_POS_TAGS = ("noun", "propn", "adj", "verb", "adv", "num", "x")
_MODIFIER_RELATION_PATTERN = "^(?:amod|compound|flat|nummod)"
_WORDFREQ_LANGUAGE_CODES = {"no": "nb", "tl": "fil", "bs": "sh", "hr": "sh", "sr": "sh"}
_SMOOTHING_RATE = 0.01  # per million words; the rate of an unseen word or phrase
_MIN_FUNCTION_WORD_RATE = 3000  # per million words
_RATE_RATIO_PENALTY_THRESHOLD = 0.5  # of the reference rate to the target rate
_ROWS_PER_SELECTED_TERM = 10
_MIN_RESULT_ROWS = 1000


def discover_terms(
    index: Index, thresholds: FrequencyThresholds, reference: Index | None
) -> pd.DataFrame:
    """Return `phrase`, `kind` and `score` for the likeliest terms of `index`."""
    table, features = extract_term_candidates(index, thresholds, reference)
    return rank_term_candidates(table, features, load_pretrained("terms"))


def rank_term_candidates(
    table: pd.DataFrame, features: pd.DataFrame, model: Classifier
) -> pd.DataFrame:
    """Return the top rows of `table` with their scores. Most n-grams are clearly not terms."""
    table = table.assign(
        score=model.predict_logit(features.reindex(columns=list(model.fill_values)))
    )
    if "reference_keyness" in features:
        # The model was trained only with a general reference corpus, where no term is frequent.
        rate_ratios = np.exp2(-features["reference_keyness"].to_numpy(float))
        is_penalized = rate_ratios > _RATE_RATIO_PENALTY_THRESHOLD
        table["score"] -= np.where(is_penalized, compute_rate_ratio_penalty(rate_ratios), 0)
    selected_count = int((table["score"] > 0).sum())
    row_count = max(_ROWS_PER_SELECTED_TERM * selected_count, _MIN_RESULT_ROWS)
    return table.nlargest(row_count, "score", keep="all")


def extract_term_candidates(
    index: Index, thresholds: FrequencyThresholds, reference: Index | None = None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the term candidates of `index`, and those of their features that apply to it."""
    candidates, language = extract_ngram_candidates(index, thresholds), index.language
    table, feature_tables = candidates.table, [candidates.features]
    is_valid = np.full(len(table), True)
    is_head_first, is_compound = np.full(len(table), False), np.full(len(table), False)
    if index.parses:
        syntax = _compute_syntax_features(index, candidates.vocabulary, candidates.word_ids)
        feature_tables.append(syntax.add_prefix("parse_"))
        is_head_first = (syntax["head_is_first"] > 0.5).to_numpy()
        compound_ratios = syntax[["connected", "nominal", "head_is_noun"]].min(axis=1)
        is_compound = (compound_ratios > 0.5).to_numpy()
        if index.parsed_word_count == index.word_count:
            is_valid = syntax["connected"].notna().to_numpy()
    general_rates = _load_general_rates(candidates.vocabulary, language)
    feature_tables.append(_compute_word_features(candidates, general_rates, is_head_first))
    if reference:
        feature_tables.append(_compute_reference_features(candidates, index, reference))
    is_compound_phrase = is_compound & (table["kind"] == ExpressionKind.PHRASE)
    table = table.assign(kind=table["kind"].mask(is_compound_phrase, ExpressionKind.COMPOUND.value))
    features = pd.concat(feature_tables, axis=1)[is_valid]
    if language != "en":
        features = drop_matching_features(features, ENGLISH_FEATURE_PATTERN)
    return table[is_valid], features


def drop_matching_features(features: pd.DataFrame, pattern: str) -> pd.DataFrame:
    """Return `features` without the columns whose names match the regex `pattern`."""
    return features.drop(columns=features.filter(regex=pattern).columns)


def _compute_syntax_features(
    index: Index, vocabulary: pa.Array, phrases: RaggedArray
) -> pd.DataFrame:
    """Return each syntactic feature's mean over a phrase's parsed occurrences, or NaN if none.

    The head may be on either side, so most features apply to French as they do to English.
    """
    keys = phrases.join_strings(vocabulary, "").dictionary_encode()
    tasks = [(parse, index, keys.dictionary) for parse in index.parses]
    block_sums = parallel.run_tasks(
        _sum_syntax_features, tasks, "Reading the parse", use_threads=True
    )
    sums = pd.concat(block_sums).groupby(level=0).sum()
    occurrence_counts = sums.pop("occurrence_count")
    means = sums.div(occurrence_counts, axis=0)
    return means.reindex(keys.indices.to_numpy()).reset_index(drop=True)


def _generate_term_spans(
    trees: DependencyTrees, is_content: BoolArray, hyphen_mask: BoolArray
) -> tuple[IntArray, IntArray]:
    """Return the starts and stops of spans between content words, within one clause."""
    is_barrier = trees.pos.is_in("punct", "aux", "pron", "sconj") & ~hyphen_mask & ~is_content
    content_rows = np.flatnonzero(is_content)
    starts = content_rows.repeat(_MAX_TERM_TOKENS)
    stops = starts + np.tile(np.arange(1, _MAX_TERM_TOKENS + 1), len(content_rows))
    is_in_sentence = stops <= trees.sentence_starts[trees.sentence_ids[starts] + 1]
    starts, stops = starts[is_in_sentence], stops[is_in_sentence]
    is_valid = is_content[stops - 1] & (sum_over_spans(is_barrier, starts, stops) == 0)
    return starts[is_valid], stops[is_valid]


def _sum_syntax_features(parse: ParseBlock, index: Index, keys: pa.Array) -> pd.DataFrame:
    """Return feature sums over the occurrences in `parse`, indexed by position in `keys`."""
    trees = parse.load_trees()
    hyphen_mask, is_content = is_hyphen(trees), trees.pos.is_in(*_CONTENT_POS_TAGS)
    is_content |= np.roll(hyphen_mask, 1) | np.roll(hyphen_mask, -1)
    starts, stops = _generate_term_spans(trees, is_content, hyphen_mask)
    tokens = index.tokenize(trees.get_span_texts(starts, stops))
    span_keys = tokens.join_words("")
    key_ids = pc.index_in(span_keys, keys).fill_null(-1).to_numpy()
    is_candidate = key_ids >= 0
    starts, stops, key_ids = starts[is_candidate], stops[is_candidate], key_ids[is_candidate]

    def sum_in_spans(values: IntArray) -> IntArray:
        return sum_over_spans(values, starts, stops)

    roots = find_span_roots(trees, starts, stops)
    heads = roots.get_column(-1)
    non_head_edges = np.where(heads == starts, stops - 1, starts)
    is_noun = trees.pos.is_in("noun", "propn")
    is_modifier = trees.relation.matches_regex(_MODIFIER_RELATION_PATTERN)
    is_complement = trees.relation.is_in("nmod") & is_noun
    is_preposition = trees.relation.is_in("case") & trees.pos.is_in("adp")
    is_nominal = is_modifier | is_complement | is_preposition | hyphen_mask
    modifier_counts = np.bincount(trees.head[is_modifier], minlength=len(hyphen_mask))
    complement_counts = np.bincount(trees.head[is_complement], minlength=len(hyphen_mask))
    inner_modifier_counts = sum_in_spans(is_modifier) - roots.map_values(is_modifier).sum_rows()
    inner_complement_counts = sum_in_spans(is_complement) - is_complement[heads]
    columns = {
        "occurrence_count": np.ones(len(key_ids)),
        "connected": roots.lengths == 1,
        "head_is_noun": is_noun[heads],
        "head_is_adjective": trees.pos.is_in("adj", rows=heads),
        "head_is_first": heads == starts,
        "head_is_inside": (heads > starts) & (heads < stops - 1),
        "nominal": sum_in_spans(is_nominal) - is_nominal[heads] == stops - starts - 1,
        "modified_outside": sum_in_spans(modifier_counts) > inner_modifier_counts,
        "modifies": is_modifier[heads],
        "has_complement": complement_counts[heads] > inner_complement_counts,
        "plural": trees.features.matches_regex("number=plur", heads),
        "edge_is_noun": is_noun[non_head_edges],
        "edge_is_adjective": trees.pos.is_in("adj", rows=non_head_edges),
        "content_words": sum_in_spans(is_content & ~hyphen_mask),
    }
    for pos in ("det", "cconj", "verb", "adv", "num", "propn", "adp"):
        columns[f"has_{pos}"] = sum_in_spans(trees.pos.is_in(pos)) > 0
    return pd.DataFrame(columns, dtype=np.float32).groupby(key_ids).sum()


def _load_general_rates(words: pa.Array, language: str | None) -> FloatArray | None:
    """Return each word's rate per million in wordfreq, or None if it lacks `language`."""
    import wordfreq  # late, since only term extraction needs it

    language_code = _WORDFREQ_LANGUAGE_CODES.get(language or "", language)
    if language_code not in wordfreq.available_languages():
        return None
    frequencies = wordfreq.get_frequency_dict(language_code)
    return np.array(
        [frequencies.get(word, 0) * 1e6 + _SMOOTHING_RATE for word in words.to_pylist()]
    )


def _compute_reference_features(
    candidates: NgramCandidates, index: Index, reference: Index
) -> pd.DataFrame:
    """Return log rates in `reference`. A term is often attested there, but seldom frequent."""
    phrases = to_string_array(candidates.table["phrase"])

    def compute_phrase_rates(corpus: Index) -> FloatArray:
        counts = count_surface_forms(corpus, corpus.tokenize(phrases)).occurrence_counts
        return counts * 1e6 / corpus.word_count + _SMOOTHING_RATE

    target_rates, reference_rates = compute_phrase_rates(index), compute_phrase_rates(reference)
    word_counts = reference.get_word_frequencies(candidates.vocabulary)
    word_rates = word_counts * 1e6 / reference.word_count + _SMOOTHING_RATE
    min_word_rates = candidates.word_ids.map_values(word_rates).reduce(np.minimum)
    columns = {
        "reference_use": np.log2(reference_rates),
        "reference_keyness": np.log2(target_rates / reference_rates),
        "reference_of_rarest_word": np.log2(reference_rates / min_word_rates),
    }
    return pd.DataFrame(columns, dtype=np.float32)


def _compute_word_features(
    candidates: NgramCandidates, general_rates: FloatArray | None, is_head_first: BoolArray
) -> pd.DataFrame:
    """Return statistics of the rates of each candidate's words, in the corpus and in general."""
    word_ids, frequencies = candidates.word_ids, candidates.word_frequencies
    corpus_rates = (frequencies + 0.5) * 1e6 / frequencies[RARE_WORD_ID:].sum()
    is_single_character = pc.utf8_length(candidates.vocabulary).to_numpy() == 1
    columns = {"single_characters": word_ids.map_values(is_single_character).sum_rows()}
    rates_by_prefix, content_ids = {"own": corpus_rates}, word_ids
    if general_rates is not None:
        is_first = np.arange(len(word_ids.values)) == word_ids.starts[word_ids.row_ids]
        is_content = general_rates[word_ids.values] < _MIN_FUNCTION_WORD_RATE
        content_ids = word_ids.filter_values(is_content | is_first)
        rates_by_prefix["general_use"] = general_rates
        rates_by_prefix["general_keyness"] = corpus_rates / general_rates
        is_unknown = general_rates == _SMOOTHING_RATE
        columns |= {
            "general_content_words": content_ids.lengths,
            "general_unknown": word_ids.map_values(is_unknown).sum_rows() / word_ids.lengths,
            "general_strays": word_ids.map_values(is_unknown & (frequencies < 3)).sum_rows(),
        }
    first_ids, last_ids = word_ids.get_column(0), word_ids.get_column(-1)
    head_ids = np.where(is_head_first, first_ids, last_ids)
    edge_ids = np.where(is_head_first, last_ids, first_ids)
    for prefix, rates in rates_by_prefix.items():
        log_rates = np.log2(rates)
        content_log_rates = content_ids.map_values(log_rates)
        columns |= {
            f"{prefix}_head": log_rates[head_ids],
            f"{prefix}_edge": log_rates[edge_ids],
            f"{prefix}_least": content_log_rates.reduce(np.minimum),
            f"{prefix}_most": content_log_rates.reduce(np.maximum),
            f"{prefix}_mean": content_log_rates.reduce(np.add) / content_log_rates.lengths,
        }
    return pd.DataFrame(columns, dtype=np.float32)

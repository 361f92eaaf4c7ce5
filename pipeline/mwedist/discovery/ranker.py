"""Score, filter and merge the candidates of each source, and contrast them between corpora.

Scores are logits from the pretrained models, so a positive score selects a candidate.
"""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from hitcount import parallel
from hitcount.arrays import BoolArray, FloatArray, IntArray
from hitcount.errors import Command, InputError, Message, Option, log
from hitcount.index import Index
from hitcount.tokenizer import Tokens, matches_regex, validate_phrase_lengths
from mwedist.discovery.canonical_form import (
    build_canonical_forms,
    read_occurrence_surface_forms,
    select_occurrence_examples,
)
from mwedist.discovery.constructions import ExpressionKind
from mwedist.discovery.corpus import MiningCorpus, is_character_tokenized
from mwedist.discovery.dependency_candidates import (
    count_dependency_candidates,
    extract_dependency_candidates,
    get_verb_checked_parses,
)
from mwedist.discovery.ngram_features import PROPER_NAME_PATTERN, extract_ngram_candidates
from mwedist.discovery.ngram_miner import FrequencyThresholds
from mwedist.features.columns import gather_idiomaticity_features
from mwedist.features.idiomaticity import predict_idiomaticity
from mwedist.features.thesaurus import Thesaurus, load_thesaurus
from mwedist.io.readers import to_string_array
from mwedist.models.classifier import load_pretrained
from mwedist.notation import MAX_EXPRESSION_WORDS
from mwedist.syntax import resolve_headword, tokenize_with_index

type CandidatePredicate = Callable[[pd.DataFrame], BoolArray]

NGRAM_KINDS = {ExpressionKind.NAME, ExpressionKind.PHRASE}
RERANKER_IDIOM_FEATURES = [
    "literalness",
    "preference",
    "variants_seen",
    "substitutability",
    "quoted",
]
MAX_RERANKED_PER_KIND = 3000  # besides those whose first-stage score is positive
_IDIOM_FEATURE_BATCH_SIZE = 12_000
_MIN_DISTINCT_CONTEXTS = 3
_FIXED_CONTEXT_RATIO = 0.9  # of occurrences
_BOOSTED_NAME_COUNT = 100  # the scores of all other names are lowered
_SMALL_CORPUS_WORDS = 1_000_000
# The default thresholds rise by 1 per this many words or documents.
_WORDS_PER_MIN_OCCURRENCE = 10_000_000
_WORDS_PER_MIN_TERM_OCCURRENCE = 500_000
_DOCUMENTS_PER_MIN_DOCUMENT = 100


@dataclass(frozen=True)
class CandidateFilter:
    """A predicate for candidates of `kinds` that contain any inflection of `containing`."""

    index: Index
    kinds: set[ExpressionKind]
    containing: str | None

    def __post_init__(self) -> None:
        if self.containing is None:
            return
        validate_phrase_lengths(pa.array([self.containing]))
        word_count = len(tokenize_with_index(self.containing, self.index))
        if not 0 < word_count <= MAX_EXPRESSION_WORDS:
            problem = Message(
                Option("containing"),
                f" must have 1 to {MAX_EXPRESSION_WORDS} words, got {word_count}.",
            )
            raise InputError(problem, parameter="containing", value=self.containing)

    def __call__(self, table: pd.DataFrame) -> BoolArray:
        """Return whether each candidate in `table` passes the filter."""
        has_kind = table["kind"].isin([kind.value for kind in self.kinds]).to_numpy()
        if self.containing is None:
            return has_kind
        texts = table["phrase"]
        if "lemmas" in table:
            texts = texts + " " + table["lemmas"].fillna("")
        tokens = self.index.tokenize(to_string_array(texts))
        normalized_texts = tokens.join_words()
        return has_kind & matches_regex(normalized_texts, self._containing_pattern)

    def filter_rows(self, table: pd.DataFrame) -> pd.DataFrame:
        """Return the rows of `table` that pass, with a new index."""
        return table[self(table)].reset_index(drop=True)

    @cached_property
    def _containing_pattern(self) -> str:
        """A regex for the words of `containing` in sequence, each in any inflection."""
        index, word_patterns = self.index, []
        for word in tokenize_with_index(self.containing or "", index):
            lemma = resolve_headword(word, index) if index.parses else word
            forms = {word, lemma, *index.find_inflections(word, index.language)}
            word_patterns.append(f"(?:{'|'.join(map(re.escape, sorted(forms)))})")
        return f"(?:^| ){' '.join(word_patterns)}(?: |$)"


class CandidateCounts(NamedTuple):
    """The counts of each candidate in one corpus."""

    document_counts: IntArray
    occurrence_counts: IntArray
    corpus_word_counts: IntArray  # the size of the text, or of the parse, that it was counted in

    def subtract(self, subcorpus_counts: "CandidateCounts") -> "CandidateCounts":
        """Return the counts in the complement of a subcorpus."""
        pairs = zip(self, subcorpus_counts, strict=True)
        return CandidateCounts(*(total - subtotal for total, subtotal in pairs))


def compute_default_thresholds(index: Index, terms: bool) -> FrequencyThresholds:
    """Return the thresholds for the size of `index`. With `terms`, one document is enough."""
    if terms:
        return FrequencyThresholds(math.ceil(index.word_count / _WORDS_PER_MIN_TERM_OCCURRENCE), 1)
    return compute_frequency_thresholds(index.word_count, index.document_count)


def compute_frequency_thresholds(word_count: int, document_count: int) -> FrequencyThresholds:
    """Return thresholds that rise with corpus size. A corpus of few documents needs only one."""
    if word_count < _SMALL_CORPUS_WORDS:
        min_frequency = 3
    else:
        min_frequency = max(5, word_count // _WORDS_PER_MIN_OCCURRENCE)
    min_documents = min(min_frequency, math.ceil(document_count / _DOCUMENTS_PER_MIN_DOCUMENT))
    return FrequencyThresholds(min_frequency, min_documents)


def discover_expressions(
    index: Index, thresholds: FrequencyThresholds, candidate_filter: CandidateFilter
) -> pd.DataFrame:
    """Return `phrase`, `kind` and `score` per candidate. Rows from the parse also have a `key`."""
    if not index.parses:
        table = rank_ngram_candidates(index, thresholds)
        if is_character_tokenized(index) and table["phrase"].str.contains(" ").mean() < 0.5:
            problem = "This text has no spaces, so most rows are single words."
            log.warning(Message(problem, " Run ", Command("parse"), " first."))
        return candidate_filter.filter_rows(table)
    kinds = candidate_filter.kinds
    if kinds == {ExpressionKind.NAME}:  # no dependency candidate supersedes a name
        names = candidate_filter.filter_rows(rank_ngram_candidates(index, thresholds))
        no_examples = pd.Series(dtype="str")
        return names.assign(form=names["phrase"], idiomaticity=math.nan, example=no_examples)
    # A dependency candidate supersedes the n-grams that are its forms, whatever `kinds` holds.
    dependency_filter = candidate_filter
    if ExpressionKind.PHRASE in kinds:
        dependency_filter = CandidateFilter(index, set(ExpressionKind), candidate_filter.containing)
    table, surface_forms = rank_dependency_candidates(index, thresholds, dependency_filter)
    table["key"] = table["key"].astype("UInt64")
    if kinds & NGRAM_KINDS:
        ngrams = rank_ngram_candidates(index, thresholds)
        dependency_forms = _normalize_phrases(pd.concat([surface_forms, table["phrase"]]))
        is_superseded = _normalize_phrases(ngrams["phrase"]).isin(dependency_forms)
        ngrams = ngrams[~is_superseded | (ngrams["kind"] == ExpressionKind.NAME)]
        table = pd.concat([table, ngrams.assign(form=ngrams["phrase"])], ignore_index=True)
    return candidate_filter.filter_rows(table)


def _normalize_phrases(phrases: pd.Series) -> pd.Series:
    return phrases.str.lower().str.replace("[-‐]", " ", regex=True).str.replace("’", "'")


def sort_candidates_by_score(table: pd.DataFrame) -> pd.DataFrame:
    """Return `table` in descending score order, with ties ordered by phrase and kind."""
    sort_keys = [("score", "descending"), ("phrase", "ascending"), ("kind", "ascending")]
    order = pc.sort_indices(pa.table({name: table[name] for name, _ in sort_keys}), sort_keys)
    return table.take(order.to_numpy()).reset_index(drop=True)


def rank_ngram_candidates(
    source: Index | MiningCorpus, thresholds: FrequencyThresholds
) -> pd.DataFrame:
    """Return `phrase`, `kind` and `score` for each n-gram candidate of `source`."""
    candidates = extract_ngram_candidates(source, thresholds)
    features = candidates.features
    is_name = (candidates.table["kind"] == ExpressionKind.NAME).to_numpy()
    scores = np.zeros(len(candidates.table))
    scores[~is_name] = load_pretrained("discovery-phrases").predict_logit(features[~is_name])
    name_scores = load_pretrained("discovery-names").predict_logit(features[is_name])
    context_counts = features["evidence"].to_numpy()
    scores[is_name] = _weight_name_scores(name_scores, context_counts[is_name])
    return candidates.table.assign(score=_clip_boilerplate_scores(scores, features))


def rank_unpunctuated_ngram_candidates(
    corpus: MiningCorpus, thresholds: FrequencyThresholds
) -> pd.DataFrame:
    """Like `rank_ngram_candidates`, with a model that needs neither capitals nor punctuation."""
    candidates = extract_ngram_candidates(corpus, thresholds)
    scores = load_pretrained("bare").predict_logit(candidates.features)
    return candidates.table.assign(score=_clip_boilerplate_scores(scores, candidates.features))


def _clip_boilerplate_scores(scores: FloatArray, features: pd.DataFrame) -> FloatArray:
    """Make the score negative for a candidate with only one or two contexts, however frequent."""
    top_neighbor_ratios = np.minimum(features["same_word_before"], features["same_word_after"])
    has_fixed_neighbors = top_neighbor_ratios > _FIXED_CONTEXT_RATIO
    is_full_sentence = features.get("alone", 0) > _FIXED_CONTEXT_RATIO
    context_counts = np.where(has_fixed_neighbors | is_full_sentence, 1, features["evidence"])
    clipped_scores = np.minimum(scores, np.log(context_counts / _MIN_DISTINCT_CONTEXTS))
    return np.where(context_counts < _MIN_DISTINCT_CONTEXTS, clipped_scores, scores)


def _weight_name_scores(scores: FloatArray, context_counts: FloatArray) -> FloatArray:
    """Scale positive scores by log context count, since nearly all such names are complete."""
    weights = np.log1p(context_counts)
    top_weights = np.sort(weights[scores > 0])[-_BOOSTED_NAME_COUNT:]
    reference_weight = top_weights.min(initial=weights.max(initial=1))
    return np.where(scores > 0, scores * weights / reference_weight, scores)


def rank_dependency_candidates(
    index: Index, thresholds: FrequencyThresholds, predicate: CandidatePredicate
) -> tuple[pd.DataFrame, pd.Series]:
    """Return the top-scoring candidates that pass `predicate`, and all their surface forms."""
    table, features, occurrences = build_dependency_candidate_tables(index, thresholds)
    model = load_pretrained("discovery-constructions")
    # The idiom features cost far more than the others, so the first stage omits them.
    table = table.assign(
        score=model.predict_logit(features.reindex(columns=list(model.fill_values)))
    )
    table = table[predicate(table)]
    ranks = table.groupby("kind")["score"].rank(method="min", ascending=False)
    table = table[(ranks <= MAX_RERANKED_PER_KIND) | (table["score"] > 0)]
    idiom_features = compute_idiom_features_in_batches(index, table["form"])
    occurrences = occurrences[occurrences["row"].isin(table.index)]
    features = idiom_features[RERANKER_IDIOM_FEATURES].join(features)
    parses = get_verb_checked_parses(index)
    table = table.assign(
        score=_clip_boilerplate_scores(model.predict_logit(features), features),
        idiomaticity=predict_idiomaticity(idiom_features),
        example=select_occurrence_examples(occurrences, parses, index),
    )
    return table, read_occurrence_surface_forms(occurrences, parses)


def build_dependency_candidate_tables(
    index: Index, thresholds: FrequencyThresholds
) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """Return the parse's candidates, all but their idiom features, and their occurrences."""
    parses = get_verb_checked_parses(index)
    candidates = extract_dependency_candidates(parses, thresholds)
    table = candidates.table.join(build_canonical_forms(candidates, parses))
    table = table.drop(columns="frequency")
    # Drop names: compounds such as "White House", and others such as "Gone with the Wind".
    is_name = (candidates.features["has_capital"] > 0.5).where(
        table["kind"] != ExpressionKind.COMPOUND, table["phrase"].str.contains(PROPER_NAME_PATTERN)
    )
    table = table[~is_name]
    lemmas = table["lemmas"].str
    features = candidates.features.loc[table.index].assign(
        letters=lemmas.len() / (lemmas.count("\t") + 1),
        first_letters=lemmas.find("\t"),
        hyphenated=table["phrase"].str.contains("-"),
    )
    return table, features, candidates.occurrences


def compute_idiom_features_in_batches(index: Index, forms: pd.Series) -> pd.DataFrame:
    """Return the idiomaticity features of `forms`, with NaN for a form that does not occur."""
    thesaurus = load_thesaurus(index)
    batch_count = max(math.ceil(len(forms) / _IDIOM_FEATURE_BATCH_SIZE), 1)
    tasks = [(index, thesaurus, forms.iloc[start::batch_count]) for start in range(batch_count)]
    batches = parallel.run_tasks(
        _compute_idiom_features, tasks, "Judging idiomaticity", use_threads=True
    )
    return pd.concat(batches).reindex(forms.index)


def _compute_idiom_features(index: Index, thesaurus: Thesaurus, forms: pd.Series) -> pd.DataFrame:
    features = gather_idiomaticity_features(index, thesaurus, to_string_array(forms))
    return features.set_axis(forms.index[features.index])


def is_dependency_candidate(table: pd.DataFrame) -> BoolArray:
    """Flag the rows of `table` that come from the parse."""
    return table["key"].notna().to_numpy() if "key" in table else np.zeros(len(table), bool)


def get_candidate_surface_forms(table: pd.DataFrame) -> pa.Array:
    """Return each row of `table` as it is written in the corpus."""
    return to_string_array(table["form" if "form" in table else "phrase"])


def count_surface_forms(index: Index, forms: Tokens) -> CandidateCounts:
    """Return the counts of `forms` as exact phrases in `index`."""
    document_counts, frequencies, _ = index.count_phrases(forms.vocabulary, forms.to_phrases())
    return CandidateCounts(
        document_counts.astype(int), frequencies.astype(int), np.full(len(forms), index.word_count)
    )


def count_candidates(index: Index, table: pd.DataFrame, forms: Tokens) -> CandidateCounts:
    """Return the counts of `table`: in the parse for rows from it, and otherwise by `forms`."""
    counts, is_parsed = count_surface_forms(index, forms), is_dependency_candidate(table)
    if is_parsed.any():
        parse_counts = count_dependency_candidates(index, table[is_parsed])
        counts.document_counts[is_parsed] = parse_counts.df_phrase
        counts.occurrence_counts[is_parsed] = parse_counts.frequency
        counts.corpus_word_counts[is_parsed] = parse_counts.by_occurrence.corpus_size
    return counts


def compute_contrast_penalty(target: CandidateCounts, reference: CandidateCounts) -> FloatArray:
    """Return the score penalty for occurring in `reference` too: 3.2 at the rate of `target`."""
    reference_sizes = reference.corpus_word_counts.clip(1)
    expected_counts = reference.occurrence_counts * target.corpus_word_counts / reference_sizes
    return compute_rate_ratio_penalty(expected_counts / target.occurrence_counts.clip(1))


def compute_rate_ratio_penalty(rate_ratios: FloatArray) -> FloatArray:
    """Return the score penalty for each ratio of the reference rate to the target rate."""
    return np.asarray(2 * np.log1p(4 * rate_ratios))

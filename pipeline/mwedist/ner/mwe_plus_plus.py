"""MWE++, the name recognizer of Bu, Zhu and Li (2010), as published.

It finds capitalized runs, merges adjacent ones whose MED is low, and then corrects the boundaries.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from hitcount.arrays import BoolArray, FloatArray, IntArray, RaggedArray
from hitcount.index import Index
from hitcount.readers import Document
from hitcount.tokenizer import validate_phrase_lengths
from mwedist.counts.gather import gather_tokenized_counts
from mwedist.features.context_stats import gather_boundary_stats
from mwedist.measures.med import compute_med
from mwedist.ner.sentences import (
    MAX_NAME_TOKENS,
    PROPER_NOUN_THRESHOLD,
    SentenceBatch,
    TokenKind,
    TokenSpans,
    build_sentence_batch,
)

# Takes an index, a vocabulary and phrases of ids in it. Returns a distance per phrase.
type DistanceFunction = Callable[[Index, pa.Array, RaggedArray], FloatArray]

IMPOSSIBLE, PROBABLY, DEFINITELY = range(3)  # the paper's confidence levels

_SENTENCE_INITIAL_THRESHOLD = 0.5  # the paper's δ: the fraction of a word's capitalized occurrences
_MAX_MERGE_GAP = 4  # tokens between two names
_MAX_MERGED_TOKENS = 2 * MAX_NAME_TOKENS
_BRACKET_PATTERNS = (("[(]", "[)]"), (r"\[", r"\]"), ("“", "”"))

# Without known names, the thresholds are fitted to frequent capitalized runs in corpus excerpts.
_EXCERPT_COUNT = 2000
_EXCERPT_LENGTHS = [8, 20]
_MIN_RUN_FREQUENCY = 5
_MIN_RUN_CAPITALIZATION = 0.75
_DEFAULT_THRESHOLDS = (1.0, 2.0)  # τ1 and τ2, if the corpus has no such runs either


@dataclass(frozen=True)
class MinConditionalMed:
    """A `DistanceFunction`: the minimum MED over `conditions`, or plain MED if there are none."""

    conditions: Sequence[str] = ()

    def __call__(self, index: Index, vocabulary: pa.Array, phrases: RaggedArray) -> FloatArray:
        """Return the distance of each of `phrases`, in bits."""
        counts, conditional_counts = gather_tokenized_counts(
            index, vocabulary, phrases, self.conditions
        )
        if not self.conditions:
            return compute_med(counts)
        med_by_condition = compute_med(conditional_counts).reshape(-1, len(self.conditions))
        return np.asarray(np.fmin.reduce(med_by_condition, axis=1))


@dataclass(frozen=True)
class ConfidenceClassifier:
    """Maps a distance to a level: `DEFINITELY` up to `tau1`, and `PROBABLY` up to `tau2`."""

    distance: DistanceFunction
    tau1: float
    tau2: float

    def classify(self, sentences: SentenceBatch, spans: TokenSpans) -> tuple[FloatArray, IntArray]:
        """Return each span's distance and confidence level.

        A comma lowers the level by one, and an unbalanced bracket or quote makes it `IMPOSSIBLE`.
        """
        phrases, inverse = sentences.get_span_word_ids(spans).deduplicate_rows()
        distances = self.distance(sentences.index, sentences.vocabulary, phrases)[inverse]
        levels = (distances <= self.tau1).astype(int) + (distances <= self.tau2)

        def count_punctuation(pattern: str) -> IntArray:
            return sentences.count_in_spans(spans, sentences.matches_regex(f"^{pattern}$"))

        is_unbalanced = count_punctuation('"') % 2 == 1
        for opening, closing in _BRACKET_PATTERNS:
            is_unbalanced |= count_punctuation(opening) != count_punctuation(closing)
        levels = (levels - (count_punctuation(",") > 0)).clip(IMPOSSIBLE)
        return distances, np.where(is_unbalanced, IMPOSSIBLE, levels)


def fit_confidence_classifier(
    index: Index, distance: DistanceFunction, known_names: Sequence[str] | None
) -> ConfidenceClassifier:
    """Fit τ1 and τ2 as the median and 90th percentile of `distance` over `known_names`.

    If there are none, or none has a distance, the corpus's frequent capitalized runs are used.
    """
    for names in (known_names, None):
        if names is None:
            vocabulary, phrases = _sample_frequent_runs(index)
        else:
            vocabulary, phrases = _tokenize_names(index, names)
        distances = distance(index, vocabulary, phrases.take(np.flatnonzero(phrases.lengths > 1)))
        if np.isfinite(distances).any():
            return ConfidenceClassifier(distance, *np.nanpercentile(distances, [50, 90]))
    return ConfidenceClassifier(distance, *_DEFAULT_THRESHOLDS)


def recognize_names_by_med(
    sentences: SentenceBatch, classifier: ConfidenceClassifier
) -> tuple[TokenSpans, IntArray]:
    """Return the names in `sentences`, and their confidence levels."""
    names, levels = _merge_adjacent_names(sentences, find_capitalized_spans(sentences), classifier)
    names = _strip_title_prefixes(sentences, names)
    names = _attach_punctuation(sentences, names)
    return _attach_numbers(sentences, names, classifier), levels


def find_capitalized_spans(sentences: SentenceBatch) -> TokenSpans:
    """Return the capitalized runs, without a first word that is mostly capitalized as such."""
    stats = sentences.boundary_stats
    initial_ratios = stats["opens_sentence"].to_numpy()
    mid_sentence_ratios = stats["capital_first"].to_numpy()
    capitalized_ratios = initial_ratios + mid_sentence_ratios
    is_common_word = initial_ratios > _SENTENCE_INITIAL_THRESHOLD * capitalized_ratios
    is_common_word |= (mid_sentence_ratios == 0) & (stats["seen"].to_numpy() > 0)
    is_omitted = sentences.is_sentence_start & is_common_word[sentences.type_ids]
    runs = sentences.find_runs((sentences.kinds == TokenKind.CAPITALIZED) & ~is_omitted)
    return runs.take(~sentences.is_pronoun(runs))


def _merge_adjacent_names(
    sentences: SentenceBatch, names: TokenSpans, classifier: ConfidenceClassifier
) -> tuple[TokenSpans, IntArray]:
    """Return the merged names and their levels. Each round merges every sentence's best pair."""
    levels = np.full(len(names.starts), PROBABLY)
    is_sentence_active = np.ones(len(sentences), bool)
    while len(levels) > 1:
        # Pair i spans names i and i + 1.
        pairs = TokenSpans(names.starts[:-1], names.stops[1:])
        sentence_ids = sentences.sentence_ids[names.starts]
        gap_lengths = names.starts[1:] - names.stops[:-1]
        is_near = (gap_lengths <= _MAX_MERGE_GAP) & (pairs.lengths <= _MAX_MERGED_TOKENS)
        is_active = (np.diff(sentence_ids) == 0) & is_sentence_active[sentence_ids[1:]]
        pair_rows = np.flatnonzero(is_active & is_near)
        distances, pair_levels = classifier.classify(sentences, pairs.take(pair_rows))
        min_levels = np.maximum(levels[pair_rows], levels[pair_rows + 1])
        mergeable = np.flatnonzero(pair_levels >= min_levels)
        if not len(mergeable):
            break
        mergeable = mergeable[np.argsort(distances[mergeable], kind="stable")]
        _, first_per_sentence = np.unique(sentence_ids[pair_rows[mergeable]], return_index=True)
        selected = mergeable[first_per_sentence]
        merged_rows = pair_rows[selected]
        levels[merged_rows] = pair_levels[selected]
        levels = np.delete(levels, merged_rows + 1)
        names = TokenSpans(
            np.delete(names.starts, merged_rows + 1), np.delete(names.stops, merged_rows)
        )
        is_sentence_active = np.bincount(sentence_ids[merged_rows], minlength=len(sentences)) > 0
    return names, levels


def _strip_title_prefixes(sentences: SentenceBatch, names: TokenSpans) -> TokenSpans:
    """Drop a leading common word if the rest mostly occurs without it, as in "President Obama"."""
    second_positions = np.minimum(names.starts + 1, len(sentences) - 1)
    ratios = sentences.capitalization_ratio
    rows = np.flatnonzero(
        (sentences.kinds[second_positions] == TokenKind.CAPITALIZED)
        & (ratios[names.starts] < PROPER_NOUN_THRESHOLD)
        & (ratios[second_positions] > PROPER_NOUN_THRESHOLD)
        & (names.lengths > 1)
        & (names.lengths <= MAX_NAME_TOKENS)
    )
    with_prefix = names.take(rows)
    without_prefix = TokenSpans(with_prefix.starts + 1, with_prefix.stops)
    phrases = RaggedArray.concatenate(
        [sentences.get_span_word_ids(with_prefix), sentences.get_span_word_ids(without_prefix)]
    )
    df_with_prefix, df_without_prefix = np.split(sentences.count_documents(phrases), 2)
    starts = names.starts.copy()
    starts[rows] += df_without_prefix > 2 * df_with_prefix
    return TokenSpans(starts, names.stops)


def _attach_punctuation(sentences: SentenceBatch, names: TokenSpans) -> TokenSpans:
    """Extend a name over a "!" or "?" that usually follows it in the corpus, as in "Yahoo!"."""
    is_punctuation = sentences.matches_regex("^[!?]$")
    rows = np.flatnonzero(_has_neighbor(sentences, names.stops - 1, 1, is_punctuation))
    stops = names.stops.copy()
    if len(rows):
        stats = sentences.gather_span_boundary_stats(names.take(rows))
        stops[rows] += stats["exclaimed"].to_numpy() > 0.5
    return TokenSpans(names.starts, stops)


def _attach_numbers(
    sentences: SentenceBatch, names: TokenSpans, classifier: ConfidenceClassifier
) -> TokenSpans:
    """Extend names over adjacent numbers. Of two names around a number, the first has priority."""
    starts, stops = names.starts.copy(), names.stops.copy()
    is_number = sentences.kinds == TokenKind.NUMBER
    is_short = names.lengths <= _MAX_MERGED_TOKENS

    rows = np.flatnonzero(is_short & _has_neighbor(sentences, stops - 1, 1, is_number))
    _, levels = classifier.classify(sentences, TokenSpans(starts[rows], stops[rows] + 1))
    stops[rows] += levels >= PROBABLY

    follows_free_number = _has_neighbor(sentences, starts, -1, is_number) & ~np.isin(starts, stops)
    rows = np.flatnonzero(is_short & follows_free_number)
    _, levels = classifier.classify(sentences, TokenSpans(starts[rows] - 1, stops[rows]))
    starts[rows] -= levels >= PROBABLY
    return TokenSpans(starts, stops)


def _has_neighbor(
    sentences: SentenceBatch, positions: IntArray, offset: int, mask: BoolArray
) -> BoolArray:
    """Return whether the token at `offset` (1 or -1) is in `mask`, and in the same sentence."""
    neighbors = positions + offset
    is_same_sentence = sentences.is_same_sentence(positions, neighbors)
    return np.asarray(is_same_sentence & np.append(mask, False)[neighbors])


def _tokenize_names(index: Index, names: Sequence[str]) -> tuple[pa.Array, RaggedArray]:
    validate_phrase_lengths(pa.array(names, pa.string()))
    tokens = index.tokenize(names)
    return tokens.vocabulary, tokens.to_phrases()


def _sample_frequent_runs(index: Index) -> tuple[pa.Array, RaggedArray]:
    """Return a vocabulary, and the frequent capitalized runs in a sample of the corpus."""
    excerpts = index.sample_excerpts(_EXCERPT_COUNT, _EXCERPT_LENGTHS)
    sentences = build_sentence_batch(index, [Document("", text, False) for text in excerpts])
    runs = find_capitalized_spans(sentences)
    # A run at the boundary of an excerpt may be truncated.
    boundaries = np.flatnonzero(np.diff(sentences.document_ids, prepend=-1, append=-1))
    is_interior = ~np.isin(runs.starts, boundaries) & ~np.isin(runs.stops, boundaries)
    phrases = sentences.get_span_word_ids(
        runs.take(is_interior & (runs.lengths <= MAX_NAME_TOKENS))
    )
    stats = gather_boundary_stats(index, sentences.vocabulary, phrases)
    is_frequent = stats["frequency"] >= _MIN_RUN_FREQUENCY
    is_name = is_frequent & (stats["capital_last"] > _MIN_RUN_CAPITALIZATION)
    return sentences.vocabulary, phrases.take(np.flatnonzero(is_name))

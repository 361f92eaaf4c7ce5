"""Truecasing: restore the capitalization of a lowercase document from corpus statistics."""

import numpy as np
import pandas as pd
import pyarrow as pa

from hitcount.arrays import BoolArray, FloatArray, IntArray
from hitcount.index import Index
from hitcount.tokenizer import matches_regex
from mwedist.models.classifier import Classifier
from mwedist.ner.sentences import (
    PROPER_NOUN_THRESHOLD,
    SentenceBatch,
    TokenKind,
    TokenSpans,
    compute_capitalization_ratio,
)

_UPPERCASE_PATTERN = r"[\p{Lu}\p{Lt}]"
# The fraction of words with a capital. Cased prose has one per sentence, so it is far above this.
_CASED_TEXT_THRESHOLD = 0.005
_WORD_SAMPLE_SIZE = 2000
_NEIGHBOR_OFFSETS = (-2, -1, 0, 1, 2)
_NGRAM_LENGTHS = (2, 3)
_MAX_NGRAM_FREQUENCY = 20


def is_index_cased(index: Index) -> bool:
    """Return whether a sample of the corpus has enough capitals to be cased text."""
    words = pa.array(index.sample_excerpts(_WORD_SAMPLE_SIZE, [1]), pa.string())
    return bool(matches_regex(words, _UPPERCASE_PATTERN).sum() > _CASED_TEXT_THRESHOLD * len(words))


def find_uncased_tokens(sentences: SentenceBatch) -> IntArray:
    """Return the positions of the lowercase tokens in uncased documents.

    The decision is per document, since a single sentence may simply have no names.
    """
    is_lowercase = sentences.matches_regex(r"^\p{Ll}")
    has_uppercase = sentences.matches_regex(_UPPERCASE_PATTERN)
    uppercase_counts = np.bincount(sentences.document_ids, has_uppercase)
    lowercase_counts = np.bincount(sentences.document_ids, is_lowercase)
    is_uncased: BoolArray = uppercase_counts < _CASED_TEXT_THRESHOLD * lowercase_counts
    return np.flatnonzero(is_lowercase & is_uncased[sentences.document_ids])


def restore_case(sentences: SentenceBatch, positions: IntArray, model: Classifier) -> SentenceBatch:
    """Return `sentences` with the tokens at `positions` capitalized where `model` predicts it."""
    is_predicted = model.predict(compute_truecase_features(sentences, positions)) > 0.5
    # In a sentence without a known name, a word that the corpus lacks is usually a misspelling.
    is_known_name = (sentences.capitalization_ratio > PROPER_NOUN_THRESHOLD) & ~sentences.is_letter
    has_known_name = np.bincount(sentences.sentence_ids, is_known_name) > 0
    is_eligible = has_known_name[sentences.sentence_ids] | ~np.isnan(sentences.capitalization_ratio)
    capitalized_positions = positions[is_predicted & is_eligible[positions]]
    return sentences.with_kind(capitalized_positions, TokenKind.CAPITALIZED)


def compute_truecase_features(sentences: SentenceBatch, positions: IntArray) -> pd.DataFrame:
    """Return corpus statistics of each token, its neighbors, and the n-grams it starts or ends."""
    columns = _compute_neighbor_features(sentences, positions)
    for length in _NGRAM_LENGTHS:
        features_by_start = _compute_ngram_features(sentences, positions, length)
        for role, starts in (("opened", positions), ("closed", positions - length + 1)):
            for name, values in features_by_start.reindex(starts).items():
                columns[f"{name}_of_{length}_{role}"] = values.to_numpy()
    return pd.DataFrame(columns)


def _compute_neighbor_features(
    sentences: SentenceBatch, positions: IntArray
) -> dict[str, FloatArray]:
    """Return statistics at each neighbor offset: NaN for punctuation, or outside the sentence."""
    frequencies = sentences.get_token_stat("frequency")
    token_stats = {
        "capital": sentences.capitalization_ratio,
        "rate": np.log2((frequencies + 0.5) / sentences.index.token_count),
        "capital_before": sentences.get_token_stat("capital_before"),
        "capital_after": sentences.get_token_stat("capital_after"),
    }
    columns = {}
    for offset in _NEIGHBOR_OFFSETS:
        neighbors = (positions + offset).clip(0, len(sentences) - 1)
        is_word = sentences.kinds[neighbors] != TokenKind.PUNCTUATION
        is_word &= sentences.is_same_sentence(positions, positions + offset)
        for name, values in token_stats.items():
            columns[f"{name}{offset:+}"] = np.where(is_word, values[neighbors], np.nan)
    return columns


def _compute_ngram_features(
    sentences: SentenceBatch, positions: IntArray, length: int
) -> pd.DataFrame:
    """Return statistics of the unpunctuated n-grams that start or end at `positions`, by start."""
    starts = np.union1d(positions, positions - length + 1)
    starts = starts[sentences.is_same_sentence(starts, starts + length - 1)]
    spans = TokenSpans(starts, starts + length)
    punctuation_counts = sentences.count_in_spans(spans, sentences.kinds == TokenKind.PUNCTUATION)
    spans = spans.take(punctuation_counts == 0)
    stats = sentences.gather_span_boundary_stats(spans)
    features = {
        "capital_first": compute_capitalization_ratio(stats),
        "capital_last": stats["capital_last"] / stats["seen"],
        "frequency": np.minimum(stats["frequency"], _MAX_NGRAM_FREQUENCY),
    }
    return pd.DataFrame(features).set_axis(spans.starts)

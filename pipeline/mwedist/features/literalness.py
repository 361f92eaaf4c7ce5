"""Literalness: how far a phrase is used in the senses of its words. It needs no training.

The context words of "olive oil" also occur near "olive" and near "oil" elsewhere, but those of
"red tape" do not. The score is the mean, over the phrase's context words and its content words, of
log2(P(context word | content word) / P(context word)).
"""

import numpy as np
import pyarrow as pa

from hitcount.arrays import BoolArray, FloatArray, IntArray, RaggedArray
from hitcount.index import Index
from hitcount.jit import compile_kernel
from hitcount.search import compute_sample_rates
from mwedist.features.boundary import FUNCTION_WORD_COUNT
from mwedist.features.cooccurrence import (
    Cooccurrences,
    count_cooccurrences,
    get_cooccurrence_counts,
)

_CONTEXT_VOCABULARY_SIZE = 10_000
_WINDOW_SIZE = 24  # words on each side
_PHRASE_SAMPLE_SIZE = 1500  # the expected number of occurrences that are read
_WORD_SAMPLE_SIZE = 2000
_WORD_PSEUDO_COUNT = 500  # smooths a word's context distribution toward the corpus's
_PHRASE_PSEUDO_COUNT = 20  # shrinks a rare phrase's score toward 0


def compute_literalness(
    index: Index, vocabulary: pa.Array, phrases: RaggedArray, frequencies: IntArray
) -> FloatArray:
    """Return each phrase's literalness in bits, or NaN if it has one word or does not occur."""
    context_words, background_probabilities = _select_context_words(index)
    scored_rows = np.flatnonzero((frequencies > 0) & (phrases.lengths > 1))
    distinct_phrases, inverse = phrases.take(scored_rows).deduplicate_rows()
    phrase_count = distinct_phrases.row_count
    phrase_frequencies = np.zeros(phrase_count, int)
    phrase_frequencies[inverse] = frequencies[scored_rows]
    word_frequencies = index.get_word_frequencies(vocabulary)
    content_words = distinct_phrases.filter_values(
        is_content_word(index, word_frequencies, distinct_phrases)
    )

    # One scan counts the contexts of the phrases, followed by those of their content words.
    word_ids, word_inverse = np.unique(content_words.values, return_inverse=True)
    single_words = RaggedArray.from_matrix(word_ids[:, None])
    queries = RaggedArray.concatenate([distinct_phrases, single_words])
    query_frequencies = np.append(phrase_frequencies, word_frequencies[word_ids])
    sample_sizes = np.repeat(
        [_PHRASE_SAMPLE_SIZE, _WORD_SAMPLE_SIZE], [phrase_count, len(word_ids)]
    )
    sample_rates = compute_sample_rates(query_frequencies, sample_sizes)
    cooccurrences = count_cooccurrences(
        index, vocabulary, queries, query_frequencies, sample_rates, context_words, _WINDOW_SIZE
    )
    distinct_scores = _compute_mean_log_ratios(
        cooccurrences,
        phrase_count + word_inverse,
        content_words.starts,
        sample_rates,
        background_probabilities,
    )
    scores = np.full(phrases.row_count, np.nan)
    scores[scored_rows] = distinct_scores[inverse]
    return scores


def is_content_word(index: Index, word_frequencies: IntArray, phrases: RaggedArray) -> BoolArray:
    """Return a mask over `phrases.values`. In a phrase of only function words, all are true."""
    _, top_frequencies = index.get_most_frequent_words(_CONTEXT_VOCABULARY_SIZE)
    max_frequency = top_frequencies[_compute_function_word_count(len(top_frequencies))]
    is_content = word_frequencies[phrases.values] <= max_frequency
    has_content_word = RaggedArray(is_content, phrases.starts).sum_rows() > 0
    return np.asarray(is_content | ~has_content_word[phrases.row_ids])


def _select_context_words(index: Index) -> tuple[pa.Array, FloatArray]:
    """Return the most frequent content words, and their probability distribution."""
    words, frequencies = index.get_most_frequent_words(_CONTEXT_VOCABULARY_SIZE)
    function_word_count = _compute_function_word_count(len(words))
    words, frequencies = words[function_word_count:], frequencies[function_word_count:]
    return pa.array(words), np.array(frequencies) / sum(frequencies)


def _compute_function_word_count(vocabulary_size: int) -> int:
    """Return how many of the most frequent words are function words: fewer in a tiny corpus."""
    return min(FUNCTION_WORD_COUNT, vocabulary_size // 10)


@compile_kernel
def _compute_mean_log_ratios(
    cooccurrences: Cooccurrences,
    word_rows: IntArray,
    word_starts: IntArray,
    sample_rates: FloatArray,
    background_probabilities: FloatArray,
) -> FloatArray:
    """Return the literalness of the leading rows of `cooccurrences`, which are the phrases.

    `word_rows` are their content words' rows, and `word_starts` each phrase's offset in those.
    """
    scores = np.empty(len(word_starts) - 1)
    column_count = len(background_probabilities)
    phrase_buffer = np.empty(column_count, np.uint16)
    word_buffer = np.empty(column_count, np.uint16)
    nonzero_columns = np.empty(column_count + 1, np.uint16)
    for phrase in range(len(scores)):
        words = word_rows[word_starts[phrase] : word_starts[phrase + 1]]
        phrase_counts = get_cooccurrence_counts(cooccurrences, phrase, phrase_buffer)
        nonzero_count, bits = 0, 0.0
        for column in range(len(phrase_counts)):
            nonzero_columns[nonzero_count] = column
            nonzero_count += phrase_counts[column] > 0
        phrase_total = _sum_counts(phrase_counts)
        for word in words:
            word_counts = get_cooccurrence_counts(cooccurrences, word, word_buffer)
            word_total, log_numerator = float(_sum_counts(word_counts)), 0.0
            # A word can repeat, as in "hand in hand".
            scale = (words == word).sum() * sample_rates[word] / sample_rates[phrase]
            for column in nonzero_columns[:nonzero_count]:
                # The word's occurrences inside this phrase are no evidence of its own sense.
                inside_count = min(phrase_counts[column] * scale, word_counts[column])
                word_total -= inside_count
                ratio = (word_counts[column] - inside_count) / background_probabilities[column]
                log_numerator += phrase_counts[column] * np.log2(ratio + _WORD_PSEUDO_COUNT)
            log_denominator = phrase_total * np.log2(word_total + _WORD_PSEUDO_COUNT)
            bits += (log_numerator - log_denominator) / (phrase_total + _PHRASE_PSEUDO_COUNT)
        scores[phrase] = bits / len(words)
    return scores


@compile_kernel
def _sum_counts(counts: IntArray) -> int:
    total = 0
    for column in range(len(counts)):
        total += counts[column]
    return total

"""Sample the occurrences of phrases, and rank sentences as dictionary examples.

The ranking follows GDEX (Kilgarriff and others 2008): a good example is a complete sentence of
medium length, made of common words, with few names and numbers.
"""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from hitcount.arrays import FloatArray, IntArray, compute_offsets
from hitcount.index import Index, Shard
from hitcount.search import PatternLocator, compute_sample_rates
from hitcount.tokenizer import matches_regex
from mwedist.concordance.kwic import read_kwic_lines
from mwedist.notation import expand_slot_notation

if TYPE_CHECKING:
    from mwedist.io.html import ExampleLine

MIN_EXAMPLE_WORDS = 8
MAX_EXAMPLE_WORDS = 20

# GDEX penalties, in bits.
_MISSING_WORD_PENALTY = 0.25  # per word below MIN_EXAMPLE_WORDS
_EXCESS_WORD_PENALTY = 0.1  # per word above MAX_EXAMPLE_WORDS
_RARE_WORD_PENALTY = 0.4
_ANAPHORIC_START_PENALTY = 0.4
_FRAGMENT_PENALTY = 2
_PENALTIES_PER_MATCH = {
    r"[/\\@#<>|*_={}\[\]]|\.\.\.|…": 1,
    r"""[():;"“”«»—]|--""": 0.4,
    r"\d+": 0.3,
    r"\s\p{Lu}[^\s'’]": 0.25,
    ",": 0.1,
}
_RARE_WORD_THRESHOLD = 3e-6  # relative frequency
_FRAGMENT_PATTERN = r"^[\p{Ll}\d[:punct:]“‘„«—–•…]|[^.!?。！？؟।]$"
_ANAPHORIC_START_PATTERN = r"^(?:And|But|So|Or|However|Also|Then|This|That|These|Those|It)\b"

# With more matching documents than this per requested line, each line is from its own document.
_DOCUMENTS_PER_LINE_THRESHOLD = 2
_LINES_PER_PHRASE = 3
_LINE_SAMPLE_SIZE = 12  # the expected number of occurrences that those lines are selected from
_LINE_WIDTH = 10  # words on each side


def compute_gdex_scores(sentences: pa.Array, index: Index) -> FloatArray:
    """Return a GDEX score in (0, 1] per sentence, using word frequencies from `index`."""
    tokens = index.tokenize(sentences)
    words = tokens.to_phrases()
    min_frequency = max(_RARE_WORD_THRESHOLD * index.word_count, 2)
    is_rare = index.get_word_frequencies(tokens.vocabulary) < min_frequency
    rare_word_counts = words.map_values(is_rare).sum_rows()
    has_anaphoric_start = matches_regex(sentences, _ANAPHORIC_START_PATTERN)

    bits = _MISSING_WORD_PENALTY * (MIN_EXAMPLE_WORDS - words.lengths).clip(0)
    bits += _EXCESS_WORD_PENALTY * (words.lengths - MAX_EXAMPLE_WORDS).clip(0)
    bits += _RARE_WORD_PENALTY * rare_word_counts + _ANAPHORIC_START_PENALTY * has_anaphoric_start
    bits += _FRAGMENT_PENALTY * matches_regex(sentences, _FRAGMENT_PATTERN)
    for pattern, penalty in _PENALTIES_PER_MATCH.items():
        bits += penalty * pc.count_substring_regex(sentences, pattern).to_numpy()
    return np.asarray(2.0**-bits)


def select_best_examples(group_ids: IntArray, sentences: pa.Array, index: Index) -> pd.Series:
    """Return each group's highest-scoring sentence, indexed by group id. The first wins a tie."""
    order = np.argsort(-compute_gdex_scores(sentences, index), kind="stable")
    ranked = pd.Series(pd.array(sentences.take(order), "str"), group_ids[order])
    return ranked[~ranked.index.duplicated()]


def sample_even_indices(population_size: int, sample_size: int) -> IntArray:
    """Return up to `sample_size` evenly spaced indices below `population_size`."""
    sample_size = min(sample_size, population_size)
    return (2 * np.arange(sample_size) + 1) * population_size // max(2 * sample_size, 1)


def sample_occurrences(
    index: Index, locator: PatternLocator, sample_size: int | None
) -> Iterator[tuple[Shard, IntArray, IntArray]]:
    """Yield (shard, starts, stops) for an even sample of the occurrences, in corpus order.

    If `sample_size` is None or 0, every occurrence is included.
    """
    postings = list(map(locator.find_documents, index.shards))
    one_per_document = False
    if sample_size and sum(map(len, postings)) > _DOCUMENTS_PER_LINE_THRESHOLD * sample_size:
        one_per_document = True
        document_samples = _sample_across_arrays(postings, sample_size)
        postings = [
            document_ids[sample]
            for document_ids, sample in zip(postings, document_samples, strict=True)
        ]
    spans = [
        locator.find_spans(shard, document_ids)
        for shard, document_ids in zip(index.shards, postings, strict=True)
    ]
    span_samples = _sample_across_arrays([starts for starts, _ in spans], sample_size)
    for shard, (starts, stops), sample in zip(index.shards, spans, span_samples, strict=True):
        if one_per_document:
            _, first_indices, span_counts = np.unique(
                shard.find_document_ids(starts), return_index=True, return_counts=True
            )
            # The corpus position picks an occurrence, so that it is not always the first.
            sample = first_indices + (shard.token_offset + starts[first_indices]) % span_counts
        if len(sample):
            yield shard, starts[sample], stops[sample]


def _sample_across_arrays(arrays: list[IntArray], sample_size: int | None) -> list[IntArray]:
    """Return, per array, its local indices in an even sample of the arrays' concatenation."""
    offsets = compute_offsets(np.array(list(map(len, arrays))))
    population_size = int(offsets[-1])
    indices = sample_even_indices(population_size, sample_size or population_size)
    partitions = np.split(indices, indices.searchsorted(offsets[1:-1]))
    return [partition - offset for partition, offset in zip(partitions, offsets, strict=False)]


def sample_example_lines(
    index: Index, phrases: pa.Array, patterns: bool = False
) -> "list[list[ExampleLine]]":
    """Return a few (left, match, right) lines per phrase, or per pattern if `patterns` is set."""
    if patterns:
        return [
            _sample_pattern_lines(index, pattern)
            for pattern in expand_slot_notation(phrases.to_pylist())
        ]
    tokens = index.tokenize(phrases)
    distinct_phrases, inverse = tokens.to_phrases().deduplicate_rows()
    lengths = distinct_phrases.lengths
    frequencies = index.count_phrases(tokens.vocabulary, distinct_phrases).occurrence_counts
    sample_rates = compute_sample_rates(frequencies, _LINE_SAMPLE_SIZE) * (lengths > 0)
    sampler = index.build_sampler(tokens.vocabulary, distinct_phrases, sample_rates)
    lines_by_row: list[list[ExampleLine]] = [[] for _ in range(distinct_phrases.row_count)]
    for shard, (rows, starts) in zip(index.shards, index.map_shards(sampler), strict=True):
        lines = _read_example_lines(shard, starts.astype(np.int64), starts + lengths[rows])
        for row, line in zip(rows.tolist(), lines, strict=True):
            lines_by_row[row].append(line)
    return [
        [lines[line_index] for line_index in sample_even_indices(len(lines), _LINES_PER_PHRASE)]
        for lines in (lines_by_row[row] for row in inverse)
    ]


def _sample_pattern_lines(index: Index, pattern: str) -> "list[ExampleLine]":
    pattern_batch = index.parse_patterns([pattern])
    if not pattern_batch.rows.lengths[0]:
        return []
    samples = sample_occurrences(index, PatternLocator(pattern_batch), _LINES_PER_PHRASE)
    return [line for sample in samples for line in _read_example_lines(*sample)]


def _read_example_lines(shard: Shard, starts: IntArray, stops: IntArray) -> "list[ExampleLine]":
    columns = read_kwic_lines(shard, starts, stops, _LINE_WIDTH)
    return list(zip(*(column.to_pylist() for column in columns), strict=True))

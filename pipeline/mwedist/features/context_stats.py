"""Gather the boundary statistics of a batch of phrases and of their parts, in one scan."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa

from hitcount.arrays import IntArray, RaggedArray
from hitcount.index import Index
from hitcount.search import compute_sample_rates
from mwedist.features.boundary import ContextSample, compute_boundary_stats, sample_contexts
from mwedist.measures.counts import PhraseCounts

_DOCUMENT_SAMPLE_SIZE = 40  # a phrase's sample has about as many occurrences as this many documents
# The phrase, the phrase without its first or last word, and those two words. All but "phrase" are
# prefixes of feature names in stored models.
_PART_NAMES = ("phrase", "less_first", "less_last", "first", "last")


@dataclass(frozen=True)
class ContextStats:
    """The counts and sampled contexts of phrases, of their parts, and of any extra phrases."""

    counts: PhraseCounts
    context_sample: ContextSample
    part_rows: IntArray  # by part and phrase, the row in `context_sample`
    extra_rows: IntArray  # by extra phrase, the row in `context_sample`
    extra_frequencies: IntArray
    excluded_documents: IntArray | None

    @property
    def extra_boundary_stats(self) -> pd.DataFrame:
        """The boundary statistics and `frequency` of the extra phrases."""
        return self._boundary_stats.iloc[self.extra_rows].assign(frequency=self.extra_frequencies)

    @cached_property
    def boundary_stats_by_part(self) -> dict[str, pd.DataFrame]:
        """For each part name, boundary statistics with one row per phrase."""
        if self.excluded_documents is None:
            tables = [
                self._boundary_stats.iloc[rows].reset_index(drop=True) for rows in self.part_rows
            ]
        else:
            tables = [
                compute_boundary_stats(self.context_sample.take(rows, self.excluded_documents))
                for rows in self.part_rows
            ]
        return dict(zip(_PART_NAMES, tables, strict=True))

    @cached_property
    def _boundary_stats(self) -> pd.DataFrame:
        return compute_boundary_stats(self.context_sample)


def gather_boundary_stats(index: Index, vocabulary: pa.Array, phrases: RaggedArray) -> pd.DataFrame:
    """Return the boundary statistics and `frequency` of each of `phrases`."""
    distinct_phrases, inverse = phrases.deduplicate_rows()
    counts = index.count_phrases(vocabulary, distinct_phrases)
    sample_rates = compute_sample_rates(counts.document_counts, _DOCUMENT_SAMPLE_SIZE)
    sample = sample_contexts(index, vocabulary, distinct_phrases, sample_rates)
    stats = compute_boundary_stats(sample).assign(frequency=counts.occurrence_counts)
    return stats.iloc[inverse].reset_index(drop=True)


def gather_context_stats(
    index: Index,
    vocabulary: pa.Array,
    phrases: RaggedArray,
    counts: PhraseCounts,
    *,
    excluded_documents: IntArray | None = None,
    extra_phrases: RaggedArray | None = None,
    extra_counts: tuple[IntArray, IntArray] | None = None,
) -> ContextStats:
    """Sample the contexts of `phrases` and of their parts.

    `excluded_documents` gives, per phrase, the offset of a document whose occurrences are ignored.
    `extra_phrases` are sampled in the same scan. `extra_counts` are their document and occurrence
    counts, if already known.
    """
    starts, lengths = phrases.starts[:-1], phrases.lengths
    # An empty phrase has empty parts.
    word_lengths, rest_lengths = np.minimum(lengths, 1), np.maximum(lengths - 1, 0)
    # Both lists are in the order of _PART_NAMES.
    queries = [
        phrases,
        phrases.gather_spans(starts + word_lengths, rest_lengths),
        phrases.gather_spans(starts, rest_lengths),
        phrases.gather_spans(starts, word_lengths),
        phrases.gather_spans(starts + rest_lengths, word_lengths),
    ]
    parts = counts.by_document
    document_counts = [
        parts.phrase_counts,
        parts.suffix_counts.get_column(0),
        parts.prefix_counts.get_column(-1),
        parts.word_counts.get_column(0),
        parts.word_counts.get_column(-1),
    ]
    extra_frequencies = np.zeros(0, int)
    if extra_phrases is not None:
        extra_document_counts, extra_frequencies = (
            extra_counts or index.count_phrases(vocabulary, extra_phrases)[:2]
        )
        queries.append(extra_phrases)
        document_counts.append(extra_document_counts)

    distinct_phrases, inverse = RaggedArray.concatenate(queries).deduplicate_rows()
    distinct_document_counts = np.ones(distinct_phrases.row_count)
    np.maximum.at(distinct_document_counts, inverse, np.concatenate(document_counts))
    sample_rates = compute_sample_rates(distinct_document_counts, _DOCUMENT_SAMPLE_SIZE)
    part_rows, extra_rows = np.split(inverse, [len(_PART_NAMES) * phrases.row_count])
    return ContextStats(
        counts,
        sample_contexts(index, vocabulary, distinct_phrases, sample_rates),
        part_rows.reshape(len(_PART_NAMES), -1),
        extra_rows,
        extra_frequencies,
        excluded_documents,
    )

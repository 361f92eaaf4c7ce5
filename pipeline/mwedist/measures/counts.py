"""The counts that measures are computed from, with one row per phrase."""

from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

import numpy as np

from hitcount.arrays import BoolArray, FloatArray, IntArray, RaggedArray


class CountUnit(StrEnum):
    """What the association measures count."""

    OCCURRENCES = "occurrences"
    DOCUMENTS = "documents"


@dataclass(frozen=True)
class HitCounts:
    """The document counts that MED is computed from."""

    document_count: IntArray  # N: all documents, or those that satisfy a condition
    df_phrase: IntArray  # f: documents with the phrase
    df_words: IntArray  # m: documents with all of its words


@dataclass(frozen=True)
class PartCounts:
    """Counts of phrases and of their parts, in one unit."""

    unit: CountUnit
    corpus_size: int  # in words, or in documents
    phrase_counts: IntArray
    word_counts: RaggedArray
    prefix_counts: RaggedArray  # of the words before each split point
    suffix_counts: RaggedArray  # of the words after each split point

    @cached_property
    def observed_counts(self) -> FloatArray:
        """The phrase counts, with NaN in place of zero."""
        return np.where(self.phrase_counts > 0, self.phrase_counts, np.nan)

    @cached_property
    def split_products(self) -> RaggedArray:
        """Prefix count times suffix count at each split, as floats since it can exceed 2**63."""
        products = self.prefix_counts.values.astype(float) * self.suffix_counts.values
        return RaggedArray(products, self.prefix_counts.starts)

    @cached_property
    def weakest_split_counts(self) -> tuple[FloatArray, FloatArray]:
        """The prefix and suffix counts at the split with the largest product, or NaN if none."""
        split_indices = self.split_products.argmax()  # -1 for no split, which selects the NaN
        prefix_counts = np.append(self.prefix_counts.values, np.nan)
        suffix_counts = np.append(self.suffix_counts.values, np.nan)
        return prefix_counts[split_indices], suffix_counts[split_indices]


@dataclass(frozen=True)
class PhraseCounts(HitCounts):
    """All the counts of a batch of phrases, in both units."""

    by_document: PartCounts
    by_occurrence: PartCounts

    @property
    def length(self) -> IntArray:
        """The number of words in each phrase."""
        return self.by_document.word_counts.lengths

    @property
    def frequency(self) -> IntArray:
        """The number of occurrences of each phrase."""
        return self.by_occurrence.phrase_counts

    @property
    def has_unknown_word(self) -> BoolArray:
        """Whether each phrase has a word that is not in the corpus."""
        return self.by_document.word_counts.contains(0)

    def get_part_counts(self, unit: CountUnit) -> PartCounts:
        """Return the counts of phrases and parts in `unit`."""
        return self.by_document if unit == CountUnit.DOCUMENTS else self.by_occurrence

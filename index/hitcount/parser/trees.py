"""Dependency trees in columnar form, with one row per word."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from hitcount.arrays import BoolArray, IntArray, RaggedArray
from hitcount.tokenizer.orthography import matches_regex


@dataclass(frozen=True)
class LabelColumn:
    """A dictionary-encoded string column. The label of row i is `values[codes[i]]`."""

    codes: IntArray
    values: pa.Array

    def is_in(self, *labels: str, rows: IntArray | slice = slice(None)) -> BoolArray:
        """Return whether each of `rows` has one of `labels`."""
        is_selected_code = np.zeros(len(self.values), bool)
        is_selected_code[self._get_codes(labels)] = True
        return np.asarray(is_selected_code[self.codes[rows]])

    def matches_regex(self, pattern: str, rows: IntArray | slice = slice(None)) -> BoolArray:
        """Return whether the label of each of `rows` contains a match of `pattern`."""
        return np.asarray(matches_regex(self.values, pattern)[self.codes[rows]])

    def find_rows(self, *labels: str) -> IntArray:
        """Return the rows that have one of `labels`, in ascending order."""
        rows = [np.flatnonzero(self.codes == code) for code in self._get_codes(labels)]
        return rows[0] if len(rows) == 1 else np.sort(np.concatenate([np.zeros(0, int), *rows]))

    def take(self, rows: IntArray) -> pa.Array:
        """Return the labels of `rows`."""
        return self.values.take(self.codes[rows])

    def join_spans(self, starts: IntArray, stops: IntArray, separator: str = "") -> pa.Array:
        """Return the labels of each span of rows `start:stop`, joined by `separator`."""
        spans = RaggedArray.from_ranges(starts, stops - starts)
        return spans.map_values(self.codes).join_strings(self.values, separator)

    def get_hashes(self) -> IntArray:
        """Return a uint64 hash of each row's label, comparable between columns."""
        return np.asarray(self._hashes[self.codes])

    def get_frequencies(self, labels: list[str]) -> IntArray:
        """Return the number of rows that have each of `labels`."""
        return np.asarray(self._counts[[self._codes_by_label.get(label, -1) for label in labels]])

    def _get_codes(self, labels: Iterable[str]) -> list[int]:
        codes_by_label = self._codes_by_label
        return [codes_by_label[label] for label in set(labels) if label in codes_by_label]

    @cached_property
    def _hashes(self) -> IntArray:
        return pd.util.hash_array(np.asarray(self.values, object), categorize=False)

    @cached_property
    def _codes_by_label(self) -> dict[str, int]:
        return {label: code for code, label in enumerate(self.values.to_pylist())}

    @cached_property
    def _counts(self) -> IntArray:
        """The count of each code, then a 0 that the code -1 selects."""
        return np.bincount(self.codes, minlength=len(self.values) + 1)


@dataclass(frozen=True)
class DependencyTrees:
    """Universal Dependencies trees. All labels except the surface form are lowercase."""

    form: LabelColumn
    lemma: LabelColumn
    headword: LabelColumn  # the lemma with its separable particle: "gab … auf" is "aufgeben"
    pos: LabelColumn
    features: LabelColumn
    surface_form: LabelColumn  # the surface form, including any space after it
    relation: LabelColumn
    head: IntArray  # the head's row; a root is its own head
    sentence_ids: IntArray
    sentence_starts: IntArray  # the first row of each sentence, then the row count
    document_ids: IntArray  # by sentence: its document's id within the shard

    @property
    def has_separable_verbs(self) -> bool:
        """Whether the language has verbs whose particle is either prefixed or detached."""
        return self.headword is not self.lemma

    def slice_sentences(self, sentences: slice) -> "DependencyTrees":
        """Return the slice `sentences`, with rows and sentence ids renumbered from 0."""
        starts = self.sentence_starts[sentences.start : sentences.stop + 1]
        rows = slice(starts[0], starts[-1])
        columns = {
            name: LabelColumn(column.codes[rows], column.values)
            for name, column in vars(self).items()
            if isinstance(column, LabelColumn)
        }
        if not self.has_separable_verbs:
            columns["headword"] = columns["lemma"]
        return DependencyTrees(
            **columns,
            head=self.head[rows] - starts[0],
            sentence_ids=self.sentence_ids[rows] - sentences.start,
            sentence_starts=starts - starts[0],
            document_ids=self.document_ids[sentences],
        )

    def find_first_children(self, mask: BoolArray) -> IntArray:
        """Return the row of each word's first dependent for which `mask` is true, or -1."""
        # Reversed, so that a head's first dependent is assigned last.
        rows = np.flatnonzero(mask & (self.head != np.arange(len(mask))))[::-1]
        children = np.full(len(mask), -1, np.int32)
        children[self.head[rows]] = rows
        return children

    @cached_property
    def preposition_rows(self) -> IntArray:
        """The row of each word's preposition, or -1."""
        return self.find_first_children(self.relation.is_in("case") & self.pos.is_in("adp"))

    @cached_property
    def particle_rows(self) -> IntArray:
        """The row of each word's particle, or -1. A particle that heads a phrase is excluded."""
        is_single_word = self.find_first_children(self.relation.is_in("fixed", "case")) < 0
        return self.find_first_children(self.relation.is_in("compound:prt") & is_single_word)

    @cached_property
    def possessor_rows(self) -> IntArray:
        """The row of each word's possessor, or -1."""
        return self.find_first_children(
            self.relation.matches_regex(":poss$") | self.features.matches_regex("poss=yes")
        )

    def get_span_texts(self, starts: IntArray, stops: IntArray) -> pa.Array:
        """Return the original text of each span of rows `start:stop`, with whitespace trimmed."""
        return pc.utf8_trim_whitespace(self.surface_form.join_spans(starts, stops))

    def get_sentence_texts(self, sentence_ids: IntArray) -> pa.Array:
        """Return the original text of each of the sentences `sentence_ids`."""
        starts = self.sentence_starts
        return self.get_span_texts(starts[sentence_ids], starts[sentence_ids + 1])

    def get_enclosing_sentence_texts(self, rows: IntArray) -> pa.Array:
        """Return the original text of the sentence that contains each of `rows`."""
        return self.get_sentence_texts(self.sentence_ids[rows])

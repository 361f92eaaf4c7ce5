"""Count and locate patterns. A pattern is the union of the phrases that it expands to."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa

from hitcount.arrays import BoolArray, IntArray, RaggedArray, compute_offsets
from hitcount.jit import compile_kernel
from hitcount.packed import PackedIntArray
from hitcount.search.counts import (
    PhraseBatch,
    QueryBatch,
    QueryCounts,
    find_postings,
    sum_shard_counts,
)
from hitcount.search.intersections import compute_intersection_sizes
from hitcount.search.patterns import PatternBatch
from hitcount.search.scan import find_occurrences, scan_tokens
from hitcount.search.trie import PhraseTrie
from hitcount.storage.shard import Shard
from hitcount.tokenizer.tokens import BREAK_ID, UNKNOWN_ID, WILDCARD_ID, Tokens

# Documents with at most this fraction of a shard's tokens are copied, and only the copy is scanned.
_MAX_COPIED_TOKEN_RATIO = 1 / 8


@dataclass(frozen=True)
class PatternUnions:
    """Patterns as unions of the phrases of a `PhraseBatch`. Each array has an entry per pattern."""

    phrase_indices: RaggedArray  # its distinct phrases in the batch
    is_trivial: BoolArray  # it expands to a lone `*` or to no words, so every document matches
    can_overlap: BoolArray

    @classmethod
    def from_patterns(
        cls, patterns: PatternBatch, slot_rows: RaggedArray, condition_rows: IntArray
    ) -> tuple[PhraseBatch, Self]:
        """Expand `slot_rows`, of which `condition_rows` are conditions, into a batch and unions."""
        phrases, pattern_ids = patterns.expand(slot_rows)
        first_words = phrases.get_column(0, WILDCARD_ID)
        is_trivial_phrase = (phrases.lengths <= 1) & (first_words == WILDCARD_ID)
        has_slots = slot_rows.lengths[pattern_ids] > 0
        is_trivial = (
            np.bincount(pattern_ids, is_trivial_phrase & has_slots, slot_rows.row_count) > 0
        )
        query_rows = np.flatnonzero(~is_trivial[pattern_ids] & (phrases.lengths > 0))
        query_pattern_ids = pattern_ids[query_rows]
        batch, batch_indices = PhraseBatch.from_phrases(
            patterns.vocabulary,
            phrases.take(query_rows),
            postings_rows=np.arange(len(query_rows)),
            condition_rows=np.flatnonzero(np.isin(query_pattern_ids, condition_rows)),
        )
        phrase_indices = _build_sorted_sets(query_pattern_ids, batch_indices, slot_rows.row_count)
        return batch, cls(phrase_indices, is_trivial, patterns.can_overlap(slot_rows))

    def merge_postings(self, phrase_postings: RaggedArray) -> RaggedArray:
        """Return, per pattern, the union of its phrases' rows in `phrase_postings`."""
        postings = phrase_postings.take(self.phrase_indices.values)
        pattern_ids = self.phrase_indices.row_ids[postings.row_ids]
        return _build_sorted_sets(pattern_ids, postings.values, self.phrase_indices.row_count)


class NestedMatchFilter:
    """Discards each match that lies inside another match of the same pattern.

    "(the|) mind" matches twice in "the mind", but occurs once. `phrase_lengths` and
    `phrase_patterns` give each phrase's length and the patterns that expand to it.
    """

    def __init__(
        self, phrase_lengths: IntArray, phrase_patterns: RaggedArray, pattern_count: int
    ) -> None:
        self._phrase_lengths, self._phrase_patterns = phrase_lengths, phrase_patterns
        self._max_phrase_length = int(phrase_lengths.max())
        self._max_stops = np.zeros(pattern_count, np.int64)
        self.outermost_counts = np.zeros(pattern_count, np.int64)  # per pattern, over all calls

    def select_outermost(self, phrase_ids: IntArray, starts: IntArray) -> IntArray:
        """Return the indices of the matches that are outermost for some pattern, by start.

        Successive calls must cover ascending ranges of `starts`.
        """
        starts, lengths = starts.astype(np.int64, copy=False), self._phrase_lengths[phrase_ids]
        # By start, and longest first.
        order = np.argsort(starts * (self._max_phrase_length + 1) - lengths, kind="stable")
        is_outermost = _flag_outermost_matches(
            phrase_ids[order],
            (starts + lengths)[order],
            *self._phrase_patterns,
            self._max_stops,
            self.outermost_counts,
        )
        return np.asarray(order[is_outermost])


def execute_pattern_query(
    shards: Sequence[Shard], patterns: PatternBatch, query: QueryBatch
) -> QueryCounts:
    """Return the counts over `shards`. The phrases of `query` are rows of slots of `patterns`."""
    slot_rows, pattern_ids = query.phrases.deduplicate_rows()
    condition_rows = pattern_ids[query.condition_indices]
    batch, unions = PatternUnions.from_patterns(patterns, slot_rows, condition_rows)
    conjunctions = query.conjunctions.map_values(pattern_ids)
    conjunctions = conjunctions.filter_values(~unions.is_trivial[conjunctions.values])
    totals = sum_shard_counts(_count_patterns_in_shard, shards, batch, unions, conjunctions)
    return totals.take_phrases(pattern_ids)


def _count_patterns_in_shard(
    shard: Shard, batch: PhraseBatch, unions: PatternUnions, conjunctions: RaggedArray
) -> QueryCounts:
    word_ids = shard.get_word_ids(batch.trie.vocabulary)
    phrase_counts, phrase_postings = find_postings(shard, batch, word_ids)
    postings, phrase_indices = unions.merge_postings(phrase_postings), unions.phrase_indices
    occurrence_counts = phrase_indices.map_values(phrase_counts.occurrence_counts).sum_rows()
    # That sum includes nested matches, so recount the patterns that can have any in this shard.
    matched_phrase_counts = phrase_indices.map_values(phrase_counts.document_counts > 0).sum_rows()
    overlapping_ids = np.flatnonzero(unions.can_overlap & (matched_phrase_counts > 1))
    if len(overlapping_ids):
        tokens = shard.get_document_tokens(np.unique(postings.take(overlapping_ids).values))
        occurrence_counts[overlapping_ids] = _count_outermost_matches(
            tokens, batch, word_ids, phrase_indices.take(overlapping_ids)
        )
    no_bitsets = np.zeros((0, (shard.document_count + 63) // 64), np.uint64)
    return QueryCounts(
        np.where(unions.is_trivial, shard.document_count, postings.lengths),
        np.where(unions.is_trivial, shard.word_count, occurrence_counts),
        compute_intersection_sizes(postings, no_bitsets, conjunctions, shard.document_count),
    )


def _count_outermost_matches(
    tokens: Tokens, batch: PhraseBatch, word_ids: IntArray, phrase_indices: RaggedArray
) -> IntArray:
    """Count the matches in `tokens` of each row of `phrase_indices`, without nested matches."""
    nodes, node_count = batch.nodes[phrase_indices.values], batch.trie.node_count
    node_patterns = RaggedArray.from_row_ids(nodes, phrase_indices.row_ids, node_count)
    node_lengths = np.zeros(node_count, np.int64)
    node_lengths[nodes] = batch.phrases.lengths[phrase_indices.values]
    match_filter = NestedMatchFilter(node_lengths, node_patterns, phrase_indices.row_count)
    for chunk in scan_tokens(tokens, batch.trie, word_ids, include_single_words=True):
        is_in_pattern = node_lengths[chunk.nodes] > 0
        starts = chunk.start + chunk.offsets[is_in_pattern].astype(int)
        match_filter.select_outermost(chunk.nodes[is_in_pattern], starts)
    return match_filter.outermost_counts


def _build_sorted_sets(row_ids: IntArray, values: IntArray, row_count: int) -> RaggedArray:
    """Group `values` by `row_ids` into sorted rows without duplicates."""
    pairs = np.sort(row_ids.astype(np.int64) << 32 | values)
    pairs = pairs[np.diff(pairs, prepend=-1) > 0]
    row_lengths = np.bincount(pairs >> 32, minlength=row_count)
    return RaggedArray(pairs.astype(np.int32), compute_offsets(row_lengths))


@compile_kernel
def _flag_outermost_matches(
    phrase_ids: IntArray,
    stops: IntArray,
    pattern_ids: IntArray,
    pattern_starts: IntArray,
    max_stops: IntArray,
    counts: IntArray,
) -> BoolArray:
    """Flag the sorted matches that end past a pattern's `max_stops`, and add them to `counts`."""
    is_outermost = np.zeros(len(phrase_ids), np.bool_)
    for match, phrase_id in enumerate(phrase_ids):
        for pattern in pattern_ids[pattern_starts[phrase_id] : pattern_starts[phrase_id + 1]]:
            is_further = stops[match] > max_stops[pattern]
            counts[pattern] += is_further
            is_outermost[match] |= is_further
            max_stops[pattern] = max(max_stops[pattern], stops[match])
    return is_outermost


class PatternLocator:
    """Locates the first of `patterns`, in the documents that contain all of them."""

    def __init__(self, patterns: PatternBatch) -> None:
        self._patterns = patterns
        condition_rows = np.arange(1, patterns.rows.row_count)
        self._batch, self._unions = PatternUnions.from_patterns(
            patterns, patterns.rows, condition_rows
        )
        expansions, _ = patterns.expand(patterns.rows.slice_rows(slice(0, 1)))
        self._phrases = expansions.take(np.flatnonzero(expansions.lengths))

    def find_documents(self, shard: Shard) -> IntArray:
        """Return the ascending ids of the documents that contain every pattern."""
        batch, word_ids = self._batch, shard.get_word_ids(self._patterns.vocabulary)
        required_patterns = np.flatnonzero(~self._unions.is_trivial)
        # If every pattern is one word, Lucene returns bitsets far faster than postings.
        if (
            len(required_patterns)
            and batch.is_single_word.all()
            and self._unions.phrase_indices.lengths.max() == 1
        ):
            if not shard.get_word_frequencies(word_ids)[batch.phrases.values].all():
                return np.zeros(0, int)
            bitset = np.bitwise_and.reduce(shard.search_bitsets(batch.phrases, word_ids))
            return np.flatnonzero(np.unpackbits(bitset.view(np.uint8), bitorder="little"))
        _, phrase_postings = find_postings(shard, batch, word_ids)
        postings = self._unions.merge_postings(phrase_postings).take(required_patterns)
        pattern_counts = np.bincount(postings.values, minlength=shard.document_count)
        return np.flatnonzero(pattern_counts == len(required_patterns))

    def find_spans(
        self, shard: Shard, document_ids: IntArray | None = None
    ) -> tuple[IntArray, IntArray]:
        """Return the start and stop of each occurrence, as positions in `shard`.

        `document_ids` limits the search to a subset of the result of `find_documents`.
        """
        is_unfiltered = document_ids is None and self._patterns.rows.row_count == 1
        if document_ids is None:
            document_ids = self.find_documents(shard)
        document_starts = shard.document_starts[document_ids]
        token_count = (shard.document_starts[document_ids + 1] - document_starts).sum()
        if token_count > shard.token_count * _MAX_COPIED_TOKEN_RATIO:
            starts, stops = self._scan_spans(shard, shard.tokens)
            if is_unfiltered:
                return starts, stops
            document_mask = np.zeros(shard.document_count, bool)
            document_mask[document_ids] = True
            span_mask = document_mask[shard.find_document_ids(starts)]
            return starts[span_mask], stops[span_mask]
        if not len(document_ids):
            return document_ids, document_ids
        tokens = shard.get_document_tokens(document_ids)
        starts, stops = self._scan_spans(shard, tokens)
        offsets = (document_starts - tokens.starts[:-1])[tokens.find_text_indices(starts)]
        return starts + offsets, stops + offsets

    def _scan_spans(self, shard: Shard, tokens: Tokens) -> tuple[IntArray, IntArray]:
        """Return the ascending starts and stops in `tokens`, without nested matches."""
        word_ids = shard.get_word_ids(self._patterns.vocabulary)
        if (
            isinstance(tokens.stream, PackedIntArray)
            and self._trie.max_phrase_length == 1
            and not self._trie.has_wildcards
        ):
            type_mask = np.isin(tokens.type_word_ids, word_ids[self._phrases.values], kind="table")
            starts = tokens.stream.find_positions(type_mask)
            return starts, starts + 1
        # With fewer tokens than types, the scan would spend most of its time on lookup tables.
        if len(tokens.stream) < len(tokens.type_word_ids):
            tokens, word_ids = _prune_vocabulary(tokens, word_ids)
        phrase_ids, starts = find_occurrences(tokens, self._trie, word_ids)
        phrase_lengths = self._phrases.lengths
        if len(phrase_lengths) > 1:
            # All the phrases belong to pattern 0.
            phrase_patterns = RaggedArray.from_matrix(np.zeros((len(phrase_lengths), 1), int))
            match_filter = NestedMatchFilter(phrase_lengths, phrase_patterns, pattern_count=1)
            outermost_indices = match_filter.select_outermost(phrase_ids, starts)
            phrase_ids, starts = phrase_ids[outermost_indices], starts[outermost_indices]
        return starts, starts + phrase_lengths[phrase_ids]

    @cached_property
    def _trie(self) -> PhraseTrie:
        return PhraseTrie(self._patterns.vocabulary, self._phrases)


def extract_excerpts(shard: Shard, corpus_positions: IntArray, lengths: list[int]) -> list[str]:
    """Return the text of each of `lengths` words from each of `corpus_positions` in `shard`.

    Excerpts that contain a break are omitted.
    """
    positions = corpus_positions[shard.find_position_slice(corpus_positions)] - shard.token_offset
    starts, span_lengths = np.repeat(positions, len(lengths)), np.tile(lengths, len(positions))
    is_inside = starts + span_lengths <= shard.token_count
    starts, span_lengths = starts[is_inside], span_lengths[is_inside]
    tokens = shard.tokens
    has_break = tokens.gather_word_ids(starts, span_lengths).contains(BREAK_ID)
    stops = starts + span_lengths
    return list(tokens.get_span_texts(starts[~has_break], stops[~has_break]).to_pylist())


def _prune_vocabulary(tokens: Tokens, word_ids: IntArray) -> tuple[Tokens, IntArray]:
    """Renumber both arguments over `word_ids`, the break and one id for all other words."""
    old_stream = tokens.word_ids
    retained_ids = np.unique(np.append(word_ids[word_ids != UNKNOWN_ID], BREAK_ID))
    other_word_id = len(retained_ids)
    stream = retained_ids.searchsorted(old_stream)
    stream[retained_ids[stream.clip(max=other_word_id - 1)] != old_stream] = other_word_id
    new_word_ids = np.where(word_ids == UNKNOWN_ID, UNKNOWN_ID, retained_ids.searchsorted(word_ids))
    size = other_word_id + 1
    new_tokens = replace(
        tokens, stream=stream, type_word_ids=np.arange(size), vocabulary=pa.nulls(size)
    )
    return new_tokens, new_word_ids

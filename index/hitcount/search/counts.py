"""Count a batch of phrases and conjunctions in every shard, by the cheaper route for each phrase.

The planner chooses between Lucene and the scan, as a database chooses between an index and a table
scan. Both return the same counts. Lucene's cost grows with each phrase; the scan's hardly does.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from hitcount import parallel
from hitcount.arrays import BoolArray, IntArray, RaggedArray
from hitcount.jit import compile_kernel
from hitcount.search import scan
from hitcount.search.intersections import BITSET_DENSITY_DIVISOR, compute_intersection_sizes
from hitcount.search.trie import PhraseTrie
from hitcount.storage.lucene import MAX_EXACT_TERM_FREQUENCY
from hitcount.storage.shard import Shard
from hitcount.tokenizer.tokens import WILDCARD_ID

ALWAYS_LUCENE_MAX_PHRASES = 10  # a list of up to this many multiword phrases is not planned
# Approximate costs, in nanoseconds. Near the break-even point, either route is acceptable.
_LUCENE_COST_PER_QUERY = 15_000
_LUCENE_COST_PER_POSITION = 12
_SCAN_COST_PER_TOKEN = 3

_EMPTY_POSTINGS = RaggedArray.from_rows([[]])
# Below this product of phrases and shards, starting workers costs more than it saves.
_PARALLEL_THRESHOLD = 400


class QueryCounts(NamedTuple):
    """The counts of a batch of phrases and of its conjunctions, if it has any."""

    document_counts: IntArray  # per phrase
    occurrence_counts: IntArray  # per phrase
    # Per conjunction: the number of documents that contain all of its phrases.
    joint_counts: IntArray = np.zeros(0, int)

    def take_phrases(self, phrase_indices: IntArray) -> "QueryCounts":
        """Return the counts of `phrase_indices`, with the same joint counts."""
        return QueryCounts(
            self.document_counts[phrase_indices],
            self.occurrence_counts[phrase_indices],
            self.joint_counts,
        )


@dataclass(frozen=True)
class PhraseBatch:
    """Distinct phrases, prepared once for all shards. Each array has an entry per phrase."""

    trie: PhraseTrie
    nodes: IntArray
    phrases: RaggedArray
    needs_postings: BoolArray  # the phrase's documents are needed, not only their count
    is_condition: BoolArray

    @classmethod
    def from_phrases(
        cls,
        vocabulary: pa.Array,
        phrases: RaggedArray,
        postings_rows: IntArray,
        condition_rows: IntArray,
    ) -> tuple["PhraseBatch", IntArray]:
        """Deduplicate `phrases`, and return the batch and each row's index in it.

        `postings_rows` are the rows that need postings, and `condition_rows` those of conditions.
        """
        trie = PhraseTrie(vocabulary, phrases)
        nodes, first_rows, batch_indices = _deduplicate_nodes(trie.phrase_nodes, trie.node_count)
        needs_postings, is_condition = np.zeros((2, len(nodes)), bool)
        needs_postings[batch_indices[postings_rows]] = True
        is_condition[batch_indices[condition_rows]] = True
        batch = cls(trie, nodes, phrases.take(first_rows), needs_postings, is_condition)
        return batch, batch_indices

    @cached_property
    def is_single_word(self) -> BoolArray:
        """Whether each phrase has exactly one word."""
        return np.asarray(self.phrases.lengths == 1)

    @cached_property
    def has_wildcard(self) -> BoolArray:
        """Whether each phrase contains WILDCARD_ID."""
        if not self.trie.has_wildcards:
            return np.zeros(len(self.nodes), bool)
        return self.phrases.contains(WILDCARD_ID)

    @cached_property
    def scan_candidate_masks(self) -> list[BoolArray]:
        """The groups of multiword phrases that are large enough for the planner to consider.

        Conditions form their own group, so that a few of them go to Lucene beside any batch.
        """
        is_multiword = self.phrases.lengths > 1
        masks = is_multiword & ~self.is_condition, is_multiword & self.is_condition
        return [mask for mask in masks if np.count_nonzero(mask) > ALWAYS_LUCENE_MAX_PHRASES]


def count_in_shard(shard: Shard, batch: PhraseBatch, conjunctions: RaggedArray) -> QueryCounts:
    """Return the counts in `shard`. A conjunction is a row of phrases with `needs_postings`."""
    word_ids = shard.get_word_ids(batch.trie.vocabulary)
    frequencies = shard.get_word_frequencies(word_ids)
    lucene_mask, scan_mask = _plan_query(batch, shard, frequencies)

    # Frequent words are read as bitsets. Listing their postings would take most of the time.
    word_indices = np.flatnonzero(lucene_mask & batch.is_single_word)
    min_dense_frequency = shard.document_count / BITSET_DENSITY_DIVISOR
    dense_indices = word_indices[frequencies[batch.nodes[word_indices]] >= min_dense_frequency]
    lucene_mask[dense_indices] = False
    counts, postings, set_ids = _execute_plan(
        shard, batch, word_ids, frequencies, lucene_mask, scan_mask
    )
    bitsets = shard.search_bitsets(batch.phrases.take(dense_indices), word_ids)
    counts.document_counts[dense_indices] = np.bitwise_count(bitsets).sum(axis=1)
    set_ids[dense_indices] = postings.row_count + np.arange(len(dense_indices))

    joint_counts = compute_intersection_sizes(
        postings, bitsets, conjunctions.map_values(set_ids), shard.document_count
    )
    return counts._replace(joint_counts=joint_counts)


def find_postings(
    shard: Shard, batch: PhraseBatch, word_ids: IntArray
) -> tuple[QueryCounts, RaggedArray]:
    """Return the counts in `shard`, and a row per phrase with its documents if `needs_postings`."""
    frequencies = shard.get_word_frequencies(word_ids)
    lucene_mask, scan_mask = _plan_query(batch, shard, frequencies)
    counts, postings, postings_rows = _execute_plan(
        shard, batch, word_ids, frequencies, lucene_mask, scan_mask
    )
    return counts, postings.take(postings_rows)


def _plan_query(
    batch: PhraseBatch, shard: Shard, frequencies: IntArray
) -> tuple[BoolArray, BoolArray]:
    """Return the masks of the phrases for Lucene and for the scan. The rest cannot occur.

    `frequencies` are the shard's word frequencies for the batch's vocabulary.
    """
    lucene_costs = _estimate_lucene_costs(*batch.phrases, frequencies, shard.document_count)
    # The ratio accounts for Lucene also reading the documents that are not selected.
    scan_cost = _SCAN_COST_PER_TOKEN * shard.token_count * shard.selected_ratio
    is_scanned = batch.has_wildcard
    for candidate_mask in batch.scan_candidate_masks:
        if lucene_costs.sum(where=candidate_mask) > scan_cost:
            is_scanned = is_scanned | candidate_mask
    if shard.max_document_length > MAX_EXACT_TERM_FREQUENCY:
        is_scanned = ~batch.is_single_word
    can_occur = lucene_costs > 0
    return can_occur & ~is_scanned, can_occur & is_scanned


def _execute_plan(
    shard: Shard,
    batch: PhraseBatch,
    word_ids: IntArray,
    frequencies: IntArray,
    lucene_mask: BoolArray,
    scan_mask: BoolArray,
) -> tuple[QueryCounts, RaggedArray, IntArray]:
    """Return the counts, the postings and each phrase's row in the postings.

    Row 0 is empty, and belongs to every phrase whose postings were not read.
    """
    document_counts, occurrence_counts, postings_rows = np.zeros((3, len(batch.nodes)), np.int32)
    postings_parts = [_EMPTY_POSTINGS]
    if len(indices := np.flatnonzero(scan_mask)):
        needs_postings = batch.needs_postings[indices]
        document_counts[indices], occurrence_counts[indices], postings = scan.count_by_scan(
            shard.tokens, batch.trie, word_ids, batch.nodes[indices], needs_postings
        )
        postings_rows[indices[needs_postings]] = 1 + np.arange(postings.row_count)
        postings_parts.append(postings)
    if len(indices := np.flatnonzero(lucene_mask)):
        postings, occurrence_counts[indices] = shard.search_postings(
            batch.phrases.take(indices), word_ids
        )
        document_counts[indices] = postings.lengths
        first_row = sum(part.row_count for part in postings_parts)
        postings_rows[indices] = first_row + np.arange(len(indices))
        postings_parts.append(postings)
    occurrence_counts[batch.is_single_word] = frequencies[batch.nodes[batch.is_single_word]]
    counts = QueryCounts(document_counts, occurrence_counts)
    return counts, RaggedArray.concatenate(postings_parts), postings_rows


@compile_kernel
def _estimate_lucene_costs(
    words: IntArray, starts: IntArray, frequencies: IntArray, document_count: int
) -> IntArray:
    """Return each phrase's cost in nanoseconds, or 0 if it is empty or has an unknown word.

    Lucene reads every word's positions in the documents that contain the rarest word.
    """
    costs = np.zeros(len(starts) - 1, np.int64)
    for row in range(len(costs)):
        min_frequency, position_count = document_count, 0
        for word in words[starts[row] : starts[row + 1]]:
            if word != WILDCARD_ID:
                min_frequency = min(min_frequency, frequencies[word])
                position_count += frequencies[word]
        if min_frequency and starts[row + 1] > starts[row]:
            read_cost = _LUCENE_COST_PER_POSITION * position_count * min_frequency // document_count
            costs[row] = _LUCENE_COST_PER_QUERY + read_cost
    return costs


@compile_kernel
def _deduplicate_nodes(row_nodes: IntArray, node_count: int) -> tuple[IntArray, IntArray, IntArray]:
    """Return the distinct nodes, the first row of each, and each row's index among them."""
    node_indices = np.full(node_count, -1, np.int32)
    nodes, first_rows, inverse = np.empty((3, len(row_nodes)), np.int32)
    count = 0
    for row, node in enumerate(row_nodes):
        if node_indices[node] < 0:
            nodes[count], first_rows[count], node_indices[node] = node, row, count
            count += 1
        inverse[row] = node_indices[node]
    return nodes[:count], first_rows[:count], inverse


class QueryBatch:
    """Phrases and conjunctions to count together.

    Each `add_` method takes a row per query, and returns the queries' indices in `QueryCounts`.
    """

    def __init__(self) -> None:
        self._phrase_parts: list[RaggedArray] = []
        self._conjunction_parts: list[RaggedArray] = []
        self.condition_indices: IntArray = np.zeros(0, int)

    def add_phrases(self, phrases: RaggedArray) -> IntArray:
        """Add phrases, which may repeat. An empty phrase has no occurrences."""
        return _append_rows(self._phrase_parts, phrases)

    def add_conditions(self, phrases: RaggedArray) -> IntArray:
        """Add phrases whose route is planned separately from that of the other phrases."""
        phrase_indices = self.add_phrases(phrases)
        self.condition_indices = np.append(self.condition_indices, phrase_indices)
        return phrase_indices

    def add_conjunctions(self, phrase_indices: RaggedArray) -> IntArray:
        """Add rows of phrases that a document must all contain. An empty row always matches."""
        return _append_rows(self._conjunction_parts, phrase_indices)

    @property
    def phrases(self) -> RaggedArray:
        """All phrases and conditions, in the order in which they were added."""
        return RaggedArray.concatenate(self._phrase_parts)

    @property
    def conjunctions(self) -> RaggedArray:
        """All conjunctions, in the order in which they were added."""
        return RaggedArray.concatenate(self._conjunction_parts or [RaggedArray.from_rows([])])


def execute_query(shards: Sequence[Shard], vocabulary: pa.Array, query: QueryBatch) -> QueryCounts:
    """Return the counts over `shards`. The phrases of `query` are rows of `vocabulary` indices."""
    conjunctions = query.conjunctions
    batch, batch_indices = PhraseBatch.from_phrases(
        vocabulary, query.phrases, conjunctions.values, query.condition_indices
    )
    batch_conjunctions = conjunctions.map_values(batch_indices)
    totals = sum_shard_counts(count_in_shard, shards, batch, batch_conjunctions)
    return totals.take_phrases(batch_indices)


def sum_shard_counts(
    task: Callable[..., QueryCounts], shards: Sequence[Shard], batch: PhraseBatch, *arguments: Any
) -> QueryCounts:
    """Return the sum of `task(shard, batch, *arguments)` over `shards`, as 64-bit counts."""
    results: Iterator[QueryCounts]
    if len(batch.nodes) * len(shards) < _PARALLEL_THRESHOLD and not batch.trie.has_wildcards:
        results = (task(shard, batch, *arguments) for shard in shards)
    else:
        largest_first = sorted(shards, key=lambda shard: -shard.token_count)
        task_arguments = [(shard, batch, *arguments) for shard in largest_first]
        results = parallel.run_tasks(task, task_arguments, use_threads=True)
    totals = QueryCounts(*(shard_counts.astype(np.int64) for shard_counts in next(results)))
    for result in results:
        for total_counts, shard_counts in zip(totals, result, strict=True):
            total_counts += shard_counts
    return totals


def _append_rows(parts: list[RaggedArray], rows: RaggedArray) -> IntArray:
    """Append `rows` to `parts`, and return their indices in the concatenation."""
    first_index = sum(part.row_count for part in parts)
    parts.append(rows)
    return np.arange(first_index, first_index + rows.row_count)

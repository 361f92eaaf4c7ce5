"""Expression occurrences as sets of token indices: overlap resolution and realignment."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from hitcount.arrays import (
    BoolArray,
    FloatArray,
    IntArray,
    RaggedArray,
    compute_offsets,
    concatenate_ranges,
)
from hitcount.jit import compile_kernel
from hitcount.parser import DependencyTrees
from hitcount.readers import ConlluChunk
from hitcount.tokenizer import SOFT_HYPHEN, Tokens, map_distinct_values


@dataclass(frozen=True)
class ExpressionSpans:
    """Possibly discontinuous occurrences of expressions, one per row."""

    token_indices: RaggedArray  # ascending: positions in a text, or rows of a parse
    attributes: pa.Table  # `phrase`, and any columns that a model predicts

    @property
    def first_indices(self) -> IntArray:
        """The first token index of each span."""
        return self.token_indices.get_column(0)

    @property
    def last_indices(self) -> IntArray:
        """The last token index of each span."""
        return self.token_indices.get_column(-1)

    def take(self, rows: IntArray) -> "ExpressionSpans":
        """Return the spans at `rows`."""
        return ExpressionSpans(self.token_indices.take(rows), self.attributes.take(rows))

    def sort_by_position(self) -> "ExpressionSpans":
        """Return the spans sorted by first index, then by last index."""
        return self.take(np.lexsort((self.last_indices, self.first_indices)))

    def find_contiguous_parts(self) -> tuple[RaggedArray, IntArray]:
        """Return each contiguous part's first index, grouped by span, and its last index, flat."""
        indices = self.token_indices.values
        is_part_start: BoolArray = np.diff(indices, prepend=-2) != 1
        is_part_start[self.token_indices.starts[:-1]] = True
        is_part_end = np.roll(is_part_start, -1)
        return self.token_indices.filter_values(is_part_start), indices[is_part_end]

    def realign(self, source_offsets: IntArray, target_offsets: IntArray) -> "ExpressionSpans":
        """Map the spans to another tokenization of the same text, dropping those left empty.

        Both arguments are results of `compute_nonspace_offsets`.
        """
        starts, stops = source_offsets[:, self.token_indices.values]
        starts = np.minimum(starts, stops - 1)  # the "das" of "ins" has no characters of its own
        target_starts, target_stops = target_offsets
        first_targets = target_stops.searchsorted(starts, "right")
        target_counts = np.maximum(target_starts.searchsorted(stops) - first_targets, 0)
        targets = RaggedArray(
            concatenate_ranges(first_targets, target_counts),
            compute_offsets(target_counts)[self.token_indices.starts],
        )
        is_distinct = np.diff(targets.row_ids << 32 | targets.values, prepend=-1) > 0
        has_characters = (target_stops > target_starts)[targets.values]
        spans = ExpressionSpans(
            targets.filter_values(is_distinct & has_characters), self.attributes
        )
        return spans.take(np.flatnonzero(spans.token_indices.lengths))


def collect_token_indices(positions: IntArray) -> RaggedArray:
    """Return the sorted distinct values of each row of the matrix `positions`, ignoring -1."""
    sorted_positions = np.sort(positions, axis=1)
    mask = (sorted_positions >= 0) & (np.diff(sorted_positions, prepend=-1) > 0)
    return RaggedArray.from_matrix(sorted_positions).filter_values(mask.ravel())


def compute_nonspace_offsets(text: Tokens | DependencyTrees | ConlluChunk) -> IntArray:
    """Return a (2, token_count) array of start and stop offsets, not counting whitespace.

    These are the only offsets on which a parser and the index's tokenizer agree.
    """
    if isinstance(text, DependencyTrees):
        lengths = _count_nonspace_characters(text.surface_form.values)[text.surface_form.codes]
        return _compute_adjacent_offsets(lengths)
    if isinstance(text, ConlluChunk):
        surface_forms = text.words["written"].dictionary_encode()
        lengths = map_distinct_values(_count_nonspace_characters, surface_forms)
        return _compute_adjacent_offsets(lengths)
    word_lengths, separator_lengths = (
        map_distinct_values(_count_nonspace_characters, strings)[text.stream[:]]
        for strings in (text.surface_forms, text.separators)
    )
    starts = compute_offsets(word_lengths + separator_lengths)[:-1]
    return np.stack([starts, starts + word_lengths])


def _compute_adjacent_offsets(lengths: IntArray) -> IntArray:
    offsets = compute_offsets(lengths)
    return np.stack([offsets[:-1], offsets[1:]])


def _count_nonspace_characters(texts: pa.Array) -> IntArray:
    unspaced_texts = ("".join(text.split()) for text in texts.to_pylist())
    return np.array([len(text) - text.count(SOFT_HYPHEN) for text in unspaced_texts], np.int64)


def select_max_weight_disjoint_spans(
    starts: IntArray, stops: IntArray, weights: FloatArray
) -> IntArray:
    """Return the indices of the disjoint spans with the largest total weight, in text order."""
    order = np.argsort(stops, kind="stable")
    predecessor_counts = np.searchsorted(stops[order], starts[order], "right")
    return order[_schedule_weighted_intervals(predecessor_counts, weights[order].astype(float))]


@compile_kernel
def _schedule_weighted_intervals(predecessor_counts: IntArray, weights: FloatArray) -> IntArray:
    """Solve weighted interval scheduling for spans sorted by stop.

    `predecessor_counts[i]` is the number of spans that stop by the start of span i.
    """
    best_totals = np.zeros(len(weights) + 1)
    for span, weight in enumerate(weights):
        total_with_span = best_totals[predecessor_counts[span]] + weight
        best_totals[span + 1] = max(best_totals[span], total_with_span)
    is_selected = np.zeros(len(weights), np.bool_)
    remaining_count = len(weights)
    while remaining_count:
        span = remaining_count - 1
        is_selected[span] = best_totals[span + 1] > best_totals[span]
        remaining_count = predecessor_counts[span] if is_selected[span] else span
    return np.flatnonzero(is_selected)


def select_disjoint_sets_greedily(sets: RaggedArray, order: IntArray) -> IntArray:
    """Return the rows of `sets`, in `order`, that share no value with a row selected earlier."""
    is_used = np.zeros(sets.values.max(initial=0) + 1, bool)
    return order[_compute_greedy_mask(sets.values, sets.starts, order, is_used)]


@compile_kernel
def _compute_greedy_mask(
    values: IntArray, starts: IntArray, order: IntArray, is_used: BoolArray
) -> BoolArray:
    is_selected = np.ones(len(order), np.bool_)
    for rank, row in enumerate(order):
        for index in range(starts[row], starts[row + 1]):
            is_selected[rank] &= not is_used[values[index]]
        for index in range(starts[row], starts[row + 1]):
            is_used[values[index]] |= is_selected[rank]
    return is_selected

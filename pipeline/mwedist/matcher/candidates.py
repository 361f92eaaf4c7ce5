"""Generate candidate matches: positions where all words of an expression occur near each other.

A choice is a set of forms and lemmas, any of which matches one word of an expression. An alignment
assigns a text position to each word of an expression. The callers validate the alignments.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hitcount.arrays import BoolArray, IntArray, RaggedArray, concatenate_ranges, find_last_at_most
from hitcount.jit import compile_kernel, inline_kernel
from hitcount.parser import LabelColumn
from hitcount.tokenizer import matches_regex
from mwedist.notation import Expression

# These bound the work per anchor, so that a repetitive text costs no more than any other.
_MAX_POSITIONS_PER_WORD = 4
_MAX_COMBINATIONS_PER_ANCHOR = 256
_MAX_ALIGNMENTS_PER_ANCHOR = 12

_OPTIONAL_WORD_WINDOW_SIZE = 3  # positions before a required word to search for an optional one


class WordConstraints(NamedTuple):
    """Parallel arrays that describe expression words: flat, or with one row per alignment."""

    choice_id: IntArray
    gap_type: IntArray
    max_gap: IntArray
    optional_choice_id: IntArray

    def take(self, indices: IntArray) -> "WordConstraints":
        """Return the constraints at `indices` along the first axis."""
        return WordConstraints(*(column.take(indices, axis=0) for column in self))


class _ChoiceIndex(NamedTuple):
    """An inverted index from forms, or from lemmas, to the choices that contain them."""

    terms: pa.Array
    choice_ids: RaggedArray  # one row per term
    wildcard_term_ids: IntArray

    @classmethod
    def from_choices(cls, terms_by_choice: list[tuple[str, ...]], allow_wildcards: bool) -> Self:
        term_lists = pa.array(terms_by_choice, pa.list_(pa.string()))
        encoded_terms = term_lists.flatten().dictionary_encode()
        terms = encoded_terms.dictionary
        choice_ids = RaggedArray.from_row_ids(
            encoded_terms.indices.to_numpy(),
            pc.list_parent_indices(term_lists).to_numpy(),
            len(terms),
        )
        return cls(terms, choice_ids, np.flatnonzero(matches_regex(terms, r"\*") & allow_wildcards))

    def find_posting_keys(self, column: LabelColumn) -> IntArray:
        """Return an unsorted `ChoicePostings` key for each match of a choice in `column`."""
        term_ids = pc.index_in(column.values, self.terms).fill_null(-1).to_numpy()
        codes = np.flatnonzero(term_ids >= 0)
        term_ids = term_ids[codes].astype(np.int64)
        for term_id in self.wildcard_term_ids:
            pattern = ".*".join(map(re.escape, self.terms[term_id].as_py().split("*")))
            matching_codes = np.flatnonzero(matches_regex(column.values, f"^{pattern}$"))
            codes = np.append(codes, matching_codes)
            term_ids = np.append(term_ids, np.full_like(matching_codes, term_id))
        choice_ids = self.choice_ids.take(term_ids)
        choices_by_code = RaggedArray.from_row_ids(
            codes.repeat(choice_ids.lengths), choice_ids.values, len(column.values)
        )
        return _pack_posting_keys(column.codes, choices_by_code.lengths > 0, *choices_by_code)


@dataclass(frozen=True)
class ChoicePostings:
    """The text positions that match each choice."""

    keys: IntArray  # ascending; each is choice_id << 32 | position
    choice_count: int

    def group_by_choice(self) -> RaggedArray:
        """Return one row of ascending positions per choice."""
        starts = self.keys.searchsorted(np.arange(self.choice_count + 1) << 32)
        return RaggedArray(self.keys & 0xFFFFFFFF, starts)

    def contains(self, choice_ids: IntArray, positions: IntArray) -> BoolArray:
        """Return whether each of `positions` matches the corresponding choice."""
        keys = choice_ids.astype(np.int64) << 32 | positions
        return np.asarray(self.keys.take(self.keys.searchsorted(keys), mode="clip") == keys)


@dataclass(frozen=True)
class ExpressionQuery:
    """Many expressions, each compiled to a sequence of choices."""

    forms: _ChoiceIndex
    lemmas: _ChoiceIndex
    choice_count: int
    expression_starts: IntArray  # offsets into `constraints`
    constraints: WordConstraints

    @classmethod
    def from_expressions(cls, expressions: Sequence[Expression]) -> Self:
        """Compile `expressions`, whose indices become their ids."""
        choice_ids: dict[tuple[tuple[str, ...], tuple[str, ...]], int] = {}

        def intern_choice(forms: Sequence[str], lemmas: Sequence[str] = ()) -> int:
            return choice_ids.setdefault((tuple(forms), tuple(lemmas)), len(choice_ids))

        word_rows = [
            (
                intern_choice(word.forms, word.lemmas),
                word.gap_type,
                word.max_gap,
                intern_choice(word.optional_forms),
            )
            for expression in expressions
            for word in expression.words
        ]
        columns = np.array(word_rows, np.int32).reshape(-1, len(WordConstraints._fields)).T
        return cls(
            _ChoiceIndex.from_choices([forms for forms, _ in choice_ids], allow_wildcards=True),
            _ChoiceIndex.from_choices([lemmas for _, lemmas in choice_ids], allow_wildcards=False),
            len(choice_ids),
            np.cumsum([0, *(len(expression.words) for expression in expressions)]),
            WordConstraints(*columns),
        )

    def build_postings(
        self, *form_columns: LabelColumn, lemmas: LabelColumn | None = None
    ) -> ChoicePostings:
        """Return the positions that match each choice in any of `form_columns` or in `lemmas`."""
        key_arrays = [self.forms.find_posting_keys(column) for column in form_columns]
        if lemmas:
            key_arrays.append(self.lemmas.find_posting_keys(lemmas))
        keys = np.sort(np.concatenate(key_arrays))
        return ChoicePostings(keys[np.diff(keys, prepend=-1) > 0], self.choice_count)


class Alignments(NamedTuple):
    """Candidate matches of expressions that have the same word count, one per row."""

    expression_ids: IntArray
    positions: IntArray  # one column per required word
    constraints: WordConstraints

    def take(self, rows: IntArray) -> "Alignments":
        """Return the alignments at `rows`."""
        positions = self.positions.take(rows, axis=0)
        return Alignments(self.expression_ids[rows], positions, self.constraints.take(rows))

    def find_optional_word_positions(self, postings: ChoicePostings) -> IntArray:
        """Return the position of the optional article or pronoun before each word, or -1."""
        optional_positions = np.full(self.positions.shape, -1)
        rows, columns = np.nonzero(self.constraints.max_gap)
        positions = self.positions[rows, columns]
        choice_ids = self.constraints.optional_choice_id[rows, columns]
        previous_positions = self.positions[rows, columns - 1]
        follows_previous = (columns > 0) & (previous_positions < positions)
        min_positions = np.where(follows_previous, previous_positions + 1, positions - 1).clip(0)
        for distance in range(_OPTIONAL_WORD_WINDOW_SIZE, 0, -1):  # the nearest match wins
            candidates = positions - distance
            is_match = (candidates >= min_positions) & postings.contains(choice_ids, candidates)
            optional_positions[rows[is_match], columns[is_match]] = candidates[is_match]
        return optional_positions


def iter_alignments(
    query: ExpressionQuery,
    postings: ChoicePostings,
    sentence_ids: IntArray,
    window_size: int,
    in_order: bool,
) -> Iterator[Alignments]:
    """Yield the alignments within one sentence, overlapping ones included, by word count.

    An expression's rarest word is the anchor. Every other word lies within `window_size` positions,
    plus its expected distance from the anchor, of its expected position.
    """
    positions_by_choice = postings.group_by_choice()
    word_counts = np.diff(query.expression_starts)
    for word_count in np.unique(word_counts[word_counts > 0]):
        expression_ids = np.flatnonzero(word_counts == word_count)
        word_indices = concatenate_ranges(
            query.expression_starts[expression_ids], word_counts[expression_ids]
        ).reshape(-1, word_count)
        choice_ids = query.constraints.choice_id[word_indices]
        expected_offsets = np.cumsum(query.constraints.max_gap[word_indices] + 1, axis=1)
        rarity_order = np.argsort(positions_by_choice.lengths[choice_ids], axis=1, kind="stable")
        matches = _find_alignments(
            *positions_by_choice,
            choice_ids,
            expected_offsets,
            rarity_order,
            sentence_ids,
            window_size,
            in_order,
        )
        if len(matches):
            rows, positions = matches[:, 0], matches[:, 1:].astype(np.int64)
            constraints = query.constraints.take(word_indices).take(rows)
            yield Alignments(expression_ids[rows], positions, constraints)


@compile_kernel
def _pack_posting_keys(
    codes: IntArray, has_choice: BoolArray, choice_ids: IntArray, starts: IntArray
) -> IntArray:
    keys = [np.int64(key) for key in range(0)]  # an empty list whose type numba can infer
    for position, code in enumerate(codes):
        if has_choice[code]:
            for index in range(starts[code], starts[code + 1]):
                keys.append(np.int64(choice_ids[index]) << 32 | position)
    return np.array(keys)


@compile_kernel
def _find_alignments(
    positions: IntArray,
    starts: IntArray,
    choice_ids: IntArray,
    expected_offsets: IntArray,
    rarity_order: IntArray,
    sentence_ids: IntArray,
    window_size: int,
    in_order: bool,
) -> IntArray:
    """Return one row per alignment: its row in `choice_ids`, then the position of each word."""
    word_count = choice_ids.shape[1]
    matches, match_count = np.empty((1024, word_count + 1), np.int32), 0
    nearest = np.empty((word_count, _MAX_POSITIONS_PER_WORD), np.int64)
    nearest_counts = np.empty(word_count, np.int64)
    for row in range(len(choice_ids)):
        anchor = rarity_order[row, 0]
        anchor_choice = choice_ids[row, anchor]
        for index in range(starts[anchor_choice], starts[anchor_choice + 1]):
            nearest[anchor, 0], nearest_counts[anchor], has_all_words = positions[index], 1, True
            for word in rarity_order[row, 1:]:
                choice = choice_ids[row, word]
                word_positions = positions[starts[choice] : starts[choice + 1]]
                offset = expected_offsets[row, word] - expected_offsets[row, anchor]
                nearest_counts[word] = _find_nearest_positions(
                    word_positions,
                    positions[index],
                    offset,
                    window_size,
                    sentence_ids,
                    nearest[word],
                )
                if not nearest_counts[word]:
                    has_all_words = False
                    break
            if has_all_words:
                if match_count + _MAX_ALIGNMENTS_PER_ANCHOR > len(matches):
                    matches = np.concatenate((matches, matches))
                matches[match_count : match_count + _MAX_ALIGNMENTS_PER_ANCHOR, 0] = row
                match_count += _combine_positions(
                    nearest, nearest_counts, in_order, matches[match_count:, 1:]
                )
    return matches[:match_count].copy()


@inline_kernel
def _find_nearest_positions(
    positions: IntArray,
    anchor_position: int,
    offset: int,
    window_size: int,
    sentence_ids: IntArray,
    output: IntArray,
) -> int:
    """Write the `positions` in the anchor's sentence to `output`, and return their count.

    They are ordered by distance from `anchor_position + offset`.
    """
    target = anchor_position + offset
    left = find_last_at_most(positions, target - 1, -1, len(positions))
    right, count = left + 1, 0
    distance_limit = window_size + abs(offset) + 1
    while count < _MAX_POSITIONS_PER_WORD:
        left_distance = target - positions[left] if left >= 0 else distance_limit
        right_distance = positions[right] - target if right < len(positions) else distance_limit
        if min(left_distance, right_distance) >= distance_limit:
            break
        if left_distance <= right_distance:
            position, left = positions[left], left - 1
        else:
            position, right = positions[right], right + 1
        output[count] = position
        is_same_sentence = sentence_ids[position] == sentence_ids[anchor_position]
        count += (position != anchor_position) & is_same_sentence
    return count


@inline_kernel
def _combine_positions(
    nearest: IntArray, nearest_counts: IntArray, in_order: bool, output: IntArray
) -> int:
    """Write the assignments of distinct positions to words to `output`, and return their count."""
    count = 0
    for combination in range(_MAX_COMBINATIONS_PER_ANCHOR):
        digits, is_valid = combination, True  # mixed radix, with one digit per word
        for word in range(len(nearest_counts)):
            position = output[count, word] = nearest[word, digits % nearest_counts[word]]
            digits //= nearest_counts[word]
            for previous in output[count, :word]:
                is_valid &= (previous < position) | ((previous > position) & (not in_order))
        if digits:  # overflow: every combination has been tried
            break
        count += is_valid
        if count == _MAX_ALIGNMENTS_PER_ANCHOR:
            break
    return count

"""Validate phrases and conditions, and gather the counts that the measures need in one query."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hitcount.arrays import FloatArray, IntArray, RaggedArray, compute_offsets, concatenate_ranges
from hitcount.errors import InputError, Message, Option, log
from hitcount.index import Index
from hitcount.search import QueryBatch, QueryCounts, measure_pattern_expansions
from hitcount.tokenizer import has_words, validate_phrase_lengths
from mwedist.io.in_memory import to_dataframe
from mwedist.io.readers import get_column, to_string_array
from mwedist.measures.counts import CountUnit, HitCounts, PartCounts, PhraseCounts
from mwedist.notation import expand_slot_notation

type PhrasesLike = str | Iterable[str]
type Condition = tuple[str, ...]  # phrases that a document must all contain
type _QueryExecutor = Callable[[QueryBatch], QueryCounts]

_UNIT_COST_BYTES = 50  # a plain phrase of up to this length has a cost of 1
_PATTERN_COST_FACTOR = 3  # a pattern needs the postings of every part
_NO_ROWS = RaggedArray.from_rows([])


@dataclass(frozen=True)
class Conditions:
    """The distinct conditions, and those under which each phrase is counted."""

    distinct: Sequence[Condition]
    phrase_conditions: RaggedArray  # a row of `distinct` indices per phrase


class _TokenizedConditions(NamedTuple):
    """`Conditions`, with their phrases as rows of words or slots."""

    phrases: RaggedArray
    distinct: RaggedArray  # a row of `phrases` indices per condition
    phrase_conditions: RaggedArray


@dataclass(frozen=True)
class _ResultIndices:
    """The indices in `QueryCounts` of each phrase and its parts."""

    phrases: IntArray
    words: RaggedArray
    prefixes: RaggedArray
    suffixes: RaggedArray
    word_conjunctions: IntArray

    def build_part_counts(self, unit: CountUnit, corpus_size: int, counts: IntArray) -> PartCounts:
        parts = (part.map_values(counts) for part in (self.words, self.prefixes, self.suffixes))
        return PartCounts(unit, corpus_size, counts[self.phrases], *parts)


def to_phrase_list(phrases: PhrasesLike | None) -> list[str]:
    """Return None, one phrase, or any iterable or table of phrases, as a list of strings."""
    if phrases is None:
        return []
    if isinstance(phrases, str):
        return [phrases]
    if isinstance(phrases, list | tuple) and all(type(phrase) is str for phrase in phrases):
        return list(phrases)
    column = get_column(to_dataframe(phrases, "phrase"), "phrase", None, "")
    return list(to_string_array(column).to_pylist())


def validate_and_estimate_costs(texts: pa.Array, patterns: bool = False) -> FloatArray:
    """Return each text's cost relative to a short phrase. Raise `InputError` past a size limit."""
    if patterns:
        expansion_counts, texts = measure_pattern_expansions(
            expand_slot_notation(texts.to_pylist())
        )
        cost_factors = expansion_counts * _PATTERN_COST_FACTOR
    else:
        cost_factors = np.ones(len(texts))
        validate_phrase_lengths(texts)
        _warn_ignored_wildcard(texts)
    # The total size of a phrase's prefixes and suffixes is quadratic in its length.
    relative_lengths = np.maximum(pc.binary_length(texts).to_numpy() / _UNIT_COST_BYTES, 1)
    return np.asarray(cost_factors * relative_lengths**2)


def validate_conditions(conditions: PhrasesLike | None, patterns: bool = False) -> list[str]:
    """Return `conditions` as a list, or raise `InputError` if one is too large or has no words."""
    phrases = to_phrase_list(conditions)
    if phrases:
        validate_and_estimate_costs(pa.array(phrases), patterns)
    for phrase in phrases:
        if not has_words(phrase):
            raise InputError(f'the condition "{phrase}" has no words.', value=phrase)
    return phrases


def combine_conditions(
    given: list[str], given_any: list[str], row_conditions: pa.Array
) -> Conditions:
    """Return each row's conditions: all of `given`, the row's own, and one of `given_any` in turn.

    An entry of `row_conditions` that has no words is ignored.
    """
    encoded_rows = row_conditions.dictionary_encode()
    alternatives = [[phrase] for phrase in given_any] or [[]]
    distinct = [
        (*given, *filter(has_words, [row_condition]), *alternative)
        for row_condition in encoded_rows.dictionary.to_pylist()
        for alternative in alternatives
    ]
    first_condition_ids = encoded_rows.indices.to_numpy()[:, None] * len(alternatives)
    condition_ids = first_condition_ids + np.arange(len(alternatives))
    return Conditions(distinct, RaggedArray.from_matrix(condition_ids))


def gather_counts(
    index: Index,
    texts: pa.Array,
    conditions: Conditions | None = None,
    patterns: bool = False,
    include_splits: bool = True,
) -> tuple[PhraseCounts, HitCounts]:
    """Return the counts of each of `texts`, and its hit counts under each of its `conditions`.

    Without `include_splits`, prefixes and suffixes are not counted.
    """
    distinct_conditions = conditions.distinct if conditions else []
    condition_texts = [phrase for condition in distinct_conditions for phrase in condition]
    all_texts = texts
    if condition_texts:
        all_texts = pa.concat_arrays([texts, pa.array(condition_texts, texts.type)])
    if patterns:
        pattern_batch = index.parse_patterns(expand_slot_notation(all_texts.to_pylist()))
        execute, rows = partial(index.execute_pattern_query, pattern_batch), pattern_batch.rows
    else:
        tokens = index.tokenize(all_texts)
        execute, rows = partial(index.execute_query, tokens.vocabulary), tokens.to_phrases()
    tokenized_conditions = None
    if conditions:
        condition_sizes = np.array([len(condition) for condition in distinct_conditions], int)
        tokenized_conditions = _TokenizedConditions(
            phrases=rows.slice_rows(slice(len(texts), rows.row_count)),
            distinct=RaggedArray.from_lengths(condition_sizes),
            phrase_conditions=conditions.phrase_conditions,
        )
    phrases = rows.slice_rows(slice(0, len(texts)))
    return _gather_row_counts(index, execute, phrases, tokenized_conditions, include_splits)


def gather_tokenized_counts(
    index: Index, vocabulary: pa.Array, phrases: RaggedArray, condition_phrases: Sequence[str] = ()
) -> tuple[PhraseCounts, HitCounts]:
    """Return the results of `gather_counts` for `phrases`, which are rows of `vocabulary` indices.

    Every phrase is counted under each of `condition_phrases`.
    """
    condition_tokens = index.tokenize(condition_phrases)
    all_words = pa.concat_arrays([vocabulary, condition_tokens.vocabulary]).dictionary_encode()
    phrase_word_ids, condition_word_ids = np.split(all_words.indices.to_numpy(), [len(vocabulary)])
    condition_ids = np.arange(len(condition_phrases))
    conditions = _TokenizedConditions(
        phrases=condition_tokens.to_phrases().map_values(condition_word_ids),
        distinct=RaggedArray.from_matrix(condition_ids[:, None]),
        phrase_conditions=RaggedArray.from_matrix(np.tile(condition_ids, (phrases.row_count, 1))),
    )
    execute = partial(index.execute_query, all_words.dictionary)
    return _gather_row_counts(index, execute, phrases.map_values(phrase_word_ids), conditions)


def _gather_row_counts(
    index: Index,
    execute: _QueryExecutor,
    phrases: RaggedArray,
    conditions: _TokenizedConditions | None = None,
    include_splits: bool = True,
) -> tuple[PhraseCounts, HitCounts]:
    """Count `phrases`, which are rows of the words or slots that `execute` expects."""
    query = QueryBatch()
    indices = _add_phrase_queries(query, phrases, include_splits)
    hit_indices = _add_conditional_queries(query, indices, conditions) if conditions else None
    result = execute(query)

    # An empty conjunction matches every document, but a phrase without words must count 0.
    is_nonempty = phrases.lengths > 0
    counts = PhraseCounts(
        document_count=np.full(phrases.row_count, index.document_count),
        df_phrase=result.document_counts[indices.phrases],
        df_words=result.joint_counts[indices.word_conjunctions] * is_nonempty,
        by_document=indices.build_part_counts(
            CountUnit.DOCUMENTS, index.document_count, result.document_counts
        ),
        by_occurrence=indices.build_part_counts(
            CountUnit.OCCURRENCES, index.word_count, result.occurrence_counts
        ),
    )
    if not (conditions and hit_indices):
        return counts, HitCounts(_NO_ROWS.values, _NO_ROWS.values, _NO_ROWS.values)
    phrase_ids = conditions.phrase_conditions.row_ids
    return counts, HitCounts(
        document_count=result.joint_counts[hit_indices.document_count],
        df_phrase=result.joint_counts[hit_indices.df_phrase],
        df_words=result.joint_counts[hit_indices.df_words] * is_nonempty[phrase_ids],
    )


def _add_phrase_queries(
    query: QueryBatch, phrases: RaggedArray, include_splits: bool
) -> _ResultIndices:
    """Add `phrases`, their words, each one's conjunction of words, and optionally their splits."""
    phrase_indices = query.add_phrases(phrases)
    single_words = RaggedArray.from_matrix(phrases.values[:, None])
    word_indices = RaggedArray(query.add_phrases(single_words), phrases.starts)
    prefix_indices = suffix_indices = _NO_ROWS
    if include_splits:
        split_counts = np.maximum(phrases.lengths - 1, 0)
        starts = phrases.starts[:-1].repeat(split_counts)
        lengths = phrases.lengths.repeat(split_counts)
        prefix_lengths = concatenate_ranges(np.ones(phrases.row_count, int), split_counts)
        prefixes = phrases.gather_spans(starts, prefix_lengths)
        suffixes = phrases.gather_spans(starts + prefix_lengths, lengths - prefix_lengths)
        prefix_indices = RaggedArray(query.add_phrases(prefixes), compute_offsets(split_counts))
        suffix_indices = RaggedArray(query.add_phrases(suffixes), prefix_indices.starts)
    conjunction_indices = query.add_conjunctions(word_indices)
    return _ResultIndices(
        phrase_indices, word_indices, prefix_indices, suffix_indices, conjunction_indices
    )


def _add_conditional_queries(
    query: QueryBatch, indices: _ResultIndices, conditions: _TokenizedConditions
) -> HitCounts:
    """Add the conjunctions of each (phrase, condition) pair. Return their indices, not counts."""
    condition_rows = conditions.distinct.map_values(query.add_conditions(conditions.phrases))
    condition_ids = conditions.phrase_conditions.values
    phrase_ids = conditions.phrase_conditions.row_ids
    pair_conditions = condition_rows.take(condition_ids)
    pair_phrases = RaggedArray.from_matrix(indices.phrases[phrase_ids, None])
    pair_words = indices.words.take(phrase_ids)
    return HitCounts(
        document_count=query.add_conjunctions(condition_rows)[condition_ids],
        df_phrase=query.add_conjunctions(pair_conditions.concatenate_rowwise(pair_phrases)),
        df_words=query.add_conjunctions(pair_conditions.concatenate_rowwise(pair_words)),
    )


def _warn_ignored_wildcard(texts: pa.Array) -> None:
    has_asterisk = pc.match_substring(texts, "*")
    if has_asterisk.true_count:
        example = texts.filter(has_asterisk)[0].as_py()[:60]
        problem = f'The * in "{example}" is ignored.'
        log.warning(
            Message(problem, " To read it as a wildcard, add ", Option("patterns", True), ".")
        )

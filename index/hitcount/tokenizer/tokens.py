"""Tokenize texts into lossless streams of type ids.

A *token* is a break, or a *surface form* (a word as written) with the *separator* that follows
it. Its *position* is its index in the stream, its *type* is its text, and its *word* is its
normalized surface form. For speed, only distinct surface forms are normalized. Concatenating the
tokens reproduces the input exactly.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hitcount.arrays import (
    BoolArray,
    IntArray,
    RaggedArray,
    compute_offsets,
    concatenate_ranges,
    iter_batch_slices,
)
from hitcount.errors import InputError
from hitcount.jit import compile_kernel
from hitcount.packed import PackedIntArray
from hitcount.tokenizer.normalization import NormalizationOptions, split_normalized_words
from hitcount.tokenizer.orthography import (
    SENTENCE_BOUNDARY_THRESHOLD,
    map_distinct_values,
    score_sentence_boundaries,
)
from hitcount.tokenizer.scanner import attach_trailing_symbols, scan_token_types, split_token_types

# The id of the empty word. A break starts every text and follows every blank line and unambiguous
# sentence boundary, so that no phrase matches across them.
BREAK_ID = 0
UNKNOWN_ID = -1  # an out-of-vocabulary word
WILDCARD_ID = -2  # any one word, in a pattern
MAX_PHRASE_WORDS = 200
MAX_PHRASE_BYTES = 1_000_000
_ONE_EMPTY_STRING = pa.array([""])
_NO_STRINGS = pa.array([], pa.string())
_DEFAULT_NORMALIZATION = NormalizationOptions()


@dataclass(frozen=True)
class Tokens:
    """Texts as one stream of type ids, with the tables that describe each type."""

    stream: IntArray | PackedIntArray
    starts: IntArray  # the first position of each text, then the stream's length
    surface_forms: pa.DictionaryArray  # by type; empty for a break
    separators: pa.DictionaryArray  # by type: the text up to the next word
    type_word_ids: IntArray  # by type: its word's index in `vocabulary`
    vocabulary: pa.Array

    def __len__(self) -> int:
        return len(self.starts) - 1

    @property
    def word_ids(self) -> IntArray:
        """The word id at every position."""
        return self.type_word_ids[self.stream[:]]

    def to_phrases(self) -> RaggedArray:
        """Return each text as a row of word ids, without breaks."""
        word_ids = self.word_ids
        return RaggedArray(word_ids, self.starts).filter_values(word_ids != BREAK_ID)

    def join_words(self, separator: str = " ") -> pa.Array:
        """Return each text as its normalized words, joined by `separator`."""
        return self.to_phrases().join_strings(self.vocabulary, separator)

    def gather_word_ids(self, starts: IntArray, lengths: IntArray) -> RaggedArray:
        """Return the word ids of each span of positions `start:start + length`."""
        type_ids = self.stream[concatenate_ranges(starts, lengths)]
        return RaggedArray(self.type_word_ids[type_ids], compute_offsets(lengths))

    def take(self, text_indices: IntArray) -> "Tokens":
        """Return the texts at `text_indices`, sharing these type tables."""
        starts, stops = self.starts[text_indices], self.starts[text_indices + 1]
        lengths = stops - starts
        if isinstance(self.stream, PackedIntArray):
            stream = self.stream.gather_ranges(np.column_stack([starts, stops]).ravel())[:]
        else:
            stream = self.stream[concatenate_ranges(starts, lengths)]
        return replace(self, stream=stream, starts=compute_offsets(lengths))

    def find_text_indices(self, positions: IntArray) -> IntArray:
        """Return the index of the text that contains each position."""
        return np.searchsorted(self.starts, positions, "right") - 1

    def compute_character_offsets(self) -> IntArray:
        """Return each token's character offset in the concatenated texts, then their length."""
        form_lengths = map_distinct_values(pc.utf8_length, self.surface_forms)
        separator_lengths = map_distinct_values(pc.utf8_length, self.separators)
        return compute_offsets((form_lengths + separator_lengths)[self.stream[:]])

    def get_type_texts(self, type_ids: IntArray | None = None) -> pa.Array:
        """Return the text of the types `type_ids`, or of all types."""
        surface_forms, separators = self.surface_forms, self.separators
        if type_ids is not None:
            surface_forms, separators = surface_forms.take(type_ids), separators.take(type_ids)
        return pc.binary_join_element_wise(
            surface_forms.dictionary_decode(), separators.dictionary_decode(), ""
        )

    def get_span_texts(self, starts: IntArray, stops: IntArray) -> pa.Array:
        """Return the original text of each span of positions `start:stop`."""
        type_ids = self.stream[concatenate_ranges(starts, stops - starts)]
        encoded = pa.array(type_ids).dictionary_encode()
        spans = RaggedArray(encoded.indices.to_numpy(), compute_offsets(stops - starts))
        return spans.join_strings(self.get_type_texts(encoded.dictionary), "")

    def get_trimmed_span_texts(self, starts: IntArray, stops: IntArray) -> pa.Array:
        """Return the original text of each span, without its last token's separator."""
        last_forms = self.surface_forms.take(self.stream[stops - 1]).dictionary_decode()
        return pc.binary_join_element_wise(self.get_span_texts(starts, stops - 1), last_forms, "")


class _ExtraWords(NamedTuple):
    """The words after the first, for the few surface forms that have several: ½ is "1" and "2"."""

    counts: IntArray  # by surface form
    values: pa.Array


def tokenize_texts(
    texts: Iterable[str] | pa.Array, normalization: NormalizationOptions = _DEFAULT_NORMALIZATION
) -> Tokens:
    """Return the tokens of `texts`, which may be documents or queries."""
    strings = texts if isinstance(texts, pa.Array) else pa.array(texts, pa.large_string())
    return tokenize_batches([strings], normalization)[0]


def tokenize_batches(
    batches: Iterable[pa.Array], normalization: NormalizationOptions = _DEFAULT_NORMALIZATION
) -> list[Tokens]:
    """Return each batch's tokens, with shared type tables.

    Only one batch's text is in memory at a time, but the type ids of all batches are.
    """
    types, streams = scan_token_types(batches)
    surface_forms, separators = split_token_types(types)
    surface_forms, separators = attach_trailing_symbols(
        surface_forms, separators.dictionary_encode(), streams
    )
    surface_forms = surface_forms.dictionary_encode()
    words, extra_words = _normalize_forms(surface_forms.dictionary, normalization.has_dotless_i)
    boundary_scores = score_sentence_boundaries(surface_forms, separators)
    if boundary_scores or len(extra_words.values):
        extra_starts, surface_forms, separators = _append_implicit_types(
            surface_forms, separators, extra_words
        )
        end_scores, start_scores = boundary_scores or np.zeros((2, len(extra_starts) - 1), np.int8)
        # One lookup in this small table rules out most tokens.
        may_insert = (extra_starts[1:] > extra_starts[:-1]) | (end_scores > 0)
        for batch_index, (stream, starts) in enumerate(streams):
            streams[batch_index] = RaggedArray(
                *_insert_implicit_tokens(
                    stream, starts, may_insert, extra_starts, end_scores, start_scores
                )
            )
        words = pa.concat_arrays([words, extra_words.values, _ONE_EMPTY_STRING])
    # The empty word comes first, so that its id is BREAK_ID.
    encoded = pa.concat_arrays([_ONE_EMPTY_STRING, words]).dictionary_encode()
    form_word_ids, vocabulary = encoded.indices.to_numpy()[1:], encoded.dictionary
    if normalization.lemma_language:
        from hitcount.tokenizer.lemmas import lemmatize_words  # simplemma is slow to import

        lemmas = lemmatize_words(vocabulary.to_pylist(), normalization.lemma_language)
        encoded = pa.array(lemmas).dictionary_encode()
        form_word_ids, vocabulary = encoded.indices.to_numpy()[form_word_ids], encoded.dictionary
    type_word_ids = form_word_ids[surface_forms.indices.to_numpy()]
    return [
        Tokens(stream, starts, surface_forms, separators, type_word_ids, vocabulary)
        for stream, starts in streams
    ]


def lemmatize_word_array(words: pa.Array, language: str | None) -> pa.Array:
    """Return the context-free lemmas of `words`, or `words` if `language` has no dictionary."""
    if not language:
        return words
    from hitcount.tokenizer import lemmas  # simplemma is slow to import

    if not lemmas.has_lemma_dictionary(language):
        return words
    return pa.array(lemmas.lemmatize_words(words.to_pylist(), language), pa.string())


def validate_phrase_lengths(phrases: pa.Array) -> None:
    """Raise `InputError` for the first phrase over `MAX_PHRASE_WORDS` or `MAX_PHRASE_BYTES`."""
    if phrases.nbytes <= MAX_PHRASE_WORDS:
        return
    # Few phrases have enough bytes to exceed the word limit, and only those are tokenized.
    byte_counts = pc.binary_length(phrases).to_numpy()
    is_candidate = byte_counts > MAX_PHRASE_WORDS
    candidates, byte_counts = phrases.filter(is_candidate), byte_counts[is_candidate]
    for rows in iter_batch_slices(byte_counts, MAX_PHRASE_BYTES):
        batch = candidates[rows]
        # A phrase over the byte limit is alone in its batch.
        if byte_counts[rows.start] > MAX_PHRASE_BYTES:
            raise _build_length_error(batch[0], byte_counts[rows.start], "bytes", MAX_PHRASE_BYTES)
        word_counts = tokenize_texts(batch).to_phrases().lengths
        for row in np.flatnonzero(word_counts > MAX_PHRASE_WORDS):
            raise _build_length_error(batch[row], word_counts[row], "words", MAX_PHRASE_WORDS)


def _build_length_error(phrase: pa.Scalar, length: int, unit: str, limit: int) -> InputError:
    text = phrase.as_py()
    prefix = " ".join(text[:40].split())
    problem = f'the phrase "{prefix}…" has {length:,} {unit}, and the limit is {limit:,}.'
    return InputError(problem, value=text, hint="Put one phrase in each row.")


def _normalize_forms(surface_forms: pa.Array, has_dotless_i: bool) -> tuple[pa.Array, _ExtraWords]:
    """Return the first normalized word of each surface form, and the remaining words."""
    if has_dotless_i:
        surface_forms = pc.replace_substring(surface_forms, "I\u0307", "i")
        surface_forms = pc.replace_substring(surface_forms, "I", "ı")
    first_words, is_ascii = pc.ascii_lower(surface_forms), pc.string_is_ascii(surface_forms)
    extra_counts = np.zeros(len(surface_forms), np.int32)
    if not is_ascii.false_count:
        return first_words, _ExtraWords(extra_counts, _NO_STRINGS)
    is_non_ascii = pc.invert(is_ascii)
    non_ascii_forms = surface_forms.filter(is_non_ascii).to_pylist()
    word_lists = pa.array(
        [split_normalized_words(form) or [""] for form in non_ascii_forms], pa.list_(pa.string())
    )
    first_words = pc.replace_with_mask(first_words, is_non_ascii, pc.list_element(word_lists, 0))
    extra_lists = pc.list_slice(word_lists, 1)
    extra_counts[np.asarray(is_non_ascii)] = extra_lists.value_lengths()
    return first_words, _ExtraWords(extra_counts, extra_lists.flatten())


def _append_implicit_types(
    surface_forms: pa.DictionaryArray, separators: pa.DictionaryArray, extra_words: _ExtraWords
) -> tuple[IntArray, pa.DictionaryArray, pa.DictionaryArray]:
    """Append a type per extra word, then one for a break, each with its own empty surface form.

    Return `extra_starts`, and the two extended tables. The extra words of type t have the types
    `extra_starts[t]:extra_starts[t + 1]`, and the break has the type `extra_starts[-1]`.
    """
    form_ids, separator_ids = surface_forms.indices.to_numpy(), separators.indices.to_numpy()
    extras_by_type = RaggedArray.from_lengths(extra_words.counts).take(form_ids)
    extra_starts = extras_by_type.row_count + extras_by_type.starts
    implicit_form_ids = np.append(extras_by_type.values, len(extra_words.values))
    empty_separator_id = len(separators.dictionary)
    form_ids = np.append(form_ids, len(surface_forms.dictionary) + implicit_form_ids)
    separator_ids = np.append(separator_ids, np.full(len(implicit_form_ids), empty_separator_id))
    # The separator moves to the last extra word, so that it still follows all the words.
    multiword_types = np.flatnonzero(extras_by_type.lengths)
    separator_ids[extra_starts[multiword_types + 1] - 1] = separator_ids[multiword_types]
    separator_ids[multiword_types] = empty_separator_id
    empty_forms = pa.repeat("", len(extra_words.values) + 1)
    all_forms = pa.concat_arrays([surface_forms.dictionary, empty_forms])
    all_separators = pa.concat_arrays([separators.dictionary, _ONE_EMPTY_STRING])
    return (
        extra_starts,
        pa.DictionaryArray.from_arrays(form_ids.astype(np.int32), all_forms),
        pa.DictionaryArray.from_arrays(separator_ids.astype(np.int32), all_separators),
    )


@compile_kernel
def _insert_implicit_tokens(
    stream: IntArray,
    starts: IntArray,
    may_insert: BoolArray,
    extra_starts: IntArray,
    end_scores: IntArray,
    start_scores: IntArray,
) -> tuple[IntArray, IntArray]:
    """Return `stream` and `starts` with extra words, and a break at each sentence boundary.

    The other arguments are indexed by type. `_append_implicit_types` describes `extra_starts`.
    """
    capacity = len(stream)
    for type_id in stream:
        if may_insert[type_id]:
            capacity += extra_starts[type_id + 1] - extra_starts[type_id] + 1
    output, output_starts, output_size = np.empty(capacity, np.int32), np.zeros_like(starts), 0
    for text_index in range(len(starts) - 1):
        stop = starts[text_index + 1]
        for position in range(starts[text_index], stop):
            type_id = output[output_size] = stream[position]
            output_size += 1
            if may_insert[type_id]:
                for extra_type_id in range(extra_starts[type_id], extra_starts[type_id + 1]):
                    output[output_size] = extra_type_id
                    output_size += 1
                if position + 1 < stop:
                    boundary_score = end_scores[type_id] + start_scores[stream[position + 1]]
                    if boundary_score >= SENTENCE_BOUNDARY_THRESHOLD:
                        output[output_size] = extra_starts[-1]
                        output_size += 1
        output_starts[text_index + 1] = output_size
    return output[:output_size], output_starts

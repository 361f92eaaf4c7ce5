"""Match a lexicon's phrases exactly: the same words, adjacent, with the same punctuation."""

import re
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hitcount.arrays import (
    BoolArray,
    FloatArray,
    IntArray,
    RaggedArray,
    compute_offsets,
    concatenate_ranges,
    iter_batch_slices,
)
from hitcount.search import PhraseTrie, find_occurrences
from hitcount.tokenizer import (
    BREAK_ID,
    UNKNOWN_ID,
    Tokens,
    map_distinct_values,
    matches_regex,
    normalize_text,
    tokenize_texts,
)
from mwedist.features.boundary import UNSPACED_SCRIPT_PATTERN
from mwedist.spans import ExpressionSpans, select_max_weight_disjoint_spans

_WORDS_PER_BATCH = 4_000_000
_TYPOGRAPHIC_VARIANTS = {"'": "’‘ʼ`´", '"': "“”„", "-": "‐‑‒–—−", "": "\u200b"}
_ASCII_PUNCTUATION_TABLE = {
    ord(variant): replacement
    for replacement, variants in _TYPOGRAPHIC_VARIANTS.items()
    for variant in variants
}
_HYPHEN_REGEX = re.compile(r"-(?:[ \t]*[\r\n]\s*)?")
_APOSTROPHE_PATTERN = "^['’ʼ´`]$"
_CLITIC_PATTERN = "(?i)^(?:s|t|re|ve|ll|d|m)$"
_NEGATION_CLITIC_PATTERN = "^[tT]$"


class Lexicon(NamedTuple):
    """The user's phrases, by descending priority."""

    phrases: pa.Array
    priorities: FloatArray  # from 0 to 1
    is_name: BoolArray
    has_dictionary_forms: bool  # False if unknown

    def deduplicate(self) -> "Lexicon":
        """Keep each phrase's first row. Later rows would cost as much, and never win a match."""
        phrase_ids = self.phrases.dictionary_encode().indices.to_numpy()
        _, first_rows = np.unique(2 * phrase_ids + self.is_name, return_index=True)
        rows = np.sort(first_rows)
        return self._replace(
            phrases=self.phrases.take(rows),
            priorities=self.priorities[rows],
            is_name=self.is_name[rows],
        )


@dataclass(frozen=True)
class LexiconPunctuation:
    """The punctuation after each word of a lexicon, which a match must reproduce."""

    separators: pa.Array  # distinct and normalized
    separator_ids: IntArray
    is_optional: BoolArray  # "St Louis" matches "St. Louis", and "well known" "well-known"

    @classmethod
    def from_tokens(cls, tokens: Tokens, type_ids: IntArray) -> Self:
        """Build from the lexicon's `tokens` and the type of each of its words."""
        # Lists of joined tokens have an underscore for each space.
        raw_separators = pc.replace_substring(tokens.separators.dictionary, "_", " ")
        separators = _normalize_separators(raw_separators).dictionary_encode()
        raw_ids = tokens.separators.indices.to_numpy()[type_ids]
        separator_ids = separators.indices.to_numpy()[raw_ids]
        is_hyphen_or_period = matches_regex(separators.dictionary, "^[-.]$")[separator_ids]
        follows_digit = matches_regex(tokens.surface_forms, r"\d$")[type_ids]
        return cls(separators.dictionary, separator_ids, is_hyphen_or_period & ~follows_digit)

    def is_allowed(self, word_indices: IntArray, tokens: Tokens, type_ids: IntArray) -> BoolArray:
        """Return whether the separator of each of `type_ids` may follow each lexicon word."""
        text_separators = pa.DictionaryArray.from_arrays(
            tokens.separators.indices, _normalize_separators(tokens.separators.dictionary)
        )
        text_separator_ids = map_distinct_values(
            lambda values: pc.index_in(values, self.separators).fill_null(-1), text_separators
        )
        is_equal = text_separator_ids[type_ids] == self.separator_ids[word_indices]
        is_unpunctuated = matches_regex(text_separators, "^$")[type_ids]
        return np.asarray(is_equal | (is_unpunctuated & self.is_optional[word_indices]))


@dataclass(frozen=True)
class ExactMatcher:
    """Phrases compiled for exact matching."""

    phrases: pa.Array
    word_ids: RaggedArray
    trie: PhraseTrie
    equivalent_rows: RaggedArray  # for the first row with a word sequence, all rows with it
    weights: FloatArray
    punctuation: LexiconPunctuation

    @classmethod
    def from_phrases(cls, phrases: pa.Array, priorities: FloatArray) -> Self:
        """Compile `phrases`. Their `priorities`, from 0 to 1, break ties between equal lengths."""
        tokens = tokenize_texts(phrases)
        word_ids = tokens.to_phrases()
        weights = np.where(word_ids.lengths > 1, word_ids.lengths - 1 + priorities, 0)
        trie = PhraseTrie(tokens.vocabulary, word_ids)
        _, first_rows, group_ids = np.unique(
            trie.phrase_nodes, return_index=True, return_inverse=True
        )
        equivalent_rows = RaggedArray.from_row_ids(
            first_rows[group_ids], np.arange(word_ids.row_count), word_ids.row_count
        )
        word_type_ids = tokens.stream[tokens.word_ids != BREAK_ID]
        punctuation = LexiconPunctuation.from_tokens(tokens, word_type_ids)
        return cls(phrases, word_ids, trie, equivalent_rows, weights, punctuation)


def find_disjoint_exact_matches(
    tokens: Tokens, is_wrapped: BoolArray, matcher: ExactMatcher
) -> ExpressionSpans:
    """Return the non-overlapping matches with the largest total weight."""
    rows, starts, stops = find_all_exact_matches(tokens, is_wrapped, matcher)
    # Sorted by row, so that the first of two equivalent phrases is reported.
    order = np.lexsort((rows, starts))
    weights = matcher.weights[rows[order]]
    selected = order[select_max_weight_disjoint_spans(starts[order], stops[order], weights)]
    attributes = pa.table({"phrase": matcher.phrases.take(rows[selected])})
    token_indices = RaggedArray.from_ranges(starts[selected], (stops - starts)[selected])
    return ExpressionSpans(token_indices, attributes)


def find_all_exact_matches(
    tokens: Tokens, is_wrapped: BoolArray, matcher: ExactMatcher
) -> tuple[IntArray, IntArray, IntArray]:
    """Return the phrase row, start and stop of every match, overlapping ones included."""
    text_word_ids = pc.index_in(matcher.trie.vocabulary, tokens.vocabulary).fill_null(UNKNOWN_ID)
    occurrences = find_occurrences(tokens, matcher.trie, text_word_ids.to_numpy())
    equivalent_rows = matcher.equivalent_rows.take(occurrences.phrase_ids)
    rows, starts = equivalent_rows.values, occurrences.positions.repeat(equivalent_rows.lengths)
    lengths = matcher.word_ids.lengths[rows]
    stops = starts + lengths

    is_valid = lengths > 1
    # Batched to bound memory, since long matches may overlap at every word.
    for batch in iter_batch_slices(lengths, _WORDS_PER_BATCH):
        separator_counts = lengths[batch] - 1
        type_ids = tokens.stream[concatenate_ranges(starts[batch], separator_counts)]
        word_indices = concatenate_ranges(matcher.word_ids.starts[rows[batch]], separator_counts)
        is_allowed = RaggedArray(
            matcher.punctuation.is_allowed(word_indices, tokens, type_ids),
            compute_offsets(separator_counts),
        )
        is_valid[batch] &= ~is_allowed.contains(False)
    is_valid &= has_valid_boundaries(tokens, is_wrapped, starts, stops)
    return rows[is_valid], starts[is_valid], stops[is_valid]


def has_valid_boundaries(
    tokens: Tokens, is_wrapped: BoolArray, starts: IntArray, stops: IntArray
) -> BoolArray:
    """Return whether each span is within a paragraph and splits no word, number or address.

    A hyphen or an apostrophe may adjoin a span, as in "l'Union" and "New York-based".
    """
    stream = np.append(tokens.stream[:], tokens.stream[:1])  # a sentinel break after the last token
    starts_inside_word = _is_same_word(tokens, stream[starts - 1], stream[starts], _CLITIC_PATTERN)
    stops_inside_word = _is_same_word(
        tokens, stream[stops - 1], stream[stops], _NEGATION_CLITIC_PATTERN
    )
    address_counts = np.append(0, np.cumsum(_compute_address_mask(tokens, stream)))
    is_outside_address = address_counts[starts] == address_counts[stops]
    line_ends = np.flatnonzero(matches_regex(tokens.separators, r"[\r\n]")[stream[:-1]])
    paragraph_ends = line_ends[~is_wrapped[tokens.find_text_indices(line_ends)]]
    is_one_paragraph = paragraph_ends.searchsorted(starts) == paragraph_ends.searchsorted(stops - 1)
    return np.asarray(
        ~starts_inside_word & ~stops_inside_word & is_outside_address & is_one_paragraph
    )


def _is_same_word(
    tokens: Tokens, left_types: IntArray, right_types: IntArray, clitic_pattern: str
) -> BoolArray:
    """Return whether each pair of adjacent token types is written as one word or number."""
    separators, forms, word_ids = tokens.separators, tokens.surface_forms, tokens.type_word_ids
    are_words = (word_ids[left_types] != BREAK_ID) & (word_ids[right_types] != BREAK_ID)
    has_connector = matches_regex(separators, "^[.&@_]$")[left_types]
    is_number = (
        matches_regex(forms, r"\pN$")[left_types]
        & matches_regex(separators, "^[,:/]?$")[left_types]
        & matches_regex(forms, r"^\pN")[right_types]
    )
    is_contraction = (
        matches_regex(separators, _APOSTROPHE_PATTERN)[left_types]
        & matches_regex(forms, clitic_pattern)[right_types]
    )
    is_one_character = matches_regex(forms, "^$")[right_types]  # the 2 of ½ has no surface form
    return np.asarray(are_words & (has_connector | is_number | is_contraction | is_one_character))


def _compute_address_mask(tokens: Tokens, stream: IntArray) -> BoolArray:
    """Return whether each position of `stream` is in a URL or an e-mail address."""
    separators, forms = tokens.separators, tokens.surface_forms
    precedes_period = matches_regex(separators, r"^\.$")
    is_www = precedes_period & matches_regex(forms, "(?i)^www$")
    is_address_cue = (matches_regex(separators, "^(?:://|@$)") | is_www)[stream]
    precedes_path = matches_regex(separators, "^/") & matches_regex(forms, "^[a-z]{2,}$")
    is_address_cue[1:] |= precedes_period[stream[:-1]] & precedes_path[stream[1:]]
    if not is_address_cue.any():
        return np.asarray(is_address_cue)
    # In text without spaces, an address ends where the script changes.
    is_isolated = (tokens.type_word_ids == BREAK_ID) | matches_regex(forms, UNSPACED_SCRIPT_PATTERN)
    is_chunk_end = (is_isolated | matches_regex(separators, "[^!-~]"))[stream]
    chunk_ids = np.cumsum(is_isolated[stream] | np.roll(is_chunk_end, 1))
    return np.isin(chunk_ids, chunk_ids[is_address_cue])


def _normalize_separators(separators: pa.Array) -> pa.Array:
    return pa.array(map(_normalize_separator, separators.to_pylist()), pa.string())


def _normalize_separator(separator: str) -> str:
    """Remove whitespace and typographic variation. A spaced dash becomes "--", not a hyphen."""
    normalized = normalize_text(separator.translate(_ASCII_PUNCTUATION_TABLE))
    punctuation = "".join(normalized.split())
    is_dash = punctuation == "-" and not _HYPHEN_REGEX.fullmatch(normalized)
    return "--" if is_dash else punctuation

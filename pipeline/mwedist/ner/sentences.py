"""A batch of sentences, with their tokens' offsets, case and corpus statistics.

A token here is one of `segmentation`, so it may cover several of the index's words, or none.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from hitcount.arrays import BoolArray, FloatArray, IntArray, RaggedArray
from hitcount.index import Index
from hitcount.readers import Document
from hitcount.tokenizer import matches_regex
from mwedist.features.context_stats import gather_boundary_stats
from mwedist.ner.segmentation import segment_documents

MAX_NAME_TOKENS = 12
PROPER_NOUN_THRESHOLD = 0.9  # the capitalization ratio that separates proper from common nouns
_TRUECASE_THRESHOLD = 0.6  # the capitalization ratio from which a single-case word is capitalized


class TokenKind(IntEnum):
    """The orthographic class of a token. The kinds from `NUMBER` up can start a name."""

    PUNCTUATION = 0
    LOWERCASE = 1
    NUMBER = 2
    CAPITALIZED = 3


# The first match decides. A token that matches none is punctuation.
_PATTERNS_BY_KIND = {
    TokenKind.CAPITALIZED: r"^(?:\p{Ll}{1,3}[-'’]?)?[\p{Lu}\p{Lt}]",
    TokenKind.NUMBER: r"^\pN",
    TokenKind.LOWERCASE: r"^\pL",
}


class TokenSpans(NamedTuple):
    """Ranges of tokens, each within a sentence."""

    starts: IntArray
    stops: IntArray

    @property
    def lengths(self) -> IntArray:
        """The number of tokens in each span."""
        return self.stops - self.starts

    def take(self, rows: IntArray | BoolArray) -> "TokenSpans":
        """Return the spans that `rows` selects."""
        return TokenSpans(self.starts[rows], self.stops[rows])


@dataclass(frozen=True)
class TypeTable:
    """The distinct tokens of a batch. Copies of the batch share it, and so its corpus lookups."""

    index: Index
    texts: pa.Array

    @cached_property
    def tokenized(self) -> tuple[pa.Array, RaggedArray]:
        """A vocabulary of the index's words, and each type's word ids in it."""
        tokens = self.index.tokenize(self.texts)
        return tokens.vocabulary, tokens.to_phrases()

    @cached_property
    def boundary_stats(self) -> pd.DataFrame:
        """The boundary statistics and `frequency` of each type in the corpus."""
        return gather_boundary_stats(self.index, *self.tokenized)

    @cached_property
    def surface_kinds(self) -> IntArray:
        """The `TokenKind` of each type, as it is written."""
        masks = [matches_regex(self.texts, pattern) for pattern in _PATTERNS_BY_KIND.values()]
        return np.select(masks, list(_PATTERNS_BY_KIND), TokenKind.PUNCTUATION)


@dataclass(frozen=True)
class SentenceBatch:
    """The tokens of several documents. Every array is by token, unless it says otherwise."""

    type_table: TypeTable
    type_ids: IntArray
    offsets: IntArray  # each token's start and end in its document, in characters
    document_ids: IntArray
    sentence_ids: IntArray
    should_truecase_lowercase: bool
    assigned_kinds: IntArray | None = None  # if set, replaces the inferred kinds

    def __len__(self) -> int:
        return len(self.type_ids)

    @property
    def index(self) -> Index:
        """The corpus that the statistics come from."""
        return self.type_table.index

    @property
    def types(self) -> pa.Array:
        """The text of each type."""
        return self.type_table.texts

    @property
    def vocabulary(self) -> pa.Array:
        """The words that `word_ids` refer to."""
        return self.type_table.tokenized[0]

    @property
    def boundary_stats(self) -> pd.DataFrame:
        """The boundary statistics and `frequency` of each type in the corpus."""
        return self.type_table.boundary_stats

    @cached_property
    def word_ids(self) -> RaggedArray:
        """The index's words in each token."""
        return self.type_table.tokenized[1].take(self.type_ids)

    @cached_property
    def is_sentence_start(self) -> BoolArray:
        """Whether the token is the first of its sentence, ignoring punctuation."""
        is_word = (self.type_table.surface_kinds != TokenKind.PUNCTUATION)[self.type_ids]
        positions = np.flatnonzero(is_word)
        is_start = np.zeros(len(self), bool)
        is_start[positions[np.diff(self.sentence_ids[positions], prepend=-1) > 0]] = True
        return is_start

    @cached_property
    def kinds(self) -> IntArray:
        """Each token's `TokenKind`. In a sentence that is all in one case, the corpus decides."""
        if self.assigned_kinds is not None:
            return self.assigned_kinds
        kinds = self.type_table.surface_kinds[self.type_ids]
        is_alphabetic = np.isin(kinds, (TokenKind.LOWERCASE, TokenKind.CAPITALIZED))
        word_counts = np.bincount(self.sentence_ids, is_alphabetic)
        lowercase_counts = np.bincount(self.sentence_ids, self.matches_regex(r"\p{Ll}"))
        is_single_case = (lowercase_counts == 0) & (word_counts > 1)
        if self.should_truecase_lowercase:
            is_non_initial_capital = (kinds == TokenKind.CAPITALIZED) & ~self.is_sentence_start
            is_single_case |= np.bincount(self.sentence_ids, is_non_initial_capital) == 0
        # A word that the corpus lacks is probably a name, but is useless as a question's condition.
        unseen_ratio = 0.0 if self.should_truecase_lowercase else 1.0
        ratios = np.nan_to_num(self.capitalization_ratio, nan=unseen_ratio)
        corpus_kinds = np.where(
            ratios < _TRUECASE_THRESHOLD, TokenKind.LOWERCASE, TokenKind.CAPITALIZED
        )
        return np.where(is_single_case[self.sentence_ids] & is_alphabetic, corpus_kinds, kinds)

    @cached_property
    def capitalization_ratio(self) -> FloatArray:
        """How often the corpus capitalizes the token in mid-sentence; NaN if it is never there."""
        return compute_capitalization_ratio(self.boundary_stats)[self.type_ids]

    @cached_property
    def is_given_name(self) -> BoolArray:
        """Whether the corpus capitalizes the token, and usually the next word too."""
        is_proper_noun = self.capitalization_ratio > PROPER_NOUN_THRESHOLD
        return np.asarray(is_proper_noun & (self.get_token_stat("capital_after") > 0.5))

    @property
    def is_connector(self) -> BoolArray:
        """Whether the token is lowercase, between two capitalized tokens of its sentence."""
        is_capitalized = self.kinds == TokenKind.CAPITALIZED
        is_between = self.shift_mask(is_capitalized, -1) & self.shift_mask(is_capitalized, 1)
        return np.asarray(is_between & (self.kinds == TokenKind.LOWERCASE))

    @property
    def is_letter(self) -> BoolArray:
        """Whether the token is a single letter, optionally with a clitic as in "I'm"."""
        return self.matches_regex(r"^\pL(?:['’]\p{Ll}+)?$")

    @property
    def has_inner_capital(self) -> BoolArray:
        """Whether the token is like "iPhone": a name with a low `capitalization_ratio`."""
        return self.matches_regex(r"^\p{Ll}+\p{Lu}")

    def with_kind(self, positions: IntArray, kind: TokenKind) -> "SentenceBatch":
        """Return a copy in which the tokens at `positions` have `kind`."""
        kinds = self.kinds.copy()
        kinds[positions] = kind
        return replace(self, assigned_kinds=kinds)

    def matches_regex(self, pattern: str) -> BoolArray:
        """Return whether each token's text matches `pattern`."""
        return matches_regex(self.types, pattern)[self.type_ids]

    def shift_mask(self, mask: BoolArray, offset: int) -> BoolArray:
        """Return `mask[position + offset]` for each position, or false outside its sentence."""
        positions = np.arange(len(self))
        return np.roll(mask, -offset) & self.is_same_sentence(positions, positions + offset)

    def is_same_sentence(self, positions: IntArray, other_positions: IntArray) -> BoolArray:
        """Return whether both positions of each pair are in bounds and in one sentence."""
        is_in_bounds = np.minimum(positions, other_positions) >= 0
        is_in_bounds &= np.maximum(positions, other_positions) < len(self)
        sentence_ids = self.sentence_ids.take(positions, mode="clip")
        other_sentence_ids = self.sentence_ids.take(other_positions, mode="clip")
        return np.asarray(is_in_bounds & (sentence_ids == other_sentence_ids))

    def is_pronoun(self, spans: TokenSpans) -> BoolArray:
        """Return whether each span's only capital is that of "I" or "I'm", which is not a name."""
        name_token_counts = self.count_in_spans(spans, self.kinds >= TokenKind.NUMBER)
        return np.asarray(self.is_letter[spans.starts] & (name_token_counts == 1))

    def get_token_texts(self, positions: IntArray) -> list[str]:
        """Return the text of the tokens at `positions`."""
        return list(self.types.take(self.type_ids[positions]).to_pylist())

    def get_token_stat(self, column: str) -> FloatArray:
        """Return a column of `boundary_stats`, by token."""
        return np.asarray(self.boundary_stats[column])[self.type_ids]

    def get_span_word_ids(self, spans: TokenSpans) -> RaggedArray:
        """Return each span as a phrase of ids in `vocabulary`."""
        word_offsets = self.word_ids.starts
        word_starts, word_stops = word_offsets[spans.starts], word_offsets[spans.stops]
        return self.word_ids.gather_spans(word_starts, word_stops - word_starts)

    def get_character_offsets(self, spans: TokenSpans) -> pd.DataFrame:
        """Return each span's `document`, and its `start` and `end` there in characters."""
        starts, ends = self.offsets[spans.starts, 0], self.offsets[spans.stops - 1, 1]
        return pd.DataFrame(
            {"document": self.document_ids[spans.starts], "start": starts, "end": ends}
        )

    def gather_span_boundary_stats(self, spans: TokenSpans) -> pd.DataFrame:
        """Return the boundary statistics and `frequency` of each span's phrase in the corpus."""
        return gather_boundary_stats(self.index, self.vocabulary, self.get_span_word_ids(spans))

    def count_documents(self, phrases: RaggedArray) -> IntArray:
        """Return the document frequency of `phrases`, which are rows of ids in `vocabulary`."""
        return self.index.count_phrases(self.vocabulary, phrases).document_counts

    def count_in_spans(self, spans: TokenSpans, mask: BoolArray) -> IntArray:
        """Return the number of each span's tokens that are in `mask`."""
        cumulative_counts = np.append(0, np.cumsum(mask))
        return np.asarray(cumulative_counts[spans.stops] - cumulative_counts[spans.starts])

    def find_runs(self, mask: BoolArray) -> TokenSpans:
        """Return the maximal runs of tokens in `mask`, each within a sentence."""
        follows_masked_token = np.append(False, mask[:-1] & (np.diff(self.sentence_ids) == 0))
        continues_run = mask & follows_masked_token[: len(mask)]
        ends_run = mask & ~np.append(continues_run[1:], False)[: len(mask)]
        return TokenSpans(np.flatnonzero(mask & ~continues_run), np.flatnonzero(ends_run) + 1)


def compute_capitalization_ratio(boundary_stats: pd.DataFrame) -> FloatArray:
    """Return how often each phrase starts with a capital in mid-sentence; NaN if never there."""
    mid_sentence = boundary_stats["seen"] - boundary_stats["opens_sentence"]
    return np.asarray(boundary_stats["capital_first"] / mid_sentence.where(mid_sentence > 1e-9))


def build_sentence_batch(
    index: Index,
    documents: Sequence[Document],
    language: str = "en",
    should_truecase_lowercase: bool = False,
) -> SentenceBatch:
    """Segment `documents` into a batch whose statistics come from `index`.

    An uppercase sentence takes its case from the corpus. With `should_truecase_lowercase`, so does
    a sentence with no capital after its first word.
    """
    tokens = segment_documents(documents, language)
    return SentenceBatch(
        TypeTable(index, tokens.types),
        tokens.type_ids,
        tokens.offsets,
        tokens.document_ids,
        tokens.sentence_ids,
        should_truecase_lowercase,
    )

"""Parse patterns, and expand them to phrases.

`*` is any one word, `...` is up to three words, `word*` is any word that matches the glob, and
`(his|her|their)` is one of the alternatives.
"""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np
import pyarrow as pa

from hitcount.arrays import BoolArray, IntArray, RaggedArray, concatenate_ranges
from hitcount.errors import InputError
from hitcount.tokenizer.normalization import NormalizationOptions, normalize_text
from hitcount.tokenizer.tokens import WILDCARD_ID, tokenize_texts, validate_phrase_lengths

MAX_EXPANSIONS = 10_000
MAX_EXPANDED_WORDS = 100_000
MAX_WILDCARDS = 10
MAX_GAP_WORDS = 3

type PatternSlot = tuple[tuple[int, ...], ...]  # its alternatives, each a sequence of word ids
type WordFinder = Callable[[str], list[str]]  # returns the indexed words that match a regex

# Inside parentheses, `*` is valid only as a possessor (`*'s`) or as an optional word (`(*|)`).
_ALTERNATIVE_PATTERN = r"(?:\*['’]s|[^()*|]*)"
_WORD_GLOB_PATTERN = r"(?<!\w)(?:\w+\*\w*|\*\w+)\*?"
_OPERATOR_REGEX = re.compile(
    rf"({_WORD_GLOB_PATTERN}|\*|\.\.\.|…|\(\*\|\)"
    rf"|\({_ALTERNATIVE_PATTERN}(?:\|{_ALTERNATIVE_PATTERN})+\))"
)
_MAX_QUOTED_CHARACTERS = 60


@dataclass(frozen=True)
class PatternBatch:
    """Patterns as rows of slots, just as plain phrases are rows of words."""

    vocabulary: pa.Array
    alternatives: RaggedArray  # a row of `vocabulary` indices per alternative
    slots: RaggedArray  # a row of `alternatives` indices per distinct slot
    rows: RaggedArray  # a row of `slots` indices per pattern

    @classmethod
    def parse(
        cls,
        texts: Sequence[str],
        normalization: NormalizationOptions,
        literal: bool,
        find_words: WordFinder,
    ) -> Self:
        """Parse `texts`, which must be within the limits of `measure_pattern_expansions`.

        With `literal`, they are plain phrases and no character is an operator.
        """
        find_words = cache(find_words)
        patterns = [[[text]] if literal else _split_pattern(text, find_words) for text in texts]
        for text, parts in zip(texts, patterns, strict=True):
            if math.prod(max(len(part), 1) for part in parts) > MAX_EXPANSIONS:
                cause = f"expands to over {MAX_EXPANSIONS:,} phrases."
                raise _build_pattern_error(text, cause, "Add letters.")
        alternative_texts = [text for parts in patterns for part in parts for text in part]
        tokens = tokenize_texts(alternative_texts, normalization)
        alternative_words = iter(tokens.to_phrases().to_tuples())

        def build_slots(part: list[str]) -> list[PatternSlot]:
            """Return one slot for a part with a choice, and otherwise one slot per word."""
            sequences = []
            for text in part:
                # The tokenizer drops `*`, so restore it. In plain text it is punctuation.
                wildcard_count = text.count("*") if len(part) > 1 else 0
                sequences.append((WILDCARD_ID,) * wildcard_count + next(alternative_words))
            distinct_sequences = tuple(dict.fromkeys(sequences)) or ((WILDCARD_ID,),)
            if len(distinct_sequences) > 1:
                return [distinct_sequences]
            return [((word,),) for word in distinct_sequences[0]]

        slot_ids: dict[PatternSlot, int] = {}
        rows = []
        for parts in patterns:
            slots = [slot for part in parts for slot in build_slots(part)]
            rows.append([slot_ids.setdefault(slot, len(slot_ids)) for slot in slots])
        return cls(
            vocabulary=tokens.vocabulary,
            alternatives=RaggedArray.from_rows(words for slot in slot_ids for words in slot),
            slots=RaggedArray.from_lengths(np.array(list(map(len, slot_ids)), int)),
            rows=RaggedArray.from_rows(rows),
        )

    def expand(self, slot_rows: RaggedArray) -> tuple[RaggedArray, IntArray]:
        """Return every phrase that `slot_rows` expand to, and the row of each phrase."""
        # A row's phrases are numbered in mixed radix: each slot is a digit, whose base is its
        # number of alternatives. Sums of logarithms give the per-row cumulative products.
        log_products = np.append(0, np.cumsum(np.log2(self.slots.lengths)[slot_rows.values]))
        phrase_counts = np.rint(2 ** np.diff(log_products[slot_rows.starts])).astype(int)
        log_strides = log_products[:-1] - log_products[slot_rows.starts[slot_rows.row_ids]]
        strides = np.rint(2**log_strides).astype(np.int32)
        row_ids = np.repeat(np.arange(slot_rows.row_count), phrase_counts)
        phrase_slots = slot_rows.take(row_ids)
        phrase_numbers = concatenate_ranges(np.zeros_like(phrase_counts), phrase_counts)
        digits = np.repeat(phrase_numbers, phrase_slots.lengths)
        digits //= RaggedArray(strides, slot_rows.starts).take(row_ids).values
        digits %= self.slots.lengths[phrase_slots.values]
        words = self.alternatives.take(self.slots.starts[phrase_slots.values] + digits)
        return RaggedArray(words.values, words.starts[phrase_slots.starts]), row_ids

    def can_overlap(self, slot_rows: RaggedArray) -> BoolArray:
        """Return, per row, whether a match of one of its phrases can contain that of another."""
        lengths = self.slots.map_values(self.alternatives.lengths)
        has_unequal_lengths = lengths.reduce(np.minimum) < lengths.reduce(np.maximum)
        has_wildcard = self.slots.map_values(self.alternatives.contains(WILDCARD_ID)).contains(True)
        is_ambiguous_slot = has_unequal_lengths | (has_wildcard & (self.slots.lengths > 1))
        return slot_rows.map_values(is_ambiguous_slot).contains(True)


def measure_pattern_expansions(texts: Sequence[str]) -> tuple[IntArray, pa.Array]:
    """Return each pattern's number of phrases and its longest phrase, counting a glob as one word.

    Raise `InputError` for a pattern that is malformed or exceeds a limit.
    """
    phrase_counts, longest_texts = [], []
    for text in texts:
        if text.count("*") > MAX_WILDCARDS:
            cause = f"has over {MAX_WILDCARDS} wildcards."
            raise _build_pattern_error(text, cause, "Write some of them out.")
        phrase_count, longest_alternatives = 1, []
        for part in _split_pattern(text):
            phrase_count = min(phrase_count * max(len(part), 1), MAX_EXPANSIONS + 1)
            # "x" is a placeholder, so that a wildcard is tokenized as a word.
            longest_alternatives.append(max(part, key=len, default="x").replace("*", "x"))
        phrase_counts.append(phrase_count)
        longest_texts.append(" ".join(longest_alternatives))
    expansion_counts = np.array(phrase_counts, int)
    longest_phrases = pa.array(longest_texts, pa.large_string())
    validate_phrase_lengths(longest_phrases)
    word_counts = expansion_counts * tokenize_texts(longest_phrases).to_phrases().lengths
    is_too_large = (expansion_counts > MAX_EXPANSIONS) | (word_counts > MAX_EXPANDED_WORDS)
    if is_too_large.any():
        cause = (
            f"expands to over {MAX_EXPANSIONS:,} phrases, or {MAX_EXPANDED_WORDS:,} words in all."
        )
        text = texts[int(is_too_large.argmax())]
        raise _build_pattern_error(text, cause, "Use * for a wide choice.")
    return expansion_counts, longest_phrases


def _split_pattern(text: str, find_words: WordFinder = lambda _: []) -> list[list[str]]:
    """Return the alternatives of each part of `text`: one for plain text, and none for a `*`."""
    parts = _OPERATOR_REGEX.split(text)  # plain text at even indices, operators at odd ones
    if any("|" in plain_text for plain_text in parts[::2]):
        hint = "Write alternatives as (his|her), with no * or brackets inside."
        raise _build_pattern_error(text, "is malformed.", hint)
    return [
        _expand_operator(part, find_words) if index % 2 else [part]
        for index, part in enumerate(parts)
    ]


def _expand_operator(operator: str, find_words: WordFinder) -> list[str]:
    """Return the alternatives of a gap, a wildcard, a parenthesized choice or a word glob."""
    if operator in ("...", "…"):
        return ["* " * word_count for word_count in range(MAX_GAP_WORDS + 1)]
    if operator == "*":
        return []
    if operator.startswith("("):
        return operator[1:-1].split("|")
    literals = [re.escape(normalize_text(literal)) for literal in operator.split("*")]
    # A glob without matches becomes a word that is not in the index either.
    return find_words(f"^{'.*'.join(literals)}$") or ["".join(literals)]


def _build_pattern_error(pattern: str, cause: str, hint: str) -> InputError:
    problem = f'the pattern "{pattern[:_MAX_QUOTED_CHARACTERS]}" {cause}'
    return InputError(problem, value=pattern, hint=hint)

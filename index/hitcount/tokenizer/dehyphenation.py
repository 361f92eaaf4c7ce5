"""Decide whether a line-end hyphen is a soft hyphen or part of its word.

"capi-/tal" is one word and "well-/known" is two. The evidence is how the other lines spell them.
"""

import re
from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from itertools import pairwise

from hitcount.tokenizer.normalization import SOFT_HYPHEN

type WordHalves = tuple[str, str]

_LINE_END = r"[ \t]*(?:\r{0,3}\n|\r)[ \t]*"
# One pattern per hyphen, because a search for a literal first character is many times faster.
_LINE_END_HYPHEN_PATTERNS = [re.compile(rf"{hyphen}{_LINE_END}([^\W\d_]+)") for hyphen in "-‐"]
_TRAILING_LETTERS_PATTERN = re.compile(r"[^\W\d_]+\Z")
_SPLIT_WORD_PATTERN = re.compile(rf"(?<!\w)\w+[-‐{SOFT_HYPHEN}]{_LINE_END}\w+")
_COMPOUND_PATTERN = re.compile(r"\w+(?:-\w+)*")
_MAX_FIRST_HALF_LENGTH = 40
_MIN_TYPESET_SPLITS = 5  # distinct words that a text must split to count as typeset


class HyphenationStats:
    """Counts of the words and hyphenated pairs in `texts`, excluding those split across lines."""

    def __init__(self, texts: Iterable[str]) -> None:
        text = "\n\n".join(texts)
        self._line_end_halves = set(find_line_end_hyphens(text).values())
        unsplit_text = _SPLIT_WORD_PATTERN.sub(" ", text).casefold()
        unsplit_text = unsplit_text.replace("‐", "-").replace(SOFT_HYPHEN, "")
        self._word_counts = Counter[str]()
        self._hyphenated_counts = Counter[WordHalves]()
        for compound, count in Counter(_COMPOUND_PATTERN.findall(unsplit_text)).items():
            words = compound.split("-")
            for word in words:
                self._word_counts[word] += count
            for halves in pairwise(words):
                self._hyphenated_counts[halves] += count

    def compute_join_margin(self, halves: WordHalves) -> int:
        """Return the count of `halves` as one word, minus their count with a hyphen."""
        return self._word_counts["".join(halves)] - self._hyphenated_counts[halves]

    def contains_word(self, word: str) -> bool:
        """Return whether the case-folded `word` occurs unsplit."""
        return word in self._word_counts

    @cached_property
    def is_typeset(self) -> bool:
        """Whether line-end hyphens often split words, and at least as often as compounds."""
        margins = list(map(self.compute_join_margin, self._line_end_halves))
        joined_count = sum(margin > 0 for margin in margins)
        hyphenated_count = sum(margin < 0 for margin in margins)
        return joined_count >= max(_MIN_TYPESET_SPLITS, hyphenated_count)


def find_line_end_hyphens(text: str) -> dict[int, WordHalves]:
    """Return the case-folded halves around each possible soft hyphen, by the hyphen's offset."""
    halves_by_offset = {}
    for pattern in _LINE_END_HYPHEN_PATTERNS[: 2 if "‐" in text else 1]:
        for match in pattern.finditer(text):
            offset, second_half = match.start(), match[1]
            search_start = max(offset - _MAX_FIRST_HALF_LENGTH, 0)
            letters = _TRAILING_LETTERS_PATTERN.search(text, search_start, offset)
            if letters and (second_half.islower() or (letters[0] + second_half).isupper()):
                halves_by_offset[offset] = letters[0].casefold(), second_half.casefold()
    return halves_by_offset


def should_dehyphenate(halves: WordHalves, *evidence: HyphenationStats) -> bool:
    """Return whether `halves` are one word, by their more frequent spelling in `evidence`.

    On a tie, they are one word if the text is typeset and a half does not occur alone.
    """
    if margin := sum(stats.compute_join_margin(halves) for stats in evidence):
        return margin > 0
    are_words = all(any(stats.contains_word(half) for stats in evidence) for half in halves)
    return not are_words and any(stats.is_typeset for stats in evidence)


def mark_soft_hyphens(text: str, dehyphenated_words: Iterable[str]) -> str:
    """Return `text` with a soft hyphen wherever a line end splits one of `dehyphenated_words`.

    The words are given with their hyphen, as in "capi-tal". All offsets are preserved.
    """
    words = set(dehyphenated_words)
    segments, start = [], 0
    for offset, halves in sorted(find_line_end_hyphens(text).items()):
        if "-".join(halves) in words:
            segments.append(text[start:offset])
            start = offset + 1
    return SOFT_HYPHEN.join([*segments, text[start:]])

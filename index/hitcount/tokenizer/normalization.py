"""The word rules: NFKC and case folding, split at punctuation, Han and kana by character."""

import re
import unicodedata
from typing import NamedTuple

import regex

WORD_RULES_VERSION = "nfkc-casefold-2"
UPGRADABLE_WORD_RULES_VERSIONS = ("nfkc-casefold-1",)

SOFT_HYPHEN = "\u00ad"
SINGLE_CHARACTER_WORD_PATTERN = r"[[\p{L}\p{N}]&&[\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}]]"
WORD_PATTERN = regex.compile(
    rf"{SINGLE_CHARACTER_WORD_PATTERN}\p{{M}}*"
    rf"|[\p{{L}}\p{{N}}][[\p{{L}}\p{{N}}\p{{M}}]--{SINGLE_CHARACTER_WORD_PATTERN}]*[+−#♭]*",
    regex.V1,
)
# Superscript and circled numbers, ™ and similar. NFKC would convert them to letters and digits.
FOOTNOTE_MARK_PATTERN = regex.compile(
    r"[[\p{dt=Super}--\p{L}][\p{No}&&[\u2460-\u24ff\u2776-\u2793]]]", regex.V1
)
SUPERSCRIPT_CHARACTERS = "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻"
_ASCII_ALPHANUMERIC_PATTERN = re.compile("[A-Za-z0-9]")
_POWER_PATTERN = regex.compile(rf"\d+[{SUPERSCRIPT_CHARACTERS}]+")
# Typesetting controls. A soft hyphen is removed together with the line break after it.
_INVISIBLE_PATTERN = regex.compile(rf"{SOFT_HYPHEN}\s*|[\p{{DI}}--[\u200b\p{{L}}]]", regex.V1)
# Marks that most writers omit: Hebrew, Arabic and Syriac vowels, the Arabic tatweel, and Cyrillic
# stress. U+0307 is the dot that case folding leaves of İ.
_OPTIONAL_MARK_PATTERN = regex.compile(
    r"[\p{Mn}&&[\u0591-\u05c7\u0610-\u061a\u064b-\u0652\u0656-\u065f\u0670\u06d6-\u06ed]]"
    r"|[\u0640\u0730-\u074a]|(?<=\p{Cyrillic})[\u0300\u0301]|(?<=i)\u0307",
    regex.V1,
)


class NormalizationOptions(NamedTuple):
    """An index's additions to the word rules."""

    lemma_language: str | None = None  # if set, words are replaced by their lemmas
    has_dotless_i: bool = False  # I is the capital of ı, as in Turkish


def has_words(text: str) -> bool:
    """Return whether `text` contains at least one word."""
    if (text[:1].isalpha() and text[0] != "\u0640") or _ASCII_ALPHANUMERIC_PATTERN.search(text):
        return True
    return bool(WORD_PATTERN.search(normalize_text(FOOTNOTE_MARK_PATTERN.sub("", text))))


def split_normalized_words(surface_form: str) -> list[str]:
    """Return the normalized words of `surface_form`: nearly always one, but ½ gives "1" and "2"."""
    if _POWER_PATTERN.fullmatch(surface_form):  # NFKC would convert 10⁶ to 106
        return [surface_form]
    return WORD_PATTERN.findall(normalize_text(surface_form))


def fold_case_and_apostrophes(text: str) -> str:
    """Return `text` in lowercase with ASCII apostrophes, as a parse stores its words."""
    return text.lower().replace("’", "'")


def normalize_text(text: str) -> str:
    """Return `text` in case-folded NFKC, without invisible characters and optional marks."""
    folded = unicodedata.normalize("NFKC", _INVISIBLE_PATTERN.sub("", text)).casefold()
    # Case folding can decompose characters, so NFKC is applied again.
    unmarked = _OPTIONAL_MARK_PATTERN.sub("", unicodedata.normalize("NFKC", folded))
    return unmarked.replace("ٱ", "ا").replace("♯", "#")

"""Classify surface forms and separators, and detect unambiguous sentence boundaries from them.

The boundary rule is conservative, and needs no model and no language setting.
"""

import re
from collections.abc import Callable
from enum import IntEnum

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hitcount.arrays import BoolArray, IntArray


class SeparatorType(IntEnum):
    """The class of the text between two words, from the weakest boundary to the strongest."""

    JOINED = 0  # inside an orthographic word: don't, well-known, U.S
    SPACE = 1
    LINE = 2  # a line break alone, which ends a paragraph unless the text is wrapped
    PUNCTUATION = 3
    SENTENCE = 4


# The first match applies, and the default is PUNCTUATION.
_SEPARATOR_PATTERNS = {
    SeparatorType.JOINED: r"^['’´`\-‐‑.,:&@_]$",
    SeparatorType.SPACE: r"^[\pZ\t]*$",
    SeparatorType.LINE: r"^[\pZ\s]*$",
    SeparatorType.SENTENCE: r"[.!?…][^\pZ\s]*[\pZ\s]|[。！？\r\n]",
}

# A boundary lies where a token's end score plus the next token's start score reaches this value.
SENTENCE_BOUNDARY_THRESHOLD = 3
_END_SCORE_BEFORE_CAPITAL = 1
_END_SCORE_BEFORE_ANY_WORD = 2

_NO_TERMINATOR, _PERIOD, _EXCLAMATION, _UNAMBIGUOUS = range(4)
_TERMINATOR_PATTERN = re.compile(
    r"(?s)(?:.*?(?P<unambiguous>[。！？｡।॥؟۔։።]))"
    r"|(?:.{0,8}?(?P<exclamation>[!?])[^\s,;:]{0,8}\s)"
    r"|(?:[^.]{0,8}(?P<period>\.)(?!\s?\.)[^\s,;:]{0,8}\s)"
)
_TERMINATORS_BY_GROUP = {
    "period": _PERIOD,
    "exclamation": _EXCLAMATION,
    "unambiguous": _UNAMBIGUOUS,
}
_LOWERCASE_WORD_PATTERN = r"^(?:\p{Ll}[\p{Ll}\pM\x{ad}\s]*|(?:\p{Lo}\pM*){3,})$"
# Single letters and words without a vowel also count as abbreviations: "v.", "vs.", "bzw.".
_ABBREVIATIONS = """
    al approx ave ca capt co col corp dept dir ed eds esp est etc ex excl feat fig gen gov inc incl
    lit messrs mme op pres prof rep resp rev sen trans univ viz vol
    allg ehem engl ev evtl exkl franz geb gem gest inkl insb kath lat österr sog usw
    bijv ing ir mevr apr av éd env avv dott ej lic sig sra doc hab im inż św ul esim
    акад англ гор им напр обл пос проф св см ср тов ул
"""
_ABBREVIATION_PATTERN = rf"^(?:.\pM*|[b-df-hj-np-tv-xz]+|{'|'.join(_ABBREVIATIONS.split())})$"


def classify_separators(separators: pa.Array) -> IntArray:
    """Return the `SeparatorType` of each separator, as int8."""

    def classify_distinct(values: pa.Array) -> IntArray:
        masks = [matches_regex(values, pattern) for pattern in _SEPARATOR_PATTERNS.values()]
        types = np.select(masks, list(_SEPARATOR_PATTERNS), SeparatorType.PUNCTUATION)
        return types.astype(np.int8)

    return map_distinct_values(classify_distinct, separators)


def is_capitalized(surface_forms: pa.Array) -> BoolArray:
    """Return whether each surface form starts with an uppercase letter."""
    return map_distinct_values(
        lambda values: pc.utf8_is_upper(pc.utf8_slice_codeunits(values, 0, 1)), surface_forms
    )


def matches_regex(texts: pa.Array, pattern: str) -> BoolArray:
    """Return whether each text contains a match of the RE2 `pattern`."""
    return map_distinct_values(lambda values: pc.match_substring_regex(values, pattern), texts)


def map_distinct_values(
    function: Callable[[pa.Array], IntArray | pa.Array], texts: pa.Array
) -> IntArray:
    """Return the elementwise `function(texts)`, evaluated on the dictionary if `texts` has one."""
    if isinstance(texts, pa.DictionaryArray):
        return np.asarray(function(texts.dictionary))[np.asarray(texts.indices)]
    return np.asarray(function(texts))


def score_sentence_boundaries(
    surface_forms: pa.DictionaryArray, separators: pa.DictionaryArray
) -> tuple[IntArray, IntArray] | None:
    """Return each type's sentence end and start scores, or None if no separator has a terminator.

    `.`, `!` or `?` ends a sentence after a lowercase word that is not an abbreviation, and before
    whitespace and a capital. In a script without case, any word counts as capitalized.
    """
    matches = map(_TERMINATOR_PATTERN.match, separators.dictionary.to_pylist())
    separator_terminators = [
        _TERMINATORS_BY_GROUP[str(match.lastgroup)] if match else _NO_TERMINATOR
        for match in matches
    ]
    if not any(separator_terminators):
        return None
    terminators = np.array(separator_terminators, np.int8)[separators.indices.to_numpy()]

    ambiguous_types = np.flatnonzero((terminators == _PERIOD) | (terminators == _EXCLAMATION))
    ambiguous_forms = surface_forms.take(ambiguous_types).dictionary_decode()
    has_period = terminators[ambiguous_types] == _PERIOD
    is_abbreviation = matches_regex(ambiguous_forms, _ABBREVIATION_PATTERN) & has_period
    is_lowercase = matches_regex(ambiguous_forms, _LOWERCASE_WORD_PATTERN)
    end_scores = np.zeros(len(terminators), np.int8)
    end_scores[ambiguous_types[is_lowercase & ~is_abbreviation]] = _END_SCORE_BEFORE_CAPITAL
    end_scores[terminators == _UNAMBIGUOUS] = _END_SCORE_BEFORE_ANY_WORD

    is_word = np.asarray(pc.binary_length(surface_forms.dictionary)) > 0
    has_capital = matches_regex(surface_forms.dictionary, r"^[\p{Lu}\p{Lt}\p{Lo}]")
    form_start_scores = is_word.astype(np.int8) + has_capital
    form_ids = surface_forms.indices.to_numpy()
    return end_scores * is_word[form_ids], form_start_scores[form_ids]

"""Convert text to words, for documents and queries alike. `tokens.py` defines the terms."""

from hitcount.tokenizer.normalization import (
    SOFT_HYPHEN,
    WORD_RULES_VERSION,
    fold_case_and_apostrophes,
    has_words,
    normalize_text,
)
from hitcount.tokenizer.orthography import (
    SeparatorType,
    classify_separators,
    is_capitalized,
    map_distinct_values,
    matches_regex,
)
from hitcount.tokenizer.tokens import (
    BREAK_ID,
    UNKNOWN_ID,
    WILDCARD_ID,
    Tokens,
    lemmatize_word_array,
    tokenize_texts,
    validate_phrase_lengths,
)

__all__ = [
    "BREAK_ID",
    "SOFT_HYPHEN",
    "UNKNOWN_ID",
    "WILDCARD_ID",
    "WORD_RULES_VERSION",
    "SeparatorType",
    "Tokens",
    "classify_separators",
    "fold_case_and_apostrophes",
    "has_words",
    "is_capitalized",
    "lemmatize_word_array",
    "map_distinct_values",
    "matches_regex",
    "normalize_text",
    "tokenize_texts",
    "validate_phrase_lengths",
]

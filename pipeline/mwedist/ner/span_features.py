"""The recognizer's first stage: candidate spans, and a linear model of their words and shapes.

It needs no phrase counts, so it can score every span and pass only a few to the second stage.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from hitcount.arrays import FloatArray, IntArray, compute_offsets, concatenate_ranges
from mwedist.ner.sentences import MAX_NAME_TOKENS, SentenceBatch, TokenKind, TokenSpans

# A gap is a run of tokens that are neither capitalized nor numbers.
_MAX_INNER_GAP = 4
_MAX_TRAILING_GAP = 3
_CLOSING_TOKEN_PATTERN = r"^[!)]$|^['’] ?s$"

# The strings from here on are parts of the feature names in name-shapes.json.
# Per role of a token in a span: templates, each of which conjoins attributes at token offsets.
_TEMPLATES_BY_ROLE = {
    "first": [
        *("word0", "word-1", "use0", "class-1 class0", "class0 class1", "use-1 use0"),
        *("class-2 class-1", "word0 class1", "word-1 class-2"),
    ],
    "last": [
        *("word0", "word1", "use0", "class0 class1", "class-1 class0", "class1 class2"),
        *("word0 class1", "word1 class2", "use0 use1", "ending0"),
    ],
    "inner": [
        *("word0", "class0", "word-1 class0", "class-1 class0 class1", "use-1 use0"),
        "word-1 word0",
    ],
    "only": ["use0", "class-1 class0 class1", "ending0", "word0"],
}
_MAX_TEMPLATE_OFFSET = 2
_PUNCTUATION_REPLACEMENTS = {"^['’] ?s$": "'s", "^[“”„«»]$": '"', "^[‘’]$": "'", "^[–—]$": "-"}
_LABELS_BY_KIND = {
    TokenKind.PUNCTUATION: "punctuation",
    TokenKind.LOWERCASE: "lower",
    TokenKind.NUMBER: "number",
    TokenKind.CAPITALIZED: "capital",
}
_PATTERNS_BY_SHAPE = {
    "year": r"^(?:1\d|20)\d\d$",
    "initial": r"^(?:\p{Lu}\.)+$",
    "abbreviation": r"^\p{Lu}.*\.$",
    "hyphenated": r"^\p{Lu}.*-\p{Ll}",
}
_CAPITALIZATION_BIN_EDGES = (0.1, 0.5, 0.9)
_CAPITALIZATION_BIN_LABELS = ("lower", "mostly-lower", "mostly-capital", "capital", "unseen")


@dataclass(frozen=True)
class _FeatureBlock:
    """One template's features. It adds `span_token_matrix @ weights[feature_ids]` to the logits."""

    span_token_matrix: sparse.csr_array
    feature_ids: IntArray  # by column of the matrix
    feature_names: pd.Index


def generate_candidate_spans(sentences: SentenceBatch) -> TokenSpans:
    """Return the spans that start with a capital or a number, have a capital, and no long gap."""
    kinds = np.append(sentences.kinds, TokenKind.PUNCTUATION)
    sentence_ids = np.append(sentences.sentence_ids, -1)
    is_closing_token = np.append(sentences.matches_regex(_CLOSING_TOKEN_PATTERN), False)
    # All spans grow by one token per iteration. The gap is the one at a span's current end.
    starts = np.flatnonzero(kinds >= TokenKind.NUMBER)
    gap_lengths = np.zeros(len(starts), int)
    is_gap_lowercase = np.ones(len(starts), bool)
    has_capital = np.zeros(len(starts), bool)
    starts_by_length = []
    for length in range(1, MAX_NAME_TOKENS + 1):
        last_positions = starts + length - 1
        last_kinds = kinds[last_positions]
        gap_lengths = np.where(last_kinds >= TokenKind.NUMBER, 0, gap_lengths + 1)
        is_gap_lowercase &= last_kinds == TokenKind.LOWERCASE
        is_gap_lowercase |= gap_lengths == 0
        has_capital |= last_kinds == TokenKind.CAPITALIZED
        can_end = is_gap_lowercase & (gap_lengths <= _MAX_TRAILING_GAP)
        can_end |= (gap_lengths == 1) & is_closing_token[last_positions]
        starts_by_length.append(starts[can_end & has_capital])
        can_grow = gap_lengths <= _MAX_INNER_GAP
        can_grow &= sentence_ids[last_positions + 1] == sentence_ids[starts]
        starts, gap_lengths, is_gap_lowercase, has_capital = (
            array[can_grow] for array in (starts, gap_lengths, is_gap_lowercase, has_capital)
        )
    span_starts = np.concatenate(starts_by_length)
    lengths = np.repeat(np.arange(1, MAX_NAME_TOKENS + 1), list(map(len, starts_by_length)))
    return TokenSpans(span_starts, span_starts + lengths)


def compute_span_logits(
    sentences: SentenceBatch, spans: TokenSpans, weights: dict[str, float]
) -> FloatArray:
    """Return each span's logit under `weights`, in which a missing feature weighs 0."""
    weights_by_name = pd.Series(weights, dtype=float)
    logits = np.zeros(len(spans.starts))
    for block in _iter_feature_blocks(sentences, spans):
        block_weights = weights_by_name.reindex(block.feature_names, fill_value=0).to_numpy()
        logits += block.span_token_matrix @ block_weights[block.feature_ids]
    return logits


def build_design_matrix(
    sentences: SentenceBatch, spans: TokenSpans
) -> tuple[sparse.csr_array, pd.Index]:
    """Return the matrix of spans by features for training, and the feature names."""
    blocks = list(_iter_feature_blocks(sentences, spans))
    matrices = []
    for block in blocks:
        one_hot = sparse.eye_array(len(block.feature_names), format="csr")[block.feature_ids]
        matrices.append(block.span_token_matrix @ one_hot)
    feature_names = pd.Index(np.concatenate([block.feature_names for block in blocks]))
    return sparse.hstack(matrices, format="csr"), feature_names


def _iter_feature_blocks(sentences: SentenceBatch, spans: TokenSpans) -> Iterator[_FeatureBlock]:
    """Yield a block per role and template, and then one for the span's length."""
    attributes = _compute_token_attributes(sentences)
    lengths = spans.lengths
    ones = np.ones(len(lengths), int)
    ranges_by_role = {
        "first": (spans.starts, ones),
        "last": (spans.stops - 1, ones),
        "inner": (spans.starts + 1, lengths - 1),
        "only": (spans.starts, (lengths == 1).astype(int)),
    }
    padding = _MAX_TEMPLATE_OFFSET
    sentence_ids = np.pad(sentences.sentence_ids, padding, constant_values=-1)

    def read_attribute(term: str, positions: IntArray) -> tuple[pa.Array, IntArray]:
        """Return the labels and codes of a `term` such as "word-1"; "none" outside the sentence."""
        name = term.rstrip("-012")
        attribute, offset = attributes[name], int(term[len(name) :])
        neighbors = positions + offset + padding
        is_in_sentence = sentence_ids[neighbors] == sentence_ids[positions + padding]
        codes = np.pad(attribute.indices.to_numpy() + 1, padding)[neighbors] * is_in_sentence
        return pa.concat_arrays([pa.array(["none"]), attribute.dictionary]), codes

    for role, (range_starts, range_lengths) in ranges_by_role.items():
        positions = concatenate_ranges(range_starts, range_lengths)
        is_used = np.bincount(positions, minlength=len(sentences)) > 0
        used_positions = np.flatnonzero(is_used)
        columns = (np.cumsum(is_used) - 1)[positions]
        matrix = sparse.csr_array(
            (np.ones(len(positions)), columns, compute_offsets(range_lengths)),
            (len(lengths), len(used_positions)),
        )
        for template in _TEMPLATES_BY_ROLE[role]:
            feature_ids, labels = _factorize_combinations(
                [read_attribute(term, used_positions) for term in template.split()]
            )
            names = pc.binary_join_element_wise(f"{role} {template}:", *labels, " ")
            yield _FeatureBlock(matrix, feature_ids, pd.Index(names.to_pandas()))
    length_names = pd.Index([f"length: {length}" for length in range(MAX_NAME_TOKENS + 1)])
    yield _FeatureBlock(sparse.eye_array(len(lengths), format="csr"), lengths, length_names)


def _factorize_combinations(
    columns: list[tuple[pa.Array, IntArray]],
) -> tuple[IntArray, list[pa.Array]]:
    """Return an id per row for its combination of codes, and each column's labels by that id."""
    keys = np.zeros(len(columns[0][1]), np.int64)
    for labels, codes in columns:
        keys = keys * len(labels) + codes
    combination_ids, distinct_keys = pd.factorize(keys)
    example_rows = np.empty(len(distinct_keys), int)
    example_rows[combination_ids] = np.arange(len(combination_ids))
    return combination_ids, [labels.take(codes[example_rows]) for labels, codes in columns]


def _compute_token_attributes(sentences: SentenceBatch) -> dict[str, pa.DictionaryArray]:
    """Return each token's attributes. "class" is its shape, and "use" adds its corpus casing."""
    normalized_types = pc.replace_substring_regex(pc.utf8_lower(sentences.types), r"\d", "0")
    for pattern, replacement in _PUNCTUATION_REPLACEMENTS.items():
        normalized_types = pc.replace_substring_regex(normalized_types, pattern, replacement)

    shape_labels = [*(_LABELS_BY_KIND[kind] for kind in TokenKind), *_PATTERNS_BY_SHAPE]
    shape_ids = np.select(
        [sentences.matches_regex(pattern) for pattern in _PATTERNS_BY_SHAPE.values()],
        range(len(TokenKind), len(shape_labels)),
        sentences.kinds,
    )
    # Each punctuation mark is its own class.
    is_punctuation = sentences.kinds == TokenKind.PUNCTUATION
    class_ids = np.where(is_punctuation, len(shape_labels) + sentences.type_ids, shape_ids)
    classes = _encode_labels(
        pa.concat_arrays([pa.array(shape_labels), normalized_types]), class_ids
    )

    ratios, bin_count = sentences.capitalization_ratio, len(_CAPITALIZATION_BIN_LABELS)
    bins = np.where(np.isnan(ratios), bin_count - 1, np.digitize(ratios, _CAPITALIZATION_BIN_EDGES))
    casing_labels = [
        f"{class_label}/{bin_label}"
        for class_label in classes.dictionary.to_pylist()
        for bin_label in _CAPITALIZATION_BIN_LABELS
    ]
    casing_ids = classes.indices.to_numpy() * bin_count + bins
    return {
        "word": _encode_labels(normalized_types, sentences.type_ids),
        "ending": _encode_labels(pc.utf8_slice_codeunits(normalized_types, -3), sentences.type_ids),
        "class": classes,
        "use": _encode_labels(pa.array(casing_labels, pa.string()), casing_ids),
    }


def _encode_labels(labels: pa.Array, label_ids: IntArray) -> pa.DictionaryArray:
    """Return `labels[label_ids]`, with a dictionary that has each used label once."""
    codes, used_ids = pd.factorize(label_ids)
    used_labels = labels.take(used_ids).dictionary_encode()
    return pa.DictionaryArray.from_arrays(used_labels.indices.take(codes), used_labels.dictionary)

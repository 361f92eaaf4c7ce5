"""Language-independent features of a candidate: from its sentence, training labels and a corpus.

The feature strings and column names are stored in model files, so they must not change. In them,
"top" is the head, "rest" the other words, "kind" the POS pattern, "shape" the dependency pattern,
and "pieces" the component count.
"""

from bisect import bisect
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from hitcount.index import Index
from mwedist.discovery.ranker import compute_idiom_features_in_batches
from mwedist.features.idiomaticity import predict_idiomaticity
from mwedist.tagger.candidates import ParsedWords, TaggerCandidate, TokenIndices

type LabelCounts = dict[str, tuple[int, int]]  # positive and negative training examples, by key

# One name per field of `LabelCountKeys`, in order. The first group counts occurrences, and the
# second counts distinct expressions.
_OCCURRENCE_KEY_NAMES = ("key", "shaped", "joined")
_TYPE_KEY_NAMES = ("top", "rest")
_OCCURRENCE_KEY_COUNT = len(_OCCURRENCE_KEY_NAMES)
LABEL_COUNT_COLUMNS = [
    f"{name}_{statistic}"
    for name in (*_OCCURRENCE_KEY_NAMES, *_TYPE_KEY_NAMES)
    for statistic in ("yes", "no", "share")
]
_LABEL_COUNT_BIN_EDGES = (1, 2, 4, 8)
_POSITIVE_PSEUDO_COUNT = 0.05  # of one pseudo-example per key

CORPUS_FEATURE_BIN_WIDTHS = {
    "med": 2.5,
    "rate": 3.0,
    "preference": 2.0,
    "substitutability": 0.25,
    "literalness": 0.3,
    "idiomaticity": 0.1,
}
_MAX_GAP_FEATURE = 5  # words; longer gaps get the same features
_FUNCTION_POS_TAGS = ("det", "adp", "part", "pron", "aux")


class LabelCountKeys(NamedTuple):
    """The keys of `LabelCounts` under which a candidate is counted."""

    lemmas: str
    lemmas_with_pattern: str
    concatenated_lemmas: str  # so that "auf" and "geben" count toward "aufgeben"
    head_lemma: str
    non_head_lemmas: str

    @classmethod
    def from_candidate(cls, words: ParsedWords, candidate: TaggerCandidate) -> Self:
        """Return the keys of `candidate`."""
        head_lemma = words.lemma[candidate.head_index]
        other_lemmas = sorted(words.lemma[word] for word in candidate.non_head_indices)
        return cls(
            f"key {candidate.lemma_key}",
            f"shaped {candidate.dependency_pattern} {candidate.lemma_key}",
            f"joined {''.join(other_lemmas)}{head_lemma}",
            f"top {candidate.pos_pattern} {head_lemma}",
            f"rest {candidate.pos_pattern} {' '.join(other_lemmas)}",
        )


def extract_candidate_features(
    words: ParsedWords, candidate: TaggerCandidate, verb_lemmas: Collection[str]
) -> list[str]:
    """Return the distinct sparse features of `candidate`. `verb_lemmas` come from training."""
    context_features = _iter_context_features(words, candidate)
    lexical_features = _iter_lexical_features(words, candidate, verb_lemmas)
    return list(dict.fromkeys([*context_features, *lexical_features]))


def _iter_context_features(words: ParsedWords, candidate: TaggerCandidate) -> Iterator[str]:
    """Yield features of this occurrence: its structure, gaps, neighbors and morphology."""
    indices, head, pos = candidate.token_indices, candidate.head_index, words.pos
    pos_pattern, dependency_pattern = candidate.pos_pattern, candidate.dependency_pattern
    gap_words = [word for word in range(indices[0], indices[-1]) if word not in indices]
    gap_length = min(len(gap_words), _MAX_GAP_FEATURE)
    is_head_first = indices[0] == head
    yield f"shape {dependency_pattern}"
    yield f"kind {pos_pattern}"
    yield f"gap {gap_length}"
    yield f"gap {pos_pattern} {gap_length} {is_head_first}"
    yield f"order {dependency_pattern} {is_head_first}"
    yield f"tight {dependency_pattern} {gap_length == 0}"
    yield f"pieces {candidate.component_count} {gap_length == 0}"
    yield f"forms {' '.join(words.form[word] for word in indices)}"
    yield f"under {pos_pattern} {words.relation[head]}"
    for word in gap_words[:_MAX_GAP_FEATURE]:
        yield f"between {pos_pattern} {pos[word]}"
    sentence_id = words.sentence_ids[head]
    for side, word in (("before", indices[0] - 1), ("after", indices[-1] + 1)):
        is_in_sentence = 0 <= word < len(pos) and words.sentence_ids[word] == sentence_id
        yield f"{side} {pos_pattern} {pos[word] if is_in_sentence else ''}"
    for word in indices:
        role = f"{pos_pattern} {'top' if word == head else pos[word]}"
        for morphological_feature in words.features[word].split("|"):
            yield f"has {role} {morphological_feature}"
        yield from _iter_dependent_features(words, word, indices, role)
    for word in candidate.non_head_indices:
        yield f"inflected {pos_pattern} {pos[word]} {words.form[word] != words.lemma[word]}"
        yield f"next {pos_pattern} {pos[word]} {min(abs(word - head), 3)} {word > head}"


def _iter_dependent_features(
    words: ParsedWords, word: int, indices: TokenIndices, role: str
) -> Iterator[str]:
    """Yield features of the dependents of `word` that are outside `indices`."""
    dependents = [dependent for dependent in words.dependents[word] if dependent not in indices]
    yield f"dependents {role} {min(len(dependents), 3)}"
    for dependent in dependents:
        yield f"dependent {role} {words.relation[dependent]}"
        if words.pos[dependent] in _FUNCTION_POS_TAGS:
            yield f"dependent {role} {words.relation[dependent]} {words.lemma[dependent]}"


def _iter_lexical_features(
    words: ParsedWords, candidate: TaggerCandidate, verb_lemmas: Collection[str]
) -> Iterator[str]:
    """Yield features of the lemmas, forms and affixes of the candidate's words."""
    head_lemma, pos_pattern = words.lemma[candidate.head_index], candidate.pos_pattern
    non_heads = candidate.non_head_indices
    yield f"top {head_lemma}"
    yield f"top {pos_pattern} {head_lemma}"
    yield f"top {candidate.dependency_pattern} {head_lemma}"
    for word in non_heads:
        lemma = words.lemma[word]
        arc = words.find_internal_arc(word, candidate.token_indices)
        relation = arc[1] if arc else "none"
        yield f"word {lemma}"
        yield f"word {pos_pattern} {lemma}"
        yield f"word {relation} {lemma}"
        yield f"form {pos_pattern} {words.form[word]}"
        yield f"link {pos_pattern} {relation}"
        yield f"link {relation} {head_lemma}"
        for length in (2, 3, 4):
            yield f"ending {pos_pattern} {lemma[-length:]}"
        yield f"also a verb {pos_pattern} {lemma in verb_lemmas}"
        if len(non_heads) > 1:
            yield f"pair {head_lemma} {lemma}"
    for length in range(2, 4 if non_heads else 7):
        yield f"opening {pos_pattern} {head_lemma[:length]}"
    if not non_heads:  # a single word may be a verb with its particle attached
        for length in range(2, 7):
            yield f"opening form {words.form[candidate.head_index][:length]}"
        lengths = range(2, len(head_lemma) - 3)
        prefix_length = next((size for size in lengths if head_lemma[size:] in verb_lemmas), 0)
        yield f"holds a verb {pos_pattern} {prefix_length > 0}"
        yield f"word {head_lemma[:prefix_length]}"
        yield f"top {head_lemma[prefix_length:]}"


def count_labels(labeled_keys: Iterable[tuple[LabelCountKeys, bool]]) -> LabelCounts:
    """Count the positive and negative labels of each key, omitting keys with one negative only.

    The head and non-head keys count once per distinct expression, which is positive if any of its
    occurrences is.
    """
    counts, type_labels = Counter[tuple[str, bool]](), dict[tuple[str, str], bool]()
    for keys, label in labeled_keys:
        counts.update((key, label) for key in keys[:_OCCURRENCE_KEY_COUNT])
        for key in keys[_OCCURRENCE_KEY_COUNT:]:
            type_labels[key, keys.lemmas] = label or type_labels.get((key, keys.lemmas), False)
    counts.update((key, label) for (key, _), label in type_labels.items())
    selected_keys = {key for (key, label), count in counts.items() if label or count > 1}
    return {key: (counts[key, True], counts[key, False]) for key in sorted(selected_keys)}


def get_label_count_values(
    keys: LabelCountKeys, label_counts: LabelCounts, is_in_lexicon: bool = False
) -> list[float]:
    """Return the values of `LABEL_COUNT_COLUMNS` for `keys`.

    A phrase in the user's lexicon counts as one positive example if training never saw it.
    """
    counts = [label_counts.get(key, (0, 0)) for key in keys]
    if is_in_lexicon:
        counts[:_OCCURRENCE_KEY_COUNT] = [
            (positives, negatives) if positives or negatives else (1, 0)
            for positives, negatives in counts[:_OCCURRENCE_KEY_COUNT]
        ]
    values: list[float] = []
    for positives, negatives in counts:
        positive_ratio = (positives + _POSITIVE_PSEUDO_COUNT) / (positives + negatives + 1)
        values += positives, negatives, positive_ratio
    return values


def encode_label_count_features(candidate: TaggerCandidate, values: list[float]) -> list[str]:
    """Return sparse features that bin the `values` of `LABEL_COUNT_COLUMNS`."""
    counts = dict(zip(LABEL_COUNT_COLUMNS, values, strict=True))
    bins = {name: bisect(_LABEL_COUNT_BIN_EDGES, count) for name, count in counts.items()}
    ratio_bins = {name: int(counts[f"{name}_share"] * 5) for name in ("key", *_TYPE_KEY_NAMES)}
    is_seen = counts["key_yes"] > 0
    indices, pos_pattern = candidate.token_indices, candidate.pos_pattern
    gap_length = min(indices[-1] - indices[0] + 1 - len(indices), 4)
    return [
        f"seen {bins['key_yes']} {bins['key_no']}",
        f"seen kind {is_seen} {pos_pattern}",
        f"seen gap {is_seen} {gap_length}",
        f"seen pieces {is_seen} {candidate.component_count}",
        f"seen shaped {bins['key_yes']} {counts['shaped_yes'] > 0}",
        f"seen share {ratio_bins['key']} {pos_pattern}",
        f"seen joined {min(bins['joined_yes'], 2)} {min(bins['joined_no'], 2)} {is_seen}",
        *(f"seen {name} {bins[f'{name}_yes']} {ratio_bins[name]}" for name in _TYPE_KEY_NAMES),
        f"seen parts {pos_pattern} {bins['top_yes']} {bins['rest_yes']} {is_seen}",
    ]


def format_candidate_phrase(
    words: ParsedWords,
    candidate: TaggerCandidate,
    verb_first: bool,
    include_determiners: bool = False,
) -> str:
    """Return the dictionary form of `candidate`. A corpus query needs `include_determiners`."""
    indices = set(candidate.non_head_indices)
    if include_determiners:
        for word in candidate.non_head_indices:
            indices |= {child for child in words.dependents[word] if words.pos[child] == "det"}
    forms = [words.form[word] for word in sorted(indices - {candidate.head_index})]
    head_lemma = words.lemma[candidate.head_index]
    return " ".join([head_lemma, *forms] if verb_first else [*forms, head_lemma])


def compute_corpus_stats(phrases: pd.Series, index: Index) -> pd.DataFrame:
    """Return the columns of `CORPUS_FEATURE_BIN_WIDTHS` for `phrases`, measured in `index`."""
    codes, distinct_phrases = pd.factorize(phrases)
    stats = compute_idiom_features_in_batches(index, pd.Series(distinct_phrases, dtype="str"))
    attested_stats = stats[stats["documents"].notna()]
    stats["idiomaticity"] = pd.Series(predict_idiomaticity(attested_stats), attested_stats.index)
    stats["rate"] = np.log2((stats["documents"].fillna(0) + 0.5) * 1e6 / index.word_count)
    return stats[list(CORPUS_FEATURE_BIN_WIDTHS)].iloc[codes].set_axis(phrases.index)


def encode_corpus_features(pos_patterns: pd.Series, corpus_stats: pd.DataFrame) -> list[list[str]]:
    """Return sparse features that bin each row of `corpus_stats`."""
    names, widths = list(CORPUS_FEATURE_BIN_WIDTHS), list(CORPUS_FEATURE_BIN_WIDTHS.values())
    bins = np.floor(corpus_stats[names].to_numpy() / widths) + 0  # adding 0 turns -0.0 into 0.0
    return [
        [f"corpus {pos_pattern} {name} {value:.0f}" for name, value in zip(names, row, strict=True)]
        for pos_pattern, row in zip(pos_patterns, bins.tolist(), strict=True)
    ]

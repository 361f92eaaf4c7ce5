"""Fit a `TaggerModel`. An example's label counts come from the other folds, as on unseen text."""

from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from itertools import combinations, compress, groupby
from statistics import mode
from typing import Any

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import CountVectorizer

from hitcount.arrays import BoolArray, FloatArray, IntArray
from hitcount.errors import InputError
from hitcount.index import Index
from hitcount.parser import DependencyTrees
from mwedist.models.classifier import Classifier
from mwedist.models.metrics import compute_precision_recall_f1
from mwedist.models.train import (
    FOLD_COUNT,
    cross_fit_sparse_logistic,
    fit_boosted_trees,
    fit_sparse_logistic,
    predict_by_fold,
)
from mwedist.tagger.candidates import (
    MAX_UNSEEN_CANDIDATE_WORDS,
    ParsedWords,
    TaggerCandidate,
    TokenIndices,
    deduplicate_candidates,
    iter_known_candidates,
    iter_pattern_candidates,
)
from mwedist.tagger.cupt import AnnotatedCorpus, AnnotatedOccurrences
from mwedist.tagger.features import (
    LABEL_COUNT_COLUMNS,
    LabelCountKeys,
    compute_corpus_stats,
    count_labels,
    encode_corpus_features,
    encode_label_count_features,
    extract_candidate_features,
    format_candidate_phrase,
    get_label_count_values,
)
from mwedist.tagger.model import (
    CATEGORY_BIAS_FEATURE,
    MIN_RERANK_LOGIT,
    KnownExpression,
    TaggerModel,
    build_reranker_features,
    predict_reranked_probabilities,
    select_candidate_rows,
)

MIN_TRAINING_EXPRESSIONS = 20
MAX_CATEGORIES = 200
_MIN_PATTERN_COUNT = 2
_MIN_NESTING_RATIO = 0.02  # nested pairs per expression, from which nesting is a convention
_INITIAL_MIN_PROBABILITY = 0.3  # used to estimate F1, from which the final threshold is derived
_L2_PENALTY, _CATEGORY_L2_PENALTY = 3, 1
_SOLVER_OPTIONS = {"solver": "newton-cg", "tol": 1e-5}
_MIN_WEIGHT, _MIN_CATEGORY_WEIGHT = 0.01, 0.05  # smaller absolute weights are not stored
_RERANKER_TREE_COUNT = 100
_CATEGORY_FEATURE_PREFIXES = ("kind ", "shape ", "top ", "word ", "link ", "ending ", "opening ")


@dataclass(frozen=True)
class TrainingExamples:
    """Parallel collections with one element per candidate."""

    candidates: list[TaggerCandidate]
    sparse_features: list[list[str]]
    dense_features: pd.DataFrame
    labels: BoolArray
    folds: IntArray


def fit_tagger(gold: AnnotatedCorpus, index: Index | None) -> tuple[TaggerModel, set[TokenIndices]]:
    """Return a model fitted to `gold`, and its out-of-fold predictions.

    With an `index`, the model also uses corpus features.
    """
    words, occurrences = ParsedWords(gold.trees), gold.occurrences
    _validate_occurrences(occurrences)
    expressions = list(map(words.build_candidate, sorted(occurrences)))
    dependency_patterns = _collect_dependency_patterns(expressions)
    verb_first_patterns = _collect_verb_first_patterns(expressions)
    known_expressions = _collect_known_expressions(
        words, expressions, occurrences, verb_first_patterns
    )
    verb_lemmas = {
        lemma for lemma, pos in zip(words.lemma, words.pos, strict=True) if pos == "verb"
    }

    pattern_candidates = list(iter_pattern_candidates(words, dependency_patterns))
    forms_by_key = {key: expression.forms for key, expression in known_expressions.items()}
    candidates = deduplicate_candidates(
        pattern_candidates, iter_known_candidates(words, forms_by_key)
    )
    labeled_keys = [
        (LabelCountKeys.from_candidate(words, candidate), candidate.token_indices in occurrences)
        for candidate in candidates
    ]
    pattern_matches = {candidate.token_indices for candidate in pattern_candidates}
    examples = _build_examples(
        words, candidates, labeled_keys, pattern_matches, verb_lemmas, gold.word_offsets
    )
    if index:
        examples = _add_corpus_features(words, examples, verb_first_patterns, index)

    bias, weights, logits = _fit_first_stage(examples)
    reranker, probabilities = _fit_reranker(examples, logits)
    token_indices = [candidate.token_indices for candidate in examples.candidates]
    allows_nesting = _is_nesting_common(gold.trees, expressions)

    def predict_out_of_fold(min_probability: float) -> set[TokenIndices]:
        rows = select_candidate_rows(token_indices, probabilities, min_probability, allows_nesting)
        return {token_indices[row] for row in rows}

    predicted = predict_out_of_fold(_INITIAL_MIN_PROBABILITY)
    correct_count = len(predicted & occurrences.keys())
    initial_f1 = compute_precision_recall_f1(correct_count, len(predicted), len(occurrences))["f"]
    # The threshold that maximizes F1 is about half of that F1.
    min_probability = round(max(0.45 * initial_f1, 0.2), 3)

    category_weights = _fit_category_weights(
        [extract_candidate_features(words, expression, verb_lemmas) for expression in expressions],
        [occurrences[expression.token_indices] for expression in expressions],
    )
    model = TaggerModel(
        language=gold.language,
        uses_corpus=index is not None,
        allows_nesting=allows_nesting,
        min_probability=min_probability,
        dependency_patterns=sorted(dependency_patterns),
        verb_first_pos_patterns=sorted(verb_first_patterns),
        verb_lemmas=sorted(verb_lemmas),
        known_expressions=known_expressions,
        label_counts=count_labels(labeled_keys),
        bias=bias,
        weights=weights,
        category_weights=category_weights,
        reranker=reranker,
    )
    return model, predict_out_of_fold(min_probability)


def _validate_occurrences(occurrences: AnnotatedOccurrences) -> None:
    if len(occurrences) < MIN_TRAINING_EXPRESSIONS:
        raise InputError(
            f"training needs at least {MIN_TRAINING_EXPRESSIONS} annotated expressions, "
            f"got {len(occurrences)}."
        )
    if (category_count := len(set(occurrences.values()))) > MAX_CATEGORIES:
        raise InputError(
            f"the annotations have {category_count:,} categories, "
            f"and the limit is {MAX_CATEGORIES}.",
            hint="Label each expression with its class, such as VID, not with a unique name.",
        )


def _collect_dependency_patterns(expressions: list[TaggerCandidate]) -> set[str]:
    """Return the recurring patterns of the short, connected `expressions`."""
    pattern_counts = Counter(
        expression.dependency_pattern
        for expression in expressions
        if expression.component_count == 1
        and len(expression.token_indices) <= MAX_UNSEEN_CANDIDATE_WORDS
    )
    return {pattern for pattern, count in pattern_counts.items() if count >= _MIN_PATTERN_COUNT}


def _collect_verb_first_patterns(expressions: list[TaggerCandidate]) -> set[str]:
    """Return the POS patterns whose head comes first in at least half of the occurrences."""
    votes = Counter[str]()
    for expression in expressions:
        is_head_first = expression.token_indices[0] == expression.head_index
        votes[expression.pos_pattern] += 1 if is_head_first else -1
    return {pos_pattern for pos_pattern, margin in votes.items() if margin >= 0}


def _collect_known_expressions(
    words: ParsedWords,
    expressions: list[TaggerCandidate],
    occurrences: AnnotatedOccurrences,
    verb_first_patterns: set[str],
) -> dict[str, KnownExpression]:
    """Return the most frequent phrase and category of each lemma key."""
    groups = defaultdict[str, list[TaggerCandidate]](list)
    for expression in expressions:
        groups[expression.lemma_key].append(expression)
    known_expressions = {}
    for lemma_key, group in sorted(groups.items()):
        phrases = (
            format_candidate_phrase(words, member, member.pos_pattern in verb_first_patterns)
            for member in group
        )
        indices_by_lemma = sorted(group[0].token_indices, key=words.lemma.__getitem__)
        known_expressions[lemma_key] = KnownExpression(
            phrase=mode(phrases),
            forms=[words.form[word] for word in indices_by_lemma],
            category=mode(occurrences[member.token_indices] for member in group),
        )
    return known_expressions


def _is_nesting_common(trees: DependencyTrees, expressions: list[TaggerCandidate]) -> bool:
    token_sets = (set(expression.token_indices) for expression in expressions)
    sentence_groups = groupby(token_sets, lambda tokens: trees.sentence_ids[min(tokens)])
    pairs = (pair for _, group in sentence_groups for pair in combinations(group, 2))
    nested_count = sum(first < second or second < first for first, second in pairs)
    return nested_count >= _MIN_NESTING_RATIO * len(expressions)


def _build_examples(
    words: ParsedWords,
    candidates: list[TaggerCandidate],
    labeled_keys: list[tuple[LabelCountKeys, bool]],
    pattern_matches: set[TokenIndices],
    verb_lemmas: set[str],
    word_offsets: IntArray,
) -> TrainingExamples:
    """Return the candidates that the other folds would generate, with their features."""
    labels = np.array([label for _, label in labeled_keys], bool)
    sentence_ids = words.trees.sentence_ids[[candidate.head_index for candidate in candidates]]
    sentence_offsets = word_offsets[words.trees.sentence_starts[sentence_ids]]
    # Nearby sentences share expressions, so each fold is a contiguous range of the text. The
    # quantiles give all folds the same number of positive examples.
    fold_edges = np.quantile(sentence_offsets[labels], np.arange(1, FOLD_COUNT) / FOLD_COUNT)
    folds = fold_edges.searchsorted(sentence_offsets)

    out_of_fold_counts = [
        count_labels(compress(labeled_keys, folds != fold)) for fold in range(FOLD_COUNT)
    ]
    count_values = [
        get_label_count_values(keys, out_of_fold_counts[fold])
        for (keys, _), fold in zip(labeled_keys, folds, strict=True)
    ]
    dense_features = pd.DataFrame(count_values, columns=LABEL_COUNT_COLUMNS)
    is_pattern_match = np.array(
        [candidate.token_indices in pattern_matches for candidate in candidates]
    )
    rows = np.flatnonzero((dense_features["key_yes"] > 0) | is_pattern_match)
    sparse_features = [
        extract_candidate_features(words, candidates[row], verb_lemmas)
        + encode_label_count_features(candidates[row], count_values[row])
        for row in rows
    ]
    return TrainingExamples(
        [candidates[row] for row in rows],
        sparse_features,
        dense_features.iloc[rows],
        labels[rows],
        folds[rows],
    )


def _add_corpus_features(
    words: ParsedWords, examples: TrainingExamples, verb_first_patterns: set[str], index: Index
) -> TrainingExamples:
    phrases = [
        format_candidate_phrase(
            words, candidate, candidate.pos_pattern in verb_first_patterns, include_determiners=True
        )
        for candidate in examples.candidates
    ]
    corpus_stats = compute_corpus_stats(pd.Series(phrases, examples.dense_features.index), index)
    pos_patterns = pd.Series([candidate.pos_pattern for candidate in examples.candidates])
    corpus_features = encode_corpus_features(pos_patterns, corpus_stats)
    feature_pairs = zip(examples.sparse_features, corpus_features, strict=True)
    return replace(
        examples,
        sparse_features=[features + added_features for features, added_features in feature_pairs],
        dense_features=examples.dense_features.join(corpus_stats),
    )


def _fit_first_stage(examples: TrainingExamples) -> tuple[float, dict[str, float], FloatArray]:
    """Return the linear model's bias and weights, and each example's out-of-fold logit."""
    labels, folds = examples.labels, examples.folds
    if not all(_has_both_classes(labels[folds != fold]) for fold in range(FOLD_COUNT)):
        raise InputError(
            "there is too little to learn from.",
            hint="Add sentences, with and without expressions.",
        )
    matrix, feature_names = _vectorize_features(examples.sparse_features)
    model, logits = cross_fit_sparse_logistic(
        matrix, labels, folds, alpha=_L2_PENALTY, **_SOLVER_OPTIONS
    )
    bias = round(float(model.intercept_[0]), 3)
    return bias, _prune_weights(model.coef_[0], feature_names, _MIN_WEIGHT), logits


def _fit_reranker(examples: TrainingExamples, logits: FloatArray) -> tuple[Classifier, FloatArray]:
    """Return the reranker, and each example's out-of-fold probability."""
    token_indices = [candidate.token_indices for candidate in examples.candidates]
    features = build_reranker_features(token_indices, logits, examples.dense_features)

    def fit_subset(mask: BoolArray) -> Classifier:
        reranked_mask = mask & (logits > MIN_RERANK_LOGIT)
        if _has_both_classes(examples.labels[reranked_mask]):
            mask = reranked_mask
        labels = examples.labels[mask].astype(float)
        return fit_boosted_trees(features[mask], labels, tree_count=_RERANKER_TREE_COUNT)

    def predict_fold(is_test: BoolArray) -> FloatArray:
        return predict_reranked_probabilities(fit_subset(~is_test), features[is_test])

    return fit_subset(np.ones(len(logits), bool)), predict_by_fold(examples.folds, predict_fold)


def _fit_category_weights(
    feature_lists: list[list[str]], categories: list[str]
) -> dict[str, dict[str, float]]:
    """Return the weights of a one-vs-rest logistic regression per category."""
    distinct_categories = sorted(set(categories))
    if len(distinct_categories) == 1:
        return {distinct_categories[0]: {}}
    category_features = [
        [CATEGORY_BIAS_FEATURE]
        + [feature for feature in features if feature.startswith(_CATEGORY_FEATURE_PREFIXES)]
        for features in feature_lists
    ]
    matrix, feature_names = _vectorize_features(category_features)
    labels = np.array(categories)
    weights = {}
    for category in distinct_categories:
        model = fit_sparse_logistic(
            matrix,
            labels == category,
            alpha=_CATEGORY_L2_PENALTY,
            fit_intercept=False,
            **_SOLVER_OPTIONS,
        )
        weights[category] = _prune_weights(model.coef_[0], feature_names, _MIN_CATEGORY_WEIGHT)
    return weights


def _has_both_classes(labels: BoolArray) -> bool:
    return bool(labels.any() and not labels.all())


def _vectorize_features(feature_lists: list[list[str]]) -> tuple[Any, Any]:
    """Return a sparse binary matrix of the features that occur twice or more, and their names."""
    vectorizer = CountVectorizer(analyzer=list, min_df=2, binary=True, dtype=float)
    return vectorizer.fit_transform(feature_lists), vectorizer.get_feature_names_out()


def _prune_weights(weights: FloatArray, feature_names: Any, min_weight: float) -> dict[str, float]:
    """Return the rounded weights whose absolute value is at least `min_weight`, by feature name."""
    named_weights = pd.Series(weights, feature_names)
    selected = named_weights[named_weights.abs() >= min_weight]
    return {str(name): round(weight, 3) for name, weight in selected.items()}

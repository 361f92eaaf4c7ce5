"""The tagger model: a sparse linear scorer and a reranker, stored as JSON."""

import json
from collections import defaultdict
from collections.abc import Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
import pandas as pd
import pyarrow as pa
from pydantic import BaseModel, Field
from scipy.special import expit

from hitcount import parallel
from hitcount.arrays import FloatArray, RaggedArray, iter_batch_slices
from hitcount.files import write_atomically
from hitcount.index import Index
from hitcount.parser import DependencyTrees
from mwedist.models.classifier import PRETRAINED_DIRECTORY, Classifier, StoredModel
from mwedist.spans import ExpressionSpans
from mwedist.tagger.candidates import (
    ParsedWords,
    TaggerCandidate,
    TokenIndices,
    deduplicate_candidates,
    iter_known_candidates,
    iter_pattern_candidates,
)
from mwedist.tagger.features import (
    LABEL_COUNT_COLUMNS,
    LabelCountKeys,
    LabelCounts,
    compute_corpus_stats,
    encode_corpus_features,
    encode_label_count_features,
    extract_candidate_features,
    format_candidate_phrase,
    get_label_count_values,
)

MIN_RERANK_LOGIT = -5.5  # candidates with a lower first-stage logit are not reranked
CATEGORY_BIAS_FEATURE = ""  # always present, so its weight is the category's bias
_MAX_CORPUS_LOGIT_GAIN = 2.5  # the most that corpus features are likely to add to a logit
_MIN_OVERLAP_LOGIT = -4.0  # weaker overlaps are ignored; also the fill value for no overlap
_MIN_SHARED_TOKEN_PROBABILITY = 0.5
_WORDS_PER_TASK = 40_000
_OVERLAP_COLUMNS = ("larger", "smaller", "crossing")  # stored in model files
_LARGER, _SMALLER, _CROSSING = range(len(_OVERLAP_COLUMNS))
_CANDIDATE_COLUMNS = [
    "token_indices",
    "logit",
    "pos_pattern",
    "phrase",
    "corpus_phrase",
    "category",
    *LABEL_COUNT_COLUMNS,
]


class KnownExpression(BaseModel):
    """An expression seen in training. The field names are JSON keys."""

    phrase: str
    forms: list[str]  # one per lemma of its lemma key
    category: str


class TaggerModel(StoredModel, allow_inf_nan=False, validate_by_name=True, serialize_by_alias=True):
    """Scores candidates with a linear model, then reranks them given those that they overlap.

    The JSON keys (aliases) and their order determine the checksum, so they must not change.
    """

    INVALID_MODEL_MESSAGE = "is not a model for marking. Train one on a .cupt file."

    mwedist_model: Literal[2] = 2
    task: Literal["identification"] = "identification"
    made_by: str = ""
    language: str | None
    uses_corpus: bool
    allows_nesting: Annotated[bool, Field(alias="nests")]
    min_probability: Annotated[float, Field(alias="least")]
    dependency_patterns: Annotated[list[str], Field(alias="shapes")]
    verb_first_pos_patterns: Annotated[list[str], Field(alias="verb_first")]
    verb_lemmas: Annotated[list[str], Field(alias="verbs")]
    known_expressions: Annotated[dict[str, KnownExpression], Field(alias="known")]  # by lemma key
    label_counts: Annotated[LabelCounts, Field(alias="tally")]
    bias: float
    weights: dict[str, float]
    category_weights: Annotated[dict[str, dict[str, float]], Field(alias="categories")]
    reranker: Annotated[Classifier, Field(alias="judge")]

    def write(self, path: Path) -> None:
        """Write the model to `path` as JSON, with one line per field."""
        lines = (
            json.dumps({key: value}, ensure_ascii=False)[1:-1]
            for key, value in self.model_dump().items()
        )
        with write_atomically(path) as temp_path:
            temp_path.write_text("{\n" + ",\n".join(lines) + "\n}\n", "utf-8")

    def find_expressions(self, trees: DependencyTrees, index: Index | None) -> ExpressionSpans:
        """Return the expressions in `trees`, with `phrase`, `category` and `confidence`."""
        sentence_lengths = np.diff(trees.sentence_starts)
        batches = list(iter_batch_slices(sentence_lengths, _WORDS_PER_TASK)) or [slice(0, 0)]
        tasks = [
            (trees.slice_sentences(batch), int(trees.sentence_starts[batch.start]))
            for batch in batches
        ]
        tables = parallel.run_tasks(self._generate_candidates, tasks, "Tagging")
        candidates = pd.concat(tables, ignore_index=True)
        probabilities = self._predict_probabilities(candidates, index)
        rows = select_candidate_rows(
            candidates["token_indices"].tolist(),
            probabilities,
            self.min_probability,
            self.allows_nesting,
        )
        attributes = {
            name: pa.array(candidates[name].iloc[rows].tolist(), pa.string())
            for name in ("phrase", "category")
        }
        return ExpressionSpans(
            RaggedArray.from_rows(candidates["token_indices"].iloc[rows]),
            pa.table(attributes | {"confidence": probabilities[rows]}),
        )

    def filter_lexicon_matches(
        self, trees: DependencyTrees, matches: ExpressionSpans, index: Index | None
    ) -> ExpressionSpans:
        """Return the `matches` that the model accepts, adding `category` and `confidence`.

        A match whose dependency pattern the model has not learned is kept, with null confidence.
        """
        words = ParsedWords(trees)
        candidates = [
            words.build_candidate(words.remove_determiners(indices))
            for indices in matches.token_indices.to_tuples()
        ]
        table = self._score_candidates(words, candidates, is_in_lexicon=True)
        probabilities = self._predict_probabilities(table, index)
        has_known_pattern = np.array(
            [candidate.dependency_pattern in self.dependency_patterns for candidate in candidates],
            bool,
        )
        is_verbal = np.array(
            [words.pos[candidate.head_index] == "verb" for candidate in candidates], bool
        )
        has_category = is_verbal | has_known_pattern
        categories = pa.array(table["category"].tolist(), pa.string(), mask=~has_category)
        confidences = pa.array(probabilities, mask=~has_known_pattern)
        attributes = matches.attributes.append_column("category", categories)
        attributes = attributes.append_column("confidence", confidences)
        is_accepted = ~has_known_pattern | (probabilities >= self.min_probability)
        return ExpressionSpans(matches.token_indices, attributes).take(np.flatnonzero(is_accepted))

    def _generate_candidates(self, trees: DependencyTrees, first_row: int) -> pd.DataFrame:
        """Return the scored candidates in `trees`, with token indices offset by `first_row`."""
        words = ParsedWords(trees)
        forms_by_key = {key: expression.forms for key, expression in self.known_expressions.items()}
        candidates = deduplicate_candidates(
            iter_pattern_candidates(words, set(self.dependency_patterns)),
            iter_known_candidates(words, forms_by_key),
        )
        table = self._score_candidates(words, candidates)
        table["token_indices"] = [
            tuple(first_row + word for word in indices) for indices in table["token_indices"]
        ]
        return table

    def _score_candidates(
        self, words: ParsedWords, candidates: list[TaggerCandidate], is_in_lexicon: bool = False
    ) -> pd.DataFrame:
        """Return first-stage scores. Candidates that cannot be reranked are pruned.

        With `is_in_lexicon`, every candidate gets a row.
        """
        min_logit = MIN_RERANK_LOGIT - (_MAX_CORPUS_LOGIT_GAIN if self.uses_corpus else 0)
        rows = []
        for candidate in candidates:
            keys = LabelCountKeys.from_candidate(words, candidate)
            count_values = get_label_count_values(keys, self.label_counts, is_in_lexicon)
            features = extract_candidate_features(words, candidate, self._verb_lemma_set)
            features += encode_label_count_features(candidate, count_values)
            logit = self.bias + _sum_weights(self.weights, features)
            if logit > min_logit or is_in_lexicon:
                verb_first = candidate.pos_pattern in self.verb_first_pos_patterns
                if expression := self.known_expressions.get(candidate.lemma_key):
                    phrase, category = expression.phrase, expression.category
                else:
                    phrase = format_candidate_phrase(words, candidate, verb_first)
                    category = self._predict_category(features)
                corpus_phrase = format_candidate_phrase(
                    words, candidate, verb_first, include_determiners=True
                )
                texts = candidate.pos_pattern, phrase, corpus_phrase, category
                rows.append((candidate.token_indices, logit, *texts, *count_values))
        return pd.DataFrame(rows, columns=_CANDIDATE_COLUMNS)

    def _predict_probabilities(self, candidates: pd.DataFrame, index: Index | None) -> FloatArray:
        """Add any corpus features to the first-stage scores of `candidates`, and rerank them."""
        logits = candidates["logit"].to_numpy(float)
        if candidates.empty:
            return logits
        dense_features = candidates[LABEL_COUNT_COLUMNS]
        if self.uses_corpus and index:
            corpus_stats = compute_corpus_stats(candidates["corpus_phrase"], index)
            corpus_features = encode_corpus_features(candidates["pos_pattern"], corpus_stats)
            logits = logits + [_sum_weights(self.weights, row) for row in corpus_features]
            dense_features = dense_features.join(corpus_stats)
        token_indices = candidates["token_indices"].tolist()
        features = build_reranker_features(token_indices, logits, dense_features)
        return predict_reranked_probabilities(self.reranker, features)

    def _predict_category(self, features: list[str]) -> str:
        features = [CATEGORY_BIAS_FEATURE, *features]
        weights = self.category_weights
        return max(weights, key=lambda category: _sum_weights(weights[category], features))

    @cached_property
    def _verb_lemma_set(self) -> set[str]:
        return set(self.verb_lemmas)


@cache
def load_pretrained_tagger(language: str | None) -> TaggerModel | None:
    """Return the built-in model for `language`, or None if there is none."""
    path = PRETRAINED_DIRECTORY / f"verbal-{language}.json"
    return TaggerModel.from_model_like(path) if path.exists() else None


def build_reranker_features(
    token_indices: list[TokenIndices], logits: FloatArray, dense_features: pd.DataFrame
) -> pd.DataFrame:
    """Return the reranker's inputs for candidates with the first-stage `logits`."""
    overlap_features = _compute_overlap_features(token_indices, logits)
    return overlap_features.join(dense_features.reset_index(drop=True))


def predict_reranked_probabilities(reranker: Classifier, features: pd.DataFrame) -> FloatArray:
    """Return each candidate's probability, from the mean of the two stages' logits."""
    first_logits = features["odds"].to_numpy()
    mean_logits = (first_logits + reranker.predict_logit(features)) / 2
    return np.asarray(expit(np.where(first_logits > MIN_RERANK_LOGIT, mean_logits, first_logits)))


def select_candidate_rows(
    token_indices: Sequence[TokenIndices],
    probabilities: FloatArray,
    min_probability: float,
    allows_nesting: bool,
) -> list[int]:
    """Select candidates greedily by descending probability, and return their sorted rows.

    Two candidates may share a token only if both are more likely than not, and one may contain
    the other only if `allows_nesting`.
    """
    eligible_count = (probabilities >= min_probability).sum()
    selected_by_token, selected_rows = defaultdict[int, list[set[int]]](list), []
    for row in np.argsort(-probabilities, kind="stable")[:eligible_count].tolist():
        tokens = set(token_indices[row])
        overlaps = [other for token in tokens for other in selected_by_token[token]]
        is_nested = any(tokens <= other or other <= tokens for other in overlaps)
        if not overlaps or (
            probabilities[row] >= _MIN_SHARED_TOKEN_PROBABILITY
            and (allows_nesting or not is_nested)
        ):
            selected_rows.append(row)
            for token in tokens:
                selected_by_token[token].append(tokens)
    return sorted(selected_rows)


def _compute_overlap_features(
    token_indices: Sequence[TokenIndices], logits: FloatArray
) -> pd.DataFrame:
    """Compare each logit with the best among the candidate's supersets, subsets and crossings."""
    token_sets = list(map(frozenset, token_indices))
    rows_by_token = defaultdict[int, list[int]](list)
    for row in np.flatnonzero(logits > _MIN_OVERLAP_LOGIT).tolist():
        for token in token_indices[row]:
            rows_by_token[token].append(row)
    max_logits = np.full((len(token_sets), len(_OVERLAP_COLUMNS)), _MIN_OVERLAP_LOGIT)
    for row, tokens in enumerate(token_sets):
        overlapping_rows = {other for token in tokens for other in rows_by_token.get(token, ())}
        for other_row in overlapping_rows - {row}:
            if token_sets[other_row] > tokens:
                column = _LARGER
            elif token_sets[other_row] < tokens:
                column = _SMALLER
            else:
                column = _CROSSING
            max_logits[row, column] = max(max_logits[row, column], logits[other_row])

    overlap_logits = pd.DataFrame(max_logits, columns=list(_OVERLAP_COLUMNS))
    word_counts = np.array(list(map(len, token_indices)), int)
    extents = np.array([indices[-1] - indices[0] + 1 for indices in token_indices], int)
    # These column names are stored in model files too.
    margins = overlap_logits.rsub(logits, axis=0).add_prefix("over_")
    return overlap_logits.join(margins).assign(
        odds=logits, words=word_counts, gap=extents - word_counts
    )


def _sum_weights(weights: dict[str, float], features: list[str]) -> float:
    return sum(filter(None, map(weights.get, features)))

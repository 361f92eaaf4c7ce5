"""Merge and rank candidate answers to questions (Bu, Zhu and Li 2010, section 6.1).

Corpus features are computed for each candidate, conditioned on its question's proper nouns. Similar
candidates of one question are then merged, and the survivors are ranked.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from hitcount.arrays import FloatArray, IntArray, RaggedArray
from hitcount.index import Index
from hitcount.readers import Document
from mwedist.counts.gather import Condition, Conditions, gather_counts
from mwedist.features.completeness import predict_completeness
from mwedist.features.context_stats import gather_context_stats
from mwedist.measures.med import compute_med
from mwedist.ner.sentences import MAX_NAME_TOKENS, TokenKind, build_sentence_batch

type WordTuple = tuple[str, ...]
# Takes the feature rows of a survivor and of a similar candidate.
type MergePredicate = Callable[[Any, Any], bool]

# The optional feature column with the user's score, in which higher is better.
USER_SCORE_COLUMN = "own"

# The thresholds and weights below are hand-set, with no trainer. docs/formulas.md ("Answers") gives
# them. By docs/results.md, settings were chosen on the first half of each gold set.
_MIN_CONDITION_DOCUMENTS = 5  # with fewer, the condition is dropped
_COMPLETENESS_THRESHOLD = 0.75  # a candidate that reaches it is an answer in its own right
_MIN_SHORT_FORM_RATIO = 0.25  # a word merges into a name with this fraction of its document count
_SCORE_WEIGHTS = {
    "completeness": 1.0,
    "association": 0.3,  # log ratio of observed to expected df_words under the condition
    "support": 1.0,  # log of the number of similar candidates, including this one
    "question_overlap": -1.5,  # fraction of the candidate's words that are in the question
    "capitalization": 1.0,
}
_DEFAULT_COMPLETENESS = 0.5  # for a candidate that occurs but has no completeness: a single word

_BACKOFF_LABEL = "none (too few documents with {})"
_NUMBER_PATTERN = re.compile(r".*\d.*|two|three|four|five|six|seven|eight|nine|ten")
_GENERATION_PATTERN = re.compile(
    r"jr|sr|junior|senior|x{0,2}(?:ii|iii|iv|vi{1,3}|ix)|x{1,2}[iv]|xx"
)


def extract_proper_nouns(index: Index, questions: Sequence[str]) -> list[Condition]:
    """Return the distinct capitalized runs of each question, for use as its condition."""
    documents = [Document("", question, True) for question in questions]
    sentences = build_sentence_batch(index, documents, should_truecase_lowercase=True)
    # A negated >= is also true for NaN: a word that the corpus lacks.
    is_common_first_word = sentences.is_sentence_start & ~(sentences.capitalization_ratio >= 0.5)
    runs = sentences.find_runs((sentences.kinds == TokenKind.CAPITALIZED) & ~is_common_first_word)
    runs = runs.take(~sentences.is_pronoun(runs) & (runs.lengths <= MAX_NAME_TOKENS))
    nouns_by_question: list[list[str]] = [[] for _ in questions]
    for question_id, start, end in sentences.get_character_offsets(runs).to_numpy():
        nouns_by_question[question_id].append(questions[question_id][start:end])
    return [tuple(dict.fromkeys(nouns)) for nouns in nouns_by_question]


def compute_answer_features(
    index: Index,
    questions: pa.Array,
    question_ids: IntArray,
    candidates: pa.Array,
    use_paper_method: bool,
) -> pd.DataFrame:
    """Return one row of features per candidate. `question_ids` index the distinct `questions`."""
    conditions = extract_proper_nouns(index, questions.to_pylist())
    counts, conditional_counts = gather_counts(
        index, candidates, Conditions(conditions, RaggedArray.from_matrix(question_ids[:, None]))
    )
    tokens = index.tokenize(pa.concat_arrays([candidates, questions]))
    phrases = tokens.to_phrases()
    words = phrases.map_values(np.asarray(tokens.vocabulary)).to_tuples()
    candidate_words, question_words = words[: len(candidates)], words[len(candidates) :]

    condition_labels = pd.Series(
        [" AND ".join(conditions[question_id]) or None for question_id in question_ids], dtype="str"
    )
    backoff_labels = condition_labels.map(_BACKOFF_LABEL.format, na_action="ignore")
    uses_condition = conditional_counts.document_count >= _MIN_CONDITION_DOCUMENTS
    if use_paper_method:
        # Unsmoothed MED is undefined for a phrase that the condition's documents lack.
        uses_condition &= conditional_counts.df_phrase > 0
    features = pd.DataFrame(
        {
            "question": question_ids,
            "words": pd.Series(candidate_words, dtype=object),
            "given_used": condition_labels.where(uses_condition, backoff_labels).astype("str"),
            "documents": counts.df_phrase,
            "med": np.where(uses_condition, compute_med(conditional_counts), compute_med(counts)),
        }
    )
    if use_paper_method:
        return features

    context_stats = gather_context_stats(
        index, tokens.vocabulary, phrases.slice_rows(slice(0, len(candidates))), counts
    )
    expected_df_words = counts.df_words * conditional_counts.document_count / counts.document_count
    association = np.log2((conditional_counts.df_words + 0.5) / (expected_df_words + 0.5))
    return features.assign(
        completeness=predict_completeness(context_stats),
        association=np.where(uses_condition, association, 0),
        question_overlap=[
            _compute_word_overlap(candidate, set(question_words[question_id]))
            for candidate, question_id in zip(candidate_words, question_ids, strict=True)
        ],
        capitalization=context_stats.boundary_stats_by_part["phrase"]["capital_last"].to_numpy(),
    )


def merge_and_rank_answers(
    features: pd.DataFrame, use_paper_method: bool, user_weight: float
) -> pd.DataFrame:
    """Return each candidate's `score`, and its `rank` or the row that it was `merged_into`.

    If `features` has `USER_SCORE_COLUMN`, it is blended into the score with `user_weight`.
    """
    similar_rows = _find_similar_rows(features)
    can_merge: MergePredicate
    if use_paper_method:
        # A single word has an MED of 0 by definition, which is uninformative.
        scores = -features["med"].where(features["words"].map(len) > 1)
        priorities = scores.to_numpy()
        can_merge = _can_merge_by_paper_method
    else:
        scores = _compute_default_scores(features, similar_rows)
        priorities = (features["completeness"] + (features["documents"] > 0)).to_numpy()
        can_merge = _can_merge_by_default_method
    survivor_rows = _assign_survivors(features, priorities, similar_rows, can_merge)

    if USER_SCORE_COLUMN in features:
        user_scores = _standardize_by_group(features[USER_SCORE_COLUMN], features["question"])
        # A survivor represents its group, so it takes the group's best user score.
        user_scores = user_scores.groupby(survivor_rows).transform("max")
        if use_paper_method:
            scores = _standardize_by_group(scores, features["question"])
        scores = user_weight * user_scores + (1 - user_weight) * scores

    is_survivor = survivor_rows == np.arange(len(features))
    scores_by_question = scores[is_survivor].groupby(features["question"])
    ranks = scores_by_question.rank(method="first", ascending=False, na_option="bottom")
    return pd.DataFrame(
        {
            "score": scores.astype(float),
            "rank": ranks.reindex(features.index).astype("Int64"),
            "merged_into": pd.Series(survivor_rows).where(~is_survivor).astype("Int64"),
        }
    )


def is_similar(first: WordTuple, second: WordTuple) -> bool:
    """Return whether one contains or reorders the other, or their ends overlap in most words.

    A changed or inserted word is never similar: John Adams is not John Quincy Adams.
    """
    shorter, longer = sorted((first, second), key=len)
    numbers = _find_matching_words(_NUMBER_PATTERN, shorter)
    if not shorter or (numbers and numbers != _find_matching_words(_NUMBER_PATTERN, longer)):
        return False
    is_sequel = longer[:-1] == shorter and longer[-1].isdecimal() and len(longer[-1]) < 3
    if is_sequel:
        return False
    generations = _find_matching_words(_GENERATION_PATTERN, first)
    if generations != _find_matching_words(_GENERATION_PATTERN, second):
        return False
    if _contains_phrase(longer, shorter) or (sorted(first) == sorted(second) and not numbers):
        return True
    overlap_sizes = range(max(2, len(longer) // 2 + 1), len(shorter))
    return any(
        first[-size:] == second[:size] or second[-size:] == first[:size] for size in overlap_sizes
    )


def _compute_word_overlap(candidate: WordTuple, question_words: set[str]) -> float:
    """Return the fraction of the words of `candidate` in the question, or 1 if it has none."""
    if not candidate:
        return 1.0
    return sum(word in question_words for word in candidate) / len(candidate)


def _compute_default_scores(features: pd.DataFrame, similar_rows: list[list[int]]) -> pd.Series:
    fill_values = np.where(features["documents"] > 0, _DEFAULT_COMPLETENESS, 0.0)
    inputs = features.assign(
        support=np.log2([1 + len(rows) for rows in similar_rows]),
        completeness=features["completeness"].fillna(pd.Series(fill_values)),
    )
    return inputs[list(_SCORE_WEIGHTS)] @ pd.Series(_SCORE_WEIGHTS)


def _can_merge_by_paper_method(survivor: Any, candidate: Any) -> bool:
    return len(survivor.words) > 1 and len(candidate.words) > 1 and survivor.documents > 0


def _can_merge_by_default_method(survivor: Any, candidate: Any) -> bool:
    """Return whether the corpus shows `candidate` to be a short or broken form of `survivor`."""
    if len(survivor.words) == 1 or survivor.documents == 0:
        return False
    if len(candidate.words) == 1:
        return bool(
            survivor.completeness >= _COMPLETENESS_THRESHOLD
            and survivor.documents >= _MIN_SHORT_FORM_RATIO * candidate.documents
        )
    return not candidate.completeness >= _COMPLETENESS_THRESHOLD  # also true for NaN


def _assign_survivors(
    features: pd.DataFrame,
    priorities: FloatArray,
    similar_rows: list[list[int]],
    can_merge: MergePredicate,
) -> IntArray:
    """Return the row that each candidate merges into, which is its own row if it survives.

    In descending priority, each candidate joins the highest-priority survivor that accepts it.
    """
    candidates: list[Any] = list(features.itertuples())
    order = np.lexsort((-features["documents"], -priorities))
    ranks = np.argsort(order)
    survivor_rows = np.arange(len(features))
    for row in order:
        for target_row in sorted(similar_rows[row], key=ranks.__getitem__):
            if ranks[target_row] >= ranks[row] or survivor_rows[target_row] != target_row:
                continue
            target, candidate = candidates[target_row], candidates[row]
            if target.words == candidate.words or can_merge(target, candidate):
                survivor_rows[row] = target_row
                break
    return survivor_rows


def _find_similar_rows(features: pd.DataFrame) -> list[list[int]]:
    """Return, per candidate, the rows of the similar candidates of the same question.

    Similar candidates share a bigram or all their words, or one is a single word of the other.
    An inverted index on those keys avoids comparing every pair.
    """
    words_by_row: list[WordTuple] = features["words"].tolist()
    question_ids: list[int] = features["question"].tolist()
    similar_rows: list[list[int]] = [[] for _ in words_by_row]
    postings: dict[tuple[int, WordTuple], list[int]] = defaultdict(list)
    for row in sorted(range(len(features)), key=lambda row: len(words_by_row[row])):
        words, question_id = words_by_row[row], question_ids[row]
        index_keys = {(question_id, key) for key in (tuple(sorted(words)), *pairwise(words))}
        query_keys = index_keys | {(question_id, (word,)) for word in words}
        matching_rows = {match for key in query_keys for match in postings.get(key, ())}
        for other_row in sorted(matching_rows):
            if is_similar(words, words_by_row[other_row]):
                similar_rows[row].append(other_row)
                similar_rows[other_row].append(row)
        for key in index_keys:
            postings[key].append(row)
    return similar_rows


def _standardize_by_group(values: pd.Series, groups: pd.Series) -> pd.Series:
    """Return z-scores within each group. A missing value takes its group's minimum."""
    filled = values.fillna(values.groupby(groups).transform("min"))
    by_group = filled.groupby(groups)
    return ((filled - by_group.transform("mean")) / by_group.transform("std")).fillna(0)


def _contains_phrase(words: WordTuple, phrase: WordTuple) -> bool:
    starts = range(len(words) - len(phrase) + 1)
    return any(words[start : start + len(phrase)] == phrase for start in starts)


def _find_matching_words(pattern: re.Pattern[str], words: WordTuple) -> set[str]:
    return set(filter(pattern.fullmatch, words))

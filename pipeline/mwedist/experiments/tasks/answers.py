"""Evaluate answer merging and ranking on factoid and list questions."""

import pandas as pd

from mwedist.api.answers import answers
from mwedist.api.names import METHODS
from mwedist.experiments.context import (
    ExperimentContext,
    ExperimentResult,
    ExperimentSkippedError,
    build_split_masks,
)
from mwedist.experiments.gold_data import read_gold_table
from mwedist.experiments.negatives import sample_boundary_examples

_ERROR_COLUMNS = ["question", "phrase", "merged_into"]
_MAX_ERRORS = 12


def run_factoid_answers(context: ExperimentContext) -> ExperimentResult:
    """Evaluate merging and reranking on the output of a real question-answering system."""
    gold = read_gold_table(context.get_input_path("gold"), "phrase", "question", "rank", "label")
    rankings = {"the system's own order": gold.assign(rank=gold["rank"].astype(int))}
    for method in METHODS:
        rankings[method] = answers(gold, context.index, method=method)
        rankings[f"{method}, blended"] = answers(gold, context.index, method=method, blend="rank")
    rows = [
        {"rows": split, "method": name, **_compute_ranking_metrics(ranked[mask])}
        for split, mask in build_split_masks(gold["question"]).items()
        for name, ranked in rankings.items()
    ]
    blended = rankings["default, blended"]
    accepted = blended[blended["label"] == "1"]
    # A merged row has no rank, so these questions lost all of their accepted answers.
    errors = accepted[accepted.groupby("question")["rank"].transform("count") == 0]
    return ExperimentResult(
        {"answers": pd.DataFrame(rows)}, errors=errors[_ERROR_COLUMNS].head(_MAX_ERRORS)
    )


def _compute_ranking_metrics(ranked: pd.DataFrame) -> dict[str, float]:
    question_count = ranked["question"].nunique()
    best_accepted_ranks = ranked[ranked["label"] == "1"].groupby("question")["rank"].min()
    return {
        "questions": question_count,
        "keeps_an_accepted_answer": best_accepted_ranks.notna().mean(),
        "first_is_accepted": (best_accepted_ranks == 1).sum() / question_count,
        "rows_merged": ranked["rank"].isna().mean(),
    }


def run_list_answers(context: ExperimentContext) -> ExperimentResult:
    """Evaluate whether a true answer absorbs its noisy versions, but no other true answer."""
    candidates = _build_noisy_candidates(context)
    rows = []
    for method in METHODS:
        outcomes = _label_merge_outcomes(answers(candidates, context.index, method=method))
        for split, mask in build_split_masks(outcomes["question"]).items():
            rows.append({"rows": split, "method": method, **_compute_merge_metrics(outcomes[mask])})
        if method == "default":
            errors = outcomes[outcomes["has_noise"] & ~outcomes["survives"]]
    return ExperimentResult(
        {"merging": pd.DataFrame(rows)}, errors=errors[_ERROR_COLUMNS].head(_MAX_ERRORS)
    )


def _build_noisy_candidates(context: ExperimentContext) -> pd.DataFrame:
    """Return all true answers and two noisy versions of each multiword one, shuffled."""
    gold = read_gold_table(context.get_input_path("gold"), "phrase", "question", "target")
    # From 2004 on, a question is about a target, and is ambiguous without it.
    questions = gold["question"] + (" (" + gold["target"] + ")").where(gold["target"] != "", "")
    true_answers = pd.DataFrame(
        {"question": questions, "phrase": gold["phrase"], "row": gold.index, "label": 1}
    )
    samples = sample_boundary_examples(context.index, gold["phrase"].tolist(), context.seed)
    noise = samples.query("label == 0")
    if noise.empty:
        raise ExperimentSkippedError("no answer of several words occurs in the corpus.")
    noise = noise.drop(columns="document").join(questions.rename("question"), on="row")
    candidates = pd.concat([true_answers, noise])
    return candidates.sample(frac=1, random_state=context.seed, ignore_index=True)


def _label_merge_outcomes(merged: pd.DataFrame) -> pd.DataFrame:
    """Return a row per true answer, with flags for what the merge did to it and to its noise."""
    true_answers, noise = (
        merged[merged["label"] == label].set_index("row").sort_index() for label in (1, 0)
    )
    phrases, merge_targets = true_answers["phrase"], true_answers["merged_into"]
    absorbs_noise = (noise["merged_into"] == phrases.reindex(noise.index)).groupby("row").all()
    clusters = [true_answers["question"], merge_targets.fillna(phrases).str.casefold()]
    normalized_phrases = phrases.str.casefold().str.replace(r"\W", "", regex=True)
    answers_in_cluster = normalized_phrases.groupby(clusters).transform("nunique")
    return true_answers.assign(
        has_noise=true_answers.index.isin(noise.index),
        survives=merge_targets.isna(),
        absorbs_noise=absorbs_noise.reindex(true_answers.index, fill_value=False),
        is_conflated=(answers_in_cluster > 1) & merge_targets.notna(),
    )


def _compute_merge_metrics(outcomes: pd.DataFrame) -> dict[str, float]:
    noisy_outcomes = outcomes[outcomes["has_noise"]]
    return {
        "groups": len(noisy_outcomes),
        "whole_survives": noisy_outcomes["survives"].mean(),
        "whole_is_sole_survivor": noisy_outcomes["absorbs_noise"].mean(),
        "true_answers_merged": outcomes["is_conflated"].mean(),
    }

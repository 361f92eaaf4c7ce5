"""Evaluate how scores rank idioms, and how many dictionary idioms a corpus contains."""

import numpy as np
import pandas as pd

from mwedist.api.columns import adjust_score_directions, select_feature_columns
from mwedist.api.score import score
from mwedist.experiments.context import (
    ExperimentContext,
    ExperimentResult,
    ExperimentSkippedError,
    build_split_masks,
    stack_tables,
)
from mwedist.experiments.report import build_error_table, build_precision_recall_plot
from mwedist.io.readers import get_column, get_numeric_column
from mwedist.models.metrics import GoldLabels, evaluate_score_columns, parse_gold_labels
from mwedist.models.train import fit_logistic_regression, predict_out_of_fold

_BASELINE_MEASURES = ["df_phrase", "words", "pmi", "scp", "emi", "t_score", "ngram_idf"]
_EVALUATED_MEASURES = [
    *_BASELINE_MEASURES,
    *("med", "nmed", "med_smoothed", "med_bounded", "completeness", "literalness"),
    *("substitutability", "idiomaticity", "learned"),
]
_PLOTTED_MEASURES = ["idiomaticity", "literalness", "med_smoothed", "med", "pmi", "df_phrase"]
_MAX_ERRORS = 12


def run_idiom_ranking(context: ExperimentContext) -> ExperimentResult:
    """Evaluate each score against idiom labels (Bu, Zhu and Li 2010) and literalness ratings."""
    path = context.get_input_path("gold")
    scored = score(path, context.index, contexts=True, unit="documents")
    if not scored["df_phrase"].any():
        raise ExperimentSkippedError(f"no phrase of {path} occurs in the corpus.", value=path)
    groups = get_column(scored, context.options.group, path, 'Change the option "group".')
    split_masks = build_split_masks(groups)
    labels, ratings = (
        parse_gold_labels(get_numeric_column(scored, name, path, "Add it."), literal)
        for name, literal in (("label", False), ("compositionality", True))
    )
    tables = {}
    for title, gold in (("ratings", ratings), ("labels", labels)):
        is_labeled = ~np.isnan(gold.values)
        scored["learned"] = np.nan
        scored.loc[is_labeled, "learned"] = predict_out_of_fold(
            fit_logistic_regression,
            select_feature_columns(scored[is_labeled]),
            gold.values[is_labeled],
            groups[is_labeled],
            context.seed,
        )
        metrics_by_split = {
            split: evaluate_score_columns(
                adjust_score_directions(scored.loc[mask, _EVALUATED_MEASURES]),
                GoldLabels(gold.values[mask], gold.is_binary),
                groups[mask],
                k=50,
                seed=context.seed,
            )
            for split, mask in split_masks.items()
        }
        tables[title] = stack_tables(metrics_by_split, "rows")
    plot = build_precision_recall_plot(
        "Idiomatic against literal phrases, whole set", scored[_PLOTTED_MEASURES], labels.values
    )
    errors = build_error_table(context.index, scored.assign(label=labels.values), "idiomaticity")
    return ExperimentResult(tables, [plot], errors)


def run_idiom_coverage(context: ExperimentContext) -> ExperimentResult:
    """Measure the fraction of idioms that never occur, with and without patterns and lemmas."""
    lemma_config = context.corpus.model_copy(update={"lemmas": context.options.lemmas})
    indexes = {"words": context.index, "lemmas": context.build_corpus_index(lemma_config)}
    rows = []
    for name, index in indexes.items():
        for patterns in (False, True):
            scored = score(context.get_input_path("gold"), index, patterns=patterns)
            unseen = scored[scored["df_phrase"] == 0]
            matching = f"{name}, with patterns" if patterns else name
            rows.append(
                {"matching": matching, "idioms": len(scored), "unseen": len(unseen) / len(scored)}
            )
    errors = unseen[["phrase", "status"]].head(_MAX_ERRORS)  # of the last, most lenient matching
    return ExperimentResult({"coverage": pd.DataFrame(rows)}, errors=errors)

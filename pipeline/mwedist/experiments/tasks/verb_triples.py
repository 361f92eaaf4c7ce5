"""Evaluate verb-preposition-noun triples against a dictionary of expressions.

The evaluation and its thresholds are those of Van de Cruys and Villada Moirón (2007).
"""

import numpy as np
import pandas as pd
from sklearn.metrics import precision_recall_curve

from hitcount.arrays import BoolArray, FloatArray
from mwedist.api.columns import select_feature_columns
from mwedist.api.verbs import verbs
from mwedist.discovery.verb_triples.triples import (
    PREFERENCE_COLUMNS,
    TRIPLE_COLUMNS,
    is_above_thresholds,
)
from mwedist.experiments.context import (
    ExperimentContext,
    ExperimentResult,
    ExperimentSkippedError,
    build_split_masks,
    is_in_test_split,
    stack_tables,
)
from mwedist.experiments.gold_data import read_gold_table
from mwedist.experiments.report import build_precision_recall_plot, select_worst_errors
from mwedist.models.metrics import compute_precision_recall_f1
from mwedist.models.train import FIT_FUNCTIONS, predict_out_of_fold

_PREFERENCE_THRESHOLDS = [  # one value for each of PREFERENCE_COLUMNS
    (0.1, 0.8, None, None),
    (0.1, 0.9, None, None),
    (0.1, 0.8, None, 0.8),
    (0.1, 0.9, None, 0.9),
    (0.1, 0.8, 0.01, 0.8),
    (0.2, 0.99, 0.05, 0.99),
]
_MUTUAL_INFORMATION_THRESHOLDS = [(3.0, 0.9), (4.0, 0.8)]  # for "mi" and "r_mi"
_TUNED_MEASURES = ["count", "mi", "log_likelihood", "salience", "score", *FIT_FUNCTIONS]
_PLOTTED_MEASURES = ["trees", "score", "salience", "s_vn", "mi", "count"]
_DUTCH_CONTRACTIONS = {"ten": "te", "ter": "te"}
_MIN_TRIPLE_COUNT = 5
_TOP_ROW_COUNT = 30
# `verbs` adds these if it has an index. The classifiers are evaluated on parse features alone.
_INDEX_COLUMNS = ["df_phrase", "df_words", "med", "med_smoothed"]


def run_verb_triples(context: ExperimentContext) -> ExperimentResult:
    """Evaluate each method of selecting triples. Without a "gold" input, only count them."""
    table = _extract_triples(context)
    top_rows = table[["form", "count", *PREFERENCE_COLUMNS, "score"]].head(_TOP_ROW_COUNT)
    if "gold" not in context.inputs:
        totals = pd.DataFrame({"triples": [len(table)], "selected": [table["selected"].sum()]})
        return ExperimentResult({"totals": totals, "best triples": top_rows})
    gold = read_gold_table(context.get_input_path("gold"), *TRIPLE_COLUMNS, "noun_lemma")
    table["label"] = labels = _is_in_gold(table, gold)
    is_test = is_in_test_split(table["verb"])
    if not (labels[is_test].any() and labels[~is_test].any()):
        raise ExperimentSkippedError("too few of the dictionary's triples occur in the corpus.")
    for name, fit in FIT_FUNCTIONS.items():
        table[name] = predict_out_of_fold(
            fit, select_feature_columns(table), labels.astype(float), table["verb"], context.seed
        )

    selections = _select_triples(table, labels, ~is_test, context.seed)
    metrics_by_split = {
        split: pd.DataFrame(
            {"method": method, **_compute_selection_metrics(is_selected[mask], labels[mask])}
            for method, is_selected in selections.items()
        )
        for split, mask in build_split_masks(table["verb"]).items()
    }
    tables = {"triples": stack_tables(metrics_by_split, "rows"), "best triples": top_rows}
    plot = build_precision_recall_plot(
        "Triples against the dictionary",
        table.loc[is_test, _PLOTTED_MEASURES],
        labels[is_test].astype(float),
    )
    errors = select_worst_errors(table[is_test], "score")
    return ExperimentResult(tables, [plot], errors[["form", "label", "score", "count", "example"]])


def _extract_triples(context: ExperimentContext) -> pd.DataFrame:
    seed = context.seed
    if not context.user_index:
        path, parser = context.get_input_path("corpus"), context.options.parser
        return verbs(path, parser=parser, min_count=_MIN_TRIPLE_COUNT, seed=seed)
    index = context.index  # reading this property puts the index in the signature
    if not index.parses:
        raise ExperimentSkippedError("it needs an index with a parse.")
    return verbs(index=index, min_count=_MIN_TRIPLE_COUNT, seed=seed).drop(columns=_INDEX_COLUMNS)


def _is_in_gold(table: pd.DataFrame, gold: pd.DataFrame) -> BoolArray:
    """Return whether each triple is in `gold`, with either the noun's surface form or its lemma."""
    keys = _build_triple_keys(table)
    lemma_keys = _build_triple_keys(gold.assign(noun=gold["noun_lemma"]))
    return np.asarray(keys.isin(_build_triple_keys(gold)) | keys.isin(lemma_keys))


def _build_triple_keys(table: pd.DataFrame) -> pd.MultiIndex:
    triples = table[TRIPLE_COLUMNS].replace({"preposition": _DUTCH_CONTRACTIONS})
    return pd.MultiIndex.from_frame(triples)


def _select_triples(
    table: pd.DataFrame, labels: BoolArray, is_tuning: BoolArray, seed: int
) -> dict[str, BoolArray]:
    """Return each method's selection. A measure's threshold is tuned on the `is_tuning` rows."""
    selections = {}
    for thresholds in _PREFERENCE_THRESHOLDS:
        method = ", ".join(str(threshold or "–") for threshold in thresholds)
        selections[method] = is_above_thresholds(table, thresholds)
    for min_mi, min_ratio in _MUTUAL_INFORMATION_THRESHOLDS:
        is_selected = (table["mi"] > min_mi) & (table["r_mi"] > min_ratio)
        selections[f"MI {min_mi}, {min_ratio}"] = is_selected.to_numpy()
    selections["random"] = np.random.default_rng(seed).permutation(labels)
    for measure in _TUNED_MEASURES:
        scores = table[measure].to_numpy(float)
        selections[measure] = scores >= _find_best_threshold(scores[is_tuning], labels[is_tuning])
    return selections


def _find_best_threshold(scores: FloatArray, labels: BoolArray) -> float:
    """Return the minimum score that maximizes F1. Of equally good ones, the highest is returned."""
    precision, recall, thresholds = precision_recall_curve(labels, scores)
    half_f1 = (precision * recall / (precision + recall + 1e-12))[:-1]  # the last has no threshold
    return float(thresholds[::-1][np.argmax(half_f1[::-1])])


def _compute_selection_metrics(is_selected: BoolArray, labels: BoolArray) -> dict[str, float]:
    selected_count, correct_count = int(is_selected.sum()), int((is_selected & labels).sum())
    metrics = compute_precision_recall_f1(correct_count, selected_count, int(labels.sum()))
    return {"n": selected_count, **metrics}

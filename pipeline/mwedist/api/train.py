"""`train`: fit a model on labeled phrases, or on annotated sentences."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from hitcount.errors import Command, InputError, Message, Option, suggest_option
from hitcount.index import WhereConditions
from hitcount.parallel import use_workers
from hitcount.readers import PathLike
from mwedist.api.columns import adjust_score_directions, get_label_column, select_feature_columns
from mwedist.api.index import IndexLike, open_index
from mwedist.api.inputs import is_treebank
from mwedist.api.output import build_signature, prepare_output_path, write_result
from mwedist.api.score import score
from mwedist.api.tagging import train_tagger
from mwedist.counts.columns import infer_count_unit
from mwedist.io.readers import TableLike, get_column, get_optional_column, read_table
from mwedist.models.classifier import PRETRAINED_DIRECTORY
from mwedist.models.metrics import GoldLabels, evaluate_score_columns, parse_gold_labels
from mwedist.models.train import FIT_FUNCTIONS, predict_out_of_fold

MIN_TRAINING_ROWS = 10
_GENERIC_COLUMNS = ["words", "count", "frequency"]  # an unscored table may have these too


def train(
    table: TableLike | Sequence[PathLike],
    label: str = "label",
    *,
    out: PathLike | None = None,
    index: IndexLike | None = None,
    where: WhereConditions | None = None,
    column: str = "phrase",
    learner: str | None = None,
    group: str | None = None,
    literal: bool | None = None,
    parser: PathLike | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> pd.DataFrame:
    """Fit a model: for `score` or `verbs` on a labeled table, or for `mark` on .cupt files.

    Args:
        table: A labeled result of `score` or `verbs`; with `index`, any labeled table of phrases;
            or one or more .cupt files.
        label: The gold column: 1/0, yes/no, true/false, or ratings.
        out: The JSON file to write the model to.
        index: The index that scores the phrases first, or that gives a model for `mark` its
            corpus evidence.
        where: Conditions on metadata fields that select a subcorpus of `index`.
        column: The column that holds the phrases.
        learner: "logistic" or "trees". By default, the one that cross-validates better.
        group: A column whose rows with one value share a fold. By default, the phrase or verb.
        literal: Whether a higher label means more literal. By default, it does if the label's
            name starts with "literal" or "compositional".
        parser: With .cupt files, a spaCy model whose trees are learned from besides their own.
        encoding: The encoding of input files that are not in UTF-8.
        sheet: The worksheet to read, if several in a workbook have the column.

    Returns:
        The result of `evaluate` for the out-of-fold predictions, and for a table also for each
        score. It carries the model, so it can be passed as a `model`, as can the file `out`.

    Raises:
        InputError: An argument is invalid, or the table has no scores, fewer than 10 labeled
            rows or only one group.
    """
    if learner not in (None, *FIT_FUNCTIONS):
        raise InputError(
            f'unknown learner "{learner}".',
            parameter="learner",
            value=learner,
            hint=f"Use {' or '.join(FIT_FUNCTIONS)}.",
        )
    if where and index is None:
        problem = Message(Option("where"), " needs ", Option("index"), ".")
        raise InputError(problem, parameter="where", value=where)
    sources: list[Any] = list(table) if isinstance(table, list | tuple) else [table]
    if sources and all(is_treebank(source, encoding) for source in sources):
        with use_workers():
            corpus = None if index is None else open_index(index, None, where)
            return train_tagger(sources, out, corpus, str(parser) if parser else None, encoding)
    if parser:
        problem = Message(Option("parser"), " applies only to .cupt files.")
        raise InputError(problem, parameter="parser", value=parser)
    if sources and isinstance(sources[0], os.PathLike):
        if len(sources) > 1:
            raise InputError(
                f"only .cupt files can be several, got {len(sources)} other files.",
                parameter="table",
                value=table,
                hint="Give one table.",
            )
        table = sources[0]
    index = None if index is None else open_index(index)
    # Scoring against an index reads the pretrained models.
    inputs = [table, index and PRETRAINED_DIRECTORY]
    output_path = prepare_output_path(out, inputs, index, suffixes=(".json",))

    rows = read_table(table, label, encoding, sheet)
    labels = get_label_column(rows, label, table)
    gold = parse_gold_labels(labels, literal)
    is_labeled = ~np.isnan(gold.values)
    rows, gold = rows[is_labeled], GoldLabels(gold.values[is_labeled], gold.is_binary)
    if group:
        groups = get_column(rows, group, table, suggest_option("group"))
    else:
        groups = _get_default_groups(rows)
    if len(rows) < MIN_TRAINING_ROWS or groups.nunique() < 2:
        raise InputError(
            f"training needs {MIN_TRAINING_ROWS} labelled rows or more, in several groups "
            f"(rows: {len(rows):,}, groups: {groups.nunique():,}).",
            parameter="table",
        )
    rows = rows.drop(columns=labels.name)
    if index is not None:
        rows = score(rows, index, column=column, where=where, contexts=True)
    features = select_feature_columns(rows)
    if features.columns.difference(_GENERIC_COLUMNS).empty:
        hint = Message("Run ", Command("score"), " on it first, or add ", Option("index"), ".")
        raise InputError("the table has no scores.", parameter="table", hint=hint)

    predictions_by_learner = {
        name: predict_out_of_fold(FIT_FUNCTIONS[name], features, gold.values, groups)
        for name in ([learner] if learner else FIT_FUNCTIONS)
    }
    with use_workers():
        scores = adjust_score_directions(features).assign(**predictions_by_learner)
        metrics = evaluate_score_columns(scores, gold, groups)
    best_learner = next(name for name in metrics["measure"] if name in predictions_by_learner)
    model = FIT_FUNCTIONS[best_learner](features, gold.values)
    model.unit = infer_count_unit(features).value
    model.made_by = f"mwedist train --label {label} --learner {best_learner}, on {len(rows)} rows"
    if output_path:
        model.write(output_path)
    signature = build_signature("train", None, label=label, learner=best_learner, group=group)
    result = write_result(metrics, signature, None)
    result.attrs["model"] = model.model_dump()
    return result


def _get_default_groups(rows: pd.DataFrame) -> pd.Series:
    """Group by phrase or verb, so that neither is in both a training fold and its test fold."""
    for name in ("phrase", "verb"):
        if (column := get_optional_column(rows, name)) is not None:
            return column.astype("string").str.lower()
    return pd.Series(range(len(rows)))

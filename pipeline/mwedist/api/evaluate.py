"""`evaluate`: compare scores with gold labels, or marked sentences with annotated ones."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from hitcount.arrays import FloatArray
from hitcount.errors import (
    Command,
    InputError,
    Message,
    Option,
    log,
    suggest_option,
    validate_range,
)
from hitcount.parallel import use_workers
from hitcount.readers import FileFormat, PathLike, get_format_by_suffix, normalize_source_names
from mwedist.api.columns import (
    adjust_score_directions,
    get_label_column,
    get_score_direction,
    is_score_column,
    normalize_measure_name,
)
from mwedist.api.output import build_signature, prepare_output_path, write_result
from mwedist.counts.gather import PhrasesLike, to_phrase_list
from mwedist.io.cells import parse_numbers
from mwedist.io.readers import TableLike, get_column, read_table
from mwedist.models.metrics import evaluate_score_columns, parse_gold_labels


def evaluate(
    table: TableLike,
    label: str = "label",
    *,
    gold: PathLike | None = None,
    train: PathLike | Sequence[PathLike] | None = None,
    measures: PhrasesLike | None = None,
    lower: PhrasesLike | None = None,
    literal: bool | None = None,
    group: str | None = None,
    k: int = 100,
    seed: int = 0,
    encoding: str | None = None,
    sheet: str | None = None,
    out: PathLike | None = None,
) -> pd.DataFrame:
    """Measure how well scores predict a gold column, or how well marks match annotations.

    Args:
        table: A file or in-memory table with scores and labels; with `gold`, a .cupt file from
            `mark`.
        label: The gold column: 1/0, yes/no, true/false, or ratings.
        gold: The annotated .cupt file to compare `table` with.
        train: With `gold`, the training .cupt files, which separate seen from unseen expressions.
        measures: The columns to evaluate. By default, every numeric column that is a score.
        lower: Columns of your own in which lower is better.
        literal: Whether a higher label means more literal. By default, it does if the label's
            name starts with "literal" or "compositional".
        group: A column. The bootstrap resamples the rows with one value of it together.
        k: The cutoff for precision at k.
        seed: The seed of the bootstrap.
        encoding: The encoding of input files that are not in UTF-8.
        sheet: The worksheet to read, if several in a workbook have the column.
        out: A file to write the result to, in the format that its suffix names.

    Returns:
        A row per measure, best first: `average_precision`, `precision_at_k` and `spearman` with
        95% intervals, `coverage`, `gain_over_med` and `p_value`. Ratings get only `spearman` of
        those three metrics, and the row "chance" is a constant score. With `gold`, a row per
        subset with PARSEME's `precision`, `recall` and `f1`.

    Raises:
        InputError: A column is missing or not numeric, `label` is a computed column, the table
            has no scores, or a .cupt file has no `gold` or other sentences than `gold`.
    """
    if gold is not None:
        from mwedist.api.tagging import evaluate_tagging  # a table does not need the tagger

        train_paths = normalize_source_names(train) if train else []
        return evaluate_tagging(table, gold, train_paths, out, encoding)
    is_path = isinstance(table, str | os.PathLike)
    if train or (is_path and get_format_by_suffix(Path(table)) == FileFormat.TREEBANK):
        raise InputError(
            "marked sentences are evaluated against annotated ones.",
            parameter="gold",
            hint=Message("Name those with ", Option("gold"), "."),
        )
    validate_range("k", k, 1)
    output_path = prepare_output_path(out, [table])
    rows = read_table(table, label, encoding, sheet)
    labels = get_label_column(rows, label, table)
    groups = get_column(rows, group, table, suggest_option("group")) if group else None
    requested_scores = {
        str(column.name): parse_numbers(column) for column in _get_columns(rows, measures, table)
    }
    if requested_scores:
        scores = pd.DataFrame(requested_scores)
    else:
        excluded_columns = [labels.name, None if groups is None else groups.name]
        other_columns = rows.drop(columns=excluded_columns, errors="ignore")
        scores = pd.DataFrame(dict(_iter_score_columns(other_columns)))
    if scores.empty:
        hint = Message("Run ", Command("score"), " on it first.")
        raise InputError("the table has no column of scores.", parameter="table", hint=hint)
    lower_columns = {str(column.name) for column in _get_columns(rows, lower, table)}
    for name in lower_columns & set(scores.columns):
        scores[name] *= -get_score_direction(name)
    scores = _normalize_measure_names(scores)
    with use_workers():
        metrics = evaluate_score_columns(
            adjust_score_directions(scores),
            parse_gold_labels(labels, literal),
            groups,
            k=k,
            seed=seed,
        )
    signature = build_signature(
        "evaluate",
        None,
        measures=list(requested_scores),
        label=label,
        lower=to_phrase_list(lower),
        literal=literal,
        group=group,
        k=k,
        seed=seed,
    )
    return write_result(metrics, signature, output_path)


def _get_columns(
    rows: pd.DataFrame, names: PhrasesLike | None, source: TableLike
) -> list[pd.Series]:
    return [get_column(rows, name, source, "Check the name.") for name in to_phrase_list(names)]


def _normalize_measure_names(scores: pd.DataFrame) -> pd.DataFrame:
    """Give each measure its canonical spelling, unless another column already has it."""
    canonical_names = {name: normalize_measure_name(name) for name in scores.columns}
    renames = {old: new for old, new in canonical_names.items() if new not in scores}
    return scores.rename(columns=renames)


def _iter_score_columns(rows: pd.DataFrame) -> Iterator[tuple[str, FloatArray]]:
    """Yield the name and values of each numeric score, and warn of a mostly numeric column."""
    for name, column in rows.items():
        if not is_score_column(str(name)) or str(name).endswith("_input"):
            continue
        try:
            values = parse_numbers(column)
        except InputError as error:
            numeric_ratio = column.astype("string").str.fullmatch(r"[-+\d.,e ]+").mean()
            if numeric_ratio > 0.5:
                log.warning(Message("Left out: ", error.message))
        else:
            if not np.isnan(values).all():
                yield str(name), values

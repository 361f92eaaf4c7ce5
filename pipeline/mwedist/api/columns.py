"""Interpret the columns of any input table, by the measures and schemas that are declared."""

import re

import pandas as pd

from hitcount.errors import InputError, Message, suggest_option
from hitcount.readers import normalize_column_name
from mwedist.counts import columns
from mwedist.discovery.verb_triples import preferences
from mwedist.features import columns as feature_columns
from mwedist.io.cells import parse_numbers
from mwedist.io.readers import TableLike, get_numeric_column, get_optional_column
from mwedist.measures import association
from mwedist.schema import RESULT_SCHEMAS, ScoreDirection, count_user_columns

_MEASURES = {
    measure.name: measure
    for measure in (
        *columns.MEASURES,
        *feature_columns.MEASURES,
        *preferences.MEASURES,
        *association.KEYNESS_MEASURES,
    )
}
_COMPUTED_COLUMNS = set(_MEASURES).union(*(schema.prediction_columns for schema in RESULT_SCHEMAS))
_INPUT_SUFFIXES = re.compile("(_input)+$")


def normalize_measure_name(name: object) -> str:
    """Return the canonical spelling of a measure's `name`, and any other name unchanged."""
    normalized_name = normalize_column_name(name)
    return normalized_name if normalized_name in _MEASURES else str(name)


def get_score_direction(name: str) -> int:
    """Return -1 if lower is better in the column `name`, and otherwise 1, as for a user's."""
    measure = _MEASURES.get(normalize_column_name(name))
    return -1 if measure and measure.direction == ScoreDirection.LOWER_IS_BETTER else 1


def is_score_column(name: str) -> bool:
    """Return whether the column `name` may be a score, as any column of the user's may."""
    measure = _MEASURES.get(normalize_column_name(name))
    return not measure or measure.direction != ScoreDirection.NOT_A_SCORE


def get_label_column(table: pd.DataFrame, label: str, source: TableLike) -> pd.Series:
    """Return the user's column `label` as numbers, even if a computed column took its name."""
    header = [_INPUT_SUFFIXES.sub("", normalize_column_name(name)) for name in table.columns]
    user_column_count, label_key = count_user_columns(header), normalize_column_name(label)
    if user_column_count is not None and label_key in _COMPUTED_COLUMNS and label_key in header:
        position = header.index(label_key)
        if position >= user_column_count:
            raise InputError(
                f'"{label}" is a column that mwedist writes, so it cannot be the gold.',
                parameter="label",
                value=label,
                hint=Message("If these are your own labels, rename it. ", suggest_option("label")),
            )
        label = table.columns[position]
    return get_numeric_column(table, label, source, suggest_option("label"))


def adjust_score_directions(scores: pd.DataFrame) -> pd.DataFrame:
    """Return `scores` with the columns negated in which lower is better."""
    return scores * [get_score_direction(name) for name in scores.columns]


def select_feature_columns(scores: pd.DataFrame) -> pd.DataFrame:
    """Return the columns of `scores` that `train` learns from, as numbers."""
    features = {
        name: parse_numbers(column)
        for name, measure in _MEASURES.items()
        if measure.is_feature and (column := get_optional_column(scores, name)) is not None
    }
    return pd.DataFrame(features)

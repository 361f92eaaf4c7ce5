"""Declarations of the measures and of the result tables.

Each `Measure` is declared beside the code that computes it, and each `ResultSchema` here.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    import pandas as pd


class ScoreDirection(IntEnum):
    """Which values indicate an expression. After multiplication by this, higher values do."""

    LOWER_IS_BETTER = -1
    NOT_A_SCORE = 0
    HIGHER_IS_BETTER = 1


class Measure(NamedTuple):
    """A numeric result column."""

    name: str
    direction: ScoreDirection
    is_feature: bool = True  # whether `train` learns from it


def build_measures(
    direction: ScoreDirection, *names: str, is_feature: bool = True
) -> list[Measure]:
    """Return a `Measure` per name, all with the same `direction` and `is_feature`."""
    return [Measure(name, direction, is_feature) for name in names]


@dataclass(frozen=True, kw_only=True)
class ResultSchema:
    """The columns of one kind of result, as far as code that reads or displays it needs them.

    Attributes:
        commands: The values of the signature's "command" that select this schema. It is empty
            for a command's secondary result, which is only recognized by its header.
        identifying_columns: A file with all of these is this result.
        key_columns: The columns that identify a row.
        phrase_column: The column that `mark` reads the phrases from.
        first_computed_column: The user's columns, the keys and the `by` field end before this.
        boundary_columns: Computed columns that users do not have, each with the number of columns
            before it that also count as computed. They locate the end of the user's columns in an
            input table, which may have lost its signature and some columns.
        prediction_columns: Columns other than measures that could be mistaken for gold labels.
        ranking_columns: The columns that rank the rows, in order of preference.
        display_order: The columns that are displayed first, after the keys.
        display_conditions: For a column of `display_order`, another without which it stays put.
        dispensable_columns: The columns that a narrow terminal omits first, in order.
        summary_columns: The columns of the command's own terminal layout.
        group_column: A terminal keeps the rows with one value of this column together.
        column_labels: Terminal labels for columns whose names do not explain them.
    """

    commands: tuple[str, ...] = ()
    identifying_columns: tuple[str, ...] = ()
    key_columns: tuple[str, ...] = ()
    phrase_column: str = "phrase"
    first_computed_column: str | None = None
    boundary_columns: Mapping[str, int] = field(default_factory=dict)
    prediction_columns: tuple[str, ...] = ()
    ranking_columns: tuple[str, ...] = ()
    display_order: tuple[str, ...] = ()
    display_conditions: Mapping[str, str] = field(default_factory=dict)
    dispensable_columns: tuple[str, ...] = ()
    summary_columns: tuple[str, ...] = ()
    group_column: str | None = None
    column_labels: Mapping[str, str] = field(default_factory=dict)


FIXEDNESS_COLUMNS = ("med_given_smoothed", "med_smoothed")  # in order of preference

INFO_SCHEMA = ResultSchema(
    commands=("info",),
    identifying_columns=("documents", "words", "indexed", "skipped"),
    column_labels={
        "passages": "passages cut from long plain text",
        "repeated_paragraphs": "repeated paragraphs dropped",
        "repeated_files": "copies of a source, counted once",
        "other_files": "files of other kinds, not read",
        "changed_sources": "changed since indexing",
    },
)
EXAMPLES_SCHEMA = ResultSchema(
    commands=("examples",),
    identifying_columns=("doc", "left", "match", "right"),
    summary_columns=("left", "match", "right"),
)
COLLOCATES_SCHEMA = ResultSchema(
    commands=("collocates",),
    identifying_columns=("relation", "collocate", "frequency", "log_dice"),
    dispensable_columns=("score",),
    group_column="relation",
)
VARIANTS_SCHEMA = ResultSchema(
    commands=("variants",), identifying_columns=("form", "frequency", "share", "example")
)
NAMES_SCHEMA = ResultSchema(
    commands=("names",), identifying_columns=("doc", "start", "end", "name", "confidence")
)
# Without `spans`, `mark` returns the columns of a corpus, so a marker file identifies its output.
SPANS_SCHEMA = ResultSchema(
    commands=("mark",), identifying_columns=("doc", "start", "end", "text", "phrase")
)
EVALUATION_SCHEMA = ResultSchema(
    commands=("evaluate", "train"),
    identifying_columns=("measure", "coverage", "gain_over_med"),
    dispensable_columns=(
        "precision_at_k_low",
        "precision_at_k_high",
        "spearman_low",
        "spearman_high",
    ),
)
TAGGING_EVALUATION_SCHEMA = ResultSchema(
    identifying_columns=("subset", "gold", "found", "right", "precision")
)
MODEL_SCHEMA = ResultSchema(identifying_columns=("mwedist_model",))
VERBS_SCHEMA = ResultSchema(
    commands=("verbs",),
    identifying_columns=("verb", "preposition", "noun", "s_vn"),
    key_columns=("verb", "preposition", "noun"),
    phrase_column="form",
    boundary_columns={"s_vn": 0},
    prediction_columns=("score", "selected"),
    dispensable_columns=(
        *("adjacency", "parsed_as_fixed", "fixed_modifiers", "fixed_number", "fixed_determiner"),
        *("r_mi", "mi", "salience", "cluster_mates", "cluster"),
    ),
)
CLUSTERS_SCHEMA = ResultSchema(identifying_columns=("noun", "cluster"))

# `score` and `answers` return the columns of their input, which may itself be a result.
_DISPENSABLE_INPUT_COLUMNS = (
    EVALUATION_SCHEMA.dispensable_columns + VERBS_SCHEMA.dispensable_columns
)
SCORES_SCHEMA = ResultSchema(
    commands=("score", "count"),
    identifying_columns=("df_phrase", "df_words"),
    key_columns=("phrase",),
    first_computed_column="words",
    boundary_columns={"df_phrase": 0, "df_words": 0, "med_smoothed": 0, "med_bounded": 0},
    prediction_columns=("score",),
    ranking_columns=("score", *FIXEDNESS_COLUMNS),
    display_order=(
        *("phrase", "kind", "score", "idiomaticity", "log_ratio", "keyness", "per_million"),
        *("med_given_smoothed", "med_smoothed", "frequency", "df_phrase", "df_words", "med"),
        *("status", "completeness", "literalness", "df_phrase_given", "df_words_given"),
        *("med_given", "selected", "log_dice", "pmi"),
    ),
    display_conditions={"per_million": "keyness"},
    dispensable_columns=_DISPENSABLE_INPUT_COLUMNS,
    summary_columns=("df_phrase", "df_words"),
)
DISCOVERY_SCHEMA = replace(
    SCORES_SCHEMA,
    commands=("discover",),
    prediction_columns=("score", "selected"),
    summary_columns=(
        *("phrase", "frequency", "score", "selected", "log_ratio", "df_phrase_given"),
        *("idiomaticity", "completeness", "example"),
    ),
)
ANSWERS_SCHEMA = ResultSchema(
    commands=("answers",),
    identifying_columns=("score", "rank", "merged_into"),
    boundary_columns={"merged_into": 2},  # it follows score and rank
    prediction_columns=("score", "rank"),
    display_order=("question", "phrase", "rank", "score", "merged_into"),
    dispensable_columns=_DISPENSABLE_INPUT_COLUMNS,
)

RESULT_SCHEMAS = (
    INFO_SCHEMA,
    EXAMPLES_SCHEMA,
    COLLOCATES_SCHEMA,
    VARIANTS_SCHEMA,
    NAMES_SCHEMA,
    SPANS_SCHEMA,
    EVALUATION_SCHEMA,
    TAGGING_EVALUATION_SCHEMA,
    MODEL_SCHEMA,
    VERBS_SCHEMA,
    CLUSTERS_SCHEMA,
    SCORES_SCHEMA,
    DISCOVERY_SCHEMA,
    ANSWERS_SCHEMA,
)
_SCHEMA_BY_COMMAND = {command: schema for schema in RESULT_SCHEMAS for command in schema.commands}
_BOUNDARY_COLUMNS = {
    name: offset for schema in RESULT_SCHEMAS for name, offset in schema.boundary_columns.items()
}


def get_result_schema(table: pd.DataFrame) -> ResultSchema:
    """Return the schema of the command in the signature of `table`, or an empty schema."""
    command = table.attrs.get("signature", {}).get("command")
    return _SCHEMA_BY_COMMAND.get(command) or ResultSchema()


def get_signature_options(table: pd.DataFrame) -> dict[str, Any]:
    """Return the options in the signature of `table`, or none if it is unsigned."""
    return dict(table.attrs.get("signature", {}).get("options", {}))


def match_result_schema(header: Iterable[str]) -> ResultSchema | None:
    """Return the first schema that the normalized `header` of a file identifies, if any."""
    columns = set(header)
    matches = (
        schema for schema in RESULT_SCHEMAS if columns.issuperset(schema.identifying_columns)
    )
    return next(matches, None)


def count_user_columns(header: Sequence[str]) -> int | None:
    """Return how many columns of a normalized `header` precede the computed ones, if it has any."""
    for position, name in enumerate(header):
        if name in _BOUNDARY_COLUMNS:
            return position - _BOUNDARY_COLUMNS[name]
    return None


def get_leading_columns(table: pd.DataFrame) -> list[str]:
    """Return the columns before the schema's `first_computed_column`, or none without one."""
    columns = list(table.columns)
    first_computed = get_result_schema(table).first_computed_column
    if first_computed is None or first_computed not in columns:
        return []
    return columns[: columns.index(first_computed)]


def find_field_column(table: pd.DataFrame) -> str | None:
    """Return the column with the values of the `by` field, or None if the result has none.

    It is found by position, since its name differs from `by` for a nested field or a collision.
    """
    if not get_signature_options(table).get("by"):
        return None
    key_columns = get_result_schema(table).key_columns
    leading_columns = reversed(get_leading_columns(table))
    return next((name for name in leading_columns if name not in key_columns), None)

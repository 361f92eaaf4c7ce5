"""Load the lexicon for `mark` from a user's list, or from the result of another command."""

import os

import numpy as np
import pandas as pd

from hitcount.arrays import FloatArray
from hitcount.errors import InputError, Message, Option, log, suggest_option, validate_range
from hitcount.tokenizer import matches_regex, validate_phrase_lengths
from mwedist.api.columns import get_score_direction
from mwedist.discovery.constructions import ExpressionKind
from mwedist.discovery.ngram_features import PROPER_NAME_PATTERN
from mwedist.discovery.ranker import NGRAM_KINDS
from mwedist.io.cells import parse_numbers
from mwedist.io.readers import (
    TableLike,
    get_column,
    get_optional_column,
    read_table,
    to_string_array,
)
from mwedist.matcher.phrase import Lexicon
from mwedist.notation import SLOT_PATTERN
from mwedist.schema import SCORES_SCHEMA, VERBS_SCHEMA


def load_lexicon(
    source: TableLike,
    column: str = "phrase",
    by: str | None = None,
    top: int | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> Lexicon:
    """Return the `top` rows of `source`, or else its selected rows, ranked by the column `by`."""
    validate_range("top", top, 1)
    table = _read_lexicon_table(source, column, encoding, sheet)
    column = _resolve_phrase_column(table, column)
    if not top and (selected := get_optional_column(table, "selected")) is not None:
        table = table[np.nan_to_num(parse_numbers(selected)) != 0]
        if table.empty:
            notice = "No row of the list is selected, so nothing is marked. Try "
            log.warning(Message(notice, Option("top"), "."))
    scores = _get_ranking_scores(table, by, source)
    order = np.argsort(-scores, kind="stable")[:top]
    percentile_ranks = pd.Series(scores[order]).rank(pct=True).fillna(0).to_numpy()
    phrases = to_string_array(get_column(table, column, source)).take(order)
    validate_phrase_lengths(phrases)
    kinds = table.get("kind", pd.Series("", table.index)).iloc[order]

    is_name = kinds.isin([ExpressionKind.NAME.value]).to_numpy()
    is_capitalized = matches_regex(phrases, PROPER_NAME_PATTERN)
    # In a list that is mostly in title case, capitals are no evidence of a name.
    if is_capitalized.sum() < len(is_capitalized) / 2:
        is_name = is_name | is_capitalized
    dependency_kinds = [kind.value for kind in set(ExpressionKind) - NGRAM_KINDS]
    has_dictionary_forms = bool(
        column == VERBS_SCHEMA.phrase_column
        or kinds.isin(dependency_kinds).any()
        or matches_regex(phrases, SLOT_PATTERN).any()
    )
    return Lexicon(phrases, percentile_ranks, is_name, has_dictionary_forms)


def _read_lexicon_table(
    source: TableLike, column: str, encoding: str | None, sheet: str | None
) -> pd.DataFrame:
    """Read a table that has `column`, or else a file from `verbs`, which has no phrase column."""
    try:
        return read_table(source, column, encoding, sheet)
    except InputError as error:
        if not isinstance(source, str | os.PathLike):
            raise
        _, preposition_column, _ = VERBS_SCHEMA.key_columns
        try:
            return read_table(source, preposition_column, encoding, sheet)
        except InputError:
            raise error from None


def _resolve_phrase_column(table: pd.DataFrame, column: str) -> str:
    """Return `column`, or the phrase column of `verbs` if the table has that and no default one."""
    lacks_default_column = column == "phrase" and get_optional_column(table, column) is None
    has_triples = {*VERBS_SCHEMA.key_columns, VERBS_SCHEMA.phrase_column} <= set(table.columns)
    return VERBS_SCHEMA.phrase_column if lacks_default_column and has_triples else column


def _get_ranking_scores(table: pd.DataFrame, by: str | None, source: TableLike) -> FloatArray:
    """Return the column `by`, or else the default ranking column, with higher meaning better."""
    default_columns = (
        name
        for name in SCORES_SCHEMA.ranking_columns
        if get_optional_column(table, name) is not None
    )
    by = by or next(default_columns, None)
    if not by:
        return np.zeros(len(table))
    scores = parse_numbers(get_column(table, by, source, suggest_option("by")))
    return scores * get_score_direction(by)

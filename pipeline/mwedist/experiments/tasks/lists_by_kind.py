"""Evaluate `discover` by the fraction of its rows that are dictionary entries."""

import numpy as np
import pandas as pd

from hitcount.index import Index
from mwedist.api.discover import discover
from mwedist.discovery.constructions import ExpressionKind
from mwedist.experiments.context import ExperimentContext, ExperimentResult, stack_tables
from mwedist.experiments.gold_data import GoldDictionary

_RANK_CUTOFFS = (100, 500)
_TOP_ROW_COUNT = 30
_THRESHOLD_MARGIN = 0.5  # in logits, on either side of the selection threshold of 0


def run_lists_by_kind(context: ExperimentContext) -> ExperimentResult:
    """Evaluate the top rows of each kind of expression, and the selected rows by corpus size."""
    options, dictionary = context.options, GoldDictionary(context)
    parsed = _discover_with_labels(context.build_parsed_sample(), dictionary)
    unparsed_index = context.build_sampled_index(options.sample, options.files)
    lists = {"no parse": _discover_with_labels(unparsed_index, dictionary)}
    lists |= {str(kind): table for kind, table in parsed.groupby("kind")}
    selections = {
        f"1 in {one_in}": _evaluate_selection(
            context.build_sampled_index(one_in, options.files), dictionary
        )
        for one_in in options.one_in
    }
    top_rows = {
        name: table[["phrase", "frequency", "score"]][:_TOP_ROW_COUNT]
        for name, table in lists.items()
    }
    precisions = {name: _evaluate_rankings(table, dictionary) for name, table in lists.items()}
    return ExperimentResult(
        {
            "entries": stack_tables(precisions, "list"),
            "selected": stack_tables(selections, "share"),
            "best": stack_tables(top_rows, "list"),
        }
    )


def _discover_with_labels(index: Index, dictionary: GoldDictionary) -> pd.DataFrame:
    """Return the discovered expressions other than names, with an "is_entry" column."""
    table = discover(index)
    table = table[table["kind"] != ExpressionKind.NAME].reset_index(drop=True)
    return table.assign(is_entry=dictionary.is_entry(table))


def _evaluate_rankings(table: pd.DataFrame, dictionary: GoldDictionary) -> pd.DataFrame:
    """Return the precision at each of _RANK_CUTOFFS, for the score and for two baselines."""
    rankings = {
        "score": table["score"],
        "frequency": table["frequency"],
        "salience": table["pmi"] * np.log(table["df_phrase"]),
    }
    rows = []
    for name, values in rankings.items():
        if values.isna().all():
            continue
        ranked = table.loc[values.sort_values(ascending=False, kind="stable").index]
        is_hit = dictionary.is_first_entry_match(ranked[: max(_RANK_CUTOFFS)])
        precisions = {f"top_{cutoff}": is_hit[:cutoff].sum() / cutoff for cutoff in _RANK_CUTOFFS}
        rows.append({"ranking": name, **precisions})
    return pd.DataFrame(rows)


def _evaluate_selection(index: Index, dictionary: GoldDictionary) -> pd.DataFrame:
    """Return the selection's precision. Near the threshold, corpus size should not affect it."""
    table = _discover_with_labels(index, dictionary)
    is_near_threshold = table["score"].abs() < _THRESHOLD_MARGIN
    metrics = {
        "words": index.word_count,
        "selected": table["selected"].sum(),
        "listed": table["is_entry"][table["selected"]].mean(),
        "listed_near_the_cut": table["is_entry"][is_near_threshold].mean(),
    }
    return pd.DataFrame([metrics])

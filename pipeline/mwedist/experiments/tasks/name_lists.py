"""Evaluate how scores separate names from spans with shifted boundaries (Bu, Zhu and Li 2010)."""

from pathlib import Path

import numpy as np
import pandas as pd

from hitcount.arrays import IntArray, RaggedArray
from hitcount.errors import log
from hitcount.index import Index
from mwedist.api.columns import adjust_score_directions
from mwedist.counts.columns import compute_condition_columns, compute_count_columns
from mwedist.counts.gather import combine_conditions, gather_counts
from mwedist.counts.prior import load_prior
from mwedist.experiments.context import (
    ExperimentContext,
    ExperimentResult,
    ExperimentSkippedError,
    Plot,
    build_split_masks,
    is_in_test_split,
    stack_tables,
)
from mwedist.experiments.gold_data import list_table_paths, read_gold_table
from mwedist.experiments.negatives import sample_boundary_examples
from mwedist.experiments.report import build_error_table, build_precision_recall_plot
from mwedist.features.boundary import sample_contexts
from mwedist.features.columns import compute_med_bounded
from mwedist.features.completeness import predict_completeness
from mwedist.features.context_stats import ContextStats, gather_context_stats
from mwedist.io.readers import to_string_array
from mwedist.measures.counts import CountUnit, HitCounts, PartCounts, PhraseCounts
from mwedist.models.metrics import GoldLabels, Ranking, evaluate_score_columns

_MAX_NAMES_PER_LIST = 300
_EVALUATED_MEASURES = [
    *("df_phrase", "words", "pmi", "scp", "emi", "nmed", "med", "med_given"),
    *("med_smoothed", "med_given_smoothed", "med_bounded", "completeness"),
]
_PLOTTED_MEASURES = ["completeness", "med_bounded", "med_smoothed", "med", "df_phrase", "words"]
_PLOT_TITLE = "Whole names against broken ones"
_TOO_FEW_NAMES = "too few of the listed names occur in the corpus."


def run_name_lists(context: ExperimentContext) -> ExperimentResult:
    """Evaluate each score, with and without the sampled document in the counts."""
    index = context.index
    samples = _sample_names(context, index)
    if not _has_test_rows(samples):
        raise ExperimentSkippedError(_TOO_FEW_NAMES)
    scored = _score_name_samples(index, samples)
    variants = {
        "with the document": scored,
        "without it": _score_name_samples(index, samples, exclude_document=True),
    }
    overall = {name: _evaluate_overall(table, context.seed) for name, table in variants.items()}
    by_list = {name: _evaluate_by_list(table) for name, table in variants.items()}
    tables = {
        "overall": stack_tables(overall, "counts"),
        "by list": stack_tables(by_list, "counts"),
    }
    test_rows = scored[is_in_test_split(scored["name"])]
    plot = build_precision_recall_plot(
        _PLOT_TITLE, test_rows[_PLOTTED_MEASURES], test_rows["label"].to_numpy(float)
    )
    return ExperimentResult(tables, [plot], build_error_table(index, test_rows, "completeness"))


def run_corpus_size(context: ExperimentContext) -> ExperimentResult:
    """Evaluate each score on corpus samples of the sizes in the option `one_in`."""
    tables = []
    for one_in in context.options.one_in:
        index = context.build_sampled_index(one_in)
        samples = _sample_names(context, index)
        if not _has_test_rows(samples):
            log.warning(f"Left out: 1 document in {one_in}, where too few of the names occur.")
            continue
        scored = _score_name_samples(index, samples)
        table = _evaluate_overall(scored, context.seed)
        table.insert(0, "share", f"1 in {one_in}")
        tables.append(table.assign(corpus_words=index.word_count, samples=len(scored)))
    if not tables:
        raise ExperimentSkippedError(_TOO_FEW_NAMES)
    table = pd.concat(tables, ignore_index=True)
    test_metrics = table[table["rows"] == "second half"].set_index("measure")
    lines = {}
    for measure in [*_PLOTTED_MEASURES, "chance"]:
        points = test_metrics.loc[[measure]]
        lines[measure] = points["corpus_words"].to_numpy(), points["average_precision"].to_numpy()
    plot = Plot(_PLOT_TITLE, "Words in the corpus", "Average precision", lines, log_x=True)
    return ExperimentResult({"by size": table}, [plot])


def gather_sample_context_stats(
    index: Index, samples: pd.DataFrame, counts: PhraseCounts, exclude_document: bool
) -> ContextStats:
    """Return context statistics per sample; if `exclude_document`, without its source document."""
    tokens = index.tokenize(to_string_array(samples["phrase"]))
    excluded_documents = None
    if exclude_document:
        excluded_documents = samples["document"].to_numpy()
        counts = _subtract_one_document(counts)
    return gather_context_stats(
        index, tokens.vocabulary, tokens.to_phrases(), counts, excluded_documents=excluded_documents
    )


def _read_name_lists(path: Path) -> pd.DataFrame:
    """Return the columns "list" (a file's stem) and "name"."""
    lists = {
        file.stem: read_gold_table(file, "phrase")[["phrase"]][:_MAX_NAMES_PER_LIST]
        for file in list_table_paths(path)
    }
    return stack_tables(lists, "list").rename(columns={"phrase": "name"})


def _sample_names(context: ExperimentContext, index: Index) -> pd.DataFrame:
    """Return positive and negative examples, each with its name, list and condition ("given")."""
    names = _read_name_lists(context.get_input_path("lists"))
    conditions = {name: " ".join(words) for name, words in context.options.conditions.items()}
    names["given"] = names["list"].map(conditions)
    samples = sample_boundary_examples(index, names["name"].tolist(), context.seed)
    return samples.join(names, on="row")


def _has_test_rows(samples: pd.DataFrame) -> bool:
    return bool(is_in_test_split(samples["name"]).any())


def _score_name_samples(
    index: Index, samples: pd.DataFrame, exclude_document: bool = False
) -> pd.DataFrame:
    conditions = combine_conditions([], [], to_string_array(samples["given"]))
    counts, hits = gather_counts(index, to_string_array(samples["phrase"]), conditions)
    stats = gather_sample_context_stats(index, samples, counts, exclude_document)
    if exclude_document:
        excluded = _count_documents_meeting_condition(index, samples)
        hits = HitCounts(
            hits.document_count - excluded, hits.df_phrase - excluded, hits.df_words - excluded
        )
    prior = load_prior(index)
    # Bu, Zhu and Li count documents, not occurrences.
    scores = compute_count_columns(stats.counts, prior, CountUnit.DOCUMENTS)
    scores["med_bounded"] = compute_med_bounded(scores["med_smoothed"], stats)
    scores["completeness"] = predict_completeness(stats)
    scores |= compute_condition_columns(stats.counts, hits, conditions, prior)
    return samples.assign(**scores)


def _subtract_one_document(counts: PhraseCounts) -> PhraseCounts:
    """Remove the sampled document, which contains the phrase and so all its parts and words."""
    parts = counts.by_document
    part_counts = (
        RaggedArray(array.values - 1, array.starts)
        for array in (parts.word_counts, parts.prefix_counts, parts.suffix_counts)
    )
    reduced = PartCounts(parts.unit, parts.corpus_size - 1, parts.phrase_counts - 1, *part_counts)
    hits = counts.document_count - 1, counts.df_phrase - 1, counts.df_words - 1
    return PhraseCounts(*hits, reduced, counts.by_occurrence)


def _count_documents_meeting_condition(index: Index, samples: pd.DataFrame) -> IntArray:
    """Return, per sample, 1 if its source document meets its condition or it has none, else 0."""
    encoded = to_string_array(samples["given"]).dictionary_encode()
    tokens = index.tokenize(encoded.dictionary)
    conditions, condition_ids = tokens.to_phrases().deduplicate_rows()
    contexts = sample_contexts(index, tokens.vocabulary, conditions, np.ones(conditions.row_count))
    postings = RaggedArray(contexts.document_offsets, contexts.starts)
    counts = np.ones(len(samples), int)
    for condition_id in np.flatnonzero(conditions.lengths).tolist():
        mask = condition_ids[encoded.indices.to_numpy()] == condition_id
        counts[mask] = np.isin(samples["document"][mask], postings.get_row(condition_id))
    return counts


def _evaluate_overall(scored: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Return the size-weighted mean average precision over lists, as Bu, Zhu and Li report."""
    metrics_by_split = {}
    for split, mask in build_split_masks(scored["name"]).items():
        subset = scored[mask]
        scores = adjust_score_directions(subset[_EVALUATED_MEASURES])
        gold = GoldLabels(subset["label"].to_numpy(float), True)
        metrics_by_split[split] = evaluate_score_columns(
            scores, gold, subset["name"], subset["list"], seed=seed
        )
    return stack_tables(metrics_by_split, "rows").filter(regex="^(?!spearman|precision_at)")


def _evaluate_by_list(scored: pd.DataFrame) -> pd.DataFrame:
    """Return each measure's average precision, with a row per split and list."""
    rows = []
    for split, mask in build_split_masks(scored["name"]).items():
        for list_name, subset in scored[mask].groupby("list"):
            labels = subset["label"].to_numpy(float)
            scores = adjust_score_directions(subset[_EVALUATED_MEASURES]).assign(chance=0.0)
            precisions = {
                measure: Ranking(column.to_numpy(float), labels).compute_average_precision()
                for measure, column in scores.items()
            }
            rows.append({"rows": split, "list": list_name, "samples": len(subset), **precisions})
    return pd.DataFrame(rows)

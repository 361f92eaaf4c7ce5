"""Evaluate scores against gold labels, with ranking metrics and bootstrap intervals.

Higher scores rank first and NaN last. Tied rows form one group, so row order never matters.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from hitcount import parallel
from hitcount.arrays import FloatArray, IntArray
from hitcount.errors import InputError, Message, Option, log
from hitcount.jit import compile_kernel

_METRIC_NAMES = ("average_precision", "precision_at_k", "spearman")
_MIN_ROWS_FOR_TOTAL = 6  # with fewer labels, the last may be the sum of the rest by coincidence
_MIN_RESAMPLES = 100
_MAX_RESAMPLES = 1000
_WEIGHT_BATCH_SIZE = 2_000_000  # rows times resamples
_MAX_TOTAL_WEIGHTS = 10 * _WEIGHT_BATCH_SIZE


class GoldLabels(NamedTuple):
    """Labels in [0, 1], where higher is more of an expression. NaN marks an unlabeled row."""

    values: FloatArray
    is_binary: bool


class Ranking:
    """Rows sorted by score once, for metrics under any number of row weightings."""

    def __init__(
        self, scores: FloatArray, labels: FloatArray, rows: IntArray | None = None
    ) -> None:
        """Rank all rows, or only the indices in `rows`."""
        rows = np.arange(len(scores)) if rows is None else rows
        self._rows = rows[np.argsort(-scores[rows])]
        self._labels = labels[self._rows]
        sorted_scores = scores[self._rows]
        tie_starts = np.unique(-sorted_scores, return_index=True)[1]
        self._tie_bounds = np.append(tie_starts, len(rows))
        self._scored_count = int(np.count_nonzero(~np.isnan(sorted_scores)))
        self._label_ids = np.unique(-self._labels, return_inverse=True)[1]

    def compute_precision_recall_curve(self) -> tuple[FloatArray, FloatArray]:
        """Return the precision and the recall at each distinct score, in descending order."""
        retrieved = self._tie_bounds[1:]
        relevant = np.cumsum(self._labels)[retrieved - 1]
        return relevant / retrieved, relevant / (relevant[-1] or np.nan)

    def compute_average_precision(self) -> float:
        """Return the average precision of the unweighted rows."""
        weights = np.ones(len(self._rows))
        return float(_compute_precisions(weights, self._tie_bounds, self._labels, 1)[0])

    def compute_metrics(self, weightings: FloatArray, k: int) -> FloatArray:
        """Return a row each for average precision, precision at `k` and Spearman's rho.

        There is a column per row of `weightings`. An undefined metric is NaN.
        """
        return _compute_weighted_metrics(
            weightings,
            self._rows,
            self._tie_bounds,
            self._labels,
            self._label_ids,
            self._scored_count,
            int(self._label_ids.max()) + 1,
            k,
        )


def factorize_column(column: pd.Series) -> IntArray:
    """Return an id for each value of `column`, independent of the row order."""
    return pd.factorize(column.astype("string").fillna(""), sort=True)[0]


def parse_gold_labels(column: pd.Series, literal: bool | None = None) -> GoldLabels:
    """Return binary labels or ratings, scaled to [0, 1].

    If `literal`, a higher value is less of an expression. None infers that from the column's name.
    """
    name, values = column.name, column.to_numpy(float)
    if np.isinf(values).any():
        raise InputError(f'column "{name}" holds an infinite value.', value=name)
    labeled_values = values[~np.isnan(values)]
    if _ends_with_total(labeled_values):
        raise InputError(
            f'column "{name}" ends in the total of its rows.', value=name, hint="Delete that row."
        )
    distinct_values = np.unique(labeled_values)
    if len(distinct_values) < 2:
        raise InputError(
            f'column "{name}" needs at least two different labels or ratings.', value=name
        )
    if literal is None:
        literal = str(name).lower().strip().startswith(("compositional", "literal"))
        if literal:
            notice = f'A higher "{name}" is read as more literal; '
            log.info(Message(notice, Option("literal", False), " reverses it."))
    minimum, maximum = distinct_values[0], distinct_values[-1]
    scaled = (values - minimum) / (maximum - minimum)
    return GoldLabels(1 - scaled if literal else scaled, len(distinct_values) == 2)


def compute_precision_recall_f1(
    correct_count: int, predicted_count: int, gold_count: int
) -> dict[str, float]:
    """Return "precision", "recall" and "f" (F1). Each is 0 where its denominator is."""
    return {
        "precision": correct_count / max(predicted_count, 1),
        "recall": correct_count / max(gold_count, 1),
        "f": 2 * correct_count / max(predicted_count + gold_count, 1),
    }


def evaluate_score_columns(
    scores: pd.DataFrame,
    gold: GoldLabels,
    groups: pd.Series | None = None,
    strata: pd.Series | None = None,
    k: int = 100,
    seed: int = 0,
) -> pd.DataFrame:
    """Return each column's metrics with 95% bootstrap intervals, best first.

    Higher must be better in every column of `scores`. The rows of a group are resampled together.
    With `strata`, each metric is the mean over the strata, weighted by their size.
    """
    score_matrix = scores.assign(chance=0.0).to_numpy(float)
    group_ids, stratum_ids = (
        np.zeros(len(scores), int) if column is None else factorize_column(column)
        for column in (groups, strata)
    )
    # A canonical order makes the resamples independent of the input's row order.
    order = np.lexsort([*score_matrix.T, gold.values, group_ids, stratum_ids])
    order = order[~np.isnan(gold.values[order])]
    if groups is None:
        cluster_ids = np.arange(len(order))
    else:
        cluster_ids = pd.factorize(group_ids[order], sort=True)[0]
    estimates = _bootstrap_metrics(
        score_matrix[order], gold.values[order], stratum_ids[order], cluster_ids, k, seed
    )
    estimates["spearman"][-1] = 0  # the constant "chance" column has no defined correlation
    if not gold.is_binary:
        estimates = {"spearman": estimates["spearman"]}

    measures = [*scores.columns, "chance"]
    result = pd.DataFrame({"measure": measures})
    for metric, values in estimates.items():
        low, high = pd.DataFrame(values[:, 1:].T).quantile([0.025, 0.975]).to_numpy()
        result[metric], result[f"{metric}_low"], result[f"{metric}_high"] = values[:, 0], low, high
    result["coverage"] = np.mean(~np.isnan(score_matrix[order]), axis=0)
    main_metric = next(iter(estimates))
    med_estimates = estimates[main_metric][measures.index("med")] if "med" in measures else np.nan
    gains = estimates[main_metric] - med_estimates
    result["gain_over_med"], result["p_value"] = gains[:, 0], _compute_p_values(gains)
    return result.sort_values([main_metric, "measure"], ascending=[False, True], ignore_index=True)


def _ends_with_total(values: FloatArray) -> bool:
    """Detect a spreadsheet's sum row, which would turn binary labels into ratings."""
    if len(values) < _MIN_ROWS_FOR_TOTAL or values[-1] <= values[:-1].max():
        return False
    return bool(np.isclose(values[-1], values[:-1].sum(), rtol=0.001))


def _bootstrap_metrics(
    score_matrix: FloatArray,
    labels: FloatArray,
    stratum_ids: IntArray,
    cluster_ids: IntArray,
    k: int,
    seed: int,
) -> dict[str, FloatArray]:
    """Return, by metric, a row per score column: the point estimate, then one per resample."""
    stratum_rows = [np.flatnonzero(stratum_ids == stratum) for stratum in np.unique(stratum_ids)]
    rankings_by_column = [
        [Ranking(column, labels, rows) for rows in stratum_rows] for column in score_matrix.T
    ]
    batches = []
    for weightings in _iter_bootstrap_weightings(cluster_ids, seed):
        stratum_sizes = np.array([weightings[:, rows].sum(axis=1) for rows in stratum_rows])
        tasks = [(rankings, weightings, stratum_sizes, k) for rankings in rankings_by_column]
        batches.append(list(parallel.run_tasks(_average_over_strata, tasks, use_threads=True)))
    return dict(zip(_METRIC_NAMES, np.concatenate(batches, axis=2).swapaxes(0, 1), strict=True))


def _iter_bootstrap_weightings(cluster_ids: IntArray, seed: int) -> Iterator[FloatArray]:
    """Yield batches of row weights: all ones, then cluster resamples (fewer for many rows)."""
    row_count = len(cluster_ids)
    yield np.ones((1, row_count))
    rng, cluster_count = np.random.default_rng(seed), cluster_ids.max() + 1
    resample_count = int(np.clip(_MAX_TOTAL_WEIGHTS // row_count, _MIN_RESAMPLES, _MAX_RESAMPLES))
    batch_size = max(_WEIGHT_BATCH_SIZE // row_count, 1)
    for start in range(0, resample_count, batch_size):
        shape = min(batch_size, resample_count - start), cluster_count
        resamples = rng.integers(cluster_count, size=shape)
        yield np.array(
            [np.bincount(resample, minlength=cluster_count)[cluster_ids] for resample in resamples],
            float,
        )


def _average_over_strata(
    rankings: list[Ranking], weightings: FloatArray, stratum_sizes: FloatArray, k: int
) -> FloatArray:
    """Return each metric's size-weighted mean over the strata in which it is defined."""
    metrics = np.array([ranking.compute_metrics(weightings, k) for ranking in rankings])
    stratum_weights = stratum_sizes[:, None] * ~np.isnan(metrics)
    total_weights = stratum_weights.sum(axis=0)
    weighted_sums = np.nansum(metrics * stratum_weights, axis=0)
    return np.asarray(weighted_sums / np.where(total_weights > 0, total_weights, np.nan))


def _compute_p_values(gains: FloatArray) -> FloatArray:
    """Return two-sided p-values: twice the fraction of paired resamples in the smaller tail."""
    resampled = gains[:, 1:]
    tail_counts = np.minimum(np.sum(resampled <= 0, axis=1), np.sum(resampled >= 0, axis=1))
    p_values = np.minimum(2 * (tail_counts + 1) / (resampled.shape[1] + 1), 1)
    return np.where(np.isnan(gains[:, 0]), np.nan, p_values)


@compile_kernel
def _compute_weighted_metrics(
    weightings: FloatArray,
    rows: IntArray,
    tie_bounds: IntArray,
    labels: FloatArray,
    label_ids: IntArray,
    scored_count: int,
    label_count: int,
    k: int,
) -> FloatArray:
    """Return a row per name in _METRIC_NAMES and a column per weighting."""
    metrics = np.empty((3, len(weightings)))
    weights = np.empty(len(rows))
    for column in range(len(weightings)):
        for position in range(len(rows)):
            weights[position] = weightings[column, rows[position]]
        metrics[0, column], metrics[1, column] = _compute_precisions(weights, tie_bounds, labels, k)
        metrics[2, column] = _compute_spearman(
            weights[:scored_count], tie_bounds, label_ids, label_count
        )
    return metrics


@compile_kernel
def _compute_precisions(
    weights: FloatArray, tie_bounds: IntArray, labels: FloatArray, k: int
) -> tuple[float, float]:
    """Return average precision and precision at `k`. Rows tied at the cutoff count pro rata."""
    retrieved = relevant = area = relevant_at_k = 0.0
    for tie in range(len(tie_bounds) - 1):
        size = hits = 0.0
        for position in range(tie_bounds[tie], tie_bounds[tie + 1]):
            size += weights[position]
            hits += weights[position] * labels[position]
        if retrieved < k and size:
            relevant_at_k += hits * min((k - retrieved) / size, 1)
        retrieved += size
        relevant += hits
        area += hits * relevant / max(retrieved, 1)
    return area / relevant, relevant_at_k / min(k, retrieved)


@compile_kernel
def _compute_spearman(
    weights: FloatArray, tie_bounds: IntArray, label_ids: IntArray, label_count: int
) -> float:
    """Return Spearman's rho over the scored rows. Ranks are centered, and ties get their mean."""
    # Holds each label's total weight, until the second loop replaces that with its rank.
    label_ranks, total_weight = np.zeros(label_count), 0.0
    for position in range(len(weights)):
        label_ranks[label_ids[position]] += weights[position]
        total_weight += weights[position]
    rank_offset, label_variance = -total_weight / 2, 0.0
    for label_id in range(label_count):
        size = label_ranks[label_id]
        label_ranks[label_id] = rank_offset + size / 2
        label_variance += size * label_ranks[label_id] ** 2
        rank_offset += size

    rank_offset, score_variance, covariance = -total_weight / 2, 0.0, 0.0
    for tie in range(len(tie_bounds) - 1):
        size = label_rank_sum = 0.0
        for position in range(tie_bounds[tie], min(tie_bounds[tie + 1], len(weights))):
            size += weights[position]
            label_rank_sum += weights[position] * label_ranks[label_ids[position]]
        score_rank = rank_offset + size / 2
        score_variance += size * score_rank**2
        covariance += label_rank_sum * score_rank
        rank_offset += size
    return float(covariance / np.sqrt(score_variance * label_variance))

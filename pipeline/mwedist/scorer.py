"""Score a table of phrases: in parallel batches with checkpoints, and per subcorpus."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
import xxhash
from pyarrow import feather

from hitcount import parallel
from hitcount.arrays import FloatArray, IntArray
from hitcount.errors import InputError, Message, Option
from hitcount.files import write_atomically
from hitcount.index import Index
from mwedist.counts.columns import (
    Columns,
    compute_baseline_columns,
    compute_condition_columns,
    compute_count_columns,
)
from mwedist.counts.gather import combine_conditions, gather_counts
from mwedist.counts.prior import CorpusPrior
from mwedist.features.columns import compute_context_columns, compute_pattern_context_columns
from mwedist.features.thesaurus import Thesaurus
from mwedist.measures.association import compute_keyness_columns
from mwedist.measures.counts import CountUnit
from mwedist.models.classifier import Classifier

# Larger batches share more queries; this size keeps a worker well under 1.5 GB.
MAX_BATCH_ROWS = 130_000
MAX_FIELD_VALUES = 5000
MAX_COMPARISON_ROWS = 20_000_000
_BATCHING_THRESHOLD = 2000  # rows; a smaller table is scored in one call
# Memory, in multiples of a plain row's.
_CONTEXT_COST = 10
_CONDITION_COST = 0.25

type _ScoreFunction = Callable[[Columns], Columns]


@dataclass(frozen=True)
class PhraseScorer:
    """Computes the score columns of phrases. It is picklable, for worker processes."""

    index: Index
    prior: CorpusPrior
    given: list[str]
    given_any: list[str]
    patterns: bool
    thesaurus: Thesaurus | None = None  # None omits the context scores
    unit: CountUnit | None = None  # of the baselines; None omits them
    model: Classifier | None = None

    def with_index(self, subcorpus: Index) -> Self:
        """Return a scorer for `subcorpus`. It keeps the prior and thesaurus, so scores compare."""
        return replace(self, index=subcorpus)

    def score_in_batches(
        self,
        rows: Columns,
        row_costs: FloatArray,
        checkpoint_directory: Path | None = None,
        checkpoint_key: str = "",
    ) -> Columns:
        """Return the scores of `rows`, in order, reusing batches saved under `checkpoint_key`.

        `row_costs` is the memory that each row needs, in multiples of a plain row's.
        """
        base_cost = 1 if self.thesaurus is None else _CONTEXT_COST
        cost_factor = base_cost + len(self.given_any) * _CONDITION_COST
        return _run_in_batches(
            self,
            rows,
            row_costs * cost_factor,
            len(self.index.shards),
            checkpoint_directory,
            checkpoint_key,
        )

    def __call__(self, rows: Columns) -> Columns:
        """Return the scores of one batch, which has a "phrase" column and perhaps a "given"."""
        phrases, conditions = rows["phrase"], None
        if "given" in rows or self.given or self.given_any:
            row_conditions = rows.get("given", pa.repeat("", len(phrases)))
            conditions = combine_conditions(self.given, self.given_any, row_conditions)
        counts, conditional_counts = gather_counts(
            self.index, phrases, conditions, self.patterns, include_splits=bool(self.unit)
        )
        columns = compute_count_columns(counts, self.prior, self.unit)
        if conditions:
            columns |= compute_condition_columns(counts, conditional_counts, conditions, self.prior)
        smoothed_med = columns["med_smoothed"]
        if self.thesaurus is not None and self.patterns:
            columns |= compute_pattern_context_columns(
                self.index, self.thesaurus, phrases, smoothed_med
            )
        elif self.thesaurus is not None:
            columns |= compute_context_columns(
                self.index, self.thesaurus, phrases, counts, smoothed_med
            )
        if self.model:
            # The model needs the baselines in the unit that it was trained on.
            features = columns | compute_baseline_columns(counts, CountUnit(self.model.unit))
            columns["score"] = self.model.predict(pd.DataFrame(features, copy=False))
        return columns


def get_checkpoint_directory(output_path: Path) -> Path:
    """Return the hidden directory that holds the finished batches of `output_path`."""
    return output_path.with_name(f".{output_path.name}.partial")


def _run_in_batches(
    score_rows: _ScoreFunction,
    rows: Columns,
    row_costs: FloatArray,
    shard_count: int,
    checkpoint_directory: Path | None,
    checkpoint_key: str,
) -> Columns:
    """Split `rows` into batches of equal cost, score them and concatenate the results."""
    if row_costs.sum() < min(_BATCHING_THRESHOLD, MAX_BATCH_ROWS):
        return score_rows(rows)
    cumulative_costs = np.cumsum(np.minimum(row_costs, MAX_BATCH_ROWS))
    worker_count = parallel.get_worker_count()
    batch_count = math.ceil(cumulative_costs[-1] / MAX_BATCH_ROWS)
    # With fewer batches than workers, the batches run in turn and the workers share the shards.
    is_parallel_by_shard = batch_count < worker_count <= shard_count
    if not is_parallel_by_shard:
        batch_count = math.ceil(batch_count / worker_count) * worker_count
    split_costs = np.arange(1, batch_count) * cumulative_costs[-1] / batch_count
    split_indices = np.searchsorted(cumulative_costs, split_costs).tolist()
    boundaries = [0, *sorted(set(split_indices) - {0}), len(row_costs)]
    if len(boundaries) == 2:
        return score_rows(rows)
    batches = (
        {name: column.take(np.arange(start, stop)) for name, column in rows.items()}
        for start, stop in pairwise(boundaries)
    )
    tasks = [(score_rows, batch, checkpoint_directory, checkpoint_key) for batch in batches]
    if is_parallel_by_shard:
        results = parallel.track_progress(
            (_load_or_score_batch(*task) for task in tasks), "Scoring", len(tasks)
        )
    else:
        results = parallel.run_tasks(_load_or_score_batch, tasks, "Scoring", use_threads=True)
    return dict(pa.concat_tables(results).to_pandas().items())


def _load_or_score_batch(
    score_rows: _ScoreFunction,
    rows: Columns,
    checkpoint_directory: Path | None,
    checkpoint_key: str,
) -> pa.Table:
    if checkpoint_directory is None:
        return pa.table(score_rows(rows))
    content_hash = xxhash.xxh3_128_hexdigest(pa.record_batch(rows).serialize())
    checkpoint_path = checkpoint_directory / f"{checkpoint_key}-{content_hash}.arrow"
    if checkpoint_path.exists():
        return feather.read_table(checkpoint_path, memory_map=False)
    scores = pa.table(score_rows(rows))
    checkpoint_directory.mkdir(exist_ok=True)
    with write_atomically(checkpoint_path) as temp_path:
        feather.write_feather(scores, temp_path)
    return scores


def list_field_values(index: Index, field: str) -> pd.Series:
    """Return the sorted values of `field`, indexed by code. Case is ignored, as in `where`."""
    _, values = index.metadata[field]
    distinct_values = values[~values.str.casefold().duplicated()][1:]  # code 0 means missing
    if not 0 < len(distinct_values) <= MAX_FIELD_VALUES:
        problem = Message(
            f'"{field}" has {len(distinct_values):,} values, and ',
            Option("by"),
            f" takes 1 to {MAX_FIELD_VALUES:,}.",
        )
        raise InputError(problem, parameter="by", value=field)
    numbers = pd.to_numeric(distinct_values, errors="coerce")
    sort_keys = distinct_values.str.casefold() if numbers.isna().any() else numbers
    return distinct_values.loc[sort_keys.sort_values().index]


def iter_subcorpora(index: Index, field: str) -> Iterator[tuple[str, Index]]:
    """Yield each value of `field`, in order, with the subcorpus of its documents."""
    codes, values = index.metadata[field]
    group_by_code, _ = pd.factorize(values.str.casefold())
    document_groups = group_by_code[codes]
    sorted_values = list_field_values(index, field)
    for value, group in zip(sorted_values, group_by_code[sorted_values.index], strict=True):
        yield value, index.select_documents(document_groups == group)


def choose_field_column_name(index: Index, field: str, existing_columns: pd.Index) -> str:
    """Return the column name for `field`, with a suffix if the result already has that name."""
    name = index.metadata.resolve_field_name(field)
    return f"{name}_field" if name in (*existing_columns, "phrase") else name


@dataclass(frozen=True)
class CorpusComparison:
    """Compares `index`, or its subcorpora `by` a field, with the rest of it or with `against`."""

    index: Index
    by: str | None
    against: Index | None
    patterns: bool = False

    @property
    def signature_options(self) -> dict[str, object]:
        """The options that the result's signature records."""
        return {"by": self.by, "against": self.against and self.against.fingerprint}

    def compute_rows(
        self, phrases: pa.Array, score_corpus: Callable[[Index], Columns]
    ) -> tuple[pd.DataFrame, IntArray]:
        """Return the scores, with a row per phrase and field value, and each row's phrase index."""
        if not (self.by or self.against):
            return pd.DataFrame(score_corpus(self.index), copy=False), np.arange(len(phrases))
        self._validate_row_count(len(phrases))
        reference = self.against or self.index
        # Only the frequencies are kept, so the other counts are freed before scoring starts.
        reference_frequencies = gather_counts(
            reference, phrases, patterns=self.patterns, include_splits=False
        )[0].frequency
        subcorpora = iter_subcorpora(self.index, self.by) if self.by else [("", self.index)]
        values, tables = [], []
        for value, subcorpus in subcorpora:
            columns = score_corpus(subcorpus)
            frequencies = np.asarray(columns["frequency"])
            rest_frequencies, rest_word_count = reference_frequencies, reference.word_count
            if self.against is None:  # the reference contains the subcorpus
                rest_frequencies = rest_frequencies - frequencies
                rest_word_count -= subcorpus.word_count
            keyness_columns = compute_keyness_columns(
                frequencies, subcorpus.word_count, rest_frequencies, rest_word_count
            )
            # Arrow, since constructing a small DataFrame takes as long as counting its phrases.
            tables.append(pa.table(columns | keyness_columns))
            values.append(value)
        row_count = len(phrases) * len(values)
        phrase_indices, value_indices = np.divmod(np.arange(row_count), len(values))
        value_major_table = pa.concat_tables(tables, promote_options="permissive")
        table = value_major_table.take(value_indices * len(phrases) + phrase_indices).to_pandas()
        if self.by:
            field_column = choose_field_column_name(self.index, self.by, table.columns)
            table.insert(0, field_column, pd.array(values, "str").take(value_indices))
        return table, phrase_indices

    def _validate_row_count(self, phrase_count: int) -> None:
        if not self.by:
            return
        row_count = len(list_field_values(self.index, self.by)) * phrase_count
        if row_count > MAX_COMPARISON_ROWS:
            problem = Message(
                Option("by", self.by),
                f" would give {row_count:,} rows, and the limit is {MAX_COMPARISON_ROWS:,}.",
            )
            raise InputError(problem, parameter="by", value=self.by, hint="Shorten the list.")

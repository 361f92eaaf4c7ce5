"""Seconds for the minimum work that a job requires, or for the standard library that does it."""

from pathlib import Path

import conllu
import numpy as np
import pandas as pd
from scipy.stats import spearmanr
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score
from sklearn.model_selection import cross_val_predict
from sklearn.preprocessing import scale

from benchmarks.timing import CORE_COUNT, get_directory_size, measure_seconds
from hitcount import parallel
from hitcount.index import Index
from hitcount.parser import load_parser
from mwedist.api.columns import select_feature_columns

_RESAMPLE_COUNT = 1000
_TIMED_RESAMPLE_COUNT = 20
_NON_NER_COMPONENTS = (
    *("tok2vec", "tagger", "morphologizer", "parser", "senter", "attribute_ruler", "lemmatizer"),
)


def time_file_listing(directory: Path) -> float:
    """Time a stat of every file under `directory`."""
    return measure_seconds(lambda: get_directory_size(directory))


def time_token_read(index: Index) -> float:
    """Time reading the stored tokens of every shard as word ids, on all cores."""
    with parallel.use_workers():
        return measure_seconds(
            lambda: list(index.map_shards(lambda shard: len(shard.tokens.word_ids)))
        )


def time_parse_read(directory: Path) -> float:
    """Time loading every stored parse of the index in `directory`."""
    return measure_seconds(
        lambda: [block.load_trees().head.max() for block in Index(directory).parses]
    )


def time_spacy(
    model: str, texts: list[str], excluded_components: tuple[str, ...] = _NON_NER_COMPONENTS
) -> float:
    """Time a spaCy pipeline on `texts`, in a warm process on each core."""
    with parallel.use_workers():
        list(
            parallel.run_tasks(
                _run_pipeline, [(model, texts[:100], excluded_components)] * CORE_COUNT
            )
        )
        tasks = [
            (model, texts[start::CORE_COUNT], excluded_components) for start in range(CORE_COUNT)
        ]
        return measure_seconds(lambda: list(parallel.run_tasks(_run_pipeline, tasks)))


def _run_pipeline(model: str, texts: list[str], excluded_components: tuple[str, ...]) -> int:
    return sum(map(len, load_parser(model, *excluded_components).pipe(texts, batch_size=256)))


def time_spacy_parser(model: str, texts: list[str]) -> float:
    """Time spaCy's dependency parser on each line of `texts`."""
    return time_spacy(model, [line for text in texts for line in text.splitlines()], ("ner",))


def time_conllu_parser(path: Path) -> float:
    """Time the conllu library on a treebank."""
    with path.open(encoding="utf-8") as file:
        return measure_seconds(lambda: sum(map(len, conllu.parse_incr(file))))


def time_bootstrap(table: pd.DataFrame) -> float:
    """Time average precision and Spearman for each score, extrapolated from a few resamples."""
    scores, labels = select_feature_columns(table).fillna(0).to_numpy(), table["label"].to_numpy()

    def evaluate_resamples() -> None:
        shape = _TIMED_RESAMPLE_COUNT, len(labels)
        for rows in np.random.default_rng(0).integers(len(labels), size=shape):
            for column in scores[rows].T:
                average_precision_score(labels[rows], column)
                spearmanr(labels[rows], column)

    return measure_seconds(evaluate_resamples) * _RESAMPLE_COUNT / _TIMED_RESAMPLE_COUNT


def time_cross_validation(table: pd.DataFrame) -> float:
    """Time five folds of both learners, and a final fit."""
    features, labels = scale(np.arcsinh(select_feature_columns(table).fillna(0))), table["label"]

    def fit_learners() -> None:
        trees = HistGradientBoostingClassifier(max_iter=120, max_leaf_nodes=6, early_stopping=False)
        for learner in (LogisticRegression(max_iter=2000), trees):
            cross_val_predict(learner, features, labels)
        trees.fit(features, labels)

    return measure_seconds(fit_learners)

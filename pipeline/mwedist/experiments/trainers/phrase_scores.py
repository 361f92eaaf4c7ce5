"""Train the pretrained models of the `completeness` and `idiomaticity` scores.

Both use corpus samples of several sizes, so that they do not overfit to one.
"""

import numpy as np
import pandas as pd

from hitcount.arrays import FloatArray
from hitcount.errors import InputError
from mwedist.counts.gather import gather_counts
from mwedist.discovery.ranker import compute_idiom_features_in_batches
from mwedist.experiments.context import (
    ExperimentContext,
    ExperimentResult,
    export_classifier,
    is_in_test_split,
)
from mwedist.experiments.gold_data import compute_lemma_keys, read_gold_phrases, read_gold_table
from mwedist.experiments.negatives import (
    build_literal_pool,
    sample_boundary_examples,
    sample_matched_literals,
)
from mwedist.experiments.tasks.name_lists import gather_sample_context_stats
from mwedist.features.completeness import compute_completeness_features
from mwedist.features.idiomaticity import MONOTONIC_CONSTRAINTS
from mwedist.io.readers import to_string_array
from mwedist.models.train import fit_boosted_trees

# Results are reported on all rows of these inputs, so none of their phrases may be trained on.
_EVALUATION_INPUTS = ("chip", "compounds")
_SAMPLING_ROUNDS = 3  # reduces the variance that comes from the choice of negatives
_CAPITAL_FEATURE_DROPOUT = 0.2  # fraction of rows
_SLOT_PATTERN = r"[\[(]|one's|someone|somebody|something|oneself"
_MAX_WORDNET_NOUNS = 8000
_EXCERPT_COUNT = 200


def train_completeness_model(context: ExperimentContext) -> ExperimentResult:
    """Train on the tuning split of the name and idiom lists, against spans with shifted ends."""
    features, labels = _build_completeness_examples(context)
    model = fit_boosted_trees(features, labels, tree_count=150, max_leaves=12, learning_rate=0.12)
    fit = export_classifier("completeness", model, features, labels)
    return ExperimentResult({"training fit": fit})


def train_idiomaticity_model(context: ExperimentContext) -> ExperimentResult:
    """Train on dictionary idioms, against literal phrases."""
    examples = _build_idiomaticity_examples(context)
    labels = examples["label"].to_numpy(float)
    if not labels.any():
        raise InputError("no listed idiom occurs in the corpus, so there is nothing to learn.")
    features = examples.drop(columns=["label", "phrase", "substitutability"])
    model = fit_boosted_trees(
        features,
        labels,
        tree_count=200,
        max_leaves=24,
        learning_rate=0.06,
        monotonic_constraints=MONOTONIC_CONSTRAINTS,
    )
    fit = export_classifier("idiomaticity", model, features, labels)
    return ExperimentResult({"training fit": fit})


def _read_input_phrases(context: ExperimentContext, *input_names: str) -> pd.Series:
    return read_gold_phrases(*map(context.get_input_path, input_names))


def _build_completeness_examples(context: ExperimentContext) -> tuple[pd.DataFrame, FloatArray]:
    """Return features and labels, with and without the sampled document and capitalization."""
    evaluation_phrases = _read_input_phrases(context, *_EVALUATION_INPUTS).str.lower()
    phrases = _read_input_phrases(context, "names", "idioms")
    phrases = phrases[~is_in_test_split(phrases) & ~phrases.str.lower().isin(evaluation_phrases)]
    phrases = phrases[~phrases.str.lower().duplicated()]
    tables, labels = [], []
    for one_in in context.options.one_in:
        index = context.build_sampled_index(one_in)
        for seed, exclude_document in enumerate((False, True) * _SAMPLING_ROUNDS, context.seed):
            samples = sample_boundary_examples(index, phrases.tolist(), seed)
            counts, _ = gather_counts(index, to_string_array(samples["phrase"]))
            stats = gather_sample_context_stats(index, samples, counts, exclude_document)
            tables.append(compute_completeness_features(stats))
            labels.append(samples["label"].to_numpy(float))
    features = pd.concat(tables, ignore_index=True)
    rng = np.random.default_rng(context.seed)
    is_dropped_out = rng.random(len(features)) < _CAPITAL_FEATURE_DROPOUT
    features.loc[is_dropped_out, features.filter(like="capital").columns] = 0.0
    return features, np.concatenate(labels)


def _build_idiomaticity_examples(context: ExperimentContext) -> pd.DataFrame:
    """Return the features of each example, with its "phrase" and "label".

    Most negatives match an idiom in POS pattern and frequency. The rest are corpus excerpts, and
    WordNet's other nouns and names, which are fixed but not idiomatic.
    """
    index, seed = context.index, context.seed
    evaluation_keys = compute_lemma_keys(_read_input_phrases(context, *_EVALUATION_INPUTS), index)
    idioms = _read_input_phrases(context, "idioms", "magpie")
    idiom_keys = compute_lemma_keys(idioms, index)
    is_usable = ~(idiom_keys.isin(evaluation_keys) | idiom_keys.duplicated()).to_numpy()
    idioms = idioms[is_usable & ~idioms.str.contains(_SLOT_PATTERN)].str.replace("-", " ")
    gold_keys = pd.concat([idiom_keys, evaluation_keys])

    def drop_gold_phrases(phrases: pd.Series) -> pd.Series:
        return phrases[~compute_lemma_keys(phrases, index).isin(gold_keys).to_numpy()]

    patterns, pool = build_literal_pool(idioms, context.build_parsed_sample(), seed)
    pool = pool.loc[drop_gold_phrases(pool["phrase"]).index]
    wordnet = read_gold_table(context.get_input_path("wordnet"), "phrase", "pos")
    nouns = wordnet.query("pos == 'noun'")["phrase"].dropna()
    nouns = nouns.sample(min(_MAX_WORDNET_NOUNS, len(nouns)), random_state=seed)
    tables = []
    for one_in in context.options.one_in:
        sampled_index = context.build_sampled_index(one_in)
        excerpts = sampled_index.sample_excerpts(_EXCERPT_COUNT, [2, 3, 4])
        other_negatives = drop_gold_phrases(pd.Series([*nouns, *excerpts]))
        literals = sample_matched_literals(idioms, patterns, pool, sampled_index, seed)
        examples = pd.DataFrame({"phrase": [*idioms, *literals, *other_negatives]})
        examples["label"] = examples.index < len(idioms)
        features = compute_idiom_features_in_batches(sampled_index, examples["phrase"])
        tables.append(features.dropna(how="all").join(examples))
    return pd.concat(tables, ignore_index=True)

"""Train the pretrained models that rank the candidates of `discover`.

The training corpora range upward from 10,000 words, and some have a single topic, so that the
models do not overfit to one corpus size.
"""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import wordfreq
from threadpoolctl import threadpool_limits

from hitcount import parallel
from hitcount.index import Index, Shard
from hitcount.parser import load_parser, resolve_parser
from hitcount.tokenizer import tokenize_texts
from mwedist.config import CorpusConfig
from mwedist.discovery.constructions import ExpressionKind
from mwedist.discovery.corpus import build_corpus_from_tokens
from mwedist.discovery.ngram_features import NgramCandidates, extract_ngram_candidates
from mwedist.discovery.ngram_miner import FrequencyThresholds
from mwedist.discovery.ranker import (
    RERANKER_IDIOM_FEATURES,
    build_dependency_candidate_tables,
    compute_default_thresholds,
    compute_idiom_features_in_batches,
    count_surface_forms,
    rank_ngram_candidates,
)
from mwedist.experiments.context import (
    ExperimentContext,
    ExperimentResult,
    build_named_index,
    export_classifier,
    require_parses,
    stack_tables,
)
from mwedist.experiments.gold_data import GoldDictionary
from mwedist.features.boundary import FUNCTION_WORD_COUNT
from mwedist.models.train import fit_boosted_trees

_INCREASING_FEATURES = [
    *("evidence", "rate", "pmi", "npmi", "settings", "clean", "variety_before", "variety_after"),
    *("of_rarer_part", "of_commoner_part", "of_rarest_word", "of_head", "of_dependent"),
    *("of_head_lemma", "of_core_lemma", "preference"),
]
_DECREASING_FEATURES = [
    *("alone", "same_word_before", "same_word_after", "capital_before", "capital_after"),
    *("has_number", "shouted", "literalness", "variants_seen"),
]
_MONOTONIC_CONSTRAINTS = {
    **dict.fromkeys(_INCREASING_FEATURES, 1),
    **dict.fromkeys(_DECREASING_FEATURES, -1),
}
_NEGATIVE_DOWNSAMPLING = 4  # one negative phrase in this many is kept, since most are negative
_SUBCORPUS_WORD_COUNTS = [10_000] * 12 + [50_000] * 4 + [100_000, 500_000]
_IDIOM_FEATURE_DROPOUT = 0.2  # fraction of rows; the ranker's first stage lacks these features
# The model for unpunctuated text then selects about as many rows as the others do in the original.
_UNPUNCTUATED_POSITIVE_WEIGHT = 2
_FULL_CORPUS_THRESHOLDS = FrequencyThresholds(10, 10)

_NAME_LABELS = {
    *("PERSON", "ORG", "GPE", "LOC", "FAC", "EVENT", "LAW", "WORK_OF_ART", "PRODUCT", "NORP")
}
_UNUSED_SPACY_COMPONENTS = ("tok2vec", "tagger", "parser", "attribute_ruler", "lemmatizer")
_PARTITIONS_PER_SHARD = 8


def train_discovery_models(context: ExperimentContext) -> ExperimentResult:
    """Train models of phrases and constructions on dictionaries, and of names on spaCy's NER."""
    rng = np.random.default_rng(context.seed)
    kinds = (kind for kind in ExpressionKind if kind != ExpressionKind.NAME)
    # Dictionaries miss many expressions, and more of some kinds, so each entry is upweighted.
    odds = context.get_unlisted_odds(*kinds)
    phrases, names, constructions = _build_examples(context, rng)

    is_dropped_out = rng.random(len(constructions)) < _IDIOM_FEATURE_DROPOUT
    constructions.loc[is_dropped_out, RERANKER_IDIOM_FEATURES] = np.nan
    construction_kinds = constructions.filter(list(odds)).idxmax(axis=1)
    constructions["weight"] = np.where(constructions["label"], construction_kinds.map(odds), 1)

    phrase_odds = np.where(phrases.pop("has_function_word"), odds["phrase"], odds["compound"])
    positive_weights = phrase_odds * phrases.pop("form_weight")
    phrases["weight"] = np.where(phrases["label"], positive_weights, _NEGATIVE_DOWNSAMPLING)
    phrases = _sample_negatives(phrases, rng)
    names["weight"] = 1

    fits = {
        "phrases": _fit_and_export(
            "discovery-phrases", phrases, tree_count=150, max_leaves=32, learning_rate=0.1
        ),
        "constructions": _fit_and_export(
            "discovery-constructions",
            constructions,
            tree_count=300,
            max_leaves=32,
            learning_rate=0.06,
        ),
        "names": _fit_and_export(
            "discovery-names", names, tree_count=200, max_leaves=8, learning_rate=0.07
        ),
    }
    return ExperimentResult({"training fit": stack_tables(fits, "model")})


def train_unpunctuated_model(context: ExperimentContext) -> ExperimentResult:
    """Train a model to select, without capitals or punctuation, what is selected with them."""
    rng, options = np.random.default_rng(context.seed), context.options
    demo_index = _build_demo_index(context, parser=None)
    tables: list[pd.DataFrame] = []
    for corpus in (context.build_sampled_index(options.sample, options.files), demo_index):
        corpus_positives = _discover_phrase_keys(corpus)
        for index in (corpus, *_sample_subcorpora(corpus, rng)):
            positives = corpus_positives | _discover_phrase_keys(index)
            tables += _iter_unpunctuated_examples(index, positives)
    table = _sample_negatives(pd.concat(tables, ignore_index=True), rng)
    table["weight"] = np.where(
        table["label"], _UNPUNCTUATED_POSITIVE_WEIGHT, _NEGATIVE_DOWNSAMPLING
    )
    fit = _fit_and_export("bare", table, tree_count=150, max_leaves=32, learning_rate=0.1)
    return ExperimentResult({"training fit": fit})


def _build_demo_index(context: ExperimentContext, parser: str | None) -> Index:
    config = CorpusConfig(split="paragraph", parser=parser)
    return build_named_index(context.get_input_path("demo"), config, "demo-corpus")


def _sample_subcorpora(index: Index, rng: np.random.Generator) -> Iterator[Index]:
    """Yield ranges of consecutive documents, which are few and cover few topics."""
    word_counts = np.concatenate([shard.document_word_counts for shard in index.shards])
    document_stops = np.cumsum(word_counts)
    document_starts = document_stops - word_counts
    for size in _SUBCORPUS_WORD_COUNTS:
        if 2 * size < index.word_count:
            start = rng.integers(index.word_count - size)
            overlaps_range = (document_stops > start) & (document_starts < start + size)
            yield index.select_documents(overlaps_range)


def _sample_negatives(table: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """Return all positive rows, and one negative row in _NEGATIVE_DOWNSAMPLING."""
    is_sampled = rng.integers(_NEGATIVE_DOWNSAMPLING, size=len(table)) == 0
    mask: pd.Series = table["label"] | is_sampled
    return table[mask]


def _discover_phrase_keys(index: Index) -> set[str]:
    """Return the normalized words of each n-gram that the pretrained models select."""
    table = rank_ngram_candidates(index, compute_default_thresholds(index, False))
    tokens = tokenize_texts(table["phrase"][table["score"] > 0].tolist())
    return set(tokens.join_words().to_pylist())


def _iter_unpunctuated_examples(index: Index, positives: set[str]) -> Iterator[pd.DataFrame]:
    """Yield the labeled candidates of the text without capitals, punctuation, and both."""
    thresholds = compute_default_thresholds(index, False)
    texts = pa.concat_arrays(
        [shard.get_document_texts(np.arange(shard.document_count)) for shard in index.shards]
    )
    unpunctuated = pc.replace_substring_regex(texts, r"[^\pL\pN]+", " ")
    for variant in (pc.utf8_lower(texts), unpunctuated, pc.utf8_lower(unpunctuated)):
        corpus = build_corpus_from_tokens([tokenize_texts(variant)], thresholds.min_frequency)
        candidates = extract_ngram_candidates(corpus, thresholds)
        keys = candidates.word_ids.join_strings(candidates.vocabulary, " ").to_pandas()
        yield candidates.features.assign(label=keys.isin(positives))


def _build_examples(context: ExperimentContext, rng: np.random.Generator) -> list[pd.DataFrame]:
    """Return three tables of labeled features: phrases, names and constructions."""
    options, dictionary = context.options, GoldDictionary(context)
    demo_index = _build_demo_index(context, options.parser)
    corpora = context.build_parsed_sample(), require_parses(demo_index)
    full_index = context.build_sampled_index(1, options.files)
    full_candidates = extract_ngram_candidates(full_index, _FULL_CORPUS_THRESHOLDS)
    phrases, names, constructions = [_label_phrases(full_candidates, dictionary)], [], []
    for corpus in corpora:
        name_counts = _count_spacy_names(corpus, options.spacy)
        for index in (corpus, *_sample_subcorpora(corpus, rng)):
            candidates = extract_ngram_candidates(index, compute_default_thresholds(index, False))
            phrases.append(_label_phrases(candidates, dictionary))
            names.append(_label_names(candidates, corpus, name_counts))
            constructions.append(_label_constructions(index, dictionary))
    return [pd.concat(tables, ignore_index=True) for tables in (phrases, names, constructions)]


def _label_phrases(candidates: NgramCandidates, dictionary: GoldDictionary) -> pd.DataFrame:
    """Return the features of the candidates other than names, labeled by `dictionary`."""
    function_words = pa.array(wordfreq.top_n_list("en", FUNCTION_WORD_COUNT))
    is_function_word = np.asarray(pc.is_in(candidates.vocabulary, function_words))
    table = candidates.features.assign(
        label=dictionary.is_entry(candidates.table),
        has_function_word=candidates.word_ids.map_values(is_function_word).contains(True),
    )
    # The forms of an entry share its weight, or phrasal verbs would dominate the top ranks.
    form_counts = table["evidence"][table["label"]]
    entry_keys = dictionary.compute_keys(candidates.table["phrase"][table["label"]])
    table = table.assign(form_weight=form_counts / form_counts.groupby(entry_keys).transform("sum"))
    return table[candidates.table["kind"] != ExpressionKind.NAME]


def _label_names(
    candidates: NgramCandidates, corpus: Index, name_counts: dict[str, int]
) -> pd.DataFrame:
    """Return the features of the name candidates, with how often spaCy tags each as its label."""
    is_name = candidates.table["kind"] == ExpressionKind.NAME
    tokens = corpus.tokenize(candidates.table["phrase"][is_name].tolist())
    keys = tokens.join_words().to_pylist()
    occurrence_counts = count_surface_forms(corpus, tokens).occurrence_counts
    # Doubled, since spaCy misses some occurrences, and a name may also start a longer one.
    labels = 2 * np.array([name_counts.get(key, 0) for key in keys]) / occurrence_counts
    return candidates.features[is_name].assign(label=labels.clip(max=1))


def _label_constructions(index: Index, dictionary: GoldDictionary) -> pd.DataFrame:
    """Return the features of the dependency candidates of `index`, labeled by `dictionary`."""
    thresholds = FrequencyThresholds(3, 2 if index.document_count > 100 else 1)
    table, features, _ = build_dependency_candidate_tables(index, thresholds)
    idiom_features = compute_idiom_features_in_batches(index, table["form"])
    features = features.join(idiom_features[RERANKER_IDIOM_FEATURES])
    return features.assign(label=dictionary.is_entry(table))


def _count_spacy_names(index: Index, model: str) -> dict[str, int]:
    """Return how often spaCy's `model` tags each phrase as a name. It is cached in the index."""

    def count_names(_: Index) -> dict[str, int]:
        partitions = range(_PARTITIONS_PER_SHARD)
        tasks = [(shard, partition, model) for shard in index.shards for partition in partitions]
        counts = Counter[str]()
        for names in parallel.run_tasks(_extract_spacy_names, tasks, "Recognising names"):
            tokens = index.tokenize(names)
            counts.update(tokens.join_words().to_pylist())
        return counts

    cache_key = f"recognised-{resolve_parser(model)[1][:8]}"
    name_counts: dict[str, int] = index.get_or_compute_json(cache_key, count_names)
    return name_counts


def _extract_spacy_names(shard: Shard, partition: int, model: str) -> list[str]:
    """Return the multiword names in one partition of the documents of `shard`."""
    document_ids = np.arange(partition, shard.document_count, _PARTITIONS_PER_SHARD)
    texts = shard.get_document_texts(document_ids).to_pylist()
    lines = (line for text in texts for line in text.splitlines())
    with threadpool_limits(1):
        return [
            _strip_article_and_possessive(entity)
            for doc in load_parser(model, *_UNUSED_SPACY_COMPONENTS).pipe(lines, batch_size=64)
            for entity in doc.ents
            if entity.label_ in _NAME_LABELS and len(entity) > 1
        ]


def _strip_article_and_possessive(entity: Any) -> str:
    start = 1 if entity[0].lower_ == "the" else 0
    stop = len(entity) - 1 if entity[-1].lower_ in ("'s", "’s") else len(entity)
    return str(entity[start:stop].text)


def _fit_and_export(
    name: str, table: pd.DataFrame, tree_count: int, max_leaves: int, learning_rate: float
) -> pd.DataFrame:
    """Fit trees to the "label" and "weight" of `table`, export them, and return their fit."""
    features = table.drop(columns=["label", "weight"])
    labels, weights = table["label"].to_numpy(float), table["weight"].to_numpy(float)
    model = fit_boosted_trees(
        features, labels, tree_count, max_leaves, learning_rate, _MONOTONIC_CONSTRAINTS, weights
    )
    return export_classifier(name, model, features, labels.round())

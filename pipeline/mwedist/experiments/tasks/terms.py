"""Evaluate term extraction on ACTER, and train the pretrained term model."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from hitcount.arrays import FloatArray
from hitcount.errors import InputError
from hitcount.index import Index
from mwedist.api.score import score
from mwedist.config import CorpusConfig
from mwedist.discovery.ranker import compute_default_thresholds
from mwedist.discovery.terms import (
    ENGLISH_FEATURE_PATTERN,
    GENERAL_LANGUAGE_FEATURE_PATTERN,
    REFERENCE_FEATURE_PATTERN,
    drop_matching_features,
    extract_term_candidates,
    rank_term_candidates,
)
from mwedist.experiments.context import (
    ExperimentContext,
    ExperimentResult,
    build_named_index,
    export_classifier,
)
from mwedist.models.classifier import Classifier
from mwedist.models.metrics import compute_precision_recall_f1
from mwedist.models.train import fit_boosted_trees

_SUBCORPUS_STRIDES = (7, 100)  # in documents
_NEGATIVE_DOWNSAMPLING = 8  # one non-term in this many is kept


@dataclass(frozen=True)
class _Domain:
    """A specialized corpus, its term candidates and the keys of its gold terms."""

    index: Index
    candidates: pd.DataFrame
    features: pd.DataFrame
    gold_keys: set[str]


def run_term_extraction(context: ExperimentContext) -> ExperimentResult:
    """Evaluate each domain in each language, with a model of the other English domains."""
    domain_names = _list_domain_names(context)
    if len(domain_names) < 2:
        directory = context.get_input_path("acter") / "en"
        raise InputError(f"{directory} must hold at least two domains.", value=directory)
    english_domains = _load_english_domains(context)
    rows: list[dict[str, object]] = []
    for test_name in domain_names:
        training = [domain for (name, _), domain in english_domains.items() if name != test_name]
        model, _, _ = _fit_term_model(training, context)
        rows += _evaluate_domain(context, test_name, model)
    by_domain = pd.DataFrame(rows)
    conditions = ["language", "grammar", "reference"]
    means = by_domain.groupby(conditions, as_index=False).mean(numeric_only=True)
    baseline = pd.DataFrame(
        {"grammar": _format_grammar(parser)}
        | _compute_term_metrics(_rank_by_frequency(domain), domain.gold_keys)
        for (_, parser), domain in english_domains.items()
    )
    by_frequency = baseline.groupby("grammar", as_index=False).mean()
    return ExperimentResult({"mean": means, "by frequency": by_frequency, "by domain": by_domain})


def train_terms_model(context: ExperimentContext) -> ExperimentResult:
    """Train the pretrained term model on all English domains."""
    domains = list(_load_english_domains(context).values())
    model, features, labels = _fit_term_model(domains, context)
    return ExperimentResult({"training fit": export_classifier("terms", model, features, labels)})


def _evaluate_domain(
    context: ExperimentContext, name: str, model: Classifier
) -> Iterator[dict[str, object]]:
    """Yield metrics per language, with and without a parse and the English reference corpus."""
    for language, language_parser in context.options.parsers.items():
        for parser in (None, language_parser):
            domain = _load_domain(context, language, name, parser)
            variants = {"alone": drop_matching_features(domain.features, REFERENCE_FEATURE_PATTERN)}
            if language == "en":
                variants["against"] = domain.features
            for reference, features in variants.items():
                ranked = rank_term_candidates(domain.candidates, features, model)
                yield {
                    "language": language,
                    "grammar": _format_grammar(parser),
                    "domain": name,
                    "reference": reference,
                    **_compute_term_metrics(ranked, domain.gold_keys),
                }


def _format_grammar(parser: str | None) -> str:
    return "parse" if parser else "no parse"


def _rank_by_frequency(domain: _Domain) -> pd.DataFrame:
    """Return the baseline: it selects as many of the most frequent candidates as gold has terms."""
    frequencies = score(domain.candidates[["phrase"]], domain.index)["frequency"]
    ranks = frequencies.rank(method="first", ascending=False)
    return domain.candidates.assign(score=len(domain.gold_keys) + 1 - ranks)


def _list_domain_names(context: ExperimentContext) -> list[str]:
    directory = context.get_input_path("acter") / "en"
    return sorted(path.name for path in directory.iterdir() if path.is_dir())


def _load_english_domains(context: ExperimentContext) -> dict[tuple[str, str | None], _Domain]:
    """Return each English domain without and with a parse, by name and parser."""
    if "en" not in context.options.parsers:
        raise InputError(
            'the option "parsers" needs a spaCy model for en, as in "en: en_core_web_sm".'
        )
    return {
        (name, parser): _load_domain(context, "en", name, parser)
        for name in _list_domain_names(context)
        for parser in (None, context.options.parsers["en"])
    }


def _load_domain(
    context: ExperimentContext, language: str, name: str, parser: str | None
) -> _Domain:
    directory = context.get_input_path("acter") / language / name
    index_name = f"acter-{language}-{name}"
    index = build_named_index(directory / "texts", CorpusConfig(parser=parser), index_name)
    lines = (directory / "terms.tsv").read_text("utf-8").splitlines()
    keys = _normalize_terms(pd.Series([line.partition("\t")[0] for line in lines], dtype="str"))
    return _build_domain(index, context.index, set(keys[keys.str.contains(" ")]))


def _build_domain(index: Index, reference: Index, gold_keys: set[str]) -> _Domain:
    thresholds = compute_default_thresholds(index, True)
    candidates, features = extract_term_candidates(index, thresholds, reference)
    return _Domain(index, candidates, features, gold_keys)


def _iter_domain_sizes(domains: list[_Domain], reference: Index) -> Iterator[_Domain]:
    """Yield each domain and its subcorpora, so that the model also fits a corpus of a few pages."""
    for domain in domains:
        yield domain
        document_ids = np.arange(domain.index.document_count)
        for stride in _SUBCORPUS_STRIDES:
            subcorpus = domain.index.select_documents(document_ids % stride == 0)
            yield _build_domain(subcorpus, reference, domain.gold_keys)


def _normalize_terms(phrases: pd.Series) -> pd.Series:
    lowercase = phrases.str.lower().str.replace("’", "'")
    return lowercase.str.replace(r"[-‐\s]+", " ", regex=True).str.strip()


def _build_feature_variants(features: pd.DataFrame) -> list[pd.DataFrame]:
    """Return `features`, and what is left of them without a reference or in another language."""
    no_reference = drop_matching_features(features, REFERENCE_FEATURE_PATTERN)
    no_reference_or_english = drop_matching_features(no_reference, ENGLISH_FEATURE_PATTERN)
    return [
        features,
        drop_matching_features(features, ENGLISH_FEATURE_PATTERN),
        no_reference,
        no_reference_or_english,
        drop_matching_features(no_reference_or_english, GENERAL_LANGUAGE_FEATURE_PATTERN),
    ]


def _fit_term_model(
    domains: list[_Domain], context: ExperimentContext
) -> tuple[Classifier, pd.DataFrame, FloatArray]:
    """Return a model of `domains`, and the features and labels that it was fitted to."""
    unlisted_odds = context.get_unlisted_odds("term")["term"]
    rng, tables = np.random.default_rng(context.seed), []
    for domain in _iter_domain_sizes(domains, context.index):
        is_term = _normalize_terms(domain.candidates["phrase"]).isin(domain.gold_keys).to_numpy()
        for variant in _build_feature_variants(domain.features):
            is_sampled = rng.integers(_NEGATIVE_DOWNSAMPLING, size=len(is_term)) == 0
            tables.append(variant.assign(label=is_term)[is_term | is_sampled])
    features = pd.concat(tables, ignore_index=True)
    labels = features.pop("label").to_numpy(float)
    model = fit_boosted_trees(features, labels, tree_count=300, max_leaves=16, learning_rate=0.06)
    # Corrects the prior for the downsampling, and for the terms that the gold lists lack.
    model.bias = round(model.bias + float(np.log(unlisted_odds / _NEGATIVE_DOWNSAMPLING)), 5)
    return model, features, labels


def _compute_term_metrics(candidates: pd.DataFrame, gold_keys: set[str]) -> dict[str, float]:
    """Return the metrics of the selection (score > 0), and the ranking's average precision."""
    keyed = candidates.assign(key=_normalize_terms(candidates["phrase"]))
    ranked = keyed.sort_values("score", ascending=False, kind="stable").drop_duplicates("key")
    is_term = ranked["key"].isin(gold_keys).to_numpy()
    is_selected = (ranked["score"] > 0).to_numpy()
    selected_count, correct_count = int(is_selected.sum()), int((is_term & is_selected).sum())
    # scikit-learn's average precision differs: it pools ties, which keep their order here, and
    # it cannot count the gold terms that are not among the candidates.
    precisions = is_term.cumsum() / np.arange(1, len(is_term) + 1)
    return {
        "selected": selected_count,
        **compute_precision_recall_f1(correct_count, selected_count, len(gold_keys)),
        "average_precision": precisions[is_term].sum() / len(gold_keys),
    }

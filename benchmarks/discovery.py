"""`discover` and `mark` against gensim's Phrases and NLTK's collocations."""

import sys
from collections import Counter
from itertools import pairwise
from pathlib import Path

import pandas as pd
from gensim.models.phrases import ENGLISH_CONNECTOR_WORDS, Phrases, npmi_scorer, original_scorer
from nltk import FreqDist
from nltk.collocations import BigramAssocMeasures, BigramCollocationFinder

import mwedist
from benchmarks.timing import (
    WORK_DIRECTORY,
    measure_seconds,
    print_header,
    print_row,
    print_speedup,
    run_mwedist,
    time_call,
)
from benchmarks.workloads import iter_word_lists, read_corpus_texts
from hitcount.index import Index
from hitcount.tokenizer.tokens import tokenize_texts
from mwedist.config import RunConfig
from mwedist.experiments.context import ExperimentContext, resolve_experiment_inputs
from mwedist.experiments.gold_data import GoldDictionary

RANKING_SIZE = 10_000
MIN_COUNT = 5
NLTK_SCORERS = (
    "likelihood_ratio",
    "student_t",
    "chi_sq",
    "pmi",
    "dice",
    "poisson_stirling",
    "raw_freq",
)


def fit_gensim_twice(paragraphs: list[list[str]]) -> tuple[Phrases, Phrases]:
    """Return gensim's bigram model, and a second one fitted on its output."""
    options = {"min_count": MIN_COUNT, "connector_words": ENGLISH_CONNECTOR_WORDS}
    first = Phrases(paragraphs, **options)
    return first, Phrases(first.freeze()[paragraphs], **options)


def rank_with_gensim(paragraphs: list[list[str]]) -> dict[str, list[str]]:
    """Return the top phrases by each of gensim's scorers."""
    models = fit_gensim_twice(paragraphs)
    rankings = {}
    for name, scorer, threshold in (("default", original_scorer, 10), ("npmi", npmi_scorer, 0.3)):
        scores: dict[str, float] = {}
        for model in models:
            model.scoring, model.threshold = scorer, threshold
            scores |= model.export_phrases()
        rankings[f"gensim, {name}"] = [
            phrase.replace("_", " ") for phrase, _ in Counter(scores).most_common(RANKING_SIZE)
        ]
    return rankings


def rank_with_nltk(paragraphs: list[list[str]]) -> dict[str, list[str]]:
    """Return the top bigrams by each of NLTK's scorers."""
    word_counts, bigram_counts = Counter(), Counter()
    for paragraph in paragraphs:
        word_counts.update(paragraph)
        bigram_counts.update(pairwise(paragraph))
    frequent = {bigram: count for bigram, count in bigram_counts.items() if count >= MIN_COUNT}
    finder = BigramCollocationFinder(FreqDist(word_counts), FreqDist(frequent))
    rankings = {}
    for name in NLTK_SCORERS:
        bigrams = finder.nbest(getattr(BigramAssocMeasures, name), RANKING_SIZE)
        rankings[f"NLTK, {name}"] = list(map(" ".join, bigrams))
    return rankings


def _normalize_phrases(phrases: list[str]) -> pd.Series:
    tokens = tokenize_texts(phrases)
    return tokens.join_words().to_pandas()


def benchmark_speed(data_directory: Path) -> None:
    """Print the times of `discover` and `mark` beside gensim's, on the reviews."""
    source = data_directory / "corpora/en/imdb-reviews.jsonl.zst"
    index_directory = WORK_DIRECTORY / "imdb"
    run_mwedist("index", source, "--index", index_directory)
    index = Index(index_directory)
    paragraphs = list(iter_word_lists(index))
    print_header("Seconds on imdb-reviews", "mwedist", "gensim", "Times gensim")
    mwedist.discover(index, min_documents=5000)  # compiles the kernels, a one-time cost
    output_path = WORK_DIRECTORY / "discovered.parquet"
    our_seconds = run_mwedist("discover", "--index", index_directory, "--out", output_path).seconds
    gensim_seconds, (bigram_model, _) = time_call(lambda: fit_gensim_twice(paragraphs))
    print_speedup("discover, the whole command", our_seconds, gensim_seconds)

    frozen_model = bigram_model.freeze()
    phrases = [phrase.replace("_", " ") for phrase in frozen_model.phrasegrams]
    texts = read_corpus_texts(source)
    mwedist.mark(texts[:10], phrases)
    print_speedup(
        "mark, from raw text; gensim from words",
        measure_seconds(lambda: mwedist.mark(texts, phrases)),
        measure_seconds(lambda: [frozen_model[paragraph] for paragraph in paragraphs]),
    )


def benchmark_quality(data_directory: Path) -> None:
    """Print each tool's precision against dictionaries, as the lists-by-kind experiment does.

    Phrases that `discover` classifies as names are excluded from every ranking.
    """
    config = RunConfig.from_yaml(Path("configs/experiments/lists-by-kind.yaml"))
    inputs = resolve_experiment_inputs(config.experiment.inputs, data_directory)
    context = ExperimentContext(config.experiment, config.corpus, inputs)
    index = context.build_sampled_index(context.options.sample, context.options.files)
    expressions = mwedist.discover(index)
    dictionary = GoldDictionary(context)
    paragraphs = list(iter_word_lists(index))
    is_name = expressions["kind"] == "name"
    names = _normalize_phrases(expressions["phrase"][is_name].tolist())
    rankings = {"mwedist": expressions["phrase"][~is_name][:RANKING_SIZE].tolist()}
    for tool, phrases in (rank_with_gensim(paragraphs) | rank_with_nltk(paragraphs)).items():
        rankings[tool] = pd.Series(phrases)[~_normalize_phrases(phrases).isin(names)].tolist()
    print_header("Dictionary entries, names aside", "Top 100", "Top 500")
    for tool, phrases in rankings.items():
        is_entry = dictionary.is_first_entry_match(
            pd.DataFrame({"phrase": phrases, "kind": "phrase"})
        )
        print_row(tool, is_entry[:100].mean(), is_entry[:500].mean())


if __name__ == "__main__":
    for part in sys.argv[2:] or ("speed", "quality"):
        {"speed": benchmark_speed, "quality": benchmark_quality}[part](Path(sys.argv[1]))

"""Metadata, subcorpora, parsing, collocates, variants and examples, each against its target."""

import logging
import shutil
import sys
from functools import partial
from pathlib import Path
from statistics import median
from types import ModuleType

import numpy as np
import pandas as pd
from nltk.collocations import BigramCollocationFinder
from spacy.matcher import DependencyMatcher
from spacy.tokens import Doc, DocBin

import mwedist
from benchmarks.timing import (
    WORK_DIRECTORY,
    Target,
    measure_seconds,
    measure_warm_median,
    print_header,
    print_row,
    print_targets,
    run_mwedist,
    time_call,
)
from benchmarks.workloads import iter_word_lists, sample_corpus_phrases
from hitcount.index import Index
from hitcount.parser import load_parser
from hitcount.readers import jsonl
from hitcount.storage import shard
from mwedist.experiments.context import is_in_test_split

PARSER = "en_core_web_sm"
PARSED_WORD_COUNT = 5_000_000
WORDS = ["take", "time", "the"]
IDIOMS = ["pull strings", "take place", "make sense"]


def benchmark_window_collocates(index: Index) -> list[Target]:
    """Compare `collocates` without a parse with scoring a list, and with NLTK."""
    phrases = sample_corpus_phrases(index, 3000, seed=1)
    score_seconds = measure_warm_median(lambda: mwedist.score(phrases, index))
    print_row("Scoring 3,000 phrases", score_seconds, "")
    targets = []
    for word in WORDS:
        seconds = measure_warm_median(partial(mwedist.collocates, word, index))
        print_row(f"collocates of {word} by window", seconds, "")
        description = f"collocates of {word}, over scoring 3,000"
        targets.append(Target(description, seconds / score_seconds, maximum=1))
    # NLTK counts every pair before it can answer, so its time is extrapolated from a sample.
    sample = index.select_documents(np.arange(index.document_count) % 50 == 0)
    words = [word for paragraph in iter_word_lists(sample) for word in paragraph]
    seconds = measure_seconds(lambda: BigramCollocationFinder.from_words(words, window_size=5))
    print_row(
        "The same by NLTK, from ready-made words",
        "",
        seconds * index.word_count / sample.word_count,
    )
    return targets


def benchmark_examples(index: Index) -> list[Target]:
    """Compare `examples` with `count`, phrase by phrase."""
    frequent_phrases = "the", "of the", "take", "red tape", "New York"
    phrases = [*sample_corpus_phrases(index, 100, seed=7), *frequent_phrases]
    ratios = [
        measure_warm_median(partial(mwedist.examples, phrase, index))
        / measure_warm_median(partial(mwedist.count, phrase, index))
        for phrase in phrases
    ]
    worst_phrase = phrases[np.argmax(ratios)]
    return [
        Target("examples over count, the median of 105 phrases", median(ratios), maximum=3),
        Target(f'The same, the worst ("{worst_phrase}")', max(ratios), maximum=3),
    ]


def benchmark_subcorpora(index: Index) -> list[Target]:
    """Compare jobs under `--where` with the same jobs on the full index."""
    phrases = sample_corpus_phrases(index, 3000, seed=1)
    where = "file=allsides-news.jsonl.zst|imdb-reviews.jsonl.zst"
    list_path = WORK_DIRECTORY / "phrases.txt"
    list_path.write_text("\n".join(phrases), "utf-8")
    count_phrase = partial(mwedist.count, "red tape", index)
    score_list = partial(mwedist.score, phrases, index)
    run_command = partial(run_mwedist, "score", list_path, "--index", index.directory)
    targets = []
    for name, on_full_index, on_subcorpus in (
        ("one count", count_phrase, partial(count_phrase, where=where)),
        ("3,000 phrases", score_list, partial(score_list, where=where)),
        ("3,000 phrases, the whole command", run_command, partial(run_command, "--where", where)),
    ):
        ratio = measure_warm_median(on_subcorpus) / measure_warm_median(on_full_index)
        targets.append(Target(f"--where over the whole index, {name}", ratio, maximum=1))
    return targets


def benchmark_metadata(corpus: Path) -> Target:
    """Measure the time spent on metadata, as a percentage of a build by one worker."""
    call_seconds = []

    def patch_with_timer(module: ModuleType, function_name: str) -> None:
        function = getattr(module, function_name)

        def call_function(*arguments: object) -> object:
            seconds, result = time_call(lambda: function(*arguments))
            call_seconds.append(seconds)
            return result

        setattr(module, function_name, call_function)

    patch_with_timer(jsonl, jsonl.extract_metadata_fields.__name__)
    patch_with_timer(shard, shard.build_metadata_table.__name__)
    index_directory = WORK_DIRECTORY / "again"
    shutil.rmtree(index_directory, ignore_errors=True)
    build_seconds = measure_seconds(lambda: mwedist.index(corpus, index_directory, jobs=1))
    percentage = 100 * sum(call_seconds) / build_seconds
    return Target("Keeping metadata, % of the build", percentage, maximum=5)


def benchmark_parser(source: Path) -> tuple[list[Target], DocBin, int]:
    """Parse a small sample. Return the targets, spaCy's documents and their word count."""
    index_directory = WORK_DIRECTORY / "parsed"
    shutil.rmtree(index_directory, ignore_errors=True)
    mwedist.index(source, index_directory)
    nlp = load_parser(PARSER, "ner")
    pipe = nlp.pipe
    pipe_seconds: list[float] = []
    docs: list[Doc] = []

    def record_pipe(*arguments: object, **options: object) -> list[Doc]:
        seconds, batch = time_call(lambda: list(pipe(*arguments, **options)))
        pipe_seconds.append(seconds)
        docs.extend(batch)
        return batch

    nlp.pipe = record_pipe
    word_count = PARSED_WORD_COUNT // 10
    total_seconds, info = time_call(
        lambda: mwedist.parse(index_directory, PARSER, words=word_count, jobs=1)
    )
    shutil.rmtree(index_directory)
    mwedist.index(source, index_directory)
    stats = run_mwedist(
        "parse", "--index", index_directory, "--parser", PARSER, "--words", word_count
    )
    overhead = 100 * (total_seconds / sum(pipe_seconds) - 1)
    targets = [
        Target("parse, % over spaCy's own time", overhead, maximum=5),
        Target("GB for a worker, parsing", stats.peak_gb, maximum=2),
    ]
    return targets, DocBin(docs=docs), info["parsed_words"][0]


def benchmark_tree_queries(index: Index, doc_bin: DocBin, doc_bin_word_count: int) -> list[Target]:
    """Compare with DependencyMatcher, whose time is extrapolated from the smaller `doc_bin`."""
    vocab = load_parser(PARSER, "ner").vocab
    scale = index.parsed_word_count / doc_bin_word_count
    serialized = doc_bin.to_bytes()
    load_seconds, docs = time_call(lambda: list(DocBin().from_bytes(serialized).get_docs(vocab)))
    print_row("Loading spaCy's stored parses", "", load_seconds * scale)

    def time_matcher(head_lemma: str, dependent: dict[str, str]) -> float:
        matcher = DependencyMatcher(vocab)
        anchor = {"RIGHT_ID": "a", "RIGHT_ATTRS": {"LEMMA": head_lemma}}
        for operator in "><":
            link = {"LEFT_ID": "a", "REL_OP": operator, "RIGHT_ID": "b", "RIGHT_ATTRS": dependent}
            matcher.add(operator, [[anchor, link]])
        return measure_seconds(lambda: [matcher(doc) for doc in docs]) * scale

    queries = [(mwedist.collocates, word, time_matcher(word, {})) for word in WORDS[:2]]
    for idiom in IDIOMS:
        verb, noun = idiom.split()
        queries.append((mwedist.variants, idiom, time_matcher(verb, {"LEMMA": noun.rstrip("s")})))
    targets = []
    for command, query, peer_seconds in queries:
        title = f"{command.__name__} of {query}"
        our_seconds = measure_warm_median(partial(command, query, index))
        print_row(title, our_seconds, peer_seconds)
        description = f"{title}, times DependencyMatcher on loaded parses"
        targets.append(Target(description, peer_seconds / our_seconds, minimum=50))
    return targets


def evaluate_collocate_recall(index: Index, gold: pd.DataFrame) -> list[Target]:
    """Measure recall in the top 20. The ranking was tuned on the first half of the keywords."""
    gold_collocates = gold.groupby("keyword")["collocate"].agg(set)
    keywords = gold_collocates.index.tolist()
    frequencies = sum(
        block.load_trees().headword.get_frequencies(keywords) for block in index.parses
    )
    gold_collocates = gold_collocates[frequencies >= 200]
    recalls = np.array(
        [
            len(expected & set(mwedist.collocates(word, index, top=20).collocate)) / len(expected)
            for word, expected in gold_collocates.items()
        ]
    )
    is_test = is_in_test_split(gold_collocates.index.to_series())
    return [
        Target(
            f"Listed collocates in the top 20, % for the second half ({is_test.sum()})",
            100 * recalls[is_test].mean(),
            minimum=28,
        ),
        Target(f"The same for all {len(recalls)} keywords", 100 * recalls.mean(), minimum=28),
    ]


def main(data_directory: Path) -> None:
    """Build the indexes, and print the times and the targets."""
    logging.getLogger("mwedist").setLevel(logging.ERROR)
    corpus = data_directory / "corpora/en"
    news, reviews = (corpus / f"{name}.jsonl.zst" for name in ("allsides-news", "imdb-reviews"))
    mwedist.index(corpus, WORK_DIRECTORY / "mwedist", extend=False)
    mwedist.index([news, reviews], WORK_DIRECTORY / "grammar")
    mwedist.parse(WORK_DIRECTORY / "grammar", PARSER, words=PARSED_WORD_COUNT)
    index, parsed_index = Index(WORK_DIRECTORY / "mwedist"), Index(WORK_DIRECTORY / "grammar")
    print_header("Seconds", "mwedist", "Peer")
    targets = benchmark_window_collocates(index)
    targets += benchmark_examples(index)
    targets += benchmark_subcorpora(index)
    parser_targets, doc_bin, doc_bin_word_count = benchmark_parser(reviews)
    parse_bytes = sum(block.path.stat().st_size for block in parsed_index.parses)
    targets += parser_targets
    targets.append(
        Target("Bytes a word of parse", parse_bytes / parsed_index.parsed_word_count, maximum=12)
    )
    targets += benchmark_tree_queries(parsed_index, doc_bin, doc_bin_word_count)
    gold = pd.read_csv(data_directory / "gold/collocations.tsv", sep="\t")
    targets += evaluate_collocate_recall(parsed_index, gold)
    targets.append(benchmark_metadata(corpus))
    print_targets(targets)


if __name__ == "__main__":
    main(Path(sys.argv[1]))

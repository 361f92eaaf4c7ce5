"""`names` against spaCy's entity recognizer."""

import sys
from itertools import islice
from pathlib import Path

import sentencex

import mwedist
from benchmarks.baselines import time_spacy
from benchmarks.timing import (
    CORE_COUNT,
    WORK_DIRECTORY,
    measure_seconds,
    print_header,
    print_speedup,
    run_mwedist,
)
from benchmarks.workloads import read_corpus_texts
from hitcount.index import Index

SENTENCE_COUNT = 100_000


def benchmark_names(data_directory: Path, index: Index) -> None:
    """Print the time of both tools on sentences of news."""
    texts = read_corpus_texts(data_directory / "corpora/en/allsides-news.jsonl.zst")
    segments = (segment.strip() for text in texts for segment in sentencex.segment("en", text))
    sentences = list(islice(filter(None, segments), SENTENCE_COUNT))
    mwedist.names(sentences[:100], index)
    print_speedup(
        f"names on {SENTENCE_COUNT:,} sentences; spaCy's recogniser",
        measure_seconds(lambda: mwedist.names(sentences, index)),
        time_spacy("en_core_web_sm", sentences),
    )


def main(data_directory: Path) -> None:
    """Index the English corpus and run the benchmark."""
    index_directory = WORK_DIRECTORY / "mwedist"
    run_mwedist("index", data_directory / "corpora/en", "--index", index_directory)
    print_header(f"Seconds on {CORE_COUNT} cores", "mwedist", "Peer", "Peer over mwedist")
    benchmark_names(data_directory, Index(index_directory))


if __name__ == "__main__":
    main(Path(sys.argv[1]))

"""The corpora of the table of commands, each with its index and its peers' inputs."""

from collections.abc import Callable
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import mwedist
from benchmarks import baselines, peers
from benchmarks.count_comparison import CountsByQuery, compute_our_counts, time_peer
from benchmarks.discovery import fit_gensim_twice
from benchmarks.timing import CORE_COUNT, WORK_DIRECTORY, time_call
from benchmarks.workloads import iter_word_lists, sample_corpus_phrases

CASE_DIRECTORY = WORK_DIRECTORY / "commands"

type Timer = Callable[[], float]  # does a job and returns its seconds


class BenchmarkCorpus:
    """A corpus with its index, and the same words in the form that each peer needs."""

    def __init__(self, name: str, source: Path, parser: str, **options: str) -> None:
        self.name, self.source, self.parser = name, source, parser
        self.language = parser[:2]
        self.index_directory = CASE_DIRECTORY / name / "index"
        mwedist.index(source, self.index_directory, extend=False, **options)
        self.index = mwedist.Index(self.index_directory)
        self.options = {"index": self.index_directory}

    @cached_property
    def tantivy_directory(self) -> Path:
        """A warm tantivy index of the same words."""
        words_directory = self.index_directory.with_name("words")
        directory = self.index_directory.with_name("tantivy")
        peers.export_words(self.index, words_directory)
        peers.build_tantivy(words_directory, directory, CORE_COUNT)
        warm_up_phrases = sample_corpus_phrases(self.index, 1000, seed=0)
        time_peer(directory, compute_our_counts(self.index, warm_up_phrases)[0])
        return directory

    @cached_property
    def gensim_fit(self) -> tuple[float, Any]:
        """The seconds that gensim takes to find phrases, and its frozen first model."""
        paragraphs = list(iter_word_lists(self.index))
        seconds, models = time_call(lambda: fit_gensim_twice(paragraphs))
        return seconds, models[0].freeze()

    def time_gensim(self) -> float:
        """Return the seconds that gensim takes to find phrases."""
        return self.gensim_fit[0]

    def make_tantivy_timer(
        self, phrases: list[str], conditions: list[str] | None = None, scan_count: int = 0
    ) -> Timer:
        """Return a timer of the counts behind `phrases`, plus `scan_count` reads of the text."""

        @cache
        def compute_counts() -> CountsByQuery:
            plain, conditional = compute_our_counts(self.index, phrases, conditions or ())
            return plain | conditional

        def time_counts() -> float:
            seconds = time_peer(self.tantivy_directory, compute_counts())
            return seconds + scan_count * self.time_scan() if scan_count else seconds

        return time_counts

    def time_scan(self) -> float:
        """Return the seconds of one read of the stored text."""
        return baselines.time_token_read(self.index)

"""Building and scoring against the peers and release 0.1.0. Fails if any count differs."""

import shutil
import sys
from pathlib import Path
from statistics import median

import numpy as np

import mwedist
from benchmarks import peers
from benchmarks.count_comparison import compute_our_counts, time_peer, time_tokengrams
from benchmarks.releases import CURRENT_VERSION, extract_first_release
from benchmarks.timing import (
    CORE_COUNT,
    WORK_DIRECTORY,
    ProcessStats,
    Target,
    get_directory_size,
    measure_seconds,
    print_header,
    print_row,
    print_targets,
)
from benchmarks.workloads import read_gold_phrases, sample_corpus_phrases
from hitcount.index import Index

PEERS = ("lucene", "tantivy")
CONDITION = "government"
RUN_COUNT = 3
LARGE_LIST = "100,000 corpus phrases"
# The minimum speedup over the faster peer.
SCORING_TARGETS = {
    "300 corpus phrases": 2,
    "3,000 corpus phrases": 10,
    "Gold idioms and names": 18,
    LARGE_LIST: 40,
}


def _rebuild_index(corpus: Path, *options: object) -> ProcessStats:
    shutil.rmtree(CURRENT_VERSION.index_directory, ignore_errors=True)
    return CURRENT_VERSION.run("index", corpus, *options)


def benchmark_build(corpus: Path) -> tuple[dict[str, float], list[Target]]:
    """Return each tool's build seconds, and the targets.

    Our builds alternate with the stock indexer's, so that both see the same machine load.
    """
    text_directory, words_directory = WORK_DIRECTORY / "text", WORK_DIRECTORY / "words"
    text_bytes = peers.export_text(corpus, text_directory)
    _rebuild_index(corpus)  # compiles the kernels, a one-time cost after installing
    single_worker = _rebuild_index(corpus, "--jobs", 1)
    rounds = [
        (
            peers.build_lucene(text_directory, WORK_DIRECTORY / "stock", CORE_COUNT),
            _rebuild_index(corpus),
        )
        for _ in range(2 * RUN_COUNT - 1)
    ]
    peers.export_words(Index(CURRENT_VERSION.index_directory), words_directory)
    peers.build_lucene(
        words_directory, WORK_DIRECTORY / "lucene", CORE_COUNT, "-pretokenized", "-optimize"
    )
    seconds = {
        "mwedist": median(stats.seconds for _, stats in rounds),
        "lucene": median(stock_seconds for stock_seconds, _ in rounds),
        "tantivy": peers.build_tantivy(words_directory, WORK_DIRECTORY / "tantivy", CORE_COUNT),
    }
    print_header("Building, seconds", "mwedist", "Stock Pyserini", "tantivy, from finished words")
    print_row(f"The median of {len(rounds)}", *seconds.values())
    for stock_seconds, stats in rounds:
        print_row("One turn", stats.seconds, stock_seconds, "")
    print_row("One worker", single_worker.seconds, "", "")
    index_bytes = get_directory_size(CURRENT_VERSION.index_directory)
    peak_gb = max(stats.peak_gb for _, stats in rounds)
    return seconds, [
        Target("Building, over stock Pyserini", seconds["mwedist"] / seconds["lucene"], maximum=1),
        Target("Disk, over the plain text", index_bytes / text_bytes, maximum=1.2),
        Target("GB for all workers, building", peak_gb, maximum=1.5),
    ]


def benchmark_scoring(
    index: Index, phrase_lists: dict[str, list[str]], build_seconds: dict[str, float]
) -> list[Target]:
    """Compare all of `score`, measures included, with the peers' counting alone."""

    def time_score(phrases: list[str], **options: object) -> float:
        return median(
            measure_seconds(lambda: mwedist.score(phrases, index, **options))
            for _ in range(RUN_COUNT)
        )

    def time_command(phrases: list[str], conditions: list[str]) -> float:
        flags = [f"--given={condition}" for condition in conditions]
        return median(CURRENT_VERSION.score(phrases, *flags).seconds for _ in range(RUN_COUNT))

    warm_up_phrases = sample_corpus_phrases(index, 3000, seed=0)
    warm_up_conditions = [CONDITION] * len(warm_up_phrases)
    for peer in PEERS:
        for counts in compute_our_counts(index, warm_up_phrases, warm_up_conditions):
            time_peer(WORK_DIRECTORY / peer, counts)
    time_score(warm_up_phrases, given=CONDITION)

    print_header("Scoring, seconds", "mwedist", *PEERS, "Times the faster peer", "Whole command")
    targets = []
    for name, phrases in phrase_lists.items():
        plain, conditional = compute_our_counts(index, phrases, [CONDITION] * len(phrases))
        peer_seconds = dict.fromkeys(PEERS, 0.0)
        for counts, conditions in ((plain, []), (conditional, [CONDITION])):
            title = f"{name}, under a condition" if conditions else name
            our_seconds = time_score(phrases, given=conditions)
            for peer in PEERS:  # a condition's queries are in addition to the plain ones
                peer_seconds[peer] += time_peer(WORK_DIRECTORY / peer, counts)
            command_seconds = time_command(phrases, conditions)
            best_peer_seconds = min(peer_seconds.values())
            speedup = best_peer_seconds / our_seconds
            print_row(title, our_seconds, *peer_seconds.values(), speedup, command_seconds)
            targets.append(Target(title, speedup, minimum=SCORING_TARGETS[name]))
            if name == LARGE_LIST:
                speedup = best_peer_seconds / command_seconds
                targets.append(Target(f"{title}, as a whole command", speedup, minimum=18))
            if name == LARGE_LIST and not conditions:
                peer_total = min(build_seconds[peer] + peer_seconds[peer] for peer in PEERS)
                speedup = peer_total / (build_seconds["mwedist"] + command_seconds)
                targets.append(Target("Building, then scoring 100,000", speedup, minimum=4.5))
    single_worker_seconds = time_score(phrase_lists[LARGE_LIST], jobs=1)
    print_row(f"{LARGE_LIST}, one worker", single_worker_seconds, "", "", "", "")
    return targets


def benchmark_occurrences(
    index: Index, phrase_lists: dict[str, list[str]], build_seconds: float
) -> None:
    """Compare occurrence counts with tokengrams' suffix array."""
    print_header("Occurrences, seconds", "mwedist", "tokengrams, from word ids")
    warm_up_phrases = sample_corpus_phrases(index, 3000, seed=0)
    peer_build_seconds, list_seconds = time_tokengrams(
        index, [warm_up_phrases, *phrase_lists.values()]
    )
    print_row("Building", build_seconds, peer_build_seconds)
    for name, seconds in zip(phrase_lists, list_seconds[1:], strict=True):
        print_row(name, *seconds)


def compare_with_first_release(corpus: Path, index: Index) -> list[Target]:
    """Compare a very long list, and single warm counts, with release 0.1.0."""
    release = extract_first_release()
    versions = CURRENT_VERSION, release
    release.run("index", corpus)
    warm_up_phrases = sample_corpus_phrases(index, 3000, seed=0)
    for version in versions:
        version.score(warm_up_phrases)
    print_header("Seconds", "mwedist", "Release 0.1.0")

    million_phrases = sample_corpus_phrases(index, 1_000_000, seed=3)
    current, previous = (version.score(million_phrases) for version in versions)
    print_row("A million phrases, the whole command", current.seconds, previous.seconds)
    targets = [
        Target("A million phrases, against 0.1.0", previous.seconds / current.seconds, minimum=4),
        Target("GB for all workers, a million phrases", current.peak_gb, maximum=1.5),
    ]

    phrases = sample_corpus_phrases(index, 10_000, seed=5)[:500]
    call_seconds = [version.time_counts(warm_up_phrases, phrases) for version in versions]
    for name, average in (("median", np.median), ("mean", np.mean)):
        current_ms, previous_ms = (1000 * float(average(seconds)) for seconds in call_seconds)
        title = f"One warm count, the {name}"
        print_row(f"{title}, in milliseconds", current_ms, previous_ms)
        targets.append(Target(f"{title}, against 0.1.0", previous_ms / current_ms, minimum=3))
    return targets


def main(data_directory: Path) -> None:
    """Run every comparison on the English corpus, and print the targets."""
    corpus = data_directory / "corpora" / "en"
    shutil.rmtree(WORK_DIRECTORY, ignore_errors=True)
    build_seconds, build_targets = benchmark_build(corpus)
    index = Index(CURRENT_VERSION.index_directory)
    phrase_lists = {
        "300 corpus phrases": sample_corpus_phrases(index, 300, seed=6),
        "3,000 corpus phrases": sample_corpus_phrases(index, 3000, seed=1),
        "Gold idioms and names": read_gold_phrases(data_directory),
        LARGE_LIST: sample_corpus_phrases(index, 100_000, seed=2),
    }
    targets = benchmark_scoring(index, phrase_lists, build_seconds) + build_targets
    benchmark_occurrences(index, phrase_lists, build_seconds["mwedist"])
    targets += compare_with_first_release(corpus, index)
    print_targets(targets)


if __name__ == "__main__":
    main(Path(sys.argv[1]))

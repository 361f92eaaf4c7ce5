"""Run the queries behind a list's scores on a peer, whose every count must equal ours."""

import sys
from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa

from benchmarks import peers
from benchmarks.peers import PeerQuery, WordTuple
from benchmarks.timing import CORE_COUNT, WORK_DIRECTORY, time_call
from hitcount.index import Index
from hitcount.parallel import use_workers
from mwedist.counts.gather import combine_conditions, gather_counts

type CountsByQuery = dict[PeerQuery, int]


def compute_our_counts(
    index: Index, phrases: list[str], conditions: Sequence[str] = ()
) -> tuple[CountsByQuery, CountsByQuery]:
    """Return our count for each query behind the scores, and for those that `conditions` add."""
    row_conditions = combine_conditions([], [], pa.array(conditions)) if conditions else None
    with use_workers():
        counts, hits = gather_counts(index, pa.array(phrases, pa.large_string()), row_conditions)
    plain: CountsByQuery = {}
    conditional: CountsByQuery = {}
    condition_words = _split_into_words(index, conditions)
    for row, words in enumerate(_split_into_words(index, phrases)):
        if not words:
            continue
        unigrams = [(word,) for word in words]
        plain[(words,)] = counts.df_phrase[row]
        plain[tuple(sorted(set(unigrams)))] = counts.df_words[row]
        plain.update(zip(zip(unigrams), counts.by_document.word_counts.get_row(row), strict=True))
        for split in range(1, len(words)):
            plain[(words[:split],)] = counts.by_document.prefix_counts.get_row(row)[split - 1]
            plain[(words[split:],)] = counts.by_document.suffix_counts.get_row(row)[split - 1]
        if conditions:
            condition = condition_words[row]
            conditional[(condition,)] = hits.document_count[row]
            conditional[words, condition] = hits.df_phrase[row]
            conditional[tuple(sorted({*unigrams, condition}))] = hits.df_words[row]
    return plain, conditional


def time_peer(directory: Path, our_counts: CountsByQuery) -> float:
    """Return a peer's seconds for the same queries. Exit if any count differs."""
    seconds, peer_counts = time_call(
        lambda: peers.execute_queries(directory, list(our_counts), CORE_COUNT)
    )
    for query, count in our_counts.items():
        if count != peer_counts[query]:
            sys.exit(f"{query}: we count {count}, and {directory.name} {peer_counts[query]}")
    return seconds


def time_tokengrams(
    index: Index, phrase_lists: list[list[str]]
) -> tuple[float, list[tuple[float, float]]]:
    """Return the seconds of tokengrams' build, and for each list our seconds and its own."""
    our_results = [_count_our_occurrences(index, phrases) for phrases in phrase_lists]
    query_lists = [list(counts) for _, counts in our_results]
    build_seconds, peer_results = peers.run_tokengrams(
        index, query_lists, WORK_DIRECTORY / "tokengrams", CORE_COUNT
    )
    list_seconds = []
    for our_result, peer_result in zip(our_results, peer_results, strict=True):
        (our_seconds, our_counts), (peer_seconds, peer_counts) = our_result, peer_result
        for (phrase, count), peer_count in zip(our_counts.items(), peer_counts, strict=True):
            if count != peer_count:
                sys.exit(f"{phrase}: we count {count} occurrences, and tokengrams {peer_count}")
        list_seconds.append((our_seconds, peer_seconds))
    return build_seconds, list_seconds


def _count_our_occurrences(index: Index, phrases: list[str]) -> tuple[float, dict[WordTuple, int]]:
    with use_workers():
        seconds, (counts, _) = time_call(
            lambda: gather_counts(index, pa.array(phrases, pa.large_string()))
        )
    parts, frequencies = counts.by_occurrence, {}
    for row, words in enumerate(_split_into_words(index, phrases)):
        frequencies.update(zip(zip(words), parts.word_counts.get_row(row), strict=True))
        for split in range(1, len(words)):
            frequencies[words] = parts.phrase_counts[row]
            frequencies[words[:split]] = parts.prefix_counts.get_row(row)[split - 1]
            frequencies[words[split:]] = parts.suffix_counts.get_row(row)[split - 1]
    return seconds, frequencies


def _split_into_words(index: Index, phrases: Sequence[str]) -> list[WordTuple]:
    tokens = index.tokenize(phrases)
    normalized = tokens.join_words()
    return [tuple(phrase.split()) for phrase in normalized.to_pylist()]

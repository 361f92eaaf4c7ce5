"""The texts and phrases that the benchmarks run on."""

from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np

import mwedist
from hitcount.index import Index
from hitcount.readers import find_files
from hitcount.readers.documents import read_documents
from hitcount.readers.sources import ReaderOptions
from hitcount.tokenizer.tokens import BREAK_ID


def read_corpus_texts(corpus: Path) -> list[str]:
    """Return the text of every document in a file or directory."""
    return [
        document.text
        for document in read_documents(find_files(corpus).readable_files, ReaderOptions())
    ]


def iter_word_lists(index: Index) -> Iterator[list[str]]:
    """Yield the corpus as lists of normalized words, one per paragraph."""
    for shard in index.shards:
        tokens = shard.tokens
        word_ids = tokens.word_ids
        words = np.array(tokens.vocabulary.to_pylist(), object)[word_ids]
        for start, stop in pairwise([*np.flatnonzero(word_ids == BREAK_ID), len(words)]):
            yield words[start + 1 : stop].tolist()


def sample_corpus_phrases(index: Index, phrase_count: int, seed: int) -> list[str]:
    """Return distinct phrases of 2 to 6 words, each from a random position in the corpus."""
    rng = np.random.default_rng(seed)
    phrases: dict[str, None] = {}
    for shard in index.shards:
        tokens = shard.tokens
        vocabulary, word_ids = tokens.vocabulary.to_pylist(), tokens.word_ids
        target_count = len(phrases) + int(
            np.ceil(phrase_count * shard.word_count / index.word_count)
        )
        while len(phrases) < target_count:
            start = rng.integers(len(word_ids) - 6)
            ngram = word_ids[start : start + rng.integers(2, 7)].tolist()
            if BREAK_ID not in ngram:
                phrases[" ".join(vocabulary[word_id] for word_id in ngram)] = None
    phrase_list = list(phrases)
    return [phrase_list[row] for row in rng.permutation(len(phrase_list))[:phrase_count]]


def read_gold_phrases(data_directory: Path) -> list[str]:
    """Return the phrases of all gold lists of idioms and names."""
    gold = data_directory / "gold"
    paths = sorted([*gold.glob("idioms/*.tsv"), *gold.glob("names/*.tsv")])
    return [phrase for path in paths for phrase in mwedist.read_table(path)["phrase"]]

import re
from collections import Counter

import pandas as pd

import mwedist
from mwedist.discovery import ngram_miner
from oracle import tokenize_text


def list_distinct_ngrams(text):
    """Return the n-grams of 2 to 6 words that lie within one line of `text`."""
    lines = [tokenize_text(line) for line in text.split("\n")]
    return {
        " ".join(words[start : start + length])
        for words in lines
        for length in range(2, 7)
        for start in range(len(words) - length + 1)
    }


def test_discover_many_partitions_finds_frequent_ngrams_with_exact_counts(
    build_index, random_texts, tiny_shards, monkeypatch
):
    monkeypatch.setattr(ngram_miner, "POSITIONS_PER_PARTITION", 1500)
    texts = [re.sub("[-,]", " ", text) for text in random_texts(500, vocabulary=8)]
    index = build_index(texts)
    document_counts = Counter(ngram for text in texts for ngram in list_distinct_ngrams(text))
    expected = {ngram for ngram, count in document_counts.items() if count >= 3}
    table = mwedist.discover(index, min_documents=3)
    assert set(table.phrase) <= expected
    # The few n-grams whose most frequent form spans two lines are not candidates.
    assert len(table) > 0.99 * len(expected)
    assert table.words.max() == 6
    scores = mwedist.score(table.phrase, index)
    pd.testing.assert_frame_equal(table[scores.columns], scores)


def test_discover_corpus_without_frequent_ngrams_returns_empty_table(build_index):
    assert mwedist.discover(build_index(["red tape"])).empty

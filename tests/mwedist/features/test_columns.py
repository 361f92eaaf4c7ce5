import random

import numpy as np
import pandas as pd
import pytest

import mwedist
from mwedist.features import literalness, thesaurus


def test_score_with_contexts_counts_every_occurrence_and_nulls_undefined_scores(build_index):
    index = build_index(["red tape and red tape", "red\n\ntape is Red Tape"])
    scores = mwedist.score(["red tape", "tape", "tape red", "no such", ""], index, contexts=True)
    assert list(scores.frequency) == [3, 4, 0, 0, 0]
    assert scores.per_million[0] == pytest.approx(3 / 10 * 1e6)
    assert list(scores.completeness.notna()) == [True, False, True, False, False]
    assert list(scores.literalness.notna()) == [True, False, False, False, False]


def test_context_columns_with_most_frequent_word_are_defined(build_index, route):
    index = build_index(["the red tape of the office"] * 6 + ["the blue car"] * 6)
    scores = mwedist.score(["the red", "of the", "red tape"], index, contexts=True)
    assert scores.med_bounded.notna().all()
    assert scores.idiomaticity.notna().all()


def test_context_columns_are_independent_of_shards_and_other_phrases(
    build_index, random_texts, request
):
    texts, phrases = random_texts(600), ["w0 w1", "w1 w0 w2", "w7 w0", "w0 w0"]
    expected = mwedist.score(phrases, build_index(texts), contexts=True)
    request.getfixturevalue("tiny_shards")
    sharded_index = build_index(texts)
    rows = [mwedist.score([phrase], sharded_index, contexts=True) for phrase in phrases]
    pd.testing.assert_frame_equal(pd.concat(rows, ignore_index=True), expected)


def test_context_columns_are_independent_of_document_order(build_index, random_texts, monkeypatch):
    monkeypatch.setattr(thesaurus, "_WORD_SAMPLE_SIZE", 50)
    monkeypatch.setattr(literalness, "_WORD_SAMPLE_SIZE", 50)
    texts, phrases = random_texts(900, seed=7), ["w0 w1", "w8 w0", "w7 w9", "w0 w0 w1"]
    shuffled_texts = random.Random(0).sample(texts, len(texts))
    columns = ["idiomaticity", "completeness", "literalness", "substitutability"]
    expected = mwedist.score(phrases, build_index(texts), contexts=True)[columns]
    actual = mwedist.score(phrases, build_index(shuffled_texts), contexts=True)[columns]
    pd.testing.assert_frame_equal(actual, expected, check_exact=True)


def test_sampler_on_duplicate_documents_samples_at_requested_rate(build_index):
    index = build_index(["toggle caption"] * 4000)
    tokens = index.tokenize(["toggle caption"])
    sampler = index.build_sampler(tokens.vocabulary, tokens.to_phrases(), np.array([0.1]))
    rows, _ = sampler(index.shards[0])
    assert 330 < len(rows) < 470


def test_med_bounded_name_after_article_is_not_penalized(demo_index):
    phrases = [
        "Interstate Commerce Commission",
        "the Interstate Commerce Commission",
        "of the Interstate Commerce Commission",
    ]
    assert mwedist.score(phrases, demo_index, contexts=True).med_bounded.idxmin() == 0

from math import log, log2, sqrt

import association_measures.measures as reference_measures
import numpy as np
import pandas as pd
import pytest
from nltk.collocations import BigramAssocMeasures, BigramCollocationFinder

import mwedist
from oracle import tokenize_text

# Document counts: N = 16. red: 8, tape: 6, both: 4, "red tape": 2.
# cut: 3, "cut red": 2, "cut red tape": 1, all three: 2.
TEXTS = [
    "cut red tape",
    "red tape",
    "tape is red",
    "tape cut red",
    "cut",
    *["red"] * 4,
    *["tape"] * 2,
    *["other"] * 5,
]


@pytest.fixture(scope="module")
def index(build_index):
    return build_index(TEXTS)


@pytest.fixture(scope="module")
def document_scores(index):
    """Scores from document counts, indexed by phrase."""
    phrases = ["red tape", "cut red tape", "tape red", "red zebra", "red", "!"]
    return mwedist.score(phrases, index, unit="documents").set_index("phrase")


def test_score_bigram_by_documents_matches_hand_computed_values(document_scores):
    expected = {
        "df_phrase": 2,
        "df_words": 4,
        "med": 1,
        "nmed": 1 / 3,
        "ngram_idf": 1,
        "pmi": log2(2 / 3),
        "npmi": log2(2 / 3) / 3,
        "scp": 4 / 48,
        "emi": log2((2 / 16) / (6 / 16 * 4 / 16)),
        "log_dice": 14 + log2(4 / 14),
        "t_score": -1 / sqrt(2),
        "log_likelihood": -2 * (2 * log(2 / 3) + 1),
    }
    assert document_scores.loc["red tape", list(expected)].to_dict() == pytest.approx(expected)


def test_score_trigram_by_documents_uses_weakest_split_or_mean_over_splits(document_scores):
    row = document_scores.loc["cut red tape"]  # cut | red tape: 3 * 2, and cut red | tape: 2 * 6
    assert (row.pmi, row.scp, row.log_dice) == pytest.approx((log2(16 / 12), 1 / 9, 12))
    assert row.emi == pytest.approx(log2((1 / 16) / (2 * 7 * 5 / 16**3)))


def test_score_bigram_by_documents_matches_association_measures_package(document_scores):
    counts = pd.DataFrame({"f": [2], "f1": [8], "f2": [6], "N": [16]})
    measures = ["t_score", "simple_ll", "dice"]
    expected = reference_measures.score(counts, measures=measures, digits=12).iloc[0]
    actual = document_scores.loc["red tape"]
    assert (actual.t_score, actual.log_likelihood, 2 ** (actual.log_dice - 14)) == pytest.approx(
        (expected.t_score, expected.simple_ll, expected.dice)
    )


def test_score_undefined_measures_are_null_with_reason_in_status(document_scores):
    expected = ["ok", "ok", "unseen phrase", "unknown word", "one word", "no words"]
    assert list(document_scores.status) == expected
    assert document_scores.loc["tape red":, "med":"log_likelihood"].isna().all(axis=None)
    assert document_scores.loc[:"cut red tape"].notna().all(axis=None)


def test_score_phrase_in_every_document_has_no_infinite_value(build_index):
    index = build_index(["Kuala Lumpur"] * 4)
    row = mwedist.score(["Kuala Lumpur"], index, unit="documents").iloc[0]
    assert (row.status, row.med, row.emi) == ("in every document", 0, log2(1 / (0.5 / 4) ** 2))
    assert pd.isna(row.nmed)
    assert pd.isna(row.npmi)


def test_score_bigrams_by_default_match_nltk_and_association_measures(build_index, random_texts):
    texts = [" ".join(tokenize_text(text)) for text in random_texts(400)]
    finder = BigramCollocationFinder.from_documents(text.split() for text in texts)
    bigrams = sorted(finder.ngram_fd)
    actual = mwedist.score([" ".join(bigram) for bigram in bigrams], build_index(texts))

    def score_with_nltk(measure):
        return pytest.approx([finder.score_ngram(measure, *bigram) for bigram in bigrams], abs=1e-6)

    assert list(actual.frequency) == [finder.ngram_fd[bigram] for bigram in bigrams]
    assert list(actual.per_million) == score_with_nltk(
        lambda *counts: BigramAssocMeasures.raw_freq(*counts) * 1e6
    )
    assert list(actual.pmi) == score_with_nltk(BigramAssocMeasures.pmi)
    assert list(actual.t_score) == score_with_nltk(BigramAssocMeasures.student_t)
    assert list(actual.log_likelihood.abs()) == score_with_nltk(
        BigramAssocMeasures.likelihood_ratio
    )
    assert list(2 ** (actual.log_dice - 14)) == score_with_nltk(BigramAssocMeasures.dice)

    counts = pd.DataFrame(
        {
            "f": actual.frequency,
            "f1": [finder.word_fd[first_word] for first_word, _ in bigrams],
            "f2": [finder.word_fd[second_word] for _, second_word in bigrams],
            "N": finder.N,
        }
    )
    expected = reference_measures.score(counts, measures=["log_likelihood"], digits=9)
    assert list(actual.log_likelihood) == pytest.approx(list(expected.log_likelihood), abs=1e-6)
    expected_npmi = actual.pmi / np.log2(finder.N / actual.frequency)
    assert list(actual.npmi) == pytest.approx(list(expected_npmi))


def test_score_trigram_by_occurrences_matches_hand_computed_values(index):
    # 23 words. cut | red tape: 3 * 2, and cut red | tape: 2 * 6.
    row = mwedist.score(["cut red tape"], index).iloc[0]
    assert (row.frequency, row.per_million) == pytest.approx((1, 1e6 / 23))
    assert (row.pmi, row.t_score, row.log_dice) == pytest.approx((log2(23 / 12), 1 - 12 / 23, 12))


def test_score_frequent_phrase_in_long_documents_is_associated_only_by_occurrences(
    build_index, random_texts
):
    index = build_index(
        [
            f"{text} of {text} course of course" if len(text) % 2 else f"{text} of {text} course"
            for text in random_texts(100)
        ]
    )
    by_occurrences = mwedist.score(["of course"], index, unit="occurrences").iloc[0]
    by_documents = mwedist.score(["of course"], index, unit="Documents").iloc[0]
    for column in ("pmi", "npmi", "t_score", "log_likelihood"):
        assert by_occurrences[column] > 0 > by_documents[column]
    for column in ("med", "ngram_idf", "frequency"):
        assert by_occurrences[column] == by_documents[column]


def test_log_likelihood_corpus_of_one_repeated_word_is_finite(build_index):
    assert np.isfinite(mwedist.score(["a a"], build_index(["a a a a", "a"])).log_likelihood[0])


def test_score_unknown_unit_raises_input_error(index):
    with pytest.raises(mwedist.InputError, match="Use occurrences or documents"):
        mwedist.score(["a a"], index, unit="pages")

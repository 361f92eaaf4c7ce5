"""The count and condition columns, through `count` and `score`."""

import json
from math import log2

import joblib
import pandas as pd
import pyarrow.parquet as pq
import pytest

import mwedist
from hitcount.errors import InputError
from hitcount.storage import lucene
from mwedist import scorer


@pytest.fixture(scope="module")
def index(build_index):
    return build_index(
        [
            "the film Catch Me won",
            "a new film: catch me",
            "film: me, catch",
            "film news",
            "sport: catch me",
            *["sport: me, catch"] * 3,
        ]
    )


def test_score_given_restricts_all_three_counts(index):
    row = mwedist.score(["catch me"], index, given="film").iloc[0]
    assert (row.df_given, row.df_phrase_given, row.df_words_given) == (4, 2, 3)
    assert row.given_used == "film"
    assert (row.med_given, row.nmed_given) == pytest.approx((log2(1.5), log2(1.5)))


def test_count_several_given_requires_all(index):
    row = mwedist.count("catch me", index, given=["the film", "won"]).iloc[0]
    assert (row.df_given, row.df_phrase_given, row.given_used) == (1, 1, "the film AND won")


def test_score_given_any_uses_condition_with_minimum_med(index):
    scores = mwedist.score(["catch me", "me catch"], index, given_any=["absent", "sport", "film"])
    assert list(scores.given_used) == ["film", "sport"]
    assert list(scores.med_given) == pytest.approx([log2(3 / 2), log2(4 / 3)])


def test_score_given_column_applies_each_rows_condition(index):
    table = pd.DataFrame({"phrase": ["catch me"] * 4, "Given": ["film", "sport", None, "absent"]})
    scores = mwedist.score(table, index)
    assert list(scores.df_words_given) == [3, 4, 7, 0]
    assert scores.med_given.isna().tolist() == [False, False, False, True]
    # With no documents under the condition, the score backs off to the unconditional one.
    assert list(scores.med_given_smoothed[2:]) == pytest.approx(list(scores.med_smoothed[2:]))


def test_count_given_without_words_raises_input_error(index):
    with pytest.raises(InputError, match="has no words") as raised:
        mwedist.count("catch me", index, given="?")
    assert raised.value.value == "?"


def test_score_dataframe_preserves_rows_and_does_not_modify_input(index):
    table = pd.DataFrame(
        {"phrase": ["film news", None, "film news"], "med": [1, "two", 3.0]}, index=[9, 3, 9]
    )
    original = table.copy()
    scores = mwedist.score(table, index)
    pd.testing.assert_frame_equal(table, original)
    pd.testing.assert_frame_equal(scores.iloc[:, :2], table.rename(columns={"med": "med_input"}))
    assert list(scores.df_phrase) == [1, 0, 1]


@pytest.mark.parametrize("options", [{"given": "film"}, {"patterns": True}, {"contexts": True}])
def test_score_empty_list_returns_every_column(index, options):
    expected_columns = list(mwedist.score(["a", ""], index, **options))
    assert list(mwedist.score([], index, **options)) == expected_columns


def test_count_phrase_over_word_limit_raises_input_error(index):
    assert mwedist.count("me " * 200, index).status[0] == "unseen phrase"
    with pytest.raises(InputError, match="has 201 words, and the limit is 200"):
        mwedist.count("me " * 201, index)


def test_score_any_worker_count_writes_identical_signed_file(
    build_index, random_texts, tmp_path, monkeypatch, tiny_shards
):
    monkeypatch.setattr(scorer, "MAX_BATCH_ROWS", 700)
    index, phrases = build_index(random_texts(300)), random_texts(3000, seed=1, length=4)
    for jobs in (1, 2, 3):
        mwedist.score(phrases, index, given="w3", out=tmp_path / f"{jobs}.parquet", jobs=jobs)
    assert len(list(tmp_path.iterdir())) == 3
    assert len({path.read_bytes() for path in tmp_path.iterdir()}) == 1
    signature = json.loads(pq.read_metadata(tmp_path / "1.parquet").metadata[b"mwedist"])
    assert signature["fingerprint"] == index.manifest.fingerprint
    assert signature["options"]["given"] == ["w3"]


def test_score_out_equal_to_input_raises_input_error(index, tmp_path):
    candidates_path = tmp_path / "list.csv"
    candidates_path.write_text("phrase\ncatch me\n")
    for output_path in (candidates_path, index.manifest.sources[0].path):
        original_content = output_path.read_bytes()
        with pytest.raises(InputError) as raised:
            mwedist.score(candidates_path, index, out=output_path)
        assert (raised.value.parameter, raised.value.value) == ("out", output_path)
        assert output_path.read_bytes() == original_content
    with pytest.raises(InputError, match="is inside the index"):
        mwedist.score(candidates_path, index, out=index.shards[0].directory / "scores.parquet")


def test_score_few_phrases_starts_no_pool_and_reuses_lucene_readers(
    build_index, random_texts, tiny_shards, monkeypatch
):
    directory = build_index(random_texts(300)).directory
    expected = mwedist.count("w0 w1", directory)
    monkeypatch.setattr(joblib, "Parallel", None)
    monkeypatch.setattr(lucene, "LuceneReader", None)
    assert len(mwedist.score([f"w0 w{rank} w1" for rank in range(10)], directory)) == 10
    pd.testing.assert_frame_equal(mwedist.count("w0 w1", directory), expected)

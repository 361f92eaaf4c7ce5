import pandas as pd
import pytest

import mwedist
from mwedist.api.names import METHODS
from mwedist.qa import extract_proper_nouns, is_similar


def rank_answers(index, question, phrases, extra_columns=None, **options):
    table = pd.DataFrame({"question": question, "phrase": phrases, **(extra_columns or {})})
    return mwedist.answers(table, index, **options).set_index("phrase")


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("gone with the", "gone with the wind", True),
        ("saw gone with the", "gone with the wind", True),
        ("lincoln abraham", "abraham lincoln", True),
        ("apollo 11", "apollo 13", False),
        ("toy story", "toy story 2", False),
        ("july 4", "july 4 1826", False),
        ("john adams", "john quincy adams", False),
        ("george w bush", "george h bush", False),
        ("henry ford", "henry ford ii", False),
    ],
)
def test_is_similar_accepts_only_variants_of_one_answer(first, second, expected):
    assert is_similar(tuple(first.split()), tuple(second.split())) is expected


@pytest.mark.parametrize("method", METHODS)
def test_answers_variants_merge_into_complete_name_and_keep_their_rows(demo_index, method):
    name = "Interstate Commerce Commission"
    phrases = [f"the {name} to", name, name.upper(), "Supreme Court", "zz qq", "Congress", ""]
    result = rank_answers(demo_index, "Which body sets rates?", phrases, method=method)
    assert list(result.index) == phrases
    assert list(result.merged_into.fillna("")) == [name, "", name, "", "", "", ""]
    assert sorted(result["rank"].dropna()) == [1, 2, 3, 4, 5]
    assert result["rank"][name] < result["rank"]["zz qq"]


def test_extract_proper_nouns_finds_names_in_cased_and_lowercase_questions(names_index):
    expected = {
        "People saw Abraham Lincoln in France?": ("Abraham Lincoln", "France"),
        "people saw abraham lincoln?": ("abraham lincoln",),
        "Obama said that?": ("Obama",),
        "it was?": (),
    }
    assert extract_proper_nouns(names_index, list(expected)) == list(expected.values())


def test_answers_rare_condition_backs_off_and_reports_it(names_index):
    row = rank_answers(names_index, "Who saw Germany?", ["John Adams"]).iloc[0]
    assert row.given_used == "Germany"
    row = rank_answers(names_index, "Who saw Atlantis?", ["John Adams"]).iloc[0]
    assert row.given_used == "none (too few documents with Atlantis)"
    assert row["rank"] == 1


@pytest.mark.parametrize(
    ("column", "values"), [("rank", ["2", "1"]), ("confidence", ["0,2", "0,9"])]
)
def test_answers_blended_user_score_changes_ranking(names_index, column, values):
    arguments = (names_index, "Where?", ["New York", "zz qq"], {column: values})
    assert list(rank_answers(*arguments)["rank"]) == [1, 2]
    assert list(rank_answers(*arguments, blend=column, weight=0.9)["rank"]) == [2, 1]


def test_answers_candidates_of_different_questions_do_not_merge(names_index):
    table = pd.DataFrame({"question": ["One?", "Two?"], "phrase": ["New York"] * 2})
    assert list(mwedist.answers(table, names_index)["rank"]) == [1, 1]
    assert mwedist.answers(table[:0], names_index).empty

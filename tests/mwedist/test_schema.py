"""The declared result schemas agree with the results."""

import pandas as pd
import pytest

import mwedist
from mwedist.io.display import order_display_columns
from mwedist.schema import find_field_column, get_result_schema, match_result_schema

ANSWERS = pd.DataFrame({"question": "What is cut?", "phrase": ["red tape", "tape"]})
LABELED_SCORES = pd.DataFrame({"label": [1, 0, 1, 0], "med": [1, 2, 1, 3]})
COMMANDS = {
    "info": mwedist.info,
    "count": lambda index: mwedist.count("red tape", index),
    "score": lambda index: mwedist.score(["red tape"], index),
    "discover": mwedist.discover,
    "examples": lambda index: mwedist.examples("red tape", index),
    "collocates": lambda index: mwedist.collocates("red", index),
    "variants": lambda index: mwedist.variants("red tape", index, language="en"),
    "answers": lambda index: mwedist.answers(ANSWERS, index),
    "names": lambda index: mwedist.names(["We saw Red Tape."], index),
    "mark": lambda _: mwedist.mark(["We cut red tape."], ["red tape"], spans=True),
    "evaluate": lambda _: mwedist.evaluate(LABELED_SCORES),
}


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    directory = tmp_path_factory.mktemp("index")
    texts = ["We cut red tape.", "The tape is red."] * 5
    # The field "status" has the name of a computed column.
    corpus = pd.DataFrame({"text": texts, "party": ["Whig", "Tory"] * 5, "status": ["a", "b"] * 5})
    mwedist.index(corpus, directory, jobs=1)
    return mwedist.Index(directory)


@pytest.mark.parametrize("command", COMMANDS)
def test_result_has_identifying_columns_of_its_schema(index, command):
    result = COMMANDS[command](index)
    schema = get_result_schema(result)
    assert command in schema.commands
    assert match_result_schema(result.columns).identifying_columns == schema.identifying_columns


@pytest.mark.parametrize(
    ("by", "expected"), [(None, None), ("Party", "party"), ("status", "status_field")]
)
@pytest.mark.parametrize("command", ["count", "score", "discover"])
def test_find_field_column_returns_column_of_by_field(index, command, by, expected):
    phrases = [] if command == "discover" else [["red tape"]]
    result = getattr(mwedist, command)(*phrases, index, by=by)
    assert find_field_column(result) == expected
    if expected:
        assert set(order_display_columns(result)[:2]) == {"phrase", expected}


def test_order_display_columns_follows_signature_not_input_columns(index):
    result = mwedist.score(mwedist.answers(ANSWERS, index), index)
    assert order_display_columns(result)[:3] == ["phrase", "score", "med_smoothed"]

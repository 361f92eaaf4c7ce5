"""In-memory inputs, and other behavior that only Python callers see."""

import multiprocessing
import os
import shutil

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import mwedist

TEXTS = ["We cut red tape.", "No more.", "Red tape again."]
MARKED_TEXTS = ["We cut red_tape.", "No more.", "Red_tape again."]
FORK_ERROR_STATUS = 3
CONTAINER_FACTORIES = {
    "list": lambda texts, _: texts,
    "generator": lambda texts, _: (text for text in texts),
    "array": lambda texts, _: np.array(texts),
    "series": lambda texts, _: pd.Series(texts),
    "frame": lambda texts, name: pd.DataFrame({"n": 1, name: texts}),
    "polars series": lambda texts, _: pl.Series(texts),
    "polars frame": lambda texts, name: pl.DataFrame({"n": 1, name: texts}),
    "arrow array": lambda texts, _: pa.array(texts),
    "arrow table": lambda texts, name: pa.table({name: texts}),
    "records, as a dataset gives": lambda texts, name: ({"n": 1, name: text} for text in texts),
}


@pytest.mark.parametrize("make_container", CONTAINER_FACTORIES.values(), ids=CONTAINER_FACTORIES)
def test_commands_read_texts_and_phrases_from_any_container(working_directory, make_container):
    phrases = ["red tape", "no less"]
    marked = mwedist.mark(make_container(TEXTS, "text"), make_container(phrases, "phrase"))
    assert list(marked.text) == MARKED_TEXTS
    assert mwedist.index(make_container(TEXTS, "text"), "index", jobs=1).documents[0] == 3
    for command in (mwedist.score, mwedist.count):
        assert list(command(make_container(phrases, "phrase"), "index").df_phrase) == [2, 0]


def test_commands_with_pandas_input_keep_row_labels(names_index):
    frame = pd.DataFrame({"text": ["See New York.", None, "in New York"]}, index=[7, 3, 3])
    frame["marked"] = mwedist.mark(frame.text, ["New York"]).text
    assert list(frame.marked) == ["See New_York.", "", "in New_York"]
    for result in (
        mwedist.mark(frame, ["New York"], spans=True),
        mwedist.names(frame, names_index),
    ):
        assert (list(result.index), list(result.doc)) == ([7, 3], ["7", "3"])
    assert list(mwedist.score(frame.text, names_index).index) == [7, 3, 3]


@pytest.mark.parametrize(
    "invalid_input",
    [
        [["red", "tape"]],
        pd.Series([["red"]]),
        pa.array([["red"]]),
        {"text": TEXTS},
        b"red",
        [b"red"],
        [1],
        1,
        None,
    ],
    ids=lambda container: type(container).__name__,
)
def test_commands_with_unsupported_container_raise_type_error(
    names_index, working_directory, invalid_input
):
    for call in (
        lambda: mwedist.mark(invalid_input, ["red tape"]),
        lambda: mwedist.score(invalid_input, names_index),
        lambda: mwedist.index(invalid_input, "index"),
    ):
        with pytest.raises(TypeError):
            call()


def test_mark_with_path_like_string_reads_it_as_path(working_directory):
    (working_directory / "real.txt").write_text("red tape")
    for source in ("*.txt", ["real.txt"], working_directory.glob("*.txt")):
        assert list(mwedist.mark(source, ["red tape"]).text) == ["red_tape"]
    for source in ("typo.txt", "typo/", ["real.txt", "typo.txt"], ["real.txt", "red tape"]):
        with pytest.raises(mwedist.InputError):
            mwedist.mark(source, ["red tape"])
    marked = mwedist.mark("See the red tape in a.txt", ["red tape"])
    assert marked.text[0] == "See the red_tape in a.txt"


def test_index_stores_in_memory_texts_once_and_survives_move(working_directory):
    for _ in range(2):
        assert mwedist.index(TEXTS, "one", jobs=1).documents[0] == 3
    with pytest.raises(mwedist.InputError, match="extend=False"):
        mwedist.index([*TEXTS, "And one more."], "one", jobs=1)
    shutil.move("one", "two")
    assert mwedist.index(["Other words here."], "two", lemmas="en", jobs=1).documents[0] == 4


def test_score_accepts_train_result_as_model(demo_index):
    phrases = ["United States", "New York", "Great Britain", "social security", "civil service"]
    phrases += ["of a", "and in", "to this", "is the", "by our"]
    table = pd.DataFrame({"phrase": phrases, "label": [1] * 5 + [0] * 5})
    training_result = mwedist.train(table, index=demo_index, learner="logistic")
    scores = mwedist.score(table, demo_index, model=training_result).score
    assert scores[:5].min() > scores[5:].max()


def test_score_error_names_argument_in_python_and_option_in_shell(
    names_index, working_directory, run_cli
):
    (working_directory / "a.csv").write_text("expression,n\nred tape,1\n")
    with pytest.raises(mwedist.InputError, match="with `column`"):
        mwedist.score("a.csv", names_index)
    assert "with --column" in run_cli("score", "a.csv", "--index", names_index.directory).stderr


def exit_on_fork_error(index_directory):
    try:
        mwedist.index(["red tape here"], index_directory, jobs=1)
    except mwedist.InputError as error:
        os._exit(FORK_ERROR_STATUS if "forked" in str(error) else 0)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_index_in_forked_child_reports_unusable_jvm(names_index, working_directory):
    child = multiprocessing.get_context("fork").Process(
        target=exit_on_fork_error, args=["index"], daemon=True
    )
    child.start()
    child.join(60)
    assert child.exitcode == FORK_ERROR_STATUS


def test_count_with_user_jvm_options_starts_jvm(names_index, run_cli):
    environment = os.environ | {"JAVA_TOOL_OPTIONS": "-XX:+UseG1GC -Xmx128m"}
    result = run_cli("count", "New York", "--index", names_index.directory, env=environment)
    assert "\t30\t" in result.stdout

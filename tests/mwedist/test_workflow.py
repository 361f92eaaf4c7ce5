"""`run`, and the make targets that call it."""

import shutil
import subprocess
from pathlib import Path

import pandas as pd
import pytest

import mwedist
from hitcount.errors import InputError
from mwedist.cli import display

ROOT = Path(__file__).parents[2]


def test_run_with_changed_sources_updates_index(working_directory, write_jsonl):
    write_jsonl(["no red tape"], working_directory / "a.jsonl")
    write_jsonl(["red tape"], working_directory / "b.jsonl")
    (working_directory / "list.txt").write_text("red tape")
    for sources, expected in (("[a.jsonl, b.jsonl]", 2), ("a.jsonl", 1)):
        config = f"Corpus:\r\n  sources: {sources}\r\nscore: {{candidates: list.txt, given: no}}"
        (working_directory / "mine.yaml").write_text(config, "utf-16")
        row = mwedist.run("mine.yaml").iloc[0]
        assert (row.df_phrase, row.df_phrase_given) == (expected, 1)


@pytest.mark.parametrize(
    ("score_keys", "parameter"),
    [("candidates: nope", "candidates"), ("candidates: a.yaml, model: nope", "model")],
)
def test_run_with_missing_file_raises_before_indexing(
    working_directory, write_jsonl, score_keys, parameter
):
    corpus = write_jsonl(["red tape"])
    (working_directory / "a.yaml").write_text(
        f"index: new\ncorpus: {{sources: {corpus}}}\nscore: {{{score_keys}}}"
    )
    with pytest.raises(InputError, match="nope: no such file") as raised:
        mwedist.run("a.yaml")
    assert raised.value.parameter == parameter
    assert not (working_directory / "new").exists()


def test_show_run_result_by_field_prints_field_values(working_directory, capsys):
    (working_directory / "a.csv").write_text(
        "text,party\nred tape,Whig\nred tape,Tory\ntape is red,Tory\n"
    )
    (working_directory / "list.txt").write_text("red tape\n")
    (working_directory / "a.yaml").write_text(
        "corpus: {sources: a.csv}\nscore: {candidates: list.txt, by: party, contexts: false}"
    )
    display.show_run_result(mwedist.run("a.yaml"))
    rows = [line.split()[2:5] for line in capsys.readouterr().out.splitlines() if "tape" in line]
    assert rows == [["Whig", "1", "1"], ["Tory", "1", "2"]]


def test_make_score_with_shell_characters_in_name_uses_last_corpus(working_directory, write_jsonl):
    shutil.copytree(ROOT / "configs", working_directory / "configs")
    corpus = write_jsonl(
        ["red tape", "tape is red"], working_directory / "it's $(my) `crème`.jsonl"
    )
    (working_directory / "my list.txt").write_text("red tape")

    def run_make(*arguments):
        command = ["make", "-f", ROOT / "Makefile", "-o", "install", f"BIN={ROOT}/.venv/bin"]
        return subprocess.run([*command, *arguments], capture_output=True, text=True, check=True)

    run_make("index", f"CORPUS={corpus.name}")
    assert "red tape" in run_make("score", "CANDIDATES=my list.txt", "OUT=out.parquet").stdout
    assert pd.read_parquet("out.parquet").med[0] == 1
    write_jsonl(["red tape"], corpus)
    run_make("score", "CANDIDATES=my list.txt", "OUT=out.parquet")
    assert pd.read_parquet("out.parquet").med[0] == 0

"""Upgrading indexes that release 0.1.0 wrote."""

import json
import os
import re
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest

import mwedist
from hitcount.errors import InputError
from hitcount.index import Index
from hitcount.readers import ReaderOptions, read_documents
from oracle import Oracle

# Runs `mwedist info --index argv[1]` once per later argument n, killing it at its nth rename or
# directory removal, and prints each exit code. The runs are forks, so they share the imports.
KILL_SCRIPT = """
import os, signal, sys
import joblib, pandas
import hitcount.index
from mwedist.cli.main import main

def kill_at_step(event, arguments):
    global remaining_steps
    if event in ("os.rename", "shutil.rmtree") and "released" in str(arguments[0]):
        remaining_steps -= 1
        if remaining_steps == 0:
            os.kill(os.getpid(), signal.SIGKILL)

index_directory, *step_counts = sys.argv[1:]
sys.argv[1:] = "info", "--index", index_directory
for remaining_steps in map(int, step_counts):
    if os.fork() == 0:
        sys.addaudithook(kill_at_step)
        main()
        sys.exit()
    print(os.waitstatus_to_exitcode(os.wait()[1]), flush=True)
"""
# With one worker, an upgrade does not start a process pool, which takes longer than its work.
SINGLE_WORKER_ENVIRONMENT = os.environ | {"LOKY_MAX_CPU_COUNT": "1"}


def read_file_contents(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def assert_scores_match_release(released_directory):
    old_scores = pd.read_csv(released_directory / "scores.csv")
    scores = mwedist.score(old_scores[["phrase"]], released_directory / "index")
    assert list(scores.df_words) == list(old_scores.df_words)
    # Release 0.1.0 matched phrases across sentence boundaries.
    assert sorted(old_scores.df_phrase - scores.df_phrase) == [0] * 54 + [1, 1]
    documents = read_documents(sorted(released_directory.glob("corpus/*")), ReaderOptions())
    oracle = Oracle([document.text for document in documents])
    assert list(scores.df_phrase) == list(map(oracle.count_documents, scores.phrase))


def test_upgrade_on_first_use_without_sources_equals_fresh_index(
    released_directory, build_index, read_stored_texts
):
    old_manifest = json.loads((released_directory / "index/manifest.json").read_text())
    assert old_manifest["format"] == 1
    assert_scores_match_release(released_directory)

    upgraded_index = Index(released_directory / "index")
    fresh_index = build_index(released_directory / "corpus")
    assert read_stored_texts(upgraded_index) == read_stored_texts(fresh_index)
    assert mwedist.examples("well-known fact", upgraded_index, limit=0).equals(
        mwedist.examples("well-known fact", fresh_index, limit=0)
    )
    info = mwedist.info(upgraded_index).iloc[0]
    assert (info.format, info.documents) == (2, 91)
    assert info.fingerprint == fresh_index.manifest.fingerprint
    assert info.sources == [
        source["path"] for group in old_manifest["groups"] for source in group["sources"]
    ]
    assert not list(upgraded_index.directory.rglob("*.parquet"))


def test_upgrade_keeps_lemmas_and_paragraph_hashes(released_directory, write_jsonl):
    index_directory = released_directory / "lemmas-index"
    mwedist.index(write_jsonl(["Home About\nWe are making up."]), index_directory)
    index = Index(index_directory)
    assert (index.count_documents("make up"), index.count_documents("home about")) == (3, 1)
    assert index.document_count == 3
    assert mwedist.info(index).repeated_paragraphs[0] == 2


def test_upgrade_killed_at_any_step_loses_nothing(released_directory):
    index_directory = released_directory / "index"
    # Each run completes one more step: two new shards, the manifest, then the two old shards.
    step_counts = ["1", "2", "2", "2", "2"]
    result = subprocess.run(
        [sys.executable, "-c", KILL_SCRIPT, index_directory, *step_counts],
        capture_output=True,
        text=True,
        env=SINGLE_WORKER_ENVIRONMENT,
        timeout=300,
    )
    assert result.stdout.split() == [str(-signal.SIGKILL)] * 5, result.stderr
    assert_scores_match_release(released_directory)
    assert len(list((index_directory / "shards").iterdir())) == 2


def test_upgrade_by_two_concurrent_commands_gives_both_same_result(released_directory, run_cli):
    arguments = "count", "red tape", "--index", released_directory / "index"
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(
            lambda _: run_cli(*arguments, env=SINGLE_WORKER_ENVIRONMENT), range(2)
        )
    assert (first.returncode, second.returncode, first.stdout) == (0, 0, second.stdout)


def test_upgrade_read_only_index_is_unchanged_and_hint_works(released_directory, run_cli):
    index_directory = released_directory / "index"
    for path in [index_directory, *index_directory.rglob("*")]:
        path.chmod(0o555)
    old_contents = read_file_contents(index_directory)
    result = run_cli("count", "red tape", "--index", index_directory)
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert read_file_contents(index_directory) == old_contents

    hint_command = re.search("mkdir COPY.*", result.stderr)[0]
    hint_result = subprocess.run(
        hint_command.replace("mwedist info", f"{sys.executable} -m mwedist info"),
        shell=True,
        cwd=released_directory,
        capture_output=True,
        text=True,
        env=SINGLE_WORKER_ENVIRONMENT,
    )
    assert "format: 2" in hint_result.stdout


def test_upgrade_with_corrupt_lucene_files_succeeds(released_directory):
    next(released_directory.glob("index/shards/*/lucene/*.tim")).unlink()
    assert_scores_match_release(released_directory)


def test_upgrade_with_corrupt_text_is_rejected_and_index_rebuilds_it(released_directory):
    index_directory = released_directory / "index"
    next(index_directory.glob("shards/*/stream.parquet")).write_bytes(b"")
    old_contents = read_file_contents(index_directory / "shards")
    with pytest.raises(InputError, match=r"is damaged: stream\.parquet"):
        Index(index_directory)
    assert read_file_contents(index_directory / "shards") == old_contents
    mwedist.index(released_directory / "corpus", index_directory)
    assert_scores_match_release(released_directory)

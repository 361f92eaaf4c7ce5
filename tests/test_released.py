"""Files written by release 0.2.0 load completely and give the outputs recorded with them.

Only the public API is used, so that these tests do not depend on the package layout.
"""

import io
import json
import os
import pickle
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import httpx
import pandas as pd
import pytest

import mwedist

RELEASE_DIRECTORY = Path(__file__).parent / "released/0.2.0"
HTTP_TIMEOUT_SECONDS = 120
PHRASES = ["red tape", "take a walk", "Port Ellery", "give up", "purple harbour"]
TEXTS = [
    "The clerk cut the red tape in Port Ellery.",
    "She gave it up, and they took a long walk by the Amber Valley Railway.",
    "the pilot saw port ellery and the ferry terminal from time to time",
]
TEST_TREEBANK = Path("test.cupt")

# Paths are relative to the copy of RELEASE_DIRECTORY. Results are in expected/<key>.json.
TABLE_CASES = {
    "info": lambda: mwedist.info("index"),
    "count-by-record-field": lambda: mwedist.count(PHRASES[:2], "index", by="genre"),
    "count-where-metadata-field": lambda: mwedist.count(
        PHRASES, "index", where=["region=north", "year>=2003"]
    ),
    "score-contexts": lambda: mwedist.score(PHRASES, "index", contexts=True),
    "examples-metadata": lambda: mwedist.examples("red tape", "index", limit=8, metadata=True),
    "collocates-parse": lambda: mwedist.collocates("take", "index", top=10),
    "variants-parse": lambda: mwedist.variants("take a walk", "index"),
    "discover-parse": lambda: mwedist.discover("index", top=15),
    "mark-stored-parse": lambda: mwedist.mark(
        phrases=["take a walk", "give up"], index="index", where="year=2001", spans=True
    ),
    "treebank-info": lambda: mwedist.info("treebank-index"),
    "treebank-variants": lambda: mwedist.variants("give up", "treebank-index"),
    "score-logistic": lambda: mwedist.score(PHRASES, "index", model="logistic.json"),
    "score-trees": lambda: mwedist.score(PHRASES, "index", model="trees.json"),
    "mark-tagger": lambda: mwedist.mark(TEST_TREEBANK, model="tagger.json", spans=True),
    "mark-tagger-with-index": lambda: mwedist.mark(
        TEST_TREEBANK, model="tagger-with-index.json", index="index", spans=True
    ),
    "read-decisions": lambda: mwedist.read_table("decisions.csv"),
    "mark-decisions": lambda: mwedist.mark(TEXTS, "decisions.csv", lemmas="en"),
    "score-decisions-model": lambda: mwedist.score(
        PHRASES,
        "index",
        model=mwedist.train("decisions.csv", index="index", column="form", learner="logistic"),
    ),
}


@pytest.fixture
def release_copy(tmp_path, monkeypatch):
    """Make a copy of RELEASE_DIRECTORY the working directory, with an empty user cache."""
    directory = shutil.copytree(RELEASE_DIRECTORY, tmp_path / "release")
    monkeypatch.chdir(directory)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return directory


def serialize_table(table):
    """Return the dtypes, columns and signature of table as JSON values, without the version."""
    signature = dict(table.attrs.get("signature", {}))
    signature.pop("version", None)
    return {
        "signature": json.loads(json.dumps(signature)),
        "dtypes": [[name, str(dtype)] for name, dtype in table.dtypes.items()],
        "columns": {
            name: json.loads(column.to_json(orient="values", double_precision=12))
            for name, column in table.items()
        },
    }


def serialize_phraser(phraser):
    """Return the parameters, fitted attributes and transform outputs of phraser."""
    return {
        "parameters": phraser.get_params(),
        "phrases": phraser.phrases_,
        "scores": phraser.scores_.tolist(),
        "texts": phraser.transform(TEXTS),
        "token_lists": list(phraser.transform(text.split() for text in TEXTS)),
    }


def serialize_spans(nlp):
    """Return the span groups that nlp sets on each of TEXTS."""
    return [
        {
            key: [[span.start, span.end, span.text, span.label_, span.id_] for span in spans]
            for key, spans in doc.spans.items()
        }
        for doc in nlp.pipe(TEXTS)
    ]


def read_expected(case_name):
    return json.loads((RELEASE_DIRECTORY / f"expected/{case_name}.json").read_text("utf-8"))


def assert_columns_match(actual_columns, expected_columns):
    assert list(actual_columns) == list(expected_columns)
    for name, expected_values in expected_columns.items():
        # The last digits of a float depend on the CPU's vector instructions.
        approximate_values = [
            pytest.approx(value, rel=1e-5, abs=1e-8) if isinstance(value, float) else value
            for value in expected_values
        ]
        assert actual_columns[name] == approximate_values, name


def assert_table_matches(table, case_name):
    actual, expected = serialize_table(table), read_expected(case_name)
    assert actual["signature"] == expected["signature"]
    assert actual["dtypes"] == expected["dtypes"]
    assert_columns_match(actual["columns"], expected["columns"])


@contextmanager
def serve_page():
    """Run `explore` on the index and decisions.csv, and yield an HTTP client for it."""
    command = [sys.executable, "-m", "mwedist", "explore", "--index", "index"]
    command += ["--decisions", "decisions.csv", "--port", "0", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            url_match = re.search(r"http://127\.0\.0\.1:\d+", server.stdout.readline())
            assert url_match, "explore printed no URL"
            with httpx.Client(
                base_url=url_match[0], timeout=HTTP_TIMEOUT_SECONDS, trust_env=False
            ) as client:
                yield client
        finally:
            server.terminate()


def download_expressions(client, **query):
    """Return the page's expression table, polling while the server responds with 202."""
    # The server holds each request for one second before it responds with 202.
    for _ in range(HTTP_TIMEOUT_SECONDS):
        response = client.get("/download/expressions.parquet", params=query)
        if response.status_code != 202:
            break
    assert response.status_code == 200, response.text
    return pd.read_parquet(io.BytesIO(response.content))


@pytest.mark.parametrize("case_name", TABLE_CASES)
def test_released_files_give_recorded_table(release_copy, case_name):
    assert_table_matches(TABLE_CASES[case_name](), case_name)


def test_cli_recomputes_deleted_derived_files(release_copy, run_cli):
    shutil.rmtree("index/derived")
    Path("phrases.txt").write_text("\n".join(PHRASES))
    result = run_cli(
        "score", "phrases.txt", "--index", "index", "--contexts", "--out", "out.parquet"
    )
    assert result.returncode == 0, result.stderr
    expected = read_expected("score-contexts")
    actual = serialize_table(pd.read_parquet("out.parquet"))
    assert expected["signature"]["fingerprint"] in result.stdout + result.stderr
    assert_columns_match(actual["columns"], expected["columns"])


def test_index_on_moved_sources_keeps_shards_and_parse(release_copy):
    shard_names = sorted(os.listdir("index/shards"))
    mwedist.index(Path("corpus"), "index", metadata="metadata.csv", jobs=1)
    assert sorted(os.listdir("index/shards")) == shard_names
    assert_table_matches(TABLE_CASES["variants-parse"](), "variants-parse")


def test_new_index_of_released_sources_has_recorded_fingerprint(release_copy):
    info = mwedist.index(Path("corpus"), "new-index", metadata="metadata.csv", jobs=1)
    assert list(info.fingerprint) == read_expected("info")["columns"]["fingerprint"]


@pytest.mark.parametrize("case_name", ["phraser-texts", "phraser-tokens"])
def test_unpickled_phraser_gives_recorded_output(release_copy, case_name):
    phraser = pickle.loads(Path(f"{case_name}.pickle").read_bytes())
    assert type(phraser) is mwedist.Phraser
    assert serialize_phraser(phraser) == read_expected(case_name)


def test_phraser_unpickles_before_mwedist_is_imported(release_copy):
    script = "import pickle, sys; print(pickle.load(sys.stdin.buffer).phrases_[0])"
    pickle_bytes = Path("phraser-texts.pickle").read_bytes()
    output = subprocess.check_output([sys.executable, "-c", script], input=pickle_bytes)
    assert output.decode().strip() == read_expected("phraser-texts")["phrases"][0]


def test_saved_spacy_pipeline_gives_recorded_spans(release_copy):
    spacy = pytest.importorskip("spacy")
    assert serialize_spans(spacy.load("spacy-pipeline")) == read_expected("spacy-pipeline")


def test_page_reads_and_appends_to_released_decisions(release_copy):
    released_bytes = Path("decisions.csv").read_bytes()
    with serve_page() as client:
        kept_expressions = download_expressions(client, show="kept")
        client.post("/decisions?part=1", data={"phrase": "purple harbour", "verdict": "reject"})
    assert_table_matches(kept_expressions, "page-kept-expressions")
    appended_row = Path("decisions.csv").read_bytes().removeprefix(released_bytes)
    assert appended_row.strip() == b"purple harbour,0,0,purple harbour"

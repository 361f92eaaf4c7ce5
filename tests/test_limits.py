"""Input far past each stated limit is rejected in one line, in less memory than it would need."""

import os
import resource

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import mwedist
from hitcount.errors import InputError
from hitcount.readers.streams import zstd
from mwedist.web.app import create_app
from mwedist.web.decisions import DecisionStore
from mwedist.web.state import ServerState

ADDRESS_SPACE_LIMIT = 3_000_000_000  # bytes, of which the libraries reserve over half
WET_HEADER = b"WARC/1.0\r\nWARC-Type: conversion\r\nContent-Length: 3000000000\r\n\r\n"


@pytest.fixture(scope="module")
def index_directory(build_index):
    return build_index(["red tape", "a b a"]).directory


@pytest.fixture
def run_limited(run_cli):
    def run_command(*arguments, address_space=ADDRESS_SPACE_LIMIT):
        def set_limits():
            resource.setrlimit(resource.RLIMIT_AS, (address_space, address_space))
            resource.setrlimit(resource.RLIMIT_CPU, (120, 120))

        # Each library reserves address space for every core that it may use.
        thread_limits = dict.fromkeys(
            ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MALLOC_ARENA_MAX"), "2"
        )
        return run_cli(
            *arguments, "--jobs", 1, preexec_fn=set_limits, env=os.environ | thread_limits
        )

    return run_command


def assert_rejected(result, expected_message):
    assert (result.returncode, result.stderr.count("\n")) == (1, 1), result.stderr
    assert expected_message in result.stderr


@pytest.mark.parametrize(
    ("name", "prefix", "filler", "options", "expected_message"),
    [
        ("a.jsonl", b'{"text": "', b"a ", (), "line 1: the record is over 64 MB"),
        ("a.txt", b"", b"a ", (), "line 1: the record is over 128 MB"),
        ("a.txt", b"", b"a " * 500 + b"\n", ("--split", "none"), "a document is over 64 MB"),
        ("a.csv", b"text\n", b'"' + b"a " * 500 + b'\n",', (), "line 2: the row is over 64 MB"),
        ("a.wet", WET_HEADER, b"a ", (), "(skipped: 1 too large)"),
    ],
    ids=["record", "line", "document", "row", "page"],
)
def test_index_rejects_three_gigabyte_record(
    run_limited, tmp_path, name, prefix, filler, options, expected_message
):
    source = tmp_path / f"{name}.zst"
    source.write_bytes(zstd.compress(prefix) + zstd.compress(filler * (10**7 // len(filler))) * 300)
    assert_rejected(
        run_limited("index", source, "--index", tmp_path / "index", *options), expected_message
    )


def test_index_and_score_reject_huge_parquet_row(run_limited, index_directory, tmp_path):
    source = tmp_path / "a.parquet"
    pq.write_table(pa.table({"text": ["a " * 10**8]}), source, compression="zstd")
    assert_rejected(
        run_limited("index", source, "--index", tmp_path / "index"), "row 1: the record"
    )
    assert_rejected(
        run_limited("score", source, "--index", index_directory, "--column", "text"), "over 64 MB"
    )


@pytest.mark.parametrize(
    ("last_phrase", "options", "expected_message"),
    [
        ("a " * 100_000, (), "has 100,000 words, and the limit is 200"),
        ("a" * 10**7, (), "has 10,000,000 bytes, and the limit is 1,000,000"),
        ("(a|b) " * 100, ("--patterns",), "expands to over 10,000 phrases"),
        ("(a|b) " * 13 + "a " * 180, ("--patterns",), "100,000 words in all"),
    ],
    ids=["words", "bytes", "expansions", "expanded words"],
)
def test_score_rejects_huge_phrase_at_end_of_list(
    run_limited, index_directory, tmp_path, last_phrase, options, expected_message
):
    (tmp_path / "list.txt").write_text("red tape\n" * 100_000 + last_phrase)
    assert_rejected(
        run_limited("score", tmp_path / "list.txt", "--index", index_directory, *options),
        expected_message,
    )


def test_score_counts_pattern_at_limits_within_memory_limit(run_limited, index_directory, tmp_path):
    (tmp_path / "list.txt").write_text("(a|b|c|d|e|f|g|h|i|) " * 4 + "b a")
    result = run_limited(
        "score",
        tmp_path / "list.txt",
        "--index",
        index_directory,
        "--patterns",
        address_space=4 * 10**9,
    )
    assert result.stdout.splitlines()[1].split("\t")[2:4] == ["ok", "1"], result.stderr


@pytest.mark.parametrize(
    ("command", "argument", "options", "expected_message"),
    [
        ("variants", "red " * 17, {}, "1 to 16 words"),
        ("variants", "red " + "* " * 17 + "tape", {}, "at most 16 slots"),
        ("variants", "red tape", {"gap": 11}, "from 0 to 10"),
        ("variants", "a" * 10**7, {}, "the limit is 1,000,000"),
        ("collocates", "red", {"window": 51}, "from 1 to 50"),
        ("collocates", "red " * 201, {}, "the limit is 200"),
        ("discover", None, {"containing": "red " * 17}, "1 to 16 words, got 17"),
        ("discover", None, {"containing": "a" * 10**7}, "the limit is 1,000,000"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_query_past_limit_raises_input_error(
    index_directory, command, argument, options, expected_message
):
    with pytest.raises(InputError, match=expected_message):
        getattr(mwedist, command)(*filter(None, [argument]), index_directory, **options)


def test_query_at_limits_accepts_any_top(index_directory):
    variants = mwedist.variants("red " + "* " * 16 + "tape", index_directory, gap=10, top=10**12)
    assert list(variants.form) == ["red tape"]
    assert list(mwedist.collocates("red", index_directory, window=50, top=10**12).collocate) == [
        "tape"
    ]


def test_by_rejects_too_many_values_or_rows_before_counting(tmp_path):
    groups = pd.DataFrame(
        {"text": "red tape", "over_limit": range(5001), "at_limit": [0, *range(5000)]}
    )
    mwedist.index(groups, tmp_path / "index", jobs=1)
    with pytest.raises(InputError, match="has 5,001 values"):
        mwedist.discover(tmp_path / "index", by="over_limit")
    with pytest.raises(InputError, match="would give 20,005,000 rows"):
        mwedist.score(["red tape"] * 4001, tmp_path / "index", by="at_limit")


def write_cupt(file, *sentences):
    """Write sentences given as lists of their words' PARSEME:MWE values."""
    lines = ["# global.columns = ID FORM PARSEME:MWE"]
    for codes in sentences:
        lines += [*(f"{word_id}\tword\t{code}" for word_id, code in enumerate(codes, 1)), ""]
    file.write_text("\n".join(lines) + "\n")
    return file


@pytest.mark.parametrize(
    ("sentences", "expected_message"),
    [
        ([["1:VID", "1"], ["*"] * 2001], "line 5: the sentence has 2,001 words"),
        ([["*", "1:VID", *["1"] * 200]], "line 3: the expression has 201 words"),
        ([[f"1:KIND{index}", "1"] for index in range(201)], "have 201 categories"),
    ],
    ids=["sentence", "expression", "categories"],
)
def test_train_rejects_annotations_past_limit(tmp_path, sentences, expected_message):
    with pytest.raises(InputError, match=expected_message):
        mwedist.train(write_cupt(tmp_path / "train.cupt", *sentences))


def test_evaluate_accepts_annotations_at_limits(tmp_path):
    gold = write_cupt(tmp_path / "gold.cupt", ["1:VID", *["1"] * 199, *["*"] * 1800])
    assert mwedist.evaluate(gold, gold=gold).set_index("subset").right["tokens"] == 200


@pytest.mark.parametrize(
    ("text", "rows", "options", "span_count"),
    [
        ("red tape. " * 20_000, ["red tape"] * 20_000, (), 20_000),
        ("red tape. " * 20_000, ["red tape"] * 20_000, ("--patterns",), 20_000),
        ("a " * 400_000, ["a " * 200], (), 2000),
    ],
    ids=["repeated rows", "repeated patterns", "overlapping matches"],
)
def test_mark_handles_repetitive_list_within_memory_limit(
    run_limited, tmp_path, text, rows, options, span_count
):
    (tmp_path / "text.txt").write_text(text)
    (tmp_path / "list.txt").write_text("\n".join(rows))
    result = run_limited(
        "mark", tmp_path / "text.txt", "--phrases", tmp_path / "list.txt", "--spans", *options
    )
    assert len(result.stdout.splitlines()) == 1 + span_count, result.stderr


def test_page_rejects_huge_forms_and_saves_nothing(index_directory, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    state = ServerState(mwedist.Index(index_directory), DecisionStore(tmp_path / "decisions.csv"))
    client = create_app(state).test_client()
    for field in ("phrase", "form"):
        form = {"phrase": "red tape", "verdict": "keep", field: "red " * 201}
        assert "the limit is 200" in client.post("/decisions", data=form).text
    assert not (tmp_path / "decisions.csv").exists()
    assert "over 100 MB" in client.post("/scored", data={"pasted": "a" * 100_000_001}).text
    assert "up to 100,000 lines" in client.get("/lines?q=red&limit=100001").text
    assert "up to 1,000 lines" in client.get("/lines?q=red&sort=quality&limit=1001").text
    assert "up to 100 conditions" in client.get("/?" + "where=file=&" * 101).text

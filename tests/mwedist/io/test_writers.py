import codecs
import json

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mwedist
from hitcount.errors import InputError
from mwedist.api.output import write_result
from mwedist.io import html
from mwedist.io.readers import read_table
from mwedist.io.writers import join_result_columns


@pytest.fixture(scope="module")
def index(build_index):
    return build_index(["cut red tape", "tape is red", "café au lait", "old red tape"])


def test_join_result_columns_colliding_names_stay_unique():
    table = pd.DataFrame({"a": [1], "a_input": [2]})
    assert join_result_columns(table, table).columns.is_unique


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".jsonl", ".parquet"])
@given(texts=st.lists(st.text("a1 =+-@'\",;\t\r\né", max_size=6), min_size=1, max_size=4))
def test_write_table_any_text_round_trips(tmp_path, suffix, texts):
    table = pd.DataFrame({"phrase": texts, "status": "ok", "last": texts[::-1]})
    write_result(table, {}, tmp_path / f"a{suffix}")
    assert read_table(tmp_path / f"a{suffix}").to_numpy().tolist() == table.to_numpy().tolist()


def test_write_table_parquet_input_keeps_column_types(tmp_path):
    table = pa.table({"phrase": ["=a", None], "big": [2**62 + 1, None], "tags": [["x"], []]})
    pq.write_table(table, tmp_path / "in.parquet")
    write_result(read_table(tmp_path / "in.parquet"), {}, tmp_path / "out.parquet")
    assert pq.read_table(tmp_path / "out.parquet").equals(table)


@pytest.mark.parametrize("file_name", ["a.csv", "a.jsonl", "a.xlsx", "a.parquet"])
def test_write_table_periods_intervals_and_durations_stay_readable(
    index, working_directory, file_name
):
    columns = {
        "phrase": ["red tape"],
        "month": pd.period_range("2020-01", periods=1, freq="M"),
        "band": pd.cut([1], [0, 5]),
        "length": pd.to_timedelta([36], "h"),
    }
    mwedist.score(pd.DataFrame(columns), index, out=file_name)
    row = read_table(file_name).iloc[0]
    expected_month = pd.Period("2020-01", "M") if file_name == "a.parquet" else "2020-01"
    assert (row["month"], row["band"]) == (expected_month, "(0, 5]")
    assert pd.Timedelta(row["length"]) == pd.Timedelta(hours=36)


def test_write_table_formulas_are_escaped_in_csv_but_not_jsonl(tmp_path):
    table = pd.DataFrame({"phrase": ["=1+1", "@home", "-ism", "-1.5"], "+n": [-1.5, None, 2, 3]})
    for file_name in ("a.csv", "a.jsonl"):
        write_result(table, {}, tmp_path / file_name)
    assert (tmp_path / "a.csv").read_text() == "phrase,'+n\n'=1+1,-1.5\n'@home,\n'-ism,2\n-1.5,3\n"
    lines = (tmp_path / "a.jsonl").read_text().splitlines()
    assert json.loads(lines[1]) == {"phrase": "@home", "+n": None}


@pytest.mark.parametrize(
    ("phrase", "expected_prefix"),
    [("café au lait", codecs.BOM_UTF8 + b"phrase"), ("red tape", b"phrase")],
)
def test_write_table_csv_has_bom_only_if_not_ascii(
    index, working_directory, phrase, expected_prefix
):
    mwedist.score([phrase], index, out="a.csv")
    assert (working_directory / "a.csv").read_bytes().startswith(expected_prefix)
    assert list(read_table("a.csv").phrase) == [phrase]


def test_write_table_over_format_limit_raises_and_leaves_no_file(
    index, working_directory, monkeypatch
):
    monkeypatch.setattr(html, "MAX_HTML_ROWS", 1)
    with pytest.raises(InputError, match="more than a cell holds"):
        mwedist.mark("red tape " * 4000, ["red tape"], out="a.xlsx")
    with pytest.raises(InputError, match=r"a page holds 1 rows.*`top`"):
        mwedist.score(["red tape", "is red"], index, out="a.html")
    assert not list(working_directory.iterdir())


def test_write_table_html_by_field_has_subcorpus_examples_and_is_not_indexed(working_directory):
    texts = pd.DataFrame({"text": ["cut red tape", "old red tape"], "side": ["a", "b"]})
    mwedist.index(texts, "index")
    (working_directory / "corpus").mkdir()
    for patterns in (False, True):
        mwedist.count("red tape", "index", by="side", patterns=patterns, out="corpus/a.html")
        _, row_a, row_b = (working_directory / "corpus/a.html").read_text().split("<tbody>")
        assert "cut <b>red tape</b>" in row_a and "old <b>" not in row_a
        assert "old <b>" in row_b
    (working_directory / "corpus/b.txt").write_text("red tape")
    assert mwedist.index("corpus", "other").documents[0] == 1

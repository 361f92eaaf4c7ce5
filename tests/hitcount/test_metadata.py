"""Metadata fields, and the subcorpora that conditions on them select."""

import json
import random
from functools import partial

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mwedist
from hitcount.errors import InputError

PHRASES = ["w0 w1", "w1 w0 w2", "w3", "w40 w0", "w2 nothing"]
PHRASES += [f"w{rank} w0" for rank in range(15)]


def write_records(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def read_fields(index):
    """Return each field's value for each document."""
    fields = {name: index.metadata[name] for name in index.metadata.field_names}
    return {name: list(field.values[field.codes]) for name, field in fields.items()}


def test_where_any_command_equals_index_of_selected_documents(
    build_index, random_texts, tmp_path_factory, tiny_shards, route
):
    def index_records(records):
        return build_index(write_records(tmp_path_factory.mktemp("records") / "a.jsonl", records))

    rng = random.Random(0)
    records = [
        {"id": row, "text": text, "year": row // 40, "party": rng.choice(["a", "b", "c", None])}
        for row, text in enumerate(random_texts(400))
    ]
    full_index = index_records(records)
    assert len(full_index.shards) > 2
    commands = [
        partial(mwedist.score, PHRASES, given="w4", contexts=True),
        partial(mwedist.score, ["w0 * w1", "(w1|) w0", "w1* w0"], patterns=True),
        partial(mwedist.discover, min_documents=2),
        partial(mwedist.examples, "w0"),
        partial(mwedist.collocates, "w2", top=5),
        partial(mwedist.variants, "w1 w2", language="en"),
    ]

    @settings(max_examples=4)
    @given(st.sets(st.sampled_from("abc"), min_size=1), st.booleans(), st.integers(0, 8))
    def check_subcorpus(parties, is_negated, min_year):
        operator = "!=" if is_negated else "="
        where = [f"party{operator}{'|'.join(sorted(parties))}", f"year>={min_year}"]
        selected_index = index_records(
            record
            for record in records
            if (record["party"] in parties) != is_negated and record["year"] >= min_year
        )
        for command in commands:
            pd.testing.assert_frame_equal(command(full_index, where=where), command(selected_index))

    check_subcorpus()


@pytest.fixture(scope="module")
def index(build_index, tmp_path_factory):
    records = [
        {"text": "red tape", "Party": "Whig", "n": 9, "meta": {"date": "1999-12-31"}},
        {
            "text": "red tape again",
            "Party": "whig",
            "n": 10.0,
            "meta": {"date": "2000-01-01T10:00"},
        },
        {"text": "blue tape", "Party": "Tory", "n": 100, "long": "x" * 300, "tags": ["a"]},
        {"text": "no tape, no red tape", "url": "https://me@Example.org:80/a"},
    ]
    return build_index(write_records(tmp_path_factory.mktemp("records") / "a.jsonl", records))


@pytest.mark.parametrize(
    ("where", "document_count"),
    [
        ("party=WHIG", 2),
        (" Party = whig | tory ", 3),
        ("party!=whig", 2),
        ("party=", 1),
        ("n>9", 2),
        ("n=10.0", 1),
        (["n>=10", "n<100"], 1),
        ("date<=2000", 2),
        ("date<2000", 1),
        ("date=2000-01", 1),
        ("host=example.org", 1),
        ("file=a.jsonl", 4),
        ({"party": ["Tory"], "n": 100}, 1),
    ],
)
def test_where_valid_condition_selects_hand_counted_documents(index, where, document_count):
    assert mwedist.info(index, where=where).documents[0] == document_count


@pytest.mark.parametrize(
    ("where", "invalid_value", "message"),
    [
        ("parti=whig", "parti", 'Did you mean "party"'),
        ("party=wig", "wig", 'Did you mean "[Ww]hig"'),
        ("long=x", "long", "no field"),
        ("party>a", "party", "needs numbers"),
        ("n>many", "many", "not a number"),
        ("date>soon", "soon", "not a date"),
        ("whig", "whig", "not a condition"),
        (["party=tory", "n<10"], ["party=tory", "n<10"], "no document has"),
    ],
)
def test_where_invalid_condition_raises_input_error(index, where, invalid_value, message):
    with pytest.raises(InputError, match=message) as raised:
        mwedist.count("red tape", index, where=where)
    assert raised.value.value == invalid_value


def test_count_by_field_compares_each_value_with_other_documents(index):
    table = mwedist.count(["red tape", "no such"], index, by="party")
    assert list(table.party) == ["Tory", "Whig"] * 2
    whig_row = table.iloc[1]  # 2 in 5 words, against 1 in 7
    assert (whig_row.frequency, whig_row.per_million) == (2, 400_000)
    assert (whig_row.log_ratio, whig_row.keyness) == pytest.approx((1.4854, 0.7608), abs=1e-4)
    assert table.keyness[0] < 0 and table.keyness[2:].isna().all()
    comparison = mwedist.score(
        ["red tape"], index.where("party=whig"), against=index.where("party!=whig")
    ).iloc[0]
    assert (comparison.log_ratio, comparison.keyness) == (whig_row.log_ratio, whig_row.keyness)


def test_discover_by_field_lists_distinct_key_phrases_per_value(demo_index):
    table = mwedist.discover(demo_index, where="year>1945", by="party", top=30)
    phrases_by_party = table.groupby("party").phrase.agg(list)
    assert list(phrases_by_party.index) == ["Democratic", "Republican"]
    assert not set(phrases_by_party.iloc[0]) & set(phrases_by_party.iloc[1])
    actual = table.iloc[0]
    expected = mwedist.count(actual.phrase, demo_index, where="year>1945", by="party").iloc[0]
    assert (actual.frequency, actual.keyness) == (expected.frequency, expected.keyness)


@pytest.mark.parametrize(
    ("file_name", "content"),
    [
        ("a.csv", "Text;Year\nred tape;2001\n"),
        ("a.xml", '<c><item year="2001"><text>red tape</text></item></c>'),
        ("a.vrt", '<doc year="2001">\nred\ntape\n</doc>\n'),
        ("a.parquet", None),
    ],
)
def test_index_each_format_stores_its_fields(build_index, tmp_path, file_name, content):
    path = tmp_path / file_name
    if content:
        path.write_text(content)
    else:
        pd.DataFrame({"text": ["red tape"], "year": [2001], "html": ["x" * 300]}).to_parquet(path)
    expected = {"year": ["2001"], "file": [file_name], "folder": [tmp_path.name]}
    assert read_fields(build_index(tmp_path, dedupe=True)) == expected


def test_index_dataframe_stores_its_columns_as_fields(working_directory):
    table = pd.DataFrame({"text": ["red tape", "blue tape"], "year": [1, 2]})
    mwedist.index(table, "index", jobs=1)
    assert mwedist.count("tape", "index", where="year>1").df_phrase[0] == 1


def test_index_wet_file_stores_its_headers_as_fields(working_directory):
    headers = "WARC/1.0\r\nWARC-Type: conversion\r\nWARC-Date: 2020-02-03T04:05:06Z\r\nWARC-Target-URI: http://a.org/b"
    record = f"{headers}\r\nContent-Length: 3\r\n\r\nred\r\n\r\n"
    (working_directory / "a.wet").write_bytes(record.encode())
    mwedist.index("a.wet", "index", jobs=1)
    where = ["host=a.org", "date=2020", "url=http://a.org/b"]
    assert mwedist.info("index", where=where).documents[0] == 1


def test_index_metadata_table_joins_by_file_name_and_tracks_changes(working_directory, caplog):
    for file_name in ("2019/a.txt", "2020/a.txt", "2020/b.txt", "2020/c.txt"):
        path = working_directory / "corpus" / file_name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"red tape {file_name}")
    table_path = working_directory / "corpus/meta.csv"
    table_path.write_text("My texts\n\nAuthor;Source\nAda;2019\\a.txt\nBo;2020/a\nCy;B.TXT\n")
    mwedist.index("corpus", "index", metadata=table_path, jobs=1)
    fields = read_fields(mwedist.Index("index"))
    assert fields["author"] == ["Ada", "Bo", "Cy", ""]
    assert fields["folder"] == ["2019", "2020", "2020", "2020"]
    assert "no row for c.txt" in caplog.text

    table_path.write_text("file,author\nc.txt,Di\n")
    mwedist.index("corpus", "index", jobs=1)
    lines = mwedist.examples("red tape", "index", metadata=True)
    assert list(lines.author) == ["", "", "", "Di"]

    invalid_tables = {"file,x\nb,1\nb,2\n": "several rows", "file,x\nz,1\n": "no column"}
    for content, message in invalid_tables.items():
        table_path.write_text(content)
        with pytest.raises(InputError, match=message) as raised:
            mwedist.index("corpus", "index", jobs=1)
        assert raised.value.parameter == "metadata"


def test_index_metadata_table_over_column_limit_raises_input_error(working_directory):
    (working_directory / "a.txt").write_text("red tape")
    rows = ["file", *(f"c{column}" for column in range(1000))], ["a.txt", *"1" * 1000]
    (working_directory / "meta.csv").write_text("\n".join(map(",".join, rows)))
    with pytest.raises(InputError, match="over 1,000 columns") as raised:
        mwedist.index("a.txt", "index", metadata="meta.csv", jobs=1)
    assert raised.value.parameter == "metadata"


def test_where_differently_encoded_values_are_equal(working_directory):
    record = {"text": "red tape", "party": "De\u0301mocrate", "year": "1850.0"}
    write_records(working_directory / "a.jsonl", [record])
    (working_directory / "b.txt").write_text("red tape")
    (working_directory / "meta.csv").write_text("file,party,year\nb.txt,Démocrate,1850\n", "cp1252")
    mwedist.index(working_directory, "index", metadata="meta.csv", encoding="windows-1252", jobs=1)
    mwedist.index(working_directory, "index", jobs=1)
    assert mwedist.info("index", where=["party=démocrate", "year=1850"]).documents[0] == 2


def test_where_upgraded_index_has_record_fields_only_after_reindexing(released_directory):
    directory = released_directory / "index"
    assert len(mwedist.count("red tape", directory, by="file")) == 2
    with pytest.raises(InputError, match="earlier release") as raised:
        mwedist.info(directory, where="id=doc-1")
    assert raised.value.value == "id"
    mwedist.index(released_directory / "corpus", directory)
    assert mwedist.info(directory, where="id=doc-1").documents[0] == 1

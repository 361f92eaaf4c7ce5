"""Parsing, splitting and skipping records of JSON, CSV, Parquet and plain-text files."""

import bz2
import gzip
import json
import lzma

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import mwedist
from hitcount.errors import InputEncodingError, InputError, Option
from hitcount.readers import find_files, streams
from hitcount.readers.documents import read_documents
from hitcount.readers.sources import ReaderOptions, SplitMode
from hitcount.readers.streams import zstd

TEXTS = ["crème brûlée, 1", 'a "quoted"\nword']
JSON_LINES = "".join(json.dumps({"text": text}, ensure_ascii=False) + "\n" for text in TEXTS)
CSV = 'id,text\n1,"crème brûlée, 1"\n2,"a ""quoted""\nword"\n'


@pytest.fixture
def read_texts(tmp_path):
    """A function that writes `content` to a file, and returns the texts of its documents."""

    def write_and_read(name, content, **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        documents = read_documents([tmp_path / name], ReaderOptions(**options))
        return [document.text for document in documents]

    return write_and_read


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.jsonl", JSON_LINES),
        ("A.JSONL.GZ", gzip.compress(JSON_LINES.encode())),
        ("a.json.zst", zstd.compress(JSON_LINES.encode())),
        ("a.jsonl.bz2", bz2.compress(JSON_LINES.encode())),
        ("a.jsonl.xz", lzma.compress(JSON_LINES.encode())),
        ("bom.jsonl", "\ufeff" + JSON_LINES.replace("}\n", "}\r\n\r\n")),
        ("wide.jsonl", JSON_LINES.encode("utf-16")),
        ("pyserini.jsonl", JSON_LINES.replace('"text"', '"contents"')),
        ("oscar.jsonl", JSON_LINES.replace('"text"', '"content"')),
        ("case.jsonl", JSON_LINES.replace('"text"', '"Text"')),
        ("a.csv", CSV),
        ("wiki_00", JSON_LINES),
        (
            "unicode text.txt",
            ("Mine\t\n" + CSV.replace(",", "\t").replace("\t ", ", ")).encode("utf-16"),
        ),
        ("excel.csv", 'My corpus;\n\nID; Text \n1;crème brûlée, 1\n;\n2;"a ""quoted""\nword"\n'),
        ("excel.tsv", 'id\ttext\n1\tcrème brûlée, 1\n2\t"a ""quoted""\nword"\n'),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_read_documents_any_serialization_gives_same_texts(read_texts, name, content):
    assert read_texts(name, content) == TEXTS


def test_read_documents_book_starting_with_table_of_contents_is_plain_text(read_texts):
    book = "Contents\tPage\nOne\t1\n"
    assert read_texts("book.txt", book) == [book]


def test_read_parquet_text_field_selects_column(tmp_path):
    pq.write_table(pa.table({"id": [7, 8, 9], "prose": [*TEXTS, None]}), tmp_path / "a.parquet")
    files = find_files(tmp_path).readable_files
    documents = read_documents(files, ReaderOptions(text_field="prose"))
    actual = [(document.name, document.text) for document in documents]
    assert actual == list(zip("78", TEXTS, strict=True))
    with pytest.raises(InputError, match=r"found: id, prose.*`text_field`") as raised:
        list(read_documents(files, ReaderOptions()))
    assert (raised.value.parameter, raised.value.value) == ("text_field", "text")


def test_read_parquet_several_row_groups_keeps_row_numbers_fields_and_line_ends(tmp_path):
    texts = ["one\rtwo", "", "the capi-\ntal is a capital", "last"]
    nested = [{"score": score} for score in (0.5, 1.0, float("nan"), 2.0)]
    table = pa.table({"text": texts, "year": [1990, 1991, None, 1993], "meta": nested})
    pq.write_table(table, tmp_path / "a.parquet", row_group_size=3)
    actual = [
        (document.name, document.dehyphenated_text, dict(document.fields))
        for document in read_documents([tmp_path / "a.parquet"], ReaderOptions())
    ]
    assert actual == [
        ("a.parquet:1", "one\rtwo", {"year": "1990", "meta.score": "0.5"}),
        ("a.parquet:3", "the capi\u00ad\ntal is a capital", {}),
        ("a.parquet:4", "last", {"year": "1993", "meta.score": "2"}),
    ]


@pytest.mark.parametrize("whitespace", ["", " ", "  ", "     ", "\t", " \t ", "\t  ", "\t    "])
@pytest.mark.parametrize("hyphen", ["-", "‐"])
def test_read_documents_hyphen_before_trailing_whitespace_is_resolved(tmp_path, hyphen, whitespace):
    text = f"the capi{hyphen}{whitespace}\ntal is a capital"
    pq.write_table(pa.table({"text": [text]}), tmp_path / "a.parquet")
    (tmp_path / "a.jsonl").write_text(json.dumps({"text": text}))
    (tmp_path / "a.txt").write_text(text, "utf-8")
    documents = read_documents(sorted(tmp_path.glob("a.*")), ReaderOptions())
    assert [document.dehyphenated_words for document in documents] == ["capi-tal"] * 3


def test_read_parquet_nested_text_beside_binary_field_is_read(tmp_path):
    table = pa.table({"page": [{"prose": "red tape", "image": b"\xff\xd8"}]})
    pq.write_table(table, tmp_path / "a.parquet")
    documents = read_documents([tmp_path / "a.parquet"], ReaderOptions(text_field="page.prose"))
    assert [document.text for document in documents] == ["red tape"]


def test_read_documents_non_utf8_file_requires_encoding(read_texts):
    with pytest.raises(InputEncodingError, match=r"a\.txt, line 2: ") as raised:
        read_texts("a.txt", "one\ncrème".encode("cp1252"))
    assert Option("encoding", "windows-1252") in raised.value.hint.parts
    assert read_texts("a.txt", "crème".encode("cp1252"), encoding="windows-1252") == ["crème"]


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.csv", b"text\none\ncr\xe8me\nnul\0\ntwo\n", ["one", "two"]),
        ("a.txt", b"one\ncr\xe8me\ntwo\n", ["one\n\n\ntwo\n"]),
    ],
)
def test_read_documents_skip_broken_keeps_lines_after_invalid_bytes(
    read_texts, name, content, expected
):
    assert read_texts(name, content, skip_broken=True) == expected


def test_read_documents_lone_surrogate_is_replaced(read_texts):
    assert read_texts("a.jsonl", '{"text": "cut \\ud83d"}') == ["cut \ufffd"]


@pytest.mark.parametrize(
    ("split", "plain_text_count", "json_count"),
    [("none", 1, 1), ("paragraph", 2, 3), ("line", 3, 3), (None, 1, 1)],
)
def test_split_paragraph_is_block_in_plain_text_and_line_in_json(
    read_texts, split, plain_text_count, json_count
):
    text, split_mode = "one\r\ntwo\r\n \r\nthree\r\n", split and SplitMode(split)
    assert len(read_texts("a.txt", text, split=split_mode)) == plain_text_count
    assert len(read_texts("a.jsonl", json.dumps({"text": text}), split=split_mode)) == json_count


@pytest.mark.parametrize("separator", [".\n\n", ".\n", ". ", " "])
def test_read_documents_long_plain_text_becomes_500_word_passages(read_texts, separator):
    text = ("word " * 99 + "end" + separator) * 60
    passages = read_texts("novel.txt", text)
    assert "".join(passages) == text
    assert [len(passage.split()) for passage in passages] == [500] * 12
    assert read_texts("novel.txt", text, split=SplitMode.NONE) == [text]


def test_read_documents_text_spanning_several_records_is_complete(read_texts):
    text = "".join(f"paragraph {number}\nwraps here\n\n" for number in range(100_000))
    paragraphs = read_texts("large.txt", text, split=SplitMode.PARAGRAPH)
    assert (len(paragraphs), "".join(paragraphs)) == (100_000, text)


def test_index_every_record_is_indexed_or_counted_as_skipped(tmp_path):
    source = tmp_path / "a.jsonl"
    source.write_text(
        '{"text": "fine"}\n{"text": ""}\n\n{"text": \n[1]\n{"other": "x"}\n{"text": 3}\n'
    )
    with pytest.raises(InputError, match=r"a\.jsonl, line 4: not a line of JSON"):
        mwedist.index(source, tmp_path / "index")
    info = mwedist.index(source, tmp_path / "index", skip_broken=True).iloc[0]
    assert (info.read, info.indexed, info.skipped_empty, info.skipped_broken) == (6, 1, 1, 4)
    assert info.broken_records[2] == (
        f'{source}, line 6: no "text" field (found: other). Choose one with --text-field'
    )


@pytest.mark.parametrize(
    ("name", "compress"), [("a.jsonl.gz", gzip.compress), ("a.jsonl.zst", zstd.compress)]
)
def test_read_documents_truncated_file_raises_unless_skip_broken(read_texts, name, compress):
    content = compress(JSON_LINES.encode()) + compress(JSON_LINES.encode())[:12]
    with pytest.raises(InputError, match=f"{name}, line 3: the file is cut short"):
        read_texts(name, content)
    assert read_texts(name, content, skip_broken=True) == TEXTS


def test_read_documents_oversized_record_is_rejected(read_texts, monkeypatch):
    monkeypatch.setattr(streams, "MAX_RECORD_BYTES", 1000)
    with pytest.raises(InputError, match="line 1: the record is over"):
        read_texts("bomb.jsonl.gz", gzip.compress(b"a" * 100_000))


def test_index_language_filters_by_label_or_else_by_text(tmp_path, build_index):
    english = "The committee will meet again next week to discuss the budget."
    dutch = "De commissie komt volgende week opnieuw bijeen om de begroting te bespreken."
    records = [
        {"text": english},
        {"text": dutch},
        {"text": "ok", "language": "nl"},
        {"text": "ok", "metadata": {"language": "en"}},
    ]
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, records)))
    index = build_index(tmp_path, language="nld")
    assert (index.document_count, index.count_documents("commissie")) == (2, 1)
    assert index.manifest.skip_counts == {"other language": 2}

"""WET and WARC files, and the other formats in which web corpora are published."""

import gzip
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from hitcount.errors import InputError
from hitcount.readers import find_files
from hitcount.readers.documents import read_documents
from hitcount.readers.sources import ReaderOptions


def build_warc_record(record_type, body, *headers):
    lines = ["WARC/1.0", f"WARC-Type: {record_type}", "WARC-Target-URI: http://example.org/"]
    header_block = "\r\n".join([*lines, *headers, f"Content-Length: {len(body)}", "", ""])
    return header_block.encode() + body + b"\r\n\r\n"


def build_response_record(status, content_type, body):
    headers = f"HTTP/1.1 {status}\r\nContent-Type: {content_type}\r\nContent-Encoding: gzip\r\n\r\n"
    return build_warc_record(
        "response",
        headers.encode() + gzip.compress(body),
        "Content-Type: application/http; msgtype=response",
    )


def compress_records(records):
    """Return one gzip member per record, as Common Crawl writes them."""
    return b"".join(map(gzip.compress, records))


def format_json_lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records).encode()


def format_parquet(*records):
    buffer = pa.BufferOutputStream()
    pq.write_table(pa.Table.from_pylist(list(records)), buffer)
    return buffer.getvalue().to_pybytes()


def assert_index_outcome(build_index, path, expected):
    """Assert that indexing `path` reads `expected` pages, or raises an error that matches it."""
    if isinstance(expected, str):
        with pytest.raises(InputError, match=expected):
            build_index(path)
    else:
        manifest = build_index(path).manifest
        skipped_count = manifest.skip_counts["error or redirect"] + manifest.skip_counts["not text"]
        assert manifest.document_count + skipped_count == expected


WET_RECORDS = [
    build_warc_record("warcinfo", b"about"),
    build_warc_record(
        "conversion", b"Home\nAbout red tape", "WARC-Identified-Content-Language: eng,nld"
    ),
    build_warc_record("conversion", b"rode draad", "WARC-Identified-Content-Language: nld,eng"),
]
WARC_RECORDS = [
    build_warc_record("warcinfo", b"about"),
    build_warc_record("request", b"GET / HTTP/1.1\r\n\r\n", "Content-Type: application/http"),
    build_response_record("200 OK", "text/html", b"<p>red tape</p>"),
    build_response_record("301 Moved", "text/html", b"<p>moved</p>"),
    build_response_record("200 OK", "application/pdf", b"%PDF"),
    build_warc_record("metadata", b"fetchTimeMs: 1"),
]
C4_RECORD = {"text": "red tape", "timestamp": "2019-04-25T12:57:54Z", "url": "http://example.org/"}
DOLMA_RECORD = {"id": "a", "text": "red tape", "source": "web", "metadata": {"language": "en"}}
FINEWEB_RECORD = {"text": "red tape", "id": "<urn:uuid:1>", "language": "en", "token_count": 2}
OSCAR_RECORD = {
    "content": "red tape",
    "warc_headers": {"warc-target-uri": "http://example.org/"},
    "metadata": {"identification": {"label": "en", "prob": 0.9}, "annotation": None},
}
# By file name: the content, and the expected page count or error.
SYNTHETIC_FILES = {
    "a.warc.gz": (compress_records(WARC_RECORDS), 3),
    "a.warc.wet.gz": (compress_records(WET_RECORDS), 2),
    "a.warc.wet": (b"".join(WET_RECORDS), 2),
    "a.warc.wat.gz": (compress_records(WARC_RECORDS[-1:]), "metadata and no text"),
    "head.warc.wet": (b"".join(WET_RECORDS)[:-8], "record 3: the file is cut short"),
    "lf.warc.wet": (b"".join(WET_RECORDS).replace(b"\r\n", b"\n"), "line ends were changed"),
    "wet.paths.gz": (gzip.compress(b"crawl-data/a.warc.wet.gz\n"), "list of a crawl's files"),
    "c4.00000-of-00001.json.gz": (gzip.compress(format_json_lines(C4_RECORD, C4_RECORD)), 2),
    "dolma.json.gz": (gzip.compress(format_json_lines(DOLMA_RECORD, DOLMA_RECORD)), 2),
    "fineweb.parquet": (format_parquet(FINEWEB_RECORD, FINEWEB_RECORD), 2),
    "oscar.jsonl": (format_json_lines(OSCAR_RECORD, OSCAR_RECORD), 2),
}


def test_read_warc_wet_page_lines_are_separate_blocks(tmp_path, build_index):
    (tmp_path / "a.warc.wet.gz").write_bytes(compress_records(WET_RECORDS))
    index = build_index(tmp_path, language="en")
    assert list(map(index.count_documents, ["red tape", "home about", "draad"])) == [1, 0, 0]
    assert index.manifest.skip_counts == {"not a page": 1, "other language": 1}


def test_read_warc_html_response_gives_visible_text(tmp_path, build_index):
    html = "<script>hidden()</script><p>caf\xe9 <b>cr&egrave;me</b></p><p>next</p>"
    body = html.encode("latin-1")
    records = [
        build_response_record("200 OK", "text/html; charset=iso-8859-1", body),
        build_response_record("404 No", "text/html", body),
        build_response_record("200 OK", "image/png", body),
    ]
    (tmp_path / "a.warc").write_bytes(b"".join(records))
    index = build_index(tmp_path)
    assert list(map(index.count_documents, ["café crème", "crème next", "hidden"])) == [1, 0, 0]
    assert index.manifest.skip_counts == {"error or redirect": 1, "not text": 1}


@pytest.mark.parametrize(
    ("headers", "body", "expected"),
    [
        ("Content-Type: text/html; charset=utf8mb4", "für große".encode(), "für große"),
        ("Content-Type: text/html; charset=none", "a café".encode(), "a café"),
        ("Content-Type: text/html", "<meta charset=koi8-r>дом".encode("koi8-r"), "дом"),
        ("Content-Type: text/html; charset=gb2312", "朱镕基".encode("gbk"), "朱镕基"),
        ("Content-Type: text/html; charset=utf-8", "für groß".encode()[:-1], "für gro\ufffd"),
        ("Content-Encoding: gzip", b"red tape", "red tape"),
        ("Transfer-Encoding: chunked", b"red tape", "red tape"),
    ],
)
def test_read_warc_response_is_decoded_as_in_browsers(tmp_path, headers, body, expected):
    response = f"HTTP/1.1 200 OK\r\n{headers}\r\n\r\n<p>".encode() + body
    path = tmp_path / "a.warc"
    path.write_bytes(build_warc_record("response", response, "Content-Type: application/http"))
    assert [document.text for document in read_documents([path], ReaderOptions())] == [expected]


@pytest.mark.parametrize("byte_count", [3, 12, 60, len(WET_RECORDS[2]) - 8])
def test_read_warc_truncated_record_raises_unless_skip_broken(tmp_path, byte_count):
    (tmp_path / "a.wet").write_bytes(b"".join(WET_RECORDS[:2]) + WET_RECORDS[2][:byte_count])
    files = find_files(tmp_path).readable_files
    with pytest.raises(InputError, match=r"a\.wet, record 3: the file is cut short"):
        list(read_documents(files, ReaderOptions()))
    assert len(list(read_documents(files, ReaderOptions(skip_broken=True)))) == 1


@pytest.mark.parametrize("name", SYNTHETIC_FILES)
def test_index_synthetic_web_corpus_is_read_or_rejected_with_cause(tmp_path, build_index, name):
    content, expected = SYNTHETIC_FILES[name]
    (tmp_path / name).write_bytes(content)
    assert_index_outcome(build_index, tmp_path / name, expected)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("whirlwind/whirlwind.warc.gz", 1),
        ("whirlwind/whirlwind.warc.wet.gz", 1),
        ("whirlwind/whirlwind.warc.wet", 1),
        ("whirlwind/whirlwind.warc.wat.gz", "metadata and no text"),
        ("wet/CC-MAIN-2026-12-head.warc.wet", "record 264: the file is cut short"),
        ("wet/CC-MAIN-2016-50-sample.wet.gz", 25),
        ("wet/CC-MAIN-2019-13-sample.warc.wet", "line ends were changed"),
        ("warc/CC-MAIN-2020-34-sample.warc.gz", 16),
        ("warc/dolma-sample-0000.warc.gz", 22),
        ("paths/CC-MAIN-2025-33.wet.paths.gz", "list of a crawl's files"),
        ("paths/CC-MAIN-2024-22.warc.paths.gz", "list of a crawl's files"),
        ("c4/c4-sample.00000-of-00001.json.gz", 1000),
        ("fineweb/fineweb-10.parquet", 10),
        ("oscar/data.jsonl", 63),
        ("dolma/000.json.gz", 10),
        ("dolma/cc_en_head-0091.jsonl.gz", 10),
    ],
)
def test_index_published_web_corpus_is_read_or_rejected_with_cause(
    data_directory, build_index, name, expected
):
    assert_index_outcome(build_index, data_directory / "corpora/formats" / name, expected)

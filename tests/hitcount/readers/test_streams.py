"""Reading files as lines."""

import csv
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hitcount.readers import ReaderOptions, read_documents, streams


@given(
    text=st.text("aé北\r\n\x85", max_size=30),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    chunk_bytes=st.integers(1, 9),
)
def test_read_lines_any_chunk_size_gives_same_lines_and_numbers(
    tmp_path, text, encoding, chunk_bytes
):
    path = tmp_path / "lines.txt"
    path.write_bytes(text.encode(encoding))
    expected = re.findall(r"[^\r\n]*(?:\r{0,3}\n|\r)|[^\r\n]+", text)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(streams, "_CHUNK_BYTES", chunk_bytes)
        assert list(streams.read_lines(path, None)) == expected
        for line_number, chunk in streams.read_line_chunks(path, None):
            assert chunk.decode().startswith(expected[line_number - 1])


def test_read_csv_long_cell_leaves_global_field_size_limit_unchanged(tmp_path):
    (tmp_path / "a.csv").write_text(f'id,text\n1,"{"red tape, " * 50_000}"\n')
    documents = read_documents([tmp_path / "a.csv"], ReaderOptions())
    assert [len(document.text) for document in documents] == [500_000]
    assert csv.field_size_limit() == 131_072

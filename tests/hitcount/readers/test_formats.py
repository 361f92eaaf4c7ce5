"""Annotated corpus formats, as plain files and inside archives."""

import gzip
import io
import json
import pickle
import tarfile
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mwedist
from hitcount.errors import InputError
from hitcount.readers import ReaderOptions, conllu, find_files, read_documents, streams
from oracle import tokenize_text

EXPECTED_WORDS = [["we", "cut", "red", "tape"], ["café", "au", "lait"]]
JSON_RECORDS = [{"text": "We cut red tape"}, {"text": "Café au lait"}]


def format_conllu_sentence(forms):
    lines = (
        f"{word_id}\t{form}\t_\tX\t_\t_\t{int(word_id > 1)}\tdep\t_\t_\n"
        for word_id, form in enumerate(forms, 1)
    )
    return "".join(lines) + "\n"


def format_vertical_document(forms):
    token_lines = "".join(f"{form}\tNN\t{form}\n" for form in forms)
    return f"<doc>\n<s>\n{token_lines}</s>\n</doc>\n"


SAMPLE_FILES = {
    "array.json": json.dumps(JSON_RECORDS, indent=1),
    "array.jsonl": json.dumps(JSON_RECORDS),
    "strings.json": '["We cut red tape", "Café au lait"]',
    "wrapped.json": json.dumps({"data": JSON_RECORDS}),
    "docs.xml": "<c><doc id='a'>We cut <b>r</b>ed tape</doc><doc>Caf&eacute; au lait</doc></c>",
    "corpus.tei": "<teiCorpus><TEI><teiHeader>Title</teiHeader><text><p>We cut r<lb break='no'/>ed "
    "<choice><sic>tap</sic><corr>tape</corr></choice></p></text></TEI>"
    "<TEI><text><s><w>Café</w><w>au</w><w>lait</w></s></text></TEI></teiCorpus>",
    "a.conllu": "".join(
        f"# newdoc id = {document_id}\n{format_conllu_sentence(forms)}"
        for document_id, forms in enumerate(EXPECTED_WORDS)
    ),
    "a.vrt": "".join(map(format_vertical_document, EXPECTED_WORDS)),
    "a.csv": "text\nWe cut red tape\nCafé au lait\n",
}
# Each edit is an offset, the number of characters to delete there, and the text to insert.
EDITS = st.lists(
    st.tuples(
        st.integers(0, 400),
        st.integers(0, 9),
        st.text('\t\n\r,;"<>/&#_-.09[]{}: é\0\udcff', max_size=3),
    ),
    min_size=1,
    max_size=4,
)


def read_words(path, **options):
    documents = read_documents([path], ReaderOptions(**options))
    return [tokenize_text(document.text) for document in documents]


def write_archive(path, members):
    if path.suffix == ".zip":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in members.items():
                archive.writestr(name, content)
    else:
        with tarfile.open(path, "w:gz" if path.suffix != ".tar" else "w") as archive:
            for name, content in members.items():
                entry = tarfile.TarInfo(name)
                entry.size = len(content)
                archive.addfile(entry, io.BytesIO(content))
    return path


@pytest.mark.parametrize("name", SAMPLE_FILES)
def test_read_documents_plain_or_archived_file_gives_same_words(tmp_path, name):
    content = SAMPLE_FILES[name].encode()
    (tmp_path / name).write_bytes(content)
    zip_path = write_archive(tmp_path / "a.zip", {f"in/{name}": content})
    tar_path = write_archive(tmp_path / "a.tgz", {f"../{name}.gz": gzip.compress(content)})
    assert read_words(tmp_path / name) == EXPECTED_WORDS
    assert read_words(zip_path) == EXPECTED_WORDS
    assert read_words(tar_path) == EXPECTED_WORDS


@pytest.mark.parametrize("archive_name", ["a.zip", "a.tar", "a.tar.gz"])
def test_read_documents_archived_parquet_gives_its_rows(tmp_path, archive_name):
    buffer = io.BytesIO()
    pq.write_table(pa.table({"text": list(map(" ".join, EXPECTED_WORDS))}), buffer)
    path = write_archive(tmp_path / archive_name, {"a.parquet": buffer.getvalue()})
    assert read_words(path) == EXPECTED_WORDS


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (
            "a.html",
            "<meta charset=latin1><style>p{}</style><p>Café <i>au</i> lait".encode("latin1"),
        ),
        (
            "a.xml",
            '<?xml version="1.0" encoding="ISO-8859-1"?><a>Café au lait</a>'.encode("latin1"),
        ),
        ("tagged.txt", "Café_NN au_IN lait_NN ._.".encode()),
    ],
)
def test_read_documents_markup_and_pos_tags_are_removed(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    assert read_words(tmp_path / name) == EXPECTED_WORDS[1:]


@pytest.mark.parametrize("entity", ['"ha ha"', 'SYSTEM "secret.txt"'])
def test_read_xml_declared_entity_is_rejected(working_directory, entity):
    (working_directory / "secret.txt").write_text("secret")
    (working_directory / "a.xml").write_text(f"<!DOCTYPE a [<!ENTITY e {entity}>]><a>text &e;</a>")
    with pytest.raises(InputError, match=r"not expanded|not fetched"):
        read_words(working_directory / "a.xml")


def test_read_xml_entity_error_ends_with_shell_command(tmp_path):
    (tmp_path / "a.xml").write_text("<a>&custom;</a>")
    with pytest.raises(InputError) as raised:
        read_words(tmp_path / "a.xml")
    assert str(raised.value).endswith("skip_broken=True. Run: xmllint --noent --dropdtd FILE")


@pytest.mark.parametrize("name", ["a.jsonl", "a.json", "a.xml", "a.html", "a.vrt", "a.conllu"])
def test_read_documents_oversized_archive_member_is_rejected(tmp_path, monkeypatch, name):
    monkeypatch.setattr(streams, "MAX_RECORD_BYTES", 200_000)
    prefix = {"a.json": b'["', "a.xml": b"<a>"}.get(name, b"")
    with pytest.raises(InputError, match="is over"):
        read_words(write_archive(tmp_path / "a.zip", {name: prefix + b"a " * 2_000_000}))


@pytest.mark.parametrize("archive_name", ["a.zip", "a.tar", "a.tgz"])
def test_read_documents_truncated_archive_is_rejected(tmp_path, archive_name):
    members = {f"{count}.txt": b"red tape " * count for count in range(1, 40)}
    path = write_archive(tmp_path / archive_name, members)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(InputError, match="cut short") as raised:
        read_words(path)
    assert raised.value.value == path


def test_find_files_unsupported_file_is_reported_with_conversion_hint(working_directory, caplog):
    write_archive(working_directory / "a.zip", {"a.txt": b"red tape", "b.docx": b""})
    (working_directory / "c.pdf").touch()
    for command in (
        lambda: mwedist.index(working_directory, "index", jobs=1),
        lambda: mwedist.mark(working_directory, ["a b"]),
    ):
        caplog.clear()
        command()
        assert all(word in caplog.text for word in ("c.pdf", "pdftotext", "b.docx"))
    with pytest.raises(InputError, match="pdftotext") as raised:
        find_files("c.pdf")
    assert raised.value.value == "c.pdf"


def test_read_parquet_nested_ids_and_language_labels_are_read(tmp_path):
    columns = {"text": ["the one", "the two"], "id": [{"n": 1}, {"n": 2}]}
    labels = {"language": [["de"], ["en"]], "metadata": [{"language": "de"}, {"language": "en"}]}
    for name, column in labels.items():
        pq.write_table(pa.table(columns | {name: column}), tmp_path / "a.parquet")
        assert read_words(tmp_path / "a.parquet", language="de") == [["the", "one"]]


def test_read_conllu_chunks_follows_declared_columns_and_flags_unparsed_sentence(tmp_path):
    (tmp_path / "a.cupt").write_text(
        "# global.columns = ID HEAD FORM DEPREL\n1\t0\tgo\troot\n\n1\t_\tstay\t_\n"
    )
    *_, chunk = conllu.read_conllu_chunks(tmp_path / "a.cupt", None)
    assert chunk.to_parse_batch()["to_head"].to_pylist() == [0, 0]
    assert chunk.sentence_texts == ["go", "stay"]
    assert list(chunk.is_parsed) == [True, False]


@pytest.mark.parametrize("name", SAMPLE_FILES)
@given(edits=EDITS)
def test_read_documents_mutated_file_is_read_or_raises_input_error(tmp_path, name, edits):
    text = SAMPLE_FILES[name]
    for offset, deleted_count, inserted_text in edits:
        offset %= len(text) + 1
        text = text[:offset] + inserted_text + text[offset + deleted_count :]
    path = tmp_path / name
    path.write_bytes(text.encode(errors="surrogateescape"))
    readers = [lambda: read_words(path)]
    if name == "a.conllu":
        readers.append(lambda: mwedist.index(path, tmp_path / "index", jobs=1))
    elif name == "a.csv":
        readers.append(lambda: mwedist.read_table(path, "text"))
    for reader in readers:
        try:
            reader()
        except InputError as error:
            assert name in str(error) or "no text" in str(error)


def test_read_documents_ambiguous_header_in_archive_raises_picklable_error(tmp_path):
    # A worker process sends its error to the parent by pickling it.
    path = write_archive(tmp_path / "a.zip", {"a.csv": b"text,text\nred,tape\n"})
    with pytest.raises(InputError) as raised:
        list(read_documents([path], ReaderOptions()))
    restored_error = pickle.loads(pickle.dumps(raised.value))
    assert str(restored_error) == f'{path}/a.csv: two columns are named "text". Rename one.'

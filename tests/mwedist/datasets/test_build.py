"""`data`, against a loopback mirror with GitHub's URL layout."""

import hashlib
import io
import logging
import zipfile

import pytest

import mwedist
from hitcount import download
from hitcount.errors import InputError
from loopback import serve_files
from mwedist.datasets import catalog
from mwedist.datasets.catalog import Dataset

FILE_URL_PATH = "raw.githubusercontent.com/owner/lists/abc/a%20list.txt"
ARCHIVE_URL_PATH = "github.com/owner/texts/archive/def.zip"


def hash_content(content):
    return hashlib.sha256(content).hexdigest()


def hash_one_file_listing(name, content):
    return hash_content(f"{hash_content(content)}  {name}\n".encode())


def build_zip(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


@pytest.fixture
def datasets(monkeypatch):
    """A patched catalog: a file, a directory, and a dataset that cannot be rebuilt."""
    file_origin = {"repository": "owner/lists", "commit": "abc", "files": ["a list.txt"]}
    zip_origin = {"repository": "owner/texts", "commit": "def", "files": ["en/*"], "prefix": "x/"}
    metadata = {"about": "words", "credit": "their makers", "licence": "CC0"}
    entries = [
        Dataset(
            path="gold/list.tsv",
            converter="upper",
            sha256=hash_content(b"RED TAPE"),
            origins=[file_origin | {"sha256": hash_one_file_listing("a list.txt", b"red tape")}],
            **metadata,
        ),
        Dataset(
            path="corpora/texts",
            converter="copy",
            sha256=hash_one_file_listing("x/en/1.txt", b"one"),
            origins=[zip_origin | {"sha256": hash_one_file_listing("en/1.txt", b"one")}],
            **metadata,
        ),
        Dataset(path="gold/lost.tsv", sha256="0", not_rebuilt="its origin is gone", **metadata),
    ]
    monkeypatch.setattr(catalog, "load_catalog", lambda: entries)
    for name, converter in (("upper", lambda files: files["a list.txt"].upper()), ("copy", dict)):
        monkeypatch.setattr(f"mwedist.datasets.{name}", converter, raising=False)
    return entries


@pytest.fixture
def server(datasets, working_directory, monkeypatch):
    """A mirror of the origins of `datasets`."""
    monkeypatch.setattr(download, "INITIAL_BACKOFF_SECONDS", 0)
    members = {"texts-def/en/": b"", "texts-def/en/1.txt": b"one", "texts-def/README": b""}
    with serve_files({FILE_URL_PATH: b"red tape", ARCHIVE_URL_PATH: build_zip(members)}) as server:
        yield server


def test_data_builds_each_set_once_and_logs_its_license(server, working_directory, caplog):
    caplog.set_level(logging.INFO, "mwedist")
    assert list(mwedist.data(mirror=server.url).state) == ["made", "made", "cannot be rebuilt"]
    assert "Licence: CC0" in caplog.text and "its origin is gone" in caplog.text
    data_directory = working_directory / "build/data"
    assert (data_directory / "gold/list.tsv").read_bytes() == b"RED TAPE"
    assert [path.name for path in (data_directory / "corpora").rglob("*.*")] == ["1.txt"]
    assert not list(data_directory.rglob("*.zip"))
    assert list(mwedist.data(mirror=server.url).state)[:2] == ["already there"] * 2
    assert len(server.requests) == 2


def test_data_interrupted_download_resumes_at_same_offset(server):
    server.faults = ["drop", 403]
    with pytest.raises(InputError) as raised:
        mwedist.data("corpora", mirror=server.url)
    assert raised.value.value == ["corpora/texts"]
    assert list(mwedist.data("corpora", mirror=server.url).state) == ["made"]
    midpoint = len(server.files[ARCHIVE_URL_PATH]) // 2
    assert [request.range_start for request in server.requests] == [0, midpoint, midpoint]


def test_data_altered_origin_is_rejected_and_other_sets_are_built(
    server, working_directory, caplog
):
    server.files[FILE_URL_PATH] = b"blue tape"
    with pytest.raises(InputError) as raised:
        mwedist.data(data="custom", mirror=server.url)
    assert raised.value.value == ["gold/list.tsv"]
    assert "do not match their pinned checksum" in caplog.text
    assert (working_directory / "custom/corpora/texts").exists()
    assert not (working_directory / "custom/gold/list.tsv").exists()
    server.files[FILE_URL_PATH] = b"red tape"
    assert mwedist.data(data="custom", mirror=server.url).state[0] == "made"


def test_data_conversion_with_wrong_checksum_is_discarded(
    server, datasets, working_directory, caplog
):
    datasets[0].sha256 = hash_content(b"something else")
    with pytest.raises(InputError):
        mwedist.data("gold/list.tsv", mirror=server.url)
    assert "does not match its reference checksum" in caplog.text
    assert not list(working_directory.glob("build/data/gold/*"))


def test_data_existing_different_file_is_not_replaced(server, working_directory):
    user_file = working_directory / "gold/list.tsv"
    user_file.parent.mkdir()
    user_file.write_text("user content")
    with pytest.raises(InputError):
        mwedist.data("gold", data=working_directory, mirror=server.url)
    assert user_file.read_text() == "user content"
    assert not server.requests


def test_data_command_unknown_set_lists_known_sets(run_cli, working_directory):
    result = run_cli("data", "gold/chips.tsv")
    assert result.returncode == 1
    assert '"gold/chips.tsv". Use gold/chip.tsv,' in result.stderr
